// Finds a job's routes. It follows stdout and stderr through /proc, and through any pipes, to a file or a terminal.
#include "route.h"

#include "base/mem.h"
#include "hang_guard.h"
#include "proc_search.h"
#include "source/terminal_copy.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PIPE_CHAIN_LIMIT 6
#define PARENT_LIMIT 3
#define COMMAND_GENERATIONS 3
#define WRAPPER_DEPTH_LIMIT 16
#define MEMORY_DEVICE_MAJOR 1 // of /dev/null and /dev/zero

typedef struct {
    const LogTarget *target;
    const char *root;
    Routes *routes;
    Pipes known_pipes; // from the search before
    Pipes *pipes;
    Pipe *pipe; // the one that is being followed
    int pipe_depth;
    Output obstacle;
    FileId last_reached;
} RouteSearch;

static Path descriptor_path(const RouteSearch *search, Holder holder) {
    return proc_descriptor_path(search->root, holder.pid, holder.fd);
}

static Route *find_route(Routes *routes, FileId id) {
    for (int i = 0; i < routes->count; i++)
        if (file_id_same(routes->items[i].id, id))
            return &routes->items[i];
    return NULL;
}

// tputop's own screen and snapshots mention steps and losses too, and must not be read as a job's.
static bool is_own_output(FileId id) {
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && file_id_same(id, file_id_of(&status));
}

// Returns whether the path leads to something readable, even if that is listed already or the list is full.
static bool add_route(RouteSearch *search, RouteKind kind, Holder writer, Path path) {
    struct stat status;
    if (!guarded_stat(path.text, &status))
        return false;
    if (kind != ROUTE_PANE && !S_ISREG(status.st_mode))
        return false;
    FileId id = file_id_of(&status);
    if (kind == ROUTE_OTHER_LOG && is_own_output(id))
        return false;
    search->last_reached = id;
    Routes *routes = search->routes;
    if (!find_route(routes, id) && routes->count < ROUTE_LIMIT)
        routes->items[routes->count++] = (Route){.kind = kind, .id = id, .writer = writer, .path = path};
    return true;
}

static bool add_descriptor(RouteSearch *search, RouteKind kind, Holder writer) {
    return add_route(search, kind, writer, descriptor_path(search, writer));
}

typedef bool FileNameTest(const char *name);

static bool is_driver_log(const char *name) {
    return text_starts(name, "tpu_driver.") && strstr(name, ".INFO");
}

static bool is_log(const char *name) {
    return text_ends(name, ".log") && !text_starts(name, "debug") && !text_starts(name, "tpu_driver.");
}

// wandb keeps a copy of the console in this file.
static bool is_console_copy(const char *name) {
    return text_equal(name, "output.log");
}

// python/tputop/printed.py keeps what a notebook's cell prints in such a file.
static bool is_cell_copy(const char *name) {
    return text_starts(name, "tputop-cell-");
}

static bool is_any_name(const char *name) {
    return *name != '\0';
}

static bool writes_file_named(const RouteSearch *search, Holder holder, FileNameTest *fits) {
    char link[LOCAL_PATH_SIZE];
    bool is_file = procfs_link(search->root, holder, link, sizeof link) && *link == '/';
    if (!is_file || !fits(strrchr(link, '/') + 1))
        return false;
    // The mode of the link itself says what the descriptor was opened for.
    struct stat status;
    return lstat(descriptor_path(search, holder).text, &status) == 0 && status.st_mode & S_IWUSR;
}

// Adds a file that the process writes, apart from stdout and stderr, and whose name fits. For ROUTE_OTHER_LOG it adds
// all such files, and for other kinds only the first.
static bool add_written_files(RouteSearch *search, int pid, FileNameTest *fits, RouteKind kind) {
    int *fds = NULL;
    int count = 0;
    bool added = false;
    procfs_descriptors(search->root, pid, &fds, &count);
    for (int i = 0; i < count; i++) {
        Holder holder = {.pid = pid, .fd = fds[i]};
        if (holder.fd > STDERR_FILENO && writes_file_named(search, holder, fits))
            added |= add_descriptor(search, kind, holder);
        if (added && kind != ROUTE_OTHER_LOG)
            break;
    }
    free(fds);
    return added;
}

