// py-spy's raw format has a line for each distinct stack: "thread (7): MainThread;f (a.py:3);g (b.py:9) 41".
#include "frames.h"

#include "base/file.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SITE_LIMIT 4096
// Of the main thread's samples. A launcher may wake now and then to look at its threads.
#define ONLY_WAITS_SHARE 0.98
#define SOURCE_LIMIT_BYTES (4 << 20)

typedef struct {
    StackLine line;
    double by_activity[STACK_COUNT];
} StackSite;

typedef struct {
    Stacks *stacks;
    const char *files_root;
    double started_wall_s;
    const PythonThread *worker; // that is counted, or NULL for the main thread
    PythonThreads others;
    double awaiting; // the samples in which it waits for another thread
    PythonFrame *frames;
    int frame_count;
    StackSite *sites;
    int site_count;
} StackTally;

// "function (file:line)". A file's name may hold brackets and colons.
static bool parse_frame(char *text, PythonFrame *frame) {
    char *open = strstr(text, " ("), *colon = strrchr(text, ':');
    if (!open || !text_ends(text, ")"))
        return false;
    text[strlen(text) - 1] = '\0';
    *open = '\0';
    int64_t line = 0;
    if (colon && colon > open && text_to_integer(colon + 1, &line))
        *colon = '\0';
    *frame = (PythonFrame){text, open + 2, (int)CLAMP(line, 0, INT32_MAX)};
    return true;
}

// In a container the thread's id is not the one seen from here.
static bool is_main_thread(const char *label, int pid) {
    return text_ends(label, "): MainThread") || text_starts(label, text_short("thread (%d)", pid).text);
}

// The path is looked at before it is opened: reading a job's pipe or terminal would take from it.
static void read_code(const StackTally *tally, const PythonFrame *frame, StackLine *line) {
    Buf path = {0}, text = {0};
    struct stat status;
    buf_format(&path, "%s/%s/%s", tally->files_root, *frame->file == '/' ? "root" : "cwd", frame->file);
    if (frame->line && stat(path.data, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        (double)status.st_mtime <= tally->started_wall_s + 1 && file_read(path.data, SOURCE_LIMIT_BYTES, &text)) {
        char *rest = buf_string(&text), *code = NULL;
        for (int number = 0; number < frame->line && (code = strsep(&rest, "\n"));)
            number++;
        TEXT_SET(line->code, code ? text_trim(code) : "");
    }
    buf_free(&path);
    buf_free(&text);
}

static StackSite *find_site(StackTally *tally, const PythonFrame *frame) {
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

static void add_stack(StackTally *tally, int64_t samples) {
    int own = tally->frame_count ? frames_find_own(tally->frames, tally->frame_count) : -1;
    StackSite *site = own < 0 ? NULL : find_site(tally, &tally->frames[own]);
    StackActivity activity = frames_activity(tally->frames, tally->frame_count);
    const char *innermost_code = site && own == tally->frame_count - 1 ? site->line.code : "";
    if (activity == STACK_OTHER)
        activity = frames_activity_of_code(innermost_code);
    if (frames_await_thread(tally->frames, tally->frame_count, innermost_code))
        tally->awaiting += (double)samples;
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
    PythonFrame frame;
    for (char *part; (part = strsep(&text, ";"));)
        if (parse_frame(part, &frame))
            *APPEND(tally->frames, tally->frame_count) = frame;
    if (is_counted(tally, label))
        add_stack(tally, samples);
    else if (!tally->worker)
        threads_note(&tally->others, label, tally->frames, tally->frame_count);
}

static void read_stacks(StackTally *tally, FILE *raw) {
    tally->site_count = 0;
    tally->stacks->samples = 0;
    memset(tally->stacks->by_activity, 0, sizeof tally->stacks->by_activity);
    rewind(raw);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, raw) > 0;)
        read_stack(tally, line);
    free(line);
}

static void name_worker(Stacks *stacks, const PythonThread *worker) {
    const char *name = strstr(worker->label, "): ");
    if (name)
        TEXT_SET(stacks->thread, name + strlen("): "));
    if (!*stacks->thread)
        TEXT_FORMAT(stacks->thread, "%llu", worker->id);
}

static int by_samples(const void *left, const void *right) {
    const StackLine *a = &((const StackSite *)left)->line, *b = &((const StackSite *)right)->line;
    return a->samples > b->samples ? -1 : a->samples < b->samples ? 1 : a->number - b->number;
}

void tally_read(Stacks *stacks, FILE *raw, const char *files_root, double started_wall_s) {
    StackTally tally = {.stacks = stacks, .files_root = files_root, .started_wall_s = started_wall_s};
    read_stacks(&tally, raw);
    if (tally.awaiting >= ONLY_WAITS_SHARE * stacks->samples)
        tally.worker = threads_worker(&tally.others);
    if (tally.worker) {
        name_worker(stacks, tally.worker);
        read_stacks(&tally, raw);
    }
    if (tally.site_count)
        qsort(tally.sites, (size_t)tally.site_count, sizeof *tally.sites, by_samples);
    stacks->line_count = MIN(tally.site_count, STACKS_LINES);
    for (int i = 0; i < stacks->line_count; i++)
        stacks->lines[i] = tally.sites[i].line;
    free(tally.others.items);
    free(tally.frames);
    free(tally.sites);
}
