// The screen of a pod whose workers list their jobs.
#include "simulated.h"

#include "../../src/ui/pen.h"
#include "drawn.h"

#include <string.h>

static int times_shown(const Model *model, int width, int height, const char *word) {
    Buf text = {0};
    assert_fits(drawn_live(model), (Grid){.width = width, .height = height}, "", &text);
    int count = drawn_count(text.data, word);
    buf_free(&text);
    return count;
}

static void up_to_32_cores_keep_their_gauges_and_more_get_the_map(void **state) {
    (void)state;
    for (int hosts = 2; hosts <= 16; hosts *= 2) {
        Story story = story_begin(hosts, 4);
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
        story_set(&story, FIGURE_MXU, EVERY_DEVICE, 44);
        story_hold(&story, 20);
        assert_int_equal(times_shown(story.model, 80, 24, "▃▃▃  "), hosts <= 8 ? 4 * hosts : 0);
        expect(drawn_live(story.model), 80, 24, "", hosts <= 8 ? "!a cell a core" : "a cell a core");
        story_end(&story);
    }
}

static void the_workers_of_several_slices_have_the_numbers_that_a_verdict_gives_them(void **state) {
    (void)state;
    Story story = story_begin(4, 4);
    for (int host = 0; host < 4; host++)
        story.sample.hosts[host].worker = value_of(host % 2);
    story_work(&story, 20, 97, 0);
    expect(drawn_live(story.model), 80, 24, "", "w0 |w1 |w2 |w3 ");
    story_end(&story);
}

static void the_odd_worker_comes_first_with_its_job_and_its_host(void **state) {
    (void)state;
    Model *model = simulated_model("disk-space:16", 5);
    expect(drawn_live(model), 80, 24, "", "done in|CPU memory disk| ! demo-w-2 4316 python3 9,6|w2 !!!!|1-4 of 16");
    expect(drawn_live(model), 160, 45, "", "a disk is filling up");
    model_free(model);
}

static void a_worker_out_of_sight_has_one_line_in_every_view_of_it(void **state) {
    (void)state;
    Model *model = simulated_model("link-lost", 5);
    expect(drawn_live(model), 80, 24, "",
           "w2 out of sight|? demo-w-2 the link is lost: connection timed out last seen");
    for (const char *view = "134567o"; *view; view++)
        expect(drawn_live(model), 120, 40, text_short("%c", *view).text,
               "demo-w-2 is out of sight: the link is lost|last seen running|!free|! 0%|!No process|!report nothing");
    model_free(model);
}

static void views_open_for_the_selected_worker(void **state) {
    (void)state;
    Model *model = simulated_model("workers", 5);
    for (const char *view = "34567"; *view; view++) {
        expect(drawn_live(model), 120, 40, text_short("jj%c", *view).text, "v6e x4 demo-w-2 ");
        Screen screen = {0};
        Scene scene = drawn_live(model);
        screen_press(&screen, &scene, 'j');
        screen_press(&screen, &scene, *view);
        assert_int_equal(screen_wants(&screen, &scene).host, 1);
    }
    expect(drawn_live(model), 120, 40, "jj4", "worker demo-w-2, pid 4316, at step|process 4316|!process 4242");
    model_free(model);
}

static void the_output_view_asks_for_and_shows_only_the_selected_workers_lines(void **state) {
    (void)state;
    Model *model = simulated_model("workers", 5);
    model->now.simulated = false;
    Screen screen = {0};
    Scene scene = drawn_live(model);
    for (const char *key = "jo"; *key; key++)
        screen_press(&screen, &scene, *key);
    Wants wants = screen_wants(&screen, &scene);
    assert_int_equal(wants.host, 1);
    assert_int_equal(wants.output.pid, 4279);

    OutputLines lines = {.serial = wants.output.serial, .id = wants.output.id, .host = 1, .state = LINES_READ};
    buf_format(&lines.text, "said by one\n");
    scene.lines = &lines;
    model->tracks[2].worker.job.id = lines.id;
    expect(scene, 80, 24, "jo", "output of demo-w-1|said by one");
    expect(scene, 80, 24, "jo]", "output of demo-w-2|Looking for its lines|!said by one");
    buf_free(&lines.text);
    model_free(model);
}

static void the_worker_that_broke_the_attempt_says_what_happened_to_it(void **state) {
    (void)state;
    Model *model = simulated_model("workers", 5);
    Failure *failure = &model->jobs[model->job_count - 1].record.failure;
    *failure = (Failure){.cause = CAUSE_VANISHED};
    worker_set_add(&failure->workers, 3);
    worker_set_add(&failure->victims, 0);
    model->tracks[0].worker.job.log.failure = (LogFailure){.cause = CAUSE_VANISHED, .blame = BLAME_OTHER};
    expect(drawn_live(model), 80, 24, "", "X demo-w-3 4353 python3 9,6|likely vanished|!X demo-w-0");
    expect(drawn_live(model), 132, 38, "", "lost another worker");
    expect(drawn_live(model), 80, 24, "4", "v6e x4 demo-w-3 ");
    model->tracks[3].worker.job.log.failure =
        (LogFailure){.cause = CAUSE_EXCEPTION, .blame = BLAME_WRITER, .error = "ValueError", .where = "data.py:28"};
    expect(drawn_live(model), 80, 24, "", "raised ValueError at data.py:28");
    model_free(model);
}

