#include "tail.h"

#include "base/mem.h"

#include <ctype.h>
#include <string.h>

// The text grows to twice this before its front is dropped, so that it is seldom moved.
#define KEPT_BYTES ((size_t)32 << 10)
#define LINE_LIMIT_BYTES 2000
#define ROWS_UP_LIMIT 100
#define CUT_MARK " [...]"
#define SKIP_MARK "[...]\n"
#define TAB_SPACES "    "
#define ESCAPE '\033'
#define DELETE 0x7f

static bool is_control(char byte) {
    return (unsigned char)byte < ' ' || byte == DELETE;
}

static size_t line_start(const Tail *tail, size_t offset) {
    const char *text = tail->lines.text.data;
    const char *newline = offset ? memrchr(text, '\n', offset) : NULL;
    return newline ? (size_t)(newline - text) + 1 : 0;
}

// Replaces all that lies after the cursor.
static void write_at_cursor(Tail *tail, const char *bytes, size_t length) {
    Buf *text = &tail->lines.text;
    buf_truncate(text, tail->cursor);
    buf_add(text, bytes, length);
    tail->cursor = text->length;
}

static void write_text(Tail *tail, const char *bytes, size_t length) {
    size_t used = tail->cursor - line_start(tail, tail->cursor);
    if (used > LINE_LIMIT_BYTES)
        return;
    size_t room = LINE_LIMIT_BYTES - used;
    write_at_cursor(tail, bytes, MIN(length, room));
    if (length > room)
        write_at_cursor(tail, CUT_MARK, strlen(CUT_MARK));
}

static void move_down(Tail *tail) {
    Buf *text = &tail->lines.text;
    const char *newline = memchr(buf_string(text) + tail->cursor, '\n', text->length - tail->cursor);
    if (newline) {
        tail->cursor = (size_t)(newline - text->data) + 1;
        return;
    }
    buf_char(text, '\n');
    tail->cursor = text->length;
}

static void move_up(Tail *tail, int rows) {
    tail->cursor = line_start(tail, tail->cursor);
    for (int i = 0; i < rows && tail->cursor > 0; i++)
        tail->cursor = line_start(tail, tail->cursor - 1);
}

static void move_left(Tail *tail) {
    const char *text = tail->lines.text.data;
    while (tail->cursor > 0 && text[tail->cursor - 1] != '\n') {
        tail->cursor--;
        bool continues_character = (text[tail->cursor] & 0xc0) == 0x80;
        if (!continues_character)
            return;
    }
}

// Any control character ends a code, so that one which is never closed hides no more than the rest of its line.
static void take_control(Tail *tail, char byte) {
    bool ends_line = byte == '\n' || byte == '\r';
    if (tail->mode == TAIL_LOST_LINE) {
        if (ends_line)
            tail->mode = TAIL_TEXT;
        return;
    }
    tail->mode = TAIL_TEXT;
    switch (byte) {
    case '\n': move_down(tail); break;
    case '\r': move_up(tail, 0); break;
    case '\b': move_left(tail); break;
    case '\t': write_text(tail, TAB_SPACES, strlen(TAB_SPACES)); break;
    case ESCAPE: tail->mode = TAIL_ESCAPE; break;
    default: break;
    }
}

static void take_after_escape(Tail *tail, char byte) {
    tail->count = 0;
    bool more_follows = byte >= ' ' && byte <= '/';
    if (byte == '[')
        tail->mode = TAIL_SEQUENCE;
    else if (strchr("]PX^_", byte))
        tail->mode = TAIL_STRING;
    else if (!more_follows)
        tail->mode = TAIL_TEXT;
}

// Only the sequences that bars are redrawn with have an effect: up some rows, and back to the first column.
static void take_in_sequence(Tail *tail, char byte) {
    if (isdigit((unsigned char)byte))
        tail->count = MIN(tail->count * 10 + (byte - '0'), ROWS_UP_LIMIT);
    if (byte == 'A' || byte == 'F')
        move_up(tail, MAX(tail->count, 1));
    if (byte == 'G' && tail->count <= 1)
        move_up(tail, 0);
    bool is_last_byte = (unsigned char)byte >= '@';
    if (is_last_byte)
        tail->mode = TAIL_TEXT;
}

// Takes one byte or a run of plain text, and returns how many bytes that was.
static size_t take_some(Tail *tail, const char *bytes, size_t length) {
    if (is_control(*bytes)) {
        take_control(tail, *bytes);
        return 1;
    }
    if (tail->mode == TAIL_ESCAPE) {
        take_after_escape(tail, *bytes);
        return 1;
    }
    if (tail->mode == TAIL_SEQUENCE) {
        take_in_sequence(tail, *bytes);
        return 1;
    }
    size_t run = 1;
    while (run < length && !is_control(bytes[run]))
        run++;
    if (tail->mode == TAIL_TEXT)
        write_text(tail, bytes, run);
    return run;
}

static void drop_old_lines(Tail *tail) {
    Buf *text = &tail->lines.text;
    if (text->length <= 2 * KEPT_BYTES)
        return;
    size_t dropped = line_start(tail, text->length - KEPT_BYTES);
    buf_drop_front(text, dropped);
    tail->cursor -= MIN(tail->cursor, dropped);
}

// Puts the cursor on a new line below all the text.
static void end_line(Tail *tail) {
    tail->mode = TAIL_TEXT;
    tail->cursor = tail->lines.text.length;
    if (line_start(tail, tail->cursor) != tail->cursor)
        move_down(tail);
}

void tail_begin(Tail *tail, int stream) {
    if (stream != tail->stream)
        end_line(tail);
    tail->stream = stream;
    tail->lines.state = LINES_READ;
}

void tail_feed(Tail *tail, const char *bytes, size_t length) {
    size_t taken = 0;
    while (taken < length)
        taken += take_some(tail, bytes + taken, length - taken);
    drop_old_lines(tail);
}

void tail_skip(Tail *tail, bool inside_line) {
    end_line(tail);
    Buf *text = &tail->lines.text;
    if (text->length && !text_ends(text->data, "\n" SKIP_MARK))
        write_at_cursor(tail, SKIP_MARK, strlen(SKIP_MARK));
    if (inside_line)
        tail->mode = TAIL_LOST_LINE;
}

void tail_free(Tail *tail) {
    buf_free(&tail->lines.text);
    *tail = (Tail){0};
}
