#include "slice_role.h"

#include "base/mem.h"
#include "model/sample.h"
#include "procfs.h"

#include <string.h>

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

SliceRole slice_role_read(const char *(*variable)(const void *environment, const char *name), const void *environment) {
    int workers_a_slice = count_names(variable(environment, "TPU_WORKER_HOSTNAMES"));
    int slices = number_in(variable(environment, "MEGASCALE_NUM_SLICES"), HOST_LIMIT);
    int slice = number_in(variable(environment, "MEGASCALE_SLICE_ID"), HOST_LIMIT);
    int worker = number_in(variable(environment, "TPU_WORKER_ID"), HOST_LIMIT);
    SliceRole role = {.workers = workers_a_slice * MAX(slices, 1)};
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
