#include "tracker.h"

#include "base/mem.h"
#include "serving.h"

#include <math.h>

#define HABIT_LINES 3

enum { GIVEN_LOSS = 1 << WORK_COUNT, GIVEN_TIME = 2 << WORK_COUNT };

void tracker_init(Tracker *tracker) {
    epochs_clear(&tracker->epochs);
    tracker->stated_total = tracker->likely_total = tracker->step = tracker->loss = NAN;
}

static void new_run(Tracker *tracker) {
    timing_clear(&tracker->timing);
    pace_new_run(&tracker->pace);
    for (int work = 0; work < WORK_COUNT; work++)
        series_empty(&tracker->rates[work]);
    tracker->step = NAN;
    tracker->moves = 0;
}

static void begin_result(LineResult *result) {
    static const LogRate none = {NAN, COVERS_UNKNOWN};
    result->record.step_s = result->record.loss = NAN;
    result->record.has_loss = false;
    result->record.tokens = result->record.examples = result->record.tflops = none;
}

// `moved` and `took_s` are by the line's or the bar's own count. The other may have told of some of those steps.
static void advance(Tracker *tracker, double step, double moved, double took_s, const LineTime *moment,
                    LineResult *result) {
    if (step <= tracker->step) {
        pace_record(&tracker->pace, moment, 0, NAN);
        return;
    }
    double gained = step - tracker->step;
    pace_record(&tracker->pace, moment, gained > 0 ? gained : moved > 0 ? moved : 0, took_s / moved);
    tracker->step = step;
    tracker->given = 0;
    tracker->summed_up = false;
    result->advanced = result->recorded = true;
}

static Tie tie_of(const Fields *fields, bool counted) {
    if (!fields->loss_name || (!counted && (fields->loss_name == LOSS_NAMED || fields->loss == 0)))
        return TIE_NONE;
    return !counted ? TIE_LOOSE : fields->loss_name == LOSS_PLAIN ? TIE_PLAIN : TIE_NAMED;
}

static bool takes_loss(const Tracker *tracker, Tie tie) {
    return tie && tie >= tracker->tie;
}

// Among losses with no step, a lone line in other words than the rest is a summary or a test's.
static bool keeps_habit(Tracker *tracker, Words words) {
    bool odd = words != tracker->loose_words;
    if (odd && tracker->loose_lines >= HABIT_LINES && words != tracker->odd_words) {
        tracker->odd_words = words;
        return false;
    }
    tracker->loose_lines = odd ? 1 : MIN(tracker->loose_lines + 1, HABIT_LINES);
    tracker->loose_words = words;
    tracker->odd_words = 0;
    return true;
}

static void take_loss(Tracker *tracker, double loss, Tie tie, LineResult *result) {
    result->loss_broke = !isfinite(loss) && (!tracker->has_loss || isfinite(tracker->loss));
    tracker->tie = tie;
    tracker->loss = loss;
    tracker->has_loss = tracker->trains = true;
    if (!(tracker->given & GIVEN_LOSS) || result->loss_broke) {
        result->recorded = result->record.has_loss = true;
        result->record.loss = loss;
    }
    tracker->given |= GIVEN_LOSS;
}

// The run's first line holds the compilation.
static void take_rates(Tracker *tracker, const Fields *fields, bool is_mean, LineResult *result) {
    const LogRate *rates[WORK_COUNT] = {&fields->tokens, &fields->examples, &fields->tflops};
    LogRate *told[WORK_COUNT] = {&result->record.tokens, &result->record.examples, &result->record.tflops};
    for (int work = 0; work < WORK_COUNT; work++) {
        RecentValues *series = &tracker->rates[work];
        if (!(rates[work]->per_s > 0) || (tracker->given & 1U << work) || (tracker->moves == 1 && !is_mean) ||
            (series->count && rates[work]->covers != tracker->covers[work]))
            continue;
        tracker->given |= 1U << work;
        tracker->covers[work] = rates[work]->covers;
        if (series_add(series, rates[work]->per_s, is_mean)) {
            *told[work] = *rates[work];
            result->recorded = true;
        }
    }
}

static void take_stated_time(Tracker *tracker, const Fields *fields, bool is_mean) {
    if (isnan(fields->step_s) || (tracker->given & GIVEN_TIME))
        return;
    tracker->given |= GIVEN_TIME;
    if (tracker->moves > 1 || (fields->step_s_is_mean && fields->step.at >= MANY_STEPS))
        timing_add(&tracker->timing, TIMER_STATED, fields->step_s, is_mean || tracker->moves == 1);
}

