#include "model/python_path.h"

#include "base/mem.h"
#include "base/text.h"

#include <string.h>

// The files of frameworks have one of these in their path.
static const char *const FRAMEWORKS[] = {"/jax/_src/",          "/jax/experimental/", "/torch_xla/",
                                         "/torch_tpu/",         "-packages/torch/",   "-packages/flax/",
                                         "/tensorflow/python/", "-packages/numpy/"};

bool python_path_is_installed(const char *path) {
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

bool python_path_is_framework(const char *path) {
    for (int i = 0; i < COUNT_OF(FRAMEWORKS); i++)
        if (strstr(path, FRAMEWORKS[i]))
            return true;
    // A name such as "<frozen importlib>" is Python's own, but a notebook's cell is the user's.
    bool is_built_in = *path == '<' && !text_starts(path, "<ipython-input");
    bool is_standard_library = strstr(path, "/lib/python3") && !python_path_is_installed(path);
    bool is_command_stub = strstr(path, "/bin/") && !text_ends(path, ".py");
    return is_built_in || is_standard_library || is_command_stub;
}
