// unused, no-metrics, gauge-suspect, slice-error and unreachable.
#include "story.h"

#include <string.h>

static void assert_summary_has(const Story *story, FindingId id, const char *words) {
    assert_non_null(story_finding(story, id));
    assert_non_null(strstr(story_finding(story, id)->summary, words));
}

static void no_job_is_confirmed_only_by_a_complete_scan(void **state) {
    (void)state;
    for (OwnerScan scan = SCAN_PARTIAL; scan <= SCAN_COMPLETE; scan++) {
        Story story = story_begin(1, 8);
        story_end_job(&story);
        story.host->scan = scan;
        story_hold(&story, 1);
        assert_int_equal(story.raised, BIT(FINDING_UNUSED));
        assert_int_equal(story_finding(&story, FINDING_UNUSED)->confirmed, scan == SCAN_COMPLETE);
        assert_summary_has(&story, FINDING_UNUSED, scan == SCAN_COMPLETE ? "Nothing is running" : "sudo");
        story_end(&story);
    }
}

static void a_job_that_cannot_be_seen_is_not_unused(void **state) {
    (void)state;
    for (int sign = 0; sign < 4; sign++) {
        Story story = story_begin(1, 8);
        story_end_job(&story);
        story.host->scan = sign == 0 ? SCAN_PENDING : SCAN_PARTIAL;
        story.host->sources->health = sign == 1 ? HEALTH_TIMEOUT : sign == 2 ? HEALTH_WAITING : HEALTH_REFUSED;
        story_set(&story, FIGURE_MXU, 3, sign == 3 ? 40 : NAN);
        story_hold(&story, 900);
        assert_int_equal(story.raised, 0);
        story_end(&story);
    }
}

static void zero_duty_is_unused_after_ten_minutes_and_confirmed_by_idle_cpu(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 595, 0, 0);
    assert_int_equal(story.raised, 0);
    story_hold(&story, 10);
    assert_summary_has(&story, FINDING_UNUSED, "may be compiling");
    assert_false(story_finding(&story, FINDING_UNUSED)->confirmed);
    story.host->processes->cpu_pct = value_of(1);
    story_hold(&story, 5);
    assert_true(story_finding(&story, FINDING_UNUSED)->confirmed);
    story.host->processes->loader_cpu_pct = value_of(300);
    story_hold(&story, 5);
    assert_int_equal(story_finding(&story, FINDING_UNUSED)->confirmed_ms, 0);
    story_work(&story, 1, 50, 0);
    assert_null(story_finding(&story, FINDING_UNUSED));
    assert_int_equal(story_episodes(&story, FINDING_UNUSED), 1);
    story_end(&story);
}

static void any_doubt_restarts_the_ten_minutes(void **state) {
    (void)state;
    enum { HBM_MOVES, POLL_FAILS, HOLE, NEW_JOB, DOUBTS };
    for (int doubt = 0; doubt < DOUBTS; doubt++) {
        Story story = story_begin(1, 8);
        story_work(&story, 400, 0, 0);
        story_set_hbm_pct(&story, 2, doubt == HBM_MOVES ? 51 : 50);
        story.host->devices->figures[FIGURE_DUTY].quality = doubt == POLL_FAILS ? QUALITY_STALE : QUALITY_GOOD;
        story.host->job += doubt == NEW_JOB;
        story_skip(&story, doubt == HOLE ? 60 : 0);
        story_hold(&story, 1);
        story_work(&story, 590, 0, 0);
        assert_int_equal(story.raised, 0);
        story_hold(&story, 30);
        assert_int_equal(story.raised, BIT(FINDING_UNUSED));
        story_end(&story);
    }
}

static void a_job_without_metrics_is_named_and_never_unused(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story.host->sources->health = HEALTH_REFUSED;
    story.host->processes->local_addresses = true;
    story_set_hbm_pct(&story, EVERY_DEVICE, NAN);
    story_hold(&story, 1);
    assert_summary_has(&story, FINDING_NO_METRICS, "python3 (pid 4242)");
    assert_true(story_advises(story_finding(&story, FINDING_NO_METRICS), "TPU_PROCESS_ADDRESSES"));
    story_hold(&story, 900);
    assert_int_equal(story.raised, BIT(FINDING_NO_METRICS));
    assert_true(isnan(summary_totals(story.model).idle_chip_s));
    story_work(&story, 1, 95, 0);
    assert_null(story_finding(&story, FINDING_NO_METRICS));
    story_end(&story);
}

static void a_failed_poll_now_and_then_is_not_no_metrics(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    for (int round = 0; round < 10; round++) {
        story.host->sources->health = HEALTH_OK;
        story_work(&story, 30, 95, 2);
        story.host->sources->health = HEALTH_TIMEOUT;
        for (int d = 0; d < 8; d++)
            story.host->devices[d].figures[FIGURE_DUTY].quality = QUALITY_STALE;
        story_hold(&story, 7);
    }
    assert_int_equal(story.raised, 0);
    story_hold(&story, 30);
    assert_summary_has(&story, FINDING_NO_METRICS, "does not answer");
    story_end(&story);
}

static void churn_hbm(Story *story, int seconds) {
    for (int step = 0; step < seconds / 10; step++) {
        story_set_hbm_pct(story, EVERY_DEVICE, 60 + step % 7);
        story_hold(story, 10);
    }
}

