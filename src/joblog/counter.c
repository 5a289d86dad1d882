#include "counter.h"

#define FALLS_OF_A_NEW_RUN 3

void epochs_note(Epochs *epochs, const LineEvent *event) {
    double epoch = event->values[SAID_EPOCH];
    if (isnan(epoch))
        return;
    // Another program has begun, which does not print how many epochs it has.
    if (epoch < epochs->last && epochs->total_is_printed)
        epochs->total = NAN;
    epochs->total_is_printed |= line_event_has(event, SAID_EPOCHS);
    if (epoch != epochs->last)
        epochs->changes++;
    epochs->from_zero |= epoch == 0 || event->flags & LINE_FROM_ZERO;
    epochs->last = epoch;
    // A format that counts from 0 prints the number of the last epoch, which is one less than there are.
    if (line_event_has(event, SAID_EPOCHS))
        epochs->total = event->values[SAID_EPOCHS] + (event->flags & LINE_FROM_ZERO ? 1 : 0);
    bool is_formats_heading = event->kind == SAYS_EPOCH && event->format;
    epochs->has_base |= epochs->from_zero || epoch == 1 || epoch == epochs->total || is_formats_heading;
}

double epochs_before(const Epochs *epochs, double epoch) {
    return epochs->from_zero ? epoch : epoch - 1;
}

static double epoch_steps(const Counter *counter, const Epochs *epochs) {
    if (counter->total > 0)
        return counter->total;
    return epochs->steps_each >= counter->step ? epochs->steps_each : counter->epoch_steps;
}

// The epochs before a run's first line, or NaN. The last heading may be that of an old run, whose epochs had another
// length.
static double epochs_before_run(const Counter *old, const LineEvent *event, const Epochs *epochs) {
    if (line_event_has(event, SAID_EPOCH))
        return epochs_before(epochs, event->values[SAID_EPOCH]);
    if (isnan(epochs->last))
        return 0;
    bool has_other_length = old->scope == SCOPE_EPOCH && fabs(event->values[SAID_TOTAL_STEPS] - old->total) > 0;
    return has_other_length && epochs->last >= old->epoch ? NAN : epochs_before(epochs, epochs->last);
}

static void begin(Counter *counter, const LineEvent *event, const Epochs *epochs) {
    double step = event->values[SAID_STEP];
    bool counted_by_epoch = counter->scope == SCOPE_EPOCH;
    *counter = (Counter){.begun = true,
                         .first = step,
                         .stride = fmax(step, 1),
                         .moved = NAN,
                         .epochs_done = epochs_before_run(counter, event, epochs),
                         .epoch_steps = NAN};
    // A run that is first seen in a later epoch cannot show how it counts, but the run before it has.
    if (counted_by_epoch && counter->epochs_done > 0)
        counter->scope = SCOPE_EPOCH;
    if (event->flags & (LINE_WHOLE_RUN | LINE_PER_EPOCH))
        counter->scope = event->flags & LINE_WHOLE_RUN ? SCOPE_RUN : SCOPE_EPOCH;
}

// Whether the step has started again with a new epoch.
static bool turns_epoch(const Counter *counter, double step, double epoch, const Epochs *epochs) {
    bool heading_came = epochs->changes != counter->epoch_changes && !(epochs->last < counter->epoch);
    bool is_new_epoch = isnan(epoch) ? heading_came : epoch > counter->epoch;
    if (!is_new_epoch || counter->scope == SCOPE_RUN)
        return false;
    if (step == counter->step)
        return counter->scope == SCOPE_EPOCH || !isnan(epoch);
    return step < counter->step || (counter->scope == SCOPE_EPOCH && !isnan(epoch));
}

static void turn_epoch(Counter *counter, double step, double epoch, const Epochs *epochs) {
    double turns = epoch > counter->epoch ? epoch - counter->epoch : 1;
    if (counter->moved == 1 && step <= 1)
        counter->epoch_steps = counter->step + 1 - step;
    counter->scope = SCOPE_EPOCH;
    counter->epochs_done += turns;
    counter->moved = turns * epoch_steps(counter, epochs) + step - counter->step;
}

// A step behind the last is a slow worker's, unless it is back at the start or epochs behind, or more follow it.
static bool is_new_run(Counter *counter, double step, double epoch) {
    bool is_next_epoch = epoch > counter->fallen_to_epoch;
    counter->fallen_to_epoch = epoch;
    if (!counter->falls || (step < counter->fallen_to && !is_next_epoch)) {
        counter->falls = 1;
        counter->fell_to = step;
    } else if (step > counter->fallen_to || is_next_epoch) {
        counter->falls++;
    }
    counter->fallen_to = step;
    bool is_back_at_start = step <= counter->first && counter->step - step > 2 * counter->stride;
    bool is_epochs_behind = epoch + 1 < counter->epoch;
    return is_back_at_start || is_epochs_behind || counter->expects_fall || counter->falls >= FALLS_OF_A_NEW_RUN;
}

