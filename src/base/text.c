#include "base/text.h"

#include "base/mem.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_printable(uint32_t c) {
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0x200e || c == 0x200f;
    return !control && !reorders && !(c >= 0xd800 && c <= 0xdfff) && c <= 0x10ffff;
}

uint32_t text_next(const char **cursor) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*cursor)++;
    uint32_t c = bytes[0];
    if (c >= 0x20 && c < 0x7f)
        return c;
    if (c == '\n' || c == '\r' || c == '\t')
        return ' ';
    if (c < 0xc0 || c > 0xf7)
        return '?';
    int more = c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : 1;
    c &= 0x3fU >> more;
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return '?';
        c = c << 6 | (bytes[i] & 0x3fU);
    }
    *cursor += more;
    return c >= least[more] && is_printable(c) ? c : '?';
}

size_t text_encode(uint32_t character, char out[4]) {
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(lead[length] | character);
    return length;
}

void text_copy(char *out, size_t size, const char *text) {
    size_t used = 0;
    while (text && *text && used + 1 < size) {
        if (*text >= 0x20 && *text < 0x7f) {
            out[used++] = *text++;
            continue;
        }
        char bytes[4];
        size_t length = text_encode(text_next(&text), bytes);
        if (used + length >= size)
            break;
        memcpy(out + used, bytes, length);
        used += length;
    }
    out[used] = '\0';
}

char *text_printable_dup(const char *text) {
    size_t size = (text ? strlen(text) : 0) + 1;
    char *copy = mem_alloc(size);
    text_copy(copy, size, text);
    return copy;
}

void text_vformat(char *out, size_t size, const char *format, va_list arguments) {
    char raw[4096];
    vsnprintf(raw, sizeof raw, format, arguments);
    text_copy(out, size, raw);
}

void text_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(out, size, format, arguments);
    va_end(arguments);
}

void text_append(char *out, size_t size, const char *format, ...) {
    size_t used = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(out + used, size - used, format, arguments);
    va_end(arguments);
}

ShortText text_short(const char *format, ...) {
    ShortText result;
    TEXT_FORMAT_ARGUMENTS(result.text, format);
    return result;
}

char *text_trim(char *text) {
    static const char no_break[] = "\xc2\xa0";
    while (isspace((unsigned char)*text) || (*text == no_break[0] && text[1] == no_break[1]))
        text += *text == no_break[0] ? 2 : 1;
    size_t length = strlen(text);
    for (;;) {
        if (length && isspace((unsigned char)text[length - 1]))
            length--;
        else if (length >= 2 && memcmp(text + length - 2, no_break, 2) == 0)
            length -= 2;
        else
            break;
    }
    text[length] = '\0';
    return text;
}

char *text_unquote(char *text) {
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        size_t mark = strlen(pairs[i][0]);
        if (text_starts(text, pairs[i][0]) && text_ends(text + mark, pairs[i][1])) {
            text[strlen(text) - mark] = '\0';
            return text + mark;
        }
    }
    return text;
}

ShortText text_repeatable(const char *word) {
    size_t length = strcspn(word, "=? \t\n");
    if (memmem(word, length, "://", strlen("://")))
        return text_short("(a URL)");
    if (!word[length])
        return text_short("%s", word);
    return text_short("%.*s...", (int)length + 1, word);
}

bool text_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

int text_find(const char *const *words, int count, const char *word) {
    for (int i = 0; i < count; i++)
        if (text_equal(words[i], word))
            return i;
    return -1;
}

const char *text_plural(long count) {
    return count == 1 ? "" : "s";
}

bool text_to_number(const char *text, double *number) {
    if (!text || text[strspn(text, "0123456789+-.eE")])
        return false;
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

bool text_to_integer(const char *text, int64_t *integer) {
    if (!text)
        return false;
    char *end;
    errno = 0;
    *integer = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

const char *text_env(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
