// The history's lanes, and what one row of a metric table brings with it.
#include "story.h"

#define START_MS CLOCK_ORIGIN_MS

static LaneSet begin(bool wide) {
    LaneSet history = {.wide = wide};
    lane_set_grow(&history, 2, false, START_MS);
    return history;
}

static void a_long_run_keeps_lows_means_and_highs(void **state) {
    (void)state;
    LaneSet history = begin(false);
    const int64_t windows = 20000;
    for (int64_t i = 0; i < windows; i++) {
        lane_set_advance(&history, START_MS + i * WINDOW_MS, false);
        lane_set_put(&history, 1, i == 777 ? 0 : i == 778 ? 100 : i % 2 ? 40 : 60);
    }
    LaneRange early = lane_range((Lane){&history, 1}, START_MS, START_MS + 2000 * WINDOW_MS);
    assert_near(early.low, 0, 0);
    assert_near(early.mean, 50, 0.5);
    assert_near(early.high, 100, 0);
    LaneRange later = lane_range((Lane){&history, 1}, START_MS + 2000 * WINDOW_MS, START_MS + windows * WINDOW_MS);
    assert_near(later.low, 40, 0);
    assert_near(later.high, 60, 0);
    assert_true(isnan(lane_range((Lane){&history, 0}, START_MS, START_MS + windows * WINDOW_MS).mean));
    lane_set_free(&history);
}

static void a_wide_lane_holds_any_number(void **state) {
    (void)state;
    static const double numbers[] = {-3.25, 0, 1e-7, 2.3125e9, NAN, INFINITY};
    LaneSet history = begin(true);
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        lane_set_advance(&history, START_MS + i * WINDOW_MS, false);
        lane_set_put(&history, 1, numbers[i]);
    }
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        double kept = lane_range((Lane){&history, 1}, START_MS + i * WINDOW_MS, START_MS + i * WINDOW_MS + 1).mean;
        assert_true(isnan(numbers[i]) ? isnan(kept) : kept == (float)numbers[i]);
    }
    lane_set_free(&history);
}

static void every_graphed_metric_has_a_lane_of_its_own(void **state) {
    (void)state;
    Graphs graphs = {0};
    Value signals[SIGNAL_COUNT], figures[FIGURE_COUNT];
    graphs_advance(&graphs, START_MS, false);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        signals[i] = value_of(i);
    graphs_put_host(&graphs, signals);
    for (int device = 0; device < 2; device++) {
        for (int i = 0; i < FIGURE_COUNT; i++)
            figures[i] = value_of(50 + 20 * device + i);
        graphs_put_device(&graphs, device, 2, figures);
    }
    for (Signal i = 0; i < SIGNAL_COUNT; i++)
        if (SIGNALS[i].traits & METRIC_GRAPHED)
            assert_near(lane_range(graphs_host_lane(&graphs, i), START_MS, START_MS + 1).mean, i, 0);
    for (Figure i = 0; i < FIGURE_COUNT; i++)
        if (FIGURES[i].traits & METRIC_GRAPHED)
            assert_near(lane_range(graphs_device_lane(&graphs, 1, i), START_MS, START_MS + 1).mean, 70 + i, 0);
    graphs_free(&graphs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_keeps_lows_means_and_highs),
        cmocka_unit_test(a_wide_lane_holds_any_number),
        cmocka_unit_test(every_graphed_metric_has_a_lane_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
