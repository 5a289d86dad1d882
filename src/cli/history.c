// `tputop history`: start, stop and run. The collector samples, and this thread alone waits for the disk.
#include "commands.h"

#include "base/mem.h"
#include "base/units.h"
#include "detach.h"
#include "history/keeper.h"
#include "history/retention.h"
#include "history_options.h"
#include "live/collector.h"
#include "live/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// What a stalled or full disk can still be given afterwards: about an hour.
#define BACKLOG_BYTES (128 << 10)
// A demo that is sped up this much can outrun the disk.
#define DEMO_OUTRUNS_SPEED 2000
#define DEMO_BACKLOG_BYTES (24 << 20)
#define RETRY_MS (2 * SECOND_MS)
#define STOP_PATIENCE_MS (35 * SECOND_MS)
#define DECLARATION_PATIENCE_MS (5 * SECOND_MS)
#define POLL_MS 20

typedef struct {
    KeeperSettings keeping;
    Collector collector;
    Keeper *keeper;
    Reader *reader;
    KeeperStatus status;
    int lock_fd;
    int64_t retry_ms; // on the steady clock
    int64_t lost_ms;  // of samples that left memory while the disk would not take them
    Error trouble;    // why it last could not write
    bool told_of_size;
} HistoryService;

PRINTF_LIKE(2) static void tell(HistoryService *service, const char *format, ...) {
    Error news;
    TEXT_FORMAT_ARGUMENTS(news.text, format);
    error_print("%s", news.text);
    error_set(&service->status.news, "%s: %s", units_local_time(clock_wall_ms(), true).text, news.text);
    folder_write_keeper_status(service->lock_fd, &service->status);
}

static ShortText spell(int64_t duration_ms) {
    return units_duration(ceil((double)duration_ms / 1000));
}

// The folder can be deleted at any time. Another keeper that has started since then is left to it.
static bool hold_folder(HistoryService *service) {
    int held_fd = service->lock_fd;
    LockResult claim = folder_lock(&service->keeping.folder, &service->lock_fd, &service->trouble);
    if (claim == LOCK_TAKEN)
        shared_stop(&service->collector.shared);
    if (claim != LOCK_HELD)
        return false;
    if (held_fd < 0 || lseek(service->lock_fd, 0, SEEK_END) == 0)
        folder_write_keeper_status(service->lock_fd, &service->status);
    return true;
}

// The last samples are few, and would otherwise be lost, so they may take of the room that is left to the job.
static bool write_samples(HistoryService *service, bool last) {
    return hold_folder(service) && (last || keeper_has_room(service->keeper, &service->trouble)) &&
           keeper_catch_up(service->keeper, service->reader, &service->trouble);
}

static void attend(HistoryService *service, bool last) {
    int64_t written_before_ms = keeper_written_ms(service->keeper);
    int64_t forgotten_ms = backlog_time_at(service->collector.recorder.backlog, 0) - written_before_ms;
    bool paused = !write_samples(service, last);
    bool was_paused = service->status.paused;
    bool lost = keeper_written_ms(service->keeper) > written_before_ms && sample_is_hole(forgotten_ms, SECOND_MS);
    service->status.paused = paused;
    service->retry_ms = paused ? clock_steady_ms() + RETRY_MS : 0;
    service->lost_ms += lost ? forgotten_ms : 0;
    if (paused && !was_paused)
        tell(service, "the history waits: %s", service->trouble.text);
    else if (lost)
        tell(service, "the history lacks %s, which left memory before the disk took it", spell(forgotten_ms).text);
    else if (was_paused && !paused)
        tell(service, "the history is written again");
    if (keeper_hit_size_limit(service->keeper) && !service->told_of_size) {
        service->told_of_size = true;
        tell(service, "the history has filled its %s, and so holds less than %s; a longer --keep gives it more room",
             units_bytes((double)service->keeping.limit_bytes).text, spell(service->keeping.keep_ms).text);
    }
}

static void announce(const HistoryService *service) {
    error_print("keeping %s of history in %s, as pid %d", spell(service->keeping.keep_ms).text,
                service->keeping.folder.path, getpid());
}

