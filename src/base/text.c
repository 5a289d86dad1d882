#include "base/text.h"

#include "base/mem.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
enum { NO_BREAK_SPACE_BYTES = 2, LAST_CHARACTER = 0x10ffff };

static bool is_between(uint32_t c, uint32_t first, uint32_t last) {
    return c >= first && c <= last;
}

// These characters break a line, or change the direction in which a terminal lays out what follows.
static bool changes_layout(uint32_t c) {
    return is_between(c, 0x200e, 0x200f) || is_between(c, 0x2028, 0x202e) || is_between(c, 0x2066, 0x2069);
}

static bool is_printable(uint32_t c) {
    bool is_control = c < 0x20 || is_between(c, 0x7f, 0x9f);
    bool is_surrogate = is_between(c, 0xd800, 0xdfff);
    bool is_character = !is_surrogate && c <= LAST_CHARACTER;
    return is_character && !is_control && !changes_layout(c);
}

// How many bytes follow the first byte of a character that is not ASCII.
static int bytes_after(uint32_t first_byte) {
    if (first_byte >= 0xf0)
        return 3;
    return first_byte >= 0xe0 ? 2 : 1;
}

uint32_t text_next(const char **cursor) {
    // A character that is spelled with more bytes than it needs is not UTF-8.
    static const uint32_t LEAST_CHARACTER[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)*cursor;
    *cursor += 1;
    uint32_t c = bytes[0];
    if (is_between(c, ' ', '~'))
        return c;
    if (c == '\n' || c == '\r' || c == '\t')
        return ' ';
    bool starts_character = is_between(c, 0xc0, 0xf7);
    if (!starts_character)
        return '?';
    int more = bytes_after(c);
    c &= 0x3fU >> more;
    for (int i = 1; i <= more; i++) {
        bool continues_character = (bytes[i] & 0xc0) == 0x80;
        if (!continues_character)
            return '?';
        c = c << 6 | (bytes[i] & 0x3fU);
    }
    *cursor += more;
    return c >= LEAST_CHARACTER[more] && is_printable(c) ? c : '?';
}

static size_t encoded_length(uint32_t character) {
    if (character < 0x80)
        return 1;
    if (character < 0x800)
        return 2;
    return character < 0x10000 ? 3 : 4;
}

size_t text_encode(uint32_t character, char out[4]) {
    static const unsigned char FIRST_BYTE_BY_LENGTH[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = encoded_length(character);
    for (size_t i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (character & 0x3f));
        character >>= 6;
    }
    out[0] = (char)(FIRST_BYTE_BY_LENGTH[length] | character);
    return length;
}

void text_copy(char *out, size_t size, const char *text) {
    size_t used = 0;
    while (text && *text && used + 1 < size) {
        // Nearly all text is plain ASCII, which needs no decoding.
        if (*text >= ' ' && *text <= '~') {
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

static bool is_no_break_space(const char *at) {
    return at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1];
}

char *text_trim(char *text) {
    for (;;) {
        if (isspace((unsigned char)*text))
            text++;
        else if (is_no_break_space(text))
            text += NO_BREAK_SPACE_BYTES;
        else
            break;
    }
    size_t length = strlen(text);
    for (;;) {
        if (length && isspace((unsigned char)text[length - 1]))
            length--;
        else if (length >= NO_BREAK_SPACE_BYTES && is_no_break_space(text + length - NO_BREAK_SPACE_BYTES))
            length -= NO_BREAK_SPACE_BYTES;
        else
            break;
    }
    text[length] = '\0';
    return text;
}

char *text_unquote(char *text) {
    static const struct {
        const char *opening, *closing;
    } QUOTES[] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (int i = 0; i < COUNT_OF(QUOTES); i++) {
        size_t quote_bytes = strlen(QUOTES[i].opening);
        if (text_starts(text, QUOTES[i].opening) && text_ends(text + quote_bytes, QUOTES[i].closing)) {
            text[strlen(text) - quote_bytes] = '\0';
            return text + quote_bytes;
        }
    }
    return text;
}

ShortText text_safe_to_quote(const char *word) {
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
    // strtod alone would also take white space, hexadecimal, "inf" and "nan".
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
