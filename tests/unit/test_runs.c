// Runs: which jobs join, what their time went on, and the rules about them.
#include "training.h"

#include "model/progress.h"

#define TOTAL_STEPS 100000

static Job *job_of(const Story *story) {
    return story->host->jobs;
}

static const Run *last_run(const Story *story) {
    const RunList *list = &story->model->run_list;
    return &list->items[list->count - 1];
}

static Goodput goodput_of(const Story *story) {
    return run_goodput(&story->model->run_list, last_run(story));
}

// A host of four chips with no job yet.
static Story idle_host(void) {
    Story story = logged_job(4);
    story.host->job_count = 0;
    story_hold(&story, 1);
    return story;
}

// A new process of train.py appears in the next sample.
static void launch(Story *story) {
    static int pid = 5000;
    pid++;
    story->host->job_count = 1;
    *job_of(story) = (Job){.id = pid, .pid = pid, .user = "ml", .name = "python3", .script = "train.py"};
    job_of(story)->log.output = OUTPUT_FILE;
    job_of(story)->started_wall_s = value_of((double)story->sample.wall_ms / 1000);
    story->host->processes->job = pid;
    for (int d = 0; d < story->host->device_count; d++)
        story->host->devices[d].job = pid;
}

static void restore(Story *story, int step) {
    state(story, JOB_RESTORED_STEP, step);
    state(story, JOB_CHECKPOINT_STEP, step);
}

// The job takes these steps, and logs each as it ends.
static void take_steps(Story *story, int first, int last, int step_s) {
    for (int step = first; step <= last; step++) {
        story_hold(story, step_s);
        if (!value_good(job_of(story)->figures[JOB_FIRST_STEP]))
            state(story, JOB_FIRST_STEP, step);
        state(story, JOB_STEP, step);
        state(story, JOB_TOTAL_STEPS, TOTAL_STEPS);
        state(story, JOB_STEP_TIME, step_s);
        state(story, JOB_STEPS_A_LINE, 1);
        state(story, JOB_LOGGED_AT, (double)story->sample.wall_ms / 1000);
    }
}

static void save(Story *story, int seconds) {
    story_hold(story, seconds);
    state(story, JOB_SAVE_TIME, seconds);
    state(story, JOB_CHECKPOINT_STEP, job_of(story)->figures[JOB_STEP].number);
}

// The job is killed, and nothing runs for so long.
static void die(Story *story, int down_s) {
    story_hold(story, 1);
    story->host->job_count = 0;
    story_hold(story, down_s);
}

// The first attempt saves at step 100, and is killed at 130.
static Story killed_run(void) {
    Story story = idle_host();
    launch(&story);
    take_steps(&story, 1, 100, 2);
    save(&story, 4);
    take_steps(&story, 101, 130, 2);
    die(&story, 20);
    return story;
}

// ml-goodput-measurement 0.3.0 gives these attempts 120 s productive, 30 s wasted, 5 s saving, and 115 s starting.
static void the_time_is_split_as_googles_library_splits_it(void **unused) {
    (void)unused;
    Story story = idle_host();
    launch(&story);
    story_hold(&story, 20 + 30);
    take_steps(&story, 0, 4, 10);
    save(&story, 5);
    take_steps(&story, 5, 7, 10);
    story_hold(&story, 9);
    die(&story, 255);
    launch(&story);
    restore(&story, 4);
    story_hold(&story, 20 + 15 + 30);
    take_steps(&story, 5, 11, 10);
    story_hold(&story, 1);

    Goodput goodput = goodput_of(&story);
    assert_int_equal(last_run(&story)->attempt_count, 2);
    assert_near(goodput.duration_s, 535, 0);
    assert_near(goodput.pct, 22.43, 0.01);
    assert_near(goodput.split.seconds[SPENT_STARTING], 115, 0);
    assert_near(goodput.split.seconds[SPENT_PAUSED], 5, 0);
    assert_near(goodput.split.steps_redone, 3, 0);
    // The library counts the step that was cut short, 10 s, as recovery, and so has 30 s and 265 s.
    assert_near(goodput.split.seconds[SPENT_REDONE], 40, 0);
    assert_near(goodput.split.seconds[SPENT_DOWN], 255, 0);
    assert_near(goodput.lost_usd, (40 + 255 + 65) * 4 * 1.2 / 3600, 0.002);
    story_end(&story);
}

static int attempts_after(void (*next_job)(Story *story)) {
    Story story = killed_run();
    launch(&story);
    next_job(&story);
    story_hold(&story, 1);
    int attempts = last_run(&story)->attempt_count;
    story_end(&story);
    return attempts;
}

static void resumes_without_a_word(Story *story) {
    take_steps(story, 101, 105, 2);
}

static void starts_afresh(Story *story) {
    take_steps(story, 1, 5, 2);
}

