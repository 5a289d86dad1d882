// Reads the command line with getopt_long: the command, its arguments and the options.
#include "option_parsing.h"

#include "base/mem.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

// Besides an option's letter, getopt_long returns one of these.
enum { GETOPT_END = -1, GETOPT_PLAIN_WORD = 1, GETOPT_MISSING_VALUE = ':', GETOPT_REFUSED = '?' };

#define LONGEST_QUOTED_NAME 80

// OPTIONS in the form that getopt_long takes.
typedef struct {
    Buf letters;
    struct option *names;
} GetoptTable;

static const OptionInfo *find_by_letter(int letter) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].letter == letter)
            return &OPTIONS[i];
    return NULL;
}

static int getopt_value_rule(const OptionInfo *option) {
    if (!option->value)
        return no_argument;
    return options_value_is_optional(option) ? optional_argument : required_argument;
}

static GetoptTable make_getopt_table(void) {
    GetoptTable table = {.names = mem_alloc((size_t)(OPTION_COUNT + 1) * sizeof *table.names)};
    // "-" keeps plain words in their order, and ":" keeps getopt from printing errors of its own.
    buf_text(&table.letters, "-:");
    static const char *const COLONS[] = {[no_argument] = "", [required_argument] = ":", [optional_argument] = "::"};
    for (int i = 0; i < OPTION_COUNT; i++) {
        int rule = getopt_value_rule(&OPTIONS[i]);
        table.names[i] = (struct option){.name = OPTIONS[i].name, .has_arg = rule};
        if (OPTIONS[i].letter)
            buf_format(&table.letters, "%c%s", OPTIONS[i].letter, COLONS[rule]);
    }
    return table;
}

// How much of a word names the unknown option in it. The rest is not repeated, as it may be a value: -pPASSWORD.
static size_t unknown_name_length(const char *word) {
    size_t length = strcspn(word, "=");
    bool lacks_a_dash = options_find(word + 1, length - 1) != NULL;
    if (word[1] == '-' || lacks_a_dash)
        return length;
    // In a group of short options, the name ends with the first letter that is unknown.
    size_t end = 1;
    while (end < length && find_by_letter(word[end]))
        end++;
    const char *rest = word + end;
    if (*rest)
        text_next(&rest);
    return (size_t)(rest - word);
}

// The option that getopt_long has just met in `word`, for which it returned `code`, or NULL if there is none.
static const OptionInfo *identify_option(const char *word, int code) {
    // Only a whole name counts. getopt_long takes abbreviations too, which a later option could make ambiguous.
    if (text_starts(word, "--"))
        return options_find(word + 2, strcspn(word + 2, "="));
    bool is_error = code == GETOPT_REFUSED || code == GETOPT_MISSING_VALUE;
    return find_by_letter(is_error ? optopt : code);
}

// Applies the option that getopt_long has just met in the first of `words`, for which it returned `code`.
static bool apply_option(Options *options, char **words, int code, bool *given, Error *error) {
    const char *word = words[0];
    const OptionInfo *option = identify_option(word, code);
    if (!option) {
        int length = (int)MIN(unknown_name_length(word), LONGEST_QUOTED_NAME);
        return FAIL(error, "unknown option %.*s; see tputop --help", length, word);
    }

    const char *value = optarg;
    bool value_is_next_word = value && value == words[1];
    bool took_next_option = value_is_next_word && text_starts(value, "--");
    if (code == GETOPT_MISSING_VALUE || took_next_option)
        return FAIL(error, "--%s needs a value: %s", option->name, option->value);
    if (code == GETOPT_REFUSED)
        return FAIL(error, "--%s takes no value", option->name);

    // getopt_long leaves the equals sign of -n=3 in the value.
    bool value_follows_letter = value && !value_is_next_word && !text_starts(word, "--");
    if (value_follows_letter && *value == '=')
        value++;
    Error cause;
    if (!option->apply(options, value, &cause))
        return FAIL(error, "--%s: %s", option->name, cause.text);
    given[option - OPTIONS] = true;
    return true;
}

// The first word that is not an option is the command, and the others are its arguments.
static bool take_plain_word(Options *options, const char *word, Error *error) {
    if (options->command != COMMAND_WATCH) {
        *APPEND(options->arguments, options->argument_count) = word;
        return true;
    }
    for (CommandId id = COMMAND_WATCH + 1; id < COMMAND_COUNT; id++) {
        if (text_equal(word, COMMANDS[id].name)) {
            options->command = id;
            return true;
        }
    }
    bool meant_as_scenario = options->sources.demo && (demo_exists(word) || text_equal(word, "list"));
    if (meant_as_scenario)
        return FAIL(error, "unknown command \"%.80s\"; write --demo=%s", word, word);
    return FAIL(error, "unknown command \"%s\"; see tputop --help", text_safe_to_quote(word).text);
}

// The words after "--" are the command that `tputop record` wraps. For other commands they are plain words.
static bool take_words_after_dashes(Options *options, char **words, Error *error) {
    if (options->command == COMMAND_RECORD) {
        options->wrapped = words;
        return true;
    }
    for (int i = 0; words[i]; i++)
        if (!take_plain_word(options, words[i], error))
            return false;
    return true;
}

static bool read_words(Options *options, int argc, char **argv, const GetoptTable *table, bool *given, Error *error) {
    // Zero makes glibc's getopt start afresh.
    optind = 0;
    int position = 1;
    while (true) {
        int code = getopt_long(argc, argv, table->letters.data, table->names, NULL);
        if (code == GETOPT_END)
            break;
        bool ok = code == GETOPT_PLAIN_WORD ? take_plain_word(options, optarg, error)
                                            : apply_option(options, argv + position, code, given, error);
        if (!ok)
            return false;
        position = optind;
    }
    bool stopped_at_dashes = position < argc;
    return !stopped_at_dashes || take_words_after_dashes(options, argv + position + 1, error);
}

bool options_read_command_line(Options *options, int argc, char **argv, bool *given, Error *error) {
    GetoptTable table = make_getopt_table();
    bool ok = read_words(options, argc, argv, &table, given, error);
    free(table.names);
    buf_free(&table.letters);
    return ok;
}
