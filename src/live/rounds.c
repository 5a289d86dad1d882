#include "rounds.h"

#include "advisor/advisor.h"
#include "base/file.h"
#include "base/mem.h"
#include "hooks.h"
#include "live/signals.h"
#include "model/summary.h"

#include <signal.h>
#include <stdlib.h>

// A sample waits this long for the answers to its own tick.
#define HOLD_MS 250
// About what a poll of the runtime takes, and what the kernel adds to a sleep of 5 s.
#define POLL_LEAD_MS 7
#define FIRST_PREVIEW_MS 40
#define PREVIEW_MS 100
#define WALL_JUMP_MS 500
// Whoever quits tputop wants it gone. A wrapped command's end is news, though, and its container may go with it.
#define LINGER_MS SECOND_MS
#define COMMAND_LINGER_MS (20 * SECOND_MS)
#define INTERRUPT_LOOK_MS 100

typedef struct {
    Collector *collector;
    Shared *shared;
    SourceOptions sources;
    Http *http;
    Sampler *sampler;
    Hooks *hooks;
    Model *witnessed; // for the hooks, where the run's own model holds history too; else NULL
    Sample sample;
    Buf text;
    Wants wants;

    // The run's clock reads `origin_ms` at `started_ms` on the steady one, and goes at `speed`.
    int64_t origin_ms, started_ms, wall_offset_ms;
    double speed;
    int64_t interval_ms, tick_ms, at_ms;
    int64_t hold_until_ms; // on the steady clock; 0 once this tick has its sample
    int64_t rest_until_ms; // the next tick that is not slept through, or 0
    int64_t preview_ms, published_ms;
    int64_t next_snapshot_ms, snapshots;
    bool previewed, ready, keeps_backlog, dropping;
    bool unpublished; // the model has changed since its last copy
} Rounds;

static int64_t run_clock(const Rounds *rounds) {
    return rounds->origin_ms + llround((double)(clock_steady_ms() - rounds->started_ms) * rounds->speed);
}

static int64_t steady_time(const Rounds *rounds, int64_t at_ms) {
    return rounds->started_ms + (int64_t)ceil((double)(at_ms - rounds->origin_ms) / rounds->speed);
}

static void poll_sources(Rounds *rounds) {
    Wants wants = rounds->wants = shared_wants(rounds->shared);
    wants.details |= summary_finding(rounds->collector->model, FINDING_HOST_BOUND) ? WANT_THREADS : 0;
    wants.details |= hooks_wants(rounds->hooks);
    sampler_tick(rounds->sampler, rounds->at_ms, wants);
}

static void tick(Rounds *rounds, int64_t at_ms) {
    int64_t wall_offset_ms = clock_wall_ms() - run_clock(rounds);
    // Small drift is left alone, so that times stay evenly spaced.
    if (!rounds->at_ms || (rounds->speed == 1 && llabs(wall_offset_ms - rounds->wall_offset_ms) > WALL_JUMP_MS))
        rounds->wall_offset_ms = wall_offset_ms;
    rounds->at_ms = at_ms;
    rounds->hold_until_ms = clock_steady_ms() + MIN(HOLD_MS, rounds->tick_ms / 2);
    poll_sources(rounds);
}

static void fill(Rounds *rounds) {
    Sample *sample = &rounds->sample;
    sampler_fill(rounds->sampler, sample);
    sample->at_ms = rounds->at_ms;
    sample->wall_ms = rounds->at_ms + rounds->wall_offset_ms;
    sample->interval_ms = (int)rounds->tick_ms;
    sample->stated = rounds->collector->plan.settings.stated;
}

static void add(Rounds *rounds, bool live) {
    Collector *collector = rounds->collector;
    bool whole = !collector->past || past_hand_over(collector->past, &collector->model);
    if (rounds->keeps_backlog)
        recorder_add(&collector->recorder, &rounds->sample, live);
    if (collector->plan.wakes_per_sample)
        file_wake(rounds->shared->front_fd);
    advisor_add(collector->model, &rounds->sample);
    rounds->unpublished |= collector->model->states_changed || collector->model->figures_changed;
    if (collector->keyframes && whole)
        keyframes_offer(collector->keyframes, collector->model);
}

