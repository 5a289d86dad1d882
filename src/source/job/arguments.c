// What a job's command line says: its last step, and whether it is a server with a metrics page.
#include "route.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define VLLM_PORT 8000

static const char *const TOTALS[] = {"steps",          "max_steps",       "total_steps",     "num_steps",
                                     "train_steps",    "num_train_steps", "max_train_steps", "total_train_steps",
                                     "training_steps", "max_iters",       "max_step",        "num_training_steps"};
// Hydra and gin put a section before the name. An optimizer's or an evaluation's steps are not the run's.
static const char *const SECTIONS[] = {"", "config.", "trainer.", "train.", "training.", "task.", "gin."};

// A setting is written `name=value`, `--name=value` or `--name value`. Gives the name in snake case.
static const char *read_setting(const char *word, const char *next, ShortText *name) {
    size_t dashes = strspn(word, "-+"), length = strcspn(word + dashes, "=");
    *name = text_short("%.*s", (int)MIN(length, sizeof name->text), word + dashes);
    for (char *at = name->text; *at; at++)
        *at = (char)(*at == '-' ? '_' : *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return word[dashes + length] ? word + dashes + length + 1 : *word == '-' ? next : "";
}

static bool is_total(const char *name) {
    for (int i = 0; i < COUNT_OF(SECTIONS); i++)
        if (text_starts(name, SECTIONS[i]) && text_find(TOTALS, COUNT_OF(TOTALS), name + strlen(SECTIONS[i])) >= 0)
            return true;
    return false;
}

// 0 unless it is one from 1 to `most`. Python allows 10_000.
static double whole_number(const char *text, double most) {
    ShortText digits = {""};
    double number = 0;
    for (; *text; text++)
        if (*text != '_')
            TEXT_APPEND(digits.text, "%c", *text);
    return text_to_number(digits.text, &number) && number >= 1 && number <= most && number == floor(number) ? number
                                                                                                            : 0;
}

void arguments_read(const Buf *line, bool is_root, JobArguments *arguments) {
    bool encrypted = false;
    int port = VLLM_PORT, prometheus_port = 0;
    const char *host = "", *end = line->data + line->length;
    for (const char *word = line->data, *next; word && word < end; word = next) {
        next = word + strlen(word) + 1;
        const char *following = next < end ? next : "";
        ShortText name;
        const char *value = read_setting(word, following, &name);
        if (is_total(name.text) && whole_number(value, 1e15) > 0)
            arguments->total_steps = whole_number(value, 1e15);
        else if (text_equal(name.text, "port"))
            port = (int)whole_number(value, UINT16_MAX);
        else if (text_equal(name.text, "prometheus_port"))
            prometheus_port = (int)whole_number(value, UINT16_MAX);
        else if (text_equal(name.text, "host"))
            host = value;
        encrypted |= text_starts(name.text, "ssl_");
    }
    const char *server = is_root ? command_server(line) : NULL;
    if (!server || arguments->serves)
        return;
    // An engine that has lost its parent has no page.
    bool vllm = text_equal(server, "vllm") && !text_starts(command_program(line), "VLLM::");
    arguments->serves = true;
    arguments->port = text_equal(server, "jetstream") ? prometheus_port : vllm && !encrypted ? port : 0;
    TEXT_SET(arguments->host, vllm ? host : "");
}

void arguments_of(const LogTarget *target, JobArguments *arguments) {
    *arguments = (JobArguments){.total_steps = NAN};
    Buf line = {0};
    for (int i = target->role == ROLE_COMMAND; i < target->pid_count; i++)
        if (procfs_command(target->root.text, target->pids[i], &line))
            arguments_read(&line, i == 0 || target->role == ROLE_COMMAND, arguments);
    buf_free(&line);
}

bool arguments_page(const LogTarget *target, const JobArguments *arguments, char *url, size_t size) {
    static const char *const EVERYWHERE[] = {"", "0.0.0.0", "localhost"};
    const char *host = text_find(EVERYWHERE, COUNT_OF(EVERYWHERE), arguments->host) >= 0 ? "127.0.0.1"
                       : text_equal(arguments->host, "::")                               ? "::1"
                                                                                         : arguments->host;
    struct in6_addr address;
    bool six = inet_pton(AF_INET6, host, &address) == 1;
    // A name could lead to another machine.
    if (!arguments->port || (!six && inet_pton(AF_INET, host, &address) != 1) ||
        !listeners_all_among(target->root.text, target->pids, target->pid_count, arguments->port, &(bool){0}))
        return false;
    text_format(url, size, "http://%s%s%s:%d/metrics", six ? "[" : "", host, six ? "]" : "", arguments->port);
    return true;
}
