// A log can count its steps in two ways: in lines, which `counter` follows, and in progress bars, of which
// `bars.leader` is the training's. A frame is one drawing of a bar. An unknown number is NaN, so a test such as
// `!(x > 0)` also holds where x is unknown.
#include "tracker.h"

#include "base/mem.h"

// A step that takes this many times as long as the one before has held something else.
#define OUTLIER_FACTOR 3
// A step that moves this many times as far as ever before may have leapt to a checkpoint.
#define LEAP_FACTOR 4
// A bar may be this many gaps between two lines away from their step, and this many steps more.
#define BAR_LEAD_STRIDES 1.1
#define BAR_LEAD_STEPS 2
// Two running means must lie this share of the run apart for their few digits to give a rate.
#define LEAST_SHARE_APART 0.05
// A summary's numbers have three decimals or four digits, so they are this far off, or this share of themselves.
#define SUMMARY_PRECISION 0.0005

// `given` has a bit for each figure that the current step has had, so that no figure counts twice in a step. The bits
// below these two are for the rates.
enum { GIVEN_LOSS = 1 << WORK_RATE_COUNT, GIVEN_TIME = 2 << WORK_RATE_COUNT };

const LogRecord EMPTY_RECORD = {.step = NAN,
                                .step_s = NAN,
                                .loss = NAN,
                                .tokens.per_s = NAN,
                                .examples.per_s = NAN,
                                .tflops.per_s = NAN,
                                .serving = {NAN, NAN, NAN, NAN, NAN}};

static void forget_results(Tracker *tracker) {
    tracker->has_loss = false;
    tracker->loss = NAN;
    tracker->best_loss = NAN;
    tracker->loss_epoch = NAN;
    tracker->tie = TIE_NONE;
    tracker->lines_give_loss = false;
    tracker->has_skipped = false;
    tracker->eval_loss = NAN;
    tracker->reward = NAN;
}

// Forgets the steps, timings and rates, because the job counts from the start again.
static void new_run(Tracker *tracker) {
    if (!isnan(tracker->step))
        forget_results(tracker);
    timing_clear(&tracker->timing);
    pace_new_run(&tracker->pace);
    for (int work = 0; work < WORK_RATE_COUNT; work++)
        series_empty(&tracker->rates[work]);
    tracker->step = NAN;
    tracker->first_step = NAN;
    tracker->final_step = NAN;
    tracker->moves = 0;
    tracker->overrun = false;
    tracker->is_timed_by_summary = false;
    if (tracker->next_totals.sure || tracker->next_totals.likely)
        tracker->totals = tracker->next_totals;
    tracker->next_totals = (StatedTotals){0};
}

void tracker_init(Tracker *tracker) {
    tracker->epochs = (Epochs){.last = NAN, .total = NAN, .steps_each = NAN};
    forget_results(tracker);
    new_run(tracker);
}

// Moves the run on to `step`, unless it is there already. The line or the bar counted `moved` steps in `took_s`, but
// the other of the two may have reported some of those steps before.
static void advance(Tracker *tracker, double step, double moved, double took_s, const LineTime *time,
                    LineResult *result) {
    if (step <= tracker->step) {
        pace_record(&tracker->pace, time, 0, NAN);
        return;
    }
    double gained = step - tracker->step;
    pace_record(&tracker->pace, time, gained > 0 ? gained : fmax(moved, 0), took_s / moved);
    if (isnan(tracker->step) && !tracker->has_skipped)
        tracker->first_step = step - tracker->counter.missed;
    tracker->step = step;
    tracker->given = 0;
    result->advanced = true;
    result->recorded = true;
}

// Says how surely the event's loss is the training's: most with a step beside it, less with an epoch, and least alone.
// One under another name, such as ctc_loss, never replaces a step's plain loss.
static LossTie tie_of(const LineEvent *event) {
    if (!line_event_has(event, SAID_LOSS))
        return TIE_NONE;
    if (line_event_has(event, SAID_STEP) || event->flags & LINE_WHOLE_RUN)
        return event->flags & LINE_PART_OF_LOSS ? TIE_PART_TO_STEP : TIE_TO_STEP;
    return line_event_has(event, SAID_EPOCH) ? TIE_TO_EPOCH : TIE_LOOSE;
}

