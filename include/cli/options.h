// The command line and the config file. One table drives parsing, --help, the manual page and the completions.
#pragma once

#include "base/moment.h"
#include "import/input.h"
#include "live/plan.h"

typedef enum {
    COMMAND_WATCH,
    COMMAND_RECORD,
    COMMAND_REPLAY,
    COMMAND_REPORT,
    COMMAND_COMPARE,
    COMMAND_METRICS,
    COMMAND_DOCTOR,
    COMMAND_SERVE,
    COMMAND_WAIT,
    COMMAND_HISTORY,
    COMMAND_PROFILE,
    COMMAND_STACKS,
    COMMAND_COUNT
} CommandId;

typedef struct {
    const char *name; // "" for the dashboard
    const char *arguments, *help;
    int least_arguments, most_arguments;
    unsigned formats; // a bit a Format
} CommandInfo;
extern const CommandInfo COMMANDS[COMMAND_COUNT];

typedef struct {
    CommandId command;
    int argument_count;
    const char **arguments;
    char **wrapped; // the command after "--", or NULL
    bool help, version, licenses, no_history;

    Format format;
    int64_t count, duration_ms, interval_ms; // each 0 when not given
    int64_t chips, timeout_ms;               // 0 and NEVER_MS when not given
    int64_t pid;                             // of the job to look into, or 0
    Moment at, from, to;
    int64_t keep_ms; // or 0
    double speed;
    const char *record, *theme, *listen;
    bool ascii, no_color, braille, no_mouse;
    bool yes; // capture a profile without asking, or let --keep delete
    DateOrder date_order;
    Moment split;
    FindingSet fail_on;
    Settings settings;
    SourceOptions sources;
    HookChoice *hooks;
    int hook_count;

    char **owned_values; // the text that hooks and some addresses point into
    int owned_count;
    Buf config; // the text that values from the config file point into
    bool reading_config;
    bool config_ignores;
    unsigned config_kinds; // a bit a SourceKind whose choices came from the config file
} Options;

typedef struct {
    const char *name;  // without the dashes; also its key in the config file
    const char *value; // its placeholder, or NULL for a flag. "[=X]" is optional
    const char *help;
    const char *words; // to complete: values between spaces; FILE, DIR, FINDING, THEME or SCENARIO; or NULL
    char letter;       // or 0
    bool preference;   // it may stand in the config file
    unsigned commands; // a bit a CommandId that takes it
    bool (*apply)(Options *options, const char *value, Error *error);
} OptionInfo;
extern const OptionInfo OPTIONS[];
extern const int OPTION_COUNT;

// Reads the config file and then the command line, which wins. Free the options even when it fails.
bool options_parse(Options *options, int argc, char **argv, Error *error);
// Applies a config file's text, which is changed and must outlive the options.
bool options_read_config(Options *options, char *text, const char *path, Error *error);
// Whether an address has a user, a query or a fragment.
bool options_may_be_secret(const char *address);
// Gives a copy of a value that the options own.
const char *options_copy(Options *options, const char *value);
// The same, and overwrites the value where it stood, since any user can read a command line.
const char *options_hide(Options *options, const char *value);
// Gives a live run what the options say, beside what `needs` does. They must outlive it.
Plan options_plan(const Options *options, Plan needs);
// "-n, --count N".
ShortText options_spell(const OptionInfo *option);
void options_help(Buf *out);
void options_free(Options *options);
