#include "model/inventory_words.h"

#include "base/clock.h"
#include "base/units.h"
#include "model/progress.h"

#include <string.h>

#define UNKNOWN "--"

const char *const TIER_NAMES[TIER_COUNT] = {"on-demand", "spot", "reserved", "flex-start"};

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
    return text_cell(text_starts(health, "UNHEALTHY") ? "UNHEALTHY" : health, is_bad ? TONE_CRITICAL : TONE_NEUTRAL);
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
    return until_s > 0 ? text_cell(text_short("in %s", units_age(until_s).text).text, TONE_INFO)
                       : text_cell("due", TONE_WARNING);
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

static InventoryTotal total_of(const Inventory *inventory, bool only_unused) {
    InventoryTotal total = {0};
    int priced = 0;
    for (int i = 0; i < inventory->tpu_count; i++) {
        if (only_unused && inventory_attention(&inventory->tpus[i]) != ATTENTION_UNUSED)
            continue;
        TpuCost cost = inventory_cost(inventory, &inventory->tpus[i]);
        if (isnan(cost.usd_per_hour)) {
            total.unpriced++;
        } else if (cost.usd_per_hour > 0) {
            priced++;
            total.cost.usd_per_hour += cost.usd_per_hour;
            total.cost.is_upper_bound |= cost.is_upper_bound;
        }
    }
    if (total.unpriced && !priced)
        total.cost.usd_per_hour = NAN;
    return total;
}

InventoryTotal inventory_total(const Inventory *inventory) {
    return total_of(inventory, false);
}

static ShortText spell_cost(TpuCost cost) {
    return text_short("%s%s an hour", cost.is_upper_bound ? "up to " : "", units_usd(cost.usd_per_hour).text);
}

Error inventory_total_words(const Inventory *inventory) {
    InventoryTotal total = inventory_total(inventory);
    Error words;
    if (isnan(total.cost.usd_per_hour)) {
        error_set(&words, "no price is known: give one with --price");
        return words;
    }
    error_set(&words, "%s%s%s", spell_cost(total.cost).text, isnan(inventory->price_usd) ? AT_LIST_PRICES : "",
              inventory->faults.count ? ", for those listed" : "");
    if (total.unpriced)
        TEXT_APPEND(words.text, ", and %d TPU%s of unknown price", total.unpriced, text_plural(total.unpriced));
    return words;
}

PRINTF_LIKE(3) static void add_phrase(Verdict *verdict, Tone tone, const char *format, ...) {
    char phrase[sizeof verdict->text];
    TEXT_FORMAT_ARGUMENTS(phrase, format);
    TEXT_APPEND(verdict->text, "%s%s", *verdict->text ? "; " : "", phrase);
    if (tone > verdict->tone)
        verdict->tone = tone;
}

Verdict inventory_verdict(const Inventory *inventory) {
    int counts[ATTENTION_NONE + 1] = {0};
    int unknown = 0;
    int unasked = 0;
    for (int i = 0; i < inventory->tpu_count; i++) {
        const ListedTpu *tpu = &inventory->tpus[i];
        counts[inventory_attention(tpu)]++;
        unknown += tpu->activity.usage == USAGE_UNKNOWN;
        unasked += tpu->running_chips && tpu->activity.usage == USAGE_UNASKED;
    }
    for (int i = 0; i < inventory->request_count; i++)
        counts[ATTENTION_LEFTOVER] += inventory_request_is_leftover(&inventory->requests[i]);
    Verdict verdict = {0};
    if (inventory->faults.count)
        add_phrase(&verdict, TONE_WARNING, "The list is not whole");
    int unused = counts[ATTENTION_UNUSED];
    InventoryTotal waste = total_of(inventory, true);
    if (unused)
        add_phrase(&verdict, TONE_WARNING, "%d TPU%s doing nothing", unused, text_plural(unused));
    if (unused && !waste.unpriced)
        TEXT_APPEND(verdict.text, " for %s", spell_cost(waste.cost).text);
    int leftovers = counts[ATTENTION_LEFTOVER];
    if (leftovers)
        add_phrase(&verdict, TONE_WARNING, "%d leftover%s holding quota", leftovers, text_plural(leftovers));
    if (counts[ATTENTION_UNHEALTHY])
        add_phrase(&verdict, TONE_WARNING, "%d unhealthy", counts[ATTENTION_UNHEALTHY]);
    if (counts[ATTENTION_MAINTENANCE])
        add_phrase(&verdict, TONE_INFO, "%d with maintenance coming", counts[ATTENTION_MAINTENANCE]);
    if (unknown)
        add_phrase(&verdict, TONE_INFO, "%d whose use is unknown", unknown);
    if (*verdict.text)
        return verdict;
    if (!inventory->tpu_count)
        add_phrase(&verdict, TONE_NEUTRAL, "There are no TPUs");
    else if (unasked)
        add_phrase(&verdict, TONE_NEUTRAL, "Nothing is left over or reported unhealthy");
    else
        add_phrase(&verdict, TONE_GOOD, "Nothing is idle, left over or reported unhealthy");
    return verdict;
}
