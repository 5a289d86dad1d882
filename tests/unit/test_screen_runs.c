// What the screen says of a run across its restarts.
#include "simulated.h"

#include "drawn.h"
#include "model/progress.h"

#include <string.h>

static const Run *last_run(const Model *model) {
    return &model->run_list.items[model->run_list.count - 1];
}

static void a_resumed_run_shows_its_goodput_and_what_is_at_risk(void **state) {
    (void)state;
    static const char *const scenarios[] = {"resumed", "resumed:4"};
    for (int i = 0; i < COUNT_OF(scenarios); i++) {
        Model *model = simulated_model(scenarios[i], 5);
        const Run *run = last_run(model);
        Goodput goodput = run_goodput(&model->run_list, run);
        WorkAtRisk risk = run_work_at_risk(run);
        expect(drawn_live(model), 80, 24, "", text_short("attempt 3 goodput %s", units_percent(goodput.pct).text).text);
        expect(drawn_live(model), 80, 24, "",
               text_short("safe at step %s (|%s at risk", progress_spell(JOB_STEP, value_of(risk.checkpoint_step)).text,
                          progress_spell(JOB_USD_AT_RISK, value_of(risk.usd)).text)
                   .text);
        expect(drawn_live(model), 160, 45, "", "steps done twice|/ redone 4m|restarts cost about $|==//|..2|..3");
        model_free(model);
    }
}

static void one_attempt_with_no_save_says_nothing_of_either(void **state) {
    (void)state;
    Model *model = simulated_model("host-bound", 5);
    model->jobs[0].record.job.figures[JOB_CHECKPOINT_STEP] = (Value){0};
    expect(drawn_live(model), 160, 45, "", "!attempt|!goodput|!at risk|!safe at");
    expect(drawn_live(model), 160, 45, "4", "1 job running|!1 run|!goodput");
    model_free(model);
}

// The band of view 4 spans the whole run, so its shaded share is the run's redone share, to a column an attempt.
static void the_shaded_stretches_are_as_long_as_the_lost_work(void **state) {
    (void)state;
    Model *model = simulated_model("resumed", 5);
    Goodput goodput = run_goodput(&model->run_list, last_run(model));
    Buf text = {0};
    assert_fits(drawn_live(model), (Grid){.width = 200, .height = 24, .ascii = true}, "4", &text);
    const char *band = strchr(strchr(strstr(text.data, "3 attempts"), '\n'), '1');
    int length = (int)strcspn(band, " ");
    int shaded = 0;
    for (int i = 0; i < length; i++)
        shaded += band[i] == '/';
    assert_near(shaded, length * goodput.split.seconds[SPENT_REDONE] / goodput.duration_s, 4);
    assert_true(shaded > 20);
    buf_free(&text);
    model_free(model);
}

static void the_jobs_view_lists_the_runs_first_and_marks_the_selected_jobs(void **state) {
    (void)state;
    Model *model = simulated_model("job-failed", 5);
    Buf text = {0};
    assert_fits(drawn_live(model), (Grid){.width = 120, .height = 30, .ascii = true}, "4j", &text);
    assert_true(strstr(text.data, "4 runs") < strstr(text.data, "4 ended"));
    buf_free(&text);
    const Run *second = last_run(model) - 1;
    ShortText step = progress_spell(JOB_STEP, value_of(second->last_step));
    ShortText start = units_local_time(second->start_wall_ms, false);
    expect(drawn_live(model), 120, 30, "4j",
           text_short("4 runs|> python3 %.5s failed 1 %s", start.text, step.text).text);
    model_free(model);
}

static void a_guessed_step_is_marked_in_the_table_of_runs(void **state) {
    (void)state;
    Model *model = simulated_model("job-failed", 5);
    ShortText step = progress_spell_step(model->run_list.items[0].last_step);
    expect(drawn_live(model), 120, 30, "4", text_short("failed 1 %s|!~%s", step.text, step.text).text);
    model->past_jobs.items[0].job.figures[JOB_GUESSED] = value_of(1);
    expect(drawn_live(model), 120, 30, "4", text_short("failed 1 ~%s", step.text).text);
    model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resumed_run_shows_its_goodput_and_what_is_at_risk),
        cmocka_unit_test(one_attempt_with_no_save_says_nothing_of_either),
        cmocka_unit_test(the_shaded_stretches_are_as_long_as_the_lost_work),
        cmocka_unit_test(the_jobs_view_lists_the_runs_first_and_marks_the_selected_jobs),
        cmocka_unit_test(a_guessed_step_is_marked_in_the_table_of_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
