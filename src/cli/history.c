// `tputop history` chooses the action. For start and run, it takes the folder's lock and decides how much to keep.
#include "commands.h"

#include "detach.h"
#include "history/retention.h"
#include "history_options.h"
#include "history_service.h"
#include "live/past.h"
#include "option_parsing.h"

#include <poll.h>
#include <unistd.h>

#define STATUS_WAIT_MS (5 * SECOND_MS)
#define POLL_MS 20

// A history takes its lock a moment before it writes its status there, so this waits until the status is the holder's.
static KeeperStatus read_holders_status(const Folder *folder) {
    int64_t until_ms = clock_steady_ms() + STATUS_WAIT_MS;
    while (true) {
        KeeperStatus status = folder_keeper_status(folder);
        bool is_predecessors = status.pid && status.written_by != status.pid;
        if (!is_predecessors || clock_steady_ms() >= until_ms)
            return status;
        poll(NULL, 0, POLL_MS);
    }
}

// Says that a history is running already. Returns whether it works, and has the options that were asked for.
static bool report_running_history(const HistorySetup *wanted, const Options *options) {
    KeeperStatus running = read_holders_status(&wanted->settings.folder);
    if (!running.running) {
        error_print("another history was just starting or ending; try again");
        return false;
    }
    Buf differences = {0};
    if (options->keep_ms && options->keep_ms != running.keep_ms)
        buf_text(&differences, "--keep");
    history_options_differences(wanted->status.options, running.options, &differences);
    bool differs = differences.length > 0;

    ShortText as_pid = running.pid ? text_short(", as pid %d", running.pid) : (ShortText){""};
    if (differs)
        error_print(
            "the history is already running%s, and differs in %s; to change that, run tputop history stop first",
            as_pid.text, differences.data);
    else if (running.paused)
        error_print("the history is already running%s, but cannot write. %s", as_pid.text, running.message.text);
    else
        error_print("the history is already running%s, with these options", as_pid.text);
    buf_free(&differences);
    return !differs && !running.paused;
}

// Decides how much to keep. Without --yes, it refuses a keep that would delete history at once.
static bool choose_keep(HistorySetup *setup, const Options *options, int64_t previous_keep_ms, Error *error) {
    KeeperSettings *settings = &setup->settings;
    Retention retention;
    if (!retention_choose(&retention, &settings->folder, settings->simulated, options->keep_ms, previous_keep_ms,
                          error))
        return false;
    if (retention.deleted_ms && !options->yes) {
        const char *hint = retention.keep_ms < HOUR_MS ? " (m is minutes, d is days)" : "";
        return FAIL(
            error,
            "a keep of %s%s would delete %s of the %s that the history holds. Give a longer --keep, or run this "
            "once with --yes",
            history_duration_text(retention.keep_ms).text, hint, history_duration_text(retention.deleted_ms).text,
            history_duration_text(retention.held_ms).text);
    }
    settings->keep_ms = retention.keep_ms;
    settings->limit_bytes = retention_limit_bytes(retention.keep_ms);
    setup->status.keep_ms = retention.keep_ms;
    return true;
}

static int lock_and_run(const AbsoluteOptions *absolute, const Folder *folder, bool detached) {
    const Options *options = &absolute->options;
    HistorySetup setup = {.settings = {.folder = *folder,
                                       .sources = past_digest(&options->sources),
                                       .simulated = options->sources.demo != NULL},
                          .status.written_by = getpid(),
                          .lock_fd = -1,
                          .detached = detached};
    history_options_digest(options, setup.status.options, sizeof setup.status.options);
    // In the background it leaves the working folder if it can, so that the folder's disk can be unmounted.
    if (detached && !absolute->needs_working_folder)
        (void)!chdir("/");

    // The status is read before the lock is taken, since reading it would release the lock.
    int64_t previous_keep_ms = folder_keeper_status(folder).keep_ms;
    // The lock is held until the process exits, so that `stop` returns only once all is done.
    Error error;
    LockResult lock = folder_lock(folder, &setup.lock_fd, &error);
    if (lock == LOCK_TAKEN) {
        // That is a success for `start` if the history that runs is the one that it asks for.
        bool is_as_wanted = report_running_history(&setup, options);
        return detached && is_as_wanted ? EXIT_OK : EXIT_FAILED;
    }
    if (lock == LOCK_FAILED || !choose_keep(&setup, options, previous_keep_ms, &error))
        return command_fail(&error);
    return history_service_run(&setup, options);
}

// With `detached`, the history runs in a child, and this returns in the parent once that has started or failed.
static int start_history(const Options *options, const Folder *folder, bool detached) {
    AbsoluteOptions absolute;
    Error error;
    int exit_status;
    if (history_options_make_absolute(&absolute, options, &error)) {
        bool runs_here = !detached || detach_start(&exit_status);
        if (runs_here)
            exit_status = lock_and_run(&absolute, folder, detached);
    } else {
        exit_status = command_fail(&error);
    }
    history_options_free(&absolute);
    return exit_status;
}

int command_history(const Options *options) {
    Folder folder;
    Error error;
    if (!folder_find(&folder, &error))
        return command_fail(&error);
    const char *action = options_history_action(options);
    if (text_equal(action, "start"))
        return start_history(options, &folder, true);
    if (text_equal(action, "run"))
        return start_history(options, &folder, false);
    if (text_equal(action, "stop"))
        return command_history_stop(&folder);
    return command_history_status(options, &folder);
}
