// host-memory and disk-space: what raises them, and what must not.
#include "story.h"

#include <string.h>

#define TOTAL_MIB 100000.0
#define READ_S 30

// The percentage in use at a minute.
typedef double Usage(double minute);

typedef struct {
    Story story;
    FindingId id;
    double minute, raised_minute, noise_pct;
} Night;

static Night night_begin(CapacityKind kind) {
    Night night = {story_begin(1, 1), kind == CAPACITY_DISK ? FINDING_DISK_SPACE : FINDING_HOST_MEMORY, 0, NAN, 0};
    Host *host = night.story.host;
    Capacity *capacity = APPEND(host->capacities, host->capacity_count);
    *capacity = (Capacity){.kind = kind, .pid = kind == CAPACITY_MEMORY ? 0 : STORY_PID};
    TEXT_SET(capacity->name, kind == CAPACITY_DISK ? "/mnt/data" : kind == CAPACITY_CGROUP ? "/box" : "");
    story_set(&night.story, FIGURE_DUTY, EVERY_DEVICE, 100);
    return night;
}

static const Finding *run_until(Night *night, Usage *curve, double minute) {
    while (night->minute < minute) {
        double pct = curve(night->minute) + night->noise_pct * (2 * story_random(&night->story.seed) - 1);
        capacity_set(night->story.host->capacities, TOTAL_MIB * (100 - pct) / 100, TOTAL_MIB);
        story_hold(&night->story, READ_S);
        night->minute += READ_S / 60.0;
        if (isnan(night->raised_minute) && story_finding(&night->story, night->id))
            night->raised_minute = night->minute;
    }
    return story_finding(&night->story, night->id);
}

static double leak(double minute) {
    return 30 + 0.5 * minute;
}

static double slow_leak_when_low(double minute) {
    return 91 + 0.03 * minute;
}

static double fast_leak(double minute) {
    return fmin(50 + 8 * minute, 91) + fmax(minute - 5, 0);
}

static double high_and_flat(double minute) {
    return 94 + 0 * minute;
}

static double ramp_then_flat(double minute) {
    return fmin(5 + 5 * minute, 85);
}

static double jump_then_flat(double minute) {
    return fmin(5 + 18 * minute, 93);
}

static double levelling(double minute) {
    return 88 - 80 * exp(-minute / 10);
}

static double slow_saw(double minute) {
    return 60 + 3 * fmod(minute, 10);
}

static double saves(double minute) {
    return 60 + (fmod(minute, 30) > 27 ? 8 * (fmod(minute, 30) - 27) : 0);
}

static double three_kept(double minute) {
    return 20 + 8 * fmin(floor(minute / 15), 3) + (minute > 60 && fmod(minute, 15) < 1 ? 8 : 0);
}

static double one_download(double minute) {
    return 30 + 10 * CLAMP(minute - 40, 0, 5);
}

static double pile(double minute) {
    return 20 + 6 * floor(minute / 15);
}

static double brim_saw(double minute) {
    return fmod(minute, 20) > 18 ? 97 : 85;
}

static double cleared(double minute) {
    return minute < 10 ? 97 : 80;
}

static double missing(double minute) {
    return NAN * minute;
}

static void what_levels_off_or_comes_back_is_quiet(void **state) {
    (void)state;
    static const struct {
        CapacityKind kind;
        Usage *curve;
    } cases[] = {{CAPACITY_MEMORY, high_and_flat}, {CAPACITY_MEMORY, ramp_then_flat}, {CAPACITY_MEMORY, jump_then_flat},
                 {CAPACITY_CGROUP, levelling},     {CAPACITY_MEMORY, slow_saw},       {CAPACITY_DISK, slow_saw},
                 {CAPACITY_DISK, saves},           {CAPACITY_DISK, three_kept},       {CAPACITY_DISK, one_download},
                 {CAPACITY_DISK, ramp_then_flat},  {CAPACITY_DISK, missing}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int seed = 0; seed < 8; seed++) {
            Night night = night_begin(cases[i].kind);
            night.story.seed = (uint64_t)seed;
            night.noise_pct = 0.5 * (seed % 4);
            run_until(&night, cases[i].curve, 150);
            if (night.story.raised & BIT(night.id))
                fail_msg("case %d with seed %d was raised at minute %g", i, seed, night.raised_minute);
            story_end(&night.story);
        }
}

