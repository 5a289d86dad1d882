// Loads format files into the rulebook, and runs their samples.
#include "joblog/formats.h"

#include "base/file.h"
#include "base/json.h"
#include "base/mem.h"
#include "matcher.h"
#include "model/outcome.h"

#include <ctype.h>
#include <glob.h>
#include <json-c/json.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FORMAT_LIMIT 128
#define PART_DEPTH_LIMIT 4
#define PATTERN_LIMIT_BYTES 8192

static const char *const FORMAT_KEYS[] = {"name", "description", "parts", "lines"};
static const char *const RULE_KEYS[] = {"kind",   "needs",   "pattern", "flags", "covers", "role",  "why",   "failure",
                                        "signal", "samples", "never",   "scale", "blame",  "cause", "names", "shows"};
static const char *const FLAG_NAMES[] = {"per-epoch",    "whole-run",    "from-zero",   "epoch-means",
                                         "part-of-loss", "likely",       "at-any-time", "blocking",
                                         "overrun",      "running-mean", "no-steps",    "bare-count"};
static const char *const COVERAGE_NAMES[COVERS_COUNT] = {"unknown", "device", "job"};
static const char *const ROLE_NAMES[BAR_ROLE_COUNT] = {"unlabelled", "other", "training", "evaluation", "epochs"};
static const char *const SHOWING_NAMES[SHOWS_COUNT] = {"nothing", "traceback",   "crashed-thread", "task-list",
                                                       "exiting", "coordinator", "notice",         "chain"};
// The parts that a pattern of any format may use.
static const char *const COMMON_PARTS[][2] = {
    {"number", "-?(?:(?:\\d[\\d_]*(?:,\\d{3})*(?:\\.\\d*)?|\\.\\d+)(?:e[-+]?\\d+)?|nan|inf)"},
    {"size", "[\\d.]+ ?[bkmgt]?"}};

static Rulebook book;
static LogFormat formats[FORMAT_LIMIT];
static int format_count;
// These wait here until the rules have their final order.
static struct {
    char *text;
    const LineRule *rule;
} needs[PHRASE_LIMIT];
static int need_count;

static bool check_keys(json_object *object, const char *const *known, int count, Error *error) {
    if (!json_object_is_type(object, json_type_object))
        return FAIL(error, "it must be an object in braces");
    json_object_object_foreach(object, key, value) {
        (void)value;
        if (text_find(known, count, key) < 0)
            return FAIL(error, "\"%.40s\" is not a key that it can have", key);
    }
    return true;
}

// Looks a word up among `names`. A missing word leaves `choice` as it is.
static bool choose(json_object *word, const char *const *names, int count, int *choice, Error *error) {
    int found = word ? text_find(names, count, json_object_get_string(word)) : *choice;
    if (found >= 0) {
        *choice = found;
        return true;
    }
    error_set(error, "\"%.40s\" is not one of:", word ? json_object_get_string(word) : "");
    for (int i = 0; i < count; i++)
        TEXT_APPEND(error->text, " %s", names[i]);
    return false;
}

// One text can stand where a list of them is expected.
static json_object *item_at(json_object *list, int index) {
    if (json_object_is_type(list, json_type_array))
        return json_element(list, index);
    return index == 0 ? list : NULL;
}

static const char *part_named(json_object *format, const char *name) {
    for (int i = 0; i < COUNT_OF(COMMON_PARTS); i++)
        if (text_equal(COMMON_PARTS[i][0], name))
            return COMMON_PARTS[i][1];
    return json_as_text(json_member(json_member(format, "parts"), name));
}

// The length of the name in a {name} at `at`, or 0. Braces are PCRE2's own after an escape, as in \p{name}.
static int part_name_length(const char *pattern, const char *at) {
    bool follows_backslash = at > pattern && at[-1] == '\\';
    bool follows_escape = at - pattern > 1 && at[-2] == '\\' && strchr("gkopPx", at[-1]);
    bool is_escaped = follows_backslash || follows_escape;
    if (*at != '{' || is_escaped || !isalpha((unsigned char)at[1]))
        return 0;
    int length = (int)strcspn(at + 1, "}\\()[|\"' ");
    return at[length + 1] == '}' ? length : 0;
}

