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
// Digits are gathered modulo this, so that they cannot overflow. So many are left to strtod in any case.
#define DIGITS_MODULUS UINT64_C(1000000000000000000)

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

// Each reader returns the text that follows what it has read, or NULL if that is not as tputop writes it.
static char *read_text(char *at, const char **text) {
    if (*at != '"')
        return NULL;
    char *end = strchr(at + 1, '"');
    if (!end)
        return NULL;
    *text = at + 1;
    *end = '\0';
    return end + 1;
}

// Reads a member's key and its colon.
static char *read_key(char *at, const char **key) {
    at = read_text(at, key);
    return at && *at == ':' ? at + 1 : NULL;
}

// Appends decimal digits to a number.
static inline char *read_digits(char *at, uint64_t *digits) {
    const char *first = at;
    while (*at >= '0' && *at <= '9' && at - first <= DIGIT_LIMIT) {
        *digits = *digits % DIGITS_MODULUS * 10 + (uint64_t)(*at - '0');
        at++;
    }
    return at;
}

static char *read_number(char *start, double *number) {
    static const double TENS[EXACT_DIGITS] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                              1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    bool is_negative = *start == '-';
    char *first = is_negative ? start + 1 : start;
    uint64_t digits = 0;
    char *end = read_digits(first, &digits);
    ptrdiff_t whole_count = end - first;
    if (!whole_count || whole_count > DIGIT_LIMIT)
        return NULL;
    bool has_leading_zero = *first == '0' && whole_count > 1;
    if (has_leading_zero)
        return NULL;
    ptrdiff_t decimal_count = 0;
    if (*end == '.') {
        char *decimals = end + 1;
        end = read_digits(decimals, &digits);
        decimal_count = end - decimals;
        if (!decimal_count)
            return NULL;
    }
    // Whether a negative zero keeps its sign is left to json-c.
    if (is_negative && !digits)
        return NULL;
    if (whole_count + decimal_count > EXACT_DIGITS) {
        *number = strtod(start, NULL);
        return end;
    }
    double size = (double)digits / TENS[decimal_count];
    *number = is_negative ? -size : size;
    return end;
}

static char *read_word(char *at, const char *word) {
    return text_starts(at, word) ? at + strlen(word) : NULL;
}

static char *read_scalar(char *at, JsonNode *node) {
    switch (*at) {
    case '"': node->type = NODE_TEXT; return read_text(at, &node->text);
    case 'n': node->type = NODE_NULL; return read_word(at, "null");
    case 'f': node->type = NODE_FLAG; return read_word(at, "false");
    case 't':
        node->type = NODE_FLAG;
        node->number = 1;
        return read_word(at, "true");
    default: node->type = NODE_NUMBER; return read_number(at, &node->number);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static char *read_value(JsonTree *tree, char *at, const char *key, int depth) {
    int self = add_node(tree, key);
    if (*at != '{' && *at != '[')
        return read_scalar(at, &tree->nodes[self]);
    bool is_object = *at == '{';
    char closer = is_object ? '}' : ']';
    tree->nodes[self].type = is_object ? NODE_OBJECT : NODE_ARRAY;
    if (at[1] == closer)
        return at + 2;
    if (depth == DEPTH_LIMIT)
        return NULL;
    int previous = 0;
    do {
        // This steps past the opening bracket or a comma.
        at++;
        const char *member_key = NULL;
        if (is_object)
            at = read_key(at, &member_key);
        if (!at)
            return NULL;
        link_sibling(tree, self, &previous);
        at = read_value(tree, at, member_key, depth + 1);
        if (!at)
            return NULL;
    } while (*at == ',');
    return *at == closer ? at + 1 : NULL;
}

const JsonNode *tree_read_plain(JsonTree *tree, const char *line, size_t length) {
    clear(tree);
    if (*line != '{' || memchr(line, '\\', length))
        return NULL;
    buf_truncate(&tree->line, 0);
    buf_add(&tree->line, line, length);
    const char *end = read_value(tree, tree->line.data, NULL, 0);
    return end == tree->line.data + length ? tree->nodes : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): json-c has limited the depth
static void add_parsed(JsonTree *tree, const char *key, json_object *value) {
    static const NodeType TYPES[] = {
        [json_type_boolean] = NODE_FLAG,  [json_type_double] = NODE_NUMBER, [json_type_int] = NODE_NUMBER,
        [json_type_object] = NODE_OBJECT, [json_type_array] = NODE_ARRAY,   [json_type_string] = NODE_TEXT};
    NodeType type = TYPES[json_object_get_type(value)];
    int self = add_node(tree, key);
    tree->nodes[self].type = type;
    tree->nodes[self].text = json_as_text(value);
    if (type == NODE_NUMBER)
        tree->nodes[self].number = json_as_number(value);
    else if (type == NODE_FLAG && json_object_get_boolean(value))
        tree->nodes[self].number = 1;
    int previous = 0;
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
    tree->parsed = parsed;
    add_parsed(tree, NULL, parsed);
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
    // As in json-c, the last of two members with one key counts. Comparing one letter first saves most calls.
    const JsonNode *found = NULL;
    for (const JsonNode *member = node_first(object, NODE_OBJECT); member; member = node_next(member))
        if (*member->key == *key && strcmp(member->key, key) == 0)
            found = member;
    return node_is(found, NODE_NULL) ? NULL : found;
}
