#include "place.h"

#include "base/file.h"
#include "procfs.h"
#include "slice_role.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void read_host_name(const char *root, char name[HOST_NAME_SIZE]) {
    *name = '\0';
    file_read_short(procfs_path(root, "/proc/sys/kernel/hostname").text, name, HOST_NAME_SIZE);
}

// The TPU API names its VMs like this, with the worker's number last.
static Value worker_in_name(const char *name) {
    if (fnmatch("t1v-n-*-w-[0-9]*", name, 0) != 0)
        return (Value){0};
    long number = strtol(strstr(name, "-w-") + strlen("-w-"), NULL, 10);
    return value_of(number >= 0 && number <= HOST_LIMIT ? (double)number : NAN);
}

Value place_worker(const char *root) {
    char name[HOST_NAME_SIZE];
    read_host_name(root, name);
    return worker_in_name(name);
}

uint32_t place_slice_key(const char *root) {
    char name[HOST_NAME_SIZE];
    read_host_name(root, name);
    return value_good(worker_in_name(name)) ? slice_role_key(name, (size_t)(strstr(name, "-w-") - name)) : 0;
}

Platform place_find(const char *root) {
    // Kaggle's image is built on Colab's, and keeps its variables.
    if (text_env("KAGGLE_KERNEL_RUN_TYPE"))
        return PLATFORM_KAGGLE;
    if (text_env("COLAB_RELEASE_TAG"))
        return PLATFORM_COLAB;
    char name[HOST_NAME_SIZE];
    read_host_name(root, name);
    if (text_env("KUBERNETES_SERVICE_HOST") || text_starts(name, "gke-"))
        return PLATFORM_GKE;
    Value worker = worker_in_name(name);
    if (!value_good(worker))
        return PLATFORM_UNKNOWN;
    // Worker 0 may have peers or none.
    return worker.number > 0 ? PLATFORM_SLICE : PLATFORM_TPU_API;
}
