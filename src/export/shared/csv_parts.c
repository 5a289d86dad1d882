#include "csv_parts.h"

#include <math.h>
#include <string.h>

// A spreadsheet would run a cell that starts like a formula, even after spaces.
static bool looks_like_formula(const char *text) {
    return *text && strchr("=+-@'", text[strspn(text, " ")]);
}

void export_csv_text(Buf *out, const char *text) {
    bool needs_quotes = strpbrk(text, ",;\"") != NULL;
    buf_char(out, ',');
    if (needs_quotes)
        buf_char(out, '"');
    if (looks_like_formula(text))
        buf_char(out, '\'');
    for (; *text; text++) {
        if (*text == '"')
            buf_char(out, '"');
        buf_char(out, *text);
    }
    if (needs_quotes)
        buf_char(out, '"');
}

void export_csv_number(Buf *out, double number) {
    buf_char(out, ',');
    if (!isnan(number))
        buf_number(out, number);
}

void export_csv_flag(Buf *out, bool flag) {
    export_csv_text(out, flag ? "true" : "false");
}
