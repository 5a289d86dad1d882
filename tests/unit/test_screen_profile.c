// View 9, and the question that comes before a capture.
#include "simulated.h"

#include "advisor/profile.h"
#include "drawn.h"

#include <stdlib.h>
#include <string.h>

static void add_op(Profile *profile, const char *name, const char *source, double time_pct, double runs,
                   double tflops) {
    ProfileOp *op = APPEND(profile->ops, profile->op_count);
    op->share = (ProfileShare){"", time_pct / 100 * profile->busy_s, time_pct, runs, tflops, tflops / 9.18, NAN,
                               0,  .waits = text_ends(name, "-done")};
    op->copies = 2;
    TEXT_SET(op->share.name, name);
    TEXT_FORMAT(op->longest_copy, "%s.7", name);
    TEXT_SET(op->category, op->share.waits ? name : "loop fusion");
    TEXT_SET(op->source, source);
    TEXT_FORMAT(op->frames[0], "/home/ml/%s", source);
    op->frame_count = *source != 0;
    TEXT_FORMAT(op->expression, "%%%s.7 = bf16[1024,512]{1,0} fusion()", name);
    *APPEND(profile->categories, profile->category_count) = op->share;
    ProfileShare *line = APPEND(profile->sources, profile->source_count);
    *line = op->share;
    TEXT_SET(line->name, *source ? source : "loader.py:7");
}

// Cores that work for 64 slots, wait for a copy for 16 and idle for 48. The last starts late and lost some events.
static Profile made_up(int cores) {
    Profile p = {"runs/t1v-0.xplane.pb",
                 "v6e",
                 "JAX",
                 .host_count = 1,
                 .timeline_s = 2,
                 .span_s = 2,
                 .busy_s = 1.25,
                 .busy_pct = 62.5,
                 .waiting_pct = 20,
                 .step_s = 0.3125,
                 .steps = 4,
                 .tflops = 210,
                 .peak_tflops = 918,
                 .peak_pct = 22.9,
                 .hbm_pct = NAN,
                 .padding_pct = 1.5,
                 .bound = BOUND_COMPUTE,
                 .dropped_s = 0.1,
                 .working_idle_pct = 37.5,
                 .activity_pct[ACTIVITY_INPUT] = 90,
                 .gap_count = 2,
                 .gaps = {{0, 0.3125, 0.1875, ACTIVITY_INPUT, 90, "get_batch", ""}, {0, 0.1, 0.00004, .activity = 0}}};
    for (int i = 0; i < PROFILE_GAP_BINS; i++)
        p.gap_bins[i].up_to_s = i < PROFILE_GAP_BINS - 1 ? pow(10, i - 5) : INFINITY;
    p.gap_bins[1] = (ProfileBin){1e-4, 12, 0.00046};
    p.gap_bins[5] = (ProfileBin){1, 4, 0.75};
    for (int core = 0; core < cores; core++) {
        ProfileDevice *device = APPEND(p.devices, p.device_count);
        bool last = core == cores - 1;
        *device = (ProfileDevice){core, .start_s = last ? 0.5 : 0, .span_s = last ? 1.5 : 2, .busy_pct = 62.5};
        for (int i = last ? 128 : 0; i < PROFILE_SLOTS; i++)
            device->slots[i] =
                (ProfileSlot){(float)(i % 128 < 80), (float)(i % 128 / 16 == 4), (float)(last && i > 480)};
    }
    add_op(&p, "fusion", "model.py:88", 50, 240, 400);
    add_op(&p, "convolution", "a_file_with_a_very_long_name.py:1234", 25, 8, 610);
    add_op(&p, "copy-done", "", 20, 600, NAN);
    add_op(&p, "注意力", "attention.py:9", 5, 4, 0.0001);
    advisor_judge_profile(&p, 0);
    return p;
}

static const CaptureStatus QUESTION = {CAPTURE_ASKING,
                                       {"Capture 2 s from process 4242?"},
                                       {{{"Cost: steps slow down meanwhile."}, {"Risk: a trace of its own fails."}}, 2},
                                       .duration_s = 2};

typedef struct {
    Model *model;
    Profile profile;
    Scene scene;
} Fixture;

static int set_up(void **state) {
    Fixture *fixture = *state = mem_alloc(sizeof *fixture);
    fixture->model = simulated_model("healthy", 10);
    fixture->profile = made_up(8);
    fixture->scene = drawn_live(fixture->model);
    fixture->scene.profile = &fixture->profile;
    return 0;
}

