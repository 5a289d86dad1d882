// Captures a profile from the running job, once the user knows the price and has said yes.
#include "commands.h"

#include "base/file.h"
#include "base/mem.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define WIDTH 79

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static CaptureControl *_Atomic stoppable;

typedef struct {
    CapturePlan plan;
    CaptureControl control;
    CaptureResult *captured;
    Error error;
} CaptureAttempt;

static void on_stop(int number) {
    static const char words[] = "\ntputop: ending the capture, and waiting for its trace; Ctrl-C again gives it up\n";
    int saved = errno;
    // A terminal that closes can hang up twice.
    if (number != SIGHUP || !stoppable->stops)
        capture_stop(stoppable);
    if (stoppable->stops == 1 && number == SIGINT)
        file_write_all(STDERR_FILENO, words, sizeof words - 1);
    errno = saved;
}

static void tell_terms(const CapturePlan *plan, bool asking) {
    Buf text = {0};
    for (int i = 0; i < plan->terms.count; i++)
        buf_wrapped(&text, plan->terms.lines[i].text, 0, WIDTH);
    if (asking)
        buf_format(&text, "\n%s [y/N] ", plan->question.text);
    fputs(buf_string(&text), stderr);
    buf_free(&text);
}

static bool hears_yes(void) {
    char line[64];
    const char *answer = fgets(line, sizeof line, stdin) ? text_trim(line) : "";
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

bool command_while_capturing(CaptureControl *control, bool (*work)(void *), void *data) {
    struct sigaction before[COUNT_OF(STOP_SIGNALS)];
    stoppable = control;
    for (int i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        if (sigaction(STOP_SIGNALS[i], NULL, &before[i]) == 0 &&
            (before[i].sa_handler != SIG_IGN || STOP_SIGNALS[i] != SIGHUP))
            sigaction(STOP_SIGNALS[i], &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_RESTART}, NULL);
    bool ok = work(data);
    for (int i = 0; i < COUNT_OF(STOP_SIGNALS); i++)
        sigaction(STOP_SIGNALS[i], &before[i], NULL);
    stoppable = NULL;
    return ok;
}

static bool run(void *data) {
    CaptureAttempt *attempt = data;
    error_print("capturing for %g s; Ctrl-C ends it early and keeps the trace",
                (double)attempt->plan.request.duration_ms / 1000);
    return capture_run(&attempt->plan, &attempt->control, attempt->captured, &attempt->error);
}

CaptureRequest command_capture_request(const Options *options) {
    const SourceOptions *sources = &options->sources;
    CaptureRequest request = {.pid = (int)options->pid, .duration_ms = CAPTURE_USUAL_MS};
    snprintf(request.root, sizeof request.root, "%s", sampler_root(sources));
    TEXT_SET(request.profiler, sources->profiler ? sources->profiler : "");
    return request;
}

int command_capture(const Options *options, CaptureResult *captured) {
    CaptureRequest request = command_capture_request(options);
    request.duration_ms = options->duration_ms ? options->duration_ms : request.duration_ms;
    if (request.duration_ms > CAPTURE_LONGEST_MS) {
        error_print("--duration: a capture lasts a minute at most, and a few steps are enough");
        return EXIT_USAGE;
    }
    bool can_ask = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    CaptureAttempt attempt = {.captured = captured};
    if (!capture_plan(&request, &attempt.plan, &attempt.error)) {
        error_print("%s", attempt.error.text);
        if (!options->yes && !can_ask)
            error_print("with no terminal to ask on, a capture also needs --yes");
        return options->yes || can_ask ? EXIT_FAILED : EXIT_USAGE;
    }
    tell_terms(&attempt.plan, can_ask && !options->yes);
    if (!options->yes && !can_ask) {
        error_print("nothing was captured: with no terminal to ask on, that needs --yes");
        return EXIT_USAGE;
    }
    if (!options->yes && !hears_yes()) {
        error_print("nothing was captured");
        return EXIT_FAILED;
    }
    attempt.control.wake_fd = file_open_wake();
    bool ok = command_while_capturing(&attempt.control, run, &attempt);
    close(attempt.control.wake_fd);
    if (!ok)
        return command_fail(&attempt.error);
    error_print("saved %s", captured->path);
    for (int i = 0; i < captured->notes.count; i++)
        error_print("warning: %s", captured->notes.lines[i].text);
    return EXIT_OK;
}
