// Steps, rates and times from a job's output.
#include "job_logs.h"
#include "story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MARCH_2_2026_MS INT64_C(1772409600000)

static void feed(JobLog *log, const char *text) {
    joblog_feed(log, 0, text, strlen(text), 0);
}

static LogProgress progress_of(const char *text, LogSpan span) {
    JobLog *log = joblog_new(NULL);
    feed(log, text);
    joblog_end(log, 0);
    LogProgress progress = joblog_progress(log, span);
    joblog_free(log);
    return progress;
}

static int check(const char *name, const char *figure, double got, double expected) {
    if (isnan(expected) ? isnan(got) : fabs(got - expected) <= 1e-5 * expected)
        return 0;
    print_error("%s: %s is %g, not %g\n", name, figure, got, expected);
    return 1;
}

static void every_shape_gives_its_figures_and_no_others(void **state) {
    (void)state;
    int wrong = 0;
    for (const JobLogCase *log = JOB_LOGS; log < JOB_LOGS + JOB_LOG_COUNT; log++) {
        LogProgress got = progress_of(log->text, LOG_WHOLE);
        wrong += check(log->name, "step", got.step, log->step) +
                 check(log->name, "total", got.total_steps, log->total_steps) +
                 check(log->name, "step time", got.step_s, log->step_s) +
                 check(log->name, "loss", got.loss, log->loss) +
                 check(log->name, "has_loss", got.has_loss, !isnan(log->loss));
    }
    assert_int_equal(wrong, 0);
}

static void assert_rate(LogRate rate, double per_s, Coverage covers) {
    assert_near(rate.per_s, per_s, 1e-6);
    assert_int_equal(rate.covers, covers);
}

static void a_rate_says_what_it_covers_only_where_that_is_known(void **state) {
    (void)state;
    LogProgress maxtext = progress_of(job_log_named("MaxText"), LOG_WHOLE);
    assert_string_equal(maxtext.format, "MaxText");
    assert_int_equal(maxtext.kind, LOG_TRAINING);
    assert_int_equal(maxtext.devices, 8);
    assert_rate(maxtext.tokens, 2000, COVERS_DEVICE);
    assert_rate(maxtext.tflops, 50, COVERS_DEVICE);
    assert_true(isnan(progress_of(job_log_named("MaxText, still warming up"), LOG_RECENT).tflops.per_s));
    assert_rate(progress_of(job_log_named("torchtitan"), LOG_WHOLE).tokens, 7050, COVERS_DEVICE);
    assert_rate(progress_of(job_log_named("torchtitan"), LOG_WHOLE).tflops, 41.5, COVERS_DEVICE);
    assert_rate(progress_of(job_log_named("TPUEstimator"), LOG_WHOLE).examples, 5120, COVERS_JOB);
    assert_rate(progress_of(job_log_named("Transformers"), LOG_WHOLE).examples, 63.8, COVERS_JOB);
    assert_rate(progress_of(job_log_named("PyTorch/XLA, with a slow worker and midnight"), LOG_WHOLE).examples, 640,
                COVERS_DEVICE);
    assert_rate(
        progress_of(TWO_STEPS "step 10 loss 2.0 tok/sec: 5\nstep 20 loss 1.0 tok/sec: 1,651,836\n", LOG_WHOLE).tokens,
        1651836, COVERS_UNKNOWN);
    static const char *const SPELLINGS[] = {"tok/s 1.2M", "1.2 M tokens/s", "tok/s: 1200 k", "tok_s:1_200_000"};
    for (int i = 0; i < COUNT_OF(SPELLINGS); i++) {
        char text[128];
        snprintf(text, sizeof text, TWO_STEPS "step 20 loss 1.0 %s\n", SPELLINGS[i]);
        assert_rate(progress_of(text, LOG_WHOLE).tokens, 1.2e6, COVERS_UNKNOWN);
    }
    const char *too_slow = TWO_STEPS "step 20 loss 1.0 step_time 0.01 global_tokens_per_sec=2\n";
    assert_true(isnan(progress_of(too_slow, LOG_WHOLE).tokens.per_s));
    assert_string_equal(progress_of("device_kind: TPU v6 lite\n", LOG_WHOLE).generation->name, "v6e");
}

static void a_loss_that_is_said_to_be_nan_is_no_longer_the_last_number(void **state) {
    (void)state;
    LogProgress progress = progress_of("loss = 1.5, step = 100\nERROR: Model diverged with loss = NaN.\n", LOG_WHOLE);
    assert_true(progress.has_loss && isnan(progress.loss));
    assert_true(isinf(progress_of(TWO_STEPS "step 3 loss 2.0\nAborting training due to Inf loss.\n", LOG_WHOLE).loss));
}

