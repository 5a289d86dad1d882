#include "streams.h"

#include "base/mem.h"
#include "model/progress.h"
#include "proc_search.h"

#include <errno.h>

// So much is read of a steady flood, and of a burst such as the settings at a job's start.
#define BYTES_PER_MS 512
#define BURST_BYTES (4 << 20)
// For so long after a skip, the job is said to print too fast.
#define SKIPPING_SHOWN_MS (10 * SECOND_MS)
#define CHECK_MS (3 * SECOND_MS)
#define FIRST_REST_MS SECOND_MS
#define LONGEST_REST_MS (5 * MINUTE_MS)

static int number_of(const Streams *streams, const Stream *stream) {
    return (int)(stream - streams->items);
}

static bool is_main_output(const Stream *stream) {
    return stream->open && !route_is_side_log(&stream->route);
}

// Whether it is open, and is not skipped as partly another's.
static bool is_being_read(const Stream *stream) {
    return stream->open && !stream->claimed_by_other_job && stream->others != OTHERS_ONGOING;
}

static bool has_shown_progress(const Streams *streams, int number) {
    return streams->state.progressing & (1U << number);
}

// Other logs are read only until the main output has shown progress.
static bool wants_other_logs(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (is_main_output(&streams->items[i]) && has_shown_progress(streams, i))
            return false;
    return true;
}

static void drop_stream(Streams *streams, Stream *stream) {
    claims_drop(streams, &stream->route.id);
    joblog_restart(streams->state.log, number_of(streams, stream));
    stream_close(stream);
}

static void skip_to_end(Stream *stream) {
    if (stream_poll(stream, true))
        stream_skip(stream);
}

static Stream *find_stream(Streams *streams, FileId id) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open && file_id_same(streams->items[i].route.id, id))
            return &streams->items[i];
    return NULL;
}

static bool is_among_routes(const Stream *stream, const Routes *routes) {
    for (int i = 0; i < routes->count; i++)
        if (file_id_same(stream->route.id, routes->items[i].id))
            return true;
    return false;
}

// The place for a new route: that of the stream which it replaces after a rotation, or else a free one, or else NULL.
static Stream *find_place(Streams *streams, const Route *route, const Routes *routes) {
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        Stream *stream = &streams->items[i];
        if (stream->open && stream->route.kind == route->kind && !is_among_routes(stream, routes))
            return stream;
    }
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (!streams->items[i].open)
            return &streams->items[i];
    return NULL;
}

static ClaimRank claim_rank(const LogTarget *target, const Route *route) {
    if (target->role != ROLE_HOLDER)
        return CLAIM_STAND_IN;
    return route->kind == ROUTE_NAMED ? CLAIM_GIVEN : CLAIM_WRITER;
}

static void open_stream(Streams *streams, const LogTarget *target, const Route *route, Stream *place) {
    Stream opened;
    if (!stream_open(&opened, target, route)) {
        if (errno == EACCES && !route_is_side_log(route))
            streams->obstacle = OUTPUT_DENIED;
        return;
    }
    // A rotated log goes on where the last one left off, so its lines are new and no backlog.
    bool is_rotated_log = place->open && !opened.pane;
    opened.backlog_unread = !is_rotated_log;
    if (place->open)
        drop_stream(streams, place);
    *place = opened;
    claims_add(streams, route->id, claim_rank(target, route));
    if (target->only_new && !streams->searched)
        skip_to_end(place);
}

static void schedule_next_search(Streams *streams, const LogTarget *target, int64_t least_rest_ms) {
    bool awaits_named_log = *target->named.text && target->takes_named && !streams_any_read(streams);
    if (awaits_named_log)
        streams->search_rest_ms = FIRST_REST_MS;
    else
        streams->search_rest_ms = CLAMP(streams->search_rest_ms * 2, FIRST_REST_MS, LONGEST_REST_MS);
    int64_t now_ms = clock_steady_ms();
    streams->next_search_ms = now_ms + MAX(streams->search_rest_ms, least_rest_ms);
    streams->next_check_ms = now_ms + MAX(CHECK_MS, least_rest_ms);
}

static void search_for_streams(Streams *streams, const LogTarget *target) {
    int64_t began_us = clock_thread_cpu_us();
    Routes routes;
    routes_find(target, wants_other_logs(streams), &streams->pipes, &routes);
    if (routes.obstacle != OUTPUT_UNSOUGHT)
        streams->obstacle = routes.obstacle;
    streams->has_named = routes.has_named;
    for (int i = 0; i < routes.count; i++) {
        const Route *route = &routes.items[i];
        Stream *known = find_stream(streams, route->id);
        if (known) {
            known->route = *route;
            continue;
        }
        Stream *place = find_place(streams, route, &routes);
        if (place)
            open_stream(streams, target, route, place);
    }
    schedule_next_search(streams, target, proc_search_rest_ms(began_us));
    streams->searched = true;
    streams->route_moved = false;
    streams->state.changed = true;
}

