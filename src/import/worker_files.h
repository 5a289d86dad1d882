// The files of a pod's workers and of a run's attempts, on their way to becoming one recording. input_file.c reads
// each, merged_log.c splits one that a launcher has merged, worker_numbers.c says which worker wrote what, and
// join_logs.c or join_recordings.c puts them on one clock. input.c leads them through all that.
#pragma once

#include "job_output.h"

#define NO_WORKER (-1)

// What one worker wrote to one file. That is the whole file, unless a launcher has merged several workers into it.
typedef struct {
    char name[HOST_NAME_SIZE]; // its path beneath the folder that all the files share, or its label in a merged log
    int source;                // the file's place among those that were given
    int worker;                // its number, or NO_WORKER
    int first_of_slice;        // the number of its slice's first worker
    const char *left_out;      // why it is not used, or NULL
    int64_t from_ms, to_ms;    // on its own wall clock, or 0 where it has none

    // Of a job's output.
    JobOutput *output;
    bool borrows_output; // another WorkerFile frees it
    bool unlabelled;     // the output is that of all workers, and its lines do not say who wrote them
    bool was_own_file;   // it stands under a heading, and so may be of another attempt than its neighbours
    bool has_gaps;       // the launcher has dropped lines that several workers printed
    Value exit_status;   // as the launcher reports it

    // Of a recording.
    int fd;
    int64_t first_at_ms; // the time of its first sample, on its own clock
    int host_count;
    char host[HOST_NAME_SIZE]; // the name of the first
} WorkerFile;

typedef struct {
    WorkerFile *items;
    int count;
    int worker_count; // one more than the highest number
    bool by_names;    // the numbers are the workers' own, and not made up
} WorkerFiles;

// input_file.c

// What came of reading one file.
typedef struct {
    WorkerFiles workers; // one, unless the file is a merged log; none if it was refused
    Notes *notes;        // or NULL
    int skipped_rows;
    char *error;        // why it was refused, or NULL
    const char *reason; // the same in a few words that quote nothing from it
} FileContents;

// `file_count` is the number of files that are read together. Any thread may call this.
FileContents input_file_read(const char *path, const InputOptions *options, int file_count);

// merged_log.c

// If a launcher has merged several workers' output into the file, adds each worker's share and returns true.
bool merged_log_split(const Log *log, WorkerFiles *files);

// worker_numbers.c

// Gives a number to each file that is not left out. It may leave out more, and fails past the limit of workers.
bool worker_numbers_assign(WorkerFiles *files, Error *error);

// join_logs.c and join_recordings.c

// These write a recording to `input->fd`, and add to its notes.
bool join_logs(const WorkerFiles *files, Input *input, Error *error);
bool join_recordings(const WorkerFiles *files, Input *input, Error *error);
