#include "blame.h"

#include <stdlib.h>
#include <string.h>

// A shorter gap is put down to nothing, since the clocks of host and device disagree by up to a millisecond.
#define BLAMED_GAP_PS (2000 * MICROSECOND_PS)

// Each event has a rank, which is its activity's place here. Where events overlap, the lowest rank explains the moment.
// Input is listed twice, since a loader that works ahead on its own thread explains less than one that the step calls.
static const HostActivity RANKS[] = {ACTIVITY_COMPILE,  ACTIVITY_INPUT, ACTIVITY_TO_HOST, ACTIVITY_TO_DEVICE,
                                     ACTIVITY_DISPATCH, ACTIVITY_INPUT, ACTIVITY_OTHER};
#define RANK_COUNT COUNT_OF(RANKS)
#define LOADING_AHEAD_RANK 5
// An event of this rank explains nothing.
#define NO_RANK RANK_COUNT

typedef struct {
    Interval time;
    int64_t before_ps; // the total length of the spans before this one
} CoveredSpan;

// The time that is covered by events of one rank or a lower one, as spans in order that do not overlap.
typedef struct {
    CoveredSpan *spans;
    int count;
} RankCoverage;

// Background threads overlap everything, so only the threads that dispatch programs count, if any are known.
static int rank_of(const HostEvents *log, const HostEvent *event) {
    const HostEventName *name = &log->names[event->name];
    bool is_in_background = log->dispatchers.count && index_get(&log->dispatchers, (uint64_t)event->thread) < 0;
    if (is_in_background)
        return name->loads_ahead ? LOADING_AHEAD_RANK : NO_RANK;
    int rank = 0;
    while (RANKS[rank] != name->activity)
        rank++;
    return rank;
}

static int earliest_first(const void *a, const void *b) {
    const HostEvent *left = a, *right = b;
    if (left->time.start == right->time.start)
        return 0;
    return left->time.start < right->time.start ? -1 : 1;
}

// The events must be in order of their starts.
static RankCoverage cover_of(const HostEvents *log, int rank) {
    RankCoverage cover = {0};
    int64_t covered_ps = 0;
    for (int i = 0; i < log->event_count; i++) {
        if (rank_of(log, &log->events[i]) > rank)
            continue;
        Interval time = log->events[i].time;
        bool starts_span = !cover.count || time.start > cover.spans[cover.count - 1].time.end;
        if (starts_span)
            *APPEND(cover.spans, cover.count) =
                (CoveredSpan){.time = {time.start, time.start}, .before_ps = covered_ps};
        Interval *last = &cover.spans[cover.count - 1].time;
        covered_ps += MAX(time.end - last->end, 0);
        last->end = MAX(last->end, time.end);
    }
    return cover;
}

// How much of the time before `at` is covered. A binary search finds the last span that starts by then.
static int64_t covered_before(const RankCoverage *cover, int64_t at) {
    int low = 0;
    int high = cover->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (cover->spans[middle].time.start <= at)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return 0;
    const CoveredSpan *span = &cover->spans[low - 1];
    return span->before_ps + MIN(at, span->time.end) - span->time.start;
}

static int64_t overlap_ps(Interval a, Interval b) {
    return MIN(a.end, b.end) - MAX(a.start, b.start);
}

// If the event is the call of a jitted function, as in "PjitFunction(step)", takes the function's name for the gap.
static void take_function_name(const char *event_name, ProfileGap *gap) {
    static const char PREFIX[] = "PjitFunction(";
    if (!text_starts(event_name, PREFIX))
        return;
    const char *function = event_name + strlen(PREFIX);
    int length = (int)strlen(function);
    if (text_ends(function, ")"))
        length--;
    TEXT_FORMAT(gap->host_function, "%.*s", length, function);
}

