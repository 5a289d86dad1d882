#include "blame.h"

#include <stdlib.h>
#include <string.h>

// A shorter gap is put down to nothing, since the clocks of host and device disagree by up to a millisecond.
#define BLAMED_GAP_PS (2000 * MICROSECOND_PS)

// Where events overlap, the first of these explains the moment.
static const HostActivity RANKS[] = {ACTIVITY_COMPILE,  ACTIVITY_INPUT, ACTIVITY_TO_HOST, ACTIVITY_TO_DEVICE,
                                     ACTIVITY_DISPATCH, ACTIVITY_INPUT, ACTIVITY_OTHER};
#define RANK_COUNT COUNT_OF(RANKS)
#define LOADING_AHEAD_RANK 5

typedef struct {
    Interval time;
    int64_t before_ps; // covered by those before it
} CoveredSpan;

// The time that events of a rank or a better one cover.
typedef struct {
    CoveredSpan *spans;
    int count;
} RankCoverage;

static int rank_of(const HostEvents *log, const HostEvent *event) {
    const HostEventName *name = &log->names[event->name];
    if (log->dispatchers.count && index_get(&log->dispatchers, (uint64_t)event->thread) < 0)
        return name->loads_ahead ? LOADING_AHEAD_RANK : RANK_COUNT;
    int rank = 0;
    while (RANKS[rank] != name->activity)
        rank++;
    return rank;
}

static int earliest_first(const void *a, const void *b) {
    const Interval *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static RankCoverage cover_of(const HostEvents *log, int rank) {
    RankCoverage cover = {0};
    int64_t covered_ps = 0;
    for (int i = 0; i < log->event_count; i++) {
        Interval time = log->events[i].time;
        if (rank_of(log, &log->events[i]) > rank)
            continue;
        if (!cover.count || time.start > cover.spans[cover.count - 1].time.end)
            *APPEND(cover.spans, cover.count) = (CoveredSpan){{time.start, time.start}, covered_ps};
        Interval *last = &cover.spans[cover.count - 1].time;
        covered_ps += MAX(time.end - last->end, 0);
        last->end = MAX(last->end, time.end);
    }
    return cover;
}

static int64_t covered_before(const RankCoverage *cover, int64_t at) {
    int low = 0, high = cover->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (cover->spans[middle].time.start <= at)
            low = middle + 1;
        else
            high = middle;
    }
    const CoveredSpan *span = low ? &cover->spans[low - 1] : NULL;
    return span ? span->before_ps + MIN(at, span->time.end) - span->time.start : 0;
}

static int64_t overlap_ps(Interval a, Interval b) {
    return MIN(a.end, b.end) - MAX(a.start, b.start);
}

// Unknown events nest deeply, and the innermost that covers half of the gap says most.
static void name_events(const TraceTally *tally, Interval time, ProfileGap *gap) {
    static const char FUNCTION[] = "PjitFunction(";
    const HostEvents *log = &tally->host_events;
    int64_t best = INT64_MIN, half_ps = (time.end - time.start) / 2;
    for (const HostEvent *event = log->events; event < log->events + log->event_count; event++) {
        int64_t overlap = overlap_ps(event->time, time);
        int rank = overlap > 0 ? rank_of(log, event) : RANK_COUNT;
        if (rank == RANK_COUNT)
            continue;
        const char *name = texts_get(&tally->texts, log->names[event->name].text);
        if (overlap >= half_ps && text_starts(name, FUNCTION))
            TEXT_FORMAT(gap->host_function, "%.*s", (int)(strlen(name) - strlen(FUNCTION)) - text_ends(name, ")"),
                        name + strlen(FUNCTION));
        int64_t score = gap->activity != ACTIVITY_OTHER ? overlap
                        : overlap >= half_ps            ? 2 * TIME_LIMIT_PS - (event->time.end - event->time.start)
                                                        : overlap;
        if (RANKS[rank] == gap->activity && score > best) {
            best = score;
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
        most = parts[activity] > parts[most] ? activity : most;
    return most;
}

static void blame_core(const TraceTally *tally, const RankCoverage *covers, CoreOps *core) {
    for (int i = 0; i < core->gap_count; i++) {
        const IdleGap *gap = &core->gaps[i];
        Interval time = {gap->time.start + gap->skew, gap->time.end + gap->skew};
        int64_t length = time.end - time.start, parts[ACTIVITY_COUNT] = {0};
        HostActivity most = length >= BLAMED_GAP_PS ? share_out(covers, time, parts) : ACTIVITY_UNKNOWN;
        if (i < PROFILE_LONGEST_GAPS) {
            core->longest[i] = (ProfileGap){.seconds = (double)length / SECOND_PS,
                                            .activity = most,
                                            .activity_pct = most ? 100 * (double)parts[most] / (double)length : NAN};
            if (most)
                name_events(tally, time, &core->longest[i]);
        }
        // The clocks differ a little, so a gap that ends with the first step is known by its middle.
        if (gap->time.start + length / 2 < core->work_start) {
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
