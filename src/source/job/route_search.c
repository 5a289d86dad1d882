#include "route.h"

#include "base/mem.h"
#include "hang_guard.h"
#include "source/terminal_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PIPE_CHAIN_LIMIT 6
#define PARENT_LIMIT 3
#define WRAPPER_DEPTH_LIMIT 16
#define MEMORY_DEVICE_MAJOR 1 // /dev/null and its kin

typedef struct {
    const LogTarget *target;
    Routes *routes;
    Pipes earlier, *pipes;
    Pipe *pipe; // that is being followed
    int depth;
    Output obstacle;
    FileId end; // that was last reached
} RouteSearch;

static FileId id_of(const struct stat *status) {
    return (FileId){status->st_dev, status->st_ino};
}

static Path path_of(const RouteSearch *search, Holder holder) {
    return procfs_path(search->target->root.text, "/proc/%d/fd/%d", holder.pid, holder.fd);
}

static Route *find(Routes *routes, FileId id) {
    for (int i = 0; i < routes->count; i++)
        if (file_id_same(routes->items[i].id, id))
            return &routes->items[i];
    return NULL;
}

// tputop's own screen and snapshots speak of steps and losses too.
static bool is_own_output(FileId id) {
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && file_id_same(id, id_of(&status));
}

static bool add(RouteSearch *search, RouteKind kind, Holder writer, Path path) {
    Routes *routes = search->routes;
    struct stat status;
    if (!guarded_stat(path.text, &status) || (kind != ROUTE_PANE && !S_ISREG(status.st_mode)) ||
        (kind == ROUTE_OTHER_LOG && is_own_output(id_of(&status))))
        return false;
    search->end = id_of(&status);
    if (!find(routes, id_of(&status)) && routes->count < ROUTE_LIMIT)
        routes->items[routes->count++] = (Route){kind, id_of(&status), writer, path, .terminal = {""}};
    return true;
}

static bool is_driver_log(const char *name) {
    return text_starts(name, "tpu_driver.") && strstr(name, ".INFO");
}

static bool is_log(const char *name) {
    return text_ends(name, ".log") && !text_starts(name, "debug") && !text_starts(name, "tpu_driver.");
}

static bool is_console_copy(const char *name) {
    return text_equal(name, "output.log");
}

// python/tputop/printed.py keeps what a notebook's cell prints in such a file.
static bool is_cell_copy(const char *name) {
    return text_starts(name, "tputop-cell-");
}

static bool is_any(const char *name) {
    return *name != '\0';
}

// Adds the first file beyond stderr that a process writes and whose name fits.
static bool add_written(RouteSearch *search, int pid, bool (*fits)(const char *name), RouteKind kind) {
    const char *root = search->target->root.text;
    int *fds = NULL, count = 0;
    bool added = false;
    procfs_descriptors(root, pid, &fds, &count);
    for (int i = 0; i < count && (!added || kind == ROUTE_OTHER_LOG); i++) {
        Holder holder = {pid, 0, fds[i]};
        char link[LOCAL_PATH_SIZE];
        struct stat status;
        if (fds[i] > STDERR_FILENO && procfs_link(root, holder, link, sizeof link) && *link == '/' &&
            fits(strrchr(link, '/') + 1) && lstat(path_of(search, holder).text, &status) == 0 &&
            status.st_mode & S_IWUSR)
            added |= add(search, kind, holder, path_of(search, holder));
    }
    free(fds);
    return added;
}

static bool is_copy_named(const void *name, const char *link) {
    return text_starts(link, "/memfd:") && text_starts(link + strlen("/memfd:"), name);
}

// The descriptor of a copy whose name begins so, in a process or in the nearest of its ancestors. Else its fd is -1.
static Holder find_copy(const RouteSearch *search, int pid, const char *name, int depth_limit) {
    const char *root = search->target->root.text;
    for (int depth = 0; depth < depth_limit && pid > 0; depth++) {
        int fd = proc_find_descriptor_where(root, pid, is_copy_named, name, S_IWUSR);
        if (fd >= 0)
            return (Holder){pid, 0, fd};
        pid = procfs_parent(root, pid);
    }
    return (Holder){.fd = -1};
}

// All that is in it is the command's, and it is there even once the command has ended.
static bool add_own_copy(RouteSearch *search) {
    Holder copy = find_copy(search, getpid(), TERMINAL_COPY_PREFIX, 1);
    return copy.fd >= 0 && add(search, ROUTE_RELAY, (Holder){0}, path_of(search, copy));
}

