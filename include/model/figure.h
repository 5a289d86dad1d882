// Every number that tputop collects is described once, as a row in one of three tables. That row brings it to the
// recording, the graphs and every export.
#pragma once

#include "base/buf.h"

#include <math.h>
#include <stdbool.h>

typedef enum { QUALITY_UNAVAILABLE, QUALITY_GOOD, QUALITY_STALE } Quality;

// A number, and how far it can be trusted. Zeroed memory is unavailable. Only a METRIC_ANY_NUMBER can be good and yet
// negative, NaN or infinite.
typedef struct {
    double number;
    Quality quality;
} Value;

// A figure belongs to a device.
typedef enum {
    FIGURE_DUTY,
    FIGURE_MXU,
    FIGURE_BANDWIDTH,
    FIGURE_HBM_USED,
    FIGURE_HBM_TOTAL,
    FIGURE_IDLE_DURATION,
    FIGURE_HLO_QUEUE,
    FIGURE_HLO_COUNT,
    FIGURE_HLO_MEAN,
    FIGURE_HLO_P50,
    FIGURE_HLO_P90,
    FIGURE_HLO_P95,
    FIGURE_HLO_P999,
    FIGURE_COUNT
} Figure;
// The figures before this one come from every kind of source, and stand in every output.
#define MAIN_FIGURE_COUNT FIGURE_IDLE_DURATION

// A signal belongs to a host, and tells the causes of idle time apart.
typedef enum {
    SIGNAL_CPU,
    SIGNAL_CPUS,
    SIGNAL_IO_WAIT,
    SIGNAL_MEMORY_USED,
    SIGNAL_MEMORY_TOTAL,
    SIGNAL_DISK_READ,
    SIGNAL_DISK_WRITE,
    SIGNAL_NETWORK_IN,
    SIGNAL_NETWORK_OUT,
    SIGNAL_CPU_LIMIT,
    SIGNAL_MEMORY_LIMIT,
    SIGNAL_DISK_USED,
    SIGNAL_INPUT_WAIT,
    SIGNAL_INPUT_READ,
    SIGNAL_PREFETCH,
    SIGNAL_CHECKPOINT_BLOCKED,
    SIGNAL_CHECKPOINT_GROWTH,
    SIGNAL_MEAN_DUTY,
    SIGNAL_COUNT
} Signal;

// A job figure belongs to a job. A source gives those that the job states, and the model works out the rest.
typedef enum {
    JOB_DUTY,
    JOB_MXU,
    JOB_HBM_USED,
    JOB_CPU,
    JOB_MEMORY,
    JOB_STEP,
    JOB_TOTAL_STEPS,
    JOB_STEP_TIME,
    JOB_WALL_STEP,
    JOB_LOSS,
    JOB_EVAL_LOSS,
    JOB_REWARD,
    JOB_TOKEN_RATE,
    JOB_DEVICE_TOKEN_RATE,
    JOB_EXAMPLE_RATE,
    JOB_DEVICE_EXAMPLE_RATE,
    JOB_DEVICE_TFLOPS,
    JOB_LOGGED_TOKEN_RATE, // these three may be a device's, a host's or the whole job's
    JOB_LOGGED_EXAMPLE_RATE,
    JOB_LOGGED_TFLOPS,
    JOB_PROMPT_RATE,
    JOB_OUTPUT_RATE,
    JOB_RUNNING,
    JOB_WAITING,
    JOB_KV_CACHE,
    JOB_TTFT_P50,
    JOB_TTFT_P99,
    JOB_INTER_TOKEN_P50,
    JOB_INTER_TOKEN_P99,
    JOB_OUTPUT_COST,
    JOB_MFU,
    JOB_TOKEN_COST,
    JOB_ETA,
    JOB_COST_TO_FINISH,
    JOB_LOG_AGE,
    JOB_CHECKPOINT_STEP,
    JOB_USD_AT_RISK,
    JOB_GUESSED,
    JOB_TIME_OVERRULED,
    JOB_COUNTS_FROM_ONE,
    JOB_LOGGED_AT,
    JOB_LONGEST_SILENCE,
    JOB_STEPS_A_LINE,
    JOB_FIRST_STEP,
    JOB_RESTORED_STEP,
    JOB_BEST_LOSS,
    JOB_SAVE_TIME,
    JOB_DEVICES,
    JOB_FIGURE_COUNT
} JobFigure;
// The job figures from this one on are worked out from the others, or describe the log itself.
#define FIRST_DERIVED_FIGURE JOB_OUTPUT_COST
// The figures from this one up to the derived ones are kept over the run. A report gives their medians, and shows how
// the loss went.
#define FIRST_TRACKED_FIGURE JOB_STEP_TIME
#define TRACKED_FIGURE_COUNT (FIRST_DERIVED_FIGURE - FIRST_TRACKED_FIGURE)

