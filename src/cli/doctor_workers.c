// The part of `tputop doctor` that lists what differs between a pod's workers. They should all be alike.
#include "doctor.h"

#include "base/mem.h"
#include "base/units.h"
#include "model/progress.h"
#include "model/summary.h"

#include <stdlib.h>

#define NAMED_HOSTS 3
#define LISTED_VALUES 4

// Each of these gives one fact of a worker, or "" where that is not known. `job` is NULL if it has none.
typedef ShortText WorkerFact(const Host *host, const Job *job);
#define NOT_KNOWN ((ShortText){""})

static const Process *holder_of(const Host *host, const Job *job) {
    for (int i = 0; job && i < host->process_count; i++)
        if (host->processes[i].job == job->id)
            return &host->processes[i];
    return NULL;
}

static ShortText chips_of(const Host *host, const Job *job) {
    (void)job;
    if (!host->device_count)
        return host->jobs_listed ? text_short("none") : NOT_KNOWN;
    return text_short("%d %s%score%s", host->device_count, host->accelerator, *host->accelerator ? " " : "",
                      text_plural(host->device_count));
}

static ShortText machine_of(const Host *host, const Job *job) {
    (void)job;
    Value cpus = host->signals[SIGNAL_CPUS], memory_mib = host->signals[SIGNAL_MEMORY_TOTAL];
    if (!value_good(cpus) || !value_good(memory_mib))
        return NOT_KNOWN;
    // Machines of one type differ by a few megabytes.
    return text_short("%.0f CPUs and %.0f GiB", cpus.number, units_significant(memory_mib.number * MIB / GIB, 2));
}

static ShortText command_of(const Host *host, const Job *job) {
    const Process *holder = holder_of(host, job);
    if (holder)
        return text_short("%s", *holder->safe_command ? holder->safe_command : holder->name);
    if (job || !host->jobs_listed)
        return NOT_KNOWN;
    return text_short(host->scan == SCAN_COMPLETE ? "none" : "none that this user can see");
}

static ShortText user_of(const Host *host, const Job *job) {
    (void)host;
    return text_short("%s", job ? job->user : "");
}

static ShortText framework_of(const Host *host, const Job *job) {
    (void)job;
    return *host->framework_version ? text_short("%s %s", host->framework, host->framework_version) : NOT_KNOWN;
}

static ShortText libtpu_of(const Host *host, const Job *job) {
    const Process *holder = holder_of(host, job);
    return text_short("%s", holder ? holder->libtpu : "");
}

static ShortText held_chips_of(const Host *host, const Job *job) {
    if (!job || !job->pid)
        return NOT_KNOWN;
    int held = 0;
    for (int d = 0; d < host->device_count; d++)
        held += host->devices[d].job == job->id;
    return text_short("%d held by the job", held);
}

static ShortText duty_of(const Host *host, const Job *job) {
    if (!job)
        return NOT_KNOWN;
    return text_short(host_has(host, FIGURE_DUTY) ? "available" : "missing");
}

static ShortText log_of(const Host *host, const Job *job) {
    (void)host;
    if (!job || job->log.output <= OUTPUT_OFF)
        return NOT_KNOWN;
    if (job->log.output >= OUTPUT_PIPE)
        return text_short("cannot be read (%s)", OUTPUT_NAMES[job->log.output]);
    return text_short(progress_has(job->figures, METRIC_GROUPS) ? "read, with progress" : "read, with no progress");
}

#define SAME_VERSIONS "Workers with different versions can compile different programs, and hang. Install one on all."

static const struct {
    const char *topic;
    WorkerFact *fact;
    CheckResult if_differing;
    const char *cure;
} FACTS[] = {
    {"chips", chips_of, CHECK_FIX, "Check that these hosts are of one slice, and run tputop doctor on the odd one."},
    {"machine", machine_of, CHECK_NOTE, NULL},
    {"job", command_of, CHECK_FIX, "A job on a slice waits until it has been started on every worker."},
    {"user", user_of, CHECK_NOTE, NULL},
    {"cores", held_chips_of, CHECK_FIX, "Another process may hold the rest."},
    {"framework", framework_of, CHECK_FIX, SAME_VERSIONS},
    {"libtpu", libtpu_of, CHECK_FIX, SAME_VERSIONS},
    {"duty", duty_of, CHECK_FIX, "Run tputop doctor on a worker where it is missing."},
    {"job log", log_of, CHECK_NOTE, NULL},
};

// The workers that have one value of a fact.
typedef struct {
    ShortText value;
    int count;
    int hosts[NAMED_HOSTS]; // the first of them
} FactGroup;

static int by_rarity(const void *left, const void *right) {
    const FactGroup *a = left, *b = right;
    return a->count != b->count ? a->count - b->count : a->hosts[0] - b->hosts[0];
}

// The caller frees the groups, of which the rarest is the first.
static FactGroup *group_workers(const Model *model, WorkerFact *fact, int *count) {
    FactGroup *groups = NULL;
    *count = 0;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        const WorkerJob *worker = &model->tracks[h].worker;
        const Job *first_job = host->job_count ? host->jobs : NULL;
        ShortText value = fact(host, worker->state == WORKER_RUNNING ? &worker->job : first_job);
        if (summary_host_failing(host) || !*value.text)
            continue;
        int i = 0;
        while (i < *count && !text_equal(groups[i].value.text, value.text))
            i++;
        if (i == *count)
            APPEND(groups, *count)->value = value;
        if (groups[i].count < NAMED_HOSTS)
            groups[i].hosts[groups[i].count] = h;
        groups[i].count++;
    }
    if (groups)
        qsort(groups, (size_t)*count, sizeof *groups, by_rarity);
    return groups;
}

static void write_hosts(const Model *model, const FactGroup *group, Buf *out) {
    for (int i = 0; i < MIN(group->count, NAMED_HOSTS); i++)
        buf_format(out, "%s%s", i ? ", " : "", model->now.hosts[group->hosts[i]].name);
    if (group->count > NAMED_HOSTS)
        buf_format(out, " and %d more", group->count - NAMED_HOSTS);
}

static void write_difference(const Model *model, const FactGroup *groups, int count, Buf *out) {
    for (int i = 0; i < count; i++) {
        bool is_left_out = i >= LISTED_VALUES - 1 && i < count - 1;
        if (is_left_out && i == LISTED_VALUES - 1)
            buf_text(out, "; ...");
        if (is_left_out)
            continue;
        buf_format(out, "%s%s on ", i ? "; " : "differs: ", groups[i].value.text);
        write_hosts(model, &groups[i], out);
    }
}

void doctor_compare_workers(Buf *out, const Model *model) {
    for (int f = 0; f < COUNT_OF(FACTS); f++) {
        int count;
        FactGroup *groups = group_workers(model, FACTS[f].fact, &count);
        if (count == 1 && groups->count == model->now.host_count) {
            doctor_say(out, CHECK_SAME, FACTS[f].topic, "%s on every worker", groups->value.text);
        } else if (count == 1 && groups->count > 1) {
            doctor_say(out, CHECK_SAME, FACTS[f].topic, "%s on the %d workers that tell", groups->value.text,
                       groups->count);
        } else if (count > 1) {
            Buf text = {0};
            write_difference(model, groups, count, &text);
            doctor_say(out, FACTS[f].if_differing, FACTS[f].topic, "%s", text.data);
            doctor_advise(out, FACTS[f].cure);
            buf_free(&text);
        }
        free(groups);
    }
}
