// What `compare` makes of the work that two recorded jobs do a second. PAIRS=1000 measures more finely.
#include "story.h"

#include "base/json.h"
#include "export/report.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int seconds;           // 120 unless given
    double step_s;         // 1 unless given
    JobFigure unit;        // of `work`, or 0 where it logs none
    double work;           // in a step
    double sigma, drift_s; // of the step time as a share, and its correlation time
} Trainer;

static Story train(Trainer trainer, uint64_t *seed) {
    Story story = story_begin(1, 4);
    story.sample.interval_ms = WINDOW_MS;
    story.host->jobs_listed = true;
    RESIZE(story.host->jobs, story.host->job_count, 1);
    Job *job = story.host->jobs;
    *job = (Job){.id = 1, .pid = STORY_PID};
    for (int d = 0; d < story.host->device_count; d++)
        story.host->devices[d].job = 1;
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 90);
    double noise = 0, step = 0, kept = trainer.drift_s > 0 ? exp(-5 / trainer.drift_s) : 0;
    for (int at_s = 0; at_s <= (trainer.seconds ? trainer.seconds : 120); at_s += 5) {
        noise = kept * noise + trainer.sigma * story_normal(seed) * (at_s ? sqrt(1 - kept * kept) : 1);
        double step_s = (trainer.step_s > 0 ? trainer.step_s : 1) * exp(noise);
        step += 5 / step_s;
        job->figures[JOB_LOGGED_AT] = value_of((double)story.sample.wall_ms / 1000);
        if (trainer.unit != JOB_OUTPUT_RATE) {
            job->figures[JOB_STEP] = value_of(floor(step));
            job->figures[JOB_STEP_TIME] = value_of(step_s);
        }
        if (trainer.unit)
            job->figures[trainer.unit] = value_of(trainer.work / step_s);
        model_add(story.model, &story.sample);
        story_skip(&story, 5);
    }
    return story;
}

static json_object *compare(Trainer was, Trainer is, uint64_t *seed) {
    Story before = train(was, seed), after = train(is, seed);
    Buf out = {0};
    compare_write(FORMAT_JSON, &(ReportInput){before.model, .title = "a"}, &(ReportInput){after.model, .title = "b"},
                  &out);
    json_object *compared = json_tokener_parse(buf_string(&out));
    assert_non_null(compared);
    buf_free(&out);
    story_end(&before);
    story_end(&after);
    return compared;
}

static const char *faster(json_object *compared) {
    return json_object_to_json_string(json_member(compared, "faster"));
}

static void expect(Trainer before, Trainer after, const char *verdict, const char *words) {
    json_object *compared = compare(before, after, &(uint64_t){1});
    const char *summary = json_as_text(json_member(compared, "summary"));
    if (!text_equal(faster(compared), verdict) || !strstr(summary, words))
        fail_msg("%s, \"%s\"; wanted %s, \"%s\"", faster(compared), summary, verdict, words);
    json_object_put(compared);
}

static void it_compares_like_with_like(void **state) {
    (void)state;
    const Trainer tokens = {.unit = JOB_TOKEN_RATE, .work = 8000}, examples = {.unit = JOB_EXAMPLE_RATE, .work = 64};
    expect(tokens, (Trainer){.step_s = 2, JOB_TOKEN_RATE, .work = 16000}, "null",
           "has not changed: 8,000 tokens/s against 8,000, with 2 times the work in a step");
    expect(tokens, (Trainer){.step_s = 2, JOB_DEVICE_TOKEN_RATE, .work = 8000}, "true",
           "100% more work a second: 16,000 tokens/s against 8,000");
    expect(tokens, (Trainer){.step_s = 2, JOB_TOKEN_RATE, .work = 8000}, "false",
           "a million tokens cost $0.17 before and $0.33 after");
    expect(tokens, (Trainer){.step_s = 0.98, JOB_TOKEN_RATE, .work = 8000}, "null", "has not changed");
    expect(examples, (Trainer){.step_s = 1.5, JOB_EXAMPLE_RATE, .work = 128}, "true", "examples/s against 64");
    expect(examples, tokens, "null", "step time 1 s against 1 s, taking a step to be the same work");
    expect((Trainer){0}, (Trainer){.step_s = 0.5}, "true", "taking a step to be the same work");
    const Trainer server = {.unit = JOB_OUTPUT_RATE, .work = 900};
    expect(server, (Trainer){.unit = JOB_OUTPUT_RATE, .work = 600}, "false", "600 output tokens/s against 900");
    expect(server, tokens, "null", "within the noise: busy 90.0% before and 90.0% after.");
}

static void the_change_has_the_differences(void **state) {
    (void)state;
    json_object *compared = compare((Trainer){.step_s = 0.3}, (Trainer){.step_s = 0.1}, &(uint64_t){1});
    json_object *change = json_member(compared, "change"), *progress = json_member(change, "progress");
    assert_near(json_as_number(json_member(progress, "step_s")), -0.2, 0);
    assert_true(json_object_object_get_ex(progress, "loss", NULL) && !json_member(progress, "loss"));
    assert_true(json_object_object_get_ex(change, "serving", NULL) && !json_member(change, "serving"));
    json_object_put(compared);
}

static void a_change_must_exceed_the_noise(void **state) {
    (void)state;
    static const struct {
        Trainer before;
        double after_step_s;
        int least_pct, most_pct; // of the pairs that are told apart
    } cases[] = {
        {{30, .sigma = 0.1}, 1, 0, 5},           {{600, .sigma = 0.1}, 1, 0, 5},
        {{600, .sigma = 0.1, 60}, 1, 0, 5},      {{120, .sigma = 0.1, 20}, 1, 0, 6},
        {{30, .sigma = 0.01}, 0.9, 95, 100},     {{600, .sigma = 0.1}, 0.9, 90, 100},
        {{600, .sigma = 0.1, 60}, 0.7, 90, 100}, {{600, .sigma = 0.03, 300}, 1, 0, 12},
        {{120, .sigma = 0.1, 60}, 1, 0, 5},
    };
    int pairs = text_env("PAIRS") ? (int)strtol(text_env("PAIRS"), NULL, 10) : 100;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint64_t seed = 1;
        int told = 0;
        Trainer after = cases[i].before;
        after.step_s = cases[i].after_step_s;
        for (int k = 0; k < pairs; k++) {
            json_object *compared = compare(cases[i].before, after, &seed);
            told += !text_equal(faster(compared), "null");
            json_object_put(compared);
        }
        if (text_env("PAIRS"))
            print_message("%5.1f%%  %d s, sigma %g, drift %g s, step time to %g\n", 100.0 * told / pairs, after.seconds,
                          after.sigma, after.drift_s, after.step_s);
        else
            assert_in_range(100 * told / pairs, cases[i].least_pct, cases[i].most_pct);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_compares_like_with_like),
        cmocka_unit_test(the_change_has_the_differences),
        cmocka_unit_test(a_change_must_exceed_the_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
