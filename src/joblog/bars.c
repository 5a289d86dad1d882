#include "bars.h"

#include "base/mem.h"
#include "series.h"

// tqdm's clock has whole seconds. Over the first of these it can check the rate, and over the second stand in for it.
#define CHECK_S 2
#define TRUST_S 5
// A bar that moves this often in a round has not lost its frames, as those that a notebook keeps have.
#define LIVE_MOVES 3
// A count that is less than this many times the epochs done may be of the epochs themselves.
#define LEAST_STEPS_AN_EPOCH 3

typedef struct {
    const LineEvent *event;
    double count, total, epoch, elapsed_s, step_s;
    double arrival_s; // NaN in a saved log
    bool has_means, is_last;
} BarFrame;

// Keras rounds a step of over a second to whole seconds. Its clock, of the time taken or left, may then be finer, and
// one digit alone is no timing.
static void refine_means(BarFrame *frame) {
    double clock_s = frame->elapsed_s;
    double by_clock_s = clock_s / (frame->is_last ? frame->count : frame->total - frame->count);
    bool is_rounded_from_clock = frame->step_s >= 1 && !(fabs(by_clock_s - frame->step_s) > 0.5);
    // The time left is far too long at an epoch's start, and in a short epoch only those frames have two digits of it.
    bool is_fine_enough = clock_s >= (frame->count < 0.1 * frame->total ? 60 : 10);
    if (is_fine_enough && (isnan(frame->step_s) || is_rounded_from_clock))
        frame->step_s = by_clock_s;
    frame->elapsed_s = frame->is_last && isnan(frame->step_s) ? clock_s : frame->count * frame->step_s;
    if (!is_fine_enough && frame->step_s >= 1 && frame->step_s < 10)
        frame->step_s = NAN;
}

static BarFrame frame_of(const LineEvent *event, const Epochs *epochs) {
    const double *values = event->values;
    BarFrame frame = {.event = event,
                      .count = values[SAID_STEP],
                      .total = values[SAID_TOTAL_STEPS],
                      .epoch = event->flags & LINE_EPOCH_MEANS ? epochs->last : values[SAID_EPOCH],
                      .elapsed_s = values[SAID_ELAPSED_S],
                      .step_s = fmax(values[SAID_STEP_S], 1 / values[SAID_STEPS_PER_S]),
                      .has_means = event->flags & LINE_EPOCH_MEANS,
                      .is_last = values[SAID_STEP] == values[SAID_TOTAL_STEPS]};
    if (!(frame.step_s > 1e-9 && frame.step_s < 1e9))
        frame.step_s = NAN;
    if (frame.has_means)
        refine_means(&frame);
    return frame;
}

static BarRank rank_of(const BarFrame *frame, double stated_total) {
    bool has_loss = line_event_has(frame->event, SAID_LOSS) || frame->has_means;
    if (frame->count > frame->total || (frame->event->role == BAR_OTHER && !has_loss))
        return RANK_NONE;
    if (frame->total == stated_total && stated_total > 0)
        return RANK_STATED;
    if (has_loss)
        return RANK_WITH_LOSS;
    if (frame->event->role == BAR_TRAINING)
        return RANK_LABELLED;
    return isnan(frame->total) ? RANK_ENDLESS : RANK_UNLABELLED;
}

// Whether this bar counts the epochs, around one that counts the steps.
static bool counts_epochs(const BarFrame *frame, const Epochs *epochs) {
    if (frame->has_means || frame->event->role == BAR_EPOCHS)
        return !frame->has_means;
    double total = line_event_has(frame->event, SAID_EPOCHS) ? frame->event->values[SAID_EPOCHS] : epochs->total;
    double epoch = isnan(frame->epoch) ? epochs->last : frame->epoch;
    return frame->total == total && !(fabs(frame->count - epoch) > 1);
}

// Keras learns an epoch's length only by the end of the first.
static bool has_length_of(const ProgressBar *bar, const BarFrame *frame) {
    return bar->total == frame->total || (isnan(bar->total) && (isnan(frame->total) || frame->has_means));
}

