#include "record/seal.h"

#include "base/file.h"
#include "repair.h"

#include <unistd.h>

// A file that cannot be sealed reads as it did before, so a failure is no reason to stop.
void seal_recording(int fd) {
    Repair repair;
    if (!repair_plan(&repair, fd, "", true, &(Error){0}))
        return;
    if (repair.frame_open && ftruncate(fd, repair.size - repair.cut_bytes) == 0) {
        file_write_all(fd, repair.ending.data, repair.ending.length);
        fdatasync(fd);
    }
    buf_free(&repair.ending);
}
