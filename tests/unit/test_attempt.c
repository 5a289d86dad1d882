// The workers of a pod, each with a job of its own, and the one attempt above them.
#include "story.h"

#define WORKERS 4

static Job *job_on(Story *story, int worker) {
    return story->sample.hosts[worker].jobs;
}

static void start_job(Story *story, int worker, int pid) {
    Host *host = &story->sample.hosts[worker];
    RESIZE(host->jobs, host->job_count, 1);
    *host->jobs = (Job){.id = pid, .pid = pid, .name = "python3"};
    *host->processes = (Process){.pid = pid, .job = pid, .cpu_pct = value_of(150), .loader_cpu_pct = value_of(0)};
    for (int d = 0; d < host->device_count; d++)
        host->devices[d].job = pid;
}

// Four workers with four v5e chips each, at $1.20 a chip-hour.
static Story running_pod(void) {
    Story story = story_begin(WORKERS, 4);
    for (int h = 0; h < WORKERS; h++) {
        Host *host = &story.sample.hosts[h];
        host->jobs_listed = true;
        host->slice_worker = true;
        host->slice_size = WORKERS;
        *APPEND(host->sources, host->source_count) = (Source){.kind = SOURCE_REMOTE, .health = HEALTH_OK};
        start_job(&story, h, 100 + h);
    }
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    return story;
}

static void print_step(Story *story, int worker, double step) {
    Value *figures = job_on(story, worker)->figures;
    figures[JOB_STEP] = value_of(step);
    figures[JOB_TOTAL_STEPS] = value_of(3700);
    figures[JOB_STEP_TIME] = value_of(1);
    figures[JOB_LOSS] = value_of(2.5);
    figures[JOB_DEVICE_TOKEN_RATE] = value_of(1000);
    figures[JOB_LOGGED_AT] = value_of((double)story->sample.wall_ms / 1000);
}

static void train(Story *story, int worker, int from_step, int to_step) {
    for (int step = from_step; step <= to_step; step++) {
        print_step(story, worker, step);
        story_hold(story, 1);
    }
}

static void set_link(Story *story, int worker, Health health) {
    Host *host = &story->sample.hosts[worker];
    host->sources[1].health = health;
    host->job_count = health == HEALTH_OK;
}

static double attempt_figure(const Story *story, JobFigure figure) {
    return value_or_nan(summary_attempt(story->model)->record.job.figures[figure]);
}

static int count_events(const Story *story, EventKind kind) {
    int count = 0;
    for (int i = 0; i < story->model->past_events.count; i++)
        count += story->model->past_events.items[i].kind == kind;
    return count;
}

static void tell(Story *story, int worker, EventKind kind, double step) {
    Host *host = &story->sample.hosts[worker];
    *APPEND(host->events, host->event_count) =
        (Event){.kind = kind, .job = host->jobs->id, .age_s = value_of(0), .step = value_of(step)};
    story_hold(story, 1);
    host->event_count = 0;
}

static void progress_comes_from_whichever_worker_prints_it(void **unused) {
    (void)unused;
    Story story = running_pod();
    job_on(&story, 0)->figures[JOB_STEP] = value_of(9000);
    job_on(&story, 0)->figures[JOB_GUESSED] = value_of(1);
    print_step(&story, 1, 40);
    train(&story, 2, 91, 100);
    assert_int_equal(story.model->job_count, 1);
    assert_near(attempt_figure(&story, JOB_STEP), 100, 0);
    assert_near(attempt_figure(&story, JOB_TOKEN_RATE), 16000, 0);
    assert_near(attempt_figure(&story, JOB_COST_TO_FINISH), 16 * 1.2, 1e-9);
    assert_near(attempt_figure(&story, JOB_CPU), 6, 0);
    const Job *own = &story.model->tracks[1].worker.job;
    assert_int_equal(own->pid, 101);
    assert_near(own->figures[JOB_STEP].number, 40, 0);
    assert_false(value_good(own->figures[JOB_COST_TO_FINISH]));
    story_end(&story);
}

static void some_workers_of_a_slice_give_no_figure_of_the_whole(void **unused) {
    (void)unused;
    Story story = running_pod();
    story.host->slice_size = 2 * WORKERS;
    train(&story, 0, 1, 10);
    assert_true(summary_part_of_slice(story.model));
    assert_true(isnan(attempt_figure(&story, JOB_TOKEN_RATE)));
    assert_true(isnan(attempt_figure(&story, JOB_COST_TO_FINISH)));
    story_end(&story);
}

static void an_event_that_every_worker_tells_of_counts_once(void **unused) {
    (void)unused;
    Story story = running_pod();
    for (int save = 1; save <= 3; save++) {
        tell(&story, 0, EVENT_SAVE, 100 * save);
        tell(&story, 1, EVENT_SAVE, NAN);
        story_hold(&story, 60);
        tell(&story, 2, EVENT_SAVE, 100 * save);
    }
    assert_int_equal(count_events(&story, EVENT_SAVE), 3);
    tell(&story, 3, EVENT_SAVE, 400);
    assert_int_equal(count_events(&story, EVENT_SAVE), 4);
    story_end(&story);
}

