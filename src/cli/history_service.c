#include "history_service.h"

#include "base/units.h"
#include "commands.h"
#include "detach.h"
#include "live/collector.h"
#include "live/signals.h"

#include <unistd.h>

// This much memory holds about an hour of samples, which a stalled or full disk can still be given afterwards.
#define BACKLOG_BYTES (128 << 10)
// A demo that is sped up by more than this can outrun the disk, and gets more memory.
#define FAST_DEMO_SPEED 2000
#define FAST_DEMO_BACKLOG_BYTES (24 << 20)
#define RETRY_MS (2 * SECOND_MS)

typedef struct {
    KeeperSettings settings;
    KeeperStatus status;
    int lock_fd;
    Collector collector;
    Reader *reader; // of the collector's backlog
    Keeper *keeper;
    int64_t retry_ms; // when to try the disk again after a failure, on the steady clock
    int64_t lost_ms;  // the length of the samples that left memory while the disk would not take them
    Error failure;    // why it last could not write
    bool warned_of_size;
} HistoryService;

ShortText history_duration_text(int64_t duration_ms) {
    return units_duration(ceil((double)duration_ms / 1000));
}

static void publish_status(const HistoryService *service) {
    folder_write_keeper_status(service->lock_fd, &service->status);
}

// Prints a message, and leaves it in the lock file for `tputop history status`.
PRINTF_LIKE(2) static void warn(HistoryService *service, const char *format, ...) {
    Error message;
    TEXT_FORMAT_ARGUMENTS(message.text, format);
    error_print("%s", message.text);
    error_set(&service->status.message, "%s: %s", units_local_time(clock_wall_ms(), true).text, message.text);
    publish_status(service);
}

// The folder can be deleted at any time, and is then made and locked again. If another history has taken it meanwhile,
// this one stops.
static bool renew_lock(HistoryService *service) {
    bool had_lock = service->lock_fd >= 0;
    LockResult lock = folder_lock(&service->settings.folder, &service->lock_fd, &service->failure);
    if (lock == LOCK_TAKEN)
        shared_stop(&service->collector.shared);
    if (lock != LOCK_HELD)
        return false;
    bool lock_file_is_new = !had_lock || lseek(service->lock_fd, 0, SEEK_END) == 0;
    if (lock_file_is_new)
        publish_status(service);
    return true;
}

// The last samples are few and would otherwise be lost, so they may use the room on the disk that is left for the job.
static bool write_samples(HistoryService *service, bool is_last) {
    if (!renew_lock(service))
        return false;
    if (!is_last && !keeper_has_room(service->keeper, &service->failure))
        return false;
    return keeper_catch_up(service->keeper, service->reader, &service->failure);
}

static void warn_once_of_size(HistoryService *service) {
    if (service->warned_of_size || !keeper_hit_size_limit(service->keeper))
        return;
    service->warned_of_size = true;
    warn(service, "the history has filled its %s, and so holds less than %s; a longer --keep gives it more room",
         units_bytes((double)service->settings.limit_bytes).text,
         history_duration_text(service->settings.keep_ms).text);
}

// Writes what is new, and warns when writing stops, goes on again, or has lost samples.
static void write_and_warn(HistoryService *service, bool is_last) {
    int64_t written_before_ms = keeper_written_ms(service->keeper);
    int64_t oldest_in_memory_ms = backlog_time_at(service->collector.recorder.backlog, 0);
    int64_t gap_ms = oldest_in_memory_ms - written_before_ms;

    bool was_paused = service->status.paused;
    bool is_paused = !write_samples(service, is_last);
    service->status.paused = is_paused;
    service->retry_ms = is_paused ? clock_steady_ms() + RETRY_MS : 0;

    bool wrote_some = keeper_written_ms(service->keeper) > written_before_ms;
    bool lost_some = wrote_some && sample_is_hole(gap_ms, SECOND_MS);
    if (lost_some)
        service->lost_ms += gap_ms;

    if (is_paused && !was_paused)
        warn(service, "the history cannot be written for now: %s", service->failure.text);
    else if (lost_some)
        warn(service, "the history has a gap of %s, since the disk did not take those samples in time",
             history_duration_text(gap_ms).text);
    else if (was_paused && !is_paused)
        warn(service, "the history is being written again");
    warn_once_of_size(service);
}

