// The columns of the two tables of an inventory.
#include "model/inventory_words.h"

#include "base/clock.h"
#include "base/units.h"
#include "model/progress.h"

#define UNKNOWN "--"

static InventoryCell text_cell(const char *text, Tone tone) {
    InventoryCell cell = {.tone = tone};
    TEXT_SET(cell.text, *text ? text : UNKNOWN);
    return cell;
}

static InventoryCell number_cell(double number, ShortText spelt) {
    InventoryCell cell = text_cell(isnan(number) ? UNKNOWN : spelt.text, TONE_NEUTRAL);
    cell.order = value_of(number);
    return cell;
}

static InventoryCell count_cell(int count) {
    return number_cell(count ? (double)count : NAN, text_short("%d", count));
}

static InventoryCell age_cell(const Inventory *inventory, int64_t created_ms) {
    double age_s = created_ms ? fmax((double)(inventory->read_wall_ms - created_ms) / SECOND_MS, 0) : NAN;
    return number_cell(age_s, units_age(age_s));
}

static InventoryCell tpu_name(const Inventory *inventory, int row) {
    return text_cell(inventory->tpus[row].name, TONE_NEUTRAL);
}

static InventoryCell tpu_zone(const Inventory *inventory, int row) {
    return text_cell(inventory->tpus[row].zone, TONE_NEUTRAL);
}

static InventoryCell tpu_type(const Inventory *inventory, int row) {
    return text_cell(inventory->tpus[row].accelerator, TONE_NEUTRAL);
}

static InventoryCell tpu_workers(const Inventory *inventory, int row) {
    return count_cell(inventory->tpus[row].workers);
}

static InventoryCell tpu_state(const Inventory *inventory, int row) {
    const ListedTpu *tpu = &inventory->tpus[row];
    if (inventory_state_runs(tpu->state))
        return text_cell(tpu->state, TONE_GOOD);
    return text_cell(tpu->state, inventory_attention(tpu) <= ATTENTION_UNHEALTHY ? TONE_WARNING : TONE_NEUTRAL);
}

// Google's longer words, such as UNHEALTHY_MAINTENANCE, stand whole in JSON and CSV.
static InventoryCell tpu_health(const Inventory *inventory, int row) {
    const char *health = inventory->tpus[row].health;
    bool is_bad = *health && !text_equal(health, "HEALTHY");
    const char *short_word = text_starts(health, "UNHEALTHY") ? "UNHEALTHY" : health;
    return text_cell(short_word, is_bad ? TONE_CRITICAL : TONE_NEUTRAL);
}

static InventoryCell tpu_spot(const Inventory *inventory, int row) {
    return text_cell(inventory->tpus[row].tier == TIER_SPOT ? "yes" : "no", TONE_NEUTRAL);
}

static InventoryCell tpu_age(const Inventory *inventory, int row) {
    return age_cell(inventory, inventory->tpus[row].created_ms);
}

static InventoryCell tpu_cost(const Inventory *inventory, int row) {
    TpuCost cost = inventory_cost(inventory, &inventory->tpus[row]);
    return number_cell(cost.usd_per_hour, text_short("%s%.2f", cost.is_upper_bound ? "<" : "", cost.usd_per_hour));
}

static InventoryCell tpu_maintenance(const Inventory *inventory, int row) {
    const Maintenance *maintenance = &inventory->tpus[row].maintenance;
    double until_s = (double)(maintenance->start_ms - inventory->read_wall_ms) / SECOND_MS;
    if (!maintenance_is_announced(maintenance))
        return (InventoryCell){0};
    if (text_equal(maintenance->status, "ONGOING"))
        return text_cell("now", TONE_WARNING);
    if (!maintenance->start_ms)
        return text_cell("announced", TONE_INFO);
    if (until_s <= 0)
        return text_cell("due", TONE_WARNING);
    return text_cell(text_short("in %s", units_age(until_s).text).text, TONE_INFO);
}

