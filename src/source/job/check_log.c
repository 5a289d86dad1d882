// Checks the path of --log at the start, so that a folder, a pipe or a forbidden file gets a clear error.
#include "source/sampler.h"

#include "../host/local.h"
#include "base/background_call.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANSWER_MS 500

typedef struct {
    Path path;
    mode_t mode; // or 0 if the path cannot be read
    int cause;   // the errno that says why not, or 0
} PathCheck;

static void examine_path(void *data) {
    PathCheck *check = data;
    struct stat status;
    if (stat(check->path.text, &status) == 0 && access(check->path.text, R_OK) == 0)
        check->mode = status.st_mode;
    else
        check->cause = errno;
}

// On a hung mount there is no answer, and the other figures must not wait for one. Such a path counts as not there yet.
static PathCheck examine_in_background(const char *path) {
    PathCheck check = {.path = procfs_path("", "%s", path)};
    BackgroundCall *call = background_call_start(examine_path, &check, sizeof check);
    int64_t until_ms = clock_steady_ms() + ANSWER_MS;
    while (call && !background_call_result(call) && clock_steady_ms() < until_ms)
        poll(NULL, 0, 1);
    const PathCheck *answer = background_call_result(call);
    check = answer ? *answer : (PathCheck){.cause = ENOENT};
    background_call_release(call);
    return check;
}

bool sampler_check_log(const char *path, Error *error) {
    if (!*path || strlen(path) >= LOCAL_PATH_SIZE)
        return FAIL(error, "the path is empty, or longer than the limit of %d bytes", LOCAL_PATH_SIZE - 1);
    bool is_stdin = text_equal(path, "-");
    PathCheck check = is_stdin ? (PathCheck){.mode = S_IFIFO} : examine_in_background(path);
    if (S_ISDIR(check.mode))
        return FAIL(error, "%s is a folder; name the job's log file in it", path);
    if (check.mode && !S_ISREG(check.mode))
        return FAIL(error,
                    "%s is a pipe, a terminal or a device, and reading it would take the job's output away; "
                    "launch the job with 2>&1 | tee train.log, and name that file",
                    path);
    // The job may create the file later.
    if (check.cause && check.cause != ENOENT)
        return FAIL(error, "cannot read %s: %s", path, strerror(check.cause));
    return true;
}
