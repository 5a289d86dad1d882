#include "core_figures.h"

#include <stdlib.h>
#include <string.h>

// A shorter gap is only the seam between two ops, and is not listed.
#define SHORTEST_GAP_S 1e-6

// The core's span, less the time whose events were dropped.
static double known_ps(const CoreOps *core) {
    return (double)(core->span.end - core->span.start - core->unknown_ps);
}

// Adds `share` to one field of each slot from `from` to `to`, in proportion to how much of the slot that covers. The
// two ends are in slots, and `field_offset` is that of a float in ProfileSlot.
static void spread(ProfileSlot *slots, size_t field_offset, double from, double to, double share) {
    for (int i = MAX((int)from, 0); i < PROFILE_SLOTS && i < to; i++) {
        float *field = (float *)((char *)&slots[i] + field_offset);
        double covered = fmin(to, i + 1) - fmax(from, i);
        *field = (float)fmin(*field + share * covered, 1);
    }
}

// Moves a core's time from its own slots into those of the timeline that all devices share.
static void fill_slots(const CoreOps *core, Interval timeline, ProfileSlot *slots) {
    double slots_per_ps = PROFILE_SLOTS / (double)(timeline.end - timeline.start);
    int64_t width = INT64_C(1) << core->slot_shift;
    int64_t start = core->span.start;
    for (int i = 0; i < CORE_SLOTS && start < core->span.end; i++) {
        double length = (double)MIN(width, core->span.end - start);
        double from = slots_per_ps * (double)(start - timeline.start);
        double to = from + slots_per_ps * length;
        spread(slots, offsetof(ProfileSlot, busy), from, to, (double)core->slots[i].busy_ps / length);
        spread(slots, offsetof(ProfileSlot, waiting), from, to, (double)core->slots[i].waiting_ps / length);
        start += width;
    }
    for (int i = 0; i < core->drop_count; i++) {
        double from = slots_per_ps * (double)(core->drops[i].start - timeline.start);
        double to = slots_per_ps * (double)(core->drops[i].end - timeline.start);
        spread(slots, offsetof(ProfileSlot, unknown), from, to, 1);
    }
}

static void fill_device(const TraceTally *tally, const CoreOps *core, Interval timeline, ProfileDevice *device) {
    *device = (ProfileDevice){.index = core->index,
                              .start_s = (double)(core->span.start - timeline.start) / SECOND_PS,
                              .span_s = (double)(core->span.end - core->span.start) / SECOND_PS,
                              .busy_pct = 100 * (double)core->busy_ps / known_ps(core),
                              .waiting_pct = 100 * (double)core->waiting_ps / (double)core->busy_ps,
                              .longest_gap_s = core->longest[0].seconds,
                              .step_s = core->step_s,
                              .tflops = core->flops / known_ps(core)};
    // Any gap may hide ops that were dropped.
    if (core->drops_unplaced) {
        device->busy_pct = NAN;
        device->longest_gap_s = NAN;
    }
    if (tally->host_count > 1)
        TEXT_SET(device->host, texts_get(&tally->texts, tally->hosts[core->host]));
    fill_slots(core, timeline, device->slots);
}

// The time from the first op of any core to the last.
static Interval timeline_of(const TraceTally *tally) {
    Interval timeline = tally->cores[0]->span;
    for (int i = 1; i < tally->core_count; i++) {
        timeline.start = MIN(timeline.start, tally->cores[i]->span.start);
        timeline.end = MAX(timeline.end, tally->cores[i]->span.end);
    }
    return timeline;
}

static void list_devices(const TraceTally *tally, Interval timeline) {
    Profile *profile = tally->profile;
    double weight = 1.0 / tally->core_count;
    RESIZE(profile->devices, profile->device_count, tally->core_count);
    for (int i = 0; i < tally->core_count; i++) {
        const CoreOps *core = tally->cores[i];
        ProfileDevice *device = &profile->devices[i];
        fill_device(tally, core, timeline, device);
        profile->span_s += weight * device->span_s;
        profile->busy_s += weight * (double)core->busy_ps / SECOND_PS;
        profile->dropped_s += weight * (double)core->unknown_ps / SECOND_PS;
        profile->busy_pct += weight * device->busy_pct;
        profile->longest_gap_s += weight * device->longest_gap_s;
        profile->tflops += weight * device->tflops;
    }
    if (isnan(profile->busy_pct))
        profile->withheld[WITHHELD_BUSY] = "Events are missing, and the trace does not say when.";
}

static int longest_first(const void *a, const void *b) {
    const ProfileGap *left = a, *right = b;
    if (left->seconds != right->seconds)
        return left->seconds > right->seconds ? -1 : 1;
    if (left->device != right->device)
        return left->device - right->device;
    return left->at_s < right->at_s ? -1 : 1;
}

// Whether the middle of a gap lies in one that the profile lists already.
static bool is_listed(const Profile *profile, const ProfileGap *gap) {
    double middle_s = gap->at_s + gap->seconds / 2;
    for (int i = 0; i < profile->gap_count; i++) {
        const ProfileGap *other = &profile->gaps[i];
        if (middle_s > other->at_s && middle_s < other->at_s + other->seconds)
            return true;
    }
    return false;
}

