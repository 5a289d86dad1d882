// Every option, and the functions that store the simpler ones. To add an option, add a row to OPTIONS, a field to
// Options, and a function that checks the value and stores it there.
#include "cli/options.h"

#include "base/mem.h"
#include "hook_options.h"
#include "model/inventory.h"
#include "option_values.h"
#include "source_option.h"

#include <string.h>

#define SLOWEST_SPEED 0.01
#define FASTEST_SPEED 1e6
#define HIGHEST_PRICE_USD 1e6
#define HIGHEST_STATED_FIGURE 1e24
#define SHORTEST_MXU_INTERVAL_MS 100

// Each of these macros defines set_NAME, which reads one kind of value into a field of the options.
#define SETTER(name) static bool set_##name(Options *options, const char *value, Error *error)
#define FLAG_SETTER(name, field)                                                                                       \
    SETTER(name) {                                                                                                     \
        return option_read_flag(value, &options->field, error);                                                        \
    }
#define TEXT_SETTER(name, field)                                                                                       \
    SETTER(name) {                                                                                                     \
        return read_text(value, &options->field, error);                                                               \
    }
#define COUNT_SETTER(name)                                                                                             \
    SETTER(name) {                                                                                                     \
        return option_read_count(value, &options->name, error);                                                        \
    }
