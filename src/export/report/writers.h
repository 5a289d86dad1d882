// One writer for each format of a report. They only draw what has been built, in the order of sections.h.
#pragma once

#include "report.h"

void report_text(const Report *report, Buf *out);
// `key` names the object inside another, and is NULL at the top level.
void report_json(const Report *report, const char *key, Buf *out);
void report_html(const Report *report, Buf *out);