// Whether the event has a loss that is tied to the run at least as surely as the last one taken.
static bool takes_loss(const Tracker *tracker, const LineEvent *event) {
    return tie_of(event) && tie_of(event) >= tracker->tie;
}

static void take_loss(Tracker *tracker, const LineEvent *event, LineResult *result) {
    double loss = event->values[SAID_LOSS];
    result->loss_broke = !isfinite(loss) && (!tracker->has_loss || isfinite(tracker->loss));
    // A loss that is tied more surely is another quantity, so the lowest of the earlier kind no longer counts.
    if (tie_of(event) != tracker->tie)
        tracker->best_loss = NAN;
    if (isfinite(loss))
        tracker->best_loss = fmin(tracker->best_loss, loss);
    tracker->tie = tie_of(event);
    tracker->loss = loss;
    tracker->loss_format = event->format;
    tracker->loss_epoch = event->values[SAID_EPOCH];
    tracker->has_loss = true;
    tracker->trains = true;
    if (!(tracker->given & GIVEN_LOSS) || result->loss_broke) {
        result->recorded = true;
        result->record.has_loss = true;
        result->record.loss = loss;
    }
    tracker->given |= GIVEN_LOSS;
}

// A mean since the start holds the compilation and every pause, so the rate is worked out from two of them. They have
// few digits, and must lie a fair share of the run apart.
static double rate_since(RunningMean *last, RunningMean now) {
    double seconds = now.elapsed_s - last->elapsed_s;
    if (seconds >= 0 && seconds < LEAST_SHARE_APART * now.elapsed_s)
        return NAN;
    double work = now.per_s * now.elapsed_s - last->per_s * last->elapsed_s;
    bool follows_last = last->elapsed_s > 0 && seconds > 0;
    *last = now;
    return follows_last ? work / seconds : NAN;
}

// Adds the line's tokens, examples and TFLOP a second to their series, and to the record. `is_mean` says that they
// cover many steps.
static void take_rates(Tracker *tracker, const LineEvent *event, bool is_mean, LineResult *result) {
    LogRate *record_rates[WORK_RATE_COUNT] = {&result->record.tokens, &result->record.examples, &result->record.tflops};
    // The run's first line holds the compilation.
    if (tracker->moves == 1 && !is_mean)
        return;
    for (int work = 0; work < WORK_RATE_COUNT; work++) {
        LogRate rate = {.per_s = event->values[SAID_TOKENS_PER_S + work], .covers = event->covers[work]};
        bool is_running_mean = event->flags & LINE_RUNNING_MEAN && rate.per_s > 0;
        if (is_running_mean)
            rate.per_s =
                rate_since(&tracker->running_means[work], (RunningMean){rate.per_s, event->values[SAID_ELAPSED_S]});
        RecentValues *series = &tracker->rates[work];
        bool is_another_measure = series->count && rate.covers != tracker->covers[work];
        if (!(rate.per_s > 0) || tracker->given & 1U << work || is_another_measure)
            continue;
        tracker->given |= 1U << work;
        tracker->covers[work] = rate.covers;
        if (series_add(series, rate.per_s, is_mean)) {
            *record_rates[work] = rate;
            result->recorded = true;
        }
    }
}

// The step time that the line states, as a time or as steps a second. It is NaN if the line states neither, or two that
// cannot both be a step's.
static double stated_step_s(const LineEvent *event) {
    double as_time_s = event->values[SAID_STEP_S], by_rate_s = 1 / event->values[SAID_STEPS_PER_S];
    if (as_time_s > CONTRADICTION * by_rate_s || by_rate_s > CONTRADICTION * as_time_s)
        return NAN;
    return isnan(as_time_s) ? by_rate_s : as_time_s;
}

