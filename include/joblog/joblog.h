// Turns the bytes of a job's output into steps and events. It does no I/O, its memory is flat, and none of the log's
// text comes out again. A number that is not known is NaN, and a wall time that is not known is 0.
#pragma once

#include "joblog/line_event.h"
#include "model/generation.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JOBLOG_STREAMS 8       // streams are numbered from 0
#define JOBLOG_LINE_LIMIT 4096 // the rest of a longer line is not read

typedef struct JobLog JobLog;

typedef enum { LOG_KIND_UNKNOWN, LOG_TRAINING, LOG_SERVING } LogKind;

// As printed. Where `covers` is unknown, the rate can be shown and compared, but gives no cost and no MFU.
typedef struct {
    double per_s;
    Coverage covers;
} LogRate;

// What a server says of the last few seconds, summed over its engines.
typedef struct {
    double prompt_tokens_per_s, output_tokens_per_s, running, waiting, kv_cache_pct;
} LogServing;

// One report of progress, which may cover many steps. A step comes again only with a figure that it lacked.
typedef struct {
    LogKind kind;
    int64_t wall_ms;  // by its stamp, else by its arrival
    double elapsed_s; // since the first record, by the log's stamps or timings. Never falls
    double step;      // over the whole run. Falls only where a new run begins
    double step_s;    // NaN also for the first few and for steps that are not typical
    bool has_loss;
    double loss;
    LogRate tokens, examples, tflops;
    LogServing serving;
} LogRecord;

typedef struct {
    EventKind kind;
    int64_t wall_ms;  // when it was logged, which for a compilation is its end
    double elapsed_s; // on the records' clock
    double seconds;   // how long it took
    double step;      // where the line names one
    bool after_steps; // steps had begun
    // Out of memory. At compile time, what the program needs and what the device has; else one buffer and what is free.
    double asked_bytes, available_bytes;
    int holder_pid; // of a TPU in use, or 0
    int signal;     // that ended it, or 0
} LogEvent;

// Any function may be NULL. They are called from the functions below that take a log that is not const.
typedef struct {
    void (*record)(void *context, const LogRecord *record);
    void (*event)(void *context, const LogEvent *event);
    void *context;
    // Hears of each line that a format has read, or that the fallback has believed.
    void (*line)(void *context, const LineEvent *event);
    // Hears that the job says it starts, or restores the checkpoint of `event->step`, before anything follows from it.
    void (*start)(void *context, const LogEvent *event);
} LogListener;

typedef enum {
    LOG_RECENT, // the last records; of a server, its last
    LOG_WHOLE,  // the last run in the log; of a server, medians of the time with requests
} LogSpan;

typedef struct {
    LogKind kind;
    const char *format; // the one that gives the step, or else the loss; NULL where the fallback does
    bool guessed;       // the step or the loss is a guess
    bool from_one;      // its steps count from 1, so the last one is the total itself
    bool overruled;     // the clocks contradict the step time that it states, and theirs is given
    double eval_loss, reward, checkpoint_step;
    double first_step, restored_step; // since the job last began: the first that it logged, and the one it began from
    double save_s;                    // for which its last save blocked it
    double step, total_steps;
    double step_s;                    // the median, without the first few
    double wall_step_s;               // the mean, with evaluations and saves
    bool has_loss;                    // then `loss` may be NaN or infinite
    double loss, best_loss;           // the last training loss, and the lowest
    LogRate tokens, examples, tflops; // medians that go with `step_s`
    LogServing serving;
    int64_t records;       // a count that only grows, so a change means progress
    int64_t last_wall_ms;  // of the last record
    double longest_gap_s;  // between two records
    double steps_a_record; // between the last two
    double elapsed_s;      // of the last record
    int devices;           // JAX devices of the whole job, or 0
    const Generation *generation;
} LogProgress;

typedef struct {
    int64_t counts[EVENT_KIND_COUNT];
    LogEvent last[EVENT_KIND_COUNT]; // where the count is not 0
    const char *given_up_format;     // one with a pattern that backtracked too often to be tried any more, or NULL
    int64_t lines, skipped;          // read; bytes passed over
    int64_t progress_lines;          // of those read, the ones that told of progress
    bool day_first;                  // its dates have shown themselves to be so, perhaps only after some were read
    bool done;                       // it has said that training is over, and no progress has followed
    // The failure that no progress has followed, or NULL: out of memory, TPU in use, NaN loss, a signal or an error.
    // Only the job's end proves that it was fatal.
    const LogEvent *ending;
    LogFailure failure; // what more the log says of it
} LogFacts;

// `listener` is copied, and may be NULL.
JobLog *joblog_new(const LogListener *listener);
void joblog_free(JobLog *log);

// When the log last changed. It gives stamps their year. Stamps are local time.
void joblog_hint_time(JobLog *log, int64_t wall_ms);
// Dates such as 02/03 have their day first.
void joblog_hint_day_first(JobLog *log);
// From the job's arguments. A total that the log states wins.
void joblog_hint_total_steps(JobLog *log, double steps);

// Any piece of one stream. `arrival_ms` is the wall time at which it was written, or 0 for a backlog.
void joblog_feed(JobLog *log, int stream, const void *bytes, size_t length, int64_t arrival_ms);
// Says where in its file the stream's next byte stands, or with -1 that it has no file to look lines up in. Lines have
// numbers only while all the file's bytes have been fed.
void joblog_locate(JobLog *log, int stream, int64_t offset);
// The stream has no more for now: reads its unfinished last line, if that is a whole frame of a progress bar.
void joblog_pause(JobLog *log, int stream);
// Bytes were passed over, so what comes next begins in the middle of a line.
void joblog_skip(JobLog *log, int stream, int64_t bytes);
// The stream was truncated or replaced. What is known stays, until the steps show that a new run has begun.
void joblog_restart(JobLog *log, int stream);
// Reads the stream's unfinished last line. Feeding may go on.
void joblog_end(JobLog *log, int stream);

// Both are cheap. The facts belong to the log, and change as it is fed.
LogProgress joblog_progress(const JobLog *log, LogSpan span);
const LogFacts *joblog_facts(const JobLog *log);
