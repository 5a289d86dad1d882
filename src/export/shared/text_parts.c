#include "text_parts.h"

#include <math.h>
#include <string.h>

void export_text_finding(const Finding *finding, const char *note, Buf *out) {
    buf_format(out, "\n%s (%s): %s\n", FINDING_IDS[finding->id], SEVERITY_NAMES[finding->severity], finding->summary);
    buf_wrapped(out, note, 2, TEXT_WIDTH);
    buf_wrapped(out, finding->evidence, 2, TEXT_WIDTH);
    export_text_advice(finding, out);
}

void export_text_advice(const Finding *finding, Buf *out) {
    buf_wrapped(out, finding->background ? finding->background : "", 2, TEXT_WIDTH);
    for (int i = 0; i < FINDING_STEPS && finding->steps[i]; i++) {
        size_t start = out->length;
        buf_wrapped(out, finding->steps[i], finding->steps[1] ? 5 : 2, TEXT_WIDTH);
        if (finding->steps[1])
            memcpy(out->data + start + 2, text_short("%d.", i + 1).text, 2);
    }
}