static bool is_memory_file_named(const void *prefix, const char *link) {
    return text_starts(link, "/memfd:") && text_starts(link + strlen("/memfd:"), prefix);
}

// Finds the relay's copy of a terminal in a process or in its nearest ancestor that has one. The fd is -1 if none has.
static Holder find_relay_copy(const RouteSearch *search, int pid, const char *name_prefix, int depth_limit) {
    for (int depth = 0; depth < depth_limit && pid > 0; depth++) {
        int fd = proc_find_descriptor_where(search->root, pid, is_memory_file_named, name_prefix, S_IWUSR);
        if (fd >= 0)
            return (Holder){.pid = pid, .fd = fd};
        pid = procfs_parent(search->root, pid);
    }
    return (Holder){.fd = -1};
}

// Adds the copy that this tputop keeps. All that is in it is the command's, and it outlives the command.
static bool add_own_relay_copy(RouteSearch *search) {
    Holder copy = find_relay_copy(search, getpid(), TERMINAL_COPY_PREFIX, 1);
    return copy.fd >= 0 && add_route(search, ROUTE_RELAY, (Holder){0}, descriptor_path(search, copy));
}

// Adds the copy of the writer's terminal, if a tputop among its ancestors keeps one.
static bool add_wrappers_relay_copy(RouteSearch *search, Holder writer, const struct stat *terminal) {
    int parent = procfs_parent(search->root, writer.pid);
    Holder copy = find_relay_copy(search, parent, terminal_copy_name(terminal).text, WRAPPER_DEPTH_LIMIT);
    if (copy.fd < 0 || !add_route(search, ROUTE_RELAY, writer, descriptor_path(search, copy)))
        return false;
    Route *route = find_route(search->routes, search->last_reached);
    if (route)
        route->terminal = text_short("%s", guard_name(descriptor_path(search, writer).text).text);
    return true;
}

// tee also prints the lines on its own stdout, where the job's other output often goes too. This links tee's file,
// which has just been reached, to that second file, or within a wrapped command to the copy of that terminal.
static void link_tee_copy(RouteSearch *search, int tee_pid) {
    FileId file = search->last_reached;
    Route *route = find_route(search->routes, file);
    Holder output = {.pid = tee_pid, .fd = STDOUT_FILENO};
    struct stat status;
    if (!route || !guarded_stat(descriptor_path(search, output).text, &status))
        return;
    if (S_ISREG(status.st_mode) && !file_id_same(file_id_of(&status), file))
        route->tee_copy = file_id_of(&status);
    else if (S_ISCHR(status.st_mode) && add_wrappers_relay_copy(search, output, &status))
        route->tee_copy = search->last_reached;
    search->last_reached = file;
}

static bool follow_descriptor(RouteSearch *search, Holder holder);

// Returns whether what this reader takes from the current pipe ends up somewhere readable.
static bool follow_pipe_reader(void *context, Holder reader) {
    RouteSearch *search = context;
    Pipe *pipe = search->pipe;
    pipe->reader_count = MIN(pipe->reader_count + 1, PIPE_READER_LIMIT);
    pipe->readers[pipe->reader_count - 1] = reader.pid;
    if (proc_is_tee(search->root, reader.pid) && add_written_files(search, reader.pid, is_any_name, ROUTE_TEE)) {
        link_tee_copy(search, reader.pid);
        return true;
    }
    // A filter passes on what it reads. Whatever else holds the pipe, as sshd does, has an output of its own.
    bool is_filter = reader.fd == STDIN_FILENO;
    if (!is_filter)
        return false;
    if (follow_descriptor(search, (Holder){.pid = reader.pid, .fd = STDOUT_FILENO}))
        return true;
    add_written_files(search, reader.pid, is_log, ROUTE_OTHER_LOG);
    return false;
}