static void resumes_as_another_user(Story *story) {
    TEXT_SET(job_of(story)->user, "other");
    resumes_without_a_word(story);
}

static void resumes_another_script(Story *story) {
    TEXT_SET(job_of(story)->script, "distil.py");
    resumes_without_a_word(story);
}

static void resumes_far_ahead(Story *story) {
    restore(story, 9000);
    take_steps(story, 9001, 9005, 2);
}

static void only_the_same_program_at_its_checkpoint_continues_a_run(void **unused) {
    (void)unused;
    assert_int_equal(attempts_after(resumes_without_a_word), 2);
    assert_int_equal(attempts_after(starts_afresh), 1);
    assert_int_equal(attempts_after(resumes_as_another_user), 1);
    assert_int_equal(attempts_after(resumes_another_script), 1);
    assert_int_equal(attempts_after(resumes_far_ahead), 1);
}

static void trials_from_one_checkpoint_are_runs_of_their_own(void **unused) {
    (void)unused;
    Story story = idle_host();
    for (int trial = 0; trial < 3; trial++) {
        launch(&story);
        restore(&story, 1000);
        take_steps(&story, 1001, 1020, 1);
        job_of(&story)->log.done = true;
        die(&story, 5);
    }
    assert_int_equal(story.model->run_list.count, 3);
    story_end(&story);
}

// A job with these settings resumes at `from_step`, takes 20 steps, and is killed or finishes.
static void try_settings(Story *story, const char *settings, int from_step, bool finishes) {
    launch(story);
    TEXT_SET(job_of(story)->settings, settings);
    if (from_step)
        restore(story, from_step);
    take_steps(story, from_step + 1, from_step + 20, 1);
    if (!from_step)
        save(story, 1);
    job_of(story)->log.done = finishes;
    die(story, 5);
}

static int runs_of_two_jobs(int first_from_step, bool first_finishes, const char *second_settings) {
    Story story = idle_host();
    try_settings(&story, "lr=0.1 steps=20", first_from_step, first_finishes);
    try_settings(&story, second_settings, 20, true);
    int runs = story.model->run_list.count;
    story_end(&story);
    return runs;
}

static void other_settings_tell_the_next_trial_from_a_restart(void **unused) {
    (void)unused;
    // The first job began from the same checkpoint, and failed.
    assert_int_equal(runs_of_two_jobs(20, false, "lr=0.2 steps=20"), 2);
    assert_int_equal(runs_of_two_jobs(20, false, "lr=0.1 steps=20 remat=true"), 2);
    assert_int_equal(runs_of_two_jobs(20, false, "lr=0.1 steps=20 resume=true master_port=4711"), 1);
    // It made the checkpoint, and finished.
    assert_int_equal(runs_of_two_jobs(0, true, "lr=0.2 steps=40"), 2);
    assert_int_equal(runs_of_two_jobs(0, true, "lr=0.1 steps=40"), 1);
    // It made the checkpoint and failed, and the user has changed a setting to cure that.
    assert_int_equal(runs_of_two_jobs(0, false, "lr=0.05 steps=20"), 1);
}

static void a_restart_continues_the_trial_that_has_its_settings(void **unused) {
    (void)unused;
    Story story = idle_host();
    try_settings(&story, "lr=0.1", 0, false);
    try_settings(&story, "lr=0.2", 0, false);
    try_settings(&story, "lr=0.1", 20, true);
    assert_int_equal(story.model->run_list.items[0].attempt_count, 2);
    assert_int_equal(story.model->run_list.items[1].attempt_count, 1);
    story_end(&story);
}

static void a_name_joins_a_fresh_start_and_all_before_it_is_redone(void **unused) {
    (void)unused;
    Story story = idle_host();
    for (int attempt = 0; attempt < 2; attempt++) {
        launch(&story);
        TEXT_SET(job_of(&story)->run_name, "big");
        take_steps(&story, 1, 30, 2);
        die(&story, 5);
    }
    assert_string_equal(run_title(last_run(&story)), "big");
    assert_near(goodput_of(&story).split.steps_redone, 30, 0);
    assert_near(goodput_of(&story).split.seconds[SPENT_REDONE], 61, 0);
    story_end(&story);
}

static void time_with_no_tpu_in_sight_costs_nothing(void **unused) {
    (void)unused;
    Story story = killed_run();
    story_skip(&story, 3600);
    story_hold(&story, 10);
    launch(&story);
    resumes_without_a_word(&story);
    Goodput goodput = goodput_of(&story);
    assert_near(goodput.split.seconds[SPENT_DOWN], 3630, 1);
    assert_near(goodput.split.chip_s[SPENT_DOWN], 4 * 30, 4 * 2);
    story_end(&story);
}

