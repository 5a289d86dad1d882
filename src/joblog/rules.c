#include "rules.h"

#include "base/buf.h"
#include "base/mem.h"
#include "scan.h"

#include <pthread.h>

// A sound pattern takes a few steps for each byte of a line. One that backtracks is stopped here.
#define MATCH_STEP_LIMIT 50000

const char *const SAYS_NAMES[SAYS_COUNT] = {"prefix",       "ignore",  "bar",         "summary", "evaluation",
                                            "step",         "serving", "epoch",       "setting", "save-begun",
                                            "save-durable", "restore", "compilation", "start",   "end",
                                            "failure",      "clue",    "harmless",    "key",     "label"};

typedef enum { AS_ANY_NUMBER, AS_AMOUNT, AS_COUNT, AS_SECONDS, AS_BYTES, AS_TEXT } Notation;

static const struct {
    const char *name;
    Notation notation;
} CAPTURES[CAPTURE_KIND_COUNT] = {
    [SAID_STEP] = {"step", AS_COUNT},
    [SAID_TOTAL_STEPS] = {"total_steps", AS_COUNT},
    [SAID_EPOCH] = {"epoch", AS_AMOUNT},
    [SAID_EPOCHS] = {"epochs", AS_COUNT},
    [SAID_LOSS] = {"loss", AS_ANY_NUMBER},
    [SAID_EVAL_LOSS] = {"eval_loss", AS_ANY_NUMBER},
    [SAID_REWARD] = {"reward", AS_ANY_NUMBER},
    [SAID_STEP_S] = {"step_s", AS_SECONDS},
    [SAID_STEPS_PER_S] = {"steps_per_s", AS_AMOUNT},
    [SAID_TIME_S] = {"time_s", AS_SECONDS},
    [SAID_ELAPSED_S] = {"elapsed_s", AS_SECONDS},
    [SAID_UNIX_S] = {"unix_s", AS_AMOUNT},
    [SAID_TOKENS_PER_S] = {"tokens_per_s", AS_AMOUNT},
    [SAID_EXAMPLES_PER_S] = {"examples_per_s", AS_AMOUNT},
    [SAID_TFLOPS] = {"tflops", AS_AMOUNT},
    [SAID_PROMPT_TOKENS_PER_S] = {"prompt_tokens_per_s", AS_AMOUNT},
    [SAID_OUTPUT_TOKENS_PER_S] = {"output_tokens_per_s", AS_AMOUNT},
    [SAID_RUNNING] = {"running", AS_COUNT},
    [SAID_WAITING] = {"waiting", AS_COUNT},
    [SAID_KV_CACHE_PCT] = {"kv_cache_pct", AS_AMOUNT},
    [SAID_ENGINE] = {"engine", AS_COUNT},
    [SAID_SECONDS] = {"seconds", AS_SECONDS},
    [SAID_ASKED_BYTES] = {"asked_bytes", AS_BYTES},
    [SAID_AVAILABLE_BYTES] = {"available_bytes", AS_BYTES},
    [SAID_HOLDER_PID] = {"holder_pid", AS_COUNT},
    [SAID_DEVICES] = {"devices", AS_COUNT},
    [SAID_STEPS_PER_EPOCH] = {"steps_per_epoch", AS_COUNT},
    [SAID_EXAMPLES_PER_EPOCH] = {"examples_per_epoch", AS_COUNT},
    [CAPTURE_PAIRS] = {"pairs", AS_TEXT},
    [CAPTURE_CLOSED] = {"closed", AS_TEXT},
    [CAPTURE_GENERATION] = {"generation", AS_TEXT},
    [CAPTURE_IGNORE] = {"ignore", AS_TEXT},
    [CAPTURE_SKIP] = {"skip", AS_TEXT},
    [CAPTURE_TASKS + TASK_NAMED] = {"task", AS_COUNT},
    [CAPTURE_TASKS + TASK_FIRST] = {"first_task", AS_COUNT},
    [CAPTURE_TASKS + TASKS_ARRIVED] = {"arrived", AS_COUNT},
    [CAPTURE_TASKS + TASKS_AWAITED] = {"awaited", AS_COUNT},
};

static pthread_mutex_t compile_lock = PTHREAD_MUTEX_INITIALIZER;
static pcre2_match_context *match_limits;

const char *line_figure_name(LineFigure figure) {
    return CAPTURES[figure].name;
}

int capture_meaning(const char *name) {
    for (int meaning = 0; meaning < CAPTURE_KIND_COUNT; meaning++)
        if (text_equal(CAPTURES[meaning].name, name))
            return meaning;
    return -1;
}

static bool list_captures(CompiledPattern *compiled, Error *error) {
    uint32_t name_count, group_count, entry_bytes;
    const unsigned char *entry;
    pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMECOUNT, &name_count);
    pcre2_pattern_info(compiled->code, PCRE2_INFO_CAPTURECOUNT, &group_count);
    pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMETABLE, &entry);
    if (group_count >= CAPTURE_LIMIT)
        return FAIL(error, "the pattern has more than the limit of %d captures", CAPTURE_LIMIT - 1);
    // Each entry is a group's number in two bytes, and then its name.
    for (; compiled->count < (int)name_count; compiled->count++, entry += entry_bytes) {
        int meaning = capture_meaning((const char *)entry + 2);
        if (meaning < 0)
            return FAIL(error, "the pattern captures \"%s\", which is no figure that tputop knows", entry + 2);
        compiled->captures[compiled->count].group = entry[1];
        compiled->captures[compiled->count].meaning = meaning;
    }
    return true;
}

