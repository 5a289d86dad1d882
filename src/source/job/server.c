#include "server.h"

#include "../tpu/page.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/distribution.h"

#include <string.h>

#define PAGE_MS (5 * SECOND_MS)
// A rate needs two readings, so the second follows the first quickly.
#define SECOND_READING_MS 600
#define STALE_MS (3 * PAGE_MS)
// Token rates reach back this many readings.
#define RATE_READINGS 3
#define SIGNIFICANT_DIGITS 4
#define NAME_LIMIT 2

typedef enum { PROMPT, OUTPUT, RUNNING, WAITING, CACHE, FIRST_TOKEN, INTER_TOKEN, QUANTITY_COUNT } ServerQuantity;

// What one kind of server calls each quantity.
typedef struct {
    const char *names[QUANTITY_COUNT][NAME_LIMIT]; // today's name, and perhaps an older one
    bool counts_at_end; // its tokens are counted when a request ends, so a short span says nothing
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

static bool dialect_uses(const ServerDialect *dialect, const char *name) {
    for (ServerQuantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
        for (int i = 0; i < NAME_LIMIT && dialect->names[quantity][i]; i++)
            if (text_starts(name, dialect->names[quantity][i]))
                return true;
    return false;
}

static bool is_wanted_metric(const char *name) {
    for (int i = 0; i < COUNT_OF(DIALECTS); i++)
        if (dialect_uses(&DIALECTS[i], name))
            return true;
    return false;
}

// Returns NULL if the page has no points for the quantity.
static const Family *find_quantity(const SeriesList *page, const ServerDialect *dialect, ServerQuantity quantity) {
    for (int i = 0; i < NAME_LIMIT && dialect->names[quantity][i]; i++) {
        const Series *series = series_find(page, dialect->names[quantity][i]);
        if (series && series->family->point_count)
            return series->family;
    }
    return NULL;
}

static const ServerDialect *find_dialect(const SeriesList *page) {
    for (int i = 0; i < COUNT_OF(DIALECTS); i++)
        for (ServerQuantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
            if (find_quantity(page, &DIALECTS[i], quantity))
                return &DIALECTS[i];
    return NULL;
}

// The sum over all of the server's engines, or NaN.
static double total_of(const SeriesList *page, const ServerDialect *dialect, ServerQuantity quantity) {
    const Family *family = find_quantity(page, dialect, quantity);
    return family ? page_total(page, family->name) : NAN;
}

// One histogram for all of the server's engines. The caller frees it.
static Point histogram_of(const SeriesList *page, const ServerDialect *dialect, ServerQuantity quantity) {
    Point sum = {0};
    const Family *family = find_quantity(page, dialect, quantity);
    if (!family)
        return sum;
    for (int i = 0; i < family->point_count; i++)
        if (family->points[i].kind == POINT_HISTOGRAM)
            distribution_add(&sum, &family->points[i]);
    return sum;
}

// The mean over the engines, to a tenth of a percent, or NaN. The page gives a share of 1.
static double cache_percent(const SeriesList *page, const ServerDialect *dialect) {
    const Family *cache = find_quantity(page, dialect, CACHE);
    if (!cache)
        return NAN;
    return round(1000 * page_total(page, cache->name) / cache->point_count) / 10;
}

static void keep_newest_readings(ModelServer *server, int count) {
    while (server->reading_count > count) {
        server->reading_count--;
        ServerReading *oldest = &server->readings[server->reading_count];
        point_free(&oldest->first_token);
        point_free(&oldest->inter_token);
    }
}

// Earlier readings are of no use after a restart of the server, or after a long silence.
static void add_reading(ModelServer *server, const ServerReading *now) {
    const ServerReading *last = &server->readings[0];
    bool has_restarted = now->prompt_tokens < last->prompt_tokens || now->output_tokens < last->output_tokens ||
                         now->first_token.count < last->first_token.count;
    bool was_silent = now->steady_ms - last->steady_ms > STALE_MS;
    keep_newest_readings(server, has_restarted || was_silent ? 0 : SERVER_READINGS - 1);
    memmove(server->readings + 1, server->readings, (size_t)server->reading_count * sizeof *now);
    server->readings[0] = *now;
    server->reading_count++;
}

static void set_figure(ModelServer *server, JobFigure figure, double number) {
    server->figures[figure] = metric_value(&JOB_FIGURES[figure], number);
}

static void set_rounded(ModelServer *server, JobFigure figure, double number) {
    set_figure(server, figure, units_significant(number, SIGNIFICANT_DIGITS));
}

// Sets a median, and the 99th percentile that follows it among the figures, from the requests between two histograms.
static void set_percentiles(ModelServer *server, JobFigure median, const Point *now, const Point *before) {
    JobFigure p99 = median + 1;
    Point recent = {0};
    if (distribution_add(&recent, now) && distribution_subtract(&recent, before)) {
        set_rounded(server, median, distribution_percentile(&recent, 0.5));
        set_rounded(server, p99, distribution_percentile(&recent, 0.99));
    } else {
        set_figure(server, median, NAN);
        set_figure(server, p99, NAN);
    }
    point_free(&recent);
}

static void set_latencies(ModelServer *server) {
    const ServerReading *now = &server->readings[0];
    const ServerReading *oldest = &server->readings[server->reading_count - 1];
    set_percentiles(server, JOB_TTFT_P50, &now->first_token, &oldest->first_token);
    set_percentiles(server, JOB_INTER_TOKEN_P50, &now->inter_token, &oldest->inter_token);
}

static void set_token_rates(ModelServer *server, const ServerDialect *dialect) {
    int readings_back = server->reading_count - 1;
    int64_t too_short_ms = PAGE_MS;
    if (!dialect->counts_at_end) {
        readings_back = MIN(readings_back, RATE_READINGS);
        too_short_ms = 0;
    }
    const ServerReading *now = &server->readings[0];
    const ServerReading *before = &server->readings[readings_back];
    int64_t span_ms = now->steady_ms - before->steady_ms;
    double seconds = span_ms > too_short_ms ? (double)span_ms / 1000 : NAN;
    set_rounded(server, JOB_PROMPT_RATE, (now->prompt_tokens - before->prompt_tokens) / seconds);
    set_rounded(server, JOB_OUTPUT_RATE, (now->output_tokens - before->output_tokens) / seconds);
}

static void take_page(ModelServer *server, const SeriesList *page, const ServerDialect *dialect, int64_t steady_ms) {
    ServerReading now = {.steady_ms = steady_ms,
                         .prompt_tokens = total_of(page, dialect, PROMPT),
                         .output_tokens = total_of(page, dialect, OUTPUT),
                         .first_token = histogram_of(page, dialect, FIRST_TOKEN),
                         .inter_token = histogram_of(page, dialect, INTER_TOKEN)};
    add_reading(server, &now);
    set_token_rates(server, dialect);
    set_latencies(server);
    set_figure(server, JOB_RUNNING, total_of(page, dialect, RUNNING));
    set_figure(server, JOB_WAITING, total_of(page, dialect, WAITING));
    set_figure(server, JOB_KV_CACHE, cache_percent(page, dialect));
}

const char *server_read(ModelServer *server, char *text, int64_t steady_ms) {
    SeriesList page = {0};
    page_read(text, is_wanted_metric, 0, &page);
    const ServerDialect *dialect = find_dialect(&page);
    const char *fault = dialect ? page_excess(&page) : "not the metrics page of vLLM or JetStream";
    if (!fault)
        take_page(server, &page, dialect, steady_ms);
    series_clear(&page);
    return fault;
}

// Takes in the page, or marks the reply as failed and says why.
static void read_reply(ModelServer *server, Reply *reply, int64_t now_ms) {
    char *text = buf_string(&reply->body);
    if (reply->health != HEALTH_OK || reply->status != 200) {
        // What a server says in a refusal is left out, since it may quote a secret and an error is recorded.
        http_cause(reply, NULL);
        if (reply->health == HEALTH_OK)
            reply->health = HEALTH_ERROR;
        return;
    }
    bool is_cut_off = !reply->sized && *text && !text_ends(text, "\n");
    const char *fault = is_cut_off ? "the reply was cut off" : server_read(server, text, now_ms);
    if (fault) {
        TEXT_SET(reply->error, fault);
        reply->health = HEALTH_ERROR;
    }
}

static void on_reply(void *context, Reply *reply) {
    ModelServer *server = context;
    if (!server->in_use)
        return;
    int64_t now_ms = clock_steady_ms();
    read_reply(server, reply, now_ms);
    bool is_first_reading = reply->health == HEALTH_OK && server->source.health == HEALTH_WAITING;
    polling_note(server->polling, &server->source, reply);
    server->settled = !is_first_reading;
    server->next_poll_ms = now_ms + (is_first_reading ? SECOND_READING_MS : PAGE_MS);
}

void server_open(ModelServer *server, const Polling *polling, const char *url) {
    Link *link = server->link;
    if (link)
        http_relink(link, url);
    else
        link = http_link(polling->http, url, false);
    *server = (ModelServer){.polling = polling, .link = link, .in_use = true, .source.kind = SOURCE_SERVER};
    http_public_url(url, server->source.address, sizeof server->source.address);
}

int64_t server_step(ModelServer *server) {
    if (!server->in_use || http_busy(server->link))
        return NEVER_MS;
    // Once settled, it is called on the nearest tick, which saves a wake-up of its own.
    int64_t early_ms = server->settled ? SECOND_MS / 2 : 0;
    if (clock_steady_ms() < server->next_poll_ms - early_ms)
        return server->settled ? NEVER_MS : server->next_poll_ms;
    http_call(server->link, &(Request){.last = true}, on_reply, server);
    return NEVER_MS;
}

void server_fill_job(const ModelServer *server, Job *job) {
    if (server->source.health != HEALTH_OK || clock_steady_ms() - server->readings[0].steady_ms > STALE_MS)
        return;
    job->kind = JOB_SERVING;
    job->figures[JOB_LOGGED_AT] = (Value){0};
    for (JobFigure figure = JOB_PROMPT_RATE; figure < FIRST_DERIVED_FIGURE; figure++)
        if (value_good(server->figures[figure]))
            job->figures[figure] = server->figures[figure];
}

void server_close(ModelServer *server) {
    keep_newest_readings(server, 0);
    server->in_use = false;
}
