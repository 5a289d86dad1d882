// Posts findings to one URL, from the collector's thread and without blocking it.
#pragma once

#include "live/shared.h"
#include "net/http.h"

typedef struct Webhook Webhook;

// The URL must outlive the webhook.
Webhook *webhook_new(const char *url, Http *http, Shared *shared);
// Queues a post about the finding. If sending fails in a way that may pass, it is tried again for up to an hour.
void webhook_post(Webhook *webhook, const Model *model, const Finding *finding);
// Sends the next post if it is due; call it with every sample. Returns whether any post has yet to be delivered.
bool webhook_step(Webhook *webhook);
// Says in a notice what was not delivered. Free `http` first, so that no reply can still arrive.
void webhook_free(Webhook *webhook);
