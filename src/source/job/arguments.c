#include "arguments.h"

#include "base/mem.h"

#include <arpa/inet.h>
#include <string.h>

#define VLLM_PORT 8000
#define TOTAL_STEPS_LIMIT 1e15

static const char *const TOTAL_NAMES[] = {"steps",          "max_steps",       "total_steps",     "num_steps",
                                          "train_steps",    "num_train_steps", "max_train_steps", "total_train_steps",
                                          "training_steps", "max_iters",       "max_step",        "num_training_steps"};
// Hydra and gin put a section before the name. Only these count, as an optimizer or an evaluation has steps of its own.
static const char *const SECTIONS[] = {"", "config.", "trainer.", "train.", "training.", "task.", "gin."};

typedef struct {
    ShortText name; // in snake case
    const char *value;
} ArgumentSetting;

// Where a server would listen, according to one command line.
typedef struct {
    const char *host;
    int port;
    int prometheus_port;
    bool encrypted;
} ListenSettings;

static void to_snake_case(char *name) {
    for (char *at = name; *at; at++) {
        if (*at == '-')
            *at = '_';
        else if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    }
}

// A setting is written `name=value`, `--name=value` or `--name value`.
static ArgumentSetting read_setting(const char *word, const char *next_word) {
    ArgumentSetting setting = {.value = ""};
    const char *name = word + strspn(word, "-+");
    size_t length = strcspn(name, "=");
    setting.name = text_short("%.*s", (int)MIN(length, sizeof setting.name.text), name);
    to_snake_case(setting.name.text);
    if (name[length] == '=')
        setting.value = name + length + 1;
    else if (*word == '-')
        setting.value = next_word;
    return setting;
}

static bool names_total_steps(const char *name) {
    for (int i = 0; i < COUNT_OF(SECTIONS); i++) {
        if (!text_starts(name, SECTIONS[i]))
            continue;
        if (text_find(TOTAL_NAMES, COUNT_OF(TOTAL_NAMES), name + strlen(SECTIONS[i])) >= 0)
            return true;
    }
    return false;
}

// Returns 0 unless the text is a whole number from 1 to `most`. Python allows underscores, as in 10_000.
static double whole_number(const char *text, double most) {
    ShortText digits = {""};
    for (const char *at = text; *at; at++)
        if (*at != '_')
            TEXT_APPEND(digits.text, "%c", *at);
    double number = 0;
    if (!text_to_number(digits.text, &number))
        return 0;
    bool in_range = number >= 1 && number <= most;
    return in_range && number == floor(number) ? number : 0;
}

static void apply_setting(const ArgumentSetting *setting, JobArguments *arguments, ListenSettings *listen) {
    const char *name = setting->name.text;
    if (names_total_steps(name)) {
        double total = whole_number(setting->value, TOTAL_STEPS_LIMIT);
        if (total > 0)
            arguments->total_steps = total;
    } else if (text_equal(name, "port")) {
        listen->port = (int)whole_number(setting->value, UINT16_MAX);
    } else if (text_equal(name, "prometheus_port")) {
        listen->prometheus_port = (int)whole_number(setting->value, UINT16_MAX);
    } else if (text_equal(name, "host")) {
        listen->host = setting->value;
    } else if (text_starts(name, "ssl_")) {
        listen->encrypted = true;
    }
}

static void note_server(const Buf *line, const ListenSettings *listen, JobArguments *arguments) {
    const char *server = command_server(line);
    if (!server)
        return;
    arguments->serves = true;
    // A vLLM engine that has lost its parent is a server still, but has no page.
    bool is_vllm_front_end = text_equal(server, "vllm") && !text_starts(command_program(line), "VLLM::");
    if (is_vllm_front_end) {
        arguments->port = listen->encrypted ? 0 : listen->port;
        TEXT_SET(arguments->host, listen->host);
    } else if (text_equal(server, "jetstream")) {
        arguments->port = listen->prometheus_port;
    }
}

void arguments_read(const Buf *line, bool is_root, JobArguments *arguments) {
    ListenSettings listen = {.host = "", .port = VLLM_PORT};
    size_t offset = 0;
    while (offset < line->length) {
        const char *word = line->data + offset;
        offset += strlen(word) + 1;
        const char *next_word = offset < line->length ? line->data + offset : "";
        ArgumentSetting setting = read_setting(word, next_word);
        apply_setting(&setting, arguments, &listen);
    }
    if (is_root && !arguments->serves)
        note_server(line, &listen, arguments);
}

void arguments_of(const LogTarget *target, JobArguments *arguments) {
    *arguments = (JobArguments){.total_steps = NAN};
    // A wrapped command's first pid is tputop's own, and the next is the root.
    bool is_command = target->role == ROLE_COMMAND;
    Buf line = {0};
    for (int i = is_command ? 1 : 0; i < target->pid_count; i++)
        if (procfs_command(target->root.text, target->pids[i], &line))
            arguments_read(&line, i == 0 || is_command, arguments);
    buf_free(&line);
}

// The address at which this machine reaches a server that listens on `host`.
static const char *address_to_call(const char *host) {
    static const char *const ON_LOOPBACK[] = {"", "0.0.0.0", "localhost"};
    if (text_find(ON_LOOPBACK, COUNT_OF(ON_LOOPBACK), host) >= 0)
        return "127.0.0.1";
    return text_equal(host, "::") ? "::1" : host;
}

bool arguments_page(const LogTarget *target, const JobArguments *arguments, char *url, size_t size) {
    if (!arguments->port)
        return false;
    const char *host = address_to_call(arguments->host);
    struct in6_addr parsed;
    bool is_ipv6 = inet_pton(AF_INET6, host, &parsed) == 1;
    bool is_ipv4 = inet_pton(AF_INET, host, &parsed) == 1;
    // A host name is never called, as it could lead to another machine.
    if (!is_ipv6 && !is_ipv4)
        return false;
    bool hidden = false;
    if (!listeners_all_among(target->root.text, target->pids, target->pid_count, arguments->port, &hidden))
        return false;
    if (is_ipv6)
        text_format(url, size, "http://[%s]:%d/metrics", host, arguments->port);
    else
        text_format(url, size, "http://%s:%d/metrics", host, arguments->port);
    return true;
}
