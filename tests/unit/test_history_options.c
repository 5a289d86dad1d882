// `tputop history start` compares its options with those of a running history by a digest, which must cover them all.
#include "../../src/cli/history_options.h"
#include "base/mem.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

// Each option that changes what a history does, with a value that is not its default.
static const char *const EXAMPLES[] = {
    "--count=3",
    "--duration=5m",
    "--interval=5s",
    "--demo=pod",
    "--source=agent=off",
    "--log=off",
    "--selector=job=\"tpu\"",
    "--mxu-interval=off",
    "--log-format=own.json",
    "--sysroot=/",
    "--pod",
    "--hosts=a",
    "--ssh=a",
    "--sudo",
    "--tpu=a",
    "--zone=a",
    "--project=a",
    "--internal-ip",
    "--tunnel-through-iap",
    "--kube=a",
    "--namespace=a",
    "--speed=2",
    "--ignore=stalls",
    "--price=1",
    "--accelerator=v4",
    "--tokens-per-step=1",
    "--flops-per-step=1",
    "--total-steps=1",
    "--on-finding=stalls=true",
    "--webhook=http://127.0.0.1/",
};

// --keep is compared by itself, --once is --count, and the others change nothing in a running history.
static const char *const NOT_IN_DIGEST[] = {"keep",  "once",  "yes",      "format",   "theme", "graph",
                                            "ascii", "mouse", "no-color", "licenses", "help",  "version"};

static const char *find_example(const char *name) {
    for (int i = 0; i < COUNT_OF(EXAMPLES); i++)
        if (text_equal(text_short("%.*s", (int)strcspn(EXAMPLES[i], "="), EXAMPLES[i]).text + strlen("--"), name))
            return EXAMPLES[i];
    return NULL;
}

static void check_digest_names(const OptionInfo *option, const char *example) {
    // Some options overwrite their value.
    ShortText word = text_short("%s", example);
    const char *equals = strchr(word.text, '=');
    Options options = {.settings.price_usd = NAN};
    Error error;
    assert_true(option->apply(&options, equals ? equals + 1 : NULL, &error));
    char digest[512];
    history_options_digest(&options, digest, sizeof digest);
    Buf differences = {0};
    history_options_differences(digest, "", &differences);
    assert_string_equal(buf_string(&differences), text_short("--%s", option->name).text);
    buf_free(&differences);
    options_free(&options);
}

static void the_digest_covers_every_option_that_a_history_takes(void **state) {
    (void)state;
    for (int i = 0; i < OPTION_COUNT; i++) {
        const OptionInfo *option = &OPTIONS[i];
        bool is_taken = option->commands & (1U << COMMAND_HISTORY);
        if (!is_taken || text_find(NOT_IN_DIGEST, COUNT_OF(NOT_IN_DIGEST), option->name) >= 0)
            continue;
        const char *example = find_example(option->name);
        if (!example)
            fail_msg("add --%s to history_options_digest and to EXAMPLES, or to NOT_IN_DIGEST", option->name);
        else
            check_digest_names(option, example);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_digest_covers_every_option_that_a_history_takes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
