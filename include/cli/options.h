// The command line and the config file. One table drives parsing, --help, the manual page and the completions.
#pragma once

#include "base/moment.h"
#include "import/input.h"
#include "live/plan.h"

typedef enum {
    COMMAND_WATCH, // the live dashboard, which runs when no command is named
    COMMAND_RECORD,
    COMMAND_REPLAY,
    COMMAND_REPORT,
    COMMAND_COMPARE,
    COMMAND_RUNS,
    COMMAND_METRICS,
    COMMAND_DOCTOR,
    COMMAND_SERVE,
    COMMAND_WAIT,
    COMMAND_HISTORY,
    COMMAND_PROFILE,
    COMMAND_STACKS,
    COMMAND_FORMATS,
    COMMAND_WORKER,
    COMMAND_LIST,
    COMMAND_COUNT
} CommandId;

typedef struct {
    const char *name;      // "" for the dashboard
    const char *arguments; // as the usage line shows them
    const char *help;
    int least_arguments, most_arguments;
    unsigned formats;      // one bit for each Format that it can print
    bool reads_job_output; // so a fault in a user's log format keeps it from starting
} CommandInfo;
extern const CommandInfo COMMANDS[COMMAND_COUNT];

typedef struct {
    CommandId command;
    int argument_count;
    const char **arguments; // the words after the command that are not options
    char **wrapped;         // the command after "--", or NULL
    bool help, version, licenses, no_history;

    Format format;
    int64_t count, duration_ms, interval_ms; // each 0 when not given
    int64_t chips;                           // 0 when not given
    int64_t timeout_ms;                      // NEVER_MS when not given
    int64_t pid;                             // of the job to look into, or 0
    Value worker;                            // the one remote worker to look into
    Moment at, from, to;
    int64_t keep_ms; // 0 when not given
    double speed;    // 0 when not given
    const char *record, *run_name, *theme, *listen;
    bool ascii, no_color, braille, no_mouse;
    bool busy; // list asks each running TPU what it does
    bool yes;  // capture a profile without asking, or let --keep delete
    bool dry_run;
    DateOrder date_order;
    Moment split;
    const char *runs[2]; // the rows of `tputop runs` that --run has chosen
    int run_count;
    const char *sort;
    FindingSet fail_on;
    Settings settings;
    SourceOptions sources;
    HookChoice *hooks;
    int hook_count;
    const char **log_formats; // the files of --log-format
    int log_format_count;

    // The rest is the parser's own.
    char **owned_values; // the copies that hooks and some addresses point to
    int owned_count;
    Buf config_text; // values from the config file point into this
    bool reading_config;
    bool ignored_by_config;     // `settings.ignored` came from the config file
    unsigned kinds_from_config; // one bit for each SourceKind whose choices came from the config file
} Options;

typedef struct {
    const char *name; // without the dashes; it is also the key in the config file
    // The placeholder for its value, or NULL for a flag. One in the form "[=X]" makes the value optional.
    const char *value;
    const char *help;
    // What a shell offers as its value: words with spaces between them, one of FILE, DIR, FINDING, THEME and SCENARIO,
    // or NULL for nothing.
    const char *completions;
    char letter;       // the short form, or 0
    bool in_config;    // it may be set in the config file
    unsigned commands; // one bit for each CommandId that takes it
    // Checks the value and stores it. The value is NULL where none was given.
    bool (*apply)(Options *options, const char *value, Error *error);
} OptionInfo;
extern const OptionInfo OPTIONS[];
extern const int OPTION_COUNT;

// Reads the config file and then the command line, which wins. Free the options even when it fails.
bool options_parse(Options *options, int argc, char **argv, Error *error);
// Applies a config file's text, which is changed in place and must outlive the options.
bool options_read_config(Options *options, char *text, const char *path, Error *error);
// Completes the plan of a live run. `needs` says what the front end needs, and the options say the rest.
// The options must outlive the plan.
Plan options_plan(const Options *options, Plan needs);
void options_free(Options *options);

// Whether the option's value may be left out, as in --demo[=SCENARIO].
bool options_value_is_optional(const OptionInfo *option);
// Spells an option as the help lists it, such as "-n, --count N".
ShortText options_spell(const OptionInfo *option);
// Appends the text of --help.
void options_help(Buf *out);
