#include "tpu_info_table.h"

#include "base/mem.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define BOX_STROKE_BYTES 3

static const struct {
    const char *heading;
    TpuInfoField field;
} HEADINGS[] = {
    {"Chip", FIELD_ID},
    {"Chip ID", FIELD_ID},
    {"Device", FIELD_ID},
    {"Core ID", FIELD_ID},
    {"Duty cycle", FIELD_DUTY},
    {"Duty Cycle (%)", FIELD_DUTY},
    {"TensorCore Utilization", FIELD_MXU},
    {"HBM usage", FIELD_HBM},
    {"HBM Usage (GiB)", FIELD_HBM},
    {"Memory usage", FIELD_HBM},
    {"Type", FIELD_TYPE},
    {"Devices", FIELD_DEVICES},
    {"Cores", FIELD_DEVICES},
    {"PID", FIELD_OTHER},
    {"Path", FIELD_OTHER},
};

// An escape code is its parameters and then one letter.
static const char *skip_escape_code(const char *code) {
    const char *letter = code + 1 + strspn(code + 1, "[(?;0123456789");
    return *letter ? letter + 1 : letter;
}

// These are the characters from U+2500 to U+257F.
static bool is_box_stroke(const char *at) {
    if (at[0] != '\xe2')
        return false;
    return (at[1] == '\x94' || at[1] == '\x95') && at[2];
}

char *tpu_info_undecorate(char *line) {
    char *to = line;
    const char *from = line;
    while (*from) {
        if (*from == '\033') {
            from = skip_escape_code(from);
        } else if (is_box_stroke(from)) {
            bool upright = text_starts(from, "│") || text_starts(from, "┃") || text_starts(from, "║");
            *to++ = upright ? '|' : '-';
            from += BOX_STROKE_BYTES;
        } else if (text_starts(from, NO_BREAK_SPACE)) {
            *to++ = ' ';
            from += strlen(NO_BREAK_SPACE);
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
    return text_trim(line);
}

TpuInfoRow tpu_info_split_row(char *line) {
    TpuInfoRow row = {0};
    char *cell = line + 1;
    while (row.count < TPU_INFO_CELL_LIMIT) {
        char *stroke = strchr(cell, '|');
        if (!stroke)
            break;
        *stroke = '\0';
        row.cells[row.count++] = text_trim(cell);
        cell = stroke + 1;
    }
    return row;
}

static bool read_heading(const char *cell, TpuInfoField *field) {
    for (int i = 0; i < COUNT_OF(HEADINGS); i++) {
        if (strcasecmp(HEADINGS[i].heading, cell) == 0) {
            *field = HEADINGS[i].field;
            return true;
        }
    }
    return false;
}

bool tpu_info_read_headings(const TpuInfoRow *row, TpuInfoField *fields) {
    for (int i = 0; i < row->count; i++)
        if (!read_heading(row->cells[i], &fields[i]))
            return false;
    return row->count > 1 && fields[0] == FIELD_ID;
}