// One that cannot write its first sample does not start.
static bool begin(HistoryService *service) {
    if (service->collector.shared.stage == STAGE_FAILED)
        return false;
    if (!write_samples(service, false)) {
        tell(service, "the history has not started, since its first sample was not written: %s", service->trouble.text);
        return false;
    }
    announce(service);
    return true;
}

static void serve(HistoryService *service, bool detached) {
    Shared *shared = &service->collector.shared;
    Error notice;
    for (bool ended = false; !ended; detached = false) {
        ended = shared->stage >= STAGE_ENDED;
        while (shared_take_notice(shared, &notice))
            tell(service, "%s", notice.text);
        if (ended || clock_steady_ms() >= service->retry_ms)
            attend(service, ended);
        if (detached)
            detach_release_parent();
        if (!ended)
            shared_wait(shared, -1, -1);
    }
}

// Returns whether all was written. A detached keeper has nobody to print to, so `stop` reads this from the lock.
static bool finish(HistoryService *service) {
    int64_t waiting_ms = backlog_last_ms(service->collector.recorder.backlog) - keeper_written_ms(service->keeper);
    bool closed = keeper_close(service->keeper, &service->trouble);
    bool paused = service->status.paused;
    service->status.closed = true;
    service->status.incomplete = paused || service->lost_ms || !closed;
    if (paused)
        tell(service, "the history is incomplete: its last %s was not written: %s", spell(waiting_ms).text,
             service->trouble.text);
    else if (service->lost_ms)
        tell(service, "the history is incomplete: %s of it was not written", spell(service->lost_ms).text);
    else if (!closed)
        tell(service, "the history may be incomplete: %s", service->trouble.text);
    else
        folder_write_keeper_status(service->lock_fd, &service->status);
    return !service->status.incomplete;
}

static int keep(HistoryService *service, const Options *options, bool detached) {
    Collector *collector = &service->collector;
    Error error;
    if (!(service->keeper = keeper_open(&service->keeping, &error)))
        return command_fail(&error);
    folder_write_keeper_status(service->lock_fd, &service->status);
    collector_init(collector, options_plan(options, (Plan){.wakes_per_sample = true}), &error);
    collector->origin_ms = keeper_origin_ms(service->keeper);
    backlog_set_budget(collector->recorder.backlog,
                       options->speed > DEMO_OUTRUNS_SPEED ? DEMO_BACKLOG_BYTES : BACKLOG_BYTES);
    service->reader = reader_open_backlog(collector->recorder.backlog);
    signals_catch(collector->shared.front_fd, collector->shared.worker_fd, false);
    signals_hold_exit(true);
    collector_start_and_wait(collector);
    bool begun = begin(service);
    if (begun)
        serve(service, detached);
    bool ok = finish(service) && begun;
    signals_hold_exit(false);
    int exit_status = collector_stop(collector);
    reader_close(service->reader);
    collector_free(collector);
    return ok ? exit_status : EXIT_FAILED;
}

// A keeper takes its lock a moment before it says how it runs.
static KeeperStatus await_declaration(const Folder *folder) {
    int64_t until_ms = clock_steady_ms() + DECLARATION_PATIENCE_MS;
    KeeperStatus status = folder_keeper_status(folder);
    while (status.pid && status.written_by != status.pid && clock_steady_ms() < until_ms) {
        poll(NULL, 0, POLL_MS);
        status = folder_keeper_status(folder);
    }
    return status;
}

// A start succeeds only if the history that runs is the one that it asks for.
static int meet_running(const Options *options, const HistoryService *service, bool detached) {
    KeeperStatus running = await_declaration(&service->keeping.folder);
    Buf differences = {0};
    if (options->keep_ms && options->keep_ms != running.keep_ms)
        buf_text(&differences, "--keep");
    history_options_differences(service->status.options, running.options, &differences);
    ShortText as_pid = running.pid ? text_short(", as pid %d", running.pid) : (ShortText){""};
    bool satisfied = running.running && !running.paused && !differences.length;
    if (!running.running)
        error_print("another history was just starting or ending; try again");
    else if (differences.length)
        error_print(
            "the history is already running%s, and differs in %s; to change that, run tputop history stop first",
            as_pid.text, differences.data);
    else if (running.paused)
        error_print("the history is already running%s, but cannot write. %s", as_pid.text, running.news.text);
    else
        error_print("the history is already running%s, with these options", as_pid.text);
    buf_free(&differences);
    return detached && satisfied ? EXIT_OK : EXIT_FAILED;
}