static void the_wait_for_a_lost_worker_is_a_cost_of_the_restart(void **unused) {
    (void)unused;
    Story story = idle_host();
    launch(&story);
    take_steps(&story, 1, 100, 2);
    save(&story, 4);
    take_steps(&story, 101, 130, 2);
    story_hold(&story, 300);
    die(&story, 20);
    launch(&story);
    resumes_without_a_word(&story);
    Goodput goodput = goodput_of(&story);
    assert_near(goodput.split.seconds[SPENT_PAUSED], 4, 0);
    assert_near(goodput.split.seconds[SPENT_DOWN], 320, 2);
    assert_near(goodput.lost_usd, (60 + 320) * 4 * 1.2 / 3600, 0.005);
    story_end(&story);
}

static void lines_that_are_read_in_batches_add_nothing_to_the_time_redone(void **unused) {
    (void)unused;
    Story story = idle_host();
    launch(&story);
    take_steps(&story, 1, 100, 1);
    save(&story, 0);
    for (int step = 110; step <= 130; step += 10) {
        story_hold(&story, 9);
        take_steps(&story, step, step, 1);
    }
    story_hold(&story, 20);
    die(&story, 20);
    launch(&story);
    resumes_without_a_word(&story);
    // The step in which it died counts too.
    assert_near(goodput_of(&story).split.seconds[SPENT_REDONE], 31, 0.01);
    story_end(&story);
}

static void a_launch_that_dies_between_two_attempts_is_one_of_them(void **unused) {
    (void)unused;
    Story story = killed_run();
    launch(&story);
    story_hold(&story, 7);
    say_last(&story, EVENT_ERROR);
    die(&story, 20);
    launch(&story);
    resumes_without_a_word(&story);
    assert_int_equal(story.model->run_list.count, 1);
    assert_int_equal(last_run(&story)->attempt_count, 3);
    assert_near(goodput_of(&story).split.seconds[SPENT_STARTING], 8, 0);
    story_end(&story);
}

static void a_crash_loop_is_one_episode_that_ends_with_the_next_save(void **unused) {
    (void)unused;
    Story story = killed_run();
    for (int failures = 1; failures < 5; failures++) {
        assert_int_equal(story_finding(&story, FINDING_CRASH_LOOP) != NULL, failures >= 3);
        launch(&story);
        story_hold(&story, 30);
        take_steps(&story, 101, 130, 2);
        die(&story, 20);
    }
    assert_near(story_value(story_finding(&story, FINDING_CRASH_LOOP), "attempts"), 5, 0);
    launch(&story);
    take_steps(&story, 101, 140, 2);
    save(&story, 4);
    take_steps(&story, 141, 150, 2);
    assert_null(story_finding(&story, FINDING_CRASH_LOOP));
    assert_int_equal(story_episodes(&story, FINDING_CRASH_LOOP), 1);
    story_end(&story);
}

static void failures_that_each_save_first_are_no_crash_loop(void **unused) {
    (void)unused;
    Story story = killed_run();
    for (int from = 100; from < 200; from += 20) {
        launch(&story);
        take_steps(&story, from + 1, from + 20, 2);
        save(&story, 4);
        take_steps(&story, from + 21, from + 25, 2);
        die(&story, 20);
    }
    assert_int_equal(last_run(&story)->attempt_count, 6);
    assert_false(story.raised & BIT(FINDING_CRASH_LOOP));
    story_end(&story);
}

static void work_is_at_risk_once_saves_stop_or_come_too_seldom(void **unused) {
    (void)unused;
    Story story = killed_run();
    launch(&story);
    take_steps(&story, 101, 240, 2);
    assert_false(story.raised & BIT(FINDING_WORK_AT_RISK));
    take_steps(&story, 241, 400, 2);
    story_hold(&story, 1);
    const Finding *finding = story_finding(&story, FINDING_WORK_AT_RISK);
    assert_non_null(finding);
    // The run has been up for 865 s with one interruption, and a save takes 4 s: Young's root of 2 x 4 x 865 is 83 s.
    assert_near(story_value(finding, "best_save_interval_s"), 81, 2);
    assert_near(figure_of(&story, JOB_CHECKPOINT_STEP), 100, 0);
    assert_near(figure_of(&story, JOB_USD_AT_RISK), 600 * 4 * 1.2 / 3600, 1e-4);
    story_end(&story);
}

static void a_job_whose_saves_cannot_be_seen_has_no_known_risk(void **unused) {
    (void)unused;
    Story story = idle_host();
    launch(&story);
    take_steps(&story, 1, 130, 2);
    die(&story, 20);
    launch(&story);
    take_steps(&story, 101, 400, 2);
    assert_int_equal(last_run(&story)->attempt_count, 2);
    assert_true(isnan(figure_of(&story, JOB_USD_AT_RISK)));
    assert_false(story.raised & BIT(FINDING_WORK_AT_RISK));
    story_end(&story);
}

