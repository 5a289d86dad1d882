// `tputop history stop` signals the running history, waits for it to end, and says whether it wrote everything.
#include "commands.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#define LONGEST_WAIT_MS (35 * SECOND_MS)
#define POLL_MS 20

// Returns false if the process still holds the lock after the longest wait.
static bool wait_for_release_of_lock(const Folder *folder, pid_t pid) {
    int64_t until_ms = clock_steady_ms() + LONGEST_WAIT_MS;
    while (folder_keeper_status(folder).pid == pid) {
        if (clock_steady_ms() >= until_ms)
            return false;
        poll(NULL, 0, POLL_MS);
    }
    return true;
}

// Gives the exit status.
static int report_how_it_ended(const Folder *folder, pid_t pid) {
    KeeperStatus ended = folder_keeper_status(folder);
    error_print("stopped the history; what it holds stays in %s", folder->path);
    // A status that another process wrote says nothing about this one.
    if (ended.written_by != pid)
        return EXIT_OK;
    if (!ended.closed) {
        error_print("the history may be incomplete: it ended before its last file was closed");
        return EXIT_FAILED;
    }
    return ended.incomplete ? command_fail(&ended.message) : EXIT_OK;
}

int command_history_stop(const Folder *folder) {
    KeeperStatus status = folder_keeper_status(folder);
    if (!status.running) {
        error_print("the history is not running");
        return EXIT_OK;
    }
    // The kernel names the lock's holder, so this is never a pid that has been reused.
    pid_t pid = status.pid;
    if (pid == 0) {
        error_print("cannot stop the history: it runs in another container, or on another machine of this name");
        return EXIT_FAILED;
    }
    if (kill(pid, SIGTERM) != 0 && errno != ESRCH) {
        error_print("cannot stop the history: %s", strerror(errno));
        return EXIT_FAILED;
    }
    // A process that is suspended cannot act on SIGTERM.
    kill(pid, SIGCONT);
    if (!wait_for_release_of_lock(folder, pid)) {
        error_print("the history, pid %d, has not stopped: its disk may be hung", pid);
        return EXIT_FAILED;
    }
    return report_how_it_ended(folder, pid);
}
