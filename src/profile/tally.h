// The tally is what is kept of a trace while it is read. Both readers feed it an event at a time, and it grows with the
// names in a trace and not with its events. All times are in picoseconds, and a "text id" is a text's number in
// `texts`.
#pragma once

#include "base/mem.h"
#include "index.h"
#include "model/profile.h"

#include <math.h>

#define MICROSECOND_PS INT64_C(1000000)
#define SECOND_PS 1e12
// Times are kept within this, which is 13 days, so that sums of a few of them cannot overflow.
#define TIME_LIMIT_PS (INT64_C(1) << 60)
#define DURATION_LIMIT_PS (TIME_LIMIT_PS / 4)
#define DEVICE_LIMIT 4096
// A core's busy time is kept in this many slots, which grow wider as the trace goes on.
#define CORE_SLOTS 2048

typedef struct {
    int64_t start, end;
} Interval;

// When an event ran, by both clocks.
typedef struct {
    int64_t start, duration;               // by the host's clock
    int64_t device_start, device_duration; // by the device's own, which is the exact one; -1 if the event lacks it
} TraceTime;

// The ways in which an op can move bytes. Each has a peak rate of its own.
typedef enum { FLOW_HBM, FLOW_CMEM_READ, FLOW_CMEM_WRITE, FLOW_VMEM_READ, FLOW_VMEM_WRITE, FLOW_COUNT } MemoryFlow;

// The traits of an op.
enum {
    OP_CONTAINS = 1 << 0,      // It is a loop or a call, whose FLOPs and bytes are those of the ops inside it.
    OP_WAITS = 1 << 1,         // It waits for a transfer to end.
    OP_STARTS = 1 << 2,        // It starts a transfer.
    OP_COLLECTIVE = 1 << 3,    // It is a collective, such as an all-reduce.
    OP_FEEDS = 1 << 4,         // It is an infeed or an outfeed.
    OP_CUSTOM = 1 << 5,        // It is a custom call, such as a Pallas kernel.
    OP_UNNAMED = 1 << 6,       // The trace has lost its name.
    OP_WITHOUT_FLOWS = 1 << 7, // The trace does not say which memory it uses, so all its bytes count as HBM's.
    OP_SENDS = 1 << 8,         // It sends or receives: a collective between slices, or a callback to the host.
};

// One op of one program, on all devices.
typedef struct {
    // These are sums over all of its runs. Self time leaves out the ops that run inside it.
    double self_ps, runs, total_flops;
    unsigned traits;
    // These are text ids. `group` is the name without its numbers, which the op's copies share.
    int name, group, category, source, frames, scope, expression;
    // These are the costs of one run.
    double flops, flows[FLOW_COUNT], output_bytes, padded_bytes;
} TraceOp;

// The runs of one program, or the steps that the job itself marked.
typedef struct {
    int name; // a text id, or 0 for the marked steps
    int64_t runs;
    double total_ps;
    Interval first, last;
    float *seconds; // the lengths of every `stride`th run
    int kept;       // how many those are
    int64_t stride;
} StepRuns;

// A time in which a core ran no op.
typedef struct {
    Interval time;
    int64_t skew; // Adding this gives the time by the host's clock.
} IdleGap;

typedef struct {
    int64_t busy_ps, waiting_ps;
} CoreSlot;

typedef struct OpSweep OpSweep;

