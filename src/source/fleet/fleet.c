// Polls the query API: one query after another, with back-off, and for the cloud with a token.
#include "fleet.h"

#include "../shared/backend.h"
#include "../shared/polling.h"
#include "base/mem.h"
#include "net/address.h"
#include "token.h"

#include <stdlib.h>
#include <string.h>

#define PROMETHEUS_PORT 9090
#define CLOUD_ENDPOINT "https://monitoring.googleapis.com/"
#define HISTORY_S 1800
#define SHORTEST_SPAN_S 30
#define DEADLINE_MS 10000
#define REPLY_LIMIT_BYTES (16 << 20)
// Cloud Monitoring bills by the series returned, has a sample a minute, and is up to three minutes late.
#define CLOUD_PERIOD_MS MINUTE_MS
#define CLOUD_FRESH_MS (5 * MINUTE_MS + 30 * SECOND_MS)
#define USUAL_SPACING_MS (15 * SECOND_MS)
#define FIRST_RETRIES 3
#define LONGEST_BACK_OFF_MS (5 * MINUTE_MS)
#define TOKEN_POLL_MS 20
// A family that had no series sits out this many rounds.
#define REST_ROUNDS 4
#define LONGEST_SPACING_MS (5 * MINUTE_MS)

// How one family is being asked.
typedef struct {
    int span_s;
    int rest_rounds; // that it has yet to sit out
    Error refusal;   // why the server last would not answer for it
} QueryState;

typedef struct {
    const SourceOptions *options;
    Link *link;
    bool cloud;
    Token token;
    FleetData data;
    QueryState queries[DIALECT_COUNT];
    int64_t spacing_ms; // the shortest of the families that have series

    // The round that is under way.
    bool in_round, token_renewed;
    int dialect, turn;
    PromAnswers coming[DIALECT_COUNT];

    bool started, has_history;
    int failures;
    int64_t due_ms;                      // on the steady clock
    int64_t tick_ms, wall_ms, filled_ms; // the last two are wall times
} Fleet;

static bool cloud_url(const char *project, char *url, size_t size, Error *error) {
    const char *endpoint = text_env("CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING");
    endpoint = endpoint ? endpoint : CLOUD_ENDPOINT;
    text_format(url, size, "%s%sv1/projects/%s/location/global/prometheus", endpoint,
                text_ends(endpoint, "/") ? "" : "/", project);
    return (text_starts(url, "https://") && http_valid_url(url)) ||
           FAIL(error,
                "CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING must be an https URL: a token is sent only over TLS");
}

static void *open_fleet(const SourceOptions *options, Http *http, Error *error) {
    SourceChoice choice = {0};
    for (int i = 0; i < options->choice_count; i++)
        if (options->choices[i].kind == SOURCE_PROMQL || options->choices[i].kind == SOURCE_CLOUD)
            choice = options->choices[i];
    char url[2048] = "";
    bool cloud = choice.kind == SOURCE_CLOUD;
    if (cloud && !cloud_url(choice.address, url, sizeof url, error))
        return NULL;
    if (!cloud)
        address_to_url(choice.address, PROMETHEUS_PORT, "", url, sizeof url);
    // People paste the address of the web page or of the API.
    url[strcspn(url, "?#")] = '\0';
    static const char *const tails[] = {"/", "/graph", "/query_range", "/query", "/api/v1"};
    for (int i = 0; i < COUNT_OF(tails); i++)
        if (text_ends(url, tails[i]))
            url[strlen(url) - strlen(tails[i])] = '\0';
    Fleet *fleet = mem_alloc(sizeof *fleet);
    *fleet = (Fleet){.options = options,
                     .link = http_link(http, url, true),
                     .cloud = cloud,
                     .token.http = http,
                     .data.source.kind = choice.kind,
                     .spacing_ms = cloud ? MINUTE_MS : USUAL_SPACING_MS};
    for (int i = 0; i < DIALECT_COUNT; i++) {
        fleet->queries[i].span_s = HISTORY_S;
        fleet->data.timings[i] = (ScrapeTiming){fleet->spacing_ms, CLOUD_FRESH_MS};
    }
    if (cloud)
        TEXT_SET(fleet->data.source.address, choice.address);
    else
        http_public_url(url, fleet->data.source.address, sizeof fleet->data.source.address);
    return fleet;
}

static int64_t period_ms(const Fleet *fleet) {
    return fleet->cloud ? CLOUD_PERIOD_MS : CLAMP(fleet->spacing_ms / 2, WINDOW_MS, 30 * SECOND_MS);
}

static int recent_span_s(const Fleet *fleet, int dialect) {
    const ScrapeTiming *timing = &fleet->data.timings[dialect];
    return (int)((timing->fresh_ms + timing->spacing_ms) / SECOND_MS);
}

