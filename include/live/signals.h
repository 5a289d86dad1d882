// tputop's signal handling. A handler only sets a flag and wakes the loops. Once tputop starts to leave it has a
// deadline, so that a terminal or a disk that hangs cannot keep it from ending.
#pragma once

#include <stdbool.h>

// Makes a closed pipe or a file size limit an error of the write, and not the end of the process.
void signals_ignore_write_faults(void);
// Catches the signals that ask to stop, and with `terminal` those of resizing and Ctrl-Z. Each wakes `front_fd`.
// A stop also wakes `worker_fd`, so that a recording is closed even when the front end is stuck on its output.
void signals_catch(int front_fd, int worker_fd, bool terminal);
// Whether a signal has asked tputop to stop.
bool signals_stopping(void);

// Whether Ctrl-Z was pressed since the last call.
bool signals_take_suspend(void);
// Whether the process was continued since the last call.
bool signals_take_continue(void);
// Stops the process as Ctrl-Z would have, and returns when it is continued.
void signals_suspend_now(void);
// Lets a signal have its default effect on the process, even if it is blocked. After a stop signal, this returns when
// the process is continued, with the signal blocked.
void signals_raise_by_default(int number);

// While diverted, the next Ctrl-C does not ask to stop.
void signals_divert_interrupt(bool diverted);
// Whether a Ctrl-C was diverted since the last call.
bool signals_take_interrupt(void);

// Starts the deadline for leaving.
void signals_start_leaving(void);
bool signals_leaving(void);
// Puts the deadline off, for a limited time, while something such as a recording is being closed. Holds can nest.
void signals_hold_exit(bool held);
// Makes the exit status a failure even if the process ends by the deadline.
void signals_fail_exit(void);
