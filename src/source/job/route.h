// Where a job's output can be read. Any of these calls can block for good, so only a reader's thread makes them.
// A pipe or a terminal is never opened: reading one steals the job's output or the user's keys.
#pragma once

#include "../host/holdings.h"

#include <limits.h>
#include <sys/types.h>

#define TARGET_PID_LIMIT 16
#define ROUTE_LIMIT 8
#define PIPE_READER_LIMIT 4

typedef enum {
    ROLE_HOLDER,     // a job that has chips
    ROLE_COMMAND,    // the wrapped command, while it has none
    ROLE_NAMED,      // --log, while it is no job's
    ROLE_DRIVER_LOG, // a process that has loaded libtpu and holds no chip
} TargetRole;

// Whose output is sought.
typedef struct {
    TargetRole role;
    Path root;
    Path named;                            // --log, or empty
    Path driver_log;                       // for that role
    int pids[TARGET_PID_LIMIT], pid_count; // the job's root first
    bool reads_logs, finds_server;
    bool takes_named; // also where it does not have that file open
    bool came_later;  // it began after tputop
    bool stands_by;   // a job of the command's tells the same, though it may be read from another file
    bool only_new;    // what is there already has been told
} LogTarget;

typedef enum {
    ROUTE_FILE,
    ROUTE_TEE,
    ROUTE_PANE,
    ROUTE_RELAY,     // of what a wrapped command prints on its terminal
    ROUTE_NAMED,     // by the user, and not seen open
    ROUTE_OTHER_LOG, // another log of the job's, or a parent's: it may or may not tell of progress
    ROUTE_DRIVER_LOG,
} RouteKind;

typedef struct {
    dev_t device;
    ino_t inode;
} FileId;

typedef struct {
    RouteKind kind;
    FileId id;
    Holder writer; // zeroed where the path is a file's own
    Path path;
    ShortText terminal; // that a copy is of, as the links under /proc name it
    FileId tee_copy;    // the copy that gets the same lines from tee, or zero
} Route;

typedef struct {
    Route items[ROUTE_LIMIT];
    int count;
    Output obstacle; // in the way of stdout or stderr, or OUTPUT_UNSOUGHT
    bool has_named;
} Routes;

// Who was found reading a pipe. To find that out can take a look at every descriptor on the host.
typedef struct {
    FileId id;
    int readers[PIPE_READER_LIMIT], reader_count;
    bool reaches;
    FileId end;      // the file or pane that it reaches
    FileId tee_copy; // the copy that it reaches too, or zero
} Pipe;

typedef struct {
    Pipe items[2 * TARGET_PID_LIMIT];
    int count;
} Pipes;

static inline bool file_id_same(FileId a, FileId b) {
    return a.device == b.device && a.inode == b.inode;
}

// route.c
// `pipes` is kept from one search to the next.
void routes_find(const LogTarget *target, bool spares, Pipes *pipes, Routes *routes);
// Opens nothing but that regular file, or gives -1. The caller is within a visit.
int route_open(const char *path, FileId id);
// Whether the path leads to that file.
bool route_leads_to(const char *path, FileId id);
// Whether its path now leads somewhere else, as after a rotation.
bool route_moved(const Route *route);

// kin.c

// When a process began, on the wall clock, or 0 if it has gone.
int64_t proc_started_ms(const char *root, int pid);
// Adds the children of the processes from `from` on, while there is room.
void proc_add_children(const char *root, int pids[TARGET_PID_LIMIT], int *count, int from);
// A process's descriptor whose link reads `target`, open for S_IRUSR or S_IWUSR, or -1.
int proc_find_descriptor(const char *root, int pid, const char *link_text, mode_t access);
// The same for a link that `fits` accepts.
int proc_find_descriptor_where(const char *root, int pid, bool (*fits)(const void *context, const char *link),
                               const void *context, mode_t access);
// The first other process's descriptor that can write to `target`. Its pid is 0 for none.
Holder proc_find_writer(const char *root, const char *link_text);
// Offers each other process's such descriptor, those that began nearest to `near` first, until `take` accepts one.
bool proc_search_all(const char *root, int near, const char *link_text, mode_t access,
                     bool (*take)(void *context, Holder holder), void *context);
// The same for a pipe's readers, with no search where an earlier one still holds. `known` may be NULL.
bool proc_search_readers(const char *root, int writer, const char *link_text, const Pipe *known,
                         bool (*take)(void *context, Holder holder), void *context);

// earlier.c: what an earlier run left in the same file is not this job's.

// Whether the file was made since the job began.
bool earlier_file_created_since(int fd, int64_t started_ms);
// Whether the file can hold nothing from before the job began.
bool earlier_runs_ruled_out(const LogTarget *target, const Route *route, int fd, int64_t started_ms);
// The offset from which on a file that may hold several runs is this job's.
off_t earlier_runs_end(const LogTarget *target, int fd, off_t size, int64_t started_ms, int64_t written_ms);
// The offset past the last lines that another program has put between the job's, as their steps show, or 0.
off_t earlier_intrusion_end(const LogTarget *target, const Route *route, int fd, off_t size);

// arguments.c

typedef struct {
    double total_steps; // or NaN
    bool serves;
    int port; // of its metrics page, or 0
    char host[64];
} JobArguments;

// Adds what one command line says. Its words end in NULs. Only its root makes a job a server: a trainer can run one.
void arguments_read(const Buf *line, bool is_root, JobArguments *arguments);
void arguments_of(const LogTarget *target, JobArguments *arguments);
// The page's URL, if the job itself listens there.
bool arguments_page(const LogTarget *target, const JobArguments *arguments, char *url, size_t size);

// claims.c: who reads which file, so that each is read once, and one that several jobs write is nobody's.

typedef enum { CLAIM_STAND_IN, CLAIM_GIVEN, CLAIM_WRITER } ClaimRank;

void claims_add(const void *reader, FileId id, ClaimRank rank);
// Whether the file is the reader's alone. The answer is kept for claims_disputed.
bool claims_hold(const void *reader, FileId id);
// Whether the reader has lost a file and has yet to learn of it.
bool claims_disputed(const void *reader);
// How far a file has been read.
typedef struct {
    off_t offset;
    char last[32]; // the bytes before the offset, which tell a file that was cut and has grown again
    size_t last_length;
} Bookmark;

// Notes where the lines of a job that has ended stop, for the next job that writes there.
void claims_leave_bookmark(FileId id, const Bookmark *bookmark);
// The latest in that file, or one at its start.
Bookmark claims_bookmark(FileId id);
// Its job has ended, so the next may write there.
void claims_retire(const void *reader);
// NULL drops all of the reader's.
void claims_drop(const void *reader, const FileId *id);
