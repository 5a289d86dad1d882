#include "export/inventory.h"

#include "base/mem.h"
#include "base/units.h"
#include "model/inventory_words.h"
#include "shared/csv_parts.h"
#include "shared/json_parts.h"
#include "shared/text_parts.h"

#include <string.h>

static const char *const API_NAMES[] = {[API_TPU] = "tpu", [API_COMPUTE] = "compute"};

static const char CSV_SHARED_COLUMNS[] = "kind,name,zone,accelerator,state,created,leftover,simulated";
static const char CSV_TPU_COLUMNS[] = ",api,chips,workers,health,spot,maintenance,maintenance_start,usd_per_hour,"
                                      "usd_is_upper_bound,use,duty_pct,job,step,step_guessed,eta_s";

static ShortText iso_time(int64_t wall_ms) {
    return wall_ms ? units_iso_time(wall_ms) : (ShortText){0};
}

static double count_or_nan(int count) {
    return count ? (double)count : NAN;
}

static void write_cell(const InventoryColumn *column, int width, const char *text, Buf *out) {
    buf_format(out, "%*s  ", column->is_number ? width : -width, text);
}

// The columns that need activity stand last.
static int count_shown_columns(const Inventory *inventory, const InventoryColumn *columns) {
    bool has_activity = inventory_has_activity(inventory);
    int count = 0;
    while (columns[count].title && (has_activity || !columns[count].needs_activity))
        count++;
    return count;
}

static int column_width(const Inventory *inventory, const InventoryColumn *column, int rows) {
    int width = (int)strlen(column->title);
    for (int row = 0; row < rows; row++) {
        InventoryCell cell = column->cell(inventory, row);
        width = MAX(width, (int)strlen(cell.text));
    }
    return width;
}

static void write_table(const Inventory *inventory, const InventoryColumn *columns, int rows, Buf *out) {
    int count = count_shown_columns(inventory, columns);
    int widths[INVENTORY_COLUMN_LIMIT] = {0};
    buf_char(out, '\n');
    for (int i = 0; i < count; i++) {
        widths[i] = column_width(inventory, &columns[i], rows);
        write_cell(&columns[i], widths[i], columns[i].title, out);
    }
    export_end_line(out);
    for (int row = 0; row < rows; row++) {
        for (int i = 0; i < count; i++)
            write_cell(&columns[i], widths[i], columns[i].cell(inventory, row).text, out);
        export_end_line(out);
    }
}

static void write_removals(const Inventory *inventory, Buf *out) {
    Buf lines = {0};
    Error command;
    for (int i = 0; i < inventory->tpu_count; i++)
        if (inventory_tpu_removal(inventory->project, &inventory->tpus[i], &command))
            buf_format(&lines, "  %s\n", command.text);
    for (int i = 0; i < inventory->request_count; i++)
        if (inventory_request_removal(inventory->project, &inventory->requests[i], &command))
            buf_format(&lines, "  %s\n", command.text);
    if (lines.length)
        buf_format(out, "\nThese commands would remove the leftovers, which hold quota and will never run:\n%s",
                   lines.data);
    buf_free(&lines);
}

static void write_text(const Inventory *inventory, Buf *out) {
    buf_format(out, "%s %s", inventory->simulated ? "SIMULATED project" : "Project", inventory->project);
    if (inventory->zone)
        buf_format(out, ", zone %s", inventory->zone);
    buf_format(out, ": %d TPU%s, %s\n%s\n", inventory->tpu_count, text_plural(inventory->tpu_count),
               inventory_total_words(inventory).text, inventory_verdict(inventory).text);
    if (inventory->tpu_count)
        write_table(inventory, TPU_COLUMNS, inventory->tpu_count, out);
    bool any_runs = false;
    for (int i = 0; i < inventory->tpu_count; i++) {
        const ListedTpu *tpu = &inventory->tpus[i];
        any_runs = any_runs || tpu->running_chips;
        if (*tpu->activity.note)
            buf_format(out, "  %s: %s\n", tpu->name, tpu->activity.note);
    }
    if (inventory->request_count) {
        buf_text(out, "\nQueued resources:");
        write_table(inventory, REQUEST_COLUMNS, inventory->request_count, out);
    }
    write_removals(inventory, out);
    if (any_runs && !inventory_has_activity(inventory))
        buf_text(out, "\nTo see which are idle, add --busy. It logs in to each TPU that runs.\n");
}

