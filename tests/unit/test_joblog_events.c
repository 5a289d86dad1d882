// Events in a job's output, and the failure that it ends in.
#include "job_logs.h"
#include "story.h"

#include "base/units.h"

#include <signal.h>
#include <string.h>

#define TRACEBACK "Traceback (most recent call last):\n  File \"train.py\", line 9, in <module>\n"
#define BUFFER_ERROR                                                                                                   \
    "Error allocating device buffer: Attempting to allocate 337.50M. That was not possible. There are 1.25G free.\n"
#define VMEM_ERROR "Ran out of memory in memory space vmem. Used 67.5M of 64.00M vmem.\n"

static JobLog *log_read;

static const LogFacts *facts_of(const char *text) {
    joblog_free(log_read);
    log_read = joblog_new(NULL);
    joblog_feed(log_read, 0, text, strlen(text), 0);
    return joblog_facts(log_read);
}

static void feed(int stream, const char *text) {
    joblog_feed(log_read, stream, text, strlen(text), 0);
}

static EventKind ending_of(const char *text) {
    const LogEvent *ending = facts_of(text)->ending;
    return ending ? ending->kind : EVENT_UNKNOWN;
}

static void a_log_can_say_that_training_is_over(void **state) {
    (void)state;
    static const struct {
        const char *line;
        bool done;
    } cases[] = {
        {"Training complete.", true},
        {"=== Training finished in 3h ===", true},
        {"GRPO Training Completed Successfully!", true},
        {"Finished Training", true},
        {"Epoch 3: early stopping", true},
        {"Early stopping: the validation loss has not improved", true},
        {"`Trainer.fit` stopped: `max_epochs=4` reached.", true},
        {"Finished training epoch 3", false},
        {"Epoch 3 training complete", false},
        {"Early stopping counter: 1 out of 5", false},
        {"Early stopping: 1/5", false},
        {"Training complete.\nstep 4 loss=2.2", false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const LogFacts *facts = facts_of("step 1 loss=2.5\nstep 2 loss=2.4\nstep 3 loss=2.3\n");
        feed(0, cases[i].line);
        feed(0, "\n");
        if (facts->done != cases[i].done)
            fail_msg("%s", cases[i].line);
    }
    assert_false(facts_of("early stopping: True\n")->done);
}

static void out_of_memory_gives_what_was_asked_and_what_there_was(void **state) {
    (void)state;
    const LogFacts *facts =
        facts_of(TRACEBACK BUFFER_ERROR TRACEBACK BUFFER_ERROR TRACEBACK "RuntimeError: engine failed\n");
    assert_int_equal(facts->counts[EVENT_OUT_OF_MEMORY], 1);
    assert_int_equal(facts->ending->kind, EVENT_OUT_OF_MEMORY);
    assert_near(facts->ending->asked_bytes, 337.5 * MIB, 0);
    assert_near(facts->ending->available_bytes, 1280.0 * MIB, 0);
    facts =
        facts_of("RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm. Used 45.5G of 31.25G hbm. Exceeded hbm\n");
    assert_near(facts->ending->asked_bytes, 45.5 * 1024 * MIB, 0);
    assert_near(facts->ending->available_bytes, 31.25 * 1024 * MIB, 0);
    facts = facts_of("Ran out of memory in memory space vmem for %x. Scoped allocation with size 22.50M and limit "
                     "16.00M exceeded\n");
    assert_int_equal(facts->ending->kind, EVENT_VMEM_OUT_OF_MEMORY);
    assert_near(facts->ending->available_bytes, 16.0 * MIB, 0);
    facts = facts_of(
        "Allocation (size=3000) would exceed memory (size=2000) :: #allocation7 [shape = 'f32[8]', space=hbm]\n");
    assert_int_equal(facts->ending->kind, EVENT_OUT_OF_MEMORY);
    assert_near(facts->ending->asked_bytes, 3000, 0);
}

static void a_failure_that_the_job_survives_is_not_its_ending(void **state) {
    (void)state;
    assert_int_equal(ending_of("step 1 loss 2.0\n" TRACEBACK), EVENT_ERROR);
    assert_int_equal(ending_of(TRACEBACK VMEM_ERROR TWO_STEPS "step 3 loss 2.0\n"), EVENT_UNKNOWN);
    assert_int_equal(ending_of("Exception ignored in: <function f>\n" TRACEBACK), EVENT_UNKNOWN);
    // tqdm draws its bar once more as the job dies.
    assert_int_equal(ending_of("9%| | 9/99 [00:09<01:30, 1.00it/s]\n" TRACEBACK "9%| | 9/99 [00:12<02:00, 1.33s/it]\n"),
                     EVENT_ERROR);
    const LogFacts *facts = facts_of(VMEM_ERROR);
    for (int i = 0; i < 2000; i++)
        feed(1, "another stream\n");
    assert_non_null(facts->ending);
    for (int i = 0; i < 2000; i++)
        feed(0, "tuning\n");
    assert_null(facts->ending);
}

static void why_it_did_not_start_or_was_stopped(void **state) {
    (void)state;
    const char *in_use =
        "ABORTED: The TPU is already in use by process with pid 4023. Not attempting to load libtpu.so\n";
    assert_int_equal(facts_of(in_use)->ending->holder_pid, 4023);
    feed(0, "WARNING:absl:No GPU/TPU found, falling back to CPU.\n");
    assert_int_equal(joblog_facts(log_read)->counts[EVENT_ON_CPU], 1);
    assert_null(joblog_facts(log_read)->ending);
    assert_int_equal(ending_of("open(/dev/vfio/4): Device or resource busy\n"), EVENT_TPU_IN_USE);
    assert_int_equal(ending_of("rm: /mnt: Device or resource busy\nport already in use by nginx\nkilled 3 workers\n"),
                     EVENT_UNKNOWN);
    assert_int_equal(facts_of("aten::nonzero is not lowered, falling back to CPU\n")->counts[EVENT_ON_CPU], 0);
    assert_int_equal(facts_of("*** SIGTERM received by PID 46 (TID 46) ***\n" TRACEBACK)->ending->signal, SIGTERM);
    assert_int_equal(facts_of(TRACEBACK "KeyboardInterrupt\n")->ending->signal, SIGINT);
    assert_int_equal(ending_of(TRACEBACK "RuntimeError: Loss is NaN\n"), EVENT_NAN_LOSS);
    assert_int_equal(ending_of("Aborting training due to NaN loss.\n" TRACEBACK), EVENT_NAN_LOSS);
}

static void only_the_training_loss_can_be_nan(void **state) {
    (void)state;
    assert_int_equal(facts_of(job_log_named("MaxText"))->counts[EVENT_NAN_LOSS], 0);
    assert_int_equal(facts_of(TWO_STEPS "step 3 loss 2.0 val_loss nan\nstep 4 loss info\n")->counts[EVENT_NAN_LOSS], 0);
    const LogFacts *facts = facts_of(TWO_STEPS "step 3 loss: nanI0000 00:00:17.7 x\nstep 4 loss -inf\n");
    assert_int_equal(facts->counts[EVENT_NAN_LOSS], 1);
    assert_null(facts->ending);
    assert_true(joblog_progress(log_read, LOG_RECENT).has_loss);
    assert_true(isinf(joblog_progress(log_read, LOG_RECENT).loss));
}

static void a_compilation_counts_once_and_is_late_by_its_stamp(void **state) {
    (void)state;
    const LogFacts *facts = facts_of("2026-03-02 10:05:00 completed step: 1, seconds: 1.0, loss: 2.0\n");
    feed(1, "I0302 10:04:00.000000 7 base.cc:1] END_TO_END stage duration: 1m28.5s\n");
    assert_near(facts->last[EVENT_COMPILE].seconds, 88.5, 1e-9);
    feed(1, "I0302 10:06:00.000000 7 base.cc:1] END_TO_END stage duration: 250ms\n");
    feed(0, "Finished XLA compilation of jit(f) in 0.3 sec\nCompilation Analysis: Compilation Cause\n");
    assert_int_equal(facts->counts[EVENT_COMPILE], 2);
    assert_near(facts->last[EVENT_COMPILE].seconds, 0.25, 1e-9);
    assert_true(facts->last[EVENT_COMPILE].after_steps);
    assert_near(facts_of("Finished XLA compilation of jit(log in) in 110.5 sec\n")->last[EVENT_COMPILE].seconds, 110.5,
                0);
    assert_int_equal(facts_of("Execution Analysis: Execution Cause\n")->counts[EVENT_COMPILE], 0);
}

static void a_save_or_an_evaluation_counts_once_between_steps(void **state) {
    (void)state;
    const LogFacts *facts = facts_of(job_log_named("MaxText"));
    assert_int_equal(facts->counts[EVENT_EVAL], 1);
    assert_near(facts->last[EVENT_EVAL].elapsed_s, 8, 1e-6);
    facts = facts_of(TWO_STEPS "step 3 loss 2.0\nSaving checkpoint at step 3\nSaved checkpoint at /x\n"
                               "step 4 loss 1.0\nSaving checkpoint at step 4\n");
    assert_int_equal(facts->counts[EVENT_SAVE], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_can_say_that_training_is_over),
        cmocka_unit_test(out_of_memory_gives_what_was_asked_and_what_there_was),
        cmocka_unit_test(a_failure_that_the_job_survives_is_not_its_ending),
        cmocka_unit_test(why_it_did_not_start_or_was_stopped),
        cmocka_unit_test(only_the_training_loss_can_be_nan),
        cmocka_unit_test(a_compilation_counts_once_and_is_late_by_its_stamp),
        cmocka_unit_test(a_save_or_an_evaluation_counts_once_between_steps),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    joblog_free(log_read);
    return failed;
}
