#include "serving.h"

#include <string.h>

enum { PROMPT, OUTPUT, RUNNING, WAITING, CACHE };

const LogServing NOT_SERVING = {NAN, NAN, NAN, NAN, NAN};

static void add_up(const Serving *serving, double *sums) {
    int count = __builtin_popcountll(serving->known);
    for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
        sums[figure] = count ? 0 : NAN;
    for (uint64_t left = serving->known; left; left &= left - 1)
        for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
            sums[figure] += serving->engines[__builtin_ctzll(left)][figure] / (figure == CACHE ? count : 1);
}

bool serving_take(Serving *serving, const LineEvent *event) {
    double sums[SERVING_FIGURE_COUNT], named = event->values[SAID_ENGINE];
    if (named >= ENGINE_LIMIT || !line_event_has(event, SAID_OUTPUT_TOKENS_PER_S))
        return false;
    int engine = isnan(named) ? 0 : (int)named;
    memcpy(serving->engines[engine], &event->values[SAID_PROMPT_TOKENS_PER_S], sizeof serving->engines[engine]);
    serving->known |= UINT64_C(1) << engine;
    if (serving->known >> engine > 1)
        return false;
    add_up(serving, sums);
    if (sums[RUNNING] > 0 || sums[OUTPUT] > 0 || sums[PROMPT] > 0)
        for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
            if (!isnan(sums[figure]))
                series_add(&serving->busy[figure], sums[figure], true);
    return true;
}

LogServing serving_figures(const Serving *serving, LogSpan span) {
    double figures[SERVING_FIGURE_COUNT];
    add_up(serving, figures);
    for (int figure = 0; span == LOG_WHOLE && figure < SERVING_FIGURE_COUNT; figure++)
        figures[figure] = series_median(&serving->busy[figure]);
    return (LogServing){figures[PROMPT], figures[OUTPUT], figures[RUNNING], figures[WAITING], figures[CACHE]};
}
