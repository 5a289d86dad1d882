// Finds the time that a shell loop prints, among the other words of its line.
#include "values.h"

#include <ctype.h>
#include <string.h>

bool times_read_epoch(const char *text, double *seconds) {
    size_t digits = strspn(text, DIGITS);
    bool found = digits >= 10 && digits % 3 == 1 && *text == '1' && text_to_number(text, seconds);
    while (found && *seconds >= 1e11)
        *seconds /= 1000;
    return found;
}

static bool is_time(const char *text, bool may_be_clock_alone) {
    LogTime time;
    double seconds;
    if (times_read(text, DATES_UNKNOWN, &time) == CELL_BAD)
        return time.unknown_zone || times_read_epoch(text, &seconds);
    return time.clock_parts && (time.dated || may_be_clock_alone);
}

const char *times_find_in_line(const char *line, char *out) {
    const char *end = line + strlen(line);
    for (const char *from = line; from < end; from++) {
        if (!isalnum((unsigned char)*from) || (from > line && !strchr(" [=#(", from[-1])))
            continue;
        for (const char *to = end; to > from; to--) {
            if (!isalnum((unsigned char)to[-1]) || !strchr(" ])=", *to))
                continue;
            memcpy(out, from, (size_t)(to - from));
            out[to - from] = '\0';
            if (is_time(out, strpbrk(line, DIGITS) == from && !strpbrk(to, DIGITS)))
                return from;
        }
    }
    return NULL;
}
