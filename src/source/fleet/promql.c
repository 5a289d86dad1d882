#include "promql.h"

#include "base/json.h"
#include "base/mem.h"
#include "source/sampler.h"

#include <curl/curl.h>
#include <json-c/json.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define SELECTOR_LIMIT 2000
#define LATEST_WALL_S 1e11
#define TPUS_ONLY "make=\"cloud-tpu\""

const PromDialect DIALECTS[] = {
    // tputop's own series.
    {.matchers = "", .host_label = "host", .last_probe = FIGURE_MXU},
    // GKE's device plugin, by node and by container.
    {.prefix = "",
     .suffix = "_node",
     .matchers = TPUS_ONLY,
     .host_label = "node",
     .style = &PLUGIN_GAUGES,
     .last_probe = FIGURE_MXU},
    {.prefix = "",
     .suffix = "",
     .matchers = TPUS_ONLY,
     .host_label = "node",
     .style = &PLUGIN_GAUGES,
     .last_probe = FIGURE_MXU},
    // Cloud Monitoring's series of GKE nodes, of TPU VMs and of Compute Engine instances.
    {.prefix = "kubernetes_io:node_accelerator_",
     .suffix = "",
     .matchers = "monitored_resource=\"k8s_node\"," TPUS_ONLY,
     .host_label = "node_name",
     .style = &PLUGIN_GAUGES,
     .last_probe = FIGURE_MXU,
     .in_cloud = true},
    {.prefix = "tpu_googleapis_com:accelerator_",
     .suffix = "",
     .matchers = "",
     .host_label = "worker_id",
     .style = &PLUGIN_GAUGES,
     .last_probe = FIGURE_MXU,
     .in_cloud = true},
    {.prefix = "compute_googleapis_com:instance_tpu_accelerator_",
     .suffix = "",
     .matchers = "monitored_resource=\"gce_instance\"",
     .host_label = "instance_id",
     .style = &PLUGIN_GAUGES,
     .last_probe = FIGURE_HBM_TOTAL, // only the names of its memory series are known for sure
     .in_cloud = true},
    // Ray's copy of the plugin's gauges.
    {.prefix = RAY_PREFIX,
     .suffix = "",
     .matchers = "",
     .host_label = "ip",
     .style = &RAY_GAUGES,
     .last_probe = FIGURE_MXU},
};
_Static_assert(COUNT_OF(DIALECTS) == DIALECT_COUNT, "DIALECT_COUNT must count the table's rows");

// A matcher is a label, an operator and a value in double or single quotes.
#define MATCHER " *[a-zA-Z_][a-zA-Z0-9_]* *(=|!=|=~|!~) *(\"([^\"\\\\]|\\\\.)*\"|'([^'\\\\]|\\\\.)*') *"
#define MATCHERS MATCHER "(," MATCHER ")*,? *"

