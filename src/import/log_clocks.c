// Finds how far each worker's clock is off, by the steps that all workers take together, and moves its logs to match.
#include "log_parts.h"

#include "base/clock.h"
#include "base/median.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/worker_set.h"

#include <stdlib.h>

// Workers log a step within this time of each other, by one clock.
#define LOCKSTEP_MS (2 * SECOND_MS)
// A smaller difference between clocks is corrected without a word.
#define NOTABLE_SKEW_MS (5 * SECOND_MS)
// So many of a worker's attempts are tried in the search for its clock's error.
#define MOST_TRIED_PARTS 8

static bool has_stamped_steps(const LogPart *part) {
    return part->record_count && log_part_has_stamps(part) && !part->is_aside;
}

// Workers take each step together, so two parts of one attempt stamp all their steps the same time apart.
static bool find_skew(const LogPart *part, const LogPart *reference, int64_t *skew_ms) {
    float *deviations_ms = mem_alloc((size_t)part->record_count * sizeof *deviations_ms);
    int count = 0;
    int64_t first_ms = 0;
    for (int i = 0, k = 0; i < part->record_count && k < reference->record_count;) {
        const LogRecord *own = &part->records[i].logged, *other = &reference->records[k].logged;
        if (own->step == other->step && own->wall_ms && other->wall_ms) {
            if (!count)
                first_ms = own->wall_ms - other->wall_ms;
            deviations_ms[count++] = (float)(own->wall_ms - other->wall_ms - first_ms);
        }
        if (own->step > other->step)
            k++;
        else
            i++;
    }
    float spread_ms = quantile_of(deviations_ms, count, 0.75) - quantile_of(deviations_ms, count, 0.25);
    bool are_in_step = spread_ms <= LOCKSTEP_MS;
    if (are_in_step)
        *skew_ms = first_ms + llroundf(median_of(deviations_ms, count));
    free(deviations_ms);
    return are_in_step;
}

static int count_stamped(PartRange range) {
    int count = 0;
    for (const LogPart *part = range.first; part < range.end; part++)
        count += has_stamped_steps(part);
    return count;
}

// Attempts that begin at one checkpoint are alike, so where both workers logged as many, they are paired in order.
static bool find_worker_skew(PartRange own, PartRange reference, int64_t *least_ms) {
    bool pairs_in_order = count_stamped(own) == count_stamped(reference);
    bool found = false;
    int index = 0;
    for (const LogPart *part = own.first; part < own.end && index < MOST_TRIED_PARTS; part++) {
        int other_index = 0;
        for (const LogPart *other = reference.first; has_stamped_steps(part) && other < reference.end; other++) {
            bool may_pair = has_stamped_steps(other) && (!pairs_in_order || other_index == index);
            int64_t skew_ms = 0;
            bool are_in_step = may_pair && find_skew(part, other, &skew_ms);
            if (are_in_step && (!found || llabs(skew_ms) < llabs(*least_ms))) {
                *least_ms = skew_ms;
                found = true;
            }
            other_index += has_stamped_steps(other);
        }
        index += has_stamped_steps(part);
    }
    return found;
}

typedef struct {
    PartRange range;
    int64_t skew_ms;
} WorkerClock;

static int compare_clocks(const void *left, const void *right) {
    const WorkerClock *a = left, *b = right;
    return (a->skew_ms > b->skew_ms) - (a->skew_ms < b->skew_ms);
}

// The clock in the middle is taken for the true one.
void log_parts_correct_clocks(LoggedAttempts *attempts, Notes *notes) {
    PartRange reference = {0};
    for (PartRange range = {0}; log_parts_next_worker(attempts, &range);)
        if (count_stamped(range) > count_stamped(reference))
            reference = range;
    WorkerClock *clocks = mem_alloc((size_t)attempts->worker_count * sizeof *clocks);
    int count = 0;
    for (PartRange range = {0}; log_parts_next_worker(attempts, &range);) {
        clocks[count].range = range;
        if (find_worker_skew(range, reference, &clocks[count].skew_ms))
            count++;
    }
    qsort(clocks, (size_t)count, sizeof *clocks, compare_clocks);
    WorkerSet skewed = {0};
    int64_t greatest_ms = 0;
    for (int i = 0; i < count; i++) {
        int64_t skew_ms = clocks[i].skew_ms - clocks[(count - 1) / 2].skew_ms;
        for (LogPart *part = clocks[i].range.first; part < clocks[i].range.end; part++)
            part->to_wall_ms -= skew_ms;
        if (llabs(skew_ms) >= NOTABLE_SKEW_MS)
            worker_set_add(&skewed, clocks[i].range.first->file->worker);
        greatest_ms = MAX(greatest_ms, llabs(skew_ms));
    }
    if (skewed.count)
        notes_add(notes,
                  "The stamps of worker%s %s are %s%s off the others' for the same steps, and were moved to match.",
                  text_plural(skewed.count), worker_set_spell(&skewed).text, skewed.count > 1 ? "up to " : "",
                  units_duration((double)greatest_ms / 1000).text);
    free(clocks);
}