static bool add_wrappers_copy(RouteSearch *search, Holder writer, const struct stat *terminal) {
    int parent = procfs_parent(search->target->root.text, writer.pid);
    Holder copy = find_copy(search, parent, terminal_copy_name(terminal).text, WRAPPER_DEPTH_LIMIT);
    if (copy.fd < 0 || !add(search, ROUTE_RELAY, writer, path_of(search, copy)))
        return false;
    Route *route = find(search->routes, search->end);
    if (route)
        route->terminal = text_short("%s", guard_name(path_of(search, writer).text).text);
    return true;
}

// Within a wrapped command, tee prints on a terminal whose copy has the job's other output too.
static void add_echo(RouteSearch *search, int tee) {
    FileId file = search->end;
    Holder output = {tee, 0, STDOUT_FILENO};
    struct stat status;
    bool prints_on_terminal = guarded_stat(path_of(search, output).text, &status) && S_ISCHR(status.st_mode);
    Route *route = find(search->routes, file);
    if (route && prints_on_terminal && add_wrappers_copy(search, output, &status))
        route->tee_copy = search->end;
    search->end = file;
}

static bool trace(RouteSearch *search, Holder holder);

static bool take_pipe_reader(void *context, Holder reader) {
    RouteSearch *search = context;
    Pipe *pipe = search->pipe;
    pipe->reader_count = MIN(pipe->reader_count + 1, PIPE_READER_LIMIT);
    pipe->readers[pipe->reader_count - 1] = reader.pid;
    ProcessStat stat;
    bool tee = procfs_stat(search->target->root.text, reader.pid, &stat) && text_equal(stat.name, "tee");
    if (tee && add_written(search, reader.pid, is_any, ROUTE_TEE)) {
        add_echo(search, reader.pid);
        return true;
    }
    // A filter passes on what it reads. Whatever else holds the pipe, as sshd does, has an output of its own.
    bool passes_on = reader.fd == STDIN_FILENO;
    if (passes_on && trace(search, (Holder){reader.pid, 0, STDOUT_FILENO}))
        return true;
    if (passes_on)
        add_written(search, reader.pid, is_log, ROUTE_OTHER_LOG);
    return false;
}

static const Pipe *find_pipe(const Pipes *pipes, FileId id) {
    for (int i = 0; i < pipes->count; i++)
        if (file_id_same(pipes->items[i].id, id))
            return &pipes->items[i];
    return NULL;
}

static bool trace_pipe(RouteSearch *search, Holder holder, FileId id) {
    Pipes *pipes = search->pipes;
    if (find_pipe(pipes, id) || search->depth == PIPE_CHAIN_LIMIT || pipes->count == COUNT_OF(pipes->items))
        return false;
    Pipe *before = search->pipe;
    search->pipe = &pipes->items[pipes->count++];
    *search->pipe = (Pipe){.id = id};
    search->depth++;
    ShortText link = text_short("pipe:[%ju]", (uintmax_t)id.inode);
    bool reached = proc_search_readers(search->target->root.text, holder.pid, link.text,
                                       find_pipe(&search->earlier, id), take_pipe_reader, search);
    search->depth--;
    search->pipe->reaches = reached;
    search->pipe->end = search->end;
    const Route *route = reached ? find(search->routes, search->end) : NULL;
    if (route)
        search->pipe->tee_copy = route->tee_copy;
    search->pipe = before;
    if (!reached && search->obstacle != OUTPUT_TERMINAL)
        search->obstacle = OUTPUT_PIPE;
    return reached;
}

// Returns whether what is written to the descriptor can be read somewhere.
static bool trace(RouteSearch *search, Holder holder) {
    Path path = path_of(search, holder);
    struct stat status;
    if (!guarded_stat(path.text, &status)) {
        search->obstacle = errno == EACCES || errno == EPERM ? OUTPUT_DENIED : search->obstacle;
        return false;
    }
    if (S_ISREG(status.st_mode))
        return add(search, search->depth ? ROUTE_TEE : ROUTE_FILE, holder, path);
    if (S_ISFIFO(status.st_mode))
        return trace_pipe(search, holder, id_of(&status));
    if (S_ISSOCK(status.st_mode))
        search->obstacle = OUTPUT_PIPE;
    if (!S_ISCHR(status.st_mode))
        return false;
    if (major(status.st_rdev) == MEMORY_DEVICE_MAJOR) {
        search->obstacle = search->obstacle ? search->obstacle : OUTPUT_DISCARDED;
        return false;
    }
    if (holder.pid == getpid() ? add_own_copy(search) : add_wrappers_copy(search, holder, &status))
        return true;
    search->obstacle = OUTPUT_TERMINAL;
    bool wrapped = procfs_descends(search->target->root.text, holder.pid, getpid());
    return (wrapped || !is_own_output(id_of(&status))) && add(search, ROUTE_PANE, holder, path);
}

