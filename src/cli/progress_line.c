#include "progress_line.h"

#include "base/clock.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_AFTER_MS 500
#define EVERY_MS 200

static int64_t due_ms;
static bool is_shown;

void progress_line_start(void) {
    due_ms = isatty(STDERR_FILENO) ? clock_steady_ms() + FIRST_AFTER_MS : NEVER_MS;
}

void progress_line_show(double share) {
    if (clock_steady_ms() < due_ms)
        return;
    due_ms = clock_steady_ms() + EVERY_MS;
    is_shown = true;
    fprintf(stderr, "\rreading: %3.0f%%", 100 * share);
}

void progress_line_clear(void) {
    if (is_shown)
        fprintf(stderr, "\r             \r");
    is_shown = false;
}
