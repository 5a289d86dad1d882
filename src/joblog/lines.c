#include "lines.h"

#include "base/encoding.h"
#include "base/mem.h"
#include "scan.h"

#include <stdlib.h>

#define ESCAPE '\033'
#define BELL '\a'
#define NO_BREAK_SPACE "\xc2\xa0"
#define DOCKER_TEXT_KEY "{\"log\":\""
#define EACH_BYTE UINT64_C(0x0101010101010101)

typedef unsigned char ByteVector __attribute__((vector_size(16)));

// Keras goes back over its bar with backspaces, so they end a frame too.
static bool ends_line(char c) {
    return c == '\n' || c == '\r' || c == '\b';
}

static inline bool is_control(char c) {
    return (unsigned char)c < ' ';
}

// Tests eight bytes at once. Only a byte below a space gains its top bit when a space is taken from it.
static inline bool word_has_control(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return (word - EACH_BYTE * ' ') & ~word & (EACH_BYTE * 0x80);
}

static const char *find_control(const char *at, const char *end) {
    while (end - at >= 8 && !word_has_control(at))
        at += 8;
    while (at < end && !is_control(*at))
        at++;
    return at;
}

// The last vector runs on into the line's padding.
static void to_lower_case(char *text, size_t length) {
    for (size_t i = 0; i < length; i += sizeof(ByteVector)) {
        ByteVector bytes;
        memcpy(&bytes, text + i, sizeof bytes);
        ByteVector is_capital = (ByteVector)((ByteVector)(bytes - 'A') <= 'Z' - 'A');
        bytes |= is_capital & ('a' - 'A');
        memcpy(text + i, &bytes, sizeof bytes);
    }
}

// Returns what follows a terminal's escape code. `at` is just past the escape character.
static const char *skip_escape(const char *at, const char *end) {
    if (at == end)
        return end;
    switch (*at++) {
    case '[': // A colour or a move of the cursor has numbers, and then one letter.
        while (at < end && *at >= ' ' && *at < '@')
            at++;
        break;
    case ']': // A title or a link runs up to a bell or the next escape.
        while (at < end && *at != BELL && *at != ESCAPE)
            at++;
        if (at < end && *at == ESCAPE)
            return at;
        break;
    case '(': break; // A character set is named by one letter.
    default: return at;
    }
    return at < end ? at + 1 : end;
}

static size_t copy_without_controls(char *out, const char *at, const char *end) {
    size_t length = 0;
    while (at < end) {
        char c = *at++;
        if (!is_control(c) || c == '\t')
            out[length++] = c;
        else if (c == ESCAPE)
            at = skip_escape(at, end);
    }
    return length;
}

// Containerd and CRI-O write "2026-01-02T03:04:05.678901234Z stdout F text", with P for F if it is part of a line.
static char *skip_container_prefix(char *text, Line *line) {
    char *stream = has_shape(text, "9999-99-99t") ? strchr(text, ' ') : NULL;
    bool names_stream = stream && (starts(stream, " stdout ") || starts(stream, " stderr "));
    if (!names_stream)
        return text;
    char *tag = stream + strlen(" stdout ");
    if (!tag[0] || tag[1] != ' ')
        return text;
    line->stamp = text;
    line->cut |= *tag == 'p';
    return tag + 2;
}

// Text that was copied from a web page has spaces that do not break. Returns the new length.
static size_t make_spaces_plain(char *text, size_t length) {
    char *out = memchr(text, NO_BREAK_SPACE[0], length);
    if (!out)
        return length;
    const char *end = text + length;
    for (const char *at = out; at < end; out++) {
        if (end - at >= 2 && starts(at, NO_BREAK_SPACE)) {
            *out = ' ';
            at += 2;
        } else {
            *out = *at++;
        }
    }
    return (size_t)(out - text);
}

// Copies the bytes to `text` with their capitals but no controls, and pads them. Returns the new length.
static size_t copy_plainly(char *text, const char *bytes, size_t length, bool has_controls) {
    if (has_controls)
        length = copy_without_controls(text, bytes, bytes + length);
    else
        memcpy(text, bytes, length);
    length = make_spaces_plain(text, length);
    memset(text + length, 0, LINE_PADDING);
    return length;
}

