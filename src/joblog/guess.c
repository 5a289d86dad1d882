#include "guess.h"

#include "base/mem.h"
#include "counter.h"

#include <string.h>

// Three lines, of which the second and the third are each further on.
#define RISES_TO_BELIEVE 2
// A loop's kind is its strength plus one, or this for a loop of evaluations.
#define KIND_EVALUATION (STRENGTH_KNOWN + 2)

static bool has_speed(const LineEvent *event) {
    for (LineFigure figure = SAID_TOKENS_PER_S; figure <= SAID_TFLOPS; figure++)
        if (line_event_has(event, figure))
            return true;
    return line_event_has(event, SAID_STEP_S) || line_event_has(event, SAID_STEPS_PER_S);
}

static bool has_count(const LineEvent *event) {
    return line_event_has(event, SAID_STEP) || line_event_has(event, SAID_EPOCH) || event->flags & LINE_WHOLE_RUN;
}

bool guess_is_worthwhile(const LineEvent *event, bool is_in_epoch) {
    // A lone loss under another name, or of 0, is more often a setting than a result.
    bool is_doubtful_loss = !has_count(event) && (event->flags & LINE_PART_OF_LOSS || event->values[SAID_LOSS] == 0);
    if (line_event_has(event, SAID_LOSS))
        return !is_doubtful_loss;
    if (has_speed(event))
        return true;
    bool has_time = line_event_has(event, SAID_TIME_S) || line_event_has(event, SAID_ELAPSED_S);
    bool has_result = event->flags & LINE_PART_OF_LOSS || line_event_has(event, SAID_REWARD);
    bool has_course = line_event_has(event, SAID_TOTAL_STEPS) && (has_time || is_in_epoch);
    return line_event_has(event, SAID_STEP) && (has_result || has_course);
}

static Strength strength_of(const LineEvent *event) {
    bool has_loss = line_event_has(event, SAID_LOSS);
    if (line_event_has(event, SAID_STEP))
        return has_loss ? STRENGTH_WHOLE : STRENGTH_PARTIAL;
    if (!has_loss)
        return STRENGTH_RATES;
    return has_count(event) ? STRENGTH_PARTIAL : STRENGTH_LOOSE_LOSS;
}

// A new candidate takes the place of the one that has been silent longest, unless that owns a figure.
static LoopCandidate *candidate_for(Guesser *guesser, uint64_t key) {
    LoopCandidate *oldest = NULL;
    for (int i = 0; i < CANDIDATE_LIMIT; i++) {
        LoopCandidate *candidate = &guesser->candidates[i];
        if (candidate->key == key)
            return candidate;
        bool is_owner =
            candidate->key && (candidate->key == guesser->step_owner.key || candidate->key == guesser->loss_owner.key);
        if (!is_owner && (!oldest || candidate->seen < oldest->seen))
            oldest = candidate;
    }
    oldest->key = key;
    oldest->born = guesser->lines;
    oldest->has_led = false;
    oldest->rises = -1;
    oldest->held_count = 0;
    return oldest;
}

// A line with no step has nothing that must rise, so it is enough that it comes again.
static void count_rise(LoopCandidate *candidate, const LineEvent *event) {
    double step = event->values[SAID_STEP], epoch = event->values[SAID_EPOCH];
    if (candidate->rises < 0)
        candidate->first_step = step;
    bool is_further = step > candidate->step || epoch > candidate->epoch;
    bool rises = candidate->rises < 0 || isnan(step) || is_further;
    if (rises && candidate->rises < RISES_TO_BELIEVE) {
        candidate->rises++;
        candidate->counts_examples = event->flags & LINE_BARE_COUNT && is_whole_batches(step - candidate->step);
    }
    candidate->step = step;
    candidate->total = event->values[SAID_TOTAL_STEPS] * fmax(event->values[SAID_EPOCHS], 1);
    candidate->epoch = epoch;
}

// A warm-up or a first stage is followed by a longer loop, and a crash by any. An evaluation is shorter than the
// training, or comes in the middle of it. A loop that has been displaced takes its place back as soon as it goes on.
static bool succeeds(const Guesser *guesser, const LoopCandidate *next, const LoopCandidate *owner) {
    if (next->has_led && next->born < owner->born)
        return true;
    if (owner->seen > next->born)
        return false;
    bool owner_is_midway = owner->step + 1 < owner->total;
    double length = isnan(next->total) ? next->step - next->first_step : next->total;
    return guesser->has_failed || (!owner_is_midway && length > owner->step + 1);
}

