// Each job has its own figures, clocks and findings.
#include "record/codec.h"
#include "story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_PID = 100, SECOND_PID = 200 };

static void give(Host *host, int index, int pid) {
    host->jobs[index] = (Job){.id = pid, .pid = pid, .name = "python3", .user = "ml"};
    host->processes[index] = (Process){.pid = pid, .job = pid, .cpu_pct = value_of(150), .loader_cpu_pct = value_of(0)};
    for (int d = 4 * index; d < 4 * index + 4; d++)
        host->devices[d].pid = host->devices[d].job = pid;
    host->job++;
}

// Two jobs on four chips each.
static Story shared_host(void) {
    Story story = story_begin(1, 8);
    story.host->jobs_listed = true;
    RESIZE(story.host->jobs, story.host->job_count, 2);
    RESIZE(story.host->processes, story.host->process_count, 2);
    give(story.host, 0, FIRST_PID);
    give(story.host, 1, SECOND_PID);
    return story;
}

static void end_second(Host *host) {
    host->job_count = host->process_count = 1;
    host->job++;
    for (int d = 4; d < 8; d++)
        host->devices[d] = (Device){.chip = d};
}

static void work(Story *story, int seconds, double first, double second) {
    for (; seconds > 0; seconds -= 5) {
        for (int d = 0; d < 8; d++) {
            double duty = d < 4 ? first : second;
            story_set(story, FIGURE_DUTY, d, duty > 0 ? duty + story_random(&story->seed) - 0.5 : duty);
        }
        story_hold(story, MIN(seconds, 5));
    }
}

static const JobTrack *job_of(const Story *story, int pid) {
    for (int i = 0; i < story->model->job_count; i++)
        if (story->model->jobs[i].record.job.pid == pid)
            return &story->model->jobs[i];
    fail();
    return story->model->jobs;
}

static void a_busy_neighbour_hides_no_stall(void **state) {
    (void)state;
    Story story = shared_host();
    for (int i = 0; i < 4; i++) {
        work(&story, 100, 97, 95);
        work(&story, 30, 97, 0);
    }
    work(&story, 10, 97, 95);
    assert_int_equal(story.raised, BIT(FINDING_STALLS));
    const Finding *stalls = story_finding(&story, FINDING_STALLS);
    assert_int_equal(stalls->pid, SECOND_PID);
    assert_string_equal(device_set_spell(&stalls->devices).text, "4-7");
    assert_non_null(strstr(stalls->summary, "pid 200"));
    assert_near(stalls->lost_chip_s, 4 * 4 * 30, 1e-6);
    story_end(&story);
}

static void a_slower_neighbour_is_no_straggler_and_has_its_own_means_and_cost(void **state) {
    (void)state;
    Story story = shared_host();
    work(&story, 901, 97, 40);
    assert_int_equal(story.raised, BIT(FINDING_HOST_BOUND));
    assert_int_equal(story_finding(&story, FINDING_HOST_BOUND)->pid, SECOND_PID);
    Totals first = summary_job_totals(story.model, job_of(&story, FIRST_PID));
    Totals second = summary_job_totals(story.model, job_of(&story, SECOND_PID));
    assert_near(mean_of(first.duty), 97, 0.1);
    assert_near(mean_of(second.duty), 40, 0.1);
    assert_near(first.idle_bins_s[0], 4 * 900, 1e-6);
    assert_near(second.idle_bins_s[0], 0, 0);
    assert_near(second.usd, 1.20, 1e-9);
    assert_near(first.idle_usd + second.idle_usd, summary_totals(story.model).idle_usd, 1e-9);
    story_end(&story);
}

static void a_restart_leaves_the_others_clocks_alone(void **state) {
    (void)state;
    Story story = shared_host();
    for (int i = 0; i < 3; i++) {
        work(&story, 100, 95, 95);
        give(story.host, 1, SECOND_PID + 1 + i);
        work(&story, 30, 0, 95);
    }
    work(&story, 10, 95, 95);
    assert_int_equal(story_finding(&story, FINDING_STALLS)->pid, FIRST_PID);
    assert_int_equal(story_episodes(&story, FINDING_JOB_ENDED), 3);
    assert_null(story_finding(&story, FINDING_JOB_ENDED));
    assert_int_equal(story.model->past_jobs.count, 3);
    story_end(&story);
}