static void write_maintenance(const Maintenance *maintenance, Buf *out) {
    if (!maintenance_is_announced(maintenance)) {
        json_null(out, "maintenance");
        return;
    }
    json_open(out, "maintenance", '{');
    json_text_or_null(out, "status", maintenance->status);
    json_text_or_null(out, "type", maintenance->type);
    json_text_or_null(out, "start", iso_time(maintenance->start_ms).text);
    json_text_or_null(out, "end", iso_time(maintenance->end_ms).text);
    json_close(out, '}');
}

static void write_json_tpu(const Inventory *inventory, const ListedTpu *tpu, Buf *out) {
    TpuCost cost = inventory_cost(inventory, tpu);
    Error removal;
    json_open(out, NULL, '{');
    json_text(out, "name", tpu->name);
    json_text(out, "zone", tpu->zone);
    json_text(out, "api", API_NAMES[tpu->api]);
    json_text_or_null(out, "accelerator", tpu->accelerator);
    json_number(out, "chips", count_or_nan(tpu->chips));
    json_number(out, "workers", count_or_nan(tpu->workers));
    json_text_or_null(out, "state", tpu->state);
    json_text_or_null(out, "health", tpu->health);
    json_flag(out, "spot", tpu->tier == TIER_SPOT);
    json_text(out, "provisioning", TIER_NAMES[tpu->tier]);
    json_text_or_null(out, "created", iso_time(tpu->created_ms).text);
    write_maintenance(&tpu->maintenance, out);
    json_rounded(out, "usd_per_hour", cost.usd_per_hour, 4);
    json_flag(out, "usd_is_upper_bound", cost.is_upper_bound);
    json_text_or_null(out, "request", tpu->request);
    json_flag(out, "leftover", inventory_tpu_is_leftover(tpu));
    json_text(out, "remove", inventory_tpu_removal(inventory->project, tpu, &removal) ? removal.text : NULL);
    json_text_or_null(out, "use", USAGE_NAMES[tpu->activity.usage]);
    json_rounded(out, "duty_pct", value_or_nan(tpu->activity.duty_pct), 2);
    json_text_or_null(out, "job", tpu->activity.job);
    json_number(out, "step", value_or_nan(tpu->activity.step));
    json_flag(out, "step_guessed", tpu->activity.step_is_guessed);
    json_rounded(out, "eta_s", value_or_nan(tpu->activity.eta_s), 0);
    json_text_or_null(out, "note", tpu->activity.note);
    json_close(out, '}');
}

static void write_json_request(const Inventory *inventory, const ListedRequest *request, Buf *out) {
    Error removal;
    json_open(out, NULL, '{');
    json_text(out, "name", request->name);
    json_text(out, "zone", request->zone);
    json_text_or_null(out, "state", request->state);
    json_text_or_null(out, "accelerator", request->accelerator);
    json_number(out, "slices", count_or_nan(request->slices));
    json_text_or_null(out, "created", iso_time(request->created_ms).text);
    json_flag(out, "leftover", inventory_request_is_leftover(request));
    json_text(out, "remove", inventory_request_removal(inventory->project, request, &removal) ? removal.text : NULL);
    json_text_or_null(out, "note", request->failure);
    json_close(out, '}');
}