static void the_worker_that_holds_the_others_up_comes_first_and_says_where(void **state) {
    (void)state;
    Model *model = simulated_model("workers", 5);
    ActiveFindings *findings = &model->jobs[model->job_count - 1].active_findings;
    Finding *stuck = APPEND(findings->items, findings->count);
    *stuck = (Finding){.id = FINDING_WORKER_STUCK,
                       .severity = SEVERITY_WARNING,
                       .cause = CAUSE_BLOCKED,
                       .where = "data.py:31",
                       .raised_ms = model->now.at_ms};
    finding_add_host(stuck, model->tracks[3].id);
    expect(drawn_live(model), 80, 24, "", " ! demo-w-3 4353 python3|likely stuck at data.py:31");
    expect(drawn_live(model), 80, 24, "3", "v6e x4 demo-w-3 ");
    model_free(model);
}

static void a_late_workers_figures_are_marked_as_stale(void **state) {
    (void)state;
    Model *model = simulated_model("workers", 5);
    for (int i = 0; i < model->now.hosts[1].device_count; i++)
        model->now.hosts[1].devices[i].figures[FIGURE_DUTY] = (Value){88, QUALITY_STALE};
    assert_int_equal(times_shown(model, 132, 38, "~88%"), 4 + 1);
    expect(drawn_live(model), 132, 38, "", "!answers without one");
    model_free(model);
}

static void a_verdict_that_is_too_long_keeps_the_culprit_and_cuts_no_list(void **state) {
    (void)state;
    Model *model = simulated_model("worker-failed", 5);
    expect(drawn_live(model), 80, 24, "", "worker 2 raised ValueError|X demo-w-2 ");
    model_free(model);
    Grid grid = {0};
    grid_reset(&grid, 28, 1);
    Pen pen = pen_in(&grid, (Rect){.width = grid.width, .height = 1});
    assert_int_equal(pen_phrases_width(&pen, "It failed. Workers 0, 2, 3 and 5 followed it."), strlen("It failed"));
    assert_int_equal(pen_phrases_width(&pen, "Slow on worker 22, 53 points under"), strlen("Slow on worker 22"));
    grid_free(&grid);
}

// The most rows on end in which one column has a graph's block in the colour of busy time.
static int tallest_busy_slab(const Model *model, int width, int height) {
    Grid grid = {0};
    Scene scene = drawn_live(model);
    grid_reset(&grid, width, height);
    screen_draw(&(Screen){0}, &scene, &grid);
    int tallest = 0;
    int rows = 0;
    for (int y = 0; y < height; y++) {
        const GridCell *cell = grid_cell(&grid, width / 2, y);
        bool is_block = cell->glyph >= U'▁' && cell->glyph <= U'█';
        bool is_busy = cell->ink >= grid_gradient(GRADIENT_BUSY, 0) && cell->ink <= grid_gradient(GRADIENT_BUSY, 100);
        rows = is_block && is_busy ? rows + 1 : 0;
        tallest = MAX(tallest, rows);
    }
    grid_free(&grid);
    return tallest;
}

static void more_room_never_makes_a_taller_slab(void **state) {
    (void)state;
    static const char *const scenarios[] = {"healthy", "workers", "pod"};
    for (int i = 0; i < COUNT_OF(scenarios); i++) {
        Model *model = simulated_model(scenarios[i], 5);
        for (int height = 40; height <= 100; height += 20)
            assert_in_range(tallest_busy_slab(model, 200, height), 2, 3);
        model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(up_to_32_cores_keep_their_gauges_and_more_get_the_map),
        cmocka_unit_test(the_workers_of_several_slices_have_the_numbers_that_a_verdict_gives_them),
        cmocka_unit_test(the_odd_worker_comes_first_with_its_job_and_its_host),
        cmocka_unit_test(a_worker_out_of_sight_has_one_line_in_every_view_of_it),
        cmocka_unit_test(views_open_for_the_selected_worker),
        cmocka_unit_test(the_output_view_asks_for_and_shows_only_the_selected_workers_lines),
        cmocka_unit_test(the_worker_that_broke_the_attempt_says_what_happened_to_it),
        cmocka_unit_test(the_worker_that_holds_the_others_up_comes_first_and_says_where),
        cmocka_unit_test(a_late_workers_figures_are_marked_as_stale),
        cmocka_unit_test(a_verdict_that_is_too_long_keeps_the_culprit_and_cuts_no_list),
        cmocka_unit_test(more_room_never_makes_a_taller_slab),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
