// A dialect is one family of series, with its own names for the figures. A round makes every dialect's queries in turn,
// and gathers the answers in `coming` until all are in. A span is how far back a query reaches, and a spacing is the
// time between two samples of a series.
#include "fleet_poller.h"

#include "base/mem.h"

#define SHORTEST_SPAN_S 30
#define DEADLINE_MS 10000
#define REPLY_LIMIT_BYTES (16 << 20)
// Cloud Monitoring bills by the series returned, has a sample a minute, and is up to three minutes late.
#define CLOUD_PERIOD_MS MINUTE_MS
#define CLOUD_FRESH_MS (5 * MINUTE_MS + 30 * SECOND_MS)
#define LONGEST_PERIOD_MS (30 * SECOND_MS)
#define USUAL_SPACING_MS (15 * SECOND_MS)
#define LONGEST_SPACING_MS (5 * MINUTE_MS)
// At the start, so many failures are retried before one is shown.
#define FIRST_RETRIES 3
#define LONGEST_BACK_OFF_MS (5 * MINUTE_MS)
#define TOKEN_POLL_MS 20
// A dialect that had no series sits out this many rounds.
#define REST_ROUNDS 4

void fleet_poller_init(FleetPoller *poller, Http *http, SourceKind kind, const char *url, const char *selector) {
    bool cloud = kind == SOURCE_CLOUD;
    *poller = (FleetPoller){.selector = selector,
                            .link = http_link(http, url, true),
                            .cloud = cloud,
                            .token.http = http,
                            .data.source.kind = kind,
                            .spacing_ms = cloud ? MINUTE_MS : USUAL_SPACING_MS};
    for (int i = 0; i < DIALECT_COUNT; i++) {
        poller->queries[i].span_s = FLEET_HISTORY_S;
        poller->data.timings[i] = (ScrapeTiming){.spacing_ms = poller->spacing_ms, .fresh_ms = CLOUD_FRESH_MS};
    }
}

// The pause between two rounds.
static int64_t period_ms(const FleetPoller *poller) {
    return poller->cloud ? CLOUD_PERIOD_MS : CLAMP(poller->spacing_ms / 2, WINDOW_MS, LONGEST_PERIOD_MS);
}

// A span that holds each series' newest sample and the one before it.
static int recent_span_s(const FleetPoller *poller, int dialect) {
    const ScrapeTiming *timing = &poller->data.timings[dialect];
    return (int)((timing->fresh_ms + timing->spacing_ms) / SECOND_MS);
}

static void free_each_dialect(PromAnswers *answers) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        promql_free(&answers[i]);
}

static void forget_answers(FleetData *data) {
    fleet_hosts_free(&data->hosts);
    free_each_dialect(data->answers);
}

static bool round_has_series(const FleetPoller *poller) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        if (poller->coming[i].count)
            return true;
    return false;
}

// The server's first warning in this round, or an empty text.
static const char *first_warning(const FleetPoller *poller) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        if (*poller->coming[i].warning)
            return poller->coming[i].warning;
    return "";
}

static void show_health(FleetPoller *poller, Health health, const char *cause) {
    poller->data.source.health = health;
    TEXT_SET(poller->data.source.error, cause);
    poller->started = true;
}

static void end_round(FleetPoller *poller, Health health, const char *cause) {
    show_health(poller, health, cause);
    free_each_dialect(poller->coming);
    poller->in_round = false;
    poller->due_ms = clock_steady_ms() + period_ms(poller);
}

