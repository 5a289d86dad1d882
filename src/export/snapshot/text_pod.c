#include "text_pod.h"

#include "../shared/text_parts.h"
#include "base/median.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/summary.h"
#include "text_host.h"

#include <stdlib.h>
#include <string.h>

#define LINE_LIMIT 80
// The findings leave at least so many rows to the hosts.
#define FEWEST_ROWS 20
#define NAME_WIDTH_LIMIT 48

// Hosts are listed in this order.
typedef enum {
    POD_HOST_FLAGGED, // A finding names it.
    POD_HOST_FAILING, // It does not answer.
    POD_HOST_NO_DUTY, // It answers, but gives no duty cycle.
    POD_HOST_USUAL,
    POD_HOST_STATUS_COUNT
} PodHostStatus;

typedef struct {
    int host;
    PodHostStatus status;
    const Finding *finding; // the weightiest that names it, or NULL
    double distance_pct;    // of its most unusual duty cycle from the median
} PodTableRow;

static double median_duty(const Sample *sample) {
    float *duties = NULL;
    int count = 0;
    for (int h = 0; h < sample->host_count; h++) {
        for (int d = 0; d < sample->hosts[h].device_count; d++) {
            Value duty = sample->hosts[h].devices[d].figures[FIGURE_DUTY];
            if (value_good(duty))
                *APPEND(duties, count) = (float)duty.number;
        }
    }
    double median = median_of(duties, count);
    free(duties);
    return median;
}

// Finds the weightiest finding that names a host. One that holds for every host sets none of them apart, and is
// skipped.
static const Finding *finding_about(const Model *model, FindingList findings, int host) {
    for (int i = 0; i < findings.count; i++) {
        const Finding *finding = findings.items[i];
        if (finding->host_count < model->now.host_count && finding_names(finding, model->tracks[host].id, -1))
            return finding;
    }
    return NULL;
}

static PodTableRow row_of_host(const Model *model, FindingList findings, double median_pct, int index) {
    const Host *host = &model->now.hosts[index];
    PodTableRow row = {
        .host = index, .status = POD_HOST_USUAL, .finding = finding_about(model, findings, index), .distance_pct = NAN};
    for (int i = 0; i < host->device_count; i++) {
        double duty_pct = value_or_nan(host->devices[i].figures[FIGURE_DUTY]);
        row.distance_pct = fmax(row.distance_pct, fabs(duty_pct - median_pct));
    }
    if (summary_host_failing(host))
        row.status = POD_HOST_FAILING;
    else if (row.finding)
        row.status = POD_HOST_FLAGGED;
    else if (isnan(row.distance_pct))
        row.status = POD_HOST_NO_DUTY;
    row.distance_pct = fmax(row.distance_pct, 0);
    return row;
}

static int by_oddness(const void *left, const void *right) {
    const PodTableRow *a = left, *b = right;
    if (a->status != b->status)
        return (int)a->status - (int)b->status;
    if (a->distance_pct != b->distance_pct)
        return a->distance_pct > b->distance_pct ? -1 : 1;
    return a->host - b->host;
}

// Gives a row for every host, the most unusual first. The caller frees them.
static PodTableRow *rank_hosts(const Model *model, FindingList findings) {
    PodTableRow *rows = mem_alloc(((size_t)model->now.host_count + 1) * sizeof *rows);
    double median_pct = median_duty(&model->now);
    for (int i = 0; i < model->now.host_count; i++)
        rows[i] = row_of_host(model, findings, median_pct, i);
    qsort(rows, (size_t)model->now.host_count, sizeof *rows, by_oddness);
    return rows;
}

