// Writes several recordings as one. Those of one worker follow each other. Those of several become the samples of a
// pod, in which a worker is out of sight wherever its recordings say nothing.
#include "worker_files.h"

#include "base/clock.h"
#include "base/mem.h"
#include "record/reader.h"
#include "scratch_recording.h"

#include <stdlib.h>

// One worker's recordings, as far as they have been read.
typedef struct {
    const WorkerFile **files, **end; // those not yet opened
    const WorkerFile *file;
    Reader *reader;
    const Sample *pending; // the next sample, or NULL after the last
    int64_t shift_ms;      // from the open file's clock to the joined one
    bool follows_break;    // `pending` is the first of a file or of a run
    int64_t taken_ms;      // the time of the latest sample that was taken, or 0
    int interval_ms;
} RecordingLane;

typedef struct {
    RecordingLane *lanes;
    int lane_count;
    int64_t origin_wall_ms;
    Sample sample;
    Input *input;
    Error *error;
    bool failed;
} RecordingJoiner;

static int64_t pending_ms(const RecordingLane *lane) {
    return lane->pending ? lane->pending->at_ms + lane->shift_ms : NEVER_MS;
}

static void close_file(RecordingJoiner *joiner, RecordingLane *lane) {
    if (!lane->reader)
        return;
    joiner->failed |= reader_failed(lane->reader, lane->file->name, joiner->error);
    reader_note_damage(reader_damage(lane->reader), lane->file->name, &joiner->input->notes);
    reader_close(lane->reader);
    lane->reader = NULL;
}

// Where two recordings of one worker overlap, the earlier one counts.
static void read_on(RecordingJoiner *joiner, RecordingLane *lane) {
    lane->follows_break = false;
    for (;;) {
        lane->pending = lane->reader ? reader_next(lane->reader) : NULL;
        if (lane->pending && pending_ms(lane) > lane->taken_ms)
            break;
        if (lane->pending)
            continue;
        close_file(joiner, lane);
        if (lane->files == lane->end)
            return;
        lane->file = *lane->files++;
        lane->reader = reader_open(lane->file->fd);
        lane->shift_ms = CLOCK_ORIGIN_MS + lane->file->from_ms - joiner->origin_wall_ms - lane->file->first_at_ms;
        lane->follows_break = true;
    }
    lane->follows_break |= lane->pending->new_run;
}

static void shift_time(int64_t *at_ms, int64_t shift_ms) {
    if (*at_ms)
        *at_ms += shift_ms;
}

static void shift_readings(Host *host, int64_t shift_ms) {
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        shift_time(&host->origins[figure].read_ms, shift_ms);
    for (int i = 0; i < host->source_count; i++)
        shift_time(&host->sources[i].answered_ms, shift_ms);
    for (int i = 0; i < host->series.count; i++)
        shift_time(&host->series.items[i].read_ms, shift_ms);
}

static void write_in_sequence(RecordingJoiner *joiner, ScratchRecording *recording) {
    Sample *sample = &joiner->sample;
    for (RecordingLane *lane = joiner->lanes; lane->pending; read_on(joiner, lane)) {
        sample_copy(sample, lane->pending);
        sample->new_run = lane->follows_break && lane->taken_ms;
        sample->at_ms = pending_ms(lane);
        for (int i = 0; i < sample->host_count; i++)
            shift_readings(&sample->hosts[i], lane->shift_ms);
        scratch_recording_add(recording, sample);
        lane->taken_ms = sample->at_ms;
    }
}

// The events of a sample that another replaces before it is written are kept.
static void take_pending(RecordingJoiner *joiner, int worker) {
    RecordingLane *lane = &joiner->lanes[worker];
    const Sample *taken = lane->pending;
    Host *host = &joiner->sample.hosts[worker];
    lane->taken_ms = pending_ms(lane);
    lane->interval_ms = taken->interval_ms;
    if (!taken->host_count)
        return;
    Event *unwritten = NULL;
    int unwritten_count = 0;
    ASSIGN(unwritten, unwritten_count, host->events, host->event_count);
    host_copy(host, taken->hosts);
    for (int i = 0; i < unwritten_count; i++)
        *APPEND(host->events, host->event_count) = unwritten[i];
    free(unwritten);
    shift_readings(host, lane->shift_ms);
    host->worker = value_of(worker);
    // A table of figures often names no host.
    if (text_equal(host->name, "log"))
        TEXT_SET(host->name, lane->file->name);
    // The last sample of a wrapped command can still list its job.
    bool has_ended_command = value_good(taken->command_status);
    for (int i = host->job_count - 1; has_ended_command && i >= 0; i--)
        if (host->jobs[i].wrapped && host->jobs[i].launch != LAUNCH_BACKGROUND)
            REMOVE(host->jobs, host->job_count, i);
    joiner->sample.simulated |= taken->simulated;
    joiner->sample.stated = taken->stated;
}

