#include "rule.h"

void evidence_places(const Model *model, const Finding *claim, char *out, size_t size) {
    const int named = 3;
    ShortText devices = device_set_spell(&claim->devices);
    *out = '\0';
    if (*devices.text) {
        int64_t only;
        text_format(out, size, "core%s %s", text_to_integer(devices.text, &only) ? "" : "s", devices.text);
        if (model->now.host_count == 1)
            return;
        text_append(out, size, " on ");
    }
    for (int i = 0; i < MIN(claim->host_count, named); i++) {
        const Host *host = &model->now.hosts[claim->hosts[i]];
        text_append(out, size, "%s%s", i ? ", " : "", host->name);
        if (value_good(host->worker))
            text_append(out, size, " (worker %.0f)", host->worker.number);
    }
    if (claim->host_count > named)
        text_append(out, size, " and %d more", claim->host_count - named);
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

bool evidence_pending(const Host *host) {
    for (int i = 0; i < host->source_count; i++)
        if (host->sources[i].kind != SOURCE_AGENT && host->sources[i].kind != SOURCE_SERVER &&
            host->sources[i].health == HEALTH_WAITING)
            return true;
    return host->scan == SCAN_PENDING;
}

bool evidence_alone(const RuleInput *input) {
    return input->job->host == EVERY_HOST || host_holding_jobs(&input->model->now.hosts[input->job->host]) <= 1;
}

bool evidence_next_core(const RuleInput *input, Core *core) {
    return model_next_core(input->model, NULL, core) && (input->job->host == EVERY_HOST || core->h == input->job->host);
}

const char *evidence_activity(EventKind kind) {
    static const char *const ACTIVITIES[EVENT_KIND_COUNT] = {
        [EVENT_COMPILE] = "compiling", [EVENT_SAVE] = "saving", [EVENT_EVAL] = "evaluating"};
    return ACTIVITIES[kind];
}
