#include "streams.h"

#include "base/mem.h"
#include "model/progress.h"

#include <errno.h>

// What is read of a flood, and of a burst such as the settings at a job's start.
#define BYTES_A_MS 512
#define BURST_BYTES (4 << 20)
#define SKIPPING_KEPT_MS (10 * SECOND_MS)
#define CHECK_MS (3 * SECOND_MS)
#define FIRST_REST_MS SECOND_MS
#define LONGEST_REST_MS (5 * MINUTE_MS)
// Milliseconds of rest for each microsecond that a search took.
#define COST_REST 0.2

static bool is_output(const Stream *stream) {
    return stream->open && stream->route.kind < ROUTE_OTHER_LOG;
}

static bool is_passed_over(const Stream *stream) {
    return stream->shared || stream->mixed;
}

static bool is_progressing(const Streams *streams, const Stream *stream) {
    return streams->state.progressing >> (stream - streams->items) & 1;
}

static bool spares_wanted(const Streams *streams) {
    for (const Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++)
        if (is_output(stream) && is_progressing(streams, stream))
            return false;
    return true;
}

static void drop(Streams *streams, Stream *stream) {
    claims_drop(streams, &stream->route.id);
    joblog_restart(streams->state.log, (int)(stream - streams->items));
    stream_close(stream);
}

// Its own stream, else the one that it replaces after a rotation, else a free one, else NULL.
static Stream *place_for(Streams *streams, const Route *route, const Routes *routes) {
    Stream *replaced = NULL, *unused = NULL;
    for (Stream *stream = streams->items + JOBLOG_STREAMS - 1; stream >= streams->items; stream--) {
        if (stream->open && file_id_same(stream->route.id, route->id))
            return stream;
        bool found = false;
        for (int i = 0; stream->open && i < routes->count; i++)
            found |= file_id_same(stream->route.id, routes->items[i].id);
        if (!stream->open)
            unused = stream;
        else if (!found && stream->route.kind == route->kind)
            replaced = stream;
    }
    return replaced ? replaced : unused;
}

static void adopt(Streams *streams, const LogTarget *target, const Route *route, Stream *stream) {
    Stream opened;
    if (stream->open && file_id_same(stream->route.id, route->id)) {
        stream->route = *route;
    } else if (stream_open(&opened, target, route)) {
        // A rotated log goes on where the last left off.
        opened.unread = !stream->open || opened.pane;
        if (stream->open)
            drop(streams, stream);
        *stream = opened;
        claims_add(streams, route->id,
                   target->role != ROLE_HOLDER  ? CLAIM_STAND_IN
                   : route->kind == ROUTE_NAMED ? CLAIM_GIVEN
                                                : CLAIM_WRITER);
        if (target->only_new && !streams->searched && stream_poll(stream, true))
            stream_read(stream, 0, target, NULL, NULL);
    } else if (errno == EACCES && route->kind < ROUTE_OTHER_LOG) {
        streams->obstacle = OUTPUT_DENIED;
    }
}

static void search(Streams *streams, const LogTarget *target) {
    int64_t began_us = clock_thread_cpu_us();
    Routes routes;
    routes_find(target, spares_wanted(streams), &streams->pipes, &routes);
    streams->obstacle = routes.obstacle ? routes.obstacle : streams->obstacle;
    streams->has_named = routes.has_named;
    for (int i = 0; i < routes.count; i++) {
        Stream *stream = place_for(streams, &routes.items[i], &routes);
        if (stream)
            adopt(streams, target, &routes.items[i], stream);
    }
    bool awaited = *target->named.text && target->takes_named && !streams_any_read(streams);
    streams->rest_ms = awaited ? FIRST_REST_MS : CLAMP(streams->rest_ms * 2, FIRST_REST_MS, LONGEST_REST_MS);
    int64_t cost_ms = llround((double)(clock_thread_cpu_us() - began_us) * COST_REST), now_ms = clock_steady_ms();
    streams->search_ms = now_ms + MAX(streams->rest_ms, cost_ms);
    streams->check_ms = now_ms + MAX(CHECK_MS, cost_ms);
    streams->searched = streams->state.changed = true;
    streams->moved = false;
}

