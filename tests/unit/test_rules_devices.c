// idle-devices, straggler, hbm-pressure, low-mxu and memory-bound.
#include "story.h"

#include <string.h>

static void assert_devices(const Story *story, FindingId id, const char *list) {
    assert_non_null(story_finding(story, id));
    assert_string_equal(device_set_spell(&story_finding(story, id)->devices).text, list);
}

static void devices_that_are_free_empty_or_not_the_jobs_are_named_at_once(void **state) {
    (void)state;
    enum { EMPTY, FREE, UNLISTED, KINDS };
    for (int kind = 0; kind < KINDS; kind++) {
        Story story = story_begin(1, 8);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 0);
        story_set(&story, FIGURE_DUTY, 0, 97);
        story.host->scan = kind == UNLISTED ? SCAN_PARTIAL : SCAN_COMPLETE;
        for (int d = 1; d < 8; d++) {
            story_set_hbm_pct(&story, d, 0);
            if (kind != EMPTY)
                story.host->devices[d] = (Device){.chip = d};
        }
        story_hold(&story, 1);
        assert_devices(&story, FINDING_IDLE_DEVICES, "1-7");
        assert_non_null(strstr(summary_verdict(story.model).text, "nly 1 of 8 cores is working"));
        story_hold(&story, 900);
        assert_int_equal(story.raised, BIT(FINDING_IDLE_DEVICES));
        assert_int_equal(story_episodes(&story, FINDING_IDLE_DEVICES), 1);
        assert_near(story_finding(&story, FINDING_IDLE_DEVICES)->lost_chip_s, kind == UNLISTED ? 0 : 7 * 900, 1e-6);
        story_end(&story);
    }
}

static void a_device_with_hbm_is_named_after_a_minute_at_zero(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 30, 95, 2);
    story_set(&story, FIGURE_DUTY, 5, 0);
    story_hold(&story, 58);
    assert_int_equal(story.raised, 0);
    story_hold(&story, 8);
    assert_devices(&story, FINDING_IDLE_DEVICES, "5");
    assert_int_equal(story.raised, BIT(FINDING_IDLE_DEVICES));
    story_end(&story);
}

static void devices_that_idle_together_and_wake_a_window_apart_are_not_named(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 120, 95, 2);
    story_work(&story, 300, 0, 0);
    story_set(&story, FIGURE_DUTY, 0, 60);
    story_hold(&story, 5);
    story_work(&story, 120, 95, 2);
    assert_int_equal(story.raised, BIT(FINDING_STOPPED) | BIT(FINDING_STALLS));
    story_end(&story);
}

static void hbm_tells_the_two_cores_of_a_v3_chip_apart(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    host_set_generation(story.host, generation_by_name("v3"), false);
    for (int d = 0; d < 8; d++) {
        story_set(&story, FIGURE_DUTY, d, d < 2 ? 97 : 0);
        story_set_hbm_pct(&story, d, d ? 0 : 50);
    }
    story_hold(&story, 1);
    assert_devices(&story, FINDING_IDLE_DEVICES, "1-7");
    assert_near(story_value(story_finding(&story, FINDING_IDLE_DEVICES), "working"), 1, 0);
    story_end(&story);
}

static void lag(Story *story, int seconds, Device *device, double points) {
    story_set(story, FIGURE_DUTY, EVERY_DEVICE, 95);
    device->figures[FIGURE_DUTY] = value_of(95 - points);
    story_hold(story, seconds);
}

static void a_straggler_is_25_points_under_for_a_minute(void **state) {
    (void)state;
    for (int devices = 2; devices <= 8; devices *= 2) {
        Story story = story_begin(1, devices);
        Device *slow = &story.host->devices[1];
        lag(&story, 600, slow, 12);
        lag(&story, 55, slow, 30);
        assert_int_equal(story.raised, 0);
        lag(&story, 10, slow, 30);
        assert_devices(&story, FINDING_STRAGGLER, "1");
        for (int i = 0; i < 20; i++)
            lag(&story, 35, slow, i % 2 ? 27 : 23);
        assert_int_equal(story_episodes(&story, FINDING_STRAGGLER), 1);
        assert_int_equal(story.raised, BIT(FINDING_STRAGGLER));
        lag(&story, 120, slow, 0);
        assert_null(story_finding(&story, FINDING_STRAGGLER));
        story_end(&story);
    }
}

static void one_better_window_does_not_end_a_straggler(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    for (int i = 0; i < 10; i++) {
        lag(&story, 90, &story.host->devices[3], 35);
        lag(&story, 5, &story.host->devices[3], 10);
    }
    assert_int_equal(story_episodes(&story, FINDING_STRAGGLER), 1);
    story_end(&story);
}

static void a_straggler_in_a_pod_is_named_with_its_host(void **state) {
    (void)state;
    Story story = story_begin(16, 4);
    lag(&story, 70, &story.sample.hosts[11].devices[2], 40);
    assert_int_equal(story.raised, BIT(FINDING_STRAGGLER));
    assert_non_null(strstr(summary_verdict(story.model).text, "core 2 on worker-11"));
    story_end(&story);
}

