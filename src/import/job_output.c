// Reads a job's output into a bounded number of waypoints, events and records, however long it is.
#include "job_output.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORDS_A_PIECE 4
#define FEWEST_PIECES 8
#define CHUNK_BYTES 65536
#define YEAR_MS (INT64_C(366) * DAY_S * SECOND_MS)
// The clocks of a pod's workers are taken to differ by less.
#define SAME_TIME_MS MINUTE_MS

// Watches for a log that goes back to its first step and to that step's time, and each time ends where it had ended.
typedef struct {
    double first_step;
    int64_t first_ms, last_ms;
    int64_t first_end_ms; // the last stamp before it first went back, or 0
    bool is_ruled_out;
} RepeatWatch;

struct OutputReading {
    JobOutput *output;
    JobLog *parser;
    const InputOptions *options; // NULL when the file's start is read a second time
    LogProgress no_progress;     // as before the first line
    int64_t records;             // all that the log has had
    int64_t records_offered;     // those since a server's start-up
    double step;
    bool piece_has_news;
    int64_t offset; // of what has been fed
    int64_t piece_bytes, piece_end;
    int most_records;
    AttemptFinder attempts;
    RepeatWatch repeats;
    int64_t started_wall_ms; // for the current piece's waypoint
    // The parser forgets an attempt once it has seen the next one's steps, so its state is kept when they first fall.
    double printed_step;
    Waypoint before_fall;
    bool has_before_fall;
};

static Waypoint waypoint_now(const OutputReading *reading) {
    Waypoint waypoint = {.progress = joblog_progress(reading->parser, LOG_RECENT),
                         .event_count = reading->output->event_count,
                         .started_wall_ms = reading->started_wall_ms};
    Job job = {.log.output = OUTPUT_FILE};
    joblog_tell(&waypoint.progress, joblog_facts(reading->parser), &job);
    waypoint.log = job.log;
    return waypoint;
}

static void add_waypoint(OutputReading *reading, Waypoint waypoint) {
    JobOutput *output = reading->output;
    *APPEND(output->waypoints, output->waypoint_count) = waypoint;
    reading->started_wall_ms = 0;
    reading->piece_has_news = false;
    reading->has_before_fall = false;
}

static void end_piece(OutputReading *reading) {
    add_waypoint(reading, waypoint_now(reading));
}

