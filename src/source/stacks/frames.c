#include "frames.h"

#include "base/mem.h"
#include "model/python_path.h"

#include <ctype.h>
#include <string.h>

// A row fits a frame whose file has `file` in its path, and whose function starts with `function`.
static const struct {
    StackActivity activity;
    const char *file, *function;
} PATTERNS[] = {
    {STACK_SAVE, "/orbax/checkpoint/", "save"},
    {STACK_SAVE, "/orbax/checkpoint/", "wait_until_finished"},
    {STACK_SAVE, "/torch/serialization.py", "save"},
    {STACK_SAVE, "/torch/distributed/checkpoint/state_dict_saver.py", ""},
    {STACK_SAVE, "/torch_xla/", "save"},
    {STACK_SAVE, "/safetensors/", "save"},
    {STACK_SAVE, "/flax/serialization.py", "to_bytes"},
    {STACK_SAVE, "/tensorflow/python/checkpoint/", "save"},
    {STACK_SAVE, "/keras/src/saving/", "save"},
    {STACK_SAVE, "/numpy/lib/", "save"},
    {STACK_SAVE, "", "save_checkpoint"},
    {STACK_SAVE, "", "_save_checkpoint"},
    {STACK_SAVE, "", "maybe_save_checkpoint"},
    {STACK_SAVE, "", "save_pretrained"},

    {STACK_COMPILE, "/jax/_src/compiler.py", ""},
    {STACK_COMPILE, "/jax/_src/interpreters/mlir.py", ""},
    {STACK_COMPILE, "/jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic"},
    {STACK_COMPILE, "/jax/_src/interpreters/pxla.py", "lower_sharding_computation"},
    {STACK_COMPILE, "/jax/_src/interpreters/pxla.py", "compile"},
    {STACK_COMPILE, "/jax/_src/pjit.py", "_trace_for_jit"},
    {STACK_COMPILE, "/torch/_dynamo/convert_frame.py", "_compile"},
    {STACK_COMPILE, "/torch_xla/", "extract_compiled_graph"},
    {STACK_COMPILE, "/tensorflow/python/framework/func_graph.py", "func_graph_from_py_func"},

    {STACK_LOADER, "/grain/_src/", ""},
    {STACK_LOADER, "/torch/utils/data/", ""},
    {STACK_LOADER, "/torchdata/", ""},
    // Its `next` also ends the step, which is no waiting for input.
    {STACK_LOADER, "/torch_xla/distributed/parallel_loader.py", "next_item"},
    {STACK_LOADER, "/tensorflow/python/data/", ""},
    {STACK_LOADER, "/tensorflow_datasets/", ""},
    {STACK_LOADER, "-packages/datasets/", ""},
    {STACK_LOADER, "-packages/webdataset/", ""},
    {STACK_LOADER, "/multihost_dataloading.py", ""},
    {STACK_LOADER, "", "load_next_batch"},
    {STACK_LOADER, "", "next_batch"},
    {STACK_LOADER, "", "get_batch"},
    {STACK_LOADER, "", "load_batch"},

    {STACK_TO_HOST, "/jax/_src/array.py", "_value"},
    {STACK_TO_HOST, "/jax/_src/array.py", "__array__"},
    {STACK_TO_HOST, "/jax/_src/numpy/array_methods.py", "_item"},
    {STACK_TO_HOST, "/jax/_src/api.py", "device_get"},
    {STACK_TO_HOST, "/jax/experimental/multihost_utils.py", "process_allgather"},
    {STACK_TO_HOST, "/torch/_tensor.py", "__format__"},
    {STACK_TO_HOST, "/torch/_tensor.py", "__repr__"},
    {STACK_TO_HOST, "/torch_xla/", "_maybe_convert_to_cpu"},
    {STACK_TO_HOST, "/tensorflow/python/framework/ops.py", "_numpy"},

    {STACK_WAIT, "/jax/_src/", "block_until_ready"},
    {STACK_WAIT, "/jax/_src/api.py", "effects_barrier"},
    {STACK_WAIT, "/torch_xla/", "wait_device_ops"},

    {STACK_TO_DEVICE, "/jax/_src/api.py", "device_put"},
    {STACK_TO_DEVICE, "/jax/_src/array.py", "make_array_from_"},
    {STACK_TO_DEVICE, "/jax/_src/interpreters/pxla.py", "shard_args"},
    {STACK_TO_DEVICE, "/torch_xla/", "send_cpu_data_to_device"},

    {STACK_DISPATCH, "/jax/_src/dispatch.py", "apply_primitive"},
    {STACK_DISPATCH, "/jax/_src/pjit.py", ""},
    {STACK_DISPATCH, "/torch_xla/core/xla_model.py", "mark_step"},
    {STACK_DISPATCH, "/torch_xla/torch_xla.py", "sync"},

    {STACK_LOGGING, "/logging/__init__.py", ""},
    {STACK_LOGGING, "/tqdm/std.py", "update"},
    {STACK_LOGGING, "/tqdm/std.py", "refresh"},
    {STACK_LOGGING, "-packages/wandb/", ""},
    {STACK_LOGGING, "-packages/mlflow/", ""},
    {STACK_LOGGING, "/tensorboardX/", ""},
    {STACK_LOGGING, "/torch/utils/tensorboard/", ""},
    {STACK_LOGGING, "/clu/metric_writers/", ""},
};

