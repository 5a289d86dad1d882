// The total cost of an inventory, and the verdict on it.
#include "model/inventory_words.h"

#include "base/units.h"

const char *const TIER_NAMES[TIER_COUNT] = {"on-demand", "spot", "reserved", "flex-start"};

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
    error_set(&words, "%s%s", spell_cost(total.cost).text, isnan(inventory->price_usd) ? AT_LIST_PRICES : "");
    if (inventory->faults.count)
        TEXT_APPEND(words.text, ", for those listed");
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
