#include "jobs.h"

#include "base/mem.h"
#include "devices.h"
#include "groups.h"
#include "hidden.h"
#include "ports.h"
#include "probe.h"

#define THRIFTY_RUNTIMES 3

static bool is_holder(const LocalHost *local, int pid) {
    for (int i = 0; i < local->holdings.count; i++)
        if (local->holdings.items[i].process.pid == pid)
            return true;
    return false;
}

static void read_root(LocalHost *local, LiveJob *job) {
    int64_t now_ms = clock_steady_ms();
    if (job->root_gone || now_ms - job->root_read_ms < (job->root_cpu_pct.quality ? LOCAL_READ_MS : SECOND_MS / 2))
        return;
    ProcessStat stat;
    if (!procfs_process(local->root, job->root.pid, &stat) || stat.started_s != job->root.started_s) {
        job->root_gone = local->jobs_due = true;
        job->root_cpu_pct = job->root_memory_mib = (Value){0};
        return;
    }
    job->root_cpu_pct = value_of(percent_of_core(stat.cpu_s - job->root_cpu_s, job->root_read_ms, now_ms));
    job->root_memory_mib = value_of(stat.memory_mib);
    job->root_cpu_s = stat.cpu_s;
    job->root_read_ms = now_ms;
}

static void read_roots(LocalHost *local) {
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        ProcessStat stat;
        if (job->ended_ms)
            continue;
        if (job->root.pid && !is_holder(local, job->root.pid))
            read_root(local, job);
        if (job->hidden && *job->job.name) {
            bool lives = procfs_process(local->root, job->job.pid, &stat);
            job->job.stopped = lives && stat.state == 'T';
            local->survey_due |= !lives;
            TEXT_SET(job->job.name, lives ? stat.name : "");
        }
    }
}

void node_tick_jobs(Node *node) {
    LocalHost *local = node->local;
    live_jobs_sweep(&local->jobs, node->polling->tick_ms);
    read_roots(local);
    local->survey_due |= local->unexplained && node->polling->tick_ms >= local->survey_ms;
}

static uint64_t digest(uint64_t so_far, int first, int second) {
    const uint64_t prime = 1000003;
    return (so_far * prime + (unsigned)first) * prime + (unsigned)second;
}

static void look_for_changes(Node *node) {
    LocalHost *local = node->local;
    uint64_t survey_digest = digest(1, local->holdings.changes + local->owners.changes, local->owners.openings);
    uint64_t job_digest = digest(1, (int)local->owners.scan, owners_settled(&local->owners));
    for (int i = 0; i < node->runtime_count; i++) {
        const Runtime *runtime = node->runtimes[i];
        survey_digest = digest(survey_digest, runtime->jobs, runtime->connections);
        job_digest = digest(job_digest, runtime->device_count, runtime->present);
        job_digest = digest(job_digest, runtime->round_done, !runtime->source.answered_ms);
    }
    for (int i = 0; i < node->scrape_count; i++)
        survey_digest = digest(survey_digest, node->scrapes[i]->is_loader, 0);
    bool facts = false;
    for (int i = 0; i < local->holdings.count; i++)
        facts |= holding_take_facts(&local->holdings.items[i]);
    if (facts || survey_digest != local->survey_digest) {
        local->survey_due = true;
        local->surveys = 0;
    }
    local->jobs_due |= local->survey_due || job_digest != local->job_digest;
    local->survey_digest = survey_digest;
    local->job_digest = job_digest;
}

static void share_the_pace(Node *node) {
    int answering = 0;
    for (int i = 0; i < node->runtime_count; i++)
        answering += node->runtimes[i]->present;
    for (int i = 0; i < node->runtime_count; i++)
        node->runtimes[i]->thrifty = answering >= THRIFTY_RUNTIMES;
}

void node_follow_jobs(Node *node) {
    LocalHost *local = node->local;
    look_for_changes(node);
    for (int i = 0; i < local->jobs.count; i++) {
        LiveJob *job = local->jobs.items[i];
        user_take(&job->user_lookup, job->job.user, sizeof job->job.user);
    }
    if (!local->jobs_due || local->owners.scan == SCAN_PENDING || holdings_facts_imminent(&local->holdings))
        return;
    bool had_jobs = live_jobs_count(&local->jobs) > 0;
    node_count_devices(node);
    if (local->survey_due)
        node_survey(node);
    for (int i = 0; i < node->runtime_count; i++)
        node_tie_by_socket(node, i);
    node_group_holders(node);
    if (node_tie_by_count(node)) {
        node_group_holders(node);
        node_tie_by_count(node);
    }
    node_choose_ports(node);
    node_follow_hidden_jobs(node);
    share_the_pace(node);
    if (had_jobs && !live_jobs_count(&local->jobs))
        node->job_ended_ms = node->polling->tick_ms;
    local->surveyed = true;
    local->jobs_due = local->survey_due = false;
    read_roots(local);
}
