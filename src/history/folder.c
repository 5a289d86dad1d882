#include "history/folder.h"

#include "folder_files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE_IN_HOME "/.local/state"

// Sets the path to BASE/SUBFOLDER/tputop/HOST. Returns false if that leaves no room for the name of a file.
static bool set_path(Folder *folder, const char *base, const char *subfolder) {
    const char *host = *folder->host ? folder->host : "_";
    int length = snprintf(folder->path, sizeof folder->path, "%s%s/tputop/%s", base, subfolder, host);
    return length < PATH_MAX - NAME_MAX;
}

// A dot at the start would hide the folder, or lead out of it.
static void set_host(Folder *folder) {
    char *host = folder->host;
    gethostname(host, sizeof folder->host - 1);
    for (int i = 0; host[i]; i++) {
        bool is_inner_dot = host[i] == '.' && i > 0;
        bool is_safe = isalnum((unsigned char)host[i]) || host[i] == '-' || is_inner_dot;
        if (!is_safe)
            host[i] = '_';
    }
}

// The owner of a path, or of the nearest folder above it that exists.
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

// `sudo -E` and `su -m` leave root with the user's HOME and XDG_STATE_HOME.
static bool is_roots_in_users_home(const Folder *folder, const char *home) {
    if (geteuid() != 0)
        return false;
    bool is_under_home = home && text_starts(folder->path, home);
    if (is_under_home && nearest_owner(home) != 0)
        return true;
    int64_t sudo_uid;
    bool is_under_sudo = text_to_integer(text_env("SUDO_UID"), &sudo_uid) && sudo_uid != 0;
    return is_under_sudo && nearest_owner(folder->path) == sudo_uid;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

// While root has no history of its own, one that is already in the user's home can still be read and stopped.
static bool move_to_roots_home(Folder *folder, Error *error) {
    char buffer[4096];
    struct passwd entry;
    struct passwd *root = NULL;
    getpwuid_r(0, &entry, buffer, sizeof buffer, &root);
    Folder own = *folder;
    if (!root || !set_path(&own, root->pw_dir, STATE_IN_HOME))
        return FAIL(error, "root has no home for a history: set XDG_STATE_HOME to a folder of root's");
    if (exists(own.path) || !exists(folder->path))
        *folder = own;
    return true;
}

static bool is_absolute(const char *path) {
    return path && *path == '/';
}

bool folder_find(Folder *folder, Error *error) {
    *folder = (Folder){0};
    set_host(folder);
    // The XDG specification says to ignore a relative path.
    const char *state = text_env("XDG_STATE_HOME");
    const char *home = text_env("HOME");
    if (!is_absolute(state) && !is_absolute(home))
        return FAIL(error, "there is no place for a history: set XDG_STATE_HOME or HOME to an absolute path");
    bool fits = is_absolute(state) ? set_path(folder, state, "") : set_path(folder, home, STATE_IN_HOME);
    if (!fits)
        return FAIL(error, "the path of the history's folder is too long");
    if (is_roots_in_users_home(folder, home))
        return move_to_roots_home(folder, error);
    return true;
}

FolderFilePath folder_file_path(const Folder *folder, const char *name) {
    FolderFilePath path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

int folder_open(const Folder *folder, const char *name, int flags) {
    return open(folder_file_path(folder, name).text, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
                S_IRUSR | S_IWUSR);
}

bool folder_remove(const Folder *folder, const char *name) {
    return unlink(folder_file_path(folder, name).text) == 0;
}

static bool make_if_missing(const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0)
        return true;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return FAIL(error, "cannot make %s: %s; set XDG_STATE_HOME to another folder", path, strerror(errno));
    return true;
}

bool folder_make_private(const Folder *folder, Error *error) {
    // The path ends in a slash, and is cut at each of its slashes in turn.
    FolderFilePath path = folder_file_path(folder, "");
    for (char *slash = strchr(path.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!make_if_missing(path.text, error))
            return false;
        *slash = '/';
    }
    struct stat status;
    if (stat(path.text, &status) != 0)
        return FAIL(error, "cannot use %s: %s", folder->path, strerror(errno));
    if (status.st_uid != geteuid())
        return FAIL(error, "%s belongs to another user; set XDG_STATE_HOME to another folder", folder->path);
    bool is_open_to_others = status.st_mode & (S_IRWXG | S_IRWXO);
    if (is_open_to_others && chmod(path.text, S_IRWXU) != 0)
        return FAIL(error, "cannot use %s: %s", folder->path, strerror(errno));
    return true;
}
