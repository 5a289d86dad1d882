// Rules that foretell when the host's memory, a cgroup's memory or a disk will run out.
#include "rule.h"

// With less than this free, memory or a disk is low. A raised finding holds up to RAISED_SLACK_PCT more.
#define LOW_MEMORY_PCT 10
#define LOW_DISK_PCT 5
#define RAISED_SLACK_PCT 2
// An end that is further off than this is not foretold. A raised finding holds for twice as far.
#define HORIZON_MINUTES 60
// A job fills its buffers and caches at first, so nothing is foretold from that.
#define START_UP_MINUTES 10
// With this much free, a disk that was nearly full has been cleared.
#define ROOMY_PCT 40
// The size of some file systems varies by up to this share.
#define SIZE_TOLERANCE 0.01
// Both findings give the capacity's size as their first value.
#define TOTAL_VALUE_INDEX 0

// The spans over which a drain is looked for, in this order.
static const struct {
    int third;   // of the span, in minutes
    int horizon; // how many minutes ahead it is believed; with 0, it only measures what is already low
} SPANS[] = {
    {5, HORIZON_MINUTES}, {10, HORIZON_MINUTES}, {20, HORIZON_MINUTES}, {36, HORIZON_MINUTES}, {3, 12}, {2, 0}, {1, 0}};

// One capacity, and what is found out about it.
typedef struct {
    int host;
    const Capacity *capacity;
    const CapacityTrend *trend;
    bool raised; // the current finding is about this capacity
    bool low;
    CapacityDrain drain;
    double left_minutes; // infinite without a drain
} CapacityRisk;

static const Job *job_of(const Host *host, int pid) {
    const Process *process = host_process(host, pid);
    return process ? host_job(host, process->job) : NULL;
}

// The run time of the job that uses the capacity, or else of the host's youngest job. It is infinite without a job.
static double job_minutes(const Model *model, const CapacityRisk *risk) {
    const Host *host = &model->now.hosts[risk->host];
    const Job *user = job_of(host, risk->capacity->pid);
    double seconds = INFINITY;
    for (int i = 0; i < host->job_count; i++) {
        const Job *job = &host->jobs[i];
        if (job->track && (!user || job == user))
            seconds = fmin(seconds, model->jobs[job->track - 1].record.run_s);
    }
    return seconds / 60;
}

static int horizon_minutes(const CapacityRisk *risk, int span) {
    if (risk->raised && SPANS[span].horizon)
        return 2 * HORIZON_MINUTES;
    return SPANS[span].horizon;
}

// Takes the first span whose drain foretells an end soon, or with `any_drain` the first that has a drain at all.
static bool search_spans(const Model *model, CapacityRisk *risk, bool any_drain, bool may_be_unsteady) {
    double minutes_since_start_up = risk->raised ? INFINITY : job_minutes(model, risk) - START_UP_MINUTES;
    for (int span = 0; span < COUNT_OF(SPANS); span++) {
        CapacityDrain drain =
            drain_over(risk->trend, risk->capacity->total_mib.number, SPANS[span].third, may_be_unsteady);
        if (!drain.minutes)
            continue;
        double left_minutes = risk->capacity->free_mib.number * drain.minutes / drain.lost_mib;
        bool foretells_end = drain.minutes < minutes_since_start_up && left_minutes <= horizon_minutes(risk, span);
        if (any_drain || foretells_end) {
            risk->drain = drain;
            risk->left_minutes = left_minutes;
            return true;
        }
    }
    return false;
}

// Only a steady drain raises a finding, but an unsteady one keeps it raised.
static bool find_drain(const Model *model, CapacityRisk *risk, bool any_drain) {
    if (search_spans(model, risk, any_drain, false))
        return true;
    return risk->raised && search_spans(model, risk, any_drain, true);
}

// The margin by which a raised finding outlasts its threshold, as a percentage of the capacity.
static double slack_pct(const CapacityRisk *risk) {
    return risk->raised ? RAISED_SLACK_PCT : 0;
}

static double mib_of(const CapacityRisk *risk, double pct) {
    return risk->capacity->total_mib.number * pct / 100;
}

