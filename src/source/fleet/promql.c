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
#define TPUS_ONLY "make=\"cloud-tpu\""

const PromDialect DIALECTS[] = {
    {NULL, NULL, "", "host", NULL, FIGURE_MXU, false},
    {"", "_node", TPUS_ONLY, "node", &PLUGIN_GAUGES, FIGURE_MXU, false},
    {"", "", TPUS_ONLY, "node", &PLUGIN_GAUGES, FIGURE_MXU, false},
    {"kubernetes_io:node_accelerator_", "", "monitored_resource=\"k8s_node\"," TPUS_ONLY, "node_name", &PLUGIN_GAUGES,
     FIGURE_MXU, true},
    {"tpu_googleapis_com:accelerator_", "", "", "worker_id", &PLUGIN_GAUGES, FIGURE_MXU, true},
    // Only the names of its memory series are attested.
    {"compute_googleapis_com:instance_tpu_accelerator_", "", "monitored_resource=\"gce_instance\"", "instance_id",
     &PLUGIN_GAUGES, FIGURE_HBM_TOTAL, true},
    {RAY_PREFIX, "", "", "ip", &RAY_GAUGES, FIGURE_MXU, false},
};
_Static_assert(COUNT_OF(DIALECTS) == DIALECT_COUNT, "DIALECT_COUNT must count the table's rows");

// Only label matchers pass, so that a selector cannot become another query.
bool sampler_check_selector(const char *selector, Error *error) {
#define MATCHER " *[a-zA-Z_][a-zA-Z0-9_]* *(=|!=|=~|!~) *(\"([^\"\\\\]|\\\\.)*\"|'([^'\\\\]|\\\\.)*') *"
#define MATCHERS MATCHER "(," MATCHER ")*,? *"
    if (strlen(selector) > SELECTOR_LIMIT)
        return FAIL(error, "it is longer than the limit of %d bytes", SELECTOR_LIMIT);
    regex_t pattern;
    bool ok = regcomp(&pattern, "^(" MATCHERS "|\\{" MATCHERS "\\})$", REG_EXTENDED | REG_NOSUB) == 0;
    if (ok) {
        ok = regexec(&pattern, selector, 0, NULL, 0) == 0;
        regfree(&pattern);
    }
    return ok || FAIL(error, "%.200s is not a list of label matchers, such as 'job=\"tpu\",zone=~\"us-.*\"'", selector);
}

int promql_ask(const PromDialect *dialect, int turn) {
    static const int asks[] = {ASK_INFO,         ASK_FREE,        FIGURE_DUTY,     FIGURE_MXU,
                               FIGURE_BANDWIDTH, FIGURE_HBM_USED, FIGURE_HBM_TOTAL};
    turn += dialect->prefix ? 2 : 0;
    return turn < COUNT_OF(asks) ? asks[turn] : -1;
}

void promql_path(Buf *out, const PromDialect *dialect, int ask, const char *selector, int span_s) {
    Buf query = {0};
    if (dialect->prefix)
        buf_format(&query, "%s%s%s", dialect->prefix, FIGURES[ask].gke, dialect->suffix);
    else
        buf_text(&query, ask == ASK_INFO   ? "tputop_host_info"
                         : ask == ASK_FREE ? "tputop_device_free"
                                           : FIGURES[ask].exported);
    selector = selector ? selector : "";
    int braces = *selector == '{';
    if (*selector || *dialect->matchers)
        buf_format(&query, "{%s%s%.*s}", dialect->matchers, *selector && *dialect->matchers ? "," : "",
                   (int)strlen(selector) - 2 * braces, selector + braces);
    buf_format(&query, "[%ds]", span_s);
    char *escaped = curl_easy_escape(NULL, query.data, 0);
    buf_format(out, "/api/v1/query?query=%s", escaped);
    curl_free(escaped);
    buf_free(&query);
}

static const char *label_of(json_object *labels, const char *key) {
    return json_as_text(json_member(labels, key));
}

// The first of these labels that a series has, or NULL.
static const char *first_label(json_object *labels, const char *const *keys, int count) {
    for (int i = 0; i < count; i++)
        if (label_of(labels, keys[i]))
            return label_of(labels, keys[i]);
    return NULL;
}

