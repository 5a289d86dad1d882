// The line "reading:  42%", which stands on standard error while a long file is read, if that is a terminal.
#pragma once

// Starts the clock. Nothing is shown for work that ends soon.
void progress_line_start(void);
// Shows the share that is done, from 0 to 1. It may be called often, and prints only a few times a second.
void progress_line_show(double share);
void progress_line_clear(void);
