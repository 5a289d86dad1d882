#include "stored_run.h"

#include "advisor/advisor.h"
#include "base/clock.h"
#include "base/mem.h"
#include "input_files.h"
#include "profile/profile.h"
#include "progress_line.h"
#include "record/writer.h"
#include "run_part.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_SAMPLE_POLL_MS 100
// Progress is checked after this many samples, or after each one if it has more than this many hosts.
#define SAMPLES_PER_PROGRESS 1024
#define MANY_HOSTS 8

// Whether a tputop is recording to the file, and has yet to write a sample.
static bool awaits_first_sample(int fd, const char *path) {
    Error ignored;
    Reader *reader = reader_open(fd);
    bool awaits = !reader_next(reader) && !reader_failed(reader, path, &ignored) && writer_is_recording(fd);
    reader_close(reader);
    return awaits;
}

static void wait_for_first_sample(const char *path) {
    // Only a plain file is opened, since opening a FIFO would be felt at its other end.
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    if (writer_is_recording(fd) && awaits_first_sample(fd, path)) {
        error_print("waiting for the first sample of %s", path);
        while (awaits_first_sample(fd, path))
            poll(NULL, 0, FIRST_SAMPLE_POLL_MS);
    }
    close(fd);
}

static bool open_files(StoredRun *run, const InputFile *files, int count, const Options *options, Error *error) {
    if (options->command == COMMAND_REPLAY && count == 1)
        wait_for_first_sample(files->path);
    progress_line_start();
    InputOptions how = {.date_order = options->date_order,
                        .progress = progress_line_show,
                        .accelerator = options->settings.accelerator};
    bool ok = input_open_files(&run->input, files, count, &how, error);
    progress_line_clear();
    return ok;
}

// Lists the history's volumes back to a time, and fails if there are none.
static bool list_history(Archive *archive, int64_t since_wall_ms, Error *error) {
    Folder folder;
    if (!folder_find(&folder, error) || !archive_list(archive, &folder, since_wall_ms, error))
        return false;
    if (archive->count > 0)
        return true;
    error_set(error,
              "there is no history of this host: name a FILE, or keep one from now on with tputop history start");
    if (archive->skipped > 0)
        TEXT_APPEND(error->text, ". %s", archive->notes.lines[0].text);
    return false;
}

bool stored_run_has_history(Error *error) {
    Archive archive = {0};
    // With this time, the listing stops at the newest volume.
    bool found = list_history(&archive, NEVER_MS, error);
    archive_free(&archive);
    return found;
}

static bool open_history(StoredRun *run, Error *error) {
    progress_line_start();
    if (!list_history(&run->archive, 0, error))
        return false;
    archive_prefer_real(&run->archive);
    run->input.notes = run->archive.notes;
    return true;
}

static bool open_copied_history(StoredRun *run, const char *path, Error *error) {
    progress_line_start();
    Folder folder;
    if (archive_find_copy(&folder, path) && !archive_list(&run->archive, &folder, 0, error))
        return false;
    if (!run->archive.count)
        return FAIL(error, "%s holds no history that can be read. %s", path, run->archive.notes.lines[0].text);
    archive_prefer_real(&run->archive);
    run->input.notes = run->archive.notes;
    run->is_copy = true;
    return true;
}

static bool is_history(const StoredRun *run) {
    return run->archive.count > 0;
}

Reader *stored_run_new_reader(const StoredRun *run) {
    return is_history(run) ? archive_read(&run->archive, 0, NULL) : reader_open(run->input.fd);
}

static bool begin_reading(StoredRun *run, const Options *options, Error *error) {
    run->reader = stored_run_new_reader(run);
    const Sample *first = reader_next(run->reader);
    if (!first)
        return stored_run_fail_empty(run, error);
    run->first_ms = first->at_ms;
    run->timing = first->timing;
    reader_seek(run->reader, 0);
    return stored_run_choose_part(run, options, error);
}

static bool open_listed(StoredRun *run, const InputFile *files, int count, const Options *options, Error *error) {
    if (count == 1 && files->is_history)
        return open_copied_history(run, files->path, error);
    return open_files(run, files, count, options, error);
}

// If what could not be opened is a trace, the error says so instead.
static bool fail_to_open(const char *path, Error *error) {
    if (profile_recognises(path))
        error_set(error, "%s is an XProf trace, or holds one: open it with tputop profile", path);
    return false;
}

bool stored_run_open_files(StoredRun *run, const InputFile *files, int count, const char *title, const Options *options,
                           Error *error) {
    *run = (StoredRun){.path = title, .input.fd = -1};
    if (!open_listed(run, files, count, options, error))
        return fail_to_open(title, error);
    return begin_reading(run, options, error);
}

static bool open_paths(StoredRun *run, const char *const *paths, int count, const char *title, const Options *options,
                       Error *error) {
    *run = (StoredRun){.path = title, .input.fd = -1};
    InputFiles files;
    bool ok = input_files_list(&files, paths, count, error) &&
              stored_run_open_files(run, files.items, files.count, title, options, error);
    input_files_free(&files);
    return ok;
}

bool stored_run_open(StoredRun *run, const char *path, const Options *options, Error *error) {
    if (path)
        return open_paths(run, &path, 1, path, options, error);
    *run = (StoredRun){.path = "the history", .input.fd = -1};
    return open_history(run, error) && begin_reading(run, options, error);
}

