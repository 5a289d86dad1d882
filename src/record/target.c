#include "target.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define FILE_FLAGS (O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY)
// Not O_RDWR: as its own reader, tputop would never learn that a pipe's reader has gone.
#define STREAM_FLAGS (O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)
#define PIPE_PATIENCE_MS (2 * SECOND_MS)
#define RETRY_MS 20
// The lock is tried several times, since writer_is_recording holds it for an instant.
#define LOCK_TRIES 10
// Linux's headers have this name only from 5.17.
#define FUSE_MOUNT_MAGIC 0x65735546

static int open_file(const char *path, int flags) {
    return (int)TEMP_FAILURE_RETRY(open(path, flags, 0666));
}

static bool cannot_write(const char *path, Error *error) {
    return FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

// Returns false only if another program holds the lock. A file system without locks is written all the same.
static bool lock(int fd) {
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return true;
        bool has_locks = errno == EWOULDBLOCK || errno == EINTR;
        if (!has_locks)
            return true;
        poll(NULL, 0, RETRY_MS);
    }
    return false;
}

bool writer_is_recording(int fd) {
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

static void take_file(Target *target, int fd) {
    char real_path[PATH_MAX];
    target->fd = fd;
    target->regular = true;
    buf_truncate(&target->real_path, 0);
    if (realpath(target->path.data, real_path))
        buf_text(&target->real_path, real_path);
    struct statfs mount;
    target->stores_on_close = target->real_path.length && fstatfs(fd, &mount) == 0 && mount.f_type == FUSE_MOUNT_MAGIC;
    target->is_set_down = false;
}

bool target_cut(Target *target, const Repair *repair, Error *error) {
    int64_t size = repair->size - repair->cut_bytes;
    if (repair->cut_bytes && TEMP_FAILURE_RETRY(ftruncate(target->fd, size)) != 0)
        return FAIL(error, "cannot repair %s: %s", target->path.data, strerror(errno));
    target->size = size;
    return true;
}

// Others may share this descriptor, so it is left blocking, and a file behind it is neither read nor repaired.
static bool take_standard_output(Target *target, Repair *repair, Error *error) {
    struct stat status;
    *target = (Target){.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    *repair = (Repair){0};
    buf_text(&target->path, "standard output");
    if (target->fd < 0 || fstat(target->fd, &status) != 0)
        return cannot_write(target->path.data, error);
    target->regular = S_ISREG(status.st_mode);
    repair_header(false, &repair->ending);
    return true;
}

// Root gives away only a file that this very call has made.
static int create_file(const char *path) {
    int fd = open_file(path, FILE_FLAGS | O_CREAT | O_EXCL);
    if (fd >= 0)
        file_give_to_folder_owner(fd, path);
    return fd;
}

// Opens a pipe or a device, which can be neither read back nor repaired.
static bool open_stream(Target *target, const struct stat *status, Repair *repair, Error *error) {
    const char *path = target->path.data;
    if (S_ISBLK(status->st_mode))
        return FAIL(error, "%s is a disk, not a file: choose another name", path);
    repair_header(repair->compressed, &repair->ending);
    target->fd = open_file(path, STREAM_FLAGS);
    if (target->fd >= 0)
        return true;
    bool awaits_reader = S_ISFIFO(status->st_mode) && errno == ENXIO;
    return awaits_reader || cannot_write(path, error);
}

bool target_open(Target *target, const char *path, Repair *repair, Error *error) {
    if (text_equal(path, WRITER_STANDARD_OUTPUT))
        return take_standard_output(target, repair, error);
    struct stat status;
    bool compressed = text_ends(path, ".zst");
    bool exists = stat(path, &status) == 0;
    *target = (Target){.fd = -1, .created = !exists && errno == ENOENT};
    *repair = (Repair){.compressed = compressed};
    buf_text(&target->path, path);
    if (exists && !S_ISREG(status.st_mode))
        return open_stream(target, &status, repair, error);
    int fd = create_file(path);
    if (fd < 0 && errno == EEXIST)
        fd = open_file(path, FILE_FLAGS | O_CREAT);
    if (fd < 0)
        return cannot_write(path, error);
    take_file(target, fd);
    if (!lock(fd))
        return FAIL(error, "another tputop is recording to %s: stop it, or choose another name", path);
    return repair_plan(repair, fd, path, compressed, error) && target_cut(target, repair, error);
}

bool target_create(Target *target, const char *path, Error *error) {
    // A number goes before the suffix. The dot that starts a hidden file's name starts no suffix.
    const char *suffix = strchrnul(basename(path) + 1, '.');
    Buf free_path = {0};
    buf_text(&free_path, path);
    int fd = create_file(free_path.data);
    for (int copy = 2; fd < 0 && errno == EEXIST; copy++) {
        buf_truncate(&free_path, (size_t)(suffix - path));
        buf_format(&free_path, "-%d%s", copy, suffix);
        fd = create_file(free_path.data);
    }
    if (fd < 0) {
        cannot_write(path, error);
        buf_free(&free_path);
        return false;
    }
    lock(fd);
    target_close(target);
    buf_free(&target->path);
    target->path = free_path;
    target->size = 0;
    take_file(target, fd);
    return true;
}

TargetState target_check(const Target *target) {
    struct stat status;
    if (target->is_set_down)
        return TARGET_DELETED;
    if (!target->real_path.length || fstat(target->fd, &status) != 0)
        return TARGET_INTACT;
    if (!status.st_nlink)
        return TARGET_DELETED;
    if (status.st_size < target->size)
        return TARGET_CUT;
    return status.st_size > target->size ? TARGET_GROWN : TARGET_INTACT;
}

static int write_once(Target *target, Buf *bytes) {
    // A FIFO cannot be opened until it has a reader.
    if (target->fd < 0)
        target->fd = open_file(target->path.data, STREAM_FLAGS);
    if (target->fd < 0)
        return errno == ENXIO ? EAGAIN : errno;
    size_t wrote = file_write_all(target->fd, bytes->data, bytes->length);
    int failure = wrote < bytes->length ? errno : 0;
    target->size += (int64_t)wrote;
    buf_drop_front(bytes, wrote);
    return failure;
}

int target_write(Target *target, Buf *bytes) {
    // A full pipe is waited for as long as its reader keeps taking something.
    int64_t until_ms = clock_steady_ms() + PIPE_PATIENCE_MS;
    for (;;) {
        size_t had = bytes->length;
        int failure = write_once(target, bytes);
        if (bytes->length < had)
            until_ms = clock_steady_ms() + PIPE_PATIENCE_MS;
        if (failure != EAGAIN || clock_steady_ms() >= until_ms)
            return failure;
        poll(&(struct pollfd){.fd = target->fd, .events = POLLOUT}, 1, RETRY_MS);
    }
}

int target_sync(const Target *target) {
    if (!target->regular || TEMP_FAILURE_RETRY(fdatasync(target->fd)) == 0)
        return 0;
    // EINVAL only says that this file system has nothing to sync.
    return errno == EINVAL ? 0 : errno;
}

// On a network file system, this is where a write may be found to have failed.
int target_close(Target *target) {
    if (target->fd < 0)
        return 0;
    bool failed = close(target->fd) != 0 && errno != EINTR;
    target->fd = -1;
    return failed ? errno : 0;
}

// A file that has been renamed is opened again under its new name.
static void follow_name(Target *target) {
    char path[PATH_MAX];
    if (!realpath(text_short("/proc/self/fd/%d", target->fd).text, path))
        return;
    buf_truncate(&target->real_path, 0);
    buf_text(&target->real_path, path);
}

int target_store(Target *target) {
    follow_name(target);
    int sync_failure = target_sync(target);
    int close_failure = target_close(target);
    target->is_set_down = true;
    Error ignored;
    target_reopen(target, &ignored);
    return sync_failure ? sync_failure : close_failure;
}

bool target_reopen(Target *target, Error *error) {
    if (!target->is_set_down)
        return true;
    int fd = open_file(target->real_path.data, FILE_FLAGS);
    if (fd < 0)
        return errno == ENOENT || cannot_write(target->path.data, error);
    if (!lock(fd)) {
        close(fd);
        return FAIL(error, "another tputop is recording to %s", target->path.data);
    }
    target->fd = fd;
    target->is_set_down = false;
    return true;
}

void target_discard(const Target *target) {
    if (!target->real_path.length)
        return;
    struct stat ours, named;
    if (fstat(target->fd, &ours) != 0 || stat(target->real_path.data, &named) != 0)
        return;
    if (file_is_same(&ours, &named) && ours.st_size == 0)
        unlink(target->real_path.data);
}

void target_free(Target *target) {
    target_close(target);
    buf_free(&target->path);
    buf_free(&target->real_path);
}
