#include "parse.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

// These are the sizes that json-c allocates, measured on 0.16. A line of nothing but {} takes 260 times its own size.
enum { OBJECT_BYTES = 800, ARRAY_BYTES = 370, ELEMENT_BYTES = 140 };
#define TREE_LIMIT_BYTES 160000000
// A sample's time lies within about 16 years of its run's start, and its wall time before the year 9900.
#define MONO_LIMIT_MS INT64_C(500000000000)
#define WALL_LIMIT_MS 2.5e14
#define SECONDS_DIGIT_LIMIT 10

// Whether json-c would stay within the limit on memory for this line.
static bool tree_fits(const char *line, size_t length) {
    bool always_fits = length < TREE_LIMIT_BYTES / (OBJECT_BYTES + ELEMENT_BYTES);
    if (always_fits)
        return true;
    size_t bytes = length;
    for (const char *at = strpbrk(line, "{[,"); at; at = strpbrk(at + 1, "{[,")) {
        bytes += ELEMENT_BYTES;
        if (*at == '{')
            bytes += OBJECT_BYTES;
        else if (*at == '[')
            bytes += ARRAY_BYTES;
    }
    return bytes <= TREE_LIMIT_BYTES;
}

static const JsonNode *parse_with_json_c(JsonTree *tree, const char *line, size_t length, const char **limit) {
    if (!tree->tokener)
        tree->tokener = json_tokener_new();
    json_tokener *tokener = tree->tokener;
    json_tokener_reset(tokener);
    json_object *object = json_tokener_parse_ex(tokener, line, (int)length);
    if (object && json_tokener_get_parse_end(tokener) == length)
        return tree_adopt(tree, object);
    if (json_tokener_get_error(tokener) == json_tokener_error_depth)
        *limit = "the limit of 32 levels of nesting";
    // This frees what a failed parse had built.
    json_tokener_reset(tokener);
    json_object_put(object);
    return NULL;
}

const JsonNode *parse_line(JsonTree *tree, const char *line, size_t length, const char **limit) {
    if (line[strspn(line, " \t\r")] != '{')
        return NULL;
    if (length > CODEC_LINE_LIMIT_BYTES) {
        *limit = PARSE_LINE_LIMIT;
        return NULL;
    }
    if (!tree_fits(line, length)) {
        *limit = "the limit of 160 MB for a line once parsed";
        return NULL;
    }
    const JsonNode *plain = tree_read_plain(tree, line, length);
    return plain ? plain : parse_with_json_c(tree, line, length, limit);
}

bool parse_is_whole(const char *line, size_t length) {
    JsonTree tree = {0};
    const char *unused_limit;
    bool whole = parse_line(&tree, line, length, &unused_limit) != NULL;
    tree_free(&tree);
    return whole;
}

bool parse_stamp(const JsonNode *object, Stamp *stamp) {
    double wall_ms = 1000 * node_number(node_member(object, "time"));
    double mono_ms = 1000 * node_number(node_member(object, "mono"));
    bool is_sound = fabs(mono_ms) < MONO_LIMIT_MS && wall_ms >= 0 && wall_ms < WALL_LIMIT_MS;
    if (!is_sound)
        return false;
    *stamp = (Stamp){.at_ms = CLOCK_ORIGIN_MS + llround(mono_ms),
                     .wall_ms = llround(wall_ms),
                     .full = node_flag(node_member(object, "full"))};
    if (stamp->full) {
        double interval_ms = node_number(node_member(object, "interval_ms"));
        stamp->interval_ms = (int)fmin(fmax(interval_ms, 1), CODEC_INTERVAL_LIMIT_MS);
    }
    return true;
}

// Reads `prefix` and then seconds to the millisecond. Returns what follows, or NULL.
static const char *read_seconds(const char *at, const char *prefix, int64_t *ms) {
    if (!text_starts(at, prefix))
        return NULL;
    at += strlen(prefix);
    size_t digits = strspn(at, "0123456789");
    if (!digits || digits > SECONDS_DIGIT_LIMIT)
        return NULL;
    *ms = 1000 * strtoll(at, NULL, 10);
    at += digits;
    if (*at != '.' || !isdigit((unsigned char)at[1]))
        return at;
    at++;
    for (int unit = 100; unit && isdigit((unsigned char)*at); unit /= 10) {
        *ms += unit * (*at - '0');
        at++;
    }
    return at;
}

const char *parse_leading_stamp(const char *line, Stamp *stamp) {
    int64_t wall_ms, mono_ms;
    const char *end = read_seconds(line, "{\"time\":", &wall_ms);
    if (!end)
        return NULL;
    end = read_seconds(end, ",\"mono\":", &mono_ms);
    if (!end)
        return NULL;
    bool ends_member = *end == '}' || *end == ',';
    if (!ends_member || mono_ms >= MONO_LIMIT_MS)
        return NULL;
    *stamp = (Stamp){.at_ms = CLOCK_ORIGIN_MS + mono_ms, .wall_ms = wall_ms};
    return end;
}

bool parse_bare_stamp(const char *line, size_t length, Stamp *stamp) {
    const char *end = parse_leading_stamp(line, stamp);
    return end && *end == '}' && end + 1 == line + length;
}

static bool stamp_of(const char *line, size_t length, Stamp *stamp) {
    JsonTree tree = {0};
    const char *unused_limit;
    bool found = parse_stamp(parse_line(&tree, line, length, &unused_limit), stamp);
    tree_free(&tree);
    return found;
}

bool codec_stamp(const char *line, size_t length, Stamp *stamp) {
    // The hosts are nearly all of a line, and come last unless another program has sorted its keys.
    const char *hosts = strstr(line, ",\"hosts\":");
    Buf head = {0};
    if (hosts) {
        buf_add(&head, line, (size_t)(hosts - line));
        buf_char(&head, '}');
    }
    bool found = hosts && stamp_of(head.data, head.length, stamp);
    buf_free(&head);
    return found || stamp_of(line, length, stamp);
}
