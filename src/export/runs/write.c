// Writes a table of runs as text, JSON, CSV or HTML.
#include "../report/html_parts.h"
#include "../shared/csv_parts.h"
#include "../shared/json_parts.h"
#include "../shared/text_parts.h"
#include "base/mem.h"
#include "base/units.h"
#include "columns.h"
#include "model/outcome.h"

#define MOST_COLUMNS 24
#define CURVE_LEVELS 8
#define GUESS_NOTE "A figure with ~ is a guess, as no format knows that job's output."
#define SPOT_NOTE "On Spot, a cost is an upper bound at the on-demand list price. --price sets yours."

static bool is_simulated(const RunTable *table) {
    for (int i = 0; i < table->count; i++)
        if (table->rows[i].run.simulated)
            return true;
    return false;
}

static Notes notes_for_people(const RunTable *table) {
    Notes notes = table->notes;
    bool any_is_guessed = false, any_is_bound = false;
    for (int i = 0; i < table->count; i++) {
        any_is_guessed |= table->rows[i].run.guessed;
        any_is_bound |= table->rows[i].run.usd_is_upper_bound;
    }
    if (any_is_guessed)
        notes_add(&notes, GUESS_NOTE);
    if (any_is_bound)
        notes_add(&notes, SPOT_NOTE);
    return notes;
}

