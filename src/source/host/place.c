#include "place.h"

#include "base/file.h"
#include "procfs.h"

#include <fnmatch.h>

Platform place_find(const char *root) {
    // Kaggle's image is built on Colab's, and keeps its variables.
    if (text_env("KAGGLE_KERNEL_RUN_TYPE"))
        return PLATFORM_KAGGLE;
    if (text_env("COLAB_RELEASE_TAG"))
        return PLATFORM_COLAB;
    char name[HOST_NAME_SIZE] = "";
    file_read_short(procfs_path(root, "/proc/sys/kernel/hostname").text, name, sizeof name);
    if (text_env("KUBERNETES_SERVICE_HOST") || text_starts(name, "gke-"))
        return PLATFORM_GKE;
    // The TPU API names its VMs like this, with the worker's number last. Worker 0 may have peers or none.
    if (fnmatch("t1v-n-*-w-[1-9]*", name, 0) == 0)
        return PLATFORM_SLICE;
    return fnmatch("t1v-n-*-w-0*", name, 0) == 0 ? PLATFORM_TPU_API : PLATFORM_UNKNOWN;
}