static void write_json(const Inventory *inventory, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_text(out, "project", inventory->project);
    json_text(out, "time", iso_time(inventory->read_wall_ms).text);
    json_flag(out, "simulated", inventory->simulated);
    json_flag(out, "complete", inventory->faults.count == 0);
    json_open(out, "tpus", '[');
    for (int i = 0; i < inventory->tpu_count; i++)
        write_json_tpu(inventory, &inventory->tpus[i], out);
    json_close(out, ']');
    json_open(out, "requests", '[');
    for (int i = 0; i < inventory->request_count; i++)
        write_json_request(inventory, &inventory->requests[i], out);
    json_close(out, ']');
    json_open(out, "unreachable", '[');
    for (int i = 0; i < inventory->unreachable_count; i++)
        json_text(out, NULL, inventory->unreachable[i].text);
    json_close(out, ']');
    json_open(out, "errors", '[');
    for (int i = 0; i < inventory->faults.count; i++)
        json_text(out, NULL, inventory->faults.lines[i].text);
    json_close(out, ']');
    export_json_notes(&inventory->notes, out);
    buf_text(out, "}\n");
}

static void write_csv_tpu(const Inventory *inventory, const ListedTpu *tpu, Buf *out) {
    TpuCost cost = inventory_cost(inventory, tpu);
    buf_text(out, "tpu");
    export_csv_text(out, tpu->name);
    export_csv_text(out, tpu->zone);
    export_csv_text(out, tpu->accelerator);
    export_csv_text(out, tpu->state);
    export_csv_text(out, iso_time(tpu->created_ms).text);
    export_csv_flag(out, inventory_tpu_is_leftover(tpu));
    export_csv_flag(out, inventory->simulated);
    export_csv_text(out, API_NAMES[tpu->api]);
    export_csv_number(out, count_or_nan(tpu->chips));
    export_csv_number(out, count_or_nan(tpu->workers));
    export_csv_text(out, tpu->health);
    export_csv_flag(out, tpu->tier == TIER_SPOT);
    export_csv_text(out, tpu->maintenance.status);
    export_csv_text(out, iso_time(tpu->maintenance.start_ms).text);
    export_csv_number(out, round(cost.usd_per_hour * 1e4) / 1e4);
    export_csv_flag(out, cost.is_upper_bound);
    export_csv_text(out, USAGE_NAMES[tpu->activity.usage]);
    export_csv_number(out, round(value_or_nan(tpu->activity.duty_pct) * 100) / 100);
    export_csv_text(out, tpu->activity.job);
    export_csv_number(out, value_or_nan(tpu->activity.step));
    export_csv_flag(out, tpu->activity.step_is_guessed);
    export_csv_number(out, round(value_or_nan(tpu->activity.eta_s)));
    buf_char(out, '\n');
}

// A request's row has the first columns of a TPU's, and leaves the rest empty.
static void write_csv_request(const Inventory *inventory, const ListedRequest *request, Buf *out) {
    buf_text(out, "request");
    export_csv_text(out, request->name);
    export_csv_text(out, request->zone);
    export_csv_text(out, request->accelerator);
    export_csv_text(out, request->state);
    export_csv_text(out, iso_time(request->created_ms).text);
    export_csv_flag(out, inventory_request_is_leftover(request));
    export_csv_flag(out, inventory->simulated);
    for (const char *comma = strchr(CSV_TPU_COLUMNS, ','); comma; comma = strchr(comma + 1, ','))
        buf_char(out, ',');
    buf_char(out, '\n');
}

static void write_csv(const Inventory *inventory, Buf *out) {
    buf_format(out, "%s%s\n", CSV_SHARED_COLUMNS, CSV_TPU_COLUMNS);
    for (int i = 0; i < inventory->tpu_count; i++)
        write_csv_tpu(inventory, &inventory->tpus[i], out);
    for (int i = 0; i < inventory->request_count; i++)
        write_csv_request(inventory, &inventory->requests[i], out);
}

void inventory_write(Format format, const Inventory *inventory, Buf *out) {
    if (format == FORMAT_JSON)
        write_json(inventory, out);
    else if (format == FORMAT_CSV)
        write_csv(inventory, out);
    else
        write_text(inventory, out);
}