#define DURATION_SETTER(name, least_ms)                                                                                \
    SETTER(name) {                                                                                                     \
        return option_read_duration(value, least_ms, &options->name##_ms, error);                                      \
    }
#define MOMENT_SETTER(name)                                                                                            \
    SETTER(name) {                                                                                                     \
        return option_read_moment(value, &options->name, error);                                                       \
    }
#define STATED_SETTER(name, example)                                                                                   \
    SETTER(name) {                                                                                                     \
        return read_stated_figure(value, example, &options->settings.stated.name, error);                              \
    }

static bool read_text(const char *value, const char **text, Error *error) {
    if (*value == '\0')
        return FAIL(error, "the value is empty");
    *text = value;
    return true;
}

// Reads a figure of the job that the user states because its log does not.
static bool read_stated_figure(const char *value, const char *example, Value *figure, Error *error) {
    double number;
    if (!text_to_number(value, &number) || number < 1 || number >= HIGHEST_STATED_FIGURE)
        return FAIL(error, "\"%.80s\" is not a number from 1 up, such as %s", value, example);
    *figure = value_of(round(number));
    return true;
}

FLAG_SETTER(help, help)
FLAG_SETTER(version, version)
FLAG_SETTER(licenses, licenses)
FLAG_SETTER(ascii, ascii)
FLAG_SETTER(no_color, no_color)
FLAG_SETTER(no_history, no_history)
FLAG_SETTER(yes, yes)
FLAG_SETTER(busy, busy)
FLAG_SETTER(dry_run, dry_run)
FLAG_SETTER(pod, sources.pod)
FLAG_SETTER(sudo, sources.remote.sudo)
TEXT_SETTER(record, record)
TEXT_SETTER(theme, theme)
TEXT_SETTER(sort, sort)
TEXT_SETTER(kube, sources.remote.kube)
TEXT_SETTER(listen, listen)

SETTER(run) {
    if (options->run_count == COUNT_OF(options->runs))
        return FAIL(error, "it can be given at most twice");
    return read_text(value, &options->runs[options->run_count++], error);
}

SETTER(run_name) {
    if (strlen(value) >= RUN_NAME_SIZE)
        return FAIL(error, "a run's name has at most %d bytes", RUN_NAME_SIZE - 1);
    return read_text(value, &options->run_name, error);
}

TEXT_SETTER(sysroot, sources.sysroot)
COUNT_SETTER(count)
COUNT_SETTER(chips)
DURATION_SETTER(duration, 1)
DURATION_SETTER(interval, 10)
DURATION_SETTER(timeout, 0)
MOMENT_SETTER(at)
MOMENT_SETTER(from)
MOMENT_SETTER(to)
MOMENT_SETTER(split)
STATED_SETTER(tokens_per_step, "524288")
STATED_SETTER(flops_per_step, "2.5e16")
STATED_SETTER(total_steps, "100000")

static bool set_keep(Options *options, const char *value, Error *error) {
    return option_read_duration_with_unit(value, SECOND_MS, &options->keep_ms, error);
}

static bool set_format(Options *options, const char *value, Error *error) {
    // The first name is that of FORMAT_NONE, which cannot be asked for.
    int index;
    if (!option_read_word(value, FORMAT_NAMES + 1, FORMAT_COUNT - 1, &index, error))
        return false;
    options->format = (Format)(index + 1);
    return true;
}

static bool set_pid(Options *options, const char *value, Error *error) {
    if (!option_read_count(value, &options->pid, error) || options->pid > INT32_MAX)
        return FAIL(error, "\"%.80s\" is not a process id", value);
    return true;
}

static bool set_worker(Options *options, const char *value, Error *error) {
    int64_t number;
    if (!text_to_integer(value, &number) || number < 0 || number >= HOST_LIMIT)
        return FAIL(error, "\"%.80s\" is not a worker's number, such as 0", value);
    options->worker = value_of((double)number);
    return true;
}

static bool set_once(Options *options, const char *value, Error *error) {
    (void)value;
    return set_count(options, "1", error);
}

static bool set_demo(Options *options, const char *value, Error *error) {
    const char *scenario = value ? value : "healthy";
    if (!text_equal(scenario, "list") && !demo_exists(scenario))
        return FAIL(error, "there is no scenario \"%.80s\"; --demo=list names them%s", scenario,
                    strchr(scenario, ':') ? ", and all but \"shared\" take a number of workers from 2 to 256" : "");
    options->sources.demo = scenario;
    return true;
}

static bool set_log(Options *options, const char *value, Error *error) {
    SourceOptions *sources = &options->sources;
    sources->log_off = text_equal(value, "off");
    sources->log = sources->log_off ? NULL : value;
    return sources->log_off || sampler_check_log(value, error);
}

static bool set_log_format(Options *options, const char *value, Error *error) {
    return read_text(value, APPEND(options->log_formats, options->log_format_count), error);
}

static bool set_selector(Options *options, const char *value, Error *error) {
    options->sources.selector = value;
    return sampler_check_selector(value, error);
}

static bool set_mxu_interval(Options *options, const char *value, Error *error) {
    if (!text_equal(value, "off"))
        return option_read_duration(value, SHORTEST_MXU_INTERVAL_MS, &options->sources.mxu_interval_ms, error);
    options->sources.mxu_interval_ms = MXU_INTERVAL_OFF;
    return true;
}

static bool set_hosts(Options *options, const char *value, Error *error) {
    return hostlist_add(&options->sources.hosts, value, error);
}

static bool set_ssh(Options *options, const char *value, Error *error) {
    return workers_add_ssh(&options->sources.remote.ssh, value, error);
}

// Such a name goes into URLs and commands. Errors do not repeat it, as it may be anything.
static bool read_cloud_name(const char *value, const char *example, const char **name, Error *error) {
    *name = value;
    return inventory_is_plain_name(value) || FAIL(error, "this is not a name such as %s", example);
}

static bool set_tpu(Options *options, const char *value, Error *error) {
    const char *name = text_starts(value, COMPUTE_PREFIX) ? value + strlen(COMPUTE_PREFIX) : value;
    options->sources.remote.tpu = value;
    return read_cloud_name(name, "my-pod", &name, error);
}

static bool set_zone(Options *options, const char *value, Error *error) {
    return read_cloud_name(value, "us-east5-b", &options->sources.remote.zone, error);
}

static bool set_project(Options *options, const char *value, Error *error) {
    return read_cloud_name(value, "my-project", &options->sources.remote.project, error);
}

static bool choose_reach(Options *options, Reach reach, Error *error) {
    Reach before = options->sources.remote.reach;
    options->sources.remote.reach = reach;
    return before == REACH_USUAL || before == reach ||
           FAIL(error, "give only one of --internal-ip and --tunnel-through-iap");
}

static bool set_internal_ip(Options *options, const char *value, Error *error) {
    (void)value;
    return choose_reach(options, REACH_INTERNAL, error);
}

static bool set_tunnel_through_iap(Options *options, const char *value, Error *error) {
    (void)value;
    return choose_reach(options, REACH_IAP, error);
}

static bool set_namespace(Options *options, const char *value, Error *error) {
    options->sources.remote.kube_namespace = value;
    return workers_is_kube_name(value) || FAIL(error, "this is not a name such as default");
}

// A speed may end in x, as in "10x".
static bool set_speed(Options *options, const char *value, Error *error) {
    int length = (int)strlen(value);
    if (text_ends(value, "x"))
        length--;
    bool is_number = text_to_number(text_short("%.*s", length, value).text, &options->speed);
    if (!is_number || options->speed < SLOWEST_SPEED || options->speed > FASTEST_SPEED)
        return FAIL(error, "\"%.80s\" is not a speed from 0.01 to 1000000", value);
    return true;
}

// The command line replaces the config file's list, and does not add to it.
static bool set_ignore(Options *options, const char *value, Error *error) {
    if (options->ignored_by_config && !options->reading_config)
        options->settings.ignored = 0;
    options->ignored_by_config = options->reading_config;
    return option_read_findings(value, &options->settings.ignored, error);
}

static bool set_fail_on(Options *options, const char *value, Error *error) {
    return option_read_findings(value, &options->fail_on, error);
}

static bool set_graph(Options *options, const char *value, Error *error) {
    static const char *const STYLES[] = {"block", "braille"};
    int index;
    options->braille = text_equal(value, "braille");
    return option_read_word(value, STYLES, COUNT_OF(STYLES), &index, error);
}

static bool set_mouse(Options *options, const char *value, Error *error) {
    bool wanted;
    if (!option_read_flag(value, &wanted, error))
        return false;
    options->no_mouse = !wanted;
    return true;
}

static bool set_date_order(Options *options, const char *value, Error *error) {
    static const char *const ORDERS[] = {"dmy", "mdy"};
    int index;
    options->date_order = text_equal(value, "dmy") ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    return option_read_word(value, ORDERS, COUNT_OF(ORDERS), &index, error);
}

static bool set_price(Options *options, const char *value, Error *error) {
    const char *digits = *value == '$' ? value + 1 : value;
    double price;
    if (!text_to_number(digits, &price) || price < 0 || price > HIGHEST_PRICE_USD)
        return FAIL(error, "\"%.80s\" is not a price in dollars, such as 2.70", value);
    options->settings.price_usd = price;
    return true;
}

static bool set_accelerator(Options *options, const char *value, Error *error) {
    options->settings.accelerator = generation_by_name(value);
    options->settings.slice_devices = generation_devices_in(value);
    if (!options->settings.accelerator)
        return FAIL(error, "\"%.80s\" is none of " GENERATION_NAMES, value);
    return true;
}

// These are the sets of commands that take an option.
_Static_assert(COMMAND_COUNT < 32, "OptionInfo.commands has one bit for each command");
#define FOR(command) (1U << COMMAND_##command)
#define FOR_ALL ((1U << COMMAND_COUNT) - 1)
#define FOR_LIVE_RUNS (FOR(WATCH) | FOR(HISTORY) | FOR(RECORD) | FOR(SERVE))
#define FOR_POLLING (FOR_LIVE_RUNS | FOR(METRICS) | FOR(DOCTOR))
#define FOR_SNAPSHOTS (FOR_LIVE_RUNS | FOR(REPLAY))
#define FOR_STORED_RUNS (FOR(REPLAY) | FOR(REPORT) | FOR(COMPARE))
#define FOR_REMOTE (FOR_LIVE_RUNS | FOR(DOCTOR) | FOR_ONE_JOB)
#define FOR_ONE_JOB (FOR(STACKS) | FOR(PROFILE))

const OptionInfo OPTIONS[] = {
    {.name = "format",
     .letter = 'f',
     .value = "FORMAT",
     .help = "Print text, line, json, csv or prometheus instead of showing the dashboard. A report can also be html",
     .completions = "text line json csv prometheus html",
     .commands = FOR_ALL,
     .apply = set_format},
    {.name = "once",
     .help = "Print one snapshot and stop",
     .commands = FOR_POLLING | FOR(REPLAY) | FOR(LIST),
     .apply = set_once},
    {.name = "count",
     .letter = 'n',
     .value = "N",
     .help = "Stop after N snapshots",
     .commands = FOR_SNAPSHOTS,
     .apply = set_count},
    {.name = "duration",
     .value = "D",
     .help = "Stop after this long",
     .commands = FOR_SNAPSHOTS | FOR_ONE_JOB,
     .apply = set_duration},
    {.name = "interval",
     .letter = 'i',
     .value = "D",
     .help = "Time between snapshots (default 1s)",
     .in_config = true,
     .commands = FOR_SNAPSHOTS | FOR(WORKER),
     .apply = set_interval},
    {.name = "demo",
     .value = "[=SCENARIO]",
     .help = "Show a simulated TPU. --demo=list names the scenarios",
     .completions = "SCENARIO",
     .commands = FOR_POLLING | FOR(LIST),
     .apply = set_demo},
    {.name = "source",
     .value = "KIND=ADDRESS",
     .help = "Read from this address. KIND is runtime, agent, scrape, server, promql, cloud or profiler. KIND=off "
             "turns that kind off (repeatable)",
     .completions = "runtime= agent= scrape= server= promql= cloud= profiler=",
     .in_config = true,
     .commands = FOR_POLLING | FOR(PROFILE) | FOR(WORKER),
     .apply = source_option_apply},
    {.name = "log",
     .value = "FILE|off",
     .help = "Read the job's output from FILE, if tputop cannot find it. With off, read no job's output",
     .completions = "FILE",
     .in_config = true,
     .commands = FOR_LIVE_RUNS | FOR(DOCTOR) | FOR(WORKER),
     .apply = set_log},
    {.name = "log-format",
     .value = "FILE",
     .help = "Your own format for a job's output, which is tried first; repeatable",
     .completions = "FILE",
     .in_config = true,
     .commands = FOR_LIVE_RUNS | FOR_STORED_RUNS | FOR(RUNS) | FOR(DOCTOR) | FOR(FORMATS) | FOR(WORKER),
     .apply = set_log_format},
    {.name = "selector",
     .value = "LABELS",
     .help = "Label matchers for promql and cloud, such as job=\"tpu\"",
     .in_config = true,
     .commands = FOR_POLLING,
     .apply = set_selector},
    {.name = "mxu-interval",
     .value = "D|off",
     .help = "How often to ask the host's agent for MXU (default 5s, which is the safe pace)",
     .completions = "off",
     .in_config = true,
     .commands = FOR_POLLING | FOR(WORKER),
     .apply = set_mxu_interval},
    {.name = "sysroot",
     .value = "DIR",
     .help = "Read sys/, proc/ and tmp/ under DIR",
     .completions = "DIR",
     .in_config = true,
     .commands = FOR_POLLING | FOR(WAIT) | FOR_ONE_JOB,
     .apply = set_sysroot},
    {.name = "pod", .help = "Watch every worker of this slice", .commands = FOR_POLLING, .apply = set_pod},
    {.name = "hosts",
     .value = "A,B|@FILE",
     .help = "Watch the named hosts",
     .commands = FOR_POLLING,
     .apply = set_hosts},
    {.name = "ssh",
     .value = "A,B|@FILE",
     .help = "Watch these workers and their jobs through your ssh. Nothing need be installed on them",
     .commands = FOR_REMOTE,
     .apply = set_ssh},
    {.name = "tpu",
     .value = "NAME",
     .help = "The same for a Cloud TPU, a multislice or a Compute Engine slice, with gcloud's login",
     .commands = FOR_REMOTE,
     .apply = set_tpu},
    {.name = "zone",
     .value = "ZONE",
     .help = "The zone for --tpu or list (default any)",
     .commands = FOR_REMOTE | FOR(LIST),
     .apply = set_zone},
    {.name = "project",
     .value = "PROJECT",
     .help = "The project for --tpu or list (default gcloud's)",
     .commands = FOR_REMOTE | FOR(LIST),
     .apply = set_project},
    {.name = "internal-ip",
     .help = "Log in to a Cloud TPU by its internal addresses",
     .commands = FOR_REMOTE | FOR(LIST),
     .apply = set_internal_ip},
    {.name = "tunnel-through-iap",
     .help = "Log in to a Cloud TPU through Identity-Aware Proxy",
     .commands = FOR_REMOTE | FOR(LIST),
     .apply = set_tunnel_through_iap},
    {.name = "kube",
     .value = "NAME|SELECTOR",
     .help = "Watch a JobSet, an xpk workload or a LeaderWorkerSet through your kubectl",
     .commands = FOR_REMOTE,
     .apply = set_kube},
    {.name = "namespace",
     .value = "NS",
     .help = "The namespace for --kube (default kubectl's)",
     .commands = FOR_REMOTE,
     .apply = set_namespace},
    {.name = "busy",
     .help = "Have list log in to each running TPU, and show what it does",
     .commands = FOR(LIST),
     .apply = set_busy},
    {.name = "sudo",
     .help = "Run under sudo on the workers, to see other users' jobs",
     .commands = FOR_REMOTE | FOR(LIST),
     .apply = set_sudo},
    {.name = "record",
     .value = "FILE",
     .help = "Also record to FILE, compressed if its name ends in .zst",
     .completions = "FILE",
     .commands = FOR(WATCH) | FOR(SERVE),
     .apply = set_record},
    {.name = "name",
     .value = "NAME",
     .help = "Name the run. Attempts with one name are one run",
     .commands = FOR(RECORD),
     .apply = set_run_name},
    {.name = "keep",
     .value = "D",
     .help = "How much history to keep, with a unit (default 7d)",
     .in_config = true,
     .commands = FOR(HISTORY),
     .apply = set_keep},
    {.name = "no-history",
     .help = "Do not start from the history, even if there is one",
     .in_config = true,
     .commands = (FOR_POLLING | FOR(WAIT) | FOR(WORKER)) & ~FOR(HISTORY),
     .apply = set_no_history},
    {.name = "speed",
     .value = "X",
     .help = "Speed of a replay or of the demo",
     .commands = FOR_SNAPSHOTS,
     .apply = set_speed},
    {.name = "at", .value = "T", .help = "Start a replay at this time", .commands = FOR(REPLAY), .apply = set_at},
    {.name = "from",
     .value = "T",
     .help = "Report, compare or convert from this time",
     .commands = FOR_STORED_RUNS,
     .apply = set_from},
    {.name = "to",
     .value = "T",
     .help = "Report, compare or convert up to this time",
     .commands = FOR_STORED_RUNS,
     .apply = set_to},
    {.name = "split",
     .value = "T",
     .help = "Compare before and after this time of one recording",
     .commands = FOR(COMPARE),
     .apply = set_split},
    {.name = "run",
     .value = "NAME|NUMBER",
     .help = "Open one row of tputop runs. Give it twice to compare two",
     .commands = FOR_STORED_RUNS,
     .apply = set_run},
    {.name = "sort",
     .value = "KEY",
     .help = "Sort the runs by a column or a setting, the best first",
     .completions = "number name start outcome attempts steps loss best step-time mfu goodput time cost",
     .commands = FOR(RUNS),
     .apply = set_sort},
    {.name = "fail-on",
     .value = "ID",
     .help = "Exit with status 3 if the report has this finding (repeatable)",
     .completions = "FINDING",
     .commands = FOR(REPORT),
     .apply = set_fail_on},
    {.name = "date-order",
     .value = "dmy|mdy",
     .help = "How a log writes dates such as 03/04/2026",
     .completions = "dmy mdy",
     .in_config = true,
     .commands = FOR_STORED_RUNS | FOR(RUNS),
     .apply = set_date_order},
    {.name = "ignore",
     .value = "ID",
     .help = "Do not raise this finding (repeatable)",
     .completions = "FINDING",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_ignore},
    {.name = "theme",
     .value = "NAME|FILE",
     .help = "A built-in theme, or one of btop's",
     .completions = "THEME",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_theme},
    {.name = "graph",
     .value = "block|braille",
     .help = "The characters that graphs are drawn with",
     .completions = "block braille",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_graph},
    {.name = "ascii", .help = "Draw with ASCII only", .in_config = true, .commands = FOR_ALL, .apply = set_ascii},
    {.name = "mouse",
     .value = "on|off",
     .help = "With off, the terminal keeps the mouse, so that you can select text",
     .completions = "on off",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_mouse},
    {.name = "no-color",
     .help = "Draw without colour, as NO_COLOR does",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_no_color},
    {.name = "price",
     .value = "USD",
     .help = "The price of a chip-hour, in place of the list price",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_price},
    {.name = "accelerator",
     .value = "NAME",
     .help = "The TPU generation, if tputop cannot detect it",
     .completions = "v2 v3 v4 v5e v5p v6e 7x 8t 8i",
     .in_config = true,
     .commands = FOR_ALL,
     .apply = set_accelerator},
    {.name = "tokens-per-step",
     .value = "N",
     .help = "Tokens in one step of the whole job, if its log does not say",
     .commands = FOR_ALL,
     .apply = set_tokens_per_step},
    {.name = "flops-per-step",
     .value = "N",
     .help = "FLOPs in one step of the whole job, to work out its MFU",
     .commands = FOR_ALL,
     .apply = set_flops_per_step},
    {.name = "total-steps",
     .value = "N",
     .help = "The step at which the job ends, to work out the time left",
     .commands = FOR_ALL,
     .apply = set_total_steps},
    {.name = "on-finding",
     .value = "ID[:D]=COMMAND",
     .help = "Run a shell command once, when the finding has lasted for D (repeatable)",
     .completions = "FINDING",
     .commands = FOR_SNAPSHOTS,
     .apply = hook_options_add_command},
    {.name = "webhook",
     .value = "URL|@FILE",
     .help = "Post each finding once to Slack, Google Chat, Discord or ntfy, or as JSON (default $TPUTOP_WEBHOOK)",
     .commands = FOR_SNAPSHOTS,
     .apply = hook_options_add_webhooks},
    {.name = "listen",
     .value = "ADDRESS:PORT",
     .help = "Where serve listens (default 127.0.0.1:9432)",
     .commands = FOR(SERVE),
     .apply = set_listen},
    {.name = "chips",
     .value = "N",
     .help = "How many free chips to wait for (default all)",
     .commands = FOR(WAIT),
     .apply = set_chips},
    {.name = "timeout",
     .value = "D",
     .help = "Give up waiting for chips after D, with exit status 124. With 0, look only once",
     .commands = FOR(WAIT),
     .apply = set_timeout},
    {.name = "pid",
     .value = "PID",
     .help = "The job for profile or stacks, if several run",
     .commands = FOR_ONE_JOB,
     .apply = set_pid},
    {.name = "worker",
     .value = "N",
     .help = "The one remote worker for profile or stacks",
     .commands = FOR_ONE_JOB,
     .apply = set_worker},
    {.name = "dry-run",
     .help = "Say what a capture would trace, cost and risk, and make none",
     .commands = FOR(PROFILE),
     .apply = set_dry_run},
    {.name = "yes",
     .help = "Capture a profile without asking, or let a shorter --keep delete history",
     .commands = FOR(PROFILE) | FOR(HISTORY),
     .apply = set_yes},
    {.name = "licenses",
     .help = "Show the licences of tputop and of the libraries built into it",
     .commands = FOR_ALL,
     .apply = set_licenses},
    {.name = "help", .letter = 'h', .help = "Show this help", .commands = FOR_ALL, .apply = set_help},
    {.name = "version", .letter = 'V', .help = "Show the version", .commands = FOR_ALL, .apply = set_version},
};
const int OPTION_COUNT = COUNT_OF(OPTIONS);
