// Puts into words why one of Google Cloud's APIs has refused a call, and what cures that.
#pragma once

#include "calls.h"

// In both, `refusal` is the reply's body, or NULL if that is not JSON.
bool refusal_is_rate_limit(const Reply *reply, json_object *refusal);
CallOutcome refusal_explain(const CloudApi *api, CloudService service, Reply *reply, json_object *refusal,
                            Error *error);
