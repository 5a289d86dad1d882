// The quick reader of a recording's lines agrees with json-c on whatever it accepts.
#include "../../src/record/tree.h"
#include "simulated.h"

#include "record/codec.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

static bool has_repeated_key(const JsonTree *tree) {
    for (const JsonNode *node = tree->nodes; node < tree->nodes + tree->count; node++)
        for (const JsonNode *later = node_next(node); node->key && later; later = node_next(later))
            if (text_equal(node->key, later->key))
                return true;
    return false;
}

// Returns whether the line was accepted.
static bool check(const char *line) {
    JsonTree quick = {0}, usual = {0};
    bool accepted = tree_read_plain(&quick, line, strlen(line)) != NULL;
    if (accepted && !has_repeated_key(&quick)) {
        tree_adopt(&usual, json_tokener_parse(line));
        assert_int_equal(quick.count, usual.count);
        for (int i = 0; i < quick.count; i++) {
            const JsonNode *a = &quick.nodes[i], *b = &usual.nodes[i];
            bool same = a->type == b->type && a->count == b->count && a->step == b->step && a->number == b->number &&
                        (a->key == b->key || text_equal(a->key, b->key)) &&
                        (a->text == b->text || text_equal(a->text, b->text));
            if (!same)
                fail_msg("value %d differs in %s", i, line);
        }
    }
    tree_free(&quick);
    tree_free(&usual);
    return accepted;
}

static void odd_values_are_read_alike_or_left_to_json_c(void **state) {
    (void)state;
    static const char *const plain[] = {
        "0",    "-1",    "0.1",  "-0.000001", "999999999999999", "9007199254740993", "0.30000000000000004", "null",
        "true", "false", "\"\"", "[]",        "[[],{}]"};
    static const char *const other[] = {"1e3",
                                        "01",
                                        "-0",
                                        "1.",
                                        ".5",
                                        "-",
                                        "nul",
                                        "NaN",
                                        "\"\\n\"",
                                        "[1,]",
                                        "[1}",
                                        " 1",
                                        "99999999999999999999",
                                        "[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]",
                                        "",
                                        "1}"};
    for (int i = 0; i < COUNT_OF(plain); i++)
        assert_true(check(text_short("{\"a\":%s}", plain[i]).text));
    for (int i = 0; i < COUNT_OF(other); i++)
        assert_false(check(text_short("{\"a\":%s}", other[i]).text));
}

static void recorded_lines_are_read_alike_also_when_damaged(void **state) {
    (void)state;
    static const char bytes[] = "{}[]\",:.-0159etn \\";
    Simulated *simulated = simulated_begin("stalls");
    Encoder encoder = {0};
    Buf line = {0};
    unsigned seed = 1;
    for (int i = 0; i < 200; i++) {
        buf_truncate(&line, 0);
        codec_encode(&encoder, simulated_next(simulated, 0), false, &line);
        buf_truncate(&line, line.length - 1);
        assert_true(check(line.data));
        for (int k = 0; k < 20; k++) {
            char *at = line.data + (size_t)rand_r(&seed) % line.length, was = *at;
            *at = bytes[(size_t)rand_r(&seed) % sizeof bytes];
            check(line.data);
            *at = was;
        }
    }
    buf_free(&line);
    sample_free(&encoder.before);
    simulated_end(simulated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_values_are_read_alike_or_left_to_json_c),
        cmocka_unit_test(recorded_lines_are_read_alike_also_when_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
