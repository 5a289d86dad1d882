#include "hooks.h"

#include "advisor/proof.h"
#include "base/mem.h"
#include "base/units.h"
#include "hook_command.h"
#include "webhook.h"

#include <signal.h>
#include <stdlib.h>

#define RUNNING_LIMIT 64
// A finding that returns within this time belongs to the same episode.
#define RETURN_MS (5 * MINUTE_MS)
// Whoever quits tputop wants it gone, so hooks get only a moment. They get longer when a wrapped command has ended,
// since that is news, and its container may go as soon as tputop does.
#define SHORT_FINAL_WAIT_MS SECOND_MS
#define LONG_FINAL_WAIT_MS (20 * SECOND_MS)
#define INTERRUPT_LOOK_MS 100
#define WAIT_POLL_MS 20

// An episode of a finding, as a hook remembers it so as not to fire twice.
typedef struct {
    FindingId id;
    Severity severity;
    int job, host_id;
    DeviceSet devices; // of the job
    int64_t raised_ms;
    int64_t held_ms; // when it was last seen to hold
} HookEpisode;

typedef struct {
    const HookChoice *choice;
    Webhook *webhook; // NULL for a command
    HookEpisode *fired;
    int fired_count;
} Hook;

struct Hooks {
    Shared *shared;
    Http *http;
    Hook *items;
    int count;
    HookCommand *running;
    int running_count;
    unsigned wants;
};

Hooks *hooks_new(const Plan *plan, Shared *shared, Http *http) {
    Hooks *hooks = mem_alloc(sizeof *hooks);
    *hooks = (Hooks){.shared = shared, .http = http};
    for (int i = 0; i < plan->hook_count; i++) {
        Hook *hook = APPEND(hooks->items, hooks->count);
        hook->choice = &plan->hooks[i];
        if (hook_choice_is_webhook(hook->choice))
            hook->webhook = webhook_new(hook->choice->action, http, shared);
    }
    return hooks;
}

static bool listens_for(const Hook *hook, FindingId id) {
    return hook->webhook || hook->choice->id == id;
}

void hooks_warn(const Hooks *hooks, const Model *model) {
    bool listens_for_unused = false;
    for (int i = 0; i < hooks->count; i++) {
        const Hook *hook = &hooks->items[i];
        FindingId id = hook->choice->id;
        if (listens_for(hook, FINDING_UNUSED))
            listens_for_unused = true;
        if (!hook->webhook && finding_set_has(model->settings.ignored, id))
            shared_notify(hooks->shared, "warning: the %s hook cannot fire: that finding is ignored", FINDING_IDS[id]);
    }
    if (hooks->count > 0 && model->now.simulated)
        shared_notify(hooks->shared, "warning: hooks never fire in the demo");
    else if (listens_for_unused && proof_obstacle(model))
        shared_notify(hooks->shared, "warning: a hook on the unused finding cannot confirm that no job runs: %s",
                      proof_obstacle(model));
}

// Forgets the commands that have ended, and sends the posts that are due. Returns whether any is still under way.
static bool follow_commands_and_posts(Hooks *hooks) {
    for (int i = hooks->running_count - 1; i >= 0; i--)
        if (hook_command_has_ended(&hooks->running[i], hooks->shared))
            REMOVE(hooks->running, hooks->running_count, i);
    bool is_busy = hooks->running_count > 0;
    for (int i = 0; i < hooks->count; i++) {
        Webhook *webhook = hooks->items[i].webhook;
        if (webhook && webhook_step(webhook))
            is_busy = true;
    }
    return is_busy;
}

// `job` is NULL for a finding that is about no one job.
static HookEpisode episode_of(const Model *model, const JobTrack *job, const Finding *finding) {
    HookEpisode episode = {.id = finding->id,
                           .severity = finding->severity,
                           .job = finding->job,
                           .host_id = NO_HOST_ID,
                           .raised_ms = finding->raised_ms,
                           .held_ms = model->now.at_ms};
    if (job) {
        episode.host_id = job->record.host_id;
        episode.devices = job->record.devices;
    }
    return episode;
}

static bool is_same_place(const HookEpisode *a, const HookEpisode *b) {
    if (a->host_id != b->host_id)
        return false;
    return a->host_id == NO_HOST_ID || device_set_overlaps(&a->devices, &b->devices);
}

// Whether an episode only repeats one that the hook has fired for.
static bool repeats(const Hook *hook, const HookEpisode *fired, const HookEpisode *episode, bool job_has_ended) {
    if (fired->id != episode->id)
        return false;
    if (fired->job == episode->job)
        return true;
    // A command may be what starts the next job, so it hears of every job's end.
    if (job_has_ended && !hook->webhook)
        return false;
    // A job that restarts in a loop is one matter, and so is an unused TPU, whoever holds it.
    return is_same_place(fired, episode) || episode->id == FINDING_UNUSED;
}

static HookEpisode *find_fired(Hook *hook, const HookEpisode *episode, bool job_has_ended) {
    for (int i = 0; i < hook->fired_count; i++)
        if (repeats(hook, &hook->fired[i], episode, job_has_ended))
            return &hook->fired[i];
    return NULL;
}

// A hook on `unused` may stop the machine, so the sources are asked to look for signs of life until it has fired.
static void ask_for_signs(Hooks *hooks, const Finding *finding, const HookEpisode *fired) {
    if (finding->id != FINDING_UNUSED || !finding->confirmed_ms)
        return;
    bool has_fired_for_it = fired && fired->job == finding->job && fired->raised_ms == finding->raised_ms;
    if (!has_fired_for_it)
        hooks->wants |= WANT_SIGNS;
}

