#include "story.h"

#include "../../src/advisor/remedies.h"

#include <stdlib.h>

static const char *const FRAMEWORKS[] = {"",         "JAX",     "PyTorch/XLA", "PyTorch/XLA2",
                                         "TorchTPU", "pytorch", "tensorflow",  "keras"};

static Finding advice_for(FindingId id, const char *framework, JobKind kind, Platform place, unsigned signs) {
    Host host = {.platform = place, .device_count = 8, .accelerator = "v6e"};
    Model *model = mem_alloc(sizeof *model);
    JobTrack *job = mem_alloc(sizeof *job);
    Finding claim = {.id = id, .signs = signs};
    model->now = (Sample){.hosts = &host, .host_count = 1};
    job->record.job.kind = kind;
    TEXT_SET(job->record.job.framework, framework);
    remedies_prescribe(model, job, &claim);
    free(job);
    free(model);
    return claim;
}

static bool advises_any(const Finding *finding, const char *const *words) {
    while (*words && !story_advises(finding, *words))
        words++;
    return *words != NULL;
}

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CAUSES (SIGN_INPUT | SIGN_DISPATCH | SIGN_UNMETERED | SIGN_ALL_SEEN)

static void every_list_is_short_and_keeps_to_its_framework(void **state) {
    (void)state;
    uint64_t cured = 0;
    for (int i = 0; i < REMEDY_COUNT; i++)
        cured |= REMEDIES[i].findings;
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        for (int i = 0; cured >> id & 1 && i < COUNT_OF(FRAMEWORKS) * PLATFORM_COUNT; i++) {
            const char *name = FRAMEWORKS[i / PLATFORM_COUNT];
            Finding advice = advice_for(id, name, JOB_TRAINING, (Platform)(i % PLATFORM_COUNT), CAUSES);
            assert_non_null(advice.steps[0]);
            assert_null(advice.steps[FINDING_STEPS - 1]);
            assert_true(text_equal(name, "JAX") || !advises_any(&advice, ANY_OF("jax.", "JAX_", "Grain")));
            assert_true(text_equal(name, "PyTorch/XLA") ||
                        !advises_any(&advice, ANY_OF("torch_xla", "PT_XLA", "MpDeviceLoader", "xr.")));
            assert_true(text_equal(name, "TorchTPU") || !story_advises(&advice, "backend='tpu"));
            assert_true(text_equal(name, "tensorflow") || !story_advises(&advice, "tf."));
            assert_false(story_advises(&advice, "vLLM"));
        }
}

static void a_server_is_never_told_of_loaders_or_checkpoints(void **state) {
    (void)state;
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        for (int i = 0; i < COUNT_OF(FRAMEWORKS); i++) {
            Finding advice = advice_for(id, FRAMEWORKS[i], JOB_SERVING, PLATFORM_UNKNOWN, CAUSES);
            assert_false(advises_any(&advice, ANY_OF("loader", "Loader", "heckpoint", "Grain", "Orbax", "epoch")));
        }
    Finding idle = advice_for(FINDING_IDLE_DEVICES, "JAX", JOB_SERVING, PLATFORM_UNKNOWN, 0);
    assert_true(text_ends(idle.steps[0], "--tensor-parallel-size 8"));
    Finding waiting = advice_for(FINDING_HOST_BOUND, "JAX", JOB_SERVING, PLATFORM_UNKNOWN, CAUSES);
    assert_true(text_starts(waiting.steps[0], "Little traffic"));
}

static void stops_of_a_known_cause_get_only_its_cure(void **state) {
    (void)state;
    Finding compiles =
        advice_for(FINDING_STALLS, "JAX", JOB_TRAINING, PLATFORM_UNKNOWN, SIGN_NOT_SAVES | SIGN_UNMETERED);
    assert_true(story_advises(&compiles, "JAX_LOG_COMPILES") && !compiles.steps[1]);
    Finding evals =
        advice_for(FINDING_STALLS, "JAX", JOB_TRAINING, PLATFORM_UNKNOWN, SIGN_NOT_SAVES | SIGN_NOT_COMPILES);
    assert_true(story_advises(&evals, "Evaluate less often") && !evals.steps[1]);
}

