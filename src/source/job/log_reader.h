// Finds and reads one job's output on a thread that nobody waits for, as a file on a hung mount blocks for good.
#pragma once

#include "log_state.h"
#include "route.h"

typedef struct LogReader LogReader;

// What a reader has learnt so far.
typedef struct {
    Job job;      // its kind, `told` and stated figures; and who it is, for one that holds no chip
    bool looked;  // for the first time
    bool reading; // it has something open
    bool has_named;
    bool gone;     // the process of one that holds no chip has ended
    bool drained;  // nothing more will come
    char page[96]; // the URL of the job's own metrics page
} LogSummary;

// NULL when no thread can be started.
LogReader *log_reader_start(const LogTarget *target);
// For a job whose processes have changed.
void log_reader_update(LogReader *reader, const LogTarget *target);
// Has it look now. One that has an open log expects this once a window.
void log_reader_prompt(LogReader *reader);
// Moves the events that have not been taken yet into `events`, unless that is NULL.
void log_reader_summary(LogReader *reader, LogSummary *summary, TimedEvents *events);
// The page has refused a connection, so the job must be seen to listen before it is called again.
void log_reader_doubt_page(LogReader *reader);
// The job or the run has ended: reads what is left.
void log_reader_drain(LogReader *reader, bool job_goes_on);
void log_reader_release(LogReader *reader);
// Whether the change from one account to the next must be shown at once.
bool log_reader_is_news(const Job *was, const Job *is);
// Readers write to it when they have such news. The first call must come before any reader starts.
int log_reader_news_fd(void);
