#include "rounds.h"

#include "advisor/advisor.h"
#include "base/file.h"
#include "base/mem.h"
#include "handover.h"
#include "hooks.h"
#include "live/signals.h"
#include "model/summary.h"
#include "presence.h"
#include "rest.h"
#include "run_clock.h"

// A sample waits at most this long for the answers to its own tick.
#define ANSWER_WAIT_MS 250
#define FIRST_PREVIEW_MS 40
#define PREVIEW_EVERY_MS 100

typedef enum {
    ROUNDS_STARTING,         // there is no sample yet, as some source has neither answered nor timed out
    ROUNDS_AWAITING_ANSWERS, // a tick has begun, and its sample is still to be taken
    ROUNDS_BETWEEN_TICKS,
} RoundsPhase;

typedef struct {
    Collector *collector;
    Shared *shared;
    SourceOptions sources;
    Http *http;
    Sampler *sampler;
    Hooks *hooks;
    Model *hooks_model; // of this run's samples alone, if the collector's model holds history too; otherwise NULL
    Handover handover;
    Sample sample;
    Wants wants; // the front end's, as of the last poll
    OutputLines lines;
    bool keeps_backlog;

    RoundsPhase phase;
    RunClock clock;
    int64_t tick_ms; // the time between ticks
    // These are on the run's clock.
    int64_t at_ms;         // the latest tick
    int64_t end_ms;        // the end of --duration, or NEVER_MS
    int64_t rest_until_ms; // the next tick that is not slept through, or 0 when not resting
    // These are on the steady clock.
    int64_t sample_due_ms; // when the sample is taken, even if answers are missing
    int64_t preview_due_ms;
    bool has_previewed;
} Rounds;

static int64_t next_tick_ms(const Rounds *rounds) {
    return rounds->at_ms + rounds->tick_ms;
}

// Starts the polls that are due, and those that the front end, the findings and the hooks ask for.
static void poll_sources(Rounds *rounds) {
    rounds->wants = shared_wants(rounds->shared);
    Wants wants = rounds->wants;
    if (summary_finding(rounds->collector->model, FINDING_HOST_BOUND))
        wants.details |= WANT_THREADS;
    wants.details |= advisor_holdup_wants(rounds->collector->model);
    wants.details |= hooks_wants(rounds->hooks);
    sampler_tick(rounds->sampler, rounds->at_ms, wants);
}

static void begin_tick(Rounds *rounds, int64_t at_ms) {
    run_clock_follow_wall(&rounds->clock);
    rounds->at_ms = at_ms;
    rounds->sample_due_ms = clock_steady_ms() + MIN(ANSWER_WAIT_MS, rounds->tick_ms / 2);
    if (rounds->phase == ROUNDS_BETWEEN_TICKS)
        rounds->phase = ROUNDS_AWAITING_ANSWERS;
    poll_sources(rounds);
}

// The name is for the command that tputop runs, or without one on this host for all the user's own jobs.
static void name_jobs(const Plan *plan, Sample *sample) {
    bool only_wrapped = plan->sources.command_pid && sample->scope == SCOPE_HOST;
    for (int h = 0; h < sample->host_count; h++)
        for (int i = 0; i < sample->hosts[h].job_count; i++) {
            Job *job = &sample->hosts[h].jobs[i];
            bool is_anothers = job->log.output == OUTPUT_DENIED || (!job->pid && *job->user);
            if (only_wrapped ? job->wrapped : !is_anothers)
                TEXT_SET(job->run_name, plan->run_name);
        }
}

// Sets the sample to what the sources know as of the latest tick.
static void fill_sample(Rounds *rounds) {
    Sample *sample = &rounds->sample;
    sampler_fill(rounds->sampler, sample);
    sample->at_ms = rounds->at_ms;
    sample->wall_ms = rounds->at_ms + rounds->clock.wall_offset_ms;
    sample->interval_ms = (int)rounds->tick_ms;
    sample->stated = rounds->collector->plan.settings.stated;
    if (rounds->collector->plan.run_name)
        name_jobs(&rounds->collector->plan, sample);
}

