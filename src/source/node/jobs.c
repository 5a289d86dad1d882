#include "jobs.h"

#include "devices.h"
#include "groups.h"
#include "hidden.h"
#include "ports.h"
#include "probe.h"

// From so many runtimes on, each is polled less often.
#define THRIFTY_RUNTIMES 3

// Reads the use of a job's root that holds no device, and notices when it has gone.
static void read_root(LocalHost *local, LiveJob *job) {
    int64_t now_ms = clock_steady_ms();
    int64_t rest_ms = job->root_cpu_pct.quality ? LOCAL_READ_MS : LOCAL_REREAD_MS;
    if (job->root_gone || now_ms - job->root_read_ms < rest_ms)
        return;
    ProcessStat stat;
    if (!procfs_process(local->root, job->root.pid, &stat) || stat.started_s != job->root.started_s) {
        job->root_gone = true;
        job->root_cpu_pct = (Value){0};
        job->root_memory_mib = (Value){0};
        local->jobs_due = true;
        return;
    }
    job->root_cpu_pct = value_of(percent_of_core(stat.cpu_s - job->root_cpu_s, job->root_read_ms, now_ms));
    job->root_memory_mib = value_of(stat.memory_mib);
    job->root_cpu_s = stat.cpu_s;
    job->root_read_ms = now_ms;
}

// Reads the process by whose lock a hidden job is known. Once that has gone, the lock must be looked at again.
static void read_lock_process(LocalHost *local, Job *job) {
    ProcessStat stat;
    if (procfs_process(local->root, job->pid, &stat)) {
        job->stopped = procfs_is_suspended(&stat);
        TEXT_SET(job->name, stat.name);
    } else {
        job->stopped = false;
        *job->name = '\0';
        local->survey_due = true;
    }
}

// Reads the processes that stand for jobs and are not read as holders.
static void read_job_processes(LocalHost *local) {
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        if (job->ended_ms)
            continue;
        if (job->root.pid && !holdings_have_pid(&local->holdings, job->root.pid))
            read_root(local, job);
        if (job->hidden && *job->job.name)
            read_lock_process(local, &job->job);
    }
}

void node_tick_jobs(Node *node) {
    LocalHost *local = node->local;
    live_jobs_sweep(&local->jobs, node->polling->tick_ms);
    read_job_processes(local);
    if (local->unexplained && node->polling->tick_ms >= local->survey_ms)
        local->survey_due = true;
}

static void add_to_digest(uint64_t *digest, int number) {
    const uint64_t prime = 1000003;
    *digest = *digest * prime + (unsigned)number;
}

// It changes with whatever may mean that a socket has been opened or closed.
static uint64_t survey_digest_of(const Node *node) {
    const LocalHost *local = node->local;
    uint64_t digest = 1;
    add_to_digest(&digest, local->holdings.changes + local->owners.changes);
    add_to_digest(&digest, local->owners.openings);
    for (int i = 0; i < node->runtime_count; i++) {
        add_to_digest(&digest, node->runtimes[i]->jobs);
        add_to_digest(&digest, node->runtimes[i]->connections);
    }
    for (int i = 0; i < node->scrape_count; i++)
        add_to_digest(&digest, node->scrapes[i]->is_loader);
    return digest;
}

// It changes with whatever else the jobs are worked out from.
static uint64_t job_digest_of(const Node *node) {
    const Owners *owners = &node->local->owners;
    uint64_t digest = 1;
    add_to_digest(&digest, (int)owners->scan);
    add_to_digest(&digest, owners_settled(owners));
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        add_to_digest(&digest, runtime->device_count);
        add_to_digest(&digest, runtime->present);
        add_to_digest(&digest, runtime->round_done);
        add_to_digest(&digest, runtime->source.answered_ms != 0);
    }
    return digest;
}

// Takes in what has been read in the background. Returns whether any of it may bear on a job or its port.
static bool take_facts(LocalHost *local) {
    bool matters = false;
    for (int i = 0; i < local->holdings.count; i++)
        if (holding_take_facts(&local->holdings.items[i]))
            matters = true;
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        user_take(&job->user_lookup, job->job.user, sizeof job->job.user);
    }
    return matters;
}

// Sets `survey_due` and `jobs_due`.
static void look_for_changes(Node *node) {
    LocalHost *local = node->local;
    uint64_t survey_digest = survey_digest_of(node);
    uint64_t job_digest = job_digest_of(node);
    bool has_new_facts = take_facts(local);
    if (has_new_facts || survey_digest != local->survey_digest) {
        local->survey_due = true;
        local->surveys = 0;
    }
    if (local->survey_due || job_digest != local->job_digest)
        local->jobs_due = true;
    local->survey_digest = survey_digest;
    local->job_digest = job_digest;
}

static void set_runtimes_pace(Node *node) {
    int answering = 0;
    for (int i = 0; i < node->runtime_count; i++)
        if (node->runtimes[i]->present)
            answering++;
    for (int i = 0; i < node->runtime_count; i++)
        node->runtimes[i]->one_of_many = answering >= THRIFTY_RUNTIMES;
}

static void work_out_jobs(Node *node) {
    node_count_devices(node);
    if (node->local->survey_due)
        node_survey(node);
    for (int slot = 0; slot < node->runtime_count; slot++)
        node_tie_by_socket(node, slot);
    node_group_holders(node);
    bool has_joined_jobs = node_tie_by_count(node);
    if (has_joined_jobs) {
        node_group_holders(node);
        node_tie_by_count(node);
    }
    node_choose_ports(node);
    node_follow_hidden_jobs(node);
    set_runtimes_pace(node);
}

void node_follow_jobs(Node *node) {
    LocalHost *local = node->local;
    look_for_changes(node);
    if (!local->jobs_due || local->owners.scan == SCAN_PENDING || holdings_facts_imminent(&local->holdings))
        return;
    bool had_jobs = live_jobs_count(&local->jobs) > 0;
    work_out_jobs(node);
    if (had_jobs && !live_jobs_count(&local->jobs))
        node->job_ended_ms = node->polling->tick_ms;
    local->surveyed = true;
    local->survey_due = false;
    local->jobs_due = false;
    read_job_processes(local);
}
