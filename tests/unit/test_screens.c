// Golden screens, and what must hold at every size.
#include "simulated.h"

#include "../../src/ui/pen.h"
#include "drawn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *scenario, *keys;
    int width, height;
} GOLDEN[] = {
    {"overview", "healthy", "", 80, 24},
    {"overview-large", "host-bound", "", 120, 40},
    {"overview-huge", "checkpoint-stall", "", 200, 55},
    {"overview-pane-wide", "straggler", "", 100, 8},
    {"overview-pane", "hbm-pressure", "", 60, 15},
    {"overview-server", "queueing", "", 120, 32},
    {"overview-on-cpu", "on-cpu", "", 80, 24},
    {"overview-small", "one-core", "", 44, 12},
    {"overview-line", "healthy", "", 60, 1},
    {"overview-paused", "stalls", "hzz ", 80, 24},
    {"overview-suspect", "gauge-suspect", "", 80, 24},
    {"overview-unused", "unused", "", 80, 24},
    {"overview-no-metrics", "no-metrics", "", 80, 24},
    {"overview-resumed", "resumed", "", 132, 40},
    {"overview-at-risk", "work-at-risk", "", 80, 24},
    {"jobs-crash-loop", "crash-loop", "4", 80, 24},
    {"jobs-runs", "job-failed", "4j", 120, 24},
    {"pod-resumed", "resumed:4", "", 120, 40},
    {"findings", "input-bound", "2", 80, 24},
    {"device", "healthy", "3]", 80, 24},
    {"jobs", "host-bound", "4", 80, 24},
    {"jobs-shared", "shared", "4j", 80, 24},
    {"jobs-wide", "shared", "4", 120, 32},
    {"jobs-ended", "job-ended", "4", 120, 16},
    {"overview-shared", "shared", "", 80, 24},
    {"findings-shared", "shared", "2", 80, 24},
    {"cores", "healthy", "5l", 80, 24},
    {"network", "healthy", "6", 80, 24},
    {"network-not-read", "pod", "6", 80, 6},
    {"input", "input-bound", "7", 80, 24},
    {"device-wide", "stalls", "3", 140, 36},
    {"findings-none", "healthy", "2", 80, 24},
    {"pod-large", "pod", "", 170, 40},
    {"pod", "pod", "", 80, 24},
    {"pod-2", "workers:2", "", 80, 24},
    {"pod-4", "workers", "", 80, 24},
    {"pod-4-large", "straggler:4", "", 132, 38},
    {"pod-4-pane", "link-lost", "", 60, 15},
    {"pod-8-link-lost", "link-lost:8", "", 80, 24},
    {"pod-16", "host-memory:16", "", 160, 45},
    {"pod-worker-jobs", "workers", "j4", 120, 30},
    {"output-demo", "healthy", "o", 80, 8},
    {"help", "healthy", "?jjjjjjjjjjjjjjj", 80, 24},
};

static void each_view_matches_its_golden_screens(void **state) {
    (void)state;
    int differing = 0;
    for (int i = 0; i < COUNT_OF(GOLDEN); i++) {
        Model *model = simulated_model(GOLDEN[i].scenario, 70);
        Buf text = {0};
        for (int ascii = 0; ascii <= 1; ascii++)
            simulated_screen(model, GOLDEN[i].width, GOLDEN[i].height, ascii, GOLDEN[i].keys, &text);
        differing += !drawn_matches_golden(GOLDEN[i].name, &text);
        buf_free(&text);
        model_free(model);
    }
    assert_int_equal(differing, 0);
}

static void a_pen_counts_what_falls_off_its_area_or_over_other_text(void **state) {
    (void)state;
    Grid grid = {0};
    grid_reset(&grid, 10, 1);
    Pen pen = pen_in(&grid, (Rect){0, 0, 4, 1});
    pen_repeat(&pen, INK_FRAME, U'─', '-', 6);
    assert_int_equal(grid.lost, 2);
    pen_to(&pen, 0);
    pen_text(&pen, INK_TITLE, "a title that is cut");
    assert_int_equal(grid.lost, 2);
    pen_to(&pen, 0);
    pen_text(&pen, INK_TEXT, "x");
    assert_int_equal(grid.lost, 3);
    grid_free(&grid);
}

static Scene any_scene(const Model *model, uint64_t *seed) {
    Scene scene = drawn_live(model);
    scene.replay = !story_choose(seed, 4);
    scene.in_past = !story_choose(seed, 6);
    scene.partial = !story_choose(seed, 6);
    scene.recording = !story_choose(seed, 3);
    scene.recording_fails = story_choose(seed, 2);
    scene.notice = story_choose(seed, 8) ? NULL : "recording to tputop-20261225-140000.jsonl.zst";
    scene.last_ms = scene.position_ms += story_choose(seed, 12) ? 0 : HOUR_MS;
    return scene;
}

