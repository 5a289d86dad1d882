// Splits a CSV file into records and cells, and bears with the stray and unclosed quotes that simple loggers write.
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
    // Several spaces in a row are one separator.
    if (!length && table->separator == ' ')
        return;
    size_t start = table->text.length;
    buf_add(&table->text, length ? bytes : "", length);
    buf_char(&table->text, '\0');
    char *cell = text_trim(table->text.data + start);
    // ="0012" is a spreadsheet's way to keep a number as text.
    if (cell[0] == '=' && cell[1] == '"')
        cell++;
    if (*cell == '"')
        cell = text_unquote(cell);
    *APPEND(table->starts, table->start_count) = (int)(cell - table->text.data);
    if (*cell)
        table->cell_count = table->start_count;
}

typedef enum { QUOTES_SOUND, QUOTES_OPEN, QUOTES_STRAY } CsvQuotes;

// Makes a text the table's cells. With a `quote` of NUL, quotes are ordinary characters.
static CsvQuotes parse(CsvTable *table, const char *text, size_t length, char quote) {
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)table->separator);
    csv_set_quote(&parser, (unsigned char)quote);
    buf_truncate(&table->text, 0);
    table->start_count = 0;
    table->cell_count = 0;
    CsvQuotes quotes = QUOTES_SOUND;
    if (csv_parse(&parser, text, length, add_cell, NULL, table) < length)
        quotes = QUOTES_STRAY;
    else if (csv_fini(&parser, add_cell, NULL, table) != 0)
        quotes = QUOTES_OPEN;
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
    for (const char *at = line; *at; at++)
        if (*at == table->separator)
            cells++;
    return cells >= table->width && strpbrk(line, DIGITS);
}

static bool is_past_limit(const CsvTable *table, size_t record_bytes) {
    return record_bytes > RECORD_LIMIT_BYTES && table->width <= NARROW_WIDTH;
}

static bool refuse_long_record(const CsvTable *table) {
    table->file->failed = true;
    table->file->past_limit = true;
    return FAIL(table->file->error, "%s line %ld is longer than the limit of 64 KiB", table->file->path, table->line);
}

// Reads on to the end of a quoted cell. Returns false if the quote is never closed, or would swallow a row.
static bool close_quote(CsvTable *table) {
    bool passed_a_row = false;
    while (table->record.length <= RECORD_LIMIT_BYTES) {
        const char *line = text_file_next(table->file);
        if (!line)
            return false;
        bool has_quote = strchr(line, '"');
        if (looks_like_row(table, line)) {
            if (!has_quote)
                return false;
            passed_a_row = true;
        }
        buf_char(&table->record, '\n');
        buf_text(&table->record, line);
        CsvQuotes quotes = has_quote ? parse(table, table->record.data, table->record.length, '"') : QUOTES_OPEN;
        if (quotes != QUOTES_OPEN)
            return quotes == QUOTES_SOUND;
    }
    if (is_past_limit(table, table->record.length) && !passed_a_row)
        return refuse_long_record(table);
    return false;
}

bool table_next(CsvTable *table) {
    TextFile *file = table->file;
    const char *line = text_file_next(file);
    if (!line)
        return false;
    size_t length = strlen(line);
    TextPlace after_line = file->at;
    bool lacks_line_end = file->unterminated;
    table->line = after_line.line;
    if (is_past_limit(table, length))
        return refuse_long_record(table);
    buf_truncate(&table->record, 0);
    buf_add(&table->record, line, length);
    CsvQuotes quotes = parse(table, line, length, '"');
    bool quotes_are_text = quotes == QUOTES_STRAY || (quotes == QUOTES_OPEN && !close_quote(table));
    if (quotes_are_text) {
        text_file_seek(file, after_line);
        parse(table, table->record.data, length, '\0');
    }
    // A cut in the last row may have taken digits off its last cell.
    bool looks_cut = file->cut || quotes == QUOTES_OPEN || table->cell_count < table->width;
    table->torn = lacks_line_end && looks_cut;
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