static void wall_time_has_the_stops_and_the_median_has_not(void **state) {
    (void)state;
    LogProgress progress = progress_of(job_log_named("MaxText"), LOG_WHOLE);
    assert_near(progress.wall_step_s, 19.9 / 5, 1e-6);
    assert_near(progress.longest_gap_s, 12, 1e-6);
    assert_near(progress.elapsed_s, 20, 1e-6);
}

static void a_leap_to_a_checkpoint_and_the_half_of_the_day_spoil_no_mean(void **state) {
    (void)state;
    assert_true(isnan(progress_of(job_log_named("a run that resumes further on"), LOG_WHOLE).wall_step_s));
    assert_near(progress_of(job_log_named("a clock of twelve hours"), LOG_WHOLE).wall_step_s, 36, 1e-6);
    const char *midnight = "02/03/2026 23:59:00 step 10 loss 2.5\n02/03/2026 23:59:20 step 20 loss 2.5\n"
                           "02/03/2026 23:59:40 step 30 loss 2.5\n03/03/2026 00:00:00 step 40 loss 2.5\n"
                           "03/03/2026 00:00:20 step 50 loss 2.5\n";
    assert_near(progress_of(midnight, LOG_WHOLE).wall_step_s, 2, 1e-6);
}

static void one_slow_step_is_not_counted_for_all_since_the_last_line(void **state) {
    (void)state;
    JobLog *log = joblog_new(NULL);
    for (int step = 0; step <= 100; step += 10) {
        feed(log, text_short("iter %d: loss 2.0, time %d.00ms", step, step == 60 ? 9100 : 100).text);
        feed(log, "\n");
    }
    assert_near(joblog_progress(log, LOG_WHOLE).wall_step_s, (90 * 0.1 + 9) / 90, 1e-6);
    joblog_free(log);
}

static void a_save_that_names_no_step_has_one_only_where_each_step_is_logged(void **state) {
    (void)state;
    assert_near(progress_of(TWO_STEPS "step 3 loss 2.0\nCheckpoint saved.\n", LOG_WHOLE).checkpoint_step, 3, 0);
    const char *seldom = "step 100 loss 3.0\nstep 200 loss 3.0\nstep 300 loss 3.0\nCheckpoint saved.\n";
    assert_true(isnan(progress_of(seldom, LOG_WHOLE).checkpoint_step));
}

static void a_new_run_has_no_evaluation_loss_yet(void **state) {
    (void)state;
    const char *text = TWO_STEPS "step 3 loss 2.0\nstep 4 loss 2.0\nval_loss 0.11\n" TWO_STEPS;
    assert_true(isnan(progress_of(text, LOG_WHOLE).eval_loss));
}

static void a_bar_that_is_seen_seldom_keeps_its_epochs(void **state) {
    (void)state;
    const char *frames[] = {"Epoch 0: 10%| | 3/30 [00:00<00:04, 6.60it/s]\n",
                            "Epoch 1: 23%| | 7/30 [00:01<00:03, 6.60it/s]\n"};
    JobLog *log = joblog_new(NULL);
    for (int i = 0; i < COUNT_OF(frames); i++)
        joblog_feed(log, 0, frames[i], strlen(frames[i]), MARCH_2_2026_MS + 5 * SECOND_MS * i);
    assert_near(joblog_progress(log, LOG_RECENT).step, 37, 0);
    joblog_free(log);
}

static void the_first_lines_to_arrive_after_a_backlog_take_their_time(void **state) {
    (void)state;
    JobLog *log = joblog_new(NULL);
    for (int step = 1; step <= 25; step++) {
        int batch = (step - 1) / 5;
        feed(log, text_short("step %d loss 2.0 step_time 0.2", step).text);
        joblog_feed(log, 0, "\n", 1, batch ? MARCH_2_2026_MS + batch * SECOND_MS : 0);
    }
    assert_near(joblog_progress(log, LOG_RECENT).wall_step_s, 0.2, 1e-6);
    joblog_free(log);
}

static void recent_figures_follow_a_change_and_the_whole_log_does_not(void **state) {
    (void)state;
    JobLog *log = joblog_new(NULL);
    for (int step = 0; step < 20000; step++) {
        feed(log, text_short("step %d loss 2.0 step_time %d.%d", step, step < 15000 ? 1 : 3, step % 2).text);
        feed(log, "\n");
    }
    LogProgress recent = joblog_progress(log, LOG_RECENT), whole = joblog_progress(log, LOG_WHOLE);
    assert_near(recent.step_s, 3.05, 1e-6);
    assert_near(recent.wall_step_s, 3.05, 1e-3);
    assert_near(whole.step_s, 1.1, 1e-6);
    assert_near(whole.wall_step_s, 1.55, 1e-3);
    joblog_free(log);
}