static InventoryCell tpu_usage(const Inventory *inventory, int row) {
    static const Tone TONES[USAGE_COUNT] = {
        [USAGE_NO_JOB] = TONE_WARNING, [USAGE_IDLE] = TONE_WARNING, [USAGE_BUSY] = TONE_GOOD};
    const TpuActivity *activity = &inventory->tpus[row].activity;
    if (activity->is_due && !activity->usage)
        return text_cell("asking", TONE_NEUTRAL);
    return text_cell(USAGE_NAMES[activity->usage], TONES[activity->usage]);
}

static InventoryCell tpu_duty(const Inventory *inventory, int row) {
    double duty_pct = value_or_nan(inventory->tpus[row].activity.duty_pct);
    return number_cell(duty_pct, units_percent(duty_pct));
}

static InventoryCell tpu_job(const Inventory *inventory, int row) {
    return text_cell(inventory->tpus[row].activity.job, TONE_NEUTRAL);
}

static InventoryCell tpu_step(const Inventory *inventory, int row) {
    const TpuActivity *activity = &inventory->tpus[row].activity;
    ShortText step = progress_spell(JOB_STEP, activity->step);
    return number_cell(value_or_nan(activity->step),
                       text_short("%s%s", step.text, activity->step_is_guessed ? "?" : ""));
}

static InventoryCell tpu_time_left(const Inventory *inventory, int row) {
    Value eta_s = inventory->tpus[row].activity.eta_s;
    return number_cell(value_or_nan(eta_s), progress_spell(JOB_ETA, eta_s));
}

const InventoryColumn TPU_COLUMNS[] = {
    {"name", tpu_name, 0, .can_sort = true},
    {"zone", tpu_zone, 4, .can_sort = true},
    {"type", tpu_type, 5, .can_sort = true},
    {"workers", tpu_workers, 13, .is_number = true},
    {"state", tpu_state, 1, .can_sort = true},
    {"health", tpu_health, 8, .can_sort = false},
    {"Spot", tpu_spot, 11, .can_sort = false},
    {"age", tpu_age, 7, .is_number = true, .can_sort = true},
    {"$/hour", tpu_cost, 3, .is_number = true, .can_sort = true},
    {"maintenance", tpu_maintenance, 12, .can_sort = false},
    {"use", tpu_usage, 2, .needs_activity = true},
    {"duty", tpu_duty, 6, .is_number = true, .can_sort = true, .needs_activity = true},
    {"job", tpu_job, 14, .needs_activity = true},
    {"step", tpu_step, 10, .is_number = true, .needs_activity = true},
    {"left", tpu_time_left, 9, .is_number = true, .needs_activity = true},
    {0},
};
_Static_assert(sizeof TPU_COLUMNS / sizeof *TPU_COLUMNS <= INVENTORY_COLUMN_LIMIT, "raise the limit");

static InventoryCell request_name(const Inventory *inventory, int row) {
    return text_cell(inventory->requests[row].name, TONE_NEUTRAL);
}

static InventoryCell request_zone(const Inventory *inventory, int row) {
    return text_cell(inventory->requests[row].zone, TONE_NEUTRAL);
}

static InventoryCell request_type(const Inventory *inventory, int row) {
    return text_cell(inventory->requests[row].accelerator, TONE_NEUTRAL);
}

static InventoryCell request_slices(const Inventory *inventory, int row) {
    return count_cell(inventory->requests[row].slices);
}

static InventoryCell request_state(const Inventory *inventory, int row) {
    const ListedRequest *request = &inventory->requests[row];
    return text_cell(request->state, inventory_request_is_leftover(request) ? TONE_WARNING : TONE_NEUTRAL);
}

static InventoryCell request_age(const Inventory *inventory, int row) {
    return age_cell(inventory, inventory->requests[row].created_ms);
}

const InventoryColumn REQUEST_COLUMNS[] = {
    {"name", request_name, 0, .is_number = false},
    {"zone", request_zone, 2, .is_number = false},
    {"type", request_type, 3, .is_number = false},
    {"slices", request_slices, 5, .is_number = true},
    {"state", request_state, 1, .is_number = false},
    {"age", request_age, 4, .is_number = true},
    {0},
};
