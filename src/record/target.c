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
#include <unistd.h>

#define FILE_FLAGS (O_RDWR | O_APPEND | O_CLOEXEC | O_NOCTTY)
// Not O_RDWR: as its own reader, tputop would never learn that a pipe's reader has gone.
#define STREAM_FLAGS (O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)
#define PIPE_PATIENCE_MS (2 * SECOND_MS)
#define RETRY_MS 20
// writer_is_recording holds the lock for an instant.
#define LOCK_TRIES 10

static int open_file(const char *path, int flags) {
    return (int)TEMP_FAILURE_RETRY(open(path, flags, 0666));
}

static bool cannot_write(const char *path, Error *error) {
    return FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

// A file system without locks is written all the same.
static bool lock(int fd) {
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && errno != EINTR))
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

bool target_open(Target *target, const char *path, Repair *repair, Error *error) {
    if (text_equal(path, WRITER_STANDARD_OUTPUT))
        return take_standard_output(target, repair, error);
    struct stat status;
    bool exists = stat(path, &status) == 0, compressed = text_ends(path, ".zst");
    *target = (Target){.fd = -1, .created = !exists && errno == ENOENT};
    *repair = (Repair){.compressed = compressed};
    buf_text(&target->path, path);
    if (exists && S_ISBLK(status.st_mode))
        return FAIL(error, "%s is a disk, not a file: choose another name", path);
    if (exists && !S_ISREG(status.st_mode)) {
        repair_header(compressed, &repair->ending);
        target->fd = open_file(path, STREAM_FLAGS);
        return target->fd >= 0 || (S_ISFIFO(status.st_mode) && errno == ENXIO) || cannot_write(path, error);
    }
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
    const char *name = basename(path), *suffix = strchrnul(name + 1, '.');
    Buf free_path = {0};
    buf_text(&free_path, path);
    int fd;
    for (int copy = 2; (fd = create_file(free_path.data)) < 0 && errno == EEXIST; copy++) {
        buf_truncate(&free_path, (size_t)(suffix - path));
        buf_format(&free_path, "-%d%s", copy, suffix);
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
    if (!target->real_path.length || fstat(target->fd, &status) != 0)
        return TARGET_INTACT;
    if (!status.st_nlink)
        return TARGET_DELETED;
    return status.st_size < target->size ? TARGET_CUT : status.st_size > target->size ? TARGET_GROWN : TARGET_INTACT;
}

static int write_once(Target *target, Buf *bytes) {
    if (target->fd < 0 && (target->fd = open_file(target->path.data, STREAM_FLAGS)) < 0)
        return errno == ENXIO ? EAGAIN : errno;
    size_t wrote = file_write_all(target->fd, bytes->data, bytes->length);
    int failure = wrote < bytes->length ? errno : 0;
    target->size += (int64_t)wrote;
    buf_drop_front(bytes, wrote);
    return failure;
}

int target_write(Target *target, Buf *bytes) {
    for (int64_t until_ms = clock_steady_ms() + PIPE_PATIENCE_MS;;) {
        size_t had = bytes->length;
        int failure = write_once(target, bytes);
        if (bytes->length < had)
            until_ms = clock_steady_ms() + PIPE_PATIENCE_MS;
        if (failure != EAGAIN || clock_steady_ms() >= until_ms)
            return failure;
        poll(&(struct pollfd){target->fd, POLLOUT, 0}, 1, RETRY_MS);
    }
}

int target_sync(const Target *target) {
    return target->regular && TEMP_FAILURE_RETRY(fdatasync(target->fd)) != 0 && errno != EINVAL ? errno : 0;
}

// On a network file system, this is where a write may be found to have failed.
int target_close(Target *target) {
    int failure = target->fd >= 0 && close(target->fd) != 0 && errno != EINTR ? errno : 0;
    target->fd = -1;
    return failure;
}

void target_discard(const Target *target) {
    struct stat ours, named;
    if (target->real_path.length && fstat(target->fd, &ours) == 0 && stat(target->real_path.data, &named) == 0 &&
        ours.st_dev == named.st_dev && ours.st_ino == named.st_ino && !ours.st_size)
        unlink(target->real_path.data);
}

void target_free(Target *target) {
    target_close(target);
    buf_free(&target->path);
    buf_free(&target->real_path);
}
