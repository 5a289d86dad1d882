// Cuts one run out of samples that may hold other jobs, before it, between its attempts and beside it.
#pragma once

#include "export/run_table.h"

// The time up to which samples must be read to learn how the run ended.
int64_t run_part_end_ms(const RunTableRow *row);
// Copies the sample without other runs' jobs and devices.
void run_part_copy(const RunTableRow *row, Sample *to, const Sample *from);
// Whether such a copy shows the run to be over.
bool run_part_is_over(const RunTableRow *row, const Sample *sample);
