// An access token for Cloud Monitoring, from gcloud or else the metadata server. It is only ever put in a header.
#pragma once

#include "base/child.h"
#include "base/error.h"
#include "net/http.h"

typedef struct {
    Http *http;
    Link *metadata;
    Buf header; // "Authorization: Bearer ...", or empty
    int64_t expires_ms;
    HelperProcess gcloud;
    bool failed;
    Error error;
} Token;

typedef enum { TOKEN_READY, TOKEN_COMING, TOKEN_FAILED } TokenState;

// Fetches one if there is none that is still good. Call again while it is coming.
TokenState token_get(Token *token);
void token_forget(Token *token);
// Blanks the token out of a text that a server sent.
void token_scrub(const Token *token, char *text);
void token_free(Token *token);
