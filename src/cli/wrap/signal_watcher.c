#include "signal_watcher.h"

#include "base/file.h"
#include "base/text.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Tools that signal processes one by one reach all of them well within this.
#define SIGNAL_WAIT_NS 100000000
#define ANSWER_WAIT_MS 2000
#define WATCH_MS 100

typedef struct {
    int signal_number;  // to answer about, or 0
    pid_t job, sleeper; // to watch and to wake, or 0
} WatcherRequest;

static bool is_stopped(pid_t pid) {
    char status[256];
    if (!file_read_short(text_short("/proc/%d/status", pid).text, status, sizeof status))
        return false;
    return strcasestr(status, "\nState:\tT") != NULL;
}

static void watch(pid_t job, pid_t sleeper) {
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, WATCH_MS) == 0)
        if (!is_stopped(job))
            kill(sleeper, SIGCONT);
}

static void answer(int signal_number) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal_number);
    bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0, SIGNAL_WAIT_NS}) > 0;
    send(STDIN_FILENO, &seen, 1, MSG_NOSIGNAL);
}

static _Noreturn void stand_by(int fd, char **argv, char **command) {
    // `pkill tputop` must pass it by, while `pkill -f train.py` reaches it as it does the job.
    prctl(PR_SET_NAME, "signal-witness");
    for (char **word = argv; word < command; word++)
        memset(*word, ' ', strlen(*word));
    dup2(fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (WatcherRequest request; read(STDIN_FILENO, &request, sizeof request) == sizeof request;) {
        if (request.signal_number)
            answer(request.signal_number);
        if (request.job)
            watch(request.job, request.sleeper);
    }
    _exit(0);
}

SignalWatcher signal_watcher_start(char **argv, char **command) {
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return (SignalWatcher){-1, -1};
    pid_t pid = fork();
    if (pid == 0)
        stand_by(fds[1], argv, command);
    close(fds[1]);
    return (SignalWatcher){pid, fds[0]};
}

static bool ask(const SignalWatcher *watcher, WatcherRequest request) {
    return send(watcher->fd, &request, sizeof request, MSG_NOSIGNAL) == sizeof request;
}

bool signal_watcher_saw(const SignalWatcher *watcher, int signal_number) {
    char seen;
    // An answer that came too late is not this question's.
    while (recv(watcher->fd, &seen, 1, MSG_DONTWAIT) == 1)
        continue;
    if (!ask(watcher, (WatcherRequest){.signal_number = signal_number}))
        return false;
    bool answered = poll(&(struct pollfd){watcher->fd, POLLIN, 0}, 1, ANSWER_WAIT_MS) == 1;
    return answered && read(watcher->fd, &seen, 1) == 1 && seen;
}

void signal_watcher_watch(const SignalWatcher *watcher, pid_t job, pid_t sleeper) {
    ask(watcher, (WatcherRequest){.job = job, .sleeper = sleeper});
}

void signal_watcher_stop_watching(const SignalWatcher *watcher) {
    ask(watcher, (WatcherRequest){0});
}

void signal_watcher_stop(const SignalWatcher *watcher) {
    close(watcher->fd);
    if (watcher->pid > 0 && kill(watcher->pid, SIGKILL) == 0)
        waitpid(watcher->pid, NULL, 0);
}