static void finish(Tracker *tracker, const LineTime *moment, LineResult *result) {
    LogRecord *record = &result->record;
    record->step_s = timing_take(&tracker->timing);
    result->recorded |= !isnan(record->step_s);
    record->kind = tracker->trains ? LOG_TRAINING : LOG_KIND_UNKNOWN;
    record->wall_ms = moment_wall_ms(moment);
    record->elapsed_s = pace_elapsed_s(&tracker->pace, NULL);
    record->step = tracker->step;
    record->serving = NOT_SERVING;
}

static bool has_rates(const Fields *fields) {
    return fields->step_s > 0 || fields->tokens.per_s > 0 || fields->examples.per_s > 0 || fields->tflops.per_s > 0;
}

bool tracker_wants(const Fields *fields, unsigned traits) {
    return fields->loss_name || has_rates(fields) || (traits & TRAIT_STEP_ALONE) ||
           (fields->named_losses && !isnan(fields->step.at)) ||
           (fields->step.of > 0 && !fields->evaluated &&
            (fields->time.value > 0 || !isnan(fields->epoch.at) || (fields->words & WORD_LOSS)));
}

// The bar is at the lines' step, or between that and their next. One that wraps a loader runs a little ahead.
static bool bar_agrees(const Tracker *tracker) {
    const ProgressBar *bar = tracker->meters.leader;
    double ahead = bar ? meter_step(bar) - counter_step(&tracker->counter, &tracker->epochs) : NAN;
    double slack = 1.1 * tracker->counter.stride + 2;
    return bar && !(ahead < -slack || ahead > slack);
}

// Returns false for a line that is behind.
static bool follow_step(Tracker *tracker, Fields *fields, unsigned traits, const LineTime *moment, LineResult *result) {
    Counter *counter = &tracker->counter;
    bool first = !counter->begun;
    double epoch = counter->epoch;
    Move move = counter_update(counter, fields, traits & TRAIT_STEP_IN_EPOCH, &tracker->epochs);
    if (move == MOVE_STALE || move == MOVE_SAME)
        return move == MOVE_SAME;
    tracker->bar_agrees = bar_agrees(tracker);
    if (move == MOVE_NEW_RUN || (first && !tracker->bar_agrees))
        new_run(tracker);
    tracker->moves++;
    tracker->trains = true;
    double took_s = timing_line(&tracker->timing, fields, counter->moved, counter->epoch > epoch, moment->stamp,
                                moment->arrival_ms);
    fields->step_s = timing_one_step(&tracker->timing, fields->step_s, counter->moved);
    double moved = isnan(counter->moved) ? counter->stride : counter->moved;
    double step = counter_step(counter, &tracker->epochs);
    if (isnan(step) && tracker->bar_agrees && !isnan(tracker->meters.leader->count.of))
        step = tracker->step;
    if (isnan(took_s))
        took_s =
            moved * (isnan(fields->step_s) && tracker->bar_agrees ? tracker->meters.leader->step_s : fields->step_s);
    advance(tracker, step, moved, took_s, moment, result);
    return true;
}

// A loss with no step is progress by itself, unless a bar or other lines count the steps.
static void follow_loss(Tracker *tracker, const LineTime *moment, LineResult *result) {
    if (tracker->counter.begun || tracker->meters.leader) {
        tracker->given &= ~(unsigned)GIVEN_LOSS;
        result->advanced = true;
        return;
    }
    tracker->moves++;
    advance(tracker, NAN, 0, NAN, moment, result);
}

static void sum_up(Tracker *tracker, const Fields *fields) {
    tracker->summed_up = true;
    if (fields->examples.per_s > 0 && !tracker->rates[WORK_EXAMPLES].count) {
        series_add(&tracker->rates[WORK_EXAMPLES], fields->examples.per_s, true);
        tracker->covers[WORK_EXAMPLES] = fields->examples.covers;
    }
    if (fields->step_s > 0 && !timing_median(&tracker->timing, LOG_RECENT).count)
        timing_add(&tracker->timing, TIMER_STATED, fields->step_s, true);
}

