// A round is one call after another on one connection, duty first. Only duty's fate decides the source's health.
#include "runtime_metrics.h"

#include "base/mem.h"
#include "wire.h"

#include <string.h>

#define SERVICE "/tpu.monitoring.runtime.RuntimeMetricService/"
#define RETRY_MS (2 * SECOND_MS)
#define UNKNOWN_METRIC_RETRY_MS (5 * MINUTE_MS)
#define RAW_QUERY (-1)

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
    runtime->device_count = runtime->windows_in_step = 0;
    runtime->poll_ms = runtime->source.answered_ms = 0;
}

void runtime_retire(Runtime *runtime) {
    readings_clear(&runtime->readings);
    runtime->retired = runtime->round_done = true;
    runtime->present = false;
    runtime->started_ms = runtime->device_count = 0;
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

static void take_duty(Runtime *runtime, Reply *reply, Family *family) {
    // A metric without data does not mean that the job is gone.
    if (reply->grpc_status == GRPC_NOT_FOUND || reply->grpc_status == GRPC_UNAVAILABLE)
        reply->health = HEALTH_OK;
    if (reply->health == HEALTH_OK || reply->health == HEALTH_REFUSED)
        note_presence(runtime, reply->health == HEALTH_OK);
    polling_note(runtime->polling, &runtime->source, reply);
    if (reply->health != HEALTH_OK) {
        runtime->todo = 0;
        runtime->raw_index = INT32_MAX;
        runtime->windows_in_step = 0;
        bool crowded = runtime_in_background(runtime) && runtime->polling->large_pod;
        runtime->poll_ms = runtime->polling->tick_ms + (crowded ? runtime->polling->period_ms - RETRY_MS : RETRY_MS);
        return;
    }
    bool changed = RUNTIME_QUERIES[QUERY_DUTY].take(runtime, &RUNTIME_QUERIES[QUERY_DUTY], family);
    const ReadingList *duties = &runtime->readings.figures[FIGURE_DUTY];
    runtime->any_at_zero = false;
    for (int i = 0; i < duties->count; i++) {
        runtime->any_at_zero |= duties->items[i].number == 0;
        if (duties->items[i].number >= WORK_PCT || !runtime->working_ms)
            runtime->working_ms = runtime->polling->tick_ms;
    }
    runtime_follow_refresh(runtime, changed);
    // Whoever answers on the connection that told the uptime is still that process.
    if (runtime->holder_watched && runtime->confirmed_ms && runtime->confirmed_connections == runtime->connections)
        runtime->confirmed_ms = clock_steady_ms();
    // Memory is refreshed with duty, and a new connection may be to a new job.
    runtime->todo |= runtime_due_queries(runtime) |
                     ((changed && !runtime->thrifty) || runtime_in_background(runtime) ? BIT(QUERY_HBM_USED) : 0) |
                     (reply->new_connection && !runtime->polling->large_pod ? BIT(QUERY_UPTIME) : 0);
}

// While a job starts, its total can be 0, or be missing for some devices.
static bool totals_incomplete(const Runtime *runtime) {
    const ReadingList *totals = &runtime->readings.figures[FIGURE_HBM_TOTAL];
    bool incomplete = totals->count != runtime->readings.figures[FIGURE_HBM_USED].count;
    for (int i = 0; i < totals->count; i++)
        incomplete |= !(totals->items[i].number > 0);
    return incomplete;
}

static void take_optional(Runtime *runtime, const Reply *reply, Family *family) {
    int id = runtime->query;
    int64_t now_ms = runtime->polling->tick_ms;
    if (RUNTIME_QUERIES[id].take)
        RUNTIME_QUERIES[id].take(runtime, &RUNTIME_QUERIES[id], family);
    runtime->asked_ms[id] = now_ms;
    bool answered = reply->health == HEALTH_OK || reply->grpc_status > GRPC_OK;
    if (id == QUERY_UPTIME && answered) {
        runtime->confirmed_ms = clock_steady_ms();
        runtime->confirmed_connections = runtime->connections;
    }
    if (id == QUERY_HBM_USED && totals_incomplete(runtime) && now_ms >= runtime->barred_until_ms[QUERY_HBM_TOTAL])
        runtime->todo |= BIT(QUERY_HBM_TOTAL);
    if (id > QUERY_HBM_TOTAL && (reply->grpc_status == GRPC_NOT_FOUND || reply->grpc_status == GRPC_UNIMPLEMENTED))
        runtime->barred_until_ms[id] = now_ms + UNKNOWN_METRIC_RETRY_MS;
    if (reply->health == HEALTH_TIMEOUT || reply->health == HEALTH_REFUSED) {
        // Either this one metric hangs or the whole job does, and the next duty poll will tell.
        runtime->barred_until_ms[id] = now_ms + (id > QUERY_UPTIME ? MINUTE_MS : 0);
        runtime->todo = 0;
        runtime->poll_ms = now_ms;
    }
}

static const char *metric_fault(const Family *family, int id) {
    if (!family)
        return FAULT_MALFORMED;
    if (family->point_count > FAMILY_POINT_LIMIT)
        return FAULT_POINTS;
    bool by_device = id != RAW_QUERY && runtime_query_is_by_device(&RUNTIME_QUERIES[id]);
    return by_device && family->point_count > HOST_DEVICE_LIMIT ? FAULT_DEVICES : NULL;
}

// Gives NULL or the reply's fault. A sound reply to a metric's name sets `family`.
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

// Only duty decides the source's health, but a figure that is missing because of a limit must say so.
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
    if (runtime->source.health == HEALTH_OK)
        TEXT_FORMAT(runtime->source.error, "%s%s", runtime->excess ? "a reply was left out: " : "",
                    runtime->excess ? runtime->excess : "");
}

