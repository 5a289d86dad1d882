// Whole-run sums: hosts that come and go, prices that are learnt late, and time that was not measured.
#include "export/report.h"
#include "story.h"

#include <json-c/json.h>
#include <string.h>

static json_object *report_of(const Story *story) {
    Buf text = {0};
    report_write(FORMAT_JSON, &(ReportInput){.model = story->model, .title = "", .origin_ms = CLOCK_ORIGIN_MS}, &text);
    json_object *report = json_tokener_parse(text.data);
    buf_free(&text);
    return report;
}

static json_object *at(json_object *report, const char *path) {
    json_object *value;
    assert_int_equal(json_pointer_get(report, path, &value), 0);
    return value;
}

static double number_at(json_object *report, const char *path) {
    assert_non_null(at(report, path));
    return json_object_get_double(at(report, path));
}

static bool notes_say(json_object *report, const char *words) {
    return strstr(json_object_to_json_string(at(report, "/notes")), words) != NULL;
}

static void drop_host(Story *story, int index) {
    Host *hosts = story->sample.hosts, dropped = hosts[index];
    memmove(hosts + index, hosts + index + 1, (size_t)(story->sample.host_count - index - 1) * sizeof *hosts);
    hosts[story->sample.host_count - 1] = dropped;
    sample_resize(&story->sample, story->sample.host_count - 1);
}

static void a_finding_keeps_its_host_when_another_leaves(void **state) {
    (void)state;
    Story story = story_begin(3, 2);
    story.sample.scope = SCOPE_FLEET;
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 95);
    story.sample.hosts[1].devices[1].figures[FIGURE_DUTY] = value_of(40);
    story_hold(&story, 72);
    drop_host(&story, 0);
    story_hold(&story, 1);
    assert_string_equal(summary_finding_host(story.model, story_finding(&story, FINDING_STRAGGLER)), "worker-1");
    drop_host(&story, 0);
    story_hold(&story, 1);
    assert_null(story_finding(&story, FINDING_STRAGGLER));
    assert_string_equal(summary_finding_host(story.model, story.model->findings.past), "worker-1");
    story_end(&story);
}

static void a_host_that_leaves_and_returns_is_listed_with_its_time(void **state) {
    (void)state;
    Story story = story_begin(2, 1);
    story.sample.scope = SCOPE_FLEET;
    story_work(&story, 10, 80, 0);
    TEXT_SET(story.host->name, "stand-in");
    story_work(&story, 30, 50, 0);
    TEXT_SET(story.host->name, "worker-0");
    story_work(&story, 10, 20, 0);
    drop_host(&story, 0);
    story_hold(&story, 11);
    json_object *report = report_of(&story);
    assert_near(number_at(report, "/hosts"), 3, 0);
    assert_near(number_at(report, "/chips"), 2, 0);
    assert_string_equal(json_object_get_string(at(report, "/per_host/0/name")), "worker-0");
    assert_near(number_at(report, "/per_host/0/covered_s"), 20, 0);
    assert_near(number_at(report, "/per_host/0/last_s"), 50, 0);
    assert_near(number_at(report, "/per_host/1/covered_s"), 60, 0);
    assert_near(number_at(report, "/per_host/2/first_s"), 10, 0);
    assert_near(number_at(report, "/per_device/0/duty_mean_pct"), 50, 0);
    assert_near(number_at(report, "/per_device/2/idle_s"), 15, 0);
    json_object_put(report);
    story_end(&story);
}

static void time_before_the_generation_is_known_is_priced_too(void **state) {
    (void)state;
    Story story = story_begin(1, 1);
    host_set_generation(story.host, NULL, false);
    story_work(&story, 900, 50, 0);
    host_set_generation(story.host, generation_by_name("v5e"), true);
    story_hold(&story, 450);
    host_set_generation(story.host, NULL, false);
    story_hold(&story, 451);
    assert_near(summary_totals(story.model).usd, 0.60, 1e-9);
    assert_near(summary_totals(story.model).idle_usd, 0.30, 1e-9);
    story_end(&story);
}