// Each dialect is scraped at its own pace, which decides when its samples are stale and how far back to ask.
static void learn_timings(FleetPoller *poller) {
    FleetData *data = &poller->data;
    bool is_known[DIALECT_COUNT];
    poller->spacing_ms = LONGEST_SPACING_MS;
    for (int i = 0; i < DIALECT_COUNT; i++) {
        int64_t spacing_ms = poller->cloud ? MINUTE_MS : fleet_spacing_ms(&data->answers[i]);
        is_known[i] = spacing_ms != 0;
        if (is_known[i])
            data->timings[i].spacing_ms = MIN(spacing_ms, LONGEST_SPACING_MS);
        if (data->answers[i].count)
            poller->spacing_ms = MIN(poller->spacing_ms, data->timings[i].spacing_ms);
    }
    for (int i = 0; i < DIALECT_COUNT; i++) {
        if (!poller->cloud)
            data->timings[i].fresh_ms = 2 * data->timings[i].spacing_ms + period_ms(poller) + WINDOW_MS;
        // It takes two samples to learn the spacing, so until then the span stays long.
        int learning_s = MIN(poller->queries[i].span_s, (int)(2 * LONGEST_SPACING_MS / SECOND_MS));
        poller->queries[i].span_s = is_known[i] ? recent_span_s(poller, i) : learning_s;
    }
}

// Reads are billed, so a dialect without series is asked only now and then. It does not rest after a warning, which may
// be why it had none.
static void rest_empty_dialects(FleetPoller *poller) {
    for (int i = 0; i < DIALECT_COUNT; i++) {
        QueryState *query = &poller->queries[i];
        if (query->rest_rounds)
            query->rest_rounds--;
        else if (!poller->coming[i].count && !*poller->coming[i].warning)
            query->rest_rounds = REST_ROUNDS;
    }
}

// Says why hosts may be missing from a round that went well, or is empty.
static Error round_warning(const FleetPoller *poller) {
    Error warning = {""};
    for (int i = 0; i < DIALECT_COUNT; i++) {
        const char *refusal = poller->queries[i].refusal.text;
        if (*refusal) {
            error_set(&warning, "hosts may be missing, as one family of series was refused: %s", refusal);
            return warning;
        }
    }
    if (*first_warning(poller))
        error_set(&warning, "the server warns: %s", first_warning(poller));
    return warning;
}

// Replaces the last round's hosts and answers with this round's.
static void end_round_with_series(FleetPoller *poller) {
    for (int i = 0; i < DIALECT_COUNT; i++)
        promql_sort(&poller->coming[i]);
    FleetHosts hosts;
    Error error;
    if (!fleet_hosts_find(poller->coming, &hosts, &error)) {
        end_round(poller, HEALTH_ERROR, error.text);
        return;
    }
    Error warning = round_warning(poller);
    rest_empty_dialects(poller);
    forget_answers(&poller->data);
    poller->data.hosts = hosts;
    for (int i = 0; i < DIALECT_COUNT; i++) {
        poller->data.answers[i] = poller->coming[i];
        poller->coming[i] = (PromAnswers){0};
    }
    learn_timings(poller);
    poller->has_history = !poller->started;
    end_round(poller, HEALTH_OK, warning.text);
}

static void end_empty_round(FleetPoller *poller) {
    forget_answers(&poller->data);
    Error error;
    error_set(&error, "%s", poller->selector ? "no TPU series match the selector" : "it has no TPU series");
    if (*first_warning(poller))
        TEXT_APPEND(error.text, ", and warns: %s", first_warning(poller));
    end_round(poller, HEALTH_ERROR, error.text);
}

// Moves to the first dialect that is still to be asked in this round. Returns false if there is none.
static bool turn_to_next_dialect(FleetPoller *poller) {
    for (int dialect = 0; dialect < DIALECT_COUNT; dialect++) {
        QueryState *query = &poller->queries[dialect];
        bool server_may_have_it = !poller->cloud || DIALECTS[dialect].in_cloud;
        if (!server_may_have_it || query->asked || query->rest_rounds)
            continue;
        query->asked = true;
        poller->dialect = dialect;
        poller->turn = 0;
        return true;
    }
    return false;
}

// Goes on to the next dialect, or ends the round if none is left.
static void end_dialect(FleetPoller *poller) {
    if (turn_to_next_dialect(poller))
        return;
    if (round_has_series(poller)) {
        end_round_with_series(poller);
        return;
    }
    // A round that has found nothing tries the resting dialects too before it says so.
    for (int i = 0; i < DIALECT_COUNT; i++)
        poller->queries[i].rest_rounds = 0;
    if (!turn_to_next_dialect(poller))
        end_empty_round(poller);
}

