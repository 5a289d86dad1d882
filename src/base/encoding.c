#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>

bool encoding_is_utf16(const char *start) {
    return text_starts(start, "\xff\xfe") || text_starts(start, "\xfe\xff");
}

bool encoding_to_utf8(Buf *text) {
    if (!encoding_is_utf16(buf_string(text)))
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    Buf utf8 = {0};
    char *from = text->data;
    size_t left = text->length;
    size_t room = 2 * left;
    char *to = buf_reserve(&utf8, room);
    // EINVAL is half a character at the end of a file that was cut.
    bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    buf_commit(&utf8, (size_t)(to - utf8.data));
    buf_free(text);
    *text = utf8;
    return ok;
}
