// In bf16[1024,4,64]{2,1,0:T(4,128)(2,1)}, the list before the colon orders the dimensions from minor to major. The
// first tile, T(4,128), rounds up the most minor ones: 64 to 128, and 4 to 4.
#include "shapes.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RANK_LIMIT 16
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
// A larger array is taken to be damage in the trace.
#define MOST_BYTES 1e18

typedef struct {
    double items[RANK_LIMIT];
    int count;
} DimensionList;

typedef struct {
    double element_bytes;
    DimensionList sizes, minor_to_major, tile;
} ArrayShape;

// Reads numbers between commas, and returns where they end. A dynamic size is written "<=8".
static const char *read_list(const char *at, DimensionList *list) {
    while (list->count < RANK_LIMIT) {
        const char *digits = at + strspn(at, "<=");
        if (*digits < '0' || *digits > '9')
            break;
        char *end;
        list->items[list->count++] = (double)strtoull(digits, &end, 10);
        at = *end == ',' ? end + 1 : end;
    }
    return at;
}

// Reads what follows the opening brace of a layout, and returns where the layout ends.
static const char *read_layout(const char *at, ArrayShape *shape) {
    at = read_list(at, &shape->minor_to_major);
    if (text_starts(at, ":T("))
        at = read_list(at + strlen(":T("), &shape->tile);
    at += strcspn(at, "}");
    return *at == '}' ? at + 1 : at;
}

// Reads one array's shape from its type on. It returns where that ends, or NULL if it is no shape.
static const char *read_array(const char *at, ArrayShape *shape) {
    // The number in a type's name is its bits. A type without one, such as pred, takes a byte.
    double bits = (double)strtoul(at + strspn(at, LETTERS), NULL, 10);
    shape->element_bytes = bits > 0 ? bits / 8 : 1;
    at += strspn(at, LETTERS "0123456789");
    if (*at != '[')
        return NULL;
    at = read_list(at + 1, &shape->sizes);
    if (*at != ']')
        return NULL;
    at++;
    return *at == '{' ? read_layout(at + 1, shape) : at;
}

// The size of the most minor dimension for a `place` of 0, of the next for 1, and so on. Past the last it is 1.
static double size_from_minor(const ArrayShape *shape, int place) {
    if (place >= shape->minor_to_major.count)
        return 1;
    double dimension = shape->minor_to_major.items[place];
    return dimension < shape->sizes.count ? shape->sizes.items[(int)dimension] : 1;
}

static void add_array(const ArrayShape *shape, double *bytes, double *padded_bytes) {
    bool has_tiled_layout = shape->minor_to_major.count == shape->sizes.count && shape->tile.count > 0;
    if (!has_tiled_layout)
        return;
    double size = shape->element_bytes;
    for (int i = 0; i < shape->sizes.count; i++)
        size *= shape->sizes.items[i];
    double growth = 1;
    for (int i = 0; i < shape->tile.count; i++) {
        double length = size_from_minor(shape, i);
        double tile_length = shape->tile.items[shape->tile.count - 1 - i];
        if (length > 0 && tile_length > 0)
            growth *= ceil(length / tile_length) * tile_length / length;
    }
    if (size * growth < MOST_BYTES) {
        *bytes += size;
        *padded_bytes += size * growth;
    }
}

// Returns where a comment ends, or NULL if it does not.
static const char *skip_comment(const char *at) {
    const char *end = strstr(at + strlen("/*"), "*/");
    return end ? end + strlen("*/") : NULL;
}

// The rest of an op's text may follow the shape, so reading stops after one array or one whole tuple.
void shapes_measure(const char *shape, double *bytes, double *padded_bytes) {
    int open_tuples = 0;
    const char *at = shape;
    while (at && *at) {
        if (text_starts(at, "/*")) {
            at = skip_comment(at);
        } else if (*at == '(') {
            open_tuples++;
            at++;
        } else if (*at == ')') {
            open_tuples--;
            at++;
        } else if (*at == ',' || *at == ' ') {
            at++;
        } else {
            ArrayShape array = {0};
            at = read_array(at, &array);
            if (at)
                add_array(&array, bytes, padded_bytes);
        }
        if (open_tuples <= 0)
            break;
    }
}
