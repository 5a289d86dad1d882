// Writes logs as one recording. Each sample has a host for each worker, as a live pod's has, and each attempt is a job
// of its own. So the model and the rule that names a culprit need not know that they are reading logs.
#include "log_parts.h"

#include "base/clock.h"
#include "base/mem.h"
#include "model/named_hosts.h"
#include "model/progress.h"
#include "model/worker_set.h"
#include "scratch_recording.h"

#include <stdlib.h>

// Samples times hosts, roughly, unless there are so many attempts that each needs its few.
#define SAMPLE_BUDGET 32768

// How far a worker's part of the current attempt has been written.
typedef struct {
    const LogPart *part;    // or NULL
    int64_t shift_ms;       // from its output's clock to the recording's
    int64_t ending_ms;      // when its last waypoint is told
    const Waypoint *next;   // the first that is not yet told
    int events_told;        // of its output's
    int64_t records_told;   // likewise
    int64_t last_logged_ms; // or 0
    OutputFacts last_facts;
} PartCursor;

typedef struct {
    const LoggedAttempts *attempts;
    PartCursor *cursors; // by worker
    Sample sample;
    int64_t origin_wall_ms; // the wall time of CLOCK_ORIGIN_MS
    int job_id;
    int first_worker; // 1 where the names count from there, else 0
    ScratchRecording recording;
} LogJoiner;

static int place_of(const LogPart *part, const Waypoint *waypoint) {
    return (int)(waypoint - part->file->output->waypoints);
}

static int first_event_of(const LogPart *part) {
    return place_of(part, part->first) ? part->first[-1].event_count : 0;
}

// One worker often prints the loss, and the others only a counter.
static bool tells_more_progress(const Waypoint *own, const Waypoint *other) {
    if (!other->has_steps)
        return true;
    if (!own->has_steps)
        return false;
    if (own->progress.has_loss != other->progress.has_loss)
        return own->progress.has_loss;
    return own->progress.step > other->progress.step;
}

// The part that tells most of an attempt's progress.
static const LogPart *reporting_part(const LoggedAttempt *attempt, int worker_count) {
    const LogPart *best = NULL;
    for (int worker = 0; worker < worker_count; worker++) {
        const LogPart *part = attempt->parts[worker];
        if (part && (!best || tells_more_progress(part->last, best->last)))
            best = part;
    }
    return best;
}

// What a worker's log ends in

static bool trained_on_after_error(const LogPart *part) {
    const KeptEvent *events = part->file->output->events;
    for (int i = first_event_of(part); i < part->last->event_count; i++)
        if (events[i].logged.kind == EVENT_ERROR && events[i].records_before < part->last->progress.records)
            return true;
    return false;
}

// Only steps show that a job got over a traceback, and often only one worker prints them. So where that worker is well,
// and has finished or has got over a traceback too, the others' tracebacks were harmless.
static bool shows_errors_harmless(const LogPart *reporter) {
    const Waypoint *last = reporter->last;
    if (!last->has_steps || last->log.ending)
        return false;
    bool has_finished = last->log.done || progress_is_complete(job_samples_job(&last->progress, &last->log).figures);
    return has_finished || trained_on_after_error(reporter);
}

static bool aside_tells_more(const OutputFacts *own, const OutputFacts *aside) {
    bool is_victim = own->failure.blame == BLAME_OTHER;
    return !own->done && (!own->ending || (is_victim && aside->failure.blame == BLAME_WRITER));
}

