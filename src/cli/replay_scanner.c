#include "replay_scanner.h"

#include "advisor/advisor.h"
#include "base/file.h"

#include <poll.h>

#define KEYFRAME_BUDGET_BYTES (24 << 20)
#define PUBLISH_EVERY_MS 200
#define FOLLOW_EVERY_MS 500

void replay_scanner_init(ReplayScanner *scanner, const StoredRun *run, const Settings *settings) {
    *scanner = (ReplayScanner){.keyframes = keyframes_new(KEYFRAME_BUDGET_BYTES, NEVER_MS),
                               .path = run->path,
                               .reader = stored_run_new_reader(run),
                               .model = model_new(settings)};
    shared_init(&scanner->shared, settings);
    shared_set_stage(&scanner->shared, STAGE_RUNNING);
    const Input *input = &run->input;
    if (input->skipped_rows > 0)
        shared_notify(&scanner->shared, "warning: skipped %d row%s", input->skipped_rows,
                      text_plural(input->skipped_rows));
    for (int i = 0; i < input->notes.count; i++)
        shared_notify(&scanner->shared, "%s", input->notes.lines[i].text);
}

// Reads all that the file holds so far, and publishes the model on the way and at the end.
// Returns false if the scanner was stopped first.
static bool read_to_end(ReplayScanner *scanner) {
    int64_t publish_due_ms = 0;
    bool has_unpublished = false;
    while (!shared_stopping(&scanner->shared)) {
        const Sample *sample = reader_next(scanner->reader);
        if (!sample) {
            if (has_unpublished)
                shared_publish(&scanner->shared, scanner->model);
            return true;
        }
        advisor_add(scanner->model, sample);
        keyframes_offer(scanner->keyframes, scanner->model);
        has_unpublished = true;
        if (clock_steady_ms() >= publish_due_ms) {
            shared_publish(&scanner->shared, scanner->model);
            publish_due_ms = clock_steady_ms() + PUBLISH_EVERY_MS;
            has_unpublished = false;
        }
    }
    return false;
}

static void warn_of_damage(ReplayScanner *scanner) {
    const char *limit = reader_limit(scanner->reader);
    if (limit)
        shared_notify(&scanner->shared, "warning: part of the file is past %s", limit);
    int damaged = reader_damage(scanner->reader);
    if (damaged > 0)
        shared_notify(&scanner->shared, "warning: skipped %d damaged stretch%s", damaged, damaged == 1 ? "" : "es");
}

void *replay_scanner_run(void *argument) {
    ReplayScanner *scanner = argument;
    Shared *shared = &scanner->shared;
    bool is_first_pass = true;
    while (read_to_end(scanner)) {
        if (reader_failed(scanner->reader, scanner->path, &shared->failure)) {
            shared_set_stage(shared, STAGE_FAILED);
            break;
        }
        if (is_first_pass)
            warn_of_damage(scanner);
        is_first_pass = false;
        poll(&(struct pollfd){.fd = shared->worker_fd, .events = POLLIN}, 1, FOLLOW_EVERY_MS);
        file_clear_wake(shared->worker_fd);
    }
    return NULL;
}

void replay_scanner_free(ReplayScanner *scanner) {
    reader_close(scanner->reader);
    keyframes_free(scanner->keyframes);
    model_free(scanner->model);
    shared_free(&scanner->shared);
}
