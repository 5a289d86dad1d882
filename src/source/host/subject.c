#include "source/subject.h"

#include "base/mem.h"
#include "holdings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has(const JobProcesses *subjects, int pid) {
    for (int i = 0; i < subjects->count; i++)
        if (subjects->items[i].pid == pid)
            return true;
    return false;
}

static void add(JobProcesses *subjects, const char *root, int pid) {
    ProcessStat stat;
    if (has(subjects, pid) || !procfs_process(root, pid, &stat))
        return;
    Lineage lineage;
    lineage_start(&lineage, root, pid);
    lineage_read(&lineage, root, pid);
    JobProcess *subject = APPEND(subjects->items, subjects->count);
    // Ranks that were started by hand have no process in common, only the port where they meet.
    *subject =
        (JobProcess){.pid = pid,
                     .job = lineage.ranked && lineage.rendezvous_port ? -lineage.rendezvous_port : lineage.root.pid,
                     .uid = procfs_uid(root, pid),
                     .started_s = stat.started_s,
                     .serving = lineage.server != NULL,
                     .suspended = stat.state == 'T'};
    TEXT_SET(subject->command, *lineage.root.safe_command ? lineage.root.safe_command : lineage.root.name);
    // The server's name can be in a folder's, which is left out, and advice depends on it.
    if (lineage.server && !strcasestr(subject->command, lineage.server))
        TEXT_APPEND(subject->command, " [%s]", lineage.server);
}

static bool add_holders(JobProcesses *subjects, const char *root, Error *error) {
    Chips chips = {0};
    Owners owners;
    chips_find(&chips, root);
    if (!chips_check_limit(&chips, error)) {
        free(chips.devices);
        return false;
    }
    owners_init(&owners, root, &chips);
    owners_tick(&owners, true);
    while (owners_step(&owners)) {
    }
    for (int i = 0; i < chips.device_count; i++)
        if (chips.devices[i].pid)
            add(subjects, root, chips.devices[i].pid);
    subjects->has_chips = chips.device_count > 0;
    subjects->all_seen = owners.scan == SCAN_COMPLETE;
    owners_free(&owners);
    free(chips.devices);
    return true;
}

static void keep_job(JobProcesses *subjects, int job) {
    for (int i = subjects->count - 1; i >= 0; i--)
        if (subjects->items[i].job != job)
            REMOVE(subjects->items, subjects->count, i);
}

// A job goes by the pid of its first process, which may leave the TPU to another.
static int place_of(const JobProcesses *subjects, int pid) {
    int found = -1;
    for (int i = subjects->count - 1; i >= 0; i--) {
        if (subjects->items[i].pid == pid)
            return i;
        found = subjects->items[i].job == pid ? i : found;
    }
    return found;
}

bool subjects_find(JobProcesses *subjects, const char *root, int pid, Error *error) {
    *subjects = (JobProcesses){0};
    if (!add_holders(subjects, root, error))
        return false;
    if (!pid)
        return true;
    if (place_of(subjects, pid) < 0)
        add(subjects, root, pid);
    int place = place_of(subjects, pid);
    if (place < 0)
        return FAIL(error, "there is no process %d", pid);
    JobProcess chosen = subjects->items[place];
    subjects->items[place] = subjects->items[0];
    subjects->items[0] = chosen;
    keep_job(subjects, chosen.job);
    return true;
}

static uid_t user_behind_sudo(void) {
    int64_t uid;
    return !getuid() && text_to_integer(text_env("SUDO_UID"), &uid) ? (uid_t)uid : getuid();
}

// The job of all those with this uid, or of all for NO_UID. 0 for none or several.
static int only_job(const JobProcesses *subjects, uid_t uid) {
    int job = 0;
    for (const JobProcess *subject = subjects->items; subject < subjects->items + subjects->count; subject++)
        if (uid == NO_UID || subject->uid == uid) {
            if (job && job != subject->job)
                return 0;
            job = subject->job;
        }
    return job;
}

bool subjects_keep_one_job(JobProcesses *subjects, Error *error) {
    if (!subjects->count)
        return FAIL(error, "%s; name a process with --pid",
                    !subjects->has_chips ? "this host has no TPU chips, so no job holds one"
                    : subjects->all_seen ? "no job holds a TPU"
                                         : "no job is seen to hold a TPU. Another user's takes sudo, and one outside "
                                           "this container cannot be seen");
    int job = only_job(subjects, NO_UID) ? only_job(subjects, NO_UID) : only_job(subjects, user_behind_sudo());
    if (job) {
        keep_job(subjects, job);
        return true;
    }
    error_set(error, "several jobs hold TPUs; choose one with");
    for (int i = 0; i < subjects->count; i++)
        if (!i || subjects->items[i].job != subjects->items[i - 1].job)
            TEXT_APPEND(error->text, "%s --pid %d (%.40s)", i ? " or" : "", subjects->items[i].pid,
                        subjects->items[i].command);
    return false;
}

bool subject_listens(const JobProcess *subject, const char *root, int port, bool *hidden) {
    return listeners_all_among(root, &subject->pid, 1, port, hidden);
}
