// Reads the kinds of value that several options share, and keeps those that may be secret.
// Each reader fails with an error that quotes the value and says what was expected.
#pragma once

#include "cli/options.h"

// Reads true, yes, on, 1 or their opposites. NULL, which a flag has on the command line, is true.
bool option_read_flag(const char *value, bool *flag, Error *error);
// Finds the value among `words`, and gives its index.
bool option_read_word(const char *value, const char *const *words, int count, int *index, Error *error);
// Reads a whole number above 0.
bool option_read_count(const char *value, int64_t *count, Error *error);
// Reads a duration of at least `least_ms`. A bare number is in seconds.
bool option_read_duration(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error);
// Reads a duration, but refuses a bare number other than 0. Read as seconds, a number that was meant as days or
// minutes would delete a history, or stop a TPU too soon.
bool option_read_duration_with_unit(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error);
bool option_read_moment(const char *value, Moment *moment, Error *error);
// Adds the findings whose ids the value lists, with commas or spaces between them.
bool option_read_findings(const char *value, FindingSet *ids, Error *error);

// Gives a copy of the value that lasts until the options are freed.
const char *options_copy(Options *options, const char *value);
// Gives such a copy and overwrites the original, since any user can read a process's command line.
const char *options_hide(Options *options, const char *value);
