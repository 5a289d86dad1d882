#include "tally.h"

#include "base/file.h"
#include "base/mem.h"
#include "places.h"
#include "threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SITE_LIMIT 4096
// A main thread that waits in this share of its samples does nothing else. It is not all of them, since a launcher may
// wake now and then to look at its threads.
#define ONLY_WAITS_SHARE 0.98
#define SOURCE_LIMIT_BYTES (4 << 20)

// A line of the user's own code, and its samples.
typedef struct {
    StackLine line;
    double by_activity[STACK_COUNT];
} StackSite;

typedef struct {
    Stacks *stacks;
    const char *process_folder;
    double started_wall_s;
    const PythonThread *worker; // the thread that is counted, or NULL for the main thread
    PythonThreads others;
    double awaiting;  // the samples in which the counted thread waits for another
    double joining;   // those in which it waits for another to end
    bool others_wait; // a thread that is not counted waits for the TPU, or at a barrier
    SeenPlaces places;
    PythonFrame *frames; // of the stack that is being read
    int frame_count;
    StackSite *sites;
    int site_count;
} StackTally;

// Splits "function (file:line)" in place. A file's name may hold brackets and colons.
static bool parse_frame(char *text, PythonFrame *frame) {
    char *open = strstr(text, " (");
    char *colon = strrchr(text, ':');
    if (!open || !text_ends(text, ")"))
        return false;
    text[strlen(text) - 1] = '\0';
    *open = '\0';
    int64_t line = 0;
    if (colon && colon > open && text_to_integer(colon + 1, &line))
        *colon = '\0';
    *frame = (PythonFrame){.function = text, .file = open + strlen(" ("), .line = (int)CLAMP(line, 0, INT32_MAX)};
    return true;
}

// The name counts too, since in a container the thread's id is not the one that is seen from here.
static bool is_main_thread(const char *label, int pid) {
    return text_ends(label, "): MainThread") || text_starts(label, text_short("thread (%d)", pid).text);
}

// Whether the path is a plain file that has not been changed since the job began. That is asked before it is opened,
// since reading a job's pipe or terminal would take from it.
static bool is_source_that_runs(const char *path, double started_wall_s) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    return status.st_size > 0 && (double)status.st_mtime <= started_wall_s + 1;
}

// The line with this number, counted from 1, or "" if there are fewer. The text is changed.
static const char *line_of(char *text, int number) {
    char *line = NULL;
    for (int i = 0; i < number; i++) {
        line = strsep(&text, "\n");
        if (!line)
            break;
    }
    return line ? text_trim(line) : "";
}

static void read_code(const StackTally *tally, const PythonFrame *frame, StackLine *line) {
    if (!frame->line)
        return;
    Buf path = {0}, text = {0};
    buf_format(&path, "%s/%s/%s", tally->process_folder, *frame->file == '/' ? "root" : "cwd", frame->file);
    if (is_source_that_runs(path.data, tally->started_wall_s) && file_read(path.data, SOURCE_LIMIT_BYTES, &text))
        TEXT_SET(line->code, line_of(buf_string(&text), frame->line));
    buf_free(&path);
    buf_free(&text);
}

// Returns NULL when the list is full.
static StackSite *find_or_add_site(StackTally *tally, const PythonFrame *frame) {
    StackLine line = {.number = frame->line};
    TEXT_SET(line.file, frame->file);
    TEXT_SET(line.function, frame->function);
    for (int i = 0; i < tally->site_count; i++)
        if (tally->sites[i].line.number == line.number && text_equal(tally->sites[i].line.file, line.file))
            return &tally->sites[i];
    if (tally->site_count == SITE_LIMIT)
        return NULL;
    read_code(tally, frame, &line);
    StackSite *site = APPEND(tally->sites, tally->site_count);
    site->line = line;
    return site;
}

static PlaceKind place_kind(const StackTally *tally, const char *innermost_code) {
    return frames_place_kind(tally->frames, tally->frame_count, innermost_code,
                             text_equal(tally->stacks->framework, "JAX"));
}

