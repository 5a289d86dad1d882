// Finds the names of users. A name can come from a server on the network, so a look-up can block for good.
#pragma once

#include "base/background_call.h"
#include "procfs.h"

// Writes the user's name, else the uid as a number, or nothing for NO_UID. This blocks.
void user_name(uid_t uid, char *name, size_t size);
// Writes the uid as a number, and starts to look up its name in the background. It does neither for NO_UID.
BackgroundCall *user_ask(uid_t uid, char *name, size_t size);
// If that look-up has ended, it writes the name, releases the call and returns true. `*call` may be NULL.
bool user_take(BackgroundCall **call, char *name, size_t size);