// Keeps one stated time for each step. The run's first holds the compilation, so it counts only as a mean of many
// steps. An epoch's first waits for its loader to start.
static void take_stated_time(Tracker *tracker, const LineEvent *event, double step_s, bool is_mean) {
    const Counter *counter = &tracker->counter;
    bool begins_epoch = counter->scope == SCOPE_EPOCH && counter->step <= 1 && counter->stride > 1;
    if (isnan(step_s) || begins_epoch || tracker->given & GIVEN_TIME)
        return;
    tracker->given |= GIVEN_TIME;
    bool is_mean_so_far = line_event_has(event, SAID_STEPS_PER_S) && event->values[SAID_STEP] >= MANY_STEPS;
    if (tracker->moves > 1 || is_mean_so_far)
        timing_add(&tracker->timing, TIMER_STATED, step_s, is_mean || tracker->moves == 1);
}

// Takes the line's reward, and fills in the rest of its record: any new step time, the clocks and the step.
static void finish(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    if (line_event_has(event, SAID_REWARD))
        tracker->reward = event->values[SAID_REWARD];
    LogRecord *record = &result->record;
    record->step_s = timing_take(&tracker->timing);
    result->recorded |= !isnan(record->step_s);
    record->kind = tracker->trains ? LOG_TRAINING : LOG_KIND_UNKNOWN;
    record->wall_ms = line_time_wall_ms(time);
    record->elapsed_s = pace_elapsed_s(&tracker->pace, NULL);
    record->step = tracker->step;
}

// Whether the training's bar is at the lines' step, or between that and their next. A bar that wraps a loader runs a
// little ahead.
static bool bar_agrees(const Tracker *tracker) {
    const ProgressBar *bar = tracker->bars.leader;
    if (!bar)
        return false;
    double distance = fabs(bar_step(bar) - counter_step(&tracker->counter, &tracker->epochs));
    return isnan(distance) || distance <= BAR_LEAD_STRIDES * tracker->counter.stride + BAR_LEAD_STEPS;
}

// A line may time only the last of the steps since the one before. If that step held an evaluation, the others did not.
static double time_of_steps(const Tracker *tracker, const LineEvent *event, double moved, double step_s) {
    const RecentValues *stated = &tracker->timing.series[TIMER_STATED];
    bool may_be_outlier = moved > 1 && line_event_has(event, SAID_STEP_S) && stated->count >= ENOUGH_READINGS;
    if (!may_be_outlier || step_s <= OUTLIER_FACTOR * stated->recent[(stated->count - 1) % SERIES_RECENT])
        return moved * step_s;
    return step_s + (moved - 1) * series_settled(stated, LOG_RECENT);
}

// Moves the run on to the step that a line prints. Returns false for a line that is behind, as a slow worker's is.
// `step_s` is the step time that the line states, and may be corrected.
static bool follow_step(Tracker *tracker, const LineEvent *event, const LineTime *time, double *step_s,
                        LineResult *result) {
    Counter *counter = &tracker->counter;
    bool is_first = !counter->begun;
    double epoch = counter->epoch, stride = counter->longest_stride;
    Move move = counter_update(counter, event, &tracker->epochs);
    if (move == MOVE_STALE || move == MOVE_SAME)
        return move == MOVE_SAME;
    tracker->bar_agrees = bar_agrees(tracker);
    if (move == MOVE_NEW_RUN || (is_first && !tracker->bar_agrees))
        new_run(tracker);
    tracker->moves++;
    tracker->trains = true;
    tracker->step_format = event->format;
    bool has_leapt = stride > 0 && tracker->pace.follows && counter->longest_stride > LEAP_FACTOR * stride;
    if (has_leapt)
        pace_start_mean(&tracker->pace);
    double timed_steps = has_leapt ? NAN : counter->moved;
    double took_s = timing_line(&tracker->timing, event, timed_steps, counter->epoch > epoch, time);
    *step_s = timing_one_step(&tracker->timing, *step_s, counter->moved);
    const ProgressBar *bar = tracker->bar_agrees ? tracker->bars.leader : NULL;
    double moved = isnan(counter->moved) ? counter->stride : counter->moved;
    double step = counter_step(counter, &tracker->epochs);
    if (isnan(step) && bar && !isnan(bar->total))
        step = tracker->step;
    if (isnan(took_s))
        took_s = time_of_steps(tracker, event, moved, isnan(*step_s) && bar ? bar->step_s : *step_s);
    advance(tracker, step, moved, took_s, time, result);
    return true;
}