// A history that cannot write its first sample does not start.
static bool write_first_sample(HistoryService *service) {
    if (service->collector.shared.stage == STAGE_FAILED)
        return false;
    if (!write_samples(service, false)) {
        warn(service, "the history has not started, since its first sample was not written: %s", service->failure.text);
        return false;
    }
    error_print("keeping %s of history in %s, as pid %d", history_duration_text(service->settings.keep_ms).text,
                service->settings.folder.path, getpid());
    return true;
}

// Deals with the collector's new notices and samples. Returns whether the collector is still running.
static bool take_news(HistoryService *service) {
    Shared *shared = &service->collector.shared;
    bool has_ended = shared_has_ended(shared);
    Error notice;
    while (shared_take_notice(shared, &notice))
        warn(service, "%s", notice.text);
    if (has_ended || clock_steady_ms() >= service->retry_ms)
        write_and_warn(service, has_ended);
    return !has_ended;
}

static void write_until_stopped(HistoryService *service, bool detached) {
    // The parent is released only after the first notices, so that the user sees them.
    bool is_running = take_news(service);
    if (detached)
        detach_release_parent();
    while (is_running) {
        shared_wait(&service->collector.shared, -1, -1);
        is_running = take_news(service);
    }
}

// Closes the last file, and returns whether everything was written. A history in the background has nobody to print
// to, so `tputop history stop` reads the outcome from the lock file.
static bool close_history(HistoryService *service) {
    int64_t unwritten_ms = backlog_last_ms(service->collector.recorder.backlog) - keeper_written_ms(service->keeper);
    bool closed_well = keeper_close(service->keeper, &service->failure);
    KeeperStatus *status = &service->status;
    status->closed = true;
    status->incomplete = status->paused || service->lost_ms || !closed_well;
    if (status->paused)
        warn(service, "the history is incomplete: its last %s was not written: %s",
             history_duration_text(unwritten_ms).text, service->failure.text);
    else if (service->lost_ms)
        warn(service, "the history is incomplete: %s of it was not written",
             history_duration_text(service->lost_ms).text);
    else if (!closed_well)
        warn(service, "the history may be incomplete: %s", service->failure.text);
    else
        publish_status(service);
    return !status->incomplete;
}

static void prepare_collector(HistoryService *service, const Options *options) {
    Collector *collector = &service->collector;
    Error error;
    // This can fail only in opening a recording, and a history has none.
    collector_init(collector, options_plan(options, (Plan){.wakes_per_sample = true}), &error);
    collector->origin_ms = keeper_origin_ms(service->keeper);
    Backlog *backlog = collector->recorder.backlog;
    backlog_set_budget(backlog, options->speed > FAST_DEMO_SPEED ? FAST_DEMO_BACKLOG_BYTES : BACKLOG_BYTES);
    service->reader = reader_open_backlog(backlog);
}

int history_service_run(const HistorySetup *setup, const Options *options) {
    HistoryService service = {.settings = setup->settings, .status = setup->status, .lock_fd = setup->lock_fd};
    Error error;
    service.keeper = keeper_open(&service.settings, &error);
    if (!service.keeper)
        return command_fail(&error);
    publish_status(&service);
    prepare_collector(&service, options);

    Collector *collector = &service.collector;
    signals_catch(collector->shared.front_fd, collector->shared.worker_fd, false);
    signals_hold_exit(true);
    collector_start_and_wait(collector);
    bool has_started = write_first_sample(&service);
    if (has_started)
        write_until_stopped(&service, setup->detached);
    bool is_complete = close_history(&service);
    signals_hold_exit(false);

    int exit_status = collector_stop(collector);
    reader_close(service.reader);
    collector_free(collector);
    return has_started && is_complete ? exit_status : EXIT_FAILED;
}
