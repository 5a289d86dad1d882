#include "login.h"

#include "base/file.h"
#include "base/json.h"
#include "base/mem.h"
#include "resource.h"

#include <ctype.h>
#include <curl/curl.h>
#include <json-c/json.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define PUBLIC_KEY_LIMIT_BYTES 16384
#define LONGEST_USER 32

typedef struct {
    struct passwd entry;
    char room[4096];
} PasswordEntry;

static bool read_own_account(PasswordEntry *account) {
    struct passwd *found = NULL;
    getpwuid_r(getuid(), &account->entry, account->room, sizeof account->room, &found);
    return found != NULL;
}

static void read_public_key(Login *login) {
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s.pub", login->key_file);
    Buf line = {0};
    if (file_read(path, PUBLIC_KEY_LIMIT_BYTES, &line)) {
        const char *key = buf_string(&line) + strcspn(buf_string(&line), " ");
        key += strspn(key, " ");
        buf_add(&login->public_key, key, strcspn(key, " \r\n"));
    }
    buf_free(&line);
}

bool login_find_key(Login *login) {
    PasswordEntry account;
    const char *home = text_env("HOME");
    if (!home)
        home = read_own_account(&account) ? account.entry.pw_dir : "";
    snprintf(login->key_file, sizeof login->key_file, "%s/.ssh/google_compute_engine", home);
    snprintf(login->known_hosts_file, sizeof login->known_hosts_file, "%s/.ssh/google_compute_known_hosts", home);
    read_public_key(login);
    return access(login->key_file, F_OK) == 0;
}

static bool suits_ssh(const char *user) {
    for (const char *at = user; *at; at++)
        if (!isgraph((unsigned char)*at) || !isascii(*at))
            return false;
    return *user != '\0';
}

// This is how gcloud makes a user from an account such as ada.l@example.com.
static void name_from_account(const char *account, LoginUser *user) {
    TEXT_FORMAT(user->name, "%s%.*s", isalpha((unsigned char)*account) ? "" : "g", (int)strcspn(account, "@"), account);
    user->name[LONGEST_USER] = '\0';
    for (char *at = user->name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
}

// gcloud takes the local name as Python's getpass finds it.
static void find_default_user(const CloudApi *api, LoginUser *user) {
    static const char *const VARIABLES[] = {"LOGNAME", "USER", "LNAME", "USERNAME"};
    const char *name = NULL;
    for (int i = 0; i < COUNT_OF(VARIABLES) && !name; i++)
        name = text_env(VARIABLES[i]);
    PasswordEntry account;
    if (!name)
        name = read_own_account(&account) ? account.entry.pw_name : "";
    const char *email = cloud_setting(api, "core", "account");
    if (suits_ssh(name) || !email)
        TEXT_SET(user->name, name);
    else
        name_from_account(email, user);
}

static bool is_true(const char *value) {
    return value && strcasecmp(value, "true") == 0;
}

static bool uses_os_login(const Login *login, json_object *resource) {
    const char *own = resource_metadata(resource, "enable-oslogin");
    return is_true(own ? own : resource_metadata(login->project, "enable-oslogin"));
}

// The metadata has a line "USER:TYPE KEY COMMENT" for each key.
static bool metadata_has_key(Login *login, json_object *resource, const char *user) {
    const char *line = resource_metadata(resource, "ssh-keys");
    const char *key = buf_string(&login->public_key);
    while (line && *line) {
        size_t length = strcspn(line, "\n");
        bool is_users = text_starts(line, user) && line[strlen(user)] == ':';
        if (is_users && memmem(line, length, key, strlen(key)))
            return true;
        line += length + (line[length] == '\n');
    }
    return false;
}

static bool profile_has_key(Login *login) {
    json_object *keys = json_member(login->profile, "sshPublicKeys");
    if (!json_object_is_type(keys, json_type_object))
        return false;
    json_object_object_foreach(keys, fingerprint, key) {
        (void)fingerprint;
        if (strstr(resource_text(key, "key"), buf_string(&login->public_key)))
            return true;
    }
    return false;
}

static bool read_profile(Login *login, CloudApi *api, Error *error) {
    const char *account = cloud_setting(api, "auth", "impersonate_service_account");
    if (!account)
        account = cloud_setting(api, "core", "account");
    if (!account)
        return FAIL(error, "this TPU uses OS Login, and gcloud has no account: run gcloud auth login");
    // Of a chain of service accounts, the last is the one that acts.
    if (strchr(account, ','))
        account = strrchr(account, ',') + 1;
    size_t user_length = strcspn(account, "@");
    char *user = curl_easy_escape(NULL, account, (int)user_length);
    char *domain = curl_easy_escape(NULL, account + user_length + (account[user_length] == '@'), 0);
    CloudCall call = {.service = SERVICE_OS_LOGIN};
    TEXT_FORMAT(call.path, "v1/users/%s@%s/loginProfile?projectId=%s", user, domain, api->project);
    curl_free(user);
    curl_free(domain);
    cloud_run(api, &call, 1);
    // An account that has never logged in may have no profile.
    login->profile = call.outcome == CALL_NOT_FOUND ? json_object_new_object() : call.answer;
    return login->profile || FAIL(error, "%s", call.error.text);
}

// As in gcloud, the local name stays if the profile has it. Otherwise the primary account wins over the first.
static const char *profile_user(json_object *profile, const char *local_name) {
    json_object *accounts = json_member(profile, "posixAccounts");
    const char *chosen = "";
    for (int i = 0; i < json_length(accounts); i++) {
        json_object *account = json_element(accounts, i);
        const char *name = resource_text(account, "username");
        if (text_equal(name, local_name))
            return name;
        if (!*chosen || json_object_get_boolean(json_member(account, "primary")))
            chosen = name;
    }
    return chosen;
}

bool login_user(Login *login, CloudApi *api, json_object *resource, LoginUser *user, Error *error) {
    *user = (LoginUser){0};
    find_default_user(api, user);
    if (!uses_os_login(login, resource)) {
        bool takes_project_keys = !is_true(resource_metadata(resource, "block-project-ssh-keys"));
        bool is_in_project = takes_project_keys && metadata_has_key(login, login->project, user->name);
        user->key_is_missing = !is_in_project && !metadata_has_key(login, resource, user->name);
        return true;
    }
    if (!login->profile && !read_profile(login, api, error))
        return false;
    TEXT_SET(user->name, profile_user(login->profile, user->name));
    user->key_is_missing = !profile_has_key(login);
    return true;
}

void login_free(Login *login) {
    buf_free(&login->public_key);
    json_object_put(login->project);
    json_object_put(login->profile);
}