static void call_next(Runtime *runtime);

static void on_reply(void *context, Reply *reply) {
    Runtime *runtime = context;
    const SourceOptions *options = runtime->polling->options;
    if (runtime->retired)
        return;
    int id = runtime->query;
    runtime->connections += reply->new_connection && (reply->health == HEALTH_OK || reply->grpc_status > GRPC_OK);
    const char *name = id == RAW_QUERY ? options->raw_names[runtime->raw_index++] : RUNTIME_QUERIES[id].name;
    Family *family = NULL;
    const char *fault = grpc_succeeded(reply) ? read_reply(runtime, reply, name, &family) : NULL;
    wire_reject(reply, fault);
    if (id == QUERY_DUTY)
        take_duty(runtime, reply, family);
    else if (id != RAW_QUERY)
        take_optional(runtime, reply, family);
    else if (family || reply->grpc_status == GRPC_UNAVAILABLE)
        series_put(&runtime->series, family ? family_retain(family) : family_new(name, NULL),
                   runtime->polling->tick_ms);
    else if (reply->grpc_status != GRPC_NOT_FOUND)
        polling_note(runtime->polling, &runtime->source, reply);
    note_excess(runtime, fault);
    // A runtime that cannot list its metrics still offers those that it has answered.
    if (options->raw && family)
        series_put(&runtime->series, family_retain(family), runtime->polling->tick_ms);
    family_release(family);
    call_next(runtime);
}

static void call_next(Runtime *runtime) {
    const SourceOptions *options = runtime->polling->options;
    int reported = readings_device_count(&runtime->readings);
    if (reported && !(runtime->todo & (BIT(QUERY_UPTIME) - 1)))
        runtime->device_count = reported;
    if (!runtime->todo) {
        runtime->query = RAW_QUERY;
        if (runtime->raw_index < options->raw_name_count && runtime->source.health == HEALTH_OK)
            wire_call(runtime->link, SERVICE "GetRuntimeMetric", options->raw_names[runtime->raw_index], false, false,
                      on_reply, runtime);
        else
            runtime->round_done = true;
        return;
    }
    int id = runtime->query = __builtin_ctz(runtime->todo);
    runtime->todo &= ~BIT(id);
    const char *path = id == QUERY_STATUS ? SERVICE "GetTpuRuntimeStatus"
                       : id == QUERY_LIST ? SERVICE "ListSupportedMetrics"
                                          : SERVICE "GetRuntimeMetric";
    bool last = runtime->polling->large_pod && runtime_in_background(runtime) && id != QUERY_DUTY && !runtime->todo;
    wire_call(runtime->link, path, RUNTIME_QUERIES[id].name, id == QUERY_STATUS && runtime->details & WANT_HLO_LOCATION,
              last, on_reply, runtime);
}

static uint32_t raw_queries(const SourceOptions *options) {
    static const char *const status[] = {FAMILY_CORES, FAMILY_SEQUENCERS, FAMILY_QUEUED};
    bool wants_status = !options->raw_name_count;
    for (int i = 0; i < options->raw_name_count; i++)
        wants_status |= text_find(status, COUNT_OF(status), options->raw_names[i]) >= 0;
    return (wants_status ? BIT(QUERY_STATUS) : 0) | (options->raw_name_count ? 0 : BIT(QUERY_LIST));
}

void runtime_tick(Runtime *runtime, unsigned details) {
    const SourceOptions *options = runtime->polling->options;
    if (details & ~runtime->details & WANT_HLO_LOCATION)
        runtime->asked_ms[QUERY_STATUS] = 0;
    if (details & ~runtime->details)
        runtime->poll_ms = runtime->windows_in_step = 0;
    runtime->details = details;
    if (options->raw && options->raw_name_count &&
        text_find(options->raw_names, options->raw_name_count, FAMILY_SEQUENCERS) >= 0)
        runtime->details |= WANT_HLO_LOCATION;
    if (runtime->retired || http_busy(runtime->link) || runtime->polling->tick_ms < runtime->poll_ms ||
        (options->raw && runtime->round_done))
        return;
    runtime->todo |= BIT(QUERY_DUTY) | (options->raw ? raw_queries(options) : 0);
    call_next(runtime);
}

void runtime_confirm(Runtime *runtime, bool now) {
    if (http_busy(runtime->link) && runtime->query == QUERY_UPTIME)
        return;
    runtime->todo |= BIT(QUERY_UPTIME);
    if (now && !http_busy(runtime->link))
        call_next(runtime);
}

void runtime_knock(Link *link, ReplyHandler *handler, void *context) {
    wire_call(link, SERVICE "GetRuntimeMetric", RUNTIME_QUERIES[QUERY_DUTY].name, false, true, handler, context);
}

void runtime_free(Runtime *runtime) {
    readings_free(&runtime->readings);
    series_clear(&runtime->series);
}
