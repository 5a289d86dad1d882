#include "meters.h"

#include "base/mem.h"
#include "series.h"

#include <math.h>

#define CHECK_S 2    // tqdm's clock has whole seconds: over this long it can check the rate,
#define TRUST_S 5    // and over this long stand in for it
#define LIVE_MOVES 3 // a bar that moves as often in a round has not lost its frames
#define LABEL_WORDS (WORD_TRAIN | WORD_EPOCH | WORD_STEP)

static Rank rank_of(const Frame *frame, double stated_total) {
    bool labelled = (frame->label & (WORD_TRAIN | WORD_EPOCH)) ||
                    ((frame->label & WORDS_COUNTED) && !(frame->label & (WORD_OTHER | WORD_ASIDE)));
    if (frame->fields.loss_name || frame->style == BAR_KERAS)
        return frame->count.of == stated_total ? RANK_STATED : RANK_WITH_LOSS;
    // "Generating train split", "Running tokenizer on train dataset"
    if (frame->label & (WORD_OTHER | WORD_ASIDE | WORDS_OF_WORK))
        labelled = !isnan(frame->fields.epoch.at) || (labelled && frame->names_steps);
    if (!labelled && (frame->label & ~(Words)(WORD_PLAIN | WORD_JOINED)))
        return RANK_NONE;
    if (frame->count.of == stated_total)
        return RANK_STATED;
    return labelled ? RANK_LABELLED : isnan(frame->count.of) ? RANK_ENDLESS : RANK_UNLABELLED;
}

static bool counts_epochs(const Frame *frame, const Epochs *epochs) {
    if (frame->style == BAR_KERAS)
        return false;
    if (frame->names_epochs || ((frame->label & WORD_EPOCH) && isnan(frame->fields.epoch.at) &&
                                !frame->fields.part_of_epoch && !(frame->label & WORDS_COUNTED)))
        return true;
    double total = isnan(frame->fields.epoch.of) ? epochs->total : frame->fields.epoch.of;
    double epoch = isnan(frame->fields.epoch.at) ? epochs->last : frame->fields.epoch.at;
    return frame->count.of == total && fabs(frame->count.at - epoch) <= 1;
}

