// What one line of a job's output says, as a kind and some numbers. Nothing past the formats sees the line's words.
#pragma once

#include "model/cause.h"
#include "model/event.h"
#include "model/generation.h"

#include <math.h>

// A line's rules are tried in this order. It has only one of the kinds from SAYS_NOTHING to SAYS_SERVING.
typedef enum {
    SAYS_PREFIX,  // a label before the line proper, which is cut off
    SAYS_NOTHING, // it only looks like progress
    SAYS_BAR,
    SAYS_SUMMARY, // means of the whole run, after its end
    SAYS_EVALUATION,
    SAYS_STEP,
    SAYS_SERVING,
    SAYS_EPOCH,
    SAYS_SETTING,
    SAYS_SAVE_BEGUN,
    SAYS_SAVE_DURABLE,
    SAYS_RESTORE,
    SAYS_COMPILATION,
    SAYS_START,
    SAYS_END,
    SAYS_FAILURE,
    SAYS_CLUE,     // it tells more of a failure, but is none by itself
    SAYS_HARMLESS, // the traceback beside it does not end the job
    SAYS_KEY,      // these two are of rules for a part of a line: a key with its number, and a bar's label
    SAYS_LABEL,
    SAYS_COUNT
} LogLineKind;

// The numbers that a line can give.
typedef enum {
    SAID_STEP,
    SAID_TOTAL_STEPS,
    SAID_EPOCH,
    SAID_EPOCHS,
    SAID_LOSS,
    SAID_EVAL_LOSS,
    SAID_REWARD,
    SAID_STEP_S,
    SAID_STEPS_PER_S,
    SAID_TIME_S,    // a time that may be a step's, an interval's or the run's
    SAID_ELAPSED_S, // one that is an interval's or the run's
    SAID_UNIX_S,
    SAID_TOKENS_PER_S, // the three rates of work stand together
    SAID_EXAMPLES_PER_S,
    SAID_TFLOPS,
    SAID_PROMPT_TOKENS_PER_S, // and so do a server's five figures
    SAID_OUTPUT_TOKENS_PER_S,
    SAID_RUNNING,
    SAID_WAITING,
    SAID_KV_CACHE_PCT,
    SAID_ENGINE,
    SAID_SECONDS, // that an event took
    SAID_ASKED_BYTES,
    SAID_AVAILABLE_BYTES,
    SAID_HOLDER_PID,
    SAID_DEVICES,
    SAID_STEPS_PER_EPOCH,
    SAID_EXAMPLES_PER_EPOCH,
    SAID_COUNT
} LineFigure;
#define WORK_RATE_COUNT 3
#define SERVING_FIGURE_COUNT 5

// What a rule knows of its lines, beside their numbers. docs/formats.md explains each.
enum {
    LINE_PER_EPOCH = 1 << 0,
    LINE_WHOLE_RUN = 1 << 1,
    LINE_FROM_ZERO = 1 << 2,
    LINE_EPOCH_MEANS = 1 << 3,
    LINE_PART_OF_LOSS = 1 << 4,
    LINE_LIKELY = 1 << 5,
    LINE_AT_ANY_TIME = 1 << 6,
    LINE_BLOCKING = 1 << 7,
    LINE_OVERRUN = 1 << 8,
    LINE_RUNNING_MEAN = 1 << 9,
    LINE_NO_STEPS = 1 << 10,
    LINE_BARE_COUNT = 1 << 11,
};

typedef enum { COVERS_UNKNOWN, COVERS_DEVICE, COVERS_JOB, COVERS_COUNT } Coverage;
typedef enum { BAR_UNLABELLED, BAR_OTHER, BAR_TRAINING, BAR_EVALUATION, BAR_EPOCHS, BAR_ROLE_COUNT } BarRole;

// What a line shows of a failure, beside whom it blames. docs/formats.md explains each.
typedef enum {
    SHOWS_NOTHING,
    SHOWS_TRACEBACK,
    SHOWS_CRASHED_THREAD,
    SHOWS_TASK_LIST,
    SHOWS_EXITING,
    SHOWS_COORDINATOR,
    SHOWS_NOTICE,
    SHOWS_CHAIN,
    SHOWS_COUNT
} Showing;

// What a rule for a failure or a clue knows of its lines.
typedef struct {
    Cause cause;
    Blame blame;
    Naming naming;
    Showing shows;
} Signature;

// The numbers of tasks that such a line can give.
typedef enum { TASK_NAMED, TASK_FIRST, TASKS_ARRIVED, TASKS_AWAITED, TASK_NUMBER_COUNT } TaskNumber;

typedef struct {
    LogLineKind kind;
    const char *format; // its name, or NULL where the line's meaning is a guess
    unsigned flags;
    uint32_t has;              // a bit for each of `values` that the line gives, since a loss can itself be NaN
    double values[SAID_COUNT]; // NaN where it does not
    double time_tick_s;        // what the last digit of SAID_TIME_S or SAID_ELAPSED_S is worth
    Coverage covers[WORK_RATE_COUNT];
    BarRole role;
    EventKind failure;
    int signal;
    Signature signature;
    int tasks[TASK_NUMBER_COUNT]; // -1 where the line does not give one
    const Generation *generation;
} LineEvent;

// The names that format files use.
extern const char *const SAYS_NAMES[SAYS_COUNT];
const char *line_figure_name(LineFigure figure);

static inline bool line_event_has(const LineEvent *event, LineFigure figure) {
    return event->has >> figure & 1;
}

static inline void line_event_set(LineEvent *event, LineFigure figure, double value) {
    event->has |= UINT32_C(1) << figure;
    event->values[figure] = value;
}

static inline void line_event_drop(LineEvent *event, LineFigure figure) {
    event->has &= ~(UINT32_C(1) << figure);
    event->values[figure] = NAN;
}