static RunTableCell text_curve(const RunTableRow *row, bool unicode) {
    static const char *const BLOCKS[CURVE_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const MARKS[CURVE_LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const char *const *levels = unicode ? BLOCKS : MARKS;
    double heights[RUN_CURVE_POINTS];
    run_column_curve(row, heights);
    RunTableCell cell = {""};
    for (int i = 0; i < RUN_CURVE_POINTS; i++)
        TEXT_APPEND(cell.text, "%s", isnan(heights[i]) ? " " : levels[lround(heights[i] * (CURVE_LEVELS - 1))]);
    return cell;
}

// A figure that is not known is drawn as such. A lone attempt, and words that a run lacks, leave their cell empty.
static RunTableCell cell_for_people(const RunTableColumn *column, const RunTableRow *row) {
    RunTableCell cell = column->cell(row);
    if (!*cell.text && column->number && isnan(column->number(row)))
        TEXT_SET(cell.text, "--");
    return cell;
}

static RunTableCell text_cell(const RunTableColumn *column, const RunTableRow *row, bool unicode) {
    return column->cell ? cell_for_people(column, row) : text_curve(row, unicode);
}

static void write_padded(const RunTableColumn *column, int width, const char *text, Buf *out) {
    int padding = width - export_count_characters(text);
    if (column->number)
        buf_format(out, "%*s%s  ", padding, "", text);
    else
        buf_format(out, "%s%*s  ", text, padding, "");
}

static void write_text_rows(const RunTable *table, bool unicode, Buf *out) {
    int widths[MOST_COLUMNS] = {0};
    for (int c = 0; RUN_TABLE_COLUMNS[c].title; c++) {
        const RunTableColumn *column = &RUN_TABLE_COLUMNS[c];
        if (!run_column_is_used(column, table))
            continue;
        widths[c] = export_count_characters(column->title);
        for (int i = 0; i < table->count; i++) {
            int width = export_count_characters(text_cell(column, &table->rows[i], unicode).text);
            widths[c] = MAX(widths[c], width);
        }
        write_padded(column, widths[c], column->title, out);
    }
    export_end_line(out);
    for (int i = 0; i < table->count; i++) {
        for (int c = 0; RUN_TABLE_COLUMNS[c].title; c++) {
            const RunTableColumn *column = &RUN_TABLE_COLUMNS[c];
            if (widths[c])
                write_padded(column, widths[c], text_cell(column, &table->rows[i], unicode).text, out);
        }
        export_end_line(out);
    }
}

static void write_text(const RunTable *table, bool unicode, Buf *out) {
    if (table->count)
        write_text_rows(table, unicode, out);
    else
        buf_text(out, "No job ran.\n");
    Notes notes = notes_for_people(table);
    export_text_notes(&notes, out);
}

static void write_json_settings(const char *key, const char *settings, Buf *out) {
    json_open(out, key, '{');
    for (JobSetting setting; job_settings_next(&settings, &setting);) {
        double number;
        bool is_name = text_equal(setting.key, JOB_SETTING_RUN_NAME);
        bool is_boolean = text_equal(setting.value, "true") || text_equal(setting.value, "false");
        if (!is_name && text_to_number(setting.value, &number))
            json_number(out, setting.key, number);
        else if (!is_name && is_boolean)
            json_flag(out, setting.key, text_equal(setting.value, "true"));
        else
            json_text(out, setting.key, setting.value);
    }
    json_close(out, '}');
}

static void write_json_row(const RunTableRow *row, Buf *out) {
    const RunSummary *run = &row->run;
    json_open(out, NULL, '{');
    json_number(out, "number", row->number);
    json_text_or_null(out, "name", run_table_row_name(row));
    json_text_or_null(out, "script", run->script);
    json_text_or_null(out, "file", row->file);
    json_text_or_null(out, "host", row->host);
    write_json_settings("settings", row->differing, out);
    write_json_settings("all_settings", run->settings, out);
    json_text(out, "start", run->start_wall_ms ? units_iso_time(run->start_wall_ms).text : NULL);
    json_rounded(out, "duration_s", run->duration_s, 3);
    json_text(out, "outcome", outcome_key(run->outcome));
    buf_format(out, ",%s", row->details.data);
    json_number(out, "best_loss", run->best_loss);
    json_rounded(out, "cost_usd", run->usd, 6);
    json_flag(out, "cost_is_upper_bound", run->usd_is_upper_bound);
    json_flag(out, "part_of_slice", *run->cost_scope.text);
    json_flag(out, "simulated", run->simulated);
    json_close(out, '}');
}

static void write_json(const RunTable *table, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_flag(out, "simulated", is_simulated(table));
    json_open(out, "runs", '[');
    for (int i = 0; i < table->count; i++)
        write_json_row(&table->rows[i], out);
    json_close(out, ']');
    export_json_notes(&table->notes, out);
    buf_text(out, "}\n");
}

static void write_csv_cell(const RunTableColumn *column, const RunTableRow *row, Buf *out) {
    if (column->plain)
        export_csv_text(out, column->plain(row).text);
    else if (column->number)
        export_csv_number(out, units_significant(column->number(row), 7));
    else
        export_csv_text(out, column->cell(row).text);
}

// The first column is the row's number.
static void write_csv(const RunTable *table, Buf *out) {
    for (const RunTableColumn *column = RUN_TABLE_COLUMNS; column->title; column++)
        if (column->field)
            buf_format(out, "%s,", column->field);
    buf_text(out, "cost_is_upper_bound,part_of_slice,guessed,simulated\n");
    for (int i = 0; i < table->count; i++) {
        const RunTableRow *row = &table->rows[i];
        buf_format(out, "%d", row->number);
        for (const RunTableColumn *column = RUN_TABLE_COLUMNS + 1; column->title; column++)
            if (column->field)
                write_csv_cell(column, row, out);
        export_csv_flag(out, row->run.usd_is_upper_bound);
        export_csv_flag(out, *row->run.cost_scope.text);
        export_csv_flag(out, row->run.guessed);
        export_csv_flag(out, row->run.simulated);
        buf_char(out, '\n');
    }
}

static void write_html_curve(const RunTableRow *row, Buf *out) {
    double heights[RUN_CURVE_POINTS];
    run_column_curve(row, heights);
    buf_format(out,
               "<td><svg viewBox=\"0 0 %d 1\" preserveAspectRatio=\"none\" style=\"width:80px;height:14px\">"
               "<polyline fill=\"none\" stroke=\"var(--mxu)\" stroke-width=\"1.5\" "
               "vector-effect=\"non-scaling-stroke\" points=\"",
               RUN_CURVE_POINTS - 1);
    for (int i = 0; i < RUN_CURVE_POINTS; i++)
        if (!isnan(heights[i]))
            buf_format(out, "%d,%.2f ", i, 1 - heights[i]);
    buf_text(out, "\"/></svg></td>");
}

static const char *html_attributes(const RunTableColumn *column) {
    return column->number ? "" : " class=\"words\"";
}

static void write_html(const RunTable *table, Buf *out) {
    html_begin_page(out, text_short("%d run%s", table->count, text_plural(table->count)).text, is_simulated(table));
    bool is_used[MOST_COLUMNS] = {0};
    buf_text(out, "<style>.tputop{max-width:1400px}</style><div class=\"wide\"><table><tr>");
    for (int c = 0; RUN_TABLE_COLUMNS[c].title; c++) {
        const RunTableColumn *column = &RUN_TABLE_COLUMNS[c];
        is_used[c] = run_column_is_used(column, table);
        if (is_used[c])
            html_element(out, "th", html_attributes(column), column->title);
    }
    for (int i = 0; i < table->count; i++) {
        buf_text(out, "</tr>\n<tr>");
        for (int c = 0; RUN_TABLE_COLUMNS[c].title; c++) {
            const RunTableColumn *column = &RUN_TABLE_COLUMNS[c];
            if (is_used[c] && column->cell)
                html_element(out, "td", html_attributes(column), cell_for_people(column, &table->rows[i]).text);
            else if (is_used[c])
                write_html_curve(&table->rows[i], out);
        }
    }
    buf_text(out, "</tr></table></div>\n");
    Notes notes = notes_for_people(table);
    for (int i = 0; i < notes.count; i++)
        html_element(out, "p", " class=\"dim\"", notes.lines[i].text);
    html_end_page(out);
}

void run_table_write(Format format, const RunTable *table, bool unicode, Buf *out) {
    switch (format) {
    case FORMAT_JSON: write_json(table, out); break;
    case FORMAT_CSV: write_csv(table, out); break;
    case FORMAT_HTML: write_html(table, out); break;
    default: write_text(table, unicode, out); break;
    }
}