// What the current query asks for, or NO_ASK after the dialect's last query.
static int current_ask(const FleetPoller *poller) {
    return promql_ask(&DIALECTS[poller->dialect], poller->turn);
}

// Moves to the dialect's next query, unless that was its last or it has shown no series.
static void next_query(FleetPoller *poller) {
    // If the queries up to the last probe show no series, the server has none of this dialect.
    bool was_last_probe = current_ask(poller) == (int)DIALECTS[poller->dialect].last_probe;
    bool server_lacks_dialect = was_last_probe && !poller->coming[poller->dialect].count;
    poller->turn++;
    if (server_lacks_dialect || current_ask(poller) == NO_ASK)
        end_dialect(poller);
}

// Each server refuses a query as too large in its own words, so this takes any refusal that could mean that.
static bool may_be_too_large(const FleetPoller *poller, const Reply *reply) {
    bool is_refused_for_size = reply->status == 400 || reply->status == 413 || reply->status == 422;
    if (reply->too_large || is_refused_for_size)
        return true;
    bool asks_for_history = poller->queries[poller->dialect].span_s > recent_span_s(poller, poller->dialect);
    bool fails_again = reply->status >= 500 && poller->failures > 0;
    return fails_again && asks_for_history;
}

// Returns false if the span is as short as it can be.
static bool shorten_span(FleetPoller *poller) {
    QueryState *query = &poller->queries[poller->dialect];
    int least_s = poller->cloud ? recent_span_s(poller, poller->dialect) : SHORTEST_SPAN_S;
    if (query->span_s <= least_s)
        return false;
    query->span_s = MAX(query->span_s / 4, least_s);
    return true;
}

// Waits twice as long after each failure, or as long as the server asks.
static void back_off(FleetPoller *poller, const Reply *reply) {
    int64_t doubled_ms = SECOND_MS << MIN(poller->failures, 10);
    int64_t wait_ms = MAX(doubled_ms, reply->retry_after_s * SECOND_MS);
    poller->due_ms = clock_steady_ms() + MIN(wait_ms, LONGEST_BACK_OFF_MS);
    poller->failures++;
    bool first_sample_can_wait = !poller->started && poller->failures <= FIRST_RETRIES && wait_ms <= DEADLINE_MS;
    if (!first_sample_can_wait)
        show_health(poller, HEALTH_ERROR, reply->error);
}

// Returns whether the same query is to be made again: with a new token, for a shorter span, or later.
static bool prepare_retry(FleetPoller *poller, const Reply *reply) {
    if (reply->status == 401 && poller->cloud && !poller->token_renewed) {
        token_forget(&poller->token);
        poller->token_renewed = true;
        return true;
    }
    bool asks_for_less = may_be_too_large(poller, reply) && shorten_span(poller);
    // A failure that may pass is one whose status says to try again later.
    if (!http_is_transient(reply))
        return asks_for_less;
    back_off(poller, reply);
    return true;
}

// Sets the reply's error. The server's own words come first, since a 403 can also be a missing scope or a disabled API.
static void explain_refusal(const FleetPoller *poller, Reply *reply) {
    Buf words = {0};
    if (reply->status == 401 && poller->cloud)
        buf_text(&words, "the token was refused, so run gcloud auth login. ");
    http_refusal_text(reply, &words);
    if (!words.length && reply->status == 429)
        buf_text(&words, "too many requests");
    if (!words.length && reply->status == 403 && poller->cloud)
        buf_text(&words, "the account needs roles/monitoring.viewer, the VM a scope for it, and the project the API");
    token_scrub(&poller->token, buf_string(&words));
    http_cause(reply, text_trim(words.data));
    buf_free(&words);
}

static bool may_be_refused_for_its_name(const Reply *reply) {
    switch (reply->status) {
    case 400:
    case 403:
    case 404:
    case 422: return true;
    default: return false;
    }
}

