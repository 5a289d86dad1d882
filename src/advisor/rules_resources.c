// Will the host's memory or a disk run out?
#include "rule.h"

#define LOW_MEMORY_PCT 10
#define LOW_DISK_PCT 5
#define RAISED_SLACK_PCT 2
#define HORIZON_MINUTES 60
// A job fills its buffers and caches at first, so nothing is foretold from that.
#define START_UP_MINUTES 10
// With this much free, a disk that was nearly full has been cleared.
#define ROOMY_PCT 40

// Thirds of the spans that are looked at, in minutes, and how far ahead each is believed.
static const struct {
    int third, horizon;
} SPANS[] = {
    {5, HORIZON_MINUTES}, {10, HORIZON_MINUTES}, {20, HORIZON_MINUTES}, {36, HORIZON_MINUTES}, {3, 12}, {2, 0}, {1, 0}};

typedef struct {
    int host;
    const Capacity *capacity;
    const CapacityTrend *trend;
    bool raised; // the finding is about this one
    bool low;
    CapacityDrain drain;
    double left_minutes; // infinite without a drain
} CapacityRisk;

static const Job *job_of(const Host *host, int pid) {
    const Process *process = host_process(host, pid);
    return process ? host_job(host, process->job) : NULL;
}

// Of the job that draws on it, or else of the host's youngest.
static double job_minutes(const Model *model, const CapacityRisk *risk) {
    const Host *host = &model->now.hosts[risk->host];
    const Job *own = job_of(host, risk->capacity->pid);
    double seconds = INFINITY;
    for (const Job *job = host->jobs; job && job < host->jobs + host->job_count; job++)
        if ((!own || job == own) && job->track)
            seconds = fmin(seconds, model->jobs[job->track - 1].record.run_s);
    return seconds / 60;
}

// Takes the first span that foretells its end. Where little is left, any drain does.
static bool find_drain(const Model *model, CapacityRisk *risk, bool any) {
    double settled_minutes = risk->raised ? INFINITY : job_minutes(model, risk) - START_UP_MINUTES;
    for (int lax = 0; lax <= risk->raised; lax++)
        for (int i = 0; i < COUNT_OF(SPANS); i++) {
            CapacityDrain drain = drain_over(risk->trend, risk->capacity->total_mib.number, SPANS[i].third, lax);
            double left = drain.minutes ? risk->capacity->free_mib.number * drain.minutes / drain.lost_mib : NAN;
            int horizon = !risk->raised ? SPANS[i].horizon : SPANS[i].horizon ? 2 * HORIZON_MINUTES : 0;
            if (drain.minutes && (any || (drain.minutes < settled_minutes && left <= horizon))) {
                risk->drain = drain;
                risk->left_minutes = left;
                return true;
            }
        }
    return false;
}

static double mib_at(const CapacityRisk *risk, double pct) {
    return risk->capacity->total_mib.number * (pct + (risk->raised ? RAISED_SLACK_PCT : 0)) / 100;
}

static bool memory_at_risk(const Model *model, CapacityRisk *risk) {
    double low_mib = mib_at(risk, LOW_MEMORY_PCT);
    // For two whole minutes, since a job may fill its memory in one go and then stay there.
    risk->low = risk->capacity->free_mib.number < low_mib && risk->trend->whole >= 2 &&
                trend_range(risk->trend, 2).most_mib < low_mib;
    return find_drain(model, risk, risk->low);
}

// A disk that each save nearly fills stays at risk between saves, until room is made.
static bool disk_at_risk(const Model *model, CapacityRisk *risk) {
    const CapacityTrend *trend = risk->trend;
    double free_mib = risk->capacity->free_mib.number, low_mib = mib_at(risk, LOW_DISK_PCT);
    risk->low = free_mib < low_mib;
    if (find_drain(model, risk, false) || risk->low)
        return true;
    if (!risk->raised || capacity_free_pct(risk->capacity) >= ROOMY_PCT)
        return false;
    int back = 0, oldest = MIN(trend->whole, HORIZON_MINUTES);
    while (back <= oldest && !(trend_range(trend, back).least_mib < low_mib))
        back++;
    for (; back <= oldest; back++)
        if (back && trend_range(trend, back).most_mib >= free_mib - mib_at(risk, 0))
            return true;
    return false;
}

static bool is_worse(const CapacityRisk *a, const CapacityRisk *b) {
    if (a->low != b->low)
        return a->low;
    if (a->raised != b->raised)
        return a->raised;
    return a->left_minutes != b->left_minutes ? a->left_minutes < b->left_minutes
                                              : capacity_free_pct(a->capacity) < capacity_free_pct(b->capacity);
}

enum { VALUE_TOTAL };

static Judgement find_worst(const RuleInput *input, bool disks, CapacityRisk *worst) {
    const Model *model = input->model;
    Judgement judgement = CLEAR;
    for (int h = 0; h < model->now.host_count; h++)
        for (int i = 0; i < model->now.hosts[h].capacity_count; i++) {
            const Capacity *capacity = &model->now.hosts[h].capacities[i];
            const CapacityTrend *trend = trend_find(model->tracks[h].trends, model->tracks[h].trend_count, capacity);
            if (!trend || capacity->kind == CAPACITY_UNKNOWN || disks != (capacity->kind == CAPACITY_DISK))
                continue;
            if (isnan(capacity_free_pct(capacity)))
                continue;
            // Its size tells it from the others. That of some file systems varies a little.
            bool raised = input->raised &&
                          fabs(input->raised->values[VALUE_TOTAL].number / capacity->total_mib.number - 1) < 0.01;
            CapacityRisk risk = {h, capacity, trend, raised, .left_minutes = INFINITY};
            if ((disks ? disk_at_risk : memory_at_risk)(model, &risk) &&
                (judgement != HOLDS || is_worse(&risk, worst))) {
                *worst = risk;
                judgement = HOLDS;
            }
        }
    return judgement;
}