static bool same_total(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static ProgressBar *meter_for(ProgressBars *meters, const Frame *frame) {
    ProgressBar *oldest = NULL;
    for (ProgressBar *meter = meters->items; meter < meters->items + METER_LIMIT; meter++) {
        // Keras learns an epoch's length by the end of the first.
        bool fits =
            same_total(meter->count.of, frame->count.of) || (frame->style == BAR_KERAS && isnan(meter->count.of));
        if (meter->rank && fits && meter->style == frame->style && meter->label == (frame->label & LABEL_WORDS))
            return meter;
        if (meter != meters->leader && (!oldest || meter->seen < oldest->seen))
            oldest = meter;
    }
    *oldest = (ProgressBar){.style = frame->style, .label = frame->label & LABEL_WORDS, .born = meters->frames};
    return oldest;
}

static void begin_round(ProgressBar *meter, const Frame *frame) {
    // A first frame in the middle may be a resumed run's, whose clock began there.
    bool from_start = frame->count.at == frame->count.of || meter->rounds;
    meter->timed_at = from_start ? 0 : NAN;
    meter->timed_at_s = meter->moved_at_s = from_start ? 0 : NAN;
    meter->count.at = 0;
    meter->moves = 0;
}

// A bar that has outlasted a few epochs counts over the whole run.
static bool spans_epochs(const ProgressBar *meter) {
    return !meter->rounds && meter->style != BAR_KERAS && meter->epoch_changes - meter->born_in > 1;
}

static bool has_restarted(const ProgressBars *meters, const ProgressBar *meter, const Frame *frame, double epoch) {
    double at = frame->count.at, last = meter->count.at;
    bool turned = epoch < meter->epoch || epoch > meter->epoch;
    if (frame->style == BAR_KERAS)
        return turned || (meter->skipped && at < last);
    if (turned && (at < last || (at == last && at == frame->count.of && meter->moves < LIVE_MOVES) ||
                   (meter->skipped && !spans_epochs(meter))))
        return true;
    if (at < last) // another worker's bar may lag a little
        return meter->skipped || at <= last / 2 || frame->elapsed_s < meter->elapsed_s / 2;
    // A notebook keeps only each round's last frame. tqdm also draws that frame twice.
    return at == last && at == frame->count.of && meter->rank != RANK_STATED &&
           (frame->elapsed_s < meter->elapsed_s || (meters->lines != meter->lines_seen && meter->moves < LIVE_MOVES));
}

// Returns false if it is a new run and not the next epoch.
static bool next_round(ProgressBar *meter, double epoch, const Epochs *epochs) {
    double left = meter->count.of - meter->count.at;
    bool finished = !(left > 0.1 * meter->count.of && left * meter->step_s > CHECK_S);
    if (epoch < meter->epoch || meter->rank == RANK_STATED ||
        !(finished || meter->skipped || epochs->changes != meter->epoch_changes))
        return false;
    meter->before += (epoch > meter->epoch ? epoch - meter->epoch : 1) *
                     (isnan(meter->count.of) ? meter->count.at : meter->count.of);
    meter->spent_s += fmax(meter->elapsed_s, 0);
    meter->rounds++;
    return true;
}

// tqdm's rate is smoothed, and lags for long after a slow step, so its clock has the last word.
static void time_steps(ProgressBar *meter, const Frame *frame, Tick *tick) {
    double steps = frame->count.at - meter->timed_at, seconds = frame->elapsed_s - meter->timed_at_s;
    if (frame->style == BAR_KERAS || isnan(seconds)) {
        tick->is_mean = frame->count.at >= MANY_STEPS;
        tick->step_s = tick->is_mean || frame->count.at == frame->count.of ? frame->step_s : NAN;
    } else if ((seconds >= CHECK_S || frame->count.at == frame->count.of) &&
               fabs(steps * frame->step_s - seconds) <= 1 + 0.005 * seconds) {
        tick->step_s = frame->step_s;
    } else if (seconds >= TRUST_S) {
        tick->step_s = seconds / steps;
    } else {
        return;
    }
    if (frame->count.at == 1 && !meter->rounds) // it holds the compilation
        tick->step_s = NAN;
    tick->is_mean |= steps >= MANY_STEPS;
    meter->timed_at = frame->count.at;
    meter->timed_at_s = frame->elapsed_s;
}

// Among equals, the training is what runs longest after the other has stopped. A bar around it counts its rounds.
static bool takes_lead(const ProgressBar *meter, const ProgressBar *leader) {
    if (!leader || meter->rank != leader->rank)
        return !leader || meter->rank > leader->rank;
    if (meter->style == BAR_KERAS)
        return true;
    return leader->seen < meter->born && !(leader->rounds && meter->count.of == leader->rounds + 1) &&
           meter->spent_s + meter->elapsed_s > leader->spent_s + leader->elapsed_s;
}

// Keras draws the same bar for evaluate() and predict(), with no "Epoch" line before it.
static bool is_keras_training(const ProgressBars *meters, const Frame *frame, const Epochs *epochs) {
    const ProgressBar *meter = meters->leader;
    if (!meter || meter->style != BAR_KERAS)
        return !isnan(epochs->last);
    bool fits = same_total(meter->count.of, frame->count.of) || isnan(meter->count.of);
    if (meter->skipped || epochs->changes != meter->epoch_changes)
        return fits || epochs->last <= meter->epoch || !meter->skipped;
    return fits && meters->latest == meter && frame->count.at >= meter->count.at;
}

// The steps of the rounds before this one, where they were not seen.
static double unseen_rounds(const ProgressBars *meters, const ProgressBar *meter, const Frame *frame,
                            const Epochs *epochs, bool restarted) {
    if (meter->rank == RANK_STATED)
        return 0;
    if (frame->style == BAR_KERAS && meter->skipped && epochs->changes == meter->epoch_changes)
        return NAN;
    double epoch = frame->style == BAR_KERAS ? epochs->last : frame->fields.epoch.at;
    if (!isnan(epoch))
        return epoch == !epochs->from_zero ? 0 : (epoch - !epochs->from_zero) * frame->count.of;
    return meters->skipped && (restarted || meter->rounds || epochs->total > 1) ? NAN : 0;
}

static Move move_meter(ProgressBars *meters, ProgressBar *meter, const Frame *frame, const Epochs *epochs) {
    double epoch = frame->style == BAR_KERAS ? epochs->last : frame->fields.epoch.at;
    bool fresh = !meter->seen, restarted = !fresh && has_restarted(meters, meter, frame, epoch);
    if (restarted && !next_round(meter, epoch, epochs)) {
        meter->rounds = 0;
        meter->spent_s = 0;
        fresh = true;
    }
    if (fresh || (meter->skipped && !spans_epochs(meter)) || (restarted && isnan(meter->before)))
        meter->before = unseen_rounds(meters, meter, frame, epochs, restarted && !fresh);
    if (fresh)
        meter->born_in = epochs->changes;
    if (fresh || restarted)
        begin_round(meter, frame);
    if (frame->count.at < meter->count.at)
        return MOVE_STALE;
    meter->epoch = epoch;
    return fresh && restarted ? MOVE_NEW_RUN : frame->count.at > meter->count.at ? MOVE_ON : MOVE_SAME;
}

Tick meters_update(ProgressBars *meters, const Frame *frame, Epochs *epochs, double stated_total) {
    Tick tick = {MOVE_STALE, .moved = NAN, .took_s = NAN, .step_s = NAN};
    if ((tick.counts_epochs = counts_epochs(frame, epochs))) {
        epochs->total = frame->count.of;
        return tick;
    }
    if (frame->style == BAR_KERAS ? !is_keras_training(meters, frame, epochs)
                                  : (frame->label & WORD_EVAL) && !frame->fields.loss_name) {
        tick.evaluates = frame->style != BAR_KERAS || frame->fields.loss_name;
        meters->latest = NULL;
        return tick;
    }
    Rank rank = frame->counts_steps ? rank_of(frame, stated_total) : RANK_NONE;
    if (!rank)
        return tick;
    epochs_note(epochs, frame->fields.epoch);
    epochs->from_zero |= frame->from_zero;
    meters->frames++;
    ProgressBar *meter = meters->latest = meter_for(meters, frame);
    meter->rank = MAX(meter->rank, rank);
    Move move = move_meter(meters, meter, frame, epochs);
    if (move == MOVE_STALE)
        return tick;
    if (frame->count.at > meter->count.at) {
        tick.moved = frame->count.at - meter->count.at;
        tick.took_s = isnan(frame->elapsed_s) || frame->style == BAR_KERAS ? tick.moved * frame->step_s
                                                                           : frame->elapsed_s - meter->moved_at_s;
        if (tick.moved == frame->count.of && fabs(tick.moved * frame->step_s - tick.took_s) < 1)
            tick.took_s = tick.moved * frame->step_s; // the clock is rounded down
        time_steps(meter, frame, &tick);
        meter->moves++;
        meter->moved_at_s = frame->elapsed_s;
    } else if (frame->count.at == 0) {
        meter->timed_at = 0;
        meter->timed_at_s = meter->moved_at_s = frame->elapsed_s;
    } else if (frame->style == BAR_KERAS && frame->elapsed_s > 0) {
        time_steps(meter, frame, &tick);
    }
    meter->count = frame->count;
    meter->elapsed_s = frame->elapsed_s;
    meter->step_s = frame->step_s;
    meter->seen = meters->frames;
    meter->lines_seen = meters->lines;
    meter->epoch_changes = epochs->changes;
    meter->skipped = false;
    if (meter != meters->leader && (frame->count.at > 0 || meter->rank == RANK_STATED) &&
        takes_lead(meter, meters->leader)) {
        meters->leader = meter;
        move = MOVE_NEW_RUN;
    }
    tick.move = meter == meters->leader ? move : MOVE_STALE;
    return tick;
}

void meters_note_loss(ProgressBars *meters) {
    ProgressBar *meter = meters->latest;
    if (meter && meter->count.at < meter->count.of)
        meter->rank = MAX(meter->rank, RANK_WITH_LOSS);
}

void meters_skip(ProgressBars *meters) {
    meters->skipped = true;
    for (ProgressBar *meter = meters->items; meter < meters->items + METER_LIMIT; meter++) {
        meter->skipped = true;
        meter->timed_at = meter->timed_at_s = meter->moved_at_s = NAN;
    }
}

double meter_step(const ProgressBar *meter) {
    return meter->before + meter->count.at;
}

double meter_total(const ProgressBar *meter, const Epochs *epochs) {
    bool in_epochs = meter->rounds || meter->style == BAR_KERAS || (meter->label & WORD_EPOCH) || epochs->total > 1;
    return meter->rank == RANK_STATED || !in_epochs || spans_epochs(meter) ? meter->count.of
                                                                           : meter->count.of * epochs->total;
}
