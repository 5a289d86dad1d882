// Units, outside text, distributions and themes.
#include "story.h"

#include "model/distribution.h"
#include "ui/theme.h"

#include <stdlib.h>
#include <string.h>

static void durations_are_read_whole_or_not_at_all(void **state) {
    (void)state;
    static const char *const good[] = {"500ms", "5s", "1.5", "10m", "1h30m", "7d"};
    static const int64_t expected_ms[] = {500, 5000, 1500, 600000, 5400000, 604800000};
    static const char *const bad[] = {"", "s", "-1s", "5x", "nan", "inf", "1e300d", "0x10", "5s!"};
    int64_t ms;
    for (int i = 0; i < COUNT_OF(good); i++) {
        assert_true(units_parse_duration(good[i], &ms));
        assert_int_equal(ms, expected_ms[i]);
    }
    for (int i = 0; i < COUNT_OF(bad); i++)
        assert_false(units_parse_duration(bad[i], &ms));
}

static void shortening_keeps_a_number_honest(void **state) {
    (void)state;
    assert_string_equal(units_percent(0).text, "0%");
    assert_string_equal(units_percent(0.01).text, "<1%");
    assert_string_equal(units_percent(99.9).text, "99%");
    assert_string_equal(units_percent(NAN).text, "--");
    assert_string_equal(units_usd(0.001).text, "<$0.01");
    assert_string_equal(units_bytes(18.4 * GIB).text, "18.4 GiB");
    assert_string_equal(units_duration(8040).text, "2h 14m");
    assert_string_equal(units_iso_time(1798207331007).text, "2026-12-25T14:02:11.007Z");
}

static void any_bytes_become_printable_text(void **state) {
    (void)state;
    char out[8];
    TEXT_SET(out, "\x1b[m\xc2\x9b\xff\n");
    assert_string_equal(out, "?[m?? ");
    TEXT_SET(out, "語語語");
    assert_string_equal(out, "語語");
    uint64_t seed = 5;
    for (int i = 0; i < 5000; i++) {
        char raw[12] = "", again[8];
        for (int k = 0; k < 11; k++)
            raw[k] = (char)(1 + story_choose(&seed, 255));
        TEXT_SET(out, raw);
        TEXT_SET(again, out);
        assert_string_equal(again, out);
        for (const char *at = out; *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
    }
}

static void percentiles_are_interpolated_and_a_restart_gives_no_negative_counts(void **state) {
    (void)state;
    Bucket now[] = {{.upper = 100}, {.upper = 200, .count = 4}, {.upper = 400, .count = 6}};
    Bucket before[] = {{.upper = 100}, {.upper = 200, .count = 5}, {.upper = 400}};
    Point point = {.kind = POINT_DISTRIBUTION, .count = 10, .buckets = now, .bucket_count = 3};
    Point earlier = {.kind = POINT_DISTRIBUTION, .count = 5, .buckets = before, .bucket_count = 3};
    assert_near(distribution_percentile(&point, RUNTIME_PERCENTILES[0].rank), 200 + 200.0 / 6, 1e-9);
    assert_false(distribution_subtract(&point, &earlier));
    assert_near(now[1].count, 4, 0);
    Point empty = {.kind = POINT_DISTRIBUTION, .buckets = before, .bucket_count = 1};
    assert_true(isnan(distribution_percentile(&empty, RUNTIME_PERCENTILES[0].rank)));
    assert_true(isnan(distribution_mean(&empty)));
}

static void a_theme_is_read_as_btop_users_write_it(void **state) {
    (void)state;
    char text[] = "# mine\ntheme[main_bg]=\"\"\ntheme[main_fg]=#cc\ntheme[title]=\"1 2 3\" the title\n"
                  "theme[inactive_fg]=\"#102030\"\ntheme[cpu_start]=\"#000000\"\ntheme[cpu_mid]=\"\"\n"
                  "theme[cpu_end]=\"#c8c8c8\"\ntheme[new_key]=\"anything\"\n";
    Theme theme;
    Error error;
    assert_true(theme_parse(&theme, text, "mine", &error));
    assert_int_equal(theme.background, COLOUR_DEFAULT);
    assert_int_equal(theme.inks[INK_TEXT], 0xcccccc);
    assert_int_equal(theme.inks[INK_TITLE], 0x010203);
    assert_int_equal(theme.inks[INK_LABEL], 0x102030);
    assert_int_equal(theme.inks[grid_gradient(GRADIENT_BUSY, 50)], 0x646464);
    assert_int_equal(theme.inks[grid_gradient(GRADIENT_HOST, 100)], 0xc8c8c8);
    for (int i = 0; i < BUILT_IN_THEME_COUNT; i++)
        assert_true(theme_load(&theme, BUILT_IN_THEMES[i].name, &error));
}

static void colours_map_to_the_nearest_of_each_palette(void **state) {
    (void)state;
    assert_int_equal(theme_nearest(0x0087d7, 256), 32);
    assert_int_equal(theme_nearest(0x6c6c6c, 256), 242);
    assert_int_equal(theme_nearest(0xd00000, 8), 1);
    assert_int_equal(theme_nearest(0x00ff00, 16) % 8, 2);
    assert_int_equal(theme_nearest(0x202020, 8), COLOUR_DEFAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_whole_or_not_at_all),
        cmocka_unit_test(shortening_keeps_a_number_honest),
        cmocka_unit_test(any_bytes_become_printable_text),
        cmocka_unit_test(percentiles_are_interpolated_and_a_restart_gives_no_negative_counts),
        cmocka_unit_test(a_theme_is_read_as_btop_users_write_it),
        cmocka_unit_test(colours_map_to_the_nearest_of_each_palette),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