static void any_view_fits_any_size_and_is_marked_as_simulated(void **state) {
    (void)state;
    static const char *const scenarios[] = {
        "input-bound", "unused",   "pod",    "gauge-suspect", "no-metrics", "stalls",        "shared",    "job-ended",
        "queueing",    "nan-loss", "on-cpu", "recompiling",   "link-lost",  "host-memory:8", "resumed:4", "crash-loop"};
    static const char pressable[] = "123456789o?jjzh ]msl/\n";
    uint64_t seed = 1;
    Buf text = {0};
    for (int s = 0; s < COUNT_OF(scenarios); s++) {
        Model *model = simulated_model(scenarios[s], 10);
        for (int i = 0; i < 250; i++) {
            Grid grid = {.ascii = i % 5 == 0, .braille = i % 7 == 0};
            grid.width = 1 + story_choose(&seed, i % 2 ? 60 : 220);
            grid.height = 1 + story_choose(&seed, i % 3 ? 26 : 70);
            char keys[5] = "";
            for (int k = 0; k < 4; k++)
                keys[k] = pressable[story_choose(&seed, COUNT_OF(pressable) - 1)];
            assert_fits(any_scene(model, &seed), grid, keys, &text);
            assert_true(strstr(text.data, "SIM") || !strpbrk(text.data, "0123456789"));
        }
        model_free(model);
    }
    buf_free(&text);
}

static void any_view_copes_with_no_sample_no_host_and_no_device(void **state) {
    (void)state;
    for (int hosts = -1; hosts <= 2; hosts++) {
        Model *model = model_new(&(Settings){.price_usd = NAN});
        Sample sample = {.at_ms = CLOCK_ORIGIN_MS, .interval_ms = 1000, .scope = hosts > 1 ? SCOPE_POD : SCOPE_FLEET};
        sample_resize(&sample, MAX(hosts, 0));
        if (hosts >= 0)
            advisor_add(model, &sample);
        for (const char *view = "123456789o?"; *view; view++)
            for (int height = 1; height < 50; height += 8) {
                Buf text = {0};
                assert_fits(drawn_live(model), (Grid){.width = 4 * height, .height = height},
                            text_short("jzhnp] \n%cj]", *view).text, &text);
                assert_true(*view == '?' || !strstr(text.data, "busy 0%"));
                buf_free(&text);
            }
        sample_free(&sample);
        model_free(model);
    }
}

static void any_host_shows_its_duty_at_any_size_and_every_core_at_80x24(void **state) {
    (void)state;
    static const int counts[] = {1, 2, 4, 8, 16, 64, 128};
    for (int c = 0; c < COUNT_OF(counts); c++) {
        Story story = story_begin(1, counts[c]);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
        story_hold(&story, 20);
        Buf text = {0};
        for (int width = 4; width < 140; width += 1 + width / 16)
            for (int height = 1; height < 50; height += 1 + height / 12) {
                assert_fits(drawn_live(story.model), (Grid){.width = width, .height = height}, "", &text);
                if (!strstr(text.data, "97%"))
                    fail_msg("%d devices at %dx%d:\n%s", counts[c], width, height, text.data);
            }
        buf_truncate(&text, 0);
        simulated_screen(story.model, 80, 24, false, "", &text);
        assert_true(counts[c] > 16 || drawn_count(text.data, "  97%") == counts[c]);
        buf_free(&text);
        story_end(&story);
    }
}

static void the_heart_of_the_screen_shows_at_80x24_with_up_to_16_cores(void **state) {
    (void)state;
    for (int count = 1; count <= 16; count *= 2) {
        Story story = story_begin(1, count);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
        story_set(&story, FIGURE_MXU, EVERY_DEVICE, 44);
        story_hold(&story, 20);
        Buf text = {0};
        assert_fits(drawn_live(story.model), (Grid){.width = 80, .height = 24}, "", &text);
        assert_int_equal(drawn_count(text.data, "▃▃▃  44%"), count);
        expect(drawn_live(story.model), 80, 24, "", "never idle|this session|HBM|1 overview|7 input");
        buf_free(&text);
        story_end(&story);
    }
}

static void a_small_pane_keeps_the_verdict_the_cores_and_the_step_time(void **state) {
    (void)state;
    Model *model = simulated_model("host-bound", 5);
    static const int sizes[][2] = {{100, 8}, {60, 15}, {80, 7}, {40, 12}, {160, 7}};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        expect(drawn_live(model), sizes[i][0], sizes[i][1], "",
               "Likely waiting on the host| 0 #| 1 #| 2 #| 3 #| 4 #| 5 #| 6 #| 7 #|step time 0.3");
    model_free(model);
}

static void graphs_start_on_a_short_span_and_widen(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_hold(&story, 8);
    expect(drawn_live(story.model), 120, 32, "", "+ last 15s");
    story_hold(&story, 100);
    expect(drawn_live(story.model), 120, 32, "", "+ last 2m");
    story_hold(&story, 3600);
    expect(drawn_live(story.model), 120, 32, "", "+ last 26m");
    story_end(&story);
}

static void more_room_brings_more_kinds_of_thing(void **state) {
    (void)state;
    Model *model = simulated_model("checkpoint-stall", 5);
    expect(drawn_live(model), 80, 24, "", "!what to do|!what happened|!bandwidth|!host CPU");
    expect(drawn_live(model), 120, 32, "", "what to do|Save in the background|!what happened");
    expect(drawn_live(model), 200, 55, "", "what to do|what happened|bandwidth|host CPU|idle spells|TFLOP/s");
    model_free(model);
}