static void free_families(PromAnswers *answers) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        promql_free(&answers[i]);
}

static void forget_answers(FleetData *data) {
    fleet_hosts_free(&data->hosts);
    free_families(data->answers);
}

static bool found_series(const Fleet *fleet) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        if (fleet->coming[i].count)
            return true;
    return false;
}

// The server's first warning in this round, or an empty text.
static const char *first_warning(const Fleet *fleet) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        if (*fleet->coming[i].warning)
            return fleet->coming[i].warning;
    return "";
}

static void end_round(Fleet *fleet, Health health, const char *cause) {
    fleet->data.source.health = health;
    TEXT_SET(fleet->data.source.error, cause);
    free_families(fleet->coming);
    fleet->in_round = false;
    fleet->started = true;
    fleet->due_ms = clock_steady_ms() + period_ms(fleet);
}

// Each family is scraped at its own pace, which decides when its samples are stale and how far back to ask.
static void learn_cadences(Fleet *fleet) {
    FleetData *data = &fleet->data;
    bool known[DIALECT_COUNT];
    fleet->spacing_ms = LONGEST_SPACING_MS;
    for (int i = 0; i < DIALECT_COUNT; i++) {
        int64_t spacing_ms = fleet->cloud ? MINUTE_MS : fleet_spacing_ms(&data->answers[i]);
        known[i] = spacing_ms != 0;
        if (known[i])
            data->timings[i].spacing_ms = MIN(spacing_ms, LONGEST_SPACING_MS);
        if (data->answers[i].count)
            fleet->spacing_ms = MIN(fleet->spacing_ms, data->timings[i].spacing_ms);
    }
    for (int i = 0; i < DIALECT_COUNT; i++) {
        if (!fleet->cloud)
            data->timings[i].fresh_ms = 2 * data->timings[i].spacing_ms + period_ms(fleet) + WINDOW_MS;
        // It takes two samples to learn the spacing.
        int learning_s = MIN(fleet->queries[i].span_s, (int)(2 * LONGEST_SPACING_MS / SECOND_MS));
        fleet->queries[i].span_s = known[i] ? recent_span_s(fleet, i) : learning_s;
    }
}

// Reads are billed, so a family without series is asked only now and then. A warning may be why it had none.
static void rest_empty_families(Fleet *fleet) {
    for (int i = 0; i < DIALECT_COUNT; i++) {
        QueryState *query = &fleet->queries[i];
        if (query->rest_rounds)
            query->rest_rounds--;
        else if (!fleet->coming[i].count && !*fleet->coming[i].warning)
            query->rest_rounds = REST_ROUNDS;
    }
}

// Says why hosts may be missing from a round that went well.
static Error round_warning(const Fleet *fleet) {
    Error warning = {""};
    for (int i = 0; i < DIALECT_COUNT; i++)
        if (*fleet->queries[i].refusal.text) {
            error_set(&warning, "hosts may be missing, as one family of series was refused: %s",
                      fleet->queries[i].refusal.text);
            return warning;
        }
    if (*first_warning(fleet))
        error_set(&warning, "the server warns: %s", first_warning(fleet));
    return warning;
}

static void take_round(Fleet *fleet) {
    Error warning = round_warning(fleet), error;
    for (int i = 0; i < DIALECT_COUNT; i++)
        promql_sort(&fleet->coming[i]);
    FleetHosts hosts;
    if (!fleet_hosts_find(fleet->coming, &hosts, &error)) {
        end_round(fleet, HEALTH_ERROR, error.text);
        return;
    }
    rest_empty_families(fleet);
    forget_answers(&fleet->data);
    fleet->data.hosts = hosts;
    for (int i = 0; i < DIALECT_COUNT; i++) {
        fleet->data.answers[i] = fleet->coming[i];
        fleet->coming[i] = (PromAnswers){0};
    }
    learn_cadences(fleet);
    fleet->has_history = !fleet->started;
    end_round(fleet, HEALTH_OK, warning.text);
}

static void end_empty_round(Fleet *fleet) {
    forget_answers(&fleet->data);
    Error error;
    error_set(&error, "%s%s%s", fleet->options->selector ? "no TPU series match the selector" : "it has no TPU series",
              *first_warning(fleet) ? ", and warns: " : "", first_warning(fleet));
    end_round(fleet, HEALTH_ERROR, error.text);
}

// Returns whether any was resting.
static bool wake_families(Fleet *fleet) {
    bool woken = false;
    for (int i = 0; i < DIALECT_COUNT; i++) {
        woken |= fleet->queries[i].rest_rounds > 0;
        fleet->queries[i].rest_rounds = 0;
    }
    return woken;
}

