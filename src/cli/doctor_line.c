// Lays out the lines of `tputop doctor` in three columns: the result, the topic and the text.
#include "doctor.h"

#define RESULT_WIDTH 5
#define TOPIC_WIDTH 13
#define LINE_WIDTH 100

void doctor_say(Buf *out, CheckResult result, const char *topic, const char *format, ...) {
    static const char *const RESULT_NAMES[] = {
        [CHECK_OK] = "ok", [CHECK_NOTE] = "note", [CHECK_FIX] = "FIX", [CHECK_SAME] = "same"};
    char text[800];
    TEXT_FORMAT_ARGUMENTS(text, format);
    buf_format(out, "%-*s%-*s%s\n", RESULT_WIDTH, RESULT_NAMES[result], TOPIC_WIDTH, topic, text);
}

void doctor_advise(Buf *out, const char *cure) {
    if (cure)
        buf_wrapped(out, cure, RESULT_WIDTH + TOPIC_WIDTH, LINE_WIDTH);
}