static double time_left_over_plain_pace(Cause cause) {
    Story story = idle_host();
    launch(&story);
    take_steps(&story, 1, 100, 2);
    save(&story, 0);
    job_of(&story)->log.failure =
        (LogFailure){.cause = cause, .blame = BLAME_WRITER, .fatal = true, .given_notice = cause == CAUSE_PREEMPTED};
    say_last(&story, cause == CAUSE_PREEMPTED ? EVENT_TERMINATED : EVENT_ERROR);
    die(&story, 400);
    launch(&story);
    take_steps(&story, 101, 200, 2);
    story_hold(&story, 1);
    double ratio = figure_of(&story, JOB_ETA) / (2 * (TOTAL_STEPS - 200));
    story_end(&story);
    return ratio;
}

static void time_left_allows_for_preemptions_and_not_for_a_bug(void **unused) {
    (void)unused;
    assert_near(time_left_over_plain_pace(CAUSE_PREEMPTED), 2, 0.02);
    assert_near(time_left_over_plain_pace(CAUSE_EXCEPTION), 1, 0);
}

static void time_left_allows_for_a_kill_only_on_spot(void **unused) {
    (void)unused;
    Story story = killed_run();
    launch(&story);
    take_steps(&story, 101, 130, 2);
    story_hold(&story, 1);
    double plain_s = 2 * (TOTAL_STEPS - 130);
    assert_near(figure_of(&story, JOB_ETA), plain_s, 0);
    story.model->any_spot = true;
    story_hold(&story, 2);
    // Of 347 s, 81 s were down or redone.
    assert_near(figure_of(&story, JOB_ETA) / plain_s, 347.0 / 266, 0.01);
    story_end(&story);
}

static void the_six_times_add_up_whatever_happens(void **unused) {
    (void)unused;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        Story story = killed_run();
        Model *copy = model_new(&story.model->settings);
        int saved = 100;
        for (int attempt = 0; attempt < 8; attempt++) {
            launch(&story);
            TEXT_SET(job_of(&story)->run_name, "run");
            restore(&story, saved);
            story_hold(&story, 1 + story_choose(&random, 20));
            int step = saved;
            for (int part = story_choose(&random, 4); part > 0; part--) {
                int steps = 1 + story_choose(&random, 10);
                take_steps(&story, step + 1, step + steps, 1 + story_choose(&random, 3));
                step += steps;
                if (story_choose(&random, 2)) {
                    save(&story, story_choose(&random, 5));
                    saved = step;
                }
                if (!story_choose(&random, 4))
                    story_skip(&story, 100);
                model_copy(copy, story.model);
            }
            die(&story, 1 + story_choose(&random, 30));
        }
        model_copy(copy, story.model);
        const Run *run = copy->run_list.items;
        assert_int_equal(run->attempt_count, 9);
        assert_memory_equal(run->attempts, last_run(&story)->attempts, 9 * sizeof(RunAttempt));
        double length_s = (double)(run_last_attempt(run)->end_ms - run->start_ms) / 1000;
        assert_near(run_goodput(&copy->run_list, run).duration_s, length_s, 1e-3);
        model_free(copy);
        story_end(&story);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_is_split_as_googles_library_splits_it),
        cmocka_unit_test(only_the_same_program_at_its_checkpoint_continues_a_run),
        cmocka_unit_test(trials_from_one_checkpoint_are_runs_of_their_own),
        cmocka_unit_test(other_settings_tell_the_next_trial_from_a_restart),
        cmocka_unit_test(a_restart_continues_the_trial_that_has_its_settings),
        cmocka_unit_test(a_name_joins_a_fresh_start_and_all_before_it_is_redone),
        cmocka_unit_test(time_with_no_tpu_in_sight_costs_nothing),
        cmocka_unit_test(the_wait_for_a_lost_worker_is_a_cost_of_the_restart),
        cmocka_unit_test(lines_that_are_read_in_batches_add_nothing_to_the_time_redone),
        cmocka_unit_test(a_launch_that_dies_between_two_attempts_is_one_of_them),
        cmocka_unit_test(a_crash_loop_is_one_episode_that_ends_with_the_next_save),
        cmocka_unit_test(failures_that_each_save_first_are_no_crash_loop),
        cmocka_unit_test(work_is_at_risk_once_saves_stop_or_come_too_seldom),
        cmocka_unit_test(a_job_whose_saves_cannot_be_seen_has_no_known_risk),
        cmocka_unit_test(time_left_allows_for_preemptions_and_not_for_a_bug),
        cmocka_unit_test(time_left_allows_for_a_kill_only_on_spot),
        cmocka_unit_test(the_six_times_add_up_whatever_happens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
