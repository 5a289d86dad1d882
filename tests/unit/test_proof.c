// What holds back the hook that stops a TPU.
#include "advisor/proof.h"
#include "story.h"

#include <string.h>

static Story idle_job(void) {
    Story story = story_begin(1, 8);
    story.host->processes->cpu_pct = value_of(1);
    story.host->watch = (UsageSigns){.nodes_watched = true, .peers = PEERS_NONE};
    story_work(&story, 700, 0, 0);
    return story;
}

static Proof proof_after(Story *story, int seconds, int64_t wait_ms) {
    story_hold(story, seconds - 1);
    story->host->watch.checked_ms = story->sample.at_ms;
    story_hold(story, 1);
    return proof_of_unused(story->model, wait_ms);
}

static void an_idle_job_is_proof_only_just_after_a_check(void **state) {
    (void)state;
    Story story = idle_job();
    assert_int_equal(proof_of_unused(story.model, 0), PROOF_NEEDS_CHECK);
    assert_int_equal(proof_after(&story, 1, 0), PROOF_GIVEN);
    assert_int_equal(proof_after(&story, 1, HOUR_MS), PROOF_NONE);
    story_hold(&story, 4);
    assert_int_equal(proof_of_unused(story.model, 0), PROOF_NEEDS_CHECK);
    story_end(&story);
}

static void traffic_is_a_sign_of_life_and_a_hosts_background_is_not(void **state) {
    (void)state;
    static const Signal kinds[] = {SIGNAL_DISK_READ, SIGNAL_DISK_WRITE, SIGNAL_NETWORK_IN, SIGNAL_NETWORK_OUT};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        Story story = idle_job();
        story.host->signals[kinds[i]] = value_of(0.1);
        assert_int_equal(proof_after(&story, 10, 0), PROOF_GIVEN);
        story.host->signals[kinds[i]] = value_of(35);
        assert_int_equal(proof_after(&story, 1, 0), PROOF_NONE);
        story_hold(&story, 5);
        assert_false(story_finding(&story, FINDING_UNUSED)->confirmed);
        story_end(&story);
    }
}

static void a_job_must_have_been_calm_for_a_minute(void **state) {
    (void)state;
    Story story = idle_job();
    story_hold(&story, 1);
    story.host->processes->loader_cpu_pct = value_of(100);
    story_hold(&story, 1);
    story.host->processes->loader_cpu_pct = value_of(0);
    assert_int_equal(proof_after(&story, 55, 0), PROOF_NONE);
    assert_int_equal(proof_after(&story, 10, 0), PROOF_GIVEN);
    story_end(&story);
}

static void a_wrapped_command_is_proof_only_if_it_is_the_idle_holder(void **state) {
    (void)state;
    Story story = idle_job();
    story.host->watch.command_runs = true;
    assert_int_equal(proof_after(&story, 100, 0), PROOF_NONE);
    story.host->processes->wrapped = true;
    assert_int_equal(proof_after(&story, 100, 0), PROOF_GIVEN);
    story_end(&story);
}

static void a_job_whose_cpu_cannot_be_seen_is_no_proof(void **state) {
    (void)state;
    Story story = idle_job();
    story.host->processes->loader_cpu_pct = (Value){0};
    assert_int_equal(proof_after(&story, 100, 0), PROOF_NONE);
    story_end(&story);
}

static Story no_job(void) {
    Story story = story_begin(1, 8);
    story_end_job(&story);
    story.host->watch = (UsageSigns){.nodes_watched = true, .peers = PEERS_NONE};
    story_hold(&story, 700);
    return story;
}

static void each_sign_of_life_starts_the_whole_wait_again(void **state) {
    (void)state;
    for (int sign = 0; sign < 6; sign++) {
        Story story = no_job();
        Host calm = *story.host;
        assert_int_equal(proof_after(&story, 1, 5 * MINUTE_MS), PROOF_GIVEN);
        story.host->watch.cpu_pct = value_of(sign == 0 ? 100 : 20);
        story.host->watch.peers = sign == 1 ? PEERS_ALIVE : PEERS_REFUSE;
        story.host->signals[SIGNAL_DISK_WRITE] = value_of(sign == 2 ? 35 : 3);
        story.host->watch.openings = calm.watch.openings = sign == 3;
        story_set(&story, FIGURE_BANDWIDTH, 0, sign == 4 ? 60 : 0);
        story_hold(&story, 1);
        *story.host = calm;
        story_set(&story, FIGURE_BANDWIDTH, 0, 0);
        assert_int_equal(proof_after(&story, 295, 5 * MINUTE_MS), sign == 5 ? PROOF_GIVEN : PROOF_NONE);
        assert_int_equal(proof_after(&story, 10, 5 * MINUTE_MS), PROOF_GIVEN);
        story_end(&story);
    }
}

static void a_held_chip_lowers_the_bar_for_the_disks_and_its_cpu_counts(void **state) {
    (void)state;
    for (int sign = 0; sign < 2; sign++) {
        Story story = idle_job();
        story.host->signals[SIGNAL_DISK_READ] = value_of(sign ? 3 : 0);
        story.host->processes->cpu_pct = value_of(sign ? 1 : 30);
        assert_int_equal(proof_after(&story, 100, 0), PROOF_NONE);
        story_end(&story);
    }
}

static void only_a_complete_scan_is_proof_and_the_others_say_why_not(void **state) {
    (void)state;
    static const char *const causes[] = {
        [SCAN_NONE] = "host itself", [SCAN_PENDING] = "sudo", [SCAN_PARTIAL] = "sudo", [SCAN_CONTAINER] = "container"};
    for (OwnerScan scan = SCAN_NONE; scan < SCAN_COMPLETE; scan++) {
        Story story = no_job();
        assert_null(proof_obstacle(story.model));
        story.host->scan = scan;
        assert_int_equal(proof_after(&story, 100, 0), PROOF_NONE);
        assert_non_null(strstr(proof_obstacle(story.model), causes[scan]));
        story_end(&story);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_job_is_proof_only_just_after_a_check),
        cmocka_unit_test(traffic_is_a_sign_of_life_and_a_hosts_background_is_not),
        cmocka_unit_test(a_job_must_have_been_calm_for_a_minute),
        cmocka_unit_test(a_wrapped_command_is_proof_only_if_it_is_the_idle_holder),
        cmocka_unit_test(a_job_whose_cpu_cannot_be_seen_is_no_proof),
        cmocka_unit_test(each_sign_of_life_starts_the_whole_wait_again),
        cmocka_unit_test(a_held_chip_lowers_the_bar_for_the_disks_and_its_cpu_counts),
        cmocka_unit_test(only_a_complete_scan_is_proof_and_the_others_say_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
