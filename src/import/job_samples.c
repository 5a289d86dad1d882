// Puts what a job's output tells on one clock, and gives the job that a sample has at each waypoint.
#include "job_output.h"

#include "base/clock.h"
#include "base/mem.h"

#include <string.h>

#define LONGEST_LOG_S 1e9

// The first moment that a stamp speaks of. It is 0 if the log has steps, and they have no stamps.
static int64_t first_stamp_ms(const JobOutput *output) {
    int64_t first_ms = output->record_count ? output->records[0].logged.wall_ms : NEVER_MS;
    for (int i = 0; first_ms && i < output->event_count; i++) {
        const LogEvent *event = &output->events[i].logged;
        double took_s = fmin(fmax(event->seconds, 0), LONGEST_LOG_S);
        if (event->wall_ms)
            first_ms = MIN(first_ms, event->wall_ms - llround(took_s * 1000));
    }
    if (first_ms != NEVER_MS && output->restored_wall_ms)
        first_ms = MIN(first_ms, output->restored_wall_ms);
    return first_ms == NEVER_MS ? 0 : MAX(first_ms, 0);
}

// A line's time on the recording's clock: by its stamp if the log has stamps, and otherwise by the steps' own times.
// It is 0 where the log does not say.
static int64_t time_of(int64_t start_wall_ms, int64_t wall_ms, double elapsed_s) {
    if (start_wall_ms && !wall_ms)
        return 0;
    double seconds = start_wall_ms ? (double)(wall_ms - start_wall_ms) / 1000 : elapsed_s;
    return seconds >= 0 && seconds < LONGEST_LOG_S ? CLOCK_ORIGIN_MS + llround(seconds * 1000) : 0;
}

static Timing timing_of(const JobOutput *output, bool has_stamps, bool dated) {
    if (has_stamps)
        return dated ? TIMING_DATED : TIMING_CLOCKED;
    return output->waypoints[output->waypoint_count - 1].progress.elapsed_s > 0 ? TIMING_ELAPSED : TIMING_ORDER;
}

// The steps' own clock places only an event that lies between two of them.
static int64_t time_of_event(const JobOutput *output, const KeptEvent *event, int64_t start_wall_ms) {
    const LogEvent *logged = &event->logged;
    bool began_before_steps = !logged->after_steps || logged->seconds > logged->elapsed_s;
    bool is_between_steps = !began_before_steps && event->records_before < output->whole.records;
    return time_of(start_wall_ms, logged->wall_ms, is_between_steps ? logged->elapsed_s : NAN);
}

// A log that tells no time at all gets a millisecond for each waypoint, which keeps their order.
static void place_in_order(JobOutput *output) {
    for (int i = 0; i < output->waypoint_count; i++)
        output->waypoints[i].at_ms = CLOCK_ORIGIN_MS + i + (int64_t)output->waypoints[i].attempt * BETWEEN_ATTEMPTS_MS;
    for (int i = 0; i < output->record_count; i++)
        output->records[i].at_ms = output->waypoints[output->records[i].waypoint].at_ms;
}

static bool begins_attempt(const JobOutput *output, int index) {
    return index > 0 && output->waypoints[index].attempt != output->waypoints[index - 1].attempt;
}

static bool ends_attempt(const JobOutput *output, int index) {
    return index == output->waypoint_count - 1 || begins_attempt(output, index + 1);
}

// Time never runs backwards, whatever the stamps say.
static void place_in_time(JobOutput *output, int64_t start_wall_ms) {
    int64_t at_ms = CLOCK_ORIGIN_MS;
    int next_event = 0, next_record = 0;
    for (int i = 0; i < output->waypoint_count; i++) {
        Waypoint *waypoint = &output->waypoints[i];
        const LogProgress *progress = &waypoint->progress;
        if (begins_attempt(output, i))
            at_ms += BETWEEN_ATTEMPTS_MS;
        int64_t earliest_ms = at_ms;
        at_ms = MAX(at_ms, time_of(start_wall_ms, waypoint->started_wall_ms, NAN));
        if (progress->records)
            at_ms = MAX(at_ms, time_of(start_wall_ms, progress->last_wall_ms, progress->elapsed_s));
        for (; next_event < waypoint->event_count; next_event++) {
            KeptEvent *event = &output->events[next_event];
            event->at_ms = time_of_event(output, event, start_wall_ms);
            at_ms = MAX(at_ms, event->at_ms);
        }
        for (; next_record < output->record_count && output->records[next_record].waypoint == i; next_record++) {
            KeptRecord *record = &output->records[next_record];
            int64_t own_ms = time_of(start_wall_ms, record->logged.wall_ms, record->logged.elapsed_s);
            record->at_ms = CLAMP(own_ms, earliest_ms, at_ms);
            earliest_ms = record->at_ms;
        }
        waypoint->at_ms = at_ms;
    }
}

