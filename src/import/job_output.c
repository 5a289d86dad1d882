// Reads a job's output into a bounded number of waypoints, events and records, however long it is.
#include "job_output.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_PIECES 4096
#define MOST_RECORDS 16384
#define CHUNK_BYTES 65536
#define YEAR_MS (INT64_C(366) * DAY_S * SECOND_MS)

typedef struct {
    JobOutput *output;
    JobLog *parser;
    const InputOptions *options; // NULL when the file's start is read a second time
    LogProgress no_progress;     // as before the first line
    int64_t records;             // all that the log has had
    int64_t records_offered;     // those since a server's start-up
    double step;
    bool piece_has_news;
    int64_t offset;          // of what has been fed
    int64_t first_stamp_ms;  // or 0
    int64_t first_stamp_end; // where the piece that had it ends
    const char *given_up_format;
} OutputReading;

static void take_stamp(OutputReading *reading, int64_t wall_ms) {
    reading->piece_has_news = true;
    if (reading->first_stamp_ms)
        return;
    reading->first_stamp_ms = wall_ms;
    reading->first_stamp_end = reading->offset;
}

// A server's bars are of its loading, and run on a clock of their own.
static void forget_start_up(OutputReading *reading) {
    JobOutput *output = reading->output;
    RESIZE(output->records, output->record_count, 0);
    reading->records_offered = 0;
    output->halvings = 0;
    for (int i = 0; i < output->waypoint_count; i++)
        output->waypoints[i].progress = reading->no_progress;
}

static void take_record(void *context, const LogRecord *record) {
    OutputReading *reading = context;
    JobOutput *output = reading->output;
    take_stamp(reading, record->wall_ms);
    reading->step = record->step;
    reading->records++;
    bool has_other_records = output->record_count && output->records[0].logged.kind != LOG_SERVING;
    if (record->kind == LOG_SERVING && has_other_records)
        forget_start_up(reading);
    bool is_kept = reading->records_offered % (INT64_C(1) << output->halvings) == 0;
    reading->records_offered++;
    if (!is_kept)
        return;
    if (output->record_count == MOST_RECORDS) {
        for (int from = 0; from < MOST_RECORDS; from += 2)
            output->records[from / 2] = output->records[from];
        RESIZE(output->records, output->record_count, MOST_RECORDS / 2);
        output->halvings++;
    }
    *APPEND(output->records, output->record_count) =
        (KeptRecord){.logged = *record, .waypoint = output->waypoint_count};
}

static void take_event(void *context, const LogEvent *event) {
    OutputReading *reading = context;
    JobOutput *output = reading->output;
    KeptEvent taken = {.logged = *event,
                       .step = reading->step,
                       .records_before = reading->records,
                       .waypoint = output->waypoint_count};
    take_stamp(reading, event->wall_ms);
    // Once there are more than a report lists, those of one kind in one piece become one.
    for (int i = output->event_count - 1; i > PAST_EVENT_LIMIT && output->events[i].waypoint == taken.waypoint; i--)
        if (output->events[i].logged.kind == event->kind) {
            taken.logged.seconds += output->events[i].logged.seconds;
            output->events[i] = taken;
            return;
        }
    *APPEND(output->events, output->event_count) = taken;
}

static void take_line(void *context, const LineEvent *event) {
    const InputOptions *options = ((OutputReading *)context)->options;
    if (options && options->take_line)
        options->take_line(options->context, event);
}

static void end_piece(OutputReading *reading) {
    JobOutput *output = reading->output;
    Waypoint waypoint = {.progress = joblog_progress(reading->parser, LOG_RECENT), .event_count = output->event_count};
    Job job = {.log.output = OUTPUT_FILE};
    joblog_tell(&waypoint.progress, joblog_facts(reading->parser), &job);
    waypoint.log = job.log;
    *APPEND(output->waypoints, output->waypoint_count) = waypoint;
    reading->piece_has_news = false;
}

// A piece ends with the first line that takes it past its share of the file.
static void feed(OutputReading *reading, const char *bytes, size_t length, int64_t piece_bytes, int64_t *piece_end) {
    for (const char *end = bytes + length; bytes < end;) {
        const char *cut = bytes + CLAMP(*piece_end - reading->offset, 0, end - bytes);
        while (cut < end && *cut != '\n' && *cut != '\r')
            cut++;
        bool ends_piece = cut < end;
        if (ends_piece)
            cut++;
        reading->offset += cut - bytes;
        joblog_feed(reading->parser, 0, bytes, (size_t)(cut - bytes), 0);
        bytes = cut;
        if (ends_piece)
            *piece_end = reading->offset + piece_bytes;
        if (ends_piece && reading->piece_has_news)
            end_piece(reading);
    }
}

