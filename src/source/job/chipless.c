// Follows the jobs that hold no chips. A job that finds the TPU in use, runs out of memory at once or falls back to the
// CPU never shows as a holder, so it is known only from the wrapped command, the file of --log or libtpu's own log.
#include "followed.h"

#include "base/mem.h"
#include "model/progress.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRIVER_LOG_FOLDER "/tmp/tpu_logs"
#define SCAN_MS (3 * SECOND_MS)
#define FRESH_MS MINUTE_MS
#define DRIVER_LOG_LIMIT 8

static int count_role(const JobOutputs *outputs, TargetRole role) {
    int count = 0;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].target.role == role)
            count++;
    return count;
}

int chipless_new_id(JobOutputs *outputs) {
    return FIRST_CHIPLESS_ID + outputs->chipless_id_count++;
}

static bool was_seen(const JobOutputs *outputs, int pid) {
    for (int i = 0; i < MIN(outputs->seen_pid_count, SEEN_PID_LIMIT); i++)
        if (outputs->seen_pids[i] == pid)
            return true;
    return false;
}

static void mark_seen(JobOutputs *outputs, int pid) {
    outputs->seen_pids[outputs->seen_pid_count % SEEN_PID_LIMIT] = pid;
    outputs->seen_pid_count++;
}

// A job's loaders may load libtpu too, and are no jobs of their own.
static bool is_part_of_a_job(const char *root, const Host *host, int pid) {
    for (int i = 0; i < host->job_count; i++)
        if (procfs_descends(root, pid, host->jobs[i].pid))
            return true;
    return false;
}

// libtpu names its log tpu_driver.HOST.USER.log.INFO.DATE-TIME.PID. Returns that pid, or 0 for any other name.
static int pid_in_log_name(const char *name) {
    if (!text_starts(name, "tpu_driver.") || !strstr(name, ".INFO."))
        return 0;
    int64_t pid;
    if (!text_to_integer(strrchr(name, '.') + 1, &pid))
        return 0;
    return pid > 1 && pid <= INT32_MAX ? (int)pid : 0;
}

static bool is_fresh_file(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    return clock_wall_ms() - status.st_mtime * 1000 <= FRESH_MS;
}

// Follows a file of libtpu's folder if it is the fresh log of a process that nothing else accounts for.
static void consider_driver_log(JobOutputs *outputs, const Host *host, const char *name) {
    int pid = pid_in_log_name(name);
    if (!pid || was_seen(outputs, pid))
        return;
    const char *root = sampler_root(outputs->polling->options);
    Path path = procfs_path(root, DRIVER_LOG_FOLDER "/%s", name);
    if (!is_fresh_file(path.text) || count_role(outputs, ROLE_DRIVER_LOG) == DRIVER_LOG_LIMIT)
        return;
    mark_seen(outputs, pid);
    if (is_part_of_a_job(root, host, pid))
        return;
    LogTarget target = followed_target(outputs, ROLE_DRIVER_LOG);
    target.driver_log = path;
    target.pids[0] = pid;
    target.pid_count = 1;
    followed_add(outputs, &target, chipless_new_id(outputs));
}

static void scan_driver_logs(JobOutputs *outputs, const Host *host) {
    outputs->scanned_ms = outputs->polling->tick_ms;
    Path path = procfs_path(sampler_root(outputs->polling->options), DRIVER_LOG_FOLDER);
    struct stat status;
    // A symbolic link is not followed, as it could lead to a mount that hangs.
    if (lstat(path.text, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    int64_t changed_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
    if (changed_ms == outputs->folder_changed_ms)
        return;
    outputs->folder_changed_ms = changed_ms;
    DIR *folder = opendir(path.text);
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        consider_driver_log(outputs, host, entry->d_name);
    closedir(folder);
}

static void follow_driver_logs(JobOutputs *outputs, const Host *host) {
    // A process that holds chips is followed as part of its job, even if it got them only after its log was found.
    for (int i = 0; i < host->process_count; i++)
        if (!was_seen(outputs, host->processes[i].pid))
            mark_seen(outputs, host->processes[i].pid);
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        if (followed->target.role == ROLE_DRIVER_LOG && host_process(host, followed->target.pids[0]))
            followed->done = true;
    }
    if (host->device_count && outputs->polling->tick_ms - outputs->scanned_ms >= SCAN_MS)
        scan_driver_logs(outputs, host);
}

// Follows the file of --log by itself, unless some job takes it.
static void follow_named_log(JobOutputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].target.takes_named)
            return;
    LogTarget target = followed_target(outputs, ROLE_NAMED);
    target.takes_named = true;
    target.only_new = !outputs->starting;
    followed_add(outputs, &target, chipless_new_id(outputs));
}

