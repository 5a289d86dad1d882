#include "json.h"

void profile_json_amount(Buf *out, const char *key, double amount) {
    double number = amount;
    if (isfinite(amount))
        text_to_number(text_short("%.6g", amount).text, &number);
    json_number(out, key, number);
}

static void write_percent(Buf *out, const char *key, double percent) {
    json_rounded(out, key, percent, 4);
}

static void write_share(const ProfileShare *share, Buf *out) {
    json_text(out, "name", share->name);
    write_percent(out, "time_pct", share->time_pct);
    profile_json_amount(out, "seconds", share->seconds);
    json_rounded(out, "count", share->count, 2);
    profile_json_amount(out, "tflops", share->tflops);
    write_percent(out, "peak_pct", share->peak_pct);
    write_percent(out, "hbm_pct", share->hbm_pct);
    write_percent(out, "padding_pct", share->padding_pct);
    json_text(out, "bound", BOUND_NAMES[share->bound]);
}

static void write_shares(const char *key, const ProfileShare *shares, int count, Buf *out) {
    json_open(out, key, '[');
    for (int i = 0; i < count; i++) {
        json_open(out, NULL, '{');
        write_share(&shares[i], out);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_op(const ProfileOp *op, Buf *out) {
    json_open(out, NULL, '{');
    write_share(&op->share, out);
    json_text_or_null(out, "source", op->source);
    json_text(out, "category", op->category);
    json_number(out, "copies", op->copies);
    json_text_or_null(out, "scope", op->scope);
    json_open(out, "stack", '[');
    for (int i = 0; i < op->frame_count; i++)
        json_text(out, NULL, op->frames[i]);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_gap_bin(const Profile *profile, const ProfileBin *bin, Buf *out) {
    // JSON has no infinity, so the last bin ends at the longest gap, and is left out if it has none.
    bool is_last = isinf(bin->up_to_s);
    if (is_last && bin->count == 0)
        return;
    json_open(out, NULL, '{');
    profile_json_amount(out, "up_to_s", is_last ? profile->gaps[0].seconds : bin->up_to_s);
    json_rounded(out, "count", bin->count, 4);
    profile_json_amount(out, "seconds", bin->seconds);
    json_close(out, '}');
}

static void write_gap(const Profile *profile, const ProfileGap *gap, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "device", profile->devices[gap->device].index);
    json_text_or_null(out, "host", profile->devices[gap->device].host);
    profile_json_amount(out, "at_s", gap->at_s);
    profile_json_amount(out, "seconds", gap->seconds);
    json_text(out, "activity", ACTIVITY_KEYS[gap->activity]);
    write_percent(out, "activity_pct", gap->activity_pct);
    json_text_or_null(out, "event", gap->host_event);
    json_text_or_null(out, "function", gap->host_function);
    json_close(out, '}');
}

static void write_gaps(const Profile *profile, Buf *out) {
    bool idle_time_is_known = profile->device_count && !profile->withheld[WITHHELD_BUSY];
    json_open(out, "gap_histogram", '[');
    if (idle_time_is_known)
        for (int i = 0; i < PROFILE_GAP_BINS; i++)
            write_gap_bin(profile, &profile->gap_bins[i], out);
    json_close(out, ']');
    json_open(out, "gaps", '[');
    for (int i = 0; i < profile->gap_count; i++)
        write_gap(profile, &profile->gaps[i], out);
    json_close(out, ']');
}

static void write_device(const ProfileDevice *device, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "index", device->index);
    json_text_or_null(out, "host", device->host);
    profile_json_amount(out, "span_s", device->span_s);
    write_percent(out, "busy_pct", device->busy_pct);
    write_percent(out, "waiting_pct", device->waiting_pct);
    profile_json_amount(out, "longest_gap_s", device->longest_gap_s);
    profile_json_amount(out, "step_s", device->step_s);
    profile_json_amount(out, "tflops", device->tflops);
    json_close(out, '}');
}

static void write_finding(const Finding *finding, Buf *out) {
    json_open(out, NULL, '{');
    export_json_finding_id(finding, out);
    json_null(out, "pid");
    device_set_write_json(&finding->devices, "devices", out);
    export_json_finding_words(finding, out);
    json_close(out, '}');
}

static void write_figures(const Profile *profile, Buf *out) {
    profile_json_amount(out, "span_s", profile->span_s);
    write_percent(out, "busy_pct", profile->busy_pct);
    write_percent(out, "waiting_pct", profile->waiting_pct);
    write_percent(out, "collective_pct", profile->collective_pct);
    profile_json_amount(out, "longest_gap_s", profile->longest_gap_s);
    profile_json_amount(out, "dropped_s", profile->dropped_s);
    profile_json_amount(out, "step_s", profile->step_s);
    profile_json_amount(out, "wall_step_s", profile->wall_step_s);
    json_rounded(out, "steps", profile->steps, 2);
    json_text_or_null(out, "step_program", profile->step_name);
    profile_json_amount(out, "tflops", profile->tflops);
    profile_json_amount(out, "peak_tflops", profile->peak_tflops);
    write_percent(out, "peak_pct", profile->peak_pct);
    write_percent(out, "flops_unknown_pct", profile->flops_unknown_pct);
    write_percent(out, "hbm_pct", profile->hbm_pct);
    json_text(out, "bound", BOUND_NAMES[profile->bound]);
    write_percent(out, "padding_pct", profile->padding_pct);
}

void profile_json(const Profile *profile, const char *key, Buf *out) {
    json_open(out, key, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_text(out, "file", profile->path);
    json_text_or_null(out, "accelerator", profile->accelerator);
    json_text_or_null(out, "framework", profile->framework);
    json_number(out, "hosts", profile->host_count);
    json_flag(out, "partial", profile->partial);
    write_figures(profile, out);
    json_open(out, "withheld", '{');
    for (Withheld figure = 0; figure < WITHHELD_COUNT; figure++)
        if (profile->withheld[figure])
            json_text(out, WITHHELD_KEYS[figure], profile->withheld[figure]);
    json_close(out, '}');
    write_gaps(profile, out);
    write_shares("categories", profile->categories, profile->category_count, out);
    json_open(out, "ops", '[');
    for (int i = 0; i < profile->op_count; i++)
        write_op(&profile->ops[i], out);
    json_close(out, ']');
    write_shares("sources", profile->sources, profile->source_count, out);
    json_open(out, "devices", '[');
    for (int i = 0; i < profile->device_count; i++)
        write_device(&profile->devices[i], out);
    json_close(out, ']');
    export_json_notes(&profile->notes, out);
    json_text(out, "verdict", profile->verdict);
    json_open(out, "findings", '[');
    for (int i = 0; i < profile->finding_count; i++)
        write_finding(&profile->findings[i], out);
    json_close(out, ']');
    json_close(out, '}');
}