// Puts each part in the place of its {name}, also within other parts.
// NOLINTNEXTLINE(misc-no-recursion)
static bool expand(json_object *format, const char *pattern, int depth, Buf *out, Error *error) {
    for (const char *at = pattern; *at; at++) {
        if (out->length > PATTERN_LIMIT_BYTES)
            return FAIL(error, "the pattern is longer than the limit of %d bytes", PATTERN_LIMIT_BYTES);
        int length = part_name_length(pattern, at);
        if (!length) {
            buf_char(out, *at);
            continue;
        }
        ShortText name = text_short("%.*s", length, at + 1);
        const char *part = part_named(format, name.text);
        if (!part)
            return FAIL(error, "{%s} is not under \"parts\". A brace that the line has is written \\\\{", name.text);
        if (depth == PART_DEPTH_LIMIT)
            return FAIL(error, "{%s} holds itself, or lies more than %d parts deep", name.text, PART_DEPTH_LIMIT);
        buf_text(out, "(?:");
        if (!expand(format, part, depth + 1, out, error))
            return false;
        buf_char(out, ')');
        at += length + 1;
    }
    return true;
}

static bool read_pattern(json_object *format, json_object *object, LineRule *rule, Error *error) {
    const char *pattern = json_as_text(json_member(object, "pattern"));
    if (!pattern || !*pattern)
        return FAIL(error, "it needs a \"pattern\"");
    Buf expanded = {0};
    bool ok = expand(format, pattern, 0, &expanded, error);
    rule->pattern = expanded.data;
    return ok;
}

static bool read_needs(json_object *list, const LineRule *rule, Error *error) {
    for (int i = 0; item_at(list, i); i++) {
        const char *text = json_as_text(item_at(list, i));
        if (!text || strlen(text) < LEAST_PHRASE_BYTES)
            return FAIL(error, "each phrase of \"needs\" must have %d characters or more", LEAST_PHRASE_BYTES);
        if (need_count == PHRASE_LIMIT)
            return FAIL(error, "the formats have more than the limit of %d phrases", PHRASE_LIMIT);
        char *lowered = text_printable_dup(text);
        for (char *at = lowered; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        needs[need_count].text = lowered;
        needs[need_count++].rule = rule;
    }
    return true;
}

static bool read_scale(json_object *scale, LineRule *rule, Error *error) {
    for (LineFigure figure = 0; figure < SAID_COUNT; figure++)
        if (json_member(scale, line_figure_name(figure))) {
            rule->scaled = figure;
            rule->scale = json_as_number(json_member(scale, line_figure_name(figure)));
        }
    bool is_sound = rule->scale > 1e-12 && rule->scale < 1e12 && json_object_object_length(scale) == 1;
    return !scale || is_sound || FAIL(error, "\"scale\" must give one capture a factor, as in {\"step_s\": 0.001}");
}

static bool read_choices(json_object *object, LineRule *rule, Error *error) {
    const char *failures[EVENT_ERROR - EVENT_OUT_OF_MEMORY + 1];
    for (int i = 0; i < COUNT_OF(failures); i++)
        failures[i] = EVENT_KINDS[EVENT_OUT_OF_MEMORY + i].key;
    int kind = SAYS_STEP, covers = 0, role = 0, failure = COUNT_OF(failures) - 1;
    if (!choose(json_member(object, "kind"), SAYS_NAMES, SAYS_COUNT, &kind, error) ||
        !choose(json_member(object, "covers"), COVERAGE_NAMES, COVERS_COUNT, &covers, error))
        return false;
    if (!choose(json_member(object, "role"), ROLE_NAMES, BAR_ROLE_COUNT, &role, error) ||
        !choose(json_member(object, "failure"), failures, COUNT_OF(failures), &failure, error))
        return false;
    rule->kind = (LogLineKind)kind;
    rule->covers = (Coverage)covers;
    rule->role = (BarRole)role;
    rule->failure = (EventKind)(EVENT_OUT_OF_MEMORY + failure);
    rule->signal = json_object_get_int(json_member(object, "signal"));
    for (int i = 0, flag = 0; item_at(json_member(object, "flags"), i); i++) {
        if (!choose(item_at(json_member(object, "flags"), i), FLAG_NAMES, COUNT_OF(FLAG_NAMES), &flag, error))
            return false;
        rule->flags |= 1U << flag;
    }
    return true;
}

// A failure that says no more is its writer's own. A line that names another worker is a victim's.
static bool read_signature(json_object *object, LineRule *rule, Error *error) {
    int cause = CAUSE_NONE, blame = BLAME_NONE, naming = NAMING_NONE, shows = SHOWS_NOTHING;
    if (!choose(json_member(object, "cause"), CAUSE_NAMES, CAUSE_COUNT, &cause, error) ||
        !choose(json_member(object, "blame"), BLAME_NAMES, BLAME_COUNT, &blame, error))
        return false;
    if (!choose(json_member(object, "names"), NAMING_NAMES, NAMING_COUNT, &naming, error) ||
        !choose(json_member(object, "shows"), SHOWING_NAMES, SHOWS_COUNT, &shows, error))
        return false;
    if (!blame && naming)
        blame = BLAME_OTHER;
    if (!blame && (cause || rule->kind == SAYS_FAILURE))
        blame = BLAME_WRITER;
    if (!cause && blame == BLAME_DIVERGED)
        cause = CAUSE_MISMATCH;
    if (!cause && blame)
        cause = (int)(blame == BLAME_OTHER ? CAUSE_CRASH : outcome_cause_of_ending(rule->failure, rule->signal));
    rule->signature = (Signature){(Cause)cause, (Blame)blame, (Naming)naming, (Showing)shows};
    return true;
}

static bool read_rule(json_object *format, json_object *object, LineRule *rule, Error *error) {
    if (!check_keys(object, RULE_KEYS, COUNT_OF(RULE_KEYS), error) || !read_choices(object, rule, error))
        return false;
    if (rule->format->path && rule->kind >= SAYS_KEY)
        return FAIL(error, "only the built-in formats have rules for keys and labels");
    return read_pattern(format, object, rule, error) && read_needs(json_member(object, "needs"), rule, error) &&
           read_scale(json_member(object, "scale"), rule, error) && read_signature(object, rule, error);
}

static bool is_same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= 1e-6 * fabs(b);
}

