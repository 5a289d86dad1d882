// Every command and option, and what each option does with its value.
#include "cli/options.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"
#include "live/webhook_body.h"
#include "record/codec.h"
#include "source/capture.h"

#include <string.h>

#define BIT(name) (1U << (name))
#define STREAM_FORMATS                                                                                                 \
    (BIT(FORMAT_TEXT) | BIT(FORMAT_LINE) | BIT(FORMAT_JSON) | BIT(FORMAT_CSV) | BIT(FORMAT_PROMETHEUS))
#define TEXT_OR_JSON (BIT(FORMAT_TEXT) | BIT(FORMAT_JSON))

_Static_assert(COMMAND_COUNT < 32, "OptionInfo.commands has a bit a command");
#define ANY (BIT(COMMAND_COUNT) - 1)
#define LIVE (BIT(COMMAND_WATCH) | BIT(COMMAND_HISTORY) | BIT(COMMAND_RECORD) | BIT(COMMAND_SERVE))
#define POLLING (LIVE | BIT(COMMAND_METRICS) | BIT(COMMAND_DOCTOR))
#define READING (BIT(COMMAND_REPLAY) | BIT(COMMAND_REPORT) | BIT(COMMAND_COMPARE))
#define LOOKING_IN (BIT(COMMAND_STACKS) | BIT(COMMAND_PROFILE))
#define TIMED (LIVE | BIT(COMMAND_REPLAY))

const CommandInfo COMMANDS[COMMAND_COUNT] = {
    [COMMAND_WATCH] = {"", "", "Show the live dashboard, or print snapshots", 0, 0, STREAM_FORMATS},
    [COMMAND_RECORD] = {"record", "FILE [-- COMMAND ...]",
                        "Record with no screen, or while a command runs; - is standard output", 1, 1, STREAM_FORMATS},
    [COMMAND_REPLAY] = {"replay", "[FILE]", "Replay a recording, a CSV log or the history; --format converts it", 0, 1,
                        STREAM_FORMATS},
    [COMMAND_REPORT] = {"report", "[FILE]", "Say what happened in it, as text, json or html", 0, 1,
                        TEXT_OR_JSON | BIT(FORMAT_HTML)},
    [COMMAND_COMPARE] = {"compare", "BEFORE AFTER", "Say whether a change helped: two runs, two traces, or --split", 2,
                         2, TEXT_OR_JSON},
    [COMMAND_METRICS] = {"metrics", "[NAME ...]", "List the sources' raw metrics, or print some", 0, 256, TEXT_OR_JSON},
    [COMMAND_DOCTOR] = {"doctor", "", "Say what this machine lacks, and the cure", 0, 0, BIT(FORMAT_TEXT)},
    [COMMAND_SERVE] = {"serve", "", "Serve Prometheus metrics at /metrics", 0, 0, BIT(FORMAT_PROMETHEUS)},
    [COMMAND_WAIT] = {"wait", "",
                      "Wait until chips are free, and print them for TPU_VISIBLE_CHIPS. It reserves nothing", 0, 0,
                      BIT(FORMAT_TEXT)},
    [COMMAND_HISTORY] = {"history", "start|stop|status|run",
                         "Keep this host's history, for the dashboard, replay and report; run stays in the foreground",
                         0, 1, TEXT_OR_JSON},
    [COMMAND_PROFILE] = {"profile", "[PATH]",
                         "Say where the time went in an XProf trace, or the newest under a folder; with no path, "
                         "capture one from the running job",
                         0, 1, TEXT_OR_JSON},
    [COMMAND_STACKS] = {"stacks", "", "Say where the job's Python spends its time, through py-spy", 0, 0, TEXT_OR_JSON},
};

static bool read_duration(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error) {
    if (!units_parse_duration(value, duration_ms))
        return FAIL(error, "\"%.80s\" is not a duration such as 500ms, 5s, 10m, 2h or 7d", value);
    return *duration_ms >= least_ms || FAIL(error, "\"%.80s\" is too short; the least is %dms", value, (int)least_ms);
}

// A flag has no value on the command line, and needs one in the config file.
static bool read_flag(const char *value, bool *flag, Error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value ? value : "true", words[i]) == 0) {
            *flag = i % 2;
            return true;
        }
    return FAIL(error, "\"%.80s\" is not true or false", value);
}

static bool read_word(const char *value, const char *const *words, int count, int *index, Error *error) {
    *index = *value ? text_find(words, count, value) : -1;
    if (*index >= 0)
        return true;
    error_set(error, "\"%.80s\" is none of", value);
    for (int i = 0; i < count; i++)
        TEXT_APPEND(error->text, "%s %s", i ? "," : "", words[i]);
    return false;
}

