#include "users.h"

#include <pwd.h>

// What a background call is given, and fills in.
typedef struct {
    uid_t uid;
    char name[64];
} UserLookup;

void user_name(uid_t uid, char *name, size_t size) {
    char buffer[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
    if (found)
        text_copy(name, size, found->pw_name);
    else
        text_copy(name, size, uid == NO_UID ? "" : text_short("%u", uid).text);
}

static void read_name(void *data) {
    UserLookup *lookup = data;
    user_name(lookup->uid, lookup->name, sizeof lookup->name);
}

BackgroundCall *user_ask(uid_t uid, char *name, size_t size) {
    if (uid == NO_UID)
        return NULL;
    text_format(name, size, "%u", uid);
    return background_call_start(read_name, &(UserLookup){.uid = uid}, sizeof(UserLookup));
}

bool user_take(BackgroundCall **call, char *name, size_t size) {
    const UserLookup *lookup = background_call_result(*call);
    if (!lookup)
        return false;
    if (*lookup->name)
        text_copy(name, size, lookup->name);
    background_call_release(*call);
    *call = NULL;
    return true;
}
