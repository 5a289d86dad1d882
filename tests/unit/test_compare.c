// How often `compare` takes noise for a change, and how often it tells a real one. PAIRS=1000 measures more finely.
#include "story.h"

#include "export/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    int before_s, after_s;
    double sigma, drift_s; // the noise, and its correlation time
    int step_s;            // between samples; 5 unless given
    int held_s;            // between new readings; as `step_s` unless given
    int apart;             // devices with noise of their own; else two move together
    int compile_s;         // idle at the start
    double white;          // the sigma of more noise on top
    double from, to;       // 50 unless given
    int most_pct;          // of the pairs in which noise may be called a change; 5 unless given
    int least_pct;         // of the pairs in which the change must be told
} Case;

// Duty and MXU have noise of their own, which gives two chances of a false alarm.
static Story noisy_run(const Case *with, int seconds, double level, uint64_t *seed) {
    int step_s = with->step_s ? with->step_s : 5, held_s = MAX(with->held_s, step_s);
    Story story = story_begin(1, with->apart ? with->apart : 2);
    story.sample.interval_ms = step_s * 1000;
    double noise[FIGURE_MXU + 1][8] = {{0}}, kept = with->drift_s > 0 ? exp(-held_s / with->drift_s) : 0;
    for (int at_s = 0; at_s <= seconds; at_s += step_s) {
        for (Figure figure = FIGURE_DUTY; at_s % held_s == 0 && figure <= FIGURE_MXU; figure++)
            for (int d = 0; d < MAX(with->apart, 1); d++) {
                double *drift = &noise[figure][d];
                *drift = kept * *drift + with->sigma * story_normal(seed) * (at_s ? sqrt(1 - kept * kept) : 1);
                double value = (figure == FIGURE_DUTY ? level : 50) + *drift + with->white * story_normal(seed);
                story_set(&story, figure, with->apart ? d : EVERY_DEVICE,
                          at_s < with->compile_s ? 0 : CLAMP(value, 0, 100));
            }
        model_add(story.model, &story.sample);
        story_skip(&story, step_s);
    }
    return story;
}

static bool pair_says(Story before, Story after, const char *words, const char *other_words) {
    Buf out = {0};
    compare_write(FORMAT_JSON, &(ReportInput){before.model, .title = "a"}, &(ReportInput){after.model, .title = "b"},
                  &out);
    const char *summary = strstr(buf_string(&out), "\"summary\"");
    assert_non_null(summary);
    bool said = strstr(summary, words) || (other_words && strstr(summary, other_words));
    buf_free(&out);
    story_end(&before);
    story_end(&after);
    return said;
}

static double pct_saying(const Case *with, int pairs, const char *words, const char *other_words) {
    uint64_t seed = 1;
    int said = 0;
    pairs = text_env("PAIRS") ? (int)strtol(text_env("PAIRS"), NULL, 10) : pairs;
    for (int i = 0; i < pairs; i++) {
        Story before = noisy_run(with, with->before_s, with->from > 0 ? with->from : 50, &seed);
        said +=
            pair_says(before, noisy_run(with, with->after_s, with->to > 0 ? with->to : 50, &seed), words, other_words);
    }
    if (text_env("PAIRS"))
        print_message("%5.1f%%  %s\n", 100.0 * said / pairs, with->name);
    return 100.0 * said / pairs;
}

static void noise_is_called_a_change_once_in_twenty_at_most(void **state) {
    (void)state;
    static const Case cases[] = {
        {"white, 10 s", 10, 10, .sigma = 15},
        {"white, 30 s", 30, 30, .sigma = 15},
        {"white each second, 30 s", 30, 30, 15, .step_s = 1},
        {"white, 10 min", 600, 600, .sigma = 15},
        {"10 s drift, 2 min", 120, 120, 15, .drift_s = 10},
        {"1 min drift, 30 s", 30, 30, 15, .drift_s = 60},
        {"1 min drift, 2 min", 120, 120, 15, .drift_s = 60},
        {"1 min drift each second, 2 min", 120, 120, 15, 60, .step_s = 1},
        {"1 min drift, 10 min", 600, 600, 15, .drift_s = 60},
        {"1 min drift, 1 h", 3600, 3600, 15, 60, .step_s = 15},
        {"5 min drift, 10 min", 600, 600, 15, .drift_s = 300},
        {"30 min drift, 2 h", 7200, 7200, 15, 1800, .step_s = 60},
        {"small drift, 2 min", 120, 120, 3, .drift_s = 60},
        {"drift under white noise, 10 min", 600, 600, 7, 60, .white = 15},
        {"1 min against 20 min", 60, 1200, 15, .drift_s = 60},
        {"a row a minute, 3 min", 180, 180, 15, .step_s = 60},
        {"a row a minute, 10 min", 600, 600, 15, 60, .step_s = 60},
        {"a row an hour, 6 h", 21600, 21600, 15, .step_s = 3600},
        {"a new reading a minute, 2 min", 120, 120, 15, .held_s = 60},
        {"a new reading a minute, 5 min", 300, 300, 15, .held_s = 60},
        {"a sample a second, a reading in 5, 30 s", 30, 30, 15, 60, .step_s = 1, .held_s = 5},
        {"8 devices apart, 2 min", 120, 120, 15, 60, .apart = 8},
        {"after compiling, 3 min", 180, 180, 15, 60, .compile_s = 60},
        // The method's limits, which docs/reference.md gives: such runs show too little of their own drift.
        {"1 min drift each second, 30 s", 30, 30, 15, 60, .step_s = 1, .most_pct = 6},
        {"5 min drift, 2 min", 120, 120, 15, 300, .most_pct = 8},
        {"large drift, 2 min", 120, 120, 25, 60, .most_pct = 25},
    };
    int failed = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double pct = pct_saying(&cases[i], 300, "rose", "fell");
        if (pct > MAX(cases[i].most_pct, 5)) {
            print_error("%s: a change in %.1f%% of pairs\n", cases[i].name, pct);
            failed++;
        }
    }
    assert_int_equal(failed, 0);
}

