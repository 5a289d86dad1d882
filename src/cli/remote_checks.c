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

static bool check_choice_of_workers(const Options *options, const bool *given, Error *error) {
    static const char *const OF_CLOUD[] = {"zone", "project", "internal-ip", "tunnel-through-iap"};
    const RemoteOptions *remote = &options->sources.remote;
    if ((remote->ssh.count > 0) + (remote->tpu != NULL) + (remote->kube != NULL) > 1)
        return FAIL(error, "give only one of --ssh, --tpu and --kube");
    if (remote->kube_namespace && !remote->kube)
        return FAIL(error, "--namespace goes with --kube");
    for (int i = 0; i < COUNT_OF(OF_CLOUD); i++)
        if (!remote->tpu && is_given(given, OF_CLOUD[i]))
            return FAIL(error, "--%s goes with --tpu NAME, or with tputop list", OF_CLOUD[i]);
    return true;
}

static bool check_list(const Options *options, Error *error) {
    const char *demo = options->sources.demo;
    if (demo && (options->sources.remote.project || !text_equal(demo, "healthy")))
        return FAIL(error, "list --demo shows one made-up project, and takes no scenario or --project");
    return true;
}

bool options_check_remote(const Options *options, const bool *given, Error *error) {
    static const char *const OTHER_HOSTS[] = {"demo", "pod", "hosts", "selector"};
    const RemoteOptions *remote = &options->sources.remote;
    if (options->command == COMMAND_LIST)
        return check_list(options, error);
    if (!check_choice_of_workers(options, given, error))
        return false;
    if (!remote_is_chosen(remote))
        return !remote->sudo || FAIL(error, "--sudo is for remote workers; on this machine, run sudo tputop");
    for (int i = 0; i < COUNT_OF(OTHER_HOSTS); i++)
        if (is_given(given, OTHER_HOSTS[i]))
            return FAIL(error, "--%s does not go with logging in to workers; give one or the other", OTHER_HOSTS[i]);
    if (is_given(given, "sysroot"))
        return FAIL(error, "--sysroot does not reach the workers; set it in ~/.config/tputop/config on each");
    if (names_an_address(options))
        return FAIL(error,
                    "an address in --source does not reach the workers; set it in ~/.config/tputop/config on each");
    return true;
}
