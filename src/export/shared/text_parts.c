#include "text_parts.h"

#include "model/progress.h"

#include <math.h>
#include <string.h>

bool export_shows_figure(const Value *figures, JobFigure figure) {
    if (!figures || !value_good(figures[figure]))
        return false;
    if (JOB_FIGURES[figure].unit == UNIT_FLAG && !value_is_set(figures[figure]))
        return false;
    bool is_progress_or_serving = JOB_FIGURES[figure].traits & METRIC_GROUPS;
    // The age of the job's last line matters only once the job has gone quiet.
    bool is_ordinary_age = figure == JOB_LOG_AGE && !progress_stale(figures);
    return is_progress_or_serving && !is_ordinary_age;
}

void export_text_finding(const Finding *finding, const char *note, Buf *out) {
    buf_format(out, "\n%s (%s): %s\n", FINDING_IDS[finding->id], SEVERITY_NAMES[finding->severity], finding->summary);
    buf_wrapped(out, note, 2, TEXT_WIDTH);
    buf_wrapped(out, finding->evidence, 2, TEXT_WIDTH);
    export_text_advice(finding, out);
}

// Writes a step as a paragraph that hangs from its number.
static void write_numbered_step(int number, const char *step, Buf *out) {
    size_t start = out->length;
    buf_wrapped(out, step, 5, TEXT_WIDTH);
    memcpy(out->data + start + 2, text_short("%d.", number).text, 2);
}

void export_text_advice(const Finding *finding, Buf *out) {
    if (finding->background)
        buf_wrapped(out, finding->background, 2, TEXT_WIDTH);
    bool has_several = finding->steps[1] != NULL;
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++) {
        if (has_several)
            write_numbered_step(i + 1, finding->steps[i], out);
        else
            buf_wrapped(out, finding->steps[i], 2, TEXT_WIDTH);
    }
}

void export_text_notes(const Notes *notes, Buf *out) {
    for (int i = 0; i < notes->count; i++)
        buf_wrapped(out, notes->lines[i].text, 0, TEXT_WIDTH);
}

void export_text_bar(double share, int full_width, Buf *out) {
    // A rounding error must not add a mark.
    double length = ceil(share * full_width - 1e-6);
    for (int i = 0; i < length; i++)
        buf_char(out, '#');
}

void export_end_line(Buf *out) {
    while (out->length && out->data[out->length - 1] == ' ')
        buf_truncate(out, out->length - 1);
    buf_char(out, '\n');
}

int export_count_characters(const char *text) {
    int count = 0;
    for (; *text; count++)
        text_next(&text);
    return count;
}

int export_count_lines(const Buf *text) {
    int count = 0;
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] == '\n')
            count++;
    return count;
}
