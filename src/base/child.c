#include "base/child.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWER_LIMIT_BYTES (4 << 20)
#define ERRORS_KEPT_BYTES 65536
#define PIECE_BYTES 16384
#define CHECK_EVERY_MS 50
#define SIGNAL_STACK_BYTES 65536
#define LIFELINE_FD (STDERR_FILENO + 1)

enum { READ_END, WRITE_END };

// Makes `target` in the child a copy of `fd`, or /dev/null for -1.
static void redirect(posix_spawn_file_actions_t *actions, int target, int fd) {
    if (fd < 0)
        posix_spawn_file_actions_addopen(actions, target, "/dev/null", O_RDWR, 0);
    else
        posix_spawn_file_actions_adddup2(actions, fd, target);
}

static pid_t spawn(const char *const argv[], char *const environment[], int stdin_fd, int stdout_fd, int stderr_fd,
                   int lifeline_fd) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, STDIN_FILENO, stdin_fd);
    redirect(&actions, STDOUT_FILENO, stdout_fd);
    redirect(&actions, STDERR_FILENO, stderr_fd);
    if (lifeline_fd >= 0)
        redirect(&actions, LIFELINE_FD, lifeline_fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, lifeline_fd >= 0 ? LIFELINE_FD + 1 : LIFELINE_FD);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? -1 : pid;
}

pid_t child_spawn(const char *const argv[], char *const environment[], int stdout_fd, int stderr_fd) {
    return spawn(argv, environment, -1, stdout_fd, stderr_fd, -1);
}

// The helper holds the reading end of a pipe that nobody writes to. When tputop's end closes, the kernel tells the
// helper's whole process group, with SIGKILL as the signal. PR_SET_PDEATHSIG would follow a thread and not the process,
// would miss the helper's children, and is lost on a program with capabilities, as py-spy often is. The group is known
// only once the helper runs, so a SIGKILL of tputop in the instant between leaves the helper to end by itself.
static void tie_to_lifeline(int fd, pid_t group) {
    fcntl(fd, F_SETOWN, -group);
    fcntl(fd, F_SETSIG, SIGKILL);
    fcntl(fd, F_SETFL, O_ASYNC);
}

// The output that is not its answer goes to `other_fd`, or nowhere for -1.
static bool start_helper(HelperProcess *helper, const char *const argv[], int answer_fd, int other_fd,
                         int64_t limit_ms) {
    int output[2] = {-1, -1};
    int lifeline[2] = {-1, -1};
    pid_t pid = -1;
    if (pipe2(output, O_CLOEXEC) == 0 && pipe2(lifeline, O_CLOEXEC) == 0) {
        int stdout_fd = answer_fd == STDOUT_FILENO ? output[WRITE_END] : other_fd;
        int stderr_fd = answer_fd == STDERR_FILENO ? output[WRITE_END] : other_fd;
        pid = spawn(argv, environ, -1, stdout_fd, stderr_fd, lifeline[READ_END]);
    }
    int cause = errno;
    *helper = (HelperProcess){.status = -1, .limit_bytes = ANSWER_LIMIT_BYTES};
    if (pid > 0) {
        tie_to_lifeline(lifeline[READ_END], pid);
        fcntl(output[READ_END], F_SETFL, O_NONBLOCK);
        helper->pid = pid;
        helper->output_fd = output[READ_END];
        helper->lifeline_fd = lifeline[WRITE_END];
        helper->deadline_ms = clock_steady_ms() + limit_ms;
    } else {
        close(output[READ_END]);
        close(lifeline[WRITE_END]);
    }
    close(output[WRITE_END]);
    close(lifeline[READ_END]);
    errno = cause;
    return pid > 0;
}

bool helper_start(HelperProcess *helper, const char *const argv[], int answer_fd, int64_t limit_ms) {
    return start_helper(helper, argv, answer_fd, -1, limit_ms);
}

// Reads what the helper has written so far, and returns whether more can come.
static bool read_answer(HelperProcess *helper) {
    while (helper->output.length <= helper->limit_bytes) {
        ssize_t got = read(helper->output_fd, buf_reserve(&helper->output, PIECE_BYTES), PIECE_BYTES);
        buf_commit(&helper->output, (size_t)MAX(got, 0));
        if (got <= 0)
            return got < 0;
    }
    return false;
}

// The helper is left unreaped, so that its number cannot pass to another group before helper_stop.
static bool has_ended(pid_t pid) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

bool helper_wait(HelperProcess *helper, int64_t until_ms, int wake_fd) {
    // A program closes its output a moment before it ends, so the first naps after that are short.
    int nap_ms = 1;
    while (helper->pid) {
        // The end is checked first, so that the read which follows it gets all that was written.
        bool ended = has_ended(helper->pid);
        bool output_open = read_answer(helper);
        int64_t now_ms = clock_steady_ms();
        bool past_limit = now_ms >= helper->deadline_ms || helper->output.length > helper->limit_bytes;
        if (ended || past_limit)
            break;
        if (now_ms >= until_ms)
            return false;
        struct pollfd fds[] = {{.fd = wake_fd, .events = POLLIN},
                               {.fd = output_open ? helper->output_fd : -1, .events = POLLIN}};
        int ready = poll(fds, COUNT_OF(fds), output_open ? CHECK_EVERY_MS : nap_ms);
        bool was_woken = ready > 0 && fds[0].revents;
        if (was_woken)
            return false;
        if (!output_open)
            nap_ms = MIN(2 * nap_ms, CHECK_EVERY_MS);
    }
    helper_stop(helper);
    return true;
}

