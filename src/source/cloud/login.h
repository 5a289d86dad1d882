// Works out the login that `gcloud ... ssh` would use: its key, its file of known hosts and its user. It only reads.
#pragma once

#include "calls.h"

#include <limits.h>

typedef struct {
    char key_file[PATH_MAX], known_hosts_file[PATH_MAX];
    Buf public_key;       // the part in base64
    json_object *project; // Compute Engine's, or NULL if it could not be read
    json_object *profile; // OS Login's, once it has been needed
} Login;

typedef struct {
    char name[128];
    bool key_is_missing; // from the metadata or the profile, so that the login is likely to be refused
} LoginUser;

// Finds gcloud's key, and returns false if there is none. Free the login even then.
bool login_find_key(Login *login);
// The user on a node or an instance.
bool login_user(Login *login, CloudApi *api, json_object *resource, LoginUser *user, Error *error);
void login_free(Login *login);
