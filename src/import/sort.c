// Sorts runs of rows in memory, keeps all but a lone run in a temporary file, and merges them.
#include "sort.h"

#include "base/file.h"
#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_ROWS (1 << 18)
#define READ_ROWS 128

// A sorted run in the temporary file, with its next few rows in memory.
typedef struct {
    LogRow rows[READ_ROWS];
    int taken, count;
    int64_t next, end; // of those that are yet to be read, counted in rows from the file's start
} SortedRun;

struct Sorter {
    LogRow *rows; // those that are not in the file
    int count, taken;
    int fd;          // of the temporary file, or -1
    int64_t spilled; // how many rows are in it
    SortedRun *runs;
    int run_count;
    int read_errno;
};

Sorter *sorter_new(void) {
    Sorter *sorter = mem_alloc(sizeof *sorter);
    sorter->fd = -1;
    return sorter;
}

static int compare(const void *left, const void *right) {
    const LogRow *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return 0;
}

static void sort(Sorter *sorter) {
    if (sorter->count)
        qsort(sorter->rows, (size_t)sorter->count, sizeof(LogRow), compare);
}

// Moves the rows in memory to the file, as one sorted run.
static bool spill(Sorter *sorter, Error *error) {
    if (sorter->fd < 0)
        sorter->fd = file_open_scratch(error);
    if (sorter->fd < 0)
        return false;
    sort(sorter);
    size_t bytes = (size_t)sorter->count * sizeof(LogRow);
    if (!file_write_scratch(sorter->fd, sorter->rows, bytes, error))
        return false;
    sorter->spilled += sorter->count;
    sorter->count = 0;
    return true;
}

bool sorter_add(Sorter *sorter, const LogRow *row, Error *error) {
    *APPEND(sorter->rows, sorter->count) = *row;
    return sorter->count < RUN_ROWS || spill(sorter, error);
}

bool sorter_rewind(Sorter *sorter, Error *error) {
    sorter->taken = 0;
    if (!sorter->spilled) {
        sort(sorter);
        return true;
    }
    if (!spill(sorter, error))
        return false;
    sorter->run_count = 0;
    for (int64_t first = 0; first < sorter->spilled; first += RUN_ROWS) {
        SortedRun *run = APPEND(sorter->runs, sorter->run_count);
        run->next = first;
        run->end = MIN(first + RUN_ROWS, sorter->spilled);
    }
    return true;
}

static void read_more(Sorter *sorter, SortedRun *run) {
    size_t bytes = (size_t)MIN(run->end - run->next, READ_ROWS) * sizeof(LogRow);
    ssize_t got = pread(sorter->fd, run->rows, bytes, run->next * (int64_t)sizeof(LogRow));
    run->taken = 0;
    run->count = (int)((size_t)MAX(got, 0) / sizeof(LogRow));
    run->next += run->count;
    if (!run->count) {
        sorter->read_errno = got < 0 ? errno : EIO;
        run->next = run->end;
    }
}

// A run's next row, without taking it, or NULL at its end.
static const LogRow *peek(Sorter *sorter, SortedRun *run) {
    if (run->taken == run->count && run->next < run->end)
        read_more(sorter, run);
    return run->taken < run->count ? &run->rows[run->taken] : NULL;
}

bool sorter_next(Sorter *sorter, LogRow *row) {
    if (!sorter->spilled) {
        if (sorter->taken == sorter->count)
            return false;
        *row = sorter->rows[sorter->taken++];
        return true;
    }
    const LogRow *least = NULL;
    SortedRun *its_run = NULL;
    for (int i = 0; i < sorter->run_count; i++) {
        const LogRow *candidate = peek(sorter, &sorter->runs[i]);
        if (candidate && (!least || compare(candidate, least) < 0)) {
            least = candidate;
            its_run = &sorter->runs[i];
        }
    }
    if (!least || sorter->read_errno)
        return false;
    *row = *least;
    its_run->taken++;
    return true;
}

bool sorter_gave_all(const Sorter *sorter, Error *error) {
    return !sorter->read_errno || FAIL(error, "cannot read a temporary file: %s", strerror(sorter->read_errno));
}

void sorter_free(Sorter *sorter) {
    if (!sorter)
        return;
    if (sorter->fd >= 0)
        close(sorter->fd);
    free(sorter->rows);
    free(sorter->runs);
    free(sorter);
}
