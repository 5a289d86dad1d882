// What the files of `tputop doctor` share: the form of its lines, and the checks that have files of their own.
#pragma once

#include "model/model.h"

typedef enum { CHECK_OK, CHECK_NOTE, CHECK_FIX, CHECK_SAME } CheckResult;

// Appends the line of one check, such as "ok   chips        v5e: 4 chips".
PRINTF_LIKE(4) void doctor_say(Buf *out, CheckResult result, const char *topic, const char *format, ...);
// Appends what to do about the line before it. For NULL it appends nothing.
void doctor_advise(Buf *out, const char *cure);

// Appends a line for each source of the host, with the cure for each that fails.
void doctor_check_sources(Buf *out, const Host *host);
// Appends a line for each job and each of its processes, and says what may hide others.
void doctor_check_owners(Buf *out, const Host *host);
// Appends a line for each fact that a pod's workers should have in common, with those that differ from the rest.
void doctor_compare_workers(Buf *out, const Model *model);
