#include "stored_run.h"

#include "advisor/advisor.h"
#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"
#include "profile/profile.h"
#include "record/writer.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_AFTER_MS 500
#define PROGRESS_EVERY_MS 200
#define FIRST_SAMPLE_POLL_MS 100

static int64_t progress_due_ms;
static bool progress_shown;

static void start_progress(void) {
    progress_due_ms = isatty(STDERR_FILENO) ? clock_steady_ms() + PROGRESS_AFTER_MS : NEVER_MS;
}

static void show_progress(double share) {
    if (clock_steady_ms() < progress_due_ms)
        return;
    progress_due_ms = clock_steady_ms() + PROGRESS_EVERY_MS;
    progress_shown = true;
    fprintf(stderr, "\rreading: %3.0f%%", 100 * share);
}

static void clear_progress(void) {
    if (progress_shown)
        fprintf(stderr, "\r             \r");
    progress_shown = false;
}

static bool awaits_first_sample(int fd, const char *path) {
    Error ignored;
    Reader *reader = reader_open(fd);
    bool awaits = !reader_next(reader) && !reader_failed(reader, path, &ignored) && writer_is_recording(fd);
    reader_close(reader);
    return awaits;
}

static void wait_for_first_sample(const char *path) {
    struct stat status;
    // Opening a FIFO would be felt at its other end.
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    if (writer_is_recording(fd) && awaits_first_sample(fd, path)) {
        error_print("waiting for the first sample of %s", path);
        while (awaits_first_sample(fd, path))
            poll(NULL, 0, FIRST_SAMPLE_POLL_MS);
    }
    close(fd);
}

static bool refuse_empty(const StoredRun *stored, Error *error) {
    const char *limit = reader_limit(stored->reader);
    if (!reader_failed(stored->reader, stored->path, error))
        error_set(error, "%s holds no samples%s%s", stored->path, limit ? " within " : "", limit ? limit : "");
    return false;
}

bool stored_run_find_end(StoredRun *stored, int64_t *last_ms, Error *error) {
    int64_t first_ms, last_wall_ms;
    if (!reader_span(stored->reader, &first_ms, last_ms, &last_wall_ms))
        return refuse_empty(stored, error);
    reader_seek(stored->reader, 0);
    return !reader_failed(stored->reader, stored->path, error);
}

static bool refuse_outside(StoredRun *stored, const Moment *moment, const char *option, int64_t last_ms, Error *error) {
    int count;
    int64_t earliest_ms, latest_ms;
    if (stored->timing > TIMING_DATED)
        return FAIL(error, "%s is %s long: --%s %.40s is outside it", stored->path,
                    units_duration((double)(last_ms - stored->first_ms) / 1000).text, option, moment->text);
    const ClockSpan *clock_spans = reader_clock_spans(stored->reader, &count);
    moment_wall_range(clock_spans, count, &earliest_ms, &latest_ms);
    return FAIL(error, "%s covers %s to %s (%s): --%s %.40s is %s", stored->path,
                units_local_time(earliest_ms, true).text, units_local_time(latest_ms, true).text,
                units_duration((double)(last_ms - stored->first_ms) / 1000).text, option, moment->text,
                moment->kind == MOMENT_OFFSET       ? "past its end"
                : moment->kind == MOMENT_BEFORE_END ? "before its start"
                                                    : "outside it");
}

bool stored_run_resolve(StoredRun *stored, const Moment *moment, const char *option, int64_t before_ms, int64_t *at_ms,
                        Error *error) {
    int64_t last_ms;
    if (moment->kind >= MOMENT_DAILY && stored->timing >= TIMING_ELAPSED)
        return FAIL(error, "%s has no clock times: give --%s as a time from its start, such as 10m", stored->path,
                    option);
    if (!stored_run_find_end(stored, &last_ms, error))
        return false;
    *at_ms = moment->kind == MOMENT_BEFORE_END ? last_ms - moment->ms : stored->first_ms + moment->ms;
    bool found = *at_ms >= stored->first_ms && *at_ms <= last_ms;
    if (moment->kind >= MOMENT_DAILY) {
        int count;
        const ClockSpan *clock_spans = reader_clock_spans(stored->reader, &count);
        found = moment_locate(moment, clock_spans, count, before_ms, at_ms) ||
                moment_locate(moment, clock_spans, count, NEVER_MS, at_ms);
        reader_seek(stored->reader, 0);
    }
    return found || refuse_outside(stored, moment, option, last_ms, error);
}

