// What both readers feed, an event at a time. It grows with the names in a trace, and not with its events.
#pragma once

#include "base/mem.h"
#include "index.h"
#include "model/generation.h"
#include "model/profile.h"
#include "trace_input.h"

#include <math.h>

#define MICROSECOND_PS INT64_C(1000000)
#define SECOND_PS 1e12
// 13 days. Sums of a few times cannot overflow.
#define TIME_LIMIT_PS (INT64_C(1) << 60)
// The clocks of host and device disagree by up to a millisecond.
#define BLAMED_GAP_PS (2000 * MICROSECOND_PS)
// The memory that may be kept of a trace is half of its size on disk, within these bounds. The lower leaves room, under
// 200 MB, for a table while it doubles and for what has a fixed size.
#define LEAST_ROOM_BYTES 128000000
#define MOST_ROOM_BYTES 1000000000
#define DEVICE_LIMIT 4096
#define DROPPED_EVENT "Trace Buffers Dropped"

typedef struct {
    int64_t start, end;
} Interval;

// When an event ran, in picoseconds. The device's own clock is the exact one, and -1 where the event lacks it.
typedef struct {
    int64_t start, duration, device_start, device_duration;
} TraceTime;

typedef enum { FLOW_HBM, FLOW_CMEM_READ, FLOW_CMEM_WRITE, FLOW_VMEM_READ, FLOW_VMEM_WRITE, FLOW_COUNT } MemoryFlow;

// What a trace says of an op. No text is NULL.
typedef struct {
    const char *name, *expression, *category, *source, *stack, *scope, *shape;
    uint64_t program;
    double flops, bytes, flows[FLOW_COUNT];
    bool has_flows;
} OpFacts;

enum {
    OP_CONTAINS = 1 << 0, // its FLOPs and bytes are those of the ops inside it
    OP_WAITS = 1 << 1,
    OP_STARTS = 1 << 2,
    OP_COLLECTIVE = 1 << 3,
    OP_FEEDS = 1 << 4,
    OP_CUSTOM = 1 << 5,
    OP_UNNAMED = 1 << 6,
    OP_WITHOUT_FLOWS = 1 << 7, // so all its bytes count as HBM's
    OP_SENDS = 1 << 8,         // or receives: a collective between slices, or a callback to the host
};

// One op of one program, on all devices.
typedef struct {
    double self_ps, runs, total_flops;
    unsigned traits;
    int name, group, category, source, frames, scope, expression; // texts
    double flops, flows[FLOW_COUNT], output_bytes, padded_bytes;  // of one run
} TraceOp;

// The runs of one program, or the job's own steps.
typedef struct {
    int name;
    int64_t runs, stride;
    double total_ps;
    Interval first, last;
    float *seconds; // of every `stride`th run
    int kept;
} StepRuns;

typedef struct {
    Interval time;
    int64_t skew; // to add for the host's clock
} IdleGap;

typedef struct OpSweep OpSweep;

// One device. Its times are the device's own, moved once to start where the host's clock has them.
typedef struct {
    int host, index;
    OpSweep *sweep; // while it is read
    bool has_skew;
    int64_t skew;
    StepRuns marked, *programs;
    int program_count;
    HashIndex program_index;
    Interval program_edges, *drops;
    int drop_count;
    bool drops_unplaced, disordered;
    double flops;
    int kept_runs;        // of all its cadences
    size_t counted_bytes; // its part of the tally's `lane_bytes`

    // Once it is finished.
    Interval span;
    int64_t busy_ps, waiting_ps, unknown_ps;
    int64_t bin_counts[PROFILE_GAP_BINS], bins_ps[PROFILE_GAP_BINS];
    IdleGap *gaps; // the longest first
    int gap_count;
    int64_t (*slots)[2]; // busy and waiting, from the span's start
    int slot_shift;
    double step_s, steps;
    int step_name;
    int64_t work_start; // what comes before the first step is start-up
    double startup_idle_ps, stalled_by_compiling_ps, blamed_ps[ACTIVITY_COUNT];
    ProfileGap longest[PROFILE_LONGEST_GAPS];
} CoreOps;
#define CORE_SLOTS 2048

typedef struct {
    int text;
    HostActivity activity;
    bool loads_ahead;
} HostEventName;

typedef struct {
    Interval time;
    int name, thread;
} HostEvent;

// The host's long events in the file being read.
typedef struct {
    HostEventName *names;
    HostEvent *events;
    int name_count, event_count;
    HashIndex name_index, dispatchers;
    int64_t shortest_ps;
    bool whole; // the file was read to the last of them
} HostEvents;

