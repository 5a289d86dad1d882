// The live dashboard, streams of snapshots, and raw metrics.
#include "commands.h"

#include "base/file.h"
#include "base/mem.h"
#include "cell.h"
#include "dashboard.h"
#include "export/metrics.h"
#include "live/collector.h"
#include "live/signals.h"
#include "ui/terminal.h"

#include <poll.h>
#include <unistd.h>

// Returns false once the reader has gone, which shows before the next snapshot is due, or a notebook's cell has ended.
static bool wait_to_print(Collector *collector) {
    enum { COLLECTOR, READER, CELL };
    const Plan *plan = &collector->plan;
    struct pollfd fds[] = {[COLLECTOR] = {collector->shared.front_fd, POLLIN, 0},
                           [READER] = {plan->format != FORMAT_NONE ? STDOUT_FILENO : -1, 0, 0},
                           [CELL] = {plan->sources.kernel_pid ? STDIN_FILENO : -1, POLLIN, 0}};
    poll(fds, COUNT_OF(fds), -1);
    file_clear_wake(collector->shared.front_fd);
    if (fds[CELL].revents)
        cell_read_outcome(collector);
    return !fds[CELL].revents && !(fds[READER].revents & (POLLERR | POLLHUP));
}

int command_stream(const Options *options, Format format) {
    Collector collector;
    Error error;
    Buf text = {0};
    int status = EXIT_OK;
    if (!collector_init(&collector, options_plan(options, (Plan){.format = format}), &error)) {
        collector_free(&collector);
        return command_fail(&error);
    }
    Shared *shared = &collector.shared;
    signals_catch(shared->front_fd, shared->worker_fd, false);
    collector_start(&collector);
    for (bool ended = false; !ended && wait_to_print(&collector);) {
        ended = shared->stage >= STAGE_ENDED;
        shared_print_notices(shared);
        if (shared_take_output(shared, &text) && !command_print(&text, &status))
            break;
    }
    status |= collector_stop(&collector);
    collector_free(&collector);
    buf_free(&text);
    return status;
}

static int show(const Options *options, const Theme *theme) {
    Collector collector;
    Error error;
    if (!collector_init(&collector, options_plan(options, (Plan){.publishes_models = true, .dashboard = true}),
                        &error)) {
        collector_free(&collector);
        return command_fail(&error);
    }
    Playback playback = {
        .backlog = collector.recorder.backlog,
        .recalls = collector.past,
        .scene = {.speed = 1,
                  .recalled = collector.past != NULL,
                  .suggests_history = collector.plan.starts_from_history && past_could_be_kept(&options->sources)}};
    player_init(&playback.player,
                collector.past ? past_read(collector.past, playback.backlog) : reader_open_backlog(playback.backlog),
                collector.keyframes, &options->settings);
    signals_catch(collector.shared.front_fd, collector.shared.worker_fd, true);
    terminal_settle_process();
    collector_start(&collector);
    Profiling profiling = {.options = options};
    bool ok = dashboard_run(options, theme, &collector.shared, &playback, &collector.recorder, &profiling, &error);
    int status = collector_stop(&collector);
    profiling_finish(&profiling);
    player_free(&playback.player);
    collector_free(&collector);
    return ok ? status : command_fail(&error);
}

int command_watch(const Options *options, const Theme *theme) {
    if (!options->format && !options->count && dashboard_possible())
        return show(options, theme);
    Options stream = *options;
    if (!options->format && !options->count && !options->duration_ms) {
        stream.count = 1;
        if (options->hook_count || options->record)
            error_print("warning: with no terminal this takes one snapshot; tputop record or --format keeps running");
    }
    return command_stream(&stream, options->format ? options->format : FORMAT_TEXT);
}

int command_metrics(const Options *options) {
    Options once = *options;
    once.count = 1;
    once.sources.raw = true;
    once.sources.raw_names = options->arguments;
    once.sources.raw_name_count = options->argument_count;
    Collector collector;
    Error error;
    collector_init(&collector, options_plan(&once, (Plan){.publishes_models = false}), &error);
    int status = collector_once(&collector);
    if (status == EXIT_OK) {
        Buf text = {0};
        bool ok = metrics_write(options->format ? options->format : FORMAT_TEXT, collector.model, options->arguments,
                                options->argument_count, &text, &error);
        status = command_finish(&text);
        status = ok ? status : command_fail(&error);
    }
    collector_free(&collector);
    return status;
}
