#include "signal_watcher.h"

#include "base/file.h"
#include "base/text.h"
#include "companion.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// A tool that signals processes one by one reaches all of them well within this time.
#define SIGNAL_WAIT_NS 100000000
#define ANSWER_WAIT_MS 2000
#define WATCH_EVERY_MS 100

// What tputop sends to the watcher.
typedef struct {
    int signal_number;  // the signal to answer about, or 0
    pid_t job, sleeper; // the process to watch and the one to wake, or 0
} WatcherRequest;

static bool stays_silent(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 0;
}

// A stop by a signal (T) and a stop by a debugger (t) both count.
static bool is_stopped(pid_t pid) {
    char status[256];
    if (!file_read_short(text_short("/proc/%d/status", pid).text, status, sizeof status))
        return false;
    return strcasestr(status, "\nState:\tT") != NULL;
}

static void watch_until_next_request(int fd, pid_t job, pid_t sleeper) {
    while (stays_silent(fd, WATCH_EVERY_MS))
        if (!is_stopped(job))
            kill(sleeper, SIGCONT);
}

// Every signal is blocked in the watcher, so one that it was sent is still pending.
static void answer_about_signal(int fd, int signal_number) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal_number);
    bool seen = sigtimedwait(&asked, NULL, &(struct timespec){.tv_nsec = SIGNAL_WAIT_NS}) > 0;
    send(fd, &seen, 1, MSG_NOSIGNAL);
}

static _Noreturn void become_watcher(int fd, char **argv, char **command) {
    // Only tputop's words are wiped, so that `pkill -f train.py` reaches the watcher as it does the job.
    for (char **word = argv; word < command; word++)
        memset(*word, ' ', strlen(*word));
    companion_close_all_but(&fd, 1);
    WatcherRequest request;
    while (read(fd, &request, sizeof request) == sizeof request) {
        if (request.signal_number)
            answer_about_signal(fd, request.signal_number);
        if (request.job)
            watch_until_next_request(fd, request.job, request.sleeper);
    }
    _exit(0);
}

SignalWatcher signal_watcher_start(char **argv, char **command) {
    int fd;
    pid_t pid = companion_fork("signal-witness", &fd);
    if (pid == 0)
        become_watcher(fd, argv, command);
    return (SignalWatcher){.pid = pid, .fd = fd};
}

static bool send_request(const SignalWatcher *watcher, WatcherRequest request) {
    return send(watcher->fd, &request, sizeof request, MSG_NOSIGNAL) == sizeof request;
}

bool signal_watcher_saw(const SignalWatcher *watcher, int signal_number) {
    char seen;
    // An answer that came too late for an earlier question is thrown away.
    while (recv(watcher->fd, &seen, 1, MSG_DONTWAIT) == 1)
        continue;
    if (!send_request(watcher, (WatcherRequest){.signal_number = signal_number}))
        return false;
    if (stays_silent(watcher->fd, ANSWER_WAIT_MS))
        return false;
    return recv(watcher->fd, &seen, 1, MSG_DONTWAIT) == 1 && seen;
}

void signal_watcher_watch(const SignalWatcher *watcher, pid_t job, pid_t sleeper) {
    send_request(watcher, (WatcherRequest){.job = job, .sleeper = sleeper});
}

void signal_watcher_stop_watching(const SignalWatcher *watcher) {
    send_request(watcher, (WatcherRequest){0});
}

void signal_watcher_stop(const SignalWatcher *watcher) {
    close(watcher->fd);
    if (watcher->pid > 0 && kill(watcher->pid, SIGKILL) == 0)
        waitpid(watcher->pid, NULL, 0);
}
