// Lists the episodes of findings that the model still has, each once.
#include "base/mem.h"
#include "build_steps.h"

#include <stdlib.h>

static bool is_same_episode(const Finding *a, const Finding *b) {
    return a->id == b->id && a->job == b->job && a->raised_ms == b->raised_ms;
}

static bool is_listed(const FindingList *list, const Finding *episode) {
    for (int i = 0; i < list->count; i++)
        if (is_same_episode(list->items[i], episode))
            return true;
    return false;
}

FindingList report_list_episodes(const Report *report) {
    const Model *model = report->model;
    FindingList list = {0};
    for (int i = 0; i < model->findings.past_count; i++)
        *APPEND(list.items, list.count) = &model->findings.past[i];

    FindingList current = summary_findings(model);
    for (int i = 0; i < current.count; i++)
        *APPEND(list.items, list.count) = current.items[i];
    free(current.items);

    // The model forgets old episodes, but keeps the longest of each id apart.
    for (int i = 0; i < report->finding_count; i++)
        if (!is_listed(&list, &report->findings[i].longest))
            *APPEND(list.items, list.count) = &report->findings[i].longest;
    return list;
}
