#include "text_parts.h"

#include <math.h>
#include <stdlib.h>

void profile_text_cell(const char *text, int width, Buf *out) {
    int room = abs(width), length = 0;
    for (const char *at = text; *at; length++)
        text_next(&at);
    int kept = length > room ? room - 3 : length;
    const char *end = text;
    for (int i = 0; i < kept; i++)
        text_next(&end);
    int spare = length > room ? 0 : room - length;
    buf_format(out, " %*s%.*s%s%*s", width > 0 ? spare : 0, "", (int)(end - text), text, *end ? "..." : "",
               width > 0 ? 0 : spare, "");
}

void profile_text_title(const Profile *profile, Buf *out) {
    buf_text(out, profile->path);
    if (profile->device_count)
        buf_format(out, ": %s x%d", *profile->accelerator ? profile->accelerator : "TPU", profile->device_count);
    if (profile->host_count > 1)
        buf_format(out, " on %d hosts", profile->host_count);
    buf_format(out, "%s%s%s\n", *profile->framework ? ", " : "", profile->framework,
               profile->partial ? "  PARTIAL" : "");
}
