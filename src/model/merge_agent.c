// Places the MXU and bandwidth entries of the monitoring agent onto a host's devices. Nothing says which entry belongs
// to which chip, so they are taken in order, and then moved where that order contradicts the duty cycles.
#include "merging.h"

#include "base/mem.h"

#define NO_ENTRY (-1)

static const Figure AGENT_FIGURES[] = {FIGURE_MXU, FIGURE_BANDWIDTH};

// The host's devices in groups that share one entry: a chip's devices, or each device by itself.
typedef struct {
    int count;
    int width;                      // devices in each group
    int entries[HOST_DEVICE_LIMIT]; // for each group, an index into the agent's lists, or NO_ENTRY
} DeviceGroups;

// How sure it is that a job works on a group of devices.
typedef enum { WORK_UNSEEN, WORK_HOLDS_MEMORY, WORK_HAS_DUTY } WorkLevel;

static WorkLevel work_level(const Host *host, const DeviceGroups *groups, int group) {
    WorkLevel level = WORK_UNSEEN;
    for (int i = 0; i < groups->width; i++) {
        const Value *figures = host->devices[group * groups->width + i].figures;
        if (value_or_nan(figures[FIGURE_DUTY]) >= WORK_PCT)
            return WORK_HAS_DUTY;
        if (value_or_nan(figures[FIGURE_HBM_USED]) > 0)
            level = WORK_HOLDS_MEMORY;
    }
    return level;
}

// Whether two entries differ in no figure that both have.
static bool same_entry(const Readings *readings, int a, int b) {
    for (int f = 0; f < COUNT_OF(AGENT_FIGURES); f++) {
        const ReadingList *list = &readings->figures[AGENT_FIGURES[f]];
        bool both_are_listed = MAX(a, b) < list->count;
        if (both_are_listed && fabs(list->items[a].number - list->items[b].number) > 0)
            return false;
    }
    return true;
}

// The first of the `count` kept entries that equals `entry` and has no twin yet, or -1.
static int find_twin(const Readings *readings, const int *kept, const bool *has_twin, int count, int entry) {
    for (int i = 0; i < count; i++)
        if (!has_twin[i] && same_entry(readings, kept[i], entry))
            return i;
    return -1;
}

// A 7x host sends each chip's figures twice, and not side by side. This lists the entries without such repeats, and
// returns their number. If that still leaves more than there are chips, the entries are devices', and it lists all.
static int entries_without_twins(const Readings *readings, int chips, int *entries) {
    int total = readings->figures[FIGURE_MXU].count;
    int count = 0;
    int dropped = 0;
    bool has_twin[HOST_DEVICE_LIMIT] = {0};
    for (int entry = 0; entry < total; entry++) {
        bool are_too_many = total - dropped > chips;
        int twin = are_too_many ? find_twin(readings, entries, has_twin, count, entry) : -1;
        if (twin >= 0) {
            has_twin[twin] = true;
            dropped++;
        } else {
            entries[count++] = entry;
        }
    }
    if (count <= chips)
        return count;
    for (int entry = 0; entry < total; entry++)
        entries[entry] = entry;
    return total;
}

static void assign_in_order(const Host *host, const Readings *readings, int chips, DeviceGroups *groups) {
    // Entries can have twins only where a chip has several devices.
    int expected = chips < host->device_count ? chips : readings->figures[FIGURE_MXU].count;
    int entry_count = entries_without_twins(readings, expected, groups->entries);
    groups->width = entry_count <= chips ? host->device_count / chips : 1;
    groups->count = host->device_count / groups->width;
    for (int i = entry_count; i < groups->count; i++)
        groups->entries[i] = NO_ENTRY;
}

// The group that is likeliest to be at work, among `group` itself and those whose entries show no work.
static int likeliest_group(const Host *host, const DeviceGroups *groups, const bool *entry_works, int group) {
    int best = group;
    WorkLevel best_level = work_level(host, groups, group);
    for (int i = 0; i < groups->count && best_level != WORK_HAS_DUTY; i++) {
        WorkLevel level = work_level(host, groups, i);
        if (!entry_works[i] && level > best_level) {
            best = i;
            best_level = level;
        }
    }
    return best;
}

// Swaps entries so that those which show work belong to devices which show work.
static void match_with_duty(const Host *host, const ReadingList *mxu, DeviceGroups *groups) {
    int *entries = groups->entries;
    bool entry_works[HOST_DEVICE_LIMIT];
    for (int i = 0; i < groups->count; i++)
        entry_works[i] = entries[i] != NO_ENTRY && mxu->items[entries[i]].number >= WORK_PCT;
    for (int from = 0; from < groups->count; from++) {
        if (!entry_works[from])
            continue;
        int to = likeliest_group(host, groups, entry_works, from);
        if (to == from)
            continue;
        int displaced = entries[to];
        entries[to] = entries[from];
        entries[from] = displaced;
        entry_works[to] = true;
        entry_works[from] = false;
    }
}

void merge_agent(Host *host, const Readings *readings) {
    const ReadingList *mxu = &readings->figures[FIGURE_MXU];
    int chips = host_chip_count(host);
    if (!mxu->count || !chips)
        return;
    DeviceGroups groups = {0};
    assign_in_order(host, readings, chips, &groups);
    match_with_duty(host, mxu, &groups);
    for (int f = 0; f < COUNT_OF(AGENT_FIGURES); f++) {
        const ReadingList *list = &readings->figures[AGENT_FIGURES[f]];
        for (int device = 0; device < groups.count * groups.width; device++) {
            int entry = groups.entries[device / groups.width];
            if (entry != NO_ENTRY && entry < list->count)
                put_figure(host, device, AGENT_FIGURES[f], list->items[entry].number, list, SOURCE_AGENT);
        }
    }
}