static void check_hooks(Rounds *rounds) {
    hooks_check(rounds->hooks, rounds->witnessed ? rounds->witnessed : rounds->collector->model);
}

static void keep(Rounds *rounds, bool live) {
    if (rounds->witnessed)
        advisor_add(rounds->witnessed, &rounds->sample);
    if (rounds->collector->past)
        past_continue(rounds->collector->past, &rounds->sample);
    add(rounds, live);
}

// What has come so far, without conclusions, so that one slow source does not keep the screen blank.
static void preview(Rounds *rounds) {
    Model *model = model_new(&rounds->collector->plan.settings);
    fill(rounds);
    model_add(model, &rounds->sample);
    shared_publish(rounds->shared, model);
    rounds->previewed = true;
    rounds->preview_ms = clock_steady_ms() + PREVIEW_MS + model->now.host_count / 2;
    model_free(model);
}

// Whether all that happens is a dashboard of the present, at its usual pace.
static bool only_shows(const Rounds *rounds) {
    const Plan *plan = &rounds->collector->plan;
    return plan->dashboard && rounds->speed == 1 && rounds->interval_ms == SECOND_MS &&
           !(rounds->wants.details & ~(unsigned)WANT_THREADS);
}

static bool is_worth_a_frame(const Rounds *rounds) {
    int64_t shown_for_ms = clock_steady_ms() - rounds->published_ms;
    if (only_shows(rounds))
        return rounds->unpublished || shown_for_ms >= WINDOW_MS - SECOND_MS / 2;
    return rounds->speed <= 1 || shown_for_ms >= PREVIEW_MS;
}

static void hand_over(Rounds *rounds) {
    const Collector *collector = rounds->collector;
    rounds->next_snapshot_ms = rounds->at_ms + rounds->interval_ms - rounds->tick_ms / 2;
    if (collector->plan.publishes_models && is_worth_a_frame(rounds)) {
        shared_publish(rounds->shared, collector->model);
        rounds->published_ms = clock_steady_ms();
        rounds->unpublished = false;
    }
    if (collector->plan.format) {
        buf_truncate(&rounds->text, 0);
        snapshot_write(collector->plan.format, collector->model, !rounds->snapshots, &rounds->text);
        bool dropping = !shared_print(rounds->shared, &rounds->text);
        if (dropping && !rounds->dropping)
            shared_notify(rounds->shared, "the reader has fallen behind, so snapshots were left out");
        rounds->dropping = dropping;
    }
    rounds->snapshots += !rounds->dropping;
}

static void take_sample(Rounds *rounds) {
    keep(rounds, true);
    rounds->hold_until_ms = 0;
    check_hooks(rounds);
    if (rounds->at_ms >= rounds->next_snapshot_ms)
        hand_over(rounds);
    // A file gets each sample as it is made, and a hook each finding.
    const Plan *plan = &rounds->collector->plan;
    bool failing, may_rest = only_shows(rounds) && !plan->hook_count && !plan->duration_ms &&
                             !recorder_active(&rounds->collector->recorder, &failing);
    rounds->rest_until_ms = may_rest ? sampler_calm_until(rounds->sampler) : 0;
}

// No source was due in the ticks that were slept through, so each gets the sample before it.
static void end_rest(Rounds *rounds) {
    Sample *sample = &rounds->sample;
    while (rounds->at_ms + rounds->tick_ms < rounds->rest_until_ms &&
           rounds->at_ms + rounds->tick_ms <= run_clock(rounds)) {
        for (int i = 0; i < sample->host_count; i++) {
            sample->hosts[i].event_count = 0;
            sample->hosts[i].unchanged = true;
        }
        sample->at_ms = rounds->at_ms += rounds->tick_ms;
        sample->wall_ms += rounds->tick_ms;
        add(rounds, true);
    }
    for (int i = 0; i < sample->host_count; i++)
        sample->hosts[i].unchanged = false;
    rounds->rest_until_ms = 0;
}

