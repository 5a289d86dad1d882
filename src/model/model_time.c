// Looking back at a moment of the run.
#include "tracking.h"

#include "base/mem.h"

#include <stdlib.h>

#define WALL_JUMP_MS (2 * SECOND_MS)

void model_follow_wall_clock(Model *model) {
    const Sample *now = &model->now;
    if (model->clock_setting_count && llabs(model_wall_ms(model, now->at_ms) - now->wall_ms) < WALL_JUMP_MS)
        return;
    ClockSetting *settings = model->clock_settings;
    if (model->clock_setting_count == SETTING_LIMIT) {
        // The smallest jump does the least harm when it is forgotten.
        int least = 0;
        int64_t least_ms = INT64_MAX;
        for (int i = 1; i < SETTING_LIMIT; i++) {
            int64_t jump_ms =
                llabs(settings[i].wall_ms - settings[i].at_ms - settings[i - 1].wall_ms + settings[i - 1].at_ms);
            least = jump_ms < least_ms ? i : least;
            least_ms = MIN(least_ms, jump_ms);
        }
        REMOVE(settings, model->clock_setting_count, least);
    }
    settings[model->clock_setting_count++] = (ClockSetting){now->at_ms, now->wall_ms};
}

int64_t model_wall_ms(const Model *model, int64_t at_ms) {
    const ClockSetting *setting = &model->clock_settings[MAX(model->clock_setting_count - 1, 0)];
    while (setting > model->clock_settings && setting->at_ms > at_ms)
        setting--;
    return setting->wall_ms + at_ms - setting->at_ms;
}

HostLoad model_host_load(const Model *model, int host, int64_t from_ms, int64_t to_ms) {
    if (host < 0 || host >= model->track_count || (!host && model->now.scope != SCOPE_HOST) || to_ms < model->start_ms)
        return (HostLoad){NAN, NAN};
    const Graphs *graphs = &model->tracks[host].graphs;
    int64_t before_ms = MAX(from_ms - WINDOW_MS, model->start_ms);
    return (HostLoad){(float)lane_range(graphs_host_lane(graphs, SIGNAL_CPU),
                                        to_ms - from_ms > WINDOW_MS ? from_ms : before_ms, to_ms + 1)
                          .mean,
                      (float)lane_range(graphs_host_lane(graphs, SIGNAL_MEMORY_USED), before_ms, to_ms + 1).high};
}