// These calls are native from the start, and so have no frame. np.asarray is one too, but says nothing of where its
// argument lives.
static const struct {
    StackActivity activity;
    const char *call;
} CALLS[] = {{STACK_TO_HOST, ".item()"}, {STACK_TO_HOST, ".cpu()"}, {STACK_WAIT, ".block_until_ready()"}};

typedef struct {
    const char *file, *function;
} FramePattern;

// A thread that has called for all the workers to meet has one of these among its frames.
static const FramePattern BARRIERS[] = {{"/jax/experimental/multihost_utils.py", "sync_global_devices"},
                                        {"/jax/experimental/multihost_utils.py", "broadcast_one_to_all"},
                                        {"/jax/experimental/multihost_utils.py", "assert_equal"},
                                        {"/jax/_src/distributed.py", ""},
                                        {"/orbax/checkpoint/", "sync_global_processes"},
                                        {"/torch/distributed/distributed_c10d.py", ""},
                                        {"/torch_xla/", "rendezvous"},
                                        {"/torch_xla/", "mesh_reduce"}};

// Beneath the job's own frame, these libraries can wait for the TPU or for other workers where no frame shows it.
static const FramePattern DEVICE_LIBRARIES[] = {
    {"/jax/_src/", ""}, {"/jax/experimental/", ""}, {"/torch_xla/", ""}, {"/torch_tpu/", ""}};
static const FramePattern DOUBTFUL_LIBRARIES[] = {
    {"/orbax/", ""}, {"-packages/torch/", ""}, {"/tensorflow/", ""}, {"/ray/", ""}, {"/mpi4py/", ""}};

// These calls of a line of source are native, and stay on the host.
static const char *const HOST_CALLS[] = {"sleep(",      "open(",  ".read(",    ".readline(",    ".write(",
                                         ".flush(",     ".recv(", ".acquire(", "os.",           "select(",
                                         "pickle.load", "input(", "fcntl.",    "signal.pause(", "np.random."};

// A thread that waits for another has one of these as its innermost frame.
static const FramePattern WAITS[] = {{"/threading.py", ""},
                                     {"/concurrent/futures/", ""},
                                     {"/selectors.py", "select"},
                                     {"/asyncio/", "run"},
                                     {"/ray/_private/worker.py", "main_loop"},
                                     {"/wandb/agents/", ""}};

// Newer versions of py-spy put the class before a method's name, as in "ArrayImpl._value".
static bool function_starts(const PythonFrame *frame, const char *start) {
    const char *dot = strrchr(frame->function, '.');
    return text_starts(dot ? dot + 1 : frame->function, start);
}

static bool frame_matches(const PythonFrame *frame, const char *file, const char *function) {
    return function_starts(frame, function) && strstr(frame->file, file);
}

static bool any_frame_matches(const PythonFrame *frames, int count, const FramePattern *patterns, int pattern_count) {
    for (int f = 0; f < count; f++)
        for (int p = 0; p < pattern_count; p++)
            if (frame_matches(&frames[f], patterns[p].file, patterns[p].function))
                return true;
    return false;
}

bool frames_end_in_wait(const PythonFrame *frames, int count) {
    return count && any_frame_matches(&frames[count - 1], 1, WAITS, COUNT_OF(WAITS));
}

bool frames_join_thread(const PythonFrame *frames, int count) {
    static const FramePattern JOINS[] = {{"/threading.py", "join"},
                                         {"/threading.py", "_shutdown"},
                                         {"/concurrent/futures/", ""},
                                         {"/asyncio/", ""},
                                         {"/ray/", ""},
                                         {"/wandb/agents/", ""}};
    return any_frame_matches(frames, count, JOINS, COUNT_OF(JOINS));
}

static StackActivity activity_of(const PythonFrame *frame) {
    for (int i = 0; i < COUNT_OF(PATTERNS); i++)
        if (frame_matches(frame, PATTERNS[i].file, PATTERNS[i].function))
            return PATTERNS[i].activity;
    return STACK_OTHER;
}

