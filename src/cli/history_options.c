#include "history_options.h"

#include "base/mem.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool is_relative_socket(const char *address) {
    return text_starts(address, "unix:") && !text_starts(address, "unix:/");
}

static bool is_relative_variable(const char *name) {
    return text_env(name) && *text_env(name) != '/';
}

// A hook's command runs in the working folder, and these paths are opened from it later.
static bool needs_working_folder(const Options *options) {
    for (int i = 0; i < options->hook_count; i++)
        if (!hook_choice_is_webhook(&options->hooks[i]))
            return true;
    for (int i = 0; i < options->sources.choice_count; i++)
        if (is_relative_socket(options->sources.choices[i].address))
            return true;
    return is_relative_variable("CURL_CA_BUNDLE") || is_relative_variable("SSL_CERT_FILE");
}

static bool resolve_sysroot(AbsoluteOptions *absolute, Error *error) {
    SourceOptions *sources = &absolute->options.sources;
    if (!sources->sysroot)
        return true;
    absolute->sysroot = realpath(sources->sysroot, NULL);
    if (!absolute->sysroot)
        return FAIL(error, "--sysroot: cannot find %s: %s", sources->sysroot, strerror(errno));
    sources->sysroot = absolute->sysroot;
    return true;
}

// The log need not exist yet, and may be a link that the job will point elsewhere, so links are not resolved.
static bool make_log_absolute(AbsoluteOptions *absolute, Error *error) {
    SourceOptions *sources = &absolute->options.sources;
    bool is_on_workers = remote_is_chosen(&sources->remote);
    if (!sources->log || *sources->log == '/' || is_on_workers)
        return true;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return FAIL(error, "--log: cannot find the working folder: %s", strerror(errno));
    buf_format(&absolute->log, "%s/%s", text_equal(folder, "/") ? "" : folder, sources->log);
    sources->log = absolute->log.data;
    Error cause;
    if (!sampler_check_log(sources->log, &cause))
        return FAIL(error, "--log: %s", cause.text);
    return true;
}

bool history_options_make_absolute(AbsoluteOptions *absolute, const Options *options, Error *error) {
    *absolute = (AbsoluteOptions){.options = *options, .needs_working_folder = needs_working_folder(options)};
    return resolve_sysroot(absolute, error) && make_log_absolute(absolute, error);
}

void history_options_free(AbsoluteOptions *absolute) {
    free(absolute->sysroot);
    buf_free(&absolute->log);
}

// The functions below give 0 for an option that is not set. The checksums of a repeated option's values are added up,
// so that their order does not matter.
PRINTF_LIKE(1) static uint32_t checksum(const char *format, ...) {
    va_list arguments;
    char *text;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return 0;
    uint32_t sum = (uint32_t)crc32_z(0, (const Bytef *)text, (size_t)length);
    free(text);
    return sum;
}

static uint32_t checksum_text(const char *text) {
    return text ? checksum("%s", text) : 0;
}

static uint32_t checksum_number(double number) {
    return isnan(number) ? 0 : checksum("%.17g", number);
}

static uint32_t checksum_count(int64_t count) {
    return count ? checksum_number((double)count) : 0;
}

static uint32_t checksum_sources(const SourceOptions *sources, const char *folder) {
    uint32_t sum = 0;
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++)
        if (sources->off[kind])
            sum += checksum("%s=off", SOURCE_KINDS[kind]);
    for (int i = 0; i < sources->choice_count; i++) {
        const SourceChoice *choice = &sources->choices[i];
        const char *place = is_relative_socket(choice->address) ? folder : "";
        sum += checksum("%s=%s\n%s", SOURCE_KINDS[choice->kind], choice->address, place);
    }
    return sum;
}

static uint32_t checksum_hosts(const HostList *hosts) {
    uint32_t sum = 0;
    for (int i = 0; i < hosts->count; i++)
        sum += checksum_text(hosts->names[i]);
    return sum;
}

// The same command in another working folder is another command.
static uint32_t checksum_commands(const Options *options, const char *folder) {
    uint32_t sum = 0;
    for (int i = 0; i < options->hook_count; i++) {
        const HookChoice *hook = &options->hooks[i];
        if (!hook_choice_is_webhook(hook))
            sum += checksum("%s:%" PRId64 "=%s\n%s", FINDING_IDS[hook->id], hook->after_ms, hook->action, folder);
    }
    return sum;
}

