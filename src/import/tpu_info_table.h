// Takes apart the lines of the tables that tpu-info prints, whether they are plain or drawn with boxes and colours.
#pragma once

#include <stdbool.h>

#define TPU_INFO_CELL_LIMIT 8

// What a table's column holds. Tables are known by their columns, which changed less than their titles.
typedef enum {
    FIELD_DUTY,
    FIELD_MXU,
    FIELD_HBM,
    FIELD_TYPE,
    FIELD_DEVICES,
    FIELD_ID,
    FIELD_OTHER,
    FIELD_COUNT
} TpuInfoField;

typedef struct {
    char *cells[TPU_INFO_CELL_LIMIT];
    int count;
} TpuInfoRow;

// Removes colour codes, and turns the upright strokes of a box into '|' and its others into '-', in place.
// Returns the line, trimmed.
char *tpu_info_undecorate(char *line);
// Splits a line that starts with '|', in place. Only cells that have their closing stroke count, so a torn one does
// not.
TpuInfoRow tpu_info_split_row(char *line);
// Whether the row holds the headings of a table of devices. If so, `fields` says what each column holds.
bool tpu_info_read_headings(const TpuInfoRow *row, TpuInfoField *fields);
