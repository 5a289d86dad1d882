#include "remedies.h"

#include "base/mem.h"

#include <string.h>

static unsigned facts_of_job(const Job *job) {
    const char *name = job->framework;
    if (job->kind == JOB_SERVING || (job->kind == JOB_UNKNOWN && strcasestr(job->name, "vllm")))
        return IS_SERVER;
    // torchax calls itself PyTorch/XLA2, and has none of torch_xla's names.
    if (strcasestr(name, "torch"))
        return IS_TORCH | (strcasestr(name, "xla")   ? (strcasestr(name, "xla2") ? 0 : IS_TORCH_XLA)
                           : strcasestr(name, "tpu") ? IS_TORCH_TPU
                                                     : 0);
    // Keras 3 runs on any of them, so its name settles nothing.
    return strcasestr(name, "jax")                                    ? IS_JAX
           : strcasestr(name, "tensorflow") || text_equal(name, "tf") ? IS_TENSORFLOW
                                                                      : 0;
}

static unsigned facts_of_chip(const char *accelerator) {
    const Generation *generation = generation_by_name(accelerator);
    return !generation ? 0 : generation->mxu_width == 256 ? ON_WIDE_MXU : ON_NARROW_MXU;
}

static unsigned facts_of_host(const Model *model, const Host *host) {
    static const unsigned places[PLATFORM_COUNT] = {[PLATFORM_GKE] = ON_GKE,
                                                    [PLATFORM_KAGGLE] = ON_KAGGLE,
                                                    [PLATFORM_COLAB] = ON_COLAB,
                                                    [PLATFORM_SLICE] = ON_SLICE,
                                                    [PLATFORM_TPU_API] = ON_TPU_API};
    unsigned facts = places[host->platform] | facts_of_chip(host->accelerator);
    facts |= host->slice_worker ? ON_SLICE : 0;
    facts |= value_good(host->worker) ? ON_LISTED_WORKER : 0;
    facts |= host->scan == SCAN_CONTAINER ? IN_CONTAINER : 0;
    if (model->now.scope != SCOPE_POD)
        facts |= host->device_count == 4 ? ON_FOUR_CORES : host->device_count == 8 ? ON_EIGHT_CORES : 0;
    return facts;
}

// In a pod, a host that does not answer has no generation.
static const Host *host_to_go_by(const Model *model, const JobTrack *job) {
    const Host *hosts = model->now.hosts;
    if (job && job->host != EVERY_HOST)
        return job->host < model->now.host_count ? &hosts[job->host] : NULL;
    for (int h = 0; h < model->now.host_count; h++)
        if (*hosts[h].accelerator)
            return &hosts[h];
    return model->now.host_count ? hosts : NULL;
}

static void prescribe(uint64_t facts, Finding *claim) {
    facts |= claim->signs;
    for (const Remedy *remedy = REMEDIES; remedy < REMEDIES + REMEDY_COUNT; remedy++)
        if (remedy->findings >> claim->id & 1 && !(remedy->when & ~facts) && !(remedy->unless & facts))
            finding_add_step(claim, remedy->text);
}

void remedies_prescribe(const Model *model, const JobTrack *job, Finding *claim) {
    const Host *host = host_to_go_by(model, job);
    prescribe((job ? facts_of_job(&job->record.job) : IS_NO_JOB) | (host ? facts_of_host(model, host) : 0), claim);
}

void remedies_prescribe_for(const Job *job, Finding *claim) {
    prescribe(facts_of_job(job), claim);
}

void remedies_prescribe_on(const Job *job, const char *accelerator, Finding *claim) {
    prescribe(facts_of_job(job) | facts_of_chip(accelerator), claim);
}
