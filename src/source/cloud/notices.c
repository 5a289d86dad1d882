#include "notices.h"

#include "../pod/metadata.h"
#include "base/clock.h"
#include "base/json.h"
#include "resource.h"

#include <ctype.h>
#include <json-c/json.h>
#include <string.h>

// The server ends a wait after this long, which shows that the link still works.
#define WAIT_S 120
#define FIRST_ANSWER_MS 500
#define RETRY_MS (3 * SECOND_MS)
#define SLOW_RETRY_MS (30 * SECOND_MS)
// A key that this VM lacks is asked for again only after this long.
#define SELDOM_MS (5 * MINUTE_MS)
#define BODY_LIMIT_BYTES 65536

static void read_preempted(const char *value, VmNotices *notices) {
    notices->preempted = strcasecmp(value, "TRUE") == 0;
    notices->spot |= notices->preempted;
}

// A VM that is migrated keeps its jobs.
static void read_maintenance(const char *value, VmNotices *notices) {
    notices->maintenance_due = text_starts(value, "TERMINATE");
}

// With none announced, the value is some plain words.
static void read_upcoming(const char *value, VmNotices *notices) {
    json_object *notice = json_tokener_parse(value);
    Maintenance maintenance = resource_maintenance(notice);
    json_object_put(notice);
    notices->maintenance_announced = maintenance_is_announced(&maintenance);
    notices->window_wall_s = value_of(maintenance.start_ms ? (double)maintenance.start_ms / 1000 : NAN);
}

static void read_preemptible(const char *value, VmNotices *notices) {
    notices->spot |= strcasecmp(value, "TRUE") == 0;
}

static void read_tpu_env(const char *value, VmNotices *notices) {
    const char *line = strcasestr(value, "PREEMPTIBLE: 'true'");
    notices->spot |= line && (line == value || line[-1] == '\n');
}

static const struct {
    const char *path;
    void (*read)(const char *value, VmNotices *notices);
    int64_t every_ms; // 0 for a key that is waited on
} KEYS[NOTICE_KEY_COUNT] = {
    [KEY_PREEMPTED] = {"instance/preempted", read_preempted, 0},
    [KEY_MAINTENANCE] = {"instance/maintenance-event", read_maintenance, 0},
    [KEY_UPCOMING] = {"instance/upcoming-maintenance?alt=json", read_upcoming, SELDOM_MS},
    [KEY_PREEMPTIBLE] = {"instance/scheduling/preemptible", read_preemptible, DAY_MS},
    [KEY_TPU_ENV] = {"instance/attributes/tpu-env", read_tpu_env, DAY_MS},
};

// Google's tags are hexadecimal, and this one goes into a URL.
static void keep_etag(NoticeCall *call, const char *etag) {
    size_t length = 0;
    while (isalnum((unsigned char)etag[length]))
        length++;
    TEXT_SET(call->etag, etag[length] ? "" : etag);
}

static int64_t retry_wait_ms(const NoticeCall *call, const Reply *reply) {
    bool is_refused = reply->health == HEALTH_OK && !http_is_transient(reply);
    if (is_refused)
        return SELDOM_MS;
    return call->has_value && !KEYS[call->key].every_ms ? RETRY_MS : SLOW_RETRY_MS;
}

static void on_reply(void *context, Reply *reply) {
    NoticeCall *call = context;
    bool was_answered = reply->health == HEALTH_OK;
    call->has_reply = true;
    if (was_answered && reply->status == 200) {
        call->has_value = true;
        call->waits = !KEYS[call->key].every_ms;
        call->due_ms = call->asked_ms + KEYS[call->key].every_ms;
        keep_etag(call, reply->etag);
        KEYS[call->key].read(text_trim(buf_string(&reply->body)), call->notices);
        return;
    }
    if (was_answered && reply->status == 404 && call->key == KEY_UPCOMING)
        read_upcoming("", call->notices);
    call->due_ms = clock_steady_ms() + retry_wait_ms(call, reply);
    call->etag[0] = '\0';
    call->waits = false;
}

// With the tag of the last value, the server answers at once if that has changed since.
static void ask(NoticeCall *call) {
    char path[128 + ETAG_SIZE];
    TEXT_SET(path, KEYS[call->key].path);
    if (call->waits)
        TEXT_APPEND(path, "?wait_for_change=true&timeout_sec=%d%s%s", WAIT_S, *call->etag ? "&last_etag=" : "",
                    call->etag);
    Request request = {.path = path,
                       .header = METADATA_HEADER,
                       .last = true,
                       .deadline_ms = HTTP_DEADLINE_MS + (call->waits ? WAIT_S * 1000 : 0),
                       .limit_bytes = BODY_LIMIT_BYTES};
    call->asked_ms = clock_steady_ms();
    http_call(call->link, &request, on_reply, call);
}

void notices_open(NoticeWatch *watch, Http *http) {
    for (NoticeKey key = 0; key < NOTICE_KEY_COUNT; key++)
        watch->calls[key] = (NoticeCall){.notices = &watch->notices, .key = key, .link = metadata_link(http)};
}

// A call is begun only here, so a server that answers every wait at once is asked no more than once a tick.
void notices_tick(NoticeWatch *watch) {
    for (NoticeCall *call = watch->calls; call < watch->calls + NOTICE_KEY_COUNT; call++)
        if (call->link && !http_busy(call->link) && clock_steady_ms() >= call->due_ms)
            ask(call);
}

bool notices_pending(const NoticeWatch *watch) {
    for (const NoticeCall *call = watch->calls; call < watch->calls + NOTICE_KEY_COUNT; call++)
        if (call->link && !call->has_reply && clock_steady_ms() - call->asked_ms < FIRST_ANSWER_MS)
            return true;
    return false;
}
