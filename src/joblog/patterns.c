#include "base/mem.h"
#include "base/text.h"
#include "events.h"
#include "scan.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>

static void bytes_after(const char *text, const char *key, double *bytes) {
    const char *at = strstr(text, key);
    if (at)
        scan_bytes(at + strlen(key), bytes);
}

static bool read_duration(const char *after, LogEvent *event) {
    return scan_duration(skip_spaces(after), &event->seconds);
}

// "... of jit(name) in 110.4 sec"
static bool read_jax_compile(const char *after, LogEvent *event) {
    for (const char *at = after; (at = strstr(at, " in ")); at++)
        if (scan_duration(at + 4, &event->seconds))
            return true;
    return false;
}

static bool read_tensorflow_compile(const char *after, LogEvent *event) {
    const char *took = strstr(after, " took ");
    return took && scan_duration(took + 6, &event->seconds);
}

// "Used 45.1G of 31.25G hbm", or of a kernel "Scoped allocation with size 22.5M and limit 16M".
static bool read_program_size(const char *after, LogEvent *event) {
    const char *used = strstr(after, ". used ");
    bytes_after(used ? used : after, used ? "used " : "with size ", &event->asked_bytes);
    bytes_after(used ? used : after, used ? " of " : "and limit ", &event->available_bytes);
    return true;
}

// "... 337.5M. That was not possible. There are 918M free."
static bool read_buffer_size(const char *after, LogEvent *event) {
    bytes_after(after, "there are ", &event->available_bytes);
    if (strstr(after, "_vmem"))
        event->kind = EVENT_VMEM_OUT_OF_MEMORY;
    return strstr(after, "not possible") && scan_bytes(after, &event->asked_bytes);
}

// "... temporaries (45.1G) exceeds available HBM (31.25G)"
static bool read_temporaries(const char *after, LogEvent *event) {
    bytes_after(after, "(", &event->asked_bytes);
    bytes_after(after, "available hbm (", &event->available_bytes);
    return strstr(after, "exceeds");
}

// "Allocation (size=34359738368) would exceed memory (size=17179869184) :: ... space=hbm"
static bool read_allocation(const char *after, LogEvent *event) {
    event->asked_bytes = scan_after(after, "");
    event->available_bytes = scan_after(after, "would exceed memory (size=");
    if (strstr(after, "space=vmem"))
        event->kind = EVENT_VMEM_OUT_OF_MEMORY;
    return !isnan(event->available_bytes) && !strstr(after, "space=smem");
}

static bool read_holder(const char *after, LogEvent *event) {
    double pid = scan_after(after, "pid");
    event->holder_pid = pid < INT32_MAX ? (int)pid : 0;
    return true;
}

// The words that may follow where all of training is meant, and not an epoch, a step or a count of patience.
static bool read_last_words(const char *after, LogEvent *event) {
    (void)event;
    static const char *const SEQUELS[] = {".", "!", "=", "*", "in ", "after ", "at ", "successfully", "triggered"};
    const char *sequel = skip_spaces(after + (*after == 'd'));
    for (int i = 0; i < COUNT_OF(SEQUELS); i++)
        if (text_starts(sequel, SEQUELS[i]))
            return true;
    bool gives_reason = (*sequel == ':' || *sequel == ',') && !isdigit((unsigned char)*skip_spaces(sequel + 1));
    return !*sequel || gives_reason;
}

#define PARTS_OF_TRAINING "epoch|fold|round|stage|phase|trial"

