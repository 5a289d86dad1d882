#include "commands.h"

#include "live/signals.h"
#include "stored_run.h"

#include <fcntl.h>
#include <unistd.h>

// Made by scripts/embed-notices.
extern const char LICENSE_NOTICES[];

// With one of them closed, a recording would get its number, and then the text meant for the screen.
static void fill_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            _exit(EXIT_FAILED);
}

static int run(const Options *options, char **argv) {
    Buf text = {0};
    Theme theme;
    Error error;
    // A wrapped command must inherit the signals as they are.
    if (!options->wrapped)
        signals_ignore_write_faults();
    if (options->help)
        options_help(&text);
    else if (options->version)
        buf_text(&text, "tputop " TPUTOP_VERSION "\n");
    else if (options->licenses)
        buf_text(&text, LICENSE_NOTICES);
    else if (options->sources.demo && text_equal(options->sources.demo, "list"))
        demo_list(&text);
    if (text.length)
        return command_finish(&text);
    bool shows =
        options->command == COMMAND_WATCH || options->command == COMMAND_REPLAY || options->command == COMMAND_PROFILE;
    bool needs_history =
        (options->command == COMMAND_REPLAY || options->command == COMMAND_REPORT) && !options->argument_count;
    if ((shows && !theme_load(&theme, options->theme, &error)) || (needs_history && !stored_run_has_history(&error))) {
        error_print("%s", error.text);
        return EXIT_USAGE;
    }
    switch (options->command) {
    case COMMAND_RECORD: return command_record(options, argv);
    case COMMAND_REPLAY: return command_replay(options, &theme);
    case COMMAND_REPORT: return command_report(options);
    case COMMAND_COMPARE: return command_compare(options);
    case COMMAND_METRICS: return command_metrics(options);
    case COMMAND_DOCTOR: return command_doctor(options);
    case COMMAND_SERVE: return command_serve(options);
    case COMMAND_WAIT: return command_wait(options);
    case COMMAND_HISTORY: return command_history(options);
    case COMMAND_PROFILE: return command_profile(options, &theme);
    case COMMAND_STACKS: return command_stacks(options);
    default: return command_watch(options, &theme);
    }
}

int main(int argc, char **argv) {
    Options options;
    Error error;
    fill_standard_descriptors();
    int status = EXIT_USAGE;
    if (options_parse(&options, argc, argv, &error))
        status = run(&options, argv);
    else
        error_print("%s", error.text);
    options_free(&options);
    return status;
}