bool frames_is_installed(const PythonFrame *frame) {
    return python_path_is_installed(frame->file);
}

int frames_find_own(const PythonFrame *frames, int count) {
    int installed = -1;
    for (int i = count - 1; i >= 0; i--) {
        if (python_path_is_framework(frames[i].file))
            continue;
        if (!frames_is_installed(&frames[i]))
            return i;
        if (installed < 0 && activity_of(&frames[i]) == STACK_OTHER)
            installed = i;
    }
    return installed;
}

StackActivity frames_activity(const PythonFrame *frames, int count) {
    StackActivity activity = STACK_OTHER;
    int own = frames_find_own(frames, count);
    for (int i = 0; i < count; i++) {
        StackActivity seen = activity_of(&frames[i]);
        // A loader or a compiler calls the user's code as part of its work. But a logger may call the whole run, so
        // dispatch and logging count only where the user's code has called them.
        bool counts = seen < STACK_DISPATCH || i > own;
        // Of several activities, the first in the enum counts.
        if (counts && seen < activity)
            activity = seen;
    }
    return activity;
}

bool frames_await_thread(const PythonFrame *frames, int count, const char *code) {
    // To wait for a loader, a save or a queue's next item is part of the job's own loop.
    if (!count || frames_activity(frames, count) < STACK_LOGGING)
        return false;
    for (int i = 0; i < count; i++)
        if (text_ends(frames[i].file, "/queue.py"))
            return false;
    return frames_end_in_wait(frames, count) || text_starts(code, "time.sleep(") || text_starts(code, "sleep(");
}

StackActivity frames_activity_of_code(const char *code) {
    size_t before_comment = strcspn(code, "#");
    for (int i = 0; i < COUNT_OF(CALLS); i++)
        if (memmem(code, before_comment, CALLS[i].call, strlen(CALLS[i].call)))
            return CALLS[i].activity;
    return STACK_OTHER;
}

// A name counts only where it begins, so that "os." is not found in "pos.sum()".
static bool calls_host(const char *code, size_t length) {
    for (int i = 0; i < COUNT_OF(HOST_CALLS); i++) {
        const char *found = memmem(code, length, HOST_CALLS[i], strlen(HOST_CALLS[i]));
        if (!found)
            continue;
        bool continues_name = found > code && *found != '.' && (isalnum((unsigned char)found[-1]) || found[-1] == '_');
        if (!continues_name)
            return true;
    }
    return false;
}

// JAX has frames for the operators of its arrays, so there a line that calls nothing is plain Python.
static PlaceKind kind_of_code(const char *code, bool is_jax) {
    size_t length = strcspn(code, "#");
    if (frames_activity_of_code(code) != STACK_OTHER)
        return PLACE_DEVICE;
    bool calls_nothing = length && strcspn(code, "()") >= length;
    return calls_host(code, length) || (is_jax && calls_nothing) ? PLACE_HOST : PLACE_UNKNOWN;
}

PlaceKind frames_place_kind(const PythonFrame *frames, int count, const char *code, bool is_jax) {
    if (any_frame_matches(frames, count, BARRIERS, COUNT_OF(BARRIERS)))
        return PLACE_BARRIER;
    StackActivity activity = frames_activity(frames, count);
    if (activity == STACK_COMPILE)
        return PLACE_HOST;
    int own = frames_find_own(frames, count);
    const PythonFrame *called = frames + own + 1;
    int called_count = count - own - 1;
    if (any_frame_matches(called, called_count, DEVICE_LIBRARIES, COUNT_OF(DEVICE_LIBRARIES)))
        return PLACE_DEVICE;
    PlaceKind by_code = kind_of_code(code, is_jax);
    if (by_code != PLACE_UNKNOWN)
        return by_code;
    if (activity == STACK_LOADER)
        return PLACE_HOST;
    // A save waits for every worker's part of it.
    bool is_doubtful = activity == STACK_SAVE ||
                       any_frame_matches(called, called_count, DOUBTFUL_LIBRARIES, COUNT_OF(DOUBTFUL_LIBRARIES));
    if (is_doubtful || !called_count)
        return PLACE_UNKNOWN;
    // Any other package may have called a compiled step, as a trainer does. Python's own library waits on the host.
    const PythonFrame *innermost = &frames[count - 1];
    bool is_standard_library = python_path_is_framework(innermost->file) && !frames_is_installed(innermost);
    return is_standard_library || activity == STACK_LOGGING ? PLACE_HOST : PLACE_UNKNOWN;
}