// Writes every core and every finding, unless they take more than `room` lines. Returns whether they fit.
static bool write_in_full(const Model *model, const PodTableRow *rows, FindingList findings, int room, Buf *out) {
    Buf text = {0};
    for (int i = 0; i < model->now.host_count && export_count_lines(&text) <= room; i++)
        snapshot_text_host(model, rows[i].host, &text);
    for (int i = 0; i < findings.count && export_count_lines(&text) <= room; i++)
        export_text_finding(findings.items[i], "", &text);
    bool fits = export_count_lines(&text) <= room;
    if (fits)
        buf_text(out, buf_string(&text));
    buf_free(&text);
    return fits;
}

// Writes one line that counts, by id, the findings for which there was no room.
static void write_findings_left_out(const int left_out[FINDING_COUNT], Buf *out) {
    int total = 0;
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        total += left_out[id];
    if (!total)
        return;
    buf_format(out, "\n%d more finding%s", total, text_plural(total));
    const char *separator = ":";
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        if (!left_out[id])
            continue;
        buf_format(out, "%s %s x%d", separator, FINDING_IDS[id], left_out[id]);
        separator = ",";
    }
    buf_text(out, ". --format json has them all.\n");
}

// Writes a finding, unless that takes `out` past `room` lines. It returns whether the finding fit.
static bool write_finding_if_it_fits(const Finding *finding, int room, Buf *out) {
    size_t start = out->length;
    export_text_finding(finding, "", out);
    if (export_count_lines(out) <= room)
        return true;
    buf_truncate(out, start);
    return false;
}

// Writes the weightiest finding of each id that fits, and then counts the others.
static void write_findings(FindingList findings, int room, Buf *out) {
    const int closing_lines = 2;
    int left_out[FINDING_COUNT] = {0};
    bool seen[FINDING_COUNT] = {0};
    for (int i = 0; i < findings.count; i++) {
        FindingId id = findings.items[i]->id;
        if (seen[id] || !write_finding_if_it_fits(findings.items[i], room - closing_lines, out))
            left_out[id]++;
        seen[id] = true;
    }
    write_findings_left_out(left_out, out);
}

typedef struct {
    double lowest, highest; // NaN until there is a good reading
} ReadingRange;

static void widen(ReadingRange *range, Value value) {
    range->lowest = fmin(range->lowest, value_or_nan(value));
    range->highest = fmax(range->highest, value_or_nan(value));
}

static void widen_by_duty(ReadingRange *range, const Host *host) {
    for (int i = 0; i < host->device_count; i++)
        widen(range, host->devices[i].figures[FIGURE_DUTY]);
}

static void write_remark(const Host *host, const PodTableRow *row, Buf *out) {
    if (row->status == POD_HOST_FLAGGED)
        buf_format(out, "  %s", FINDING_IDS[row->finding->id]);
    else if (row->status != POD_HOST_USUAL)
        buf_format(out, "  %s", summary_duty_gap(host, 0));
}

static void write_row(const Model *model, const PodTableRow *row, int name_width, Buf *out) {
    const Host *host = &model->now.hosts[row->host];
    ReadingRange duty = {NAN, NAN};
    ReadingRange hbm = {NAN, NAN};
    bool suspect = false;
    widen_by_duty(&duty, host);
    for (int i = 0; i < host->device_count; i++) {
        widen(&hbm, device_hbm_pct(&host->devices[i]));
        suspect |= model->tracks[row->host].devices[i].suspect;
    }
    buf_format(out, "%-*s %5d %6s %6s %7s %5s %8s", name_width, host->name, host->device_count,
               units_percent(host_mean(host, FIGURE_DUTY)).text, units_percent(duty.lowest).text,
               units_percent(duty.highest).text, units_percent(host_mean(host, FIGURE_MXU)).text,
               units_percent(hbm.highest).text);
    write_remark(host, row, out);
    buf_text(out, suspect ? "  busy gauge suspect\n" : "\n");
}