static void hand_over_if_due(Guesser *guesser, const LoopCandidate *next, Strength strength) {
    if (strength != guesser->step_owner.strength || next->key == guesser->step_owner.key)
        return;
    for (int i = 0; i < CANDIDATE_LIMIT; i++) {
        const LoopCandidate *owner = &guesser->candidates[i];
        if (owner->key && owner->key == guesser->step_owner.key && succeeds(guesser, next, owner)) {
            guesser->step_owner = (FigureOwner){0};
            guesser->loss_owner = (FigureOwner){0};
        }
    }
}

static bool owns(FigureOwner *owner, uint64_t key, Strength strength) {
    if (strength > owner->strength)
        *owner = (FigureOwner){.key = key, .strength = strength};
    return owner->key == key;
}

// Another loop's line can still give the time or the rate of the training's present step.
static void pass_on(Guesser *guesser, const LoopCandidate *loop, TimedLine *line, TimedLineTaker *take, void *context) {
    LineEvent *event = &line->event;
    uint64_t key = loop->key;
    if (loop->counts_examples) {
        line_event_drop(event, SAID_STEP);
        line_event_drop(event, SAID_TOTAL_STEPS);
    }
    Strength strength = strength_of(event);
    bool owns_step = line_event_has(event, SAID_STEP) && owns(&guesser->step_owner, key, strength);
    bool owns_loss = line_event_has(event, SAID_LOSS) && owns(&guesser->loss_owner, key, strength);
    bool is_of_another_step = line_event_has(event, SAID_STEP) && event->values[SAID_STEP] != guesser->step;
    if (owns_step)
        guesser->step = event->values[SAID_STEP];
    else if (is_of_another_step || (line_event_has(event, SAID_LOSS) && !owns_loss))
        return;
    else
        line_event_drop(event, SAID_STEP);
    if (!owns_loss)
        line_event_drop(event, SAID_LOSS);
    take(context, event, &line->time);
}

// Adds the line to its loop, which it returns.
static LoopCandidate *follow_loop(Guesser *guesser, uint64_t kind, const LineShape *shape, const LineEvent *event) {
    uint64_t key = (2 * kind + line_event_has(event, SAID_EPOCH)) << 32 | shape->wording;
    LoopCandidate *loop = candidate_for(guesser, key);
    loop->seen = ++guesser->lines;
    count_rise(loop, event);
    return loop;
}

// Whether all of a believed loop has come since the training's last line, as a later run's would.
static bool outlives_training(const Guesser *guesser, const LoopCandidate *loop, const LineEvent *event) {
    bool has_lines = guesser->step_owner.strength || guesser->loss_owner.strength;
    return has_lines && has_count(event) && loop->rises == RISES_TO_BELIEVE && loop->born >= guesser->trained_at;
}

void guess_note_evaluation(Guesser *guesser, const LineShape *shape, const LineEvent *event) {
    guesser->is_outlived |= outlives_training(guesser, follow_loop(guesser, KIND_EVALUATION, shape, event), event);
}

void guess_note_training(Guesser *guesser) {
    guesser->trained_at = ++guesser->lines;
    guesser->is_outlived = false;
}

void guess_line(Guesser *guesser, const LineShape *shape, TimedLine line, TimedLineTaker *take, void *context) {
    LoopCandidate *candidate = follow_loop(guesser, 1 + strength_of(&line.event), shape, &line.event);
    if (guesser->step_owner.strength < STRENGTH_KNOWN)
        guesser->is_outlived |= outlives_training(guesser, candidate, &line.event);
    if (candidate->rises < RISES_TO_BELIEVE) {
        if (candidate->held_count == HELD_LINE_LIMIT)
            memmove(candidate->held, candidate->held + 1, (size_t)--candidate->held_count * sizeof line);
        candidate->held[candidate->held_count++] = line;
        return;
    }
    hand_over_if_due(guesser, candidate, strength_of(&line.event));
    for (int i = 0; i < candidate->held_count; i++)
        pass_on(guesser, candidate, &candidate->held[i], take, context);
    candidate->held_count = 0;
    pass_on(guesser, candidate, &line, take, context);
    if (candidate->key == guesser->step_owner.key) {
        candidate->has_led = true;
        guesser->has_failed = false;
    }
}

void guess_yield_to(Guesser *guesser, const LineEvent *event) {
    if (line_event_has(event, SAID_STEP)) {
        guesser->step_owner = (FigureOwner){.strength = STRENGTH_KNOWN};
        guesser->step = event->values[SAID_STEP];
    }
    if (line_event_has(event, SAID_LOSS))
        guesser->loss_owner = (FigureOwner){.strength = STRENGTH_KNOWN};
}

void guess_release(Guesser *guesser) {
    guesser->step_owner = (FigureOwner){0};
    guesser->loss_owner = (FigureOwner){0};
    for (int i = 0; i < CANDIDATE_LIMIT; i++)
        guesser->candidates[i].key = 0;
}
