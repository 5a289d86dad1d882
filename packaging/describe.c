// Prints the manual page ("1") or the completions ("bash", "zsh") from the tables that the program itself uses.
#include "cli/options.h"
#include "ui/keys.h"
#include "ui/theme.h"

#include <stdio.h>
#include <string.h>

// In a manual page, a bare "-" is a hyphen, which cannot be pasted into a shell.
static void print_roff_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '-')
            putchar('\\');
        putchar(*at);
    }
}

static void print_manual_entry(const char *term, const char *help) {
    printf(".TP\n\\fB");
    print_roff_text(term);
    printf("\\fR\n\\&");
    print_roff_text(help);
    printf(".\n");
}

static void print_config_names(void) {
    const char *separator = "";
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!OPTIONS[i].in_config)
            continue;
        printf("%s", separator);
        print_roff_text(OPTIONS[i].name);
        separator = ", ";
    }
    puts(".");
}

static void print_manual(void) {
    puts(".TH TPUTOP 1 \"\" \"tputop " TPUTOP_VERSION "\"");
    puts(".SH NAME");
    puts("tputop \\- live terminal dashboard for Google TPUs");
    puts(".SH SYNOPSIS");
    puts(".B tputop\n[\\fICOMMAND\\fR] [\\fIOPTION\\fR ...]");
    puts(".SH DESCRIPTION");
    puts("tputop shows how busy each TPU core is, says in plain words why it is idle, and records and replays runs.");
    puts("It only reads: it opens no device and sends no signal to a job that it did not start.");

    puts(".SH COMMANDS");
    for (CommandId id = 0; id < COMMAND_COUNT; id++) {
        ShortText usage = text_short("tputop %s %s", COMMANDS[id].name, COMMANDS[id].arguments);
        print_manual_entry(text_trim(usage.text), COMMANDS[id].help);
    }

    puts(".SH OPTIONS");
    puts("A duration D is written like 500ms, 5s, 10m, 2h or 7d. A bare number means seconds. A time T is counted from "
         "the start (10m) or back from the end (\\-8h), or is a clock time such as 03:00.");
    for (int i = 0; i < OPTION_COUNT; i++)
        print_manual_entry(options_spell(&OPTIONS[i]).text, OPTIONS[i].help);

    puts(".SH KEYS");
    for (int i = 0; i < KEY_COUNT; i++)
        print_manual_entry(KEYS[i].keys, KEYS[i].help);

    puts(".SH FILES");
    puts(".TP\n.I $XDG_CONFIG_HOME/tputop/config");
    puts("Preferences, as name = value lines. The names are:");
    print_config_names();
    puts(".SH EXIT STATUS");
    puts("0 for success, 1 for a failure, 2 for wrong usage. When tputop records a command, it exits with that "
         "command's status.");
    puts(".SH SEE ALSO");
    puts("The pages in share/doc/tputop/docs, under the prefix where tputop is installed.");
}

static bool completes_with(const OptionInfo *option, const char *kind) {
    return text_equal(option->completions, kind);
}

// Each line of the list of scenarios starts with a name.
static void print_scenario_names(void) {
    Buf list = {0};
    demo_list(&list);
    for (const char *line = buf_string(&list); *line; line += strcspn(line, "\n") + 1)
        printf(" %.*s", (int)strcspn(line, " "), line);
    buf_free(&list);
}

// Prints the values that a shell offers for the option, each after a space.
static void print_values(const OptionInfo *option) {
    if (completes_with(option, "FINDING")) {
        for (int i = 0; i < FINDING_COUNT; i++)
            printf(" %s", FINDING_IDS[i]);
    } else if (completes_with(option, "THEME")) {
        for (int i = 0; i < BUILT_IN_THEME_COUNT; i++)
            printf(" %s", BUILT_IN_THEMES[i].name);
    } else if (completes_with(option, "SCENARIO")) {
        print_scenario_names();
    } else {
        printf(" %s", option->completions ? option->completions : "");
    }
}

