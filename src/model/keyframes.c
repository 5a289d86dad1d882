#include "model/keyframes.h"

#include "base/mem.h"

#include <pthread.h>
#include <stdlib.h>

#define FIRST_SPACING_MS (10 * MINUTE_MS)
// This many are kept whatever the budget, since one model of a large pod can exceed all of it.
#define LEAST_COUNT 2

struct Keyframes {
    size_t budget_bytes;
    int64_t spacing_ms, widest_ms, latest_ms;
    pthread_mutex_t lock; // guards the two fields below
    Model **models;
    int count;
};

Keyframes *keyframes_new(size_t budget_bytes, int64_t widest_ms) {
    Keyframes *keyframes = mem_alloc(sizeof *keyframes);
    *keyframes = (Keyframes){.budget_bytes = budget_bytes, .spacing_ms = FIRST_SPACING_MS, .widest_ms = widest_ms};
    pthread_mutex_init(&keyframes->lock, NULL);
    return keyframes;
}

static void drop_every_other(Keyframes *keyframes) {
    for (int i = 0; i < keyframes->count; i++) {
        if (i % 2 == 0)
            model_free(keyframes->models[i]);
        else
            keyframes->models[i / 2] = keyframes->models[i];
    }
    keyframes->count /= 2;
    keyframes->spacing_ms *= 2;
}

static void drop_oldest(Keyframes *keyframes) {
    model_free(keyframes->models[0]);
    REMOVE(keyframes->models, keyframes->count, 0);
}

static void make_room(Keyframes *keyframes) {
    bool may_thin_out = keyframes->spacing_ms <= keyframes->widest_ms / 2;
    if (may_thin_out)
        drop_every_other(keyframes);
    else
        drop_oldest(keyframes);
}

void keyframes_offer(Keyframes *keyframes, const Model *model) {
    if (model->now.at_ms - MAX(keyframes->latest_ms, model->start_ms) < keyframes->spacing_ms)
        return;
    Model *copy = model_new(&model->settings);
    model_copy(copy, model);
    keyframes->latest_ms = model->now.at_ms;
    size_t affordable = keyframes->budget_bytes / model_bytes(model);
    pthread_mutex_lock(&keyframes->lock);
    while (keyframes->count >= (int)MAX(affordable, LEAST_COUNT))
        make_room(keyframes);
    *APPEND(keyframes->models, keyframes->count) = copy;
    pthread_mutex_unlock(&keyframes->lock);
}

bool keyframes_restore(Keyframes *keyframes, int64_t after_ms, int64_t at_ms, Model *model) {
    pthread_mutex_lock(&keyframes->lock);
    int index = keyframes->count - 1;
    while (index >= 0 && keyframes->models[index]->now.at_ms > at_ms)
        index--;
    bool found = index >= 0 && keyframes->models[index]->now.at_ms > after_ms;
    if (found)
        model_copy(model, keyframes->models[index]);
    pthread_mutex_unlock(&keyframes->lock);
    return found;
}

void keyframes_free(Keyframes *keyframes) {
    if (!keyframes)
        return;
    for (int i = 0; i < keyframes->count; i++)
        model_free(keyframes->models[i]);
    free(keyframes->models);
    pthread_mutex_destroy(&keyframes->lock);
    free(keyframes);
}
