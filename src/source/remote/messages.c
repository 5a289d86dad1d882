#include "source/remote_messages.h"

#include "base/mem.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define WANTS_MARK "@wants"
#define SLICE_MARK "@slice"
#define LINES_MARK "@lines"
// No time or id is larger, and sums of such numbers cannot overflow.
#define NUMBER_LIMIT (INT64_C(1) << 53)

// Reads a mark and the numbers after it. Returns the rest of the line, or NULL if the line has another form.
static const char *read_numbers(const char *line, const char *mark, int64_t *numbers, int count) {
    if (!text_starts(line, mark))
        return NULL;
    const char *rest = line + strlen(mark);
    for (int i = 0; i < count; i++) {
        char *end;
        numbers[i] = strtoll(rest, &end, 10);
        if (end == rest || numbers[i] < 0 || numbers[i] > NUMBER_LIMIT)
            return NULL;
        rest = end;
    }
    return rest;
}

static int to_int(int64_t number) {
    return (int)MIN(number, INT32_MAX);
}

void message_write_wants(Buf *out, Wants wants) {
    OutputRequest job = wants.output;
    buf_format(out, WANTS_MARK " %u %d %d %d %" PRId64 " %" PRId64 "\n", wants.details, job.serial, job.id, job.pid,
               job.first_ms, job.ended_ms);
}

bool message_read_wants(const char *line, Wants *wants) {
    enum { DETAILS, SERIAL, ID, PID, FIRST, ENDED, NUMBER_COUNT };
    int64_t numbers[NUMBER_COUNT];
    if (!read_numbers(line, WANTS_MARK, numbers, NUMBER_COUNT))
        return false;
    *wants = (Wants){.details = (unsigned)to_int(numbers[DETAILS]),
                     .output = {.serial = to_int(numbers[SERIAL]),
                                .id = to_int(numbers[ID]),
                                .pid = to_int(numbers[PID]),
                                .first_ms = numbers[FIRST],
                                .ended_ms = numbers[ENDED]}};
    return true;
}

// The text has no tab, so that can stand for a newline.
void message_write_lines(Buf *out, const OutputLines *lines) {
    buf_format(out, LINES_MARK " %d %d %d ", lines->serial, lines->id, (int)lines->state);
    for (size_t i = 0; i < lines->text.length; i++)
        buf_char(out, (char)(lines->text.data[i] == '\n' ? '\t' : lines->text.data[i]));
    buf_char(out, '\n');
}

static char character_of_lines(char sent) {
    if (sent == '\t')
        return '\n';
    bool is_control = (unsigned char)sent < ' ' || sent == '\x7f';
    return (char)(is_control ? '?' : sent);
}

bool message_read_lines(const char *line, OutputLines *lines) {
    enum { SERIAL, ID, STATE, NUMBER_COUNT };
    int64_t numbers[NUMBER_COUNT];
    const char *rest = read_numbers(line, LINES_MARK, numbers, NUMBER_COUNT);
    if (!rest || *rest != ' ' || numbers[STATE] > LINES_READ)
        return false;
    output_lines_reset(lines, (LinesState)numbers[STATE]);
    lines->serial = to_int(numbers[SERIAL]);
    lines->id = to_int(numbers[ID]);
    for (const char *at = rest + 1; *at; at++)
        buf_char(&lines->text, character_of_lines(*at));
    return true;
}

void message_write_slice(Buf *out, uint32_t key) {
    buf_format(out, SLICE_MARK " %" PRIu32 "\n", key);
}

bool message_read_slice(const char *line, uint32_t *key) {
    int64_t number;
    if (!read_numbers(line, SLICE_MARK, &number, 1))
        return false;
    *key = (uint32_t)number;
    return true;
}
