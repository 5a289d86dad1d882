#include "scan.h"

#include "base/calendar.h"
#include "base/mem.h"

#include <math.h>
#include <stdlib.h>

// This many digits fit in 64 bits.
#define DIGIT_LIMIT 18

// A number as it is being read. Its value is `digits` times ten to the `exponent`.
typedef struct {
    uint64_t digits;
    int count, exponent;
} DecimalDigits;

static double power_of_ten(int exponent) {
    static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    return exponent < COUNT_OF(powers) ? powers[exponent] : pow(10, exponent);
}

static const char *scan_not_finite(const char *at, double sign, Number *number) {
    if (!starts(at, "nan") && !starts(at, "inf"))
        return NULL;
    const char *end = at + (starts(at, "infinity") ? 8 : 3);
    // A longer word is no number, unless it is another writer's line that is glued on, as in "nanI0813 20:01".
    bool word_goes_on = is_letter(*end) || *end == '_';
    if (word_goes_on && !has_shape(end + 1, "9999 99:"))
        return NULL;
    *number = (Number){.value = *at == 'n' ? NAN : sign * INFINITY, .tick = 1};
    return end;
}

// Returns false for a digit that there is no room for.
static inline bool add_digit(DecimalDigits *decimal, char digit) {
    if (decimal->count == DIGIT_LIMIT)
        return false;
    decimal->digits = decimal->digits * 10 + (uint64_t)(digit - '0');
    decimal->count++;
    return true;
}

// Whether the character at `at` parts thousands, in the number that starts at `first`.
static inline bool parts_thousands(const char *first, const char *at) {
    if (*at != ',' && *at != '_')
        return false;
    bool three_digits_follow = has_shape(at + 1, "999") && !is_digit(at[4]);
    bool follows_a_group = at - first <= 3 || at[-4] == *at;
    return three_digits_follow && follows_a_group && *first != '0';
}

// Another writer's line may be glued on, and its year is no part of the number: "0.252026-08-13".
static inline const char *end_of_digits(const char *first) {
    const char *end = first;
    while (is_digit(*end))
        end++;
    bool ends_in_year = *end == '-' && end - first > 4 && has_shape(end, "-99-99");
    return ends_in_year ? end - 4 : end;
}

static inline const char *scan_whole_part(const char *first, DecimalDigits *decimal) {
    for (const char *at = first;; at++) {
        for (const char *end = end_of_digits(at); at < end; at++)
            if (!add_digit(decimal, *at))
                decimal->exponent++;
        if (!parts_thousands(first, at))
            return at;
    }
}

static inline const char *scan_fraction(const char *point, DecimalDigits *decimal) {
    if (*point != '.' || !is_digit(point[1]))
        return point;
    const char *end = end_of_digits(point + 1);
    for (const char *at = point + 1; at < end; at++)
        if (add_digit(decimal, *at))
            decimal->exponent--;
    return end;
}

static inline const char *scan_exponent(const char *at, DecimalDigits *decimal) {
    if (*at != 'e')
        return at;
    const char *digit = is_sign(at[1]) ? at + 2 : at + 1;
    // Four digits are the date of another writer's line, as in "0.25E0813 20:01".
    if (!is_digit(*digit) || has_shape(digit, "9999"))
        return at;
    int value = 0;
    for (; is_digit(*digit); digit++)
        value = value * 10 + *digit - '0';
    decimal->exponent += at[1] == '-' ? -value : value;
    return digit;
}

// Digits start at `at`.
static const char *scan_finite(const char *at, double sign, Number *number) {
    DecimalDigits decimal = {0};
    const char *whole_end = scan_whole_part(at, &decimal);
    const char *fraction_end = scan_fraction(whole_end, &decimal);
    const char *end = scan_exponent(fraction_end, &decimal);
    double value = sign * (double)(int64_t)decimal.digits;
    double scale = power_of_ten(abs(decimal.exponent));
    if (decimal.exponent < 0)
        *number = (Number){.value = value / scale, .tick = 1 / scale};
    else
        *number = (Number){.value = decimal.digits ? value * scale : 0, .tick = scale, .whole = end == whole_end};
    return end;
}

