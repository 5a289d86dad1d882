#include "remedies.h"

#include "base/mem.h"
#include "model/summary.h"

#include <string.h>

#define WIDE_MXU 256

static uint64_t facts_of_torch(const char *framework) {
    // torchax calls itself PyTorch/XLA2, and has none of torch_xla's names.
    if (strcasestr(framework, "xla2"))
        return IS_TORCH;
    if (strcasestr(framework, "xla"))
        return IS_TORCH | IS_TORCH_XLA;
    if (strcasestr(framework, "tpu"))
        return IS_TORCH | IS_TORCH_TPU;
    return IS_TORCH;
}

static uint64_t facts_of_job(const Job *job) {
    bool looks_like_server = job->kind == JOB_UNKNOWN && strcasestr(job->name, "vllm");
    if (job->kind == JOB_SERVING || looks_like_server)
        return IS_SERVER;
    if (strcasestr(job->framework, "torch"))
        return facts_of_torch(job->framework);
    if (strcasestr(job->framework, "jax"))
        return IS_JAX;
    if (strcasestr(job->framework, "tensorflow") || text_equal(job->framework, "tf"))
        return IS_TENSORFLOW;
    // Keras 3 runs on any of these, so its name tells nothing.
    return 0;
}

static uint64_t facts_of_chip(const char *accelerator) {
    const Generation *generation = generation_by_name(accelerator);
    if (!generation)
        return 0;
    return generation->mxu_width == WIDE_MXU ? ON_WIDE_MXU : ON_NARROW_MXU;
}

static uint64_t facts_of_host(const Model *model, const Host *host) {
    static const uint64_t PLATFORM_FACTS[PLATFORM_COUNT] = {[PLATFORM_GKE] = ON_GKE,
                                                            [PLATFORM_KAGGLE] = ON_KAGGLE,
                                                            [PLATFORM_COLAB] = ON_COLAB,
                                                            [PLATFORM_SLICE] = ON_SLICE,
                                                            [PLATFORM_TPU_API] = ON_TPU_API};
    uint64_t facts = PLATFORM_FACTS[host->platform] | facts_of_chip(host->accelerator);
    if (host->slice_worker)
        facts |= ON_SLICE;
    if (model->now.scope == SCOPE_POD && value_good(host->worker))
        facts |= ON_LISTED_WORKER;
    if (host->scan == SCAN_CONTAINER)
        facts |= IN_CONTAINER;
    // A pod's job has more cores than any one host.
    if (model->now.scope == SCOPE_POD)
        return facts | ON_POD | (summary_part_of_slice(model) ? 0 : ON_WHOLE_POD);
    if (host->device_count == 4)
        facts |= ON_FOUR_CORES;
    if (host->device_count == 8)
        facts |= ON_EIGHT_CORES;
    return facts;
}

// The host whose facts choose the cures, or NULL. For a pod or the whole run it is the first whose generation is known,
// since a host that does not answer has none.
static const Host *host_to_go_by(const Model *model, const JobTrack *job) {
    const Host *hosts = model->now.hosts;
    if (job && job->host != EVERY_HOST)
        return job->host < model->now.host_count ? &hosts[job->host] : NULL;
    for (int h = 0; h < model->now.host_count; h++)
        if (*hosts[h].accelerator)
            return &hosts[h];
    return model->now.host_count ? &hosts[0] : NULL;
}

static bool fits(const Remedy *remedy, uint64_t facts) {
    bool has_all_it_needs = (facts & remedy->when) == remedy->when;
    return has_all_it_needs && !(facts & remedy->unless);
}

static void prescribe_by_cause(uint64_t facts, Finding *claim) {
    for (int i = 0; i < FAILURE_CURE_COUNT; i++)
        if (FAILURE_CURES[i].causes >> claim->cause & 1 && !(facts & FAILURE_CURES[i].unless))
            finding_add_step(claim, FAILURE_CURES[i].text);
}

static void prescribe(uint64_t facts, Finding *claim) {
    if (claim->id == FINDING_JOB_FAILED || claim->id == FINDING_WORKER_FAILED)
        prescribe_by_cause(facts | claim->signs, claim);
    for (int i = 0; i < REMEDY_COUNT; i++)
        if (finding_set_has(REMEDIES[i].findings, claim->id) && fits(&REMEDIES[i], facts | claim->signs))
            finding_add_step(claim, REMEDIES[i].text);
}

void remedies_prescribe(const Model *model, const JobTrack *job, Finding *claim) {
    uint64_t facts = job ? facts_of_job(&job->record.job) : IS_NO_JOB;
    const Host *host = host_to_go_by(model, job);
    if (host)
        facts |= facts_of_host(model, host);
    prescribe(facts, claim);
}

void remedies_prescribe_for(const Job *job, Finding *claim) {
    prescribe(facts_of_job(job), claim);
}

void remedies_prescribe_on(const Job *job, const char *accelerator, Finding *claim) {
    prescribe(facts_of_job(job) | facts_of_chip(accelerator), claim);
}