// What was read from a file that turns out to be shared may be another's, so all is read anew without it.
static void start_afresh(Streams *streams) {
    log_state_reset(&streams->state);
    streams->state.repeating = true;
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        Stream *stream = &streams->items[i];
        stream->unread = !stream->tainted;
    }
}

static void settle_claims(Streams *streams, const LogTarget *target) {
    bool tainted = false;
    for (Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++) {
        if (stream->open && stream->route.kind == ROUTE_OTHER_LOG && !spares_wanted(streams))
            drop(streams, stream);
        bool shared = stream->open && (!claims_hold(streams, stream->route.id) || target->stands_by);
        if (shared == stream->shared)
            continue;
        stream->shared = shared;
        tainted |= stream->shared && !stream->unread;
        streams->state.changed = true;
        if (!stream->shared && stream_poll(stream, true))
            stream_read(stream, 0, target, NULL, NULL);
    }
    if (tainted)
        start_afresh(streams);
}

// Returns whether what has come is to be read. A lone visit, as by `echo >> log`, costs only the lines around it.
static bool screen_news(Streams *streams, Stream *stream, const StreamOwner *owner, bool urgent) {
    const LogTarget *target = owner->target;
    WrittenBy written_by = stream_judge(stream, owner, urgent);
    if (written_by == WRITTEN_BY_UNKNOWN)
        return false;
    bool was_mixed = stream->mixed, was_read = !stream->unread;
    bool lone_visit = written_by == WRITTEN_BY_VISITOR && was_read && !stream->visited;
    stream->visited = written_by != WRITTEN_BY_JOB;
    stream->mixed = stream->visited && !lone_visit;
    streams->state.changed |= stream->mixed != was_mixed;
    if (written_by == WRITTEN_BY_JOB)
        return true;
    stream->tainted = true;
    stream->end_in_doubt |= owner->life->over;
    joblog_restart(streams->state.log, (int)(stream - streams->items));
    stream_read(stream, 0, target, NULL, NULL);
    if (stream->mixed && !was_mixed && was_read)
        start_afresh(streams);
    return false;
}

// Lines that were read twice would seem to arrive twice.
static bool is_read_elsewhere(const Streams *streams, const Stream *stream) {
    for (const Stream *other = streams->items; other < streams->items + JOBLOG_STREAMS; other++)
        if (other->open && !is_passed_over(other) && file_id_same(other->route.id, stream->route.tee_copy))
            return true;
    return false;
}

// The next job may write from the moment that this one is over, and is then no stranger to it.
static bool check_over(Streams *streams, const LogTarget *target) {
    bool was_over = streams->life.over;
    if (was_over || !life_is_over(&streams->life, target))
        return was_over;
    for (Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++)
        if (is_output(stream) && !stream->shared)
            stream_keep_end(stream);
    claims_retire(streams);
    return true;
}

bool streams_job_over(Streams *streams, const LogTarget *target) {
    bool over = check_over(streams, target);
    for (const Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++)
        over &= !stream->open || stream->route.kind != ROUTE_NAMED;
    return over;
}

// In the order in which they were last written, so that progress in one can follow trouble in another.
static bool read_all(Streams *streams, const LogTarget *target, bool urgent) {
    Stream *due[JOBLOG_STREAMS];
    int count = 0;
    bool checks = clock_steady_ms() >= streams->check_ms;
    StreamOwner owner = {target, &streams->pipes, &streams->state, &streams->life};
    for (Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++) {
        if (!stream->open || stream->shared)
            continue;
        bool news = stream_poll(stream, urgent);
        if (check_over(streams, target))
            stream_stop_at_successor(stream, &owner);
        if (!news) {
            streams->moved |= checks && stream->route.kind != ROUTE_DRIVER_LOG && route_moved(&stream->route);
            continue;
        }
        if (!screen_news(streams, stream, &owner, urgent))
            continue;
        int at = count++;
        for (; at && due[at - 1]->written_ms > stream->written_ms; at--)
            due[at] = due[at - 1];
        due[at] = stream;
    }
    for (int i = 0; i < count; i++) {
        LogState *state = is_read_elsewhere(streams, due[i]) ? NULL : &streams->state;
        stream_read(due[i], (int)(due[i] - streams->items), target, state, &streams->budget);
    }
    for (Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++)
        if (stream->open)
            stream_release_file(stream, target, checks);
    streams->check_ms = checks ? clock_steady_ms() + CHECK_MS : streams->check_ms;
    return count > 0;
}

