#include "remote_command.h"

#include "base/file.h"
#include "base/mem.h"
#include "commands.h"
#include "live/signals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ANSWER_LIMIT_BYTES (4 << 20)
#define OWN_PREFIX "tputop: "

// Each slice numbers its own workers from 0, so those of several are counted on through the slices.
static void number_through_slices(WorkerRoutes *routes) {
    bool is_multislice = routes->count && routes->items[0].slice != routes->items[routes->count - 1].slice;
    for (int i = 0; is_multislice && i < routes->count; i++)
        routes->items[i].worker = i;
}

static bool keep_one_worker(WorkerRoutes *routes, int64_t number, Error *error) {
    int total = routes->count;
    for (int i = routes->count - 1; i >= 0; i--) {
        if (routes->items[i].worker == number)
            continue;
        worker_route_free(&routes->items[i]);
        REMOVE(routes->items, routes->count, i);
    }
    return routes->count > 0 || FAIL(error, "--worker: none of the %d is worker %" PRId64, total, number);
}

bool remote_command_find(const Options *options, WorkerRoutes *routes, Error *error) {
    if (!worker_routes_find(&options->sources.remote, routes, error))
        return false;
    number_through_slices(routes);
    if (value_good(options->worker) && !keep_one_worker(routes, (int64_t)options->worker.number, error))
        return false;
    if (options->pid && routes->count > 1)
        return FAIL(error, "--pid names a process on one worker; say which with --worker");
    return true;
}

void remote_command_add(RemoteWords *words, const char *format, ...) {
    TEXT_FORMAT_ARGUMENTS(words->texts[words->count].text, format);
    words->count++;
}

RemoteWords remote_command_words(const Options *options, Format format) {
    RemoteWords words = {0};
    remote_command_add(&words, "%s", COMMANDS[options->command].name);
    remote_command_add(&words, "--format=%s", FORMAT_NAMES[format]);
    if (options->duration_ms)
        remote_command_add(&words, "--duration=%" PRId64 "ms", options->duration_ms);
    if (options->pid)
        remote_command_add(&words, "--pid=%" PRId64, options->pid);
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (finding_set_has(options->settings.ignored, id))
            remote_command_add(&words, "--ignore=%s", FINDING_IDS[id]);
    return words;
}

RemoteAnswer *remote_command_run(const Options *options, const WorkerRoutes *routes, int count,
                                 const RemoteWords *words, int64_t limit_ms, bool outlasts_signals) {
    const char *arguments[COUNT_OF(words->texts) + 1] = {0};
    for (int i = 0; i < words->count; i++)
        arguments[i] = words->texts[i].text;
    RemoteCall call = {.arguments = arguments,
                       .sudo = options->sources.remote.sudo,
                       .needs_py_spy = options->command == COMMAND_STACKS,
                       .limit_ms = limit_ms,
                       .limit_bytes = ANSWER_LIMIT_BYTES};
    if (!outlasts_signals)
        return remote_call(routes->items, count, &call, -1);
    int stop_fd = file_open_wake();
    signals_catch(stop_fd, stop_fd, false);
    signals_hold_exit(true);
    RemoteAnswer *answers = remote_call(routes->items, count, &call, stop_fd);
    signals_hold_exit(false);
    return answers;
}

void remote_command_quote(Buf *printed, Buf *out) {
    for (char *rest = buf_string(printed); rest && *rest;) {
        char *line = text_printable_dup(strsep(&rest, "\n"));
        buf_format(out, "%s\n", line);
        free(line);
    }
}

const char *remote_command_error_words(const char *line) {
    return text_starts(line, OWN_PREFIX) ? line + strlen(OWN_PREFIX) : line;
}

void remote_command_print_errors(const WorkerRoute *route, RemoteAnswer *answer) {
    if (!answer->ran)
        error_print("%s: %s", route->name, answer->fault.text);
    for (char *rest = buf_string(&answer->errors); rest;) {
        const char *line = strsep(&rest, "\n");
        Error printable;
        TEXT_SET(printable.text, remote_command_error_words(line));
        if (*printable.text)
            error_print("%s: %s", route->name, printable.text);
    }
}

int remote_command_relay(const WorkerRoute *route, RemoteAnswer *answer) {
    remote_command_print_errors(route, answer);
    bool ok = answer->ran && answer->status == EXIT_OK;
    Buf text = {0};
    remote_command_quote(&answer->output, &text);
    remote_answers_free(answer, 1);
    int status = command_finish(&text);
    return ok ? status : EXIT_FAILED;
}