static OutputFacts last_facts_of(const LogPart *part, const LogPart *reporter) {
    OutputFacts facts = part->last->log;
    const LogPart *told_by = part;
    if (part->aside && aside_tells_more(&facts, &part->aside->last->log)) {
        told_by = part->aside;
        facts = told_by->last->log;
        TEXT_SET(facts.format, part->last->log.format);
        facts.failure.line = 0;
        facts.failure.coordinates |= part->last->log.failure.coordinates;
    }
    bool is_lone_traceback =
        facts.ending == EVENT_ERROR && facts.failure.blame != BLAME_OTHER && !facts.failure.followed;
    if (is_lone_traceback && !told_by->last->has_steps && shows_errors_harmless(reporter)) {
        facts.ending = EVENT_UNKNOWN;
        facts.failure = (LogFailure){.coordinates = facts.failure.coordinates};
    }
    const WorkerFile *file = part->file;
    bool is_last_of_file = place_of(part, part->last) == file->output->waypoint_count - 1;
    facts.failure.merged = file->unlabelled;
    facts.failure.exit_status = is_last_of_file ? file->exit_status : (Value){0};
    if (file->has_gaps && !facts.ending)
        facts.output = OUTPUT_SHARED;
    facts.ending_wall_s = (Value){0};
    failure_count_hosts_from(&facts.failure, file->first_of_slice);
    return facts;
}

// Where the workers' numbers are made up or count from 1, a task with the same number may well be another worker.
static void forget_numbers(LogFailure *failure) {
    failure->named[0] = '\0';
    failure->first_task = (Value){0};
    if (failure->naming == NAMING_COORDINATOR)
        failure->naming = NAMING_NONE;
}

static bool proves_end(const PartCursor *cursor) {
    const LogPart *part = cursor->part;
    if (value_good(cursor->last_facts.failure.exit_status))
        return true;
    bool is_asides = cursor->last_facts.ending != part->last->log.ending && part->aside;
    return cursor->last_facts.ending && job_samples_proves_end((is_asides ? part->aside : part)->file->output);
}

// Samples

// The interval is the gap itself: a job that is silent for long leaves no hole.
static void write_sample(LogJoiner *joiner, int64_t at_ms) {
    Sample *sample = &joiner->sample;
    sample->interval_ms = (int)CLAMP(sample->at_ms ? at_ms - sample->at_ms : 0, SECOND_MS, CODEC_INTERVAL_LIMIT_MS);
    sample->at_ms = at_ms;
    sample->wall_ms = joiner->origin_wall_ms + at_ms - CLOCK_ORIGIN_MS;
    Sample shown = *sample;
    shown.hosts += joiner->first_worker;
    shown.host_count -= joiner->first_worker;
    scratch_recording_add(&joiner->recording, &shown);
    for (int i = 0; i < sample->host_count; i++)
        RESIZE(sample->hosts[i].events, sample->hosts[i].event_count, 0);
}

// Whether the part's own times are of the kind that the recording has.
static bool is_timed(const LogJoiner *joiner, const LogPart *part) {
    return log_part_has_stamps(part) || part->file->output->timing == joiner->sample.timing;
}

static void tell_events(const LogJoiner *joiner, PartCursor *cursor, int event_count, Host *host, int64_t at_ms) {
    // Every worker of an unlabelled log has the same events.
    if (cursor->part->file->borrows_output)
        return;
    for (; cursor->events_told < event_count; cursor->events_told++) {
        const KeptEvent *kept = &cursor->part->file->output->events[cursor->events_told];
        Event *event = APPEND(host->events, host->event_count);
        *event = joblog_event(&kept->logged, kept->step);
        event->job = joiner->job_id;
        bool has_time = kept->at_ms && is_timed(joiner, cursor->part);
        event->age_s = value_of(has_time ? (double)(at_ms - kept->at_ms - cursor->shift_ms) / 1000 : NAN);
    }
}

static int64_t told_at_ms(const PartCursor *cursor, const Waypoint *waypoint) {
    return waypoint == cursor->part->last ? cursor->ending_ms
                                          : MIN(waypoint->at_ms + cursor->shift_ms, cursor->ending_ms);
}