bool streams_follow(Streams *streams, const LogTarget *target, bool searches, bool urgent) {
    int64_t now_ms = clock_steady_ms();
    ReadBudget *budget = &streams->budget;
    budget->bytes = urgent ? BURST_BYTES : MIN(budget->bytes + (now_ms - streams->read_ms) * BYTES_A_MS, BURST_BYTES);
    streams->read_ms = now_ms;
    settle_claims(streams, target);
    // First, as a rotated file may have last lines.
    bool any = read_all(streams, target, urgent);
    if (searches && (streams->moved || now_ms >= streams->search_ms)) {
        search(streams, target);
        settle_claims(streams, target);
        any |= read_all(streams, target, urgent);
    }
    bool calmed = streams->skipped_ms && now_ms - streams->skipped_ms > SKIPPING_KEPT_MS;
    streams->skipped_ms = budget->skipped ? now_ms : calmed ? 0 : streams->skipped_ms;
    streams->state.changed |= calmed;
    budget->skipped = false;
    return any;
}

void streams_end(Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open) {
            log_state_begin(&streams->state, i, MIN(streams->items[i].written_ms, clock_wall_ms()), false);
            log_state_finish(&streams->state, true);
            if (!streams->items[i].shared)
                claims_leave_bookmark(streams->items[i].route.id, &streams->items[i].read);
        }
}

bool streams_any_read(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open && !is_passed_over(&streams->items[i]))
            return true;
    return false;
}

bool streams_any_found(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open)
            return true;
    return false;
}

static Output output_of(const Streams *streams) {
    static const Output OUTPUTS[] = {
        [ROUTE_FILE] = OUTPUT_FILE,      [ROUTE_TEE] = OUTPUT_TEE,    [ROUTE_PANE] = OUTPUT_TMUX,
        [ROUTE_RELAY] = OUTPUT_RELAY,    [ROUTE_NAMED] = OUTPUT_FILE, [ROUTE_OTHER_LOG] = OUTPUT_FILE,
        [ROUTE_DRIVER_LOG] = OUTPUT_FILE};
    Output read = OUTPUT_UNSOUGHT;
    bool shared = false;
    for (const Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++) {
        if (stream->open && is_progressing(streams, stream))
            return OUTPUTS[stream->route.kind];
        shared |= is_output(stream) && is_passed_over(stream);
        if (is_output(stream) && !is_passed_over(stream) && !read)
            read = OUTPUTS[stream->route.kind];
    }
    return read ? read : shared ? OUTPUT_SHARED : streams->obstacle;
}

void streams_fill_job(const Streams *streams, Job *job) {
    log_state_fill_job(&streams->state, job);
    // A job whose last lines are lost must not seem to have stopped short.
    bool end_lost = false;
    for (const Stream *stream = streams->items; stream < streams->items + JOBLOG_STREAMS; stream++)
        end_lost |= stream->end_in_doubt && is_progressing(streams, stream);
    if (end_lost && !job->log.ending && !progress_is_complete(job->figures))
        job->figures[JOB_TOTAL_STEPS] = (Value){0};
    job->log.output = output_of(streams);
    job->log.skipping = streams->skipped_ms != 0;
}

void streams_close(Streams *streams) {
    claims_drop(streams, NULL);
    life_close(&streams->life);
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        stream_close(&streams->items[i]);
    joblog_free(streams->state.log);
}
