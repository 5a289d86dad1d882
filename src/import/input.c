// Reads the files that were given, several at a time, sorts out those that cannot be used, and has the rest joined.
#include "import/input.h"

#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "worker_files.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The machine may be running a job, which needs its cores.
#define MOST_THREADS 4
#define SPARE_DESCRIPTORS 256
// A note names files until they have taken this many bytes, and counts the rest.
#define MOST_LISTED_BYTES 400

typedef struct {
    const InputFile *files;
    FileContents *contents; // one for each file
    int count;
    InputOptions options;
    atomic_int next;
} FileQueue;

static bool read_next(FileQueue *queue) {
    int index = atomic_fetch_add(&queue->next, 1);
    if (index >= queue->count)
        return false;
    const InputFile *file = &queue->files[index];
    queue->contents[index] = input_file_read(file->path, &queue->options, queue->count);
    if (file->is_history)
        queue->contents[index].reason = "a history, which opens only alone";
    return true;
}

static void *read_rest(void *queue) {
    while (read_next(queue))
        continue;
    return NULL;
}

static int count_threads(int file_count) {
    cpu_set_t cores;
    int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return MIN(MIN(core_count, MOST_THREADS), file_count);
}

// One file tells its own progress. Of several, this thread tells how many have been begun.
static FileContents *read_files(const InputFile *files, int count, const InputOptions *options) {
    FileQueue queue = {.files = files,
                       .contents = mem_alloc((size_t)count * sizeof(FileContents)),
                       .count = count,
                       .options = *options};
    if (count > 1) {
        queue.options.progress = NULL;
        file_raise_limit(count + SPARE_DESCRIPTORS);
    }
    pthread_t threads[MOST_THREADS];
    int started = 0;
    while (started < count_threads(count) - 1 && child_thread(&threads[started], read_rest, &queue))
        started++;
    while (read_next(&queue))
        if (count > 1 && options->progress)
            options->progress(fmin((double)atomic_load(&queue.next) / count, 1));
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return queue.contents;
}

size_t input_shared_folder_length(const InputFile *files, int count) {
    size_t length = strlen(files->path);
    for (int i = 0; i < count; i++)
        while (length && (files->path[length - 1] != '/' || strncmp(files->path, files[i].path, length) != 0))
            length--;
    return length;
}

// A file that was refused is listed too, since its name may tell of a worker.
static void add_contents(WorkerFiles *all, FileContents *contents, int source, const char *name) {
    if (contents->error)
        *APPEND(contents->workers.items, contents->workers.count) =
            (WorkerFile){.worker = NO_WORKER, .left_out = contents->reason, .fd = -1};
    for (int i = 0; i < contents->workers.count; i++) {
        WorkerFile *file = APPEND(all->items, all->count);
        *file = contents->workers.items[i];
        file->source = source;
        if (!*file->name)
            TEXT_SET(file->name, name);
    }
}

static void take_notes(Input *input, const FileContents *contents) {
    input->skipped_rows += contents->skipped_rows;
    for (int i = 0; contents->notes && i < contents->notes->count; i++)
        notes_add(&input->notes, "%s", contents->notes->lines[i].text);
}

static int count_used(const WorkerFiles *files, bool outputs) {
    int count = 0;
    for (int i = 0; i < files->count; i++)
        count += !files->items[i].left_out && (files->items[i].output != NULL) == outputs;
    return count;
}

// A recording holds what its job logged, so the two kinds would tell everything twice. The commoner kind is kept.
static void keep_one_kind(WorkerFiles *files) {
    bool keeps_outputs = count_used(files, true) > count_used(files, false);
    for (WorkerFile *file = files->items; file < files->items + files->count; file++)
        if (!file->left_out && (file->output != NULL) != keeps_outputs)
            file->left_out = keeps_outputs ? "a recording among logs" : "a log among recordings";
}

// Only a recording of one host can be a worker's.
static void keep_pods_apart(WorkerFiles *files) {
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++)
        if (!file->left_out && file->host_count > 1)
            files->worker_count = 1;
    for (WorkerFile *file = files->items; files->worker_count == 1 && file < files->items + files->count; file++) {
        if (!file->left_out && file->worker > 0)
            file->left_out = "made at the same time as another recording, where one is of several hosts";
    }
}