// A line with no step is progress by itself, unless a bar or other lines count the steps.
static void follow_stepless(Tracker *tracker, const LineTime *time, LineResult *result) {
    if (tracker->counter.begun || tracker->bars.leader) {
        tracker->given &= GIVEN_TIME;
        result->advanced = true;
        return;
    }
    tracker->moves++;
    tracker->trains = true;
    advance(tracker, NAN, 0, NAN, time, result);
}

// Validation often words its lines as the training does. Its batches are of another number and follow a heading, or
// are fewer and follow an epoch's last step. With no batches, it gives the epoch a second loss.
static bool is_of_evaluation(const Tracker *tracker, const LineEvent *event) {
    const Counter *counter = &tracker->counter;
    if (!line_event_has(event, SAID_STEP))
        return tracker->evaluating && event->values[SAID_EPOCH] == tracker->loss_epoch;
    double length = event->values[SAID_TOTAL_STEPS];
    if (!(counter->total > 0) || isnan(length) || length == counter->total)
        return false;
    bool is_at_epochs_end = tracker->epochs.total != 1 && counter->epoch_changes == tracker->epochs.changes &&
                            counter->scope == SCOPE_EPOCH && counter->step + counter->stride >= counter->total;
    return tracker->evaluating || (is_at_epochs_end && length < counter->total);
}

// Takes the step, loss, time and rates from a line about training that is not a bar.
static void take_line(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    bool is_evaluation = is_of_evaluation(tracker, event);
    tracker->evaluating = is_evaluation && line_event_has(event, SAID_STEP);
    if (is_evaluation)
        return;
    bool has_loss = takes_loss(tracker, event);
    double step_s = stated_step_s(event);
    if (has_loss)
        bars_note_loss(&tracker->bars, event, tracker->loss_epoch);
    if (line_event_has(event, SAID_STEP)) {
        if (!follow_step(tracker, event, time, &step_s, result))
            return;
    } else if (has_loss || (event->format && !tracker->counter.begun)) {
        follow_stepless(tracker, time, result);
    } else if (!tracker->counter.begun) {
        return;
    }
    if (has_loss)
        take_loss(tracker, event, result);
    // The fallback passes on another loop's line, less its step, only where that step was the training's.
    if (line_event_has(event, SAID_TOTAL_STEPS) && !line_event_has(event, SAID_STEP) && isnan(tracker->epochs.last))
        tracker->totals.likely = event->values[SAID_TOTAL_STEPS];
    tracker->lines_give_loss |= has_loss && line_event_has(event, SAID_STEP) && event->format;
    bool is_mean = tracker->counter.moved >= MANY_STEPS;
    take_stated_time(tracker, event, step_s, is_mean);
    take_rates(tracker, event, is_mean, result);
    finish(tracker, event, time, result);
}

// Takes the step time from the training's bar, and moves the run on if the bar has moved and has an end.
static void follow_bar(Tracker *tracker, const BarNews *news, const LineTime *time, LineResult *result) {
    const ProgressBar *bar = tracker->bars.leader;
    tracker->trains |= bar->rank >= RANK_LABELLED;
    if (!bar_counts_examples(bar))
        timing_add(&tracker->timing, TIMER_BAR, news->step_s, news->is_mean);
    if (!(news->moved > 0) || bar->rank == RANK_ENDLESS)
        return;
    if (!tracker->counter.begun)
        tracker->moves++;
    advance(tracker, bar_step(bar), news->moved, news->took_s, time, result);
}

// Takes the frame of a bar that shows progress, and perhaps a loss, but counts no steps.
static void take_stepless_frame(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    follow_stepless(tracker, time, result);
    if (line_event_has(event, SAID_LOSS) && event->values[SAID_STEP] > 0)
        take_loss(tracker, event, result);
    finish(tracker, event, time, result);
}

