// Groups a pod's workers by where their stacks were.
#include "model/holdup.h"

#include "base/mem.h"

#include <stdlib.h>

static int by_size(const void *left, const void *right) {
    const StackGroup *a = left, *b = right;
    return a->workers.count != b->workers.count ? a->workers.count - b->workers.count : a->first - b->first;
}

StackGroup *holdup_group(const WorkerSigns *workers, int count, int *group_count) {
    StackGroup *groups = NULL;
    *group_count = 0;
    for (int i = 0; i < count; i++) {
        if (workers[i].stack.access != STACK_READ)
            continue;
        int g = 0;
        while (g < *group_count && workers[groups[g].first].stack.digest != workers[i].stack.digest)
            g++;
        if (g == *group_count)
            APPEND(groups, *group_count)->first = i;
        worker_set_add(&groups[g].workers, workers[i].number);
    }
    if (groups)
        qsort(groups, (size_t)*group_count, sizeof *groups, by_size);
    return groups;
}