// A launcher may pass on what it reads from the job, and wandb's own process keeps a copy of the console.
static void add_spares(RouteSearch *search, const int *pids, int count) {
    const char *root = search->target->root.text;
    int family[TARGET_PID_LIMIT] = {*pids}, size = 1;
    for (int i = 0; i < count; i++) {
        add_written(search, pids[i], is_cell_copy, ROUTE_OTHER_LOG);
        add_written(search, pids[i], is_log, ROUTE_OTHER_LOG);
    }
    proc_add_children(root, family, &size, 0);
    for (int i = 1; i < size; i++)
        add_written(search, family[i], is_console_copy, ROUTE_OTHER_LOG);
    bool blocked = search->obstacle == OUTPUT_PIPE || search->obstacle == OUTPUT_TERMINAL;
    for (int depth = 0, pid = *pids; blocked && depth < PARENT_LIMIT && (pid = procfs_parent(root, pid)) > 1; depth++) {
        add_written(search, pid, is_cell_copy, ROUTE_OTHER_LOG);
        for (Holder holder = {pid, 0, STDOUT_FILENO}; holder.fd <= STDERR_FILENO; holder.fd++)
            add(search, ROUTE_OTHER_LOG, holder, path_of(search, holder));
    }
}

static void place_named(RouteSearch *search, const int *pids, int count) {
    const LogTarget *target = search->target;
    Routes *routes = search->routes;
    struct stat status;
    char real[PATH_MAX];
    bool exists = guarded_stat(target->named.text, &status) && guarded_realpath(target->named.text, real);
    Route *route = exists ? find(routes, id_of(&status)) : NULL;
    routes->has_named = route != NULL;
    if (route && route->kind == ROUTE_OTHER_LOG)
        route->kind = ROUTE_FILE;
    for (int i = 0; exists && !routes->has_named && i < count; i++) {
        Holder holder = {pids[i], 0, proc_find_descriptor(target->root.text, pids[i], real, S_IWUSR)};
        routes->has_named = holder.fd >= 0 && add(search, ROUTE_FILE, holder, path_of(search, holder));
    }
    if (routes->has_named || !target->takes_named)
        return;
    *routes = (Routes){.has_named = true};
    add(search, ROUTE_NAMED, (Holder){0}, target->named);
}

void routes_find(const LogTarget *target, bool spares, Pipes *pipes, Routes *routes) {
    RouteSearch search = {.target = target, .routes = routes, .earlier = *pipes, .pipes = pipes};
    pipes->count = 0;
    int pids[TARGET_PID_LIMIT], count = target->role == ROLE_NAMED ? 0 : target->pid_count;
    memcpy(pids, target->pids, sizeof pids);
    *routes = (Routes){0};
    // The command has tputop's own descriptors, which are there even once it has ended.
    for (int depth = 0, from = 1; target->role == ROLE_COMMAND && depth < 3; depth++) {
        int before = count;
        proc_add_children(target->root.text, pids, &count, from);
        from = before;
    }
    for (int i = 0; i < count; i++)
        for (Holder holder = {pids[i], 0, STDOUT_FILENO}; holder.fd <= STDERR_FILENO; holder.fd++)
            trace(&search, holder);
    routes->obstacle = search.obstacle;
    if (spares && count && target->role == ROLE_HOLDER)
        add_spares(&search, pids, count);
    if (*target->named.text)
        place_named(&search, pids, count);
    if (*target->driver_log.text)
        add(&search, ROUTE_DRIVER_LOG, (Holder){0}, target->driver_log);
    // A job's processes compile the same programs, so one of their logs is enough.
    for (int i = 0; !*target->driver_log.text && i < count; i++)
        if (add_written(&search, pids[i], is_driver_log, ROUTE_DRIVER_LOG))
            break;
}

int route_open(const char *path, FileId id) {
    struct stat status;
    // This opens nothing, and keeps the path from leading elsewhere between the check and the opening.
    int place = open(path, O_PATH | O_CLOEXEC), fd = -1;
    if (place < 0)
        return -1;
    errno = ESTALE;
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) && file_id_same(id_of(&status), id))
        fd = open(text_short("/proc/self/fd/%d", place).text, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int cause = errno;
    close(place);
    errno = cause;
    return fd;
}

bool route_leads_to(const char *path, FileId id) {
    struct stat status;
    return guarded_stat(path, &status) && file_id_same(id_of(&status), id);
}

bool route_moved(const Route *route) {
    return !route_leads_to(route->path.text, route->id);
}