static void refuse_keep(const Retention *retention) {
    error_print("a keep of %s%s would delete %s of the %s that the history holds. Give a longer --keep, or run this "
                "once with --yes",
                spell(retention->keep_ms).text, retention->keep_ms < HOUR_MS ? " (m is minutes, d is days)" : "",
                spell(retention->deleted_ms).text, spell(retention->held_ms).text);
}

static int run(const AbsoluteOptions *absolute, const Folder *folder, bool detached) {
    const Options *options = &absolute->options;
    HistoryService service = {
        .keeping = {.folder = *folder, .sources = past_digest(&options->sources), .simulated = options->sources.demo},
        .status.written_by = getpid(),
        .lock_fd = -1};
    history_options_digest(options, service.status.options, sizeof service.status.options);
    if (detached && !absolute->needs_folder)
        (void)!chdir("/");
    int64_t declared_keep_ms = folder_keeper_status(folder).keep_ms;
    Error error;
    // The lock goes with the process, so that `stop` returns only once all is done.
    LockResult claim = folder_lock(folder, &service.lock_fd, &error);
    if (claim == LOCK_TAKEN)
        return meet_running(options, &service, detached);
    Retention retention;
    if (claim == LOCK_FAILED ||
        !retention_choose(&retention, folder, service.keeping.simulated, options->keep_ms, declared_keep_ms, &error))
        return command_fail(&error);
    if (retention.deleted_ms && !options->yes) {
        refuse_keep(&retention);
        return EXIT_FAILED;
    }
    service.keeping.keep_ms = service.status.keep_ms = retention.keep_ms;
    service.keeping.limit_bytes = retention_limit_bytes(retention.keep_ms);
    return keep(&service, options, detached);
}

static int start(const Options *options, const Folder *folder, bool detached) {
    AbsoluteOptions absolute;
    Error error;
    int exit_status;
    if (!history_options_make_absolute(&absolute, options, &error))
        exit_status = command_fail(&error);
    else if (!detached || detach_start(&exit_status))
        exit_status = run(&absolute, folder, detached);
    history_options_free(&absolute);
    return exit_status;
}

static int tell_how_it_ended(const Folder *folder, pid_t pid) {
    KeeperStatus ended = folder_keeper_status(folder);
    error_print("stopped the history; what it holds stays in %s", folder->path);
    if (ended.written_by != pid)
        return EXIT_OK;
    if (!ended.closed) {
        error_print("the history may be incomplete: it ended before its last file was closed");
        return EXIT_FAILED;
    }
    return ended.incomplete ? command_fail(&ended.news) : EXIT_OK;
}

// The pid comes from the kernel, as that of the lock's holder, so it is never one that has been reused.
static int stop(const Folder *folder) {
    KeeperStatus status = folder_keeper_status(folder);
    pid_t pid = status.pid;
    if (!status.running) {
        error_print("the history is not running");
        return EXIT_OK;
    }
    if (!pid || (kill(pid, SIGTERM) != 0 && errno != ESRCH)) {
        error_print("cannot stop the history: %s",
                    pid ? strerror(errno) : "it runs in another container, or on another machine of this name");
        return EXIT_FAILED;
    }
    kill(pid, SIGCONT);
    for (int64_t until_ms = clock_steady_ms() + STOP_PATIENCE_MS; folder_keeper_status(folder).pid == pid;) {
        if (clock_steady_ms() >= until_ms) {
            error_print("the history, pid %d, has not stopped: its disk may hang", pid);
            return EXIT_FAILED;
        }
        poll(NULL, 0, POLL_MS);
    }
    return tell_how_it_ended(folder, pid);
}

int command_history(const Options *options) {
    const char *action = options->argument_count ? options->arguments[0] : "status";
    Folder folder;
    Error error;
    if (!folder_find(&folder, &error))
        return command_fail(&error);
    if (text_equal(action, "start") || text_equal(action, "run"))
        return start(options, &folder, text_equal(action, "start"));
    return text_equal(action, "stop") ? stop(&folder) : command_history_status(options, &folder);
}
