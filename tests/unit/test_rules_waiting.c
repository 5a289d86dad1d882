// host-bound, input-bound, stalls, checkpoint-stall and slowdown; and runs that must raise nothing.
#include "story.h"

#include <string.h>

static void idle_time_while_working_is_host_bound_after_a_minute(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 55, 50, 3);
    assert_int_equal(story.raised, 0);
    assert_true(text_starts(summary_verdict(story.model).text, "Too early to judge"));
    story_work(&story, 545, 50, 3);
    assert_int_equal(story.raised, BIT(FINDING_HOST_BOUND));
    const Finding *finding = story_finding(&story, FINDING_HOST_BOUND);
    assert_false(finding->confirmed);
    assert_true(text_starts(finding->summary, "Likely"));
    assert_near(story_value(finding, "idle_pct"), 50, 2);
    assert_near(finding->lost_chip_s, 4 * 600, 60);
    story_work(&story, 120, 97, 2);
    assert_true(text_starts(summary_verdict(story.model).text, "All is well: 8 of 8 cores working"));
    story_end(&story);
}

static void host_bound_is_steady_at_its_threshold(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    for (int i = 0; i < 20; i++)
        story_work(&story, 100, i % 2 ? 91 : 89, 1);
    assert_int_equal(story_episodes(&story, FINDING_HOST_BOUND), 1);
    story_end(&story);
}

static void blips_and_the_edges_of_bursts_are_not_host_bound(void **state) {
    (void)state;
    for (int burst_s = 5; burst_s <= 60; burst_s += 5) {
        Story story = story_begin(1, 8);
        story_work(&story, 200, 2, 2);
        for (int burst = 0; burst < 20; burst++) {
            story_work(&story, 5, 40, 30);
            story_work(&story, burst_s, 95, 2);
            story_work(&story, 5, 40, 30);
            story_work(&story, 5, 0, 0);
        }
        assert_int_equal(story.raised, 0);
        story_end(&story);
    }
}

static void host_cpu_picks_the_remedy_in_the_jobs_framework(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    TEXT_SET(story.host->framework, "PyTorch/XLA");
    story.host->processes->busiest_thread_pct = value_of(99);
    story_work(&story, 90, 50, 3);
    const Finding *finding = story_finding(&story, FINDING_HOST_BOUND);
    assert_true(story_advises(finding, ".item()") && !story_advises(finding, "MpDeviceLoader"));
    story.host->processes->loaders = value_of(8);
    story.host->processes->loader_cpu_pct = value_of(760);
    story_work(&story, 10, 50, 3);
    assert_true(story_advises(finding, "MpDeviceLoader") && !story_advises(finding, ".item()"));
    story_end(&story);
}

static void grains_waiting_turns_host_bound_into_input_bound(void **state) {
    (void)state;
    static const double cases[][3] = {
        {50, 45, BIT(FINDING_INPUT_BOUND)}, {50, 4, BIT(FINDING_HOST_BOUND)}, {97, 45, 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = story_begin(1, 8);
        story.host->signals[SIGNAL_INPUT_WAIT] = value_of(cases[i][1]);
        story_work(&story, 300, cases[i][0], 2);
        assert_int_equal(story.raised, (FindingSet)cases[i][2]);
        assert_int_equal(story_finding(&story, FINDING_INPUT_BOUND) &&
                             story_finding(&story, FINDING_INPUT_BOUND)->confirmed,
                         i == 0);
        story_end(&story);
    }
}

// Orbax counts a save once it has ended.
static void stop(Story *story, int seconds, double saving_s) {
    story_work(story, seconds, 0, 0);
    story_work(story, 5, 96, 2);
    story->host->signals[SIGNAL_CHECKPOINT_BLOCKED].number += saving_s;
    story_work(story, 295 - seconds, 96, 2);
}

static void three_stops_in_an_hour_are_stalls(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 120, 96, 2);
    stop(&story, 20, 0);
    stop(&story, 20, 0);
    assert_int_equal(story.raised, 0);
    stop(&story, 20, 0);
    stop(&story, 20, 0);
    assert_int_equal(story.raised, BIT(FINDING_STALLS));
    const Finding *finding = story_finding(&story, FINDING_STALLS);
    assert_near(story_value(finding, "length_s"), 20, 0);
    assert_near(story_value(finding, "period_s"), 300, 0);
    assert_near(story_value(finding, "lost_s"), 80, 0);
    assert_near(finding->lost_chip_s, 8 * 80, 1e-6);
    assert_true(story_advises(finding, "ENABLE_ORBAX_PROMETHEUS_TELEMETRY"));
    story_work(&story, 3600, 96, 2);
    assert_null(story_finding(&story, FINDING_STALLS));
    assert_int_equal(story_episodes(&story, FINDING_STALLS), 1);
    story_end(&story);
}

