// On a shared host the screen says whose each figure is, and never blends two jobs.
#include "drawn.h"

#include <string.h>

#define FIRST_PID 1000

// Jobs of equal size with pids from FIRST_PID, and users u0, u1 and so on. The first is busy 97%, the others 31%.
static Story shared_host(int jobs, int devices) {
    Story story = story_begin(1, devices);
    Host *host = story.host;
    host->jobs_listed = true;
    RESIZE(host->jobs, host->job_count, jobs);
    RESIZE(host->processes, host->process_count, jobs);
    for (int i = 0; i < jobs; i++) {
        int pid = FIRST_PID + i;
        host->jobs[i] = (Job){.id = pid, .pid = pid, .name = "python3", .kind = JOB_TRAINING};
        host->processes[i] = (Process){.pid = pid, .job = pid, .name = "python3", .memory_mib = value_of(2048)};
        host->processes[i].cpu_pct = host->processes[i].loader_cpu_pct = value_of(75);
        TEXT_FORMAT(host->jobs[i].user, "u%d", i);
        TEXT_FORMAT(host->processes[i].user, "u%d", i);
        TEXT_FORMAT(host->processes[i].command, "python3 run%d.py", i);
    }
    for (int d = 0; d < devices; d++) {
        host->devices[d].pid = host->devices[d].job = FIRST_PID + d * jobs / devices;
        story_set(&story, FIGURE_DUTY, d, host->devices[d].job == FIRST_PID ? 97 : 31);
    }
    return story;
}

static void remove_first_job(Host *host, bool hidden) {
    REMOVE(host->processes, host->process_count, 0);
    for (Device *device = host->devices; device < host->devices + host->device_count; device++)
        if (device->job == FIRST_PID && hidden)
            device->pid = 0;
        else if (device->job == FIRST_PID)
            *device = (Device){.chip = device->chip};
    host->scan = hidden ? SCAN_PARTIAL : SCAN_COMPLETE;
    if (hidden)
        host->jobs[0] = (Job){.id = FIRST_PID};
    else
        REMOVE(host->jobs, host->job_count, 0);
}

static void the_overview_is_the_users_own_job_until_another_is_selected(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    story_hold(&story, 30);
    Scene scene = drawn_live(story.model);
    expect(scene, 80, 24, "", "pid 1000, last|pid 1000, this session|busy 97% MXU|run0.py|1000 u0|1001 u1|!64%");
    scene.user = "u1";
    expect(scene, 80, 24, "", "pid 1001, last|pid 1001, this session|busy 31% MXU|run1.py|!run0.py|!64%");
    expect(scene, 80, 24, "j", "4>|busy 31% MXU");
    expect(scene, 80, 24, "jk", "3>|pid 1000, this session|busy 97% MXU");
    expect(scene, 80, 24, "jk\033", "pid 1001, this session");
    expect(scene, 80, 24, "4k\n", "[1 overview]|pid 1000, this session");
    expect(scene, 80, 24, "7", "mean busy of pid 1001");
    expect(scene, 40, 1, "", "pid 1001 busy 31%");
    story_end(&story);
}

static void the_histogram_holds_none_of_a_neighbours_time(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    story_hold(&story, 30);
    Buf text = {0};
    assert_fits(drawn_live(story.model), (Grid){.width = 80, .height = 24}, "", &text);
    assert_non_null(strstr(text.data, "│ 100%┤██"));
    buf_free(&text);
    story_end(&story);
}

static void a_neighbour_that_has_ended_stays_out_of_the_means(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    story_hold(&story, 30);
    remove_first_job(story.host, false);
    for (int round = 0; round < 2; round++) {
        story_hold(&story, round ? 660 : 5);
        expect(drawn_live(story.model), 80, 24, "", "pid 1001, this session|busy 31% MXU");
        expect(drawn_live(story.model), 120, 24, "4",
               "1 job running|1 ended|ended, with|1000 u0 python3 training 0-3 97%|process 1001");
        expect(drawn_live(story.model), 80, 24, "4j", "> 1000 u0|pid 1000, ended|watched 30s|!process 1001");
        expect(drawn_live(story.model), 80, 24, "4jk", "> 1001 u1|process 1001");
    }
    story_end(&story);
}

static void a_hidden_job_is_another_users_and_a_held_core_is_not_idle(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    remove_first_job(story.host, true);
    for (int d = 4; d < 8; d++)
        story_set(&story, FIGURE_DUTY, d, NAN);
    story_hold(&story, 20);
    Scene scene = drawn_live(story.model);
    expect(scene, 80, 24, "",
           "pid 1001, this session|busy -- MXU|idle --|nothing counted yet|held, no reading|another user's|!free");
    expect(scene, 80, 24, "jk", "cores 0-3, this session|busy 97% MXU|cores 0-3 - another user's");
    expect(scene, 80, 24, "4", "busy unknown|run1.py");
    expect(scene, 80, 24, "4k", "It is another user's job|!process 1001");
    story_end(&story);
}

