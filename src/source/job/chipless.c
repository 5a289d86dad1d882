// A job that finds the TPU in use, runs out of memory at once or falls back to the CPU never shows as a holder.
#include "followed.h"

#include "base/mem.h"
#include "model/progress.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCOUT_MS (3 * SECOND_MS)
#define FRESH_MS MINUTE_MS
#define DRIVER_LOG_LIMIT 8

static int count_role(const Outputs *outputs, TargetRole role) {
    int count = 0;
    for (int i = 0; i < outputs->count; i++)
        count += outputs->items[i].target.role == role;
    return count;
}

static void add(Outputs *outputs, const LogTarget *target) {
    followed_add(outputs, target, FIRST_CHIPLESS_ID + outputs->chipless_ids++);
}

// Returns whether the process is new.
static bool note_holder(Outputs *outputs, int pid) {
    for (int i = 0; i < MIN(outputs->holder_count, PAST_HOLDER_LIMIT); i++)
        if (outputs->holders[i] == pid)
            return false;
    outputs->holders[outputs->holder_count++ % PAST_HOLDER_LIMIT] = pid;
    return true;
}

// A job's loaders may load libtpu too.
static bool is_of_a_job(const char *root, const Host *host, int pid) {
    for (int i = 0; i < host->job_count; i++)
        if (procfs_descends(root, pid, host->jobs[i].pid))
            return true;
    return false;
}

// libtpu names its log tpu_driver.HOST.USER.log.INFO.DATE-TIME.PID.
static void take_driver_log(Outputs *outputs, const Host *host, LogTarget *target, const char *name) {
    int64_t pid;
    struct stat status;
    target->driver_log = procfs_path(target->root.text, "/tmp/tpu_logs/%s", name);
    if (!text_starts(name, "tpu_driver.") || !strstr(name, ".INFO.") ||
        !text_to_integer(strrchr(name, '.') + 1, &pid) || pid <= 1 || pid > INT32_MAX ||
        lstat(target->driver_log.text, &status) != 0 || !S_ISREG(status.st_mode) ||
        clock_wall_ms() - status.st_mtime * 1000 > FRESH_MS ||
        count_role(outputs, ROLE_DRIVER_LOG) == DRIVER_LOG_LIMIT || !note_holder(outputs, (int)pid) ||
        is_of_a_job(target->root.text, host, (int)pid))
        return;
    target->pids[0] = (int)pid;
    target->pid_count = 1;
    add(outputs, target);
}

static void scout(Outputs *outputs, const Host *host) {
    LogTarget target = followed_target(outputs, ROLE_DRIVER_LOG);
    Path path = procfs_path(target.root.text, "/tmp/tpu_logs");
    struct stat status;
    outputs->scouted_ms = outputs->polling->tick_ms;
    // A link could lead to a mount that hangs.
    if (lstat(path.text, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    int64_t folder_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
    if (folder_ms == outputs->folder_ms)
        return;
    outputs->folder_ms = folder_ms;
    DIR *folder = opendir(path.text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        take_driver_log(outputs, host, &target, entry->d_name);
    if (folder)
        closedir(folder);
}

static void follow_named(Outputs *outputs) {
    if (count_role(outputs, ROLE_NAMED))
        return;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].target.takes_named)
            return;
    LogTarget target = followed_target(outputs, ROLE_NAMED);
    target.takes_named = true;
    target.only_new = !outputs->starting;
    add(outputs, &target);
}

static bool tells_trouble(const OutputFacts *told) {
    return told->on_cpu || told->found_in_use || told->ending;
}

static bool tells_anything(const Job *job) {
    return tells_trouble(&job->log) || progress_has(job->figures, METRIC_GROUPS);
}

// Behind tee a job's lines are in the command's output too, and would make a second job of it once it has ended.
static void update_command(Outputs *outputs) {
    FollowedJob *command = NULL;
    bool job_tells = false;
    for (FollowedJob *followed = outputs->items; followed < outputs->items + outputs->count; followed++) {
        if (followed->target.role == ROLE_COMMAND)
            command = followed;
        if (followed->target.role == ROLE_HOLDER && followed->job.wrapped)
            job_tells |= tells_anything(&followed->summary.job);
    }
    if (!command || command->target.stands_by == job_tells)
        return;
    command->target.stands_by = job_tells;
    log_reader_update(command->reader, &command->target);
}

void chipless_follow(Outputs *outputs, const Host *host) {
    const SourceOptions *options = outputs->polling->options;
    if (options->log_off)
        return;
    if (options->command_pid && !count_role(outputs, ROLE_COMMAND)) {
        LogTarget target = followed_target(outputs, ROLE_COMMAND);
        target.root = (Path){""};
        target.pids[target.pid_count++] = getpid();
        target.pids[target.pid_count++] = options->command_pid;
        target.takes_named = options->log != NULL;
        add(outputs, &target);
    }
    update_command(outputs);
    if (options->log)
        follow_named(outputs);
    for (int i = 0; i < host->process_count; i++)
        note_holder(outputs, host->processes[i].pid);
    for (FollowedJob *followed = outputs->items; followed < outputs->items + outputs->count; followed++)
        followed->done |= followed->target.role == ROLE_DRIVER_LOG && host_process(host, followed->target.pids[0]);
    if (host->device_count && outputs->polling->tick_ms - outputs->scouted_ms >= SCOUT_MS)
        scout(outputs, host);
}

bool chipless_worth_listing(const Outputs *outputs, const FollowedJob *followed, const Host *host) {
    const Job *job = &followed->summary.job;
    TargetRole role = followed->target.role;
    for (int i = 0; i < host->job_count; i++) {
        const Job *other = &host->jobs[i];
        bool holds = other->id < FIRST_CHIPLESS_ID;
        if (role == ROLE_COMMAND && holds && other->wrapped)
            return false;
        // A process that has gone cannot be traced to the command or the log that tells the same.
        if (role == ROLE_DRIVER_LOG && !holds && (other->wrapped || outputs->polling->options->log) &&
            tells_trouble(&other->log) && other->log.ending == job->log.ending)
            return false;
    }
    if (role == ROLE_DRIVER_LOG)
        return !followed->done &&
               (job->log.on_cpu || job->log.found_in_use || (job->log.ending && followed->summary.gone));
    return tells_anything(job);
}
