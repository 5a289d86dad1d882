#include "history/folder.h"

#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Always written whole, so that a full disk needs no new block for it.
#define STANDING_BYTES 2048

#define STATE_IN_HOME "/.local/state"

static bool place(Folder *folder, const char *base, const char *within) {
    const char *host = *folder->host ? folder->host : "_";
    return snprintf(folder->path, sizeof folder->path, "%s%s/tputop/%s", base, within, host) < PATH_MAX - NAME_MAX;
}

// The owner of a path, or of the folder in which it would be made.
static uid_t nearest_owner(const char *path) {
    char above[PATH_MAX];
    snprintf(above, sizeof above, "%s", path);
    struct stat status;
    while (stat(above, &status) != 0) {
        char *slash = strrchr(above, '/');
        if (!slash)
            return 0;
        *slash = '\0';
    }
    return status.st_uid;
}

// `sudo -E` and `su -m` leave root with the HOME and XDG_STATE_HOME of the user.
static bool is_in_anothers_home(const Folder *folder, const char *home) {
    if (geteuid() != 0)
        return false;
    if (home && text_starts(folder->path, home) && nearest_owner(home) != 0)
        return true;
    int64_t caller;
    return text_to_integer(text_env("SUDO_UID"), &caller) && caller != 0 && nearest_owner(folder->path) == caller;
}

// While root has no history of its own, one that is already in the user's home can still be read and stopped.
static bool move_to_roots_home(Folder *folder, Error *error) {
    char buffer[4096];
    struct passwd entry, *root = NULL;
    getpwuid_r(0, &entry, buffer, sizeof buffer, &root);
    Folder own = *folder;
    if (!root || !place(&own, root->pw_dir, STATE_IN_HOME))
        return FAIL(error, "root has no home for a history: set XDG_STATE_HOME to a folder of root's");
    if (access(own.path, F_OK) == 0 || access(folder->path, F_OK) != 0)
        *folder = own;
    return true;
}

bool folder_find(Folder *folder, Error *error) {
    const char *state = text_env("XDG_STATE_HOME"), *home = text_env("HOME");
    *folder = (Folder){0};
    gethostname(folder->host, sizeof folder->host - 1);
    for (char *at = folder->host; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) || *at == '-' || (*at == '.' && at > folder->host) ? *at : '_');
    // The specification has a relative path ignored.
    state = state && *state == '/' ? state : NULL;
    if (!state && !(home && *home == '/'))
        return FAIL(error, "there is no place for a history: set XDG_STATE_HOME or HOME to an absolute path");
    if (!(state ? place(folder, state, "") : place(folder, home, STATE_IN_HOME)))
        return FAIL(error, "the path of the history's folder is too long");
    return !is_in_anothers_home(folder, home) || move_to_roots_home(folder, error);
}

typedef struct {
    char text[PATH_MAX + NAME_MAX + 1];
} FolderFilePath;

static FolderFilePath path_of(const Folder *folder, const char *name) {
    FolderFilePath path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

int folder_open(const Folder *folder, const char *name, int flags) {
    return open(path_of(folder, name).text, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600);
}

bool folder_remove(const Folder *folder, const char *name) {
    return unlink(path_of(folder, name).text) == 0;
}

static bool make_private(const Folder *folder, Error *error) {
    FolderFilePath path = path_of(folder, "");
    struct stat status;
    for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (stat(path.text, &status) != 0 && mkdir(path.text, 0700) != 0 && errno != EEXIST)
            return FAIL(error, "cannot make %s: %s; set XDG_STATE_HOME to another folder", path.text, strerror(errno));
    }
    bool found = stat(path.text, &status) == 0;
    if (found && status.st_uid != geteuid())
        return FAIL(error, "%s belongs to another user; set XDG_STATE_HOME to another folder", folder->path);
    return (found && (!(status.st_mode & 077) || chmod(path.text, 0700) == 0)) ||
           FAIL(error, "cannot use %s: %s", folder->path, strerror(errno));
}

// A record lock, because the kernel names its holder, and NFS passes it on to the server.
LockResult folder_lock(const Folder *folder, int *lock_fd, Error *error) {
    struct stat held, named;
    if (*lock_fd >= 0 && fstat(*lock_fd, &held) == 0 && lstat(path_of(folder, FOLDER_LOCK_NAME).text, &named) == 0 &&
        held.st_ino == named.st_ino)
        return LOCK_HELD;
    if (*lock_fd >= 0)
        close(*lock_fd);
    *lock_fd = -1;
    if (!make_private(folder, error))
        return LOCK_FAILED;
    int fd = folder_open(folder, FOLDER_LOCK_NAME, O_RDWR | O_CREAT);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0) {
        *lock_fd = fd;
        return LOCK_HELD;
    }
    bool taken = fd >= 0 && (errno == EAGAIN || errno == EACCES);
    if (taken)
        error_set(error, "another tputop keeps the history in %s", folder->path);
    else
        error_set(error, "cannot lock %s/" FOLDER_LOCK_NAME ": %s", folder->path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return taken ? LOCK_TAKEN : LOCK_FAILED;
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
    buf_format(&text, "%*s\n", MAX(STANDING_BYTES - 1 - (int)text.length, 0), "");
    // Only `status` is the poorer if this fails.
    (void)!pwrite(lock_fd, text.data, text.length, 0);
    buf_free(&text);
}

KeeperStatus folder_keeper_status(const Folder *folder) {
    KeeperStatus status = {0};
    int fd = folder_open(folder, FOLDER_LOCK_NAME, O_RDONLY);
    if (fd < 0)
        return status;
    struct flock lock = {.l_type = F_RDLCK};
    status.running = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    status.pid = status.running ? MAX(lock.l_pid, 0) : 0;
    char text[STANDING_BYTES + 1] = "";
    json_object *record = pread(fd, text, STANDING_BYTES, 0) > 0 ? json_tokener_parse(text) : NULL;
    int64_t keep_ms = json_object_get_int64(json_member(record, "keep_ms"));
    status.keep_ms = MAX(keep_ms, 0);
    status.paused = status.running && json_object_get_boolean(json_member(record, "paused"));
    status.closed = json_object_get_boolean(json_member(record, "closed"));
    status.incomplete = json_object_get_boolean(json_member(record, "incomplete"));
    status.written_by = json_object_get_int(json_member(record, "declarer"));
    TEXT_SET(status.options, json_as_text(json_member(record, "options")));
    TEXT_SET(status.message.text, json_as_text(json_member(record, "news")));
    json_object_put(record);
    close(fd);
    return status;
}