static void read_names(json_object *labels, const PromDialect *dialect, const char *device, PromSeries *series) {
    const char *host_keys[] = {"exported_host", dialect->host_label, "node_name", "kubernetes_node", "instance"};
    static const char *const node_keys[] = {"node", "node_name", "kubernetes_node", "instance_name"};
    static const char *const pod_keys[] = {"pod", "kubernetes_pod_name"};
    const char *host = first_label(labels, host_keys, COUNT_OF(host_keys));
    const char *node = first_label(labels, node_keys, COUNT_OF(node_keys));
    const char *target = label_of(labels, "instance");
    const char *dash = dialect->prefix && device ? strrchr(device, '-') : NULL;
    series->instance = mem_strdup(dash ? text_short("%.*s", (int)(dash - device), device).text : "");
    series->host = text_printable_dup(host ? host : series->instance);
    series->node = mem_strdup(node ? node : "");
    series->target = mem_strdup(target ? target : "");
    // The device plugin answers at its node's address, and its pod label names the pod that uses the chip.
    series->in_pod = dialect->style != &PLUGIN_GAUGES && first_label(labels, pod_keys, COUNT_OF(pod_keys));
}

static void add_moment(PromSeries *series, json_object *pair, double scale) {
    double wall_s = json_as_number(json_element(pair, 0)), number;
    if (!(wall_s > 0 && wall_s < 1e11))
        return;
    PromSample moment = {llround(wall_s * 1000),
                         text_to_number(json_as_text(json_element(pair, 1)), &number) ? number * scale : NAN};
    if (!series->sample_count || moment.wall_ms > series->samples[series->sample_count - 1].wall_ms)
        *APPEND(series->samples, series->sample_count) = moment;
}

static void read_series(json_object *result, const PromDialect *dialect, int ask, PromAnswers *out) {
    json_object *labels = json_member(result, "metric"), *values = json_member(result, "values");
    const char *device = label_of(labels, dialect->style ? dialect->style->id : "device"),
               *make = label_of(labels, "make");
    PromSeries series = {.ask = ask, .simulated = text_equal(label_of(labels, "simulated"), "true")};
    if ((make && !text_equal(make, "cloud-tpu")) || (ask != ASK_INFO && !gauges_device_id(device, &series.id)))
        return;
    double scale = !dialect->prefix && ask < MAIN_FIGURE_COUNT && FIGURES[ask].unit == UNIT_PERCENT ? 100 : 1;
    add_moment(&series, json_member(result, "value"), scale);
    for (int i = 0; i < json_length(values); i++)
        add_moment(&series, json_element(values, i), scale);
    if (!series.sample_count)
        return;
    read_names(labels, dialect, device, &series);
    const char *model = label_of(labels, dialect->style ? dialect->style->model : "accelerator");
    series.generation = model ? generation_by_name(model) : NULL;
    *APPEND(out->items, out->count) = series;
}

bool promql_read(const char *text, const PromDialect *dialect, int ask, PromAnswers *out, Error *error) {
    json_object *answer = json_tokener_parse(text), *results = json_member(json_member(answer, "data"), "result");
    bool ok = text_equal(label_of(answer, "status"), "success") && json_member(answer, "data");
    const char *cause = label_of(answer, "error"),
               *warning = json_as_text(json_element(json_member(answer, "warnings"), 0));
    error_set(error, "%s", cause ? cause : "not an answer of Prometheus' query API");
    if (!*out->warning)
        TEXT_SET(out->warning, warning);
    if (json_length(results) > SAMPLE_DEVICE_LIMIT)
        ok = FAIL(error, "more than the limit of %d devices: narrow it with --selector", SAMPLE_DEVICE_LIMIT);
    for (int i = 0; ok && i < json_length(results); i++)
        read_series(json_element(results, i), dialect, ask, out);
    json_object_put(answer);
    return ok;
}

static int by_host(const void *left, const void *right) {
    const PromSeries *a = left, *b = right;
    int order = strverscmp(a->host, b->host);
    order = order ? order : strcmp(a->instance, b->instance);
    order = order ? order : a->ask - b->ask;
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

void promql_sort(PromAnswers *answers) {
    if (answers->count)
        qsort(answers->items, (size_t)answers->count, sizeof(PromSeries), by_host);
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