static bool check_presence(const Rounds *rounds, Error *error) {
    const Sample *sample = &rounds->sample;
    const Plan *plan = &rounds->collector->plan;
    const Source *failed = NULL;
    for (int h = 0; h < sample->host_count; h++) {
        const Host *host = &sample->hosts[h];
        if (host->device_count || plan->sources.log)
            return true;
        for (int i = 0; i < host->source_count; i++) {
            if (host->sources[i].health == HEALTH_OK)
                return true;
            failed = failed ? failed : &host->sources[i];
        }
    }
    // Other hosts may yet come up, and the screen says why they do not answer.
    if (rounds->collector->plan.allows_no_tpu || (sample->scope != SCOPE_HOST && plan->count != 1))
        return true;
    if (sample->scope == SCOPE_POD)
        return FAIL(error, "%s", summary_why_no_host_answers(sample));
    if (failed && (sample->scope == SCOPE_FLEET || plan->sources.choice_count))
        return FAIL(error, "no TPU found: %s %s: %s; check that address, or try --demo", SOURCE_KINDS[failed->kind],
                    failed->address, failed->error);
    return FAIL(error, "no TPU found on this machine, and no source answers; try tputop --demo, or tputop doctor");
}

static bool begin(Rounds *rounds, Error *error) {
    Collector *collector = rounds->collector;
    // Without a screen or a stream the run is only what is recorded.
    while (!collector->plan.only_records && !collector->plan.wakes_per_sample &&
           sampler_backfill(rounds->sampler, rounds->at_ms, &rounds->sample)) {
        rounds->sample.wall_ms = rounds->sample.at_ms + rounds->wall_offset_ms;
        keep(rounds, false);
    }
    fill(rounds);
    if (!check_presence(rounds, error))
        return false;
    if (collector->past)
        past_recall(collector->past, collector->model, collector->keyframes, &rounds->sample);
    take_sample(rounds);
    hooks_warn(rounds->hooks, collector->model);
    rounds->ready = true;
    shared_set_stage(rounds->shared, STAGE_RUNNING);
    return true;
}

// Returns when there is next something to do, on the steady clock.
static int64_t next_duty(const Rounds *rounds, int64_t end_ms) {
    if (!rounds->ready)
        return MIN(steady_time(rounds, rounds->at_ms + rounds->tick_ms), rounds->preview_ms);
    return rounds->hold_until_ms
               ? rounds->hold_until_ms
               : steady_time(rounds, MIN(MAX(rounds->at_ms + rounds->tick_ms, rounds->rest_until_ms), end_ms));
}

// Most of a wake-up's cost is in cold caches, so a rest goes on until just before a call that would soon follow it.
static int64_t wake_time(const Rounds *rounds, int64_t step_ms, int64_t duty_ms) {
    bool joins = rounds->rest_until_ms && step_ms > duty_ms && step_ms <= duty_ms + WITH_TICK_MS;
    return joins ? MAX(step_ms - POLL_LEAD_MS, duty_ms) : MIN(step_ms, duty_ms);
}

static bool loop(Rounds *rounds, Error *error) {
    Collector *collector = rounds->collector;
    const Plan *plan = &collector->plan;
    int64_t end_ms = plan->duration_ms ? rounds->origin_ms + plan->duration_ms : NEVER_MS;
    tick(rounds, rounds->origin_ms);
    while (!shared_stopping(rounds->shared)) {
        int64_t step_ms = sampler_step(rounds->sampler), now_ms = clock_steady_ms();
        Readiness readiness = sampler_readiness(rounds->sampler);
        if (!rounds->ready && readiness != READINESS_STARTING) {
            if (!begin(rounds, error))
                return false;
        } else if (!rounds->ready && now_ms >= rounds->preview_ms) {
            preview(rounds);
        } else if (rounds->ready && rounds->hold_until_ms &&
                   (readiness != READINESS_POLLING || now_ms >= rounds->hold_until_ms)) {
            fill(rounds);
            take_sample(rounds);
        }
        bool between = rounds->ready && !rounds->hold_until_ms;
        if (between && ((plan->count && rounds->snapshots >= plan->count) ||
                        (rounds->at_ms + rounds->tick_ms > end_ms && run_clock(rounds) >= end_ms)))
            break;
        if (between && collector->past &&
            past_load_more(collector->past, collector->keyframes, collector->recorder.backlog))
            step_ms = 0;
        http_wait(rounds->http, wake_time(rounds, step_ms, next_duty(rounds, end_ms)), rounds->shared->worker_fd);
        if (rounds->rest_until_ms)
            end_rest(rounds);
        int64_t ticks = (run_clock(rounds) - rounds->at_ms) / rounds->tick_ms;
        Wants wants = shared_wants(rounds->shared);
        // Ticks that were missed leave a hole; only a demo that is sped up makes up for them.
        if (ticks > 0 && (between || !rounds->ready))
            tick(rounds, rounds->at_ms + (rounds->speed > 1 ? 1 : ticks) * rounds->tick_ms);
        else if (wants.details != rounds->wants.details || wants.host != rounds->wants.host)
            poll_sources(rounds);
    }
    return true;
}

