// Finds which framework a process has loaded, from its memory map.
#include "source/subject.h"

#include "base/mem.h"
#include "procfs.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A job may load a second framework for its data. Of those that it has loaded, the first in this list drives the TPU.
static const struct {
    const char *library, *name;
} FRAMEWORKS[] = {{"/_XLAC.", "PyTorch/XLA"},
                  {"/torch_tpu/", "TorchTPU"},
                  {"/jaxlib/", "JAX"},
                  {"/libtensorflow_framework.", "TensorFlow"}};

// pip keeps the version in the name of a folder beside the package: jaxlib-0.9.0.dist-info. If there are two such
// folders, the version is left empty.
static void read_jaxlib_version(const char *packages, char *version, size_t size) {
    static const char prefix[] = "jaxlib-", suffix[] = ".dist-info";
    DIR *folder = opendir(packages);
    if (!folder)
        return;
    int found = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        if (!text_starts(entry->d_name, prefix) || !text_ends(entry->d_name, suffix))
            continue;
        const char *start = entry->d_name + strlen(prefix);
        text_format(version, size, "%.*s", (int)(strlen(start) - strlen(suffix)), start);
        found++;
    }
    closedir(folder);
    if (found > 1)
        *version = '\0';
}

// The place of the first framework before `limit` whose library is on this line of the map, or else `limit`.
static int framework_on_line(const char *line, int limit) {
    for (int i = 0; i < limit; i++)
        if (strstr(line, FRAMEWORKS[i].library))
            return i;
    return limit;
}

Libraries subject_libraries(const JobProcess *subject, const char *root) {
    Libraries libraries = {.framework = ""};
    FILE *maps = fopen(procfs_path(root, "/proc/%d/maps", subject->pid).text, "re");
    if (!maps)
        return libraries;
    int framework = COUNT_OF(FRAMEWORKS);
    Path packages = {""};
    bool jaxlib_replaced = false;
    char *line = NULL;
    size_t size = 0;
    while (getline(&line, &size, maps) > 0) {
        framework = framework_on_line(line, framework);
        const char *jaxlib = strstr(line, "/jaxlib/");
        if (!jaxlib)
            continue;
        // After an upgrade under a running job, the version on disk is not the one that runs.
        if (text_ends(line, " (deleted)\n"))
            jaxlib_replaced = true;
        const char *path = strchr(line, '/');
        packages = procfs_path(root, "/proc/%d/root%.*s", subject->pid, (int)(jaxlib - path), path);
    }
    free(line);
    fclose(maps);
    if (framework < COUNT_OF(FRAMEWORKS))
        libraries.framework = FRAMEWORKS[framework].name;
    if (*packages.text && !jaxlib_replaced)
        read_jaxlib_version(packages.text, libraries.jaxlib, sizeof libraries.jaxlib);
    return libraries;
}