// What one core ran. Its times are by its own clock, moved once by `skew` to start where the host's clock has them.
typedef struct {
    int host;  // its place in the tally's `hosts`
    int index; // its number on that host
    bool has_skew;
    int64_t skew;
    size_t counted_bytes; // its part of the tally's `core_bytes`

    // core_ops.c fills these in.
    OpSweep *sweep; // NULL unless its ops are being read
    Interval span;  // from its first op to its last
    double flops;
    int64_t busy_ps, waiting_ps, unknown_ps;
    int64_t bin_counts[PROFILE_GAP_BINS], bins_ps[PROFILE_GAP_BINS]; // the histogram of its gaps
    IdleGap *gaps;                                                   // the longest first, once the sweep has ended
    int gap_count;
    CoreSlot *slots; // from the span's start
    int slot_shift;  // A slot is 2 to the power of this wide.
    Interval *drops; // times for which the profiler dropped events
    int drop_count;
    bool drops_unplaced; // Events are missing, and it is not known when.
    bool disordered;     // Some op came too far out of order to be counted.

    // steps.c fills these in.
    StepRuns marked;
    StepRuns *programs;
    int program_count;
    HashIndex program_index; // from a program's name to its place in `programs`
    Interval program_edges;  // from the first run of any program to the last
    int kept_runs;           // the sum of `kept` over `marked` and `programs`
    double step_s, steps;
    int step_name;      // a text id
    int64_t work_start; // What comes before the first step is start-up.

    // blame.c fills these in.
    double startup_idle_ps, stalled_by_compiling_ps, blamed_ps[ACTIVITY_COUNT];
    ProfileGap longest[PROFILE_LONGEST_GAPS];
} CoreOps;

// What the host's events of one name mean.
typedef struct {
    int text; // a text id
    HostActivity activity;
    bool loads_ahead; // It loads input on a thread of its own, which the step may have to wait for.
} HostEventName;

typedef struct {
    Interval time;
    int name; // its place in `names`
    int thread;
} HostEvent;

// The host's long events in the file that is being read.
typedef struct {
    HostEventName *names;
    int name_count;
    HashIndex name_index; // from the hash of a name to its place in `names`
    HostEvent *events;
    int event_count;
    HashIndex dispatchers; // the threads that have dispatched a program
    int64_t shortest_ps;   // Shorter events have been thrown away to make room.
    bool whole;            // The file was read to the last of them.
} HostEvents;

typedef struct {
    Profile *profile;
    TextPool texts;
    TraceOp *ops;
    int op_count;
    HashIndex op_index; // from the hash of what identifies an op to its place in `ops`
    CoreOps **cores;
    int core_count;
    int *hosts; // text ids; the last is of the file that is being read
    int host_count;
    HostEvents host_events;

    int64_t file_bytes;  // on disk, of the files so far
    size_t core_bytes;   // the memory that the cores hold
    size_t reader_bytes; // the memory that the tables of the file's reader hold
    int64_t epoch_ns;    // the first timestamp that counts from 1970, or 0

    // Peaks are 0 where they are not known, and those of the flows are in bytes a second.
    double peak_tflops, peak_flows[FLOW_COUNT];
    bool any_host_events, any_tpu, any_sparse_core, any_gpu;
    bool any_costs; // Some op has FLOPs or bytes, so that 0 for another is a real figure.

    bool past_limit;       // The trace has too many devices, or needs too much memory.
    bool spoilt;           // A file that was refused has left something in the tally.
    bool host_events_lost; // A file ended before all of its host's events were read.
    bool joined;           // Another trace follows in the same file.
    int64_t misplaced;     // how many events were left out because of their times
} TraceTally;

// A trace has a "plane" for each device and host, and in each plane a "line" for each kind of event or thread.
typedef enum { PLANE_OTHER, PLANE_TPU, PLANE_HOST } PlaneKind;
typedef enum { LINE_OTHER, LINE_OPS, LINE_PROGRAMS, LINE_STEPS } TraceLineKind;

// Tells the kind of a plane from its name. For a TPU's, it also adds a core to the tally and sets `core` to it.
PlaneKind tally_plane(TraceTally *tally, const char *name, CoreOps **core);
TraceLineKind tally_line_kind(const char *name);
// Turns a timestamp into picoseconds. Those that count from 1970 are taken from the first such one. One that is out of
// range gives TIME_LIMIT_PS.
int64_t tally_time(TraceTally *tally, int64_t timestamp_ns);
// Whether an event's times are in range. If they are not, the event is counted as left out.
bool tally_accepts(TraceTally *tally, const TraceTime *when);
// Whether the memory kept so far is within the limit. If it is not, the trace will be refused.
bool tally_has_room(TraceTally *tally);
// Keeps at most `limit` bytes of a text, and gives its id. Without room it gives that of the empty text.
int tally_text(TraceTally *tally, const char *text, size_t limit);