// A server may refuse names that it does not know. That need not spoil the round, unless this dialect had hosts.
static bool can_do_without_dialect(const FleetPoller *poller, const Reply *reply) {
    bool dialect_has_hosts = poller->coming[poller->dialect].count || poller->data.answers[poller->dialect].count;
    if (dialect_has_hosts || !may_be_refused_for_its_name(reply))
        return false;
    return round_has_series(poller) || poller->data.hosts.count;
}

// Handles a failure that is not retried. It ends the round, or only the dialect if the round can do without that.
static void take_failure(FleetPoller *poller, const Reply *reply) {
    QueryState *query = &poller->queries[poller->dialect];
    // After a timeout the history is given up, as it may be what the server cannot give in time. A span that was
    // shortened in vain is restored.
    int recent_s = recent_span_s(poller, poller->dialect);
    if (reply->health == HEALTH_TIMEOUT || query->span_s < recent_s)
        query->span_s = recent_s;
    Error error;
    error_set(&error, "%s%s", reply->error, reply->too_large ? ": narrow it with --selector" : "");
    if (can_do_without_dialect(poller, reply)) {
        query->refusal = error;
        end_dialect(poller);
    } else {
        end_round(poller, reply->health == HEALTH_OK ? HEALTH_ERROR : reply->health, error.text);
    }
}

static void take_answer(FleetPoller *poller, const char *text) {
    PromAnswers *coming = &poller->coming[poller->dialect];
    Error error;
    // The texts are scrubbed again once they are decoded, since JSON's escapes can hide the token.
    if (!promql_read(text, &DIALECTS[poller->dialect], current_ask(poller), coming, &error)) {
        token_scrub(&poller->token, error.text);
        end_round(poller, HEALTH_ERROR, error.text);
        return;
    }
    token_scrub(&poller->token, coming->warning);
    poller->queries[poller->dialect].refusal = (Error){""};
    poller->failures = 0;
    next_query(poller);
}

static void on_reply(void *context, Reply *reply) {
    FleetPoller *poller = context;
    token_scrub(&poller->token, buf_string(&reply->body));
    if (reply->status != 200)
        explain_refusal(poller, reply);
    if (prepare_retry(poller, reply))
        return;
    if (reply->health == HEALTH_OK && reply->status == 200)
        take_answer(poller, reply->body.data);
    else
        take_failure(poller, reply);
}

static void begin_round(FleetPoller *poller) {
    poller->in_round = true;
    poller->token_renewed = false;
    for (int i = 0; i < DIALECT_COUNT; i++)
        poller->queries[i].asked = false;
    turn_to_next_dialect(poller);
}

static void send_query(FleetPoller *poller) {
    Buf path = {0};
    int span_s = poller->queries[poller->dialect].span_s;
    promql_path(&path, &DIALECTS[poller->dialect], current_ask(poller), poller->selector, span_s);
    Request request = {.path = path.data,
                       .header = poller->cloud ? poller->token.header.data : NULL,
                       .deadline_ms = DEADLINE_MS,
                       .limit_bytes = REPLY_LIMIT_BYTES};
    http_call(poller->link, &request, on_reply, poller);
    buf_free(&path);
}

// Makes the next query if it is due. Returns when to run again, which is NEVER_MS while a reply is awaited.
int64_t fleet_poller_step(FleetPoller *poller) {
    if (http_busy(poller->link))
        return NEVER_MS;
    if (clock_steady_ms() < poller->due_ms)
        return poller->due_ms;
    if (!poller->in_round)
        begin_round(poller);
    TokenState token = poller->cloud ? token_get(&poller->token) : TOKEN_READY;
    if (token == TOKEN_COMING)
        return clock_steady_ms() + TOKEN_POLL_MS;
    if (token == TOKEN_FAILED) {
        end_round(poller, HEALTH_ERROR, poller->token.error.text);
        return poller->due_ms;
    }
    send_query(poller);
    return NEVER_MS;
}

void fleet_poller_free(FleetPoller *poller) {
    token_free(&poller->token);
    free_each_dialect(poller->coming);
    forget_answers(&poller->data);
}