static int tear_down(void **state) {
    Fixture *fixture = *state;
    model_free(fixture->model);
    profile_free(&fixture->profile);
    free(fixture);
    return 0;
}

static void its_pages_match_their_golden_screens(void **state) {
    static const struct {
        const char *name, *keys;
        int width, height;
    } golden[] = {{"profile", "9", 80, 24},
                  {"profile-large", "9j", 120, 32},
                  {"profile-op", "9\n", 80, 24},
                  {"profile-why", "9w", 120, 32},
                  {"profile-question", "9", 80, 12}};
    Scene scene = ((Fixture *)*state)->scene;
    int differing = 0;
    for (int i = 0; i < COUNT_OF(golden); i++) {
        Buf text = {0};
        scene.capture = strstr(golden[i].name, "question") ? &QUESTION : NULL;
        assert_fits(scene, (Grid){.width = golden[i].width, .height = golden[i].height}, golden[i].keys, &text);
        differing += !drawn_matches_golden(golden[i].name, &text);
        buf_free(&text);
    }
    assert_int_equal(differing, 0);
}

static void ops_sort_filter_and_open(void **state) {
    Scene scene = ((Fixture *)*state)->scene;
    expect(scene, 80, 24, "9", "Waiting on the host|460us|750ms|a_file_with|:1234|1 of 4");
    expect(scene, 80, 24, "9s\n", "copy-done.7|only waits|does not give it");
    expect(scene, 80, 24, "9sss\n", "convolution.7|610 TFLOP/s");
    expect(scene, 80, 24, "9sssjjjjj\n", "copy-done.7");
    expect(scene, 80, 24, "9/MODEL.py\n", "/MODEL.py: 50.0% of busy time|1 of 1|!convolution");
    expect(scene, 80, 24, "9/q9P\n\n", "No op, category or source matches");
    expect(scene, 80, 24, "9/q\n\x1b", "1 of 4");
    expect(scene, 80, 24, "9\n]", "convolution.7");
    expect(scene, 80, 24, "9\n]\x1b", "2 of 4");
    expect(scene, 80, 24, "7\t", "1 of 4");
    expect(scene, 80, 24, "9\t", "!1 of 4");
}

static void what_is_withheld_old_or_partial_says_so(void **state) {
    Fixture *fixture = *state;
    Profile *profile = &fixture->profile;
    profile->tflops = profile->peak_pct = NAN;
    profile->withheld[WITHHELD_TFLOPS] = "Kernels report no FLOPs.";
    profile->partial = true;
    notes_add(&profile->notes, "The file is cut.");
    fixture->scene.profile_age_s = 600;
    expect(fixture->scene, 80, 24, "9", "PARTIAL|-- TFLOP/s|-- of peak|captured 10m ago|1 note|? events dropped");
    expect(fixture->scene, 80, 60, "9w", "TFLOP/s -- Kernels report no FLOPs.|The file is cut.");
    fixture->scene.profile = NULL;
    expect(fixture->scene, 80, 24, "9", "P captures one|jax.profiler.start_server(9999)|tputop profile PATH");
}

static void every_core_can_be_reached(void **state) {
    Scene scene = ((Fixture *)*state)->scene;
    Profile many = made_up(20);
    scene.profile = &many;
    expect(scene, 80, 24, "9", "1-8 of 20");
    expect(scene, 80, 24, "9]]]", "17-20 of 20|19 ");
    expect(scene, 80, 24, "9]]][", "9-16 of 20");
    profile_free(&many);
}

static void eight_cores_leave_room_for_the_ops(void **state) {
    Fixture *fixture = *state;
    add_op(&fixture->profile, "the_fifth", "", 0, 1, 0);
    expect(fixture->scene, 80, 24, "9", "the_fifth| 0 | 7 |!for more");
}

static void hosts_are_told_apart_by_what_differs_in_their_names(void **state) {
    Fixture *fixture = *state;
    for (int d = 0; d < fixture->profile.device_count; d++)
        TEXT_FORMAT(fixture->profile.devices[d].host, "t1v-n-0123456789-w-%d", 10 + d / 4);
    expect(fixture->scene, 80, 24, "9", "3 on w-10|4 on w-11");
}

static void advice_is_shortened_by_whole_phrases(void **state) {
    Fixture *fixture = *state;
    add_op(&fixture->profile, "the_fifth", "", 0, 1, 0);
    const char **steps = fixture->profile.findings->steps;
    steps[0] = "If arrays are offloaded to the host's memory, keep those that fit: sharding.with_memory_kind('device')";
    expect(fixture->scene, 80, 24, "9", " fit. |!sharding|w for all");
    steps[0] = "If arrays are offloaded to the host's memory, keep those that fit in HBM and let the others wait in "
               "turn until the step has ended and its results are back.";
    expect(fixture->scene, 80, 24, "9", "memory ...|!keep");
}

