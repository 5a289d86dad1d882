// Works out what a column's name says: its quantity, its unit, and in a wide file its host and device.
#include "csv_log.h"

#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Each list is in order of preference. Names are matched without case, punctuation, units and filler words.
static const char *const NAMES[ROLE_COUNT] = {
    [FIGURE_DUTY] = " dutycycle duty tensorcoredutycycle tensorcoreduty busy utilization utilisation util ",
    [FIGURE_MXU] = (" mxu mxuutilization mxuutilisation mxuutil tensorcoreutilization tensorcoreutilisation "
                    "tensorcoreutil tensorcore tcutil "),
    [FIGURE_BANDWIDTH] = (" hbmbandwidth memorybandwidthutilization hbmbandwidthutilization memorybandwidth "
                          "membandwidth hbmbw membw bandwidth hbmbwutil hbmbwutilization hbmbandwidthutil membwutil "
                          "membwutilization memorybwutil memorybandwidthutil bwutil "),
    [FIGURE_HBM_USED] = (" hbmcapacityusage hbmused hbmusage hbmmemoryusage hbmmemoryused usedhbm memused memoryused "
                         "memoryusage memusage usedmemory hbm mem memory "),
    [FIGURE_HBM_TOTAL] = (" hbmtotal hbmmemorytotal totalhbm hbmcapacity hbmlimit memtotal memorytotal totalmemory "
                          "hbmcapacitytotal "),
    [ROLE_IDLE] = " idle idletime ",
    [ROLE_TIME] = (" ts timestamp epoch unixtime unixtimestamp epochtime unix datetime time walltime wall t elapsed "
                   "elapsedtime relativetimewall relativetimeprocess relativetime "),
    [ROLE_DATE] = " date day ",
    [ROLE_HOST] = (" host hostname nodename node worker workername instance instancename vm vmname machine pod podname "
                   "slice slicename "),
    [ROLE_DEVICE] = " device dev core accelerator accel ",
    [ROLE_CHIP] = " chip ",
    [ROLE_STATE] = " state ",
    [ROLE_PID] = " pid ",
    [ROLE_ACCELERATOR] = " acceleratortype accelerator generation chiptype devicetype devicekind type ",
    [ROLE_SIMULATED] = " simulated ",
    [ROLE_METRIC] = " metric metricname metrictype measurement variable field key tag series name ",
    [ROLE_VALUE] = " value metricvalue val reading ",
    [ROLE_UNIT] = " unit units ",
};
static const char FILLERS[] = " tpu tputop runtime utc iso id index idx number no in ";
// These are fillers too in the name of a device's series.
static const char SERIES_FILLERS[] = " system device dev core chip accel accelerator node container kubernetes io ray ";
// Together, these labels tell hosts apart.
static const char HOST_LABELS[] =
    " host hostname node_name node node_id worker worker_id instance instance_id instance_name ";
// These labels tell hosts apart only if two of their values turn out to have one device at one time.
static const char TENANT_LABELS[] = " pod pod_name exported_pod slice slice_id namespace cluster cluster_name zone ";

enum { WORD_LIMIT = 32, WORD_SIZE = 32 };

typedef struct {
    char items[WORD_LIMIT][WORD_SIZE];
    int count;
} NameWords;

// Besides punctuation, camelCase parts words, and so does the number in chip0. Two letters are too few, as in MiB.
static bool ends_word(unsigned char c, unsigned char next, size_t length) {
    if (!isalnum(next))
        return true;
    bool starts_hump = islower(c) && isupper(next);
    bool starts_number = isalpha(c) && isdigit(next);
    return length > 2 && (starts_hump || starts_number);
}

// The words are in lower case, and cut to fit.
static NameWords split_words(const char *text, const char *end) {
    NameWords words = {0};
    size_t length = 0;
    for (const char *at = text; at < end && words.count < WORD_LIMIT; at++) {
        unsigned char c = (unsigned char)*at;
        if (!isalnum(c))
            continue;
        if (length + 1 < WORD_SIZE)
            words.items[words.count][length++] = (char)tolower(c);
        unsigned char next = at + 1 < end ? (unsigned char)at[1] : 0;
        if (ends_word(c, next, length)) {
            words.count++;
            length = 0;
        }
    }
    return words;
}

