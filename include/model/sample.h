// A raw sample: all that was known at one instant. Sources, the simulator and recordings make them.
// Times in `_ms` fields are on the run's own clock, unless they say wall.
#pragma once

#include "base/text.h"
#include "model/capacity.h"
#include "model/cause.h"
#include "model/event.h"
#include "model/family.h"
#include "model/figure.h"
#include "model/generation.h"
#include "model/job_settings.h"
#include "model/notices.h"
#include "model/stack_place.h"

#define HOST_LIMIT 4096
#define HOST_DEVICE_LIMIT 1024
#define SAMPLE_DEVICE_LIMIT 65536
#define HOST_NAME_SIZE 264
#define RUN_NAME_SIZE 64
// A job's environment can give its run a name.
#define RUN_NAME_VARIABLE "TPUTOP_RUN_NAME"
#define SCRIPT_SIZE 48
// A host that is no part of a slice can number its devices up to this, even where fewer are seen.
#define HOST_DEVICE_IDS 8

typedef enum {
    SOURCE_NONE,
    SOURCE_RUNTIME,
    SOURCE_AGENT,
    SOURCE_SCRAPE,
    SOURCE_PROMQL,
    SOURCE_CLOUD,
    SOURCE_SERVER, // a model server's page, which says nothing of the host
    SOURCE_IMPORT, // a CSV file
    SOURCE_REMOTE, // the link to a worker on which another tputop reads all the other sources
    SOURCE_KIND_COUNT
} SourceKind;
extern const char *const SOURCE_KINDS[SOURCE_KIND_COUNT];

// How the last poll went.
typedef enum {
    HEALTH_WAITING, // none yet
    HEALTH_OK,
    HEALTH_REFUSED,
    HEALTH_TIMEOUT,
    HEALTH_UNREACHABLE, // no such name, or no route
    HEALTH_ERROR,
    HEALTH_COUNT
} Health;
extern const char *const HEALTH_NAMES[HEALTH_COUNT];

// How far the search for the devices' owners can be trusted.
typedef enum { SCAN_NONE, SCAN_PENDING, SCAN_PARTIAL, SCAN_CONTAINER, SCAN_COMPLETE, SCAN_KIND_COUNT } OwnerScan;
extern const char *const SCAN_NAMES[SCAN_KIND_COUNT];

// How a TPU was made, which decides how to stop paying for it.
typedef enum {
    PLATFORM_UNKNOWN,
    PLATFORM_GKE,
    PLATFORM_KAGGLE,
    PLATFORM_COLAB,
    PLATFORM_SLICE,   // of several hosts, outside GKE
    PLATFORM_TPU_API, // with no sign of other hosts
    PLATFORM_COUNT
} Platform;

// One place that a host's figures come from, and how its last poll went.
typedef struct {
    SourceKind kind;
    Health health;
    int64_t answered_ms; // its last good answer, or 0
    char address[HOST_NAME_SIZE];
    char error[200];
    int job; // the id of the job that it speaks for, or 0 where that is not known
} Source;

typedef enum { JOB_UNKNOWN, JOB_TRAINING, JOB_SERVING, JOB_KIND_COUNT } JobKind;
extern const char *const JOB_KINDS[JOB_KIND_COUNT];

// How a job's output is reached, or why it is not.
typedef enum {
    OUTPUT_UNSOUGHT,
    OUTPUT_OFF,
    OUTPUT_FILE,
    OUTPUT_TEE, // a file behind a pipe
    OUTPUT_TMUX,
    OUTPUT_RELAY, // the copy that `tputop record` keeps of its command's terminal
    OUTPUT_PIPE,  // from here on it cannot be read
    OUTPUT_TERMINAL,
    OUTPUT_DISCARDED,
    OUTPUT_DENIED,
    OUTPUT_SHARED, // with another job
    OUTPUT_COUNT
} Output;
extern const char *const OUTPUT_NAMES[OUTPUT_COUNT];