#define SETTER(name) static bool set_##name(Options *options, const char *value, Error *error)
#define FLAG_SETTER(name, field)                                                                                       \
    SETTER(name) {                                                                                                     \
        return read_flag(value, &options->field, error);                                                               \
    }
#define TEXT_SETTER(name, field)                                                                                       \
    SETTER(name) {                                                                                                     \
        options->field = value;                                                                                        \
        return *value || FAIL(error, "the value is empty");                                                            \
    }
#define DURATION_SETTER(name, least_ms)                                                                                \
    SETTER(name) {                                                                                                     \
        return read_duration(value, least_ms, &options->name##_ms, error);                                             \
    }
#define MOMENT_SETTER(name)                                                                                            \
    SETTER(name) {                                                                                                     \
        return moment_parse(value, &options->name) ||                                                                  \
               FAIL(error, "\"%.80s\" is not a time such as 10m, -8h, 03:00 or \"2026-12-24 22:00\"", value);          \
    }

FLAG_SETTER(help, help)
FLAG_SETTER(version, version)
FLAG_SETTER(licenses, licenses)
FLAG_SETTER(ascii, ascii)
FLAG_SETTER(no_color, no_color)
FLAG_SETTER(no_history, no_history)
FLAG_SETTER(yes, yes)
FLAG_SETTER(pod, sources.pod)
TEXT_SETTER(record, record)
TEXT_SETTER(theme, theme)
TEXT_SETTER(listen, listen)
TEXT_SETTER(sysroot, sources.sysroot)
DURATION_SETTER(duration, 1)
DURATION_SETTER(interval, 10)
DURATION_SETTER(timeout, 0)
MOMENT_SETTER(at)
MOMENT_SETTER(from)
MOMENT_SETTER(to)
MOMENT_SETTER(split)

// Read as seconds, a number that was meant as days or minutes would delete a history, or stop a TPU too soon.
static bool read_duration_with_unit(const char *value, int64_t least_ms, int64_t *duration_ms, Error *error) {
    double number;
    if (text_to_number(text_trim(text_short("%s", value).text), &number) && number > 0)
        return FAIL(error, "\"%.20s\" needs a unit: d for days, h for hours, m for minutes or s for seconds", value);
    return read_duration(value, least_ms, duration_ms, error);
}

SETTER(keep) {
    return read_duration_with_unit(value, 1000, &options->keep_ms, error);
}

SETTER(format) {
    int index;
    bool ok = read_word(value, FORMAT_NAMES + 1, FORMAT_COUNT - 1, &index, error);
    options->format = (Format)(index + 1);
    return ok;
}

static bool read_count(const char *value, int64_t *count, Error *error) {
    return (text_to_integer(value, count) && *count > 0) ||
           FAIL(error, "\"%.80s\" is not a whole number above 0", value);
}

SETTER(count) {
    return read_count(value, &options->count, error);
}

SETTER(chips) {
    return read_count(value, &options->chips, error);
}

SETTER(pid) {
    return (read_count(value, &options->pid, error) && options->pid <= INT32_MAX) ||
           FAIL(error, "\"%.80s\" is not a process id", value);
}

SETTER(once) {
    (void)value;
    return set_count(options, "1", error);
}

SETTER(demo) {
    options->sources.demo = value ? value : "healthy";
    return text_equal(options->sources.demo, "list") || demo_exists(options->sources.demo) ||
           FAIL(error, "there is no scenario \"%.80s\"; --demo=list names them", value);
}

// The command line replaces what the config file chose for a kind.
static void forget_config_choices(Options *options, SourceKind kind) {
    SourceOptions *sources = &options->sources;
    int kept = 0;
    for (int i = 0; i < sources->choice_count; i++)
        if (sources->choices[i].kind != kind)
            sources->choices[kept++] = sources->choices[i];
    sources->choice_count = kept;
    sources->off[kind] = false;
    options->config_kinds &= ~BIT(kind);
}

// The error of a check repeats the address, which must not be done with a password or a token.
static bool refuse_address(const char *address, const char *kind, Error *error) {
    if (options_may_be_secret(address))
        error_set(error, "the %s address is not valid; it may hold a secret, so it is not repeated", kind);
    return false;
}

SETTER(source) {
    SourceOptions *sources = &options->sources;
    int length = (int)strcspn(value, "=:/@"), index;
    if (value[length] != '=')
        return FAIL(error, "write KIND=ADDRESS or KIND=off, such as runtime=localhost:8431");
    // A profiler is named as a source is, but no sampler calls it.
    const char *kinds[SOURCE_SERVER + 1] = {[SOURCE_SERVER] = "profiler"};
    memcpy(kinds, SOURCE_KINDS + 1, SOURCE_SERVER * sizeof *kinds);
    if (!read_word(text_trim(text_short("%.*s", length, value).text), kinds, COUNT_OF(kinds), &index, error))
        return false;
    const char *address = value + length + 1 + strspn(value + length + 1, " \t");
    if (options_may_be_secret(address))
        address = options_hide(options, address);
    if (index == SOURCE_SERVER) {
        sources->profiler = address;
        return capture_check_address(address, error) || refuse_address(address, kinds[index], error);
    }
    SourceKind kind = (SourceKind)(index + 1);
    bool off = text_equal(address, "off");
    if ((!options->reading_config && options->config_kinds & BIT(kind)) || (off && kind != SOURCE_SCRAPE))
        forget_config_choices(options, kind);
    options->config_kinds |= options->reading_config ? BIT(kind) : 0;
    sources->off[kind] |= off;
    if (off)
        return true;
    if (sources->choice_count == SOURCE_CHOICE_LIMIT)
        return FAIL(error, "more than the limit of %d sources", SOURCE_CHOICE_LIMIT);
    sources->choices[sources->choice_count++] = (SourceChoice){kind, address};
    return sampler_check_choice(kind, address, error) || refuse_address(address, kinds[index], error);
}

SETTER(log) {
    SourceOptions *sources = &options->sources;
    sources->log_off = text_equal(value, "off");
    sources->log = sources->log_off ? NULL : value;
    return sources->log_off || sampler_check_log(value, error);
}

SETTER(selector) {
    options->sources.selector = value;
    return sampler_check_selector(value, error);
}

SETTER(mxu_interval) {
    options->sources.mxu_interval_ms = MXU_INTERVAL_OFF;
    return text_equal(value, "off") || read_duration(value, 100, &options->sources.mxu_interval_ms, error);
}

SETTER(hosts) {
    return hostlist_add(&options->sources.hosts, value, error);
}

SETTER(speed) {
    ShortText number = text_short("%.*s", (int)strlen(value) - text_ends(value, "x"), value);
    return (text_to_number(number.text, &options->speed) && options->speed >= 0.01 && options->speed <= 1e6) ||
           FAIL(error, "\"%.80s\" is not a speed from 0.01 to 1000000", value);
}

static bool read_findings(const char *value, FindingSet *ids, Error *error) {
    do {
        int length = (int)strcspn(value, ", "), id;
        if (!read_word(text_short("%.*s", length, value).text, FINDING_IDS, FINDING_COUNT, &id, error))
            return false;
        *ids |= FINDING_BIT(id);
        value += (size_t)length + strspn(value + length, ", ");
    } while (*value);
    return true;
}

SETTER(ignore) {
    if (options->config_ignores && !options->reading_config)
        options->settings.ignored = 0;
    options->config_ignores = options->reading_config;
    return read_findings(value, &options->settings.ignored, error);
}

SETTER(fail_on) {
    return read_findings(value, &options->fail_on, error);
}

SETTER(graph) {
    static const char *const styles[] = {"block", "braille"};
    int index;
    bool ok = read_word(value, styles, COUNT_OF(styles), &index, error);
    options->braille = index == 1;
    return ok;
}

SETTER(mouse) {
    bool wanted = true, ok = read_flag(value, &wanted, error);
    options->no_mouse = !wanted;
    return ok;
}

SETTER(date_order) {
    static const char *const orders[] = {"dmy", "mdy"};
    int index;
    bool ok = read_word(value, orders, COUNT_OF(orders), &index, error);
    options->date_order = index ? DATES_MONTH_FIRST : DATES_DAY_FIRST;
    return ok;
}

SETTER(price) {
    double *price = &options->settings.price_usd;
    return (text_to_number(value + (*value == '$'), price) && *price >= 0 && *price <= 1e6) ||
           FAIL(error, "\"%.80s\" is not a price in dollars, such as 2.70", value);
}

static bool state(Value *stated, const char *value, const char *example, Error *error) {
    double number = NAN;
    bool sound = text_to_number(value, &number) && number >= 1 && number < 1e24;
    *stated = value_of(round(number));
    return sound || FAIL(error, "\"%.80s\" is not a number from 1 up, such as %s", value, example);
}

SETTER(tokens_per_step) {
    return state(&options->settings.stated.tokens_per_step, value, "524288", error);
}

SETTER(flops_per_step) {
    return state(&options->settings.stated.flops_per_step, value, "2.5e16", error);
}

SETTER(total_steps) {
    return state(&options->settings.stated.total_steps, value, "100000", error);
}

SETTER(accelerator) {
    options->settings.accelerator = generation_by_name(value);
    options->settings.slice_devices = generation_devices_in(value);
    return options->settings.accelerator || FAIL(error, "\"%.80s\" is none of " GENERATION_NAMES, value);
}

SETTER(on_finding) {
    int id_length = (int)strcspn(value, ":="), head_length = (int)strcspn(value, "="), id;
    const char *command = value + head_length + (value[head_length] != '\0');
    bool starts_with_id = !memchr(value, ' ', (size_t)id_length);
    if (!starts_with_id || !command[strspn(command, " ")])
        return FAIL(error, "write ID=COMMAND or ID:DURATION=COMMAND");
    if (!read_word(text_short("%.*s", id_length, value).text, FINDING_IDS, FINDING_COUNT, &id, error))
        return false;
    HookChoice *hook = APPEND(options->hooks, options->hook_count);
    *hook = (HookChoice){(FindingId)id, 0, options_hide(options, command)};
    return id_length == head_length ||
           read_duration_with_unit(text_short("%.*s", head_length - id_length - 1, value + id_length + 1).text, 0,
                                   &hook->after_ms, error);
}

// `url` is the options' own.
static bool add_webhook(Options *options, const char *url, Error *error) {
    *APPEND(options->hooks, options->hook_count) = (HookChoice){FINDING_COUNT, 0, url};
    webhook_service(&url);
    // The URL is a secret, so it is not repeated.
    return http_valid_url(url) ||
           FAIL(error, "that is not an http or https URL, alone or after slack+, chat+, discord+, ntfy+ or json+");
}

static bool add_webhook_lines(Options *options, char *text, const char *path, Error *error) {
    int count_before = options->hook_count;
    char *line;
    for (int number = 1; (line = strsep(&text, "\n")); number++) {
        Error cause;
        line = text_trim(line);
        if (*line && *line != '#' && !add_webhook(options, options_copy(options, text_unquote(line)), &cause))
            return FAIL(error, "%s:%d: %s", path, number, cause.text);
    }
    return options->hook_count > count_before || FAIL(error, "%s holds no URL", path);
}

SETTER(webhook) {
    if (*value != '@')
        return add_webhook(options, options_hide(options, value), error);
    const char *path = value + 1;
    if (strstr(path, "://"))
        return FAIL(error, "@ stands before the name of a file, and not before a URL");
    Buf text = {0};
    bool ok = file_read_typed(path, &text, error) && add_webhook_lines(options, buf_string(&text), path, error);
    buf_free(&text);
    return ok;
}

const OptionInfo OPTIONS[] = {
    {"format", "FORMAT", "Print text, line, json, csv or prometheus in place of the dashboard; html for a report",
     "text line json csv prometheus html", 'f', false, ANY, set_format},
    {"once", NULL, "Print one snapshot and stop", NULL, 0, false, POLLING | BIT(COMMAND_REPLAY), set_once},
    {"count", "N", "Stop after N snapshots", NULL, 'n', false, TIMED, set_count},
    {"duration", "D", "Stop after this long", NULL, 0, false, TIMED | LOOKING_IN, set_duration},
    {"interval", "D", "Time between snapshots (default 1s)", NULL, 'i', true, TIMED, set_interval},
    {"demo", "[=SCENARIO]", "Show the simulator; --demo=list names its scenarios", "SCENARIO", 0, false, POLLING,
     set_demo},
    {"source", "KIND=ADDRESS",
     "Name a runtime, agent, scrape, server, promql, cloud or profiler source; KIND=off drops one; repeatable",
     "runtime= agent= scrape= server= promql= cloud= profiler=", 0, true, POLLING | BIT(COMMAND_PROFILE), set_source},
    {"log", "FILE|off", "The job's output, where tputop cannot find it; off reads no job's output", "FILE", 0, true,
     LIVE | BIT(COMMAND_DOCTOR), set_log},
    {"selector", "LABELS", "Label matchers for promql and cloud, such as job=\"tpu\"", NULL, 0, true, POLLING,
     set_selector},
    {"mxu-interval", "D|off", "Override the safe 5s pace of the agent source", "off", 0, true, POLLING,
     set_mxu_interval},
    {"sysroot", "DIR", "Read sys/, proc/ and tmp/ under DIR", "DIR", 0, true, POLLING | BIT(COMMAND_WAIT) | LOOKING_IN,
     set_sysroot},
    {"pod", NULL, "Watch every worker of this slice", NULL, 0, false, POLLING, set_pod},
    {"hosts", "A,B|@FILE", "Watch the named hosts", NULL, 0, false, POLLING, set_hosts},
    {"record", "FILE", "Record while showing or printing; a name in .zst is compressed", "FILE", 0, false,
     BIT(COMMAND_WATCH) | BIT(COMMAND_SERVE), set_record},
    {"keep", "D", "How much history to keep, with a unit (default 7d)", NULL, 0, true, BIT(COMMAND_HISTORY), set_keep},
    {"no-history", NULL, "Start blind, though there is a history", NULL, 0, true,
     (POLLING | BIT(COMMAND_WAIT)) & ~BIT(COMMAND_HISTORY), set_no_history},
    {"speed", "X", "Speed of a replay or of the demo", NULL, 0, false, TIMED, set_speed},
    {"at", "T", "Start a replay at this time", NULL, 0, false, BIT(COMMAND_REPLAY), set_at},
    {"from", "T", "Report, compare or convert from this time", NULL, 0, false, READING, set_from},
    {"to", "T", "Report, compare or convert up to this time", NULL, 0, false, READING, set_to},
    {"split", "T", "Compare before and after this time of one recording", NULL, 0, false, BIT(COMMAND_COMPARE),
     set_split},
    {"fail-on", "ID", "Exit 3 if the report has this finding; repeatable", "FINDING", 0, false, BIT(COMMAND_REPORT),
     set_fail_on},
    {"date-order", "dmy|mdy", "How a CSV log writes dates such as 03/04/2026", "dmy mdy", 0, true, READING,
     set_date_order},
    {"ignore", "ID", "Do not raise this finding; repeatable", "FINDING", 0, true, ANY, set_ignore},
    {"theme", "NAME|FILE", "A built-in theme, or one of btop's", "THEME", 0, true, ANY, set_theme},
    {"graph", "block|braille", "The glyphs of the graphs", "block braille", 0, true, ANY, set_graph},
    {"ascii", NULL, "Draw with ASCII only", NULL, 0, true, ANY, set_ascii},
    {"mouse", "on|off", "off leaves the mouse to the terminal, for selecting text", "on off", 0, true, ANY, set_mouse},
    {"no-color", NULL, "Draw without colour, as NO_COLOR does", NULL, 0, true, ANY, set_no_color},
    {"price", "USD", "The price of a chip-hour, in place of the list price", NULL, 0, true, ANY, set_price},
    {"accelerator", "NAME", "The TPU generation, where it cannot be seen", "v2 v3 v4 v5e v5p v6e 7x 8t 8i", 0, true,
     ANY, set_accelerator},
    {"tokens-per-step", "N", "Tokens in a step of the whole job, where its log does not say", NULL, 0, false, ANY,
     set_tokens_per_step},
    {"flops-per-step", "N", "FLOPs in a step of the whole job, for its MFU", NULL, 0, false, ANY, set_flops_per_step},
    {"total-steps", "N", "The step at which the job ends, for its time left", NULL, 0, false, ANY, set_total_steps},
    {"on-finding", "ID[:D]=COMMAND", "Run a shell command once when a finding has held for D; repeatable", "FINDING", 0,
     false, TIMED, set_on_finding},
    {"webhook", "URL|@FILE",
     "Post each finding once to Slack, Google Chat, Discord or ntfy, or as JSON (default $TPUTOP_WEBHOOK)", NULL, 0,
     false, TIMED, set_webhook},
    {"listen", "ADDRESS:PORT", "Where serve listens (default 127.0.0.1:9432)", NULL, 0, false, BIT(COMMAND_SERVE),
     set_listen},
    {"chips", "N", "How many chips wait waits for (default all)", NULL, 0, false, BIT(COMMAND_WAIT), set_chips},
    {"timeout", "D", "When wait gives up, with exit status 124; 0 looks once", NULL, 0, false, BIT(COMMAND_WAIT),
     set_timeout},
    {"pid", "PID", "The job to look into, where there are several", NULL, 0, false, LOOKING_IN, set_pid},
    {"yes", NULL, "Capture a profile without asking; let a shorter --keep delete history", NULL, 0, false,
     BIT(COMMAND_PROFILE) | BIT(COMMAND_HISTORY), set_yes},
    {"licenses", NULL, "Show the licences of all that this file contains", NULL, 0, false, ANY, set_licenses},
    {"help", NULL, "Show this help", NULL, 'h', false, ANY, set_help},
    {"version", NULL, "Show the version", NULL, 'V', false, ANY, set_version},
};
const int OPTION_COUNT = COUNT_OF(OPTIONS);