// Names the event that best stands for the gap's activity, and the jitted function around it. The best event is the one
// that overlaps the gap most. But unknown events nest deeply, and of those the innermost that covers half says most.
static void name_events(const TraceTally *tally, Interval time, ProfileGap *gap) {
    const HostEvents *log = &tally->host_events;
    int64_t best_score = INT64_MIN;
    for (int i = 0; i < log->event_count; i++) {
        const HostEvent *event = &log->events[i];
        int64_t overlap = overlap_ps(event->time, time);
        int rank = overlap > 0 ? rank_of(log, event) : NO_RANK;
        if (rank == NO_RANK)
            continue;
        const char *name = texts_get(&tally->texts, log->names[event->name].text);
        bool covers_half = overlap >= (time.end - time.start) / 2;
        if (covers_half)
            take_function_name(name, gap);
        int64_t score = overlap;
        // This is above any overlap, and highest for the shortest event.
        if (gap->activity == ACTIVITY_OTHER && covers_half)
            score = 2 * TIME_LIMIT_PS - (event->time.end - event->time.start);
        if (RANKS[rank] == gap->activity && score > best_score) {
            best_score = score;
            TEXT_SET(gap->host_event, name);
        }
    }
}

// Shares a gap out among the activities, and gives the one with most of it.
static HostActivity share_out(const RankCoverage *covers, Interval time, int64_t parts[ACTIVITY_COUNT]) {
    int64_t explained = 0;
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        int64_t covered = covered_before(&covers[rank], time.end) - covered_before(&covers[rank], time.start);
        parts[RANKS[rank]] += covered - explained;
        explained = covered;
    }
    parts[ACTIVITY_UNKNOWN] = time.end - time.start - explained;
    HostActivity most = ACTIVITY_UNKNOWN;
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        if (parts[activity] > parts[most])
            most = activity;
    return most;
}

static ProfileGap describe_gap(const TraceTally *tally, Interval time, HostActivity activity, int64_t activity_ps) {
    double length_ps = (double)(time.end - time.start);
    ProfileGap gap = {.seconds = length_ps / SECOND_PS, .activity = activity, .activity_pct = NAN};
    if (activity != ACTIVITY_UNKNOWN) {
        gap.activity_pct = 100 * (double)activity_ps / length_ps;
        name_events(tally, time, &gap);
    }
    return gap;
}

static void blame_core(const TraceTally *tally, const RankCoverage *covers, CoreOps *core) {
    for (int i = 0; i < core->gap_count; i++) {
        const IdleGap *gap = &core->gaps[i];
        Interval host_time = {gap->time.start + gap->skew, gap->time.end + gap->skew};
        int64_t length = host_time.end - host_time.start;
        int64_t parts[ACTIVITY_COUNT] = {0};
        HostActivity most = ACTIVITY_UNKNOWN;
        if (length >= BLAMED_GAP_PS)
            most = share_out(covers, host_time, parts);
        if (i < PROFILE_LONGEST_GAPS)
            core->longest[i] = describe_gap(tally, host_time, most, parts[most]);
        // The clocks differ a little, so a gap that ends with the first step is known by its middle.
        bool is_startup = gap->time.start + length / 2 < core->work_start;
        if (is_startup) {
            core->startup_idle_ps += (double)length;
            continue;
        }
        for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
            core->blamed_ps[activity] += (double)parts[activity];
        core->stalled_by_compiling_ps += (double)(most == ACTIVITY_COMPILE ? length : parts[ACTIVITY_COMPILE]);
    }
}

void blame_gaps(TraceTally *tally, CoreOps **cores, int count) {
    HostEvents *log = &tally->host_events;
    RankCoverage covers[RANK_COUNT];
    if (log->event_count)
        qsort(log->events, (size_t)log->event_count, sizeof *log->events, earliest_first);
    for (int rank = 0; rank < RANK_COUNT; rank++)
        covers[rank] = cover_of(log, rank);
    for (int i = 0; i < count; i++) {
        blame_core(tally, covers, cores[i]);
        // A pod's devices are many, and the rest of their gaps has been counted.
        cores[i]->gap_count = MIN(cores[i]->gap_count, PROFILE_LONGEST_GAPS);
        cores[i]->gaps = mem_resize(cores[i]->gaps, PROFILE_LONGEST_GAPS * sizeof(IdleGap));
    }
    for (int rank = 0; rank < RANK_COUNT; rank++)
        free(covers[rank].spans);
}