// Lists the longest gaps of all cores. They stall together, and each stall is listed once.
static void list_gaps(const TraceTally *tally, Interval timeline) {
    Profile *profile = tally->profile;
    ProfileGap *gaps = NULL;
    int count = 0;
    for (int device = 0; device < tally->core_count; device++) {
        const CoreOps *core = tally->cores[device];
        for (int i = 0; i < core->gap_count && core->longest[i].seconds >= SHORTEST_GAP_S; i++) {
            ProfileGap *gap = APPEND(gaps, count);
            *gap = core->longest[i];
            gap->device = device;
            gap->at_s = (double)(core->gaps[i].time.start - timeline.start) / SECOND_PS;
        }
    }
    if (gaps)
        qsort(gaps, (size_t)count, sizeof *gaps, longest_first);
    for (int i = 0; i < count && profile->gap_count < PROFILE_LONGEST_GAPS; i++)
        if (!is_listed(profile, &gaps[i]))
            profile->gaps[profile->gap_count++] = gaps[i];
    free(gaps);
}

static double idle_after_startup_ps(const CoreOps *core) {
    return known_ps(core) - (double)core->busy_ps - core->startup_idle_ps;
}

// The known time since the core's first step began.
static double working_ps(const CoreOps *core) {
    double startup_ps = (double)(core->work_start - core->span.start);
    return fmax(known_ps(core) - startup_ps, idle_after_startup_ps(core));
}

static void add_idle_time(const TraceTally *tally) {
    Profile *profile = tally->profile;
    double weight = 1.0 / tally->core_count;
    double startup_idle_s = 0;
    for (int i = 0; i < tally->core_count; i++) {
        const CoreOps *core = tally->cores[i];
        double idle_ps = core->drops_unplaced ? NAN : idle_after_startup_ps(core);
        profile->working_idle_pct += weight * 100 * idle_ps / working_ps(core);
        profile->compiling_pct += weight * 100 * core->blamed_ps[ACTIVITY_COMPILE] / working_ps(core);
        profile->compile_stall_pct += weight * 100 * core->stalled_by_compiling_ps / working_ps(core);
        startup_idle_s += weight * core->startup_idle_ps / SECOND_PS;
        for (int bin = 0; bin < PROFILE_GAP_BINS; bin++) {
            profile->gap_bins[bin].count += (double)core->bin_counts[bin] / tally->core_count;
            profile->gap_bins[bin].seconds += weight * (double)core->bins_ps[bin] / SECOND_PS;
        }
    }
    if (startup_idle_s > profile->span_s / 20)
        notes_add(&profile->notes, "%s of idle time comes before the first step. The findings take it for start-up.",
                  profile_time(startup_idle_s).text);
}

static void withhold_host_activities(Profile *profile, const char *reason) {
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        profile->activity_pct[activity] = NAN;
    profile->compiling_pct = NAN;
    profile->withheld[WITHHELD_HOST] = reason;
}

// Sets the share of the idle time that each of the host's activities explains.
static void add_host_activities(const TraceTally *tally) {
    Profile *profile = tally->profile;
    if (tally->host_events_lost) {
        withhold_host_activities(profile, "The host's events, if any, reach into the part that is lost.");
        return;
    }
    if (!tally->any_host_events) {
        withhold_host_activities(profile, "The trace has no host events, as when host tracing is off.");
        return;
    }
    double blamed_ps[ACTIVITY_COUNT] = {0};
    double all_blamed_ps = 0;
    for (int i = 0; i < tally->core_count; i++) {
        for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++) {
            blamed_ps[activity] += tally->cores[i]->blamed_ps[activity];
            all_blamed_ps += tally->cores[i]->blamed_ps[activity];
        }
    }
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        profile->activity_pct[activity] = 100 * blamed_ps[activity] / all_blamed_ps;
    if (all_blamed_ps == 0)
        profile->withheld[WITHHELD_HOST] =
            "No gap after start-up lasts 2 ms, and in shorter ones the clocks of host and device disagree too much.";
}

// Sets the means over the cores that have steps. With no such core they are NaN.
static void add_steps(const TraceTally *tally) {
    Profile *profile = tally->profile;
    double cores_with_steps = 0;
    for (int i = 0; i < tally->core_count; i++) {
        const CoreOps *core = tally->cores[i];
        if (!(core->steps > 0))
            continue;
        if (cores_with_steps == 0) {
            // A program's name ends in its id, as in "jit_step(12)", which is left off.
            const char *name = texts_get(&tally->texts, core->step_name);
            TEXT_FORMAT(profile->step_name, "%.*s", (int)strcspn(name, "("), name);
        }
        cores_with_steps++;
        profile->step_s += core->step_s;
        profile->wall_step_s += working_ps(core) / SECOND_PS / core->steps;
        profile->steps += core->steps;
    }
    profile->step_s /= cores_with_steps;
    profile->wall_step_s /= cores_with_steps;
    profile->steps /= cores_with_steps;
    if (cores_with_steps == 0)
        profile->withheld[WITHHELD_STEP] = profile->partial ? "What is left of the trace has no whole step."
                                                            : "The trace names no steps, and no runs of a program.";
}

void core_figures_fill(const TraceTally *tally) {
    Interval timeline = timeline_of(tally);
    tally->profile->timeline_s = (double)(timeline.end - timeline.start) / SECOND_PS;
    list_devices(tally, timeline);
    list_gaps(tally, timeline);
    add_idle_time(tally);
    add_host_activities(tally);
    add_steps(tally);
}
