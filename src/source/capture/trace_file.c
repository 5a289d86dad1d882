#include "trace_file.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define SUFFIX ".xplane.pb"
#define LEAST_ROOM_BYTES (64 * MIB)

// The name has a random part, since a server remembers a Terminate that came late and cuts short the next session of
// that name.
static void name_session(TraceFile *file) {
    time_t now = time(NULL);
    struct tm local;
    strftime(file->session, sizeof file->session, "%Y_%m_%d_%H_%M_%S", localtime_r(&now, &local));
    uint32_t random_part = 0;
    if (getrandom(&random_part, sizeof random_part, 0) < 0)
        random_part = (uint32_t)getpid();
    TEXT_APPEND(file->session, "_%08x", random_part);
}

static void name_host(TraceFile *file, const Address *address) {
    if (!address_is_localhost(address) || gethostname(file->host, sizeof file->host - 1) != 0)
        TEXT_SET(file->host, address->host);
    for (char *at = file->host; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
            *at = '_';
}

static void name_files(TraceFile *file, const Address *address) {
    name_session(file);
    name_host(file, address);
    TEXT_FORMAT(file->folder, CAPTURE_FOLDER "/%s", file->session);
    TEXT_FORMAT(file->path, "%s/%s" SUFFIX, file->folder, file->host);
    TEXT_FORMAT(file->draft, "%s.part", file->path);
}

// Returns whether the folder is there now. Under root a new one is given to the owner of the folder above, since a
// folder of root's would keep the user's own profiler from writing there.
static bool make_folder(const char *path, bool *made) {
    *made = mkdir(path, 0777) == 0;
    if (!*made)
        return errno == EEXIST;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0) {
        file_give_to_folder_owner(fd, path);
        close(fd);
    }
    return true;
}

static bool make_folders(TraceFile *file) {
    if (!make_folder("plugins", &file->made_plugins) || !make_folder(CAPTURE_FOLDER, &file->made_profile))
        return false;
    // The run's folder must be a new one.
    return make_folder(file->folder, &file->made_run) && file->made_run;
}

// It is NaN where the file system does not tell.
static double free_bytes(int fd) {
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || !disk.f_blocks)
        return NAN;
    return (double)disk.f_bavail * (double)disk.f_frsize;
}

bool trace_file_open(TraceFile *file, const CapturePlan *plan, Error *error) {
    *file = (TraceFile){.fd = -1};
    name_files(file, &plan->address);
    if (make_folders(file))
        file->fd = open(file->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->root = file->fd < 0 ? NULL : realpath(CAPTURE_FOLDER, NULL);
    if (!file->root)
        return FAIL(error,
                    "nothing was captured, as it could not be saved in ./" CAPTURE_FOLDER
                    ": %s. Run tputop in a folder that you can write to",
                    strerror(errno));
    file_give_to_folder_owner(file->fd, file->draft);
    double room = free_bytes(file->fd);
    if (room < LEAST_ROOM_BYTES)
        return FAIL(
            error,
            "nothing was captured, as this folder's disk has only %s free. Run tputop in a folder on another disk",
            units_bytes(room).text);
    // An old jaxlib writes the file itself, as the job's user. Only root can let it, and a refusal shows in the reply.
    bool jaxlib_may_be_old = plan->subject.pid && !plan->host_tracing;
    if (jaxlib_may_be_old && geteuid() == 0)
        (void)!lchown(file->folder, plan->subject.uid, (gid_t)-1);
    return true;
}

// Copies what has been written so far into another file.
static bool copy_written(const TraceFile *file, int to_fd) {
    off_t copied = 0;
    while (copied < file->bytes)
        if (sendfile(to_fd, file->fd, &copied, (size_t)(file->bytes - copied)) <= 0)
            return false;
    return true;
}

static bool move_draft(TraceFile *file, const char *folder) {
    char path[sizeof file->draft];
    TEXT_FORMAT(path, "%s/tputop-%s" SUFFIX, folder, file->session);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    if (!copy_written(file, fd)) {
        close(fd);
        unlink(path);
        return false;
    }
    close(file->fd);
    unlink(file->draft);
    file->fd = fd;
    TEXT_SET(file->draft, path);
    file->moved = true;
    return true;
}

// After a write has failed with errno set, this moves the trace to the next temporary folder that takes it. If none is
// left, the trace is cut and it returns false.
static bool move_to_fallback(TraceFile *file) {
    if (!file->first_errno)
        file->first_errno = errno;
    const char *const folders[] = {text_env("TMPDIR") ? text_env("TMPDIR") : "/tmp", "/dev/shm"};
    while (file->fallbacks_tried < COUNT_OF(folders)) {
        const char *folder = folders[file->fallbacks_tried++];
        if (move_draft(file, folder))
            return true;
    }
    file->cut = true;
    return false;
}

bool trace_file_add(TraceFile *file, const char *bytes, size_t length) {
    do {
        size_t wrote = file_write_all(file->fd, bytes, length);
        file->bytes += (int64_t)wrote;
        if (wrote == length)
            return true;
        bytes += wrote;
        length -= wrote;
    } while (move_to_fallback(file));
    return false;
}

bool trace_file_finish(TraceFile *file, CaptureResult *captured) {
    if (!file->bytes)
        return false;
    // A bucket or a network disk tells only now that it could not keep the bytes.
    if (fsync(file->fd) != 0 && errno != EINVAL)
        move_to_fallback(file);
    bool named = !file->moved && rename(file->draft, file->path) == 0;
    TEXT_SET(captured->path, named ? file->path : file->draft);
    if (file->cut)
        notes_add(&captured->notes, "only part of the trace could be saved: %s", strerror(file->first_errno));
    else if (file->moved)
        notes_add(&captured->notes, "./" CAPTURE_FOLDER " could not take the trace (%s), so move it from %s to keep it",
                  strerror(file->first_errno), file->draft);
    return true;
}

void trace_file_close(TraceFile *file) {
    if (file->fd >= 0)
        close(file->fd);
    if (file->fd >= 0 && !file->bytes)
        unlink(file->draft);
    if (file->made_run)
        rmdir(file->folder);
    if (file->made_profile)
        rmdir(CAPTURE_FOLDER);
    if (file->made_plugins)
        rmdir("plugins");
    free(file->root);
}
