// Rates, MFU, time left and costs from what a job states, and the findings that go by its log.
#include "model/progress.h"
#include "training.h"

#include <string.h>

static void rates_and_mfu_go_with_the_median_and_costs_with_the_wall(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    state(&story, JOB_STEP, 1000);
    state(&story, JOB_TOTAL_STEPS, 10000);
    state(&story, JOB_STEP_TIME, 0.5);
    state(&story, JOB_WALL_STEP, 0.6);
    state(&story, JOB_DEVICE_TOKEN_RATE, 2000);
    state(&story, JOB_DEVICE_TFLOPS, 98.5);
    story_hold(&story, 1);
    assert_near(figure_of(&story, JOB_TOKEN_RATE), 8000, 0);
    assert_near(figure_of(&story, JOB_MFU), 50, 0);
    assert_near(figure_of(&story, JOB_ETA), 5400, 0);
    assert_near(figure_of(&story, JOB_COST_TO_FINISH), 7.2, 1e-9);
    assert_near(figure_of(&story, JOB_TOKEN_COST), 0.2, 1e-9);
    assert_true(isnan(figure_of(&story, JOB_MXU)));
    story_end(&story);
}

static void a_worker_of_a_slice_gives_no_total_until_the_log_counts_the_devices(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    story.host->slice_worker = true;
    story.sample.stated = (StatedFigures){.flops_per_step = value_of(1576e12), .total_steps = value_of(200)};
    state(&story, JOB_STEP, 100);
    state(&story, JOB_STEP_TIME, 1);
    state(&story, JOB_DEVICE_TOKEN_RATE, 1000);
    story_hold(&story, 1);
    assert_near(figure_of(&story, JOB_TOKEN_COST), 0.33333, 0);
    assert_near(figure_of(&story, JOB_ETA), 100, 0);
    assert_true(isnan(figure_of(&story, JOB_TOKEN_RATE)));
    assert_true(isnan(figure_of(&story, JOB_MFU)));
    assert_true(isnan(figure_of(&story, JOB_COST_TO_FINISH)));
    state(&story, JOB_DEVICES, 16);
    story_hold(&story, 1);
    assert_near(figure_of(&story, JOB_TOKEN_RATE), 16000, 0);
    assert_near(figure_of(&story, JOB_MFU), 50, 0);
    assert_near(figure_of(&story, JOB_COST_TO_FINISH), 0.53333, 0);
    story_end(&story);
}

static void impossible_claims_are_withheld(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    state(&story, JOB_STEP, 101);
    state(&story, JOB_TOTAL_STEPS, 100);
    state(&story, JOB_STEP_TIME, 1);
    state(&story, JOB_DEVICE_TFLOPS, 648);
    story_hold(&story, 1);
    assert_true(isnan(figure_of(&story, JOB_MFU)));
    assert_true(isnan(figure_of(&story, JOB_DEVICE_TFLOPS)));
    assert_true(isnan(figure_of(&story, JOB_ETA)));
    story_end(&story);
}

static void a_report_has_the_last_loss_the_median_step_and_the_mean_with_pauses(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    train(&story, 3000, 0.5);
    story_work(&story, 1000, 0, 0);
    state(&story, JOB_LOSS, -1.5);
    train(&story, 1000, 1);
    Value figures[JOB_FIGURE_COUNT];
    progress_of_record(story.model, &story.model->jobs->record, figures);
    assert_near(value_or_nan(figures[JOB_LOSS]), -1.5, 0);
    assert_near(value_or_nan(figures[JOB_STEP_TIME]), 0.5, 0);
    assert_near(value_or_nan(figures[JOB_WALL_STEP]), 5000.0 / 7000, 0.002);
    story_end(&story);
}

static void slower_steps_are_a_confirmed_slowdown_until_they_recover(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    train(&story, 600, 0.5);
    train(&story, 4 * 3600, 0.625);
    const Finding *slowdown = story_finding(&story, FINDING_SLOWDOWN);
    assert_near(story_value(slowdown, "slower_pct"), 20, 0.01);
    assert_near(story_value(slowdown, "duty_pct"), story_value(slowdown, "before_pct"), 0);
    assert_true(slowdown->confirmed);
    assert_near(slowdown->seconds, 4 * 3600, 30);
    train(&story, 120, 0.5);
    assert_null(story_finding(&story, FINDING_SLOWDOWN));
    assert_int_equal(story_episodes(&story, FINDING_SLOWDOWN), 1);
    story_end(&story);
}

