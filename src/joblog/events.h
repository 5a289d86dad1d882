// What a log says has happened, and whether it ends in a failure.
#pragma once

#include "joblog/joblog.h"

// Who reports compilations. Each reports them all, so only one is listened to.
typedef enum { COMPILER_NONE, COMPILER_TORCH_XLA, COMPILER_JAX, COMPILER_LIBTPU, COMPILER_TENSORFLOW } Compiler;

enum {
    PATTERN_FATAL = 1 << 0, // the job is unlikely to go on
    PATTERN_WHOLE_LINE = 1 << 1,
    PATTERN_HARMLESS = 1 << 2,   // no event: the traceback that follows is one that Python ignored
    PATTERN_GLOG_FATAL = 1 << 3, // only in a line of that severity
    PATTERN_DONE = 1 << 4,       // no event: training is over
};

typedef struct {
    const char *mark;
    EventKind kind;
    unsigned flags;
    // Takes numbers from the line. `after` is the end of the mark. False if it is no such event after all.
    bool (*read)(const char *after, LogEvent *event);
    const char *needs; // phrases between bars, of which the line must have one
    const char *lacks; // the same, of which it must have none
    Compiler compiler;
    int signal;
} Pattern;

extern const Pattern PATTERNS[];
extern const int PATTERN_COUNT;

// Zeroed memory has seen none.
typedef struct {
    LogFacts facts;
    Compiler compiler;
    bool repeats[EVENT_KIND_COUNT]; // there has been one since the last progress
    int ending_stream;
    int64_t since_ending;   // lines of that stream
    int64_t harmless_until; // a line's number
} Events;

LogEvent event_of(EventKind kind);
// False if the line is not an event after all.
bool pattern_read(const Pattern *pattern, const char *line, const char *start, const char *end, LogEvent *event);

// Returns false for one that was told before. `pattern` may be NULL.
bool events_add(Events *events, const LogEvent *event, const Pattern *pattern, int stream);
void events_line(Events *events, int stream);
void events_progress(Events *events);