static void note_left_out_for(const char *reason, const WorkerFiles *files, Notes *notes) {
    char names[MOST_LISTED_BYTES + HOST_NAME_SIZE] = "";
    int unlisted = 0;
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++) {
        if (!text_equal(file->left_out, reason))
            continue;
        if (unlisted || strlen(names) + strlen(file->name) > MOST_LISTED_BYTES)
            unlisted++;
        else
            TEXT_APPEND(names, "%s%s", *names ? ", " : "", file->name);
    }
    if (unlisted)
        TEXT_APPEND(names, " and %d more", unlisted);
    notes_add(notes, "Left out %s: %s.", names, reason);
}

static void note_left_out(const WorkerFiles *files, Notes *notes) {
    const char *told[COUNT_OF(notes->lines)];
    int told_count = 0;
    for (int i = 0; i < files->count && told_count < COUNT_OF(told); i++) {
        const char *reason = files->items[i].left_out;
        if (!reason || text_find(told, told_count, reason) >= 0)
            continue;
        told[told_count++] = reason;
        note_left_out_for(reason, files, notes);
    }
}

// A lone recording is read as it is.
static bool join(WorkerFiles *files, Input *input, Error *error) {
    int recordings = count_used(files, false);
    for (WorkerFile *file = files->items; recordings == 1 && file < files->items + files->count; file++)
        if (!file->left_out) {
            input->fd = file->fd;
            file->fd = -1;
            return true;
        }
    input->fd = file_open_scratch(error);
    if (input->fd < 0)
        return false;
    return recordings ? join_recordings(files, input, error) : join_logs(files, input, error);
}

static bool sort_and_join(WorkerFiles *files, Input *input, Error *error) {
    keep_one_kind(files);
    if (!worker_numbers_assign(files, error))
        return false;
    keep_pods_apart(files);
    note_left_out(files, &input->notes);
    if (!count_used(files, true) && !count_used(files, false))
        return FAIL(error, "none of the %d files can be used. %s", files->count, input->notes.lines[0].text);
    if (files->worker_count > 1 && !files->by_names)
        notes_add(&input->notes,
                  "No name gives a worker's number, so the workers are numbered in the order of their names.");
    return join(files, input, error);
}

// The input keeps the outputs, from which a report takes its figures.
static void release(WorkerFiles *files, Input *input) {
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++) {
        if (file->output && !file->borrows_output)
            *APPEND(input->outputs, input->output_count) = file->output;
        if (file->fd >= 0)
            close(file->fd);
    }
    free(files->items);
}

bool input_open_files(Input *input, const InputFile *files, int count, const InputOptions *options, Error *error) {
    *input = (Input){.fd = -1};
    FileContents *contents = read_files(files, count, options);
    WorkerFiles all = {0};
    size_t folder_length = input_shared_folder_length(files, count);
    for (int i = 0; i < count; i++)
        add_contents(&all, &contents[i], i, files[i].path + folder_length);
    bool is_lone_refusal = count == 1 && contents->error;
    bool ok = is_lone_refusal ? FAIL(error, "%s", contents->error) : sort_and_join(&all, input, error);
    for (int i = 0; i < count; i++) {
        take_notes(input, &contents[i]);
        free(contents[i].workers.items);
        free(contents[i].notes);
        free(contents[i].error);
    }
    free(contents);
    release(&all, input);
    if (!ok)
        input_close(input);
    return ok;
}

bool input_open(Input *input, const char *path, const InputOptions *options, Error *error) {
    return input_open_files(input, &(InputFile){.path = (char *)path}, 1, options, error);
}

void input_close(Input *input) {
    if (input->fd >= 0)
        close(input->fd);
    for (int i = 0; i < input->output_count; i++)
        job_output_free(input->outputs[i]);
    free(input->outputs);
    free(input->attempts);
    *input = (Input){.fd = -1};
}
