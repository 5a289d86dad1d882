// Lists the episodes of findings that the model still has, each once.
#include "base/mem.h"
#include "build_steps.h"

#include <stdlib.h>

static void add_episode(FindingList *list, const Finding *episode) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i]->id == episode->id && list->items[i]->job == episode->job &&
            list->items[i]->raised_ms == episode->raised_ms)
            return;
    *APPEND(list->items, list->count) = episode;
}

FindingList report_list_episodes(const Report *report) {
    const Model *model = report->model;
    FindingList list = {0}, current = summary_findings(model);
    for (int i = 0; i < model->findings.past_count; i++)
        *APPEND(list.items, list.count) = &model->findings.past[i];
    for (int i = 0; i < current.count; i++)
        *APPEND(list.items, list.count) = current.items[i];
    free(current.items);
    for (int i = 0; i < report->finding_count; i++)
        add_episode(&list, &report->findings[i].longest);
    return list;
}