void tracker_line(Tracker *tracker, Fields *fields, unsigned traits, const LineTime *moment, LineResult *result) {
    result->evaluated = fields->evaluated;
    if (traits & TRAIT_SUMMARY) {
        sum_up(tracker, fields);
        return;
    }
    if (!isnan(fields->epoch.at) && !(fields->words & WORD_ASIDE && !fields->loss_name)) {
        epochs_note(&tracker->epochs, fields->epoch);
        tracker->meters.lines++;
    }
    if (!tracker_wants(fields, traits))
        return;
    if (isnan(fields->step.at) && !isnan(fields->bare.at)) {
        fields->step = fields->bare;
        fields->step_key = WORD_STEP;
    }
    bool stepped = !isnan(fields->step.at);
    Tie tie = tie_of(fields, stepped || !isnan(fields->epoch.at) || fields->part_of_epoch);
    bool has_loss = takes_loss(tracker, tie) && (stepped || !tracker->summed_up || fields->part_of_epoch);
    if (has_loss && tie == TIE_LOOSE)
        has_loss = keeps_habit(tracker, fields->words);
    begin_result(result);
    if (has_loss) {
        tracker->meters.lines += !fields->part_of_epoch; // Transformers has one bar for all epochs
        if (stepped || fields->part_of_epoch)
            meters_note_loss(&tracker->meters);
    }
    if (stepped && (has_loss || !fields->loss_name)) {
        if (!follow_step(tracker, fields, traits, moment, result))
            return;
    } else if (has_loss) {
        follow_loss(tracker, moment, result);
    } else if (!tracker->counter.begun && (traits & TRAIT_RATE_ALONE)) {
        tracker->trains = true;
        tracker->moves++;
        advance(tracker, NAN, 0, NAN, moment, result);
    } else if (!tracker->counter.begun || fields->evaluated || stepped) {
        return;
    }
    if (has_loss)
        take_loss(tracker, fields->loss, tie, result);
    bool is_mean = tracker->counter.moved >= MANY_STEPS;
    take_stated_time(tracker, fields, is_mean);
    take_rates(tracker, fields, is_mean, result);
    finish(tracker, moment, result);
}

void tracker_frame(Tracker *tracker, const Frame *frame, const LineTime *moment, LineResult *result) {
    Tick tick = meters_update(&tracker->meters, frame, &tracker->epochs, tracker->stated_total);
    Tie tie = tie_of(&frame->fields, true);
    result->evaluated = tick.evaluates || (frame->fields.evaluated && frame->style == BAR_KERAS);
    begin_result(result);
    if (tick.move == MOVE_STALE) {
        if (tick.counts_epochs && !tracker->meters.leader && takes_loss(tracker, tie) &&
            frame->fields.loss != tracker->loss) {
            follow_loss(tracker, moment, result);
            take_loss(tracker, frame->fields.loss, tie, result);
            finish(tracker, moment, result);
        }
        return;
    }
    const ProgressBar *bar = tracker->meters.leader;
    bool alone = !tracker->counter.begun;
    if (tick.move == MOVE_NEW_RUN && alone)
        new_run(tracker);
    else if (tick.move == MOVE_NEW_RUN)
        series_empty(&tracker->timing.series[TIMER_BAR]);
    if (!(tracker->bar_agrees = bar_agrees(tracker)) && !tie)
        return;
    if (tracker->bar_agrees) {
        tracker->trains |= bar->rank >= RANK_LABELLED;
        timing_add(&tracker->timing, TIMER_BAR, tick.step_s, tick.is_mean);
    }
    if (tick.moved > 0 && tracker->bar_agrees && bar->rank > RANK_ENDLESS) {
        tracker->moves += alone;
        advance(tracker, meter_step(bar), tick.moved, tick.took_s, moment, result);
    }
    if (takes_loss(tracker, tie))
        take_loss(tracker, frame->fields.loss, tie, result);
    if (alone)
        take_rates(tracker, &frame->fields, frame->count.at >= MANY_STEPS, result);
    finish(tracker, moment, result);
}

void tracker_diverge(Tracker *tracker, double loss) {
    if (tracker->has_loss && isfinite(tracker->loss))
        tracker->loss = loss;
}

void tracker_skip(Tracker *tracker) {
    counter_skip(&tracker->counter);
    meters_skip(&tracker->meters);
    timing_break(&tracker->timing);
    tracker->pace.follows = false;
}

static double total_steps(const Tracker *tracker) {
    const ProgressBar *bar = tracker->meters.leader;
    double totals[] = {
        counter_total(&tracker->counter, &tracker->epochs),
        tracker->stated_total,
        bar && tracker->bar_agrees && bar->rank > RANK_ENDLESS ? meter_total(bar, &tracker->epochs) : NAN,
        tracker->likely_total,
    };
    for (int i = 0; i < COUNT_OF(totals); i++)
        if (totals[i] > 0 && !(tracker->step > totals[i]))
            return totals[i];
    return NAN;
}

void tracker_progress(const Tracker *tracker, LogSpan span, LogProgress *progress) {
    Median median = timing_median(&tracker->timing, span);
    LogRate *rates[WORK_COUNT] = {&progress->tokens, &progress->examples, &progress->tflops};
    progress->step = tracker->step;
    progress->total_steps = total_steps(tracker);
    progress->step_s = median.value;
    progress->timings = median.count;
    progress->wall_step_s = pace_step_s(&tracker->pace, span);
    progress->has_loss = tracker->has_loss;
    progress->loss = tracker->loss;
    for (int work = 0; work < WORK_COUNT; work++) {
        double per_s = series_settled(&tracker->rates[work], span).value;
        *rates[work] = (LogRate){per_s, isnan(per_s) ? COVERS_UNKNOWN : tracker->covers[work]};
    }
}
