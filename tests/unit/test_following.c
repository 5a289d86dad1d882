// What is made of a job's command line, of a server's page, and of the stamps in a log.
#include "../../src/source/job/arguments.h"
#include "../../src/source/job/log_state.h"
#include "../../src/source/job/server.h"
#include "story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// 2026-01-02 12:00:00 UTC.
#define NOON_MS INT64_C(1767355200000)

static JobArguments arguments_in(const char *command) {
    JobArguments arguments = {.total_steps = NAN};
    Buf line = {0};
    for (const char *at = command; *at; at++)
        buf_char(&line, (char)(*at == ' ' ? '\0' : *at));
    arguments_read(&line, true, &arguments);
    buf_free(&line);
    return arguments;
}

static void only_the_runs_own_steps_are_its_total(void **state) {
    (void)state;
    assert_true(arguments_in("python3 -m MaxText.train base.yml steps=500 warmup_steps=10").total_steps == 500);
    assert_true(arguments_in("python3 run.py --max_steps 2e4 --eval_steps 50").total_steps == 20000);
    assert_true(arguments_in("python3 main.py --config.num_train_steps=1_000").total_steps == 1000);
    assert_true(isnan(arguments_in("python3 run.py --max_steps -1 eval.max_steps=9 steps 7 --steps").total_steps));
}

static void a_port_counts_only_for_a_known_server(void **state) {
    (void)state;
    assert_int_equal(arguments_in("python3 /bin/vllm serve m").port, 8000);
    assert_int_equal(arguments_in("python3 -m vllm.entrypoints.openai.api_server --port=81").port, 81);
    assert_int_equal(arguments_in("python3 -m MaxText.maxengine_server prometheus_port=9090 port=9").port, 9090);
    assert_int_equal(arguments_in("python3 -m MaxText.maxengine_server --port 9000").port, 0);
    assert_false(arguments_in("python3 grpo.py --rollout vllm serve").serves);
    assert_false(arguments_in("python3 -m vllm.entrypoints.cli.main bench latency").serves);
    assert_true(arguments_in("python3 -m sgl_jax.launch_server --port 30000").serves);
    assert_int_equal(arguments_in("python3 -m sgl_jax.launch_server --port 30000").port, 0);
    assert_int_equal(arguments_in("vllm serve m --ssl-keyfile k").port, 0);
    assert_int_equal(arguments_in("vllm serve m --port 99999").port, 0);
    assert_int_equal(arguments_in("python3 train.py --port 8000 --engine vllm").port, 0);
}

// Two engines, of which one has had `fast` first tokens within 0.1 s and `slow` within 1 s.
static void read_vllm(ModelServer *server, int at_s, int tokens, int fast, int slow) {
    Buf page = {0};
    buf_format(&page,
               "vllm:generation_tokens_total{engine=\"0\"} %d\nvllm:generation_tokens_total{engine=\"1\"} %d\n"
               "vllm:num_requests_waiting{engine=\"0\"} 3\nvllm:num_requests_waiting{engine=\"1\"} 4\n"
               "vllm:num_requests_waiting_by_reason{reason=\"x\"} 99\n"
               "vllm:gpu_cache_usage_perc{engine=\"0\"} 0.2\nvllm:gpu_cache_usage_perc{engine=\"1\"} 0.6\n"
               "# TYPE vllm:time_to_first_token_seconds histogram\n",
               tokens, tokens);
    static const char *const BOUNDS[] = {"0.1", "1.0", "+Inf"};
    for (int i = 0; i < COUNT_OF(BOUNDS); i++)
        buf_format(&page, "vllm:time_to_first_token_seconds_bucket{le=\"%s\"} %d\n", BOUNDS[i], fast + (i ? slow : 0));
    assert_null(server_read(server, page.data, at_s * SECOND_MS));
    buf_free(&page);
}