// The bar that this frame belongs to. A new one takes the place of the one that was drawn longest ago.
static ProgressBar *bar_for(ProgressBars *bars, const BarFrame *frame) {
    ProgressBar *oldest = NULL;
    for (int i = 0; i < BAR_LIMIT; i++) {
        ProgressBar *bar = &bars->items[i];
        bool looks_alike = bar->has_means == frame->has_means && bar->role == frame->event->role;
        if (bar->rank && looks_alike && has_length_of(bar, frame))
            return bar;
        if (bar != bars->leader && (!oldest || bar->seen < oldest->seen))
            oldest = bar;
    }
    *oldest = (ProgressBar){.has_means = frame->has_means, .role = frame->event->role, .born = bars->frames};
    return oldest;
}

// Whether a frame that names another epoch is of a new round. The label may change a frame before the count does.
static bool turns_round(const ProgressBar *bar, const BarFrame *frame) {
    // A notebook keeps only each round's last frame.
    bool may_be_last = frame->is_last || isnan(frame->total);
    bool has_only_last_frames = may_be_last && frame->count == bar->count && bar->moves < LIVE_MOVES;
    // A pane is looked at seldom, so the new round may be further on than the old one was. Its clock is not.
    bool clock_began_again = frame->arrival_s - bar->arrival_s > frame->elapsed_s - bar->elapsed_s + CHECK_S;
    bool may_have_missed_a_start = (bar->skipped || clock_began_again) && !bar->spans_run;
    return frame->count < bar->count || has_only_last_frames || may_have_missed_a_start;
}

// Whether the frame is of a new round of this bar, such as the next epoch's.
static bool has_restarted(const ProgressBars *bars, const ProgressBar *bar, const BarFrame *frame) {
    bool turned = frame->epoch < bar->epoch || frame->epoch > bar->epoch;
    bool fell = frame->count < bar->count;
    if (frame->has_means)
        return turned || (bar->skipped && fell);
    if (turned && turns_round(bar, frame))
        return true;
    bool others_came_since_end = bar->count == bar->total && bars->frames > bar->seen + 1;
    bool may_end_a_round = others_came_since_end && bar->rank != RANK_STATED && !bar->spans_run;
    // Another worker's bar may lag a little.
    bool fell_far = frame->count <= bar->count / 2 || frame->elapsed_s < bar->elapsed_s / 2;
    if (fell)
        return bar->skipped || fell_far || may_end_a_round;
    // tqdm draws its last frame twice.
    bool ends_again = frame->is_last && frame->count == bar->count && bar->rank != RANK_STATED;
    return ends_again && (frame->elapsed_s < bar->elapsed_s || (others_came_since_end && bar->moves < LIVE_MOVES));
}

// A bar that is wiped at its end never draws its last few steps.
static bool is_far_from_end(const ProgressBar *bar) {
    double left = bar->total - bar->count;
    return left > 0.1 * bar->total && left * bar->step_s > CHECK_S;
}

// Returns false if it is a new run and not the next epoch.
static bool next_round(ProgressBar *bar, double epoch, const Epochs *epochs) {
    bool is_unexplained = is_far_from_end(bar) && !bar->skipped && epochs->changes == bar->epoch_changes;
    if (epoch < bar->epoch || bar->rank == RANK_STATED || bar->spans_run || is_unexplained)
        return false;
    double rounds = epoch > bar->epoch ? epoch - bar->epoch : 1;
    bar->before += rounds * (isnan(bar->total) ? bar->count : bar->total);
    // A resumed run may have named a later epoch in the middle of a round.
    if (epochs->has_base && epochs_before(epochs, epoch) * bar->total > bar->before)
        bar->before = epochs_before(epochs, epoch) * bar->total;
    bar->spent_s += fmax(bar->elapsed_s, 0);
    bar->paused_s = fmax(bar->elapsed_s - bar->moved_at_s, 0);
    bar->proven |= bar->had_loss;
    bar->has_rival |= epochs->changes == bar->epoch_changes;
    bar->rounds++;
    return true;
}

// The steps of the rounds before this one, where they were not seen.
static double unseen_rounds(const ProgressBars *bars, const ProgressBar *bar, const BarFrame *frame,
                            const Epochs *epochs, bool restarted) {
    if (bar->rank == RANK_STATED)
        return 0;
    bool may_have_missed_heading = bar->skipped && !isnan(epochs->last) && epochs->changes == bar->epoch_changes;
    if (frame->has_means && may_have_missed_heading)
        return NAN;
    double earlier = epochs_before(epochs, frame->epoch);
    if (earlier == 0)
        return 0;
    if (!isnan(earlier))
        return epochs->has_base ? earlier * frame->total : NAN;
    bool has_rounds = restarted || bar->rounds || epochs->total > 1;
    return bars->skipped && has_rounds ? NAN : 0;
}