typedef struct {
    Profile *profile;
    TextPool texts;
    TraceOp *ops;
    CoreOps **cores;
    int *hosts; // texts; the last is of the file being read
    int op_count, core_count, host_count;
    HashIndex op_index;
    HostEvents host_events;
    int64_t file_bytes;              // on disk, of the files so far
    size_t core_bytes, reader_bytes; // the memory that the lanes hold, and the tables of the file's reader
    int64_t epoch_ns;
    double peak_tflops, peak_flows[FLOW_COUNT]; // bytes a second; 0 where not known
    bool any_host_events, any_tpu, any_sparse_core, any_gpu, past_limit, spoilt;
    bool any_costs;                // some op has FLOPs or bytes, so that 0 for another is a figure
    bool host_events_lost, joined; // `joined`: another trace follows in the file
    int64_t misplaced;             // events left out for their times
} TraceTally;

// xplane.c, trace_json.c: each takes a tape at its start, and leaves any fault in it.
bool xplane_recognises(const TraceInput *file);
void xplane_read(TraceTally *tally, TraceInput *file, const char *path);
bool trace_json_recognises(const TraceInput *file);
void trace_json_read(TraceTally *tally, TraceInput *file, const char *path);

// tally.c
typedef enum { PLANE_OTHER, PLANE_TPU, PLANE_HOST } PlaneKind;
typedef enum { LINE_OTHER, LINE_OPS, LINE_PROGRAMS, LINE_STEPS } TraceLineKind;
// Sets `lane` for a TPU's.
PlaneKind tally_plane(TraceTally *tally, const char *name, CoreOps **core);
TraceLineKind tally_line_kind(const char *name);
// A timestamp in picoseconds, less the first one seen if it counts from 1970. Out of range it is TIME_LIMIT_PS.
int64_t tally_time(TraceTally *tally, int64_t timestamp_ns);
// Whether the times are in range. If not, the event counts as left out.
bool tally_accepts(TraceTally *tally, const TraceTime *when);
// Whether the memory kept so far is within the limit. If not, the trace will be refused.
bool tally_has_room(TraceTally *tally);
int tally_text(TraceTally *tally, const char *text, size_t limit);
void tally_end_file(TraceTally *tally);
void tally_free(TraceTally *tally);

// ops.c: gives its place in `ops`.
int ops_add(TraceTally *tally, const OpFacts *facts);
int ops_unnamed(TraceTally *tally);

// lane.c
Interval core_place(CoreOps *core, const TraceTime *when);
// `flops` is NaN unless the event has its own.
void core_add_op(TraceTally *tally, CoreOps *core, int op, const TraceTime *when, double flops);
void core_add_drop(TraceTally *tally, CoreOps *core, const TraceTime *when);
// Brings the tally's count of the lane's memory up to date, after it has grown or shrunk.
void core_count_memory(TraceTally *tally, CoreOps *core);
// Ends the sweep, whose memory is then free.
void core_end_sweep(TraceTally *tally, CoreOps *core);
// Then takes the dropped time out of its gaps.
void core_finish(TraceTally *tally, CoreOps *core);
void core_free(CoreOps *core);

// steps.c: `name` is a text, or 0 for a step that the job marked.
void steps_add(TraceTally *tally, CoreOps *core, int name, const TraceTime *when);
void steps_finish(const TraceTally *tally, CoreOps *core);
void steps_free(CoreOps *core);

// host.c
int host_events_add_name(TraceTally *tally, const char *name);
void host_events_add_thread(TraceTally *tally, const char *name);
void host_events_add(TraceTally *tally, int thread, int name, const TraceTime *when);
void host_events_free(HostEvents *log);
// blame.c: says what the host did in the gaps of its lanes.
void blame_gaps(TraceTally *tally, CoreOps **cores, int count);

// shares.c
typedef struct {
    double ps, runs, flops, flows[FLOW_COUNT], output_bytes, padded_bytes;
    double waiting_ps, moving_ps, collective_ps, feeding_ps, sending_ps, unknown_ps, unnamed_ps, sourced_ps,
        flowless_ps;
    double impossible_flops; // of custom calls that claim more than the peak
} OpTotals;
// Lists the ops, categories and sources, and gives their sum.
OpTotals shares_list(const TraceTally *tally);
// Whether the trace says which memory the bytes are in. If not, they are only the most that HBM can have moved.
bool shares_know_memories(const OpTotals *work);
// Which of compute and the memories is nearest its peak.
Bound shares_bound(const TraceTally *tally, const OpTotals *work);

// figures.c
void figures_fill(TraceTally *tally, const Generation *generation);

// files.c: the files of the newest run under a folder, one a host. Free each, and the list.
char **newest_run_files(const char *folder, int *count);
// The length of a trace's path without its ending, or -1 for another name.
int trace_stem_length(const char *path);
