#include "source_option.h"

#include "base/mem.h"
#include "option_values.h"
#include "source/capture.h"

#include <string.h>

// A user can name the kinds from SOURCE_RUNTIME to SOURCE_SERVER.
#define NAMED_KIND_COUNT (SOURCE_SERVER - SOURCE_RUNTIME + 1)
// The profiler is named like a source, but it has no SourceKind, since no sampler calls it.
#define PROFILER "profiler"

// An address with a user, a query or a fragment may hold a password or a token.
static bool may_be_secret(const char *address) {
    return strpbrk(address, "@?#") != NULL;
}

// Gives false. The error of a failed check repeats the address, so it is replaced if the address may be secret.
static bool refuse_address(const char *address, const char *kind_name, Error *error) {
    if (may_be_secret(address))
        error_set(error, "the %s address is not valid; it may hold a secret, so it is not repeated", kind_name);
    return false;
}

static void forget_choices(Options *options, SourceKind kind) {
    SourceOptions *sources = &options->sources;
    int kept = 0;
    for (int i = 0; i < sources->choice_count; i++)
        if (sources->choices[i].kind != kind)
            sources->choices[kept++] = sources->choices[i];
    sources->choice_count = kept;
    sources->off[kind] = false;
    options->kinds_from_config &= ~(1U << kind);
}

static bool choose_source(Options *options, SourceKind kind, const char *address, Error *error) {
    SourceOptions *sources = &options->sources;
    bool is_off = text_equal(address, "off");
    bool overrides_config = !options->reading_config && (options->kinds_from_config & (1U << kind));
    // scrape=off only ends the search for pages. Those that were named are still read.
    bool drops_named = is_off && kind != SOURCE_SCRAPE;
    if (overrides_config || drops_named)
        forget_choices(options, kind);
    if (options->reading_config)
        options->kinds_from_config |= 1U << kind;

    if (is_off) {
        sources->off[kind] = true;
        return true;
    }
    if (sources->choice_count == SOURCE_CHOICE_LIMIT)
        return FAIL(error, "more than the limit of %d sources", SOURCE_CHOICE_LIMIT);
    sources->choices[sources->choice_count++] = (SourceChoice){.kind = kind, .address = address};
    if (!sampler_check_choice(kind, address, error))
        return refuse_address(address, SOURCE_KINDS[kind], error);
    return true;
}

static bool choose_profiler(Options *options, const char *address, Error *error) {
    options->sources.profiler = address;
    if (!capture_check_address(address, error))
        return refuse_address(address, PROFILER, error);
    return true;
}

bool source_option_apply(Options *options, const char *value, Error *error) {
    int name_length = (int)strcspn(value, "=:/@");
    if (value[name_length] != '=')
        return FAIL(error, "write KIND=ADDRESS or KIND=off, such as runtime=localhost:8431");

    const char *names[NAMED_KIND_COUNT + 1] = {[NAMED_KIND_COUNT] = PROFILER};
    for (int i = 0; i < NAMED_KIND_COUNT; i++)
        names[i] = SOURCE_KINDS[SOURCE_RUNTIME + i];
    ShortText name = text_short("%.*s", name_length, value);
    int index;
    if (!option_read_word(text_trim(name.text), names, COUNT_OF(names), &index, error))
        return false;

    const char *address = value + name_length + 1;
    address += strspn(address, " \t");
    if (may_be_secret(address))
        address = options_hide(options, address);
    if (text_equal(names[index], PROFILER))
        return choose_profiler(options, address, error);
    return choose_source(options, (SourceKind)(SOURCE_RUNTIME + index), address, error);
}
