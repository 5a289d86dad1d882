// Captures a profile from the running job, once the user has been told the cost and has said yes.
#include "commands.h"

#include "base/file.h"
#include "base/mem.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define TERMS_WIDTH 79

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
// The capture that those signals end.
static CaptureControl *_Atomic signalled_capture;

typedef struct {
    CapturePlan plan;
    CaptureControl control;
    CaptureResult *captured;
    Error error;
} CaptureAttempt;

// The first signal ends the capture, and the second gives up its trace.
static void on_stop_signal(int number) {
    static const char MESSAGE[] = "\ntputop: ending the capture, and waiting for its trace; Ctrl-C again gives it up\n";
    int saved_errno = errno;
    // A terminal that closes can hang up twice, which must not lose the trace.
    bool is_repeated_hangup = number == SIGHUP && signalled_capture->stops > 0;
    if (!is_repeated_hangup)
        capture_stop(signalled_capture);
    if (number == SIGINT && signalled_capture->stops == 1)
        file_write_all(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
    errno = saved_errno;
}

static void catch_stop_signal(int number, struct sigaction *before) {
    sigaction(number, NULL, before);
    bool is_under_nohup = number == SIGHUP && before->sa_handler == SIG_IGN;
    if (!is_under_nohup)
        sigaction(number, &(struct sigaction){.sa_handler = on_stop_signal, .sa_flags = SA_RESTART}, NULL);
}

bool command_while_capturing(CaptureControl *control, bool (*work)(void *), void *data) {
    struct sigaction before[COUNT_OF(STOP_SIGNALS)];
    signalled_capture = control;
    for (int i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        catch_stop_signal(STOP_SIGNALS[i], &before[i]);
    bool ok = work(data);
    for (int i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        sigaction(STOP_SIGNALS[i], &before[i], NULL);
    signalled_capture = NULL;
    return ok;
}

CaptureRequest command_capture_request(const Options *options) {
    const SourceOptions *sources = &options->sources;
    CaptureRequest request = {.pid = (int)options->pid, .duration_ms = CAPTURE_USUAL_MS};
    snprintf(request.root, sizeof request.root, "%s", sampler_root(sources));
    TEXT_SET(request.profiler, sources->profiler ? sources->profiler : "");
    return request;
}

// Writes what the capture costs and risks.
static void write_terms(const CapturePlan *plan, Buf *out) {
    for (int i = 0; i < plan->terms.count; i++)
        buf_wrapped(out, plan->terms.lines[i].text, 0, TERMS_WIDTH);
}

static bool user_agrees(const char *question) {
    fprintf(stderr, "\n%s [y/N] ", question);
    char line[64];
    if (!fgets(line, sizeof line, stdin))
        return false;
    const char *answer = text_trim(line);
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

static bool run_attempt(void *data) {
    CaptureAttempt *attempt = data;
    error_print("capturing for %g s; Ctrl-C ends it early and keeps the trace",
                (double)attempt->plan.request.duration_ms / 1000);
    return capture_run(&attempt->plan, &attempt->control, attempt->captured, &attempt->error);
}

// Gives the exit status.
static int capture_and_save(CaptureAttempt *attempt) {
    attempt->control.wake_fd = file_open_wake();
    bool ok = command_while_capturing(&attempt->control, run_attempt, attempt);
    close(attempt->control.wake_fd);
    if (!ok)
        return command_fail(&attempt->error);
    const CaptureResult *captured = attempt->captured;
    error_print("saved %s", captured->path);
    for (int i = 0; i < captured->notes.count; i++)
        error_print("warning: %s", captured->notes.lines[i].text);
    return EXIT_OK;
}

static bool can_get_consent(const Options *options) {
    return options->yes || (isatty(STDIN_FILENO) && isatty(STDERR_FILENO));
}

int command_get_consent(const Options *options, const char *question) {
    if (!can_get_consent(options)) {
        error_print("nothing was captured: with no terminal to ask on, that needs --yes");
        return EXIT_USAGE;
    }
    if (!options->yes && !user_agrees(question)) {
        error_print("nothing was captured");
        return EXIT_FAILED;
    }
    return EXIT_OK;
}

static bool plan_as_asked(const Options *options, CapturePlan *plan, Error *error) {
    CaptureRequest request = command_capture_request(options);
    if (options->duration_ms)
        request.duration_ms = options->duration_ms;
    return capture_plan(&request, plan, error);
}

int command_plan_capture(const Options *options) {
    CapturePlan plan;
    Error error;
    if (!plan_as_asked(options, &plan, &error))
        return command_fail(&error);
    Buf text = {0};
    buf_format(&text, "It would capture %s.\n", plan.target.text);
    write_terms(&plan, &text);
    return command_finish(&text);
}

int command_capture(const Options *options, CaptureResult *captured) {
    CaptureAttempt attempt = {.captured = captured};
    if (!plan_as_asked(options, &attempt.plan, &attempt.error)) {
        error_print("%s", attempt.error.text);
        if (can_get_consent(options))
            return EXIT_FAILED;
        error_print("with no terminal to ask on, a capture also needs --yes");
        return EXIT_USAGE;
    }
    Buf terms = {0};
    write_terms(&attempt.plan, &terms);
    fputs(buf_string(&terms), stderr);
    buf_free(&terms);
    int status = command_get_consent(options, attempt.plan.question.text);
    return status == EXIT_OK ? capture_and_save(&attempt) : status;
}
