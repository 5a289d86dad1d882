// What the screen says of a job's progress, of a server, and of what happened.
#include "simulated.h"

#include "drawn.h"

#include <string.h>

static Story training(int devices) {
    Story story = story_begin(1, devices);
    Host *host = story.host;
    host->jobs_listed = true;
    RESIZE(host->jobs, host->job_count, 1);
    *host->jobs = (Job){.id = 4242, .pid = 4242, .name = "python3", .log.output = OUTPUT_FILE};
    for (int d = 0; d < devices; d++)
        host->devices[d].job = 4242;
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 97);
    Value *figures = host->jobs->figures;
    figures[JOB_STEP] = value_of(41250);
    figures[JOB_TOTAL_STEPS] = value_of(100000);
    figures[JOB_STEP_TIME] = value_of(0.59);
    figures[JOB_LOSS] = value_of(-2.31);
    figures[JOB_TOKEN_RATE] = value_of(34680);
    story_hold(&story, 20);
    return story;
}

static void the_overview_and_the_jobs_view_show_progress(void **state) {
    (void)state;
    Story story = training(8);
    const char *words = "step 41,250 of 100,000|41% ===|done in 9h 37m|step time 0.59 s|loss -2.31|34,680 tokens/s|"
                        " more|a million tokens|!MFU|!~";
    expect(drawn_live(story.model), 120, 32, "", words);
    expect(drawn_live(story.model), 80, 24, "4", words);
    expect(drawn_live(story.model), 100, 8, "", "step time 0.59 s|done in 9h 37m");
    story_end(&story);
}

static void a_silent_job_and_a_loss_that_is_no_number_are_marked(void **state) {
    (void)state;
    Story story = training(8);
    story.host->jobs->figures[JOB_LOGGED_AT] = value_of((double)story.sample.wall_ms / 1000 - 200);
    story.host->jobs->figures[JOB_LOSS] = (Value){NAN, QUALITY_GOOD};
    story.host->jobs->log.skipping = true;
    story_hold(&story, 10);
    expect(drawn_live(story.model), 120, 32, "",
           "silent for 3m|step time ~0.59 s|done in ~9h|loss NaN|XXXX|skipping output");
    story_end(&story);
}

static void output_out_of_reach_gets_its_cure(void **state) {
    (void)state;
    Story story = training(8);
    memset(story.host->jobs->figures, 0, sizeof story.host->jobs->figures);
    story.host->jobs->log.output = OUTPUT_PIPE;
    story_hold(&story, 2);
    expect(drawn_live(story.model), 80, 24, "", "pass --log FILE|tee train.log|!step time");
    expect(drawn_live(story.model), 80, 24, "4", "which tputop never reads");
    story_end(&story);
}

static void a_job_without_devices_is_shown_by_its_progress(void **state) {
    (void)state;
    Story story = training(0);
    expect(drawn_live(story.model), 80, 24, "", "step 41,250|loss|!No cores known|!nothing counted");
    story_end(&story);
}

static void a_server_shows_its_load(void **state) {
    (void)state;
    Model *model = simulated_model("server", 5);
    expect(drawn_live(model), 120, 32, "",
           "tokens/s out|running|waiting|KV cache|first token|p99|a million tokens|!step time");
    model_free(model);
}

static void what_happened_is_marked_on_the_time_axis(void **state) {
    (void)state;
    Story story = training(8);
    static const EventKind kinds[] = {EVENT_COMPILE, EVENT_SAVE, EVENT_EVAL};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        story_hold(&story, 90);
        past_events_add(&story.model->past_events,
                        (PastEvent){kinds[i], story.model->jobs->record.serial, .at_ms = story.model->now.at_ms,
                                    .seconds = NAN, .step = NAN});
    }
    story_hold(&story, 60);
    expect(drawn_live(story.model), 120, 32, "", "*compile|=save|@eval|* compiled|= began a checkpoint|@ evaluated");
    story_end(&story);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_overview_and_the_jobs_view_show_progress),
        cmocka_unit_test(a_silent_job_and_a_loss_that_is_no_number_are_marked),
        cmocka_unit_test(output_out_of_reach_gets_its_cure),
        cmocka_unit_test(a_job_without_devices_is_shown_by_its_progress),
        cmocka_unit_test(a_server_shows_its_load),
        cmocka_unit_test(what_happened_is_marked_on_the_time_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