static void a_still_gauge_beside_moving_hbm_is_suspect_unless_at_100(void **state) {
    (void)state;
    static const double readings[] = {0, 40, 97.1, 100};
    for (int i = 0; i < COUNT_OF(readings); i++) {
        Story story = story_begin(1, 4);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, readings[i]);
        churn_hbm(&story, 50);
        assert_int_equal(story.raised, 0);
        churn_hbm(&story, 20);
        story_hold(&story, 1200);
        assert_int_equal(story.raised, readings[i] == 100 ? 0 : BIT(FINDING_GAUGE_SUSPECT));
        assert_int_equal(story.model->tracks->devices->suspect, readings[i] != 100);
        story_work(&story, 1, 96, 0);
        assert_null(story_finding(&story, FINDING_GAUGE_SUSPECT));
        story_end(&story);
    }
}

static void zero_duty_beside_mxu_or_hlo_work_is_suspect_until_the_owner_changes(void **state) {
    (void)state;
    for (int by_mxu = 0; by_mxu <= 1; by_mxu++) {
        Story story = story_begin(1, 4);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 0);
        for (int window = 0; window < 8; window++) {
            assert_true(window > 5 || !story.raised);
            story_set(&story, by_mxu ? FIGURE_MXU : FIGURE_HLO_COUNT, EVERY_DEVICE, 40 + window);
            story_hold(&story, 5);
        }
        assert_int_equal(story.raised, BIT(FINDING_GAUGE_SUSPECT));
        assert_true(story_finding(&story, FINDING_GAUGE_SUSPECT)->confirmed);
        story.host->job++;
        story_hold(&story, 1);
        assert_null(story_finding(&story, FINDING_GAUGE_SUSPECT));
        story_end(&story);
    }
}

static void a_job_that_wakes_from_a_true_idle_spell_is_not_suspect(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 300, 0, 0);
    for (int window = 0; window < 3; window++) {
        story_set_hbm_pct(&story, EVERY_DEVICE, 60 + window);
        story_hold(&story, 5);
    }
    story_work(&story, 120, 95, 2);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void findings_that_rested_on_a_stuck_gauge_are_withdrawn(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 100, 95, 2);
    story_work(&story, 700, 0, 0);
    assert_int_equal(story_episodes(&story, FINDING_UNUSED), 1);
    churn_hbm(&story, 40);
    assert_non_null(story_finding(&story, FINDING_GAUGE_SUSPECT));
    assert_int_equal(story_episodes(&story, FINDING_UNUSED), 0);
    story_end(&story);
}

static void waiting_that_only_a_stuck_gauge_showed_is_withdrawn(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 100, 95, 2);
    story_work(&story, 400, 60, 0);
    assert_non_null(story_finding(&story, FINDING_HOST_BOUND));
    churn_hbm(&story, 40);
    assert_non_null(story_finding(&story, FINDING_GAUGE_SUSPECT));
    assert_int_equal(story_episodes(&story, FINDING_HOST_BOUND), 0);
    story_end(&story);
}

static void a_slice_error_is_critical_at_once(void **state) {
    (void)state;
    Story story = story_begin(1, 4);
    story_work(&story, 2, 95, 2);
    TEXT_SET(story.host->slice_error, "HANG_DETECTED");
    story_hold(&story, 1);
    assert_summary_has(&story, FINDING_SLICE_ERROR, "HANG_DETECTED");
    assert_int_equal(summary_verdict(story.model).tone, TONE_CRITICAL);
    story_end(&story);
}

static void a_host_is_unreachable_only_while_others_answer(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    story_work(&story, 10, 95, 2);
    story.sample.hosts[2].sources->health = HEALTH_TIMEOUT;
    story_hold(&story, 1);
    assert_summary_has(&story, FINDING_UNREACHABLE, "1 of 4 hosts does not answer: worker-2");
    for (int h = 0; h < 4; h++)
        story.sample.hosts[h].sources->health = HEALTH_TIMEOUT;
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, NAN);
    story_hold(&story, 1);
    assert_null(story_finding(&story, FINDING_UNREACHABLE));
    assert_non_null(strstr(summary_verdict(story.model).text, "firewall"));
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_job_is_confirmed_only_by_a_complete_scan),
        cmocka_unit_test(a_job_that_cannot_be_seen_is_not_unused),
        cmocka_unit_test(zero_duty_is_unused_after_ten_minutes_and_confirmed_by_idle_cpu),
        cmocka_unit_test(any_doubt_restarts_the_ten_minutes),
        cmocka_unit_test(a_job_without_metrics_is_named_and_never_unused),
        cmocka_unit_test(a_failed_poll_now_and_then_is_not_no_metrics),
        cmocka_unit_test(a_still_gauge_beside_moving_hbm_is_suspect_unless_at_100),
        cmocka_unit_test(zero_duty_beside_mxu_or_hlo_work_is_suspect_until_the_owner_changes),
        cmocka_unit_test(a_job_that_wakes_from_a_true_idle_spell_is_not_suspect),
        cmocka_unit_test(findings_that_rested_on_a_stuck_gauge_are_withdrawn),
        cmocka_unit_test(waiting_that_only_a_stuck_gauge_showed_is_withdrawn),
        cmocka_unit_test(a_slice_error_is_critical_at_once),
        cmocka_unit_test(a_host_is_unreachable_only_while_others_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
