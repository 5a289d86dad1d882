// The parts of the trace readers that are arithmetic: varints and tiles.
#include "story.h"

#include "../../src/profile/shapes.h"
#include "../../src/profile/wire.h"

static size_t encode(uint64_t value, uint8_t *out) {
    size_t length = 0;
    for (; value > 0x7f; value >>= 7)
        out[length++] = (uint8_t)(value | 0x80);
    out[length] = (uint8_t)value;
    return length + 1;
}

static void a_varint_of_any_length_is_read_whole_or_not_at_all(void **state) {
    (void)state;
    uint64_t chance = 1;
    for (int i = 0; i < 6400; i++) {
        chance = chance * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        uint64_t value = chance >> i % 64, read = 0;
        uint8_t window[10 + TRACE_SLACK_BYTES];
        memset(window, i, sizeof window);
        size_t length = encode(value, window);
        WireBytes whole = {window, window + length}, cut = {window, window + length - 1};
        assert_true(wire_varint(&whole, &read));
        assert_int_equal(read, value);
        assert_ptr_equal(whole.at, whole.end);
        assert_false(wire_varint(&cut, &read));
    }
}

static void tiles_round_up_the_most_minor_dimensions(void **state) {
    (void)state;
    static const struct {
        const char *shape;
        double bytes, padded_bytes;
    } CASES[] = {
        {"bf16[1024,4,64]{2,1,0:T(4,128)(2,1)S(1)}", 524288, 1048576},
        {"f32[128,3]{1,0:T(8,128)}", 1536, 65536},
        {"f32[128,3]{0,1:T(8,128)}", 1536, 4096},
        {"f32[]{:T(128)}", 4, 512},
        {"f8e4m3fn[8,128]{1,0:T(8,128)}", 1024, 1024},
        {"(s32[<=100]{0:T(128)}, /*index=1*/pred[128]{0:T(128)}) tuple(f32[9]{0:T(128)} %a)", 528, 640},
        {"f32[8,100]{1,0}", 0, 0},
        {"f32[8,", 0, 0},
        {"token[]", 0, 0},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        double bytes = 0, padded_bytes = 0;
        shapes_measure(CASES[i].shape, &bytes, &padded_bytes);
        assert_near(bytes, CASES[i].bytes, 1e-6);
        assert_near(padded_bytes, CASES[i].padded_bytes, 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_varint_of_any_length_is_read_whole_or_not_at_all),
                                       cmocka_unit_test(tiles_round_up_the_most_minor_dimensions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
