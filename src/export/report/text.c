// Draws a report's sections as plain text.
#include "../shared/text_parts.h"
#include "base/mem.h"
#include "sections.h"
#include "words.h"
#include "writers.h"

#include <limits.h>
#include <string.h>

#define HISTOGRAM_WIDTH 40
#define USE_BAR_WIDTH 72
#define JOB_BAR_WIDTH 16
#define LEAST_HOURS_WIDTH 20
// A report on many hosts keeps to this many lines.
#define POD_LINES 80

static const SectionLimits ONE_HOST_LIMITS = {
    .events = 30, .jobs = 30, .progresses = 4, .hosts_with_cores = 1, .idle_details = true};
static const SectionLimits POD_LIMITS = {.hosts = 6, .events = 8, .jobs = 4, .worker_groups = 10, .progresses = 1};

// In the order of TimeUse.
static const char USE_MARKS[USE_COUNT] = {'#', '+', '!', '>', '.', '?'};

// Draws where the chip time went, with a mark for each use. Rounding the running sum keeps the bar's length exact.
static void draw_use_bar(const Totals *totals, int width, Buf *out) {
    double so_far_s = 0;
    int drawn = 0;
    buf_char(out, '[');
    for (TimeUse use = 0; use < USE_COUNT && totals->chip_s > 0; use++) {
        so_far_s += totals->use_chip_s[use];
        long end = MIN(lround(width * so_far_s / totals->chip_s), width);
        for (; drawn < end; drawn++)
            buf_char(out, USE_MARKS[use]);
    }
    buf_format(out, "%*s]", width - drawn, "");
}

static int widest_cell(const Section *section, int column) {
    int width = 0;
    for (int i = 0; i < section->row_count; i++)
        width = MAX(width, (int)strlen(section->rows[i].cells[column]));
    return width;
}

static void draw_uses(const Report *report, const Section *section, Buf *out) {
    buf_text(out, "  ");
    draw_use_bar(&report->totals, USE_BAR_WIDTH, out);
    buf_char(out, '\n');
    int hours_width = MAX(widest_cell(section, 2), LEAST_HOURS_WIDTH);
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        buf_format(out, "  %c %-9s %5s %*s %9s", USE_MARKS[row->use], row->cells[0], row->cells[1], hours_width,
                   row->cells[2], row->cells[3]);
        export_end_line(out);
    }
}

static int column_width(const Section *section, int index) {
    const SectionColumn *column = &section->columns[index];
    if (column->kind == COLUMN_USE_BAR)
        return JOB_BAR_WIDTH + 2;
    int width = MAX(column->least_width, (int)strlen(column->title));
    return MAX(width, widest_cell(section, index));
}

// Draws the titles where `row` is NULL.
static void draw_table_row(const Section *section, const SectionRow *row, const int *widths, Buf *out) {
    buf_char(out, ' ');
    for (int i = 0; i < section->column_count; i++) {
        const SectionColumn *column = &section->columns[i];
        const char *text = row ? row->cells[i] : column->title;
        if (column->kind == COLUMN_SHARE_BAR)
            continue;
        buf_format(out, " %*s", column->padding, "");
        if (row && column->kind == COLUMN_USE_BAR)
            draw_use_bar(row->totals, JOB_BAR_WIDTH, out);
        else if (column->kind == COLUMN_NUMBER)
            buf_format(out, "%*s", widths[i], text);
        else
            buf_format(out, "%-*s", widths[i], text);
    }
    export_end_line(out);
}

static void draw_table(const Section *section, Buf *out) {
    int widths[MOST_SECTION_COLUMNS] = {0};
    for (int i = 0; i < section->column_count; i++)
        widths[i] = column_width(section, i);
    draw_table_row(section, NULL, widths, out);
    for (int i = 0; i < section->row_count; i++)
        draw_table_row(section, &section->rows[i], widths, out);
}

static void draw_events(const Section *section, Buf *out) {
    int width = widest_cell(section, 0);
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        buf_format(out, "  %*s %c %s", width, row->cells[0], row->finding ? '!' : ' ', row->cells[1]);
        if (*row->cells[2])
            buf_format(out, "  [%s]", row->cells[2]);
        buf_char(out, '\n');
    }
}

// Draws the figures two to a line.
static void draw_figures(const Section *section, Buf *out) {
    for (int i = 0; i < section->row_count; i++) {
        bool second = i % 2;
        buf_format(out, "%s%-24s %10s", second ? "      " : "  ", section->rows[i].cells[0], section->rows[i].cells[1]);
        if (second || i == section->row_count - 1)
            buf_char(out, '\n');
    }
}

