#include "model/output_lines.h"

#include <string.h>

void output_lines_reset(OutputLines *lines, LinesState state) {
    lines->serial = 0;
    lines->id = 0;
    lines->host = 0;
    lines->state = state;
    buf_truncate(&lines->text, 0);
}

void output_lines_copy(OutputLines *to, const OutputLines *from) {
    output_lines_reset(to, from->state);
    to->serial = from->serial;
    to->id = from->id;
    to->host = from->host;
    if (from->text.length)
        buf_add(&to->text, from->text.data, from->text.length);
}

bool output_lines_same(const OutputLines *a, const OutputLines *b) {
    bool same_job = a->serial == b->serial && a->id == b->id && a->host == b->host;
    if (!same_job || a->state != b->state || a->text.length != b->text.length)
        return false;
    return !a->text.length || memcmp(a->text.data, b->text.data, a->text.length) == 0;
}