static void a_held_chip_without_figures_is_unknown_and_only_its_job_is_blamed(void **state) {
    (void)state;
    Story story = shared_host();
    work(&story, 200, 97, NAN);
    assert_int_equal(story.raised, BIT(FINDING_NO_METRICS));
    assert_int_equal(story_finding(&story, FINDING_NO_METRICS)->pid, SECOND_PID);
    assert_int_equal(story.model->tracks->devices[5].state, STATE_UNKNOWN);
    assert_true(isnan(summary_job_totals(story.model, job_of(&story, SECOND_PID)).idle_usd));
    story_end(&story);
}

static void a_stop_is_a_warning_once_it_outlasts_the_earlier_ones(void **state) {
    (void)state;
    Story story = shared_host();
    work(&story, 100, 97, 95);
    work(&story, 55, 97, 0);
    assert_int_equal(story.raised, 0);
    work(&story, 145, 97, 0);
    assert_int_equal(story_finding(&story, FINDING_STOPPED)->severity, SEVERITY_WARNING);
    work(&story, 100, 97, 95);
    assert_null(story_finding(&story, FINDING_STOPPED));
    work(&story, 200, 97, 0);
    assert_int_equal(story_finding(&story, FINDING_STOPPED)->severity, SEVERITY_INFO);
    work(&story, 100, 97, 0);
    assert_int_equal(story_finding(&story, FINDING_STOPPED)->severity, SEVERITY_WARNING);
    assert_int_equal(story_finding(&story, FINDING_STOPPED)->pid, SECOND_PID);
    work(&story, 310, 97, 0);
    assert_null(story_finding(&story, FINDING_STOPPED));
    assert_int_equal(story_finding(&story, FINDING_UNUSED)->pid, SECOND_PID);
    story_end(&story);
}

static void start_up_and_a_server_at_rest_are_no_stops(void **state) {
    (void)state;
    Story story = shared_host();
    story.host->jobs->kind = JOB_SERVING;
    work(&story, 100, 97, 0);
    work(&story, 5, 97, 30);
    work(&story, 300, 0, 0);
    assert_int_equal(story.raised, 0);
    story_end(&story);
}

static void an_idle_job_beside_a_busy_one_never_confirms_an_unused_tpu(void **state) {
    (void)state;
    Story story = shared_host();
    story.host->processes[0].cpu_pct = story.host->processes[1].cpu_pct = value_of(1);
    work(&story, 700, 97, 0);
    assert_false(story_finding(&story, FINDING_UNUSED)->confirmed);
    assert_false(story_advises(story_finding(&story, FINDING_UNUSED), "gcloud"));
    work(&story, 590, 0, 0);
    assert_false(story_finding(&story, FINDING_UNUSED)->confirmed);
    work(&story, 20, 0, 0);
    assert_true(story_finding(&story, FINDING_UNUSED)->confirmed);
    story_end(&story);
}

static void an_end_names_the_job_its_run_time_and_its_cost(void **state) {
    (void)state;
    Story story = shared_host();
    work(&story, 1800, 97, 95);
    end_second(story.host);
    story_hold(&story, 2);
    const Finding *ended = story_finding(&story, FINDING_JOB_ENDED);
    assert_string_equal(ended->summary, "Ended: python3 (pid 200) ran for at least 30m, and cost about $2.40");
    assert_int_equal(ended->pid, SECOND_PID);
    story_hold(&story, 610);
    assert_null(story_finding(&story, FINDING_JOB_ENDED));
    assert_near(story.model->past_jobs.items->totals.chip_s, 4 * 1800, 1e-6);
    story_end(&story);
}

static void a_reused_pid_is_another_job(void **state) {
    (void)state;
    Story story = shared_host();
    story.host->jobs[1].started_wall_s = value_of(1e9);
    work(&story, 10, 97, 95);
    story.host->jobs[1].started_wall_s = value_of(1.7e9);
    work(&story, 1, 97, 95);
    assert_int_equal(story.model->job_serials, 3);
    story_end(&story);
}

static void a_job_across_a_pod_is_one_job(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 95);
    story_hold(&story, 10);
    story.sample.hosts[2].processes->pid++;
    story_hold(&story, 10);
    assert_int_equal(story.model->job_serials, 1);
    assert_near(story.model->jobs->record.totals.chip_s, 16 * 19, 1e-6);
    story_end(&story);
}

