// Which workers hold up a pod, and which must not be blamed for it.
#include "story.h"

#include "model/holdup.h"
#include "model/wants.h"

#include <string.h>

#define WORKERS 4
#define ODD 1

static Job *job_on(Story *story, int worker) {
    return story->sample.hosts[worker].jobs;
}

static void train(Story *story, int seconds, double step_s) {
    for (int i = 0; i < seconds; i++) {
        Value *figures = job_on(story, 0)->figures;
        figures[JOB_STEP] = value_of(figures[JOB_STEP].number + 1);
        figures[JOB_STEP_TIME] = value_of(step_s);
        figures[JOB_LOGGED_AT] = value_of((double)story->sample.wall_ms / 1000);
        story_hold(story, 1);
    }
}

static Story running_pod(void) {
    Story story = story_begin(WORKERS, 4);
    for (int h = 0; h < WORKERS; h++) {
        Host *host = &story.sample.hosts[h];
        host->jobs_listed = true;
        host->scan = SCAN_COMPLETE;
        host->slice_worker = true;
        host->slice_size = WORKERS;
        host->worker = value_of(10 + h);
        *APPEND(host->sources, host->source_count) = (Source){.kind = SOURCE_REMOTE, .health = HEALTH_OK};
        RESIZE(host->jobs, host->job_count, 1);
        *host->jobs = (Job){.id = STORY_PID, .pid = STORY_PID, .name = "python3"};
        for (int d = 0; d < host->device_count; d++)
            host->devices[d].job = STORY_PID;
    }
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    train(&story, 100, 1);
    return story;
}

static Story hung_pod(void) {
    Story story = running_pod();
    assert_int_equal(advisor_holdup_wants(story.model), 0);
    story_hold(&story, 70);
    assert_int_equal(advisor_holdup_wants(story.model), WANT_HANG_SIGNS);
    return story;
}

static StackPlace place_of_kind(PlaceKind kind, int looks) {
    static const CodePlace LOADER = {"load_batch", "data.py", 31};
    CodePlace elsewhere = {"main", "train.py", 70 + (int)kind};
    return (StackPlace){.access = STACK_READ,
                        .in_hang = true,
                        .looks = looks,
                        .most = kind == PLACE_HOST ? LOADER : elsewhere,
                        .digest = (int)kind,
                        .kind = kind,
                        .share_pct = 100,
                        .on_host = LOADER,
                        .host_pct = kind == PLACE_HOST ? 100 : 0};
}

static const Finding *look(Story *story, PlaceKind odd, PlaceKind others, int looks) {
    for (int h = 0; h < WORKERS; h++)
        job_on(story, h)->stack = place_of_kind(h == ODD ? odd : others, looks);
    story_hold(story, 5);
    return story_finding(story, FINDING_WORKER_STUCK);
}

static void a_blocked_loader_is_likely_at_one_look_and_confirmed_at_two(void **unused) {
    (void)unused;
    Story story = hung_pod();
    const Finding *stuck = look(&story, PLACE_HOST, PLACE_UNKNOWN, 1);
    assert_false(stuck->confirmed);
    assert_non_null(strstr(stuck->summary, "likely"));
    stuck = look(&story, PLACE_HOST, PLACE_UNKNOWN, 2);
    assert_true(stuck->confirmed && stuck->cause == CAUSE_BLOCKED && stuck->wasted_chips == 0);
    assert_true(text_ends(stuck->summary, ": worker 11 is in load_batch (data.py:31), and the other 3 wait for it"));
    assert_string_equal(stuck->where, "data.py:31");
    assert_string_equal(summary_verdict(story.model).text, stuck->summary);
    train(&story, 10, 1);
    assert_null(story_finding(&story, FINDING_WORKER_STUCK));
    assert_int_equal(advisor_holdup_wants(story.model), 0);
    story_end(&story);
}

static void a_worker_that_waits_is_not_blamed_for_being_the_odd_one(void **unused) {
    (void)unused;
    Story story = hung_pod();
    assert_null(look(&story, PLACE_DEVICE, PLACE_HOST, 2));
    assert_null(look(&story, PLACE_DEVICE, PLACE_UNKNOWN, 2));
    assert_null(look(&story, PLACE_UNKNOWN, PLACE_DEVICE, 2));
    assert_null(look(&story, PLACE_HOST, PLACE_HOST, 2));
    assert_null(look(&story, PLACE_BARRIER, PLACE_UNKNOWN, 2));
    assert_non_null(strstr(story_finding(&story, FINDING_NO_PROGRESS)->evidence,
                           "worker 11 is at a barrier in main (train.py:73), and workers 10, 12 and 13 are in main"));
    story_end(&story);
}

