// Puts what a job's output tells on one clock, as the samples of a host that has that job and no devices.
#include "job_output.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "record/codec.h"

#define JOB_ID 1
#define LONGEST_LOG_S 1e9

// The first moment that a stamp speaks of. 0 unless the steps have stamps, where there are any.
static int64_t first_stamp_ms(const JobOutput *output) {
    int64_t first_ms = output->record_count ? output->records->logged.wall_ms : NEVER_MS;
    for (int i = 0; first_ms && i < output->event_count; i++) {
        const LogEvent *event = &output->events[i].logged;
        if (event->wall_ms)
            first_ms = MIN(first_ms, event->wall_ms - llround(fmin(fmax(event->seconds, 0), LONGEST_LOG_S) * 1000));
    }
    return first_ms == NEVER_MS ? 0 : MAX(first_ms, 0);
}

// 0 where the log does not say.
static int64_t time_of(int64_t start_wall_ms, int64_t wall_ms, double elapsed_s) {
    double seconds = !start_wall_ms ? elapsed_s : wall_ms ? (double)(wall_ms - start_wall_ms) / 1000 : NAN;
    return seconds >= 0 && seconds < LONGEST_LOG_S ? CLOCK_ORIGIN_MS + llround(seconds * 1000) : 0;
}

void job_samples_place(JobOutput *output, bool dated) {
    int64_t start_wall_ms = first_stamp_ms(output), at_ms = CLOCK_ORIGIN_MS;
    bool timed = start_wall_ms || output->waypoints[output->waypoint_count - 1].progress.elapsed_s > 0;
    output->timing = start_wall_ms ? (dated ? TIMING_DATED : TIMING_CLOCKED) : timed ? TIMING_ELAPSED : TIMING_ORDER;
    output->start_wall_ms = MAX(start_wall_ms, SECOND_MS);
    for (int m = 0, e = 0, r = 0; m < output->waypoint_count; m++) {
        Waypoint *waypoint = &output->waypoints[m];
        const LogProgress *progress = &waypoint->progress;
        int64_t before_ms = at_ms;
        if (!timed)
            at_ms += m > 0;
        else if (progress->records)
            at_ms = MAX(at_ms, time_of(start_wall_ms, progress->last_wall_ms, progress->elapsed_s));
        for (; timed && e < waypoint->event_count; e++) {
            Occurrence *event = &output->events[e];
            // The steps' own clock places only what lies between two of them.
            bool between = event->logged.after_steps && event->records < output->whole.records &&
                           !(event->logged.seconds > event->logged.elapsed_s);
            event->at_ms = time_of(start_wall_ms, event->logged.wall_ms, between ? event->logged.elapsed_s : NAN);
            at_ms = MAX(at_ms, event->at_ms);
        }
        for (; r < output->record_count && output->records[r].waypoint == m; r++) {
            KeptRecord *record = &output->records[r];
            int64_t own_ms = timed ? time_of(start_wall_ms, record->logged.wall_ms, record->logged.elapsed_s) : at_ms;
            record->at_ms = before_ms = CLAMP(own_ms, before_ms, at_ms);
        }
        waypoint->at_ms = at_ms;
    }
}

Job job_samples_job(const LogProgress *progress, const OutputFacts *told) {
    Job job = {.id = JOB_ID};
    joblog_tell(progress, &(LogFacts){0}, &job);
    job.log = *told;
    if (!progress->records)
        job.figures[JOB_TOTAL_STEPS] = (Value){0};
    return job;
}

typedef struct {
    const JobOutput *output;
    Sample sample;
    Encoder encoder;
    Buf out;
    int told_events;
} Telling;