// Each figure that a sample names must be read from its line, and one that it sets to null must not.
static bool check_figures(json_object *sample, const LineEvent *event, Error *error) {
    json_object_object_foreach(sample, key, value) {
        int figure = capture_meaning(key);
        if (text_equal(key, "line"))
            continue;
        if (figure < 0 || figure >= SAID_COUNT)
            return FAIL(error, "\"%.40s\" is no figure that tputop knows", key);
        bool has = line_event_has(event, (LineFigure)figure);
        if (value && !has)
            return FAIL(error, "it gives no %s", key);
        if (has && !(value && is_same_number(event->values[figure], json_object_get_double(value))))
            return FAIL(error, "it gives %s as %.10g, not %s", key, event->values[figure],
                        json_object_to_json_string(value));
    }
    return true;
}

static bool check_sample(LineRule *rule, json_object *sample, bool wanted, Error *error) {
    const char *line = json_as_text(json_as_text(sample) ? sample : json_member(sample, "line"));
    LineEvent event;
    if (!line)
        return FAIL(error, "it needs a \"line\"");
    if (!matcher_try_sample(rule, line, &event, error))
        return !wanted;
    if (!wanted)
        return FAIL(error, "the pattern matches it");
    return json_as_text(sample) || check_figures(sample, &event, error);
}

static bool check_rule(LineRule *rule, json_object *object, Error *error) {
    if (!rule_compile(rule, error))
        return false;
    for (int wanted = 1; wanted >= 0; wanted--) {
        json_object *samples = json_member(object, wanted ? "samples" : "never");
        for (int i = 0; item_at(samples, i); i++) {
            Error fault;
            if (!check_sample(rule, item_at(samples, i), wanted, &fault))
                return FAIL(error, "%s %d: %s", wanted ? "sample" : "\"never\" line", i + 1, fault.text);
        }
    }
    return true;
}

static bool add_format(json_object *root, const char *path, Error *error) {
    const char *name = json_as_text(json_member(root, "name")),
               *description = json_as_text(json_member(root, "description"));
    json_object *lines = json_member(root, "lines");
    if (!check_keys(root, FORMAT_KEYS, COUNT_OF(FORMAT_KEYS), error))
        return false;
    if (!name || !*name || !json_length(lines))
        return FAIL(error, "a format needs a \"name\" and a list of \"lines\"");
    if (format_count == FORMAT_LIMIT || book.count + json_length(lines) > RULE_LIMIT)
        return FAIL(error, "there are more than the limit of %d formats or %d rules", FORMAT_LIMIT, RULE_LIMIT);
    LogFormat *format = &formats[format_count++];
    *format = (LogFormat){.name = text_printable_dup(name),
                          .description = text_printable_dup(description ? description : ""),
                          .path = path ? text_printable_dup(path) : NULL};
    if (path)
        format->json = mem_strdup(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN));
    for (int i = 0; i < json_length(lines); i++) {
        Error fault;
        LineRule *rule = book.items[book.count++] = mem_alloc(sizeof *rule);
        rule->format = format;
        rule->number = i + 1;
        rule->scaled = SAID_COUNT;
        if (!read_rule(root, json_element(lines, i), rule, &fault))
            return FAIL(error, "rule %d: %s", i + 1, fault.text);
    }
    return true;
}

static bool check_format(json_object *root, const LogFormat *format, Error *error) {
    for (int i = 0; i < book.count; i++) {
        Error fault;
        LineRule *rule = book.items[i];
        if (rule->format == format &&
            !check_rule(rule, json_element(json_member(root, "lines"), rule->number - 1), &fault))
            return FAIL(error, "%s: rule %d: %s", format->path ? format->path : format->name, rule->number, fault.text);
    }
    return true;
}

