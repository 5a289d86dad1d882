// Reads protobuf's wire format a field at a time. It is walked by hand, since protobuf-c would unpack all of a trace at
// once, into many times its size. Reading a trace spends most of its time here, which is why all is inline.
#pragma once

#include "trace_input.h"

#include <endian.h>
#include <string.h>

#define WIRE_INLINE __attribute__((always_inline)) static inline

// A field starts with its tag, which holds its number and one of these types. No field has the number 0.
enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
#define WIRE_TAG(number, type) ((number) << 3 | (type))
#define WIRE_NUMBER_OF(tag) ((tag) >> 3)
#define WIRE_TYPE_OF(tag) ((tag)&7)
#define WIRE_LOWEST_TAG WIRE_TAG(1, 0)

// A varint has seven bits of a number in each byte, and this bit is set in all of its bytes but the last.
#define VARINT_MORE 0x80
#define VARINT_LIMIT_BYTES 10
// The head of a field is its tag, and its value or length.
#define WIRE_HEAD_BYTES 20
// The end offset of the outermost message, which has no length and ends with the file.
#define WIRE_FILE_END INT64_MAX

// These bytes always lie within an input's window, so TRACE_SLACK_BYTES after them can be read too.
typedef struct {
    const uint8_t *at, *end;
} WireBytes;

typedef struct {
    uint64_t tag;
    uint64_t value;     // for WIRE_BYTES, their length
    WireBytes bytes;    // set by wire_next and wire_load
    int64_t end_offset; // where the field ends in the file; set by wire_read
} WireField;

// Reads a varint of up to 8 bytes without a loop, since times are most of a trace. It returns false for a longer one,
// or one that is cut off.
WIRE_INLINE bool wire_short_varint(WireBytes *from, uint64_t *value) {
    uint64_t bits;
    memcpy(&bits, from->at, sizeof bits);
    bits = le64toh(bits);
    uint64_t last_bytes = ~bits & UINT64_C(0x8080808080808080);
    if (!last_bytes)
        return false;
    int length = __builtin_ctzll(last_bytes) / 8 + 1;
    if (length > from->end - from->at)
        return false;
    // Clear what follows the varint, and then close up its groups of 7 bits in pairs, in fours and in eights.
    bits &= last_bytes ^ (last_bytes - 1);
    bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
    bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
    *value = (bits & UINT64_C(0x0fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
    from->at += length;
    return true;
}

// Reads a varint and moves past it. If it is damaged or cut off, this returns false and does not move.
WIRE_INLINE bool wire_varint(WireBytes *from, uint64_t *value) {
    const uint8_t *at = from->at;
    if (at < from->end && wire_short_varint(from, value))
        return true;
    uint64_t sum = 0;
    for (int shift = 0; shift < 7 * VARINT_LIMIT_BYTES && at < from->end; shift += 7) {
        uint8_t byte = *at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < VARINT_MORE) {
            from->at = at;
            *value = sum;
            return true;
        }
    }
    return false;
}

WIRE_INLINE bool wire_fixed(WireBytes *from, size_t size, uint64_t *value) {
    if ((size_t)(from->end - from->at) < size)
        return false;
    uint64_t bits = 0;
    memcpy(&bits, from->at, size);
    *value = le64toh(bits);
    from->at += size;
    return true;
}

// Whether two bytes are a whole head: a tag of WIRE_VARINT or WIRE_BYTES, and a number or length below 128.
WIRE_INLINE bool wire_is_small_head(const uint8_t *at) {
    const int other_types = 7 & ~WIRE_BYTES;
    return at[0] >= WIRE_LOWEST_TAG && !((at[0] & (VARINT_MORE | other_types)) | (at[1] & VARINT_MORE));
}

// Reads the tag and the value of a field, and stops before any bytes that it has.
WIRE_INLINE bool wire_head(WireBytes *from, WireField *field) {
    // Most fields are small, and need no decoding.
    const uint8_t *at = from->at;
    if (from->end - at >= 2 && wire_is_small_head(at)) {
        field->tag = at[0];
        field->value = at[1];
        from->at += 2;
        return true;
    }
    if (!wire_varint(from, &field->tag) || field->tag < WIRE_LOWEST_TAG)
        return false;
    uint64_t type = WIRE_TYPE_OF(field->tag);
    if (type == WIRE_VARINT || type == WIRE_BYTES)
        return wire_varint(from, &field->value);
    if (type == WIRE_FIXED64)
        return wire_fixed(from, 8, &field->value);
    return type == WIRE_FIXED32 && wire_fixed(from, 4, &field->value);
}

// How many bytes follow the head of a field.
WIRE_INLINE uint64_t wire_length(const WireField *field) {
    return WIRE_TYPE_OF(field->tag) == WIRE_BYTES ? field->value : 0;
}

// Reads the next field of a message that is in memory. It returns false at the end and at damage, which can be told
// apart because damage leaves some of the message.
WIRE_INLINE bool wire_next(WireBytes *message, WireField *field) {
    WireBytes rest = *message;
    if (!wire_head(&rest, field))
        return false;
    uint64_t length = wire_length(field);
    if (length > (uint64_t)(rest.end - rest.at))
        return false;
    field->bytes = (WireBytes){rest.at, rest.at + length};
    message->at = field->bytes.end;
    return true;
}

// Reads the head of the next field of a message that ends at `end_offset` in the file. It first skips whatever is left
// of the field that `field` holds, so start with a zeroed one.
static inline bool wire_read(TraceInput *file, int64_t end_offset, WireField *field) {
    if (field->end_offset && !trace_input_skip_to(file, field->end_offset))
        return false;
    if (trace_input_offset(file) >= end_offset)
        return false;
    bool has_whole_head = trace_input_need(file, WIRE_HEAD_BYTES);
    WireBytes head = {file->at, file->end};
    if (head.at == head.end && end_offset == WIRE_FILE_END)
        return false;
    if (!wire_head(&head, field))
        return trace_input_fail(file, has_whole_head ? FAULT_DAMAGED : FAULT_CUT);
    file->at = head.at;
    uint64_t length = wire_length(field);
    if (length > TRACE_LIMIT_BYTES)
        return trace_input_fail(file, FAULT_DAMAGED);
    field->end_offset = trace_input_offset(file) + (int64_t)length;
    if (field->end_offset > end_offset)
        return trace_input_fail(file, FAULT_DAMAGED);
    return true;
}

// Brings the bytes of the field just read into memory. It returns false for one that is cut off or too long.
static inline bool wire_load(TraceInput *file, WireField *field) {
    if (field->value > TRACE_PIECE_LIMIT_BYTES || !trace_input_need(file, (size_t)field->value))
        return false;
    field->bytes = (WireBytes){file->at, file->at + field->value};
    return true;
}
