// Splits a log into which a launcher has merged the output of several workers. kubectl, Ray and others label each
// line. gcloud labels none, and only says which workers it started and how each exited. tail puts a heading
// above each file.
#include "worker_files.h"

#include "base/mem.h"
#include "late_steps.h"
#include "line_label.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_BYTES (256 << 10)
// A merged log shows that it is one within this much of its start or its end.
#define SNIFFED_BYTES (64 << 10)
#define DIGITS "0123456789"
#define GCLOUD_STARTS "SSH: Attempting to connect to worker "

// The part of the file that one label marks.
typedef struct {
    char name[LABEL_SIZE]; // first, as the tree compares it
    int worker;
    int64_t bytes;
    OutputReading *reading;
    JobOutput *output;
    bool repeats_error; // Ray says that other workers printed the same error, and not which
    int lines;          // so far in this pass
    int renumbered;     // the waypoints that have the file's own line numbers by now
} LabelledShare;

typedef struct {
    const Log *log;
    void *tree;
    LabelledShare **shares;
    int share_count;
    LabelledShare launcher; // the lines without a label
    LabelledShare *owner;   // of those lines for now, or NULL
    bool has_headings;      // the file begins with one, so each line is of the file that the last heading names
    bool has_repeats;
    int line;

    // What gcloud says.
    int started_workers; // one more than the highest number
    Value statuses[HOST_LIMIT];
    LateSteps late;
} LogSplitter;

// gcloud's own lines

// A worker that is started again has no status until it next exits.
static void read_gcloud(LogSplitter *splitter, const char *line) {
    static const char FAILS[] = "Command execution on worker ";
    int worker;
    if (text_starts(line, GCLOUD_STARTS) && line_label_read_worker(line + strlen(GCLOUD_STARTS), &worker)) {
        splitter->statuses[worker] = (Value){0};
        splitter->started_workers = MAX(splitter->started_workers, worker + 1);
    }
    // It can follow a progress bar on the same line.
    const char *failure = strstr(line, FAILS);
    const char *rest = failure ? line_label_read_worker(failure + strlen(FAILS), &worker) : NULL;
    if (!rest || !text_starts(rest, " failed with "))
        return;
    const char *status = rest + strcspn(rest, DIGITS "-");
    splitter->statuses[worker] = value_of(*status ? (double)strtol(status, NULL, 10) : NAN);
    splitter->started_workers = MAX(splitter->started_workers, worker + 1);
}

// Passes over the file

// `line` has its line end, if any, and then a NUL. A line that is longer than a chunk comes in pieces.
typedef void LineVisitor(LogSplitter *splitter, const char *line, size_t length);

static bool visit_lines(LogSplitter *splitter, int64_t from, int64_t to, LineVisitor *visit) {
    char *chunk = mem_alloc(CHUNK_BYTES + 1);
    ssize_t got = 0;
    splitter->owner = NULL;
    while (from < to && (got = pread(splitter->log->file.fd, chunk, (size_t)MIN(CHUNK_BYTES, to - from), from)) > 0) {
        char *last_end = from + got < to ? memrchr(chunk, '\n', (size_t)got) : NULL;
        char *end = last_end ? last_end + 1 : chunk + got;
        for (char *line = chunk, *next; line < end; line = next) {
            char *line_end = memchr(line, '\n', (size_t)(end - line));
            next = line_end ? line_end + 1 : end;
            char displaced = *next;
            *next = '\0';
            visit(splitter, line, (size_t)(next - line));
            *next = displaced;
        }
        from += end - chunk;
    }
    free(chunk);
    return got >= 0;
}

static int compare_labels(const void *a, const void *b) {
    return strcmp(a, b);
}

// Past the limit of workers, further labels count as none.
static LabelledShare *find_share(LogSplitter *splitter, const LineLabel *label) {
    LabelledShare **known = tfind(label->name, &splitter->tree, compare_labels);
    if (known)
        return *known;
    if (splitter->share_count == HOST_LIMIT || splitter->launcher.reading)
        return &splitter->launcher;
    LabelledShare *share = mem_alloc(sizeof *share);
    memcpy(share->name, label->name, strlen(label->name));
    share->worker = label->worker;
    *APPEND(splitter->shares, splitter->share_count) = share;
    tsearch(share, &splitter->tree, compare_labels);
    return share;
}

