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

typedef struct {
    LogRow rows[READ_ROWS];
    int taken, count;
    int64_t next, end; // in rows, in the file
} SortedRun;

struct Sorter {
    LogRow *rows;
    int count, taken;
    int fd;
    int64_t spilled;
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
    return (a->line > b->line) - (a->line < b->line);
}

static void sort(Sorter *sorter) {
    if (sorter->count)
        qsort(sorter->rows, (size_t)sorter->count, sizeof(LogRow), compare);
}

static bool spill(Sorter *sorter, Error *error) {
    if (sorter->fd < 0 && (sorter->fd = file_open_scratch(error)) < 0)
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

static const LogRow *head(Sorter *sorter, SortedRun *run) {
    if (run->taken == run->count && run->next < run->end) {
        size_t bytes = (size_t)MIN(run->end - run->next, READ_ROWS) * sizeof(LogRow);
        ssize_t got = pread(sorter->fd, run->rows, bytes, run->next * (int64_t)sizeof(LogRow));
        if (got < (ssize_t)sizeof(LogRow))
            sorter->read_errno = got < 0 ? errno : EIO;
        run->taken = 0;
        run->count = (int)((size_t)MAX(got, 0) / sizeof(LogRow));
        run->next = run->count ? run->next + run->count : run->end;
    }
    return run->taken < run->count ? &run->rows[run->taken] : NULL;
}

bool sorter_next(Sorter *sorter, LogRow *row) {
    const LogRow *least = sorter->taken < sorter->count ? &sorter->rows[sorter->taken] : NULL;
    int *taken = &sorter->taken;
    for (int i = 0; i < sorter->run_count; i++) {
        const LogRow *candidate = head(sorter, &sorter->runs[i]);
        if (candidate && (!least || compare(candidate, least) < 0)) {
            least = candidate;
            taken = &sorter->runs[i].taken;
        }
    }
    if (!least || sorter->read_errno)
        return false;
    *row = *least;
    ++*taken;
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