static void jobs_and_late_events_survive_a_recording(void **state) {
    (void)state;
    Story story = shared_host();
    Encoder encoder = {0};
    Decoder decoded = {0};
    Model *model = model_new(&story.model->settings);
    for (int second = 0; second < 20; second++, story_skip(&story, 1)) {
        RESIZE(story.host->events, story.host->event_count, second == 12);
        if (second == 12)
            *story.host->events = (Event){.kind = EVENT_OOM_KILL, .job = SECOND_PID, .age_s = value_of(4)};
        Buf line = {0};
        codec_encode(&encoder, &story.sample, false, &line);
        buf_truncate(&line, line.length - 1);
        assert_int_equal(codec_decode(&decoded, line.data, line.length), LINE_SAMPLE);
        advisor_add(model, &decoded.sample);
        buf_free(&line);
    }
    assert_int_equal(model->job_count, 2);
    assert_int_equal(model->past_events.count, 1);
    assert_int_equal(model->past_events.items->pid, SECOND_PID);
    assert_int_equal(model->past_events.items->at_ms, CLOCK_ORIGIN_MS + 8 * SECOND_MS);
    model_free(model);
    codec_free(&decoded);
    sample_free(&encoder.before);
    story_end(&story);
}

// Whether an address is in memory that malloc gives out.
static bool is_allocated(uintptr_t address) {
    FILE *maps = fopen("/proc/self/maps", "re");
    bool allocated = false;
    for (char line[512], *at; maps && fgets(line, sizeof line, maps);)
        if (address >= strtoull(line, &at, 16) && address < strtoull(at + 1, NULL, 16))
            allocated = strstr(line, " rw") && !strchr(line, '/');
    if (maps)
        fclose(maps);
    return allocated;
}

static void assert_no_shared_pointer(const void *copy, const void *source, size_t bytes) {
    for (size_t at = 0; at < bytes; at += sizeof(uintptr_t)) {
        uintptr_t word;
        memcpy(&word, (const char *)copy + at, sizeof word);
        // Times on the run's clock are below where the heap starts.
        bool plausible = word % 16 == 0 && word > UINT64_C(1) << 44 && word < UINT64_C(1) << 48;
        assert_false(plausible && memcmp(&word, (const char *)source + at, sizeof word) == 0 && is_allocated(word));
    }
}

static void a_copy_shares_no_memory_with_its_model(void **state) {
    (void)state;
    Story story = shared_host();
    for (int i = 0; i < 4; i++) {
        work(&story, 100, 60, 95);
        work(&story, 30, 0, 95);
        give(story.host, 1, SECOND_PID + 1 + i);
    }
    Model *copy = model_new(&story.model->settings);
    model_copy(copy, story.model);
    assert_true(is_allocated((uintptr_t)copy));
    assert_no_shared_pointer(copy, story.model, sizeof *copy);
    assert_no_shared_pointer(copy->tracks, story.model->tracks, sizeof *copy->tracks);
    assert_no_shared_pointer(copy->jobs, story.model->jobs, sizeof *copy->jobs);
    assert_no_shared_pointer(copy->now.hosts, story.model->now.hosts, sizeof *copy->now.hosts);
    model_free(copy);
    story_end(&story);
}

static void a_copy_knows_what_its_model_knows_of_the_chips(void **state) {
    (void)state;
    Story story = story_begin(2, 8);
    story.sample.scope = SCOPE_FLEET;
    host_set_generation(&story.sample.hosts[1], NULL, false);
    story_work(&story, 10, 90, 1);
    Model *copy = model_new(&story.model->settings);
    model_copy(copy, story.model);
    assert_ptr_equal(copy->tracks[0].generation, generation_by_name("v5e"));
    assert_int_equal(copy->tracks[0].devices_per_chip, 1);
    assert_false(copy->tracks[0].chips_guessed);
    assert_true(story.model->tracks[1].chips_guessed);
    assert_true(copy->tracks[1].chips_guessed);
    model_free(copy);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_neighbour_hides_no_stall),
        cmocka_unit_test(a_slower_neighbour_is_no_straggler_and_has_its_own_means_and_cost),
        cmocka_unit_test(a_restart_leaves_the_others_clocks_alone),
        cmocka_unit_test(a_held_chip_without_figures_is_unknown_and_only_its_job_is_blamed),
        cmocka_unit_test(a_stop_is_a_warning_once_it_outlasts_the_earlier_ones),
        cmocka_unit_test(start_up_and_a_server_at_rest_are_no_stops),
        cmocka_unit_test(an_idle_job_beside_a_busy_one_never_confirms_an_unused_tpu),
        cmocka_unit_test(an_end_names_the_job_its_run_time_and_its_cost),
        cmocka_unit_test(a_reused_pid_is_another_job),
        cmocka_unit_test(a_job_across_a_pod_is_one_job),
        cmocka_unit_test(jobs_and_late_events_survive_a_recording),
        cmocka_unit_test(a_copy_shares_no_memory_with_its_model),
        cmocka_unit_test(a_copy_knows_what_its_model_knows_of_the_chips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
