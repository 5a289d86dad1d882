#include "server_hint.h"

#include "base/text.h"

#include <string.h>

// No framework can keep its server to this host, so whoever is told to start one is told of that too.
#define OPEN_PORT "The server has no login and listens on every address, so keep its port behind a firewall. "
// Starting the server starts JAX's back end, after which the workers of a slice can no longer join.
#define JAX_LINE "after any jax.distributed.initialize(), and run it again: jax.profiler.start_server(9999)"
#define TORCH_XLA_LINE "import torch_xla.debug.profiler as xp; server = xp.start_server(9012)"

const char *capture_line_to_add(const char *framework, const char *command) {
    if (strcasestr(command, "vllm"))
        return OPEN_PORT "Start vLLM with: USE_JAX_PROFILER_SERVER=True";
    if (text_equal(framework, "JAX"))
        return OPEN_PORT "Add this line near the job's start, " JAX_LINE;
    if (text_equal(framework, "PyTorch/XLA"))
        return OPEN_PORT
            "Add this line near the job's start, keep the variable alive, and run it again: " TORCH_XLA_LINE;
    if (text_equal(framework, "TensorFlow"))
        return OPEN_PORT
            "Add this line near the job's start, and run it again: tf.profiler.experimental.server.start(9999)";
    return OPEN_PORT "Add a line near the job's start. In PyTorch/XLA that is `" TORCH_XLA_LINE
                     "`. In JAX put it " JAX_LINE;
}
