#include "comparison.h"

#include "base/mem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Finds the entry with this name, and adds one if there is none.
static ShareChange *change_named(ShareChanges *list, const char *name) {
    for (int i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return &list->items[i];
    ShareChange *change = APPEND(list->items, list->count);
    *change = (ShareChange){.name = name, .source = ""};
    return change;
}

typedef enum { SIDE_BEFORE, SIDE_AFTER } ComparedSide;

static void add_share(ShareChange *change, ComparedSide side, const ProfileShare *share, double steps) {
    ShareAmount *amount = side == SIDE_BEFORE ? &change->before : &change->after;
    amount->seconds += share->seconds / steps;
    amount->time_pct += share->time_pct;
}

static void add_profile(ProfileComparison *comparison, ComparedSide side, const Profile *profile) {
    double steps = comparison->by_step ? profile->steps : 1;
    for (int i = 0; i < profile->category_count; i++) {
        const ProfileShare *category = &profile->categories[i];
        add_share(change_named(&comparison->categories, category->name), side, category, steps);
    }
    for (int i = 0; i < profile->op_count; i++) {
        const ProfileOp *op = &profile->ops[i];
        ShareChange *change = change_named(&comparison->ops, op->share.name);
        add_share(change, side, &op->share, steps);
        if (*op->source)
            change->source = op->source;
    }
}

static int largest_first(const void *a, const void *b) {
    const ShareChange *left = a, *right = b;
    double left_s = fabs(share_gain_s(left));
    double right_s = fabs(share_gain_s(right));
    if (left_s != right_s)
        return left_s > right_s ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void sort_changes(ShareChanges *list) {
    if (list->count)
        qsort(list->items, (size_t)list->count, sizeof *list->items, largest_first);
}

static SpeedTrend trend_of(double before_s, double after_s, double noise) {
    if (after_s < before_s * (1 - noise))
        return TREND_FASTER;
    if (after_s > before_s * (1 + noise))
        return TREND_SLOWER;
    return TREND_NONE;
}

// Either the step itself or the step with the time between may show a change, unless they contradict each other.
static void judge_speed(ProfileComparison *comparison) {
    SpeedTrend step = trend_of(comparison->before->step_s, comparison->after->step_s, STEP_NOISE);
    SpeedTrend wall = trend_of(comparison->before->wall_step_s, comparison->after->wall_step_s, WALL_NOISE);
    if (step == TREND_NONE)
        comparison->trend = wall;
    else if (wall == TREND_NONE || wall == step)
        comparison->trend = step;
    else
        notes_add(&comparison->notes, "The step itself and the time between steps changed in opposite directions.");
}

static void note_missing_ops(const Profile *profile, Notes *notes) {
    if (!profile->device_count)
        notes_add(notes, "%s has no TPU ops, so there is nothing to compare.", profile->path);
    else if (profile->partial)
        notes_add(notes, "%s is partial: `tputop profile` says why.", profile->path);
}

static const char *what_a_step_is(const Profile *profile) {
    return *profile->step_name ? profile->step_name : "the job's marks";
}

static bool ran_on_different_tpus(const Profile *before, const Profile *after) {
    bool both_are_named = *before->accelerator && *after->accelerator;
    return before->device_count != after->device_count ||
           (both_are_named && !text_equal(before->accelerator, after->accelerator));
}

static void note_differences(ProfileComparison *comparison) {
    const Profile *before = comparison->before;
    const Profile *after = comparison->after;
    Notes *notes = &comparison->notes;
    if (!comparison->by_step)
        notes_add(notes, "One trace has no steps, so times are for the whole of each trace, and depend on its length.");
    else if (!text_equal(before->step_name, after->step_name))
        notes_add(notes, "The two traces count different things as a step: %s and %s.", what_a_step_is(before),
                  what_a_step_is(after));
    if (ran_on_different_tpus(before, after))
        notes_add(notes, "The two traces are from different TPUs.");
}

ProfileComparison profile_comparison_make(const Profile *before, const Profile *after) {
    ProfileComparison comparison = {.before = before, .after = after, .by_step = before->steps > 0 && after->steps > 0};
    judge_speed(&comparison);
    note_missing_ops(before, &comparison.notes);
    note_missing_ops(after, &comparison.notes);
    if (!before->device_count || !after->device_count)
        return comparison;
    add_profile(&comparison, SIDE_BEFORE, before);
    add_profile(&comparison, SIDE_AFTER, after);
    sort_changes(&comparison.categories);
    sort_changes(&comparison.ops);
    note_differences(&comparison);
    return comparison;
}

void profile_comparison_free(ProfileComparison *comparison) {
    free(comparison->categories.items);
    free(comparison->ops.items);
}
