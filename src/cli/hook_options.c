#include "hook_options.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/webhook_body.h"
#include "option_values.h"

#include <string.h>

static bool is_blank(const char *text) {
    return text[strspn(text, " ")] == '\0';
}

bool hook_options_add_command(Options *options, const char *value, Error *error) {
    int id_length = (int)strcspn(value, ":=");
    const char *equals = strchr(value, '=');
    bool starts_with_id = !memchr(value, ' ', (size_t)id_length);
    if (!starts_with_id || !equals || is_blank(equals + 1))
        return FAIL(error, "write ID=COMMAND or ID:DURATION=COMMAND");
    int id;
    if (!option_read_word(text_short("%.*s", id_length, value).text, FINDING_IDS, FINDING_COUNT, &id, error))
        return false;

    HookChoice *hook = APPEND(options->hooks, options->hook_count);
    *hook = (HookChoice){.id = (FindingId)id, .action = options_hide(options, equals + 1)};
    bool has_duration = value[id_length] == ':';
    if (!has_duration)
        return true;
    const char *duration_start = value + id_length + 1;
    ShortText duration = text_short("%.*s", (int)(equals - duration_start), duration_start);
    return option_read_duration_with_unit(duration.text, 0, &hook->after_ms, error);
}

// The URL must last as long as the options do.
static bool add_webhook(Options *options, const char *url, Error *error) {
    *APPEND(options->hooks, options->hook_count) = (HookChoice){.id = HOOK_EVERY_FINDING, .action = url};
    const char *without_prefix = url;
    webhook_service(&without_prefix);
    // The URL is a secret, so the error does not repeat it.
    if (!http_valid_url(without_prefix))
        return FAIL(error, "that is not an http or https URL, alone or after slack+, chat+, discord+, ntfy+ or json+");
    return true;
}

static bool add_webhook_lines(Options *options, char *text, const char *path, Error *error) {
    int count_before = options->hook_count;
    for (int number = 1; text; number++) {
        char *line = text_trim(strsep(&text, "\n"));
        if (*line == '\0' || *line == '#')
            continue;
        Error cause;
        if (!add_webhook(options, options_copy(options, text_unquote(line)), &cause))
            return FAIL(error, "%s:%d: %s", path, number, cause.text);
    }
    if (options->hook_count == count_before)
        return FAIL(error, "%s holds no URL", path);
    return true;
}

bool hook_options_add_webhooks(Options *options, const char *value, Error *error) {
    if (*value != '@')
        return add_webhook(options, options_hide(options, value), error);
    const char *path = value + 1;
    if (strstr(path, "://"))
        return FAIL(error, "@ goes before the name of a file; write a URL without it");
    Buf text = {0};
    bool ok = file_read_text(path, &text, error) && add_webhook_lines(options, buf_string(&text), path, error);
    buf_free(&text);
    return ok;
}
