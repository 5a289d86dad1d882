#include "hooks.h"

#include "advisor/proof.h"
#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/summary.h"
#include "webhook.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_MS (30 * SECOND_MS)
#define RUNNING_LIMIT 64
// A finding that returns within this time is the same episode.
#define RETURN_MS (5 * MINUTE_MS)

// What a hook has fired for.
typedef struct {
    FindingId id;
    Severity severity;
    int job, host_id;
    DeviceSet devices; // of the job
    int64_t raised_ms, held_ms;
} HookEpisode;

typedef struct {
    const HookChoice *choice;
    Webhook *webhook; // NULL for a command
    HookEpisode *episodes;
    int episode_count;
} Hook;

typedef struct {
    FindingId id;
    pid_t pid;
    int errors_fd;
    int64_t slow_ms;
    const char *command;
} RunningHook;

struct Hooks {
    Shared *shared;
    Http *http;
    Hook *triggers;
    RunningHook *running;
    int trigger_count, running_count;
    unsigned wants;
};

Hooks *hooks_new(const Plan *plan, Shared *shared, Http *http) {
    Hooks *hooks = mem_alloc(sizeof *hooks);
    *hooks = (Hooks){.shared = shared, .http = http};
    for (int i = 0; i < plan->hook_count; i++) {
        const HookChoice *choice = &plan->hooks[i];
        Webhook *webhook = choice->id == FINDING_COUNT ? webhook_new(choice->action, http, shared) : NULL;
        *APPEND(hooks->triggers, hooks->trigger_count) = (Hook){.choice = choice, .webhook = webhook};
    }
    return hooks;
}

void hooks_warn(const Hooks *hooks, const Model *model) {
    bool watches_unused = false;
    for (int i = 0; i < hooks->trigger_count; i++) {
        FindingId id = hooks->triggers[i].choice->id;
        watches_unused |= id == FINDING_UNUSED || id == FINDING_COUNT;
        if (id != FINDING_COUNT && finding_set_has(model->settings.ignored, id))
            shared_notify(hooks->shared, "warning: the %s hook cannot fire: that finding is ignored", FINDING_IDS[id]);
    }
    if (hooks->trigger_count && model->now.simulated)
        shared_notify(hooks->shared, "warning: hooks never fire in the demo");
    else if (watches_unused && proof_obstacle(model))
        shared_notify(hooks->shared, "warning: an unused hook cannot confirm that no job runs: %s",
                      proof_obstacle(model));
}

static void add_facts(Buf *facts, const Model *model, const Finding *finding) {
    Buf advice = {0};
    finding_advice(finding, &advice);
    const char *host = summary_finding_host(model, finding);
    ShortText devices = device_set_spell(&finding->devices), since = units_iso_time(finding->since_wall_ms),
              seconds = text_short("%.0f", finding->seconds), pid = text_short("%d", finding->pid);
    const char *const values[][2] = {{"FINDING", FINDING_IDS[finding->id]},
                                     {"SEVERITY", SEVERITY_NAMES[finding->severity]},
                                     {"CONFIRMED", finding->confirmed ? "true" : "false"},
                                     {"HOST", host ? host : ""},
                                     {"DEVICES", devices.text},
                                     {"PID", finding->pid ? pid.text : ""},
                                     {"SINCE", since.text},
                                     {"SECONDS", seconds.text},
                                     {"SUMMARY", finding->summary},
                                     {"EVIDENCE", finding->evidence},
                                     {"ADVICE", buf_string(&advice)}};
    for (int i = 0; i < COUNT_OF(values); i++)
        buf_format(facts, "TPUTOP_%s=%s%c", values[i][0], values[i][1], '\0');
    buf_free(&advice);
}