static void start_timing(ProgressBar *bar, double count, double elapsed_s) {
    bar->timing_from_count = count;
    bar->timing_from_s = elapsed_s;
    bar->moved_at_s = elapsed_s;
    bar->has_waited = false;
}

// Brings the count of earlier rounds up to date, and says how the frame stands to the last one.
static Move move_bar(ProgressBars *bars, ProgressBar *bar, const BarFrame *frame, const Epochs *epochs) {
    bool restarted = bar->seen && has_restarted(bars, bar, frame);
    bool is_new_run = restarted && !next_round(bar, frame->epoch, epochs);
    bool fresh = !bar->seen || is_new_run;
    if (fresh) {
        bar->rounds = 0;
        bar->spent_s = 0;
        bar->first_epoch_changes = epochs->changes;
    }
    bool lost_count = (bar->skipped && !bar->spans_run) || (restarted && isnan(bar->before));
    if (fresh || lost_count)
        bar->before = unseen_rounds(bars, bar, frame, epochs, restarted && !fresh);
    if (fresh || restarted) {
        // A first frame in the middle may be a resumed run's, whose clock began there.
        double start = frame->is_last || bar->rounds ? 0 : NAN;
        start_timing(bar, start, start);
        bar->count = 0;
        bar->moves = 0;
    }
    if (frame->count < bar->count)
        return MOVE_STALE;
    bar->epoch = frame->epoch;
    // A bar that has outlasted a few epochs counts over the whole run.
    bar->spans_run |= !bar->rounds && !bar->has_means && epochs->changes - bar->first_epoch_changes > 2;
    if (is_new_run)
        return MOVE_NEW_RUN;
    return frame->count > bar->count ? MOVE_ON : MOVE_SAME;
}

// tqdm's rate is smoothed, and lags for long after a slow step, so its clock has the last word.
static void time_steps(ProgressBar *bar, const BarFrame *frame, BarNews *news) {
    double steps = frame->count - bar->timing_from_count, seconds = frame->elapsed_s - bar->timing_from_s;
    bool clock_agrees = fabs(steps * frame->step_s - seconds) <= 1 + 0.005 * seconds;
    // A run's first move holds the compilation, or leaps to where a checkpoint left off.
    bool is_first_move = !bar->moves && !bar->rounds && !frame->is_last && !isnan(seconds);
    if (frame->has_means || isnan(seconds)) {
        news->is_mean = frame->count >= MANY_STEPS;
        // An epoch's last mean includes its validation. It counts only where no other frame was seen, or none can be.
        bool validated = line_event_has(frame->event, SAID_EVAL_LOSS) && frame->has_means;
        bool is_spoilt = validated && (bar->moves >= LIVE_MOVES || frame->event->flags & LINE_LIKELY);
        // A resumed bar's rate is far too high at first. Live, the next frames will tell.
        bool outruns_clock = !isnan(frame->arrival_s) && frame->count * frame->step_s < frame->elapsed_s / 2;
        bool is_sound = !is_spoilt && !outruns_clock;
        news->step_s = (news->is_mean || frame->is_last) && is_sound ? frame->step_s : NAN;
    } else if (is_first_move) {
        news->step_s = NAN;
    } else if (clock_agrees && (seconds >= CHECK_S || (frame->is_last && !bar->timing_from_count))) {
        news->step_s = frame->step_s;
    } else if (seconds >= TRUST_S) {
        // The clock ran on through the other bar, which may have been an evaluation's.
        news->step_s = bar->has_waited ? NAN : seconds / steps;
    } else {
        return;
    }
    news->is_mean |= steps >= MANY_STEPS;
    bar->timing_from_count = frame->count;
    bar->timing_from_s = frame->elapsed_s;
    bar->has_waited = false;
}

