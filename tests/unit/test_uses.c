// Where chip time went.
#include "story.h"

static double seconds_of(const Story *story, TimeUse use) {
    return summary_totals(story->model).use_chip_s[use] / 8;
}

static void a_night_is_split_into_its_uses(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 100, 0, 0);
    story_work(&story, 1000, 80, 0);
    story_work(&story, 200, 0, 0);
    story_work(&story, 1000, 60, 0);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, NAN);
    story_hold(&story, 50);
    story_end_job(&story);
    story_hold(&story, 301);
    static const double seconds[USE_COUNT] = {[USE_BUSY] = 1400,    [USE_WAITING] = 600, [USE_STOPPED] = 200,
                                              [USE_STARTING] = 100, [USE_UNUSED] = 300,  [USE_UNKNOWN] = 50};
    Totals job = summary_job_totals(story.model, story.model->jobs);
    for (TimeUse use = 0; use < USE_COUNT; use++) {
        assert_near(seconds_of(&story, use), seconds[use], 1e-6);
        assert_near(job.use_chip_s[use] / 8, use == USE_UNUSED ? 0 : seconds[use], 1e-6);
    }
    story_end(&story);
}

static void cores_that_a_job_never_uses_are_unused_also_while_it_stops(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 0);
    for (int part = 0; part < 3; part++) {
        story_set(&story, FIGURE_DUTY, 0, part == 1 ? 0 : 100);
        story_hold(&story, 80 + part / 2);
    }
    assert_near(seconds_of(&story, USE_UNUSED), 240 * 7 / 8.0, 1e-6);
    assert_near(seconds_of(&story, USE_STOPPED), 80 / 8.0, 1e-6);
    story_end(&story);
}

static void a_job_that_never_works_is_not_starting_all_night(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 7201, 0, 0);
    assert_near(seconds_of(&story, USE_STARTING), 1800, 1e-6);
    assert_near(seconds_of(&story, USE_UNUSED), 5400, 1e-6);
    story_end(&story);
}

static void a_stuck_gauges_time_is_taken_back_from_every_use(void **state) {
    (void)state;
    for (int stuck = 0; stuck <= 70; stuck += 70) {
        Story story = story_begin(1, 8);
        story_work(&story, 100, 90, 0);
        for (int i = 0; i < 30; i++) {
            story_set_hbm_pct(&story, EVERY_DEVICE, 51 + i);
            story_work(&story, 10, stuck, 0);
        }
        assert_near(seconds_of(&story, USE_BUSY), 90, 1e-6);
        assert_near(seconds_of(&story, USE_WAITING), 10, 1e-6);
        assert_near(seconds_of(&story, USE_STOPPED), 0, 1e-6);
        assert_near(seconds_of(&story, USE_UNKNOWN), 299, 1e-6);
        story_end(&story);
    }
}

static void a_moment_keeps_the_clock_time_that_it_had(void **state) {
    (void)state;
    Story story = story_begin(1, 1);
    Sample before = story.sample;
    story_hold(&story, 10);
    story.sample.wall_ms += HOUR_MS;
    Sample after = story.sample;
    for (int i = 0; i < 3 * SETTING_LIMIT; i++) {
        story_hold(&story, 10);
        story.sample.wall_ms += 3 * SECOND_MS;
    }
    assert_int_equal(model_wall_ms(story.model, before.at_ms + 5000), before.wall_ms + 5000);
    assert_int_equal(model_wall_ms(story.model, after.at_ms), after.wall_ms);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_night_is_split_into_its_uses),
        cmocka_unit_test(cores_that_a_job_never_uses_are_unused_also_while_it_stops),
        cmocka_unit_test(a_job_that_never_works_is_not_starting_all_night),
        cmocka_unit_test(a_stuck_gauges_time_is_taken_back_from_every_use),
        cmocka_unit_test(a_moment_keeps_the_clock_time_that_it_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