// The size of a unit such as "ms" in seconds, or 0.
static double time_unit(const char *word) {
    static const struct {
        const char *word;
        double seconds;
    } UNITS[] = {{"ns", 1e-9},   {"us", 1e-6},      {"ms", 1e-3},          {"s", 1},      {"sec", 1},       {"secs", 1},
                 {"seconds", 1}, {"min", MINUTE_S}, {"minutes", MINUTE_S}, {"h", HOUR_S}, {"hours", HOUR_S}};
    for (int i = 0; i < COUNT_OF(UNITS); i++)
        if (text_equal(UNITS[i].word, word))
            return UNITS[i].seconds;
    return 0;
}

static bool is_filler(const char *word, bool is_series) {
    return words_have(FILLERS, word) || (is_series && words_have(SERIES_FILLERS, word));
}

// Takes a word as a unit, as a filler, or as part of the key.
static void take_word(ColumnName *name, char *word, bool is_series) {
    // memoryUsageBytes is one word once a tool has put it in lower case.
    if (text_ends(word, "usagebytes")) {
        name->bytes = 1;
        word[strlen(word) - strlen("bytes")] = '\0';
    }
    if (text_equal(word, "id") || text_equal(word, "index"))
        name->has_id = true;
    if (words_have(" pct percent percentage perc ", word))
        name->percent = 1;
    else if (words_have(" ratio fraction frac ", word))
        name->percent = 100;
    else if (time_unit(word) > 0)
        name->seconds = time_unit(word);
    else if (numbers_byte_unit(word) > 0)
        name->bytes = numbers_byte_unit(word);
    else if (!is_filler(word, is_series))
        TEXT_APPEND(name->key, "%s", word);
}

// The number that a label's value is or ends in, or -1.
static int64_t last_number(const char *text) {
    double number;
    if (!text_to_number(text, &number))
        number = numbers_at_end(text);
    return number >= 0 && number < DEVICE_NUMBER_LIMIT ? (int64_t)number : -1;
}

void names_take_label(ColumnName *name, const char *key, const char *value) {
    // Only the last part of a key such as "resource.label.instance_id" counts.
    const char *last_dot = strrchr(key, '.');
    if (last_dot)
        key = last_dot + 1;
    if (words_have(" accelerator_id device device_id core core_id index tpuindex ", key))
        name->device = last_number(value);
    else if (words_have(" chip chip_id tpu ", key))
        name->chip = last_number(value);
    else if (words_have(HOST_LABELS, key) && *value)
        TEXT_APPEND(name->host, "%s%s", *name->host ? "/" : "", value);
    else if (words_have(TENANT_LABELS, key) && *value)
        TEXT_APPEND(name->tenant, "%s%s", *name->tenant ? "/" : "", value);
    else if (words_have(" model accelerator accelerator_type tpu_type ", key))
        name->generation = generation_by_name(value);
}

// Reads Prometheus's {key="value", ...}, and returns the value of __name__.
static ShortText take_labels(ColumnName *name, const char *braces) {
    ShortText metric = {""};
    char *copy = mem_strdup(braces);
    char *rest = copy;
    while (rest) {
        char *label = strsep(&rest, ",{}");
        char *equals = strchr(label, '=');
        if (!equals)
            continue;
        *equals = '\0';
        const char *key = text_trim(label);
        const char *value = text_unquote(text_trim(equals + 1));
        if (text_equal(key, "__name__"))
            TEXT_SET(metric.text, value);
        else
            names_take_label(name, key, value);
    }
    free(copy);
    return metric;
}

// Takes the numbers out of "worker1_chip0_duty", "tpu.0.dutyCycle" and "duty 0". The words that it uses are emptied.
static void take_numbers(ColumnName *name, NameWords *words) {
    for (int i = 0; i < words->count; i++) {
        char *word = words->items[i];
        int64_t number;
        if (!text_to_integer(word, &number))
            continue;
        char *before = i > 0 ? words->items[i - 1] : NULL;
        if (before && words_have(" host worker node w slice pod ", before)) {
            TEXT_APPEND(name->host, "%s%s", before, word);
            *before = '\0';
        } else if (text_equal(before, "chip") && name->chip < 0) {
            name->chip = number;
        } else if (name->device < 0) {
            name->device = number;
        } else {
            continue;
        }
        *word = '\0';
    }
}