void helper_stop(HelperProcess *helper) {
    if (!helper->pid)
        return;
    int status;
    kill(-helper->pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(helper->pid, &status, 0)) == helper->pid)
        helper->status = child_exit_code(status);
    close(helper->output_fd);
    close(helper->lifeline_fd);
    helper->pid = 0;
}

bool helper_run(const char *const argv[], int64_t limit_ms, size_t limit_bytes, HelperAnswer *answer) {
    *answer = (HelperAnswer){.status = -1};
    int errors_fd = memfd_create("errors", MFD_CLOEXEC);
    HelperProcess helper;
    bool started = start_helper(&helper, argv, STDOUT_FILENO, errors_fd, limit_ms);
    int cause = errno;
    if (started) {
        helper.limit_bytes = limit_bytes;
        helper_wait(&helper, NEVER_MS, -1);
        answer->output = helper.output;
        answer->status = helper.status;
        answer->too_long = helper.output.length > limit_bytes;
        answer->too_slow = helper.status != 0 && clock_steady_ms() >= helper.deadline_ms;
        ssize_t got = pread(errors_fd, buf_reserve(&answer->errors, ERRORS_KEPT_BYTES), ERRORS_KEPT_BYTES, 0);
        buf_commit(&answer->errors, (size_t)MAX(got, 0));
    }
    close(errors_fd);
    errno = cause;
    return started;
}

static void close_pipes(PipedChild *child) {
    close(child->input_fd);
    close(child->output_fd);
    close(child->errors_fd);
    close(child->lifeline[READ_END]);
    close(child->lifeline[WRITE_END]);
    *child = (PipedChild){0};
}

// ssh closes every descriptor that it is given, so both ends of the lifeline stay here. Whichever closes first when
// tputop ends makes the other one send the signal.
bool piped_start(PipedChild *child, const char *const argv[], char *const environment[]) {
    enum { INPUT, OUTPUT, ERRORS, LIFELINE, PIPE_COUNT };
    int pipes[PIPE_COUNT][2] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}};
    bool has_pipes = true;
    for (int i = 0; i < PIPE_COUNT && has_pipes; i++)
        has_pipes = pipe2(pipes[i], O_CLOEXEC) == 0;
    pid_t pid = -1;
    if (has_pipes)
        pid = spawn(argv, environment, pipes[INPUT][READ_END], pipes[OUTPUT][WRITE_END], pipes[ERRORS][WRITE_END], -1);
    int cause = errno;
    close(pipes[INPUT][READ_END]);
    close(pipes[OUTPUT][WRITE_END]);
    close(pipes[ERRORS][WRITE_END]);
    *child = (PipedChild){.pid = pid,
                          .input_fd = pipes[INPUT][WRITE_END],
                          .output_fd = pipes[OUTPUT][READ_END],
                          .errors_fd = pipes[ERRORS][READ_END],
                          .lifeline = {pipes[LIFELINE][READ_END], pipes[LIFELINE][WRITE_END]}};
    if (pid < 0) {
        close_pipes(child);
        errno = cause;
        return false;
    }
    tie_to_lifeline(child->lifeline[READ_END], pid);
    tie_to_lifeline(child->lifeline[WRITE_END], pid);
    fcntl(child->input_fd, F_SETFL, O_NONBLOCK);
    fcntl(child->output_fd, F_SETFL, O_NONBLOCK);
    fcntl(child->errors_fd, F_SETFL, O_NONBLOCK);
    return true;
}

bool piped_has_ended(const PipedChild *child) {
    return has_ended(child->pid);
}

int piped_stop(PipedChild *child) {
    if (!child->pid)
        return -1;
    int status;
    kill(-child->pid, SIGKILL);
    bool is_reaped = TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) == child->pid;
    close_pipes(child);
    return is_reaped ? child_exit_code(status) : -1;
}

int child_exit_code(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

typedef struct {
    void *(*run)(void *);
    void *argument;
} ThreadStart;

// A signal handler needs a stack of its own to run after the thread's has overflowed. A sanitizer brings one already.
static void *run_task(void *argument) {
    ThreadStart task = *(ThreadStart *)argument;
    free(argument);
    char room[SIGNAL_STACK_BYTES];
    stack_t before;
    sigaltstack(NULL, &before);
    if (before.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    void *result = task.run(task.argument);
    sigaltstack(&before, NULL);
    return result;
}

bool child_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    // A fault whose signal is blocked ends the program without its handler, which gives the terminal back.
    static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(FAULTS); i++)
        sigdelset(&blocked, FAULTS[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    ThreadStart *task = mem_alloc(sizeof *task);
    *task = (ThreadStart){.run = run, .argument = argument};
    pthread_t detached;
    bool started = pthread_create(thread ? thread : &detached, NULL, run_task, task) == 0;
    if (!started)
        free(task);
    else if (!thread)
        pthread_detach(detached);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
