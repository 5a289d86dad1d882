// Looks through /proc for the processes around a job: its children, and those that have a file or a pipe open.
// A `link` is what a descriptor's link under /proc reads, such as "/tmp/train.log" or "pipe:[123]". An `access` is
// S_IRUSR for descriptors that are open for reading, or S_IWUSR for writing.
#pragma once

#include "route.h"

// The start times of processes, and the times of files, come from clocks that tick about every 10 ms.
#define CLOCK_SLACK_MS 20

typedef bool LinkTest(const void *context, const char *link);
// Returns true to end the search.
typedef bool HolderCallback(void *context, Holder holder);

// When a process began, on the wall clock, or 0 if it has gone.
int64_t proc_started_ms(const char *root, int pid);
bool proc_is_tee(const char *root, int pid);
Path proc_descriptor_path(const char *root, int pid, int fd);
// The number after a label such as "wchar:" in a short file under /proc, or -1.
int64_t proc_read_number(Path path, const char *label);
// How many bytes a process and the children that it has waited for have written, to anything, or -1.
int64_t proc_bytes_written(const char *root, int pid);
// Appends the children of the processes from index `from` on, while there is room.
void proc_add_children(const char *root, int pids[TARGET_PID_LIMIT], int *count, int from);

// A descriptor of the process that has this link, or -1.
int proc_find_descriptor(const char *root, int pid, const char *link, mode_t access);
// A descriptor of the process whose link passes the test, or -1.
int proc_find_descriptor_where(const char *root, int pid, LinkTest *fits, const void *context, mode_t access);
// A descriptor by which any process but this one can write to the link. Its pid is 0 if there is none.
Holder proc_find_writer(const char *root, const char *link);
// Passes a pipe's readers to `take` until it accepts one, and returns whether it did. The host is not searched if the
// readers of `known`, which may be NULL, still have the pipe open.
bool proc_search_readers(const char *root, int writer_pid, const char *link, const Pipe *known, HolderCallback *take,
                         void *context);
// How long to wait before repeating a search that began at this clock_thread_cpu_us, so that it costs little CPU.
int64_t proc_search_rest_ms(int64_t began_cpu_us);