// Prefixes are cut off first. Then come the user's rules, and within each group the kinds in their order.
static int by_precedence(const void *left, const void *right) {
    const LineRule *a = *(LineRule *const *)left, *b = *(LineRule *const *)right;
    if (a->kind != SAYS_PREFIX && b->kind != SAYS_PREFIX && !a->format->path != !b->format->path)
        return a->format->path ? -1 : 1;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return a->format == b->format ? a->number - b->number : (int)(a->format - b->format);
}

static void index_rules(void) {
    qsort(book.items, (size_t)book.count, sizeof *book.items, by_precedence);
    memset(&book.phrases, 0, sizeof book.phrases);
    book.unphrased = (RuleSet){0};
    for (int i = 0; i < book.count; i++) {
        if (book.items[i]->format->is_faulty)
            continue;
        int phrases_before = book.phrases.count;
        for (int k = 0; k < need_count; k++)
            if (needs[k].rule == book.items[i])
                phrases_add(&book.phrases, needs[k].text, i);
        if (book.phrases.count == phrases_before && book.items[i]->kind < SAYS_KEY)
            rule_set_add(&book.unphrased, i);
    }
}

// The tests show that these load, so a fault here can only be a broken build.
static void load_built_in(void) {
    for (const char *const *text = BUILT_IN_FORMATS; *text; text++) {
        Error error;
        json_object *root = json_tokener_parse(*text);
        if (!add_format(root, NULL, &error))
            error_print("built-in format %d: %s", (int)(text - BUILT_IN_FORMATS) + 1, error.text);
        json_object_put(root);
    }
    index_rules();
}

const Rulebook *rulebook(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_built_in);
    return &book;
}

static json_object *parse(const char *path, const char *text, Error *error) {
    json_tokener *tokener = json_tokener_new();
    json_object *root = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    const char *end = text + MIN(json_tokener_get_parse_end(tokener), strlen(text));
    int line = 1;
    for (const char *at = text; at < end; at++)
        line += *at == '\n';
    if (root && end[strspn(end, " \t\r\n")]) {
        error_set(error, "%s:%d: more follows the format's end. A file holds one format", path, line);
        json_object_put(root);
        root = NULL;
    } else if (!root)
        error_set(error, "%s:%d: this is not JSON: %s. A backslash in a pattern is written twice", path, line,
                  json_tokener_error_desc(json_tokener_get_error(tokener)));
    json_tokener_free(tokener);
    return root;
}

static bool is_loaded_already(json_object *root) {
    for (int i = 0; i < format_count; i++)
        if (formats[i].path && text_equal(formats[i].name, json_as_text(json_member(root, "name"))))
            return true;
    return false;
}

static bool add_users_format(json_object *root, const char *path, Error *error) {
    Error fault;
    rulebook();
    if (is_loaded_already(root))
        return true;
    int number = format_count;
    bool ok = add_format(root, path, &fault) || FAIL(error, "%s: %s", path, fault.text);
    index_rules();
    if (ok && check_format(root, &formats[number], error))
        return true;
    if (number < format_count)
        formats[number].is_faulty = true;
    index_rules();
    return false;
}

bool formats_add_text(const char *path, const char *text, Error *error) {
    json_object *root = parse(path, text, error);
    bool ok = root && add_users_format(root, path, error);
    json_object_put(root);
    return ok;
}

bool formats_add_file(const char *path, Error *error) {
    Buf text = {0};
    bool ok = file_read_text(path, &text, error) && formats_add_text(path, buf_string(&text), error);
    buf_free(&text);
    return ok;
}

bool formats_add_users(Error *error) {
    Buf pattern = {0};
    glob_t found = {0};
    if (file_config_folder(&pattern)) {
        buf_text(&pattern, "tputop/formats/*.json");
        glob(pattern.data, GLOB_NOESCAPE, NULL, &found);
    }
    bool ok = true;
    Error later;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        bool is_file = stat(found.gl_pathv[i], &status) == 0 && S_ISREG(status.st_mode);
        ok &= !is_file || formats_add_file(found.gl_pathv[i], ok ? error : &later);
    }
    globfree(&found);
    buf_free(&pattern);
    return ok;
}

const LogFormat *formats_at(int index) {
    rulebook();
    return index < format_count ? &formats[index] : NULL;
}

bool formats_check_all(Error *error) {
    bool ok = true;
    for (int i = 0; ok && BUILT_IN_FORMATS[i]; i++) {
        json_object *root = json_tokener_parse(BUILT_IN_FORMATS[i]);
        ok = check_format(root, formats_at(i), error);
        json_object_put(root);
    }
    return ok;
}
