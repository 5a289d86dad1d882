#include "app/options.h"

#include "base/file.h"
#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELP_COLUMN 30
#define HELP_WIDTH 80

static const OptionInfo *find_option(const char *name, size_t length) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(OPTIONS[i].name) == length && strncmp(OPTIONS[i].name, name, length) == 0)
            return &OPTIONS[i];
    return NULL;
}

static const OptionInfo *find_letter(char letter) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].letter == letter)
            return &OPTIONS[i];
    return NULL;
}

static bool apply_config_line(Options *options, char *line, Error *error) {
    char *value = strchr(line, '=');
    if (value)
        *value++ = '\0';
    char *name = text_trim(line + strspn(line, "-"));
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    const OptionInfo *option = find_option(name, strlen(name));
    if (!value && (!option || option->value))
        return FAIL(error, "\"%.60s\" is not a line of the form name = value", name);
    if (!option)
        return FAIL(error, "there is no setting \"%.60s\"", name);
    if (!option->preference)
        return FAIL(error, "%s cannot be set here; give --%s on the command line", name, name);
    for (char *at = value; at && *at; at++)
        if (isblank((unsigned char)at[0]) && at[1] == '#')
            at[1] = '\0';
    Error cause;
    return option->apply(options, value ? text_unquote(text_trim(value)) : NULL, &cause) ||
           FAIL(error, "%s: %s", name, cause.text);
}

bool options_read_config(Options *options, char *text, const char *path, Error *error) {
    Error cause;
    char *line;
    bool ok = true;
    options->reading_config = true;
    for (int number = 1; ok && (line = strsep(&text, "\n")); number++) {
        line = text_trim(line);
        if (*line && *line != '#' && *line != ';' && !apply_config_line(options, line, &cause))
            ok = FAIL(error, "%s:%d: %s", path, number, cause.text);
    }
    options->reading_config = false;
    return ok;
}

static bool read_config_file(Options *options, Error *error) {
    Buf path = {0};
    bool ok = true;
    if (file_config_folder(&path)) {
        buf_text(&path, "tputop/config");
        ok = access(path.data, F_OK) != 0 ||
             (file_read_typed(path.data, &options->config, error) &&
              options_read_config(options, buf_string(&options->config), path.data, error));
    }
    buf_free(&path);
    return ok;
}

// Moves `cursor` past the option's value, if that is the next word.
static const OptionInfo *apply_option(Options *options, char ***cursor, Error *error) {
    const char *word = **cursor, *value;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const OptionInfo *option = is_long ? find_option(word + 2, length - 2) : find_letter(word[1]);
    value = word[length] ? word + length + (word[length] == '=') : NULL;
    bool needs_value = option && option->value && *option->value != '[';
    if (needs_value && !value && (*cursor)[1] && !text_starts((*cursor)[1], "--"))
        value = *++*cursor;
    Error cause;
    if (!option || (!is_long && value && !option->value))
        error_set(error, "unknown option %.*s; see tputop --help", is_long ? (int)length : 40, word);
    else if (needs_value && !value)
        error_set(error, "--%s needs a value: %s", option->name, option->value);
    else if (!option->value && value)
        error_set(error, "--%s takes no value", option->name);
    else if (!option->apply(options, value, &cause))
        error_set(error, "--%s: %s", option->name, cause.text);
    else
        return option;
    return NULL;
}

static bool take_word(Options *options, const char *word, Error *error) {
    if (options->command != COMMAND_WATCH) {
        *APPEND(options->arguments, options->argument_count) = word;
        return true;
    }
    for (CommandId id = COMMAND_RECORD; id < COMMAND_COUNT; id++)
        if (text_equal(word, COMMANDS[id].name))
            options->command = id;
    if (options->command != COMMAND_WATCH)
        return true;
    if (options->sources.demo && (demo_exists(word) || text_equal(word, "list")))
        return FAIL(error, "unknown command \"%s\"; write --demo=%s", word, word);
    return FAIL(error, "unknown command \"%s\"; see tputop --help", word);
}

static bool check_command(const Options *options, uint64_t given, Error *error) {
    const CommandInfo *command = &COMMANDS[options->command];
    const char *name = *command->name ? command->name : "the live dashboard";
    for (int i = 0; i < OPTION_COUNT; i++)
        if (given >> i & 1 && !(OPTIONS[i].commands >> options->command & 1))
            return FAIL(error, "--%s does not apply to %s; see tputop --help", OPTIONS[i].name, name);
    if (options->argument_count > command->most_arguments)
        return FAIL(error, "unexpected argument \"%s\"; usage: tputop %s %s",
                    options->arguments[command->most_arguments], name, command->arguments);
    if (options->argument_count < command->least_arguments || (options->wrapped && !*options->wrapped))
        return FAIL(error, "an argument is missing; usage: tputop %s %s", name, command->arguments);
    return !options->format || command->formats >> options->format & 1 ||
           FAIL(error, "--format %s does not apply to %s", FORMAT_NAMES[options->format], name);
}

