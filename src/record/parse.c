#include "parse.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

// What json-c allocates for each, measured on 0.16. A line of nothing but {} takes 260 times its own size.
enum { OBJECT_BYTES = 800, ARRAY_BYTES = 370, ELEMENT_BYTES = 140 };
#define TREE_LIMIT_BYTES 160000000

static bool tree_fits(const char *line, size_t length) {
    if (length < TREE_LIMIT_BYTES / (OBJECT_BYTES + ELEMENT_BYTES))
        return true;
    size_t bytes = length;
    for (const char *at = line; (at = strpbrk(at, "{[,")); at++)
        bytes += ELEMENT_BYTES + (size_t)(*at == '{' ? OBJECT_BYTES : *at == '[' ? ARRAY_BYTES : 0);
    return bytes <= TREE_LIMIT_BYTES;
}

const JsonNode *parse_line(JsonTree *tree, const char *line, size_t length, const char **limit) {
    if (line[strspn(line, " \t\r")] != '{')
        return NULL;
    if (length > CODEC_LINE_LIMIT_BYTES || !tree_fits(line, length)) {
        *limit = length > CODEC_LINE_LIMIT_BYTES ? PARSE_LINE_LIMIT : "the limit of 160 MB for a line once parsed";
        return NULL;
    }
    const JsonNode *plain = tree_read_plain(tree, line, length);
    if (plain)
        return plain;
    json_tokener *tokener = tree->tokener = tree->tokener ? tree->tokener : json_tokener_new();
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

bool parse_is_whole(const char *line, size_t length) {
    JsonTree tree = {0};
    bool whole = parse_line(&tree, line, length, &(const char *){0}) != NULL;
    tree_free(&tree);
    return whole;
}

bool parse_stamp(const JsonNode *object, Stamp *stamp) {
    double wall_ms = 1000 * node_number(node_member(object, "time")),
           mono_ms = 1000 * node_number(node_member(object, "mono")), origin_ms = (double)CLOCK_ORIGIN_MS;
    if (!(fabs(mono_ms) < origin_ms / 2 && wall_ms >= 0 && wall_ms < 250 * origin_ms))
        return false;
    *stamp = (Stamp){.at_ms = CLOCK_ORIGIN_MS + llround(mono_ms),
                     .wall_ms = llround(wall_ms),
                     .full = node_flag(node_member(object, "full"))};
    if (stamp->full)
        stamp->interval_ms =
            (int)fmin(fmax(node_number(node_member(object, "interval_ms")), 1), CODEC_INTERVAL_LIMIT_MS);
    return true;
}

// Reads the text and then seconds to the millisecond, or gives NULL.
static const char *read_seconds(const char *at, const char *text, int64_t *ms) {
    if (!at || !text_starts(at, text))
        return NULL;
    at += strlen(text);
    size_t digits = strspn(at, "0123456789");
    char *end;
    *ms = digits && digits <= 10 ? 1000 * strtoll(at, &end, 10) : -1;
    if (*ms < 0)
        return NULL;
    if (*end == '.' && isdigit((unsigned char)end[1]))
        for (int unit = 100; isdigit((unsigned char)*++end) && unit; unit /= 10)
            *ms += unit * (*end - '0');
    return end;
}

const char *parse_leading_stamp(const char *line, Stamp *stamp) {
    *stamp = (Stamp){0};
    const char *end = read_seconds(read_seconds(line, "{\"time\":", &stamp->wall_ms), ",\"mono\":", &stamp->at_ms);
    bool sound = end && (*end == '}' || *end == ',') && stamp->at_ms < CLOCK_ORIGIN_MS / 2;
    stamp->at_ms += CLOCK_ORIGIN_MS;
    return sound ? end : NULL;
}

bool parse_bare_stamp(const char *line, size_t length, Stamp *stamp) {
    const char *end = parse_leading_stamp(line, stamp);
    return end && *end == '}' && end + 1 == line + length;
}

static bool stamp_of(const char *line, size_t length, Stamp *stamp) {
    JsonTree tree = {0};
    bool found = parse_stamp(parse_line(&tree, line, length, &(const char *){0}), stamp);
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