// Adds the sample to the backlog and the model. A sample from before the run began is not live, and is not recorded.
static void store_sample(Rounds *rounds, bool is_live) {
    Collector *collector = rounds->collector;
    bool model_is_complete = !collector->past || past_hand_over(collector->past, &collector->model);
    if (rounds->keeps_backlog)
        recorder_add(&collector->recorder, &rounds->sample, is_live);
    if (collector->plan.wakes_per_sample)
        file_wake(rounds->shared->front_fd);
    handover_add_sample(&rounds->handover, &rounds->sample, sampler_slice_key(rounds->sampler));
    advisor_add(collector->model, &rounds->sample);
    handover_note_changes(&rounds->handover, collector->model);
    if (collector->keyframes && model_is_complete)
        keyframes_offer(collector->keyframes, collector->model);
}

// Stores a sample that has come straight from the sources, after making it continue from the history.
static void store_new_sample(Rounds *rounds, bool is_live) {
    if (rounds->hooks_model && is_live)
        advisor_add(rounds->hooks_model, &rounds->sample);
    if (rounds->collector->past)
        past_continue(rounds->collector->past, &rounds->sample);
    store_sample(rounds, is_live);
}

static void check_hooks(Rounds *rounds) {
    hooks_check(rounds->hooks, rounds->hooks_model ? rounds->hooks_model : rounds->collector->model);
}

// Ends a tick, whose sample has been filled.
static void finish_tick(Rounds *rounds) {
    store_new_sample(rounds, true);
    rounds->phase = ROUNDS_BETWEEN_TICKS;
    check_hooks(rounds);
    handover_offer(&rounds->handover, rounds->collector->model, rounds->at_ms, rounds->tick_ms, rounds->wants);
    rounds->rest_until_ms = rest_choose_end(rounds->collector, rounds->sampler, rounds->wants);
}

// No source was due in the ticks that were slept through, so each gets a copy of the sample before it.
static void end_rest(Rounds *rounds) {
    while (next_tick_ms(rounds) < rounds->rest_until_ms && next_tick_ms(rounds) <= run_clock_now(&rounds->clock)) {
        rounds->at_ms = next_tick_ms(rounds);
        rest_repeat_sample(&rounds->sample, rounds->tick_ms);
        store_sample(rounds, true);
    }
    rest_end_repeating(&rounds->sample);
    rounds->rest_until_ms = 0;
}

// Shows what has come so far, without findings, so that one slow source does not keep the screen blank.
static void publish_preview(Rounds *rounds) {
    Model *model = model_new(&rounds->collector->plan.settings);
    fill_sample(rounds);
    model_add(model, &rounds->sample);
    shared_publish(rounds->shared, model);
    rounds->has_previewed = true;
    // A preview of many hosts costs more, so it comes less often.
    rounds->preview_due_ms = clock_steady_ms() + PREVIEW_EVERY_MS + model->now.host_count / 2;
    model_free(model);
}

// Stores the samples that a source has from before the run began. A run that only writes to disk has no use for them.
static void store_earlier_samples(Rounds *rounds) {
    const Plan *plan = &rounds->collector->plan;
    if (plan->only_records || plan->wakes_per_sample)
        return;
    while (sampler_backfill(rounds->sampler, rounds->at_ms, &rounds->sample)) {
        rounds->sample.wall_ms = rounds->sample.at_ms + rounds->clock.wall_offset_ms;
        store_new_sample(rounds, false);
    }
}

// Fails if the first sample shows nothing to watch.
static bool take_first_sample(Rounds *rounds, Error *error) {
    Collector *collector = rounds->collector;
    store_earlier_samples(rounds);
    fill_sample(rounds);
    if (!presence_check(&collector->plan, &rounds->sample, error))
        return false;
    if (collector->past)
        past_recall(collector->past, collector->model, collector->keyframes, &rounds->sample);
    finish_tick(rounds);
    hooks_warn(rounds->hooks, collector->model);
    shared_set_stage(rounds->shared, STAGE_RUNNING);
    return true;
}

// Takes a sample or shows a preview, if it is time for one. Only the first sample can fail.
static bool take_sample_if_due(Rounds *rounds, Error *error) {
    int64_t now_ms = clock_steady_ms();
    Readiness readiness = sampler_readiness(rounds->sampler);
    if (rounds->phase == ROUNDS_STARTING) {
        if (readiness != READINESS_STARTING)
            return take_first_sample(rounds, error);
        if (now_ms >= rounds->preview_due_ms)
            publish_preview(rounds);
        return true;
    }
    bool has_waited_enough = readiness != READINESS_POLLING || now_ms >= rounds->sample_due_ms;
    if (rounds->phase == ROUNDS_AWAITING_ANSWERS && has_waited_enough) {
        fill_sample(rounds);
        finish_tick(rounds);
    }
    return true;
}

