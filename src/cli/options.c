// Puts the options together from the config file, the command line and the environment.
#include "cli/options.h"

#include "base/mem.h"
#include "hook_options.h"
#include "option_parsing.h"

#include <stdlib.h>
#include <string.h>

const OptionInfo *options_find(const char *name, size_t length) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(OPTIONS[i].name) == length && strncmp(OPTIONS[i].name, name, length) == 0)
            return &OPTIONS[i];
    return NULL;
}

bool options_value_is_optional(const OptionInfo *option) {
    return option->value && option->value[0] == '[';
}

const char *options_history_action(const Options *options) {
    return options->argument_count > 0 ? options->arguments[0] : "status";
}

static bool command_fires_hooks(const Options *options) {
    switch (options->command) {
    case COMMAND_WATCH:
    case COMMAND_RECORD:
    case COMMAND_SERVE: return true;
    case COMMAND_HISTORY: {
        const char *action = options_history_action(options);
        return text_equal(action, "start") || text_equal(action, "run");
    }
    default: return false;
    }
}

// TPUTOP_WEBHOOK is the default of --webhook.
static bool read_webhook_variable(Options *options, const bool *given, Error *error) {
    const OptionInfo *webhook = options_find("webhook", strlen("webhook"));
    const char *value = text_env("TPUTOP_WEBHOOK");
    if (!value || given[webhook - OPTIONS] || !command_fires_hooks(options))
        return true;
    // Reading a webhook wipes its text, and a wrapped command must get the environment unchanged.
    char *copy = mem_strdup(value);
    Error cause;
    bool ok = hook_options_add_webhooks(options, text_trim(copy), &cause);
    free(copy);
    if (!ok)
        return FAIL(error, "TPUTOP_WEBHOOK: %s", cause.text);
    return true;
}

static bool read_all(Options *options, int argc, char **argv, bool *given, Error *error) {
    Error config_error;
    bool config_ok = options_read_config_file(options, &config_error);
    int64_t config_interval_ms = options->interval_ms;
    options->interval_ms = 0;
    if (!options_read_command_line(options, argc, argv, given, error))
        return false;

    // The config file's interval must not thin out a conversion, nor swell the history.
    bool takes_config_interval = options->command != COMMAND_REPLAY && options->command != COMMAND_HISTORY;
    if (!options->interval_ms && takes_config_interval)
        options->interval_ms = config_interval_ms;

    // These work even when the config file is broken.
    if (options->help || options->version || options->licenses)
        return true;
    if (!config_ok)
        return FAIL(error, "%s", config_error.text);
    return options_check(options, given, error) && options_check_remote(options, given, error) &&
           read_webhook_variable(options, given, error);
}

bool options_parse(Options *options, int argc, char **argv, Error *error) {
    *options = (Options){.timeout_ms = NEVER_MS, .settings.price_usd = NAN};
    bool *given = mem_alloc((size_t)OPTION_COUNT * sizeof *given);
    bool ok = read_all(options, argc, argv, given, error);
    free(given);
    return ok;
}

Plan options_plan(const Options *options, Plan needs) {
    Plan plan = needs;
    plan.settings = options->settings;
    plan.sources = options->sources;
    plan.sources.job_starting = options->wrapped != NULL;
    plan.hooks = options->hooks;
    plan.hook_count = options->hook_count;
    plan.only_records = options->command == COMMAND_RECORD;
    plan.recording = plan.only_records ? options->arguments[0] : options->record;
    plan.run_name = options->run_name;
    bool looks_back = options->command == COMMAND_WATCH || options->command == COMMAND_WORKER;
    plan.starts_from_history = looks_back && !options->no_history;
    plan.sources.recalls_past = plan.starts_from_history;
    plan.count = options->count;
    plan.duration_ms = options->duration_ms;
    plan.interval_ms = options->interval_ms;
    plan.speed = options->speed;
    return plan;
}

void options_free(Options *options) {
    free(options->arguments);
    free(options->hooks);
    free(options->log_formats);
    for (int i = 0; i < options->owned_count; i++)
        free(options->owned_values[i]);
    free(options->owned_values);
    hostlist_free(&options->sources.hosts);
    hostlist_free(&options->sources.remote.ssh);
    buf_free(&options->config_text);
}
