// Fetches an access token for Google Cloud, from gcloud or else from the metadata server. The token is only ever put
// into a header.
#pragma once

#include "base/child.h"
#include "base/error.h"
#include "net/http.h"

#include <json-c/json_types.h>

typedef struct {
    Http *http;
    Link *metadata;
    Buf header;         // "Authorization: Bearer ...", or empty
    int64_t expires_ms; // on the steady clock
    HelperProcess gcloud;
    bool failed; // and token_get has yet to say so
    Error error;
} Token;

typedef enum { TOKEN_READY, TOKEN_COMING, TOKEN_FAILED } TokenState;

// Starts to fetch a token unless there is one that is still good. Call again while it is coming. After TOKEN_FAILED,
// `error` says why, and the next call tries anew.
TokenState token_get(Token *token);
// Waits for a new token from gcloud alone, and for gcloud's settings by section and name, which the caller releases.
// Returns NULL if `error` says why there is no token.
json_object *token_wait_with_settings(Token *token);
// Whether there is a token that is not yet due to be replaced.
bool token_is_good(const Token *token);
void token_forget(Token *token);
// Overwrites the token with stars wherever it stands in a text that a server sent.
void token_scrub(const Token *token, char *text);
void token_free(Token *token);
