// A rule of a format: a pattern for one kind of line, and what its captures mean.
#pragma once

#include "joblog/formats.h"
#include "joblog/line_event.h"
#include "phrases.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define CAPTURE_LIMIT 32

// What a capture can be, beside one of the numbers in `LineFigure`.
enum {
    CAPTURE_PAIRS = SAID_COUNT, // keys with values, for the key rules
    CAPTURE_CLOSED,             // the end of a bar's frame, which shows it to be whole
    CAPTURE_GENERATION,
    CAPTURE_IGNORE, // a number that no later key rule may take
    CAPTURE_SKIP,   // the start of a line, which no later key rule sees
    CAPTURE_TASKS,  // the first of those in `TaskNumber`
    CAPTURE_KIND_COUNT = CAPTURE_TASKS + TASK_NUMBER_COUNT
};

typedef struct {
    pcre2_code *code;
    int count;
    struct {
        int group, meaning;
    } captures[CAPTURE_LIMIT];
} CompiledPattern;

typedef struct {
    const LogFormat *format;
    int number; // in its file, from 1
    char *pattern;
    CompiledPattern *_Atomic compiled; // NULL until it is first used, since most rules never are
    LogLineKind kind;
    unsigned flags;
    Coverage covers;
    BarRole role;
    EventKind failure;
    int signal;
    Signature signature;
    LineFigure scaled; // the capture that `scale` multiplies, or SAID_COUNT
    double scale;
} LineRule;

// The rules of all formats, in the order in which they are tried.
typedef struct {
    LineRule *items[RULE_LIMIT];
    int count;
    Phrases phrases;   // which of them a line may fit
    RuleSet unphrased; // those that every line is tried with
} Rulebook;

// Loads the built-in formats if nothing has yet.
const Rulebook *rulebook(void);
// NULL for a pattern that has a fault, which `error` then names.
const CompiledPattern *rule_compile(LineRule *rule, Error *error);
// Tries the rule from `from` on. Returns what pcre2_match does.
int rule_match(LineRule *rule, const char *text, size_t length, size_t from, pcre2_match_data *match);
// An event of the rule's kind, with no number yet.
void rule_begin_event(const LineRule *rule, LineEvent *event);
// Reads a capture's number into the event. An impossible one is left out.
void rule_read_value(const LineRule *rule, LineFigure figure, const char *text, LineEvent *event);
// Does the same for the number of a task.
void rule_read_task(TaskNumber which, const char *text, LineEvent *event);
// The meaning of a capture's name, or -1.
int capture_meaning(const char *name);