static void run_command(Hooks *hooks, const char *command, const Model *model, const Finding *finding) {
    Buf facts = {0};
    char **environment = NULL;
    int count = 0;
    add_facts(&facts, model, finding);
    // Any user can read the shell's arguments, and only this one its environment.
    buf_format(&facts, "TPUTOP_HOOK=%s%c", command, '\0');
    const char *script = "eval \"unset TPUTOP_HOOK; $TPUTOP_HOOK\"";
    // A shell keeps the last of two variables with one name.
    for (char **variable = environ; *variable; variable++)
        *APPEND(environment, count) = *variable;
    for (size_t at = 0; at < facts.length; at += strlen(facts.data + at) + 1)
        *APPEND(environment, count) = facts.data + at;
    *APPEND(environment, count) = NULL;
    Error ignored;
    int errors_fd = file_open_scratch(&ignored);
    pid_t pid = child_spawn((const char *[]){"/bin/sh", "-c", script, NULL}, environment, -1, errors_fd);
    if (pid < 0) {
        shared_notify(hooks->shared, "the %s hook could not start: %s", FINDING_IDS[finding->id], strerror(errno));
        close(errors_fd);
    } else {
        *APPEND(hooks->running, hooks->running_count) =
            (RunningHook){finding->id, pid, errors_fd, clock_steady_ms() + SLOW_MS, command};
    }
    free(environment);
    buf_free(&facts);
}

// Returns whether the command has ended.
static bool follow(Hooks *hooks, RunningHook *running) {
    int status = 0;
    if (waitpid(running->pid, &status, WNOHANG) == 0) {
        if (clock_steady_ms() >= running->slow_ms) {
            shared_notify(hooks->shared, "the %s hook is slow: still running as pid %d", FINDING_IDS[running->id],
                          running->pid);
            running->slow_ms = NEVER_MS;
        }
        return false;
    }
    char words[4096] = "";
    bool spoke = pread(running->errors_fd, words, sizeof words - 1, 0) > 0;
    // The words are cut only afterwards, so that no part of a URL is left at their end.
    http_blank_urls(words, running->command);
    if (status)
        shared_notify(hooks->shared, "the %s hook failed with status %d%s%.200s", FINDING_IDS[running->id],
                      child_exit_code(status), spoke ? ": " : "", text_trim(words));
    close(running->errors_fd);
    return true;
}

// Returns whether any command or post is still under way.
static bool follow_all(Hooks *hooks) {
    for (int i = hooks->running_count - 1; i >= 0; i--)
        if (follow(hooks, &hooks->running[i]))
            hooks->running[i] = hooks->running[--hooks->running_count];
    bool busy = hooks->running_count > 0;
    for (int i = 0; i < hooks->trigger_count; i++)
        busy |= hooks->triggers[i].webhook && webhook_step(hooks->triggers[i].webhook);
    return busy;
}

static HookEpisode episode_of(const Model *model, const JobTrack *job, const Finding *finding) {
    static const DeviceSet none;
    return (HookEpisode){.id = finding->id,
                         .severity = finding->severity,
                         .job = finding->job,
                         .host_id = job ? job->record.host_id : NO_HOST_ID,
                         .devices = job ? job->record.devices : none,
                         .raised_ms = finding->raised_ms,
                         .held_ms = model->now.at_ms};
}

// A job that restarts in a loop is one matter, and so is an unused TPU, whoever holds it. A command may start the next
// job, though, so it hears of every end.
static bool is_same_matter(const Hook *trigger, const HookEpisode *fired, const HookEpisode *episode, bool of_an_end) {
    if (fired->id != episode->id || (of_an_end && !trigger->webhook && fired->job != episode->job))
        return false;
    bool same_place = fired->host_id == episode->host_id &&
                      (fired->host_id == NO_HOST_ID || device_set_overlaps(&fired->devices, &episode->devices));
    return fired->job == episode->job || same_place || episode->id == FINDING_UNUSED;
}

static HookEpisode *find_fired(Hook *trigger, const HookEpisode *episode, bool of_an_end) {
    for (int i = 0; i < trigger->episode_count; i++)
        if (is_same_matter(trigger, &trigger->episodes[i], episode, of_an_end))
            return &trigger->episodes[i];
    return NULL;
}

