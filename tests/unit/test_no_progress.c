// A job whose steps stop, whatever its gauges read.
#include "training.h"

#include <string.h>

// Five minutes of steps of 0.5 s, out of 5,000.
static Story healthy_job(double mxu_pct) {
    Story story = logged_job(4);
    story.host->jobs->started_wall_s = value_of((double)story.sample.wall_ms / 1000);
    state(&story, JOB_TOTAL_STEPS, 5000);
    state(&story, JOB_STEPS_A_LINE, 1);
    story_set(&story, FIGURE_MXU, EVERY_DEVICE, mxu_pct);
    train(&story, 300, 0.5);
    return story;
}

static void go_silent(Story *story, int seconds, double duty_pct, double mxu_pct) {
    story_set(story, FIGURE_MXU, EVERY_DEVICE, mxu_pct);
    story_work(story, seconds, duty_pct, duty_pct > 0);
}

static Severity severity_of(const Story *story) {
    const Finding *finding = story_finding(story, FINDING_NO_PROGRESS);
    assert_non_null(finding);
    return finding->severity;
}

static void a_hang_at_full_duty_is_a_warning_with_no_time_left_and_no_tuning_advice(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    go_silent(&story, 50, 100, 0);
    assert_int_equal(story.raised, 0);
    assert_true(figure_of(&story, JOB_ETA) > 0);
    go_silent(&story, 280, 100, 0);
    assert_int_equal(story.raised, BIT(FINDING_NO_PROGRESS));
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    assert_string_equal(summary_verdict(story.model).text,
                        "No step for 5m 30s: likely hung, as its cores read busy but compute nothing");
    const Finding *finding = story_finding(&story, FINDING_NO_PROGRESS);
    assert_near(story_value(finding, "step"), 600, 0);
    assert_near(finding->lost_chip_s, 4 * 334, 4);
    assert_true(isnan(figure_of(&story, JOB_ETA)) && isnan(figure_of(&story, JOB_COST_TO_FINISH)));
    train(&story, 5, 0.5);
    assert_null(story_finding(&story, FINDING_NO_PROGRESS));
    assert_true(figure_of(&story, JOB_ETA) > 0);
    assert_int_equal(story_episodes(&story, FINDING_NO_PROGRESS), 1);
    story_end(&story);
}

static void it_needs_no_mxu_and_no_duty(void **unused) {
    (void)unused;
    static const double duties[] = {100, 40, 0, NAN};
    for (int i = 0; i < COUNT_OF(duties); i++) {
        Story story = healthy_job(NAN);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, duties[i]);
        story_hold(&story, 70);
        assert_int_equal(severity_of(&story), SEVERITY_WARNING);
        story_end(&story);
    }
}

