// Questions that several rules ask about a job, and the parts of a claim that several rules write.
#include "rule.h"

// A claim names this many hosts, and counts the rest.
#define NAMED_HOSTS 3

void evidence_places(const Model *model, const Finding *claim, char *out, size_t size) {
    ShortText devices = device_set_spell(&claim->devices);
    *out = '\0';
    if (*devices.text) {
        int64_t index;
        bool is_one_device = text_to_integer(devices.text, &index);
        text_format(out, size, "%s %s", is_one_device ? "core" : "cores", devices.text);
        if (model->now.host_count == 1)
            return;
        text_append(out, size, " on ");
    }
    for (int i = 0; i < MIN(claim->host_count, NAMED_HOSTS); i++) {
        const Host *host = &model->now.hosts[claim->hosts[i]];
        text_append(out, size, "%s%s", i ? ", " : "", host->name);
        if (value_good(host->worker))
            text_append(out, size, " (worker %.0f)", host->worker.number);
    }
    if (claim->host_count > NAMED_HOSTS)
        text_append(out, size, " and %d more", claim->host_count - NAMED_HOSTS);
}

void evidence_add_working(const RuleInput *input, Finding *claim) {
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        if (core.track->state == STATE_WORKING)
            finding_add_device(claim, core.h, core.d);
}

void evidence_add_all(const RuleInput *input, Finding *claim) {
    if (input->job->host != EVERY_HOST)
        finding_add_host(claim, input->job->host);
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        finding_add_device(claim, core.h, core.d);
}

void evidence_add_oom_kill(const RuleInput *input, Finding *claim) {
    const PastEvent *kill = outcome_oom_kill(input->model, &input->job->record);
    if (!kill)
        return;
    TEXT_APPEND(claim->evidence, " Just before, the kernel killed a process %s for want of memory.",
                kill->job ? "of its cgroup" : "on this host");
    finding_add_value(claim, "oom_kill", 1);
    finding_add_step(claim,
                     "See which process was killed, and what it held: sudo dmesg -T | grep -i 'killed process'.");
}

bool evidence_pending(const Host *host) {
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        bool may_give_duty = source->kind != SOURCE_AGENT && source->kind != SOURCE_SERVER;
        if (may_give_duty && source->health == HEALTH_WAITING)
            return true;
    }
    return host->scan == SCAN_PENDING;
}

bool evidence_alone(const RuleInput *input) {
    int host = input->job->host;
    return host == EVERY_HOST || host_holding_jobs(&input->model->now.hosts[host]) <= 1;
}

bool evidence_next_core(const RuleInput *input, Core *core) {
    if (!model_next_core(input->model, NULL, core))
        return false;
    return input->job->host == EVERY_HOST || core->h == input->job->host;
}

HostRange evidence_hosts(const RuleInput *input) {
    int host = input->job->host;
    if (host == EVERY_HOST)
        return (HostRange){.first = 0, .end = input->model->now.host_count};
    return (HostRange){.first = host, .end = host + 1};
}

int64_t evidence_billed_ms(const RuleInput *input, FindingId id) {
    return input->raised ? input->raised->billed_ms : input->job->active_findings.held_ms[id];
}

const char *evidence_activity(EventKind kind) {
    static const char *const ACTIVITIES[EVENT_KIND_COUNT] = {
        [EVENT_COMPILE] = "compiling", [EVENT_SAVE] = "saving", [EVENT_EVAL] = "evaluating"};
    return ACTIVITIES[kind];
}
