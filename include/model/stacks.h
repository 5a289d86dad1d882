// Where the thread that runs a job's Python was seen, over many samples of its stack. Every text is printable.
#pragma once

#include "model/finding.h"
#include "model/stack_place.h"

#define STACKS_LINES 8
#define STACK_CALLS 10

// Where a stack shows several activities, the first in this list counts. So a copy to the host that a save makes is
// part of the save.
typedef enum {
    STACK_SAVE,
    STACK_COMPILE,
    STACK_LOADER,
    STACK_TO_HOST,
    STACK_WAIT,
    STACK_TO_DEVICE,
    STACK_DISPATCH,
    STACK_LOGGING,
    STACK_OTHER,
    STACK_COUNT
} StackActivity;

typedef struct {
    const char *key, *words;
} StackActivityInfo;
extern const StackActivityInfo STACK_ACTIVITIES[STACK_COUNT];

// A line of the user's own code, with all that it calls in libraries.
typedef struct {
    char file[400], function[96];
    int number;
    char code[120]; // empty if the file cannot be read, or has changed since the job began
    double samples;
    StackActivity activity; // the one that most of its samples show
} StackLine;

// The frames of one stack, the innermost first, each as code_place_spell gives it.
typedef struct {
    ShortText items[STACK_CALLS];
    int count;
} StackCalls;

typedef struct {
    int pid;
    Value worker; // its host's number in a slice
    char command[120], framework[16];
    char thread[48]; // the thread that was counted because the main one only waits, or else empty
    bool serving;
    double stopped_pct; // of the time that it was sampled
    double seconds, samples, by_activity[STACK_COUNT];
    int line_count;
    StackLine lines[STACKS_LINES]; // the most seen first
    StackPlace place;
    StackCalls calls; // that lead to that place
    Finding verdict;  // only its words and its advice
} Stacks;

// A number of samples as a percentage of all.
double stacks_percent(const Stacks *stacks, double samples);
// Whether it was stopped for so long that the samples show where, and not what takes its time.
bool stacks_stopped(const Stacks *stacks);
// Sorts the activities into `order`, the most often seen first.
void stacks_rank(const Stacks *stacks, StackActivity order[STACK_COUNT]);
// Names a line as in "train.py:88".
ShortText stacks_place(const StackLine *line);
// Names a frame as in "load_batch (data.py:31)".
ShortText code_place_spell(const CodePlace *place);
