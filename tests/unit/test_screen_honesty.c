// What is missing, old, suspect or cut must never pass for a good figure on the screen.
#include "../../src/ui/pen.h"
#include "drawn.h"

#include <ctype.h>
#include <string.h>

static bool shows(Scene scene, int width, int height, const char *keys, const char *words) {
    Buf text = {0};
    assert_fits(scene, (Grid){.width = width, .height = height, .ascii = true}, keys, &text);
    bool found = strstr(text.data, words) != NULL;
    buf_free(&text);
    return found;
}

static Story working(int hosts) {
    Story story = story_begin(hosts, 4);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_hold(&story, 10);
    return story;
}

static void a_hole_shows_no_figure_from_before_it(void **state) {
    (void)state;
    Story story = working(1);
    Scene scene = drawn_live(story.model);
    assert_true(shows(scene, 80, 24, "", "97%") && shows(scene, 80, 4, "", "97%"));
    scene.last_ms = scene.position_ms += HOUR_MS;
    for (int height = 4; height <= 24; height += 20) {
        assert_false(shows(scene, 80, height, "", "97%"));
        assert_true(shows(scene, 80, height, "", "No data here"));
    }
    story_end(&story);
}

static void a_suspect_gauge_is_no_reading(void **state) {
    (void)state;
    Story host = working(1), pod = working(16);
    assert_true(shows(drawn_live(pod.model), 80, 24, "", "| #### #### #### #### "));
    host.model->tracks->devices[1].suspect = pod.model->tracks->devices[1].suspect = true;
    assert_true(shows(drawn_live(host.model), 80, 24, "", " 97%?"));
    assert_true(shows(drawn_live(host.model), 20, 6, "", "\n 1               --\n"));
    assert_true(shows(drawn_live(pod.model), 80, 24, "", "| #?## #### #### #### "));
    expect(drawn_live(pod.model), 80, 24, "", "? worker-0 a gauge looks stuck|97%? 97%?|!? worker-1");
    story_end(&host);
    story_end(&pod);
}

static void stale_and_missing_figures_are_marked_in_every_view(void **state) {
    (void)state;
    Story story = working(1);
    story.host->devices->figures[FIGURE_DUTY].quality = QUALITY_STALE;
    story.host->devices->figures[FIGURE_HBM_USED].quality = QUALITY_STALE;
    story.host->sources->answered_ms = story.sample.at_ms - 40 * SECOND_MS;
    story_hold(&story, 1);
    Scene scene = drawn_live(story.model);
    assert_true(shows(scene, 80, 24, "", "~97%") && shows(scene, 80, 24, "", "~7.9 / 15.7"));
    assert_true(shows(scene, 80, 24, "", "runtime ok, 40s old"));
    assert_true(shows(scene, 80, 24, "3", "~97.00%") && shows(scene, 80, 24, "3", "~7.87 GiB"));
    assert_true(shows(scene, 80, 24, "4", "-- of -- cores; waiting on I/O --"));
    story_end(&story);
}

static void the_past_a_part_and_a_failing_recording_say_so(void **state) {
    (void)state;
    Story story = working(1);
    Scene scene = drawn_live(story.model);
    static const char *const marks[][2] = {
        {"", "PAST"}, {"", "REC FAILING"}, {"", "only part of the run"}, {"6", "Nothing of this was collected"}};
    for (int marked = 0; marked <= 1; marked++) {
        scene.recording = true;
        scene.in_past = scene.recording_fails = scene.partial = marked;
        for (int i = 0; i < COUNT_OF(marks); i++)
            assert_int_equal(shows(scene, 80, 24, marks[i][0], marks[i][1]), marked);
    }
    story_end(&story);
}