bool stored_run_open_arguments(StoredRun *run, const Options *options, Error *error) {
    // A report outlives the run that it was read from, and a command has only one list of arguments.
    static char title[400];
    int count = options->argument_count;
    if (count <= 1)
        return stored_run_open(run, count ? options->arguments[0] : NULL, options, error);
    TEXT_FORMAT(title, "%.300s and %d more", options->arguments[0], count - 1);
    return open_paths(run, options->arguments, count, title, options, error);
}

// Gives the next sample even if it lies after the part that was asked for, and keeps the progress line up to date.
static const Sample *read_sample(StoredRun *run, bool shows_progress) {
    const Sample *sample = reader_next(run->reader);
    if (!sample || sample->at_ms > run->to_ms) {
        progress_line_clear();
        return sample;
    }
    run->samples_read++;
    bool progress_is_due = run->samples_read % SAMPLES_PER_PROGRESS == 0 || sample->host_count > MANY_HOSTS;
    if (shows_progress && progress_is_due)
        progress_line_show(reader_progress(run->reader));
    return sample;
}

const Sample *stored_run_next(StoredRun *run, bool shows_progress) {
    const Sample *sample = read_sample(run, shows_progress);
    return sample && sample->at_ms <= run->to_ms ? sample : NULL;
}

// If an end of the part falls between two samples with no hole between them, the earlier one still held at that time.
// It is added to the model again, moved to that time and without its events.
static void add_sample_at_edge(Model *model, Sample *previous, const Sample *next, int64_t edge_ms) {
    bool falls_between = previous->at_ms && previous->at_ms < edge_ms && edge_ms < next->at_ms;
    if (!falls_between)
        return;
    int interval_ms = MAX(previous->interval_ms, next->interval_ms);
    if (next->new_run || sample_is_hole(next->at_ms - previous->at_ms, interval_ms))
        return;
    Sample moved = *previous;
    moved.new_run = false;
    moved.at_ms = edge_ms;
    moved.wall_ms += edge_ms - previous->at_ms;
    moved.interval_ms = interval_ms;
    bool model_has_seen_it = model->start_ms != 0;
    for (int i = 0; i < moved.host_count; i++) {
        RESIZE(moved.hosts[i].events, moved.hosts[i].event_count, 0);
        moved.hosts[i].unchanged = model_has_seen_it;
    }
    advisor_add(model, &moved);
}

bool stored_run_take_part(StoredRun *run, Model *model, Error *error) {
    Sample previous = {0}, part = {0};
    if (run->from_ms > run->first_ms)
        reader_seek(run->reader, run->from_ms);
    for (const Sample *sample = read_sample(run, true); sample; sample = read_sample(run, true)) {
        if (run->only_run) {
            run_part_copy(run->only_run, &part, sample);
            sample = &part;
        }
        add_sample_at_edge(model, &previous, sample, run->from_ms);
        if (!run->only_run)
            add_sample_at_edge(model, &previous, sample, run->to_ms);
        if (sample->at_ms > run->to_ms)
            break;
        if (sample->at_ms >= run->from_ms)
            advisor_add(model, sample);
        if (run->only_run && run_part_is_over(run->only_run, sample))
            break;
        // Copying takes time, so it is done only while an end of the part is still to come.
        bool is_cut_at_end = run->to_ms != NEVER_MS && !run->only_run;
        bool edge_lies_ahead = sample->at_ms <= run->from_ms || is_cut_at_end;
        if (edge_lies_ahead)
            sample_copy(&previous, sample);
        else
            previous.at_ms = 0; // so that it is not taken to come just before a later sample
    }
    sample_free(&previous);
    sample_free(&part);
    bool is_job_output = run->input.attempt_count > 0;
    if (is_job_output)
        input_sum_up(&run->input, run->from_ms, run->to_ms, model);
    return !reader_failed(run->reader, run->path, error);
}

Notes stored_run_notes(const StoredRun *run) {
    Notes notes = run->input.notes;
    const char *limit = reader_limit(run->reader);
    if (limit)
        notes_add(&notes, "Part of the file is past %s, and counts as damage.", limit);
    return notes;
}

double stored_run_lapsed_s(const StoredRun *run, const Model *model) {
    bool reaches_end_of_history = is_history(run) && !run->is_copy && run->to_ms > model->now.at_ms;
    int64_t lapsed_ms = clock_wall_ms() - model->now.wall_ms;
    if (!reaches_end_of_history || lapsed_ms < MINUTE_MS)
        return 0;
    return folder_keeper_status(&run->archive.folder).running ? 0 : (double)lapsed_ms / 1000;
}

void stored_run_warn(const StoredRun *run) {
    progress_line_clear();
    int damaged = reader_damage(run->reader);
    if (damaged > 0)
        error_print("warning: skipped %d damaged stretch%s of %s", damaged, damaged == 1 ? "" : "es", run->path);
    Notes notes = stored_run_notes(run);
    for (int i = 0; i < notes.count; i++)
        error_print("%s", notes.lines[i].text);
    int rows = run->input.skipped_rows;
    if (rows > 0)
        error_print("warning: skipped %d row%s of %s", rows, text_plural(rows), run->path);
}

void stored_run_close(StoredRun *run) {
    reader_close(run->reader);
    input_close(&run->input);
    archive_free(&run->archive);
}
