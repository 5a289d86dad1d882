#include "rejoin.h"

#include "base/mem.h"
#include "base/text.h"
#include "scan.h"

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t");
}

// A tab counts as any number of spaces.
static const char *find_separator(const char *at, const char *separator) {
    return text_equal(separator, " ") ? strpbrk(at, " \t") : strstr(at, separator);
}

// Finds the cells between separators, and returns how many there are, up to COLUMN_LIMIT. Blank ones at the end of the
// line are left out.
static int split_cells(const char *text, const char *separator, TableCell *cells) {
    const char *at = skip_blanks(text);
    if (*at == '|')
        at = skip_blanks(at + 1);
    int count = 0;
    while (*at && count < COLUMN_LIMIT) {
        const char *next = find_separator(at, separator);
        const char *end = next ? next : at + strlen(at);
        const char *after = next ? skip_blanks(next + strlen(separator)) : end;
        while (end > at && end[-1] == ' ')
            end--;
        cells[count++] = (TableCell){.start = (int)(at - text), .end = (int)(end - text)};
        at = after;
    }
    return count;
}

// A name can have a space in it, where something wider parts the columns.
static const char *separator_of(const char *header) {
    static const char *const SEPARATORS[] = {"|", "\t", ",", "  "};
    for (int i = 0; i < COUNT_OF(SEPARATORS); i++)
        if (strstr(skip_spaces(header), SEPARATORS[i]))
            return SEPARATORS[i];
    return " ";
}

void rejoin_note_header(Rejoiner *rejoiner, const Line *line) {
    const char *text = line->text;
    if (strpbrk(text, "0123456789:=") || !strstr(text, "loss") || line->length >= sizeof rejoiner->header)
        return;
    if (!strstr(text, "step") && !strstr(text, "iter") && !strstr(text, "epoch"))
        return;
    TEXT_SET(rejoiner->header, text);
    rejoiner->separator = separator_of(text);
    rejoiner->column_count = split_cells(text, rejoiner->separator, rejoiner->columns);
}

// The one column whose name stands above a cell, or -1.
static int column_above(const Rejoiner *rejoiner, TableCell cell) {
    int found = -1;
    for (int i = 0; i < rejoiner->column_count; i++) {
        if (cell.start >= rejoiner->columns[i].end || cell.end <= rejoiner->columns[i].start)
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

// Finds a row's cells, and returns their number, or 0 if they do not fit the header. Between spaces a blank cell leaves
// no trace, so only the places of the others tell which columns they are in. Between tabs nothing does.
static int split_row(const Rejoiner *rejoiner, const char *text, TableCell *cells, int *columns) {
    bool is_spaced = strchr(" \t", *rejoiner->separator);
    int count = split_cells(text, is_spaced ? " " : rejoiner->separator, cells);
    bool goes_by_place = is_spaced && count < rejoiner->column_count;
    if (goes_by_place && (*rejoiner->separator == '\t' || strchr(text, '\t')))
        return 0;
    for (int i = 0; i < count; i++) {
        columns[i] = goes_by_place ? column_above(rejoiner, cells[i]) : i;
        bool is_in_order = columns[i] > (i ? columns[i - 1] : -1);
        if (!is_in_order || columns[i] >= rejoiner->column_count)
            return 0;
    }
    // Other lines of numbers may stand among the rows, so a short one must show that it is a row.
    bool is_whole = count == rejoiner->column_count || goes_by_place || text[strlen(text) - 1] == *rejoiner->separator;
    return count > 1 && is_whole ? count : 0;
}

static void append_pair(char *out, size_t size, const char *names, TableCell name, const char *values,
                        TableCell value) {
    text_append(out, size, "%.*s: %.*s | ", name.end - name.start, names + name.start, value.end - value.start,
                values + value.start);
}

// A row starts with a number.
static bool join_row(Rejoiner *rejoiner, const char *text) {
    TableCell cells[COLUMN_LIMIT];
    int columns[COLUMN_LIMIT];
    int count = is_digit(text[strspn(text, " \t|")]) ? split_row(rejoiner, text, cells, columns) : 0;
    rejoiner->joined[0] = '\0';
    for (int i = 0; i < count; i++)
        if (cells[i].end > cells[i].start)
            append_pair(rejoiner->joined, JOBLOG_LINE_LIMIT, rejoiner->header, rejoiner->columns[columns[i]], text,
                        cells[i]);
    return count > 0;
}

// Adds a row such as "| ep_rew_mean | 21.5 |" to the object. A section's heading has no value.
static bool add_box_row(Rejoiner *rejoiner, const Line *line) {
    TableCell cells[COLUMN_LIMIT];
    Number number;
    const char *text = line->text;
    if (*text != '|' || text[line->length - 1] != '|' || split_cells(text, "|", cells) != 2)
        return false;
    bool has_value = scan_number(text + cells[1].start, &number);
    if (!is_letter(text[cells[0].start]) || (!has_value && cells[1].end > cells[1].start))
        return false;
    append_pair(rejoiner->object, sizeof rejoiner->object, text, cells[0], text, cells[1]);
    return true;
}

static bool join_object(Rejoiner *rejoiner, Line *line) {
    const char *at = skip_spaces(line->text);
    bool opens_another = strchr("{[", line->text[line->length - 1]);
    if (*at == '"' && !opens_another) {
        text_append(rejoiner->object, sizeof rejoiner->object, "%s ", at);
        return false;
    }
    if (add_box_row(rejoiner, line)) {
        line->length = 0;
        return false;
    }
    bool closes = rejoiner->object[0] && (*at == '}' || starts(at, "-----"));
    if (closes)
        text_format(rejoiner->joined, JOBLOG_LINE_LIMIT, "{%s}", rejoiner->object);
    rejoiner->object[0] = '\0';
    return closes;
}

// A message that begins with a line break leaves its logger's prefix alone on the line before.
static void keep_lead_in(Rejoiner *rejoiner, const Line *line) {
    const char *last = line->text + line->length - 1;
    bool breaks_off = line->length > 1 && *last == ' ' && strchr("|-:]", last[-1]) && line->length < LEAD_IN_BYTES;
    if (*rejoiner->lead_in || *rejoiner->next_lead_in)
        memcpy(rejoiner->lead_in, rejoiner->next_lead_in, LEAD_IN_BYTES);
    *rejoiner->next_lead_in = '\0';
    if (breaks_off)
        memcpy(rejoiner->next_lead_in, line->text, line->length + 1);
}

void rejoin_line(Rejoiner *rejoiner, Line *line) {
    keep_lead_in(rejoiner, line);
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
