// The part of `tputop doctor` that says whether each source answers, and what to do if it does not.
#include "doctor.h"

#include "model/port_cure.h"

static bool any_job_has_port_cure(const Host *host) {
    for (int i = 0; i < host->job_count; i++)
        if (port_cure(host, &host->jobs[i]))
            return true;
    return false;
}

// Whether a runtime answers, but is left out because nothing tells which job its figures belong to.
static bool is_set_aside(const Source *runtime) {
    return runtime->health == HEALTH_ERROR && runtime->answered_ms && !runtime->job;
}

static const char *cure_for_refusing_runtime(const Host *host) {
    if (host->process_count == 0)
        return "The metrics server lives inside the job, and appears when one starts.";
    if (host->processes[0].local_addresses)
        return "The job has TPU_PROCESS_ADDRESSES=local, as on Kaggle, which likely keeps the server from starting. "
               "Unset it before the framework loads: os.environ.pop(\"TPU_PROCESS_ADDRESSES\", None)";
    return "A job holds the TPU and serves no metrics. Start it with TPU_RUNTIME_METRICS_PORTS=8431,8432,8433,8434, a "
           "port for each of its processes. On Kaggle, unset TPU_PROCESS_ADDRESSES before the framework loads. If that "
           "does not help, update libtpu, or name its port with --source runtime=localhost:PORT.";
}

static const char *cure_for_runtime(const Host *host, const Source *runtime) {
    if (runtime->health == HEALTH_TIMEOUT)
        return "The job hangs, or a firewall drops the port.";
    if (runtime->health == HEALTH_REFUSED)
        return cure_for_refusing_runtime(host);
    // A cure that a job's own line gives is not repeated here.
    if (is_set_aside(runtime) && host->job_count > 0)
        return any_job_has_port_cure(host) ? NULL : OWN_PORT_CURE;
    return "Check that this address is libtpu's metrics server; --source runtime=HOST:PORT names another.";
}

static const char *cure_for_source(const Host *host, const Source *source) {
    switch (source->kind) {
    case SOURCE_RUNTIME: return cure_for_runtime(host, source);
    case SOURCE_AGENT:
        return "MXU comes from the host's agent, which v4 and older lack. If it is elsewhere, set "
               "VBAR_CONTROL_SERVICE_URL or give --source agent=HOST:PORT.";
    case SOURCE_SCRAPE:
        // The processes of a remote host are not scanned.
        if (host->scan == SCAN_NONE)
            return "The device plugin listens on GKE's nodes: name those with --hosts, or use --source cloud=.";
        return "In a GKE pod, give --source scrape=http://HOST_IP:2112/metrics with the pod's status.hostIP.";
    case SOURCE_SERVER:
        return "--source server= takes vLLM's API port, as in http://localhost:8000/metrics, or JetStream's "
               "prometheus_port.";
    // The error of a link holds its own cure.
    case SOURCE_REMOTE: return NULL;
    default: return "Check the address, the credentials and --selector.";
    }
}

// Older TPUs have no agent, and most other sources listen only while a job runs.
static bool is_expected_refusal(const Host *host, const Source *source) {
    if (source->health != HEALTH_REFUSED || source->kind == SOURCE_SERVER)
        return false;
    return source->kind == SOURCE_AGENT || host->process_count == 0;
}

static void check_source(Buf *out, const Host *host, const Source *source) {
    const char *topic = SOURCE_KINDS[source->kind];
    bool has_error = *source->error != '\0';
    if (source->health == HEALTH_OK && !has_error) {
        doctor_say(out, CHECK_OK, topic, "%s: answers", source->address);
        return;
    }
    const char *problem = has_error ? source->error : "not asked yet";
    if (source->health == HEALTH_OK || source->health == HEALTH_WAITING) {
        doctor_say(out, CHECK_NOTE, topic, "%s: %s", source->address, problem);
        return;
    }
    doctor_say(out, is_expected_refusal(host, source) ? CHECK_NOTE : CHECK_FIX, topic, "%s: %s", source->address,
               problem);
    doctor_advise(out, cure_for_source(host, source));
}

void doctor_check_sources(Buf *out, const Host *host) {
    for (int i = 0; i < host->source_count; i++)
        check_source(out, host, &host->sources[i]);
}
