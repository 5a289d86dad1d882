#include "reply.h"

#include "base/mem.h"

// A field's tag is its number, followed by three bits for its wire type.
#define TYPE_BITS 3
#define TYPE_MASK 7
enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };
#define TAG_EMPTY_TRACE (7 << TYPE_BITS | VARINT)
#define TAG_XSPACE (8 << TYPE_BITS | DELIMITED)

// Each byte of a varint has seven bits of the number, and one that says whether more follow.
#define VARINT_BITS 7
#define VARINT_MASK 0x7f
#define VARINT_MORE 0x80

static void take_tag(ReplyReader *reader, uint64_t tag) {
    reader->tag = tag;
    switch (tag & TYPE_MASK) {
    case VARINT:
    case DELIMITED: break;
    case FIXED_64: reader->contents_left = sizeof(uint64_t); break;
    case FIXED_32: reader->contents_left = sizeof(uint32_t); break;
    default: reader->malformed = true;
    }
    // No field has the number 0.
    if (tag >> TYPE_BITS == 0)
        reader->malformed = true;
}

// The number after a tag is the field's value, or for a delimited field the length of its contents.
static void take_value(ReplyReader *reader, uint64_t number) {
    if (reader->tag == TAG_EMPTY_TRACE && number)
        reader->empty_trace = true;
    if ((reader->tag & TYPE_MASK) == DELIMITED)
        reader->contents_left = number;
    reader->malformed = reader->contents_left > (uint64_t)reader->message_left;
    if (!reader->contents_left)
        reader->tag = 0;
}

static void take_varint_byte(ReplyReader *reader, uint8_t byte) {
    if (reader->message_left <= 0 || reader->varint_bits >= 64) {
        reader->malformed = true;
        return;
    }
    reader->message_left--;
    reader->varint |= (uint64_t)(byte & VARINT_MASK) << reader->varint_bits;
    reader->varint_bits += VARINT_BITS;
    if (byte & VARINT_MORE)
        return;
    if (reader->tag)
        take_value(reader, reader->varint);
    else
        take_tag(reader, reader->varint);
    reader->varint = 0;
    reader->varint_bits = 0;
}

// Takes a byte that is no part of a field's contents.
static void take_byte(ReplyReader *reader, uint8_t byte) {
    if (reader->prefix_bytes == GRPC_PREFIX_BYTES) {
        take_varint_byte(reader, byte);
        return;
    }
    reader->prefix[reader->prefix_bytes++] = byte;
    reader->message_left = grpc_message_bytes(reader->prefix);
}

bool reply_read(ReplyReader *reader, const char *bytes, size_t length, TraceFile *file) {
    size_t at = 0;
    while (at < length && !reader->malformed) {
        size_t contents = MIN(reader->contents_left, length - at);
        if (!contents) {
            take_byte(reader, (uint8_t)bytes[at]);
            at++;
            continue;
        }
        if (reader->tag == TAG_XSPACE && !trace_file_add(file, bytes + at, contents))
            return false;
        at += contents;
        reader->message_left -= (int64_t)contents;
        reader->contents_left -= contents;
        if (!reader->contents_left)
            reader->tag = 0;
    }
    return !reader->malformed;
}

bool reply_is_whole(const ReplyReader *reader) {
    bool all_has_come = reader->prefix_bytes == GRPC_PREFIX_BYTES && reader->message_left == 0;
    bool between_fields = !reader->tag && !reader->varint_bits;
    return all_has_come && between_fields && !reader->malformed;
}