static uint32_t checksum_log_formats(const Options *options, const char *folder) {
    uint32_t sum = 0;
    for (int i = 0; i < options->log_format_count; i++) {
        const char *path = options->log_formats[i];
        sum += checksum("%s\n%s", path, strchr("/~", *path) ? "" : folder);
    }
    return sum;
}

static uint32_t checksum_webhooks(const Options *options) {
    uint32_t sum = 0;
    for (int i = 0; i < options->hook_count; i++)
        if (hook_choice_is_webhook(&options->hooks[i]))
            sum += checksum_text(options->hooks[i].action);
    return sum;
}

static uint32_t checksum_accelerator(const Settings *settings) {
    return settings->accelerator ? checksum("%s-%d", settings->accelerator->name, settings->slice_devices) : 0;
}

void history_options_digest(const Options *absolute, char *out, size_t size) {
    const SourceOptions *sources = &absolute->sources;
    const Settings *settings = &absolute->settings;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        *folder = '\0';
    // A default that is spelt out counts as not set.
    int64_t interval_ms = absolute->interval_ms == SECOND_MS ? 0 : absolute->interval_ms;
    const struct {
        const char *name;
        uint32_t sum; // 0 for an option that is not set
    } rows[] = {
        {"count", checksum_count(absolute->count)},
        {"duration", checksum_count(absolute->duration_ms)},
        {"interval", checksum_count(interval_ms)},
        {"speed", checksum_number(absolute->speed > 0 ? absolute->speed : NAN)},
        {"demo", checksum_text(sources->demo)},
        {"source", checksum_sources(sources, folder)},
        {"log", checksum_text(sources->log_off ? "off" : sources->log)},
        {"log-format", checksum_log_formats(absolute, folder)},
        {"selector", checksum_text(sources->selector)},
        {"mxu-interval", checksum_count(sources->mxu_interval_ms)},
        {"sysroot", checksum_text(sources->sysroot)},
        {"pod", checksum_count(sources->pod)},
        {"hosts", checksum_hosts(&sources->hosts)},
        {"ssh", checksum_hosts(&sources->remote.ssh)},
        {"tpu", checksum_text(sources->remote.tpu)},
        {"zone", checksum_text(sources->remote.zone)},
        {"project", checksum_text(sources->remote.project)},
        {"internal-ip", checksum_count(sources->remote.reach == REACH_INTERNAL)},
        {"tunnel-through-iap", checksum_count(sources->remote.reach == REACH_IAP)},
        {"kube", checksum_text(sources->remote.kube)},
        {"namespace", checksum_text(sources->remote.kube_namespace)},
        {"sudo", checksum_count(sources->remote.sudo)},
        {"ignore", checksum_count((int64_t)settings->ignored)},
        {"price", checksum_number(settings->price_usd)},
        {"accelerator", checksum_accelerator(settings)},
        {"tokens-per-step", checksum_number(value_or_nan(settings->stated.tokens_per_step))},
        {"flops-per-step", checksum_number(value_or_nan(settings->stated.flops_per_step))},
        {"total-steps", checksum_number(value_or_nan(settings->stated.total_steps))},
        {"on-finding", checksum_commands(absolute, folder)},
        {"webhook", checksum_webhooks(absolute)},
    };
    *out = '\0';
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].sum)
            text_append(out, size, "%s=%08" PRIx32 " ", rows[i].name, rows[i].sum);
}

// The checksum of an option in a digest, or 0.
static unsigned long find_checksum(const char *digest, const char *name) {
    ShortText key = text_short("%s=", name);
    for (const char *at = strstr(digest, key.text); at; at = strstr(at + 1, key.text)) {
        bool starts_word = at == digest || at[-1] == ' ';
        if (starts_word)
            return strtoul(at + strlen(key.text), NULL, 16);
    }
    return 0;
}

void history_options_differences(const char *digest, const char *other, Buf *names) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (find_checksum(digest, OPTIONS[i].name) != find_checksum(other, OPTIONS[i].name))
            buf_format(names, "%s--%s", names->length ? ", " : "", OPTIONS[i].name);
}