// Works out how many steps the bar has moved, and how long they took.
static void take_move(ProgressBar *bar, const BarFrame *frame, BarNews *news) {
    news->moved = frame->count - bar->count;
    if (!frame->is_last && bar->unit != UNIT_STEPS)
        bar->unit = is_whole_batches(news->moved) ? UNIT_EXAMPLES : UNIT_STEPS;
    double by_rate_s = news->moved * frame->step_s;
    news->took_s = isnan(frame->elapsed_s - bar->moved_at_s) ? by_rate_s : fmax(frame->elapsed_s - bar->moved_at_s, 0);
    // The clock is rounded down, which shows where one frame stands for a whole round.
    if (news->moved == frame->total && fabs(by_rate_s - news->took_s) < 1)
        news->took_s = by_rate_s;
    news->took_s += bar->paused_s;
    bar->paused_s = 0;
    time_steps(bar, frame, news);
    bar->moved_at_s = bar->moves > 1 ? fmax(frame->elapsed_s, bar->moved_at_s) : frame->elapsed_s;
    bar->moves++;
}

// Among equals, the training is what runs longest after the other has stopped. A bar around it counts its rounds.
static bool takes_lead(const ProgressBar *bar, const ProgressBar *leader) {
    if (!leader || bar->rank != leader->rank)
        return !leader || bar->rank > leader->rank;
    bool counts_its_rounds = leader->rounds && bar->total == leader->rounds + 1;
    bool runs_longer = bar->spent_s + bar->elapsed_s > leader->spent_s + leader->elapsed_s;
    bool follows_it = leader->seen < bar->born && !counts_its_rounds;
    return bar->has_means || (follows_it && runs_longer);
}

// Keras draws the same bar for evaluate() and predict(). No "Epoch" line comes before those, nor before a fit() of one
// epoch, so a first bar with a loss is taken for the training's.
static bool is_keras_training(const ProgressBars *bars, const BarFrame *frame, const Epochs *epochs) {
    const ProgressBar *bar = bars->leader;
    if (!bar || !bar->has_means)
        return !isnan(epochs->last) || line_event_has(frame->event, SAID_LOSS);
    if (bar->skipped)
        return has_length_of(bar, frame) || epochs->last <= bar->epoch;
    bool follows_heading = epochs->changes != bar->epoch_changes;
    if (follows_heading)
        return true;
    return has_length_of(bar, frame) && bars->latest == bar && frame->count >= bar->count;
}

// When the bar around the training's has counted its last round, that round is whole, whatever its last frame showed.
static bool end_last_round(ProgressBar *inner, const BarFrame *outer, BarNews *news) {
    bool ends_its_rounds = inner && inner->rounds && outer->is_last && outer->total == inner->rounds + 1;
    if (!ends_its_rounds || outer->total == inner->total || outer->event->role == BAR_EVALUATION)
        return false;
    if (!(inner->count < inner->total) || is_far_from_end(inner))
        return false;
    news->move = MOVE_ON;
    news->counts_epochs = true;
    news->moved = inner->total - inner->count;
    news->took_s = news->moved * inner->step_s;
    inner->count = inner->total;
    return true;
}

static void keep_frame(ProgressBars *bars, ProgressBar *bar, const BarFrame *frame, const Epochs *epochs) {
    bar->format = frame->event->format;
    bar->count = frame->count;
    bar->total = frame->total;
    bar->elapsed_s = frame->elapsed_s;
    bar->step_s = frame->step_s;
    bar->arrival_s = frame->arrival_s;
    bar->seen = bars->frames;
    bar->epoch_changes = epochs->changes;
    bar->skipped = false;
}