static void work_on_the_mxu_may_be_an_evaluation_but_not_for_good(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    go_silent(&story, 600, 97, 45);
    assert_int_equal(severity_of(&story), SEVERITY_INFO);
    assert_true(isnan(figure_of(&story, JOB_ETA)));
    go_silent(&story, 1300, 97, 45);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

static void a_missing_reading_of_mxu_does_not_make_an_evaluation_a_hang(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    go_silent(&story, 100, 97, 45);
    go_silent(&story, 10, 97, NAN);
    go_silent(&story, 20, 97, 45);
    assert_int_equal(severity_of(&story), SEVERITY_INFO);
    story_end(&story);
}

static void a_logged_save_explains_only_its_first_minutes(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    happen(&story, EVENT_SAVE, NAN);
    go_silent(&story, 120, 0, 0);
    assert_int_equal(severity_of(&story), SEVERITY_INFO);
    go_silent(&story, 200, 0, 0);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

static void a_pause_like_an_earlier_one_is_quiet(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    for (int i = 0; i < 4; i++) {
        go_silent(&story, 200 + 20 * i, 97, 45);
        train(&story, 300, 0.5);
    }
    assert_int_equal(story_episodes(&story, FINDING_NO_PROGRESS), 1);
    story_end(&story);
}

// Lines reach the file every `period_s`, each so many steps apart. The job had run that long before its first.
static void assert_quiet_until_it_hangs(int period_s, double steps_a_line, double step_s) {
    Story story = logged_job(4);
    story.host->jobs->started_wall_s = value_of((double)story.sample.wall_ms / 1000 - period_s - 20);
    story_set(&story, FIGURE_MXU, EVERY_DEVICE, 45);
    state(&story, JOB_STEPS_A_LINE, steps_a_line);
    state(&story, JOB_STEP_TIME, step_s);
    for (int burst = 1; burst <= 5; burst++) {
        state(&story, JOB_STEP, burst * period_s);
        state(&story, JOB_LOGGED_AT, (double)story.sample.wall_ms / 1000);
        story_work(&story, period_s, 97, 1);
    }
    assert_int_equal(story.raised, 0);
    go_silent(&story, 5 * period_s, 100, 0);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

static void buffered_output_and_rare_lines_are_quiet(void **unused) {
    (void)unused;
    assert_quiet_until_it_hangs(400, 1, 1);
    assert_quiet_until_it_hangs(400, 1, NAN);
    assert_quiet_until_it_hangs(1000, 1000, 1);
    assert_quiet_until_it_hangs(1000, NAN, NAN);
}

// As `if step % 1000 == 0` logs, and as a job does whose second step compiles again.
static void one_line_tells_nothing_of_the_gap_to_the_next(void **unused) {
    (void)unused;
    static const struct {
        double step, mxu_pct;
        int quiet_s;
    } cases[] = {{0, 45, 1700}, {1, NAN, 1700}, {0, 0, 280}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = logged_job(4);
        double now_s = (double)story.sample.wall_ms / 1000;
        story.host->jobs->started_wall_s = value_of(now_s - 20);
        state(&story, JOB_STEP, cases[i].step);
        state(&story, JOB_STEPS_A_LINE, 1);
        state(&story, JOB_LOGGED_AT, now_s);
        go_silent(&story, cases[i].quiet_s, 97, cases[i].mxu_pct);
        assert_int_equal(story_episodes(&story, FINDING_NO_PROGRESS), 0);
        go_silent(&story, 120, 97, cases[i].mxu_pct);
        assert_int_equal(severity_of(&story), SEVERITY_WARNING);
        story_end(&story);
    }
}

static void buffered_output_is_quiet_for_a_job_that_never_uses_the_mxu(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    go_silent(&story, 200, 97, 0);
    story.host->jobs->started_wall_s = value_of((double)story.sample.wall_ms / 1000 - 200);
    state(&story, JOB_STEP, 200);
    state(&story, JOB_STEPS_A_LINE, 1);
    state(&story, JOB_STEP_TIME, 1);
    state(&story, JOB_LOGGED_AT, (double)story.sample.wall_ms / 1000);
    go_silent(&story, 200, 97, 0);
    assert_int_equal(story_episodes(&story, FINDING_NO_PROGRESS), 0);
    go_silent(&story, 120, 97, 0);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

static void the_graph_of_step_time_does_not_go_on_through_a_hang(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    Lane lane = graphs_job_lane(&story.model->jobs->graphs, JOB_STEP_TIME);
    assert_near(lane_range(lane, story.model->now.at_ms - MINUTE_MS, story.model->now.at_ms).mean, 0.5, 0.01);
    go_silent(&story, 180, 100, 0);
    assert_true(isnan(lane_range(lane, story.model->now.at_ms - MINUTE_MS, story.model->now.at_ms).mean));
    story_end(&story);
}

static void a_job_that_hung_before_it_was_watched_is_found_at_once(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    double now_s = (double)story.sample.wall_ms / 1000;
    story.host->jobs->started_wall_s = value_of(now_s - 36000);
    state(&story, JOB_STEP, 30000);
    state(&story, JOB_STEP_TIME, 1);
    state(&story, JOB_LOGGED_AT, now_s - 1200);
    go_silent(&story, 1, 100, NAN);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

static void a_job_past_its_last_line_and_a_server_owe_no_step(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    state(&story, JOB_STEPS_A_LINE, 100);
    state(&story, JOB_TOTAL_STEPS, 650);
    go_silent(&story, 900, 97, 45);
    assert_int_equal(story.raised, 0);
    story_end(&story);
    story = healthy_job(45);
    story.host->jobs->log.done = true;
    go_silent(&story, 900, 97, 45);
    assert_int_equal(story.raised, 0);
    assert_true(isnan(figure_of(&story, JOB_ETA)));
    story_end(&story);
    story = healthy_job(45);
    story.host->jobs->kind = JOB_SERVING;
    go_silent(&story, 900, 97, 45);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void a_jump_of_the_wall_clock_is_no_silence(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    story.sample.wall_ms += HOUR_MS;
    go_silent(&story, 20, 97, 45);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void all_is_not_well_with_a_job_whose_log_ends_in_an_error(void **unused) {
    (void)unused;
    Story story = healthy_job(45);
    assert_non_null(strstr(summary_verdict(story.model).text, "All is well"));
    say_last(&story, EVENT_ERROR);
    go_silent(&story, 10, 100, 45);
    assert_null(strstr(summary_verdict(story.model).text, "All is well"));
    go_silent(&story, 60, 100, 45);
    assert_int_equal(severity_of(&story), SEVERITY_WARNING);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hang_at_full_duty_is_a_warning_with_no_time_left_and_no_tuning_advice),
        cmocka_unit_test(it_needs_no_mxu_and_no_duty),
        cmocka_unit_test(work_on_the_mxu_may_be_an_evaluation_but_not_for_good),
        cmocka_unit_test(a_missing_reading_of_mxu_does_not_make_an_evaluation_a_hang),
        cmocka_unit_test(a_logged_save_explains_only_its_first_minutes),
        cmocka_unit_test(a_pause_like_an_earlier_one_is_quiet),
        cmocka_unit_test(buffered_output_and_rare_lines_are_quiet),
        cmocka_unit_test(one_line_tells_nothing_of_the_gap_to_the_next),
        cmocka_unit_test(buffered_output_is_quiet_for_a_job_that_never_uses_the_mxu),
        cmocka_unit_test(the_graph_of_step_time_does_not_go_on_through_a_hang),
        cmocka_unit_test(a_job_that_hung_before_it_was_watched_is_found_at_once),
        cmocka_unit_test(a_job_past_its_last_line_and_a_server_owe_no_step),
        cmocka_unit_test(a_jump_of_the_wall_clock_is_no_silence),
        cmocka_unit_test(all_is_not_well_with_a_job_whose_log_ends_in_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