static void buffered_output_is_timed_from_burst_to_burst(void **state) {
    (void)state;
    JobLog *log = joblog_new(NULL);
    for (int step = 0; step < 1200; step++) {
        feed(log, text_short("step %d loss 2.0", step).text);
        joblog_feed(log, 0, "\n", 1, MARCH_2_2026_MS + step / 300 * MINUTE_MS);
    }
    LogProgress progress = joblog_progress(log, LOG_RECENT);
    assert_near(progress.step_s, 0.2, 1e-6);
    assert_near(progress.wall_step_s, 0.2, 0.01);
    assert_near(progress.longest_gap_s, 60, 1e-6);
    assert_int_equal(progress.last_wall_ms, MARCH_2_2026_MS + 3 * MINUTE_MS);
    joblog_free(log);
}

static int64_t wall_ms_of(const char *line, int64_t changed_ms, int64_t arrival_ms) {
    JobLog *log = joblog_new(NULL);
    joblog_hint_time(log, changed_ms);
    feed(log, TWO_STEPS);
    joblog_feed(log, 0, line, strlen(line), arrival_ms);
    int64_t wall_ms = joblog_progress(log, LOG_RECENT).last_wall_ms;
    joblog_free(log);
    return wall_ms;
}

static void stamps_are_local_and_take_their_year_from_the_file(void **state) {
    (void)state;
    const char *absl = "I0302 02:00:00.500000 1 t.py:1] step 3 loss 2.0\n";
    assert_int_equal(wall_ms_of(absl, MARCH_2_2026_MS + HOUR_MS, 0), MARCH_2_2026_MS + 500);
    assert_int_equal(wall_ms_of(absl, MARCH_2_2026_MS + 330 * 24 * HOUR_MS, 0), MARCH_2_2026_MS + 500);
    assert_int_equal(wall_ms_of(absl, 0, 0), 0);
    assert_int_equal(wall_ms_of("[2026-03-02 05:30:00 +0530] step 3 loss 2.0\n", 0, 0), MARCH_2_2026_MS);
    assert_int_equal(wall_ms_of("2026-03-02T00:00:00 -1000.5 step 3 loss 2.0\n", 0, 0),
                     wall_ms_of("2026-03-02T00:00:00 step 3 loss 2.0\n", 0, 0));
    assert_int_equal(wall_ms_of("2026-03-02T01:00:00+01:00 step 3 loss 2.0\n", 0, 0), MARCH_2_2026_MS);
    assert_int_equal(wall_ms_of("02/03/2026 02:00:00 AM step 3 loss 2.0\n", MARCH_2_2026_MS, 0), MARCH_2_2026_MS);
    // A container that stamps in UTC.
    assert_int_equal(wall_ms_of(absl, 0, MARCH_2_2026_MS + 2 * HOUR_MS), MARCH_2_2026_MS + 2 * HOUR_MS);
}

static void an_unfinished_line_counts_only_as_a_whole_frame(void **state) {
    (void)state;
    JobLog *log = joblog_new(NULL);
    feed(log, "\rTrain: 40%|# | 40/100 [00:20<00:30,  2.00it/s, loss=1.2");
    joblog_pause(log, 0);
    assert_int_equal(joblog_progress(log, LOG_RECENT).records, 0);
    joblog_feed(log, 1, "step 41 loss 1", 14, 0);
    joblog_pause(log, 1);
    feed(log, "5]");
    joblog_pause(log, 0);
    assert_near(joblog_progress(log, LOG_RECENT).step, 40, 0);
    assert_near(joblog_progress(log, LOG_RECENT).loss, 1.25, 0);
    feed(log, "\r");
    assert_int_equal(joblog_progress(log, LOG_RECENT).records, 1);
    joblog_restart(log, 1);
    joblog_feed(log, 1, "7\n", 2, 0);
    assert_near(joblog_progress(log, LOG_RECENT).loss, 1.25, 0);
    joblog_free(log);
}

static LogProgress after_a_skip(const char *head, const char *tail) {
    JobLog *log = joblog_new(NULL);
    joblog_hint_total_steps(log, 9000);
    feed(log, head);
    joblog_skip(log, 0, 1 << 20);
    feed(log, "step 77777 loss 9.0, of which the start was passed over\n");
    feed(log, tail);
    LogProgress progress = joblog_progress(log, LOG_RECENT);
    assert_int_equal(joblog_facts(log)->skipped, 1 << 20);
    joblog_free(log);
    return progress;
}