// Moves to the first family from this one on that is to be asked. False if there is none.
static bool turn_to_family(Fleet *fleet, int dialect) {
    for (; dialect < DIALECT_COUNT; dialect++) {
        bool foreign = fleet->cloud && !DIALECTS[dialect].in_cloud;
        if (foreign || fleet->queries[dialect].rest_rounds)
            continue;
        fleet->dialect = dialect;
        fleet->turn = 0;
        return true;
    }
    return false;
}

static void end_family(Fleet *fleet) {
    if (turn_to_family(fleet, fleet->dialect + 1))
        return;
    if (found_series(fleet))
        take_round(fleet);
    else if (wake_families(fleet))
        turn_to_family(fleet, 0);
    else
        end_empty_round(fleet);
}

// Moves to the family's next query, unless that was its last or it has shown no series.
static void advance(Fleet *fleet) {
    const PromDialect *dialect = &DIALECTS[fleet->dialect];
    int ask = promql_ask(dialect, fleet->turn++);
    bool empty = !fleet->coming[fleet->dialect].count && ask == (int)dialect->last_probe;
    if (empty || promql_ask(dialect, fleet->turn) < 0)
        end_family(fleet);
}

// Each server refuses a query as too large in its own words, so any refusal that could mean that is met with less.
static bool ask_for_less(Fleet *fleet, const Reply *reply) {
    QueryState *query = &fleet->queries[fleet->dialect];
    int recent_s = recent_span_s(fleet, fleet->dialect);
    bool too_large = reply->too_large || reply->status == 400 || reply->status == 413 || reply->status == 422 ||
                     (reply->status >= 500 && fleet->failures && query->span_s > recent_s);
    int least_s = fleet->cloud ? recent_s : SHORTEST_SPAN_S;
    if (!too_large || query->span_s <= least_s)
        return false;
    query->span_s = MAX(query->span_s / 4, least_s);
    return true;
}

// Returns whether the same query is to be made again.
static bool should_retry(Fleet *fleet, const Reply *reply) {
    if (reply->status == 401 && fleet->cloud && !fleet->token_renewed) {
        token_forget(&fleet->token);
        return fleet->token_renewed = true;
    }
    bool less = ask_for_less(fleet, reply);
    if (!http_may_pass(reply))
        return less;
    int64_t back_off_ms = MAX(SECOND_MS << MIN(fleet->failures, 10), reply->retry_after_s * SECOND_MS);
    fleet->due_ms = clock_steady_ms() + MIN(back_off_ms, LONGEST_BACK_OFF_MS);
    if (++fleet->failures > FIRST_RETRIES || fleet->started || back_off_ms > DEADLINE_MS) {
        fleet->started = true;
        fleet->data.source.health = HEALTH_ERROR;
        TEXT_SET(fleet->data.source.error, reply->error);
    }
    return true;
}

// Sets the reply's error. The server's own words come first: a 403 is also a missing scope or a disabled API.
static void explain_refusal(const Fleet *fleet, Reply *reply) {
    Buf words = {0};
    if (reply->status == 401 && fleet->cloud)
        buf_text(&words, "the token was refused, so run gcloud auth login. ");
    http_words(reply, &words);
    if (!words.length && reply->status == 429)
        buf_text(&words, "too many requests");
    if (!words.length && reply->status == 403 && fleet->cloud)
        buf_text(&words, "the account needs roles/monitoring.viewer, the VM a scope for it, and the project the API");
    token_scrub(&fleet->token, buf_string(&words));
    http_cause(reply, text_trim(words.data));
    buf_free(&words);
}

// A server may refuse names that it does not know. That costs the other families nothing, unless this one had hosts.
static bool can_do_without_family(const Fleet *fleet, const Reply *reply) {
    bool refused = reply->status == 400 || reply->status == 403 || reply->status == 404 || reply->status == 422;
    bool has_hosts = fleet->coming[fleet->dialect].count || fleet->data.answers[fleet->dialect].count;
    return refused && !has_hosts && (found_series(fleet) || fleet->data.hosts.count);
}

static void take_failure(Fleet *fleet, const Reply *reply) {
    QueryState *query = &fleet->queries[fleet->dialect];
    // The history may be what it cannot give in time.
    if (reply->health == HEALTH_TIMEOUT || query->span_s < recent_span_s(fleet, fleet->dialect))
        query->span_s = recent_span_s(fleet, fleet->dialect);
    Error error;
    error_set(&error, "%s%s", reply->error, reply->too_large ? ": narrow it with --selector" : "");
    if (can_do_without_family(fleet, reply)) {
        query->refusal = error;
        end_family(fleet);
    } else {
        end_round(fleet, reply->health == HEALTH_OK ? HEALTH_ERROR : reply->health, error.text);
    }
}

