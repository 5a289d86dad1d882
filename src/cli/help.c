// Writes --help from the tables of commands and options.
#include "cli/options.h"

#include <string.h>

#define TERM_INDENT 2
#define LEAST_GAP 2
#define HELP_COLUMN 30
#define HELP_WIDTH 80

static const char INTRODUCTION[] = "tputop: a live terminal dashboard for Google TPUs\n"
                                   "\n"
                                   "Usage: tputop [COMMAND] [OPTION ...]\n";

static const char CLOSING_NOTES[] = "A duration D is written like 500ms, 5s, 10m, 2h or 7d. A bare number means\n"
                                    "seconds, but --keep and --on-finding need a unit.\n"
                                    "\n"
                                    "A time T is counted from the start (10m) or back from the end (-8h), or is a\n"
                                    "clock time such as 03:00, \"yesterday 22:00\" or \"2026-12-24 22:00\".\n"
                                    "\n"
                                    "Preferences go in ~/.config/tputop/config, as name = value lines.\n"
                                    "In the dashboard, press ? to list the keys.\n"
                                    "\n"
                                    "The agent that reports MXU does not name its chips, so the core that each\n"
                                    "reading belongs to is inferred.\n";

ShortText options_spell(const OptionInfo *option) {
    ShortText term = {""};
    if (option->letter)
        TEXT_APPEND(term.text, "-%c, ", option->letter);
    TEXT_APPEND(term.text, "--%s", option->name);
    if (option->value)
        TEXT_APPEND(term.text, "%s%s", options_value_is_optional(option) ? "" : " ", option->value);
    return term;
}

// The help stands beside a short term, and below a long one.
static void add_entry(Buf *out, const char *term, const char *help) {
    Buf wrapped = {0};
    buf_wrapped(&wrapped, help, HELP_COLUMN, HELP_WIDTH);
    const char *indented_help = buf_string(&wrapped);
    bool fits_beside = TERM_INDENT + strlen(term) + LEAST_GAP <= HELP_COLUMN;
    if (fits_beside)
        buf_format(out, "%*s%-*s%s", TERM_INDENT, "", HELP_COLUMN - TERM_INDENT, term, indented_help + HELP_COLUMN);
    else
        buf_format(out, "%*s%s\n%s", TERM_INDENT, "", term, indented_help);
    buf_free(&wrapped);
}

void options_help(Buf *out) {
    buf_format(out, "%s\nCommands:\n", INTRODUCTION);
    add_entry(out, "(none)", COMMANDS[COMMAND_WATCH].help);
    for (CommandId id = COMMAND_WATCH + 1; id < COMMAND_COUNT; id++)
        add_entry(out, text_short("%s %s", COMMANDS[id].name, COMMANDS[id].arguments).text, COMMANDS[id].help);
    buf_text(out, "\nOptions:\n");
    for (int i = 0; i < OPTION_COUNT; i++)
        add_entry(out, options_spell(&OPTIONS[i]).text, OPTIONS[i].help);
    buf_format(out, "\n%s", CLOSING_NOTES);
}
