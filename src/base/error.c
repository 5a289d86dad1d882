#include "base/error.h"

#include "base/mem.h"

#include <stdio.h>

void error_set(Error *error, const char *format, ...) {
    TEXT_FORMAT_ARGUMENTS(error->text, format);
}

void error_print(const char *format, ...) {
    Error error;
    TEXT_FORMAT_ARGUMENTS(error.text, format);
    fprintf(stderr, "tputop: %s\n", error.text);
}

void notes_add(Notes *notes, const char *format, ...) {
    Error note;
    TEXT_FORMAT_ARGUMENTS(note.text, format);
    for (int i = 0; i < notes->count; i++)
        if (text_equal(notes->lines[i].text, note.text))
            return;
    int limit = COUNT_OF(notes->lines);
    if (notes->count < limit)
        notes->lines[notes->count++] = note;
    else
        TEXT_FORMAT(notes->lines[limit - 1].text, "There are more notes than the limit of %d.", limit);
}