// Whether the run has met its --count or its --duration.
static bool is_done(const Rounds *rounds) {
    if (rounds->phase != ROUNDS_BETWEEN_TICKS)
        return false;
    int64_t count = rounds->collector->plan.count;
    if (count && rounds->handover.snapshots >= count)
        return true;
    return next_tick_ms(rounds) > rounds->end_ms && run_clock_now(&rounds->clock) >= rounds->end_ms;
}

// When the loop itself next has something to do, on the steady clock.
static int64_t next_duty_ms(const Rounds *rounds) {
    if (rounds->phase == ROUNDS_AWAITING_ANSWERS)
        return rounds->sample_due_ms;
    if (rounds->phase == ROUNDS_STARTING) {
        int64_t tick_due_ms = run_clock_to_steady(&rounds->clock, next_tick_ms(rounds));
        return MIN(tick_due_ms, rounds->preview_due_ms);
    }
    int64_t awake_tick_ms = MAX(next_tick_ms(rounds), rounds->rest_until_ms);
    return run_clock_to_steady(&rounds->clock, MIN(awake_tick_ms, rounds->end_ms));
}

// Reads a slice of the older history between ticks, and returns whether there is more.
static bool load_more_history(Rounds *rounds) {
    Collector *collector = rounds->collector;
    if (rounds->phase != ROUNDS_BETWEEN_TICKS || !collector->past)
        return false;
    return past_load_more(collector->past, collector->keyframes, collector->recorder.backlog);
}

// Serves HTTP until the sampler is due at `sampler_due_ms`, the loop has a duty, or something wakes it.
static void wait_for_work(Rounds *rounds, int64_t sampler_due_ms) {
    int64_t duty_ms = next_duty_ms(rounds);
    bool is_resting = rounds->rest_until_ms != 0;
    int64_t wake_ms = is_resting ? rest_wake_time(sampler_due_ms, duty_ms) : MIN(sampler_due_ms, duty_ms);
    http_wait(rounds->http, wake_ms, rounds->shared->worker_fd);
    if (is_resting)
        end_rest(rounds);
}

// Begins a tick if one is due. Otherwise it polls at once for a view that has just been opened.
static void poll_if_due(Rounds *rounds) {
    int64_t ticks_due = (run_clock_now(&rounds->clock) - rounds->at_ms) / rounds->tick_ms;
    if (ticks_due > 0 && rounds->phase != ROUNDS_AWAITING_ANSWERS) {
        // Ticks that were missed leave a hole. Only a demo that is sped up makes up for each of them.
        int64_t ticks = rounds->clock.speed > 1 ? 1 : ticks_due;
        begin_tick(rounds, rounds->at_ms + ticks * rounds->tick_ms);
        return;
    }
    if (!wants_same(shared_wants(rounds->shared), rounds->wants))
        poll_sources(rounds);
}

static void publish_wanted_lines(Rounds *rounds) {
    OutputRequest request = rounds->wants.output;
    if (!request.serial)
        return;
    if (rounds->collector->past)
        request.id = past_live_id(rounds->collector->past, request.id);
    sampler_lines(rounds->sampler, request, &rounds->lines);
    rounds->lines.serial = rounds->wants.output.serial;
    rounds->lines.id = rounds->wants.output.id;
    rounds->lines.host = rounds->wants.host;
    shared_publish_lines(rounds->shared, &rounds->lines);
}

