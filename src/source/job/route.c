#include "route.h"

#include "hang_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool is_regular_file_with_id(int fd, FileId id) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && file_id_same(file_id_of(&status), id);
}

int route_open(const char *path, FileId id) {
    // O_PATH opens nothing, and keeps the path from leading elsewhere between the check and the real opening.
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;
    int fd = -1;
    errno = ESTALE;
    if (is_regular_file_with_id(handle, id))
        fd = open(text_short("/proc/self/fd/%d", handle).text, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int cause = errno;
    close(handle);
    errno = cause;
    return fd;
}

bool route_leads_to(const char *path, FileId id) {
    struct stat status;
    return guarded_stat(path, &status) && file_id_same(file_id_of(&status), id);
}

bool route_moved(const Route *route) {
    return !route_leads_to(route->path.text, route->id);
}