static void the_end_of_a_job_is_not_billed_as_a_stall(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 120, 96, 2);
    for (int i = 0; i < 3; i++)
        stop(&story, 20, 0);
    story_work(&story, 500, 0, 0);
    assert_near(summary_tally(story.model, FINDING_STALLS).sum.lost_chip_s, 8 * 60, 1e-6);
    story_end(&story);
}

static void start_up_and_short_or_rare_stops_are_not_stalls(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    for (int i = 0; i < 5; i++) {
        story_work(&story, 5, 30, 10);
        story_work(&story, 40, 0, 0);
    }
    for (int i = 0; i < 5; i++)
        stop(&story, 5, 0);
    for (int i = 0; i < 4; i++) {
        stop(&story, 60, 0);
        story_work(&story, 1800, 96, 2);
    }
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void orbax_confirms_stalls_only_when_its_time_accounts_for_them(void **state) {
    (void)state;
    for (int saving_s = 1; saving_s <= 19; saving_s += 18) {
        Story story = story_begin(1, 8);
        story.host->signals[SIGNAL_CHECKPOINT_BLOCKED] = value_of(0);
        story_work(&story, 120, 96, 2);
        for (int i = 0; i < 6; i++)
            stop(&story, 20, saving_s);
        FindingId id = saving_s > 10 ? FINDING_CHECKPOINT_STALL : FINDING_STALLS;
        assert_int_equal(story.raised, BIT(id));
        assert_int_equal(story_episodes(&story, id), 1);
        story_end(&story);
    }
}

static void a_fall_in_working_duty_is_a_slowdown(void **state) {
    (void)state;
    static const int cases[][3] = {{1200, 75, true}, {1200, 85, false}, {240, 75, false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = story_begin(1, 8);
        story_work(&story, cases[i][0], 96, 2);
        story_work(&story, 300, cases[i][1], 2);
        if (cases[i][2])
            assert_near(story_value(story_finding(&story, FINDING_SLOWDOWN), "before_pct"), 96, 1);
        story_work(&story, 1800, cases[i][1], 2);
        assert_int_equal(story_episodes(&story, FINDING_SLOWDOWN), cases[i][2]);
        story_end(&story);
    }
}

static void a_slowdown_lasts_until_the_job_recovers_and_a_drift_counts(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 3600, 96, 2);
    story_work(&story, 4 * 3600, 70, 2);
    story_work(&story, 3600, 96, 2);
    assert_near(summary_tally(story.model, FINDING_SLOWDOWN).sum.seconds, 4 * 3600, 240);
    assert_int_equal(story_episodes(&story, FINDING_SLOWDOWN), 1);
    for (int minute = 0; minute < 240; minute++)
        story_work(&story, 60, 96 - minute / 10.0, 2);
    assert_non_null(story_finding(&story, FINDING_SLOWDOWN));
    story_end(&story);
}

static void a_steady_night_is_no_slowdown_however_noisy(void **state) {
    (void)state;
    for (int noise = 5; noise <= 45; noise += 20) {
        Story story = story_begin(1, 1);
        story_work(&story, 10 * 3600, 55, noise);
        assert_int_equal(story_episodes(&story, FINDING_SLOWDOWN), 0);
        story_end(&story);
    }
}

static void one_long_stop_is_a_stall_unless_it_is_start_up_or_a_small_share(void **state) {
    (void)state;
    static const int cases[][2] = {{300, true}, {60, false}, {3000, false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = story_begin(1, 8);
        story_work(&story, 60, 0, 0);
        story_work(&story, cases[i][0], 96, 2);
        story_work(&story, 300, 0, 0);
        story_work(&story, 200, 96, 2);
        story_work(&story, 500, 0, 0);
        assert_near(summary_tally(story.model, FINDING_STALLS).sum.lost_chip_s, cases[i][1] * 8 * 300, 1e-6);
        story_end(&story);
    }
}

static void a_new_job_is_not_a_slowdown(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 1200, 96, 2);
    story.host->job++;
    story_work(&story, 1800, 60, 2);
    assert_int_equal(story.raised, BIT(FINDING_HOST_BOUND));
    story_end(&story);
}

static void an_ignored_finding_is_never_raised(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story.model->settings.ignored = BIT(FINDING_HOST_BOUND);
    story_work(&story, 300, 50, 2);
    assert_int_equal(story.raised, 0);
    assert_int_not_equal(summary_verdict(story.model).tone, TONE_GOOD);
    story_end(&story);
}

// Weights load, the step compiles, and then it trains with noise, dips and HBM at 95%.
static void run_healthy(Story *story) {
    uint64_t *seed = &story->seed;
    story_set(story, FIGURE_MXU, EVERY_DEVICE, 0);
    story_set_hbm_pct(story, EVERY_DEVICE, 0);
    story_work(story, 5 * story_choose(seed, 20), 0, 0);
    for (int part = 1, parts = 1 + story_choose(seed, 3); part <= parts; part++) {
        story_set_hbm_pct(story, EVERY_DEVICE, 10 * part);
        story_work(story, 5, 4, 3);
    }
    story_work(story, 5 * story_choose(seed, 100), 0, 0);
    story_set_hbm_pct(story, EVERY_DEVICE, 95);
    story_work(story, 5, 50, 10);
    for (int window = 0; window < 360; window++) {
        story_set(story, FIGURE_MXU, EVERY_DEVICE, 25 + 45 * story_random(seed));
        story_set(story, FIGURE_BANDWIDTH, EVERY_DEVICE, 20 + 55 * story_random(seed));
        story_set_hbm_pct(story, EVERY_DEVICE, 95 + 0.05 * story_random(seed));
        story_work(story, 5, story_choose(seed, 25) ? 95 : 60, 5);
    }
}

static void seeded_healthy_runs_raise_nothing(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 60; seed++) {
        Story story = story_begin(1, 1 << seed % 4);
        story.seed = seed;
        run_healthy(&story);
        if (story.raised)
            fail_msg("seed %u raised %#llx", seed, (unsigned long long)story.raised);
        story_end(&story);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idle_time_while_working_is_host_bound_after_a_minute),
        cmocka_unit_test(host_bound_is_steady_at_its_threshold),
        cmocka_unit_test(blips_and_the_edges_of_bursts_are_not_host_bound),
        cmocka_unit_test(host_cpu_picks_the_remedy_in_the_jobs_framework),
        cmocka_unit_test(grains_waiting_turns_host_bound_into_input_bound),
        cmocka_unit_test(three_stops_in_an_hour_are_stalls),
        cmocka_unit_test(the_end_of_a_job_is_not_billed_as_a_stall),
        cmocka_unit_test(start_up_and_short_or_rare_stops_are_not_stalls),
        cmocka_unit_test(orbax_confirms_stalls_only_when_its_time_accounts_for_them),
        cmocka_unit_test(a_fall_in_working_duty_is_a_slowdown),
        cmocka_unit_test(a_slowdown_lasts_until_the_job_recovers_and_a_drift_counts),
        cmocka_unit_test(a_steady_night_is_no_slowdown_however_noisy),
        cmocka_unit_test(one_long_stop_is_a_stall_unless_it_is_start_up_or_a_small_share),
        cmocka_unit_test(a_new_job_is_not_a_slowdown),
        cmocka_unit_test(an_ignored_finding_is_never_raised),
        cmocka_unit_test(seeded_healthy_runs_raise_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
