// Turns text as editors and spreadsheets save it into UTF-8 with "\n" line ends, a piece at a time.
#pragma once

#include "base/buf.h"

typedef enum { ENCODING_UNKNOWN, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE } Encoding;

// Zeroed memory is a decoder at the start of a file.
typedef struct {
    Encoding encoding;
    bool after_return;
} Decoder;

// Appends to `out` what it can take from the front of `in`. Bytes that are not UTF-8 are read as Latin-1.
void encoding_decode(Decoder *decoder, Buf *in, Buf *out, bool at_end);
