#include "base/file.h"

#include "base/encoding.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 16384

bool file_read(const char *path, size_t limit, Buf *out) {
    buf_truncate(out, 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return false;
    ssize_t got = 1;
    while (got > 0 && out->length < limit) {
        size_t room = MIN(limit - out->length, READ_BYTES);
        got = read(fd, buf_reserve(out, room), room);
        buf_commit(out, (size_t)MAX(got, 0));
    }
    int cause = errno;
    close(fd);
    errno = cause;
    return got >= 0;
}

bool file_read_short(const char *path, char *out, size_t size) {
    out[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return false;
    ssize_t got = read(fd, out, size - 1);
    close(fd);
    out[MAX(got, 0)] = '\0';
    return got >= 0;
}

bool file_normalise_typed(Buf *bytes) {
    if (!encoding_to_utf8(bytes))
        return false;
    bool has_nul_byte = strlen(buf_string(bytes)) != bytes->length;
    if (has_nul_byte)
        return false;
    char *to = bytes->data;
    const char *from = bytes->data;
    while (*from) {
        if (text_starts(from, ENCODING_UTF8_MARK)) {
            from += strlen(ENCODING_UTF8_MARK);
            continue;
        }
        bool is_dropped = *from == DOS_END_OF_FILE || text_starts(from, "\r\n");
        if (!is_dropped)
            *to++ = (char)(*from == '\r' ? '\n' : *from);
        from++;
    }
    buf_truncate(bytes, (size_t)(to - bytes->data));
    return true;
}

bool file_read_text(const char *path, Buf *out, Error *error) {
    if (!file_read(path, FILE_TYPED_LIMIT_BYTES + 1, out))
        return FAIL(error, "cannot read %s: %s", path, strerror(errno));
    if (out->length > FILE_TYPED_LIMIT_BYTES)
        return FAIL(error, "%s is larger than the limit of 1 MiB", path);
    return file_normalise_typed(out) || FAIL(error, "%s is not a text file", path);
}

static bool find_user_folder(const char *variable, const char *default_name, Buf *path) {
    if (text_env(variable))
        buf_format(path, "%s/", text_env(variable));
    else if (text_env("HOME"))
        buf_format(path, "%s/%s/", text_env("HOME"), default_name);
    return path->length > 0;
}

bool file_config_folder(Buf *path) {
    return find_user_folder("XDG_CONFIG_HOME", ".config", path);
}

bool file_cache_folder(Buf *path) {
    return find_user_folder("XDG_CACHE_HOME", ".cache", path);
}

bool file_is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// The folder's owner can change what the path names at any time, so the file is looked up in the open folder.
void file_give_to_folder_owner(int fd, const char *path) {
    if (geteuid() != 0)
        return;
    const char *name = basename(path);
    Buf folder_path = {0};
    buf_format(&folder_path, "%.*s.", (int)(name - path), path);
    int folder_fd = open(folder_path.data, O_PATH | O_DIRECTORY | O_CLOEXEC);
    buf_free(&folder_path);
    if (folder_fd < 0)
        return;
    struct stat folder, made, named;
    bool found = fstat(folder_fd, &folder) == 0 && fstat(fd, &made) == 0 &&
                 fstatat(folder_fd, name, &named, AT_SYMLINK_NOFOLLOW) == 0;
    if (found && folder.st_uid != 0 && file_is_same(&made, &named))
        (void)!fchown(fd, folder.st_uid, folder.st_gid);
    close(folder_fd);
}

int file_open_scratch(Error *error) {
    const char *folder = text_env("TMPDIR") ? text_env("TMPDIR") : "/tmp";
    Buf path = {0};
    buf_format(&path, "%s/tputop.XXXXXX", folder);
    int fd = mkostemp(path.data, O_CLOEXEC);
    if (fd < 0)
        error_set(error, "cannot make a temporary file in %s: %s; set TMPDIR to another folder", folder,
                  strerror(errno));
    else
        unlink(path.data);
    buf_free(&path);
    return fd;
}

size_t file_write_all(int fd, const void *bytes, size_t length) {
    size_t done = 0;
    while (done < length) {
        ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
        if (wrote < 0 && errno != EINTR)
            break;
        done += (size_t)MAX(wrote, 0);
    }
    return done;
}

bool file_write_scratch(int fd, const void *bytes, size_t length, Error *error) {
    return file_write_all(fd, bytes, length) == length ||
           FAIL(error, "cannot write a temporary file: %s; set TMPDIR to a folder with room", strerror(errno));
}

int file_open_wake(void) {
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void file_wake(int fd) {
    eventfd_write(fd, 1);
}

void file_clear_wake(int fd) {
    eventfd_t count;
    eventfd_read(fd, &count);
}

int file_raise_limit(int wanted) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {.rlim_cur = MIN((rlim_t)wanted, limit.rlim_max), .rlim_max = limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return (int)MIN(limit.rlim_cur, (rlim_t)INT32_MAX);
}