// Makes a clean copy of the bytes in `text`, and points the line at it.
static void clean(char *text, const char *bytes, size_t length, bool has_controls, Line *line) {
    line->raw = bytes;
    line->raw_length = length;
    length = copy_plainly(text, bytes, length, has_controls);
    to_lower_case(text, length);
    size_t mark_length = starts(text, ENCODING_UTF8_MARK) ? strlen(ENCODING_UTF8_MARK) : 0;
    line->text = skip_container_prefix(text + mark_length, line);
    line->length = length - (size_t)(line->text - text);
}

// Where the text of the JSON string with this key begins, or NULL. `key` has its quotes and its colon.
static const char *string_member(const char *object, const char *key) {
    const char *at = strstr(object, key);
    const char *value = at ? skip_spaces(at + strlen(key)) : NULL;
    return value && *value == '"' ? value + 1 : NULL;
}

// Whether some key of the object has a number, or names a step or a loss. Its figures then count, and not its message.
static bool has_own_figures(const char *object) {
    for (const char *end = object; (end = strstr(end, "\":")); end++) {
        if (end[-1] == '\\')
            continue;
        const char *key = memrchr(object, '"', (size_t)(end - object));
        size_t length = key ? (size_t)(end - key) : 0;
        bool names_figure = key && (memmem(key, length, "step", 4) || memmem(key, length, "loss", 4));
        const char *value = skip_spaces(end + 2);
        if (names_figure || is_digit(*value) || *value == '-')
            return true;
    }
    return false;
}

static const char *text_of_entry(const char *object) {
    const char *text = string_member(object, "\"textpayload\":");
    if (text)
        return text;
    text = string_member(object, "\"message\":");
    if (!text)
        text = string_member(object, "\"log\":");
    return text && !has_own_figures(object) ? text : NULL;
}

// The text in which to look for the time of a wrapped line, or NULL.
static const char *stamp_of_entry(const Line *outer) {
    if (*outer->text != '{')
        return NULL;
    const char *stamp = string_member(outer->text, "\"timestamp\":");
    if (!stamp)
        stamp = string_member(outer->text, "\"time\":");
    if (!stamp)
        stamp = outer->stamp;
    return stamp ? stamp : outer->text;
}

// The logs of Docker and Cloud Logging, and a notebook's source, hold the job's output in JSON strings. Returns where
// the string's text begins, or NULL for any other line.
static const char *wrapped_text(const Line *line) {
    if (starts(line->text, DOCKER_TEXT_KEY))
        return line->text + strlen(DOCKER_TEXT_KEY);
    if (*line->text == '{')
        return text_of_entry(line->text);
    const char *quote = skip_spaces(line->text);
    const char *end = line->text + line->length;
    if (*quote != '"' || end - quote < 5)
        return NULL;
    if (end[-1] == ',')
        end--;
    bool ends_with_line_end = starts(end - 3, "\\n\"") || starts(end - 3, "\\r\"");
    bool starts_a_frame = starts(quote + 1, "\\r");
    return ends_with_line_end || starts_a_frame ? quote + 1 : NULL;
}

// Reads one character of a JSON string into `out`, and returns what follows. An escaped one beyond ASCII becomes '#'.
static const char *read_json_char(const char *at, char *out) {
    if (*at != '\\') {
        *out = *at;
        return at + 1;
    }
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
        long code = strtol((char[]){at[2], at[3], at[4], at[5], 0}, NULL, 16);
        *out = (char)(code < 0x80 ? code : '#');
        return at + 6;
    }
    switch (at[1]) {
    case 'n': *out = '\n'; break;
    case 'r': *out = '\r'; break;
    case 'b': *out = '\b'; break;
    case 't': *out = '\t'; break;
    default: *out = at[1];
    }
    return at + 2;
}

// Where the string was cut off, its last character is left out, since that may be half of an escape.
static bool json_string_goes_on(const char *at) {
    return at[0] && at[0] != '"' && at[1];
}

