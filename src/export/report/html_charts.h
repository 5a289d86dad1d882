// The pictures of the HTML report.
#pragma once

#include "sections.h"

// Draws the mean duty cycle, MXU and HBM over time, with marks for findings and events.
void report_timeline(const Report *report, Buf *out);
// Draws the step of the report's run over time, an attempt at a time, with its failures and its redone work.
void report_attempts_chart(const Report *report, Buf *out);
// Draws a job's loss and step time, or a server's output and queue, each under a heading of its own.
void report_job_charts(const Report *report, const JobRecord *job, Buf *out);
// Draws the rows of SECTION_HISTOGRAM as bars.
void report_histogram(const Section *section, Buf *out);
// Draws what the first `count` groups of workers did over time, each in a lane.
void report_worker_lanes(const Report *report, int count, Buf *out);
// Draws each host's duty cycle over time as a strip of colours.
void report_heat_map(const Report *report, Buf *out);
