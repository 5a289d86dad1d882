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

static int count_role(const Outputs *outputs, Role role) {
    int count = 0;
    for (int i = 0; i < outputs->count; i++)
        count += outputs->items[i].speaker.role == role;
    return count;
}

static void add(Outputs *outputs, const Speaker *speaker) {
    followed_add(outputs, speaker, FIRST_CHIPLESS_ID + outputs->chipless_ids++);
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
static void take_driver_log(Outputs *outputs, const Host *host, Speaker *speaker, const char *name) {
    int64_t pid;
    struct stat status;
    speaker->driver_log = procfs_path(speaker->root.text, "/tmp/tpu_logs/%s", name);
    if (!text_starts(name, "tpu_driver.") || !strstr(name, ".INFO.") ||
        !text_to_integer(strrchr(name, '.') + 1, &pid) || pid <= 1 || pid > INT32_MAX ||
        lstat(speaker->driver_log.text, &status) != 0 || !S_ISREG(status.st_mode) ||
        clock_wall_ms() - status.st_mtime * 1000 > FRESH_MS ||
        count_role(outputs, ROLE_DRIVER_LOG) == DRIVER_LOG_LIMIT || !note_holder(outputs, (int)pid) ||
        is_of_a_job(speaker->root.text, host, (int)pid))
        return;
    speaker->pids[0] = (int)pid;
    speaker->pid_count = 1;
    add(outputs, speaker);
}

static void scout(Outputs *outputs, const Host *host) {
    Speaker speaker = followed_speaker(outputs, ROLE_DRIVER_LOG);
    Path path = procfs_path(speaker.root.text, "/tmp/tpu_logs");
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
        take_driver_log(outputs, host, &speaker, entry->d_name);
    if (folder)
        closedir(folder);
}

static void follow_named(Outputs *outputs) {
    if (count_role(outputs, ROLE_NAMED))
        return;
    for (int i = 0; i < outputs->count; i++)
        if (outputs->items[i].speaker.takes_named)
            return;
    Speaker speaker = followed_speaker(outputs, ROLE_NAMED);
    speaker.takes_named = true;
    speaker.only_new = !outputs->starting;
    add(outputs, &speaker);
}

static bool tells_trouble(const OutputFacts *told) {
    return told->on_cpu || told->found_in_use || told->ending;
}

static bool tells_anything(const Job *job) {
    return tells_trouble(&job->log) || progress_has(job->figures, METRIC_GROUPS);
}

// Behind tee a job's lines are in the command's output too, and would make a second job of it once it has ended.
static void update_command(Outputs *outputs) {
    Followed *command = NULL;
    bool job_tells = false;
    for (Followed *followed = outputs->items; followed < outputs->items + outputs->count; followed++) {
        if (followed->speaker.role == ROLE_COMMAND)
            command = followed;
        if (followed->speaker.role == ROLE_HOLDER && followed->job.wrapped)
            job_tells |= tells_anything(&followed->account.job);
    }
    if (!command || command->speaker.stands_by == job_tells)
        return;
    command->speaker.stands_by = job_tells;
    log_reader_update(command->reader, &command->speaker);
}

void chipless_follow(Outputs *outputs, const Host *host) {
    const SourceOptions *options = outputs->polling->options;
    if (options->log_off)
        return;
    if (options->command_pid && !count_role(outputs, ROLE_COMMAND)) {
        Speaker speaker = followed_speaker(outputs, ROLE_COMMAND);
        speaker.root = (Path){""};
        speaker.pids[speaker.pid_count++] = getpid();
        speaker.pids[speaker.pid_count++] = options->command_pid;
        speaker.takes_named = options->log != NULL;
        add(outputs, &speaker);
    }
    update_command(outputs);
    if (options->log)
        follow_named(outputs);
    for (int i = 0; i < host->process_count; i++)
        note_holder(outputs, host->processes[i].pid);
    for (Followed *followed = outputs->items; followed < outputs->items + outputs->count; followed++)
        followed->done |= followed->speaker.role == ROLE_DRIVER_LOG && host_process(host, followed->speaker.pids[0]);
    if (host->device_count && outputs->polling->tick_ms - outputs->scouted_ms >= SCOUT_MS)
        scout(outputs, host);
}

bool chipless_worth_listing(const Outputs *outputs, const Followed *followed, const Host *host) {
    const Job *job = &followed->account.job;
    Role role = followed->speaker.role;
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
               (job->log.on_cpu || job->log.found_in_use || (job->log.ending && followed->account.gone));
    return tells_anything(job);
}
