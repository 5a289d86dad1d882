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

// Otherwise the history leaves the folder, so that its disk can be unmounted.
static bool needs_working_folder(const Options *options) {
    for (int i = 0; i < options->hook_count; i++)
        if (options->hooks[i].id != FINDING_COUNT)
            return true;
    for (int i = 0; i < options->sources.choice_count; i++)
        if (is_relative_socket(options->sources.choices[i].address))
            return true;
    return is_relative_variable("CURL_CA_BUNDLE") || is_relative_variable("SSL_CERT_FILE");
}

bool history_options_make_absolute(AbsoluteOptions *absolute, const Options *options, Error *error) {
    *absolute = (AbsoluteOptions){.options = *options, .needs_folder = needs_working_folder(options)};
    SourceOptions *sources = &absolute->options.sources;
    if (sources->sysroot) {
        absolute->sysroot = realpath(sources->sysroot, NULL);
        if (!absolute->sysroot)
            return FAIL(error, "--sysroot: cannot find %s: %s", sources->sysroot, strerror(errno));
        sources->sysroot = absolute->sysroot;
    }
    if (!sources->log || *sources->log == '/')
        return true;
    // The log need not exist yet, and may be a link that the job points elsewhere, so it is not resolved.
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        return FAIL(error, "--log: cannot find the working folder: %s", strerror(errno));
    buf_format(&absolute->log, "%s/%s", text_equal(folder, "/") ? "" : folder, sources->log);
    sources->log = absolute->log.data;
    Error cause;
    return sampler_check_log(sources->log, &cause) || FAIL(error, "--log: %s", cause.text);
}

void history_options_free(AbsoluteOptions *absolute) {
    free(absolute->sysroot);
    buf_free(&absolute->log);
}

// The checksums of a repeated option's values are added up, so that their order does not matter.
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

static uint32_t of_text(const char *text) {
    return text ? checksum("%s", text) : 0;
}

static uint32_t of_number(double number) {
    return isnan(number) ? 0 : checksum("%.17g", number);
}

static uint32_t of_count(int64_t count) {
    return count ? of_number((double)count) : 0;
}

static uint32_t of_sources(const SourceOptions *sources, const char *folder) {
    uint32_t sum = 0;
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++)
        sum += sources->off[kind] ? checksum("%s=off", SOURCE_KINDS[kind]) : 0;
    for (int i = 0; i < sources->choice_count; i++) {
        const SourceChoice *choice = &sources->choices[i];
        const char *place = is_relative_socket(choice->address) ? folder : "";
        sum += checksum("%s=%s\n%s", SOURCE_KINDS[choice->kind], choice->address, place);
    }
    return sum;
}

static uint32_t of_hosts(const HostList *hosts) {
    uint32_t sum = 0;
    for (int i = 0; i < hosts->count; i++)
        sum += of_text(hosts->names[i]);
    return sum;
}

static uint32_t of_commands(const Options *options, const char *folder) {
    uint32_t sum = 0;
    for (int i = 0; i < options->hook_count; i++) {
        const HookChoice *hook = &options->hooks[i];
        if (hook->id != FINDING_COUNT)
            sum += checksum("%s:%" PRId64 "=%s\n%s", FINDING_IDS[hook->id], hook->after_ms, hook->action, folder);
    }
    return sum;
}

static uint32_t of_webhooks(const Options *options) {
    uint32_t sum = 0;
    for (int i = 0; i < options->hook_count; i++)
        if (options->hooks[i].id == FINDING_COUNT)
            sum += of_text(options->hooks[i].action);
    return sum;
}

static uint32_t of_accelerator(const Settings *settings) {
    return settings->accelerator ? checksum("%s-%d", settings->accelerator->name, settings->slice_devices) : 0;
}

void history_options_digest(const Options *absolute, char *out, size_t size) {
    const SourceOptions *sources = &absolute->sources;
    const Settings *settings = &absolute->settings;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        *folder = '\0';
    const struct {
        const char *name;
        uint32_t sum; // 0 for an option that is not set
    } rows[] = {
        {"count", of_count(absolute->count)},
        {"duration", of_count(absolute->duration_ms)},
        {"interval", of_count(absolute->interval_ms == SECOND_MS ? 0 : absolute->interval_ms)},
        {"speed", of_number(absolute->speed > 0 ? absolute->speed : NAN)},
        {"demo", of_text(sources->demo)},
        {"source", of_sources(sources, folder)},
        {"log", of_text(sources->log_off ? "off" : sources->log)},
        {"selector", of_text(sources->selector)},
        {"mxu-interval", of_count(sources->mxu_interval_ms)},
        {"sysroot", of_text(sources->sysroot)},
        {"pod", of_count(sources->pod)},
        {"hosts", of_hosts(&sources->hosts)},
        {"ignore", of_count((int64_t)settings->ignored)},
        {"price", of_number(settings->price_usd)},
        {"accelerator", of_accelerator(settings)},
        {"tokens-per-step", of_number(value_or_nan(settings->stated.tokens_per_step))},
        {"flops-per-step", of_number(value_or_nan(settings->stated.flops_per_step))},
        {"total-steps", of_number(value_or_nan(settings->stated.total_steps))},
        {"on-finding", of_commands(absolute, folder)},
        {"webhook", of_webhooks(absolute)},
    };
    *out = '\0';
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].sum)
            text_append(out, size, "%s=%08" PRIx32 " ", rows[i].name, rows[i].sum);
}

// The checksum of an option in a digest, or 0.
static unsigned long find_checksum(const char *digest, const char *name) {
    ShortText key = text_short("%s=", name);
    for (const char *at = digest; (at = strstr(at, key.text)); at++)
        if (at == digest || at[-1] == ' ')
            return strtoul(at + strlen(key.text), NULL, 16);
    return 0;
}

void history_options_differences(const char *digest, const char *other, Buf *names) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (find_checksum(digest, OPTIONS[i].name) != find_checksum(other, OPTIONS[i].name))
            buf_format(names, "%s--%s", names->length ? ", " : "", OPTIONS[i].name);
}
