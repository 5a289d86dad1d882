// Asks tmux what a pane shows. That changes nothing in the pane, and leaves its terminal alone.
#include "stream.h"

#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define CAPTURE_MS (WINDOW_MS - SECOND_MS / 2)
#define ANSWER_MS (2 * SECOND_MS)
#define FIRST_ROWS "-2000"
#define LATER_ROWS "-200"

#define CURSOR_FORMAT                                                                                                  \
    "#{alternate_on} #{pane_width} #{pane_height} #{history_size} #{history_limit} #{cursor_x} #{cursor_y}"

// The fields of that format.
typedef struct {
    long alternate, width, height, history, history_limit, x, y;
} PaneCursor;

struct Pane {
    Path socket;
    ShortText id;
    uint64_t *shown; // a sorted digest of each line of the last capture
    int shown_count;
    PaneCursor cursor;   // at the last capture
    int64_t captured_ms; // on the wall clock
};

static bool ask_tmux(const char *const argv[], Buf *answer) {
    HelperProcess tmux;
    if (!helper_start(&tmux, argv, STDOUT_FILENO, ANSWER_MS))
        return false;
    helper_wait(&tmux, NEVER_MS, -1);
    *answer = tmux.output;
    return tmux.status == 0;
}

// TMUX is "SOCKET,PID,SESSION". It is the job's word, so it counts only where the job and the server are this user's.
static bool find_socket(const char *root, int pid, Path *socket) {
    Buf environment = {0};
    struct stat job, status;
    ProcessStat server;
    Path path = procfs_path(root, "/proc/%d/environ", pid);
    procfs_environment(root, pid, &environment);
    const char *value = procfs_variable(&environment, "TMUX"), *comma = value ? strchr(value, ',') : NULL;
    *socket = procfs_path("", "%.*s", comma ? (int)(comma - value) : 0, comma ? value : "");
    bool found = comma && stat(path.text, &job) == 0 && job.st_uid == geteuid() && stat(socket->text, &status) == 0 &&
                 S_ISSOCK(status.st_mode) && status.st_uid == geteuid() &&
                 procfs_stat(root, (int)CLAMP(strtol(comma + 1, NULL, 10), 0, INT32_MAX), &server) &&
                 text_starts(server.name, "tmux");
    buf_free(&environment);
    return found;
}

Pane *pane_open(const char *root, const Route *route) {
    Path socket;
    Buf panes = {0};
    Pane *pane = NULL;
    const char *argv[] = {"tmux", "-S", socket.text, "list-panes", "-a", "-F", "#{pane_tty} #{pane_id}", NULL};
    char *rest = find_socket(root, route->writer.pid, &socket) && ask_tmux(argv, &panes) ? panes.data : NULL;
    for (char *line; !pane && (line = strsep(&rest, "\n"));) {
        struct stat status;
        if (stat(strsep(&line, " "), &status) != 0 || !line ||
            !file_id_same(route->id, (FileId){status.st_dev, status.st_ino}))
            continue;
        pane = mem_alloc(sizeof *pane);
        *pane = (Pane){.socket = socket, .id = text_short("%s", line)};
    }
    buf_free(&panes);
    return pane;
}

bool pane_due(const Pane *pane, int64_t written_ms, bool urgent) {
    return written_ms >= pane->captured_ms && (urgent || llabs(clock_wall_ms() - pane->captured_ms) >= CAPTURE_MS);
}

static int by_digest(const void *left, const void *right) {
    return (*(const uint64_t *)left > *(const uint64_t *)right) - (*(const uint64_t *)left < *(const uint64_t *)right);
}