static void twice_the_batch_in_twice_the_time_is_no_slowdown(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    state(&story, JOB_DEVICE_TOKEN_RATE, 2000);
    train(&story, 900, 0.5);
    train(&story, 900, 1);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void only_a_loss_that_is_not_finite_is_nan_loss(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    state(&story, JOB_LOSS, 1e30);
    train(&story, 10, 1);
    assert_int_equal(story.raised, 0);
    state(&story, JOB_LOSS, NAN);
    happen(&story, EVENT_NAN_LOSS, NAN);
    assert_non_null(strstr(story_finding(&story, FINDING_NAN_LOSS)->summary, "NaN since step 10"));
    end(&story);
    assert_non_null(story_finding(&story, FINDING_NAN_LOSS));
    assert_int_equal(story_episodes(&story, FINDING_NAN_LOSS), 1);
    story_end(&story);
}

static void how_a_log_ends_says_why_the_job_did(void **unused) {
    (void)unused;
    static const unsigned cases[][2] = {
        {EVENT_UNKNOWN, 0},
        {EVENT_TERMINATED, 0},
        {EVENT_ERROR, BIT(FINDING_JOB_FAILED)},
        {EVENT_OUT_OF_MEMORY, BIT(FINDING_JOB_FAILED) | BIT(FINDING_OUT_OF_MEMORY)},
        {EVENT_VMEM_OUT_OF_MEMORY, BIT(FINDING_JOB_FAILED) | BIT(FINDING_OUT_OF_MEMORY)},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = logged_job(4);
        train(&story, 20, 1);
        say_last(&story, cases[i][0]);
        end(&story);
        assert_int_equal(story.raised & ~BIT(FINDING_UNUSED), cases[i][1] | BIT(FINDING_JOB_ENDED));
        story_end(&story);
    }
}

static void an_error_that_the_job_survives_raises_nothing(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    say_last(&story, EVENT_VMEM_OUT_OF_MEMORY);
    train(&story, 60, 1);
    say_last(&story, EVENT_ERROR);
    train(&story, 600, 1);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void a_job_that_lives_on_after_running_out_of_hbm_is_told_once(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    story.host->jobs->log = (OutputFacts){.asked_bytes = value_of(45 * GIB), .available_bytes = value_of(31.25 * GIB)};
    say_last(&story, EVENT_OUT_OF_MEMORY);
    story_work(&story, 20, 0, 0);
    assert_string_equal(summary_verdict(story.model).text,
                        "Out of HBM: it asked for 45.0 GiB, and 31.2 GiB was available");
    end(&story);
    assert_int_equal(story_episodes(&story, FINDING_OUT_OF_MEMORY), 1);
    story_end(&story);
}

static void a_wrapped_commands_status_outweighs_its_log(void **unused) {
    (void)unused;
    for (int status = 0; status <= 1; status++) {
        Story story = logged_job(4);
        story.host->jobs->wrapped = true;
        train(&story, 20, 1);
        say_last(&story, status ? EVENT_UNKNOWN : EVENT_ERROR);
        let_go(&story);
        story.sample.command_s = value_of(21);
        story.sample.command_status = value_of(status);
        story_hold(&story, 1);
        assert_int_equal(story_episodes(&story, FINDING_JOB_FAILED), status);
        story_end(&story);
    }
}

static void a_job_that_is_kept_out_names_the_holder(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    story.host->jobs->log = (OutputFacts){.on_cpu = true, .found_in_use = true, .holder_pid = STORY_PID};
    train(&story, 10, 1);
    assert_int_equal(story.raised, 0);
    OutputFacts told = story.host->jobs->log;
    *APPEND(story.host->jobs, story.host->job_count) = (Job){.id = 7, .pid = 7, .log = told};
    train(&story, 10, 1);
    assert_int_equal(story.raised, BIT(FINDING_TPU_IN_USE) | BIT(FINDING_ON_CPU));
    assert_int_equal(story_finding(&story, FINDING_TPU_IN_USE)->pid, 7);
    assert_non_null(strstr(story_finding(&story, FINDING_TPU_IN_USE)->summary, "by python3 (pid 4242)"));
    story_end(&story);
}

static void compiling_counts_after_steps_have_begun_and_only_in_seconds(void **unused) {
    (void)unused;
    static const double cases[][3] = {{8, true, true}, {0.02, true, false}, {8, false, false}, {1, true, false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = logged_job(4);
        for (int k = 0; k < 10; k++) {
            if (cases[i][1] != 0)
                train(&story, 30, 1);
            else
                story_work(&story, 30, 0, 0);
            happen(&story, EVENT_COMPILE, cases[i][0]);
        }
        assert_int_equal(story.raised, cases[i][2] != 0 ? BIT(FINDING_RECOMPILING) : 0);
        story_end(&story);
    }
}

static void the_log_explains_the_stops_that_it_overlaps(void **unused) {
    (void)unused;
    static const unsigned cases[][2] = {{EVENT_SAVE, FINDING_CHECKPOINT_STALL}, {EVENT_EVAL, FINDING_STALLS}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Story story = logged_job(4);
        for (int k = 0; k < 3; k++) {
            train(&story, 200, 1);
            happen(&story, cases[i][0], NAN);
            story_work(&story, 90, 0, 0);
            assert_int_equal(story_finding(&story, FINDING_STOPPED)->severity, SEVERITY_INFO);
        }
        train(&story, 10, 1);
        assert_true(story_finding(&story, cases[i][1])->confirmed);
        story_end(&story);
    }
}

static void steps_that_go_on_are_no_hang(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    train(&story, 100, 1);
    for (int i = 0; i < 40; i++) {
        state(&story, JOB_LOGGED_AT, (double)story.sample.wall_ms / 1000);
        story_work(&story, 5, 0, 0);
    }
    assert_int_equal(story.raised, 0);
    story_work(&story, 70, 0, 0);
    assert_non_null(strstr(story_finding(&story, FINDING_STOPPED)->evidence, "last logged progress 1m"));
    story_end(&story);
}

static void a_queue_speaks_after_half_a_minute_and_prices_output_tokens(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    state(&story, JOB_OUTPUT_RATE, 1000);
    state(&story, JOB_KV_CACHE, 97);
    for (int i = 0; i < 6; i++) {
        state(&story, JOB_WAITING, i % 2 ? 0 : 20);
        story_work(&story, 25, 97, 1);
    }
    assert_int_equal(story.raised, 0);
    state(&story, JOB_WAITING, 20);
    story_work(&story, 40, 97, 1);
    assert_string_equal(summary_verdict(story.model).text,
                        "Requests are queueing: 20 waiting, and the KV cache is 97% full");
    assert_near(figure_of(&story, JOB_OUTPUT_COST), 1.3333, 0);
    story_end(&story);
}

static void a_total_from_the_arguments_does_not_hide_why_there_is_no_step(void **unused) {
    (void)unused;
    Job job = {.log.output = OUTPUT_TERMINAL, .figures[JOB_TOTAL_STEPS] = value_of(150)};
    assert_non_null(progress_cure(&job));
    job.figures[JOB_STEP] = value_of(3);
    assert_null(progress_cure(&job));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_and_mfu_go_with_the_median_and_costs_with_the_wall),
        cmocka_unit_test(a_worker_of_a_slice_gives_no_total_until_the_log_counts_the_devices),
        cmocka_unit_test(impossible_claims_are_withheld),
        cmocka_unit_test(a_report_has_the_last_loss_the_median_step_and_the_mean_with_pauses),
        cmocka_unit_test(slower_steps_are_a_confirmed_slowdown_until_they_recover),
        cmocka_unit_test(twice_the_batch_in_twice_the_time_is_no_slowdown),
        cmocka_unit_test(only_a_loss_that_is_not_finite_is_nan_loss),
        cmocka_unit_test(how_a_log_ends_says_why_the_job_did),
        cmocka_unit_test(an_error_that_the_job_survives_raises_nothing),
        cmocka_unit_test(a_job_that_lives_on_after_running_out_of_hbm_is_told_once),
        cmocka_unit_test(a_wrapped_commands_status_outweighs_its_log),
        cmocka_unit_test(a_job_that_is_kept_out_names_the_holder),
        cmocka_unit_test(compiling_counts_after_steps_have_begun_and_only_in_seconds),
        cmocka_unit_test(the_log_explains_the_stops_that_it_overlaps),
        cmocka_unit_test(steps_that_go_on_are_no_hang),
        cmocka_unit_test(a_queue_speaks_after_half_a_minute_and_prices_output_tokens),
        cmocka_unit_test(a_total_from_the_arguments_does_not_hide_why_there_is_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