// Brings a worker's host up to a time.
static void advance(const LogJoiner *joiner, PartCursor *cursor, Host *host, int64_t at_ms) {
    const LogPart *part = cursor->part;
    const Waypoint *told = NULL;
    for (; part && cursor->next <= part->last && told_at_ms(cursor, cursor->next) <= at_ms; cursor->next++) {
        told = cursor->next;
        if (told->progress.records > cursor->records_told)
            cursor->last_logged_ms = MIN(job_samples_logged_ms(part->file->output, told) + cursor->shift_ms, at_ms);
        cursor->records_told = told->progress.records;
    }
    if (!told)
        return;
    tell_events(joiner, cursor, told->event_count, host, at_ms);
    Job *job = host->jobs;
    *job = job_samples_job_seen(part->file->output, place_of(part, told));
    job->id = joiner->job_id;
    if (told == part->last)
        job->log = cursor->last_facts;
    double logged_wall_s = (double)(joiner->origin_wall_ms + cursor->last_logged_ms - CLOCK_ORIGIN_MS) / 1000;
    job->figures[JOB_LOGGED_AT] = value_of(cursor->last_logged_ms ? logged_wall_s : NAN);
}

static int compare_times(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// Writes a sample at each time when some worker has news, or fewer if those are too many. No news is then later than
// the attempt's length over the number of samples.
static void write_news(LogJoiner *joiner, int64_t from_ms, int64_t to_ms) {
    int worker_count = joiner->attempts->worker_count;
    int64_t *times = NULL;
    int count = 0;
    *APPEND(times, count) = from_ms;
    for (const PartCursor *cursor = joiner->cursors; cursor < joiner->cursors + worker_count; cursor++)
        for (const Waypoint *waypoint = cursor->next; cursor->part && waypoint <= cursor->part->last; waypoint++)
            *APPEND(times, count) = told_at_ms(cursor, waypoint);
    qsort(times, (size_t)count, sizeof *times, compare_times);
    int most_samples = MAX(SAMPLE_BUDGET / worker_count / joiner->attempts->count, 1);
    int64_t longest_wait_ms = count > most_samples ? (to_ms - from_ms) / most_samples : 0;
    int64_t waiting_since_ms = from_ms - longest_wait_ms;
    for (int i = 0; i < count; i++) {
        if (i + 1 < count && times[i + 1] - waiting_since_ms <= longest_wait_ms)
            continue;
        for (int worker = 0; worker < worker_count; worker++)
            advance(joiner, &joiner->cursors[worker], &joiner->sample.hosts[worker], times[i]);
        write_sample(joiner, times[i]);
        waiting_since_ms = times[MIN(i + 1, count - 1)];
    }
    free(times);
}

// Attempts

// A traceback has no stamp. After steps it is as old as the last of them, but a worker that prints no steps may have
// printed it at any time.
static bool ending_has_time(const LogJoiner *joiner, const LogPart *part) {
    int last_event = part->last->event_count - 1;
    bool has_stamped_event = last_event >= first_event_of(part) && part->file->output->events[last_event].at_ms;
    return is_timed(joiner, part) && !part->aside && (part->last->has_steps || has_stamped_event);
}

static void begin_worker(LogJoiner *joiner, int worker, const LogPart *part, const LogPart *reporter) {
    Host *host = &joiner->sample.hosts[worker];
    RESIZE(host->jobs, host->job_count, part ? 1 : 0);
    joiner->cursors[worker] = (PartCursor){0};
    if (!part)
        return;
    host->jobs[0] = (Job){.id = joiner->job_id, .log.output = OUTPUT_FILE};
    if (joiner->sample.scope == SCOPE_POD)
        TEXT_SET(host->name, part->file->name);
    joiner->cursors[worker] = (PartCursor){.part = part,
                                           .next = part->first,
                                           .events_told = first_event_of(part),
                                           .last_facts = last_facts_of(part, reporter)};
    bool may_differ_from_tasks = !joiner->attempts->by_names || joiner->first_worker;
    if (joiner->sample.scope == SCOPE_POD && may_differ_from_tasks)
        forget_numbers(&joiner->cursors[worker].last_facts.failure);
    if (place_of(part, part->first))
        joiner->cursors[worker].records_told = part->first[-1].progress.records;
}

// A worker without a log may well have run, and so must not be blamed, unless the others waited in vain for one to
// start.
static void tell_of_absent(LogJoiner *joiner, const LoggedAttempt *attempt) {
    bool any_waited = false;
    for (int worker = 0; worker < joiner->sample.host_count; worker++)
        any_waited |= log_part_waited_to_start(attempt->parts[worker]);
    for (int worker = 0; worker < joiner->sample.host_count; worker++)
        joiner->sample.hosts[worker].jobs_listed = attempt->parts[worker] || any_waited;
}

// Puts the parts on the recording's clock, and returns when the last ends.
static int64_t place_parts(LogJoiner *joiner, const LoggedAttempt *attempt, int64_t from_ms) {
    PartCursor *end = joiner->cursors + joiner->attempts->worker_count;
    int64_t to_ms = from_ms;
    for (PartCursor *cursor = joiner->cursors; cursor < end; cursor++) {
        const LogPart *part = cursor->part;
        if (!part)
            continue;
        cursor->shift_ms = from_ms + (log_part_has_stamps(part) ? part->to_wall_ms - attempt->from_ms : -part->from_ms);
        if (is_timed(joiner, part))
            to_ms = MAX(to_ms, part->to_ms + cursor->shift_ms);
    }
    for (PartCursor *cursor = joiner->cursors; cursor < end; cursor++)
        if (cursor->part)
            cursor->ending_ms = ending_has_time(joiner, cursor->part) ? cursor->part->to_ms + cursor->shift_ms : to_ms;
    return to_ms;
}

static int64_t start_of(const LogJoiner *joiner, const LoggedAttempt *attempt) {
    int64_t earliest_ms = joiner->sample.at_ms ? joiner->sample.at_ms + BETWEEN_ATTEMPTS_MS - 1 : CLOCK_ORIGIN_MS;
    bool has_wall_clock = joiner->sample.timing <= TIMING_CLOCKED && attempt->from_ms;
    return has_wall_clock ? MAX(earliest_ms, attempt->from_ms - joiner->origin_wall_ms + CLOCK_ORIGIN_MS) : earliest_ms;
}

// All of an attempt's jobs end in one sample, since the order of lines on different hosts proves nothing.
static AttemptOutput write_attempt(LogJoiner *joiner, int index) {
    const LoggedAttempt *attempt = &joiner->attempts->items[index];
    int worker_count = joiner->attempts->worker_count;
    const LogPart *reporter = reporting_part(attempt, worker_count);
    joiner->job_id = index + 1;
    for (int worker = 0; worker < worker_count; worker++)
        begin_worker(joiner, worker, attempt->parts[worker], reporter);
    tell_of_absent(joiner, attempt);
    int64_t from_ms = start_of(joiner, attempt);
    write_news(joiner, from_ms, place_parts(joiner, attempt, from_ms));
    bool has_ended = index < joiner->attempts->count - 1;
    for (int worker = 0; worker < worker_count; worker++) {
        has_ended |= attempt->parts[worker] && proves_end(&joiner->cursors[worker]);
        RESIZE(joiner->sample.hosts[worker].jobs, joiner->sample.hosts[worker].job_count, 0);
    }
    if (has_ended)
        write_sample(joiner, joiner->sample.at_ms + 1);
    return (AttemptOutput){.output = reporter->file->output,
                           .attempt = reporter->first->attempt,
                           .shift_ms = joiner->cursors[reporter->file->worker].shift_ms};
}

// An attempt's times are as good as its best log's, and the run's as its worst attempt's. One that failed before its
// first step takes no time to speak of.
static Timing timing_of(const LoggedAttempts *attempts) {
    Timing worst = TIMING_WATCHED, best_of_all = TIMING_ORDER;
    for (const LoggedAttempt *attempt = attempts->items; attempt < attempts->items + attempts->count; attempt++) {
        Timing best = TIMING_ORDER;
        for (int worker = 0; worker < attempts->worker_count; worker++) {
            const LogPart *part = attempt->parts[worker];
            if (part && (part->record_count || !attempt->has_steps))
                best = MIN(best, part->file->output->timing);
        }
        best_of_all = MIN(best_of_all, best);
        if (attempt->has_steps)
            worst = MAX(worst, best);
    }
    return MAX(worst, best_of_all);
}

static void begin_hosts(LogJoiner *joiner) {
    const LoggedAttempts *attempts = joiner->attempts;
    const Generation *generation = NULL;
    for (int i = 0; i < attempts->part_count && !generation; i++)
        generation = attempts->parts[i].file->output->whole.generation;
    Sample *sample = &joiner->sample;
    sample->scope = attempts->worker_count > 1 ? SCOPE_POD : SCOPE_HOST;
    sample_resize(sample, attempts->worker_count);
    for (int worker = 0; worker < sample->host_count; worker++) {
        Host *host = &sample->hosts[worker];
        TEXT_SET(host->name, "log");
        TEXT_SET(host->mxu_note, "not in a job's output");
        host_set_generation(host, generation, true);
        if (sample->scope == SCOPE_POD) {
            TEXT_FORMAT(host->name, "worker %d", worker);
            host->worker = value_of(worker);
        }
    }
}

// Names may count from 1. So a worker 0 that has no log is taken to exist only where the other logs miss it, and
// the highest number is not itself a likely size for a slice.
static bool has_worker_zero(const LoggedAttempts *attempts) {
    if (attempts->parts->file->worker == 0)
        return true;
    bool is_missed = false, ends_at_likely_size = (attempts->worker_count - 1) % 4 == 0;
    for (const LogPart *part = attempts->parts; part < attempts->parts + attempts->part_count; part++) {
        const LogFailure *failure = &part->last->log.failure;
        WorkerSet named = worker_set_parse(failure->named);
        if (failure->coordinates)
            return false;
        bool is_named =
            failure->naming == NAMING_COORDINATOR || (failure->naming == NAMING_HEARTBEAT && worker_set_has(&named, 0));
        if (failure->awaited)
            return failure->awaited >= attempts->worker_count;
        is_missed |= is_named || log_part_waited_to_start(part);
    }
    return is_missed && !ends_at_likely_size;
}

static int64_t first_wall_ms(const LoggedAttempts *attempts) {
    for (int i = 0; i < attempts->count; i++)
        if (attempts->items[i].from_ms)
            return attempts->items[i].from_ms - i * BETWEEN_ATTEMPTS_MS;
    return SECOND_MS;
}

static bool write_attempts(const LoggedAttempts *attempts, Input *input, Error *error) {
    LogJoiner joiner = {.attempts = attempts,
                        .cursors = mem_alloc((size_t)attempts->worker_count * sizeof(PartCursor)),
                        .first_worker = has_worker_zero(attempts) ? 0 : 1,
                        .sample.timing = timing_of(attempts),
                        .recording = scratch_recording_begin(input->fd, error)};
    bool has_wall_clock = joiner.sample.timing <= TIMING_CLOCKED;
    joiner.origin_wall_ms = has_wall_clock ? first_wall_ms(attempts) : SECOND_MS;
    if (has_wall_clock)
        times_note_local(&input->notes, (double)joiner.origin_wall_ms / 1000);
    begin_hosts(&joiner);
    for (int i = 0; i < attempts->count; i++)
        *APPEND(input->attempts, input->attempt_count) = write_attempt(&joiner, i);
    sample_free(&joiner.sample);
    free(joiner.cursors);
    return scratch_recording_end(&joiner.recording);
}

bool join_logs(const WorkerFiles *files, Input *input, Error *error) {
    LoggedAttempts attempts;
    bool ok = log_parts_arrange(&attempts, files, &input->notes, error) && write_attempts(&attempts, input, error);
    log_parts_free(&attempts);
    return ok;
}