static void text_is_never_cut_inside_a_number(void **state) {
    (void)state;
    for (int width = 8; width <= 13; width++) {
        Grid grid = {.ascii = true};
        Buf text = {0};
        grid_reset(&grid, width, 1);
        Pen pen = pen_in(&grid, (Rect){0, 0, width, 1});
        pen_text(&pen, INK_TEXT, "lost $1234.56 so far");
        grid_text(&grid, &text);
        assert_string_equal(text.data, "lost>\n");
        buf_free(&text);
        grid_free(&grid);
    }
}

static void a_sentence_loses_whole_phrases_and_then_whole_words(void **state) {
    (void)state;
    static const struct {
        int width;
        const char *shown;
    } cases[] = {{60, "Work stops often: likely saves, 1,200 so far (pid 7, ml)\n"},
                 {53, "Work stops often: likely saves, 1,200 so far\n"},
                 {36, "Work stops often: likely saves\n"},
                 {29, "Work stops often\n"},
                 {14, "Work stops>\n"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Grid grid = {.ascii = true};
        Buf text = {0};
        grid_reset(&grid, cases[i].width, 1);
        Pen pen = pen_in(&grid, (Rect){0, 0, cases[i].width, 1});
        pen_phrases(&pen, INK_TEXT, "Work stops often: likely saves, 1,200 so far (pid 7, ml)");
        grid_text(&grid, &text);
        assert_string_equal(text.data, cases[i].shown);
        buf_free(&text);
        grid_free(&grid);
    }
}

static int cells_in(const Model *model, Ink ink) {
    Grid grid = {0};
    Scene scene = drawn_live(model);
    int count = 0;
    grid_reset(&grid, 120, 32);
    screen_draw(&(Screen){0}, &scene, &grid);
    for (int i = 0; i < grid.cell_count; i++)
        count += grid.cells[i].ink == ink;
    grid_free(&grid);
    return count;
}

static void only_what_is_wrong_has_the_colour_of_a_warning(void **state) {
    (void)state;
    Story story = working(1);
    assert_int_equal(cells_in(story.model, INK_WARNING) + cells_in(story.model, INK_WARNING_BAND), 0);
    Value *figures = story.host->devices[2].figures;
    figures[FIGURE_HBM_USED] = value_of(0.97 * figures[FIGURE_HBM_TOTAL].number);
    story_hold(&story, 1);
    assert_true(cells_in(story.model, INK_WARNING) > 10);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 40);
    story_hold(&story, 300);
    assert_true(cells_in(story.model, INK_WARNING_BAND) > 20);
    story_end(&story);
}

static void a_short_stop_and_a_short_burst_outlast_a_long_span(void **state) {
    (void)state;
    for (int burst = 0; burst <= 1; burst++) {
        Story story = story_begin(1, 1);
        for (int part = 0; part < 3; part++) {
            story_set(&story, FIGURE_DUTY, EVERY_DEVICE, (part == 1) == burst ? 97 : 0);
            story_hold(&story, part == 1 ? 10 : 600);
        }
        expect(drawn_live(story.model), 80, 24, "zz", burst ? "__.__" : "##=##");
        story_end(&story);
    }
}

// The eighths filled in each column of a lone core's busy lane at 120x32. Returns the most.
static int busy_lane(const Model *model, int span, int eighths[120]) {
    Grid grid = {0};
    Scene scene = drawn_live(model);
    int full = -1;
    grid_reset(&grid, 120, 32);
    screen_draw(&(Screen){.span = span}, &scene, &grid);
    for (int y = 7; y < 32; y++)
        for (int x = 0; x < 70; x++) {
            const GridCell *cell = grid_cell(&grid, x, y);
            if (cell->glyph >= U'▁' && cell->glyph <= U'█' && cell->ink == grid_gradient(GRADIENT_BUSY, 10)) {
                eighths[x] += (int)(cell->glyph - U'▁') + 1;
                full = MAX(full, eighths[x]);
            }
        }
    grid_free(&grid);
    return full;
}

