// Makes samples from the sources: this host, a pod, a Prometheus server or the simulator. It all happens on the
// caller's thread.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "model/sample.h"
#include "model/wants.h"
#include "net/http.h"
#include "source/workers.h"

#define SOURCE_CHOICE_LIMIT 16
// As `mxu_interval_ms`, it says never to call the agent.
#define MXU_INTERVAL_OFF (-1)

// One --source KIND=ADDRESS.
typedef struct {
    SourceKind kind;
    const char *address;
} SourceChoice;

typedef struct {
    SourceChoice choices[SOURCE_CHOICE_LIMIT];
    int choice_count;
    bool off[SOURCE_KIND_COUNT]; // the kinds that are not looked for
    const char *sysroot, *selector, *demo;
    const char *profiler;    // an address, "off" or NULL. No sampler calls it
    int64_t mxu_interval_ms; // 0 for the safe pace
    int64_t interval_ms;     // between the snapshots that anyone looks at
    bool pod;
    HostList hosts;
    RemoteOptions remote;
    bool job_starting;           // tputop has just launched the job.
    int command_pid;             // of the command that it has launched
    const char *command_program; // the first word of that command, or NULL
    int kernel_pid;              // of the notebook whose cell stands for such a command
    const char *log;             // the job's output, as the user names it, or NULL
    bool log_off;
    bool keeps_lines;             // there is a screen that may ask for the last lines of a job
    bool recalls_past;            // remote workers are asked for what their histories hold
    bool raw;                     // Every metric on offer goes into the hosts' series, by name at least.
    const char *const *raw_names; // those to read in full
    int raw_name_count;
} SourceOptions;

// The folder that stands before /proc, /sys and /tmp, or "".
static inline const char *sampler_root(const SourceOptions *options) {
    return options->sysroot ? options->sysroot : "";
}

typedef struct Sampler Sampler;

typedef enum {
    READINESS_STARTING, // some source has neither answered nor met its first deadline
    READINESS_POLLING,  // an answer that belongs in this tick's sample is on its way
    READINESS_SETTLED,
} Readiness;

// The options and `http` must outlive it.
Sampler *sampler_open(const SourceOptions *options, Http *http, Error *error);
// Starts the polls that are due. Readings are stamped with the latest tick's time.
void sampler_tick(Sampler *sampler, int64_t at_ms, Wants wants);
// Does what waits on a timer or on another answer. Returns when it next has to, on the steady clock.
int64_t sampler_step(Sampler *sampler);
// A call that is due this soon after a tick shares its wake-up, its sample and its frame.
#define WITH_TICK_MS 60
// The next tick that can bring news, on the run's clock, unless something ends the wait for HTTP sooner. It is 0 if any
// tick can.
int64_t sampler_calm_until(const Sampler *sampler);
Readiness sampler_readiness(const Sampler *sampler);
// Gives the next sample from before `now_ms`, its time set, while there is history to fill in.
bool sampler_backfill(Sampler *sampler, int64_t now_ms, Sample *sample);
// Sets a sample's hosts and scope to what is known as of the latest tick.
void sampler_fill(Sampler *sampler, Sample *sample);
// Gives the last lines of a job's output. While they are being asked for, that output is read at each tick.
void sampler_lines(Sampler *sampler, OutputRequest request, OutputLines *lines);
// A number that tells this machine's slice from others. It is 0 if that is not known, or if its job spans several.
uint32_t sampler_slice_key(const Sampler *sampler);
// Call it when the run ends. It waits a moment, so that the next sample has the last of each job's output, and returns
// whether that holds a new step.
bool sampler_finish(Sampler *sampler, bool command_ended);
// `http` must have been freed first, so that no handler can run any more.
void sampler_close(Sampler *sampler);

// These check what a user typed, before anything is opened.
bool sampler_check_choice(SourceKind kind, const char *address, Error *error);
bool sampler_check_log(const char *path, Error *error);
bool sampler_check_selector(const char *selector, Error *error);
// Adds hosts from a list or from @FILE, as people type them.
bool hostlist_add(HostList *list, const char *typed, Error *error);
void hostlist_free(HostList *list);
bool demo_exists(const char *scenario);
// Appends the scenarios, for people to read.
void demo_list(Buf *out);
