#include "lines.h"

#include "base/encoding.h"
#include "base/mem.h"
#include "scan.h"

#include <stdlib.h>

#define ESCAPE '\033'
#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef unsigned char Block __attribute__((vector_size(16)));

// Keras goes back over its bar with backspaces, so they end a frame too.
static bool ends_line(char c) {
    return c == '\n' || c == '\r' || c == '\b';
}

static const char *find_control(const char *at, const char *end) {
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        if ((word - EACH_BYTE * ' ') & ~word & EACH_BYTE * 0x80)
            break;
    }
    while (at < end && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static void to_lower_case(char *text, size_t length) {
    for (size_t i = 0; i < length; i += sizeof(Block)) {
        Block block;
        memcpy(&block, text + i, sizeof block);
        block |= (Block)((Block)(block - 'A') < 26) & 0x20;
        memcpy(text + i, &block, sizeof block);
    }
}

static const char *skip_escape(const char *at, const char *end) {
    if (++at == end)
        return at;
    char kind = *at++;
    if (kind == '[') {
        while (at < end && *at >= ' ' && *at < '@')
            at++;
    } else if (kind == ']') { // a title or a link, up to a bell or the next escape
        while (at < end && *at != '\a' && *at != ESCAPE)
            at++;
        if (at < end && *at == ESCAPE)
            return at;
    } else if (kind != '(') {
        return at;
    }
    return at + (at < end);
}

static size_t copy_without_controls(char *out, const char *at, const char *end) {
    size_t length = 0;
    while (at < end) {
        if (*at == ESCAPE) {
            at = skip_escape(at, end);
        } else {
            if (*at == '\t' || (unsigned char)*at >= ' ')
                out[length++] = *at;
            at++;
        }
    }
    return length;
}

// Containerd and CRI-O: "2026-01-02T03:04:05.678901234Z stdout F text".
static char *skip_runtime_prefix(char *text, Line *line) {
    char *space = has_shape(text, "9999-99-99t") ? strchr(text, ' ') : NULL;
    if (!space || !(starts(space, " stdout ") || starts(space, " stderr ")) || !space[8] || space[9] != ' ')
        return text;
    line->stamp = text;
    line->cut |= space[8] == 'p';
    return space + 10;
}

// Text that was copied from a web page has spaces that do not break.
static size_t plain_spaces(char *text, size_t length) {
    char *out = memchr(text, '\xc2', length);
    if (!out)
        return length;
    for (const char *at = out, *end = text + length; at < end; at++) {
        bool is_space = *at == '\xc2' && at + 1 < end && at[1] == '\xa0';
        *out++ = (char)(is_space ? ' ' : *at);
        at += is_space;
    }
    return (size_t)(out - text);
}

static void clean(char *text, const char *bytes, size_t length, bool controls, Line *line) {
    if (controls)
        length = copy_without_controls(text, bytes, bytes + length);
    else
        memcpy(text, bytes, length);
    length = plain_spaces(text, length);
    memset(text + length, 0, LINE_PADDING);
    to_lower_case(text, length);
    size_t mark_length = starts(text, ENCODING_UTF8_MARK) ? strlen(ENCODING_UTF8_MARK) : 0;
    line->text = skip_runtime_prefix(text + mark_length, line);
    line->length = length - (size_t)(line->text - text);
}

// Where the JSON string of Docker's log, or of a notebook's output, begins.
static const char *wrapped_text(const Line *line) {
    if (starts(line->text, "{\"log\":\""))
        return line->text + 8;
    const char *at = skip_spaces(line->text), *end = line->text + line->length;
    if (*at != '"' || end - at < 5)
        return NULL;
    end -= end[-1] == ',';
    return starts(end - 3, "\\n\"") || starts(end - 3, "\\r\"") || starts(at, "\"\\r") ? at + 1 : NULL;
}

static const char *unescape(const char *at, char *out) {
    static const char letters[] = "nrbt", meanings[] = "\n\r\b\t";
    const char *letter = strchr(letters, at[1]);
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdef") >= 4) {
        long code = strtol((char[]){at[2], at[3], at[4], at[5], 0}, NULL, 16);
        *out = (char)(code < 0x80 ? code : '#');
        return at + 6;
    }
    *out = *(letter ? &meanings[letter - letters] : &at[1]);
    return at + 2;
}

static void unwrap(const char *at, const Line *outer, LineReader *read, void *context) {
    char raw[JOBLOG_LINE_LIMIT], text[JOBLOG_LINE_LIMIT + LINE_PADDING];
    const char *stamp = strstr(at, "\",\"time\":\"");
    for (bool more = true; more;) {
        size_t length = 0;
        char c = 0;
        while (!ends_line(c) && (more = *at && *at != '"' && at[1])) {
            if (*at == '\\')
                at = unescape(at, &c);
            else
                c = *at++;
            raw[length++] = c;
        }
        Line line = {.cut = !more && *at != '"', .unfinished = outer->unfinished, .stamp = stamp ? stamp + 10 : NULL};
        clean(text, raw, length, true, &line);
        if (line.length)
            read(context, &line);
    }
}

static void deliver(const char *bytes, size_t length, bool controls, Line line, LineReader *read, void *context) {
    char text[JOBLOG_LINE_LIMIT + LINE_PADDING];
    clean(text, bytes, length, controls, &line);
    const char *wrapped = wrapped_text(&line);
    if (wrapped)
        unwrap(wrapped, &line, read, context);
    else if (line.length)
        read(context, &line);
}

void lines_drop(Lines *lines, bool headless) {
    lines->length = lines->peeked = 0;
    lines->overflowed = lines->controls = false;
    lines->headless = headless;
}

void lines_flush(Lines *lines, LineReader *read, void *context) {
    if (lines->length && !lines->headless)
        deliver(lines->partial, lines->length, lines->controls, (Line){.cut = lines->overflowed}, read, context);
    lines_drop(lines, false);
}

void lines_peek(Lines *lines, LineReader *read, void *context) {
    if (lines->length > lines->peeked && !lines->headless && !lines->overflowed)
        deliver(lines->partial, lines->length, lines->controls, (Line){.unfinished = true}, read, context);
    lines->peeked = lines->length;
}

void lines_feed(Lines *lines, const char *bytes, size_t length, LineReader *read, void *context) {
    for (const char *end = bytes + length; bytes < end;) {
        const char *stop = find_control(bytes, end);
        for (; stop < end && !ends_line(*stop); stop = find_control(stop + 1, end))
            lines->controls = true;
        size_t size = (size_t)(stop - bytes), kept = MIN(size, JOBLOG_LINE_LIMIT - lines->length);
        if (stop < end && !lines->length && !lines->headless) {
            if (kept)
                deliver(bytes, kept, lines->controls, (Line){.cut = kept < size}, read, context);
            lines->controls = false;
        } else {
            memcpy(lines->partial + lines->length, bytes, kept);
            lines->length += kept;
            lines->overflowed |= kept < size;
            if (stop == end)
                return;
            lines_flush(lines, read, context);
        }
        for (bytes = stop + 1; bytes < end && ends_line(*bytes);)
            bytes++;
    }
}
