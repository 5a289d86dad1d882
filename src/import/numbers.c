// Reads numbers as people and spreadsheets spell them, with either decimal mark, grouped digits and units.
#include "values.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define MINUS_SIGN 0x2212
#define NO_BREAK_SPACE 0xa0
// This stands for the mark in the likes of 1,234, which may be of decimals or of thousands.
#define AMBIGUOUS_MARK '?'
enum { NUMBER_SIZE = 48, UNIT_SIZE = 8 };

double numbers_byte_unit(const char *word) {
    static const struct {
        const char *word;
        double bytes;
    } UNITS[] = {{"b", 1},     {"byte", 1}, {"bytes", 1}, {"kib", 1024}, {"mib", MIB},
                 {"gib", GIB}, {"kb", 1e3}, {"mb", 1e6},  {"gb", 1e9}};
    for (int i = 0; i < COUNT_OF(UNITS); i++)
        if (text_equal(UNITS[i].word, word))
            return UNITS[i].bytes;
    return 0;
}

double numbers_at_end(const char *text) {
    const char *digits = text + strlen(text);
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    double number;
    return text_to_number(digits, &number) ? number : NAN;
}

static bool means_missing(const char *text) {
    static const char *const WORDS[] = {"",     "-",   "--",   "–",    "—",   "na",        "n/a",
                                        "#n/a", "nan", "null", "none", "nil", "undefined", "\\n"};
    if (isdigit((unsigned char)*text))
        return false;
    for (int i = 0; i < COUNT_OF(WORDS); i++)
        if (strcasecmp(text, WORDS[i]) == 0)
            return true;
    return false;
}

// Reads one character and steps past it. Excel saves a no-break space as one byte, which is not UTF-8.
static uint32_t next_character(const char **cursor) {
    if ((unsigned char)**cursor != NO_BREAK_SPACE)
        return text_next(cursor);
    *cursor += 1;
    return NO_BREAK_SPACE;
}

static bool groups_digits(uint32_t c) {
    // The last three are a narrow no-break space, a thin space and a curly apostrophe.
    static const uint32_t MARKS[] = {' ', '\'', '_', NO_BREAK_SPACE, 0x202f, 0x2009, 0x2019};
    for (int i = 0; i < COUNT_OF(MARKS); i++)
        if (c == MARKS[i])
            return true;
    return false;
}

static bool is_part_of_number(uint32_t c, char next) {
    if (c == 'e' || c == 'E')
        return next && strchr("+-" DIGITS, next);
    return c < 0x80 && strchr("+-.," DIGITS, (int)c);
}

// Copies the characters of a number, without the spaces and apostrophes that group digits. Returns what follows it.
static const char *copy_number(const char *text, char out[NUMBER_SIZE]) {
    size_t length = 0;
    while (*text && length + 1 < NUMBER_SIZE) {
        const char *after = text;
        uint32_t c = next_character(&after);
        if (c == MINUS_SIGN)
            out[length++] = '-';
        else if (is_part_of_number(c, *after))
            out[length++] = (char)c;
        else if (!groups_digits(c))
            break;
        text = after;
    }
    out[length] = '\0';
    return text;
}

// The size of the unit after a number, PERCENT_SIGN, or 0 if the text is no unit.
static double read_unit(const char *text) {
    char word[UNIT_SIZE] = "";
    for (size_t i = 0; text[i] && i + 1 < sizeof word; i++)
        word[i] = (char)tolower((unsigned char)text[i]);
    return text_equal(word, "%") ? PERCENT_SIGN : numbers_byte_unit(word);
}

// A number's only mark could be of thousands if it has one to three digits before it, and just three after.
static bool could_mark_thousands(const char *digits, const char *mark) {
    const char *whole = digits + strspn(digits, "+-");
    bool fits_before = mark > whole && mark - whole <= 3 && *whole != '0';
    return fits_before && strspn(mark + 1, DIGITS) == 3 && !mark[4];
}

// The decimal mark that the digits prove, 0 if they have no mark, or AMBIGUOUS_MARK.
static char decimal_mark(const char *digits) {
    const char *first = strpbrk(digits, ".,");
    if (!first)
        return 0;
    const char *last = first;
    for (const char *at = first + 1; *at; at++)
        if (*at == '.' || *at == ',')
            last = at;
    if (last == first && could_mark_thousands(digits, first))
        return AMBIGUOUS_MARK;
    // A mark that comes twice is of thousands, so the other one is the decimal mark.
    if (last != first && *last == *first)
        return *first == '.' ? ',' : '.';
    return *last;
}

// Reads digits whose decimal mark is known. The other mark must stand before two digits, as in India, or three.
static bool read_with_mark(const char *digits, char mark, double *number) {
    char plain[NUMBER_SIZE];
    size_t length = 0;
    for (const char *at = digits; *at; at++) {
        if (*at == mark) {
            plain[length++] = '.';
        } else if (*at == '.' || *at == ',') {
            size_t group = strspn(at + 1, DIGITS);
            if (group < 2 || group > 3)
                return false;
        } else {
            plain[length++] = *at;
        }
    }
    plain[length] = '\0';
    return text_to_number(plain, number);
}

CellStatus numbers_read(const char *text, char decimal, char *proves, double *number, double *unit) {
    if (means_missing(text))
        return CELL_EMPTY;
    char digits[NUMBER_SIZE];
    const char *rest = copy_number(text, digits);
    if (*rest) {
        *unit = read_unit(rest);
        if (*unit == 0)
            return CELL_BAD;
    }
    char mark = decimal_mark(digits);
    if (mark == AMBIGUOUS_MARK && !decimal)
        return CELL_AMBIGUOUS;
    if (mark == AMBIGUOUS_MARK)
        mark = decimal;
    else if (mark)
        *proves = mark;
    return read_with_mark(digits, mark, number) ? CELL_OK : CELL_BAD;
}
