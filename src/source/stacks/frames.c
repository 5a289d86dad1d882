#include "frames.h"

#include "base/mem.h"

#include <string.h>

// A row fits a frame whose file has `file` in its path, and whose function starts with `function`.
static const struct {
    Doing doing;
    const char *file, *function;
} PATTERNS[] = {
    {DOING_SAVE, "/orbax/checkpoint/", "save"},
    {DOING_SAVE, "/orbax/checkpoint/", "wait_until_finished"},
    {DOING_SAVE, "/torch/serialization.py", "save"},
    {DOING_SAVE, "/torch/distributed/checkpoint/state_dict_saver.py", ""},
    {DOING_SAVE, "/torch_xla/", "save"},
    {DOING_SAVE, "/safetensors/", "save"},
    {DOING_SAVE, "/flax/serialization.py", "to_bytes"},
    {DOING_SAVE, "/tensorflow/python/checkpoint/", "save"},
    {DOING_SAVE, "/keras/src/saving/", "save"},
    {DOING_SAVE, "/numpy/lib/", "save"},
    {DOING_SAVE, "", "save_checkpoint"},
    {DOING_SAVE, "", "_save_checkpoint"},
    {DOING_SAVE, "", "maybe_save_checkpoint"},
    {DOING_SAVE, "", "save_pretrained"},

    {DOING_COMPILE, "/jax/_src/compiler.py", ""},
    {DOING_COMPILE, "/jax/_src/interpreters/mlir.py", ""},
    {DOING_COMPILE, "/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic"},
    {DOING_COMPILE, "/jax/_src/interpreters/pxla.py", "lower_sharding_computation"},
    {DOING_COMPILE, "/jax/_src/interpreters/pxla.py", "compile"},
    {DOING_COMPILE, "/jax/_src/pjit.py", "_trace_for_jit"},
    {DOING_COMPILE, "/torch/_dynamo/convert_frame.py", "_compile"},
    {DOING_COMPILE, "/torch_xla/", "extract_compiled_graph"},
    {DOING_COMPILE, "/tensorflow/python/framework/func_graph.py", "func_graph_from_py_func"},

    {DOING_LOADER, "/grain/_src/", ""},
    {DOING_LOADER, "/torch/utils/data/", ""},
    {DOING_LOADER, "/torchdata/", ""},
    // Its `next` also ends the step, which is no waiting for input.
    {DOING_LOADER, "/torch_xla/distributed/parallel_loader.py", "next_item"},
    {DOING_LOADER, "/tensorflow/python/data/", ""},
    {DOING_LOADER, "/tensorflow_datasets/", ""},
    {DOING_LOADER, "-packages/datasets/", ""},
    {DOING_LOADER, "-packages/webdataset/", ""},
    {DOING_LOADER, "/multihost_dataloading.py", ""},
    {DOING_LOADER, "", "load_next_batch"},
    {DOING_LOADER, "", "next_batch"},
    {DOING_LOADER, "", "get_batch"},
    {DOING_LOADER, "", "load_batch"},

    {DOING_TO_HOST, "/jax/_src/array.py", "_value"},
    {DOING_TO_HOST, "/jax/_src/array.py", "__array__"},
    {DOING_TO_HOST, "/jax/_src/numpy/array_methods.py", "_item"},
    {DOING_TO_HOST, "/jax/_src/api.py", "device_get"},
    {DOING_TO_HOST, "/jax/experimental/multihost_utils.py", "process_allgather"},
    {DOING_TO_HOST, "/torch/_tensor.py", "__format__"},
    {DOING_TO_HOST, "/torch/_tensor.py", "__repr__"},
    {DOING_TO_HOST, "/torch_xla/", "_maybe_convert_to_cpu"},
    {DOING_TO_HOST, "/tensorflow/python/framework/ops.py", "_numpy"},

    {DOING_WAIT, "/jax/_src/", "block_until_ready"},
    {DOING_WAIT, "/jax/_src/api.py", "effects_barrier"},
    {DOING_WAIT, "/torch_xla/", "wait_device_ops"},

    {DOING_TO_DEVICE, "/jax/_src/api.py", "device_put"},
    {DOING_TO_DEVICE, "/jax/_src/array.py", "make_array_from_"},
    {DOING_TO_DEVICE, "/jax/_src/interpreters/pxla.py", "shard_args"},
    {DOING_TO_DEVICE, "/torch_xla/", "send_cpu_data_to_device"},

    {DOING_DISPATCH, "/jax/_src/dispatch.py", "apply_primitive"},
    {DOING_DISPATCH, "/jax/_src/pjit.py", ""},
    {DOING_DISPATCH, "/torch_xla/core/xla_model.py", "mark_step"},
    {DOING_DISPATCH, "/torch_xla/torch_xla.py", "sync"},

    {DOING_LOGGING, "/logging/__init__.py", ""},
    {DOING_LOGGING, "/tqdm/std.py", "update"},
    {DOING_LOGGING, "/tqdm/std.py", "refresh"},
    {DOING_LOGGING, "-packages/wandb/", ""},
    {DOING_LOGGING, "-packages/mlflow/", ""},
    {DOING_LOGGING, "/tensorboardX/", ""},
    {DOING_LOGGING, "/torch/utils/tensorboard/", ""},
    {DOING_LOGGING, "/clu/metric_writers/", ""},
};