static const Pipe *find_pipe(const Pipes *pipes, FileId id) {
    for (int i = 0; i < pipes->count; i++)
        if (file_id_same(pipes->items[i].id, id))
            return &pipes->items[i];
    return NULL;
}

static bool follow_pipe(RouteSearch *search, Holder writer, FileId id) {
    Pipes *pipes = search->pipes;
    bool has_room = search->pipe_depth < PIPE_CHAIN_LIMIT && pipes->count < COUNT_OF(pipes->items);
    if (find_pipe(pipes, id) || !has_room)
        return false;
    Pipe *pipe = &pipes->items[pipes->count++];
    *pipe = (Pipe){.id = id};
    ShortText link = text_short("pipe:[%ju]", (uintmax_t)id.inode);
    const Pipe *known = find_pipe(&search->known_pipes, id);

    Pipe *outer = search->pipe;
    search->pipe = pipe;
    search->pipe_depth++;
    pipe->reaches_route = proc_search_readers(search->root, writer.pid, link.text, known, follow_pipe_reader, search);
    search->pipe_depth--;
    search->pipe = outer;

    pipe->end = search->last_reached;
    if (!pipe->reaches_route) {
        if (search->obstacle != OUTPUT_TERMINAL)
            search->obstacle = OUTPUT_PIPE;
        return false;
    }
    const Route *route = find_route(search->routes, pipe->end);
    if (route)
        pipe->tee_copy = route->tee_copy;
    return true;
}

static bool follow_device(RouteSearch *search, Holder writer, const struct stat *device) {
    if (major(device->st_rdev) == MEMORY_DEVICE_MAJOR) {
        if (search->obstacle == OUTPUT_UNSOUGHT)
            search->obstacle = OUTPUT_DISCARDED;
        return false;
    }
    bool is_copied =
        writer.pid == getpid() ? add_own_relay_copy(search) : add_wrappers_relay_copy(search, writer, device);
    if (is_copied)
        return true;
    search->obstacle = OUTPUT_TERMINAL;
    bool is_wrapped = procfs_descends(search->root, writer.pid, getpid());
    if (!is_wrapped && is_own_output(file_id_of(device)))
        return false;
    return add_descriptor(search, ROUTE_PANE, writer);
}

// Returns whether what is written to the descriptor can be read somewhere.
static bool follow_descriptor(RouteSearch *search, Holder holder) {
    struct stat status;
    if (!guarded_stat(descriptor_path(search, holder).text, &status)) {
        if (errno == EACCES || errno == EPERM)
            search->obstacle = OUTPUT_DENIED;
        return false;
    }
    if (S_ISREG(status.st_mode))
        return add_descriptor(search, search->pipe_depth ? ROUTE_TEE : ROUTE_FILE, holder);
    if (S_ISFIFO(status.st_mode))
        return follow_pipe(search, holder, file_id_of(&status));
    if (S_ISCHR(status.st_mode))
        return follow_device(search, holder, &status);
    if (S_ISSOCK(status.st_mode))
        search->obstacle = OUTPUT_PIPE;
    return false;
}

// A launcher may print what it reads from the job.
static void add_parents_output(RouteSearch *search, int pid) {
    for (int depth = 0; depth < PARENT_LIMIT; depth++) {
        pid = procfs_parent(search->root, pid);
        if (pid <= 1)
            return;
        add_written_files(search, pid, is_cell_copy, ROUTE_OTHER_LOG);
        add_descriptor(search, ROUTE_OTHER_LOG, (Holder){.pid = pid, .fd = STDOUT_FILENO});
        add_descriptor(search, ROUTE_OTHER_LOG, (Holder){.pid = pid, .fd = STDERR_FILENO});
    }
}

