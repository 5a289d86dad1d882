#include "cell.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_VARIABLE "TPUTOP_CELL_KERNEL"

int cell_take_kernel(void) {
    int64_t pid;
    const char *value = getenv(KERNEL_VARIABLE);
    bool is_named = value && text_to_integer(value, &pid) && pid > 0 && pid <= INT32_MAX;
    // A hook may run a tputop of its own.
    unsetenv(KERNEL_VARIABLE);
    return is_named ? (int)pid : 0;
}

void cell_read_outcome(Collector *collector) {
    char line[64] = "";
    if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
        return;
    char *rest = line;
    const char *first = strsep(&rest, " ");
    double seconds;
    int64_t status;
    if (!rest || !text_to_number(first, &seconds) || !text_to_integer(rest, &status))
        return;
    collector->command_s = value_of(seconds);
    collector->command_status = value_of((double)status);
}
