// Hands a grid to ncurses, and reads keys. There is one terminal, used from one thread.
#pragma once

#include "ui/theme.h"

typedef struct {
    bool ascii, no_color, braille, mouse;
} TerminalStyle;

// Sets the locale and the environment. Call it before any thread starts: json-c copies the locale at each parse, and
// overruns its buffer if that changes meanwhile.
void terminal_prepare_process(void);
// Whether the locale and the terminal's type allow more than ASCII.
bool terminal_unicode(void);
// Takes over the screen. A terminal type that is unknown here gives way to a common one.
bool terminal_open(TerminalStyle style, Error *error);
void terminal_set_theme(const Theme *theme);
// The descriptor to poll for keys, or -1 when there is no keyboard.
int terminal_key_fd(void);
// Reads the next key without waiting, or returns 0.
int terminal_key(void);
// Where the last PRESS_CLICK was.
void terminal_click(int *x, int *y);
// Switches between ASCII and graphic characters. Returns false where the locale or the terminal has only ASCII.
bool terminal_toggle_ascii(void);
// Blanks the grid at the terminal's present size.
void terminal_prepare(Grid *grid);
// Sends the cells that have changed since the last call.
void terminal_show(const Grid *grid);
// Makes the next terminal_show paint everything.
void terminal_invalidate(void);
// Gives the terminal back to the shell until the next terminal_show.
void terminal_suspend(void);
void terminal_close(void);
// Puts the terminal's modes back and, unless it has stopped reading, frees the mouse and leaves the screen. Safe in a
// signal handler.
void terminal_rescue(void);
// Writes a line such as "xterm-256color, 256 colours". For a type that is unknown here, it writes what stands in for
// it and returns false.
bool terminal_describe(char *out, size_t size);