static void a_leak_is_raised_once_an_hour_ahead_and_names_who_grows(void **state) {
    (void)state;
    for (int seed = 0; seed < 4; seed++) {
        Night night = night_begin(seed % 2 ? CAPACITY_CGROUP : CAPACITY_MEMORY);
        night.noise_pct = 0.2 * seed;
        night.story.host->capacities->grower = (GrowingProcess){STORY_PID, 1, "python3", value_of(480)};
        const Finding *finding = run_until(&night, leak, 110);
        assert_near(night.raised_minute, 78, 10);
        assert_near(story_value(finding, "left_s"), 30 * 60, 240);
        assert_non_null(strstr(finding->summary, "python3 (pid 4242) grows"));
        assert_int_equal(finding->pid, STORY_PID);
        assert_int_equal(story_advises(finding, "Raise the limit"), seed % 2);
        assert_non_null(run_until(&night, leak, 139));
        assert_int_equal(story_episodes(&night.story, night.id), 1);
        story_end(&night.story);
    }
}

static void a_process_that_grows_too_little_is_not_blamed(void **state) {
    (void)state;
    Night night = night_begin(CAPACITY_MEMORY);
    night.story.host->capacities->grower = (GrowingProcess){77, 1, "sshd", value_of(3)};
    const Finding *finding = run_until(&night, leak, 100);
    assert_null(strstr(finding->summary, "sshd"));
    assert_true(isnan(story_value(finding, "growing_pid")));
    story_end(&night.story);
}

static void low_and_falling_memory_is_raised_at_any_pace_until_it_stops(void **state) {
    (void)state;
    Night night = night_begin(CAPACITY_MEMORY);
    assert_non_null(run_until(&night, slow_leak_when_low, 100));
    assert_true(night.raised_minute <= 35);
    assert_null(run_until(&night, high_and_flat, 130));
    assert_int_equal(story_episodes(&night.story, night.id), 1);
    story_end(&night.story);

    night = night_begin(CAPACITY_MEMORY);
    assert_non_null(run_until(&night, fast_leak, 11));
    story_end(&night.story);
}

static void checkpoints_that_pile_up_name_the_mount_and_the_time(void **state) {
    (void)state;
    Night night = night_begin(CAPACITY_DISK);
    assert_null(run_until(&night, pile, 120));
    const Finding *finding = run_until(&night, pile, 170);
    assert_non_null(finding);
    assert_non_null(strstr(finding->summary, "/mnt/data will likely be full in about"));
    assert_near(story_value(finding, "left_s"), 35 * 60, 600);
    assert_false(finding->confirmed);
    assert_non_null(run_until(&night, pile, 209));
    assert_int_equal(story_episodes(&night.story, night.id), 1);
    story_end(&night.story);
}

static void a_disk_that_each_save_nearly_fills_is_one_episode(void **state) {
    (void)state;
    Night night = night_begin(CAPACITY_DISK);
    assert_non_null(strstr(run_until(&night, brim_saw, 130)->summary, "was down to"));
    assert_int_equal(story_episodes(&night.story, night.id), 1);
    story_end(&night.story);
}

static void a_full_disk_is_raised_at_once_until_room_is_made_or_it_falls_silent(void **state) {
    (void)state;
    for (int silent = 0; silent <= 1; silent++) {
        Night night = night_begin(CAPACITY_DISK);
        assert_true(run_until(&night, cleared, 0.5)->confirmed);
        assert_non_null(run_until(&night, cleared, 10));
        assert_null(run_until(&night, silent ? missing : cleared, 10.5));
        assert_null(run_until(&night, silent ? missing : cleared, 30));
        assert_int_equal(story_episodes(&night.story, night.id), 1);
        story_end(&night.story);
    }
}

static void an_ended_job_mentions_only_a_kill_that_just_happened(void **state) {
    (void)state;
    for (int long_ago = 0; long_ago <= 1; long_ago++) {
        Story story = story_begin(1, 1);
        story_work(&story, 60, 90, 1);
        *APPEND(story.host->events, story.host->event_count) = (Event){.kind = EVENT_OOM_KILL};
        story_hold(&story, 1);
        story.host->event_count = 0;
        story_work(&story, long_ago ? 300 : 5, 90, 1);
        story_end_job(&story);
        story_hold(&story, 10);
        assert_int_equal(!strstr(story_finding(&story, FINDING_JOB_ENDED)->evidence, "want of memory"), long_ago);
        story_end(&story);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_levels_off_or_comes_back_is_quiet),
        cmocka_unit_test(a_leak_is_raised_once_an_hour_ahead_and_names_who_grows),
        cmocka_unit_test(a_process_that_grows_too_little_is_not_blamed),
        cmocka_unit_test(low_and_falling_memory_is_raised_at_any_pace_until_it_stops),
        cmocka_unit_test(checkpoints_that_pile_up_name_the_mount_and_the_time),
        cmocka_unit_test(a_disk_that_each_save_nearly_fills_is_one_episode),
        cmocka_unit_test(a_full_disk_is_raised_at_once_until_room_is_made_or_it_falls_silent),
        cmocka_unit_test(an_ended_job_mentions_only_a_kill_that_just_happened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
