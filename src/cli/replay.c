// `tputop replay`: the dashboard over a file, or its conversion.
#include "commands.h"

#include "advisor/advisor.h"
#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "dashboard.h"
#include "live/signals.h"
#include "stored_run.h"
#include "ui/terminal.h"

#include <poll.h>
#include <unistd.h>

#define KEYFRAME_BUDGET_BYTES (24 << 20)
#define PUBLISH_EVERY_MS 200
#define FOLLOW_EVERY_MS 500
#define BATCH_BYTES (64 << 10)

// Reads the whole file behind the screen, for the timeline and the keyframes, and then follows it as it grows.
typedef struct {
    Shared shared;
    Keyframes *keyframes;
    const char *path;
    Reader *reader;
    Model *model;
} ReplayScanner;

static void *scan(void *argument) {
    ReplayScanner *scanner = argument;
    int64_t publish_ms = 0;
    bool unpublished = false, warned = false;
    while (!shared_stopping(&scanner->shared)) {
        const Sample *sample = reader_next(scanner->reader);
        if (sample) {
            advisor_add(scanner->model, sample);
            keyframes_offer(scanner->keyframes, scanner->model);
            unpublished = true;
        }
        if (unpublished && (!sample || clock_steady_ms() >= publish_ms)) {
            shared_publish(&scanner->shared, scanner->model);
            publish_ms = clock_steady_ms() + PUBLISH_EVERY_MS;
            unpublished = false;
        }
        if (sample)
            continue;
        if (reader_failed(scanner->reader, scanner->path, &scanner->shared.failure)) {
            shared_set_stage(&scanner->shared, STAGE_FAILED);
            break;
        }
        const char *limit = reader_limit(scanner->reader);
        if (limit && !warned)
            shared_notify(&scanner->shared, "warning: part of the file is past %s", limit);
        int damage = reader_damage(scanner->reader);
        if (damage && !warned)
            shared_notify(&scanner->shared, "warning: skipped %d damaged stretch%s", damage, damage == 1 ? "" : "es");
        warned = true;
        poll(&(struct pollfd){scanner->shared.worker_fd, POLLIN, 0}, 1, FOLLOW_EVERY_MS);
        file_clear_wake(scanner->shared.worker_fd);
    }
    return NULL;
}

static int show(const Options *options, const Theme *theme, StoredRun *stored) {
    int64_t last_ms;
    Error error;
    if (!stored_run_find_end(stored, &last_ms, &error))
        return command_fail(&error);
    ReplayScanner scanner = {.keyframes = keyframes_new(KEYFRAME_BUDGET_BYTES, NEVER_MS),
                             .path = stored->path,
                             .reader = stored_run_new_reader(stored),
                             .model = model_new(&options->settings)};
    // Unless it is asked to play, it opens on all that happened.
    bool plays = options->at.kind || options->from.kind || options->speed > 0;
    Playback playback = {
        .scene = {.replay = true,
                  .paused = !plays && stored->to_ms<last_ms, .speed = options->speed> 0 ? options->speed : 1,
                  .first_ms = stored->first_ms,
                  .last_ms = last_ms,
                  .position_ms = plays ? stored->from_ms : MIN(stored->to_ms, last_ms)},
        .opens_whole = !plays,
        .seeking = true};
    // The player gets the reader that has already skimmed the file.
    player_init(&playback.player, stored->reader, scanner.keyframes, &options->settings);
    stored->reader = NULL;
    shared_init(&scanner.shared, &options->settings);
    shared_set_stage(&scanner.shared, STAGE_RUNNING);
    if (stored->input.skipped_rows)
        shared_notify(&scanner.shared, "warning: skipped %d row%s", stored->input.skipped_rows,
                      text_plural(stored->input.skipped_rows));
    for (int i = 0; i < stored->input.notes.count; i++)
        shared_notify(&scanner.shared, "%s", stored->input.notes.lines[i].text);
    signals_catch(scanner.shared.front_fd, scanner.shared.worker_fd, true);
    terminal_settle_process();
    pthread_t thread;
    error_set(&error, CHILD_NO_THREAD);
    bool started = child_thread(&thread, scan, &scanner);
    bool ok = started &&
              dashboard_run(options, theme, &scanner.shared, &playback, NULL, &(Profiling){.options = options}, &error);
    if (started)
        pthread_join(thread, NULL);
    ok = ok && !reader_failed(scanner.reader, stored->path, &error) &&
         !reader_failed(playback.player.reader, stored->path, &error);
    reader_close(scanner.reader);
    player_free(&playback.player);
    keyframes_free(scanner.keyframes);
    model_free(scanner.model);
    shared_free(&scanner.shared);
    return ok ? EXIT_OK : command_fail(&error);
}

// The samples before the part asked for are read too, since its findings rest on them.
static int convert(const Options *options, StoredRun *stored) {
    bool whole = options->format || options->duration_ms, open = true, progress = !isatty(STDOUT_FILENO);
    int64_t limit = options->count ? options->count : whole ? INT64_MAX : 1, count = 0, due_ms = stored->from_ms;
    if (options->duration_ms)
        stored->to_ms = MIN(stored->to_ms, stored->from_ms + options->duration_ms);
    Model *model = model_new(&options->settings);
    Buf text = {0};
    int status = EXIT_OK;
    for (const Sample *sample; open && count < limit && (sample = stored_run_next(stored, progress));) {
        advisor_add(model, sample);
        if (sample->at_ms < due_ms)
            continue;
        snapshot_write(options->format ? options->format : FORMAT_TEXT, model, !count++, &text);
        due_ms = sample->at_ms + options->interval_ms - MIN(sample->interval_ms, options->interval_ms) / 2;
        if (text.length >= BATCH_BYTES) {
            open = command_print(&text, &status);
            buf_truncate(&text, 0);
        }
    }
    Error error;
    if (open && command_print(&text, &status))
        stored_run_warn(stored);
    if (reader_failed(stored->reader, stored->path, &error))
        status = command_fail(&error);
    model_free(model);
    buf_free(&text);
    return status;
}

int command_replay(const Options *options, const Theme *theme) {
    StoredRun stored;
    Error error;
    int status;
    if (options->hook_count)
        error_print("warning: hooks never fire in a replay");
    if (!stored_run_open(&stored, options->argument_count ? options->arguments[0] : NULL, options, &error))
        status = command_fail(&error);
    else if (options->format || options->count || options->duration_ms || !dashboard_possible())
        status = convert(options, &stored);
    else
        status = show(options, theme, &stored);
    stored_run_close(&stored);
    return status;
}