const Pattern PATTERNS[] = {
    {"finished xla compilation of ", EVENT_COMPILE, .read = read_jax_compile, .compiler = COMPILER_JAX},
    {"end_to_end stage duration:", EVENT_COMPILE, .read = read_duration, .compiler = COMPILER_LIBTPU},
    {"with session name ", EVENT_COMPILE, .read = read_tensorflow_compile, .compiler = COMPILER_TENSORFLOW},
    {"compilation analysis: compilation cause", EVENT_COMPILE, .compiler = COMPILER_TORCH_XLA},

    {"saving checkpoint", .kind = EVENT_SAVE},
    {"saving model checkpoint", .kind = EVENT_SAVE},
    {"saving model to", .kind = EVENT_SAVE},
    {"saved checkpoint", .kind = EVENT_SAVE},
    {"saved a checkpoint", .kind = EVENT_SAVE},
    {"checkpoint saved", .kind = EVENT_SAVE},
    {"model weights saved", .kind = EVENT_SAVE},
    {"running evaluation", .kind = EVENT_EVAL},
    {"gathering evaluation metrics", .kind = EVENT_EVAL},
    {"completed eval", .kind = EVENT_EVAL},

    {"training complete", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"training finished", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"training done", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"training is done", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"finished training", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"done training", .flags = PATTERN_DONE, .read = read_last_words, .lacks = PARTS_OF_TRAINING},
    {"early stopping", .flags = PATTERN_DONE, .read = read_last_words},
    {"stopping early", .flags = PATTERN_DONE, .read = read_last_words},
    {"`trainer.fit` stopped", .flags = PATTERN_DONE},

    {"out of memory in memory space hbm", EVENT_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_program_size},
    {"hlo temporaries ", EVENT_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_temporaries},
    {"allocation (size=", EVENT_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_allocation},
    {"attempting to allocate ", EVENT_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_buffer_size},
    {"attempting to reserve ", EVENT_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_buffer_size},
    {"out of memory in memory space vmem", EVENT_VMEM_OUT_OF_MEMORY, .flags = PATTERN_FATAL, .read = read_program_size},
    {"already in use by ", EVENT_TPU_IN_USE, .flags = PATTERN_FATAL, .read = read_holder, .needs = "tpu"},
    {"device or resource busy", EVENT_TPU_IN_USE, .flags = PATTERN_FATAL, .needs = "/dev/vfio|/dev/accel"},
    {"falling back to cpu", EVENT_ON_CPU, .needs = "tpu found|tpu may be present|no tpu|tpu not|xla_bridge|backend"},
    {"error: nan loss during training", EVENT_NAN_LOSS, .flags = PATTERN_FATAL},
    {"model diverged with loss = nan", EVENT_NAN_LOSS, .flags = PATTERN_FATAL},
    {"error: loss is nan", EVENT_NAN_LOSS, .flags = PATTERN_FATAL},
    {"aborting training due to nan loss", EVENT_NAN_LOSS, .flags = PATTERN_FATAL},
    {"aborting training due to inf loss", EVENT_NAN_LOSS, .flags = PATTERN_FATAL},

    {"*** sigterm received", EVENT_TERMINATED, .flags = PATTERN_FATAL, .signal = SIGTERM},
    {"received termination signal", EVENT_TERMINATED, .flags = PATTERN_FATAL, .signal = SIGTERM},
    {"keyboardinterrupt", EVENT_TERMINATED, .flags = PATTERN_FATAL | PATTERN_WHOLE_LINE, .signal = SIGINT},
    {"killed", EVENT_TERMINATED, .flags = PATTERN_FATAL | PATTERN_WHOLE_LINE, .signal = SIGKILL},
    {"*** sigabrt received", EVENT_ERROR, .flags = PATTERN_FATAL, .signal = SIGABRT},
    {"*** sigsegv", EVENT_ERROR, .flags = PATTERN_FATAL, .signal = SIGSEGV},
    {"segmentation fault", EVENT_ERROR, .flags = PATTERN_FATAL, .signal = SIGSEGV},
    {"traceback (most recent call last)", EVENT_ERROR, .flags = PATTERN_FATAL},
    {"fatal python error:", EVENT_ERROR, .flags = PATTERN_FATAL},
    {"terminate called ", EVENT_ERROR, .flags = PATTERN_FATAL},
    {"check failed:", EVENT_ERROR, .flags = PATTERN_FATAL | PATTERN_GLOG_FATAL},
    {"exception ignored ", EVENT_ERROR, .flags = PATTERN_HARMLESS},
    {"--- logging error ---", EVENT_ERROR, .flags = PATTERN_HARMLESS},
};
const int PATTERN_COUNT = COUNT_OF(PATTERNS);

LogEvent event_of(EventKind kind) {
    return (LogEvent){kind, .elapsed_s = NAN, .seconds = NAN, .asked_bytes = NAN, .available_bytes = NAN};
}

static bool has_any(const char *line, const char *choices) {
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (memmem(line, strlen(line), choices, length))
            return true;
    }
    return false;
}

bool pattern_read(const Pattern *pattern, const char *line, const char *start, const char *end, LogEvent *event) {
    *event = event_of(pattern->kind);
    event->signal = pattern->signal;
    if ((pattern->flags & PATTERN_WHOLE_LINE) && (start > line || (*skip_spaces(end) && *end != ':')))
        return false;
    if ((pattern->flags & PATTERN_GLOG_FATAL) && !has_shape(line, "f9999 ") && !strstr(line, ": f "))
        return false;
    if (start - line > 2 && start[-2] == '(' && start[-1] == '"') // source code in a traceback
        return false;
    if (pattern->lacks && has_any(line, pattern->lacks))
        return false;
    return (!pattern->needs || has_any(line, pattern->needs)) && (!pattern->read || pattern->read(end, event));
}