static void workers_that_are_out_of_sight_have_not_ended_or_hung(void **unused) {
    (void)unused;
    Story story = running_pod();
    train(&story, 0, 1, 100);
    for (int h = 0; h < WORKERS; h++)
        set_link(&story, h, HEALTH_TIMEOUT);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, NAN);
    story_hold(&story, 900);
    assert_int_equal(story.model->tracks[0].worker.state, WORKER_UNSEEN);
    for (int h = 0; h < WORKERS; h++)
        set_link(&story, h, HEALTH_OK);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    train(&story, 0, 1001, 1010);
    assert_int_equal(story.model->job_serials, 1);
    assert_int_equal(story.raised, 0);
    // The time out of sight is no gap in the log, which would make a later hang seem usual.
    story_hold(&story, 90);
    assert_non_null(story_finding(&story, FINDING_NO_PROGRESS));
    story_end(&story);
}

static void an_attempt_ends_with_its_last_worker_and_keeps_the_first_error(void **unused) {
    (void)unused;
    Story story = running_pod();
    train(&story, 0, 1, 10);
    job_on(&story, 2)->log.ending = EVENT_OUT_OF_MEMORY;
    story_hold(&story, 1);
    start_job(&story, 2, 202);
    job_on(&story, 0)->log.ending = EVENT_ERROR;
    set_link(&story, 3, HEALTH_TIMEOUT);
    story_hold(&story, 5);
    assert_int_equal(story.model->job_serials, 1);
    assert_int_equal(story.model->tracks[2].worker.state, WORKER_ENDED);
    start_job(&story, 0, 200);
    start_job(&story, 1, 201);
    story_hold(&story, 1);
    assert_int_equal(story.model->job_count, 2);
    assert_int_equal(story.model->jobs[0].record.outcome, OUTCOME_FAILED);
    assert_int_equal(story.model->jobs[0].record.job.log.ending, EVENT_OUT_OF_MEMORY);
    assert_int_equal(story.model->tracks[2].worker.job.pid, 202);
    assert_true(isnan(attempt_figure(&story, JOB_STEP)));
    story_end(&story);
}

static void raise_error(Story *story, int worker) {
    OutputFacts *log = &job_on(story, worker)->log;
    log->ending = EVENT_ERROR;
    log->ending_wall_s = value_of((double)story->sample.wall_ms / 1000);
    log->failure = (LogFailure){.cause = CAUSE_EXCEPTION, .blame = BLAME_WRITER, .fatal = true, .error = "KeyError"};
}

static void end_job_on(Story *story, int worker) {
    story->sample.hosts[worker].job_count = 0;
}

// Worker 0 alone prints its steps.
static Story training_pod(void) {
    Story story = running_pod();
    for (int h = 0; h < WORKERS; h++)
        job_on(&story, h)->log.output = OUTPUT_FILE;
    train(&story, 0, 1, 30);
    return story;
}

static void assert_blames(const Story *story, int worker, Cause cause) {
    const Finding *finding = story_finding(story, FINDING_WORKER_FAILED);
    assert_non_null(finding);
    assert_int_equal(finding->cause, cause);
    assert_true(finding->workers.count == 1 && worker_set_has(&finding->workers, worker));
    assert_true(isnan(attempt_figure(story, JOB_ETA)));
}

static void an_error_is_blamed_within_seconds_while_the_pod_waits(void **unused) {
    (void)unused;
    Story story = training_pod();
    raise_error(&story, 2);
    story_hold(&story, 8);
    assert_blames(&story, 2, CAUSE_EXCEPTION);
    assert_true(story_advises(story_finding(&story, FINDING_WORKER_FAILED), "End the job on every worker"));
    story_hold(&story, 300);
    for (int h = 0; h < WORKERS; h++)
        end_job_on(&story, h);
    story_hold(&story, 5);
    assert_blames(&story, 2, CAUSE_EXCEPTION);
    assert_int_equal(story_episodes(&story, FINDING_WORKER_FAILED), 1);
    story_end(&story);
}

static void an_error_that_reaches_every_worker_in_turn_blames_none(void **unused) {
    (void)unused;
    Story story = training_pod();
    for (int h = 0; h < WORKERS; h++) {
        raise_error(&story, h);
        story_hold(&story, 2);
    }
    story_hold(&story, 20);
    assert_false(story.raised & BIT(FINDING_WORKER_FAILED));
    assert_int_equal(summary_attempt(story.model)->record.failure.cause, CAUSE_EXCEPTION);
    story_end(&story);
}

static void an_error_that_the_pod_trains_on_past_is_never_blamed(void **unused) {
    (void)unused;
    Story story = training_pod();
    raise_error(&story, 2);
    train(&story, 0, 31, 60);
    assert_false(story.raised & BIT(FINDING_WORKER_FAILED));
    assert_true(attempt_figure(&story, JOB_ETA) > 0);
    end_job_on(&story, 3);
    story_hold(&story, 10);
    assert_blames(&story, 3, CAUSE_VANISHED);
    story_end(&story);
}

