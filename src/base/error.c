#include "base/error.h"

#include <stdio.h>

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

void error_print(const char *format, ...) {
    Error error;
    va_list arguments;
    va_start(arguments, format);
    text_vformat(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "tputop: %s\n", error.text);
}
