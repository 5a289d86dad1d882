// Runs a runtime's rounds: it makes each call, takes its reply, and goes on to the next.
#include "runtime_metrics.h"

#include "base/mem.h"
#include "wire.h"

#define SERVICE "/tpu.monitoring.runtime.RuntimeMetricService/"
#define RETRY_MS (2 * SECOND_MS)
#define UNKNOWN_METRIC_RETRY_MS (5 * MINUTE_MS)
// This stands for a query's id while a metric that the user named is asked for.
#define RAW_QUERY (-1)
#define MAIN_FIGURE_QUERIES (QUERY_BIT(QUERY_DUTY) | QUERY_BIT(QUERY_HBM_USED) | QUERY_BIT(QUERY_HBM_TOTAL))

void runtime_retarget(Runtime *runtime, const Address *address) {
    char url[HOST_NAME_SIZE + 16];
    address_url(address, url, sizeof url);
    if (runtime->link)
        http_relink(runtime->link, url);
    else
        runtime->link = http_link(runtime->polling->http, url, false);
    runtime_free(runtime);
    *runtime =
        (Runtime){.polling = runtime->polling, .link = runtime->link, .remote = runtime->remote, .jobs = runtime->jobs};
    runtime->source.kind = SOURCE_RUNTIME;
    address_spell(address, runtime->source.address, sizeof runtime->source.address);
}

void runtime_init(Runtime *runtime, const Polling *polling, const Address *address, bool remote) {
    *runtime = (Runtime){.polling = polling, .remote = remote};
    runtime_retarget(runtime, address);
}

void runtime_start_over(Runtime *runtime) {
    runtime_forget_job(runtime);
    readings_clear(&runtime->readings);
    runtime->device_count = 0;
    runtime->windows_in_step = 0;
    runtime->poll_ms = 0;
    runtime->source.answered_ms = 0;
}

void runtime_retire(Runtime *runtime) {
    readings_clear(&runtime->readings);
    runtime->retired = true;
    runtime->round_done = true;
    runtime->present = false;
    runtime->started_ms = 0;
    runtime->device_count = 0;
}

static void note_presence(Runtime *runtime, bool present) {
    if (runtime->seen && present != runtime->present)
        runtime_forget_job(runtime);
    runtime->present = present;
    runtime->seen = true;
    if (!present) {
        readings_clear(&runtime->readings);
        runtime->device_count = 0;
    }
}

// A large pod has too many hosts to keep a connection to each that is not open in detail.
static bool is_in_large_pods_background(const Runtime *runtime) {
    return runtime->polling->large_pod && runtime_in_background(runtime);
}

// Whether the runtime itself replied, even if with an error.
static bool was_answered(const Reply *reply) {
    return reply->health == HEALTH_OK || reply->grpc_status > GRPC_OK;
}

static void abandon_round(Runtime *runtime) {
    runtime->todo = 0;
    runtime->raw_index = INT32_MAX;
    runtime->windows_in_step = 0;
    int64_t wait_ms = is_in_large_pods_background(runtime) ? runtime->polling->period_ms - RETRY_MS : RETRY_MS;
    runtime->poll_ms = runtime->polling->tick_ms + wait_ms;
}

static void note_activity(Runtime *runtime) {
    const ReadingList *duties = &runtime->readings.figures[FIGURE_DUTY];
    runtime->any_at_zero = false;
    for (int i = 0; i < duties->count; i++) {
        if (duties->items[i].number == 0)
            runtime->any_at_zero = true;
        if (duties->items[i].number >= WORK_PCT || !runtime->working_ms)
            runtime->working_ms = runtime->polling->tick_ms;
    }
}

// Decides what else this round asks for, now that the duty cycles have come.
static void plan_round(Runtime *runtime, bool duty_changed, bool new_connection) {
    runtime->todo |= runtime_due_queries(runtime);
    // The runtime refreshes its memory figures together with duty.
    if ((duty_changed && !runtime->one_of_many) || runtime_in_background(runtime))
        runtime->todo |= QUERY_BIT(QUERY_HBM_USED);
    // A new connection may lead to a new job, except in a large pod, where every round has one.
    if (new_connection && !runtime->polling->large_pod)
        runtime->todo |= QUERY_BIT(QUERY_UPTIME);
}

static void take_duty(Runtime *runtime, Reply *reply, Family *family) {
    // A metric without data does not mean that the job is gone.
    if (reply->grpc_status == GRPC_NOT_FOUND || reply->grpc_status == GRPC_UNAVAILABLE)
        reply->health = HEALTH_OK;
    if (reply->health == HEALTH_OK || reply->health == HEALTH_REFUSED)
        note_presence(runtime, reply->health == HEALTH_OK);
    polling_note(runtime->polling, &runtime->source, reply);
    if (reply->health != HEALTH_OK) {
        abandon_round(runtime);
        return;
    }
    const RuntimeQuery *query = &RUNTIME_QUERIES[QUERY_DUTY];
    bool changed = query->take(runtime, query, family);
    note_activity(runtime);
    runtime_follow_refresh(runtime, changed);
    // Whoever answers on the connection that told the uptime is still that process.
    bool is_same_connection = runtime->confirmed_ms && runtime->confirmed_connections == runtime->connections;
    if (runtime->holder_watched && is_same_connection)
        runtime->confirmed_ms = clock_steady_ms();
    plan_round(runtime, changed, reply->new_connection);
}

