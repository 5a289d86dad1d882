// Protobuf, walked by hand: protobuf-c would unpack all of a trace at once, into many times its size.
#pragma once

#include "trace_input.h"

#include <endian.h>
#include <string.h>

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
#define WIRE_TAG(number, type) ((number) << 3 | (type))
#define WIRE_HEAD_BYTES 20

// Always within a tape's window, so TAPE_SLACK_BYTES after them can be read.
typedef struct {
    const uint8_t *at, *end;
} WireBytes;

typedef struct {
    uint64_t tag, value; // the value of WIRE_BYTES is their length
    WireBytes bytes;
    int64_t end_offset; // in a tape
} WireField;

// Times are most of a trace. This reads one of up to 8 bytes at once, by closing up its groups of 7 bits.
__attribute__((always_inline)) static inline bool wire_short_varint(WireBytes *from, uint64_t *value) {
    uint64_t bits;
    memcpy(&bits, from->at, sizeof bits);
    bits = le64toh(bits);
    uint64_t ends = ~bits & UINT64_C(0x8080808080808080);
    if (!ends || __builtin_ctzll(ends) / 8 >= from->end - from->at)
        return false;
    bits &= ends ^ (ends - 1);
    bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
    bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
    *value = (bits & UINT64_C(0x0fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
    from->at += __builtin_ctzll(ends) / 8 + 1;
    return true;
}

__attribute__((always_inline)) static inline bool wire_varint(WireBytes *from, uint64_t *value) {
    uint64_t sum = 0;
    const uint8_t *at = from->at;
    if (at < from->end && wire_short_varint(from, value))
        return true;
    for (int shift = 0; shift < 70 && at < from->end; shift += 7) {
        sum |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            from->at = at;
            *value = sum;
            return true;
        }
    }
    return false;
}

// A field, less its bytes.
__attribute__((always_inline)) static inline bool wire_head(WireBytes *from, WireField *field) {
    // Most fields are a small tag and a small number or length.
    const uint8_t *at = from->at;
    if (from->end - at >= 2 && at[0] >= 8 && !((at[0] & 0x85) | (at[1] & 0x80))) {
        field->tag = at[0];
        field->value = at[1];
        from->at += 2;
        return true;
    }
    if (!wire_varint(from, &field->tag) || field->tag < 8)
        return false;
    uint64_t type = field->tag & 7, fixed = 0;
    if (type == WIRE_VARINT || type == WIRE_BYTES)
        return wire_varint(from, &field->value);
    size_t size = type == WIRE_FIXED64 ? 8 : 4;
    if ((type != WIRE_FIXED64 && type != WIRE_FIXED32) || (size_t)(from->end - from->at) < size)
        return false;
    memcpy(&fixed, from->at, size);
    field->value = le64toh(fixed);
    from->at += size;
    return true;
}

// The next field of a message in memory. After damage, unlike at the end, some of the message is left.
__attribute__((always_inline)) static inline bool wire_next(WireBytes *message, WireField *field) {
    WireBytes rest = *message;
    if (!wire_head(&rest, field))
        return false;
    uint64_t length = (field->tag & 7) == WIRE_BYTES ? field->value : 0;
    if (length > (uint64_t)(rest.end - rest.at))
        return false;
    field->bytes = (WireBytes){rest.at, rest.at + length};
    message->at = field->bytes.end;
    return true;
}

// The next field of a message that ends at `end_offset`, once the `field` before has been left behind. Start with a
// zeroed one.
static inline bool wire_read(TraceInput *file, int64_t end_offset, WireField *field) {
    if ((field->end_offset && !trace_input_skip_to(file, field->end_offset)) || trace_input_offset(file) >= end_offset)
        return false;
    bool whole = trace_input_need(file, WIRE_HEAD_BYTES);
    WireBytes head = {file->at, file->end};
    if (head.at == head.end && end_offset == INT64_MAX)
        return false;
    if (!wire_head(&head, field))
        return trace_input_fail(file, whole ? FAULT_DAMAGED : FAULT_CUT);
    file->at = head.at;
    uint64_t length = (field->tag & 7) == WIRE_BYTES ? field->value : 0;
    if (length > TRACE_LIMIT_BYTES)
        return trace_input_fail(file, FAULT_DAMAGED);
    field->end_offset = trace_input_offset(file) + (int64_t)length;
    return field->end_offset <= end_offset || trace_input_fail(file, FAULT_DAMAGED);
}

// Brings the bytes of the field just read into memory. False for one that is cut off or too long.
static inline bool wire_load(TraceInput *file, WireField *field) {
    if (field->value > TRACE_PIECE_LIMIT_BYTES || !trace_input_need(file, (size_t)field->value))
        return false;
    field->bytes = (WireBytes){file->at, file->at + field->value};
    return true;
}
