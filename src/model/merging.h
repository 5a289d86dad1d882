// The last step of every merge, which merge.c and merge_agent.c share.
#pragma once

#include "model/merge.h"

// Gives a device a number from `list`, unless it already has a reading that is at least as fresh.
static inline void put_figure(Host *host, int device, Figure figure, double number, const ReadingList *list,
                              SourceKind kind) {
    Value value = figure_value(figure, number);
    Value *kept = &host->devices[device].figures[figure];
    bool kept_is_as_fresh = value_good(*kept) || (list->stale && kept->quality);
    if (!value.quality || kept_is_as_fresh)
        return;
    *kept = (Value){.number = value.number, .quality = list->stale ? QUALITY_STALE : QUALITY_GOOD};
    if (!host->origins[figure].kind || !list->stale)
        host->origins[figure] = (FigureOrigin){.kind = kind, .read_ms = list->read_ms};
}
