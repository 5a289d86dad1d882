// The keys. One row of KEYS says what a key does, and describes it for the help, the man page and the bottom line.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A key press is a character or one of these, which lie above every character.
enum {
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_BACKSPACE,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
    PRESS_CLICK
};
#define PRESS_ESCAPE 27

// What a key asks of the program beyond the screen.
typedef enum {
    ACTION_NONE,
    ACTION_QUIT,
    ACTION_LEAVE, // back to the list of TPUs
    ACTION_REDRAW,
    ACTION_THEME,
    ACTION_ASCII,
    ACTION_CAPTURE, // plan a capture, and ask whether to make it
    ACTION_CONFIRM, // the answer to that question is yes
    ACTION_CANCEL,  // the answer is no, or a capture is to end early
    ACTION_RECORD,
    ACTION_PAUSE,
    ACTION_FASTER,
    ACTION_SLOWER,
    ACTION_SEEK,
    ACTION_STEP, // a seek that pauses
    ACTION_END,
} ActionKind;

typedef struct {
    ActionKind kind;
    int64_t to_ms; // for ACTION_SEEK and ACTION_STEP
} Action;

// Does what a key means. It may change the screen, and returns what is left for the program to do.
typedef struct KeyCall KeyCall;
typedef Action KeyHandler(const KeyCall *key);

typedef struct {
    int press;
    KeyHandler *handler;
    int amount; // passed to the handler
} KeyBinding;

// A key's reminder on the bottom line.
typedef struct {
    const char *text; // the key, a space, and what it does
    unsigned places;  // where it is shown
    int rank;         // the lowest stands first, and is the last to be dropped
} KeyHint;

#define KEY_BINDINGS 6
#define KEY_HINTS 3
#define HINT_RANKS 10

typedef struct {
    const char *keys, *help; // the two columns of the help and the man page
    unsigned places;         // where it acts, as the IN_ bits of keys.c
    bool needs_run;          // it means nothing where only a trace is open
    bool keeps_question;     // it does not count as a no when a capture asks for a yes
    bool opens_views;        // each view's own key belongs to this row
    KeyBinding bindings[KEY_BINDINGS];
    KeyHint hints[KEY_HINTS];
} KeyRow;

extern const KeyRow KEYS[];
extern const int KEY_COUNT;