static void take_stamp(OutputReading *reading, int64_t wall_ms) {
    reading->piece_has_news = true;
    if (reading->output->first_stamp_ms)
        return;
    reading->output->first_stamp_ms = wall_ms;
    reading->output->first_stamp_end = reading->offset;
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

static void watch_for_repeats(RepeatWatch *watch, const LogRecord *record, double step_before) {
    if (!record->wall_ms || isnan(record->step))
        return;
    if (!watch->first_ms)
        *watch = (RepeatWatch){.first_step = record->step, .first_ms = record->wall_ms};
    bool goes_back = record->step < step_before && record->wall_ms < watch->last_ms;
    bool is_at_start = record->step == watch->first_step && llabs(record->wall_ms - watch->first_ms) <= SAME_TIME_MS;
    if (goes_back && !watch->first_end_ms)
        watch->first_end_ms = watch->last_ms;
    bool goes_further = watch->first_end_ms && record->wall_ms > watch->first_end_ms + SAME_TIME_MS;
    watch->is_ruled_out |= goes_further || (goes_back && !is_at_start);
    watch->last_ms = record->wall_ms;
}

static void take_record(void *context, const LogRecord *record) {
    OutputReading *reading = context;
    JobOutput *output = reading->output;
    // Where a line has told of the restart, a waypoint has ended there already.
    if (record->step < reading->step && reading->has_before_fall && !reading->attempts.claim.is_open)
        add_waypoint(reading, reading->before_fall);
    reading->has_before_fall = false;
    if (!isnan(record->step))
        job_attempts_take_step(&reading->attempts, output->waypoint_count, record->step, reading->step);
    watch_for_repeats(&reading->repeats, record, reading->step);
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
    if (output->record_count == reading->most_records) {
        for (int from = 0; from < reading->most_records; from += 2)
            output->records[from / 2] = output->records[from];
        RESIZE(output->records, output->record_count, reading->most_records / 2);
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
    job_attempts_take_event(&reading->attempts, event->kind);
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
    OutputReading *reading = context;
    const InputOptions *options = reading->options;
    reading->output->has_known_line |= event->format && event->kind > SAYS_NOTHING;
    reading->output->has_clue |= event->kind == SAYS_CLUE && event->signature.cause;
    if (options && options->take_line)
        options->take_line(options->context, event);
    bool counts_steps = (event->kind == SAYS_STEP || event->kind == SAYS_BAR) && line_event_has(event, SAID_STEP);
    if (!counts_steps)
        return;
    if (event->values[SAID_STEP] < reading->printed_step && reading->piece_has_news) {
        reading->before_fall = waypoint_now(reading);
        reading->has_before_fall = true;
    }
    reading->printed_step = event->values[SAID_STEP];
}

static void take_start(void *context, const LogEvent *event) {
    OutputReading *reading = context;
    bool opens_with_restore = !reading->records && !isnan(event->step) && !reading->output->restored_wall_ms;
    if (opens_with_restore)
        reading->output->restored_wall_ms = event->wall_ms;
    bool in_failure = joblog_facts(reading->parser)->ending != NULL;
    if (!job_attempts_take_start(&reading->attempts, reading->output->waypoint_count, event->step, in_failure))
        return;
    end_piece(reading);
    reading->started_wall_ms = event->wall_ms;
    reading->piece_has_news = true;
}

int job_output_pieces_each(int pieces, int log_count) {
    return MAX(pieces / log_count, FEWEST_PIECES);
}

OutputReading *job_output_begin(const Log *log, int64_t size) {
    int pieces = log->pieces;
    OutputReading *reading = mem_alloc(sizeof *reading);
    reading->options = log->options;
    reading->output = mem_alloc(sizeof *reading->output);
    reading->step = NAN;
    reading->piece_bytes = size / pieces;
    reading->most_records = RECORDS_A_PIECE * pieces;
    LogListener listener = {
        .record = take_record, .event = take_event, .line = take_line, .start = take_start, .context = reading};
    reading->parser = joblog_new(&listener);
    joblog_hint_time(reading->parser, log->changed_ms);
    if (log->date_order == DATES_DAY_FIRST)
        joblog_hint_day_first(reading->parser);
    reading->no_progress = joblog_progress(reading->parser, LOG_RECENT);
    return reading;
}

// A piece ends with the first line that takes it past its share of the file.
void job_output_feed(OutputReading *reading, const char *bytes, size_t length) {
    for (const char *end = bytes + length; bytes < end;) {
        const char *cut = bytes + CLAMP(reading->piece_end - reading->offset, 0, end - bytes);
        while (cut < end && *cut != '\n' && *cut != '\r')
            cut++;
        bool ends_piece = cut < end;
        if (ends_piece)
            cut++;
        reading->offset += cut - bytes;
        joblog_feed(reading->parser, 0, bytes, (size_t)(cut - bytes), 0);
        bytes = cut;
        if (ends_piece)
            reading->piece_end = reading->offset + reading->piece_bytes;
        if (ends_piece && reading->piece_has_news)
            end_piece(reading);
    }
}

JobOutput *job_output_end(OutputReading *reading, bool is_cut) {
    JobOutput *output = reading->output;
    // A cut may have taken digits off the last line.
    if (is_cut)
        joblog_pause(reading->parser, 0);
    else
        joblog_end(reading->parser, 0);
    end_piece(reading);
    job_attempts_finish(&reading->attempts, output);
    output->is_joined = reading->repeats.first_end_ms && !reading->repeats.is_ruled_out;
    output->whole = joblog_progress(reading->parser, LOG_WHOLE);
    output->given_up_format = joblog_facts(reading->parser)->given_up_format;
    output->day_first = joblog_facts(reading->parser)->day_first;
    joblog_free(reading->parser);
    free(reading);
    return output;
}

// Reads the file's first `size` bytes. The caller frees `output`, even after a failure.
static bool read_until(const Log *log, int64_t size, JobOutput **output) {
    const TextFile *file = &log->file;
    OutputReading *reading = job_output_begin(log, size);
    char chunk[CHUNK_BYTES];
    ssize_t got;
    while ((got = pread(file->fd, chunk, (size_t)MIN(CHUNK_BYTES, size - reading->offset), reading->offset)) > 0) {
        job_output_feed(reading, chunk, (size_t)got);
        if (log->options && log->options->progress)
            log->options->progress((double)reading->offset / (double)size);
    }
    bool ok = got == 0 || FAIL(file->error, "cannot read %s: %s", file->path, strerror(errno));
    *output = job_output_end(reading, file->cut);
    return ok;
}

static int64_t first_stamp_if_changed_at(const Log *log, int64_t size, int64_t changed_ms) {
    JobOutput *output;
    read_until(&(Log){.file = log->file, .changed_ms = changed_ms, .date_order = log->date_order, .pieces = 1}, size,
               &output);
    int64_t stamp_ms = output->first_stamp_ms;
    job_output_free(output);
    return stamp_ms;
}

// A stamp without a year or a day takes them from the file's time, so it moves when that does.
static bool stamp_has_date(const Log *log, int64_t size, int64_t stamp_ms) {
    return stamp_ms && stamp_ms == first_stamp_if_changed_at(log, size, log->changed_ms + 4 * YEAR_MS);
}

bool job_output_is_dated(const Log *log, int64_t size) {
    return stamp_has_date(log, size, first_stamp_if_changed_at(log, size, log->changed_ms));
}

JobOutput *job_output_read(const Log *given) {
    Log log = *given;
    JobOutput *output;
    log.date_order = log.options->date_order;
    bool ok = read_until(&log, log.file.size, &output);
    // The dates before the one that showed their order were misread. One who only listens to lines needs no dates.
    if (ok && output->day_first && log.date_order != DATES_DAY_FIRST && !log.options->take_line) {
        job_output_free(output);
        log.date_order = DATES_DAY_FIRST;
        ok = read_until(&log, log.file.size, &output);
    }
    if (!ok) {
        job_output_free(output);
        return NULL;
    }
    job_samples_place(output, stamp_has_date(&log, output->first_stamp_end, output->first_stamp_ms));
    return output;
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

// A worker that was killed may have logged no more than that it starts.
bool job_output_tells_enough(const JobOutput *output, bool has_peers) {
    return output->has_clue || output->event_count || output->record_count || (has_peers && output->has_known_line);
}

// A table that was refused keeps its reason, whatever its cells say, unless it is a job's table of steps and losses.
static bool read_output(Log *log) {
    bool is_table = looks_like_table(&log->file);
    if (is_table && log->names_tpu_figure)
        return false;
    log->output = job_output_read(log);
    const JobOutput *output = log->output;
    if (!output || (is_table && !output->record_count))
        return false;
    // Its workers would pass for attempts, and nothing says where each begins or which it is.
    if (output->is_joined && !log->options->take_line) {
        log->file.failed = true;
        return FAIL(
            log->file.error,
            "%s has the same steps at the same time more than once, as several workers' logs have when they are "
            "joined. Give the files themselves, or join them with tail -n +1",
            log->file.path);
    }
    if (!job_output_tells_enough(output, log->has_peers)) {
        if (log->options->take_line)
            return FAIL(log->file.error, "no format finds a step, a loss or an error in %s, and nor does the fallback",
                        log->file.path);
        TEXT_APPEND(log->file.error->text, "; nor does it hold a job's steps, loss or errors");
        return false;
    }
    log->pass.notes = (Notes){0};
    if (output->given_up_format)
        notes_add(&log->pass.notes, "A pattern of the format %.40s backtracks too much, and was given up.",
                  output->given_up_format);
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