static void a_pods_silent_host_is_priced_as_its_peers_and_a_fleets_is_not(void **state) {
    (void)state;
    for (Scope scope = SCOPE_POD; scope <= SCOPE_FLEET; scope++) {
        Story story = story_begin(2, 1);
        story.sample.scope = scope;
        host_set_generation(story.host, NULL, false);
        story_hold(&story, 361);
        double usd = summary_totals(story.model).usd;
        assert_true(scope == SCOPE_POD ? fabs(usd - 0.24) < 1e-9 : isnan(usd));
        story_end(&story);
    }
}

static void a_straggler_costs_the_whole_slice_its_wait(void **state) {
    (void)state;
    for (Scope scope = SCOPE_POD; scope <= SCOPE_FLEET; scope++) {
        Story story = story_begin(4, 4);
        story.sample.scope = scope;
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 95);
        story.sample.hosts[2].devices[1].figures[FIGURE_DUTY] = value_of(45);
        story_hold(&story, 101);
        const Finding *finding = story_finding(&story, FINDING_STRAGGLER);
        assert_near(finding->lost_chip_s, 0.5 * (scope == SCOPE_POD ? 16 : 4) * finding->seconds, 1e-6);
        assert_near(summary_totals(story.model).idle_chip_s, 100 * (15 * 0.05 + 0.55), 1e-6);
        story_end(&story);
    }
}

static void idle_time_that_was_never_measured_is_unknown(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_hold(&story, 20);
    json_object *report = report_of(&story);
    assert_null(at(report, "/idle_cost_usd"));
    assert_null(at(report, "/idle_chip_hours"));
    assert_null(at(report, "/per_device/0/idle_s"));
    assert_true(number_at(report, "/cost_usd") > 0);
    json_object_put(report);
    story_work(&story, 21, 50, 0);
    report = report_of(&story);
    assert_near(number_at(report, "/idle_chip_hours"), 8 * 10 / 3600.0, 1e-6);
    assert_true(notes_say(report, "Idle time is unknown for 50%"));
    json_object_put(report);
    story_end(&story);
}

static void a_mean_says_how_little_it_covers(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_work(&story, 2, 90, 0);
    story_end_job(&story);
    story_hold(&story, 19);
    json_object *report = report_of(&story);
    assert_near(number_at(report, "/duty_mean_pct"), 90, 0);
    assert_near(number_at(report, "/duty_covered_s"), 2, 0);
    assert_true(notes_say(report, "Busy covers only 2.0s of 20.0s"));
    json_object_put(report);
    story_end(&story);
}

static void each_wrapped_command_is_a_run(void **state) {
    (void)state;
    Story story = story_begin(1, 1);
    for (int run = 0; run < 3; run++) {
        story.sample.command_s = story.sample.command_status = (Value){0};
        story_hold(&story, 10);
        story.sample.command_s = value_of(run ? 10 : 4);
        story.sample.command_status = value_of(run == 2 ? 3 : 0);
        story_hold(&story, 1);
    }
    json_object *report = report_of(&story);
    assert_int_equal(json_object_array_length(at(report, "/runs")), 3);
    assert_near(number_at(report, "/runs/0/duration_s"), 4, 0);
    assert_string_equal(json_object_get_string(at(report, "/runs/1/start")), "2026-09-21T14:13:31.000Z");
    assert_near(number_at(report, "/runs/2/status"), 3, 0);
    assert_near(number_at(report, "/command_s"), 8, 0);
    json_object_put(report);
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_keeps_its_host_when_another_leaves),
        cmocka_unit_test(a_host_that_leaves_and_returns_is_listed_with_its_time),
        cmocka_unit_test(time_before_the_generation_is_known_is_priced_too),
        cmocka_unit_test(a_pods_silent_host_is_priced_as_its_peers_and_a_fleets_is_not),
        cmocka_unit_test(a_straggler_costs_the_whole_slice_its_wait),
        cmocka_unit_test(idle_time_that_was_never_measured_is_unknown),
        cmocka_unit_test(a_mean_says_how_little_it_covers),
        cmocka_unit_test(each_wrapped_command_is_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
