// What must be clear at a glance: the right thing is bright, nothing is said twice, and no scale misleads.
#include "simulated.h"

#include "drawn.h"

#include <string.h>

static int times_shown(const Model *model, int width, int height, const char *keys, const char *words) {
    Buf text = {0};
    assert_fits(drawn_live(model), (Grid){.width = width, .height = height}, keys, &text);
    int count = drawn_count(text.data, words);
    buf_free(&text);
    return count;
}

static int warning_cells(const Model *model, uint32_t glyph) {
    Grid grid = {0};
    Scene scene = drawn_live(model);
    grid_reset(&grid, 80, 24);
    screen_draw(&(Screen){0}, &scene, &grid);
    int count = 0;
    for (int i = 0; i < grid.cell_count; i++)
        count += grid.cells[i].glyph == glyph && grid.cells[i].ink == INK_WARNING;
    grid_free(&grid);
    return count;
}

static void what_is_filling_up_is_drawn_as_a_warning(void **state) {
    (void)state;
    static const struct {
        const char *scenario;
        uint32_t glyph;
        bool warns;
    } cases[] = {{"hbm-pressure", U'█', true}, {"queueing", U'■', true}, {"host-memory", U'█', true},
                 {"healthy", U'█', false},     {"server", U'■', false},  {"server", U'█', false}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Model *model = simulated_model(cases[i].scenario, 5);
        assert_int_equal(warning_cells(model, cases[i].glyph) > 0, cases[i].warns);
        model_free(model);
    }
}

static void a_small_pane_keeps_a_servers_cache(void **state) {
    (void)state;
    Model *model = simulated_model("server", 5);
    expect(drawn_live(model), 60, 15, "", "tokens/s out|waiting|KV cache");
    model_free(model);
}

static void noise_on_a_steady_loss_stays_small(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story.host->jobs_listed = true;
    RESIZE(story.host->jobs, story.host->job_count, 1);
    *story.host->jobs = (Job){.id = 7, .pid = 7, .log.output = OUTPUT_FILE};
    story.host->devices->job = 7;
    story.host->jobs->figures[JOB_STEP] = value_of(5);
    for (int i = 0; i < 6; i++) {
        story.host->jobs->figures[JOB_LOSS] = value_of(i % 2 ? 2.5 : 2.49);
        story_hold(&story, 20);
    }
    expect(drawn_live(story.model), 80, 24, "", "loss 2.65|2.35");
    story_end(&story);
}

static void a_loss_is_cut_off_only_where_it_first_falls(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story.host->jobs_listed = true;
    RESIZE(story.host->jobs, story.host->job_count, 1);
    *story.host->jobs = (Job){.id = 7, .pid = 7, .log.output = OUTPUT_FILE};
    story.host->devices->job = 7;
    story.host->jobs->figures[JOB_STEP] = value_of(5);
    for (int i = 0; i < 50; i++) {
        story.host->jobs->figures[JOB_LOSS] = value_of(i < 2 ? 11 : 3.02 - i / 50.0);
        story_hold(&story, 5);
    }
    expect(drawn_live(story.model), 120, 40, "", "loss 3|^| 2.6|!loss 1");
    story.host->jobs->figures[JOB_LOSS] = value_of(19);
    story_hold(&story, 10);
    expect(drawn_live(story.model), 120, 40, "", "loss 20| 10|!^");
    story_end(&story);
}

static void ascii_sparklines_tell_a_quarter_from_next_to_nothing(void **state) {
    (void)state;
    Story story = story_begin(1, 2);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_set(&story, FIGURE_MXU, 0, 2);
    story_set(&story, FIGURE_MXU, 1, 25);
    story_hold(&story, 20);
    expect(drawn_live(story.model), 80, 24, "", "... 2%|::: 25%");
    story_end(&story);
}

static void a_figure_or_a_verdict_stands_once(void **state) {
    (void)state;
    Model *model = simulated_model("host-bound", 5);
    assert_int_equal(times_shown(model, 80, 24, "2", "Likely waiting on the host"), 1);
    expect(drawn_live(model), 40, 24, "2", "while working");
    assert_int_equal(times_shown(model, 120, 40, "4", "47.0 GiB"), 1);
    assert_int_equal(times_shown(model, 120, 40, "4", "0-7"), 1);
    assert_true(times_shown(model, 80, 24, "3", "runtime") <= 4);
    model_free(model);
}