// Gives `read` each of the lines in the JSON string that begins at `offset` of the outer line's clean copy. They are
// taken from a copy with its capitals, as an error's type is known by those.
static void unwrap(size_t offset, const Line *outer, LineReader *read, void *context) {
    char written[JOBLOG_LINE_LIMIT + LINE_PADDING];
    char raw[JOBLOG_LINE_LIMIT];
    char text[JOBLOG_LINE_LIMIT + LINE_PADDING];
    copy_plainly(written, outer->raw, outer->raw_length, true);
    const char *at = written + offset;
    const char *stamp = stamp_of_entry(outer);
    bool line_ended;
    do {
        size_t length = 0;
        line_ended = false;
        while (!line_ended && json_string_goes_on(at)) {
            at = read_json_char(at, &raw[length]);
            line_ended = ends_line(raw[length]);
            length++;
        }
        Line line = {
            .cut = !line_ended && *at != '"', .unfinished = outer->unfinished, .stamp = stamp, .number = outer->number};
        clean(text, raw, length, true, &line);
        if (line.length)
            read(context, &line);
    } while (line_ended);
}

static void deliver(const char *bytes, size_t length, bool has_controls, Line line, LineReader *read, void *context) {
    char text[JOBLOG_LINE_LIMIT + LINE_PADDING];
    clean(text, bytes, length, has_controls, &line);
    const char *wrapped = wrapped_text(&line);
    if (wrapped)
        unwrap((size_t)(wrapped - text), &line, read, context);
    else if (line.length)
        read(context, &line);
}

static int line_number(const Lines *lines) {
    return lines->uncounted || lines->newlines >= INT32_MAX ? 0 : (int)lines->newlines + 1;
}

void lines_drop(Lines *lines, bool headless) {
    lines->length = 0;
    lines->peeked = 0;
    lines->overflowed = false;
    lines->has_controls = false;
    lines->headless = headless;
}

void lines_flush(Lines *lines, LineReader *read, void *context) {
    if (lines->length && !lines->headless)
        deliver(lines->partial, lines->length, lines->has_controls,
                (Line){.cut = lines->overflowed, .number = line_number(lines)}, read, context);
    lines_drop(lines, false);
}

void lines_peek(Lines *lines, LineReader *read, void *context) {
    bool has_grown = lines->length > lines->peeked;
    if (has_grown && !lines->headless && !lines->overflowed)
        deliver(lines->partial, lines->length, lines->has_controls, (Line){.unfinished = true}, read, context);
    lines->peeked = lines->length;
}

// Returns `end` if the line goes on past it. Notes any other control character on the way.
static const char *find_line_end(Lines *lines, const char *at, const char *end) {
    for (;; at++) {
        at = find_control(at, end);
        if (at == end || ends_line(*at))
            return at;
        lines->has_controls = true;
    }
}

void lines_feed(Lines *lines, const char *bytes, size_t length, LineReader *read, void *context) {
    const char *end = bytes + length;
    lines->fed += (int64_t)length;
    while (bytes < end) {
        const char *line_end = find_line_end(lines, bytes, end);
        size_t size = (size_t)(line_end - bytes);
        size_t kept = MIN(size, JOBLOG_LINE_LIMIT - lines->length);
        // Most lines lie whole in the bytes, and need no copy in `partial`.
        bool is_whole = line_end < end && !lines->length && !lines->headless;
        if (is_whole) {
            if (kept)
                deliver(bytes, kept, lines->has_controls, (Line){.cut = kept < size, .number = line_number(lines)},
                        read, context);
            lines->has_controls = false;
        } else {
            memcpy(lines->partial + lines->length, bytes, kept);
            lines->length += kept;
            lines->overflowed |= kept < size;
            if (line_end == end)
                return;
            lines_flush(lines, read, context);
        }
        for (bytes = line_end; bytes < end && ends_line(*bytes); bytes++)
            lines->newlines += *bytes == '\n';
    }
}

// A word can stand in a line several times, as a file's name does in its path, so the same occurrence is looked for.
void line_copy_as_written(const Line *line, const char *part, size_t length, char *out) {
    int later_count = 0;
    for (const char *at = part + 1; at + length <= line->text + line->length; at++)
        later_count += memcmp(at, part, length) == 0;
    const char *written = part;
    for (size_t end = line->raw_length; end >= length && later_count >= 0; end--) {
        if (strncasecmp(line->raw + end - length, part, length) != 0)
            continue;
        written = line->raw + end - length;
        later_count--;
    }
    memcpy(out, written, length);
    out[length] = '\0';
}
