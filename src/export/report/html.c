// Draws a report's sections as one page with no script and no link.
#include "html_charts.h"
#include "html_parts.h"
#include "words.h"
#include "writers.h"

static const SectionLimits PAGE_LIMITS = {.hosts = 16,
                                          .events = 30,
                                          .jobs = 100,
                                          .worker_groups = 32,
                                          .progresses = 16,
                                          .hosts_with_cores = 16,
                                          .idle_details = true};

#define DIM " class=\"dim\""

static const char *class_of_tone(Tone tone) {
    switch (tone) {
    case TONE_GOOD: return "good";
    case TONE_WARNING: return "warning";
    case TONE_CRITICAL: return "critical";
    default: return "";
    }
}

static void draw_paragraphs(const Section *section, const char *attributes, Buf *out) {
    for (int i = 0; i < section->row_count; i++)
        html_element(out, "p", attributes, section->rows[i].cells[0]);
}

static void draw_answers(const Section *section, Buf *out) {
    buf_format(out, "<article class=\"answers %s\">", class_of_tone(section->tone));
    draw_paragraphs(section, "", out);
    buf_text(out, "</article>\n");
}

static void draw_use_bar(const Totals *totals, Buf *out) {
    buf_text(out, "<div class=\"uses\">");
    for (TimeUse use = 0; use < USE_COUNT; use++) {
        double pct = 100 * totals->use_chip_s[use] / totals->chip_s;
        if (!(pct > 0))
            continue;
        buf_format(out, "<i style=\"width:%.2f%%;background:var(--%s)\" title=\"%s: ", pct, USE_NAMES[use],
                   USE_NAMES[use]);
        html_text(out, units_percent(pct).text);
        buf_text(out, "\"></i>");
    }
    buf_text(out, "</div>");
}

static void draw_uses(const Report *report, const Section *section, Buf *out) {
    draw_use_bar(&report->totals, out);
    buf_text(out, "<div class=\"key\">");
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        buf_format(out, "<span><i style=\"background:var(--%s)\"></i>", USE_NAMES[row->use]);
        html_text(out, row->cells[0]);
        for (int cell = 1; cell < row->cell_count; cell++) {
            buf_char(out, ' ');
            html_element(out, "span", DIM, row->cells[cell]);
        }
        buf_text(out, "</span>");
    }
    buf_text(out, "</div>\n");
}

static const char *attributes_of(const SectionColumn *column) {
    switch (column->kind) {
    case COLUMN_NUMBER: return "";
    case COLUMN_WORDS: return " class=\"words\"";
    default: return " class=\"bar\"";
    }
}

static void draw_cell(const SectionColumn *column, const SectionRow *row, const char *text, Buf *out) {
    buf_format(out, "<td%s>", attributes_of(column));
    if (column->kind == COLUMN_USE_BAR)
        draw_use_bar(row->totals, out);
    else if (column->kind == COLUMN_SHARE_BAR)
        buf_format(out, "<div class=\"uses\" style=\"width:%.1f%%;background:var(--busy)\"></div>", 100 * row->share);
    else
        html_text(out, text);
    buf_text(out, "</td>");
}

static void draw_table(const Section *section, Buf *out) {
    buf_text(out, "<div class=\"wide\"><table><tr>");
    for (int i = 0; i < section->column_count; i++)
        html_element(out, "th", attributes_of(&section->columns[i]), section->columns[i].title);
    buf_text(out, "</tr>\n");
    for (int r = 0; r < section->row_count; r++) {
        const SectionRow *row = &section->rows[r];
        buf_text(out, "<tr>");
        for (int i = 0; i < section->column_count; i++)
            draw_cell(&section->columns[i], row, row->cells[i], out);
        buf_text(out, "</tr>\n");
    }
    buf_text(out, "</table></div>\n");
}

static void draw_events(const Section *section, Buf *out) {
    for (int i = 0; i < section->row_count; i++) {
        const SectionRow *row = &section->rows[i];
        buf_text(out, "<div class=\"event\">");
        html_element(out, "time", "", row->cells[0]);
        html_element(out, row->finding ? "b" : "span", " class=\"what\"", row->cells[1]);
        html_element(out, "span", DIM, row->cells[2]);
        buf_text(out, "</div>\n");
    }
}

static void draw_finding(const Finding *finding, const char *note, Buf *out) {
    const char *severity = SEVERITY_NAMES[finding->severity];
    buf_format(out, "<article class=\"%s\"><p>", severity);
    html_element(out, "b", "", finding->summary);
    buf_format(out, " <code" DIM ">%s (%s)</code></p>", FINDING_IDS[finding->id], severity);
    html_element(out, "p", DIM, note);
    html_element(out, "p", "", finding->evidence);
    if (finding->background)
        html_element(out, "p", "", finding->background);
    buf_text(out, "<ol>");
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++)
        html_element(out, "li", "", finding->steps[i]);
    buf_text(out, "</ol></article>\n");
}

static void draw_figures(const Section *section, Buf *out) {
    buf_text(out, "<div class=\"tiles\">");
    for (int i = 0; i < section->row_count; i++) {
        buf_text(out, "<div>");
        html_element(out, "b", "", section->rows[i].cells[1]);
        html_element(out, "span", DIM, section->rows[i].cells[0]);
        buf_text(out, "</div>");
    }
    buf_text(out, "</div>\n");
}

static void draw_section(const Report *report, const Section *section, Buf *out) {
    if (*section->heading)
        html_element(out, "h2", "", section->heading);
    switch (section->id) {
    case SECTION_ANSWERS: draw_answers(section, out); break;
    case SECTION_WORKERS:
        buf_text(out, "<div class=\"workers\">");
        draw_table(section, out);
        buf_text(out, "</div>");
        report_worker_lanes(report, section->row_count, out);
        break;
    case SECTION_USES: draw_uses(report, section, out); break;
    case SECTION_TIMELINE:
        report_timeline(report, out);
        if (report->roster.count > 1)
            report_heat_map(report, out);
        break;
    case SECTION_ATTEMPTS:
        report_attempts_chart(report, out);
        draw_table(section, out);
        break;
    case SECTION_GOODPUT:
    case SECTION_HOSTS:
    case SECTION_RUNS:
    case SECTION_JOBS:
    case SECTION_CORES:
    case SECTION_SPELLS: draw_table(section, out); break;
    case SECTION_EVENTS: draw_events(section, out); break;
    case SECTION_PROGRESS:
        draw_figures(section, out);
        report_job_charts(report, section->job, out);
        break;
    case SECTION_FINDINGS:
        for (int i = 0; i < section->row_count; i++)
            draw_finding(section->rows[i].finding, section->rows[i].cells[0], out);
        break;
    case SECTION_FIGURES: draw_figures(section, out); break;
    case SECTION_HISTOGRAM: report_histogram(section, out); break;
    case SECTION_NOTES: draw_paragraphs(section, DIM, out); break;
    }
    if (*section->remark)
        html_element(out, "p", DIM, section->remark);
}

void report_html(const Report *report, Buf *out) {
    html_begin_page(out, report->input->title, report->model->any_simulated);
    html_element(out, "span", DIM, report_subtitle(report).text);
    SectionList sections = report_sections(report, PAGE_LIMITS);
    for (int i = 0; i < sections.count; i++)
        draw_section(report, &sections.items[i], out);
    report_sections_free(&sections);
    html_end_page(out);
}