static void times_are_in_the_unit_that_suits_them(void **state) {
    (void)state;
    Model *model = simulated_model("input-bound", 70);
    expect(drawn_live(model), 80, 24, "3", "HLO mean 180.00 ms|!0.00 us");
    expect(drawn_live(model), 80, 24, "6", "2.52 ms|372 us|!, us");
    model_free(model);
}

static void no_name_is_cut_or_lost_at_80x24(void **state) {
    (void)state;
    Model *model = simulated_model("pod", 5);
    expect(drawn_live(model), 80, 24, "", "5 cores 6 net 7 input|9 profile");
    model_free(model);
    model = simulated_model("memory-bound", 5);
    expect(drawn_live(model), 80, 24, "", "BW 100%|core 0");
    model_free(model);
    model = simulated_model("shared", 5);
    expect(drawn_live(model), 30, 30, "", "what to do|!about a>");
    expect(drawn_live(model), 24, 6, "", " 0 of 8|!0-0");
    model_free(model);
}

static void a_host_that_never_had_an_agent_is_not_said_to_be_refused(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    *APPEND(story.host->sources, story.host->source_count) = (Source){.kind = SOURCE_AGENT, .health = HEALTH_REFUSED};
    story_hold(&story, 5);
    expect(drawn_live(story.model), 120, 32, "", "agent none|!refused");
    story.host->sources[story.host->source_count - 1].answered_ms = story.sample.at_ms;
    story_hold(&story, 1);
    expect(drawn_live(story.model), 120, 32, "", "agent refused");
    story_end(&story);
}

static void the_hint_about_the_history_leaves_the_verdict_its_cores(void **state) {
    (void)state;
    Story story = story_begin(1, 16);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_hold(&story, 5);
    Scene scene = drawn_live(story.model);
    scene.suggests_history = true;
    expect(scene, 80, 24, "", "Too early to judge: 16 of 16 cores working");
    story_end(&story);
}

static void a_hung_host_says_so_though_its_agent_answers(void **state) {
    (void)state;
    Model *model = simulated_model("pod", 5);
    for (int d = 0; d < model->now.hosts[49].device_count; d++)
        model->now.hosts[49].devices[d].figures[FIGURE_MXU] = value_of(48);
    expect(drawn_live(model), 80, 24, "", "demo-w-49 no answer");
    model_free(model);
}

static void a_few_hosts_leave_their_rows_to_the_graphs(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_hold(&story, 20);
    expect(drawn_live(story.model), 80, 24, "", "+ last |busy 100%|outliers first");
    assert_int_equal(times_shown(story.model, 80, 24, "", "97%   97%"), 4);
    story_end(&story);
}

static void the_first_reading_is_not_denied_beside_its_gauge(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    advisor_add(story.model, &story.sample);
    expect(drawn_live(story.model), 80, 24, "", "97%|nothing counted yet|!no duty readings");
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_filling_up_is_drawn_as_a_warning),
        cmocka_unit_test(a_small_pane_keeps_a_servers_cache),
        cmocka_unit_test(noise_on_a_steady_loss_stays_small),
        cmocka_unit_test(a_loss_is_cut_off_only_where_it_first_falls),
        cmocka_unit_test(ascii_sparklines_tell_a_quarter_from_next_to_nothing),
        cmocka_unit_test(a_figure_or_a_verdict_stands_once),
        cmocka_unit_test(times_are_in_the_unit_that_suits_them),
        cmocka_unit_test(no_name_is_cut_or_lost_at_80x24),
        cmocka_unit_test(a_host_that_never_had_an_agent_is_not_said_to_be_refused),
        cmocka_unit_test(the_hint_about_the_history_leaves_the_verdict_its_cores),
        cmocka_unit_test(a_hung_host_says_so_though_its_agent_answers),
        cmocka_unit_test(the_first_reading_is_not_denied_beside_its_gauge),
        cmocka_unit_test(a_few_hosts_leave_their_rows_to_the_graphs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
