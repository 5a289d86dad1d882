// Takes the lock of a history's folder, and writes and reads the keeper's status in the lock file.
#include "history/folder.h"

#include "base/json.h"
#include "base/mem.h"
#include "folder_files.h"

#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The status is always padded to this size, so that rewriting it on a full disk needs no new block.
#define STATUS_BYTES 2048

// Whether `fd` is still the folder's lock file, which may have been deleted since it was opened.
static bool is_current_lock_file(const Folder *folder, int fd) {
    struct stat held, named;
    if (fstat(fd, &held) != 0 || lstat(folder_file_path(folder, FOLDER_LOCK_NAME).text, &named) != 0)
        return false;
    return held.st_ino == named.st_ino;
}

static LockResult fail_to_lock(const Folder *folder, int cause, Error *error) {
    error_set(error, "cannot lock %s/" FOLDER_LOCK_NAME ": %s", folder->path, strerror(cause));
    return LOCK_FAILED;
}

// It is a record lock, because the kernel names the holder of such a lock, and NFS passes it on to the server.
static LockResult take_lock(const Folder *folder, int *lock_fd, Error *error) {
    int fd = folder_open(folder, FOLDER_LOCK_NAME, O_RDWR | O_CREAT);
    if (fd < 0)
        return fail_to_lock(folder, errno, error);
    if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) {
        *lock_fd = fd;
        return LOCK_HELD;
    }
    int cause = errno;
    close(fd);
    if (cause != EAGAIN && cause != EACCES)
        return fail_to_lock(folder, cause, error);
    error_set(error, "another tputop keeps the history in %s", folder->path);
    return LOCK_TAKEN;
}

LockResult folder_lock(const Folder *folder, int *lock_fd, Error *error) {
    if (*lock_fd >= 0) {
        if (is_current_lock_file(folder, *lock_fd))
            return LOCK_HELD;
        close(*lock_fd);
        *lock_fd = -1;
    }
    if (!folder_make_private(folder, error))
        return LOCK_FAILED;
    return take_lock(folder, lock_fd, error);
}

void folder_write_keeper_status(int lock_fd, const KeeperStatus *status) {
    Buf text = {0};
    json_open(&text, NULL, '{');
    json_number(&text, "keep_ms", (double)status->keep_ms);
    json_flag(&text, "paused", status->paused);
    json_flag(&text, "closed", status->closed);
    json_flag(&text, "incomplete", status->incomplete);
    json_number(&text, "declarer", status->written_by);
    json_text(&text, "options", status->options);
    json_text(&text, "news", status->message.text);
    json_close(&text, '}');
    int padding = MAX(STATUS_BYTES - 1 - (int)text.length, 0);
    buf_format(&text, "%*s\n", padding, "");
    // If this fails, `tputop history status` knows less, and the history itself is unharmed.
    (void)!pwrite(lock_fd, text.data, text.length, 0);
    buf_free(&text);
}

// Whatever is missing or damaged reads as zero.
static void read_written_status(int fd, KeeperStatus *status) {
    char text[STATUS_BYTES + 1] = "";
    if (pread(fd, text, STATUS_BYTES, 0) <= 0)
        return;
    json_object *record = json_tokener_parse(text);
    int64_t keep_ms = json_object_get_int64(json_member(record, "keep_ms"));
    status->keep_ms = MAX(keep_ms, 0);
    status->paused = status->running && json_object_get_boolean(json_member(record, "paused"));
    status->closed = json_object_get_boolean(json_member(record, "closed"));
    status->incomplete = json_object_get_boolean(json_member(record, "incomplete"));
    status->written_by = json_object_get_int(json_member(record, "declarer"));
    TEXT_SET(status->options, json_as_text(json_member(record, "options")));
    TEXT_SET(status->message.text, json_as_text(json_member(record, "news")));
    json_object_put(record);
}

KeeperStatus folder_keeper_status(const Folder *folder) {
    KeeperStatus status = {0};
    int fd = folder_open(folder, FOLDER_LOCK_NAME, O_RDONLY);
    if (fd < 0)
        return status;
    struct flock lock = {.l_type = F_RDLCK};
    status.running = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (status.running)
        status.pid = MAX(lock.l_pid, 0);
    read_written_status(fd, &status);
    close(fd);
    return status;
}
