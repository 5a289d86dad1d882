// How a job ended, by its status, its log and its last step.
#include "model/outcome.h"
#include "training.h"

#include <signal.h>

#define NO_STATUS (-1)

typedef struct {
    const char *name;
    Outcome expected;
    double step, total;
    int steps_a_line;
    int status; // of the wrapped command
    Launch launch;
    EventKind ending, last_event;
    int signal;
} Ending;

static const Ending ENDINGS[] = {
    {"all steps", OUTCOME_FINISHED, 120, 120, 1, .status = NO_STATUS},
    {"all steps, from 0", OUTCOME_FINISHED, 119, 120, 1, .status = NO_STATUS},
    {"killed in silence", OUTCOME_LIKELY_FAILED, 94, 120, 1, .status = NO_STATUS},
    {"within a line of its total", OUTCOME_ENDED, 1000, 1050, 100, .status = NO_STATUS},
    {"no total", OUTCOME_ENDED, 94, NAN, 1, .status = NO_STATUS},
    {"stopped early after an evaluation", OUTCOME_ENDED_EARLY, 94, 120, 1, NO_STATUS, .last_event = EVENT_EVAL},
    {"killed for memory", OUTCOME_LIKELY_FAILED, 94, NAN, 1, NO_STATUS, .last_event = EVENT_OOM_KILL},
    {"a crash in the last save", OUTCOME_FAILED, 120, 120, 1, NO_STATUS, .ending = EVENT_ERROR},
    {"Killed", OUTCOME_FAILED, 94, NAN, 1, NO_STATUS, .ending = EVENT_TERMINATED, .signal = SIGKILL},
    {"Ctrl-C", OUTCOME_INTERRUPTED, 94, 120, 1, NO_STATUS, .ending = EVENT_TERMINATED, .signal = SIGINT},
    {"Ctrl-C, wrapped", OUTCOME_INTERRUPTED, 94, 120, 1, 130, LAUNCH_DIRECT, .ending = EVENT_TERMINATED},
    {"its own 0 after an early stop", OUTCOME_FINISHED, 94, 120, 1, 0, .launch = LAUNCH_DIRECT},
    {"its own 0 after a caught error", OUTCOME_FINISHED, 94, 120, 1, 0, LAUNCH_DIRECT, .ending = EVENT_ERROR},
    {"its own 1 after all steps", OUTCOME_FAILED, 120, 120, 1, 1, .launch = LAUNCH_DIRECT},
    {"its own 137", OUTCOME_FAILED, 94, NAN, 1, 137, .launch = LAUNCH_DIRECT},
    {"tee's 0 after a crash", OUTCOME_FAILED, 94, NAN, 1, 0, LAUNCH_SHELL, .ending = EVENT_ERROR},
    {"tee's 0 after a kill", OUTCOME_LIKELY_FAILED, 94, 120, 1, 0, .launch = LAUNCH_SHELL},
    {"tee's 0 after Ctrl-C", OUTCOME_INTERRUPTED, 94, 120, 1, 0, LAUNCH_SHELL, .ending = EVENT_TERMINATED},
    {"tee's 0 after all steps", OUTCOME_FINISHED, 120, 120, 1, 0, .launch = LAUNCH_SHELL},
    {"tee's 0 within a line of its total", OUTCOME_FINISHED, 900, 1000, 100, 0, .launch = LAUNCH_SHELL},
    {"tee's 0 and no total", OUTCOME_ENDED, 94, NAN, 1, 0, .launch = LAUNCH_SHELL},
    {"tee's 0 after an early stop", OUTCOME_ENDED_EARLY, 94, 120, 1, 0, LAUNCH_SHELL, .last_event = EVENT_EVAL},
    {"a launcher's 0 after an early stop", OUTCOME_FINISHED, 94, 120, 1, 0, .launch = LAUNCH_UNKNOWN},
    {"a launcher's 0 after a crash", OUTCOME_FAILED, 94, 120, 1, 0, LAUNCH_UNKNOWN, .ending = EVENT_ERROR},
};

static void end_command(Story *story, int status) {
    story->sample.command_s = value_of(30);
    story->sample.command_status = value_of(status);
    story_hold(story, 1);
}

static void each_ending_has_one_outcome_and_fails_only_then(void **unused) {
    (void)unused;
    for (const Ending *ending = ENDINGS; ending < ENDINGS + COUNT_OF(ENDINGS); ending++) {
        Story story = logged_job(4);
        Job *job = story.host->jobs;
        job->wrapped = ending->status != NO_STATUS;
        job->launch = ending->launch;
        train(&story, 20, 1);
        state(&story, JOB_STEP, ending->step);
        state(&story, JOB_TOTAL_STEPS, ending->total);
        state(&story, JOB_STEPS_A_LINE, ending->steps_a_line);
        if (ending->last_event)
            happen(&story, ending->last_event, NAN);
        say_last(&story, ending->ending);
        job->log.signal = ending->signal;
        end(&story);
        // The process has given up its chips, and exits a little later.
        story_hold(&story, 2);
        if (ending->status != NO_STATUS)
            end_command(&story, ending->status);
        if (story.model->jobs->record.outcome != ending->expected)
            fail_msg("%s: %s", ending->name, outcome_title(story.model->jobs->record.outcome));
        assert_int_equal(story_episodes(&story, FINDING_JOB_FAILED), outcome_is_failure(ending->expected));
        const Finding *failed = story_finding(&story, FINDING_JOB_FAILED);
        assert_int_equal(failed && failed->confirmed, ending->expected == OUTCOME_FAILED);
        bool went_wrong = outcome_is_failure(ending->expected) || ending->expected == OUTCOME_INTERRUPTED;
        assert_int_equal(story.model->totals.failed_commands, went_wrong && ending->status != NO_STATUS);
        story_end(&story);
    }
}