static void a_long_column_shows_the_mean_of_work_and_stops(void **state) {
    (void)state;
    Story story = story_begin(1, 1);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 100);
    story_hold(&story, 1200);
    for (int i = 0; i < 72; i++) {
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 0);
        story_hold(&story, 60);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 100);
        story_hold(&story, 240);
    }
    int eighths[120] = {0}, full = busy_lane(story.model, SPAN_COUNT - 1, eighths);
    for (int x = 30; x < 65; x++)
        assert_near((double)eighths[x] / full, 0.8, 0.1);
    story_end(&story);
}

static void a_stop_that_straddles_two_columns_shows(void **state) {
    (void)state;
    for (int offset_s = 0; offset_s < 30; offset_s += 5) {
        Story story = story_begin(1, 1);
        for (int part = 0; part < 3; part++) {
            story_set(&story, FIGURE_DUTY, EVERY_DEVICE, part == 1 ? 0 : 100);
            story_hold(&story, part == 1 ? 45 : 900 + offset_s);
        }
        int eighths[120] = {0}, full = busy_lane(story.model, 0, eighths), lowest = full;
        for (int x = 25; x < 65; x++)
            lowest = MIN(lowest, eighths[x]);
        assert_true(full > 0 && lowest < full / 2);
        story_end(&story);
    }
}

// Sums of money and chip time are left out: they are not clocks, and may wait for the next frame.
static void draw_without_sums(const Model *model, char view, Buf *out) {
    assert_fits(drawn_live(model), (Grid){.width = 200, .height = 55, .ascii = true}, (char[]){view, 0}, out);
    for (char *sum = out->data; (sum = strchr(sum, '$')); sum++)
        for (char *at = sum + 1; isdigit((unsigned char)*at) || *at == '.'; at++)
            *at = '0';
    for (char *sum = out->data; (sum = strstr(sum, " chip-hours")); sum++)
        for (char *at = sum - 1; isdigit((unsigned char)*at) || *at == '.'; at--)
            *at = '0';
}

static void nothing_ticks_while_figures_are_fresh_and_unchanged(void **state) {
    (void)state;
    for (const char *view = "1234567"; *view; view++) {
        Story story = story_begin(1, 4);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 40);
        story_hold(&story, 331);
        Buf before = {0}, after = {0};
        draw_without_sums(story.model, *view, &before);
        story_hold(&story, 2);
        draw_without_sums(story.model, *view, &after);
        assert_string_equal(before.data, after.data);
        buf_free(&before);
        buf_free(&after);
        story_end(&story);
    }
}

static void totals_say_what_fills_them(void **state) {
    (void)state;
    Story story = working(1);
    Scene scene = drawn_live(story.model);
    scene.has_history = true;
    expect(scene, 80, 24, "", "+ with the history|!this session");
    expect(scene, 140, 36, "3", "this core, with the history");
    scene.replay = true;
    expect(scene, 120, 32, "", "+ the recording so far|!this session");
    story_end(&story);
}

static void a_verdict_that_needs_time_names_the_history(void **state) {
    (void)state;
    Story story = story_begin(1, 8);
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    story_hold(&story, 10);
    Scene scene = drawn_live(story.model);
    expect(scene, 80, 24, "", "Too early|!history");
    scene.suggests_history = true;
    for (int width = 80; width <= 200; width += 10)
        expect(scene, width, 24, "", "Too early to judge|tputop history start)");
    story_end(&story);
}

static void the_host_is_shown_against_its_limits(void **state) {
    (void)state;
    Story story = working(1);
    Value *signals = story.host->signals;
    signals[SIGNAL_CPU] = value_of(50);
    signals[SIGNAL_CPUS] = signals[SIGNAL_CPU_LIMIT] = value_of(2.5);
    signals[SIGNAL_MEMORY_USED] = value_of(2048);
    signals[SIGNAL_MEMORY_TOTAL] = signals[SIGNAL_MEMORY_LIMIT] = value_of(8192);
    *APPEND(story.host->capacities, story.host->capacity_count) = (Capacity){.kind = CAPACITY_DISK, "/"};
    capacity_set(story.host->capacities, 400, 1000);
    story_hold(&story, 5);
    expect(drawn_live(story.model), 120, 32, "", "50% limit 2.5|25% limit 8.0 GiB|60% used");
    expect(drawn_live(story.model), 80, 40, "4", "of a limit of 2.5 cores|2.0 GiB of a limit of 8.0 GiB|disk 60% used");
    story_end(&story);
}

