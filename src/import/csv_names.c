// What a column's name says: its quantity, its unit, and in a wide file its host and device.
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
// Labels that together tell hosts apart.
static const char HOST_LABELS[] =
    " host hostname node_name node node_id worker worker_id instance instance_id instance_name ";
// Labels that may.
static const char TENANT_LABELS[] = " pod pod_name exported_pod slice slice_id namespace cluster cluster_name zone ";

enum { WORD_LIMIT = 32, WORD_SIZE = 32 };

typedef struct {
    char items[WORD_LIMIT][WORD_SIZE];
    int count;
} NameWords;

static NameWords split_words(const char *text, const char *end) {
    NameWords words = {0};
    size_t length = 0;
    for (const char *at = text; at < end && words.count < WORD_LIMIT; at++) {
        unsigned char c = (unsigned char)*at, next = at + 1 < end ? (unsigned char)at[1] : 0;
        if (!isalnum(c))
            continue;
        if (length + 1 < WORD_SIZE)
            words.items[words.count][length++] = (char)tolower(c);
        // camelCase parts words too, but not inside MiB. So does the number in chip0.
        if (!isalnum(next) || (length > 2 && ((islower(c) && isupper(next)) || (isalpha(c) && isdigit(next))))) {
            words.count++;
            length = 0;
        }
    }
    return words;
}

static void take_word(ColumnName *name, char *word, bool is_series) {
    static const char *const time_units[] = {"ns",      "us",  "ms",      "s", "sec",  "secs",
                                             "seconds", "min", "minutes", "h", "hours"};
    static const double seconds[] = {1e-9, 1e-6, 1e-3, 1, 1, 1, 1, 60, 60, 3600, 3600};
    int time_unit = text_find(time_units, COUNT_OF(time_units), word);
    // memoryusagebytes has lost its humps.
    if (text_ends(word, "usagebytes")) {
        name->bytes = 1;
        word[strlen(word) - 5] = '\0';
    }
    name->has_id |= text_equal(word, "id") || text_equal(word, "index");
    if (words_have(" pct percent percentage perc ", word))
        name->percent = 1;
    else if (words_have(" ratio fraction frac ", word))
        name->percent = 100;
    else if (time_unit >= 0)
        name->seconds = seconds[time_unit];
    else if (numbers_byte_unit(word) > 0)
        name->bytes = numbers_byte_unit(word);
    else if (!words_have(FILLERS, word) && !(is_series && words_have(SERIES_FILLERS, word)))
        TEXT_APPEND(name->key, "%s", word);
}

static int64_t last_number(const char *text) {
    double number;
    if (!text_to_number(text, &number))
        number = numbers_at_end(text);
    return number >= 0 && number < 1e15 ? (int64_t)number : -1;
}

void names_take_label(ColumnName *name, const char *key, const char *value) {
    key = strrchr(key, '.') ? strrchr(key, '.') + 1 : key;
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

// Reads Prometheus's {key="value", ...}, and gives the value of __name__.
static ShortText take_labels(ColumnName *name, const char *braces) {
    ShortText metric = {""};
    char *copy = mem_strdup(braces), *rest = copy;
    for (char *value; (value = strsep(&rest, ",{}"));) {
        const char *key = text_trim(strsep(&value, "="));
        value = value ? text_unquote(text_trim(value)) : NULL;
        if (value && text_equal(key, "__name__"))
            TEXT_SET(metric.text, value);
        else if (value)
            names_take_label(name, key, value);
    }
    free(copy);
    return metric;
}

// Takes the numbers out of "worker1_chip0_duty", "tpu.0.dutyCycle" and "duty 0".
static void take_numbers(ColumnName *name, NameWords *words) {
    for (int i = 0; i < words->count; i++) {
        char *word = words->items[i], *before = i ? words->items[i - 1] : NULL;
        int64_t number;
        if (!text_to_integer(word, &number))
            continue;
        if (before && words_have(" host worker node w slice pod ", before)) {
            TEXT_APPEND(name->host, "%s%s", before, word);
            *before = '\0';
        } else if (before && text_equal(before, "chip") && name->chip < 0) {
            name->chip = number;
        } else if (name->device < 0) {
            name->device = number;
        } else {
            continue;
        }
        *word = '\0';
    }
}

// W&B writes "RUN - system/tpu.0.dutyCycle", with "/l:HOST" after it where hosts share a run.
static void take_wandb_host(ColumnName *name, const char **start, const char **end) {
    const char *run_end = strstr(*start, " - system"), *label = strstr(*start, "/l:");
    if (run_end) {
        TEXT_FORMAT(name->host, "%.*s", (int)(run_end - *start), *start);
        *start = run_end;
    }
    if (label && label > *start && label < *end) {
        names_take_label(name, "host", label + strlen("/l:"));
        *end = label;
    }
}

ColumnName names_read(const char *cell, bool is_series) {
    ColumnName name = {.key = " ", .percent = strchr(cell, '%') ? 1 : 0, .chip = -1, .device = -1};
    const char *start = cell, *end = cell + strcspn(cell, "{");
    ShortText metric = *end ? take_labels(&name, end) : (ShortText){""};
    take_wandb_host(&name, &start, &end);
    NameWords words = *metric.text ? split_words(metric.text, strchr(metric.text, 0)) : split_words(start, end);
    take_numbers(&name, &words);
    if (name.device < 0) {
        name.whole_chip = name.chip >= 0;
        name.device = name.chip;
        name.chip = -1;
    }
    for (int i = 0; i < words.count; i++)
        if (*words.items[i])
            take_word(&name, words.items[i], is_series || name.device >= 0);
    // W&B's names leave out the unit: a capacity is in bytes, and its "memoryUsage" is a percentage.
    if (name.device >= 0 && strcasestr(cell, "tpu.") && strcasestr(cell, "system") && !name.bytes)
        *(strstr(name.key, "capacity") ? &name.bytes : &name.percent) = 1;
    if (text_equal(name.key, " ") && name.device < 0 && !name.percent && !name.bytes)
        TEXT_APPEND(name.key, "%s",
                    strcasestr(cell, "tpu")       ? "device"
                    : strcasestr(cell, "runtime") ? "relativetime"
                                                  : "");
    TEXT_APPEND(name.key, " ");
    return name;
}

// The unit that a name has for a role, 0 for none, or -1 where its unit rules the role out.
static double scale_for(int role, const ColumnName *name) {
    bool bytes = role_is_bytes(role);
    if (role < FIGURE_ROLE_COUNT)
        return name->seconds || (bytes ? name->percent : name->bytes) ? -1 : bytes ? name->bytes : name->percent;
    if (text_equal(name->key, " accelerator ") && name->has_id != (role == ROLE_DEVICE))
        return -1;
    return name->percent || name->bytes || name->device >= 0 ? -1 : name->seconds;
}

int names_rank(const ColumnName *name, int role, double *scale) {
    const char *match = strstr(NAMES[role], name->key);
    *scale = scale_for(role, name);
    return match && *scale >= 0 ? (int)(match - NAMES[role]) : -1;
}

bool names_speak_of_tpus(const char *text) {
    static const char *const words[] = {"tpu", "duty", "mxu", "tensorcore", "hbm", "chip"};
    bool found = false;
    for (int i = 0; i < COUNT_OF(words); i++)
        for (const char *at = text; (at = strcasestr(at, words[i])); at++)
            found |= at == text || strncasecmp(at - 1, "utput", 5) != 0; // as in "output"
    return found;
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