static void print_command_names(void) {
    for (CommandId id = COMMAND_WATCH + 1; id < COMMAND_COUNT; id++)
        printf(" %s", COMMANDS[id].name);
}

// Prints the branch of bash's `case` that chooses compgen's arguments for an option's value.
static void print_bash_case(const OptionInfo *option) {
    printf("    --%s=", option->name);
    // An optional value can follow only an equals sign.
    if (!options_value_is_optional(option)) {
        printf(" | --%s", option->name);
        if (option->letter)
            printf(" | -%c", option->letter);
    }
    if (completes_with(option, "FILE")) {
        puts(") how=(-f) ;;");
    } else if (completes_with(option, "DIR")) {
        puts(") how=(-d) ;;");
    } else {
        printf(") how=(-W '");
        print_values(option);
        puts("') ;;");
    }
}

static void print_bash(void) {
    puts("# shellcheck shell=bash");
    puts("_tputop() {");
    puts("    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} how=()");
    // Bash makes a word of its own of the equals sign in --option=value.
    puts("    if [[ $word == = ]]; then option+='=' word=; elif [[ $option == = ]]; then "
         "option=${COMP_WORDS[COMP_CWORD - 2]}=; fi");
    puts("    case $option in");
    for (int i = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].value)
            print_bash_case(&OPTIONS[i]);
    puts("    *)");
    printf("        if [[ $word == -* ]]; then how=(-W '");
    for (int i = 0; i < OPTION_COUNT; i++)
        printf(" --%s", OPTIONS[i].name);
    puts("')");
    printf("        elif ((COMP_CWORD == 1)); then how=(-W '");
    print_command_names();
    puts("')");
    puts("        else how=(-f); fi ;;");
    puts("    esac");
    puts("    mapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$word\")");
    puts("}");
    puts("complete -o filenames -F _tputop tputop");
}

// The help stands in square brackets, inside single quotes.
static void print_zsh_help(const char *help) {
    for (const char *at = help; *at; at++) {
        if (*at == '\'')
            printf("'\\''");
        else if (strchr("[]:", *at))
            printf("\\%c", *at);
        else
            putchar(*at);
    }
}

// Prints one argument of zsh's _arguments, for one spelling of the option.
static void print_zsh_spec(const OptionInfo *option, const char *spelling) {
    printf("  '*%s[", spelling);
    print_zsh_help(option->help);
    printf("]");
    if (option->value)
        printf("%s", options_value_is_optional(option) ? "::value:" : ":value:");
    if (completes_with(option, "FILE")) {
        printf("_files");
    } else if (completes_with(option, "DIR")) {
        printf("_files -/");
    } else if (option->completions) {
        printf("(");
        print_values(option);
        printf(" )");
    }
    puts("' \\");
}

// In zsh, "=" lets the value follow an equals sign or a space, and "=-" only an equals sign.
static const char *zsh_long_suffix(const OptionInfo *option) {
    if (!option->value)
        return "";
    return options_value_is_optional(option) ? "=-" : "=";
}

static void print_zsh(void) {
    puts("#compdef tputop");
    puts("_arguments -S \\");
    for (int i = 0; i < OPTION_COUNT; i++) {
        const OptionInfo *option = &OPTIONS[i];
        print_zsh_spec(option, text_short("--%s%s", option->name, zsh_long_suffix(option)).text);
        if (option->letter)
            print_zsh_spec(option, text_short("-%c%s", option->letter, option->value ? "+" : "").text);
    }
    printf("  '1:command:(");
    print_command_names();
    puts(" )' \\");
    puts("  '*:file:_files'");
}

int main(int argc, char **argv) {
    const char *wanted = argc == 2 ? argv[1] : "";
    if (text_equal(wanted, "1"))
        print_manual();
    else if (text_equal(wanted, "bash"))
        print_bash();
    else if (text_equal(wanted, "zsh"))
        print_zsh();
    else
        return 2;
    return fflush(stdout) == 0 ? 0 : 1;
}
