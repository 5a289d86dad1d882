// Signal handlers only set a flag and wake the loops.
#pragma once

#include <stdbool.h>

// A closed pipe or a file size limit becomes an error of the write.
void signals_ignore_write_faults(void);
// Takes the signals that ask to stop, and with `terminal` those of resizing and Ctrl-Z. Each wakes `front_fd`.
// A stop also wakes `worker_fd`, so that a recording is closed even when the front end is stuck on its output.
void signals_catch(int front_fd, int worker_fd, bool terminal);
bool signals_stopping(void);
// Whether Ctrl-Z was pressed, or the process continued, since the last call.
bool signals_take_suspend(void);
bool signals_take_continue(void);
// While diverted, the next Ctrl-C does not ask to stop, and is there to be taken.
void signals_divert_interrupt(bool diverted);
bool signals_take_interrupt(void);
// Stops the process as Ctrl-Z would have.
void signals_suspend_now(void);
// Lets a signal have its default effect on the process, even if it is blocked. After a stop signal, this returns when
// the process is continued, with the signal blocked.
void signals_raise_by_default(int number);
// From now on, leaving has a deadline.
void signals_start_leaving(void);
// The deadline waits while a recording is being closed.
void signals_hold_exit(bool held);
// A recording is incomplete, so leaving by the deadline is a failure too.
void signals_fail_exit(void);