static bool run_until_done(Rounds *rounds, Error *error) {
    const Collector *collector = rounds->collector;
    const Plan *plan = &collector->plan;
    rounds->clock = run_clock_start(collector->origin_ms, plan_speed(plan));
    rounds->end_ms = plan->duration_ms ? collector->origin_ms + plan->duration_ms : NEVER_MS;
    rounds->preview_due_ms = plan->dashboard ? rounds->clock.started_ms + FIRST_PREVIEW_MS : NEVER_MS;
    begin_tick(rounds, collector->origin_ms);
    while (!shared_stopping(rounds->shared)) {
        int64_t sampler_due_ms = sampler_step(rounds->sampler);
        if (!take_sample_if_due(rounds, error))
            return false;
        if (is_done(rounds))
            break;
        publish_wanted_lines(rounds);
        bool has_more_history = load_more_history(rounds);
        wait_for_work(rounds, has_more_history ? 0 : sampler_due_ms);
        poll_if_due(rounds);
    }
    return true;
}

// What the screen has shown is recorded, even if the run ends before every source has answered.
static void store_last_preview(Rounds *rounds) {
    const Sample *sample = &rounds->sample;
    bool ends_on_preview = rounds->has_previewed && rounds->phase == ROUNDS_STARTING;
    bool shows_devices = sample->host_count > 0 && sample->hosts[0].device_count > 0;
    if (ends_on_preview && shows_devices)
        store_sample(rounds, true);
}

// When a wrapped command ends, a last sample holds its status. When a signal ends a recording, a last sample is taken
// only if the job has logged a new step.
static void take_last_sample(Rounds *rounds) {
    Collector *collector = rounds->collector;
    bool command_ended = collector->shared.stopping && collector->command_s.quality;
    bool recording_interrupted = collector->plan.only_records && rounds->phase != ROUNDS_STARTING && signals_stopping();
    if (!command_ended && !recording_interrupted)
        return;
    int64_t now_ms = run_clock_now(&rounds->clock);
    rounds->at_ms = MAX(now_ms, collector->model->now.at_ms + 1);
    bool has_new_step = sampler_finish(rounds->sampler, command_ended);
    if (!command_ended && !has_new_step)
        return;
    fill_sample(rounds);
    if (command_ended) {
        rounds->sample.command_s = collector->command_s;
        rounds->sample.command_status = collector->command_status;
    }
    store_new_sample(rounds, true);
    check_hooks(rounds);
}

// The rules and the recording need a sample a second, however seldom anyone looks. A longer interval is therefore
// divided into equal ticks of at most a second.
static int64_t choose_tick_ms(int64_t interval_ms) {
    int64_t ticks_per_interval = (interval_ms + SECOND_MS - 1) / SECOND_MS;
    return interval_ms / ticks_per_interval;
}

static void init_rounds(Rounds *rounds, Collector *collector) {
    const Plan *plan = &collector->plan;
    *rounds = (Rounds){.collector = collector,
                       .shared = &collector->shared,
                       .sources = plan->sources,
                       .http = http_new(),
                       .handover = {.plan = plan, .shared = &collector->shared},
                       .tick_ms = choose_tick_ms(plan_interval_ms(plan))};
    rounds->sources.interval_ms = plan_interval_ms(plan);
    rounds->sources.keeps_lines = plan->dashboard || plan->streams_samples;
    rounds->keeps_backlog = plan->dashboard || plan->wakes_per_sample || recorder_is_active(&collector->recorder);
    rounds->hooks = hooks_new(plan, rounds->shared, rounds->http);
    // A hook acts only on what this run has seen for itself.
    bool may_have_past = collector->past || (plan->sources.recalls_past && remote_is_chosen(&plan->sources.remote));
    if (may_have_past && plan->hook_count > 0)
        rounds->hooks_model = model_new(&plan->settings);
}

static void free_rounds(Rounds *rounds) {
    http_free(rounds->http);
    hooks_free(rounds->hooks);
    model_free(rounds->hooks_model);
    sampler_close(rounds->sampler);
    sample_free(&rounds->sample);
    buf_free(&rounds->lines.text);
    handover_free(&rounds->handover);
}

bool rounds_run(Collector *collector, Error *error) {
    Rounds rounds;
    init_rounds(&rounds, collector);
    rounds.sampler = sampler_open(&rounds.sources, rounds.http, error);
    bool ok = rounds.sampler && run_until_done(&rounds, error);
    if (ok) {
        store_last_preview(&rounds);
        take_last_sample(&rounds);
    }
    recorder_close(&collector->recorder);
    bool command_ended = value_good(rounds.sample.command_status);
    hooks_finish(rounds.hooks, command_ended);
    free_rounds(&rounds);
    return ok;
}