// Takes one frame of any bar. Only the training's bar moves the run on, and it gives the rates only while no lines
// count steps.
static void take_frame(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    BarNews news = bars_update(&tracker->bars, event, &tracker->epochs, tracker->totals.sure, time->arrival_ms);
    bool is_alone = !tracker->counter.begun;
    // Before a round's first step, its bar shows a placeholder or the last round's loss.
    bool has_begun = event->values[SAID_STEP] > 0;
    // A bar's loss is rounded, or a mean, so the lines' own comes first.
    bool has_loss = takes_loss(tracker, event) && has_begun && !tracker->lines_give_loss;
    result->evaluated = news.evaluates || (event->flags & LINE_EPOCH_MEANS && line_event_has(event, SAID_EVAL_LOSS));
    // The loss on a bar of epochs is the training's, where no other bar counts its steps.
    bool gives_new_loss = has_loss && !tracker->bars.leader && event->values[SAID_LOSS] != tracker->loss;
    if (news.counts_epochs && gives_new_loss)
        take_stepless_frame(tracker, event, time, result);
    // A bar that is not the training's counts as stale too.
    if (news.move == MOVE_STALE)
        return;
    if (news.move == MOVE_NEW_RUN && is_alone)
        new_run(tracker);
    else if (news.move == MOVE_NEW_RUN)
        series_empty(&tracker->timing.series[TIMER_BAR]);
    tracker->bar_agrees = bar_agrees(tracker);
    if (tracker->bar_agrees)
        follow_bar(tracker, &news, time, result);
    if (has_loss && !news.counts_epochs)
        take_loss(tracker, event, result);
    if (is_alone)
        take_rates(tracker, event, event->values[SAID_STEP] >= MANY_STEPS, result);
    finish(tracker, event, time, result);
}

// Whether this frame shows that the training's bar counts batches or examples, and not steps. Lightning draws
// "31/?" once its batches outnumber the steps that it was given, as they do where gradients accumulate.
static bool counts_no_steps(const Tracker *tracker, const LineEvent *event) {
    const ProgressBar *bar = tracker->bars.leader;
    bool counts_examples =
        tracker->examples_per_epoch > 0 && event->values[SAID_TOTAL_STEPS] == tracker->examples_per_epoch;
    if (counts_examples || event->flags & LINE_NO_STEPS)
        return true;
    if (!bar || !(event->flags & LINE_OVERRUN))
        return false;
    return tracker->overrun || event->values[SAID_STEP] == bar->total + 1;
}

static void take_bar(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    // Keras's evaluate() draws the same bar as its training, with no "Epoch" line before it.
    bool has_no_heading = tracker->overrun && tracker->overrun_epoch_changes == tracker->epochs.changes;
    if (counts_no_steps(tracker, event)) {
        tracker->overrun = true;
        tracker->overrun_epoch_changes = tracker->epochs.changes;
        take_stepless_frame(tracker, event, time, result);
    } else if (!(has_no_heading && event->flags & LINE_EPOCH_MEANS)) {
        take_frame(tracker, event, time, result);
    }
}

// The steps that a run's time and its mean rate come to, or NaN where their last digits leave that in doubt.
static double steps_by_summary(const LineEvent *event) {
    double elapsed_s = event->values[SAID_ELAPSED_S], steps = elapsed_s * event->values[SAID_STEPS_PER_S];
    return SUMMARY_PRECISION * (2 * steps + elapsed_s) < 0.5 ? round(steps) : NAN;
}

// A closing mean stands in where nothing better was printed, unless it holds evaluations. A second one is another
// run's.
static void take_summary(Tracker *tracker, const LineEvent *event) {
    int examples = SAID_EXAMPLES_PER_S - SAID_TOKENS_PER_S;
    bool overruled;
    if (tracker->is_timed_by_summary && line_event_has(event, SAID_STEPS_PER_S) && isnan(tracker->step)) {
        tracker->totals = (StatedTotals){0};
        new_run(tracker);
    }
    bars_note_summary(&tracker->bars);
    if (steps_by_summary(event) > 0)
        tracker->totals.likely = steps_by_summary(event);
    if (event->values[SAID_EXAMPLES_PER_S] > 0 && !tracker->rates[examples].count) {
        series_add(&tracker->rates[examples], event->values[SAID_EXAMPLES_PER_S], true);
        tracker->covers[examples] = event->covers[examples];
    }
    if (!isnan(tracker->eval_loss) || !isnan(timing_median(&tracker->timing, LOG_RECENT, &overruled)))
        return;
    timing_add(&tracker->timing, TIMER_STATED, stated_step_s(event), true);
    tracker->is_timed_by_summary = true;
}

