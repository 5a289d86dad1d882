#include "webhook.h"

#include "base/clock.h"
#include "base/mem.h"
#include "live/webhook_body.h"

#include <stdlib.h>

#define DEADLINE_MS 10000
#define QUEUE_LIMIT 32
#define FIRST_BACK_OFF_MS INT64_C(500)
#define LONGEST_BACK_OFF_MS MINUTE_MS
// After this many doublings the longest back-off has been reached.
#define DOUBLING_LIMIT 10
#define GIVE_UP_MS HOUR_MS

typedef struct {
    FindingId id;
    Buf body;
    int64_t queued_ms;
} WebhookPost;

struct Webhook {
    Shared *shared;
    const WebhookService *service;
    const char *url;
    Link *link;
    WebhookPost *posts; // the first is the one under way
    int count;
    int failures;   // in a row
    Error failure;  // the last of them
    int64_t due_ms; // when the next try may be made, on the steady clock
};

Webhook *webhook_new(const char *url, Http *http, Shared *shared) {
    const WebhookService *service = webhook_service(&url);
    Webhook *webhook = mem_alloc(sizeof *webhook);
    *webhook = (Webhook){.shared = shared, .service = service, .url = url, .link = http_link(http, url, true)};
    return webhook;
}

static void drop_post(Webhook *webhook, int index) {
    buf_free(&webhook->posts[index].body);
    REMOVE(webhook->posts, webhook->count, index);
}

// The first post has been delivered or given up, and the next one starts with no failures.
static void end_first_post(Webhook *webhook) {
    webhook->failures = 0;
    drop_post(webhook, 0);
}

// A server may quote the URL, which is a secret, so that is blanked.
static void note_failure(Webhook *webhook, Reply *reply) {
    Buf words = {0};
    http_refusal_text(reply, &words);
    http_blank_urls(buf_string(&words), webhook->url);
    error_set(&webhook->failure, "%s", http_cause(reply, words.data));
    buf_free(&words);
}

// The wait doubles with each failure, and is at least what the server asks for.
static void back_off(Webhook *webhook, const Reply *reply) {
    int64_t doubled_ms = FIRST_BACK_OFF_MS << MIN(webhook->failures, DOUBLING_LIMIT);
    int64_t wait_ms = MIN(doubled_ms, LONGEST_BACK_OFF_MS);
    webhook->due_ms = clock_steady_ms() + MAX(wait_ms, reply->retry_after_s * SECOND_MS);
}

static void retry_or_give_up(Webhook *webhook, const Reply *reply) {
    const WebhookPost *post = &webhook->posts[0];
    const char *id = FINDING_IDS[post->id];
    bool got_no_answer = reply->status < 200;
    bool may_pass = got_no_answer || http_is_transient(reply);
    bool has_tried_long_enough = clock_steady_ms() - post->queued_ms > GIVE_UP_MS;
    if (!may_pass || has_tried_long_enough) {
        shared_notify(webhook->shared, "the webhook for %s failed%s: %s", id, may_pass ? " for an hour" : "",
                      webhook->failure.text);
        end_first_post(webhook);
        return;
    }
    if (webhook->failures == 0)
        shared_notify(webhook->shared, "the webhook for %s failed, and will be tried again: %s", id,
                      webhook->failure.text);
    webhook->failures++;
}

static void on_reply(void *context, Reply *reply) {
    Webhook *webhook = context;
    bool was_delivered = reply->status >= 200 && reply->status < 300;
    if (!was_delivered) {
        note_failure(webhook, reply);
        back_off(webhook, reply);
        retry_or_give_up(webhook, reply);
        return;
    }
    if (webhook->failures > 0)
        shared_notify(webhook->shared, "the webhook for %s has now been delivered", FINDING_IDS[webhook->posts[0].id]);
    end_first_post(webhook);
}

bool webhook_step(Webhook *webhook) {
    if (webhook->count == 0)
        return false;
    if (!http_busy(webhook->link) && clock_steady_ms() >= webhook->due_ms) {
        const Buf *body = &webhook->posts[0].body;
        Request request = {.body = body->data,
                           .body_bytes = body->length,
                           .header = webhook->service->header,
                           .last = true,
                           .deadline_ms = DEADLINE_MS};
        http_call(webhook->link, &request, on_reply, webhook);
    }
    return webhook->count > 0;
}

void webhook_post(Webhook *webhook, const Model *model, const Finding *finding) {
    // The first post may be on its way, so the second is the oldest that can be dropped.
    if (webhook->count == QUEUE_LIMIT) {
        shared_notify(webhook->shared, "the webhook for %s was dropped: more than the limit of %d were waiting",
                      FINDING_IDS[webhook->posts[1].id], QUEUE_LIMIT);
        drop_post(webhook, 1);
    }
    WebhookPost *post = APPEND(webhook->posts, webhook->count);
    *post = (WebhookPost){.id = finding->id, .queued_ms = clock_steady_ms()};
    webhook->service->write(model, finding, &post->body);
    webhook_step(webhook);
}

static void report_undelivered(const Webhook *webhook) {
    ShortText which = text_short("%s", FINDING_IDS[webhook->posts[0].id]);
    if (webhook->count > 1)
        TEXT_APPEND(which.text, " and %d more", webhook->count - 1);
    if (webhook->failures > 0)
        shared_notify(webhook->shared, "the webhook for %s was not delivered: %s", which.text, webhook->failure.text);
    else
        shared_notify(webhook->shared, "the webhook for %s had not answered yet", which.text);
}

void webhook_free(Webhook *webhook) {
    if (webhook->count > 0)
        report_undelivered(webhook);
    for (int i = 0; i < webhook->count; i++)
        buf_free(&webhook->posts[i].body);
    free(webhook->posts);
    free(webhook);
}
