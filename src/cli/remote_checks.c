// Refuses options that do not go with watching workers from afar.
#include "option_parsing.h"

#include "base/mem.h"

#include <string.h>

static bool is_given(const bool *given, const char *name) {
    return given[options_find(name, strlen(name)) - OPTIONS];
}

// The addresses in this machine's config file are for this machine's own TPU, so those are passed over.
static bool names_an_address(const Options *options) {
    for (int i = 0; i < options->sources.choice_count; i++)
        if (!(options->kinds_from_config & 1U << options->sources.choices[i].kind))
            return true;
    return false;
}

bool options_check_remote(const Options *options, const bool *given, Error *error) {
    static const char *const OTHER_HOSTS[] = {"demo", "pod", "hosts", "selector"};
    static const char *const LOCAL_PATHS[] = {"sysroot", "log-format"};
    const RemoteOptions *remote = &options->sources.remote;
    if (!remote_is_chosen(remote))
        return !remote->sudo || FAIL(error, "--sudo is for remote workers; on this machine, run sudo tputop");
    for (int i = 0; i < COUNT_OF(OTHER_HOSTS); i++)
        if (is_given(given, OTHER_HOSTS[i]))
            return FAIL(error, "--%s does not go with logging in to workers; give one or the other", OTHER_HOSTS[i]);
    for (int i = 0; i < COUNT_OF(LOCAL_PATHS); i++)
        if (is_given(given, LOCAL_PATHS[i]))
            return FAIL(error, "--%s does not reach the workers; set it in ~/.config/tputop/config on each",
                        LOCAL_PATHS[i]);
    if (names_an_address(options))
        return FAIL(error,
                    "an address in --source does not reach the workers; set it in ~/.config/tputop/config on each");
    return true;
}