static void a_page_gives_rates_and_the_latencies_of_recent_requests(void **state) {
    (void)state;
    ModelServer server = {0};
    const Value *figures = server.figures;
    read_vllm(&server, 100, 1000, 9000, 0);
    assert_true(figures[JOB_WAITING].number == 7 && figures[JOB_KV_CACHE].number == 40);
    assert_false(figures[JOB_OUTPUT_RATE].quality || figures[JOB_TTFT_P50].quality || figures[JOB_RUNNING].quality);
    read_vllm(&server, 105, 1500, 9000, 100);
    assert_true(figures[JOB_OUTPUT_RATE].number == 200 && !figures[JOB_PROMPT_RATE].quality);
    assert_float_equal(figures[JOB_TTFT_P50].number, 0.55, 1e-6);
    assert_float_equal(figures[JOB_TTFT_P99].number, 0.991, 1e-6);
    for (int at_s = 110; at_s <= 165; at_s += 5)
        read_vllm(&server, at_s, 1500, 9000, 100);
    assert_true(value_or_nan(figures[JOB_OUTPUT_RATE]) == 0 && !figures[JOB_TTFT_P99].quality);
    // It has restarted.
    read_vllm(&server, 170, 10, 1, 0);
    assert_false(figures[JOB_OUTPUT_RATE].quality || figures[JOB_TTFT_P50].quality);
    read_vllm(&server, 175, 60, 2, 0);
    assert_true(figures[JOB_OUTPUT_RATE].number == 20);
    assert_non_null(server_read(&server, (char[]){"python_gc_objects_total 5\n"}, 180 * SECOND_MS));
    server_close(&server);
}

static void jetstreams_tokens_need_more_than_a_moment(void **state) {
    (void)state;
    ModelServer server = {0};
    static const int AT_MS[] = {0, 600, 10000};
    for (int i = 0; i < COUNT_OF(AT_MS); i++) {
        char page[300];
        snprintf(page, sizeof page, "%s_sum %d\n%s_count %d\njetstream_prefill_backlog_size 6\n",
                 "jetstream_request_output_length", 1000 * i, "jetstream_request_output_length", i);
        assert_null(server_read(&server, page, AT_MS[i]));
        assert_int_equal(value_good(server.figures[JOB_OUTPUT_RATE]), i == 2);
    }
    assert_true(server.figures[JOB_OUTPUT_RATE].number == 200 && server.figures[JOB_WAITING].number == 6);
    server_close(&server);
}

// How long before noon a step was logged, in a file that last changed at noon, of a job that is ten hours old.
static double backlog_age_s(const char *stamp, int *events) {
    LogState log_state = {.started_ms = NOON_MS - 10 * HOUR_MS};
    Buf text = {0};
    Job job = {0};
    buf_format(&text, "%s INFO Finished XLA compilation of jit(step) in 30.5 sec\n", stamp);
    buf_format(&text, "%s INFO completed step: 7, seconds: 0.5, loss: 2.5\nother words\n", stamp);
    log_state_reset(&log_state);
    log_state_begin(&log_state, 0, NOON_MS, true);
    log_state_feed(&log_state, text.data, text.length);
    log_state_finish(&log_state, false);
    log_state_fill_job(&log_state, &job);
    *events = log_state.events.count;
    joblog_free(log_state.log);
    buf_free(&text);
    return (double)NOON_MS / 1000 - value_or_nan(job.figures[JOB_LOGGED_AT]);
}

static void a_backlogs_stamp_counts_only_where_it_can_be_true(void **state) {
    (void)state;
    setenv("TZ", "UTC", 1);
    tzset();
    int events;
    assert_true(backlog_age_s("2026-01-02 11:20:00,000", &events) == 2400 && events == 1);
    static const char *const DOUBTED[] = {"2024-06-07 11:20:00,000", "2026-01-02 04:59:58,000",
                                          "2026-01-02 14:10:00,000", ""};
    for (int i = 0; i < COUNT_OF(DOUBTED); i++)
        assert_true(backlog_age_s(DOUBTED[i], &events) == 0 && events == 0);
}

static void a_storm_of_compilations_gives_few_events(void **state) {
    (void)state;
    LogState log_state = {0};
    log_state_reset(&log_state);
    log_state_begin(&log_state, 0, NOON_MS, false);
    for (int i = 0; i < 1000; i++) {
        ShortText line = text_short("Finished XLA compilation of jit(f%d) in %s sec", i, i % 2 ? "0.01" : "2.5");
        log_state_feed(&log_state, line.text, strlen(line.text));
        log_state_feed(&log_state, "\n", 1);
    }
    log_state_finish(&log_state, false);
    assert_int_equal(log_state.events.count, TIMED_EVENT_LIMIT);
    for (int i = 0; i < log_state.events.count; i++)
        assert_true(log_state.events.items[i].event.seconds.number == 2.5);
    joblog_free(log_state.log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_runs_own_steps_are_its_total),
        cmocka_unit_test(a_port_counts_only_for_a_known_server),
        cmocka_unit_test(a_page_gives_rates_and_the_latencies_of_recent_requests),
        cmocka_unit_test(jetstreams_tokens_need_more_than_a_moment),
        cmocka_unit_test(a_backlogs_stamp_counts_only_where_it_can_be_true),
        cmocka_unit_test(a_storm_of_compilations_gives_few_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
