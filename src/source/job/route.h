// A route is a file or a tmux pane in which a job's output can be read. Any call here can block for good, so only a
// reader's thread makes them. A pipe or a terminal is never opened: reading one steals the job's output or the user's
// keys.
#pragma once

#include "target.h"

#include <sys/stat.h>

#define ROUTE_LIMIT 8
#define PIPE_READER_LIMIT 4

typedef enum {
    ROUTE_FILE,       // the job writes to it directly
    ROUTE_TEE,        // a file at the end of a pipe
    ROUTE_PANE,       // a terminal, which can be read if it is a tmux pane
    ROUTE_RELAY,      // the copy that `tputop record` keeps of its command's terminal
    ROUTE_NAMED,      // the user named it, and the job is not seen to have it open
    ROUTE_OTHER_LOG,  // another log of the job or of a parent, which may or may not report progress
    ROUTE_DRIVER_LOG, // libtpu's log
} RouteKind;

typedef struct {
    dev_t device;
    ino_t inode;
} FileId;

typedef struct {
    RouteKind kind;
    FileId id;
    Holder writer; // the descriptor that `path` goes through, or zero if the path is the file's own
    Path path;
    ShortText terminal; // for ROUTE_RELAY, the terminal that is copied, as links under /proc name it
    FileId tee_copy;    // the file or relay's copy that gets the same lines from tee, or zero
} Route;

typedef struct {
    Route items[ROUTE_LIMIT];
    int count;
    Output obstacle; // what keeps stdout or stderr from being read, or OUTPUT_UNSOUGHT
    bool has_named;  // the file of --log is this job's
} Routes;

// A pipe that the job's output goes through. Its readers are remembered, because finding them can take a look at every
// descriptor on the host.
typedef struct {
    FileId id;
    int readers[PIPE_READER_LIMIT];
    int reader_count;
    bool reaches_route;
    FileId end;      // the file or pane that it reaches
    FileId tee_copy; // the file or relay's copy that it reaches too, or zero
} Pipe;

typedef struct {
    Pipe items[2 * TARGET_PID_LIMIT];
    int count;
} Pipes;

static inline FileId file_id_of(const struct stat *status) {
    return (FileId){.device = status->st_dev, .inode = status->st_ino};
}

static inline bool file_id_same(FileId a, FileId b) {
    return a.device == b.device && a.inode == b.inode;
}

// Whether the job's stdout or stderr was followed to this regular file.
static inline bool route_is_redirected_output(const Route *route) {
    return route->kind == ROUTE_FILE || route->kind == ROUTE_TEE;
}

// Whether it is a log that is kept beside the job's main output.
static inline bool route_is_side_log(const Route *route) {
    return route->kind == ROUTE_OTHER_LOG || route->kind == ROUTE_DRIVER_LOG;
}

// Finds where the target's output goes, and with `with_other_logs` its other logs too. The caller keeps `pipes` from
// one search to the next.
void routes_find(const LogTarget *target, bool with_other_logs, Pipes *pipes, Routes *routes);
// Opens the path for reading only if it leads to that regular file, and otherwise returns -1 with errno set. The caller
// must have called guard_begin.
int route_open(const char *path, FileId id);
// Whether the path leads to that file.
bool route_leads_to(const char *path, FileId id);
// Whether the route's path now leads somewhere else, as it does after a log is rotated.
bool route_moved(const Route *route);
