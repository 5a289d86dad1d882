// Where a trace is saved: plugins/profile/RUN/HOST.xplane.pb, as XProf looks for it.
#include "capturing.h"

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

// A server remembers a Terminate that came late, and cuts short the next session of that name.
static void name_run(TraceFile *file, const CapturePlan *plan) {
    time_t now = time(NULL);
    struct tm local;
    uint32_t chance = (uint32_t)clock_steady_ms();
    strftime(file->session, sizeof file->session, "%Y_%m_%d_%H_%M_%S", localtime_r(&now, &local));
    TEXT_APPEND(file->session, "_%08x", getrandom(&chance, sizeof chance, 0) < 0 ? (uint32_t)getpid() : chance);
    if (!capture_is_local(&plan->address) || gethostname(file->host, sizeof file->host - 1) != 0)
        TEXT_SET(file->host, plan->address.host);
    for (char *at = file->host; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
            *at = '_';
    TEXT_FORMAT(file->folder, CAPTURE_FOLDER "/%s", file->session);
    TEXT_FORMAT(file->path, "%s/%s" SUFFIX, file->folder, file->host);
    TEXT_FORMAT(file->draft, "%s.part", file->path);
}

// A folder of root's would keep the user's own profiler from writing there.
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
    return make_folder("plugins", &file->made_plugins) && make_folder(CAPTURE_FOLDER, &file->made_profile) &&
           make_folder(file->folder, &file->made_run) && file->made_run;
}

bool trace_file_open(TraceFile *file, const CapturePlan *plan, Error *error) {
    *file = (TraceFile){.fd = -1};
    name_run(file, plan);
    if (make_folders(file))
        file->fd = open(file->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->root = file->fd < 0 ? NULL : realpath(CAPTURE_FOLDER, NULL);
    if (!file->root)
        return FAIL(error,
                    "nothing was captured, as it could not be saved in ./" CAPTURE_FOLDER
                    ": %s. Run tputop in a folder that you can write to",
                    strerror(errno));
    file_give_to_folder_owner(file->fd, file->draft);
    struct statvfs disk;
    if (fstatvfs(file->fd, &disk) == 0 && disk.f_blocks &&
        (double)disk.f_bavail * (double)disk.f_frsize < LEAST_ROOM_BYTES)
        return FAIL(error, "nothing was captured, as this folder's disk has only %s free. Run tputop on another",
                    units_bytes((double)disk.f_bavail * (double)disk.f_frsize).text);
    // An old jaxlib writes the file itself, as the job's user. Only root can let it, and a refusal shows in the reply.
    if (!plan->host_tracing && plan->subject.pid && !geteuid())
        (void)!lchown(file->folder, plan->subject.uid, (gid_t)-1);
    return true;
}

static bool copy_written(const TraceFile *file, int fd) {
    off_t at = 0;
    while (at < file->bytes && sendfile(fd, file->fd, &at, (size_t)(file->bytes - at)) > 0) {
    }
    return at == file->bytes;
}

static bool move_to_fallback(TraceFile *file) {
    const char *const folders[] = {text_env("TMPDIR") ? text_env("TMPDIR") : "/tmp", "/dev/shm"};
    while (file->fallbacks_tried < COUNT_OF(folders)) {
        char path[sizeof file->draft];
        TEXT_FORMAT(path, "%s/tputop-%s" SUFFIX, folders[file->fallbacks_tried++], file->session);
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0)
            continue;
        bool copied = copy_written(file, fd);
        close(copied ? file->fd : fd);
        unlink(copied ? file->draft : path);
        if (copied) {
            file->fd = fd;
            TEXT_SET(file->draft, path);
            return file->moved = true;
        }
    }
    return false;
}

bool trace_file_add(TraceFile *file, const char *bytes, size_t length) {
    do {
        size_t wrote = file_write_all(file->fd, bytes, length);
        file->bytes += (int64_t)wrote;
        if (wrote == length)
            return true;
        file->first_errno = file->first_errno ? file->first_errno : errno;
        bytes += wrote;
        length -= wrote;
    } while (move_to_fallback(file));
    file->cut = true;
    return false;
}

bool trace_file_finish(TraceFile *file, CaptureResult *captured) {
    if (!file->bytes)
        return false;
    // A bucket or a network disk tells only now that it could not keep the bytes.
    if (fsync(file->fd) != 0 && errno != EINVAL) {
        file->first_errno = file->first_errno ? file->first_errno : errno;
        file->cut |= !move_to_fallback(file);
    }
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
