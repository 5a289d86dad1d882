#include "server.h"

#include "../tpu/page.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/distribution.h"

#include <string.h>

#define PAGE_MS (5 * SECOND_MS)
#define SECOND_READING_MS 600
#define STALE_MS (3 * PAGE_MS)
#define RATE_READINGS 3
#define DIGITS 4

typedef enum { PROMPT, OUTPUT, RUNNING, WAITING, CACHE, FIRST_TOKEN, INTER_TOKEN, QUANTITY_COUNT } ServerQuantity;

typedef struct {
    const char *names[QUANTITY_COUNT][2]; // today's, and an older one
    bool counts_at_end;                   // its tokens are counted when a request ends, so a short span says nothing
} ServerDialect;

static const ServerDialect DIALECTS[] = {
    {.names = {[PROMPT] = {"vllm:prompt_tokens_total"},
               [OUTPUT] = {"vllm:generation_tokens_total"},
               [RUNNING] = {"vllm:num_requests_running"},
               [WAITING] = {"vllm:num_requests_waiting"},
               [CACHE] = {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"},
               [FIRST_TOKEN] = {"vllm:time_to_first_token_seconds"},
               [INTER_TOKEN] = {"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds"}}},
    {.names = {[PROMPT] = {"jetstream_request_input_length", "jetstream_request_input_length_sum"},
               [OUTPUT] = {"jetstream_request_output_length", "jetstream_request_output_length_sum"},
               [WAITING] = {"jetstream_prefill_backlog_size"},
               [CACHE] = {"jetstream_slots_used_percentage"},
               [FIRST_TOKEN] = {"jetstream_time_to_first_token"},
               [INTER_TOKEN] = {"jetstream_time_per_output_token"}},
     .counts_at_end = true},
};

static bool is_wanted(const char *name) {
    for (const ServerDialect *dialect = DIALECTS; dialect < DIALECTS + COUNT_OF(DIALECTS); dialect++)
        for (ServerQuantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
            for (int i = 0; i < 2 && dialect->names[quantity][i]; i++)
                if (text_starts(name, dialect->names[quantity][i]))
                    return true;
    return false;
}

static const Family *find(const SeriesList *page, const ServerDialect *dialect, ServerQuantity quantity) {
    for (int i = 0; i < 2 && dialect->names[quantity][i]; i++) {
        const Series *series = series_find(page, dialect->names[quantity][i]);
        if (series && series->family->point_count)
            return series->family;
    }
    return NULL;
}

static double total(const SeriesList *page, const Family *family) {
    return family ? page_total(page, family->name) : NAN;
}

static Point summed(const Family *family) {
    Point sum = {0};
    for (int i = 0; family && i < family->point_count; i++)
        if (family->points[i].kind == POINT_HISTOGRAM)
            distribution_add(&sum, &family->points[i]);
    return sum;
}

static void keep_readings(ModelServer *server, int count) {
    while (server->reading_count > count) {
        ServerReading *oldest = &server->readings[--server->reading_count];
        point_free(&oldest->first_token);
        point_free(&oldest->inter_token);
    }
}

static void set(ModelServer *server, JobFigure figure, double number) {
    server->figures[figure] = metric_value(&JOB_FIGURES[figure], number);
}

static void set_latencies(ModelServer *server, JobFigure median, const Point *now, const Point *before) {
    Point recent = {0};
    bool grew = distribution_add(&recent, now) && distribution_subtract(&recent, before);
    set(server, median, grew ? units_significant(distribution_percentile(&recent, 0.5), DIGITS) : NAN);
    set(server, median + 1, grew ? units_significant(distribution_percentile(&recent, 0.99), DIGITS) : NAN);
    point_free(&recent);
}

static void set_growth(ModelServer *server, const ServerDialect *dialect) {
    const ServerReading *now = server->readings, *oldest = now + server->reading_count - 1;
    const ServerReading *before = dialect->counts_at_end ? oldest : MIN(oldest, now + RATE_READINGS);
    int64_t span_ms = now->steady_ms - before->steady_ms;
    double seconds = span_ms > (dialect->counts_at_end ? PAGE_MS : 0) ? (double)span_ms / 1000 : NAN;
    set(server, JOB_PROMPT_RATE, units_significant((now->prompt_tokens - before->prompt_tokens) / seconds, DIGITS));
    set(server, JOB_OUTPUT_RATE, units_significant((now->output_tokens - before->output_tokens) / seconds, DIGITS));
    set_latencies(server, JOB_TTFT_P50, &now->first_token, &oldest->first_token);
    set_latencies(server, JOB_INTER_TOKEN_P50, &now->inter_token, &oldest->inter_token);
}

static void take(ModelServer *server, const SeriesList *page, const ServerDialect *dialect, int64_t steady_ms) {
    ServerReading now = {steady_ms, total(page, find(page, dialect, PROMPT)), total(page, find(page, dialect, OUTPUT)),
                         summed(find(page, dialect, FIRST_TOKEN)), summed(find(page, dialect, INTER_TOKEN))};
    const ServerReading *last = server->readings;
    bool restarted = now.prompt_tokens < last->prompt_tokens || now.output_tokens < last->output_tokens ||
                     now.first_token.count < last->first_token.count;
    keep_readings(server, restarted || steady_ms - last->steady_ms > STALE_MS ? 0 : SERVER_READINGS - 1);
    memmove(server->readings + 1, server->readings, (size_t)server->reading_count++ * sizeof now);
    server->readings[0] = now;
    set_growth(server, dialect);
    const Family *cache = find(page, dialect, CACHE);
    set(server, JOB_RUNNING, total(page, find(page, dialect, RUNNING)));
    set(server, JOB_WAITING, total(page, find(page, dialect, WAITING)));
    set(server, JOB_KV_CACHE, cache ? round(1000 * total(page, cache) / cache->point_count) / 10 : NAN);
}

const char *server_read(ModelServer *server, char *text, int64_t steady_ms) {
    SeriesList page = {0};
    const ServerDialect *dialect = NULL;
    page_read(text, is_wanted, 0, &page);
    for (int i = 0; i < COUNT_OF(DIALECTS); i++)
        for (ServerQuantity quantity = 0; !dialect && quantity < QUANTITY_COUNT; quantity++)
            dialect = find(&page, &DIALECTS[i], quantity) ? &DIALECTS[i] : NULL;
    const char *fault = dialect ? page_excess(&page) : "not the metrics page of vLLM or JetStream";
    if (!fault)
        take(server, &page, dialect, steady_ms);
    series_clear(&page);
    return fault;
}

static void on_reply(void *context, Reply *reply) {
    ModelServer *server = context;
    int64_t now_ms = clock_steady_ms();
    if (!server->in_use)
        return;
    char *text = buf_string(&reply->body);
    const char *fault = NULL;
    // What a server says in a refusal may quote a secret, and an error is recorded.
    if (reply->health != HEALTH_OK || reply->status != 200)
        http_cause(reply, NULL);
    else if (!reply->sized && *text && !text_ends(text, "\n"))
        fault = "the reply was cut off";
    else
        fault = server_read(server, text, now_ms);
    if (fault)
        TEXT_SET(reply->error, fault);
    if (reply->health == HEALTH_OK && (fault || reply->status != 200))
        reply->health = HEALTH_ERROR;
    bool first = reply->health == HEALTH_OK && server->source.health == HEALTH_WAITING;
    polling_note(server->polling, &server->source, reply);
    server->settled = !first;
    server->poll_ms = now_ms + (first ? SECOND_READING_MS : PAGE_MS);
}

void server_open(ModelServer *server, const Polling *polling, const char *url) {
    if (server->link)
        http_relink(server->link, url);
    *server = (ModelServer){.polling = polling,
                            .link = server->link ? server->link : http_link(polling->http, url, false),
                            .in_use = true,
                            .source.kind = SOURCE_SERVER};
    http_public_url(url, server->source.address, sizeof server->source.address);
}

int64_t server_step(ModelServer *server) {
    if (!server->in_use || http_busy(server->link))
        return NEVER_MS;
    // Once settled it goes with the ticks, which saves waking for it.
    if (clock_steady_ms() < server->poll_ms - (server->settled ? SECOND_MS / 2 : 0))
        return server->settled ? NEVER_MS : server->poll_ms;
    http_call(server->link, &(Request){.last = true}, on_reply, server);
    return NEVER_MS;
}

void server_fill_job(const ModelServer *server, Job *job) {
    if (server->source.health != HEALTH_OK || clock_steady_ms() - server->readings->steady_ms > STALE_MS)
        return;
    job->kind = JOB_SERVING;
    job->figures[JOB_LOGGED_AT] = (Value){0};
    for (JobFigure figure = JOB_PROMPT_RATE; figure < FIRST_DERIVED_FIGURE; figure++)
        if (value_good(server->figures[figure]))
            job->figures[figure] = server->figures[figure];
}

void server_close(ModelServer *server) {
    keep_readings(server, 0);
    server->in_use = false;
}