// What a job's output says, beside its figures. It holds none of its text, which may be secret.
typedef struct {
    Output output;
    char format[32];               // the name of the one that reads its progress, or ""
    char given_up[32];             // the name of one with a pattern that backtracks too much to be tried, or ""
    int64_t lines, progress_lines; // that have been read, and that told of progress. They are not recorded
    bool skipping;                 // it prints too fast for all of it to be read
    bool on_cpu, found_in_use;
    bool done;        // it says that training is over, in full or early
    EventKind ending; // the trouble that it ends in so far, or EVENT_UNKNOWN
    Value ending_wall_s;
    Value asked_bytes, available_bytes; // where it ran out of memory
    int signal;                         // that its log says it got, or 0
    int holder_pid;                     // where the TPU was in use, or 0
    LogFailure failure;
} OutputFacts;

// How a wrapped command runs a job, which decides what its status says of the job.
typedef enum {
    LAUNCH_UNKNOWN,
    LAUNCH_DIRECT,     // the job is the command itself
    LAUNCH_SHELL,      // a shell stands between them
    LAUNCH_BACKGROUND, // the command has ended, and left the job running
    LAUNCH_COUNT
} Launch;
extern const char *const LAUNCH_NAMES[LAUNCH_COUNT];

// A job is the processes that hold some devices, with their descendants. A job that is known only by its output has no
// devices.
typedef struct {
    int id;  // above 0. It tells the job from the host's others, and stays while the job does
    int pid; // or 0 where it cannot be seen
    char user[36], name[32];
    char script[SCRIPT_SIZE];     // the file or the module that its interpreter runs, without a folder; or ""
    char run_name[RUN_NAME_SIZE]; // as its user gave it, or ""
    char settings[JOB_SETTINGS_SIZE];
    JobKind kind;
    char framework[24], framework_version[24];
    char error[200]; // what its runtime reports of the slice
    bool orphaned;   // its holders are workers whose parent has gone
    bool stopped;    // by a signal, as with Ctrl-Z
    bool wrapped;    // it is the command that this tputop runs, or descends from it
    Launch launch;
    Value started_wall_s;
    OutputFacts log;
    StackPlace stack; // only while a pod's workers are compared
    Value figures[JOB_FIGURE_COUNT];
    int track; // set only in a model's own sample: one more than its place among the model's jobs
} Job;

// A process that holds a device.
typedef struct {
    int pid, job;
    char user[36];
    char name[32];
    char command[400];      // with its arguments, so it is only for the interactive screen
    char safe_command[120]; // without them
    char libtpu[40];
    bool wrapped;         // it descends from the command that this tputop runs
    bool local_addresses; // it has TPU_PROCESS_ADDRESSES=local
    Value started_wall_s, threads, memory_mib;
    Value cpu_pct, busiest_thread_pct; // of one core
    Value loaders, loader_cpu_pct;     // the number of its descendants, and their CPU
} Process;

// One core, as a framework sees it. A chip has one or two.
typedef struct {
    int chip;
    int pid;      // of its owner, or 0 when none is seen
    int job;      // the id of its job, or 0
    bool unowned; // the driver says that no process holds it
    Value runtime_id, numa_node;
    char pci[16], node[24];
    Value figures[FIGURE_COUNT];
} Device;

// Where a host's readings of one figure came from, and when.
typedef struct {
    SourceKind kind;
    int64_t read_ms;
} FigureOrigin;

// What the other workers of a slice do.
typedef enum { PEERS_UNKNOWN, PEERS_NONE, PEERS_ALIVE, PEERS_REFUSE } Peers;

// Further signs that a host is in use. Only a hook that acts on an unused TPU needs them, so they are not recorded.
typedef struct {
    int64_t checked_ms; // owners, CPU, traffic and peers have all been looked at since
    int openings;       // grows when a device node is opened or closed
    bool nodes_watched; // without this, `openings` never grows
    bool command_runs;  // a command that tputop wraps is running
    Peers peers;
    Value cpu_pct; // of one core, for all processes
} UsageSigns;

