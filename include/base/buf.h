// A growing byte buffer, always NUL-terminated once it has been written to. Zeroed memory is an empty one.
#pragma once

#include "base/text.h"

typedef struct {
    char *data;
    size_t length, capacity;
} Buf;

// Makes room for `bytes` more at the returned address; buf_commit then counts those that were written.
__attribute__((returns_nonnull)) char *buf_reserve(Buf *buf, size_t bytes);
void buf_commit(Buf *buf, size_t bytes);

void buf_add(Buf *buf, const void *bytes, size_t length);
void buf_char(Buf *buf, char c);
void buf_text(Buf *buf, const char *text);
PRINTF_LIKE(2) void buf_format(Buf *buf, const char *format, ...);
// Appends the shortest decimal form that reads back as the same finite number.
void buf_number(Buf *buf, double number);
// Appends the words wrapped to `width` columns, with each line indented and ended.
void buf_wrapped(Buf *buf, const char *text, int indent, int width);

// The contents as a string, never NULL.
__attribute__((returns_nonnull)) char *buf_string(Buf *buf);
void buf_truncate(Buf *buf, size_t length);
void buf_drop_front(Buf *buf, size_t bytes);
void buf_free(Buf *buf);