static bool is_list_of_matchers(const char *selector) {
    regex_t pattern;
    if (regcomp(&pattern, "^(" MATCHERS "|\\{" MATCHERS "\\})$", REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool matches = regexec(&pattern, selector, 0, NULL, 0) == 0;
    regfree(&pattern);
    return matches;
}

// Only label matchers pass, so that a selector cannot become another query.
bool sampler_check_selector(const char *selector, Error *error) {
    if (strlen(selector) > SELECTOR_LIMIT)
        return FAIL(error, "it is longer than the limit of %d bytes", SELECTOR_LIMIT);
    if (!is_list_of_matchers(selector))
        return FAIL(error, "%.200s is not a list of label matchers, such as 'job=\"tpu\",zone=~\"us-.*\"'", selector);
    return true;
}

int promql_ask(const PromDialect *dialect, int turn) {
    static const int OWN_ASKS[] = {ASK_INFO, ASK_FREE};
    static const int FIGURE_ASKS[] = {FIGURE_DUTY, FIGURE_MXU, FIGURE_BANDWIDTH, FIGURE_HBM_USED, FIGURE_HBM_TOTAL};
    if (dialect_is_own(dialect)) {
        if (turn < COUNT_OF(OWN_ASKS))
            return OWN_ASKS[turn];
        turn -= COUNT_OF(OWN_ASKS);
    }
    return turn < COUNT_OF(FIGURE_ASKS) ? FIGURE_ASKS[turn] : NO_ASK;
}

static void add_metric_name(Buf *query, const PromDialect *dialect, int ask) {
    if (!dialect_is_own(dialect))
        buf_format(query, "%s%s%s", dialect->prefix, FIGURES[ask].gke, dialect->suffix);
    else if (ask == ASK_INFO)
        buf_text(query, "tputop_host_info");
    else if (ask == ASK_FREE)
        buf_text(query, "tputop_device_free");
    else
        buf_text(query, FIGURES[ask].exported);
}

// Adds the dialect's matchers and the user's, which may come with or without braces.
static void add_matchers(Buf *query, const char *matchers, const char *selector) {
    if (!*matchers && !*selector)
        return;
    const char *comma = *matchers && *selector ? "," : "";
    int length = (int)strlen(selector);
    if (*selector == '{') {
        selector++;
        length -= 2;
    }
    buf_format(query, "{%s%s%.*s}", matchers, comma, length, selector);
}

void promql_path(Buf *out, const PromDialect *dialect, int ask, const char *selector, int span_s) {
    Buf query = {0};
    add_metric_name(&query, dialect, ask);
    add_matchers(&query, dialect->matchers, selector ? selector : "");
    buf_format(&query, "[%ds]", span_s);
    char *escaped = curl_easy_escape(NULL, query.data, 0);
    buf_format(out, "/api/v1/query?query=%s", escaped);
    curl_free(escaped);
    buf_free(&query);
}

// Returns NULL if the object has no such text.
static const char *text_member(json_object *object, const char *key) {
    return json_as_text(json_member(object, key));
}

// The first of these labels that a series has, or NULL.
static const char *first_label(json_object *labels, const char *const *keys, int count) {
    for (int i = 0; i < count; i++) {
        const char *value = text_member(labels, keys[i]);
        if (value)
            return value;
    }
    return NULL;
}

static char *copy_or_empty(const char *text) {
    return mem_strdup(text ? text : "");
}

// The INSTANCE of a device label "INSTANCE-N", or an empty text.
static ShortText instance_in(const char *device, const PromDialect *dialect) {
    const char *dash = device && !dialect_is_own(dialect) ? strrchr(device, '-') : NULL;
    if (!dash)
        return (ShortText){""};
    return text_short("%.*s", (int)(dash - device), device);
}

// Keeps the labels that may tell which machine the series is of.
static void read_host_labels(json_object *labels, const PromDialect *dialect, const char *device, PromSeries *series) {
    static const char *const NODE_KEYS[] = {"node", "node_name", "kubernetes_node", "instance_name"};
    static const char *const POD_KEYS[] = {"pod", "kubernetes_pod_name"};
    const char *host_keys[] = {"exported_host", dialect->host_label, "node_name", "kubernetes_node", "instance"};
    const char *host = first_label(labels, host_keys, COUNT_OF(host_keys));
    series->instance = mem_strdup(instance_in(device, dialect).text);
    series->host = text_printable_dup(host ? host : series->instance);
    series->node = copy_or_empty(first_label(labels, NODE_KEYS, COUNT_OF(NODE_KEYS)));
    series->target = copy_or_empty(text_member(labels, "instance"));
    // The device plugin answers at its node's address, and its pod label names the pod that uses the chip.
    series->in_pod = dialect->style != &PLUGIN_GAUGES && first_label(labels, POD_KEYS, COUNT_OF(POD_KEYS));
}

// A pair is [SECONDS, "NUMBER"]. One with a senseless time, or out of order, is left out.
static void add_sample(PromSeries *series, json_object *pair, double scale) {
    double wall_s = json_as_number(json_element(pair, 0));
    bool has_time = wall_s > 0 && wall_s < LATEST_WALL_S;
    if (!has_time)
        return;
    PromSample sample = {.wall_ms = llround(wall_s * 1000), .number = NAN};
    if (series->sample_count && sample.wall_ms <= series->samples[series->sample_count - 1].wall_ms)
        return;
    double number;
    if (text_to_number(json_as_text(json_element(pair, 1)), &number))
        sample.number = number * scale;
    *APPEND(series->samples, series->sample_count) = sample;
}

static void read_samples(json_object *result, const PromDialect *dialect, PromSeries *series) {
    // tputop exports a percentage as a share of 1.
    bool is_percent = series->ask < MAIN_FIGURE_COUNT && FIGURES[series->ask].unit == UNIT_PERCENT;
    double scale = dialect_is_own(dialect) && is_percent ? 100 : 1;
    add_sample(series, json_member(result, "value"), scale);
    json_object *values = json_member(result, "values");
    for (int i = 0; i < json_length(values); i++)
        add_sample(series, json_element(values, i), scale);
}

static void read_series(json_object *result, const PromDialect *dialect, int ask, PromAnswers *out) {
    json_object *labels = json_member(result, "metric");
    if (!gauges_is_tpu(text_member(labels, "make")))
        return;
    PromSeries series = {.ask = ask, .simulated = text_equal(text_member(labels, "simulated"), "true")};
    const char *device = text_member(labels, dialect->style ? dialect->style->id : "device");
    if (ask != ASK_INFO && !gauges_device_id(device, &series.id))
        return;
    read_samples(result, dialect, &series);
    if (!series.sample_count)
        return;
    read_host_labels(labels, dialect, device, &series);
    const char *model = text_member(labels, dialect->style ? dialect->style->model : "accelerator");
    if (model)
        series.generation = generation_by_name(model);
    *APPEND(out->items, out->count) = series;
}

static bool read_answer(json_object *answer, const PromDialect *dialect, int ask, PromAnswers *out, Error *error) {
    if (!*out->warning)
        TEXT_SET(out->warning, json_as_text(json_element(json_member(answer, "warnings"), 0)));
    json_object *data = json_member(answer, "data");
    json_object *results = json_member(data, "result");
    if (json_length(results) > SAMPLE_DEVICE_LIMIT)
        return FAIL(error, "more than the limit of %d devices: narrow it with --selector", SAMPLE_DEVICE_LIMIT);
    if (!data || !text_equal(text_member(answer, "status"), "success")) {
        const char *cause = text_member(answer, "error");
        return FAIL(error, "%s", cause ? cause : "not an answer of Prometheus' query API");
    }
    for (int i = 0; i < json_length(results); i++)
        read_series(json_element(results, i), dialect, ask, out);
    return true;
}

bool promql_read(const char *text, const PromDialect *dialect, int ask, PromAnswers *out, Error *error) {
    json_object *answer = json_tokener_parse(text);
    bool ok = read_answer(answer, dialect, ask, out, error);
    json_object_put(answer);
    return ok;
}

static int compare_series(const void *left, const void *right) {
    const PromSeries *a = left;
    const PromSeries *b = right;
    int by_host = strverscmp(a->host, b->host);
    if (by_host)
        return by_host;
    int by_instance = strcmp(a->instance, b->instance);
    if (by_instance)
        return by_instance;
    if (a->ask != b->ask)
        return a->ask - b->ask;
    if (a->id == b->id)
        return 0;
    return a->id < b->id ? -1 : 1;
}

void promql_sort(PromAnswers *answers) {
    if (answers->count)
        qsort(answers->items, (size_t)answers->count, sizeof(PromSeries), compare_series);
}

void promql_free(PromAnswers *answers) {
    for (int i = 0; i < answers->count; i++) {
        free(answers->items[i].host);
        free(answers->items[i].instance);
        free(answers->items[i].node);
        free(answers->items[i].target);
        free(answers->items[i].samples);
    }
    free(answers->items);
    *answers = (PromAnswers){0};
}
