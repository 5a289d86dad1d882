// The plain members of a sample's structs, by their names in a recording.
#pragma once

#include "base/json.h"
#include "model/sample.h"
#include "tree.h"

// FIELD_NAME is an enum, which is recorded by the name of its value.
typedef enum { FIELD_INT, FIELD_BOOL, FIELD_TEXT, FIELD_VALUE, FIELD_NAME } FieldType;

typedef struct {
    const char *key;
    size_t offset;
    FieldType type;
    int size;         // of a text's array, or of `rows`
    const void *rows; // one for each of an enum's values, which starts with its name
    size_t row_bytes;
} RecordField;

// All the recorded members of one struct.
typedef struct {
    const RecordField *fields;
    int count;
    size_t struct_bytes;
    const Metric *metrics; // of its array of values, if it has one
    int metric_count;
    size_t values_offset;
} RecordShape;

extern const RecordShape SAMPLE_SHAPE, HOST_SHAPE, DEVICE_SHAPE, SOURCE_SHAPE, PROCESS_SHAPE, JOB_SHAPE, CAPACITY_SHAPE,
    EVENT_SHAPE;

// Writes the members of `now` that differ from those of `before`, or from zero for NULL.
void fields_encode(const RecordShape *shape, const void *before, const void *now, Buf *out);
// Sets the field that a member names, if the shape has one.
void fields_decode(const RecordShape *shape, void *record, const JsonNode *value);

// Does that for each member of an object, which may be NULL.
static inline void fields_decode_object(const RecordShape *shape, void *record, const JsonNode *object) {
    for (const JsonNode *member = node_first(object, NODE_OBJECT); member; member = node_next(member))
        fields_decode(shape, record, member);
}