// The interval is the gap itself: a job that is silent for long leaves no hole.
static void emit(Telling *telling, int64_t at_ms, int event_count) {
    Sample *sample = &telling->sample;
    Host *host = sample->hosts;
    sample->interval_ms = (int)CLAMP(sample->at_ms ? at_ms - sample->at_ms : 0, SECOND_MS, CODEC_INTERVAL_LIMIT_MS);
    sample->at_ms = at_ms;
    sample->wall_ms = telling->output->start_wall_ms + at_ms - CLOCK_ORIGIN_MS;
    RESIZE(host->events, host->event_count, 0);
    for (; telling->told_events < event_count; telling->told_events++) {
        const Occurrence *occurrence = &telling->output->events[telling->told_events];
        Event *event = APPEND(host->events, host->event_count);
        *event = joblog_event(&occurrence->logged, occurrence->step);
        event->job = JOB_ID;
        event->age_s = value_of(occurrence->at_ms ? (double)(at_ms - occurrence->at_ms) / 1000 : NAN);
    }
    codec_encode(&telling->encoder, sample, false, &telling->out);
}

// A job may get over any trouble but the one that its output ends in.
static Job job_at(const JobOutput *output, int index, int64_t logged_ms) {
    const Waypoint *waypoint = &output->waypoints[index];
    Job job = job_samples_job(&waypoint->progress, &waypoint->log);
    job.log.ending = index == output->waypoint_count - 1 ? job.log.ending : EVENT_UNKNOWN;
    job.log.ending_wall_s = (Value){0};
    job.figures[JOB_LOGGED_AT] =
        value_of(logged_ms ? (double)(output->start_wall_ms + logged_ms - CLOCK_ORIGIN_MS) / 1000 : NAN);
    return job;
}

// Output that merely stops may be that of a job that still runs. So may output that ends in an error which a job can
// catch, unless a traceback or a signal came with it.
static bool proves_end(const JobOutput *output) {
    const Waypoint *last = &output->waypoints[output->waypoint_count - 1];
    EventKind ending = last->log.ending;
    if (ending != EVENT_OUT_OF_MEMORY && ending != EVENT_VMEM_OUT_OF_MEMORY && ending != EVENT_TPU_IN_USE)
        return ending != EVENT_UNKNOWN;
    for (int i = output->event_count - 1; i >= 0 && output->events[i].records == output->whole.records; i--)
        if (output->events[i].logged.kind == EVENT_ERROR || output->events[i].logged.kind == EVENT_TERMINATED)
            return true;
    return false;
}

bool job_samples_write(Log *log, int fd) {
    const JobOutput *output = log->output;
    const Waypoint *waypoints = output->waypoints, *last = &waypoints[output->waypoint_count - 1];
    Telling telling = {output, .sample.timing = output->timing};
    sample_resize(&telling.sample, 1);
    Host *host = telling.sample.hosts;
    TEXT_SET(host->name, "log");
    TEXT_SET(host->mxu_note, "not in a job's output");
    host->jobs_listed = true;
    host_set_generation(host, output->whole.generation, true);
    *APPEND(host->jobs, host->job_count) = (Job){.id = JOB_ID, .log.output = OUTPUT_FILE};
    buf_text(&telling.out, CODEC_HEADER);
    if (waypoints->at_ms > CLOCK_ORIGIN_MS)
        emit(&telling, CLOCK_ORIGIN_MS, 0);
    int64_t logged_ms = 0;
    for (const Waypoint *waypoint = waypoints; waypoint <= last; waypoint++) {
        if (waypoint->progress.records > (waypoint > waypoints ? waypoint[-1].progress.records : 0))
            logged_ms = waypoint->at_ms;
        *host->jobs = job_at(output, (int)(waypoint - waypoints), logged_ms);
        if (waypoint == last || waypoint[1].at_ms > waypoint->at_ms)
            emit(&telling, waypoint->at_ms, waypoint->event_count);
    }
    if (proves_end(output)) {
        RESIZE(host->jobs, host->job_count, 0);
        emit(&telling, last->at_ms + 1, 0);
    }
    bool ok = file_write_scratch(fd, telling.out.data, telling.out.length, log->file.error);
    sample_free(&telling.sample);
    sample_free(&telling.encoder.before);
    buf_free(&telling.out);
    return ok;
}