// What was read from a file that turns out to be shared may be another's, so all is read again without that file.
static void start_afresh(Streams *streams) {
    log_state_reset(&streams->state);
    streams->state.rereading = true;
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        streams->items[i].backlog_unread = !streams->items[i].had_other_writer;
}

// Drops the other logs if they are no longer needed, and learns which streams another job has claimed or given up.
static void update_claims(Streams *streams, const LogTarget *target) {
    bool has_read_shared_lines = false;
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        Stream *stream = &streams->items[i];
        if (stream->open && stream->route.kind == ROUTE_OTHER_LOG && !wants_other_logs(streams))
            drop_stream(streams, stream);
        bool claimed = stream->open && (!claims_hold(streams, stream->route.id) || target->stands_by);
        if (claimed == stream->claimed_by_other_job)
            continue;
        stream->claimed_by_other_job = claimed;
        streams->state.changed = true;
        if (!claimed)
            skip_to_end(stream);
        else if (!stream->backlog_unread)
            has_read_shared_lines = true;
    }
    if (has_read_shared_lines)
        start_afresh(streams);
}

// A single visit, as by `echo >> log`, costs only the lines around it.
static OtherWriting classify_others(const Stream *stream, WrittenBy written_by) {
    if (written_by == WRITTEN_BY_JOB)
        return OTHERS_NONE;
    bool was_read_as_own = !stream->backlog_unread && stream->others == OTHERS_NONE;
    return written_by == WRITTEN_BY_VISITOR && was_read_as_own ? OTHERS_ONCE : OTHERS_ONGOING;
}

// Judges a stream's new bytes, and returns whether to read them. It skips them if they may be another's.
static bool accept_new_bytes(Streams *streams, Stream *stream, const StreamOwner *owner, bool urgent) {
    WrittenBy written_by = stream_judge(stream, owner, urgent);
    if (written_by == WRITTEN_BY_UNKNOWN)
        return false;
    bool was_shared = stream->others == OTHERS_ONGOING;
    bool was_read = !stream->backlog_unread;
    stream->others = classify_others(stream, written_by);
    bool is_shared = stream->others == OTHERS_ONGOING;
    if (is_shared != was_shared)
        streams->state.changed = true;
    if (written_by == WRITTEN_BY_JOB)
        return true;

    stream->had_other_writer = true;
    if (owner->life->over)
        stream->end_in_doubt = true;
    joblog_restart(streams->state.log, number_of(streams, stream));
    if (is_main_output(stream))
        tail_skip(&streams->state.tail, false);
    stream_skip(stream);
    if (is_shared && !was_shared && was_read)
        start_afresh(streams);
    return false;
}

// Whether tee gives the same lines to another stream that is read. Lines that were read twice would count twice.
static bool is_read_elsewhere(const Streams *streams, const Stream *stream) {
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        const Stream *other = &streams->items[i];
        if (is_main_output(other) && is_being_read(other) && file_id_same(other->route.id, stream->route.tee_copy))
            return true;
    }
    return false;
}

// Returns whether the job's processes have exited. The first time that they have, it saves their last lines and gives
// up their files, since the next job may write from that moment on.
static bool notice_job_end(Streams *streams, const LogTarget *target) {
    if (streams->life.over)
        return true;
    if (!life_is_over(&streams->life, target))
        return false;
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        Stream *stream = &streams->items[i];
        if (is_main_output(stream) && !stream->claimed_by_other_job)
            stream_save_end(stream);
    }
    claims_retire(streams);
    return true;
}

bool streams_job_over(Streams *streams, const LogTarget *target) {
    if (!notice_job_end(streams, target))
        return false;
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open && streams->items[i].route.kind == ROUTE_NAMED)
            return false;
    return true;
}

// The streams that have new bytes, in the order in which they were last written. They are read in that order, so that
// progress in one can follow a failure in another.
typedef struct {
    Stream *items[JOBLOG_STREAMS];
    int count;
} ReadQueue;

static void enqueue(ReadQueue *queue, Stream *stream) {
    int at = queue->count;
    while (at > 0 && queue->items[at - 1]->written_ms > stream->written_ms) {
        queue->items[at] = queue->items[at - 1];
        at--;
    }
    queue->items[at] = stream;
    queue->count++;
}

static ReadQueue poll_all(Streams *streams, const LogTarget *target, bool check_routes, bool urgent) {
    ReadQueue queue = {0};
    StreamOwner owner = {.target = target, .pipes = &streams->pipes, .state = &streams->state, .life = &streams->life};
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        Stream *stream = &streams->items[i];
        if (!stream->open || stream->claimed_by_other_job)
            continue;
        bool changed = stream_poll(stream, urgent);
        if (notice_job_end(streams, target))
            stream_stop_at_successor(stream, &owner);
        if (changed) {
            if (accept_new_bytes(streams, stream, &owner, urgent))
                enqueue(&queue, stream);
        } else if (check_routes && stream->route.kind != ROUTE_DRIVER_LOG && route_moved(&stream->route)) {
            streams->route_moved = true;
        }
    }
    return queue;
}