static void a_large_screen_shows_more_of_a_pod(void **state) {
    (void)state;
    Model *model = simulated_model("pod", 5);
    expect(drawn_live(model), 80, 24, "", "+ last |!by core|!demo-w-63");
    expect(drawn_live(model), 120, 32, "", "+ last |idle, last|!demo-w-63");
    expect(drawn_live(model), 200, 55, "", "+ last |+ demo-w-22 -|HBM|demo-w-0 |demo-w-63 ");
    expect(drawn_live(model), 200, 55, "jj", "+ demo-w-0 -");
    model_free(model);
}

static void grains_times_are_shown_as_times(void **state) {
    (void)state;
    Model *model = simulated_model("input-bound", 70);
    expect(drawn_live(model), 80, 40, "7", "120 ms|MiB/s source=|!120M");
    model_free(model);
}

static void zero_tiny_stale_and_missing_differ_without_colour(void **state) {
    (void)state;
    static const Value values[] = {
        {0, QUALITY_GOOD}, {0.2, QUALITY_GOOD}, {0, QUALITY_STALE}, {0, QUALITY_UNAVAILABLE}};
    for (int ascii = 0; ascii <= 1; ascii++) {
        Story story = story_begin(1, 8);
        for (int d = 0; d < COUNT_OF(values); d++)
            story.host->devices[d].figures[FIGURE_DUTY] = values[d];
        story_hold(&story, 1);
        Buf text = {0};
        simulated_screen(story.model, 80, 24, ascii, "", &text);
        const char *rows[COUNT_OF(values)];
        for (int d = 0; d < COUNT_OF(values); d++) {
            rows[d] = strstr(text.data, text_short("%s  %d ", ascii ? "|" : "│", d).text);
            assert_non_null(rows[d]);
            rows[d] += ascii ? 5 : 7;
            for (int earlier = 0; earlier < d; earlier++)
                assert_memory_not_equal(rows[earlier], rows[d], strcspn(rows[d], "\n"));
        }
        buf_free(&text);
        story_end(&story);
    }
}

static void a_pod_shows_its_last_mxu_with_its_age(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    for (int h = 0; h < 4; h++) {
        story.sample.hosts[h].origins[FIGURE_MXU] = (FigureOrigin){SOURCE_AGENT, story.sample.at_ms - 40 * SECOND_MS};
        for (int d = 0; d < 4; d++)
            story.sample.hosts[h].devices[d].figures[FIGURE_MXU] = (Value){44, QUALITY_STALE};
    }
    advisor_add(story.model, &story.sample);
    Buf text = {0};
    simulated_screen(story.model, 80, 24, true, "m", &text);
    assert_non_null(strstr(text.data, "MXU ~44%, up to 40s old"));
    assert_non_null(strstr(text.data, "++++ ++++ ++++ ++++"));
    assert_int_equal(drawn_count(text.data, " ~44% "), 4);
    buf_free(&text);
    story_end(&story);
}

static void a_core_with_another_program_stands_out(void **state) {
    (void)state;
    Model *model = simulated_model("healthy", 1);
    Family *cores = family_new(FAMILY_CORES, NULL);
    for (int i = 0; i < 4; i++) {
        Point *core = family_add_point(cores, POINT_GAUGE);
        point_add_label(core, "core", text_short("%d", i).text);
        point_add_label(core, "fingerprint", i == 2 ? "bad0" : "5eed");
    }
    series_put(&model->now.hosts->series, cores, model->now.at_ms);
    Buf text = {0};
    simulated_screen(model, 80, 24, false, "5", &text);
    assert_non_null(strstr(text.data, "core 2 runs another program"));
    assert_int_equal(drawn_count(text.data, "runs another program"), 1);
    buf_free(&text);
    model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_view_matches_its_golden_screens),
        cmocka_unit_test(a_pen_counts_what_falls_off_its_area_or_over_other_text),
        cmocka_unit_test(any_view_fits_any_size_and_is_marked_as_simulated),
        cmocka_unit_test(any_view_copes_with_no_sample_no_host_and_no_device),
        cmocka_unit_test(any_host_shows_its_duty_at_any_size_and_every_core_at_80x24),
        cmocka_unit_test(the_heart_of_the_screen_shows_at_80x24_with_up_to_16_cores),
        cmocka_unit_test(a_small_pane_keeps_the_verdict_the_cores_and_the_step_time),
        cmocka_unit_test(graphs_start_on_a_short_span_and_widen),
        cmocka_unit_test(more_room_brings_more_kinds_of_thing),
        cmocka_unit_test(a_large_screen_shows_more_of_a_pod),
        cmocka_unit_test(grains_times_are_shown_as_times),
        cmocka_unit_test(zero_tiny_stale_and_missing_differ_without_colour),
        cmocka_unit_test(a_pod_shows_its_last_mxu_with_its_age),
        cmocka_unit_test(a_core_with_another_program_stands_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