// An empty line takes a heading's place.
static LabelledShare *route_by_heading(LogSplitter *splitter, const char **line, size_t *length) {
    LineLabel label;
    if (line_label_read_heading(*line, &label)) {
        splitter->owner = find_share(splitter, &label);
        *length -= (size_t)(label.rest - *line);
        *line = label.rest;
    }
    return splitter->owner ? splitter->owner : &splitter->launcher;
}

// Gives the share that a line belongs to, and takes the label off the line.
static LabelledShare *route(LogSplitter *splitter, const char **line, size_t *length) {
    if (splitter->has_headings)
        return route_by_heading(splitter, line, length);
    LineLabel label;
    if (!line_label_read(*line, &label)) {
        LabelledShare *share = splitter->owner ? splitter->owner : &splitter->launcher;
        // The error itself is a traceback's one line that is not indented.
        if (**line != ' ')
            splitter->owner = NULL;
        return share;
    }
    LabelledShare *share = find_share(splitter, &label);
    if (label.owns_following)
        splitter->owner = share;
    *length = label.owns_following ? strlen(label.rest) : *length - (size_t)(label.rest - *line);
    *line = label.rest;
    return share;
}

static void survey_line(LogSplitter *splitter, const char *line, size_t length) {
    LabelledShare *share = route(splitter, &line, &length);
    share->bytes += (int64_t)length;
    if (share == &splitter->launcher) {
        read_gcloud(splitter, line);
    } else if (strstr(line, "x across cluster]")) {
        splitter->has_repeats = true;
        share->repeats_error |= strstr(line, "Error") || strstr(line, "Exception");
    }
}

static void feed_line(LogSplitter *splitter, const char *line, size_t length) {
    LabelledShare *share = route(splitter, &line, &length);
    job_output_feed(share->reading, line, length);
}

// A worker's parser has counted only that worker's lines.
static void renumber_line(LogSplitter *splitter, const char *line, size_t length) {
    LabelledShare *share = route(splitter, &line, &length);
    share->lines++;
    for (; share->renumbered < share->output->waypoint_count; share->renumbered++) {
        int *number = &share->output->waypoints[share->renumbered].log.failure.line;
        if (*number > share->lines)
            break;
        if (*number)
            *number = *number == share->lines ? splitter->line + 1 : 0;
    }
    splitter->line += length && line[length - 1] == '\n';
}

// Splitting

static bool begins_with_heading(const Log *log) {
    char start[PATH_MAX] = "";
    if (pread(log->file.fd, start, sizeof start - 1, 0) <= 0)
        return false;
    start[strcspn(start, "\n")] = '\0';
    LineLabel label;
    return line_label_read_heading(start, &label);
}

static bool looks_merged(LogSplitter *splitter) {
    int64_t size = splitter->log->file.size;
    visit_lines(splitter, 0, MIN(size, SNIFFED_BYTES), survey_line);
    visit_lines(splitter, MAX(size - SNIFFED_BYTES, SNIFFED_BYTES), size, survey_line);
    return splitter->share_count || splitter->started_workers;
}

static void begin_share(const LogSplitter *splitter, LabelledShare *share) {
    Log log = {.changed_ms = splitter->log->changed_ms,
               .pieces = job_output_pieces_each(splitter->log->pieces, splitter->share_count)};
    share->reading = job_output_begin(&log, share->bytes);
}

static bool read_shares(LogSplitter *splitter) {
    const TextFile *file = &splitter->log->file;
    begin_share(splitter, &splitter->launcher);
    for (int i = 0; i < splitter->share_count; i++)
        begin_share(splitter, splitter->shares[i]);
    bool ok = visit_lines(splitter, 0, file->size, feed_line);
    splitter->launcher.output = job_output_end(splitter->launcher.reading, file->cut);
    for (int i = 0; i < splitter->share_count; i++)
        splitter->shares[i]->output = job_output_end(splitter->shares[i]->reading, file->cut);
    return ok && visit_lines(splitter, 0, file->size, renumber_line);
}

static const OutputFacts *last_facts(const JobOutput *output) {
    return &output->waypoints[output->waypoint_count - 1].log;
}

