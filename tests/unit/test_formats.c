// The samples in the built-in formats are their tests.
#include "joblog/formats.h"
#include "story.h"

static void every_sample_is_read_by_its_own_rule(void **state) {
    (void)state;
    Error error;
    if (!formats_check_all(&error))
        fail_msg("%s", error.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_sample_is_read_by_its_own_rule)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
