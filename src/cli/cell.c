#include "cell.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_VARIABLE "TPUTOP_CELL_KERNEL"

int cell_take_kernel(void) {
    int64_t pid;
    bool is_pid = text_to_integer(getenv(KERNEL_VARIABLE), &pid) && pid > 0 && pid <= INT32_MAX;
    // A hook may run a tputop of its own, which must not inherit the variable.
    unsetenv(KERNEL_VARIABLE);
    return is_pid ? (int)pid : 0;
}

void cell_read_outcome(Collector *collector) {
    char line[64] = "";
    if (read(STDIN_FILENO, line, sizeof line - 1) <= 0)
        return;
    char *status_text = line;
    const char *seconds_text = strsep(&status_text, " ");
    double seconds;
    int64_t status;
    if (!text_to_number(seconds_text, &seconds) || !text_to_integer(status_text, &status))
        return;
    collector->command_s = value_of(seconds);
    collector->command_status = value_of((double)status);
}