static PaneCursor read_cursor(char *line) {
    PaneCursor cursor;
    long *fields[] = {&cursor.alternate,     &cursor.width, &cursor.height, &cursor.history,
                      &cursor.history_limit, &cursor.x,     &cursor.y};
    for (int i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtol(line, &line, 10);
    return cursor;
}

// How many rows the cursor has gone down at least, or 0 where that cannot be told.
static long rows_advanced(const PaneCursor *was, const PaneCursor *is) {
    if (was->width != is->width || was->height != is->height)
        return 0;
    // tmux drops a tenth of a history that is full.
    long tenth = MAX(is->history_limit / 10, 1), scrolled = is->history - was->history;
    if (scrolled < 0 && is->history >= is->history_limit - tenth)
        scrolled += tenth;
    return scrolled < 0 ? 0 : MAX(scrolled + is->y - was->y, 0);
}

// The rows that a joined line took, erring high, since any character beyond Latin, Greek and Cyrillic may be wide.
static long rows_of(const char *line, const char *end, long width) {
    long columns = 0;
    for (const unsigned char *at = (const unsigned char *)line; at < (const unsigned char *)end; at++) {
        bool continues = (*at & 0xc0) == 0x80, is_block = *at == 0xe2;
        if (!continues)
            columns += *at >= 0xe0 && !is_block ? 2 : 1;
    }
    return MAX((columns + width - 1) / width, 1);
}

// The first of the lines that were begun below where the cursor was, or the end of the text.
static const char *first_fresh_line(const char *text, const PaneCursor *was, const PaneCursor *is) {
    const char *fresh = text + strlen(text);
    long advanced = rows_advanced(was, is);
    if (!advanced || is->width <= 0)
        return fresh;
    long rows = is->height - is->y + advanced - (was->x ? 1 : 0);
    while (fresh > text) {
        const char *end = fresh - 1, *before = memrchr(text, '\n', (size_t)(end - text));
        const char *line = before ? before + 1 : text;
        rows -= rows_of(line, end, is->width);
        if (rows < 0)
            break;
        fresh = line;
    }
    return fresh;
}

// Lines from `fresh` on are new even if they repeat earlier ones, as a second crash does. A bar is drawn over itself,
// so above that a line is new if it was not there the last time.
static void take_new_lines(Pane *pane, char *rest, const char *fresh, Buf *news, bool *gap) {
    uint64_t *shown = NULL;
    int count = 0;
    *gap = pane->shown_count > 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        bool is_fresh = line >= fresh || !pane->shown_count;
        size_t length = strlen(line = text_trim(line));
        uint64_t digest = (uint64_t)length << 32 | crc32_z(0, (const Bytef *)line, length);
        if (!length)
            continue;
        *APPEND(shown, count) = digest;
        if (is_fresh || !bsearch(&digest, pane->shown, (size_t)pane->shown_count, sizeof digest, by_digest)) {
            buf_format(news, "%s\n", line);
        } else if (*gap) {
            // What stands above the first known line is old, and has come into view with a change of size.
            buf_truncate(news, 0);
            *gap = false;
        }
    }
    if (count)
        qsort(shown, (size_t)count, sizeof *shown, by_digest);
    free(pane->shown);
    pane->shown = shown;
    pane->shown_count = count;
}

int pane_capture(Pane *pane, bool *gap) {
    const char *id = pane->id.text, *rows = pane->shown_count ? LATER_ROWS : FIRST_ROWS;
    const char *argv[] = {"tmux",
                          "-u",
                          "-S",
                          pane->socket.text,
                          "display-message",
                          "-p",
                          "-t",
                          id,
                          CURSOR_FORMAT,
                          ";",
                          "capture-pane",
                          "-p",
                          "-J",
                          "-S",
                          rows,
                          "-t",
                          id,
                          NULL};
    Buf answer = {0}, news = {0};
    pane->captured_ms = clock_wall_ms();
    char *lines = ask_tmux(argv, &answer) ? strchr(buf_string(&answer), '\n') : NULL;
    PaneCursor cursor = read_cursor(buf_string(&answer));
    // On the alternate screen an editor or a pager has the pane.
    if (lines && !cursor.alternate) {
        take_new_lines(pane, lines + 1, first_fresh_line(lines + 1, &pane->cursor, &cursor), &news, gap);
        pane->cursor = cursor;
    }
    int fd = news.length ? memfd_create("pane", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_all(fd, news.data, news.length);
    buf_free(&answer);
    buf_free(&news);
    return fd;
}

void pane_forget(Pane *pane) {
    pane->shown_count = 0;
}

void pane_close(Pane *pane) {
    free(pane->shown);
    free(pane);
}
