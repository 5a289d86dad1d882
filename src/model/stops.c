// Finds the spans in which a running job's work stops on all its devices, and what caused each.
#include "tracking.h"

#include "base/mem.h"

// A stop lasts at least two whole windows, less the jitter of polling.
#define SHORTEST_STOP_MS (2 * WINDOW_MS - 1500)
// Until a job has worked for STARTED_S its pauses are start-up, and until SETTLED_S they still may be.
#define STARTED_S 30
#define SETTLED_S 120
// A buffered log can tell of a stop's cause this many stops later.
#define LATE_STOPS 4
// Orbax counts a save when it ends, and its page is read up to this much later.
#define CHECKPOINT_LAG_MS (30 * SECOND_MS)

// What a job's devices show, taken together.
typedef struct {
    bool has_duty;
    bool has_stuck_gauge;
    bool computing;
    bool real_work; // more than a blip during start-up
} JobSigns;

static JobSigns job_signs(const Model *model, const JobTrack *job) {
    JobSigns signs = {0};
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        double duty = trusted_duty(core.device, core.track);
        signs.has_duty |= !isnan(duty);
        signs.has_stuck_gauge |= core.track->suspect;
        signs.computing |= core.track->computing;
        signs.real_work |= duty >= REAL_WORK_PCT;
    }
    return signs;
}

void stops_explain(const Model *model, JobTrack *job) {
    for (int i = MAX(job->stops.count - LATE_STOPS, 0); i < job->stops.count; i++) {
        Stop *stop = &job->stops.items[i];
        int64_t to_ms = stop->from_ms + llround(stop->seconds * 1000.0);
        stop->cause = past_events_explain(&model->past_events, job->record.serial, stop->from_ms, to_ms);
    }
}

// Adds the open stop, which has just ended, to the job's list and to the model's events.
static void add_stop(Model *model, JobTrack *job) {
    Stops *stops = &job->stops;
    Stop stop = {.from_ms = stops->open_since_ms,
                 .seconds = (float)(model->now.at_ms - stops->open_since_ms) / 1000,
                 .checkpoint_s = (float)stops->open_checkpoint_s,
                 .early = stops->worked_s < SETTLED_S && !stops->found_working};
    if (stops->count == STOP_LIMIT)
        REMOVE(stops->items, stops->count, 0);
    *APPEND(stops->items, stops->count) = stop;
    stops->longest_s = fmax(stops->longest_s, stop.seconds);
    stops_explain(model, job);
    jobs_note_stop(model, job, stop.seconds);
}

static void count_work(const Model *model, JobTrack *job) {
    Stops *stops = &job->stops;
    stops->worked_s += (double)model->step_ms / 1000;
    stops->worked_since_stop = true;
    // A job that was at work when tputop first saw it is past its start-up.
    bool is_first_sample = model->now.at_ms == job->record.first_ms;
    stops->found_working |= is_first_sample && !job->record.seen_starting;
}

static void open_stop_if_due(Stops *stops, int64_t now_ms) {
    bool has_work_to_stop = stops->worked_since_stop && stops->worked_s >= STARTED_S;
    if (stops->open_since_ms || !has_work_to_stop)
        return;
    stops->open_since_ms = now_ms;
    stops->open_checkpoint_s = 0;
}

// A stop counts only when the work goes on after it, because the last one of a run is the job finishing.
static void close_stop(Model *model, JobTrack *job, bool real_work) {
    Stops *stops = &job->stops;
    if (model->now.at_ms - stops->open_since_ms >= SHORTEST_STOP_MS) {
        add_stop(model, job);
        stops->worked_since_stop = real_work;
    }
    stops->open_since_ms = 0;
}

void stops_observe(Model *model, JobTrack *job) {
    Stops *stops = &job->stops;
    JobSigns signs = job_signs(model, job);
    if (signs.real_work)
        count_work(model, job);
    stops->started = stops->found_working || stops->worked_s >= STARTED_S;
    stops->computing = signs.computing;
    bool can_tell = signs.has_duty && !signs.has_stuck_gauge && model->step_ms;
    track_since(&stops->quiet_since_ms, can_tell && stops->started && !signs.computing, model->now.at_ms);
    if (!can_tell)
        stops->open_since_ms = 0;
    else if (!signs.computing)
        open_stop_if_due(stops, model->now.at_ms);
    else if (stops->open_since_ms)
        close_stop(model, job, signs.real_work);
}

// The stop that has just ended, if the save that Orbax now reports was likely made in it. Otherwise NULL.
static Stop *ended_stop_of_save(const Stops *stops, int64_t now_ms) {
    if (!stops->count)
        return NULL;
    Stop *last = &stops->items[stops->count - 1];
    int64_t ended_ms = last->from_ms + (int64_t)(last->seconds * 1000);
    bool is_for_open_stop = stops->open_since_ms && last->checkpoint_s != 0;
    return now_ms - ended_ms <= CHECKPOINT_LAG_MS && !is_for_open_stop ? last : NULL;
}

void stops_add_checkpoint(Stops *stops, int64_t now_ms, double blocked_s) {
    Stop *ended = ended_stop_of_save(stops, now_ms);
    if (ended)
        ended->checkpoint_s += (float)blocked_s;
    else if (stops->open_since_ms)
        stops->open_checkpoint_s += blocked_s;
}