const char *scan_number(const char *at, Number *number) {
    double sign = 1;
    if (*at == '-') {
        sign = -1;
        at++;
    }
    return starts_digits(at) ? scan_finite(at, sign, number) : scan_not_finite(at, sign, number);
}

// Reads the "k" or "m" after a number. "12k", "1.25kit" and "1.2 M tokens/s" have one. "12 mfu" and "12 k=3" do not.
static double multiplier_at(const char *at) {
    bool stands_apart = *at == ' ';
    const char *letter = stands_apart ? at + 1 : at;
    if (*letter != 'k' && *letter != 'm')
        return 1;
    bool name_goes_on = is_letter(letter[1]) || is_digit(letter[1]) || letter[1] == '_';
    if (name_goes_on && !starts(letter + 1, "it"))
        return 1;
    const char *next = skip_spaces(letter + 1);
    bool value_follows = *next == '=' || *next == ':' || is_digit(*next);
    if (stands_apart && value_follows)
        return 1;
    return *letter == 'k' ? 1e3 : 1e6;
}

bool scan_amount(const char *at, Number *number) {
    if (!starts_digits(at))
        return false;
    const char *end = scan_finite(at, 1, number);
    double multiplier = multiplier_at(end);
    if (multiplier > 1)
        number->value = round(number->value * multiplier);
    return number->value < 1e15;
}

// Returns the seconds that the unit at `at` stands for, and sets `end` past it. A time with no unit is in seconds.
static double scan_time_unit(const char *at, const char **end) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"ms", 1e-3}, {"msec", 1e-3},  {"us", 1e-6},   {"ns", 1e-9},   {"s", 1},
                 {"sec", 1},   {"secs", 1},     {"seconds", 1}, {"m", 60},      {"min", 60},
                 {"mins", 60}, {"minutes", 60}, {"h", 3600},    {"hours", 3600}};
    if (*at == ' ')
        at++;
    if (*at == '(' || *at == '[')
        at++;
    for (int i = 0; is_letter(*at) && i < COUNT_OF(UNITS); i++) {
        if (!starts(at, UNITS[i].name))
            continue;
        const char *after = at + strlen(UNITS[i].name);
        bool is_other_word = is_letter(*after) || *after == '_' || *after == '=';
        if (is_other_word)
            continue;
        *end = after;
        return UNITS[i].seconds;
    }
    return 1;
}

// Reads the rest of a clock such as "1:02:03.5", whose first number is in `seconds` already.
static const char *scan_clock(const char *at, Number *seconds) {
    while (has_shape(at, ":99")) {
        double larger_units = seconds->value;
        at = scan_finite(at + 1, 1, seconds);
        seconds->value += 60 * larger_units;
    }
    return at;
}

bool scan_seconds(const char *at, Number *seconds) {
    double total = 0;
    while (starts_digits(at)) {
        at = scan_finite(at, 1, seconds);
        if (starts(at, " day")) {
            total += seconds->value * DAY_S;
            at += strlen(" day");
            at += strspn(at, "s, ");
            continue;
        }
        at = scan_clock(at, seconds);
        double unit_s = scan_time_unit(at, &at);
        seconds->value = total + seconds->value * unit_s;
        seconds->tick *= unit_s;
        // Minutes and hours can go on, as in "1m 28.8s".
        at = skip_spaces(at);
        if (unit_s < MINUTE_S || !is_digit(*at))
            return true;
        total = seconds->value;
    }
    return false;
}

bool scan_bytes(const char *at, Number *bytes) {
    static const char UNITS[] = "bkmgt";
    if (!is_digit(*at))
        return false;
    at = skip_spaces(scan_finite(at, 1, bytes));
    const char *unit = *at ? strchr(UNITS, *at) : NULL;
    if (unit)
        bytes->value = ldexp(bytes->value, 10 * (int)(unit - UNITS));
    return bytes->value < 1e18;
}