static void add_stack(StackTally *tally, int64_t samples) {
    int own = tally->frames ? frames_find_own(tally->frames, tally->frame_count) : -1;
    StackSite *site = own < 0 ? NULL : find_or_add_site(tally, &tally->frames[own]);
    StackActivity activity = frames_activity(tally->frames, tally->frame_count);
    const char *innermost_code = site && own == tally->frame_count - 1 ? site->line.code : "";
    if (activity == STACK_OTHER)
        activity = frames_activity_of_code(innermost_code);
    if (frames_await_thread(tally->frames, tally->frame_count, innermost_code))
        tally->awaiting += (double)samples;
    if (frames_join_thread(tally->frames, tally->frame_count))
        tally->joining += (double)samples;
    if (tally->frames && tally->frame_count)
        places_add(&tally->places, tally->frames, tally->frame_count, place_kind(tally, innermost_code),
                   (double)samples);
    tally->stacks->samples += (double)samples;
    tally->stacks->by_activity[activity] += (double)samples;
    if (!site)
        return;
    site->line.samples += (double)samples;
    site->by_activity[activity] += (double)samples;
    if (site->by_activity[activity] > site->by_activity[site->line.activity])
        site->line.activity = activity;
}

static bool is_counted(const StackTally *tally, const char *label) {
    if (!tally->worker)
        return is_main_thread(label, tally->stacks->pid);
    char printable[sizeof tally->worker->label];
    TEXT_SET(printable, label);
    return text_equal(printable, tally->worker->label);
}

static void read_stack(StackTally *tally, char *text) {
    char *space = strrchr(text, ' ');
    int64_t samples;
    if (!space || !text_to_integer(text_trim(space + 1), &samples) || samples <= 0)
        return;
    *space = '\0';
    const char *label = strsep(&text, ";");
    tally->frame_count = 0;
    while (text) {
        PythonFrame frame;
        if (parse_frame(strsep(&text, ";"), &frame))
            *APPEND(tally->frames, tally->frame_count) = frame;
    }
    if (is_counted(tally, label)) {
        add_stack(tally, samples);
        return;
    }
    PlaceKind kind = tally->frames ? place_kind(tally, "") : PLACE_UNKNOWN;
    tally->others_wait |= kind == PLACE_DEVICE || kind == PLACE_BARRIER;
    if (!tally->worker)
        threads_note(&tally->others, label, tally->frames, tally->frame_count);
}

// Counts from the start, and drops any earlier count.
static void read_stacks(StackTally *tally, FILE *raw) {
    tally->site_count = 0;
    tally->places.count = 0;
    tally->places.samples = 0;
    tally->others_wait = false;
    tally->stacks->samples = 0;
    memset(tally->stacks->by_activity, 0, sizeof tally->stacks->by_activity);
    rewind(raw);
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, raw) > 0)
        read_stack(tally, line);
    free(line);
    places_sum_up(&tally->places, tally->others_wait, tally->stacks);
}

static void name_worker(Stacks *stacks, const PythonThread *worker) {
    const char *name = strstr(worker->label, "): ");
    if (name)
        TEXT_SET(stacks->thread, name + strlen("): "));
    if (!*stacks->thread)
        TEXT_FORMAT(stacks->thread, "%llu", worker->id);
}

// A main thread that sleeps may be the job's own loop, stuck, while a helper waits for it. So unless it has joined the
// other thread, or that one does more than wait on its host, the place stays the main thread's.
static void count_worker(StackTally *tally, FILE *raw) {
    Stacks *stacks = tally->stacks;
    bool has_joined = tally->joining >= ONLY_WAITS_SHARE * stacks->samples;
    StackPlace main_place = stacks->place;
    StackCalls main_calls = stacks->calls;
    name_worker(stacks, tally->worker);
    read_stacks(tally, raw);
    if (has_joined || stacks->place.host_pct < 100 * ONLY_WAITS_SHARE)
        return;
    stacks->place = main_place;
    stacks->calls = main_calls;
}

static int by_samples(const void *left, const void *right) {
    const StackLine *a = &((const StackSite *)left)->line, *b = &((const StackSite *)right)->line;
    if (a->samples != b->samples)
        return a->samples > b->samples ? -1 : 1;
    return a->number - b->number;
}

void tally_read(Stacks *stacks, FILE *raw, const char *process_folder, double started_wall_s) {
    StackTally tally = {.stacks = stacks, .process_folder = process_folder, .started_wall_s = started_wall_s};
    read_stacks(&tally, raw);
    if (tally.awaiting >= ONLY_WAITS_SHARE * stacks->samples)
        tally.worker = threads_worker(&tally.others);
    if (tally.worker)
        count_worker(&tally, raw);
    if (tally.site_count)
        qsort(tally.sites, (size_t)tally.site_count, sizeof *tally.sites, by_samples);
    stacks->line_count = MIN(tally.site_count, STACKS_LINES);
    for (int i = 0; i < stacks->line_count; i++)
        stacks->lines[i] = tally.sites[i].line;
    free(tally.others.items);
    free(tally.places.items);
    free(tally.frames);
    free(tally.sites);
}