// Calls that are native from the start. np.asarray is one too, but says nothing of where its argument lives.
static const struct {
    Doing doing;
    const char *call;
} CALLS[] = {{DOING_TO_HOST, ".item()"}, {DOING_TO_HOST, ".cpu()"}, {DOING_WAIT, ".block_until_ready()"}};

// The innermost frames of a thread that waits for another.
static const struct {
    const char *file, *function;
} WAITS[] = {{"/threading.py", ""},
             {"/concurrent/futures/", ""},
             {"/selectors.py", "select"},
             {"/asyncio/", "run"},
             {"/ray/_private/worker.py", "main_loop"},
             {"/wandb/agents/", ""}};

static const char *const FRAMEWORKS[] = {"/jax/_src/",          "/jax/experimental/", "/torch_xla/",
                                         "/torch_tpu/",         "-packages/torch/",   "-packages/flax/",
                                         "/tensorflow/python/", "-packages/numpy/"};

// Newer versions of py-spy put the class before a method's name, as in "ArrayImpl._value".
static bool function_starts(const Frame *frame, const char *start) {
    const char *dot = strrchr(frame->function, '.');
    return text_starts(dot ? dot + 1 : frame->function, start);
}

static Doing doing_of(const Frame *frame) {
    for (int i = 0; i < COUNT_OF(PATTERNS); i++)
        if (function_starts(frame, PATTERNS[i].function) && strstr(frame->file, PATTERNS[i].file))
            return PATTERNS[i].doing;
    return DOING_OTHER;
}

bool frames_is_installed(const Frame *frame) {
    return strstr(frame->file, "/site-packages/") || strstr(frame->file, "/dist-packages/");
}

// Of Python itself, of a framework, or the stub that pip writes for a command.
static bool is_plumbing(const Frame *frame) {
    for (int i = 0; i < COUNT_OF(FRAMEWORKS); i++)
        if (strstr(frame->file, FRAMEWORKS[i]))
            return true;
    return (*frame->file == '<' && !text_starts(frame->file, "<ipython-input")) ||
           (strstr(frame->file, "/lib/python3") && !frames_is_installed(frame)) ||
           (strstr(frame->file, "/bin/") && !text_ends(frame->file, ".py"));
}

int frames_own(const Frame *frames, int count) {
    int installed = -1;
    for (int i = count - 1; i >= 0; i--) {
        if (is_plumbing(&frames[i]))
            continue;
        if (!frames_is_installed(&frames[i]))
            return i;
        if (installed < 0 && doing_of(&frames[i]) == DOING_OTHER)
            installed = i;
    }
    return installed;
}

Doing frames_doing(const Frame *frames, int count) {
    Doing doing = DOING_OTHER;
    int own = frames_own(frames, count);
    for (int i = 0; i < count; i++) {
        Doing seen = doing_of(&frames[i]);
        // A loader or a compiler calls the user's code as part of its work. A tracker may call the whole run.
        if (seen < doing && (seen < DOING_DISPATCH || i > own))
            doing = seen;
    }
    return doing;
}

bool frames_await_thread(const Frame *frames, int count, const char *code) {
    // To wait for a loader, a save or a queue's next item is part of the job's own loop.
    if (!count || frames_doing(frames, count) < DOING_LOGGING)
        return false;
    for (int i = 0; i < count; i++)
        if (text_ends(frames[i].file, "/queue.py"))
            return false;
    const Frame *innermost = &frames[count - 1];
    for (int i = 0; i < COUNT_OF(WAITS); i++)
        if (function_starts(innermost, WAITS[i].function) && strstr(innermost->file, WAITS[i].file))
            return true;
    return text_starts(code, "time.sleep(") || text_starts(code, "sleep(");
}

Doing frames_doing_of_code(const char *code) {
    for (int i = 0; i < COUNT_OF(CALLS); i++)
        if (memmem(code, strcspn(code, "#"), CALLS[i].call, strlen(CALLS[i].call)))
            return CALLS[i].doing;
    return DOING_OTHER;
}