// While a job starts, its total of HBM can be 0, or be missing for some devices.
static bool totals_are_complete(const Runtime *runtime) {
    const ReadingList *totals = &runtime->readings.figures[FIGURE_HBM_TOTAL];
    for (int i = 0; i < totals->count; i++)
        if (isnan(totals->items[i].number) || totals->items[i].number <= 0)
            return false;
    return totals->count == runtime->readings.figures[FIGURE_HBM_USED].count;
}

// Keeps a query that has failed from being made again soon. The main figures are always asked for again.
static void note_failure(Runtime *runtime, const Reply *reply) {
    int id = runtime->query;
    int64_t now_ms = runtime->polling->tick_ms;
    bool is_unknown = reply->grpc_status == GRPC_NOT_FOUND || reply->grpc_status == GRPC_UNIMPLEMENTED;
    if (is_unknown && id > QUERY_HBM_TOTAL)
        runtime->barred_until_ms[id] = now_ms + UNKNOWN_METRIC_RETRY_MS;
    if (reply->health == HEALTH_TIMEOUT || reply->health == HEALTH_REFUSED) {
        // Either this one metric hangs or the whole job does, and the next poll of duty will tell.
        runtime->barred_until_ms[id] = id > QUERY_UPTIME ? now_ms + MINUTE_MS : now_ms;
        runtime->todo = 0;
        runtime->poll_ms = now_ms;
    }
}

// Takes the reply to any row of the table but duty.
static void take_other(Runtime *runtime, const Reply *reply, Family *family) {
    int id = runtime->query;
    const RuntimeQuery *query = &RUNTIME_QUERIES[id];
    int64_t now_ms = runtime->polling->tick_ms;
    if (query->take)
        query->take(runtime, query, family);
    runtime->asked_ms[id] = now_ms;
    if (id == QUERY_UPTIME && was_answered(reply)) {
        runtime->confirmed_ms = clock_steady_ms();
        runtime->confirmed_connections = runtime->connections;
    }
    if (id == QUERY_HBM_USED && !totals_are_complete(runtime) && now_ms >= runtime->barred_until_ms[QUERY_HBM_TOTAL])
        runtime->todo |= QUERY_BIT(QUERY_HBM_TOTAL);
    note_failure(runtime, reply);
}

// Takes the reply about a metric that the user named. One that exists and has no data is kept as an empty family.
static void take_raw(Runtime *runtime, const Reply *reply, const char *name, Family *family) {
    if (family)
        series_put(&runtime->series, family_retain(family), runtime->polling->tick_ms);
    else if (reply->grpc_status == GRPC_UNAVAILABLE)
        series_put(&runtime->series, family_new(name, NULL), runtime->polling->tick_ms);
    else if (reply->grpc_status != GRPC_NOT_FOUND)
        polling_note(runtime->polling, &runtime->source, reply);
}

static const char *metric_fault(const Family *family, int id) {
    if (!family)
        return FAULT_MALFORMED;
    if (family->point_count > FAMILY_POINT_LIMIT)
        return FAULT_POINTS;
    bool by_device = id != RAW_QUERY && runtime_query_is_by_device(&RUNTIME_QUERIES[id]);
    return by_device && family->point_count > HOST_DEVICE_LIMIT ? FAULT_DEVICES : NULL;
}

// Returns the reply's fault, or NULL. A sound reply about one metric sets `family`, which the caller releases.
static const char *read_reply(Runtime *runtime, const Reply *reply, const char *name, Family **family) {
    if (runtime->query == QUERY_LIST)
        return wire_read_names(&reply->body, &runtime->series);
    if (runtime->query == QUERY_STATUS)
        return wire_read_status(&reply->body, runtime->polling->tick_ms, &runtime->series);
    Family *read = wire_read_metric(&reply->body, name);
    const char *fault = metric_fault(read, runtime->query);
    if (fault)
        family_release(read);
    else
        *family = read;
    return fault;
}

// Only duty decides the source's health, but the source must say so if a figure is missing because of a limit.
static void note_excess(Runtime *runtime, const char *fault) {
    if (runtime->query == RAW_QUERY)
        return;
    bool past_limit = fault && !text_equal(fault, FAULT_MALFORMED);
    if (past_limit && runtime->query != QUERY_DUTY) {
        runtime->excess = fault;
        runtime->excess_query = runtime->query;
    } else if (runtime->query == runtime->excess_query || !runtime->present) {
        runtime->excess = NULL;
    }
    if (runtime->source.health != HEALTH_OK)
        return;
    if (runtime->excess)
        TEXT_FORMAT(runtime->source.error, "a reply was left out: %s", runtime->excess);
    else
        TEXT_SET(runtime->source.error, "");
}

static void call_next(Runtime *runtime);

