#include "webhook.h"

#include "base/clock.h"
#include "base/mem.h"
#include "live/webhook_body.h"

#include <stdlib.h>
#include <string.h>

#define DEADLINE_MS 10000
#define QUEUE_LIMIT 32
#define FIRST_BACK_OFF_MS INT64_C(500)
#define LONGEST_BACK_OFF_MS MINUTE_MS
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
    int64_t due_ms; // on the steady clock
};

Webhook *webhook_new(const char *url, Http *http, Shared *shared) {
    const WebhookService *service = webhook_service(&url);
    Webhook *webhook = mem_alloc(sizeof *webhook);
    *webhook = (Webhook){.shared = shared, .service = service, .url = url, .link = http_link(http, url, true)};
    return webhook;
}

static void drop(Webhook *webhook, int index) {
    buf_free(&webhook->posts[index].body);
    memmove(webhook->posts + index, webhook->posts + index + 1,
            (size_t)(--webhook->count - index) * sizeof(WebhookPost));
}

static void on_posted(void *context, Reply *reply) {
    Webhook *webhook = context;
    const char *id = FINDING_IDS[webhook->posts->id];
    if (reply->status / 100 == 2) {
        if (webhook->failures)
            shared_notify(webhook->shared, "the webhook for %s has now been delivered", id);
        webhook->failures = 0;
        drop(webhook, 0);
        return;
    }
    Buf words = {0};
    http_words(reply, &words);
    http_blank_urls(buf_string(&words), webhook->url);
    error_set(&webhook->failure, "%s", http_cause(reply, words.data));
    buf_free(&words);

    int64_t back_off_ms = MIN(FIRST_BACK_OFF_MS << MIN(webhook->failures, 10), LONGEST_BACK_OFF_MS);
    webhook->due_ms = clock_steady_ms() + MAX(back_off_ms, reply->retry_after_s * SECOND_MS);
    bool may_pass = reply->status < 200 || http_may_pass(reply);
    if (!may_pass || clock_steady_ms() - webhook->posts->queued_ms > GIVE_UP_MS) {
        shared_notify(webhook->shared, "the webhook for %s failed%s: %s", id, may_pass ? " for an hour" : "",
                      webhook->failure.text);
        webhook->failures = 0;
        drop(webhook, 0);
    } else if (!webhook->failures++) {
        shared_notify(webhook->shared, "the webhook for %s failed, and will be tried again: %s", id,
                      webhook->failure.text);
    }
}

bool webhook_step(Webhook *webhook) {
    if (webhook->count && !http_busy(webhook->link) && clock_steady_ms() >= webhook->due_ms)
        http_call(webhook->link,
                  &(Request){.body = webhook->posts->body.data,
                             .body_bytes = webhook->posts->body.length,
                             .header = webhook->service->header,
                             .last = true,
                             .deadline_ms = DEADLINE_MS},
                  on_posted, webhook);
    return webhook->count > 0;
}

void webhook_post(Webhook *webhook, const Model *model, const Finding *finding) {
    if (webhook->count == QUEUE_LIMIT) {
        shared_notify(webhook->shared, "the webhook for %s was dropped: more than the limit of %d were waiting",
                      FINDING_IDS[webhook->posts[1].id], QUEUE_LIMIT);
        drop(webhook, 1);
    }
    WebhookPost *post = APPEND(webhook->posts, webhook->count);
    *post = (WebhookPost){.id = finding->id, .queued_ms = clock_steady_ms()};
    webhook->service->write(model, finding, &post->body);
    webhook_step(webhook);
}

void webhook_free(Webhook *webhook) {
    if (webhook->count)
        shared_notify(webhook->shared, "the webhook for %s%s %s%s", FINDING_IDS[webhook->posts->id],
                      webhook->count > 1 ? text_short(" and %d more", webhook->count - 1).text : "",
                      webhook->failures ? "was not delivered: " : "had not answered yet",
                      webhook->failures ? webhook->failure.text : "");
    while (webhook->count)
        drop(webhook, 0);
    free(webhook->posts);
    free(webhook);
}
