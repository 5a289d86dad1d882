// Snapshots for people. They are plain ASCII, apart from names that come from outside.
#include "formats.h"

// A stale figure is marked, and a missing one is never 0.
static Short spell(Value value, double scale, const char *unit) {
    if (!value.quality)
        return text_short("--");
    return text_short("%s%.2f%s", value.quality == QUALITY_STALE ? "~" : "", value.number / scale, unit);
}

static void write_devices(const Model *model, int index, Buf *out) {
    const Host *host = &model->now.hosts[index];
    if (host->device_count)
        buf_format(out, "%4s %4s  %-8s %8s %8s %9s %16s %8s\n", "core", "chip", "state", "busy", "MXU", "bandwidth",
                   "HBM GiB", "pid");
    for (int i = 0; i < host->device_count; i++) {
        const Device *device = &host->devices[i];
        const DeviceTrack *track = &model->tracks[index].devices[i];
        const Value *figures = device->figures;
        Short hbm = spell(figures[FIGURE_HBM_USED], GIB, "");
        if (figures[FIGURE_HBM_TOTAL].quality)
            TEXT_APPEND(hbm.text, " / %.2f", figures[FIGURE_HBM_TOTAL].number / GIB);
        buf_format(out, "%4d %4d  %-8s %8s %8s %9s %16s %8s%s\n", i, device->chip, STATE_NAMES[track->state],
                   spell(figures[FIGURE_DUTY], 1, "%").text, spell(figures[FIGURE_MXU], 1, "%").text,
                   spell(figures[FIGURE_BANDWIDTH], 1, "%").text, hbm.text,
                   device->pid ? text_short("%d", device->pid).text : "--",
                   track->suspect ? "  busy gauge suspect" : "");
    }
}

static void write_host(const Model *model, int index, Buf *out) {
    const Host *host = &model->now.hosts[index];
    buf_format(out, "\n%s  %s", host->name, summary_accelerator(model, index).text);
    if (*host->framework)
        buf_format(out, "  %s %s", host->framework, host->framework_version);
    buf_char(out, '\n');
    write_devices(model, index, out);
    for (int i = 0; i < host->process_count; i++) {
        const Process *process = &host->processes[i];
        buf_format(out, "pid %d  %s  %s\n", process->pid, process->user,
                   *process->command ? process->command : process->name);
    }
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        buf_format(out, "%s %s: %s", SOURCE_KINDS[source->kind], source->address,
                   *source->error ? source->error : HEALTH_NAMES[source->health]);
        if (source->answered_ms && summary_age_s(model, source->answered_ms) >= 10)
            buf_format(out, ", data %s old", units_duration(summary_age_s(model, source->answered_ms)).text);
        buf_char(out, '\n');
    }
    if (host->device_count && !host_has(host, FIGURE_MXU))
        buf_format(out, "No fresh MXU: %s\n", summary_mxu_gap(host));
    if (host->placement_inferred)
        buf_text(out, "Which of the cores the job has is a guess: its owner cannot be seen.\n");
}

void snapshot_text_finding(const Finding *finding, const char *note, Buf *out) {
    Buf advice = {0};
    buf_format(out, "\n%s (%s): %s\n", FINDING_IDS[finding->id], SEVERITY_NAMES[finding->severity], finding->summary);
    buf_wrapped(out, note, 2, TEXT_WIDTH);
    buf_wrapped(out, finding->evidence, 2, TEXT_WIDTH);
    finding_advice(finding, &advice);
    buf_wrapped(out, buf_string(&advice), 2, TEXT_WIDTH);
    buf_free(&advice);
}

void snapshot_text(const Model *model, Buf *out) {
    buf_format(out, "tputop  %s%s\n%s\n", units_iso_time(model->now.wall_ms).text,
               model->now.simulated ? "  SIMULATED" : "", summary_verdict(model).text);
    for (int i = 0; i < model->now.host_count; i++)
        write_host(model, i, out);
    if (summary_one_of_slice(model))
        buf_text(out, "This host is one worker of a slice: --pod shows them all.\n");
    const Finding *findings[FINDING_COUNT];
    for (int i = 0, count = findings_current(&model->findings, findings); i < count; i++)
        snapshot_text_finding(findings[i], "", out);
}

// Nothing from outside goes in, since tmux would run what it found there.
void snapshot_line(const Model *model, Buf *out) {
    Summary now = summary_now(model);
    buf_format(out, "%s%s busy %s MXU %s HBM %s", model->now.simulated ? "SIMULATED " : "",
               summary_accelerator(model, -1).text, units_percent(now.duty_pct).text, units_percent(now.mxu_pct).text,
               units_percent(now.hbm_pct).text);
    const Finding *findings[FINDING_COUNT];
    for (int i = 0, count = findings_current(&model->findings, findings); i < count; i++)
        buf_format(out, "%s%s%s", i ? "," : " | ", FINDING_IDS[findings[i]->id], findings[i]->confirmed ? "" : "?");
    buf_char(out, '\n');
}
