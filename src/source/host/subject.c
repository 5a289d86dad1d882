#include "source/subject.h"

#include "base/mem.h"
#include "lineage.h"
#include "listeners.h"
#include "owners.h"
#include "place.h"
#include "slice_role.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOT_FOUND (-1)

static int place_of_pid(const JobProcesses *subjects, int pid) {
    for (int i = 0; i < subjects->count; i++)
        if (subjects->items[i].pid == pid)
            return i;
    return NOT_FOUND;
}

// A user knows a job by the pid of its first process, which may leave the TPU to another.
static int place_of_pid_or_job(const JobProcesses *subjects, int pid) {
    int place = place_of_pid(subjects, pid);
    for (int i = 0; i < subjects->count && place == NOT_FOUND; i++)
        if (subjects->items[i].job == pid)
            place = i;
    return place;
}

// Ranks that were started by hand have no process in common, only the port where they meet. That is made negative, so
// that it is never taken for a pid.
static int job_number(const Lineage *lineage) {
    return lineage->ranked && lineage->rendezvous_port ? -lineage->rendezvous_port : lineage->root.pid;
}

// It adds nothing for a process that is listed already, or has ended.
static void add_process(JobProcesses *subjects, const char *root, int pid) {
    ProcessStat stat;
    if (place_of_pid(subjects, pid) != NOT_FOUND || !procfs_process(root, pid, &stat))
        return;
    Lineage lineage;
    lineage_start(&lineage, root, pid);
    lineage_read(&lineage, root, pid);
    JobProcess *subject = APPEND(subjects->items, subjects->count);
    *subject = (JobProcess){.pid = pid,
                            .job = job_number(&lineage),
                            .uid = procfs_uid(root, pid),
                            .started_s = stat.started_s,
                            .serving = lineage.server != NULL,
                            .suspended = procfs_is_suspended(&stat)};
    TEXT_SET(subject->command, *lineage.root.safe_command ? lineage.root.safe_command : lineage.root.name);
    // Advice depends on the server's name, which may have stood only in a folder that the safe command leaves out.
    if (lineage.server && !strcasestr(subject->command, lineage.server))
        TEXT_APPEND(subject->command, " [%s]", lineage.server);
}

static bool add_holders(JobProcesses *subjects, const char *root, Error *error) {
    Chips chips;
    chips_find(&chips, root);
    if (!chips_check_limit(&chips, error)) {
        free(chips.devices);
        return false;
    }
    Owners owners;
    owners_init(&owners, root, &chips);
    owners_tick(&owners, true);
    owners_finish_search(&owners);
    for (int i = 0; i < chips.device_count; i++)
        if (chips.devices[i].pid)
            add_process(subjects, root, chips.devices[i].pid);
    subjects->has_chips = chips.device_count > 0;
    subjects->all_seen = owners.scan == SCAN_COMPLETE;
    owners_free(&owners);
    free(chips.devices);
    return true;
}

static void keep_only_job(JobProcesses *subjects, int job) {
    for (int i = subjects->count - 1; i >= 0; i--)
        if (subjects->items[i].job != job)
            REMOVE(subjects->items, subjects->count, i);
}

bool subjects_find(JobProcesses *subjects, const char *root, int pid, Error *error) {
    *subjects = (JobProcesses){0};
    if (!add_holders(subjects, root, error))
        return false;
    if (!pid)
        return true;
    if (place_of_pid_or_job(subjects, pid) == NOT_FOUND)
        add_process(subjects, root, pid);
    int place = place_of_pid_or_job(subjects, pid);
    if (place == NOT_FOUND)
        return FAIL(error, "there is no process %d", pid);
    JobProcess chosen = subjects->items[place];
    subjects->items[place] = subjects->items[0];
    subjects->items[0] = chosen;
    keep_only_job(subjects, chosen.job);
    return true;
}

// Under sudo, it is the user who ran sudo.
static uid_t invoking_user(void) {
    int64_t uid;
    if (getuid() == 0 && text_to_integer(text_env("SUDO_UID"), &uid))
        return (uid_t)uid;
    return getuid();
}

// The one job of this user, or of all users for NO_UID. It is 0 if there is none, or more than one.
static int only_job_of(const JobProcesses *subjects, uid_t uid) {
    int job = 0;
    for (int i = 0; i < subjects->count; i++) {
        const JobProcess *subject = &subjects->items[i];
        if (uid != NO_UID && subject->uid != uid)
            continue;
        if (job && job != subject->job)
            return 0;
        job = subject->job;
    }
    return job;
}

static const char *why_no_job(const JobProcesses *subjects) {
    if (!subjects->has_chips)
        return "this host has no TPU chips, so no job holds one";
    if (subjects->all_seen)
        return "no job holds a TPU";
    return "no job is seen to hold a TPU. Seeing another user's job takes sudo, and a job outside this container "
           "cannot be seen";
}

static void list_choices(const JobProcesses *subjects, Error *error) {
    error_set(error, "several jobs hold TPUs; choose one with");
    for (int i = 0; i < subjects->count; i++) {
        const JobProcess *subject = &subjects->items[i];
        bool starts_job = i == 0 || subject->job != subjects->items[i - 1].job;
        if (starts_job)
            TEXT_APPEND(error->text, "%s --pid %d (%.40s)", i ? " or" : "", subject->pid, subject->command);
    }
}

bool subjects_keep_one_job(JobProcesses *subjects, Error *error) {
    if (!subjects->count)
        return FAIL(error, "%s; name a process with --pid", why_no_job(subjects));
    int job = only_job_of(subjects, NO_UID);
    if (!job)
        job = only_job_of(subjects, invoking_user());
    if (!job) {
        list_choices(subjects, error);
        return false;
    }
    keep_only_job(subjects, job);
    return true;
}

bool subject_listens(const JobProcess *subject, const char *root, int port, bool *hidden) {
    return listeners_all_among(root, &subject->pid, 1, port, hidden);
}

Value subject_worker(const JobProcess *subject, const char *root) {
    Buf environment = {0};
    procfs_environment(root, subject->pid, &environment);
    SliceRole role = slice_role_of(&environment);
    buf_free(&environment);
    return value_good(role.worker) ? role.worker : place_worker(root);
}
