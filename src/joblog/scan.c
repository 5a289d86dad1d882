#include "scan.h"

#include "base/mem.h"

#include <math.h>

#define DIGIT_LIMIT 18 // that fit in 64 bits

static double power_of_ten(int exponent) {
    static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    return exponent < COUNT_OF(powers) ? powers[exponent] : pow(10, exponent);
}

static const char *scan_not_finite(const char *at, double sign, Number *number) {
    if (!starts(at, "nan") && !starts(at, "inf"))
        return NULL;
    const char *end = at + (starts(at, "infinity") ? 8 : 3);
    // Another writer's line may be glued on: "nanI0813 20:01".
    if ((is_letter(*end) || *end == '_') && !has_shape(end + 1, "9999 99:"))
        return NULL;
    *number = (Number){*at == 'n' ? NAN : sign * INFINITY, 1, false};
    return end;
}

static const char *scan_exponent(const char *at, int *exponent) {
    const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
    if (*at != 'e' || !is_digit(*digit) || has_shape(digit, "9999"))
        return at;
    int value = 0;
    for (; is_digit(*digit); digit++)
        value = value * 10 + *digit - '0';
    *exponent += at[1] == '-' ? -value : value;
    return digit;
}

const char *scan_number(const char *at, Number *number) {
    double sign = *at == '-' ? -1 : 1;
    at += *at == '-';
    if (!is_digit(*at))
        return scan_not_finite(at, sign, number);
    const char *first = at;
    uint64_t digits = 0;
    int count = 0, exponent = 0;
    for (bool more = true; more;) {
        for (; is_digit(*at); at++)
            if (count++ < DIGIT_LIMIT)
                digits = digits * 10 + (uint64_t)(*at - '0');
            else
                exponent++;
        more = (*at == ',' || *at == '_') && has_shape(at + 1, "999") && !is_digit(at[4]) && *first != '0' &&
               (at - first <= 3 || at[-4] == *at);
        at += more;
    }
    const char *whole_end = at;
    if (*at == '.' && is_digit(at[1])) {
        const char *end = ++at;
        while (is_digit(*end))
            end++;
        if (*end == '-' && end - at > 4 && has_shape(end, "-99-99")) // a date is glued on
            end -= 4;
        for (; at < end; at++)
            if (count++ < DIGIT_LIMIT) {
                digits = digits * 10 + (uint64_t)(*at - '0');
                exponent--;
            }
    }
    at = scan_exponent(at, &exponent);
    double value = (double)(int64_t)digits, scale = power_of_ten(exponent < 0 ? -exponent : exponent);
    if (exponent < 0)
        *number = (Number){sign * value / scale, 1 / scale, false};
    else
        *number = (Number){digits ? sign * value * scale : 0, scale, at == whole_end};
    return at;
}

static double multiplier_at(const char *at) {
    const char *letter = at + (*at == ' ');
    if ((*letter != 'k' && *letter != 'm') || is_digit(letter[1]) || letter[1] == '_')
        return 1;
    // "12k", "1.25kit" and "1.2 M tokens/s" have one. "12 mfu" and "12 k=3" do not.
    const char *next = skip_spaces(letter + 1);
    bool ends_word = !is_letter(letter[1]) || starts(letter + 1, "it");
    bool is_key = letter > at && (*next == '=' || *next == ':' || is_digit(*next));
    if (!ends_word || is_key)
        return 1;
    return *letter == 'k' ? 1e3 : 1e6;
}

bool scan_amount(const char *at, Number *number) {
    const char *end = is_digit(*at) ? scan_number(at, number) : NULL;
    if (!end)
        return false;
    double multiplier = multiplier_at(end);
    if (multiplier > 1)
        number->value = round(number->value * multiplier);
    return number->value < 1e15;
}

// The seconds that the unit at `at` stands for, or 0 where there is none.
static double unit_seconds(const char *at, const char **end) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"ms", 1e-3}, {"msec", 1e-3},  {"us", 1e-6},   {"ns", 1e-9},   {"s", 1},
                 {"sec", 1},   {"secs", 1},     {"seconds", 1}, {"m", 60},      {"min", 60},
                 {"mins", 60}, {"minutes", 60}, {"h", 3600},    {"hours", 3600}};
    at += *at == ' ';
    at += *at == '(' || *at == '[';
    for (int i = 0; is_letter(*at) && i < COUNT_OF(UNITS); i++) {
        if (!starts(at, UNITS[i].name))
            continue;
        const char *after = at + strlen(UNITS[i].name);
        if (is_letter(*after) || *after == '_' || *after == '=')
            continue;
        *end = after;
        return UNITS[i].seconds;
    }
    return 0;
}

bool scan_seconds(const char *at, Number *seconds) {
    double total = 0;
    while (is_digit(*at)) {
        at = scan_number(at, seconds);
        if (starts(at, " day")) {
            total += seconds->value * 86400;
            at += 4 + strspn(at + 4, "s, ");
            continue;
        }
        for (double clock = seconds->value; has_shape(at, ":99"); clock = seconds->value) {
            at = scan_number(at + 1, seconds);
            seconds->value += 60 * clock;
        }
        double unit = unit_seconds(at, &at);
        seconds->value = total + seconds->value * (unit > 0 ? unit : 1);
        seconds->tick *= unit > 0 ? unit : 1;
        // Minutes and hours can go on, as in "1m 28.8s".
        at = skip_spaces(at);
        if (unit < 60 || !is_digit(*at))
            return true;
        total = seconds->value;
    }
    return false;
}

bool scan_bytes(const char *at, Number *bytes) {
    static const char UNITS[] = "bkmgt";
    at = is_digit(*at) ? scan_number(at, bytes) : NULL;
    if (!at)
        return false;
    at = skip_spaces(at);
    const char *unit = *at ? strchr(UNITS, *at) : UNITS;
    bytes->value = ldexp(bytes->value, unit ? 10 * (int)(unit - UNITS) : 0);
    return bytes->value < 1e18;
}