static void leak(Story *story, int minutes, double from_pct, double points_a_minute) {
    for (int window = 0; window < minutes * 12; window++) {
        story_set_hbm_pct(story, EVERY_DEVICE, from_pct + points_a_minute * window / 12);
        story_work(story, 5, 96, 2);
    }
}

static void hbm_that_is_full_and_keeps_rising_gets_a_time_left(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    leak(&story, 9, 91, 0.2);
    assert_int_equal(story.raised, 0);
    leak(&story, 11, 92.8, 0.2);
    assert_int_equal(story.raised, BIT(FINDING_HBM_PRESSURE));
    assert_int_equal(story_episodes(&story, FINDING_HBM_PRESSURE), 1);
    assert_near(story_value(story_finding(&story, FINDING_HBM_PRESSURE), "time_left_s"), 25 * 60, 30);
    leak(&story, 6, 95, 0);
    assert_null(story_finding(&story, FINDING_HBM_PRESSURE));
    story_end(&story);
}

static void hbm_that_rises_low_or_sits_high_is_no_pressure(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    leak(&story, 30, 50, 1);
    leak(&story, 3, 92, 0);
    leak(&story, 60, 95, 0);
    leak(&story, 30, 95, 0.04);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void compute(Story *story, int seconds, double duty, double mxu, double bandwidth) {
    story_set(story, FIGURE_MXU, EVERY_DEVICE, mxu);
    story_set(story, FIGURE_BANDWIDTH, EVERY_DEVICE, bandwidth);
    story_work(story, seconds, duty, 1);
}

static void each_mix_of_duty_mxu_and_bandwidth_gets_its_findings(void **state) {
    (void)state;
    static const struct {
        double duty, mxu, bandwidth;
        FindingSet raised;
    } mixes[] = {
        {98, 15, 30, BIT(FINDING_LOW_MXU)},
        {98, 15, NAN, BIT(FINDING_LOW_MXU)},
        {98, 31, 30, 0},
        {98, NAN, NAN, 0},
        {82, 20, 30, BIT(FINDING_LOW_MXU) | BIT(FINDING_HOST_BOUND)},
        {70, 10, 30, BIT(FINDING_HOST_BOUND)},
        {98, 15, 80, BIT(FINDING_MEMORY_BOUND)},
        {98, 45, 80, BIT(FINDING_MEMORY_BOUND)},
        {98, 55, 80, 0},
        {98, 45, 69, 0},
    };
    for (int i = 0; i < COUNT_OF(mixes); i++) {
        Story story = story_begin(1, 4);
        compute(&story, 55, mixes[i].duty, mixes[i].mxu, mixes[i].bandwidth);
        assert_int_equal(story.raised, 0);
        compute(&story, 245, mixes[i].duty, mixes[i].mxu, mixes[i].bandwidth);
        assert_int_equal(story.raised, mixes[i].raised);
        story_end(&story);
    }
}

static void low_mxu_is_steady_at_its_threshold_and_speaks_of_this_generation(void **state) {
    (void)state;
    Story story = story_begin(1, 4);
    host_set_generation(story.host, generation_by_name("v6e"), false);
    for (int i = 0; i < 20; i++)
        compute(&story, 70, 98, i % 2 ? 31 : 28, 30);
    assert_int_equal(story_episodes(&story, FINDING_LOW_MXU), 1);
    const Finding *finding = story_finding(&story, FINDING_LOW_MXU);
    assert_int_equal(finding->severity, SEVERITY_INFO);
    assert_true(story_advises(finding, "multiples of 256"));
    assert_true(story_advises(finding, "35 to 50%"));
    assert_false(story_advises(finding, "input"));
    story_end(&story);
}

static void low_mxu_outlasts_short_stops(void **state) {
    (void)state;
    Story story = story_begin(1, 4);
    for (int i = 0; i < 10; i++) {
        compute(&story, 120, 98, 15, 30);
        compute(&story, 5, 40, 5, 10);
    }
    assert_int_equal(story_episodes(&story, FINDING_LOW_MXU), 1);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_that_are_free_empty_or_not_the_jobs_are_named_at_once),
        cmocka_unit_test(a_device_with_hbm_is_named_after_a_minute_at_zero),
        cmocka_unit_test(devices_that_idle_together_and_wake_a_window_apart_are_not_named),
        cmocka_unit_test(hbm_tells_the_two_cores_of_a_v3_chip_apart),
        cmocka_unit_test(a_straggler_is_25_points_under_for_a_minute),
        cmocka_unit_test(one_better_window_does_not_end_a_straggler),
        cmocka_unit_test(a_straggler_in_a_pod_is_named_with_its_host),
        cmocka_unit_test(hbm_that_is_full_and_keeps_rising_gets_a_time_left),
        cmocka_unit_test(hbm_that_rises_low_or_sits_high_is_no_pressure),
        cmocka_unit_test(each_mix_of_duty_mxu_and_bandwidth_gets_its_findings),
        cmocka_unit_test(low_mxu_is_steady_at_its_threshold_and_speaks_of_this_generation),
        cmocka_unit_test(low_mxu_outlasts_short_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