// If the proof lacks only a fresh look, this asks the sources for one.
static bool is_proven_unused(Hooks *hooks, const Hook *hook, const Model *model) {
    Proof proof = proof_of_unused(model, hook->choice->after_ms);
    if (proof == PROOF_NEEDS_CHECK)
        hooks->wants |= WANT_FRESH_SIGNS;
    return proof == PROOF_GIVEN;
}

static void warn_if_wait_is_cut_short(Hooks *hooks, const Hook *hook, const Model *model, const Finding *finding) {
    bool command_has_ended = value_good(model->now.command_status);
    if (command_has_ended && finding->id != FINDING_UNUSED)
        shared_notify(hooks->shared, "the %s hook did not fire: the command ended before the finding had lasted %s",
                      FINDING_IDS[finding->id], units_duration((double)hook->choice->after_ms / 1000).text);
}

static void fire(Hooks *hooks, const Hook *hook, const Model *model, const Finding *finding) {
    if (hook->webhook) {
        webhook_post(hook->webhook, model, finding);
        return;
    }
    HookCommand started;
    if (hook_command_start(&started, hook->choice->action, model, finding, hooks->shared))
        *APPEND(hooks->running, hooks->running_count) = started;
}

static void fire_if_due(Hooks *hooks, Hook *hook, const Model *model, const JobTrack *job, const Finding *finding) {
    if (!listens_for(hook, finding->id) || !finding->holding)
        return;
    HookEpisode episode = episode_of(model, job, finding);
    HookEpisode *fired = find_fired(hook, &episode, job && job->record.ended);
    ask_for_signs(hooks, finding, fired);

    bool has_held_long_enough = model->now.at_ms - finding->raised_ms >= hook->choice->after_ms;
    if (!has_held_long_enough) {
        warn_if_wait_is_cut_short(hooks, hook, model, finding);
        return;
    }
    // A webhook hears again when a finding gets worse, as when a pause turns out to be a hang.
    bool is_news = !fired || (hook->webhook && episode.severity > fired->severity);
    if (!is_news) {
        episode.severity = MAX(episode.severity, fired->severity);
        *fired = episode;
        return;
    }
    if (finding->id == FINDING_UNUSED && !is_proven_unused(hooks, hook, model))
        return;
    // It is tried again with a later sample.
    if (!hook->webhook && hooks->running_count >= RUNNING_LIMIT)
        return;

    if (!fired)
        fired = APPEND(hook->fired, hook->fired_count);
    *fired = episode;
    fire(hooks, hook, model, finding);
}

// Checks a job's findings, or for NULL those that are about no one job.
static void check_findings(Hooks *hooks, Hook *hook, const Model *model, const JobTrack *job) {
    const ActiveFindings *findings = job ? &job->active_findings : &model->active_findings;
    for (int i = 0; i < findings->count; i++)
        fire_if_due(hooks, hook, model, job, &findings->items[i]);
}

static void forget_old_episodes(Hook *hook, int64_t now_ms) {
    for (int i = hook->fired_count - 1; i >= 0; i--)
        if (now_ms - hook->fired[i].held_ms >= RETURN_MS)
            REMOVE(hook->fired, hook->fired_count, i);
}

void hooks_check(Hooks *hooks, const Model *model) {
    follow_commands_and_posts(hooks);
    hooks->wants = 0;
    if (model->any_simulated)
        return;
    for (int i = 0; i < hooks->count; i++) {
        Hook *hook = &hooks->items[i];
        check_findings(hooks, hook, model, NULL);
        for (int j = 0; j < model->job_count; j++)
            check_findings(hooks, hook, model, &model->jobs[j]);
        forget_old_episodes(hook, model->now.at_ms);
    }
}

unsigned hooks_wants(const Hooks *hooks) {
    return hooks->wants;
}

bool hooks_wait(Hooks *hooks, int64_t longest_ms) {
    int64_t until_ms = clock_steady_ms() + longest_ms;
    while (follow_commands_and_posts(hooks)) {
        if (clock_steady_ms() >= until_ms)
            return true;
        http_wait(hooks->http, clock_steady_ms() + WAIT_POLL_MS, hooks->shared->worker_fd);
    }
    return false;
}

// While a command is wrapped every signal is blocked, so an interrupt stays pending until it is taken.
static bool take_pending_interrupt(void) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    return sigtimedwait(&interrupt, NULL, &(struct timespec){0}) == SIGINT;
}

static void wait_unless_interrupted(Hooks *hooks, int64_t until_ms) {
    // An interrupt from before now was meant for the job.
    take_pending_interrupt();
    shared_notify(hooks->shared, "waiting up to %d s for hooks; Ctrl-C ends the wait",
                  (int)(LONG_FINAL_WAIT_MS / SECOND_MS));
    while (hooks_wait(hooks, INTERRUPT_LOOK_MS) && clock_steady_ms() < until_ms) {
        if (take_pending_interrupt()) {
            shared_notify(hooks->shared, "the wait for hooks was interrupted");
            return;
        }
    }
}

void hooks_finish(Hooks *hooks, bool command_ended) {
    int64_t until_ms = clock_steady_ms() + LONG_FINAL_WAIT_MS;
    bool is_busy = hooks_wait(hooks, SHORT_FINAL_WAIT_MS);
    if (is_busy && command_ended)
        wait_unless_interrupted(hooks, until_ms);
    follow_commands_and_posts(hooks);
    for (int i = 0; i < hooks->running_count; i++)
        hook_command_leave(&hooks->running[i], hooks->shared);
}

void hooks_free(Hooks *hooks) {
    for (int i = 0; i < hooks->count; i++) {
        if (hooks->items[i].webhook)
            webhook_free(hooks->items[i].webhook);
        free(hooks->items[i].fired);
    }
    free(hooks->items);
    free(hooks->running);
    free(hooks);
}