// The worker keeps its name and its devices, of which nothing is known.
static void lose_sight_of(Host *host) {
    if (host_is_out_of_sight(host))
        return;
    Host lost = {.worker = host->worker,
                 .vm = host->vm,
                 .jobs_listed = true,
                 .accelerator_inferred = host->accelerator_inferred};
    TEXT_SET(lost.name, host->name);
    TEXT_SET(lost.accelerator, host->accelerator);
    for (int i = 0; i < host->device_count; i++)
        *APPEND(lost.devices, lost.device_count) = (Device){.chip = host->devices[i].chip};
    *APPEND(lost.sources, lost.source_count) =
        (Source){.kind = SOURCE_REMOTE, .health = HEALTH_UNREACHABLE, .error = "its recording has no sample"};
    host_free(host);
    *host = lost;
}

static bool is_in_sight(const RecordingLane *lane, int64_t at_ms) {
    return lane->taken_ms && !sample_is_hole(at_ms - lane->taken_ms, lane->interval_ms);
}

static int64_t earliest_pending_ms(const RecordingJoiner *joiner) {
    int64_t earliest_ms = NEVER_MS;
    for (int worker = 0; worker < joiner->lane_count; worker++)
        earliest_ms = MIN(earliest_ms, pending_ms(&joiner->lanes[worker]));
    return earliest_ms;
}

// Brings every worker up to a time, and returns the shortest interval of those in sight.
static int advance_workers(RecordingJoiner *joiner, int64_t at_ms) {
    int interval_ms = CODEC_INTERVAL_LIMIT_MS;
    for (int worker = 0; worker < joiner->lane_count; worker++) {
        RecordingLane *lane = &joiner->lanes[worker];
        Host *host = &joiner->sample.hosts[worker];
        RESIZE(host->events, host->event_count, 0);
        for (; pending_ms(lane) <= at_ms; read_on(joiner, lane))
            take_pending(joiner, worker);
        if (is_in_sight(lane, at_ms))
            interval_ms = MIN(interval_ms, lane->interval_ms);
        else
            lose_sight_of(host);
    }
    return interval_ms;
}

// The pod begins when its workers' first samples have had an interval to come in.
static int64_t first_tick_ms(const RecordingJoiner *joiner) {
    int64_t tick_ms = CLOCK_ORIGIN_MS;
    for (const RecordingLane *lane = joiner->lanes; lane < joiner->lanes + joiner->lane_count; lane++)
        if (lane->pending && pending_ms(lane) < CLOCK_ORIGIN_MS + lane->pending->interval_ms)
            tick_ms = MAX(tick_ms, pending_ms(lane));
    return tick_ms;
}

static void write_as_pod(RecordingJoiner *joiner, ScratchRecording *recording) {
    Sample *sample = &joiner->sample;
    sample->scope = SCOPE_POD;
    sample_resize(sample, joiner->lane_count);
    for (int worker = 0; worker < joiner->lane_count; worker++) {
        const RecordingLane *lane = &joiner->lanes[worker];
        TEXT_FORMAT(sample->hosts[worker].name, "worker %d", worker);
        if (lane->file)
            TEXT_SET(sample->hosts[worker].name, *lane->file->host ? lane->file->host : lane->file->name);
        sample->hosts[worker].worker = value_of(worker);
    }
    int64_t due_ms = first_tick_ms(joiner);
    for (int64_t next_ms; (next_ms = earliest_pending_ms(joiner)) != NEVER_MS;) {
        sample->at_ms = MAX(next_ms, due_ms);
        sample->wall_ms = joiner->origin_wall_ms + sample->at_ms - CLOCK_ORIGIN_MS;
        sample->interval_ms = advance_workers(joiner, sample->at_ms);
        scratch_recording_add(recording, sample);
        due_ms = sample->at_ms + MAX(sample->interval_ms, 1);
    }
}

static int compare_recordings(const void *left, const void *right) {
    const WorkerFile *a = *(const WorkerFile *const *)left, *b = *(const WorkerFile *const *)right;
    if (a->worker != b->worker)
        return a->worker - b->worker;
    if (a->from_ms != b->from_ms)
        return a->from_ms < b->from_ms ? -1 : 1;
    return a < b ? -1 : 1;
}

bool join_recordings(const WorkerFiles *files, Input *input, Error *error) {
    RecordingJoiner joiner = {.lanes = mem_alloc((size_t)files->worker_count * sizeof(RecordingLane)),
                              .lane_count = files->worker_count,
                              .origin_wall_ms = NEVER_MS,
                              .input = input,
                              .error = error};
    const WorkerFile **order = mem_alloc((size_t)files->count * sizeof(WorkerFile *));
    int count = 0;
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++)
        if (!file->left_out) {
            order[count++] = file;
            joiner.origin_wall_ms = MIN(joiner.origin_wall_ms, file->from_ms);
        }
    qsort(order, (size_t)count, sizeof(WorkerFile *), compare_recordings);
    for (int i = 0; i < count; i++) {
        RecordingLane *lane = &joiner.lanes[order[i]->worker];
        if (!lane->files)
            lane->files = &order[i];
        lane->end = &order[i + 1];
    }
    for (int worker = 0; worker < joiner.lane_count; worker++)
        read_on(&joiner, &joiner.lanes[worker]);
    ScratchRecording recording = scratch_recording_begin(input->fd, error);
    if (joiner.lane_count == 1)
        write_in_sequence(&joiner, &recording);
    else
        write_as_pod(&joiner, &recording);
    sample_free(&joiner.sample);
    free(joiner.lanes);
    free(order);
    return scratch_recording_end(&recording) && !joiner.failed;
}