static ActionKind after_drawing(Screen *screen, const Scene *scene, int width, int height, int key) {
    Grid grid = {0};
    grid_reset(&grid, width, height);
    screen_draw(screen, scene, &grid);
    grid_free(&grid);
    return screen_press(screen, scene, key).kind;
}

static void only_a_yes_to_a_question_that_was_shown_whole_captures(void **state) {
    Scene scene = ((Fixture *)*state)->scene;
    Screen screen = {0};
    assert_int_equal(after_drawing(&screen, &scene, 80, 24, 'P'), ACTION_CAPTURE);
    assert_int_equal(after_drawing(&screen, &scene, 80, 24, 'y'), ACTION_NONE);
    scene.capture = &QUESTION;
    for (const char *key = "n\n \x1b"
                           "1\t";
         *key; key++)
        assert_int_equal(after_drawing(&screen, &scene, 80, 24, *key), ACTION_CANCEL);
    assert_int_equal(after_drawing(&screen, &scene, 80, 24, 'y'), ACTION_CONFIRM);
    assert_int_equal(after_drawing(&screen, &scene, 20, 4, 'y'), ACTION_NONE);
    screen.scroll = 0;
    assert_int_equal(after_drawing(&screen, &scene, 80, 8, 'y'), ACTION_NONE);
    assert_int_equal(after_drawing(&screen, &scene, 80, 8, 'y'), ACTION_CONFIRM);
    screen.view = VIEW_OVERVIEW;
    assert_int_equal(after_drawing(&screen, &scene, 80, 24, 'y'), ACTION_NONE);
}

static void it_fits_any_size_at_any_stage(void **state) {
    static const char pressable[] = "9jjs]w/?\n\n\x1b";
    static const int cores[] = {0, 1, 4, 8, 70};
    uint64_t seed = 1;
    Buf text = {0};
    for (int i = 0; i < 2500; i++) {
        Scene scene = ((Fixture *)*state)->scene;
        Profile profile = made_up(cores[i % COUNT_OF(cores)]);
        CaptureStatus news = QUESTION;
        news.stage = story_choose(&seed, 4) ? CAPTURE_NONE : (CaptureStage)story_choose(&seed, CAPTURE_FAILED + 1);
        profile.timeline_s = story_choose(&seed, 20) ? profile.timeline_s : 0;
        profile.gap_bins[PROFILE_GAP_BINS - 1].count = profile.gap_bins[PROFILE_GAP_BINS - 1].seconds =
            story_choose(&seed, 2);
        profile.finding_count *= story_choose(&seed, 2);
        for (int d = 0; i % 7 == 0 && d < profile.device_count; d++)
            TEXT_SET(profile.devices[d].host, "t1v-n-0123456789-w-12");
        scene.only_profile = !story_choose(&seed, 3);
        scene.profile = scene.only_profile || story_choose(&seed, 8) ? &profile : NULL;
        scene.paused = !story_choose(&seed, 5);
        scene.capture = &news;
        Grid grid = {.ascii = !story_choose(&seed, 5)};
        grid.width = 1 + story_choose(&seed, i % 2 ? 60 : 220);
        grid.height = 1 + story_choose(&seed, i % 3 ? 26 : 70);
        char keys[5] = "9";
        for (int k = 1; k < 4; k++)
            keys[k] = pressable[story_choose(&seed, COUNT_OF(pressable) - 1)];
        assert_fits(scene, grid, keys, &text);
        profile_free(&profile);
    }
    buf_free(&text);
}

#define WITH_PROFILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_PROFILE(its_pages_match_their_golden_screens),
        WITH_PROFILE(ops_sort_filter_and_open),
        WITH_PROFILE(what_is_withheld_old_or_partial_says_so),
        WITH_PROFILE(every_core_can_be_reached),
        WITH_PROFILE(eight_cores_leave_room_for_the_ops),
        WITH_PROFILE(hosts_are_told_apart_by_what_differs_in_their_names),
        WITH_PROFILE(advice_is_shortened_by_whole_phrases),
        WITH_PROFILE(only_a_yes_to_a_question_that_was_shown_whole_captures),
        WITH_PROFILE(it_fits_any_size_at_any_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