static void a_worker_out_of_sight_confirms_nothing_and_one_that_has_gone_ends_the_comparison(void **unused) {
    (void)unused;
    Story story = hung_pod();
    story.sample.hosts[3].sources[1].health = HEALTH_TIMEOUT;
    // Two of four are no majority.
    assert_null(look(&story, PLACE_HOST, PLACE_DEVICE, 2));
    story.sample.hosts[3].sources[1].health = HEALTH_OK;
    assert_non_null(look(&story, PLACE_HOST, PLACE_DEVICE, 2));
    story.sample.hosts[3].job_count = 0;
    assert_null(look(&story, PLACE_HOST, PLACE_DEVICE, 2));
    assert_int_equal(advisor_holdup_wants(story.model), 0);
    story_end(&story);
}

static void the_workers_of_several_slices_are_counted_on_through_them(void **unused) {
    (void)unused;
    Story story = hung_pod();
    for (int h = 0; h < WORKERS; h++)
        story.sample.hosts[h].worker = value_of(h % 2);
    const Finding *stuck = look(&story, PLACE_HOST, PLACE_DEVICE, 2);
    assert_true(stuck && stuck->host_count == 1 && stuck->workers.count == 1 && worker_set_has(&stuck->workers, ODD));
    story_end(&story);
}

static void missing_stacks_get_the_advice_that_would_bring_them(void **unused) {
    (void)unused;
    Story story = hung_pod();
    job_on(&story, 2)->stack.access = STACK_NO_SPY;
    story_hold(&story, 5);
    assert_true(story_advises(story_finding(&story, FINDING_NO_PROGRESS), "pip install py-spy"));
    job_on(&story, 2)->stack.access = STACK_DENIED;
    story_hold(&story, 5);
    assert_true(story_advises(story_finding(&story, FINDING_NO_PROGRESS), "--sudo"));
    story.model->settings.ignored = BIT(FINDING_WORKER_STUCK);
    assert_int_equal(advisor_holdup_wants(story.model), 0);
    story_end(&story);
}

static void read_cores(Story *story, int worker, const char *launch, const char *program, bool has_queue) {
    Family *cores = family_new(FAMILY_CORES, NULL), *queued = family_new(FAMILY_QUEUED, NULL);
    Point *core = family_add_point(cores, POINT_NONE);
    point_add_label(core, "type", "TensorCore");
    point_add_label(core, "launch_id", launch);
    point_add_label(core, "fingerprint", program);
    if (has_queue)
        family_add_point(queued, POINT_NONE);
    series_put(&story->sample.hosts[worker].series, cores, story->sample.at_ms);
    series_put(&story->sample.hosts[worker].series, queued, story->sample.at_ms);
}

static const Finding *compare_cores(Story *story, int readings, const char *odd_launch, const char *odd_program) {
    for (int i = 0; i < readings; i++) {
        for (int h = 0; h < WORKERS; h++)
            read_cores(story, h, h == ODD ? odd_launch : "100", h == ODD ? odd_program : "aa", h != ODD);
        story_hold(story, 60);
    }
    return story_finding(story, FINDING_WORKER_STUCK);
}

static void cores_name_only_a_worker_that_stays_behind_and_confirm_nothing(void **unused) {
    (void)unused;
    Story story = hung_pod();
    assert_null(compare_cores(&story, 1, "99", "aa"));
    const Finding *stuck = compare_cores(&story, 1, "99", "aa");
    assert_false(stuck->confirmed);
    assert_true(text_ends(stuck->summary, "worker 11 has likely not launched the program that the other 3 wait in"));
    assert_null(compare_cores(&story, 3, "100", "aa"));
    assert_null(compare_cores(&story, 3, "100", "bb"));
    assert_non_null(strstr(story_finding(&story, FINDING_NO_PROGRESS)->evidence, "worker 11 runs another program"));
    job_on(&story, ODD)->stack = place_of_kind(PLACE_DEVICE, 2);
    assert_null(compare_cores(&story, 3, "99", "aa"));
    story_end(&story);
}