static pcre2_code *compile_text(const char *pattern, uint32_t options, Error *error) {
    int fault;
    size_t offset;
    options |= PCRE2_NO_AUTO_CAPTURE | PCRE2_DUPNAMES | PCRE2_NEVER_UTF;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &fault, &offset, NULL);
    if (code)
        return code;
    unsigned char words[200];
    // A count of characters would mislead, since the parts have been put in.
    int shown = (int)MIN(offset, 24);
    pcre2_get_error_message(fault, words, sizeof words);
    error_set(error, "the pattern has a fault after \"%.*s\": %s", shown, pattern + offset - shown, words);
    return NULL;
}

// PCRE2 counts its steps afresh at each place where a match could start. Searching inside the pattern makes the limit
// hold for the whole line.
static pcre2_code *compile_users(const char *pattern, Error *error) {
    pcre2_code *as_written = compile_text(pattern, PCRE2_CASELESS, error);
    if (!as_written)
        return NULL;
    pcre2_code_free(as_written);
    Buf searching = {0};
    buf_format(&searching, "^.*?\\K(?:%s)", pattern);
    pcre2_code *code = compile_text(searching.data, PCRE2_CASELESS, error);
    buf_free(&searching);
    return code;
}

static CompiledPattern *compile(const LineRule *rule, Error *error) {
    CompiledPattern compiled = {0};
    compiled.code = rule->format->path ? compile_users(rule->pattern, error) : compile_text(rule->pattern, 0, error);
    if (!compiled.code || !list_captures(&compiled, error)) {
        pcre2_code_free(compiled.code);
        return NULL;
    }
    // Keys and labels are matched once for each shape of line, which is too seldom to repay machine code.
    if (rule->kind < SAYS_KEY)
        pcre2_jit_compile(compiled.code, PCRE2_JIT_COMPLETE);
    return memcpy(mem_alloc(sizeof compiled), &compiled, sizeof compiled);
}

const CompiledPattern *rule_compile(LineRule *rule, Error *error) {
    if (rule->compiled)
        return rule->compiled;
    pthread_mutex_lock(&compile_lock);
    if (!match_limits) {
        match_limits = pcre2_match_context_create(NULL);
        pcre2_set_match_limit(match_limits, MATCH_STEP_LIMIT);
    }
    if (!rule->compiled)
        rule->compiled = compile(rule, error);
    pthread_mutex_unlock(&compile_lock);
    return rule->compiled;
}

int rule_match(LineRule *rule, const char *text, size_t length, size_t from, pcre2_match_data *match) {
    Error ignored;
    const CompiledPattern *compiled = rule_compile(rule, &ignored);
    if (!compiled)
        return PCRE2_ERROR_NOMATCH;
    return pcre2_match(compiled->code, (PCRE2_SPTR)text, length, from, 0, match, match_limits);
}

void rule_begin_event(const LineRule *rule, LineEvent *event) {
    *event = (LineEvent){.kind = rule->kind,
                         .format = rule->format ? rule->format->name : NULL,
                         .flags = rule->flags,
                         .role = rule->role,
                         .failure = rule->failure,
                         .signal = rule->signal,
                         .signature = rule->signature,
                         .tasks = {-1, -1, -1, -1}};
    for (LineFigure figure = 0; figure < SAID_COUNT; figure++)
        event->values[figure] = NAN;
}

static bool read_number(Notation notation, const char *text, Number *number) {
    switch (notation) {
    case AS_ANY_NUMBER: return scan_number(text, number);
    case AS_SECONDS: return scan_seconds(text, number) && number->value < 1e9;
    case AS_BYTES: return scan_bytes(text, number);
    case AS_COUNT: return scan_amount(text, number) && number->value < 1e12 && number->value == floor(number->value);
    default: return scan_amount(text, number);
    }
}

void rule_read_value(const LineRule *rule, LineFigure figure, const char *text, LineEvent *event) {
    Number number;
    if (!read_number(CAPTURES[figure].notation, text, &number))
        return;
    double scale = figure == rule->scaled ? rule->scale : 1;
    // Of two captures with one name, such as a server's two caches, the larger counts.
    line_event_set(event, figure, fmax(number.value * scale, event->values[figure]));
    if (figure == SAID_TIME_S || figure == SAID_ELAPSED_S)
        event->time_tick_s = number.tick * scale;
    if (figure >= SAID_TOKENS_PER_S && figure <= SAID_TFLOPS)
        event->covers[figure - SAID_TOKENS_PER_S] = rule->covers;
}

void rule_read_task(TaskNumber which, const char *text, LineEvent *event) {
    Number number;
    if (read_number(AS_COUNT, text, &number) && number.value < INT32_MAX / 2)
        event->tasks[which] = (int)number.value;
}
