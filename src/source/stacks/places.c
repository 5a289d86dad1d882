#include "places.h"

#include "base/mem.h"

#include <math.h>
#include <string.h>

#define PLACE_LIMIT 1024

struct SeenPlace {
    CodePlace code;
    int digest;
    PlaceKind kind;
    bool waits_for_thread;
    double samples, most_samples; // in all, and of the stack that `calls` are taken from
    StackCalls calls;
};

static void add_to_digest(uint32_t *digest, const char *text) {
    const uint32_t fnv_prime = 16777619;
    for (; *text; text++)
        *digest = (*digest ^ (unsigned char)*text) * fnv_prime;
}

// Folders are left out, since each worker may have the code in another. So is all that the job's own code calls, which
// moves about in libraries while the job stays at its line.
static int digest_of(const PythonFrame *frames, int own, PlaceKind kind) {
    uint32_t digest = kind;
    for (int i = 0; i <= own; i++) {
        add_to_digest(&digest, basename(frames[i].file));
        add_to_digest(&digest, text_short(":%d;", frames[i].line).text);
    }
    return (int)(digest & INT32_MAX);
}

static CodePlace place_of(const PythonFrame *frame) {
    CodePlace place = {.line = frame->line};
    TEXT_SET(place.function, frame->function);
    TEXT_SET(place.file, basename(frame->file));
    return place;
}

// A deep stack keeps its innermost calls, and those from the job's own frame outwards.
static StackCalls calls_of(const PythonFrame *frames, int count, int own) {
    StackCalls calls = {0};
    for (int i = count - 1; i >= 0 && calls.count < STACK_CALLS; i--) {
        bool skips_to_own = calls.count == STACK_CALLS / 2 && i > own;
        if (skips_to_own) {
            TEXT_SET(calls.items[calls.count].text, "...");
            i = own + 1;
        } else {
            CodePlace place = place_of(&frames[i]);
            calls.items[calls.count] = code_place_spell(&place);
        }
        calls.count++;
    }
    return calls;
}

void places_add(SeenPlaces *places, const PythonFrame *frames, int count, PlaceKind kind, double samples) {
    int own = frames_find_own(frames, count);
    if (own < 0)
        own = count - 1;
    int digest = digest_of(frames, own, kind);
    places->samples += samples;
    int index = 0;
    while (index < places->count && places->items[index].digest != digest)
        index++;
    if (index == PLACE_LIMIT)
        return;
    if (index == places->count)
        *APPEND(places->items, places->count) =
            (SeenPlace){.code = place_of(&frames[own]), .digest = digest, .kind = kind};
    SeenPlace *place = &places->items[index];
    place->samples += samples;
    place->waits_for_thread |= frames_end_in_wait(frames, count);
    if (samples > place->most_samples) {
        place->most_samples = samples;
        place->calls = calls_of(frames, count, own);
    }
}

// To wait for a thread that waits for the TPU is no work of the host's own.
static PlaceKind kind_of(const SeenPlace *place, bool others_wait) {
    return place->kind == PLACE_HOST && place->waits_for_thread && others_wait ? PLACE_UNKNOWN : place->kind;
}

void places_sum_up(const SeenPlaces *places, bool others_wait, Stacks *stacks) {
    const SeenPlace *most = NULL, *most_on_host = NULL;
    double host_samples = 0;
    for (int i = 0; i < places->count; i++) {
        const SeenPlace *place = &places->items[i];
        if (!most || place->samples > most->samples)
            most = place;
        if (kind_of(place, others_wait) != PLACE_HOST)
            continue;
        host_samples += place->samples;
        if (!most_on_host || place->samples > most_on_host->samples)
            most_on_host = place;
    }
    if (!most)
        return;
    stacks->calls = most->calls;
    stacks->place = (StackPlace){.access = STACK_READ,
                                 .looks = 1,
                                 .most = most->code,
                                 .digest = most->digest,
                                 .kind = kind_of(most, others_wait),
                                 .share_pct = (int)lround(100 * most->samples / places->samples),
                                 .host_pct = (int)lround(100 * host_samples / places->samples)};
    if (most_on_host)
        stacks->place.on_host = most_on_host->code;
}