static void draw_histogram(const Section *section, Buf *out) {
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        buf_format(out, "  %7s idle %5s ", row->cells[0], row->cells[1]);
        export_text_bar(row->share, HISTOGRAM_WIDTH, out);
        export_end_line(out);
    }
}

// Draws findings in full for as long as that leaves a line for every later one. It returns how many it drew.
static int draw_findings_in_full(const Section *section, int lines_left, Buf *out) {
    for (int i = 0; i < section->row_count; i++) {
        Buf text = {0};
        export_text_finding(section->rows[i].finding, section->rows[i].cells[0], &text);
        lines_left -= export_count_lines(&text);
        bool fits = lines_left >= section->row_count - i;
        if (fits)
            buf_add(out, text.data, text.length);
        buf_free(&text);
        if (!fits)
            return i;
    }
    return section->row_count;
}

// The findings that do not fit in full get one line each.
static void draw_findings(const Section *section, int lines_left, Buf *out) {
    int in_full = draw_findings_in_full(section, lines_left, out);
    if (in_full < section->row_count)
        buf_char(out, '\n');
    for (int i = in_full; i < section->row_count; i++) {
        const Finding *finding = section->rows[i].finding;
        buf_format(out, "%s (%s): %s\n", FINDING_IDS[finding->id], SEVERITY_NAMES[finding->severity], finding->summary);
    }
    if (*section->remark)
        buf_format(out, "\n%s\n", section->remark);
}

static void draw_under_heading(const Section *section, void (*draw_rows)(const Section *, Buf *), Buf *out) {
    buf_format(out, "\n%s\n", section->heading);
    draw_rows(section, out);
    if (*section->remark)
        buf_format(out, "  %s\n", section->remark);
}

static void draw_section(const Report *report, const Section *section, int finding_lines, Buf *out) {
    switch (section->id) {
    case SECTION_ANSWERS:
        for (int i = 0; i < section->row_count; i++)
            buf_format(out, "%s\n", section->rows[i].cells[0]);
        break;
    case SECTION_USES:
        buf_format(out, "\n%s\n", section->heading);
        draw_uses(report, section, out);
        break;
    case SECTION_TIMELINE: break;
    case SECTION_WORKERS:
    case SECTION_ATTEMPTS:
    case SECTION_GOODPUT:
    case SECTION_HOSTS:
    case SECTION_RUNS:
    case SECTION_JOBS:
    case SECTION_CORES:
    case SECTION_SPELLS: draw_under_heading(section, draw_table, out); break;
    case SECTION_EVENTS: draw_under_heading(section, draw_events, out); break;
    case SECTION_PROGRESS:
    case SECTION_FIGURES: draw_under_heading(section, draw_figures, out); break;
    case SECTION_HISTOGRAM: draw_under_heading(section, draw_histogram, out); break;
    case SECTION_FINDINGS: draw_findings(section, finding_lines, out); break;
    case SECTION_NOTES:
        buf_char(out, '\n');
        for (int i = 0; i < section->row_count; i++)
            buf_wrapped(out, section->rows[i].cells[0], 0, TEXT_WIDTH);
        break;
    }
}

// What a pod's report has left for its findings, once the title and the other sections have their lines.
static int lines_for_findings(const Report *report, const SectionList *sections) {
    Buf others = {0};
    for (int i = 0; i < sections->count; i++)
        if (sections->items[i].id != SECTION_FINDINGS)
            draw_section(report, &sections->items[i], 0, &others);
    int lines = POD_LINES - 1 - export_count_lines(&others);
    buf_free(&others);
    return lines;
}

void report_text(const Report *report, Buf *out) {
    bool many_hosts = report->roster.count > 1;
    SectionList sections = report_sections(report, many_hosts ? POD_LIMITS : ONE_HOST_LIMITS);
    int finding_lines = many_hosts ? lines_for_findings(report, &sections) : INT_MAX;
    char title[400];
    TEXT_SET(title, report->input->title);
    buf_format(out, "%s: %s%s\n", title, report_subtitle(report).text,
               report->model->any_simulated ? "  SIMULATED" : "");
    for (int i = 0; i < sections.count; i++)
        draw_section(report, &sections.items[i], finding_lines, out);
    report_sections_free(&sections);
}