// Settings come before the first step. A later line that looks like one may be a sample of the model's text, so a total
// in it counts only once a new run begins.
static void take_setting(Tracker *tracker, const LineEvent *event) {
    const double *values = event->values;
    bool is_late = tracker->trains && !(event->flags & LINE_AT_ANY_TIME);
    StatedTotals *totals = is_late ? &tracker->next_totals : &tracker->totals;
    if (values[SAID_TOTAL_STEPS] > 0 && event->flags & LINE_LIKELY)
        totals->likely = values[SAID_TOTAL_STEPS];
    else if (values[SAID_TOTAL_STEPS] > 0)
        totals->sure = values[SAID_TOTAL_STEPS];
    if (is_late)
        return;
    if (values[SAID_EXAMPLES_PER_EPOCH] > 0)
        tracker->examples_per_epoch = values[SAID_EXAMPLES_PER_EPOCH];
    if (values[SAID_EPOCHS] > 0)
        tracker->epochs.total = values[SAID_EPOCHS];
    if (values[SAID_STEPS_PER_EPOCH] > 0)
        tracker->epochs.steps_each = values[SAID_STEPS_PER_EPOCH];
}

void tracker_take(Tracker *tracker, const LineEvent *event, const LineTime *time, LineResult *result) {
    result->record = EMPTY_RECORD;
    tracker->is_live |= time->arrival_ms != 0;
    if (line_event_has(event, SAID_EVAL_LOSS))
        tracker->eval_loss = event->values[SAID_EVAL_LOSS];
    int64_t epoch_changes = tracker->epochs.changes;
    if (event->kind == SAYS_EPOCH || (event->kind == SAYS_STEP && event->format))
        epochs_note(&tracker->epochs, event);
    // No evaluation outlasts its epoch.
    if (tracker->epochs.changes != epoch_changes)
        tracker->evaluating = false;
    switch (event->kind) {
    case SAYS_EPOCH: tracker->bars.frames++; break;
    case SAYS_STEP: take_line(tracker, event, time, result); break;
    case SAYS_BAR: take_bar(tracker, event, time, result); break;
    case SAYS_EVALUATION:
        // An evaluation's loss comes at its end.
        tracker->evaluating = !line_event_has(event, SAID_EVAL_LOSS);
        if (tracker->bars.leader)
            tracker->bars.leader->has_waited = true;
        break;
    case SAYS_SUMMARY: take_summary(tracker, event); break;
    case SAYS_SETTING: take_setting(tracker, event); break;
    case SAYS_END: tracker->final_step = event->values[SAID_STEP]; break;
    case SAYS_RESTORE:
    case SAYS_START:
        tracker->pace.is_interrupted = true;
        tracker->counter.expects_fall = true;
        break;
    case SAYS_FAILURE:
        tracker->pace.is_interrupted = true;
        // The job has said, in words, that its loss is no longer finite.
        if (line_event_has(event, SAID_LOSS) && tracker->has_loss && isfinite(tracker->loss))
            tracker->loss = event->values[SAID_LOSS];
        break;
    default: break;
    }
}

// Notes that some lines were not read, so that nothing is counted or timed across the gap.
void tracker_skip(Tracker *tracker) {
    tracker->has_skipped = true;
    counter_skip(&tracker->counter);
    bars_skip(&tracker->bars);
    timing_break(&tracker->timing);
    tracker->pace.follows = false;
}

double tracker_present_step(const Tracker *tracker) {
    const ProgressBar *bar = tracker->bar_agrees ? tracker->bars.leader : NULL;
    const Counter *counter = &tracker->counter;
    bool bar_has_ended = bar && bar->count == bar->total && bar->epoch_changes == tracker->epochs.changes;
    bool lines_have_ended = counter->begun && counter->step == counter->total;
    return tracker->pace.last_move <= 1 || bar_has_ended || lines_have_ended ? tracker->step : NAN;
}

