// Gives the terminal back to the shell when the program ends without closing it: by a signal, a crash or exit. ncurses
// cannot be called then, so what terminal_rescue needs is gathered beforehand.
#pragma once

// Notes the terminal's present modes, and has terminal_rescue called at every end of the program.
void rescue_arm(void);
// Adds a control sequence to those that terminal_rescue writes. NULL is ignored.
void rescue_add_sequence(const char *sequence);
// Makes terminal_rescue do nothing, once the terminal has been closed in the usual way.
void rescue_disarm(void);
