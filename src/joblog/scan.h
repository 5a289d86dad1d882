// Reads numbers, times and sizes from a clean line, which is in lower case and followed by zeros.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// A number may begin with its point, as in ".25".
static inline bool starts_digits(const char *at) {
    return is_digit(*at) || (*at == '.' && is_digit(at[1]));
}

static inline bool is_letter(char c) {
    return c >= 'a' && c <= 'z';
}

static inline bool is_sign(char c) {
    return c == '+' || c == '-';
}

static inline const char *skip_spaces(const char *at) {
    while (*at == ' ')
        at++;
    return at;
}

static inline bool starts(const char *at, const char *prefix) {
    while (*prefix && *at == *prefix) {
        at++;
        prefix++;
    }
    return !*prefix;
}

// In `shape`, 9 stands for any digit, and _ for any mark between the parts of a date.
static inline bool has_shape(const char *at, const char *shape) {
    for (; *shape; at++, shape++) {
        bool is_date_mark = *shape == '_' && (*at == '-' || *at == '/' || *at == '.');
        if (*shape == '9' ? !is_digit(*at) : *at != *shape && !is_date_mark)
            return false;
    }
    return true;
}

// Whether another writer's stamp begins where a number ends. A full buffer may then have cut that number short. A
// pattern may have taken the stamp's year for digits of the number.
static inline bool is_cut_by_stamp(const char *end) {
    bool has_level = *end && strchr("iwef", *end) && has_shape(end + 1, "9999 99:");
    return is_digit(end[-1]) && (has_level || has_shape(end, "9999-99-99") || has_shape(end, "-99-99 99:"));
}

typedef struct {
    double value;
    double tick; // what its last digit is worth
    bool whole;  // written with neither a point nor an exponent
} Number;

// Reads a number with a sign, an exponent and commas or underscores between thousands, or nan or inf. Returns where it
// ends, or NULL if there is none at `at`.
const char *scan_number(const char *at, Number *number);

// Each of these returns false if there is no such thing at `at`.

// A number that is not negative, with "k" for thousands or "m" for millions.
bool scan_amount(const char *at, Number *number);
// Seconds, a time with units such as "18.5ms" or "1m28.8s", or a clock such as "2 days, 1:02:03.5".
bool scan_seconds(const char *at, Number *seconds);
// A size as XLA prints one: "337.5m", in powers of 1,024.
bool scan_bytes(const char *at, Number *bytes);
