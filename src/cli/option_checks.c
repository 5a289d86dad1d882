// Refuses options and arguments that are each valid, but do not suit the command or each other.
#include "option_parsing.h"

#include "base/mem.h"
#include "overlap.h"

#include <sys/stat.h>

static bool has_bit(unsigned set, unsigned bit) {
    return set & (1U << bit);
}

static const char *command_title(const Options *options) {
    return options->command == COMMAND_WATCH ? "the live dashboard" : COMMANDS[options->command].name;
}

static bool check_options_apply(const Options *options, const bool *given, Error *error) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (given[i] && !has_bit(OPTIONS[i].commands, options->command))
            return FAIL(error, "--%s does not apply to %s; see tputop --help", OPTIONS[i].name, command_title(options));
    return true;
}

static bool check_argument_count(const Options *options, Error *error) {
    const CommandInfo *command = &COMMANDS[options->command];
    const char *title = command_title(options);
    // The arguments are then those of `tputop runs`.
    if (options->run_count > 0)
        return true;
    if (options->argument_count > command->most_arguments) {
        ShortText extra = text_safe_to_quote(options->arguments[command->most_arguments]);
        return FAIL(error, "unexpected argument \"%s\"; usage: tputop %s %s", extra.text, title, command->arguments);
    }
    bool splits = options->split.kind != MOMENT_NONE;
    if (splits && options->argument_count > 1)
        return FAIL(error, "--split compares two parts of one file; leave it out to compare two files");
    bool has_too_few = options->argument_count < command->least_arguments && !splits;
    bool wraps_nothing = options->wrapped && !options->wrapped[0];
    if (has_too_few || wraps_nothing)
        return FAIL(error, "an argument is missing; usage: tputop %s %s", title, command->arguments);
    return true;
}

static bool check_chosen_runs(const Options *options, Error *error) {
    if (!options->run_count)
        return true;
    int wanted = options->command == COMMAND_COMPARE ? 2 : 1;
    if (options->run_count != wanted)
        return FAIL(error, "%s takes --run %s", command_title(options), wanted == 2 ? "twice" : "once");
    bool chooses_time = options->from.kind || options->to.kind || options->at.kind || options->split.kind;
    if (chooses_time)
        return FAIL(error, "--run chooses the times itself: leave out --from, --to, --at and --split");
    return true;
}

static bool check_format(const Options *options, Error *error) {
    if (options->format && !has_bit(COMMANDS[options->command].formats, options->format))
        return FAIL(error, "--format %s does not apply to %s", FORMAT_NAMES[options->format], command_title(options));
    return true;
}

static bool check_wrapped_command(const Options *options, Error *error) {
    bool sets_end_or_output = options->count || options->duration_ms || options->format;
    if (options->wrapped && sets_end_or_output)
        return FAIL(error, "a recorded command decides when to stop and owns the output: leave out --once, --count, "
                           "--duration and --format");
    return true;
}

// Only offsets from the start can be compared here. Other times are checked once the recording is open.
static bool check_time_order(const Options *options, Error *error) {
    bool from_is_offset = options->from.kind == MOMENT_NONE || options->from.kind == MOMENT_OFFSET;
    bool both_are_offsets = from_is_offset && options->to.kind == MOMENT_OFFSET;
    if (both_are_offsets && options->to.ms <= options->from.ms)
        return FAIL(error, "--to must be later than --from");
    return true;
}

static bool check_fail_on(const Options *options, Error *error) {
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (finding_set_has(options->fail_on & options->settings.ignored, id))
            return FAIL(error, "--fail-on %s could never fail: --ignore or the config file turns it off",
                        FINDING_IDS[id]);
    return true;
}

static bool check_capture(const Options *options, Error *error) {
    bool opens_trace = options->command == COMMAND_PROFILE && options->argument_count > 0;
    if (opens_trace && (options->duration_ms || options->pid))
        return FAIL(error, "--duration and --pid are for a capture: leave out the path to make one");
    bool is_remote = remote_is_chosen(&options->sources.remote);
    if (opens_trace && (options->dry_run || is_remote))
        return FAIL(error, "--dry-run and remote workers are for a capture: leave out the path to make one");
    if (value_good(options->worker) && !is_remote)
        return FAIL(error, "--worker chooses among remote workers, and none are named");
    return true;
}

static bool check_speed(const Options *options, Error *error) {
    bool can_change_speed = options->command == COMMAND_REPLAY || options->sources.demo;
    if (options->speed > 0 && !can_change_speed)
        return FAIL(error, "--speed applies to replay and to --demo only");
    return true;
}

static int count_choices(const SourceOptions *sources, SourceKind kind) {
    int count = 0;
    for (int i = 0; i < sources->choice_count; i++)
        if (sources->choices[i].kind == kind)
            count++;
    return count;
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool check_sources(const Options *options, Error *error) {
    const SourceOptions *sources = &options->sources;
    int fleets = count_choices(sources, SOURCE_PROMQL) + count_choices(sources, SOURCE_CLOUD);
    bool watches_pod = sources->pod || sources->hosts.count > 0;
    bool names_local_job = sources->log || count_choices(sources, SOURCE_SERVER) > 0;
    if (fleets > 1 || (fleets > 0 && watches_pod))
        return FAIL(error,
                    "give only one source of remote hosts: --pod or --hosts, or --source promql=, or --source cloud=");
    if (sources->demo && watches_pod)
        return FAIL(error, "--demo watches no real hosts; --demo=pod simulates a pod");
    if (names_local_job && fleets > 0)
        return FAIL(error, "--log FILE and --source server= are for a job on this machine; run tputop on its worker");
    if (sources->sysroot && !is_folder(sources->sysroot))
        return FAIL(error, "--sysroot: %s is not a folder", sources->sysroot);
    return true;
}

static bool check_history_action(const Options *options, Error *error) {
    static const char *const ACTIONS[] = {"status", "start", "stop", "run"};
    if (options->command != COMMAND_HISTORY)
        return true;
    const char *action = options_history_action(options);
    if (text_find(ACTIONS, COUNT_OF(ACTIONS), action) < 0)
        return FAIL(error, "unknown action \"%s\"; usage: tputop history %s", text_safe_to_quote(action).text,
                    COMMANDS[COMMAND_HISTORY].arguments);
    if (options->format && !text_equal(action, "status"))
        return FAIL(error, "--format does not apply to history %s", action);
    return true;
}

// A signed URL is a secret, and the error about a file that cannot be opened would repeat it.
static bool check_files_are_local(const Options *options, Error *error) {
    bool arguments_are_files = options->command != COMMAND_METRICS && options->command != COMMAND_HISTORY;
    if (!arguments_are_files)
        return true;
    for (int i = 0; i < options->argument_count; i++)
        if (text_starts(options->arguments[i], "http://") || text_starts(options->arguments[i], "https://"))
            return FAIL(error, "%s takes a file on this machine, and not a URL", COMMANDS[options->command].name);
    return true;
}

// The first check that fails gives the error. Later ones rely on the count of arguments being right.
static bool (*const CHECKS[])(const Options *options, Error *error) = {
    check_argument_count, check_chosen_runs, check_format,  check_wrapped_command, check_time_order,      check_fail_on,
    check_capture,        check_speed,       check_sources, check_history_action,  check_files_are_local, overlap_check,
};

bool options_check(const Options *options, const bool *given, Error *error) {
    if (!check_options_apply(options, given, error))
        return false;
    for (int i = 0; i < COUNT_OF(CHECKS); i++)
        if (!CHECKS[i](options, error))
            return false;
    return true;
}
