// `tputop replay` shows a stored run in the dashboard, or prints it as snapshots.
#include "commands.h"

#include "advisor/advisor.h"
#include "base/child.h"
#include "base/mem.h"
#include "dashboard.h"
#include "live/signals.h"
#include "replay_scanner.h"
#include "run_catalog.h"
#include "ui/terminal.h"

#include <unistd.h>

#define BATCH_BYTES (64 << 10)

// Unless it is asked to play, a replay opens at the end, with all that happened in its graphs.
static Playback opening_playback(const Options *options, const StoredRun *run, int64_t last_ms) {
    bool plays = options->at.kind || options->from.kind || options->speed > 0;
    bool ends_early = run->to_ms < last_ms;
    Playback playback = {.opens_whole = !plays, .seeking = true};
    Scene *scene = &playback.scene;
    scene->replay = true;
    scene->paused = !plays && ends_early;
    scene->speed = options->speed > 0 ? options->speed : 1;
    scene->first_ms = run->first_ms;
    scene->last_ms = last_ms;
    scene->position_ms = plays ? run->from_ms : MIN(run->to_ms, last_ms);
    return playback;
}

static bool run_dashboard_and_scanner(const Options *options, const Theme *theme, ReplayScanner *scanner,
                                      Playback *playback, Error *error) {
    signals_catch(scanner->shared.front_fd, scanner->shared.worker_fd, true);
    terminal_prepare_process();
    pthread_t thread;
    if (!child_thread(&thread, replay_scanner_run, scanner))
        return FAIL(error, CHILD_NO_THREAD);
    Profiling profiling = {.options = options};
    bool ok = dashboard_run(options, theme, &scanner->shared, playback, NULL, &profiling, error);
    pthread_join(thread, NULL);
    if (!ok || reader_failed(scanner->reader, scanner->path, error))
        return false;
    return !reader_failed(playback->player.reader, scanner->path, error);
}

static int show_on_screen(const Options *options, const Theme *theme, StoredRun *run) {
    int64_t last_ms;
    Error error;
    if (!stored_run_find_end(run, &last_ms, &error))
        return command_fail(&error);
    ReplayScanner scanner;
    replay_scanner_init(&scanner, run, &options->settings);
    Playback playback = opening_playback(options, run, last_ms);
    // The player takes over the reader that has already skimmed the file.
    player_init(&playback.player, run->reader, scanner.keyframes, &options->settings);
    run->reader = NULL;

    bool ok = run_dashboard_and_scanner(options, theme, &scanner, &playback, &error);

    player_free(&playback.player);
    replay_scanner_free(&scanner);
    return ok ? EXIT_OK : command_fail(&error);
}

static int64_t snapshot_limit(const Options *options) {
    if (options->count)
        return options->count;
    bool converts = options->format || options->duration_ms;
    return converts ? INT64_MAX : 1;
}

// The next snapshot is due an interval after this one. Half a sample is taken off, so that jitter does not skip one.
static int64_t next_snapshot_ms(const Sample *sample, int64_t interval_ms) {
    return sample->at_ms + interval_ms - MIN(sample->interval_ms, interval_ms) / 2;
}

// The samples before the part that was asked for are read too, since its findings rest on them.
static int print_snapshots(const Options *options, StoredRun *run) {
    if (options->duration_ms)
        run->to_ms = MIN(run->to_ms, run->from_ms + options->duration_ms);
    bool shows_progress = !isatty(STDOUT_FILENO);
    int64_t limit = snapshot_limit(options);
    int64_t count = 0;
    int64_t due_ms = run->from_ms;
    Model *model = model_new(&options->settings);
    Buf text = {0};
    int status = EXIT_OK;
    bool can_print = true;
    while (can_print && count < limit) {
        const Sample *sample = stored_run_next(run, shows_progress);
        if (!sample)
            break;
        advisor_add(model, sample);
        if (sample->at_ms < due_ms)
            continue;
        snapshot_write(command_format(options), model, count == 0, &text);
        count++;
        due_ms = next_snapshot_ms(sample, options->interval_ms);
        if (text.length >= BATCH_BYTES) {
            can_print = command_print(&text, &status);
            buf_truncate(&text, 0);
        }
    }
    if (can_print && command_print(&text, &status))
        stored_run_warn(run);
    Error error;
    if (reader_failed(run->reader, run->path, &error))
        status = command_fail(&error);
    model_free(model);
    buf_free(&text);
    return status;
}

int command_replay(const Options *options, const Theme *theme) {
    if (options->hook_count > 0)
        error_print("warning: hooks never fire in a replay");
    bool asks_for_snapshots = options->format || options->count || options->duration_ms;
    RunCatalog catalog = {0};
    StoredRun run;
    Error error;
    int status;
    if (!run_catalog_open(&catalog, 0, options, &run, &error))
        status = command_fail(&error);
    else if (asks_for_snapshots || !dashboard_possible())
        status = print_snapshots(options, &run);
    else
        status = show_on_screen(options, theme, &run);
    stored_run_close(&run);
    run_catalog_free(&catalog);
    return status;
}
