#include "slice_role.h"

#include "base/mem.h"
#include "model/sample.h"
#include "procfs.h"

#include <string.h>
#include <zlib.h>

// Gives -1 unless the text is a number from 0 up to `most`.
static int number_in(const char *text, int most) {
    int64_t number;
    return text && text_to_integer(text, &number) && number >= 0 && number <= most ? (int)number : -1;
}

// Where libtpu cannot find the workers, it puts a warning in place of their list.
static int count_names(const char *list) {
    if (!list || strchr(list, ' '))
        return 0;
    int count = 0;
    for (const char *at = list; *at; at++)
        if (*at != ',' && (at == list || at[-1] == ','))
            count++;
    return MIN(count, HOST_LIMIT);
}

uint32_t slice_role_key(const char *text, size_t length) {
    return (uint32_t)crc32_z(0, (const Bytef *)text, length);
}

SliceRole slice_role_read(const char *(*variable)(const void *environment, const char *name), const void *environment) {
    const char *names = variable(environment, "TPU_WORKER_HOSTNAMES");
    int workers_a_slice = count_names(names);
    int slices = number_in(variable(environment, "MEGASCALE_NUM_SLICES"), HOST_LIMIT);
    int slice = number_in(variable(environment, "MEGASCALE_SLICE_ID"), HOST_LIMIT);
    int worker = number_in(variable(environment, "TPU_WORKER_ID"), HOST_LIMIT);
    SliceRole role = {.workers = workers_a_slice * MAX(slices, 1), .spans_slices = slices > 1};
    if (workers_a_slice > 1)
        role.key = slice_role_key(names, strlen(names));
    // Each slice numbers its own workers from 0.
    if (worker >= 0 && slices <= 1)
        role.worker = value_of(worker);
    else if (worker >= 0 && slice >= 0 && workers_a_slice)
        role.worker = value_of(slice * workers_a_slice + worker);
    return role;
}

static const char *variable_of_process(const void *environment, const char *name) {
    return procfs_variable(environment, name);
}

SliceRole slice_role_of(const Buf *environment) {
    return slice_role_read(variable_of_process, environment);
}
