#include "formats.h"

#include <string.h>

static void add_text(Buf *out, const char *text) {
    bool quoted = strpbrk(text, ",;\"") != NULL;
    buf_text(out, quoted ? ",\"" : ",");
    // A spreadsheet would run a cell that starts like a formula.
    if (*text && strchr("=+-@'", text[strspn(text, " ")]))
        buf_char(out, '\'');
    for (; *text; text++)
        buf_add(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buf_text(out, quoted ? "\"" : "");
}

static void add_number(Buf *out, double number) {
    buf_char(out, ',');
    if (!isnan(number))
        buf_number(out, number);
}

void snapshot_csv(const Model *model, bool header, Buf *out) {
    if (header)
        buf_text(out, "time,host,device,chip,state,duty_pct,idle_pct,mxu_pct,hbm_bandwidth_pct,hbm_used_bytes,"
                      "hbm_total_bytes,pid,accelerator,simulated,findings\n");
    const Finding *findings[FINDING_COUNT];
    char ids[256] = "";
    for (int i = 0, count = findings_current(&model->findings, findings); i < count; i++)
        TEXT_APPEND(ids, "%s%s", i ? " " : "", FINDING_IDS[findings[i]->id]);
    Short time = units_iso_time(model->now.wall_ms);
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        for (int d = 0; d < host->device_count; d++) {
            const Device *device = &host->devices[d];
            buf_text(out, time.text);
            add_text(out, host->name);
            add_number(out, d);
            add_number(out, device->chip);
            add_text(out, STATE_NAMES[model->tracks[h].devices[d].state]);
            for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
                add_number(out, value_or_nan(device->figures[figure]));
                if (figure == FIGURE_DUTY)
                    add_number(out, round(100 * (100 - value_or_nan(device->figures[figure]))) / 100);
            }
            add_number(out, device->pid ? (double)device->pid : NAN);
            add_text(out, host->accelerator);
            buf_text(out, model->now.simulated ? ",true" : ",false");
            add_text(out, ids);
            buf_char(out, '\n');
        }
    }
}