// More than the recording holds, counted from its end, is all of it.
static bool start_at(StoredRun *stored, const Moment *moment, const char *option, Error *error) {
    int64_t at_ms = 0;
    if (moment->kind == MOMENT_BEFORE_END) {
        if (!stored_run_find_end(stored, &at_ms, error))
            return false;
        at_ms -= moment->ms;
    } else if ((moment->ms || moment->kind >= MOMENT_DAILY) &&
               !stored_run_resolve(stored, moment, option, stored->to_ms, &at_ms, error)) {
        return false;
    }
    stored->from_ms = MAX(stored->from_ms, at_ms);
    return true;
}

// The end comes first, so that "--from 22:00 --to 03:00" crosses midnight.
static bool choose_part(StoredRun *stored, const Options *options, Error *error) {
    if (options->to.kind == MOMENT_OFFSET)
        stored->to_ms = stored->first_ms + options->to.ms;
    else if (options->to.kind && !stored_run_resolve(stored, &options->to, "to", NEVER_MS, &stored->to_ms, error))
        return false;
    if (!start_at(stored, &options->from, "from", error))
        return false;
    if (stored->to_ms <= stored->from_ms)
        return FAIL(error, "--to must be later than %s", options->from.kind ? "--from" : "the start");
    return start_at(stored, &options->at, "at", error);
}

static bool open_file(StoredRun *stored, const Options *options, Error *error) {
    const char *path = stored->path;
    if (options->command == COMMAND_REPLAY)
        wait_for_first_sample(path);
    start_progress();
    InputOptions how = {options->date_order, show_progress, options->settings.accelerator};
    bool ok = input_open(&stored->input, path, &how, error);
    clear_progress();
    if (!ok && profile_recognises(path))
        return FAIL(error, "%s is an XProf trace, or holds one: open it with tputop profile", path);
    return ok;
}

static bool list_history(Archive *archive, int64_t since_wall_ms, Error *error) {
    Folder folder;
    if (!folder_find(&folder, error) || !archive_list(archive, &folder, since_wall_ms, error))
        return false;
    return archive->count ||
           FAIL(error,
                "there is no history of this host: name a FILE, or keep one from now on with tputop history start%s%s",
                archive->skipped ? ". " : "", archive->skipped ? archive->notes.lines->text : "");
}

bool stored_run_has_history(Error *error) {
    Archive archive = {0};
    bool found = list_history(&archive, NEVER_MS, error);
    archive_free(&archive);
    return found;
}

static bool open_history(StoredRun *stored, Error *error) {
    start_progress();
    if (!list_history(&stored->archive, 0, error))
        return false;
    archive_prefer_real(&stored->archive);
    stored->input.notes = stored->archive.notes;
    return true;
}

Reader *stored_run_new_reader(const StoredRun *stored) {
    return stored->archive.count ? archive_read(&stored->archive, 0, NULL) : reader_open(stored->input.fd);
}

bool stored_run_open(StoredRun *stored, const char *path, const Options *options, Error *error) {
    *stored = (StoredRun){.path = path ? path : "the history", .input.fd = -1};
    if (!(path ? open_file(stored, options, error) : open_history(stored, error)))
        return false;
    stored->reader = stored_run_new_reader(stored);
    const Sample *first = reader_next(stored->reader);
    if (!first)
        return refuse_empty(stored, error);
    stored->from_ms = stored->first_ms = first->at_ms;
    stored->to_ms = NEVER_MS;
    stored->timing = first->timing;
    if (first->timing == TIMING_ORDER && (options->from.kind || options->at.kind || options->to.kind))
        return FAIL(error, "%s states no times, so no part of it can be chosen", path);
    reader_seek(stored->reader, 0);
    return choose_part(stored, options, error);
}

