// Finds and reads one job's output on a thread of its own. Nobody waits for that thread, since a file on a hung mount
// blocks for good. The collector calls these functions, and only ever copies what the thread has learnt.
#pragma once

#include "log_state.h"
#include "target.h"

typedef struct LogReader LogReader;

// What a reader has learnt so far.
typedef struct {
    Job job;        // its kind, figures and log facts, and for a job without chips also its process
    bool looked;    // the first search is done
    bool reading;   // some file or pane is being read
    bool has_named; // the file of --log is this job's
    bool gone;      // the process of a job without chips has ended
    bool drained;   // nothing more will come
    char page[96];  // the URL of the job's own metrics page, or empty
} LogSummary;

// Returns NULL if no thread can be started.
LogReader *log_reader_start(const LogTarget *target);
// Gives the reader a changed target, as when the job has new processes.
void log_reader_update(LogReader *reader, const LogTarget *target);
// Makes the reader look now. A reader that has an open log expects this once a window.
void log_reader_prompt(LogReader *reader);
// Copies what the reader has learnt. Unless `events` is NULL, it also moves the new events there.
void log_reader_summary(LogReader *reader, LogSummary *summary, TimedEvents *events);
// Copies the last lines that the reader has read.
void log_reader_lines(LogReader *reader, OutputLines *lines);
// Makes the reader look now, and count the next change of its lines as news.
void log_reader_await_lines(LogReader *reader);
// Forgets a page that has refused a connection, so that the job must be seen to listen before it is called again.
void log_reader_doubt_page(LogReader *reader);
// Makes the reader read what is left and stop, because the job has ended or, with `job_goes_on`, tputop is ending.
void log_reader_drain(LogReader *reader, bool job_goes_on);
// Gives the reader up without waiting for its thread. It may be NULL.
void log_reader_release(LogReader *reader);
// Whether the change from one summary's job to the next must be shown at once.
bool log_reader_is_news(const Job *before, const Job *now);
// A descriptor that becomes readable when a reader has such news. The first call must come before any reader starts.
int log_reader_news_fd(void);
