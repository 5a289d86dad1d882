#include "line_label.h"

#include "base/mem.h"
#include "worker_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789.-"
#define DIGITS "0123456789"
// Ray gives no address for the node that its driver runs on.
#define RAY_HEAD "(head)"
#define HEADING_START "==> "
#define HEADING_END " <=="
#define TRACEBACK_HEADING "Traceback (most recent call last):\n"

static bool take_name(LineLabel *label, const char *at, size_t length) {
    if (!length || length >= sizeof label->name)
        return false;
    memcpy(label->name, at, length);
    label->name[length] = '\0';
    return true;
}

static const char *skip_colour(const char *at) {
    while (text_starts(at, "\033[")) {
        const char *end = at + 2 + strspn(at + 2, DIGITS ";");
        if (*end != 'm')
            break;
        at = end + 1;
    }
    return at;
}

const char *line_label_read_worker(const char *at, int *worker) {
    size_t length = strspn(at, DIGITS);
    long number = strtol(at, NULL, 10);
    if (!length || number >= HOST_LIMIT)
        return NULL;
    *worker = (int)number;
    return at + length;
}

// "[pod/NAME/CONTAINER] "
static bool read_kubectl(const char *line, LineLabel *label) {
    if (!text_starts(line, "[pod/"))
        return false;
    const char *name = line + strlen("[pod/");
    const char *end = name + strspn(name, NAME_LETTERS "/");
    label->rest = end + 1;
    return *end == ']' && take_name(label, name, strspn(name, NAME_LETTERS));
}

// Reads "pid=77, ip=10.0.0.2)" from between two places of a line.
static bool read_ray_process(const char *from, const char *to, LineLabel *label) {
    if (!memmem(from, (size_t)(to - from), "pid=", strlen("pid=")))
        return false;
    const char *key = memmem(from, (size_t)(to - from), " ip=", strlen(" ip="));
    const char *address = key ? key + strlen(" ip=") : RAY_HEAD;
    return take_name(label, address, key ? strspn(address, DIGITS ".:abcdef") : strlen(address));
}

// "(Worker pid=77, ip=10.0.0.2) "
static bool read_ray(const char *line, LineLabel *label) {
    const char *end = *line == '(' ? strchr(line, ')') : NULL;
    if (!end)
        return false;
    label->rest = skip_colour(end + 1);
    return read_ray_process(line, end, label);
}

// Ray's driver prints a task's traceback under "ray::train() (pid=77, ip=10.0.0.2)".
static bool read_ray_traceback(const char *line, LineLabel *label) {
    if (!text_starts(line, "ray"))
        return false;
    const char *task = strstr(line, "ray::");
    const char *process = task ? strstr(task, " (pid=") : NULL;
    if (!process)
        return false;
    label->rest = TRACEBACK_HEADING;
    label->owns_following = true;
    return read_ray_process(process, process + strlen(process), label);
}

// "2023-01-16 20:44:18 10.0.80.8 [14] "
static bool read_xla_dist(const char *line, LineLabel *label) {
    const size_t stamp_length = strlen("2023-01-16 20:44:18 ");
    if (!isdigit((unsigned char)*line) || strspn(line, DIGITS "-: ") <= stamp_length)
        return false;
    const char *address = line + stamp_length;
    size_t length = strspn(address, DIGITS ".");
    bool has_address = length >= strlen("1.1.1.1") && text_starts(address + length, " [");
    const char *end = has_address ? line_label_read_worker(address + length + 2, &label->worker) : NULL;
    if (!end || *end != ']')
        return false;
    label->rest = end + 1;
    return take_name(label, address, length);
}

// "[worker 3] ", as a launch script may put it.
static bool read_numbered(const char *line, LineLabel *label) {
    if (*line != '[' || strncasecmp(line, "[worker", strlen("[worker")) != 0)
        return false;
    const char *number = line + strlen("[worker");
    const char *end = line_label_read_worker(number + strspn(number, " -_"), &label->worker);
    if (!end || *end != ']')
        return false;
    label->rest = end + 1 + (end[1] == ':');
    TEXT_FORMAT(label->name, "worker %d", label->worker);
    return true;
}

// "t1v-n-5269661a-w-3: ", as pdsh and clush put a host's name.
static bool read_host_name(const char *line, LineLabel *label) {
    size_t length = strspn(line, NAME_LETTERS);
    const char *mark = line[length] == ':' ? memmem(line, length, "-w-", strlen("-w-")) : NULL;
    if (!mark || line_label_read_worker(mark + strlen("-w-"), &label->worker) != line + length)
        return false;
    label->rest = line + length + 1;
    return take_name(label, line, length);
}

bool line_label_read_heading(const char *line, LineLabel *label) {
    line += text_starts(line, "\xef\xbb\xbf") ? 3 : 0;
    if (!text_starts(line, HEADING_START))
        return false;
    const char *name = line + strlen(HEADING_START);
    const char *end = strstr(name, HEADING_END);
    const char *rest = end ? end + strlen(HEADING_END) : NULL;
    if (!rest || rest[strspn(rest, "\r\n")])
        return false;
    *label = (LineLabel){.worker = NO_WORKER, .rest = rest};
    // The end of a long path is what tells the files apart.
    size_t length = MIN((size_t)(end - name), MIN(LABEL_SIZE, HOST_NAME_SIZE) - 1);
    return take_name(label, end - length, length);
}

static bool (*const LABEL_READERS[])(const char *line, LineLabel *label) = {
    read_kubectl, read_ray, read_ray_traceback, read_xla_dist, read_numbered, read_host_name};

bool line_label_read(const char *line, LineLabel *label) {
    line = skip_colour(line + (text_starts(line, "\xef\xbb\xbf") ? 3 : 0));
    for (int i = 0; i < COUNT_OF(LABEL_READERS); i++) {
        label->worker = NO_WORKER;
        label->owns_following = false;
        if (LABEL_READERS[i](line, label)) {
            label->rest += *label->rest == ' ';
            return true;
        }
    }
    return false;
}
