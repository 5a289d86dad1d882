#include "live/webhook_body.h"

#include "base/json.h"
#include "base/mem.h"
#include "export/snapshot.h"
#include "model/summary.h"
#include "net/http.h"

#include <string.h>

#define JSON_HEADER "Content-Type: application/json"
// Discord refuses more than 2,000 characters, and ntfy makes a file of more than 4,096 bytes.
#define TEXT_LIMIT_BYTES 1900
#define DISCORD_SUPPRESS_EMBEDS 4

static void write_plain(const Model *model, const Finding *finding, Buf *out) {
    Buf advice = {0};
    char text[TEXT_LIMIT_BYTES];
    const char *host = summary_finding_host(model, finding);
    finding_advice(finding, &advice);
    if (host)
        TEXT_FORMAT(text, "tputop on %s: %s. %s %s", host, finding->summary, finding->evidence, buf_string(&advice));
    else
        TEXT_FORMAT(text, "tputop: %s. %s %s", finding->summary, finding->evidence, buf_string(&advice));
    buf_text(out, text);
    buf_free(&advice);
}

// A backtick would end the code block. Google Chat has no escapes, and reads a mention or a link between < and >.
static void add_harmless_char(Buf *out, char c) {
    switch (c) {
    case '`': buf_char(out, '\''); break;
    case '<': buf_text(out, "\u2039"); break;
    case '>': buf_text(out, "\u203a"); break;
    default: buf_char(out, c);
    }
}

// Adds the message under `key` as a code block, in which markup is shown as it is.
static void add_as_code(const Model *model, const Finding *finding, const char *key, Buf *out) {
    Buf plain = {0};
    write_plain(model, finding, &plain);
    Buf block = {0};
    buf_text(&block, "``` ");
    for (size_t i = 0; i < plain.length; i++)
        add_harmless_char(&block, plain.data[i]);
    buf_text(&block, " ```");
    json_text(out, key, block.data);
    buf_free(&plain);
    buf_free(&block);
}

// Slack takes the usual JSON. Its last brace is taken off again, to add a key that turns markup off.
static void write_slack(const Model *model, const Finding *finding, Buf *out) {
    snapshot_write_alert(model, finding, out);
    const char *last_brace = strrchr(out->data, '}');
    buf_truncate(out, (size_t)(last_brace - out->data));
    json_flag(out, "mrkdwn", false);
    json_close(out, '}');
}

// Google Chat refuses a key that it does not know, so it gets only the text.
static void write_chat(const Model *model, const Finding *finding, Buf *out) {
    json_open(out, NULL, '{');
    add_as_code(model, finding, "text", out);
    json_close(out, '}');
}

static void write_discord(const Model *model, const Finding *finding, Buf *out) {
    json_open(out, NULL, '{');
    add_as_code(model, finding, "content", out);
    json_literal(out, "allowed_mentions", "{\"parse\":[]}");
    json_number(out, "flags", DISCORD_SUPPRESS_EMBEDS);
    json_close(out, '}');
}

// The first row is for a URL that no other row claims.
static const WebhookService SERVICES[] = {
    {.name = "json", .header = JSON_HEADER, .write = snapshot_write_alert},
    {.name = "slack",
     .domains = {"hooks.slack.com", "hooks.slack-gov.com"},
     .unless = {"/triggers/", "/workflows/"},
     .header = JSON_HEADER,
     .write = write_slack},
    {.name = "chat", .domains = {"chat.googleapis.com"}, .header = JSON_HEADER "; charset=UTF-8", .write = write_chat},
    {.name = "discord",
     .domains = {"discord.com", "discordapp.com"},
     .unless = {"/slack"},
     .header = JSON_HEADER,
     .write = write_discord},
    {.name = "ntfy",
     .domains = {"ntfy.sh"},
     .unless = {"tpl=", "template="},
     .header = "Content-Type: text/plain; charset=utf-8",
     .write = write_plain},
};

static bool claims_url(const WebhookService *service, const char *url) {
    for (int i = 0; i < COUNT_OF(service->unless) && service->unless[i]; i++)
        if (strstr(url, service->unless[i]))
            return false;
    for (int i = 0; i < COUNT_OF(service->domains) && service->domains[i]; i++)
        if (http_url_in_domain(url, service->domains[i]))
            return true;
    return false;
}

const WebhookService *webhook_service(const char **url) {
    for (int i = 0; i < COUNT_OF(SERVICES); i++) {
        ShortText prefix = text_short("%s+", SERVICES[i].name);
        if (text_starts(*url, prefix.text)) {
            *url += strlen(prefix.text);
            return &SERVICES[i];
        }
        if (claims_url(&SERVICES[i], *url))
            return &SERVICES[i];
    }
    return &SERVICES[0];
}
