// What the parts of the HTML report share.
#pragma once

#include "sections.h"

// html.c: the page's styles, and outside text as text.
extern const char HTML_STYLE[];
void html_text(Buf *out, const char *text);
void html_element(Buf *out, const char *tag, const char *attributes, const char *text);

// report_charts.c
void report_timeline(const Report *report, Buf *out);
// A job's loss and step time, or a server's output and queue, each under a heading of its own.
void report_job_charts(const Report *report, const JobRecord *job, Buf *out);
void report_histogram(const Section *section, Buf *out);
// report_heat.c: each host's duty over time.
void report_heat_map(const Report *report, Buf *out);
