#include "csv_log.h"

#include "base/mem.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

#define RECORD_LIMIT_BYTES 65536
// A table with more columns may have records as long as any line.
#define NARROW_WIDTH 256

static void add_cell(void *bytes, size_t length, void *context) {
    CsvTable *table = context;
    if (!length && table->separator == ' ')
        return;
    size_t start = table->text.length;
    buf_add(&table->text, length ? bytes : "", length);
    buf_char(&table->text, '\0');
    char *cell = text_trim(table->text.data + start);
    cell += text_starts(cell, "=\""); // a spreadsheet's way to keep a number as text
    cell = *cell == '"' ? text_unquote(cell) : cell;
    *APPEND(table->starts, table->start_count) = (int)(cell - table->text.data);
    table->cell_count = *cell ? table->start_count : table->cell_count;
}

typedef enum { QUOTES_SOUND, QUOTES_OPEN, QUOTES_STRAY } CsvQuotes;

static CsvQuotes parse(CsvTable *table, const char *text, size_t length, char quote) {
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)table->separator);
    csv_set_quote(&parser, (unsigned char)quote);
    buf_truncate(&table->text, 0);
    table->start_count = table->cell_count = 0;
    CsvQuotes quotes = csv_parse(&parser, text, length, add_cell, NULL, table) < length ? QUOTES_STRAY
                       : csv_fini(&parser, add_cell, NULL, table)                       ? QUOTES_OPEN
                                                                                        : QUOTES_SOUND;
    csv_free(&parser);
    return quotes;
}

void table_split(CsvTable *table, const char *line) {
    // Loggers that print their rows do not escape a quote in a note.
    if (parse(table, line, strlen(line), '"') != QUOTES_SOUND)
        parse(table, line, strlen(line), '\0');
}

static bool looks_like_row(const CsvTable *table, const char *line) {
    int cells = 1;
    for (const char *at = line; (at = strchr(at, table->separator)); at++)
        cells++;
    return cells >= table->width && strpbrk(line, DIGITS);
}

static bool refuse_long_record(const CsvTable *table) {
    table->file->failed = table->file->past_limit = true;
    return FAIL(table->file->error, "%s line %ld is longer than the limit of 64 KiB", table->file->path, table->line);
}

// Reads on to the end of a quoted cell. False if the quote is never closed, or would swallow a row.
static bool close_quote(CsvTable *table) {
    bool passed_a_row = false;
    for (const char *line; table->record.length <= RECORD_LIMIT_BYTES && (line = text_file_next(table->file));) {
        bool has_quote = strchr(line, '"');
        if (!has_quote && looks_like_row(table, line))
            return false;
        passed_a_row |= looks_like_row(table, line);
        buf_char(&table->record, '\n');
        buf_text(&table->record, line);
        CsvQuotes quotes = has_quote ? parse(table, table->record.data, table->record.length, '"') : QUOTES_OPEN;
        if (quotes != QUOTES_OPEN)
            return quotes == QUOTES_SOUND;
    }
    if (table->record.length > RECORD_LIMIT_BYTES && table->width <= NARROW_WIDTH && !passed_a_row)
        return refuse_long_record(table);
    return false;
}

bool table_next(CsvTable *table) {
    TextFile *file = table->file;
    const char *line = text_file_next(file);
    if (!line)
        return false;
    size_t length = strlen(line);
    TextPlace after = file->at;
    bool last = file->unterminated;
    table->line = after.line;
    if (length > RECORD_LIMIT_BYTES && table->width <= NARROW_WIDTH)
        return refuse_long_record(table);
    buf_truncate(&table->record, 0);
    buf_add(&table->record, line, length);
    CsvQuotes quotes = parse(table, line, length, '"');
    if (quotes == QUOTES_STRAY || (quotes == QUOTES_OPEN && !close_quote(table))) {
        text_file_seek(file, after);
        parse(table, table->record.data, length, '\0');
    }
    // A cut in the last row may have taken digits off its last cell.
    table->torn = last && (file->cut || quotes == QUOTES_OPEN || table->cell_count < table->width);
    return !file->failed;
}

const char *table_cell(const CsvTable *table, int index) {
    return index >= 0 && index < table->cell_count ? table->text.data + table->starts[index] : "";
}

void table_free(CsvTable *table) {
    buf_free(&table->record);
    buf_free(&table->text);
    free(table->starts);
}