static void on_reply(void *context, Reply *reply) {
    Fleet *fleet = context;
    const PromDialect *dialect = &DIALECTS[fleet->dialect];
    PromAnswers *coming = &fleet->coming[fleet->dialect];
    Error error;
    token_scrub(&fleet->token, buf_string(&reply->body));
    if (reply->status != 200)
        explain_refusal(fleet, reply);
    if (should_retry(fleet, reply))
        return;
    if (reply->health != HEALTH_OK || reply->status != 200) {
        take_failure(fleet, reply);
    } else if (promql_read(reply->body.data, dialect, promql_ask(dialect, fleet->turn), coming, &error)) {
        token_scrub(&fleet->token, coming->warning);
        fleet->queries[fleet->dialect].refusal = (Error){""};
        fleet->failures = 0;
        advance(fleet);
    } else {
        token_scrub(&fleet->token, error.text);
        end_round(fleet, HEALTH_ERROR, error.text);
    }
}

static int64_t step(void *self) {
    Fleet *fleet = self;
    if (http_busy(fleet->link))
        return NEVER_MS;
    if (clock_steady_ms() < fleet->due_ms)
        return fleet->due_ms;
    if (!fleet->in_round) {
        fleet->in_round = true;
        fleet->token_renewed = false;
        turn_to_family(fleet, 0);
    }
    TokenState token = fleet->cloud ? token_get(&fleet->token) : TOKEN_READY;
    if (token == TOKEN_FAILED)
        end_round(fleet, HEALTH_ERROR, fleet->token.error.text);
    if (token != TOKEN_READY)
        return MAX(fleet->due_ms, clock_steady_ms() + TOKEN_POLL_MS);
    const PromDialect *dialect = &DIALECTS[fleet->dialect];
    Buf path = {0};
    promql_path(&path, dialect, promql_ask(dialect, fleet->turn), fleet->options->selector,
                fleet->queries[fleet->dialect].span_s);
    Request request = {.path = path.data,
                       .header = fleet->cloud ? fleet->token.header.data : NULL,
                       .deadline_ms = DEADLINE_MS,
                       .limit_bytes = REPLY_LIMIT_BYTES};
    http_call(fleet->link, &request, on_reply, fleet);
    buf_free(&path);
    return NEVER_MS;
}

static void tick(void *self, int64_t at_ms, Wants wants) {
    Fleet *fleet = self;
    (void)wants;
    // The two clocks stay in step unless one jumps, so that a sample's age does not jitter.
    int64_t wall_ms = fleet->wall_ms + at_ms - fleet->tick_ms;
    fleet->wall_ms = llabs(clock_wall_ms() - wall_ms) < SECOND_MS ? wall_ms : clock_wall_ms();
    fleet->tick_ms = at_ms;
}

static Readiness readiness(const void *self) {
    return ((const Fleet *)self)->started ? READINESS_SETTLED : READINESS_STARTING;
}

static int64_t oldest_sample_ms(const FleetData *data) {
    int64_t oldest_ms = NEVER_MS;
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++)
        for (int i = 0; i < data->answers[dialect].count; i++)
            oldest_ms = MIN(oldest_ms, data->answers[dialect].items[i].samples->wall_ms);
    return oldest_ms;
}

static bool backfill(void *self, int64_t now_ms, Sample *sample) {
    Fleet *fleet = self;
    int64_t step_ms = MAX(fleet->spacing_ms, WINDOW_MS), now_wall_ms = fleet->wall_ms + now_ms - fleet->tick_ms;
    if (fleet->has_history && !fleet->filled_ms) {
        fleet->filled_ms = MIN(now_wall_ms, oldest_sample_ms(&fleet->data));
        fleet->filled_ms = MAX(fleet->filled_ms, now_wall_ms - HISTORY_S * SECOND_MS);
    }
    fleet->has_history &= fleet->filled_ms < now_wall_ms;
    if (!fleet->has_history)
        return false;
    sample->at_ms = now_ms - (now_wall_ms - fleet->filled_ms);
    sample->interval_ms = (int)step_ms;
    fleet_fill(&fleet->data, fleet->filled_ms, sample->at_ms, true, sample);
    fleet->filled_ms += step_ms;
    return true;
}

static void fill(void *self, Sample *sample) {
    const Fleet *fleet = self;
    fleet_fill(&fleet->data, fleet->wall_ms, fleet->tick_ms, false, sample);
}

static void close_fleet(void *self) {
    Fleet *fleet = self;
    token_free(&fleet->token);
    free_families(fleet->coming);
    forget_answers(&fleet->data);
    free(fleet);
}

const Backend FLEET_BACKEND = {.open = open_fleet,
                               .tick = tick,
                               .step = step,
                               .readiness = readiness,
                               .backfill = backfill,
                               .fill = fill,
                               .close = close_fleet};