static void a_straggler_takes_two_looks_which_say_nothing_of_a_later_hang(void **unused) {
    (void)unused;
    Story story = running_pod();
    job_on(&story, 0)->figures[JOB_GUESSED] = value_of(1);
    train(&story, 300, 1);
    train(&story, 120, 3);
    assert_int_equal(advisor_holdup_wants(story.model), WANT_SLOW_SIGNS);
    for (int looks = 1; looks <= 2; looks++) {
        assert_null(story_finding(&story, FINDING_WORKER_STUCK));
        for (int h = 0; h < WORKERS; h++) {
            job_on(&story, h)->stack = place_of_kind(h == ODD ? PLACE_HOST : PLACE_DEVICE, looks);
            job_on(&story, h)->stack.in_hang = false;
        }
        train(&story, 5, 3);
    }
    const Finding *slow = story_finding(&story, FINDING_WORKER_STUCK);
    assert_true(slow->cause == CAUSE_SLOW && !slow->confirmed && worker_set_has(&slow->workers, 11));
    story_hold(&story, 70);
    assert_non_null(story_finding(&story, FINDING_NO_PROGRESS));
    assert_null(story_finding(&story, FINDING_WORKER_STUCK));
    story_end(&story);
}

static void whoever_is_named_is_a_minority_that_needs_no_other_worker(void **unused) {
    (void)unused;
    uint64_t seed = 24;
    int named = 0;
    for (int round = 0; round < 5000; round++) {
        WorkerSigns workers[12] = {0};
        int count = 1 + story_choose(&seed, COUNT_OF(workers));
        for (int i = 0; i < count; i++) {
            workers[i].number = i;
            if (story_choose(&seed, 8))
                workers[i].stack = place_of_kind((PlaceKind)story_choose(&seed, PLACE_KIND_COUNT), 2);
        }
        Holdup holdup = round % 2 ? holdup_in_hang(workers, count) : holdup_in_slowdown(workers, count);
        named += holdup.cause != CAUSE_NONE;
        assert_true(3 * holdup.workers.count <= count);
        for (int i = 0; i < count; i++) {
            bool is_on_host = workers[i].stack.kind == PLACE_HOST;
            assert_true(worker_set_has(&holdup.workers, i) == (holdup.cause && is_on_host));
            assert_true(!holdup.confirmed || workers[i].stack.access == STACK_READ);
        }
    }
    assert_true(named > 500);
}

static void a_pod_is_unused_only_while_every_worker_is_seen_to_be(void **unused) {
    (void)unused;
    Story story = running_pod();
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, NAN);
    for (int h = 0; h < WORKERS; h++) {
        Host *host = &story.sample.hosts[h];
        host->job_count = 0;
        host->process_count = 0;
        host->sources[0].health = HEALTH_REFUSED;
        memset(host->devices, 0, (size_t)host->device_count * sizeof *host->devices);
    }
    story.sample.hosts[2].sources[1].health = HEALTH_TIMEOUT;
    story_hold(&story, 900);
    assert_false(story.raised & BIT(FINDING_UNUSED));
    story.sample.hosts[2].sources[1].health = HEALTH_OK;
    story_hold(&story, 30);
    assert_string_equal(story_finding(&story, FINDING_UNUSED)->summary, "Nothing is running on these 4 workers");
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocked_loader_is_likely_at_one_look_and_confirmed_at_two),
        cmocka_unit_test(a_worker_that_waits_is_not_blamed_for_being_the_odd_one),
        cmocka_unit_test(a_worker_out_of_sight_confirms_nothing_and_one_that_has_gone_ends_the_comparison),
        cmocka_unit_test(the_workers_of_several_slices_are_counted_on_through_them),
        cmocka_unit_test(missing_stacks_get_the_advice_that_would_bring_them),
        cmocka_unit_test(cores_name_only_a_worker_that_stays_behind_and_confirm_nothing),
        cmocka_unit_test(a_straggler_takes_two_looks_which_say_nothing_of_a_later_hang),
        cmocka_unit_test(whoever_is_named_is_a_minority_that_needs_no_other_worker),
        cmocka_unit_test(a_pod_is_unused_only_while_every_worker_is_seen_to_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
