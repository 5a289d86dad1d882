#include "faults.h"

#include "base/buf.h"
#include "base/mem.h"

#include <string.h>

#define SSH_FAILED 255
// A longer cause would leave no room for its cure.
#define LONGEST_TUNNEL_CAUSE 90
#define GET_PORTABLE "pipx install tputop"

// The first row whose phrase ssh has printed explains the fault.
static const struct {
    const char *phrase;
    LinkFault fault;
} SSH_FAULTS[] = {
    {"IDENTIFICATION HAS CHANGED",
     {HEALTH_ERROR, true, "its host key has changed; if it was made anew, log in with ssh to see how to mend that"}},
    {"Host key verification failed",
     {HEALTH_ERROR, true, "its host key is not known yet; log in once with ssh, and accept the key"}},
    {"Too many authentication failures",
     {HEALTH_ERROR, true, "login refused after too many keys; name the right one with IdentityFile in ~/.ssh/config"}},
    {"Permission denied (publickey)",
     {HEALTH_ERROR, true, "login refused; check the user and the key, and run ssh-add if the key has a passphrase"}},
    {"Could not resolve hostname", {HEALTH_UNREACHABLE, false, "no such host name"}},
    {"Connection refused", {HEALTH_UNREACHABLE, false, "it refuses ssh connections; it may be starting"}},
    {"No route to host", {HEALTH_UNREACHABLE, false, "no route to it; it may be down"}},
    {"Network is unreachable", {HEALTH_UNREACHABLE, false, "the network is unreachable"}},
    {"timed out", {HEALTH_TIMEOUT, false, "ssh timed out; it may be down, or behind a firewall"}},
    {"not responding", {HEALTH_TIMEOUT, false, LINK_IS_SILENT}},
    {"closed by remote host", {HEALTH_UNREACHABLE, false, "it closed the connection; it may be restarting"}},
};

// start.sh gives up with one of these words only if the worker has no tputop of its own either.
static const struct {
    const char *word, *text;
} START_FAULTS[] = {
    {"libraries", "it lacks the libraries of this tputop; use the portable one here or there: " GET_PORTABLE},
    {"full", "its home is full, and no other folder can hold tputop; free some space there"},
    {"noexec", "its home is mounted noexec, and no other folder can run tputop; install tputop there"},
    {"unwritable", "its home is full or cannot be written, and no other folder can hold tputop; install tputop there"},
};

LinkFault fault_of(Health health, const char *format, ...) {
    LinkFault fault = {.health = health};
    TEXT_FORMAT_ARGUMENTS(fault.text, format);
    return fault;
}

// Gives the last line that has words, other than those that only repeat a status.
static void find_last_line(const char *errors, Error *last) {
    Buf copy = {0};
    buf_text(&copy, errors);
    *last->text = '\0';
    for (char *rest = buf_string(&copy); rest;) {
        const char *line = text_trim(strsep(&rest, "\r\n"));
        bool is_status = text_starts(line, SCRIPT_MARK) || text_starts(line, "command terminated with exit code");
        if (*line && !is_status)
            TEXT_SET(last->text, line);
    }
    buf_free(&copy);
}

static LinkFault explain_ssh_failure(const char *errors, const char *last_line) {
    for (int i = 0; i < COUNT_OF(SSH_FAULTS); i++)
        if (strstr(errors, SSH_FAULTS[i].phrase))
            return SSH_FAULTS[i].fault;
    if (text_starts(last_line, "ssh: "))
        last_line += strlen("ssh: ");
    LinkFault fault = fault_of(HEALTH_ERROR, "ssh: %s", *last_line ? last_line : "the connection was closed");
    fault.refuses_login = strstr(last_line, "Permission denied") != NULL;
    bool wants_password = strstr(last_line, "password") || strstr(last_line, "keyboard-interactive");
    if (fault.refuses_login && wants_password)
        TEXT_SET(fault.text,
                 "login refused: it asks for a password, which tputop never types; use ssh-copy-id or ssh-add");
    else if (fault.refuses_login)
        TEXT_FORMAT(fault.text, "login refused: %s", last_line);
    return fault;
}

// A route that came from a cloud knows a better cure than ssh's words give.
static LinkFault with_cure_of_route(LinkFault fault, const WorkerRoute *route, const char *errors) {
    const char *tunnel_error = strstr(errors, "ERROR: (gcloud.compute.start-iap-tunnel) ");
    if (tunnel_error) {
        const char *cause = strchr(tunnel_error, ')') + strlen(") ");
        TEXT_FORMAT(fault.text,
                    "IAP failed (%.*s); it needs roles/iap.tunnelResourceAccessor, and port 22 open to 35.235.240.0/20",
                    (int)MIN(strcspn(cause, "\r\n"), LONGEST_TUNNEL_CAUSE), cause);
        return fault;
    }
    if (route->timeout_cure && strstr(errors, "timed out"))
        TEXT_FORMAT(fault.text, "ssh timed out; %s", route->timeout_cure);
    if (!*route->first_login || !strstr(errors, "Permission denied"))
        return fault;
    Error line;
    error_set(&line, "login refused; run once: %s", route->first_login);
    // A command that is cut short could act on something else.
    bool fits = strlen(line.text) < sizeof fault.text;
    TEXT_SET(fault.text, fits ? line.text : "login refused; log in to it once with gcloud, which puts your key there");
    return fault;
}

LinkFault fault_of_ending(const WorkerRoute *route, int status, const char *errors, bool has_begun) {
    Error last;
    find_last_line(errors, &last);
    if (route->transport == TRANSPORT_SSH && status == SSH_FAILED)
        return with_cure_of_route(explain_ssh_failure(errors, last.text), route, errors);
    if (has_begun && text_starts(last.text, "sudo: ")) {
        LinkFault fault = fault_of(HEALTH_ERROR, "--sudo cannot be used there: %s", last.text + strlen("sudo: "));
        fault.refuses_login = true;
        return fault;
    }
    if (has_begun && *last.text)
        return fault_of(HEALTH_ERROR, "%s", last.text);
    if (has_begun)
        return fault_of(HEALTH_ERROR, "tputop ended there, with status %d", status);
    if (route->transport == TRANSPORT_KUBECTL && *last.text)
        return fault_of(HEALTH_ERROR, "kubectl: %s", last.text);
    // What a login's scripts print may be secret, and this line is recorded.
    return fault_of(HEALTH_ERROR, "the login ended with status %d before tputop could start; log in to see why",
                    status);
}

LinkFault fault_of_start(const char *words) {
    for (int i = 0; i < COUNT_OF(START_FAULTS); i++)
        if (text_starts(words, START_FAULTS[i].word))
            return fault_of(HEALTH_ERROR, "%s", START_FAULTS[i].text);
    if (text_starts(words, "architecture "))
        return fault_of(HEALTH_ERROR,
                        "this tputop cannot run on its %.40s; install the portable one there: " GET_PORTABLE,
                        words + strlen("architecture "));
    return fault_of(HEALTH_ERROR, "tputop cannot be put there; install the portable one there: " GET_PORTABLE);
}