static void a_clear_change_is_told(void **state) {
    (void)state;
    static const Case cases[] = {
        {"no noise, 10 s", 10, 10, .to = 52, .least_pct = 100},
        {"no noise, after compiling", 120, 120, .compile_s = 60, .to = 60, .least_pct = 100},
        {"no noise, a row a minute", 120, 120, .step_s = 60, .to = 60, .least_pct = 100},
        {"a point of noise, 1 min", 60, 60, 1, .to = 60, .least_pct = 65},
        {"2 points of noise, 1 min", 60, 60, 2, .to = 90, .least_pct = 95},
        {"white, 30 s", 30, 30, 15, .to = 90, .least_pct = 35},
        {"white each second, 30 s", 30, 30, 15, .step_s = 1, .to = 90, .least_pct = 90},
        {"white, 2 min", 120, 120, 15, .to = 90, .least_pct = 95},
        {"white, 10 points, 10 min", 600, 600, 15, .to = 60, .least_pct = 75},
        {"1 min drift, 2 min", 120, 120, 15, 60, .to = 90, .least_pct = 30},
        {"1 min drift, 3 min", 180, 180, 15, 60, .to = 90, .least_pct = 40},
        {"1 min drift, 5 min", 300, 300, 15, 60, .to = 90, .least_pct = 50},
        {"1 min drift, 10 min", 600, 600, 15, 60, .to = 90, .least_pct = 70},
        {"1 min drift, 15 points, 1 h", 3600, 3600, 15, 60, .step_s = 15, .to = 65, .least_pct = 50},
        {"8 devices apart, 3 min", 180, 180, 15, 60, .apart = 8, .to = 90, .least_pct = 65},
        {"a row a minute, 10 min", 600, 600, 15, .step_s = 60, .to = 90, .least_pct = 85},
        {"a fall, white, 2 min", 120, 120, 15, .from = 90, .to = 50, .least_pct = 95},
    };
    int failed = 0;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double pct = pct_saying(&cases[i], 150, cases[i].from > cases[i].to ? "Busy fell" : "Busy rose", NULL);
        if (pct < cases[i].least_pct) {
            print_error("%s: told in %.1f%% of pairs\n", cases[i].name, pct);
            failed++;
        }
    }
    assert_int_equal(failed, 0);
}

// The runtime gives the mean of all programs so far.
static Story timed_run(double level_us, double share, uint64_t *seed) {
    Story story = story_begin(1, 2);
    story.sample.interval_ms = WINDOW_MS;
    story_set(&story, FIGURE_DUTY, EVERY_DEVICE, 90);
    double kept = exp(-5.0 / 60), drift = story_normal(seed), total_us = 0;
    for (int runs = 10; runs <= 600; runs += 10) {
        drift = kept * drift + sqrt(1 - kept * kept) * story_normal(seed);
        total_us += 10 * level_us * (1 + share * drift);
        story_set(&story, FIGURE_HLO_COUNT, EVERY_DEVICE, runs);
        story_set(&story, FIGURE_HLO_MEAN, EVERY_DEVICE, total_us / runs);
        model_add(story.model, &story.sample);
        story_skip(&story, 5);
    }
    return story;
}

static int pairs_with_speed(double after_us, double share, const char *words, const char *other_words) {
    uint64_t seed = 1;
    int said = 0;
    for (int i = 0; i < 100; i++) {
        Story before = timed_run(500000, share, &seed);
        said += pair_says(before, timed_run(after_us, share, &seed), words, other_words);
    }
    if (text_env("PAIRS"))
        print_message("%5d%%  HLO timing to %.0f us, noise %.2f\n", said, after_us, share);
    return said;
}

static void the_hlo_timing_speaks_only_beyond_its_noise(void **state) {
    (void)state;
    assert_in_range(pairs_with_speed(500000, 0.15, "faster", "slower"), 0, 5);
    assert_in_range(pairs_with_speed(500000, 0.05, "faster", "slower"), 0, 5);
    assert_in_range(pairs_with_speed(250000, 0.15, "faster", NULL), 80, 100);
    assert_in_range(pairs_with_speed(530000, 0, "slower", NULL), 100, 100);
}

static bool steady_runs_say(int seconds, int step_s, double to, const char *words) {
    uint64_t seed = 1;
    Case steady = {.step_s = step_s};
    return pair_says(noisy_run(&steady, seconds, 50, &seed), noisy_run(&steady, seconds, to, &seed), words, NULL);
}

static void the_summary_gives_points_or_says_why_it_cannot_tell(void **state) {
    (void)state;
    assert_true(steady_runs_say(20, 1, 90, "\"Busy rose from 50.0% to 90.0%, by 40.0 points.\""));
    assert_true(steady_runs_say(20, 1, 50.5, "within the noise: busy 50.0% before and 50.5% after"));
    assert_true(steady_runs_say(4, 1, 90, "too short to tell a change from noise: busy 50.0% before and 90.0% after"));
    assert_true(steady_runs_say(60, 60, 90, "too short to tell"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_called_a_change_once_in_twenty_at_most),
        cmocka_unit_test(a_clear_change_is_told),
        cmocka_unit_test(the_hlo_timing_speaks_only_beyond_its_noise),
        cmocka_unit_test(the_summary_gives_points_or_says_why_it_cannot_tell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