static void add_last_sample(Rounds *rounds) {
    Collector *collector = rounds->collector;
    // What the screen has shown is recorded, though the run ends before every source has answered.
    if (rounds->previewed && !rounds->ready && rounds->sample.host_count && rounds->sample.hosts->device_count)
        add(rounds, true);
    bool command_ended = collector->shared.stopping && collector->command_s.quality;
    if (!command_ended && !(collector->plan.only_records && rounds->ready && signals_stopping()))
        return;
    rounds->at_ms = MAX(run_clock(rounds), collector->model->now.at_ms + 1);
    if (!sampler_finish(rounds->sampler, command_ended) && !command_ended)
        return;
    fill(rounds);
    if (command_ended) {
        rounds->sample.command_s = collector->command_s;
        rounds->sample.command_status = collector->command_status;
    }
    keep(rounds, true);
    check_hooks(rounds);
}

// While a command is wrapped every signal is blocked, so an interrupt stays pending until it is taken.
static bool take_interrupt(void) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    return sigtimedwait(&interrupt, NULL, &(struct timespec){0}) == SIGINT;
}

static void wait_for_hooks(Rounds *rounds) {
    int64_t until_ms = clock_steady_ms() + COMMAND_LINGER_MS;
    if (!hooks_wait(rounds->hooks, LINGER_MS) || !value_good(rounds->sample.command_status))
        return;
    // An interrupt from before now was meant for the job.
    take_interrupt();
    shared_notify(rounds->shared, "waiting up to %d s for hooks; Ctrl-C ends the wait",
                  (int)(COMMAND_LINGER_MS / SECOND_MS));
    while (hooks_wait(rounds->hooks, INTERRUPT_LOOK_MS) && clock_steady_ms() < until_ms) {
        if (take_interrupt()) {
            shared_notify(rounds->shared, "the wait for hooks was interrupted");
            return;
        }
    }
}

bool rounds_run(Collector *collector, Error *error) {
    const Plan *plan = &collector->plan;
    bool failing;
    Rounds rounds = {.collector = collector,
                     .shared = &collector->shared,
                     .sources = plan->sources,
                     .http = http_new(),
                     .origin_ms = collector->origin_ms,
                     .speed = plan->speed > 0 ? plan->speed : 1,
                     .interval_ms = plan->interval_ms ? plan->interval_ms : SECOND_MS,
                     .keeps_backlog =
                         plan->dashboard || plan->wakes_per_sample || recorder_active(&collector->recorder, &failing)};
    // The rules and the recording need a sample a second, however seldom anyone looks.
    rounds.tick_ms = rounds.interval_ms / ((rounds.interval_ms + SECOND_MS - 1) / SECOND_MS);
    rounds.sources.interval_ms = rounds.interval_ms;
    rounds.hooks = hooks_new(plan, rounds.shared, rounds.http);
    // A hook acts only on what this run has seen for itself.
    rounds.witnessed = collector->past && plan->hook_count ? model_new(&plan->settings) : NULL;
    rounds.sampler = sampler_open(&rounds.sources, rounds.http, error);
    rounds.started_ms = clock_steady_ms();
    rounds.preview_ms = collector->plan.dashboard ? rounds.started_ms + FIRST_PREVIEW_MS : NEVER_MS;
    bool ok = rounds.sampler && loop(&rounds, error);
    if (ok)
        add_last_sample(&rounds);
    recorder_close(&collector->recorder);
    wait_for_hooks(&rounds);
    hooks_linger(rounds.hooks, 0);
    http_free(rounds.http);
    hooks_free(rounds.hooks);
    model_free(rounds.witnessed);
    sampler_close(rounds.sampler);
    sample_free(&rounds.sample);
    buf_free(&rounds.text);
    return ok;
}
