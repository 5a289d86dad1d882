// The chat services that a webhook can post to, and the body that each of them takes.
#pragma once

#include "model/model.h"

typedef struct {
    const char *name;       // the prefix that chooses it, as in slack+https://
    const char *domains[2]; // a URL in one of these chooses it without a prefix
    const char *unless[2];  // but a URL that also holds one of these texts takes the usual JSON
    const char *header;     // the Content-Type line
    void (*write)(const Model *model, const Finding *finding, Buf *out);
} WebhookService;

// The service that a URL names by its prefix, or otherwise by its host. It moves `url` past the prefix.
const WebhookService *webhook_service(const char **url);