static void on_reply(void *context, Reply *reply) {
    Runtime *runtime = context;
    const SourceOptions *options = runtime->polling->options;
    if (runtime->retired)
        return;
    if (reply->new_connection && was_answered(reply))
        runtime->connections++;
    int id = runtime->query;
    const char *name = id == RAW_QUERY ? options->raw_names[runtime->raw_index] : RUNTIME_QUERIES[id].name;
    Family *family = NULL;
    const char *fault = grpc_succeeded(reply) ? read_reply(runtime, reply, name, &family) : NULL;
    wire_reject(reply, fault);
    if (id == QUERY_DUTY) {
        take_duty(runtime, reply, family);
    } else if (id == RAW_QUERY) {
        take_raw(runtime, reply, name, family);
        runtime->raw_index++;
    } else {
        take_other(runtime, reply, family);
    }
    note_excess(runtime, fault);
    // A runtime that cannot list its metrics still offers those that it has answered.
    if (options->raw && family)
        series_put(&runtime->series, family_retain(family), runtime->polling->tick_ms);
    family_release(family);
    call_next(runtime);
}

static const char *method_of(int id) {
    switch (id) {
    case QUERY_STATUS: return SERVICE "GetTpuRuntimeStatus";
    case QUERY_LIST: return SERVICE "ListSupportedMetrics";
    default: return SERVICE "GetRuntimeMetric";
    }
}

// Makes the first query that is still to do.
static void call_next_query(Runtime *runtime) {
    int id = __builtin_ctz(runtime->todo);
    runtime->query = id;
    runtime->todo &= ~QUERY_BIT(id);
    // The reply about duty may add more queries.
    bool ends_round = id != QUERY_DUTY && !runtime->todo;
    bool hangs_up = ends_round && is_in_large_pods_background(runtime);
    bool with_hlo = id == QUERY_STATUS && runtime->details & WANT_HLO_LOCATION;
    wire_call(runtime->link, method_of(id), RUNTIME_QUERIES[id].name, with_hlo, hangs_up, on_reply, runtime);
}

// After the table's queries come the metrics that the user named, and then the round is done.
static void call_next(Runtime *runtime) {
    int reported = readings_device_count(&runtime->readings);
    if (reported && !(runtime->todo & MAIN_FIGURE_QUERIES))
        runtime->device_count = reported;
    if (runtime->todo) {
        call_next_query(runtime);
        return;
    }
    const SourceOptions *options = runtime->polling->options;
    runtime->query = RAW_QUERY;
    if (runtime->raw_index >= options->raw_name_count || runtime->source.health != HEALTH_OK) {
        runtime->round_done = true;
        return;
    }
    const char *name = options->raw_names[runtime->raw_index];
    wire_call(runtime->link, method_of(RAW_QUERY), name, false, false, on_reply, runtime);
}

static bool user_named(const SourceOptions *options, const char *name) {
    return text_find(options->raw_names, options->raw_name_count, name) >= 0;
}

// The queries that `tputop metrics` needs. Without names it lists all there is.
static uint32_t raw_queries(const SourceOptions *options) {
    if (!options->raw_name_count)
        return QUERY_BIT(QUERY_STATUS) | QUERY_BIT(QUERY_LIST);
    bool needs_status = user_named(options, FAMILY_CORES) || user_named(options, FAMILY_SEQUENCERS) ||
                        user_named(options, FAMILY_QUEUED);
    return needs_status ? QUERY_BIT(QUERY_STATUS) : 0;
}

// A view that has just opened gets its details at once.
static void set_details(Runtime *runtime, unsigned details) {
    const SourceOptions *options = runtime->polling->options;
    unsigned newly_wanted = details & ~runtime->details;
    if (newly_wanted & WANT_HLO_LOCATION)
        runtime->asked_ms[QUERY_STATUS] = 0;
    if (newly_wanted) {
        runtime->poll_ms = 0;
        runtime->windows_in_step = 0;
    }
    runtime->details = details;
    if (options->raw && user_named(options, FAMILY_SEQUENCERS))
        runtime->details |= WANT_HLO_LOCATION;
}

void runtime_tick(Runtime *runtime, unsigned details) {
    const SourceOptions *options = runtime->polling->options;
    set_details(runtime, details);
    if (runtime->retired || http_busy(runtime->link) || runtime->polling->tick_ms < runtime->poll_ms)
        return;
    if (options->raw) {
        // `tputop metrics` makes only one round.
        if (runtime->round_done)
            return;
        runtime->todo |= raw_queries(options);
    }
    runtime->todo |= QUERY_BIT(QUERY_DUTY);
    call_next(runtime);
}

void runtime_confirm(Runtime *runtime, bool now) {
    if (http_busy(runtime->link) && runtime->query == QUERY_UPTIME)
        return;
    runtime->todo |= QUERY_BIT(QUERY_UPTIME);
    if (now && !http_busy(runtime->link))
        call_next(runtime);
}

void runtime_probe(Link *link, ReplyHandler *handler, void *context) {
    wire_call(link, method_of(QUERY_DUTY), RUNTIME_QUERIES[QUERY_DUTY].name, false, true, handler, context);
}

void runtime_free(Runtime *runtime) {
    readings_free(&runtime->readings);
    series_clear(&runtime->series);
}