static void cores_that_a_tiny_screen_leaves_out_are_marked(void **state) {
    (void)state;
    Story story = working(1);
    assert_true(shows(drawn_live(story.model), 4, 3, "", "\n####\n"));
    assert_true(shows(drawn_live(story.model), 3, 3, "", "\n##>\n"));
    story_end(&story);
}

static void a_crowded_map_and_the_list_put_the_worst_forward(void **state) {
    (void)state;
    Story story = working(200);
    Value *figures = story.sample.hosts[7].devices[2].figures;
    figures[FIGURE_DUTY] = value_of(10);
    figures[FIGURE_HBM_USED] = value_of(0.8 * figures[FIGURE_HBM_TOTAL].number);
    story_hold(&story, 1);
    Scene scene = drawn_live(story.model);
    assert_true(shows(scene, 80, 24, "", "| #######.##") && shows(scene, 80, 24, "mm", "| +++++++#++"));
    assert_true(shows(scene, 60, 24, "ssss", "HBM |\n|   worker-7 "));
    assert_true(shows(scene, 80, 24, "/r-199\n", "worker-199") && !shows(scene, 80, 24, "/r-199\n", "worker-7"));
    story_end(&story);
}

static void scrolling_stops_at_the_last_row(void **state) {
    (void)state;
    Story story = working(1);
    char keys[100] = "?";
    memset(keys + 1, 'j', sizeof keys - 2);
    assert_true(shows(drawn_live(story.model), 80, 24, keys, "A gauge that looks stuck"));
    story_end(&story);
}

static void a_view_that_is_hidden_or_in_the_past_asks_for_nothing(void **state) {
    (void)state;
    Screen screen = {.view = VIEW_CORES, .started = true};
    assert_int_equal(screen_wants(&screen, &(Scene){0}).details, WANT_CORES);
    assert_int_equal(screen_wants(&screen, &(Scene){.in_past = true}).details, 0);
    screen.help = true;
    assert_int_equal(screen_wants(&screen, &(Scene){0}).details, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hole_shows_no_figure_from_before_it),
        cmocka_unit_test(a_suspect_gauge_is_no_reading),
        cmocka_unit_test(stale_and_missing_figures_are_marked_in_every_view),
        cmocka_unit_test(the_past_a_part_and_a_failing_recording_say_so),
        cmocka_unit_test(text_is_never_cut_inside_a_number),
        cmocka_unit_test(a_sentence_loses_whole_phrases_and_then_whole_words),
        cmocka_unit_test(only_what_is_wrong_has_the_colour_of_a_warning),
        cmocka_unit_test(a_short_stop_and_a_short_burst_outlast_a_long_span),
        cmocka_unit_test(a_long_column_shows_the_mean_of_work_and_stops),
        cmocka_unit_test(a_stop_that_straddles_two_columns_shows),
        cmocka_unit_test(nothing_ticks_while_figures_are_fresh_and_unchanged),
        cmocka_unit_test(totals_say_what_fills_them),
        cmocka_unit_test(a_verdict_that_needs_time_names_the_history),
        cmocka_unit_test(the_host_is_shown_against_its_limits),
        cmocka_unit_test(cores_that_a_tiny_screen_leaves_out_are_marked),
        cmocka_unit_test(a_crowded_map_and_the_list_put_the_worst_forward),
        cmocka_unit_test(scrolling_stops_at_the_last_row),
        cmocka_unit_test(a_view_that_is_hidden_or_in_the_past_asks_for_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
