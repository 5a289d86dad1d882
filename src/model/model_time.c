// Answers questions about an earlier moment of the run: what the wall clock read, and how hard a host worked.
#include "tracking.h"

#include "base/mem.h"

#include <stdlib.h>

// A smaller difference between the wall clock and the run's own clock is jitter, and no jump.
#define WALL_JUMP_MS (2 * SECOND_MS)

static int64_t wall_offset_ms(WallClockJump setting) {
    return setting.wall_ms - setting.at_ms;
}

// The smallest jump does the least harm when it is forgotten.
static void forget_smallest_jump(Model *model) {
    WallClockJump *settings = model->clock_settings;
    int smallest = 0;
    int64_t smallest_ms = INT64_MAX;
    for (int i = 1; i < model->clock_setting_count; i++) {
        int64_t jump_ms = llabs(wall_offset_ms(settings[i]) - wall_offset_ms(settings[i - 1]));
        if (jump_ms < smallest_ms) {
            smallest = i;
            smallest_ms = jump_ms;
        }
    }
    REMOVE(settings, model->clock_setting_count, smallest);
}

void model_follow_wall_clock(Model *model) {
    const Sample *now = &model->now;
    bool has_jumped = llabs(model_wall_ms(model, now->at_ms) - now->wall_ms) >= WALL_JUMP_MS;
    if (model->clock_setting_count && !has_jumped)
        return;
    if (model->clock_setting_count == SETTING_LIMIT)
        forget_smallest_jump(model);
    model->clock_settings[model->clock_setting_count++] = (WallClockJump){.at_ms = now->at_ms, .wall_ms = now->wall_ms};
}

int64_t model_wall_ms(const Model *model, int64_t at_ms) {
    int index = MAX(model->clock_setting_count - 1, 0);
    while (index > 0 && model->clock_settings[index].at_ms > at_ms)
        index--;
    return at_ms + wall_offset_ms(model->clock_settings[index]);
}

HostLoad model_host_load(const Model *model, int host, int64_t from_ms, int64_t to_ms) {
    bool host_exists = host >= 0 && host < model->track_count;
    // Callers pass 0 for what is no job's, and among several hosts that need not be the first one's.
    bool host_is_in_doubt = host == 0 && model->now.scope != SCOPE_HOST;
    if (!host_exists || host_is_in_doubt || to_ms < model->start_ms)
        return (HostLoad){NAN, NAN};
    const Graphs *graphs = &model->tracks[host].graphs;
    int64_t window_before_ms = MAX(from_ms - WINDOW_MS, model->start_ms);
    // A span of one window or less has too few readings of its own for a mean.
    int64_t cpu_from_ms = to_ms - from_ms > WINDOW_MS ? from_ms : window_before_ms;
    LaneRange cpu = lane_range(graphs_host_lane(graphs, SIGNAL_CPU), cpu_from_ms, to_ms + 1);
    LaneRange memory = lane_range(graphs_host_lane(graphs, SIGNAL_MEMORY_USED), window_before_ms, to_ms + 1);
    return (HostLoad){.cpu_pct = (float)cpu.mean, .memory_mib = (float)memory.high};
}