static bool memory_at_risk(const Model *model, CapacityRisk *risk) {
    double low_mib = mib_of(risk, LOW_MEMORY_PCT + slack_pct(risk));
    // It must have been low two minutes ago too, since a job may fill its memory in one go and then stay there.
    bool was_low = risk->trend->whole >= 2 && trend_range(risk->trend, 2).most_mib < low_mib;
    risk->low = was_low && risk->capacity->free_mib.number < low_mib;
    return find_drain(model, risk, risk->low);
}

// Whether the disk was low within the horizon, and had about as much free before that as it has now. If so, no room
// has been made, and the next save will nearly fill it again.
static bool will_be_low_again(const CapacityRisk *risk, double low_mib) {
    const CapacityTrend *trend = risk->trend;
    int oldest = MIN(trend->whole, HORIZON_MINUTES);
    double about_as_much_mib = risk->capacity->free_mib.number - mib_of(risk, slack_pct(risk));
    bool was_low_since = false;
    for (int back = 0; back <= oldest; back++) {
        FreeRange range = trend_range(trend, back);
        was_low_since |= range.least_mib < low_mib;
        if (was_low_since && back > 0 && range.most_mib >= about_as_much_mib)
            return true;
    }
    return false;
}

static bool disk_at_risk(const Model *model, CapacityRisk *risk) {
    double low_mib = mib_of(risk, LOW_DISK_PCT + slack_pct(risk));
    risk->low = risk->capacity->free_mib.number < low_mib;
    if (find_drain(model, risk, false) || risk->low)
        return true;
    // A disk that each save nearly fills stays at risk between saves, until room is made.
    return risk->raised && capacity_free_pct(risk->capacity) < ROOMY_PCT && will_be_low_again(risk, low_mib);
}

static bool is_worse(const CapacityRisk *a, const CapacityRisk *b) {
    if (a->low != b->low)
        return a->low;
    if (a->raised != b->raised)
        return a->raised;
    if (a->left_minutes != b->left_minutes)
        return a->left_minutes < b->left_minutes;
    return capacity_free_pct(a->capacity) < capacity_free_pct(b->capacity);
}

// A finding keeps no name, so a capacity is known again by its size.
static bool finding_is_about(const Finding *finding, const Capacity *capacity) {
    return finding && fabs(finding->values[TOTAL_VALUE_INDEX].number / capacity->total_mib.number - 1) < SIZE_TOLERANCE;
}

// Finds the disk, or else the memory, that is most at risk on any host. Returns false if none is.
static bool find_worst(const RuleInput *input, bool of_disks, CapacityRisk *worst) {
    const Model *model = input->model;
    bool found = false;
    for (int h = 0; h < model->now.host_count; h++)
        for (int i = 0; i < model->now.hosts[h].capacity_count; i++) {
            const Capacity *capacity = &model->now.hosts[h].capacities[i];
            bool is_disk = capacity->kind == CAPACITY_DISK;
            if (capacity->kind == CAPACITY_UNKNOWN || is_disk != of_disks)
                continue;
            const CapacityTrend *trend = trend_find(model->tracks[h].trends, model->tracks[h].trend_count, capacity);
            if (!trend || isnan(capacity_free_pct(capacity)))
                continue;
            CapacityRisk risk = {.host = h,
                                 .capacity = capacity,
                                 .trend = trend,
                                 .raised = finding_is_about(input->raised, capacity),
                                 .left_minutes = INFINITY};
            bool is_at_risk = is_disk ? disk_at_risk(model, &risk) : memory_at_risk(model, &risk);
            if (is_at_risk && (!found || is_worse(&risk, worst))) {
                *worst = risk;
                found = true;
            }
        }
    return found;
}

static ShortText spell_mib(double mib) {
    return units_bytes(mib * MIB);
}

static ShortText time_left(const CapacityRisk *risk) {
    if (risk->left_minutes < 1)
        return text_short("within a minute");
    return text_short("in about %s", units_age(60 * round(risk->left_minutes)).text);
}

