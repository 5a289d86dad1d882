// What a report's opening sentences say of a run. Each function appends to a `line` of ANSWER_SIZE bytes.
#pragma once

#include "report.h"

// Follows the word for the outcome, as in " in 4 attempts over 9h 42m, with 78% goodput".
void report_say_attempts(const Report *report, char *line);
// Goes on from that with ". Three preemptions cost 45m 00s down and 1,030 steps done twice: about $36".
void report_say_restarts(const Report *report, char *line);
// "Last safe checkpoint: step 4,000, 36m 00s before the end. $11.50 is at risk."
void report_say_checkpoint(const Report *report, char *line);