// W&B writes "RUN - system/tpu.0.dutyCycle", with "/l:HOST" after it where hosts share a run. This takes those two
// as the host, and narrows the text to what lies between them.
static void take_wandb_host(ColumnName *name, const char **start, const char **end) {
    const char *run_end = strstr(*start, " - system");
    const char *label = strstr(*start, "/l:");
    if (run_end) {
        TEXT_FORMAT(name->host, "%.*s", (int)(run_end - *start), *start);
        *start = run_end;
    }
    if (label && label > *start && label < *end) {
        names_take_label(name, "host", label + strlen("/l:"));
        *end = label;
    }
}

// W&B's names leave out the unit: a capacity is in bytes, and its "memoryUsage" is a percentage.
static void add_wandb_unit(ColumnName *name, const char *cell) {
    bool is_from_wandb = name->device >= 0 && strcasestr(cell, "tpu.") && strcasestr(cell, "system");
    if (!is_from_wandb || name->bytes != 0)
        return;
    if (strstr(name->key, "capacity"))
        name->bytes = 1;
    else
        name->percent = 1;
}

static bool has_figure_unit(const ColumnName *name) {
    return name->percent != 0 || name->bytes != 0;
}

// The key for a name that has nothing but fillers, such as "tpu" or W&B's "_runtime".
static const char *key_of_fillers(const char *cell) {
    if (strcasestr(cell, "tpu"))
        return "device";
    return strcasestr(cell, "runtime") ? "relativetime" : "";
}

ColumnName names_read(const char *cell, bool is_series) {
    ColumnName name = {.key = " ", .percent = strchr(cell, '%') ? 1 : 0, .chip = -1, .device = -1};
    const char *start = cell;
    const char *end = cell + strcspn(cell, "{");
    ShortText metric = *end ? take_labels(&name, end) : (ShortText){""};
    take_wandb_host(&name, &start, &end);
    if (*metric.text) {
        start = metric.text;
        end = start + strlen(start);
    }
    NameWords words = split_words(start, end);
    take_numbers(&name, &words);
    if (name.device < 0) {
        name.whole_chip = name.chip >= 0;
        name.device = name.chip;
        name.chip = -1;
    }
    for (int i = 0; i < words.count; i++)
        if (*words.items[i])
            take_word(&name, words.items[i], is_series || name.device >= 0);
    add_wandb_unit(&name, cell);
    bool has_only_fillers = text_equal(name.key, " ") && name.device < 0 && !has_figure_unit(&name);
    if (has_only_fillers)
        TEXT_APPEND(name.key, "%s", key_of_fillers(cell));
    TEXT_APPEND(name.key, " ");
    return name;
}

// The unit that a name has for a role, 0 for none, or -1 where the name rules the role out.
static double scale_for(int role, const ColumnName *name) {
    const double ruled_out = -1;
    if (role_is_bytes(role))
        return name->seconds != 0 || name->percent != 0 ? ruled_out : name->bytes;
    if (role < FIGURE_ROLE_COUNT)
        return name->seconds != 0 || name->bytes != 0 ? ruled_out : name->percent;
    // "accelerator_id" is a device's number, and "accelerator" alone is a generation.
    if (text_equal(name->key, " accelerator ") && name->has_id != (role == ROLE_DEVICE))
        return ruled_out;
    return has_figure_unit(name) || name->device >= 0 ? ruled_out : name->seconds;
}

int names_rank(const ColumnName *name, int role, double *scale) {
    const char *match = strstr(NAMES[role], name->key);
    *scale = scale_for(role, name);
    return match && *scale >= 0 ? (int)(match - NAMES[role]) : -1;
}

bool names_speak_of_tpus(const char *text) {
    static const char *const WORDS[] = {"tpu", "duty", "mxu", "tensorcore", "hbm", "chip"};
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        for (const char *at = strcasestr(text, WORDS[i]); at; at = strcasestr(at + 1, WORDS[i])) {
            bool is_inside_output = at > text && strncasecmp(at - 1, "utput", strlen("utput")) == 0;
            if (!is_inside_output)
                return true;
        }
    }
    return false;
}

int names_figure_in(const char *title) {
    static const struct {
        const char *word;
        Figure figure;
    } hints[] = {{"duty", FIGURE_DUTY},   {"bandwidth", FIGURE_BANDWIDTH}, {"tensorcore", FIGURE_MXU},
                 {"mxu", FIGURE_MXU},     {"total", FIGURE_HBM_TOTAL},     {"memory", FIGURE_HBM_USED},
                 {"hbm", FIGURE_HBM_USED}};
    for (int i = 0; i < COUNT_OF(hints); i++)
        if (strcasestr(title, hints[i].word))
            return (int)hints[i].figure;
    return -1;
}