// Writes what both findings say. The evidence must already begin with the capacity's name, and `pid` is the process
// that the finding is about.
static void describe(const RuleInput *input, const CapacityRisk *risk, int pid, Finding *claim) {
    const Capacity *capacity = risk->capacity;
    const Job *job = job_of(&input->model->now.hosts[risk->host], pid);
    finding_add_host(claim, risk->host);
    claim->pid = job ? job->pid : 0;
    finding_add_value(claim, "total_mib", capacity->total_mib.number);
    finding_add_value(claim, "free_mib", capacity->free_mib.number);
    finding_add_value(claim, "free_pct", capacity_free_pct(capacity));
    finding_add_value(claim, "left_s", risk->drain.minutes ? round(60 * risk->left_minutes) : NAN);
    TEXT_APPEND(claim->evidence, " has %s of %s free.", spell_mib(capacity->free_mib.number).text,
                spell_mib(capacity->total_mib.number).text);
    if (risk->drain.minutes)
        TEXT_APPEND(claim->evidence, " It lost %s in the last %s.", spell_mib(risk->drain.lost_mib).text,
                    units_duration(60 * risk->drain.minutes).text);
}

static void name_grower(const GrowingProcess *grower, Finding *claim) {
    ShortText others = grower->count > 1 ? text_short(" and %d like it", grower->count - 1) : (ShortText){""};
    const char *verb = grower->count > 1 ? "grow" : "grows";
    TEXT_APPEND(claim->summary, ": %s (pid %d)%s %s", grower->name, grower->pid, others.text, verb);
    TEXT_APPEND(claim->evidence, " Pid %d%s %s by %s a minute.", grower->pid, others.text, verb,
                spell_mib(grower->mib_a_minute.number).text);
}

Judgement judge_host_memory(const RuleInput *input, Finding *claim) {
    CapacityRisk risk = {0};
    if (!find_worst(input, false, &risk))
        return CLEAR;
    const Capacity *capacity = risk.capacity;
    const GrowingProcess *grower = &capacity->grower;
    bool is_cgroup = capacity->kind == CAPACITY_CGROUP;
    // A process is named only if its growth explains a third of the loss.
    bool blames_grower = value_or_nan(grower->mib_a_minute) * risk.drain.minutes >= risk.drain.lost_mib / 3;
    bool blames_a_job = blames_grower && job_of(&input->model->now.hosts[risk.host], grower->pid);
    TEXT_FORMAT(claim->summary, "%s will likely run out %s", is_cgroup ? "The cgroup's memory" : "Host memory",
                time_left(&risk).text);
    TEXT_FORMAT(claim->evidence, "%s%s", is_cgroup ? "The cgroup " : "The host", capacity->name);
    describe(input, &risk, blames_a_job ? grower->pid : capacity->pid, claim);
    finding_add_value(claim, "growing_pid", blames_grower ? (double)grower->pid : NAN);
    TEXT_APPEND(claim->evidence, " Page cache counts as free.");
    if (blames_grower)
        name_grower(grower, claim);
    else
        TEXT_APPEND(claim->evidence, " No one process is seen to grow that fast; files in /dev/shm count too.");
    finding_add_step(claim, "Save a checkpoint now: when memory runs out, the kernel kills a process without warning.");
    finding_add_step(claim, "Look for what is kept at each step: a list of arrays or metrics, or a dataset's cache.");
    finding_add_step(claim, "Use fewer loader workers, and smaller shuffle and prefetch buffers.");
    if (is_cgroup)
        finding_add_step(claim, "Raise the limit: resources.limits.memory in Kubernetes, or --memory in Docker.");
    return HOLDS;
}

Judgement judge_disk_space(const RuleInput *input, Finding *claim) {
    CapacityRisk risk = {0};
    if (!find_worst(input, true, &risk))
        return CLEAR;
    const Capacity *disk = risk.capacity;
    double least_mib = drain_least_free(risk.trend, 0, HORIZON_MINUTES + 1);
    // That a disk is low, or was, is a fact. That it will be full is a forecast.
    claim->confirmed = risk.low || !risk.drain.minutes;
    if (risk.drain.minutes && disk->free_mib.number > 0)
        TEXT_FORMAT(claim->summary, "Disk %s will likely be full %s", disk->name, time_left(&risk).text);
    else if (risk.low)
        TEXT_FORMAT(claim->summary, "Disk %s has only %s free", disk->name, spell_mib(disk->free_mib.number).text);
    else
        TEXT_FORMAT(claim->summary, "Disk %s was down to %s free within the last hour", disk->name,
                    spell_mib(least_mib).text);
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