// Reads the file's first `size` bytes. The caller frees `reading->output`.
static bool read_until(OutputReading *reading, const TextFile *file, int64_t size, int64_t changed_ms) {
    reading->output = mem_alloc(sizeof *reading->output);
    reading->step = NAN;
    reading->parser =
        joblog_new(&(LogListener){.record = take_record, .event = take_event, .line = take_line, .context = reading});
    joblog_hint_time(reading->parser, changed_ms);
    reading->no_progress = joblog_progress(reading->parser, LOG_RECENT);
    char chunk[CHUNK_BYTES];
    ssize_t got;
    int64_t piece_end = 0;
    while ((got = pread(file->fd, chunk, (size_t)MIN(CHUNK_BYTES, size - reading->offset), reading->offset)) > 0) {
        feed(reading, chunk, (size_t)got, size / MOST_PIECES, &piece_end);
        if (reading->options && reading->options->progress)
            reading->options->progress((double)reading->offset / (double)size);
    }
    bool ok = got == 0 || FAIL(file->error, "cannot read %s: %s", file->path, strerror(errno));
    // A cut may have taken digits off the last line.
    if (file->cut)
        joblog_pause(reading->parser, 0);
    else
        joblog_end(reading->parser, 0);
    end_piece(reading);
    reading->output->whole = joblog_progress(reading->parser, LOG_WHOLE);
    reading->given_up_format = joblog_facts(reading->parser)->given_up_format;
    joblog_free(reading->parser);
    return ok;
}

// A stamp without a year or a day takes them from the file's time, so it moves when that does.
static bool stamps_have_dates(const OutputReading *reading, const Log *log) {
    OutputReading again = {0};
    read_until(&again, &log->file, reading->first_stamp_end, log->changed_ms + 4 * YEAR_MS);
    job_output_free(again.output);
    return again.first_stamp_ms == reading->first_stamp_ms;
}

static int count_of(const char *line, char separator) {
    int count = 0;
    for (; (line = strchr(line, separator)); line++)
        count++;
    return count;
}

// Whether the first two lines have the same number of cells.
static bool looks_like_table(TextFile *file) {
    const char *line = text_file_next(file);
    if (!line || strpbrk(line, ":={"))
        return false;
    char separator = line[strcspn(line, ",;\t")];
    int count = separator ? count_of(line, separator) : 0;
    line = count ? text_file_next(file) : NULL;
    return line && count_of(line, separator) == count;
}

// A table that was refused keeps its reason, whatever its cells say, unless it is a job's table of steps and losses.
static bool read_output(Log *log) {
    bool is_table = looks_like_table(&log->file);
    if (is_table && log->names_tpu_figure)
        return false;
    OutputReading reading = {.options = log->options};
    bool ok = read_until(&reading, &log->file, log->file.size, log->changed_ms);
    JobOutput *output = reading.output;
    log->output = output;
    if (!ok || (is_table && !output->record_count))
        return false;
    if (!output->event_count && !output->record_count) {
        TEXT_APPEND(log->file.error->text, "; nor does it hold a job's steps, loss or errors");
        return false;
    }
    job_samples_place(output, reading.first_stamp_ms && stamps_have_dates(&reading, log));
    log->pass.notes = (Notes){0};
    if (output->timing == TIMING_DATED || output->timing == TIMING_CLOCKED)
        times_note_local(&log->pass.notes, (double)output->start_wall_ms / 1000);
    if (reading.given_up_format)
        notes_add(&log->pass.notes, "A pattern of the format %.40s backtracks too much, and was given up.",
                  reading.given_up_format);
    if (output->whole.overruled)
        notes_add(&log->pass.notes,
                  "The step time that the job states is far shorter than its stamps show, so theirs is given.");
    log->pass.skipped_rows = 0;
    return true;
}

void job_output_free(JobOutput *output) {
    if (!output)
        return;
    free(output->waypoints);
    free(output->events);
    free(output->records);
    free(output);
}

const Importer JOB_IMPORTER = {.read = read_output};
