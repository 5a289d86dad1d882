#include "tree.h"

#include "base/json.h"
#include "base/mem.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#define DEPTH_LIMIT 16
// So many digits, and their power of ten, are exact in a double. The quotient is then what strtod gives.
#define EXACT_DIGITS 15
// A mean or a sum has all the digits of a double.
#define DIGIT_LIMIT 18

static int add_node(JsonTree *tree, const char *key) {
    if (tree->count == tree->room) {
        tree->room = 2 * tree->room + 128;
        tree->nodes = mem_resize(tree->nodes, (size_t)tree->room * sizeof *tree->nodes);
    }
    tree->nodes[tree->count] = (JsonNode){.key = key};
    return tree->count++;
}

// Call it before adding a container's next value. `previous` is the one before that, or 0.
static void link_sibling(JsonTree *tree, int container, int *previous) {
    if (*previous)
        tree->nodes[*previous].step = tree->count - *previous;
    *previous = tree->count;
    tree->nodes[container].count++;
}

static void clear(JsonTree *tree) {
    json_object_put(tree->parsed);
    tree->parsed = NULL;
    tree->count = 0;
}

// Each reader gives what follows, or NULL.
static char *read_text(char *at, const char **text) {
    char *end = *at == '"' ? strchr(at + 1, '"') : NULL;
    if (!end)
        return NULL;
    *text = at + 1;
    *end = '\0';
    return end + 1;
}

static char *read_digits(char *at, uint64_t *digits) {
    char *first = at;
    for (; *at >= '0' && *at <= '9' && at - first <= DIGIT_LIMIT; at++)
        *digits = *digits % UINT64_C(1000000000000000000) * 10 + (uint64_t)(*at - '0');
    return at;
}

static char *read_number(char *start, double *number) {
    static const double TENS[EXACT_DIGITS] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                              1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    uint64_t digits = 0;
    char *first = start + (*start == '-'), *point = read_digits(first, &digits);
    char *end = *point == '.' ? read_digits(point + 1, &digits) : point;
    ptrdiff_t whole = point - first, decimals = end > point ? end - point - 1 : 0;
    if (!whole || whole > DIGIT_LIMIT || end == point + 1 || (*first == '0' && whole > 1) || (first > start && !digits))
        return NULL;
    if (whole + decimals > EXACT_DIGITS)
        *number = strtod(start, NULL);
    else
        *number = (first > start ? -1 : 1) * (double)digits / TENS[decimals];
    return end;
}

static char *read_scalar(char *at, JsonNode *node) {
    node->type = *at == '"' ? NODE_TEXT : *at == 'n' ? NODE_NULL : *at > '9' ? NODE_FLAG : NODE_NUMBER;
    if (node->type == NODE_TEXT)
        return read_text(at, &node->text);
    if (node->type == NODE_NUMBER)
        return read_number(at, &node->number);
    const char *word = *at == 'n' ? "null" : *at == 't' ? "true" : "false";
    node->number = *at == 't';
    return text_starts(at, word) ? at + strlen(word) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static char *read_value(JsonTree *tree, char *at, const char *key, int depth) {
    int self = add_node(tree, key), previous = 0;
    if (*at != '{' && *at != '[')
        return read_scalar(at, &tree->nodes[self]);
    bool object = *at == '{';
    char closer = object ? '}' : ']';
    tree->nodes[self].type = object ? NODE_OBJECT : NODE_ARRAY;
    if (at[1] == closer)
        return at + 2;
    do {
        const char *name = NULL;
        at++;
        if (depth == DEPTH_LIMIT || (object && (!(at = read_text(at, &name)) || *at++ != ':')))
            return NULL;
        link_sibling(tree, self, &previous);
        at = read_value(tree, at, name, depth + 1);
    } while (at && *at == ',');
    return at && *at == closer ? at + 1 : NULL;
}

const JsonNode *tree_read_plain(JsonTree *tree, const char *line, size_t length) {
    clear(tree);
    if (*line != '{' || memchr(line, '\\', length))
        return NULL;
    buf_truncate(&tree->line, 0);
    buf_add(&tree->line, line, length);
    return read_value(tree, tree->line.data, NULL, 0) == tree->line.data + length ? tree->nodes : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): json-c has limited the depth
static void add_parsed(JsonTree *tree, const char *key, json_object *value) {
    static const NodeType TYPES[] = {
        [json_type_boolean] = NODE_FLAG,  [json_type_double] = NODE_NUMBER, [json_type_int] = NODE_NUMBER,
        [json_type_object] = NODE_OBJECT, [json_type_array] = NODE_ARRAY,   [json_type_string] = NODE_TEXT};
    int self = add_node(tree, key), previous = 0;
    NodeType type = tree->nodes[self].type = TYPES[json_object_get_type(value)];
    tree->nodes[self].text = json_as_text(value);
    tree->nodes[self].number =
        type == NODE_NUMBER ? json_as_number(value) : type == NODE_FLAG && json_object_get_boolean(value);
    for (int i = 0; i < json_length(value); i++) {
        link_sibling(tree, self, &previous);
        add_parsed(tree, NULL, json_element(value, i));
    }
    if (type != NODE_OBJECT)
        return;
    json_object_object_foreach(value, name, member) {
        link_sibling(tree, self, &previous);
        add_parsed(tree, name, member);
    }
}

const JsonNode *tree_adopt(JsonTree *tree, json_object *parsed) {
    clear(tree);
    add_parsed(tree, NULL, tree->parsed = parsed);
    return tree->nodes;
}

void tree_free(JsonTree *tree) {
    clear(tree);
    if (tree->tokener)
        json_tokener_free(tree->tokener);
    free(tree->nodes);
    buf_free(&tree->line);
}

const JsonNode *node_member(const JsonNode *object, const char *key) {
    const JsonNode *found = NULL;
    for (const JsonNode *member = node_first(object, NODE_OBJECT); member; member = node_next(member))
        if (*member->key == *key && text_equal(member->key, key))
            found = member;
    return node_is(found, NODE_NULL) ? NULL : found;
}
