#include "text_parts.h"

#include "../shared/text_parts.h"

#include <stdlib.h>

#define ELLIPSIS "..."
#define ELLIPSIS_WIDTH 3

static void add_first_characters(const char *text, int count, Buf *out) {
    const char *end = text;
    for (int i = 0; i < count; i++)
        text_next(&end);
    buf_add(out, text, (size_t)(end - text));
}

// printf counts bytes and not characters, so the padding is worked out here.
void profile_text_cell(const char *text, int width, Buf *out) {
    int spare = abs(width) - export_count_characters(text);
    buf_char(out, ' ');
    if (spare < 0) {
        add_first_characters(text, abs(width) - ELLIPSIS_WIDTH, out);
        buf_text(out, ELLIPSIS);
    } else if (width > 0) {
        buf_format(out, "%*s%s", spare, "", text);
    } else {
        buf_format(out, "%s%*s", text, spare, "");
    }
}

void profile_text_title(const Profile *profile, Buf *out) {
    buf_text(out, profile->path);
    if (profile->device_count)
        buf_format(out, ": %s x%d", *profile->accelerator ? profile->accelerator : "TPU", profile->device_count);
    if (profile->host_count > 1)
        buf_format(out, " on %d hosts", profile->host_count);
    if (*profile->framework)
        buf_format(out, ", %s", profile->framework);
    buf_text(out, profile->partial ? "  PARTIAL\n" : "\n");
}
