// Which framework a process has loaded, from its memory map.
#include "source/subject.h"

#include "base/mem.h"
#include "local.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A job loads others for its data, so the first that is there drives the TPU.
static const struct {
    const char *library, *name;
} FRAMEWORKS[] = {{"/_XLAC.", "PyTorch/XLA"},
                  {"/torch_tpu/", "TorchTPU"},
                  {"/jaxlib/", "JAX"},
                  {"/libtensorflow_framework.", "TensorFlow"}};

// pip keeps the version in the name of a folder beside the package: jaxlib-0.9.0.dist-info. Two settle nothing.
static void read_version(const char *packages, char *version, size_t size) {
    static const char prefix[] = "jaxlib-", suffix[] = ".dist-info";
    DIR *folder = opendir(packages);
    int found = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (text_starts(entry->d_name, prefix) && text_ends(entry->d_name, suffix))
            text_format(version, size, "%.*s",
                        found++ ? 0 : (int)(strlen(entry->d_name) - strlen(prefix) - strlen(suffix)),
                        entry->d_name + strlen(prefix));
    if (folder)
        closedir(folder);
}

Libraries subject_libraries(const JobProcess *subject, const char *root) {
    FILE *maps = fopen(procfs_path(root, "/proc/%d/maps", subject->pid).text, "re");
    char *line = NULL;
    size_t size = 0;
    int best = COUNT_OF(FRAMEWORKS);
    Path packages = {""};
    bool replaced = false;
    while (maps && getline(&line, &size, maps) > 0) {
        for (int i = 0; i < best; i++)
            best = strstr(line, FRAMEWORKS[i].library) ? i : best;
        const char *path = strchr(line, '/'), *package = strstr(line, "/jaxlib/");
        if (!package)
            continue;
        // After an upgrade under a running job, the version on disk is not the one that runs.
        replaced |= text_ends(line, " (deleted)\n");
        packages = procfs_path(root, "/proc/%d/root%.*s", subject->pid, (int)(package - path), path);
    }
    free(line);
    if (maps)
        fclose(maps);
    Libraries libraries = {.framework = best < COUNT_OF(FRAMEWORKS) ? FRAMEWORKS[best].name : ""};
    if (*packages.text && !replaced)
        read_version(packages.text, libraries.jaxlib, sizeof libraries.jaxlib);
    return libraries;
}
