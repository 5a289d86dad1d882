#include "cli/options.h"

#include "base/file.h"
#include "base/mem.h"
#include "overlap.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HELP_COLUMN 30
#define HELP_WIDTH 80
// What getopt_long returns for a word that is no option.
#define A_WORD 1

static const OptionInfo *find_option(const char *name, size_t length) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(OPTIONS[i].name) == length && strncmp(OPTIONS[i].name, name, length) == 0)
            return &OPTIONS[i];
    return NULL;
}

static const OptionInfo *find_letter(int letter) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].letter == letter)
            return &OPTIONS[i];
    return NULL;
}

bool options_may_be_secret(const char *address) {
    return strpbrk(address, "@?#") != NULL;
}

const char *options_copy(Options *options, const char *value) {
    char *copy = mem_strdup(value);
    *APPEND(options->owned_values, options->owned_count) = copy;
    return copy;
}

const char *options_hide(Options *options, const char *value) {
    const char *copy = options_copy(options, value);
    // Every value lies in the arguments, the config file's text or a copy, and all of those can be written.
    memset(strchr(value, *value), 'x', strlen(value));
    return copy;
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
        return FAIL(error, "\"%s\" is not a line of the form name = value", text_repeatable(name).text);
    if (!option)
        return FAIL(error, "there is no setting \"%s\"", text_repeatable(name).text);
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

static int value_rule(const OptionInfo *option) {
    return !option->value ? no_argument : *option->value == '[' ? optional_argument : required_argument;
}

// The table as getopt_long takes it. The caller frees the result.
static struct option *describe_to_getopt(Buf *letters) {
    struct option *names = mem_alloc((size_t)(OPTION_COUNT + 1) * sizeof *names);
    buf_text(letters, "-:"); // words keep their order, and getopt prints nothing
    for (int i = 0; i < OPTION_COUNT; i++) {
        names[i] = (struct option){.name = OPTIONS[i].name, .has_arg = value_rule(&OPTIONS[i])};
        if (OPTIONS[i].letter)
            buf_format(letters, "%c%.*s", OPTIONS[i].letter, names[i].has_arg, "::");
    }
    return names;
}

// How much of a word names the option that is unknown. The rest may be its value, as in -pPASSWORD.
static size_t unknown_name_length(const char *word) {
    size_t length = strcspn(word, "=");
    bool lacks_a_dash = find_option(word + 1, length - 1) != NULL;
    if (word[1] == '-' || lacks_a_dash)
        return length;
    size_t end = 1;
    while (end < length && find_letter(word[end]))
        end++;
    const char *rest = word + end;
    if (*rest)
        text_next(&rest);
    return (size_t)(rest - word);
}

// Applies what getopt_long has just found in the first of `words`, for which it returned `code`.
static const OptionInfo *apply_option(Options *options, char **words, int code, Error *error) {
    const char *word = words[0], *value = optarg;
    bool is_long = word[1] == '-', refused = code == '?' || code == ':';
    size_t length = strcspn(word, "=");
    // By its whole name: getopt_long takes abbreviations too, which a later option would make ambiguous.
    const OptionInfo *option = is_long ? find_option(word + 2, length - 2) : find_letter(refused ? optopt : code);
    bool is_next_word = value && value == words[1];
    if (value && !is_long && !is_next_word)
        value += *value == '=';
    Error cause;
    if (!option)
        error_set(error, "unknown option %.*s; see tputop --help", (int)MIN(unknown_name_length(word), 80), word);
    else if (code == ':' || (is_next_word && text_starts(value, "--")))
        error_set(error, "--%s needs a value: %s", option->name, option->value);
    else if (refused)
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
        return FAIL(error, "unknown command \"%.80s\"; write --demo=%s", word, word);
    return FAIL(error, "unknown command \"%s\"; see tputop --help", text_repeatable(word).text);
}

// Sets `given` for each row of the table that was used.
static bool read_command_line(Options *options, int argc, char **argv, bool *given, Error *error) {
    Buf letters = {0};
    struct option *names = describe_to_getopt(&letters);
    bool ok = true;
    int at = 1;
    optind = 0;
    for (int code; ok && (code = getopt_long(argc, argv, letters.data, names, NULL)) != -1; at = optind) {
        const OptionInfo *option = code == A_WORD ? NULL : apply_option(options, argv + at, code, error);
        if (option)
            given[option - OPTIONS] = true;
        ok = code == A_WORD ? take_word(options, optarg, error) : option != NULL;
    }
    free(names);
    buf_free(&letters);
    // Whatever is left begins with "--".
    if (ok && at < argc && options->command == COMMAND_RECORD)
        options->wrapped = argv + at + 1;
    while (ok && !options->wrapped && ++at < argc)
        ok = take_word(options, argv[at], error);
    return ok;
}

static bool check_command(const Options *options, const bool *given, Error *error) {
    const CommandInfo *command = &COMMANDS[options->command];
    const char *name = *command->name ? command->name : "the live dashboard";
    for (int i = 0; i < OPTION_COUNT; i++)
        if (given[i] && !(OPTIONS[i].commands >> options->command & 1))
            return FAIL(error, "--%s does not apply to %s; see tputop --help", OPTIONS[i].name, name);
    if (options->argument_count > command->most_arguments)
        return FAIL(error, "unexpected argument \"%s\"; usage: tputop %s %s",
                    text_repeatable(options->arguments[command->most_arguments]).text, name, command->arguments);
    if (options->split.kind && options->argument_count > 1)
        return FAIL(error, "--split compares two parts of one file; leave it out to compare two files");
    if ((options->argument_count < command->least_arguments && !options->split.kind) ||
        (options->wrapped && !*options->wrapped))
        return FAIL(error, "an argument is missing; usage: tputop %s %s", name, command->arguments);
    return !options->format || command->formats >> options->format & 1 ||
           FAIL(error, "--format %s does not apply to %s", FORMAT_NAMES[options->format], name);
}

// A signed URL is a secret, and the error of a file that cannot be opened would repeat it.
static bool check_files(const Options *options, Error *error) {
    if (options->command == COMMAND_METRICS)
        return true;
    for (int i = 0; i < options->argument_count; i++)
        if (text_starts(options->arguments[i], "http://") || text_starts(options->arguments[i], "https://"))
            return FAIL(error, "%s takes a file on this machine, and not a URL", COMMANDS[options->command].name);
    return true;
}

static bool check_history(const Options *options, Error *error) {
    static const char *const actions[] = {"status", "start", "stop", "run"};
    int action = options->argument_count ? text_find(actions, COUNT_OF(actions), options->arguments[0]) : 0;
    if (action < 0)
        return FAIL(error, "unknown action \"%s\"; usage: tputop history %s",
                    text_repeatable(options->arguments[0]).text, COMMANDS[COMMAND_HISTORY].arguments);
    return !options->format || !action || FAIL(error, "--format does not apply to history %s", actions[action]);
}

static bool check_together(const Options *options, Error *error) {
    const SourceOptions *sources = &options->sources;
    int fleets = 0, servers = 0;
    struct stat status;
    for (int i = 0; i < sources->choice_count; i++)
        fleets += sources->choices[i].kind == SOURCE_PROMQL || sources->choices[i].kind == SOURCE_CLOUD;
    for (int i = 0; i < sources->choice_count; i++)
        servers += sources->choices[i].kind == SOURCE_SERVER;
    if (options->wrapped && (options->count || options->duration_ms || options->format))
        return FAIL(error, "a recorded command decides when to stop and owns the output: leave out --once, --count, "
                           "--duration and --format");
    if (options->to.kind == MOMENT_OFFSET && options->from.kind <= MOMENT_OFFSET && options->to.ms <= options->from.ms)
        return FAIL(error, "--to must be later than --from");
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (finding_set_has(options->fail_on & options->settings.ignored, id))
            return FAIL(error, "--fail-on %s could never fail: --ignore or the config file turns it off",
                        FINDING_IDS[id]);
    if (options->command == COMMAND_PROFILE && options->argument_count && (options->duration_ms || options->pid))
        return FAIL(error, "--duration and --pid are for a capture: leave out the path to make one");
    if (options->speed > 0 && options->command != COMMAND_REPLAY && !sources->demo)
        return FAIL(error, "--speed applies to replay and to --demo only");
    if (fleets > 1 || (fleets && (sources->pod || sources->hosts.count)))
        return FAIL(error, "choose one of --pod or --hosts, --source promql= and --source cloud=");
    if (sources->demo && (sources->pod || sources->hosts.count))
        return FAIL(error, "--demo watches no real hosts; --demo=pod simulates a pod");
    if ((sources->log || servers) && (fleets || sources->pod || sources->hosts.count))
        return FAIL(error, "--log FILE and --source server= are for a job on this machine; run tputop on its worker");
    if (sources->sysroot && (stat(sources->sysroot, &status) != 0 || !S_ISDIR(status.st_mode)))
        return FAIL(error, "--sysroot: %s is not a folder", sources->sysroot);
    return options->command == COMMAND_HISTORY ? check_history(options, error) : check_files(options, error);
}

static bool fires_hooks(const Options *options) {
    if (options->command != COMMAND_HISTORY)
        return options->command == COMMAND_WATCH || options->command == COMMAND_RECORD ||
               options->command == COMMAND_SERVE;
    const char *action = options->argument_count ? options->arguments[0] : "status";
    return text_equal(action, "start") || text_equal(action, "run");
}

// The variable itself stays as it is, since a wrapped command gets the environment unchanged.
static bool read_webhook_variable(Options *options, const bool *given, Error *error) {
    const OptionInfo *option = find_option("webhook", strlen("webhook"));
    const char *value = text_env("TPUTOP_WEBHOOK");
    if (!value || given[option - OPTIONS] || !fires_hooks(options))
        return true;
    char *copy = mem_strdup(value);
    Error cause;
    bool ok = option->apply(options, text_trim(copy), &cause) || FAIL(error, "TPUTOP_WEBHOOK: %s", cause.text);
    free(copy);
    return ok;
}

bool options_parse(Options *options, int argc, char **argv, Error *error) {
    *options = (Options){.timeout_ms = NEVER_MS, .settings.price_usd = NAN};
    Error config_error;
    bool config_ok = read_config_file(options, &config_error), *given = mem_alloc((size_t)OPTION_COUNT * sizeof *given);
    int64_t config_interval_ms = options->interval_ms;
    options->interval_ms = 0;
    bool ok = read_command_line(options, argc, argv, given, error);
    // A preferred pace must not thin out a conversion, nor swell the history.
    if (!options->interval_ms && options->command != COMMAND_REPLAY && options->command != COMMAND_HISTORY)
        options->interval_ms = config_interval_ms;
    if (ok && !options->help && !options->version && !options->licenses)
        ok = config_ok ? check_command(options, given, error) && check_together(options, error) &&
                             overlap_check(options, error) && read_webhook_variable(options, given, error)
                       : FAIL(error, "%s", config_error.text);
    free(given);
    return ok;
}

Plan options_plan(const Options *options, Plan needs) {
    needs.settings = options->settings;
    needs.sources = options->sources;
    needs.sources.job_starting = options->wrapped != NULL;
    needs.hooks = options->hooks;
    needs.hook_count = options->hook_count;
    needs.only_records = options->command == COMMAND_RECORD;
    needs.recording = needs.only_records ? options->arguments[0] : options->record;
    needs.recalls = options->command == COMMAND_WATCH && !options->no_history;
    needs.count = options->count;
    needs.duration_ms = options->duration_ms;
    needs.interval_ms = options->interval_ms;
    needs.speed = options->speed;
    return needs;
}

ShortText options_spell(const OptionInfo *option) {
    ShortText term = option->letter ? text_short("-%c, ", option->letter) : (ShortText){""};
    TEXT_APPEND(term.text, "--%s%s%s", option->name, value_rule(option) == required_argument ? " " : "",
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
    buf_text(out, "\nA duration D is 500ms, 5s, 10m, 2h, 7d or bare seconds. A time T is a duration\n"
                  "from the start, one before the end such as -8h, or a clock time such as 03:00,\n"
                  "\"yesterday 22:00\" or \"2026-12-24 22:00\". Preferences go in\n"
                  "~/.config/tputop/config as name = value lines. In the dashboard, ? lists the keys.\n"
                  "--keep and the D of --on-finding need a unit.\n"
                  "MXU comes from an agent that does not name its chips: which core it belongs to\nis inferred.\n");
}

void options_free(Options *options) {
    free(options->arguments);
    free(options->hooks);
    for (int i = 0; i < options->owned_count; i++)
        free(options->owned_values[i]);
    free(options->owned_values);
    hostlist_free(&options->sources.hosts);
    buf_free(&options->config);
}
