#include "base/encoding.h"

enum { BYTE_ORDER_MARK = 0xfeff, LONGEST_CHARACTER = 4, DOS_END_OF_FILE = 0x1a };

static Encoding detect(const unsigned char *bytes, size_t length) {
    if (length < 2)
        return ENCODING_BYTES;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
        return ENCODING_UTF16_LE;
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
        return ENCODING_UTF16_BE;
    return ENCODING_BYTES;
}

static size_t read_utf16(const unsigned char *bytes, size_t length, bool big_endian, uint32_t *character) {
    uint32_t units[2] = {'?', 0};
    for (size_t i = 0; i < 2 && 2 * i + 1 < length; i++)
        units[i] = (uint32_t)bytes[2 * i + !big_endian] << 8 | bytes[2 * i + big_endian];
    bool pair = (units[0] & 0xfc00) == 0xd800 && (units[1] & 0xfc00) == 0xdc00;
    *character = pair ? 0x10000 + ((units[0] & 0x3ff) << 10) + (units[1] & 0x3ff) : units[0];
    return pair ? 4 : length < 2 ? length : 2;
}

static size_t read_utf8(const unsigned char *bytes, uint32_t *character) {
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    const char *cursor = (const char *)bytes;
    uint32_t decoded = text_next(&cursor);
    size_t used = (size_t)(cursor - (const char *)bytes);
    if (used > 1)
        *character = decoded;
    return used;
}

void encoding_decode(Decoder *decoder, Buf *in, Buf *out, bool at_end) {
    const unsigned char *bytes = (const unsigned char *)buf_string(in);
    char *start = buf_reserve(out, 2 * in->length + LONGEST_CHARACTER), *to = start;
    size_t at = 0;
    while (at < in->length && (at_end || in->length - at >= LONGEST_CHARACTER)) {
        if (!decoder->encoding)
            decoder->encoding = detect(bytes, in->length);
        uint32_t c;
        at += decoder->encoding == ENCODING_BYTES
                  ? read_utf8(bytes + at, &c)
                  : read_utf16(bytes + at, in->length - at, decoder->encoding == ENCODING_UTF16_BE, &c);
        bool skipped = c == BYTE_ORDER_MARK || c == DOS_END_OF_FILE || (c == '\n' && decoder->after_return);
        decoder->after_return = c == '\r';
        if (!skipped)
            to += text_encode(c == '\r' ? '\n' : c, to);
    }
    buf_commit(out, (size_t)(to - start));
    buf_drop_front(in, at);
}