static void each_place_has_its_own_way_to_stop(void **state) {
    (void)state;
    static const char *const ways[PLATFORM_COUNT] = {[PLATFORM_UNKNOWN] = "instances stop NAME --zone",
                                                     [PLATFORM_GKE] = "--num-nodes 0",
                                                     [PLATFORM_KAGGLE] = "stop the session",
                                                     [PLATFORM_COLAB] = "runtime.unassign()",
                                                     [PLATFORM_SLICE] = "tpu-vm delete NAME --zone",
                                                     [PLATFORM_TPU_API] = "tpu-vm stop NAME --zone"};
    for (Platform place = 0; place < PLATFORM_COUNT; place++) {
        Story story = story_begin(1, 4);
        story_end_job(&story);
        story.host->platform = place;
        story.host->scan = SCAN_COMPLETE;
        story_hold(&story, 10);
        for (Platform other = 0; other < PLATFORM_COUNT; other++) {
            bool may_be_there = other == place || (place == PLATFORM_UNKNOWN && other == PLATFORM_TPU_API);
            assert_int_equal(story_advises(story_finding(&story, FINDING_UNUSED), ways[other]), may_be_there);
        }
        for (OwnerScan scan = SCAN_PARTIAL; scan <= SCAN_CONTAINER; scan++) {
            story.host->scan = scan;
            story_hold(&story, 10);
            assert_false(story_advises(story_finding(&story, FINDING_UNUSED), "gcloud"));
        }
        story_end(&story);
    }
}

static void worker_0_of_a_slice_is_not_told_to_stop_it(void **state) {
    (void)state;
    Story story = story_begin(1, 4);
    story_end_job(&story);
    story.host->platform = PLATFORM_TPU_API;
    story.host->scan = SCAN_COMPLETE;
    story.host->slice_worker = true;
    story_hold(&story, 10);
    const Finding *finding = story_finding(&story, FINDING_UNUSED);
    assert_true(text_ends(finding->steps[0], "tputop --pod"));
    assert_true(story_advises(finding, "tpu-vm delete") && !story_advises(finding, "tpu-vm stop"));
    story_end(&story);
}

static void an_idle_job_beside_chips_that_cannot_be_seen_gets_no_stop(void **state) {
    (void)state;
    for (int hidden = 0; hidden < 2; hidden++) {
        Story story = story_begin(1, 2);
        story.host->platform = PLATFORM_TPU_API;
        story.host->scan = hidden ? SCAN_PARTIAL : SCAN_COMPLETE;
        story.host->devices[1] = (Device){.chip = 1};
        story_set(&story, FIGURE_DUTY, 0, 0);
        story_hold(&story, 620);
        assert_int_equal(story_advises(story_finding(&story, FINDING_UNUSED), "tpu-vm stop"), !hidden);
        story_end(&story);
    }
}

static void a_hung_job_is_told_where_to_look_and_then_to_restart(void **state) {
    (void)state;
    Finding alone = advice_for(FINDING_NO_PROGRESS, "JAX", JOB_TRAINING, PLATFORM_TPU_API, 0);
    assert_true(text_ends(alone.steps[1], "tputop stacks") && story_advises(&alone, "from its last checkpoint"));
    assert_false(story_advises(&alone, "worker"));
    Finding slice = advice_for(FINDING_NO_PROGRESS, "JAX", JOB_TRAINING, PLATFORM_SLICE, 0);
    assert_true(story_advises(&slice, "slowest worker") && story_advises(&slice, "End it on every worker"));
    Finding suspended = advice_for(FINDING_NO_PROGRESS, "JAX", JOB_TRAINING, PLATFORM_SLICE, SIGN_SUSPENDED);
    assert_true(text_ends(suspended.steps[0], "kill -CONT PID") && !suspended.steps[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_list_is_short_and_keeps_to_its_framework),
        cmocka_unit_test(a_server_is_never_told_of_loaders_or_checkpoints),
        cmocka_unit_test(stops_of_a_known_cause_get_only_its_cure),
        cmocka_unit_test(each_place_has_its_own_way_to_stop),
        cmocka_unit_test(worker_0_of_a_slice_is_not_told_to_stop_it),
        cmocka_unit_test(an_idle_job_beside_chips_that_cannot_be_seen_gets_no_stop),
        cmocka_unit_test(a_hung_job_is_told_where_to_look_and_then_to_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