static bool is_proven(Hooks *hooks, const Hook *trigger, const Model *model) {
    Proof proof = proof_of_unused(model, trigger->choice->after_ms);
    hooks->wants |= proof == PROOF_NEEDS_CHECK ? WANT_FRESH_SIGNS : 0;
    return proof == PROOF_GIVEN;
}

static void consider(Hooks *hooks, Hook *trigger, const Model *model, const JobTrack *job, const Finding *finding) {
    if ((!trigger->webhook && trigger->choice->id != finding->id) || !finding->holding)
        return;
    HookEpisode episode = episode_of(model, job, finding),
                *fired = find_fired(trigger, &episode, job && job->record.ended);
    bool continues = fired && fired->job == episode.job && fired->raised_ms == episode.raised_ms;
    if (finding->id == FINDING_UNUSED && finding->confirmed_ms && !continues)
        hooks->wants |= WANT_SIGNS;
    if (model->now.at_ms - finding->raised_ms < trigger->choice->after_ms) {
        if (value_good(model->now.command_status) && finding->id != FINDING_UNUSED)
            shared_notify(hooks->shared, "the %s hook did not fire: the command ended before its wait of %s did",
                          FINDING_IDS[finding->id], units_duration((double)trigger->choice->after_ms / 1000).text);
        return;
    }
    // A webhook hears again when a pause turns out to be a hang.
    if (fired && !(trigger->webhook && episode.severity > fired->severity)) {
        episode.severity = MAX(episode.severity, fired->severity);
        *fired = episode;
        return;
    }
    if ((finding->id == FINDING_UNUSED && !is_proven(hooks, trigger, model)) ||
        (!trigger->webhook && hooks->running_count >= RUNNING_LIMIT))
        return;
    *(fired ? fired : APPEND(trigger->episodes, trigger->episode_count)) = episode;
    if (trigger->webhook)
        webhook_post(trigger->webhook, model, finding);
    else
        run_command(hooks, trigger->choice->action, model, finding);
}

void hooks_check(Hooks *hooks, const Model *model) {
    follow_all(hooks);
    hooks->wants = 0;
    for (int t = 0; !model->any_simulated && t < hooks->trigger_count; t++) {
        Hook *trigger = &hooks->triggers[t];
        for (int j = -1; j < model->job_count; j++) {
            const JobTrack *job = j < 0 ? NULL : &model->jobs[j];
            const ActiveFindings *active_findings = job ? &job->active_findings : &model->active_findings;
            for (int i = 0; i < active_findings->count; i++)
                consider(hooks, trigger, model, job, &active_findings->items[i]);
        }
        for (int i = trigger->episode_count - 1; i >= 0; i--)
            if (model->now.at_ms - trigger->episodes[i].held_ms >= RETURN_MS)
                REMOVE(trigger->episodes, trigger->episode_count, i);
    }
}

unsigned hooks_wants(const Hooks *hooks) {
    return hooks->wants;
}

bool hooks_wait(Hooks *hooks, int64_t longest_ms) {
    int64_t until_ms = clock_steady_ms() + longest_ms;
    while (follow_all(hooks)) {
        if (clock_steady_ms() >= until_ms)
            return true;
        http_wait(hooks->http, clock_steady_ms() + 20, hooks->shared->worker_fd);
    }
    return false;
}

void hooks_linger(Hooks *hooks, int64_t longest_ms) {
    hooks_wait(hooks, longest_ms);
    for (int i = 0; i < hooks->running_count; i++) {
        shared_notify(hooks->shared, "the %s hook is still running as pid %d", FINDING_IDS[hooks->running[i].id],
                      hooks->running[i].pid);
        close(hooks->running[i].errors_fd);
    }
}

void hooks_free(Hooks *hooks) {
    for (int i = 0; i < hooks->trigger_count; i++) {
        if (hooks->triggers[i].webhook)
            webhook_free(hooks->triggers[i].webhook);
        free(hooks->triggers[i].episodes);
    }
    free(hooks->triggers);
    free(hooks->running);
    free(hooks);
}
