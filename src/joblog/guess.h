// The fallback for hand-written loops. Lines that word their step and loss alike are one loop's. It is believed after
// three of them in which its count rises, and from then on no other loop's lines change the step or the loss,
// unless the first has ended and a longer one follows. Any other loop that follows it puts its figures in doubt.
#pragma once

#include "pace.h"
#include "pairs.h"

#define CANDIDATE_LIMIT 8
#define HELD_LINE_LIMIT 4

// How well a kind of line shows that it is the training's.
typedef enum {
    STRENGTH_RATES,      // it has only times or rates
    STRENGTH_LOOSE_LOSS, // its loss has no count
    STRENGTH_PARTIAL,    // it has a step without a loss, or a loss for each epoch
    STRENGTH_WHOLE,
    STRENGTH_KNOWN, // a format reads it
} Strength;

typedef struct {
    LineEvent event;
    LineTime time;
} TimedLine;

typedef struct {
    uint64_t key;       // 0 for none
    int64_t born, seen; // when it had its first line and its last, in lines
    int rises;
    double first_step, step, total, epoch;
    bool has_led;         // it has been the training
    bool counts_examples; // its count has no name, and moves by whole batches
    int held_count;
    TimedLine held[HELD_LINE_LIMIT]; // until it is believed
} LoopCandidate;

typedef struct {
    uint64_t key;
    Strength strength;
} FigureOwner;

typedef void TimedLineTaker(void *context, const LineEvent *event, const LineTime *time);

// Zeroed memory has seen no line.
typedef struct {
    LoopCandidate candidates[CANDIDATE_LIMIT];
    int64_t lines;
    int64_t trained_at; // the line at which the training last went on
    bool is_outlived;   // a loop has begun since then, which may be another run's
    FigureOwner step_owner, loss_owner;
    double step;     // the owner's last
    bool has_failed; // the log has told of a failure since the owner's last line
} Guesser;

// Whether the pairs of a line hold anything that could be progress. `is_in_epoch` says that a line has named one.
bool guess_is_worthwhile(const LineEvent *event, bool is_in_epoch);
// Gives `take` what can now be believed: this line, perhaps with those held before it, or nothing.
void guess_line(Guesser *guesser, const LineShape *shape, TimedLine line, TimedLineTaker *take, void *context);
// A line has only an evaluation's loss, beside a count that may be the training's.
void guess_note_evaluation(Guesser *guesser, const LineShape *shape, const LineEvent *event);
// The training has gone on, whoever read its line.
void guess_note_training(Guesser *guesser);
// A format has read this line, so no guess may replace its step or its loss.
void guess_yield_to(Guesser *guesser, const LineEvent *event);
// Another program may follow, so the next loop to be believed takes over.
void guess_release(Guesser *guesser);