static bool check_together(const Options *options, Error *error) {
    const SourceOptions *sources = &options->sources;
    int fleets = 0;
    struct stat status;
    for (int i = 0; i < sources->choice_count; i++)
        fleets += sources->choices[i].kind == SOURCE_PROMQL || sources->choices[i].kind == SOURCE_CLOUD;
    if (options->wrapped && (options->count || options->duration_ms || options->format))
        return FAIL(error, "a recorded command decides when to stop and owns the output: leave out --once, --count, "
                           "--duration and --format");
    if (options->to_ms && options->to_ms <= options->from_ms)
        return FAIL(error, "--to must be later than --from");
    if (options->speed > 0 && options->command != COMMAND_REPLAY && !sources->demo)
        return FAIL(error, "--speed applies to replay and to --demo only");
    if (fleets > 1 || (fleets && (sources->pod || sources->hosts.count)))
        return FAIL(error, "choose one of --pod or --hosts, --source promql= and --source cloud=");
    if (sources->demo && (sources->pod || sources->hosts.count))
        return FAIL(error, "--demo watches no real hosts; --demo=pod simulates a pod");
    if (sources->sysroot && (stat(sources->sysroot, &status) != 0 || !S_ISDIR(status.st_mode)))
        return FAIL(error, "--sysroot: %s is not a folder", sources->sysroot);
    return true;
}

bool options_parse(Options *options, int argc, char **argv, Error *error) {
    *options = (Options){.settings.price_usd = NAN};
    Error config_error;
    bool config_ok = read_config_file(options, &config_error), only_words = false;
    int64_t config_interval_ms = options->interval_ms;
    uint64_t given = 0;
    options->interval_ms = 0;
    for (char **cursor = argv + MIN(argc, 1); *cursor && !options->wrapped; cursor++) {
        if (!only_words && text_equal(*cursor, "--")) {
            only_words = true;
            options->wrapped = options->command == COMMAND_RECORD ? cursor + 1 : NULL;
        } else if (!only_words && (*cursor)[0] == '-' && (*cursor)[1]) {
            const OptionInfo *option = apply_option(options, &cursor, error);
            if (!option)
                return false;
            given |= UINT64_C(1) << (option - OPTIONS);
        } else if (!take_word(options, *cursor, error)) {
            return false;
        }
    }
    // A preferred pace must not thin out a conversion.
    if (!options->interval_ms && options->command != COMMAND_REPLAY)
        options->interval_ms = config_interval_ms;
    if (options->help || options->version)
        return true;
    if (!config_ok)
        return FAIL(error, "%s", config_error.text);
    return check_command(options, given, error) && check_together(options, error);
}

Short options_spell(const OptionInfo *option) {
    Short term = option->letter ? text_short("-%c, ", option->letter) : (Short){""};
    TEXT_APPEND(term.text, "--%s%s%s", option->name, option->value && *option->value != '[' ? " " : "",
                option->value ? option->value : "");
    return term;
}

static void add_help_entry(Buf *out, const char *term, const char *help) {
    Buf text = {0};
    buf_wrapped(&text, help, HELP_COLUMN, HELP_WIDTH);
    bool beside = strlen(term) + 4 <= HELP_COLUMN;
    buf_format(out, "  %-*s%s%s", beside ? HELP_COLUMN - 2 : 0, term, beside ? "" : "\n",
               buf_string(&text) + (beside ? HELP_COLUMN : 0));
    buf_free(&text);
}

void options_help(Buf *out) {
    buf_text(
        out,
        "tputop: a live terminal dashboard for Google TPUs\n\nUsage: tputop [COMMAND] [OPTION ...]\n\nCommands:\n");
    for (CommandId id = 0; id < COMMAND_COUNT; id++)
        add_help_entry(out, id ? text_short("%s %s", COMMANDS[id].name, COMMANDS[id].arguments).text : "(none)",
                       COMMANDS[id].help);
    buf_text(out, "\nOptions:\n");
    for (int i = 0; i < OPTION_COUNT; i++)
        add_help_entry(out, options_spell(&OPTIONS[i]).text, OPTIONS[i].help);
    buf_text(out, "\nA duration D is 500ms, 5s, 10m, 2h, 7d or bare seconds. Preferences go in\n"
                  "~/.config/tputop/config as name = value lines. In the dashboard, ? lists the keys.\n"
                  "MXU comes from an agent that does not name its chips: which core it belongs to\nis inferred.\n");
}

void options_free(Options *options) {
    free(options->arguments);
    free(options->hooks);
    hostlist_free(&options->sources.hosts);
    buf_free(&options->config);
}