static void orphans_are_named_as_such(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    story.host->jobs[0].orphaned = true;
    story_hold(&story, 2);
    expect(drawn_live(story.model), 80, 24, "4", "orphaned workers|workers whose parent has gone|process 1000");
    story_end(&story);
}

static void every_job_can_be_reached_at_any_size(void **state) {
    (void)state;
    static const int counts[] = {1, 2, 8, 32};
    for (int c = 0; c < COUNT_OF(counts); c++) {
        int jobs = counts[c];
        Story story = shared_host(jobs, MAX(jobs, 8));
        story_hold(&story, 10);
        Scene scene = drawn_live(story.model);
        char keys[40] = "4";
        for (int i = 0; i < jobs; i++, TEXT_APPEND(keys, "j"))
            expect(scene, 80, 24, keys,
                   text_short("process %d|run%d.py|150%%|2.0 GiB|training", FIRST_PID + i, i).text);
        keys[jobs] = '\0';
        for (int width = 24; width < 170; width += 1 + width / 6)
            for (int height = 6; height < 40; height += 1 + height / 3) {
                scene.replay = height % 2;
                expect(scene, width, height, keys,
                       text_short("%d|%d%%", FIRST_PID + jobs - 1, jobs > 1 ? 31 : 97).text);
                expect(scene, width, height, "jjjjj", "");
            }
        expect(drawn_live(story.model), 80, 12, jobs <= 2 ? "4jjjjjjjjjjjjjjjjjjjjjjjjj" : "4",
               jobs <= 2 ? "sources" : "1-4 of");
        story_end(&story);
    }
}

static void a_pod_is_one_job_and_no_job_has_its_reason(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    story_work(&story, 10, 90, 0);
    expect(drawn_live(story.model), 80, 24, "4", "1 job running|all 16 90%|the pod's job|process 4242|!another user");
    story_end(&story);
    story = story_begin(1, 4);
    story_end_job(&story);
    story_hold(&story, 2);
    expect(drawn_live(story.model), 80, 24, "4", "No process holds a TPU device|!jobs running");
    story_end(&story);
}

static void a_finding_names_its_job_and_numbers_its_steps(void **state) {
    (void)state;
    Story story = shared_host(2, 8);
    story_hold(&story, 10);
    ActiveFindings *active_findings = &story.model->jobs[1].active_findings;
    *APPEND(active_findings->items, active_findings->count) = (Finding){
        .id = FINDING_STRAGGLER,
        .severity = SEVERITY_WARNING,
        .job = story.model->jobs[1].record.serial,
        .summary = "A summary that is so long that its last words are cut off at eighty columns (pid 1001)",
        .background = "Know this.",
        .steps = {"First do the one thing, which takes more words to tell than fit on any row.", "Then the other."}};
    Scene scene = drawn_live(story.model);
    expect(scene, 80, 24, "", "pid 1001: A summary");
    expect(scene, 120, 24, "", "!pid 1001: A summary|(pid 1001)");
    expect(scene, 80, 24, "4", "straggler");
    expect(scene, 80, 24, "2", "job python3 (pid 1001) of u1, on cores 4-7");
    expect(scene, 40, 10, "2jjjjjjjjjj", "2. Then the other.");
    Buf text = {0};
    assert_fits(scene, (Grid){.width = 80, .height = 24, .ascii = true}, "2", &text);
    const char *note = strstr(text.data, "|   note      Know this."),
               *first = strstr(text.data, "|   fix       1. First");
    assert_true(note && note < first);
    assert_non_null(strstr(text.data, "|                fit on any row."));
    assert_non_null(strstr(text.data, "|             2. Then the other."));
    buf_free(&text);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_overview_is_the_users_own_job_until_another_is_selected),
        cmocka_unit_test(the_histogram_holds_none_of_a_neighbours_time),
        cmocka_unit_test(a_neighbour_that_has_ended_stays_out_of_the_means),
        cmocka_unit_test(a_hidden_job_is_another_users_and_a_held_core_is_not_idle),
        cmocka_unit_test(orphans_are_named_as_such),
        cmocka_unit_test(every_job_can_be_reached_at_any_size),
        cmocka_unit_test(a_pod_is_one_job_and_no_job_has_its_reason),
        cmocka_unit_test(a_finding_names_its_job_and_numbers_its_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