static void a_script_that_fails_after_its_job_has_finished_does_not_fail_that_job(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    story.host->jobs->wrapped = true;
    story.host->jobs->launch = LAUNCH_SHELL;
    train(&story, 20, 1);
    state(&story, JOB_TOTAL_STEPS, figure_of(&story, JOB_STEP));
    end(&story);
    story_hold(&story, 30);
    end_command(&story, 1);
    assert_int_equal(story.model->jobs->record.outcome, OUTCOME_FINISHED);
    assert_string_equal(story_finding(&story, FINDING_JOB_FAILED)->summary,
                        "Failed: the command ended with status 1 after 30s");
    story_end(&story);
}

static void a_command_that_is_no_job_fails_by_its_status(void **unused) {
    (void)unused;
    static const int statuses[] = {0, 1, 130, 143}, failures[] = {0, 1, 0, 1};
    for (int i = 0; i < COUNT_OF(statuses); i++) {
        Story story = logged_job(4);
        train(&story, 20, 1);
        end_command(&story, statuses[i]);
        assert_int_equal(story_episodes(&story, FINDING_JOB_FAILED), failures[i]);
        assert_int_equal(story.model->jobs->record.outcome, OUTCOME_RUNNING);
        story_end(&story);
    }
}

static void a_job_left_in_the_background_does_not_end_with_its_script(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    story.host->jobs->wrapped = true;
    train(&story, 20, 1);
    story.host->jobs->launch = LAUNCH_BACKGROUND;
    end_command(&story, 0);
    assert_int_equal(story.model->jobs->record.outcome, OUTCOME_RUNNING);
    story_end(&story);
}

static void a_dying_process_that_is_seen_once_more_is_no_new_job(void **unused) {
    (void)unused;
    Story story = logged_job(1);
    story.host->jobs->wrapped = true;
    train(&story, 20, 1);
    *APPEND(story.host->jobs, story.host->job_count) = (Job){.id = 77, .pid = STORY_PID, .wrapped = true};
    story.host->devices->job = story.host->processes->job = 77;
    end_command(&story, 1);
    assert_int_equal(story.model->job_serials, 1);
    assert_int_equal(story.model->jobs->record.outcome, OUTCOME_FAILED);
    story_end(&story);
}

static void a_dying_process_that_is_listed_only_anew_keeps_its_steps(void **unused) {
    (void)unused;
    Story story = logged_job(1);
    story.host->jobs->log.output = OUTPUT_FILE;
    state(&story, JOB_TOTAL_STEPS, 120);
    train(&story, 20, 1);
    *story.host->jobs = (Job){.id = 77, .pid = STORY_PID};
    story.host->devices->job = story.host->processes->job = 77;
    story_hold(&story, 1);
    end(&story);
    assert_int_equal(story.model->job_serials, 1);
    assert_near(figure_of(&story, JOB_STEP), 20, 0);
    assert_int_equal(story.model->jobs->record.outcome, OUTCOME_LIKELY_FAILED);
    story_end(&story);
}

static void the_time_that_its_log_takes_to_drain_is_no_part_of_a_run(void **unused) {
    (void)unused;
    Story story = logged_job(4);
    train(&story, 5, 1);
    let_go(&story);
    story_hold(&story, 2);
    story.host->job_count = 0;
    story_hold(&story, 1);
    assert_near(story.model->jobs->record.run_s, 5, 0);
    assert_near(story.model->jobs->record.totals.covered_s, 5, 0);
    story_end(&story);
}

// A recording marks a host whose sample has not changed, and a live run need not.
static void a_run_is_as_long_whether_or_not_its_samples_are_marked_unchanged(void **unused) {
    (void)unused;
    for (int marked = 0; marked <= 1; marked++) {
        Story story = logged_job(4);
        train(&story, 5, 1);
        story_hold(&story, 1);
        story.host->unchanged = marked;
        story_hold(&story, 2);
        story.host->unchanged = false;
        end(&story);
        assert_near(story.model->jobs->record.run_s, 8, 0);
        story_end(&story);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_ending_has_one_outcome_and_fails_only_then),
        cmocka_unit_test(a_command_that_is_no_job_fails_by_its_status),
        cmocka_unit_test(a_job_left_in_the_background_does_not_end_with_its_script),
        cmocka_unit_test(a_dying_process_that_is_seen_once_more_is_no_new_job),
        cmocka_unit_test(a_dying_process_that_is_listed_only_anew_keeps_its_steps),
        cmocka_unit_test(a_script_that_fails_after_its_job_has_finished_does_not_fail_that_job),
        cmocka_unit_test(the_time_that_its_log_takes_to_drain_is_no_part_of_a_run),
        cmocka_unit_test(a_run_is_as_long_whether_or_not_its_samples_are_marked_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
