#include "rest.h"

#include "base/mem.h"

// This is about what a poll of the runtime takes, plus what the kernel adds to a sleep of 5 s.
#define POLL_LEAD_MS 7

bool rest_is_plain_dashboard(const Plan *plan, Wants wants) {
    bool has_usual_pace = plan_speed(plan) == 1 && plan_interval_ms(plan) == SECOND_MS;
    bool wants_details = wants.details & ~(unsigned)WANT_THREADS;
    bool feeds_a_screen = plan->dashboard || plan->streams_samples;
    return feeds_a_screen && has_usual_pace && !wants_details;
}

int64_t rest_choose_end(Collector *collector, const Sampler *sampler, Wants wants) {
    const Plan *plan = &collector->plan;
    if (!rest_is_plain_dashboard(plan, wants))
        return 0;
    // A hook must hear of each finding at once, a timed run must end on time, and a file gets each sample as it is
    // made.
    if (plan->hook_count > 0 || plan->duration_ms || recorder_is_active(&collector->recorder))
        return 0;
    return sampler_calm_until(sampler);
}

// Most of a wake-up's cost is in cold caches, so the rest goes on until just before a call that would soon follow it.
int64_t rest_wake_time(int64_t call_ms, int64_t tick_ms) {
    bool call_follows_soon = call_ms > tick_ms && call_ms <= tick_ms + WITH_TICK_MS;
    if (call_follows_soon)
        return MAX(call_ms - POLL_LEAD_MS, tick_ms);
    return MIN(call_ms, tick_ms);
}

void rest_repeat_sample(Sample *sample, int64_t step_ms) {
    for (int i = 0; i < sample->host_count; i++) {
        sample->hosts[i].event_count = 0;
        sample->hosts[i].unchanged = true;
    }
    sample->at_ms += step_ms;
    sample->wall_ms += step_ms;
}

void rest_end_repeating(Sample *sample) {
    for (int i = 0; i < sample->host_count; i++)
        sample->hosts[i].unchanged = false;
}