static void add_other_logs(RouteSearch *search, const int *pids, int count) {
    for (int i = 0; i < count; i++) {
        add_written_files(search, pids[i], is_cell_copy, ROUTE_OTHER_LOG);
        add_written_files(search, pids[i], is_log, ROUTE_OTHER_LOG);
    }
    // wandb writes from a child process of its own.
    int family[TARGET_PID_LIMIT] = {pids[0]};
    int family_size = 1;
    proc_add_children(search->root, family, &family_size, 0);
    for (int i = 1; i < family_size; i++)
        add_written_files(search, family[i], is_console_copy, ROUTE_OTHER_LOG);
    if (search->obstacle == OUTPUT_PIPE || search->obstacle == OUTPUT_TERMINAL)
        add_parents_output(search, pids[0]);
}

// Returns whether the job is seen to write the file of --log, which is then among its routes.
static bool add_named_if_written(RouteSearch *search, const int *pids, int count) {
    const char *named = search->target->named.text;
    struct stat status;
    char real[PATH_MAX];
    if (!guarded_stat(named, &status) || !guarded_realpath(named, real))
        return false;
    Route *route = find_route(search->routes, file_id_of(&status));
    if (route) {
        if (route->kind == ROUTE_OTHER_LOG)
            route->kind = ROUTE_FILE;
        return true;
    }
    for (int i = 0; i < count; i++) {
        Holder writer = {.pid = pids[i], .fd = proc_find_descriptor(search->root, pids[i], real, S_IWUSR)};
        if (writer.fd >= 0 && add_descriptor(search, ROUTE_FILE, writer))
            return true;
    }
    return false;
}

static void add_named_log(RouteSearch *search, const int *pids, int count) {
    Routes *routes = search->routes;
    routes->has_named = add_named_if_written(search, pids, count);
    if (routes->has_named || !search->target->takes_named)
        return;
    // The file that the user named takes the place of all that was found.
    *routes = (Routes){.has_named = true};
    add_route(search, ROUTE_NAMED, (Holder){0}, search->target->named);
}

static void add_driver_log(RouteSearch *search, const int *pids, int count) {
    if (*search->target->driver_log.text) {
        add_route(search, ROUTE_DRIVER_LOG, (Holder){0}, search->target->driver_log);
        return;
    }
    // A job's processes compile the same programs, so one of their logs is enough.
    for (int i = 0; i < count; i++)
        if (add_written_files(search, pids[i], is_driver_log, ROUTE_DRIVER_LOG))
            return;
}

// Lists the processes whose output is followed, and returns how many there are.
static int list_processes(const LogTarget *target, int pids[TARGET_PID_LIMIT]) {
    memcpy(pids, target->pids, sizeof target->pids);
    if (target->role == ROLE_NAMED)
        return 0;
    int count = target->pid_count;
    if (target->role != ROLE_COMMAND)
        return count;
    // The first process is tputop, whose descriptors the command shares and which are there even once the command has
    // ended. tputop's other children are no part of the command.
    int generation_start = 1;
    for (int generation = 0; generation < COMMAND_GENERATIONS; generation++) {
        int next_start = count;
        proc_add_children(target->root.text, pids, &count, generation_start);
        generation_start = next_start;
    }
    return count;
}

void routes_find(const LogTarget *target, bool with_other_logs, Pipes *pipes, Routes *routes) {
    RouteSearch search = {
        .target = target, .root = target->root.text, .routes = routes, .known_pipes = *pipes, .pipes = pipes};
    pipes->count = 0;
    *routes = (Routes){0};
    int pids[TARGET_PID_LIMIT];
    int count = list_processes(target, pids);
    for (int i = 0; i < count; i++) {
        follow_descriptor(&search, (Holder){.pid = pids[i], .fd = STDOUT_FILENO});
        follow_descriptor(&search, (Holder){.pid = pids[i], .fd = STDERR_FILENO});
    }
    routes->obstacle = search.obstacle;
    if (with_other_logs && count && target->role == ROLE_HOLDER)
        add_other_logs(&search, pids, count);
    if (*target->named.text)
        add_named_log(&search, pids, count);
    add_driver_log(&search, pids, count);
}
