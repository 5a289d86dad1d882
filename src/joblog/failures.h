// Works out from a log's errors what went wrong first, and whether its writer is the cause or a victim. A dying job
// prints many errors, and most of them only follow from the first.
#pragma once

#include "traceback.h"

// Zeroed memory has read nothing.
typedef struct {
    bool busy; // there is something in the members below, so that each line matters

    // Of these, only the members from `cause` to `line` are used.
    LogFailure said;    // by the signatures on the line that is being read
    LogFailure traced;  // by the traceback that is open, so far
    LogFailure settled; // by all the errors before
    bool said_in_passing, begins_traceback;
    int quiet_lines; // since the last error
    Traceback traceback;
    bool settled_is_traced; // the error that has settled is a traceback's
    bool is_chained;        // the traceback that is open, or the next, belongs with the one before
    bool in_crashed_thread;

    LogFailure names; // only its members from `naming` to `at_exit` are used
    bool collects_tasks, in_task_list;

    bool coordinates, given_notice;
    double notice_s; // when the first step after it came, on the records' clock
} FailureReader;

// Takes an event of a line that is no progress.
void failures_take(FailureReader *reader, const LineEvent *event);
// Ends a line, once its events have been taken. `has_ending` says that the log still ends in a failure.
void failures_end_line(FailureReader *reader, const Line *line, bool has_ending, LogFailure *failure);
void failures_progress(FailureReader *reader, double elapsed_s);
