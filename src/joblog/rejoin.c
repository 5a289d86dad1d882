#include "rejoin.h"

#include "base/text.h"
#include "scan.h"

#define CELL_ENDS " \t|,"

// A name can have a space in it, where something wider parts the columns.
static size_t name_length(const char *at, bool spaces_part_names) {
    size_t length = strcspn(at, spaces_part_names ? CELL_ENDS : "\t|,");
    const char *wide_gap = strstr(at, "  ");
    return wide_gap && wide_gap < at + length ? (size_t)(wide_gap - at) : length;
}

void rejoin_note_header(Rejoiner *rejoiner, const Line *line) {
    const char *text = line->text;
    bool has_count = strstr(text, "step") || strstr(text, "iter") || strstr(text, "epoch");
    bool is_header = has_count && !strpbrk(text, "0123456789:=") && strstr(text, "loss");
    if (!is_header || line->length >= sizeof rejoiner->header)
        return;
    rejoiner->is_csv = strchr(text, ',') && !strpbrk(text, "\t|");
    bool spaces_part_names = !strpbrk(text, "\t|,") && !strstr(skip_spaces(text), "  ");
    char *name = rejoiner->header;
    rejoiner->column_count = 0;
    for (const char *at = text + strspn(text, CELL_ENDS); *at; at += strspn(at, CELL_ENDS)) {
        size_t length = name_length(at, spaces_part_names);
        memcpy(name, at, length);
        name[length] = '\0';
        name += length + 1;
        at += length;
        rejoiner->column_count++;
    }
}

// A row has a cell for each name, and starts with a number.
static bool join_row(Rejoiner *rejoiner, const char *text) {
    const char *at = text + strspn(text, CELL_ENDS), *name = rejoiner->header;
    int column = 0;
    if (!is_digit(*at) || strlen(text) > JOBLOG_LINE_LIMIT / 2)
        return false;
    rejoiner->joined[0] = '\0';
    for (; *at && column < rejoiner->column_count; column++) {
        int length = (int)strcspn(at, CELL_ENDS);
        if (length)
            text_append(rejoiner->joined, JOBLOG_LINE_LIMIT, "%s: %.*s | ", name, length, at);
        name += strlen(name) + 1;
        at += length;
        // Each comma ends a cell, which may be empty.
        at = rejoiner->is_csv ? skip_spaces(at + (*at == ',')) : at + strspn(at, CELL_ENDS);
    }
    bool ends_in_empty_cell = rejoiner->is_csv && at[-1] == ',';
    return !*at && column + ends_in_empty_cell == rejoiner->column_count;
}

static bool join_object(Rejoiner *rejoiner, const Line *line) {
    const char *at = skip_spaces(line->text);
    bool opens_another = strchr("{[", line->text[line->length - 1]);
    if (*at == '"' && !opens_another) {
        text_append(rejoiner->object, sizeof rejoiner->object, "%s ", at);
        return false;
    }
    bool closes = *at == '}' && rejoiner->object[0];
    if (closes)
        text_format(rejoiner->joined, JOBLOG_LINE_LIMIT, "{%s}", rejoiner->object);
    rejoiner->object[0] = '\0';
    return closes;
}

void rejoin_line(Rejoiner *rejoiner, Line *line) {
    bool is_row = rejoiner->column_count && join_row(rejoiner, line->text);
    // Numbers under another heading are not the table's.
    if (line->text[line->length - 1] == ':')
        rejoiner->column_count = 0;
    if (!join_object(rejoiner, line) && !is_row)
        return;
    line->text = rejoiner->joined;
    line->length = strlen(line->text);
    memset(line->text + line->length, 0, LINE_PADDING);
}
