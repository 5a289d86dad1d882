// A hook fires once an episode, for each job.
#include "../../src/live/hooks.h"
#include "base/file.h"
#include "story.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Story story;
    Shared shared;
    Http *http;
    Hooks *hooks;
    HookChoice choice;
    char log[32], command[96];
} Rig;

static void begin(Rig *rig, FindingId id) {
    *rig = (Rig){.story = story_begin(1, 2), .http = http_new(), .log = "/tmp/tputop-test-XXXXXX"};
    close(mkstemp(rig->log));
    TEXT_FORMAT(rig->command, "printf '%%s ' \"$TPUTOP_PID\" >>%s", rig->log);
    rig->choice = (HookChoice){.id = id, .action = rig->command};
    shared_init(&rig->shared, &rig->story.model->settings);
    rig->hooks = hooks_new(&(Plan){.hooks = &rig->choice, .hook_count = 1}, &rig->shared, rig->http);
    Host *host = rig->story.host;
    host->jobs_listed = true;
    RESIZE(host->jobs, host->job_count, 2);
}

static void start_job(Rig *rig, int device, int pid) {
    rig->story.host->jobs[device] = (Job){.id = pid, .pid = pid};
    rig->story.host->devices[device].job = pid;
}

// NaN stands for a job that gives no metrics.
static void hold(Rig *rig, int seconds, double first, double second) {
    story_set(&rig->story, FIGURE_DUTY, 0, first);
    story_set(&rig->story, FIGURE_DUTY, 1, second);
    for (; seconds; seconds--) {
        story_hold(&rig->story, 1);
        hooks_check(rig->hooks, rig->story.model);
    }
    hooks_wait(rig->hooks, SECOND_MS);
}

static void end_with(Rig *rig, const char *pids) {
    char log[256];
    assert_true(file_read_short(rig->log, log, sizeof log));
    assert_string_equal(log, pids);
    unlink(rig->log);
    http_free(rig->http);
    hooks_free(rig->hooks);
    shared_free(&rig->shared);
    story_end(&rig->story);
}

static void it_fires_once_however_long_the_finding_holds_and_again_after_a_rest(void **state) {
    (void)state;
    Rig rig;
    begin(&rig, FINDING_NO_METRICS);
    start_job(&rig, 0, 11);
    start_job(&rig, 1, 22);
    hold(&rig, 1000, NAN, 100);
    hold(&rig, 200, 100, 100);
    hold(&rig, 10, NAN, 100);
    hold(&rig, 400, 100, 100);
    hold(&rig, 10, NAN, 100);
    end_with(&rig, "11 11 ");
}

static void each_job_is_heard_of_but_not_each_turn_of_a_restart_loop(void **state) {
    (void)state;
    Rig rig;
    begin(&rig, FINDING_NO_METRICS);
    start_job(&rig, 0, 11);
    for (int pid = 20; pid < 24; pid++) {
        start_job(&rig, 1, pid);
        hold(&rig, 10, 100, NAN);
    }
    hold(&rig, 10, NAN, NAN);
    end_with(&rig, "20 11 ");
}

static void a_command_hears_of_every_end(void **state) {
    (void)state;
    Rig rig;
    begin(&rig, FINDING_JOB_ENDED);
    start_job(&rig, 0, 11);
    for (int pid = 20; pid < 24; pid++) {
        start_job(&rig, 1, pid);
        hold(&rig, 5, 100, 100);
    }
    end_with(&rig, "20 21 22 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fires_once_however_long_the_finding_holds_and_again_after_a_rest),
        cmocka_unit_test(each_job_is_heard_of_but_not_each_turn_of_a_restart_loop),
        cmocka_unit_test(a_command_hears_of_every_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
