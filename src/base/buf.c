#include "base/buf.h"

#include "base/mem.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Below this size a double tells every thousandth from the next.
#define EXACT_THOUSANDTHS_LIMIT 4e12

char *buf_reserve(Buf *buf, size_t bytes) {
    if (!buf->data || buf->length + bytes >= buf->capacity) {
        buf->capacity = MAX(buf->length + bytes + 1, buf->capacity + buf->capacity / 2 + 64);
        buf->data = mem_resize(buf->data, buf->capacity);
        buf->data[buf->length] = '\0';
    }
    return buf->data + buf->length;
}

void buf_commit(Buf *buf, size_t bytes) {
    buf->length += bytes;
    buf->data[buf->length] = '\0';
}

void buf_add(Buf *buf, const void *bytes, size_t length) {
    if (!length)
        return;
    memcpy(buf_reserve(buf, length), bytes, length);
    buf_commit(buf, length);
}

void buf_char(Buf *buf, char c) {
    *buf_reserve(buf, 1) = c;
    buf_commit(buf, 1);
}

void buf_text(Buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}

void buf_format(Buf *buf, const char *format, ...) {
    // Most texts fit this first guess. For a longer one, vsnprintf says how much room a second try needs.
    size_t room = 128;
    for (;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buf_reserve(buf, room), room + 1, format, arguments);
        va_end(arguments);
        size_t needed = (size_t)MAX(length, 0);
        if (needed <= room) {
            buf_commit(buf, needed);
            return;
        }
        room = needed;
    }
}

// Nearly every number here has three decimals at most, and printf would be most of an encoder's cost.
static void add_thousandths(Buf *buf, int64_t thousandths) {
    char digits[24];
    // The digits are written backwards from the end: three decimals, the point, and at least one digit before it.
    char *end = digits + sizeof digits;
    char *start = end;
    uint64_t rest = (uint64_t)llabs(thousandths);
    for (int place = 0; place < 4 || rest; place++) {
        if (place == 3)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
        rest /= 10;
    }
    while (end[-1] == '0')
        end--;
    if (end[-1] == '.')
        end--;
    if (thousandths < 0)
        *--start = '-';
    buf_add(buf, start, (size_t)(end - start));
}

void buf_number(Buf *buf, double number) {
    bool is_in_thousandths = fabs(number) < EXACT_THOUSANDTHS_LIMIT && (double)llround(number * 1000) / 1000 == number;
    if (is_in_thousandths) {
        add_thousandths(buf, llround(number * 1000));
        return;
    }
    // Seventeen digits are enough for any double.
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buf_text(buf, text);
}

void buf_wrapped(Buf *buf, const char *text, int indent, int width) {
    int column = 0;
    text += strspn(text, " ");
    while (*text) {
        int word = (int)strcspn(text, " ");
        if (column && column + 1 + word > width) {
            buf_char(buf, '\n');
            column = 0;
        }
        int gap = column ? 1 : indent;
        buf_format(buf, "%*s%.*s", gap, "", word, text);
        column += gap + word;
        text += word;
        text += strspn(text, " ");
    }
    if (column)
        buf_char(buf, '\n');
}

char *buf_string(Buf *buf) {
    buf_reserve(buf, 0);
    return buf->data;
}

void buf_truncate(Buf *buf, size_t length) {
    buf->length = length;
    if (buf->data)
        buf->data[length] = '\0';
}

void buf_drop_front(Buf *buf, size_t bytes) {
    if (!bytes)
        return;
    memmove(buf->data, buf->data + bytes, buf->length - bytes);
    buf_truncate(buf, buf->length - bytes);
}

void buf_free(Buf *buf) {
    free(buf->data);
    *buf = (Buf){0};
}
