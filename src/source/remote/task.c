#include "task.h"

#include "base/clock.h"
#include "base/mem.h"
#include "joblog/formats.h"
#include "source/remote_messages.h"

#include <inttypes.h>
#include <limits.h>

bool task_open_programs(RemoteTask *task, bool with_py_spy, Error *error) {
    task->py_spy = with_py_spy ? payload_open_py_spy() : PAYLOAD_NONE;
    return payload_open_tputop(&task->tputop, error);
}

void task_close_programs(RemoteTask *task) {
    payload_close(&task->tputop);
    payload_close(&task->py_spy);
}

PRINTF_LIKE(2) static void add_argument(HostList *words, const char *format, ...) {
    char word[PATH_MAX];
    TEXT_FORMAT_ARGUMENTS(word, format);
    *APPEND(words->names, words->count) = mem_strdup(word);
}

// Each worker chooses its own sources, but what the user has turned off here is off there too.
HostList task_watching_arguments(const SourceOptions *options, bool with_past) {
    HostList arguments = {0};
    add_argument(&arguments, "worker");
    if (!with_past)
        add_argument(&arguments, "--no-history");
    add_argument(&arguments, "--interval=%" PRId64 "ms", MIN(options->interval_ms, SECOND_MS));
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++)
        if (options->off[kind])
            add_argument(&arguments, "--source=%s=off", SOURCE_KINDS[kind]);
    if (options->log_off || options->log)
        add_argument(&arguments, "--log=%s", options->log_off ? "off" : options->log);
    if (options->mxu_interval_ms == MXU_INTERVAL_OFF)
        add_argument(&arguments, "--mxu-interval=off");
    else if (options->mxu_interval_ms)
        add_argument(&arguments, "--mxu-interval=%" PRId64 "ms", options->mxu_interval_ms);
    *APPEND(arguments.names, arguments.count) = NULL;
    return arguments;
}

// A format's samples are lines of a log, so they do not go among the arguments, which any user of a worker can see.
Buf task_watching_opening(void) {
    Buf opening = {0};
    for (int i = 0; formats_at(i); i++)
        if (formats_at(i)->json && !formats_at(i)->is_faulty)
            buf_format(&opening, MESSAGE_FORMAT_MARK "%s\n", formats_at(i)->json);
    buf_text(&opening, "\n");
    return opening;
}
