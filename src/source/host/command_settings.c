#include "command_settings.h"

#include "base/mem.h"
#include "model/job_settings.h"

#include <ctype.h>
#include <string.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define SEPARATORS "_.-"
// Words in a key are short and have few digits, and a random secret is not made of such words.
#define LONGEST_KEY_WORD 16
#define MOST_KEY_DIGITS 3
// A longer number is more likely an account's than a setting.
#define MOST_SIGNIFICANT_DIGITS 9
#define MOST_WORDS 1024

// Even a number is a secret under a key with one of these words, or a word that ends in one.
static const char *const SECRET_WORDS[] = {"token", "key",     "secret", "password",   "passwd",      "pass",
                                           "pw",    "pwd",     "pin",    "passphrase", "passcode",    "otp",
                                           "auth",  "account", "phone",  "credential", "credentials", "code"};
static const char *const RUN_NAME_KEYS[] = {"run_name", "run-name"};
static const char *const BOOLEANS[] = {"true", "True", "TRUE", "false", "False", "FALSE"};

static bool is_made_of(const char *text, const char *characters) {
    return *text && !text[strspn(text, characters)];
}

static bool is_plain_key(const char *key) {
    bool has_one_case = is_made_of(key, LOWER_CASE DIGITS SEPARATORS) || is_made_of(key, UPPER_CASE DIGITS SEPARATORS);
    if (!has_one_case || !isalpha((unsigned char)*key) || strlen(key) >= sizeof(JobSetting){0}.key)
        return false;
    int digits = 0;
    for (const char *at = key; *at; at++) {
        digits += isdigit((unsigned char)*at) != 0;
        if (strcspn(at, SEPARATORS) > LONGEST_KEY_WORD)
            return false;
    }
    return digits <= MOST_KEY_DIGITS;
}

static bool is_secret_key(const char *key) {
    for (int i = 0; i < COUNT_OF(SECRET_WORDS); i++)
        for (const char *at = key; (at = strcasestr(at, SECRET_WORDS[i])); at++)
            if (!isalpha((unsigned char)at[strlen(SECRET_WORDS[i])]))
                return true;
    return false;
}

// A number is written anew, so that "1e-3" and "0.001" are the same setting. Gives "" for a value that is not kept.
static ShortText value_to_keep(const char *value) {
    if (text_find(BOOLEANS, COUNT_OF(BOOLEANS), value) >= 0)
        return text_short("%s", tolower((unsigned char)*value) == 't' ? "true" : "false");
    double number, written;
    if (!text_to_number(value, &number))
        return (ShortText){""};
    ShortText text = text_short("%.*g", MOST_SIGNIFICANT_DIGITS, number);
    bool loses_digits = !text_to_number(text.text, &written) || written != number;
    bool is_long_integer = loses_digits && is_made_of(value, "+-" DIGITS);
    return is_long_integer ? (ShortText){""} : text;
}

static bool is_run_name_key(const char *key) {
    return text_find(RUN_NAME_KEYS, COUNT_OF(RUN_NAME_KEYS), key) >= 0;
}

static void take_setting(const char *key, const char *value, char *settings) {
    if (is_run_name_key(key)) {
        if (is_made_of(value, LOWER_CASE UPPER_CASE DIGITS SEPARATORS) && strlen(value) < sizeof(JobSetting){0}.value)
            job_settings_set(settings, JOB_SETTING_RUN_NAME, value);
        return;
    }
    ShortText kept = value_to_keep(value);
    if (*kept.text && is_plain_key(key) && !is_secret_key(key))
        job_settings_set(settings, key, kept.text);
}

// Reads "--key value", "--key=value", "key=value" or a lone "--flag". Returns whether `next` was taken as its value.
static bool take_word(const char *word, const char *next, char *settings) {
    bool is_option = *word == '-';
    bool is_long_option = text_starts(word, "--");
    const char *name = word + strspn(word, "-+");
    const char *equals = strchr(name, '=');
    ShortText key = text_short("%.*s", (int)strcspn(name, "="), name);
    // One letter may as well stand for a password.
    bool is_one_letter = is_option && strlen(key.text) == 1;
    if (equals) {
        if (!is_one_letter)
            take_setting(key.text, equals + 1, settings);
        return false;
    }
    if (!is_option || !*name)
        return false;
    // A secret can look like an option, so the word after such a key is never read.
    if (is_secret_key(name))
        return true;
    bool is_flag = !*next || text_starts(next, "--");
    if (is_flag) {
        if (is_long_option && !is_run_name_key(name))
            take_setting(key.text, "true", settings);
        return false;
    }
    if (!is_one_letter)
        take_setting(key.text, next, settings);
    return true;
}

void command_settings(const Buf *words, char *settings) {
    *settings = '\0';
    if (!words->length)
        return;
    const char *end = words->data + words->length;
    // The first word is the program.
    bool is_taken = true;
    int count = 0;
    for (const char *word = words->data; word < end && count < MOST_WORDS; count++) {
        const char *next = MIN(word + strlen(word) + 1, end);
        is_taken = !is_taken && take_word(word, next, settings);
        word = next;
    }
}