static void a_skip_is_no_gap_and_loses_no_epoch_unnoticed(void **state) {
    (void)state;
    LogProgress progress = after_a_skip("2026-03-02 09:59:40 step 0 loss 4.0\n"
                                        "2026-03-02 10:00:00 step 10 loss 3.0\n2026-03-02 10:00:20 step 20 loss 2.0\n",
                                        "2026-03-02 12:00:00 step 3600 loss 1.0\n");
    assert_near(progress.step, 3600, 0);
    assert_near(progress.total_steps, 9000, 0);
    assert_near(progress.longest_gap_s, 20, 1e-6);
    const char *keras = "Epoch 1/9\n20/50 [=>..] - ETA: 3s - loss: 2.0\n",
               *bar = "Num Epochs = 9\nTrain: 40%| | 20/50 [00:10<00:15, 2.00it/s]\n";
    assert_true(isnan(after_a_skip(keras, "30/50 [=>..] - ETA: 2s - loss: 1.0\n").step));
    assert_near(
        after_a_skip(keras, "30/50 [=>..] - ETA: 2s - loss: 1.0\nEpoch 7/9\n10/50 [>...] - ETA: 4s - loss: 1.0\n").step,
        310, 0);
    assert_true(isnan(after_a_skip(bar, "Train: 60%| | 30/50 [00:15<00:10, 2.00it/s]\n").step));
    assert_near(after_a_skip("Epoch 1/9: 40%| | 20/50 [00:10<00:15, 2.00it/s]\n",
                             "Epoch 5/9: 60%| | 30/50 [00:15<00:10, 2.00it/s]\n")
                    .step,
                230, 0);
    assert_near(after_a_skip("40%| | 20/50 [00:10<00:15, 2.00it/s]\n", "60%| | 30/50 [00:15<00:10, 2.00it/s]\n").step,
                30, 0);
}

static void a_server_is_judged_by_its_time_with_requests(void **state) {
    (void)state;
    LogProgress whole = progress_of(job_log_named("vLLM"), LOG_WHOLE);
    assert_int_equal(whole.kind, LOG_SERVING);
    assert_memory_equal(&whole.serving, &((LogServing){500, 80, 6, 9, 28.5}), sizeof whole.serving);
    assert_near(progress_of(job_log_named("vLLM"), LOG_RECENT).serving.output_tokens_per_s, 0, 0);
    LogServing sglang = progress_of(job_log_named("SGLang"), LOG_RECENT).serving;
    assert_true(isnan(sglang.prompt_tokens_per_s));
    assert_near(sglang.output_tokens_per_s, 5100.5, 0);
    assert_near(sglang.kv_cache_pct, 25, 0);
    LogServing two = progress_of("Engine 000: Avg generation throughput: 10.0 tokens/s, GPU KV cache usage: 20.0%\n"
                                 "Engine 001: Avg generation throughput: 30.0 tokens/s, GPU KV cache usage: 40.0%\n",
                                 LOG_RECENT)
                         .serving;
    assert_near(two.output_tokens_per_s, 40, 0);
    assert_near(two.kv_cache_pct, 30, 0);
}

static void a_value_cut_at_the_limit_is_not_read(void **state) {
    (void)state;
    char line[JOBLOG_LINE_LIMIT + 8];
    memset(line, ' ', sizeof line);
    memcpy(line + JOBLOG_LINE_LIMIT - 41, "completed step: 5, seconds: 1.0, loss: 1234.5\n", 47);
    assert_false(progress_of(line, LOG_WHOLE).has_loss);
    assert_near(progress_of(line + 8, LOG_WHOLE).loss, 1234.5, 0);
}

int main(void) {
    setenv("TZ", "EET-2", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_gives_its_figures_and_no_others),
        cmocka_unit_test(a_rate_says_what_it_covers_only_where_that_is_known),
        cmocka_unit_test(a_loss_that_is_said_to_be_nan_is_no_longer_the_last_number),
        cmocka_unit_test(wall_time_has_the_stops_and_the_median_has_not),
        cmocka_unit_test(a_leap_to_a_checkpoint_and_the_half_of_the_day_spoil_no_mean),
        cmocka_unit_test(one_slow_step_is_not_counted_for_all_since_the_last_line),
        cmocka_unit_test(a_save_that_names_no_step_has_one_only_where_each_step_is_logged),
        cmocka_unit_test(a_new_run_has_no_evaluation_loss_yet),
        cmocka_unit_test(a_bar_that_is_seen_seldom_keeps_its_epochs),
        cmocka_unit_test(the_first_lines_to_arrive_after_a_backlog_take_their_time),
        cmocka_unit_test(recent_figures_follow_a_change_and_the_whole_log_does_not),
        cmocka_unit_test(buffered_output_is_timed_from_burst_to_burst),
        cmocka_unit_test(stamps_are_local_and_take_their_year_from_the_file),
        cmocka_unit_test(an_unfinished_line_counts_only_as_a_whole_frame),
        cmocka_unit_test(a_skip_is_no_gap_and_loses_no_epoch_unnoticed),
        cmocka_unit_test(a_server_is_judged_by_its_time_with_requests),
        cmocka_unit_test(a_value_cut_at_the_limit_is_not_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