static const Sample *next_sample(StoredRun *stored, bool with_progress) {
    const Sample *sample = reader_next(stored->reader);
    if (!sample || sample->at_ms > stored->to_ms)
        clear_progress();
    else if (with_progress && (++stored->samples % 1024 == 0 || sample->host_count > 8))
        show_progress(reader_progress(stored->reader));
    return sample;
}

const Sample *stored_run_next(StoredRun *stored, bool with_progress) {
    const Sample *sample = next_sample(stored, with_progress);
    return sample && sample->at_ms <= stored->to_ms ? sample : NULL;
}

// If `at_ms` falls between two samples with no hole, the earlier one is given to the model again, at that time.
static void hold_until(Model *model, Sample *held, const Sample *next, int64_t at_ms) {
    int interval_ms = MAX(held->interval_ms, next->interval_ms);
    if (!held->at_ms || at_ms <= held->at_ms || at_ms >= next->at_ms || next->new_run ||
        sample_is_hole(next->at_ms - held->at_ms, interval_ms))
        return;
    Sample moved = *held;
    for (int i = 0; i < moved.host_count; i++)
        RESIZE(moved.hosts[i].events, moved.hosts[i].event_count, 0);
    moved.new_run = false;
    moved.at_ms = at_ms;
    moved.wall_ms += at_ms - held->at_ms;
    moved.interval_ms = interval_ms;
    for (int i = 0; i < moved.host_count; i++)
        moved.hosts[i].unchanged = model->start_ms != 0;
    advisor_add(model, &moved);
}

bool stored_run_take_part(StoredRun *stored, Model *model, Error *error) {
    Sample held = {0};
    if (stored->from_ms > stored->first_ms)
        reader_seek(stored->reader, stored->from_ms);
    for (const Sample *sample; (sample = next_sample(stored, true));) {
        hold_until(model, &held, sample, stored->from_ms);
        hold_until(model, &held, sample, stored->to_ms);
        if (sample->at_ms > stored->to_ms)
            break;
        if (sample->at_ms >= stored->from_ms)
            advisor_add(model, sample);
        if (sample->at_ms <= stored->from_ms || stored->to_ms != NEVER_MS)
            sample_copy(&held, sample);
    }
    sample_free(&held);
    if (stored->input.output && model->job_count)
        input_sum_up(&stored->input, stored->from_ms, stored->to_ms, &model->jobs->record);
    return !reader_failed(stored->reader, stored->path, error);
}

Notes stored_run_notes(const StoredRun *stored) {
    Notes notes = stored->input.notes;
    if (reader_limit(stored->reader))
        notes_add(&notes, "Part of the file is past %s, and counts as damage.", reader_limit(stored->reader));
    return notes;
}

double stored_run_lapsed_s(const StoredRun *stored, const Model *model) {
    int64_t lapsed_ms = clock_wall_ms() - model->now.wall_ms;
    bool lapsed = stored->archive.count && stored->to_ms > model->now.at_ms && lapsed_ms >= MINUTE_MS &&
                  !folder_keeper_status(&stored->archive.folder).running;
    return lapsed ? (double)lapsed_ms / 1000 : 0;
}

void stored_run_warn(const StoredRun *stored) {
    int damage = reader_damage(stored->reader), rows = stored->input.skipped_rows;
    clear_progress();
    if (damage)
        error_print("warning: skipped %d damaged stretch%s of %s", damage, damage == 1 ? "" : "es", stored->path);
    Notes notes = stored_run_notes(stored);
    for (int i = 0; i < notes.count; i++)
        error_print("%s", notes.lines[i].text);
    if (rows)
        error_print("warning: skipped %d row%s of %s", rows, text_plural(rows), stored->path);
}

void stored_run_close(StoredRun *stored) {
    reader_close(stored->reader);
    input_close(&stored->input);
    archive_free(&stored->archive);
}
