// Parses the options, and runs the command that they name.
#include "commands.h"

#include "live/signals.h"
#include "option_parsing.h"
#include "stored_run.h"

#include <fcntl.h>
#include <unistd.h>

// scripts/embed-text makes this text.
extern const char LICENSE_NOTICES[];

// If a standard descriptor were closed, a recording would get its number, and then the text meant for the screen.
static void fill_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        bool is_closed = fcntl(fd, F_GETFD) < 0;
        if (is_closed && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            _exit(EXIT_FAILED);
    }
}

// Appends the text that --help or its like asks for, and returns whether one of them was given.
static bool add_information(const Options *options, Buf *text) {
    if (options->help)
        options_help(text);
    else if (options->version)
        buf_text(text, "tputop " TPUTOP_VERSION "\n");
    else if (options->licenses)
        buf_text(text, LICENSE_NOTICES);
    else if (text_equal(options->sources.demo, "list"))
        demo_list(text);
    return text->length > 0;
}

static bool may_draw_screen(CommandId command) {
    return command == COMMAND_WATCH || command == COMMAND_REPLAY || command == COMMAND_PROFILE ||
           command == COMMAND_LIST;
}

static bool needs_history(const Options *options) {
    CommandId command = options->command;
    bool reads_stored_run = command == COMMAND_REPLAY || command == COMMAND_REPORT || command == COMMAND_RUNS;
    return reads_stored_run && options->argument_count == 0;
}

// A history that is only asked for its status, or is stopped, reads nothing.
static bool needs_log_formats(const Options *options) {
    const char *action = options->command == COMMAND_HISTORY ? options_history_action(options) : "";
    return COMMANDS[options->command].reads_job_output && !text_equal(action, "status") && !text_equal(action, "stop");
}

static int run(const Options *options, char **argv) {
    // A wrapped command must inherit the signals as they are.
    if (!options->wrapped)
        signals_ignore_write_faults();
    Buf text = {0};
    if (add_information(options, &text))
        return command_finish(&text);

    Theme theme;
    Error error;
    if (may_draw_screen(options->command) && !theme_load(&theme, options->theme, &error))
        return command_refuse(&error);
    if (needs_log_formats(options) && !command_load_formats(options, &error))
        return command_refuse(&error);
    if (needs_history(options) && !stored_run_has_history(&error))
        return command_refuse(&error);
    switch (options->command) {
    case COMMAND_RECORD: return command_record(options, argv);
    case COMMAND_REPLAY: return command_replay(options, &theme);
    case COMMAND_REPORT: return command_report(options);
    case COMMAND_COMPARE: return command_compare(options);
    case COMMAND_RUNS: return command_runs(options);
    case COMMAND_METRICS: return command_metrics(options);
    case COMMAND_DOCTOR: return command_doctor(options);
    case COMMAND_SERVE: return command_serve(options);
    case COMMAND_WAIT: return command_wait(options);
    case COMMAND_HISTORY: return command_history(options);
    case COMMAND_PROFILE: return command_profile(options, &theme);
    case COMMAND_STACKS: return command_stacks(options);
    case COMMAND_FORMATS: return command_formats(options);
    case COMMAND_WORKER: return command_worker(options);
    case COMMAND_LIST: return command_list(options, &theme);
    default: return command_watch(options, &theme);
    }
}

int main(int argc, char **argv) {
    fill_standard_descriptors();
    Options options;
    Error error;
    bool parsed = options_parse(&options, argc, argv, &error);
    int status = parsed ? run(&options, argv) : command_refuse(&error);
    options_free(&options);
    return status;
}