static ShortText mebibytes(double mib) {
    return units_bytes(mib * MIB);
}

static ShortText time_left(const CapacityRisk *risk) {
    return risk->left_minutes < 1 ? text_short("within a minute")
                                  : text_short("in about %s", units_age(60 * round(risk->left_minutes)).text);
}

// What both findings say. `pid` is that of the process that it is about.
static void describe(const RuleInput *input, const CapacityRisk *risk, int pid, Finding *claim) {
    const Capacity *capacity = risk->capacity;
    const Job *job = job_of(&input->model->now.hosts[risk->host], pid);
    finding_add_host(claim, risk->host);
    claim->pid = job ? job->pid : 0;
    finding_add_value(claim, "total_mib", capacity->total_mib.number);
    finding_add_value(claim, "free_mib", capacity->free_mib.number);
    finding_add_value(claim, "free_pct", capacity_free_pct(capacity));
    finding_add_value(claim, "left_s", risk->drain.minutes ? round(60 * risk->left_minutes) : NAN);
    TEXT_APPEND(claim->evidence, " has %s of %s free.", mebibytes(capacity->free_mib.number).text,
                mebibytes(capacity->total_mib.number).text);
    if (risk->drain.minutes)
        TEXT_APPEND(claim->evidence, " It lost %s in the last %s.", mebibytes(risk->drain.lost_mib).text,
                    units_duration(60 * risk->drain.minutes).text);
}

Judgement judge_host_memory(const RuleInput *input, Finding *claim) {
    CapacityRisk risk = {0};
    if (find_worst(input, false, &risk) != HOLDS)
        return CLEAR;
    const Capacity *capacity = risk.capacity;
    const GrowingProcess *grower = &capacity->grower;
    bool limited = capacity->kind == CAPACITY_CGROUP;
    bool named = value_or_nan(grower->mib_a_minute) * risk.drain.minutes >= risk.drain.lost_mib / 3;
    TEXT_FORMAT(claim->summary, "%s will likely run out %s", limited ? "The cgroup's memory" : "Host memory",
                time_left(&risk).text);
    TEXT_FORMAT(claim->evidence, "%s%s", limited ? "The cgroup " : "The host", capacity->name);
    bool holder_grows = named && job_of(&input->model->now.hosts[risk.host], grower->pid);
    describe(input, &risk, holder_grows ? grower->pid : capacity->pid, claim);
    finding_add_value(claim, "growing_pid", named ? (double)grower->pid : NAN);
    TEXT_APPEND(claim->evidence, " Page cache counts as free.");
    if (named) {
        ShortText others = grower->count > 1 ? text_short(" and %d like it", grower->count - 1) : (ShortText){""};
        const char *verb = grower->count > 1 ? "grow" : "grows";
        TEXT_APPEND(claim->summary, ": %s (pid %d)%s %s", grower->name, grower->pid, others.text, verb);
        TEXT_APPEND(claim->evidence, " Pid %d%s %s by %s a minute.", grower->pid, others.text, verb,
                    mebibytes(grower->mib_a_minute.number).text);
    } else {
        TEXT_APPEND(claim->evidence, " No one process is seen to grow that fast; files in /dev/shm count too.");
    }
    finding_add_step(claim, "Save a checkpoint now: when memory runs out, the kernel kills a process without warning.");
    finding_add_step(claim, "Look for what is kept at each step: a list of arrays or metrics, or a dataset's cache.");
    finding_add_step(claim, "Use fewer loader workers, and smaller shuffle and prefetch buffers.");
    if (limited)
        finding_add_step(claim, "Raise the limit: resources.limits.memory in Kubernetes, or --memory in Docker.");
    return HOLDS;
}

Judgement judge_disk_space(const RuleInput *input, Finding *claim) {
    CapacityRisk risk = {0};
    if (find_worst(input, true, &risk) != HOLDS)
        return CLEAR;
    const Capacity *disk = risk.capacity;
    double least_mib = drain_least_free(risk.trend, 0, HORIZON_MINUTES + 1);
    claim->confirmed = risk.low || !risk.drain.minutes;
    if (risk.drain.minutes && disk->free_mib.number > 0)
        TEXT_FORMAT(claim->summary, "Disk %s will likely be full %s", disk->name, time_left(&risk).text);
    else if (risk.low)
        TEXT_FORMAT(claim->summary, "Disk %s has only %s free", disk->name, mebibytes(disk->free_mib.number).text);
    else
        TEXT_FORMAT(claim->summary, "Disk %s was down to %s free within the last hour", disk->name,
                    mebibytes(least_mib).text);
    TEXT_FORMAT(claim->evidence, "The file system at %s", disk->name);
    describe(input, &risk, disk->pid, claim);
    if (disk->pid)
        TEXT_APPEND(claim->evidence, " Pid %d works or writes there.", disk->pid);
    else
        TEXT_APPEND(claim->evidence, " It holds /tmp, where libtpu writes its logs.");
    finding_add_step(claim, "Find what takes the room, and delete what you can: du -xh -d 2 MOUNT | sort -h | tail");
    finding_add_step(claim, "Keep fewer checkpoints, or save them to a bucket.");
    finding_add_step(claim, "Move caches and logs to a larger disk, such as ~/.cache/huggingface and /tmp/tpu_logs.");
    return HOLDS;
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