void job_samples_place(JobOutput *output, bool dated) {
    int64_t start_wall_ms = first_stamp_ms(output);
    output->timing = timing_of(output, start_wall_ms != 0, dated);
    output->start_wall_ms = MAX(start_wall_ms, SECOND_MS);
    if (output->timing == TIMING_ORDER)
        place_in_order(output);
    else
        place_in_time(output, start_wall_ms);
}

Job job_samples_job(const LogProgress *progress, const OutputFacts *facts) {
    Job job = {0};
    joblog_tell(progress, &(LogFacts){0}, &job);
    job.log = *facts;
    if (!progress->records)
        job.figures[JOB_TOTAL_STEPS] = (Value){0};
    return job;
}

// Until an attempt has logged a step, all that is known of it is where it says that it begins.
static void forget_earlier_attempt(Job *job) {
    Value restored = job->figures[JOB_RESTORED_STEP];
    memset(job->figures, 0, sizeof job->figures);
    job->figures[JOB_RESTORED_STEP] = restored;
    job->figures[JOB_CHECKPOINT_STEP] = restored;
}

Job job_samples_job_at(const Waypoint *waypoint, const LogProgress *progress) {
    Job job = job_samples_job(progress, &waypoint->log);
    job.id = waypoint->attempt + 1;
    if (waypoint->attempt && !waypoint->has_steps)
        forget_earlier_attempt(&job);
    // Where a restart did not make the step fall, the parser's first step is an earlier attempt's.
    if (waypoint->attempt && progress->first_step < progress->restored_step &&
        progress->step >= progress->restored_step)
        job.figures[JOB_FIRST_STEP] = (Value){0};
    return job;
}

// A job may get over any trouble but the one that its attempt ends in.
Job job_samples_job_seen(const JobOutput *output, int index) {
    const Waypoint *waypoint = &output->waypoints[index];
    Job job = job_samples_job_at(waypoint, &waypoint->progress);
    if (!ends_attempt(output, index)) {
        job.log.ending = EVENT_UNKNOWN;
        job.log.failure = (LogFailure){.coordinates = job.log.failure.coordinates};
    }
    job.log.ending_wall_s = (Value){0};
    return job;
}

int64_t job_samples_logged_ms(const JobOutput *output, const Waypoint *waypoint) {
    if (output->timing > TIMING_CLOCKED)
        return waypoint->at_ms;
    int64_t earliest_ms = waypoint > output->waypoints ? waypoint[-1].at_ms : CLOCK_ORIGIN_MS;
    return CLAMP(time_of(output->start_wall_ms, waypoint->progress.last_wall_ms, NAN), earliest_ms, waypoint->at_ms);
}

// Output that merely stops may be that of a job that still runs. So may output that ends in an error which a job can
// catch, unless a traceback or a signal came with it.
bool job_samples_proves_end(const JobOutput *output) {
    const Waypoint *last = &output->waypoints[output->waypoint_count - 1];
    EventKind ending = last->log.ending;
    if (ending != EVENT_OUT_OF_MEMORY && ending != EVENT_VMEM_OUT_OF_MEMORY && ending != EVENT_TPU_IN_USE)
        return ending != EVENT_UNKNOWN;
    for (int i = output->event_count - 1; i >= 0 && output->events[i].records_before == output->whole.records; i--)
        if (output->events[i].logged.kind == EVENT_ERROR || output->events[i].logged.kind == EVENT_TERMINATED)
            return true;
    return false;
}