// The steps or the one error may be the launcher's own. And an error that Ray has printed once for several workers must
// not be pinned on one of them.
static bool split_tells_truth(const LogSplitter *splitter) {
    const JobOutput *launcher = splitter->launcher.output;
    bool has_steps = false, has_ending = false;
    for (int i = 0; i < splitter->share_count; i++) {
        const LabelledShare *share = splitter->shares[i];
        const OutputFacts *facts = last_facts(share->output);
        if (share->repeats_error && facts->ending && facts->failure.blame != BLAME_OTHER)
            return false;
        has_steps |= share->output->record_count > 0;
        has_ending |= facts->ending != EVENT_UNKNOWN;
    }
    bool loses_steps = launcher->record_count && !has_steps;
    bool loses_ending = last_facts(launcher)->ending && !has_ending;
    return (has_steps || has_ending) && !loses_steps && !loses_ending;
}

static int compare_shares(const void *a, const void *b) {
    return strverscmp((*(LabelledShare *const *)a)->name, (*(LabelledShare *const *)b)->name);
}

static bool split_by_labels(LogSplitter *splitter, WorkerFiles *files) {
    if (!read_shares(splitter) || !split_tells_truth(splitter))
        return false;
    bool dated = job_output_is_dated(splitter->log, MIN(splitter->log->file.size, CHUNK_BYTES));
    qsort(splitter->shares, (size_t)splitter->share_count, sizeof(LabelledShare *), compare_shares);
    for (int i = 0; i < splitter->share_count; i++) {
        LabelledShare *share = splitter->shares[i];
        job_samples_place(share->output, dated);
        WorkerFile *file = APPEND(files->items, files->count);
        *file = (WorkerFile){.worker = share->worker, .output = share->output, .has_gaps = splitter->has_repeats};
        TEXT_SET(file->name, share->name);
        file->was_own_file = splitter->has_headings;
        if (file->was_own_file && !job_output_tells_enough(file->output, true))
            file->left_out = "no steps or errors that tputop can read";
        share->output = NULL;
    }
    return true;
}

// An empty line takes the place of one that is left out, so that the others keep their numbers.
static void feed_unless_late(LogSplitter *splitter, const char *line, size_t length) {
    if (text_starts(line, GCLOUD_STARTS))
        late_steps_restart(&splitter->late);
    bool is_late = late_steps_take(&splitter->late, line, length);
    if (is_late)
        job_output_feed(splitter->launcher.reading, "\n", 1);
    else
        job_output_feed(splitter->launcher.reading, line, length);
}

static bool share_among_started(LogSplitter *splitter, WorkerFiles *files) {
    const Log *log = splitter->log;
    Log each = {.changed_ms = log->changed_ms,
                .pieces = job_output_pieces_each(log->pieces, splitter->started_workers)};
    splitter->launcher.reading = job_output_begin(&each, log->file.size);
    late_steps_open(&splitter->late);
    bool ok = visit_lines(splitter, 0, log->file.size, feed_unless_late);
    late_steps_close(&splitter->late);
    JobOutput *output = job_output_end(splitter->launcher.reading, log->file.cut);
    if (!ok) {
        job_output_free(output);
        return false;
    }
    job_samples_place(output, job_output_is_dated(log, MIN(log->file.size, CHUNK_BYTES)));
    for (int worker = 0; worker < splitter->started_workers; worker++) {
        WorkerFile *file = APPEND(files->items, files->count);
        *file = (WorkerFile){.worker = worker, .output = output, .borrows_output = worker > 0, .unlabelled = true};
        file->exit_status = splitter->statuses[worker];
        TEXT_FORMAT(file->name, "worker %d", worker);
    }
    return true;
}

static void forget_shares(LogSplitter *splitter) {
    job_output_free(splitter->launcher.output);
    for (int i = 0; i < splitter->share_count; i++)
        job_output_free(splitter->shares[i]->output);
    tdestroy(splitter->tree, free);
    free(splitter->shares);
}

static bool split(LogSplitter *splitter, WorkerFiles *files) {
    const Log *log = splitter->log;
    bool has_headings = begins_with_heading(log);
    if (!has_headings && !looks_merged(splitter))
        return false;
    forget_shares(splitter);
    *splitter = (LogSplitter){.log = log, .has_headings = has_headings};
    if (!visit_lines(splitter, 0, log->file.size, survey_line))
        return false;
    if (splitter->share_count > 1)
        return split_by_labels(splitter, files);
    return splitter->started_workers > 1 && share_among_started(splitter, files);
}

bool merged_log_split(const Log *log, WorkerFiles *files) {
    LogSplitter *splitter = mem_alloc(sizeof *splitter);
    splitter->log = log;
    bool is_split = split(splitter, files);
    forget_shares(splitter);
    free(splitter);
    return is_split;
}
