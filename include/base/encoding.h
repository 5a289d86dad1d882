// The marks and encodings with which editors and spreadsheets save text, and the way from UTF-16 to UTF-8.
#pragma once

#include "base/buf.h"

#define ENCODING_UTF8_MARK "\xef\xbb\xbf"
#define DOS_END_OF_FILE '\x1a'

// Whether two bytes are a UTF-16 byte order mark.
bool encoding_is_utf16(const char *start);
// Turns text that starts with such a mark into UTF-8, and leaves any other as it is. Returns false if it is damaged.
bool encoding_to_utf8(Buf *text);