static void write_hosts_left_out(const Model *model, const PodTableRow *rows, int count, Buf *out) {
    int counts[POD_HOST_STATUS_COUNT] = {0};
    ReadingRange duty = {NAN, NAN};
    for (int i = 0; i < count; i++) {
        counts[rows[i].status]++;
        widen_by_duty(&duty, &model->now.hosts[rows[i].host]);
    }
    buf_format(out, "%d more host%s", count, text_plural(count));
    if (!isnan(duty.lowest))
        buf_format(out, ", with cores from %s to %s busy", units_percent(duty.lowest).text,
                   units_percent(duty.highest).text);
    if (counts[POD_HOST_FLAGGED])
        buf_format(out, "; %d with a finding", counts[POD_HOST_FLAGGED]);
    if (counts[POD_HOST_FAILING])
        buf_format(out, "; %d not answering", counts[POD_HOST_FAILING]);
    if (counts[POD_HOST_NO_DUTY])
        buf_format(out, "; %d without a duty cycle", counts[POD_HOST_NO_DUTY]);
    buf_text(out, ".\n");
}

// A fleet's hosts have one source between them, whose warning can mean that hosts are missing.
static void write_fleet_source(const Model *model, Buf *out) {
    if (model->now.scope != SCOPE_FLEET)
        return;
    const Host *host = &model->now.hosts[0];
    for (int i = 0; i < host->source_count; i++)
        snapshot_text_source(model, &host->sources[i], out);
}

static void write_overview(const Model *model, Buf *out) {
    Summary now = summary_now(model);
    int hosts = model->now.host_count;
    buf_format(out, "\n%d host%s  %s  busy %s  MXU %s  HBM %s\n", hosts, text_plural(hosts),
               summary_accelerator(model, -1).text, units_percent(now.duty_pct).text, units_percent(now.mxu_pct).text,
               units_percent(now.hbm_pct).text);
    write_fleet_source(model, out);
    if (isnan(now.mxu_pct))
        buf_format(out, "No fresh MXU: %s\n", summary_mxu_gap(model->now.hosts));
}

static void write_table(const Model *model, const PodTableRow *rows, int shown, Buf *out) {
    const char *heading = "host, outliers first";
    int name_width = (int)strlen(heading);
    for (int i = 0; i < shown; i++)
        name_width = CLAMP((int)strlen(model->now.hosts[rows[i].host].name), name_width, NAME_WIDTH_LIMIT);
    buf_format(out, "%-*s %5s %6s %6s %7s %5s %8s\n", name_width, heading, "cores", "busy", "lowest", "highest", "MXU",
               "most HBM");
    for (int i = 0; i < shown; i++)
        write_row(model, &rows[i], name_width, out);
    if (shown < model->now.host_count)
        write_hosts_left_out(model, rows + shown, model->now.host_count - shown, out);
    buf_format(out, "--format json or csv has every core of every host, and %s shows one host's as text.\n",
               model->now.scope == SCOPE_FLEET ? "--selector" : "--hosts NAME");
}

// Writes an overview, a table with a line for each host, and the findings, all within `room` lines.
static void write_in_brief(const Model *model, const PodTableRow *rows, FindingList findings, int room, Buf *out) {
    // The table has a heading, and two lines on what it leaves out.
    const int table_lines = 3;
    Buf overview = {0}, findings_text = {0};
    write_overview(model, &overview);
    room -= export_count_lines(&overview) + table_lines;
    write_findings(findings, room - MIN(FEWEST_ROWS, model->now.host_count), &findings_text);
    buf_text(out, buf_string(&overview));
    write_table(model, rows, CLAMP(room - export_count_lines(&findings_text), 0, model->now.host_count), out);
    buf_text(out, buf_string(&findings_text));
    buf_free(&overview);
    buf_free(&findings_text);
}

void snapshot_text_pod(const Model *model, int lines_written, Buf *out) {
    FindingList findings = summary_findings(model);
    PodTableRow *rows = rank_hosts(model, findings);
    int room = LINE_LIMIT - lines_written;
    if (!write_in_full(model, rows, findings, room, out))
        write_in_brief(model, rows, findings, room, out);
    free(rows);
    free(findings.items);
}
