// The commands that show a live run: the dashboard, a stream of snapshots, and `tputop metrics`.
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

// Sleeps until the collector has news. Returns false if the reader of the output has gone, which shows before the next
// snapshot is due, or if a notebook's cell has ended.
static bool wait_for_collector(Collector *collector) {
    enum { COLLECTOR, READER, CELL };
    const Plan *plan = &collector->plan;
    int reader_fd = plan->format != FORMAT_NONE ? STDOUT_FILENO : -1;
    int cell_fd = plan->sources.kernel_pid ? STDIN_FILENO : -1;
    struct pollfd fds[] = {[COLLECTOR] = {.fd = collector->shared.front_fd, .events = POLLIN},
                           [READER] = {.fd = reader_fd},
                           [CELL] = {.fd = cell_fd, .events = POLLIN}};
    poll(fds, COUNT_OF(fds), -1);
    file_clear_wake(collector->shared.front_fd);
    if (fds[CELL].revents) {
        cell_read_outcome(collector);
        return false;
    }
    bool reader_has_gone = fds[READER].revents & (POLLERR | POLLHUP);
    return !reader_has_gone;
}

// Prints the collector's snapshots and notices until it ends or nobody reads them. Gives the exit status.
static int print_until_end(Collector *collector) {
    Shared *shared = &collector->shared;
    Buf text = {0};
    int status = EXIT_OK;
    bool has_ended = false;
    while (!has_ended && wait_for_collector(collector)) {
        // The stage is read before the output is taken, so that the last snapshot is not missed.
        has_ended = shared_has_ended(shared);
        shared_print_notices(shared);
        if (shared_take_output(shared, &text) && !command_print(&text, &status))
            break;
    }
    buf_free(&text);
    return status;
}

int command_stream(const Options *options, Format format) {
    Collector collector;
    Error error;
    if (!collector_init(&collector, options_plan(options, (Plan){.format = format}), &error)) {
        collector_free(&collector);
        return command_fail(&error);
    }
    signals_catch(collector.shared.front_fd, collector.shared.worker_fd, false);
    collector_start(&collector);
    int print_status = print_until_end(&collector);
    int collector_status = collector_stop(&collector);
    collector_free(&collector);
    return print_status != EXIT_OK ? print_status : collector_status;
}

// The player can rewind through this run's backlog, and through the history if the run started from one.
static void init_live_playback(Playback *playback, const Collector *collector, const Options *options) {
    Backlog *backlog = collector->recorder.backlog;
    bool has_history = collector->past != NULL;
    *playback = (Playback){.backlog = backlog, .has_history = has_history};
    playback->scene.speed = 1;
    playback->scene.has_history = has_history;
    playback->scene.suggests_history = collector->plan.starts_from_history && past_could_be_kept(&options->sources);
    Reader *reader = has_history ? past_read(collector->past, backlog) : reader_open_backlog(backlog);
    player_init(&playback->player, reader, collector->keyframes, &options->settings);
}

int command_dashboard(const Options *options, const Theme *theme, Visit *visit) {
    Plan plan = options_plan(options, (Plan){.publishes_models = true, .dashboard = true});
    Collector collector;
    Error error;
    if (!collector_init(&collector, plan, &error)) {
        collector_free(&collector);
        return command_fail(&error);
    }
    Playback playback;
    init_live_playback(&playback, &collector, options);
    playback.scene.opened_from_list = visit != NULL;
    signals_catch(collector.shared.front_fd, collector.shared.worker_fd, true);
    if (!visit)
        terminal_prepare_process();
    collector_start(&collector);
    Profiling profiling = {.options = options};
    bool ok = dashboard_run(options, theme, &collector.shared, &playback, &collector.recorder, &profiling, &error);
    int status = collector_stop(&collector);
    profiling_finish(&profiling);
    if (visit) {
        signals_catch(visit->front_fd, visit->worker_fd, true);
        visit->failure = collector.shared.stage == STAGE_FAILED ? collector.shared.failure : (Error){0};
    }
    player_free(&playback.player);
    collector_free(&collector);
    return ok ? status : command_fail(&error);
}

int command_watch(const Options *options, const Theme *theme) {
    bool asks_for_snapshots = options->format || options->count;
    if (!asks_for_snapshots && dashboard_possible())
        return command_dashboard(options, theme, NULL);
    Options stream = *options;
    if (!asks_for_snapshots && !options->duration_ms) {
        stream.count = 1;
        if (options->hook_count > 0 || options->record)
            error_print(
                "warning: with no terminal this takes one snapshot; to keep running, use tputop record or --format");
    }
    return command_stream(&stream, command_format(options));
}

// What could be read is printed even if one of the named metrics could not.
static int print_metrics(const Options *options, const Model *model) {
    Buf text = {0};
    Error error;
    bool ok = metrics_write(command_format(options), model, options->arguments, options->argument_count, &text, &error);
    int status = command_finish(&text);
    return ok ? status : command_fail(&error);
}

int command_metrics(const Options *options) {
    Options once = *options;
    once.count = 1;
    once.sources.raw = true;
    once.sources.raw_names = options->arguments;
    once.sources.raw_name_count = options->argument_count;
    Collector collector;
    Error error;
    // This can fail only in opening a recording, and this command has none.
    collector_init(&collector, options_plan(&once, (Plan){0}), &error);
    int status = collector_once(&collector);
    if (status == EXIT_OK)
        status = print_metrics(options, collector.model);
    collector_free(&collector);
    return status;
}
