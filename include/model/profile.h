// An analysed XProf trace, as ui and export draw it. Figures are for one device, averaged over those that ran ops.
// A figure that the trace cannot support is NaN, and a text that it lacks is empty. Every text is printable.
#pragma once

#include "base/error.h"
#include "model/finding.h"

#define PROFILE_SLOTS 512
#define PROFILE_GAP_BINS 8
#define PROFILE_LONGEST_GAPS 8
#define PROFILE_SOURCE_FRAMES 6

// Shares of one slot, from 0 to 1. `waiting` is part of `busy`, and `unknown` is time whose events were dropped.
// What is left is idle, but only between the device's first op and its last.
typedef struct {
    float busy, waiting, unknown;
} ProfileSlot;

typedef struct {
    int index;
    char host[64];          // empty unless the profile has several
    double start_s, span_s; // from its first op to its last, on the timeline
    double busy_pct, waiting_pct, longest_gap_s, step_s, tflops;
    ProfileSlot slots[PROFILE_SLOTS]; // together they cover the profile's `timeline_s`
} ProfileDevice;

// One bin of the histogram of gaps. It counts the gaps above the limit of the bin before, and the last bin has no
// limit. Gaps under 1 µs are only the joins between ops, and are not counted.
typedef struct {
    double up_to_s, count, seconds;
} ProfileBin;

// What the host was doing during a gap.
typedef enum {
    ACTIVITY_UNKNOWN,
    ACTIVITY_COMPILE,
    ACTIVITY_INPUT,
    ACTIVITY_TO_HOST,
    ACTIVITY_TO_DEVICE,
    ACTIVITY_DISPATCH,
    ACTIVITY_OTHER, // an annotation or a Python function
    ACTIVITY_COUNT
} HostActivity;
// The key and the words for each activity, such as "compile" and "compiling". Both are NULL for ACTIVITY_UNKNOWN.
extern const char *const ACTIVITY_KEYS[ACTIVITY_COUNT], *const ACTIVITY_WORDS[ACTIVITY_COUNT];

// A span in which a device had no op to run.
typedef struct {
    int device; // its place in `devices`
    double at_s, seconds;
    HostActivity activity;
    double activity_pct;    // how much of the gap that activity fills
    char host_event[96];    // the longest event of that kind in the gap
    char host_function[96]; // the jitted function around it
} ProfileGap;

typedef enum { BOUND_UNKNOWN, BOUND_COMPUTE, BOUND_MEMORY, BOUND_COUNT } Bound;
// The name of BOUND_UNKNOWN is NULL.
extern const char *const BOUND_NAMES[BOUND_COUNT];

// The part of the busy time that goes to an op with its numbered copies, to a category or to a source line. Time is
// self time, and its share is of busy time.
typedef struct {
    char name[128];
    double seconds, time_pct, count;
    double tflops, peak_pct, hbm_pct, padding_pct;
    Bound bound;
    bool waits;     // a `*-done` op
    bool transfers; // a `*-done` op, a collective, a feed or a send
} ProfileShare;

typedef struct {
    ProfileShare share;
    int copies;
    // These are of the copy that took most time.
    char longest_copy[128], category[64];
    char source[160];     // "model.py:88": the innermost frame that is not a framework's
    char scope[256];      // "jit(step)/dense/dot_general"
    char expression[400]; // the start of its HLO text
    int frame_count;
    char frames[PROFILE_SOURCE_FRAMES][200]; // whole paths, innermost first
} ProfileOp;

// The figures that a profile can lack for a reason that it gives.
typedef enum {
    WITHHELD_BUSY,
    WITHHELD_STEP,
    WITHHELD_TFLOPS,
    WITHHELD_PEAK,
    WITHHELD_BOUND,
    WITHHELD_PADDING,
    WITHHELD_SOURCES,
    WITHHELD_HOST, // what the host did in the gaps
    WITHHELD_COUNT
} Withheld;
// The JSON key of each such figure, such as "busy_pct" or "step_s".
extern const char *const WITHHELD_KEYS[WITHHELD_COUNT];

// Zeroed memory is an empty profile. The lists are in order of time taken.
typedef struct {
    char path[512];       // of the file that was read, or the first of a run's
    char accelerator[16]; // "v6e"
    char framework[24];   // "JAX", "PyTorch/XLA"
    bool serving;
    int host_count;
    bool partial;                         // the notes say why
    Notes notes;                          // with no devices, they say what that means
    const char *withheld[WITHHELD_COUNT]; // why a figure is missing, in static memory, or NULL

    double timeline_s; // from the first op of any device to the last
    double span_s, busy_s, busy_pct, waiting_pct, longest_gap_s, dropped_s;
    double step_s, steps; // the median step, and how many of them the busy time amounts to
    double wall_step_s;   // the mean, with the other programs and the idle time between steps
    char step_name[128];  // the program that counts as a step, or empty where the job marks its steps
    double tflops, peak_tflops, peak_pct, flops_unknown_pct;
    double hbm_gb_per_s, hbm_pct;
    double padding_pct; // of the bytes that ops put out
    double sourced_pct; // of busy time, in ops with a source line
    Bound bound;
    // Of busy time: in ops that wait for or move data, and of that in collectives, in feeds from the host, and in sends
    // and receives.
    double transfer_pct, collective_pct, feed_pct, send_pct;
    // Of the time since steps began: idle, idle while the host compiled, and in the gaps that compiling mostly fills.
    double working_idle_pct, compiling_pct, compile_stall_pct;

    ProfileBin gap_bins[PROFILE_GAP_BINS];
    double activity_pct[ACTIVITY_COUNT]; // of the time in gaps after start-up that are long enough to blame
    int gap_count;
    ProfileGap gaps[PROFILE_LONGEST_GAPS];

    int device_count, category_count, op_count, source_count, finding_count;
    ProfileDevice *devices;
    ProfileShare *categories, *sources;
    ProfileOp *ops;
    Finding *findings; // from advisor_judge_profile, the most important first
    char verdict[240]; // one sentence from advisor_judge_profile, even when there is no finding
} Profile;

// Writes a time to three digits, as in "4.6 µs", "20.7 ms" or "5.55 s".
ShortText profile_time(double seconds);
// These give "--" for NaN. Neither a tiny share nor one that is nearly all is rounded to the end of the scale.
ShortText profile_percent(double percent);
ShortText profile_amount(double number);
void profile_free(Profile *profile);
