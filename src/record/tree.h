// A line's JSON in one array that is reused. json-c allocates for each value, which was half of a report's time.
#pragma once

#include "base/buf.h"

#include <json-c/json_types.h>
#include <math.h>

typedef enum { NODE_NULL, NODE_FLAG, NODE_NUMBER, NODE_TEXT, NODE_ARRAY, NODE_OBJECT } NodeType;

// One JSON value. In the array, the contents of a container come right after it.
typedef struct {
    const char *key; // of a member
    const char *text;
    double number;
    NodeType type;
    int count; // of its contents
    int step;  // how many nodes further on its next sibling is, or 0 if it has none
} JsonNode;

// Zeroed memory is empty.
typedef struct JsonTree {
    JsonNode *nodes;
    int count, room;
    // The keys and texts point into one of these two, by which reader made the nodes.
    Buf line;
    json_object *parsed;
    struct json_tokener *tokener;
} JsonTree;

// Reads an object as tputop writes it: no white space, escapes or exponents. Returns NULL for anything else, which
// may well be JSON.
const JsonNode *tree_read_plain(JsonTree *tree, const char *line, size_t length);
// Takes over what json-c has read.
const JsonNode *tree_adopt(JsonTree *tree, json_object *parsed);
void tree_free(JsonTree *tree);

// Each gives NULL, 0, false or NaN for a missing value or one of another type.
const JsonNode *node_member(const JsonNode *object, const char *key);

static inline bool node_is(const JsonNode *node, NodeType type) {
    return node && node->type == type;
}

static inline const JsonNode *node_first(const JsonNode *container, NodeType type) {
    return container && container->type == type && container->count ? container + 1 : NULL;
}

static inline const JsonNode *node_next(const JsonNode *node) {
    return node && node->step ? node + node->step : NULL;
}

static inline int node_length(const JsonNode *array) {
    return node_is(array, NODE_ARRAY) ? array->count : 0;
}

static inline const char *node_text(const JsonNode *node) {
    return node_is(node, NODE_TEXT) ? node->text : NULL;
}

static inline double node_number(const JsonNode *node) {
    return node_is(node, NODE_NUMBER) ? node->number : NAN;
}

// As in json-c, a number other than 0 and a text that is not empty are true too.
static inline bool node_flag(const JsonNode *node) {
    if (!node)
        return false;
    return node->type == NODE_TEXT ? *node->text != '\0' : node->number != 0;
}