// The lines that were taken for a slow worker's were the new run's first, and they show its stride.
static void begin_again(Counter *counter, const LineEvent *event, const Epochs *epochs) {
    double missed = event->values[SAID_STEP] - counter->fell_to;
    int missed_lines = counter->falls - 1;
    begin(counter, event, epochs);
    counter->missed = missed;
    if (missed > 0 && missed_lines > 0)
        counter->stride = ceil(missed / missed_lines);
}

static void move_on(Counter *counter, const LineEvent *event) {
    double step = event->values[SAID_STEP], epoch = event->values[SAID_EPOCH];
    counter->moved = counter->stride = step - counter->step;
    counter->longest_stride = fmax(counter->longest_stride, counter->stride);
    if (epoch > counter->epoch)
        counter->scope = SCOPE_RUN;
    // After "Epoch 65, iter 600" comes "Epoch 65, iter 700". So many epochs of that length would have more steps.
    bool too_few_for_the_run = epoch == counter->epoch && counter->epochs_done * counter->stride > step;
    if (counter->scope == SCOPE_UNSURE && too_few_for_the_run && !line_event_has(event, SAID_TOTAL_STEPS))
        counter->scope = SCOPE_EPOCH;
}

static void take_counts(Counter *counter, const LineEvent *event, const Epochs *epochs) {
    if (isnan(counter->epochs_done))
        counter->epochs_done = epochs_before(epochs, event->values[SAID_EPOCH]);
    counter->step = event->values[SAID_STEP];
    if (event->values[SAID_TOTAL_STEPS] > 0)
        counter->total = event->values[SAID_TOTAL_STEPS];
    // "Epoch 2/10, step 700/750" cannot be counting over the whole run.
    double implied_epochs = counter->total > 0 ? counter->step / counter->total * epochs->total : NAN;
    bool disagrees = implied_epochs > counter->epochs_done + 1.5 || implied_epochs < counter->epochs_done - 0.5;
    if (counter->scope == SCOPE_UNSURE && disagrees)
        counter->scope = SCOPE_EPOCH;
}

Move counter_update(Counter *counter, const LineEvent *event, const Epochs *epochs) {
    double step = event->values[SAID_STEP], epoch = event->values[SAID_EPOCH];
    Move move = MOVE_ON;
    if (!counter->begun) {
        begin(counter, event, epochs);
    } else if (turns_epoch(counter, step, epoch, epochs)) {
        turn_epoch(counter, step, epoch, epochs);
    } else if (step < counter->step || epoch < counter->epoch) {
        if (!is_new_run(counter, step, epoch))
            return MOVE_STALE;
        begin_again(counter, event, epochs);
        move = MOVE_NEW_RUN;
    } else if (step == counter->step) {
        move = MOVE_SAME;
    } else {
        move_on(counter, event);
    }
    if (move != MOVE_SAME) {
        counter->falls = 0;
        counter->expects_fall = false;
        counter->epoch = isnan(epoch) ? epochs->last : epoch;
        counter->epoch_changes = epochs->changes;
        counter->has_epochs |= !isnan(counter->epoch);
    }
    take_counts(counter, event, epochs);
    return move;
}

double counter_step(const Counter *counter, const Epochs *epochs) {
    if (!counter->begun)
        return NAN;
    if (counter->scope == SCOPE_RUN || counter->epochs_done == 0)
        return counter->step;
    if (counter->scope == SCOPE_EPOCH || isnan(counter->epochs_done))
        return epochs->has_base ? counter->epochs_done * epoch_steps(counter, epochs) + counter->step : NAN;
    bool may_be_within_epoch = counter->total > 0 && counter->has_epochs && isnan(epochs->total);
    return may_be_within_epoch ? NAN : counter->step;
}

double counter_total(const Counter *counter, const Epochs *epochs) {
    if (counter->scope == SCOPE_EPOCH)
        return epochs->total * epoch_steps(counter, epochs);
    bool is_of_the_run = counter->scope == SCOPE_RUN || !counter->has_epochs || epochs->total == 1;
    return is_of_the_run && counter->total > 0 ? counter->total : NAN;
}

void counter_skip(Counter *counter) {
    // Lines that name their epoch bring the count back.
    if (counter->scope == SCOPE_EPOCH) {
        counter->epochs_done = NAN;
        counter->moved = NAN;
    }
}
