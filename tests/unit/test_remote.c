// What is seen of a remote worker across its connections, and how its clocks are followed.
#include "../../src/source/remote/scope.h"
#include "../../src/source/remote/sight.h"
#include "base/clock.h"
#include "story.h"

#define START_MS CLOCK_ORIGIN_MS

// A worker's first sample, on a wall clock that is right, with one job that holds its one device.
static Sample first_sample(int id, int pid, double started_wall_s) {
    Sample sample = {.at_ms = START_MS, .wall_ms = clock_wall_ms()};
    sample_resize(&sample, 1);
    Host *host = sample.hosts;
    *APPEND(host->jobs, host->job_count) = (Job){.id = id, .pid = pid, .started_wall_s = value_of(started_wall_s)};
    *APPEND(host->devices, host->device_count) = (Device){.job = id, .pid = pid};
    return sample;
}

static void add_save(Sample *sample, double age_s, double step) {
    Host *host = sample->hosts;
    *APPEND(host->events, host->event_count) =
        (Event){.kind = EVENT_SAVE, .job = host->jobs->id, .age_s = value_of(age_s), .step = value_of(step)};
}

// The sample arrives over a new connection, and is freed.
static void connect_at(WorkerSight *sight, Sample sample, int64_t now_ms) {
    sight_begin_connection(sight);
    clocks_observe(&sight->clocks, &sample, now_ms);
    sight_take(sight, &sample, now_ms);
    sample_free(&sample);
}

static void a_job_keeps_its_id_and_tells_no_event_twice(void **unused) {
    (void)unused;
    WorkerSight sight = {0};
    Sample before = first_sample(3, 70, 1000);
    before.hosts->jobs->figures[JOB_STEP] = value_of(150);
    add_save(&before, 50, 100);
    connect_at(&sight, before, START_MS);
    int changes = sight.host.job;

    Sample after = first_sample(1, 70, 1001);
    add_save(&after, 150, 100);
    add_save(&after, NAN, 100);
    add_save(&after, 40, 200);
    add_save(&after, NAN, 300);
    connect_at(&sight, after, START_MS + 100 * SECOND_MS);
    assert_int_equal(sight.host.jobs->id, 3);
    assert_int_equal(sight.host.devices->job, 3);
    assert_int_equal(sight.host.job, changes);
    assert_int_equal(sight_own_id(&sight, 3), 1);

    Host host = {0};
    sight_give_news(&sight, &host, START_MS + 102 * SECOND_MS);
    assert_int_equal(host.event_count, 3);
    assert_near(host.events[0].age_s.number, 152, 0);
    assert_near(host.events[1].age_s.number, 42, 0);
    assert_near(host.events[2].step.number, 300, 0);
    host_free(&host);
    sight_free(&sight);
}

static void after_a_reboot_the_same_pid_is_another_job(void **unused) {
    (void)unused;
    WorkerSight sight = {0};
    connect_at(&sight, first_sample(1, 70, 1000), START_MS);
    int changes = sight.host.job;
    connect_at(&sight, first_sample(1, 70, 9000), START_MS + 100 * SECOND_MS);
    assert_int_equal(sight.host.jobs->id, 2);
    assert_int_equal(sight_own_id(&sight, 2), 1);
    assert_int_not_equal(sight.host.job, changes);
    sight_free(&sight);
}

static void a_job_that_is_found_late_has_not_ended(void **unused) {
    (void)unused;
    WorkerSight sight = {0};
    connect_at(&sight, first_sample(3, 70, 1000), START_MS);
    Sample empty = first_sample(0, 0, NAN);
    empty.hosts->job_count = 0;
    connect_at(&sight, empty, START_MS + MINUTE_MS);
    assert_true(sight_awaits_jobs(&sight));

    Sample found = first_sample(1, 70, 1000);
    found.at_ms += SECOND_MS;
    sight_take(&sight, &found, START_MS + MINUTE_MS + SECOND_MS);
    assert_false(sight_awaits_jobs(&sight));
    assert_int_equal(sight.host.jobs->id, 3);
    sample_free(&found);
    sight_free(&sight);
}

static void a_late_sample_is_old_and_drift_is_followed(void **unused) {
    (void)unused;
    WorkerClocks clocks = {0};
    Sample sample = {.at_ms = 5000, .wall_ms = clock_wall_ms()};
    clocks_observe(&clocks, &sample, START_MS);
    sample.at_ms += SECOND_MS;
    clocks_observe(&clocks, &sample, START_MS + 20 * SECOND_MS);
    assert_int_equal(sample.at_ms + clocks.shift_ms, START_MS + SECOND_MS);

    // The worker's clock loses 100 parts in a million, which is 8.6 s in a day.
    for (int64_t passed_ms = MINUTE_MS; passed_ms <= DAY_MS; passed_ms += 5 * SECOND_MS) {
        sample.at_ms = 5000 + passed_ms - passed_ms / 10000;
        clocks_observe(&clocks, &sample, START_MS + passed_ms);
    }
    assert_near((double)(sample.at_ms + clocks.shift_ms), (double)(START_MS + DAY_MS), 600);
}

static void workers_of_two_slices_or_of_a_sweep_are_no_pod(void **unused) {
    (void)unused;
    Story story = story_begin(2, 4);
    Host *hosts = story.sample.hosts;
    for (int h = 0; h < 2; h++) {
        hosts[h].slice_worker = true;
        hosts[h].slice_size = 2;
        hosts[h].worker = value_of(h);
    }
    assert_false(scope_hosts_are_unrelated(&story.sample));
    hosts[1].worker = value_of(0);
    assert_true(scope_hosts_are_unrelated(&story.sample));
    story_end(&story);

    Sample sample = first_sample(1, 70, 1000);
    assert_true(scope_host_stands_alone(sample.hosts, false));
    assert_false(scope_host_stands_alone(sample.hosts, true));
    sample.hosts->jobs->figures[JOB_DEVICES] = value_of(1);
    assert_true(scope_host_stands_alone(sample.hosts, true));
    sample_free(&sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_keeps_its_id_and_tells_no_event_twice),
        cmocka_unit_test(after_a_reboot_the_same_pid_is_another_job),
        cmocka_unit_test(a_job_that_is_found_late_has_not_ended),
        cmocka_unit_test(a_late_sample_is_old_and_drift_is_followed),
        cmocka_unit_test(workers_of_two_slices_or_of_a_sweep_are_no_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
