// UTF-8 text. Whatever comes from outside passes through text_copy, which makes it safe to print.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define VPRINTF_LIKE(format_at) __attribute__((format(printf, format_at, 0)))

#define TEXT_SET(array, text) text_copy(array, sizeof(array), text)
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

// Inside a variadic function whose last named parameter is `format`: formats its arguments into an array.
#define TEXT_FORMAT_ARGUMENTS(array, format)                                                                           \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        text_vformat(array, sizeof(array), format, arguments);                                                         \
        va_end(arguments);                                                                                             \
    } while (0)

// A short string returned by value, so that it can stand in an argument list.
typedef struct {
    char text[64];
} ShortText;

// Reads one character and steps past it. Controls, direction overrides and bad bytes read as '?', line ends as ' '.
uint32_t text_next(const char **cursor);
// Writes a character as UTF-8, and returns its length.
size_t text_encode(uint32_t character, char out[4]);

// Copies `text` made printable, cut at a character boundary. NULL reads as empty.
void text_copy(char *out, size_t size, const char *text);
// Does the same into memory that the caller frees.
char *text_printable_dup(const char *text);
// What these four format is made printable and cut to fit, as by text_copy.
PRINTF_LIKE(3) void text_format(char *out, size_t size, const char *format, ...);
VPRINTF_LIKE(3) void text_vformat(char *out, size_t size, const char *format, va_list arguments);
PRINTF_LIKE(3) void text_append(char *out, size_t size, const char *format, ...);
PRINTF_LIKE(1) ShortText text_short(const char *format, ...);

// Cuts white space, no-break spaces included, off both ends, in place.
char *text_trim(char *text);
// Removes one pair of straight or curly quotes around the text, in place.
char *text_unquote(char *text);
// What an error may repeat of a word that was typed in the wrong place. Errors end up in logs, and such a word may be
// a webhook's URL, a variable with its value or a whole command line, so only its harmless start is given.
ShortText text_safe_to_quote(const char *word);
// NULL equals nothing, not even NULL.
bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
// The position of `word` in `words`, or -1.
int text_find(const char *const *words, int count, const char *word);
// "s" unless the count is one.
const char *text_plural(long count);

// These take the whole text or nothing. A number is decimal and finite.
bool text_to_number(const char *text, double *number);
bool text_to_integer(const char *text, int64_t *integer);

// The value of an environment variable, or NULL when it is unset or empty.
const char *text_env(const char *name);