// Returns the first total, from the surest on, that the run has not passed. The loop's own count of its steps is surer
// than a setting, which the loop may not use.
static double total_steps(const Tracker *tracker, const ProgressBar *bar) {
    double by_bar = bar ? bar_total(bar, &tracker->epochs) : NAN;
    bool has_one_round = bar && !bar->rounds && isnan(tracker->epochs.last);
    bool is_bar_sure = has_one_round && bar->rank >= RANK_WITH_LOSS;
    double totals[] = {counter_total(&tracker->counter, &tracker->epochs), is_bar_sure ? by_bar : NAN,
                       tracker->totals.sure, by_bar, tracker->totals.likely};
    for (int i = 0; i < COUNT_OF(totals); i++)
        if (totals[i] > 0 && !(tracker->step > totals[i]))
            return totals[i];
    return NAN;
}

// Whether the bar is surely the training's. A bar like Keras's that belongs to no epoch may be an evaluation's.
static bool is_known_bar(const ProgressBar *bar) {
    bool may_evaluate = bar->has_means && isnan(bar->epoch);
    return bar->rank >= RANK_LABELLED && !may_evaluate;
}

// Fills in the step, the total and the step times, and the format that they were read by.
static void tell_steps(const Tracker *tracker, LogSpan span, LogProgress *progress) {
    bool has_bar = tracker->bar_agrees && tracker->bars.leader && tracker->bars.leader->rank > RANK_ENDLESS;
    const ProgressBar *bar = has_bar ? tracker->bars.leader : NULL;
    progress->step = tracker->step;
    progress->total_steps = total_steps(tracker, bar);
    progress->step_s = timing_median(&tracker->timing, span, &progress->overruled);
    progress->wall_step_s = pace_step_s(&tracker->pace, span);
    progress->format = tracker->step_format;
    progress->from_one = bar || tracker->counter.first == 1;
    const ProgressBar *leader = tracker->bars.leader;
    bool has_only_endless_bar = !tracker->counter.begun && leader && leader->rank == RANK_ENDLESS;
    if (has_only_endless_bar && !tracker->has_loss && !tracker->is_live) {
        progress->step_s = NAN;
        progress->wall_step_s = NAN;
    }
    if (tracker->counter.begun || !bar)
        return;
    progress->format = is_known_bar(bar) ? bar->format : NULL;
    if (tracker->overrun || !bar_counts_steps(bar, &tracker->epochs, tracker->is_live)) {
        progress->step = tracker->final_step;
        progress->total_steps = tracker->final_step;
        progress->step_s = NAN;
        progress->wall_step_s = NAN;
    }
}

void tracker_progress(const Tracker *tracker, LogSpan span, LogProgress *progress) {
    LogRate *rates[WORK_RATE_COUNT] = {&progress->tokens, &progress->examples, &progress->tflops};
    tell_steps(tracker, span, progress);
    bool step_is_guessed = !isnan(progress->step) && !progress->format;
    bool loss_is_guessed = tracker->has_loss && !tracker->loss_format;
    progress->guessed = step_is_guessed || loss_is_guessed;
    if (!tracker->counter.begun && tracker->loss_format)
        progress->format = tracker->loss_format;
    progress->has_loss = tracker->has_loss;
    progress->loss = tracker->loss;
    progress->best_loss = tracker->best_loss;
    progress->eval_loss = tracker->eval_loss;
    progress->reward = tracker->reward;
    progress->first_step = isnan(progress->step) ? NAN : tracker->first_step;
    for (int work = 0; work < WORK_RATE_COUNT; work++) {
        // A job works its rates out from its step time, so they are as wrong as that is. Nor can a step hold less
        // than one token or example.
        double per_s = progress->overruled ? NAN : series_settled(&tracker->rates[work], span);
        bool is_of_whole_items = rates[work] != &progress->tflops && tracker->covers[work] == COVERS_JOB;
        if (is_of_whole_items && CONTRADICTION * per_s * progress->step_s < 1)
            per_s = NAN;
        *rates[work] = (LogRate){.per_s = per_s, .covers = isnan(per_s) ? COVERS_UNKNOWN : tracker->covers[work]};
    }
}