BarNews bars_update(ProgressBars *bars, const LineEvent *event, Epochs *epochs, double stated_total,
                    int64_t arrival_ms) {
    BarFrame frame = frame_of(event, epochs);
    frame.arrival_s = arrival_ms ? (double)arrival_ms / 1000 : NAN;
    BarNews news = {.move = MOVE_STALE, .moved = NAN, .took_s = NAN, .step_s = NAN};
    news.counts_epochs = counts_epochs(&frame, epochs);
    if (end_last_round(bars->leader, &frame, &news) || news.counts_epochs) {
        epochs->total = frame.total;
        return news;
    }
    bars->frames++;
    if (frame.has_means ? !is_keras_training(bars, &frame, epochs) : event->role == BAR_EVALUATION) {
        news.evaluates = !frame.has_means || line_event_has(event, SAID_LOSS);
        bars->latest = NULL;
        return news;
    }
    BarRank rank = rank_of(&frame, stated_total);
    if (!rank || isnan(frame.count))
        return news;
    epochs_note(epochs, event);
    // A bar that Keras drew before its first "Epoch" line was an evaluation's after all.
    bool both_are_keras = frame.has_means && bars->leader && bars->leader->has_means;
    if (both_are_keras && isnan(bars->leader->epoch) != isnan(frame.epoch))
        *bars = (ProgressBars){.frames = bars->frames, .skipped = bars->skipped};
    ProgressBar *bar = bar_for(bars, &frame);
    bar->rank = MAX(bar->rank, rank);
    bar->has_waited |= bars->latest != bar;
    bars->latest = bar;
    Move move = move_bar(bars, bar, &frame, epochs);
    if (move == MOVE_STALE)
        return news;
    if (frame.count > bar->count)
        take_move(bar, &frame, &news);
    else if (frame.count == 0)
        start_timing(bar, 0, frame.elapsed_s);
    keep_frame(bars, bar, &frame, epochs);
    if (bars->leader && bar->rounds && bar->born < bars->leader->born && bar->rank == RANK_UNLABELLED)
        bars->leader->has_rival = true;
    bool may_lead = frame.count > 0 || bar->rank == RANK_STATED;
    if (bar != bars->leader && may_lead && takes_lead(bar, bars->leader)) {
        bars->leader = bar;
        move = MOVE_NEW_RUN;
    }
    news.move = bar == bars->leader ? move : MOVE_STALE;
    return news;
}

void bars_note_loss(ProgressBars *bars, const LineEvent *line, double last_epoch) {
    ProgressBar *latest = bars->latest, *leader = bars->leader;
    bool is_of_a_step = line_event_has(line, SAID_STEP) || line->flags & LINE_WHOLE_RUN;
    // Transformers has one bar for all its epochs, and draws it again after each loss.
    bool has_one_bar = line->flags & LINE_WHOLE_RUN && !line_event_has(line, SAID_STEP);
    if (latest && is_of_a_step && latest->count < latest->total) {
        latest->rank = MAX(latest->rank, RANK_WITH_LOSS);
        latest->spans_run |= has_one_bar && !latest->rounds;
    }
    if (leader) {
        bool trains_without_it = leader->count == leader->total && line->values[SAID_EPOCH] == last_epoch;
        leader->has_rival |= trains_without_it;
        leader->had_loss = true;
        leader->proven |= is_of_a_step || line_event_has(line, SAID_EPOCH) || leader->count < leader->total;
    }
    if (!has_one_bar)
        bars->frames++;
}

void bars_note_summary(ProgressBars *bars) {
    ProgressBar *leader = bars->leader;
    if (!leader || leader->rounds)
        return;
    leader->proven = true;
    leader->spans_run = true;
}

void bars_skip(ProgressBars *bars) {
    bars->skipped = true;
    for (int i = 0; i < BAR_LIMIT; i++) {
        bars->items[i].skipped = true;
        start_timing(&bars->items[i], NAN, NAN);
    }
}

bool bar_counts_examples(const ProgressBar *bar) {
    return bar->unit == UNIT_EXAMPLES && bar->rank != RANK_STATED && !bar->has_means && !bar->spans_run;
}

bool bar_counts_steps(const ProgressBar *bar, const Epochs *epochs, bool is_live) {
    if (bar->rank == RANK_STATED || bar->has_means)
        return true;
    bool keeps_pace_with_epochs = !bar->rounds && bar_step(bar) < LEAST_STEPS_AN_EPOCH * (epochs->last - 1);
    if (keeps_pace_with_epochs || bar_counts_examples(bar))
        return false;
    if (bar->rank > RANK_UNLABELLED)
        return true;
    // With no label and no loss beside it, a bar that has ended could have counted anything.
    bool is_under_way = is_live || bar->count < bar->total;
    return !bar->has_rival && (bar->proven || is_under_way);
}

double bar_step(const ProgressBar *bar) {
    return bar_counts_examples(bar) ? NAN : bar->before + bar->count;
}

double bar_total(const ProgressBar *bar, const Epochs *epochs) {
    bool is_of_an_epoch = bar->rounds || !isnan(bar->epoch) || epochs->total > 1;
    bool is_of_the_run = bar->rank == RANK_STATED || bar->spans_run || !is_of_an_epoch;
    return is_of_the_run ? bar->total : bar->total * epochs->total;
}
