// The fuzzers' seeds, and every input that once broke a reader.
#include "story.h"

#include "../fuzz/targets.h"
#include "base/file.h"

#include <glob.h>
#include <locale.h>
#include <string.h>

static void kept_inputs_do_no_harm_and_seeds_are_accepted(void **state) {
    (void)state;
    for (const FuzzTarget *target = FUZZ_TARGETS; target < FUZZ_TARGETS + FUZZ_TARGET_COUNT; target++) {
        glob_t files;
        assert_int_equal(glob(text_short("tests/fuzz/inputs/%s/*", target->name).text, 0, NULL, &files), 0);
        for (size_t i = 0; i < files.gl_pathc; i++) {
            Buf bytes = {0};
            assert_true(file_read(files.gl_pathv[i], 1 << 20, &bytes));
            fuzz_accepted = 0;
            target->run(&bytes);
            if (strstr(files.gl_pathv[i], "/seed") && !fuzz_accepted)
                fail_msg("%s was refused", files.gl_pathv[i]);
            buf_free(&bytes);
        }
        globfree(&files);
    }
}

int main(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_inputs_do_no_harm_and_seeds_are_accepted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
