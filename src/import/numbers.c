// Numbers as people and spreadsheets spell them.
#include "values.h"

#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

double numbers_byte_unit(const char *word) {
    static const char *const words[] = {"b", "byte", "bytes", "kib", "mib", "gib", "kb", "mb", "gb"};
    static const double sizes[] = {1, 1, 1, 1024, MIB, GIB, 1e3, 1e6, 1e9};
    int found = text_find(words, COUNT_OF(words), word);
    return found < 0 ? 0 : sizes[found];
}

double numbers_at_end(const char *text) {
    const char *digits = text + strlen(text);
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    double number;
    return text_to_number(digits, &number) ? number : NAN;
}

static bool means_missing(const char *text) {
    static const char *const words[] = {"",     "-",   "--",   "–",    "—",   "na",        "n/a",
                                        "#n/a", "nan", "null", "none", "nil", "undefined", "\\n"};
    for (int i = 0; !isdigit((unsigned char)*text) && i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

// Keeps the characters of a number, without the spaces and apostrophes that group digits. Returns what follows it.
static const char *squeeze(const char *text, char *out, size_t size) {
    size_t length = 0;
    while (*text && length + 1 < size) {
        const char *at = text;
        uint32_t c = *text == '\xa0' ? (unsigned char)*text++ : text_next(&text); // a no-break space, as Excel saves it
        bool exponent = (c == 'e' || c == 'E') && *text && strchr("+-" DIGITS, *text);
        if (c == 0x2212)
            out[length++] = '-';
        else if (c < 0x80 && (exponent || strchr("+-.," DIGITS, (int)c)))
            out[length++] = (char)c;
        else if (c != ' ' && c != '\'' && c != '_' && c != 0xa0 && c != 0x202f && c != 0x2009 && c != 0x2019) {
            text = at;
            break;
        }
    }
    out[length] = '\0';
    return text;
}

// The decimal mark that the digits prove, 0 if they have no mark, or '?' for the likes of 1,234.
static char decimal_mark(const char *digits) {
    const char *first = strpbrk(digits, ".,");
    if (!first)
        return 0;
    const char *last = first;
    for (const char *next; (next = strpbrk(last + 1, ".,"));)
        last = next;
    if (last != first)
        return (char)(*last != *first ? *last : *first == '.' ? ',' : '.');
    const char *whole = digits + strspn(digits, "+-");
    bool could_group =
        strspn(first + 1, DIGITS) == 3 && !first[4] && first > whole && first - whole <= 3 && *whole != '0';
    return (char)(could_group ? '?' : *first);
}

CellStatus numbers_read(const char *text, char decimal, char *proves, double *number, double *unit) {
    if (means_missing(text))
        return CELL_EMPTY;
    char digits[48], plain[48], suffix[8] = "";
    const char *rest = squeeze(text, digits, sizeof digits);
    for (size_t i = 0; rest[i] && i + 1 < sizeof suffix; i++)
        suffix[i] = (char)tolower((unsigned char)rest[i]);
    if (*suffix) {
        *unit = text_equal(suffix, "%") ? PERCENT_SIGN : numbers_byte_unit(suffix);
        if (*unit == 0)
            return CELL_BAD;
    }
    char mark = decimal_mark(digits);
    if (mark == '?' && !decimal)
        return CELL_AMBIGUOUS;
    if (mark == '?')
        mark = decimal;
    else if (mark)
        *proves = mark;
    size_t length = 0;
    for (const char *at = digits; *at; at++) {
        if (*at == mark || (*at != '.' && *at != ','))
            plain[length++] = (char)(*at == mark ? '.' : *at);
        else if (strspn(at + 1, DIGITS) < 2 || strspn(at + 1, DIGITS) > 3)
            return CELL_BAD;
    }
    plain[length] = '\0';
    return text_to_number(plain, number) ? CELL_OK : CELL_BAD;
}