typedef enum {
    UNIT_PERCENT,
    UNIT_BYTES,
    UNIT_MIB,
    UNIT_MIB_S,
    UNIT_SECONDS,
    UNIT_MICROSECONDS,
    UNIT_TFLOPS,
    UNIT_USD,
    UNIT_COUNT, // a whole number
    UNIT_NUMBER,
    UNIT_FLAG, // 1 for yes and 0 for no
} Unit;

enum {
    METRIC_GRAPHED = 1 << 0,          // the graphs keep it
    METRIC_GRAPHED_AS_SHARE = 1 << 1, // the graphs keep it as a percentage of its total
    METRIC_DERIVED = 1 << 2,          // the model works it out, so no recording holds it
    METRIC_ANY_NUMBER = 1 << 3,       // it may be negative, NaN or infinite, as a loss can be
    METRIC_PROGRESS = 1 << 4,         // JSON has it under "progress"
    METRIC_SERVING = 1 << 5,          // JSON has it under "serving"
    METRIC_LATEST = 1 << 6,           // it holds until the next is logged, and has no median over a run
    METRIC_GROUPS = METRIC_PROGRESS | METRIC_SERVING,
};

typedef struct {
    const char *key;      // in JSON, CSV and recordings
    const char *title;    // on screen
    Unit unit;            // of the key's value
    unsigned traits;      // METRIC_ bits
    const char *exported; // tputop's Prometheus name. Without one, only a device's JSON has it
    const char *help;     // one sentence
    const char *gke;      // the device plugin's name, or NULL
} Metric;

extern const Metric FIGURES[FIGURE_COUNT], SIGNALS[SIGNAL_COUNT], JOB_FIGURES[JOB_FIGURE_COUNT];

// The span of time that one duty cycle describes.
#define WINDOW_MS 5000
// Duty or MXU from here up is a sign of work.
#define WORK_PCT 1.0
// Duty from here up is more than a start-up blip.
#define REAL_WORK_PCT 5.0

// Rounds a reading once, for all outputs. One that is impossible for the figure is unavailable.
Value figure_value(Figure figure, double number);

// Makes a value of a number. It is unavailable where the number is impossible for the metric.
Value metric_value(const Metric *metric, double number);
// Converts a number to Prometheus' units: a ratio, bytes or seconds.
double metric_in_base_unit(const Metric *metric, double number);

// Writes null for a value that is not good, and "nan", "inf" or "-inf" for one that is good but not finite.
void value_write_json(Buf *out, const char *key, Value value);

// A good value, or an unavailable one if the number is NaN or infinite.
static inline Value value_of(double number) {
    return isfinite(number) ? (Value){number, QUALITY_GOOD} : (Value){0, QUALITY_UNAVAILABLE};
}

static inline bool value_good(Value value) {
    return value.quality == QUALITY_GOOD;
}

// Whether a flag is known to be set.
static inline bool value_is_set(Value flag) {
    return value_good(flag) && flag.number > 0;
}

// The number if it is good, else NaN, which fails every comparison.
static inline double value_or_nan(Value value) {
    return value_good(value) ? value.number : NAN;
}

// The number if it is good or stale, else NaN. It is for callers that mark a stale number as such.
static inline double value_last_or_nan(Value value) {
    return value.quality ? value.number : NAN;
}

static inline bool value_same(Value a, Value b) {
    return a.quality == b.quality && (a.number == b.number || (isnan(a.number) && isnan(b.number)));
}
