#include "serving.h"

#include <string.h>

// These are in the order of the figures from SAID_PROMPT_TOKENS_PER_S on.
enum { PROMPT, OUTPUT, RUNNING, WAITING, CACHE };

// The use of the cache is a percentage, so it is averaged where the other figures are summed.
static void add_up(const Serving *serving, double *sums) {
    int count = __builtin_popcountll(serving->known);
    for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
        sums[figure] = count ? 0 : NAN;
    for (uint64_t left = serving->known; left; left &= left - 1) {
        const double *engine = serving->engines[__builtin_ctzll(left)];
        for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
            sums[figure] += figure == CACHE ? engine[figure] / count : engine[figure];
    }
}

static void end_round(Serving *serving) {
    double sums[SERVING_FIGURE_COUNT];
    add_up(serving, sums);
    bool is_busy = sums[RUNNING] > 0 || sums[OUTPUT] > 0 || sums[PROMPT] > 0;
    if (!is_busy)
        return;
    for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
        if (!isnan(sums[figure]))
            series_add(&serving->busy[figure], sums[figure], true);
}

bool serving_take(Serving *serving, const LineEvent *event) {
    double number = event->values[SAID_ENGINE];
    if (number >= ENGINE_LIMIT || !line_event_has(event, SAID_OUTPUT_TOKENS_PER_S))
        return false;
    int engine = isnan(number) ? 0 : (int)number;
    memcpy(serving->engines[engine], &event->values[SAID_PROMPT_TOKENS_PER_S], sizeof serving->engines[engine]);
    serving->known |= UINT64_C(1) << engine;
    bool is_last_engine = serving->known >> engine == 1;
    if (is_last_engine)
        end_round(serving);
    return is_last_engine;
}

LogServing serving_figures(const Serving *serving, LogSpan span) {
    double figures[SERVING_FIGURE_COUNT];
    if (span == LOG_WHOLE) {
        for (int figure = 0; figure < SERVING_FIGURE_COUNT; figure++)
            figures[figure] = series_median(&serving->busy[figure]);
    } else {
        add_up(serving, figures);
    }
    return (LogServing){.prompt_tokens_per_s = figures[PROMPT],
                        .output_tokens_per_s = figures[OUTPUT],
                        .running = figures[RUNNING],
                        .waiting = figures[WAITING],
                        .kv_cache_pct = figures[CACHE]};
}