// Returns whether any stream had new bytes of the job's.
static bool read_all(Streams *streams, const LogTarget *target, bool urgent) {
    bool check_is_due = clock_steady_ms() >= streams->next_check_ms;
    ReadQueue queue = poll_all(streams, target, check_is_due, urgent);
    for (int i = 0; i < queue.count; i++) {
        Stream *stream = queue.items[i];
        if (is_read_elsewhere(streams, stream))
            stream_skip(stream);
        else
            stream_read(stream, number_of(streams, stream), target, &streams->state, &streams->budget);
    }
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open)
            stream_release_file(&streams->items[i], target, check_is_due);
    if (check_is_due)
        streams->next_check_ms = clock_steady_ms() + CHECK_MS;
    return queue.count > 0;
}

static void refill_budget(Streams *streams, int64_t now_ms, bool urgent) {
    int64_t earned = (now_ms - streams->read_ms) * BYTES_PER_MS;
    streams->budget.bytes = urgent ? BURST_BYTES : MIN(streams->budget.bytes + earned, BURST_BYTES);
    streams->read_ms = now_ms;
}

static void note_skipping(Streams *streams, int64_t now_ms) {
    if (streams->skipped_ms && now_ms - streams->skipped_ms > SKIPPING_SHOWN_MS) {
        streams->skipped_ms = 0;
        streams->state.changed = true;
    }
    if (streams->budget.skipped)
        streams->skipped_ms = now_ms;
    streams->budget.skipped = false;
}

bool streams_follow(Streams *streams, const LogTarget *target, bool may_search, bool urgent) {
    int64_t now_ms = clock_steady_ms();
    refill_budget(streams, now_ms, urgent);
    update_claims(streams, target);
    // The known streams are read before any search, since a rotated file may still have last lines.
    bool has_read = read_all(streams, target, urgent);
    bool search_is_due = streams->route_moved || now_ms >= streams->next_search_ms;
    if (may_search && search_is_due) {
        search_for_streams(streams, target);
        update_claims(streams, target);
        has_read |= read_all(streams, target, urgent);
    }
    note_skipping(streams, now_ms);
    return has_read;
}

void streams_end(Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        const Stream *stream = &streams->items[i];
        if (!stream->open)
            continue;
        int64_t now_ms = clock_wall_ms();
        log_state_begin(&streams->state, i, MIN(stream->written_ms, now_ms), false);
        log_state_finish(&streams->state, true);
        if (!stream->claimed_by_other_job)
            claims_leave_bookmark(stream->route.id, &stream->bookmark);
    }
}

bool streams_any_read(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (is_being_read(&streams->items[i]))
            return true;
    return false;
}

bool streams_any_found(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open)
            return true;
    return false;
}

static Output output_of_route(const Route *route) {
    switch (route->kind) {
    case ROUTE_TEE: return OUTPUT_TEE;
    case ROUTE_PANE: return OUTPUT_TMUX;
    case ROUTE_RELAY: return OUTPUT_RELAY;
    default: return OUTPUT_FILE;
    }
}

// How the job's output is read, or why it is not. A stream that has shown progress counts before any other.
static Output describe_output(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].open && has_shown_progress(streams, i))
            return output_of_route(&streams->items[i].route);
    bool is_shared = false;
    for (int i = 0; i < JOBLOG_STREAMS; i++) {
        const Stream *stream = &streams->items[i];
        if (!is_main_output(stream))
            continue;
        if (is_being_read(stream))
            return output_of_route(&stream->route);
        is_shared = true;
    }
    return is_shared ? OUTPUT_SHARED : streams->obstacle;
}

static bool last_steps_may_be_lost(const Streams *streams) {
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        if (streams->items[i].end_in_doubt && has_shown_progress(streams, i))
            return true;
    return false;
}

void streams_fill_job(const Streams *streams, Job *job) {
    log_state_fill_job(&streams->state, job);
    // A job whose last lines are lost must not seem to have stopped short of its total.
    if (last_steps_may_be_lost(streams) && !job->log.ending && !progress_is_complete(job->figures))
        job->figures[JOB_TOTAL_STEPS] = (Value){0};
    job->log.output = describe_output(streams);
    job->log.skipping = streams->skipped_ms != 0;
}

void streams_close(Streams *streams) {
    claims_drop(streams, NULL);
    life_close(&streams->life);
    for (int i = 0; i < JOBLOG_STREAMS; i++)
        stream_close(&streams->items[i]);
    joblog_free(streams->state.log);
    tail_free(&streams->state.tail);
}