static void a_caught_error_is_blamed_only_once_the_pod_has_stopped_for_good(void **unused) {
    (void)unused;
    Story story = training_pod();
    raise_error(&story, 0);
    job_on(&story, 0)->log.failure.fatal = false;
    story_set(&story, FIGURE_MXU, EVERY_DEVICE, 40);
    story_hold(&story, 300);
    assert_false(story.raised & BIT(FINDING_WORKER_FAILED));
    story_set(&story, FIGURE_MXU, EVERY_DEVICE, 0);
    story_hold(&story, 10);
    assert_blames(&story, 0, CAUSE_EXCEPTION);
    story_end(&story);
}

static void a_worker_that_the_kernel_kills_is_blamed_on_memory(void **unused) {
    (void)unused;
    Story story = training_pod();
    tell(&story, 1, EVENT_OOM_KILL, NAN);
    end_job_on(&story, 1);
    story_hold(&story, 10);
    assert_blames(&story, 1, CAUSE_HOST_OUT_OF_MEMORY);
    assert_true(story_finding(&story, FINDING_WORKER_FAILED)->confirmed);
    story_end(&story);
}

static void a_worker_out_of_sight_is_blamed_only_once_the_others_miss_it(void **unused) {
    (void)unused;
    Story story = training_pod();
    set_link(&story, 3, HEALTH_TIMEOUT);
    story_hold(&story, 200);
    assert_false(story.raised & BIT(FINDING_WORKER_FAILED));
    job_on(&story, 1)->log.ending = EVENT_ERROR;
    job_on(&story, 1)->log.failure = (LogFailure){
        .cause = CAUSE_VANISHED, .blame = BLAME_OTHER, .fatal = true, .naming = NAMING_HEARTBEAT, .named = "3"};
    story_hold(&story, 8);
    assert_blames(&story, 3, CAUSE_VANISHED);
    story_end(&story);
}

static void workers_that_finish_one_by_one_have_not_failed(void **unused) {
    (void)unused;
    Story story = training_pod();
    train(&story, 0, 3700, 3700);
    for (int h = WORKERS - 1; h >= 0; h--) {
        end_job_on(&story, h);
        story_hold(&story, 30);
    }
    assert_false(story.raised & (BIT(FINDING_WORKER_FAILED) | BIT(FINDING_JOB_FAILED)));
    story_end(&story);
}

static void a_worker_with_no_job_is_blamed_once_the_others_wait_for_it(void **unused) {
    (void)unused;
    Story story = running_pod();
    end_job_on(&story, 1);
    story_hold(&story, 60);
    assert_false(story.raised & BIT(FINDING_WORKER_FAILED));
    for (int h = 0; h < WORKERS; h++)
        job_on(&story, h)->log.failure = (LogFailure){.cause = CAUSE_NEVER_STARTED, .blame = BLAME_OTHER};
    story_hold(&story, 8);
    assert_blames(&story, 1, CAUSE_NEVER_STARTED);
    story_end(&story);
}

static void what_happens_out_of_sight_is_not_timed(void **unused) {
    (void)unused;
    Story story = running_pod();
    for (int h = 0; h < WORKERS; h++)
        set_link(&story, h, HEALTH_WAITING);
    story_hold(&story, 5);
    for (int h = 0; h < WORKERS; h++)
        set_link(&story, h, HEALTH_OK);
    story_hold(&story, 100);
    assert_int_equal(count_events(&story, EVENT_START), 0);

    for (int h = 0; h < WORKERS; h++)
        set_link(&story, h, HEALTH_TIMEOUT);
    story_hold(&story, 200);
    for (int h = 0; h < WORKERS; h++)
        story.sample.hosts[h].sources[1].health = HEALTH_OK;
    story_hold(&story, 1);
    const JobRecord *record = &summary_attempt(story.model)->record;
    assert_true(record->ended);
    assert_near(record->run_s, 100, 2);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(progress_comes_from_whichever_worker_prints_it),
        cmocka_unit_test(some_workers_of_a_slice_give_no_figure_of_the_whole),
        cmocka_unit_test(an_event_that_every_worker_tells_of_counts_once),
        cmocka_unit_test(workers_that_are_out_of_sight_have_not_ended_or_hung),
        cmocka_unit_test(an_attempt_ends_with_its_last_worker_and_keeps_the_first_error),
        cmocka_unit_test(an_error_is_blamed_within_seconds_while_the_pod_waits),
        cmocka_unit_test(an_error_that_reaches_every_worker_in_turn_blames_none),
        cmocka_unit_test(an_error_that_the_pod_trains_on_past_is_never_blamed),
        cmocka_unit_test(a_caught_error_is_blamed_only_once_the_pod_has_stopped_for_good),
        cmocka_unit_test(a_worker_that_the_kernel_kills_is_blamed_on_memory),
        cmocka_unit_test(a_worker_out_of_sight_is_blamed_only_once_the_others_miss_it),
        cmocka_unit_test(workers_that_finish_one_by_one_have_not_failed),
        cmocka_unit_test(a_worker_with_no_job_is_blamed_once_the_others_wait_for_it),
        cmocka_unit_test(what_happens_out_of_sight_is_not_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