// One machine, with its devices, jobs and sources.
typedef struct {
    Device *devices;
    Source *sources;
    Process *processes;
    Job *jobs;
    Event *events; // learnt of since the sample before
    int device_count, source_count, process_count, job_count, event_count;
    Capacity *capacities;
    int capacity_count;
    SeriesList series;

    bool unchanged; // since the sample before; a hint that saves work, never needed
    char name[HOST_NAME_SIZE];
    char accelerator[8];
    bool accelerator_inferred; // from the size of its HBM
    bool chips_stated;         // a log says which chip each device is on
    bool placement_inferred;   // the job has some of the devices, and nothing says which
    bool slice_worker;
    int slice_size;   // the number of workers in its slice, or in all its job's slices; 0 where that is not known
    bool jobs_listed; // else the model takes the host for one job
    int loader_job;   // the id of the job whose Grain or Orbax reports, or 0 where that is not known
    OwnerScan scan;
    Platform platform;
    Value worker; // its index in the slice's own list, as gcloud's --worker takes it
    VmNotices vm;
    UsageSigns watch;
    int job;                                   // changes when any job starts, ends or restarts
    char framework[24], framework_version[24]; // of its first job
    char mxu_note[160];                        // why MXU is missing
    char slice_error[200];                     // where jobs are not listed
    FigureOrigin origins[FIGURE_COUNT];
    Value signals[SIGNAL_COUNT];
} Host;

// What a sample's hosts have to do with each other.
typedef enum {
    SCOPE_HOST,  // this machine, or a log
    SCOPE_POD,   // workers of one job
    SCOPE_FLEET, // hosts that may have nothing to do with each other
    SCOPE_COUNT
} Scope;
extern const char *const SCOPE_NAMES[SCOPE_COUNT];

// How far a sample's times can be trusted. All but the first are for a job's log that is read alone.
typedef enum {
    TIMING_WATCHED, // by tputop's own clock
    TIMING_DATED,   // by the log's time stamps
    TIMING_CLOCKED, // by time stamps that lack the year or the day
    TIMING_ELAPSED, // only the time between two samples is known
    TIMING_ORDER,   // only the order of the samples is known
    TIMING_COUNT
} Timing;

// What the user says of the whole job, where its output does not.
typedef struct {
    Value tokens_per_step, flops_per_step, total_steps;
} StatedFigures;

typedef struct {
    Host *hosts;
    int host_count;

    int64_t at_ms, wall_ms;
    int interval_ms; // between samples; it defines a hole
    Scope scope;
    Timing timing;
    bool simulated;
    bool new_run;        // another tputop took the sample before it, so a hole lies between them, however short
    bool numbers_repeat; // set only in a model's own sample: two hosts have one `worker`, as in a multislice job
    StatedFigures stated;
    Value command_s, command_status; // of a wrapped command, once it has ended
} Sample;

// These make deep copies, and reuse the memory that `to` already has.
void sample_copy(Sample *to, const Sample *from);
void host_copy(Host *to, const Host *from);
// Empties a host, and keeps its memory.
void host_reset(Host *host);
void sample_resize(Sample *sample, int host_count);
void sample_free(Sample *sample);
void host_free(Host *host);

// Whether a gap between two samples is too long for a reading to hold across it.
bool sample_is_hole(int64_t gap_ms, int interval_ms);

// Whether a VM or a job has notice that it is about to be stopped, so that what is not stored soon may be lost.
bool sample_has_notice(const Sample *sample);

int host_chip_count(const Host *host);
// Whether host_chip_count is a fact. If not, it takes each device for a chip, which is twice too many on v2, v3 and 7x.
bool host_tells_chips(const Host *host);
// The first source of that kind, or NULL.
const Source *host_source(const Host *host, SourceKind kind);
// Whether the link to a remote worker is down, so that nothing in the sample says what runs there.
bool host_is_out_of_sight(const Host *host);
// The process with this pid, or NULL.
const Process *host_process(const Host *host, int pid);
// The job with this id, or NULL.
const Job *host_job(const Host *host, int id);
// How many of its jobs have devices.
int host_holding_jobs(const Host *host);
// The runtime that speaks for a job, else one that is no other job's, else NULL.
const Source *host_runtime(const Host *host, int job);
// Whether the signals of Grain and Orbax are this job's.
bool host_loader_is_of(const Host *host, int job);
// Whether any figure of a device or a job differs, for hosts with as many of each.
bool host_figures_differ(const Host *a, const Host *b);
// Whether any device has a good reading of the figure.
bool host_has(const Host *host, Figure figure);
// The mean of the good readings, or NaN.
double host_mean(const Host *host, Figure figure);
// Gives a host without PCI ids its generation, and its devices their chips.
void host_set_generation(Host *host, const Generation *generation, bool inferred);

// The share of a device's HBM that is in use.
Value device_hbm_pct(const Device *device);
