#include "checkpoints.h"

#include "base/mem.h"

#include <pthread.h>
#include <stdlib.h>

#define FIRST_SPACING_MS (10 * MINUTE_MS)
// A pod's model is larger than a host's whole budget.
#define LEAST_COUNT 2

struct Checkpoints {
    size_t budget_bytes;
    int64_t spacing_ms, widest_ms, latest_ms;
    pthread_mutex_t lock; // of those below
    Model **models;
    int count;
};

Checkpoints *checkpoints_new(size_t budget_bytes, int64_t widest_ms) {
    Checkpoints *checkpoints = mem_alloc(sizeof *checkpoints);
    *checkpoints = (Checkpoints){.budget_bytes = budget_bytes, .spacing_ms = FIRST_SPACING_MS, .widest_ms = widest_ms};
    pthread_mutex_init(&checkpoints->lock, NULL);
    return checkpoints;
}

static void make_room(Checkpoints *checkpoints) {
    bool thin = checkpoints->spacing_ms <= checkpoints->widest_ms / 2;
    int kept = 0;
    for (int i = 0; i < checkpoints->count; i++) {
        if (thin ? i % 2 : i)
            checkpoints->models[kept++] = checkpoints->models[i];
        else
            model_free(checkpoints->models[i]);
    }
    checkpoints->count = kept;
    checkpoints->spacing_ms *= thin ? 2 : 1;
}

void checkpoints_offer(Checkpoints *checkpoints, const Model *model) {
    if (model->now.at_ms - MAX(checkpoints->latest_ms, model->start_ms) < checkpoints->spacing_ms)
        return;
    Model *copy = model_new(&model->settings);
    model_copy(copy, model);
    checkpoints->latest_ms = model->now.at_ms;
    pthread_mutex_lock(&checkpoints->lock);
    while (checkpoints->count >= (int)MAX(checkpoints->budget_bytes / model_bytes(model), LEAST_COUNT))
        make_room(checkpoints);
    *APPEND(checkpoints->models, checkpoints->count) = copy;
    pthread_mutex_unlock(&checkpoints->lock);
}

bool checkpoints_restore(Checkpoints *checkpoints, int64_t after_ms, int64_t at_ms, Model *model) {
    pthread_mutex_lock(&checkpoints->lock);
    int index = checkpoints->count - 1;
    while (index >= 0 && checkpoints->models[index]->now.at_ms > at_ms)
        index--;
    bool found = index >= 0 && checkpoints->models[index]->now.at_ms > after_ms;
    if (found)
        model_copy(model, checkpoints->models[index]);
    pthread_mutex_unlock(&checkpoints->lock);
    return found;
}

void checkpoints_free(Checkpoints *checkpoints) {
    if (!checkpoints)
        return;
    for (int i = 0; i < checkpoints->count; i++)
        model_free(checkpoints->models[i]);
    free(checkpoints->models);
    pthread_mutex_destroy(&checkpoints->lock);
    free(checkpoints);
}