static void follow_command(JobOutputs *outputs) {
    const SourceOptions *options = outputs->polling->options;
    LogTarget target = followed_target(outputs, ROLE_COMMAND);
    target.root = (Path){""};
    target.pids[0] = getpid();
    target.pids[1] = options->command_pid;
    target.pid_count = 2;
    target.takes_named = options->log != NULL;
    followed_add(outputs, &target, chipless_new_id(outputs));
}

static bool reports_trouble(const OutputFacts *log) {
    return log->on_cpu || log->found_in_use || log->ending;
}

static bool reports_anything(const Job *job) {
    return reports_trouble(&job->log) || progress_has(job->figures, METRIC_GROUPS);
}

// Makes the command's reader stand by while one of the command's jobs reports. Behind tee a job's lines are in the
// command's output too, and would make a second job of it once it has ended.
static void update_command_standby(JobOutputs *outputs) {
    FollowedJob *command = NULL;
    bool its_job_reports = false;
    for (int i = 0; i < outputs->count; i++) {
        FollowedJob *followed = &outputs->items[i];
        if (followed->target.role == ROLE_COMMAND)
            command = followed;
        if (followed->target.role == ROLE_HOLDER && followed->job.wrapped)
            its_job_reports |= reports_anything(&followed->summary.job);
    }
    if (!command || command->target.stands_by == its_job_reports)
        return;
    command->target.stands_by = its_job_reports;
    log_reader_update(command->reader, &command->target);
}

void chipless_follow(JobOutputs *outputs, const Host *host) {
    const SourceOptions *options = outputs->polling->options;
    if (options->log_off)
        return;
    if (options->command_pid && !count_role(outputs, ROLE_COMMAND))
        follow_command(outputs);
    update_command_standby(outputs);
    if (options->log)
        follow_named_log(outputs);
    follow_driver_logs(outputs, host);
}

static bool holds_chips(const Job *job) {
    return job->id < FIRST_CHIPLESS_ID;
}

static bool command_holds_chips(const Host *host) {
    for (int i = 0; i < host->job_count; i++)
        if (holds_chips(&host->jobs[i]) && host->jobs[i].wrapped)
            return true;
    return false;
}

// Whether the wrapped command or the file of --log reports the same trouble as this driver's log. A process that has
// gone cannot be traced to either, so they are taken for one job.
static bool is_reported_already(const JobOutputs *outputs, const Job *job, const Host *host) {
    for (int i = 0; i < host->job_count; i++) {
        const Job *other = &host->jobs[i];
        bool may_be_same_job = !holds_chips(other) && (other->wrapped || outputs->polling->options->log);
        if (may_be_same_job && reports_trouble(&other->log) && other->log.ending == job->log.ending)
            return true;
    }
    return false;
}

static bool driver_log_worth_listing(const JobOutputs *outputs, const FollowedJob *followed, const Host *host) {
    const Job *job = &followed->summary.job;
    if (followed->done || is_reported_already(outputs, job, host))
        return false;
    bool has_died = job->log.ending && followed->summary.gone;
    return job->log.on_cpu || job->log.found_in_use || has_died;
}

bool chipless_worth_listing(const JobOutputs *outputs, const FollowedJob *followed, const Host *host) {
    if (followed->target.role == ROLE_DRIVER_LOG)
        return driver_log_worth_listing(outputs, followed, host);
    if (followed->target.role == ROLE_COMMAND && command_holds_chips(host))
        return false;
    return reports_anything(&followed->summary.job);
}
