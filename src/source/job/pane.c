#include "pane.h"

#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#define CAPTURE_MS (WINDOW_MS - SECOND_MS / 2)
#define ANSWER_MS (2 * SECOND_MS)
// How far back in the pane's history the first capture and the later ones begin.
#define FIRST_START_ROW "-2000"
#define LATER_START_ROW "-200"

#define CURSOR_FORMAT                                                                                                  \
    "#{alternate_on} #{pane_width} #{pane_height} #{history_size} #{history_limit} #{cursor_x} #{cursor_y}"

// The fields of CURSOR_FORMAT.
typedef struct {
    long on_alternate_screen;
    long width, height;
    long history, history_limit; // in rows
    long x, y;
} PaneCursor;

struct Pane {
    Path socket;
    ShortText id;
    uint64_t *digests; // of the lines of the last capture, sorted
    int digest_count;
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

static bool is_my_process(const char *root, int pid) {
    struct stat status;
    return stat(procfs_path(root, "/proc/%d/environ", pid).text, &status) == 0 && status.st_uid == geteuid();
}

static bool is_my_socket(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_uid == geteuid();
}

static bool is_tmux(const char *root, long pid) {
    ProcessStat process;
    return procfs_stat(root, (int)CLAMP(pid, 0, INT32_MAX), &process) && text_starts(process.name, "tmux");
}

// The variable TMUX is "SOCKET,PID,SESSION". The job can set it to anything, so it is believed only if the job and the
// server are both this user's.
static bool find_socket(const char *root, int pid, Path *socket) {
    Buf environment = {0};
    procfs_environment(root, pid, &environment);
    const char *value = procfs_variable(&environment, "TMUX");
    const char *comma = value ? strchr(value, ',') : NULL;
    bool found = false;
    if (comma) {
        *socket = procfs_path("", "%.*s", (int)(comma - value), value);
        long server_pid = strtol(comma + 1, NULL, 10);
        found = is_my_process(root, pid) && is_my_socket(socket->text) && is_tmux(root, server_pid);
    }
    buf_free(&environment);
    return found;
}

// Finds the terminal in lines of "TERMINAL ID", which it cuts up. Returns its pane's id, or NULL.
static const char *find_pane_id(char *listing, FileId terminal) {
    while (listing) {
        char *rest_of_line = strsep(&listing, "\n");
        const char *path = strsep(&rest_of_line, " ");
        struct stat status;
        if (rest_of_line && stat(path, &status) == 0 && file_id_same(terminal, file_id_of(&status)))
            return rest_of_line;
    }
    return NULL;
}

Pane *pane_open(const char *root, const Route *route) {
    Path socket;
    if (!find_socket(root, route->writer.pid, &socket))
        return NULL;
    const char *argv[] = {"tmux", "-S", socket.text, "list-panes", "-a", "-F", "#{pane_tty} #{pane_id}", NULL};
    Buf listing = {0};
    const char *id = ask_tmux(argv, &listing) ? find_pane_id(listing.data, route->id) : NULL;
    Pane *pane = NULL;
    if (id) {
        pane = mem_alloc(sizeof *pane);
        *pane = (Pane){.socket = socket, .id = text_short("%s", id)};
    }
    buf_free(&listing);
    return pane;
}

bool pane_due(const Pane *pane, int64_t written_ms, bool urgent) {
    if (written_ms < pane->captured_ms)
        return false;
    return urgent || llabs(clock_wall_ms() - pane->captured_ms) >= CAPTURE_MS;
}

static PaneCursor read_cursor(char *line) {
    PaneCursor cursor;
    long *fields[] = {&cursor.on_alternate_screen, &cursor.width, &cursor.height, &cursor.history,
                      &cursor.history_limit,       &cursor.x,     &cursor.y};
    for (int i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtol(line, &line, 10);
    return cursor;
}

// The least number of rows that the cursor has gone down, or 0 if that cannot be told.
static long rows_advanced(const PaneCursor *before, const PaneCursor *now) {
    if (before->width != now->width || before->height != now->height)
        return 0;
    long scrolled = now->history - before->history;
    // tmux drops a tenth of a history that is full.
    long tenth = MAX(now->history_limit / 10, 1);
    if (scrolled < 0 && now->history >= now->history_limit - tenth)
        scrolled += tenth;
    if (scrolled < 0)
        return 0;
    return MAX(scrolled + now->y - before->y, 0);
}

// The most columns that the UTF-8 character which begins with this byte can take. Any character beyond Latin, Greek and
// Cyrillic may be wide, except for the blocks that bars are drawn with.
static int most_columns(unsigned char byte) {
    bool continues_character = (byte & 0xc0) == 0x80;
    if (continues_character)
        return 0;
    bool is_beyond_alphabets = byte >= 0xe0;
    bool is_block = byte == 0xe2;
    return is_beyond_alphabets && !is_block ? 2 : 1;
}

// The most rows that a line can have taken before tmux joined them.
static long most_rows(const char *line, const char *end, long width) {
    long columns = 0;
    for (const char *at = line; at < end; at++)
        columns += most_columns((unsigned char)*at);
    return MAX((columns + width - 1) / width, 1);
}

// The first of the lines that were begun below where the cursor was, or else the end of the text.
static const char *first_fresh_line(const char *text, const PaneCursor *before, const PaneCursor *now) {
    const char *fresh = text + strlen(text);
    long advanced = rows_advanced(before, now);
    if (!advanced || now->width <= 0)
        return fresh;
    // Rows are counted up from the bottom of the pane. The old cursor's row is not fresh if a line was begun on it.
    long rows_left = now->height - now->y + advanced;
    if (before->x)
        rows_left--;
    while (fresh > text) {
        const char *end = fresh - 1;
        const char *newline_before = memrchr(text, '\n', (size_t)(end - text));
        const char *line = newline_before ? newline_before + 1 : text;
        rows_left -= most_rows(line, end, now->width);
        if (rows_left < 0)
            break;
        fresh = line;
    }
    return fresh;
}

static uint64_t digest_of(const char *line) {
    size_t length = strlen(line);
    return (uint64_t)length << 32 | crc32_z(0, (const Bytef *)line, length);
}

static int compare_digests(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    if (a == b)
        return 0;
    return a < b ? -1 : 1;
}

static bool was_in_last_capture(const Pane *pane, uint64_t digest) {
    return pane->digest_count &&
           bsearch(&digest, pane->digests, (size_t)pane->digest_count, sizeof digest, compare_digests);
}

// Adds the new lines of `text`, which it cuts up, to `new_lines`. Lines from `fresh` on are new even if they repeat
// earlier ones, as a second crash does. A bar is drawn over itself, so above `fresh` a line is new if it was not there
// the last time. There is a gap if no line of the last capture is left.
static void take_new_lines(Pane *pane, char *text, const char *fresh, Buf *new_lines, bool *gap) {
    uint64_t *digests = NULL;
    int count = 0;
    *gap = pane->digest_count > 0;
    while (text) {
        bool is_fresh = text >= fresh;
        const char *line = text_trim(strsep(&text, "\n"));
        if (!*line)
            continue;
        uint64_t digest = digest_of(line);
        *APPEND(digests, count) = digest;
        if (is_fresh || !was_in_last_capture(pane, digest)) {
            buf_format(new_lines, "%s\n", line);
        } else if (*gap) {
            // What stands above the first known line is old, and has come into view with a change of size.
            buf_truncate(new_lines, 0);
            *gap = false;
        }
    }
    if (count)
        qsort(digests, (size_t)count, sizeof *digests, compare_digests);
    free(pane->digests);
    pane->digests = digests;
    pane->digest_count = count;
}

// The answer is a line in CURSOR_FORMAT, and then the pane's lines with wrapped rows joined.
static bool ask_for_contents(const Pane *pane, Buf *answer) {
    const char *id = pane->id.text;
    const char *start_row = pane->digest_count ? LATER_START_ROW : FIRST_START_ROW;
    const char *argv[] = {"tmux", "-u", "-S", pane->socket.text,
                          // One call makes both requests, so that the cursor belongs to the lines.
                          "display-message", "-p", "-t", id, CURSOR_FORMAT, ";", "capture-pane", "-p", "-J", "-S",
                          start_row, "-t", id, NULL};
    return ask_tmux(argv, answer);
}

static void read_answer(Pane *pane, char *answer, Buf *new_lines, bool *gap) {
    char *newline = strchr(answer, '\n');
    PaneCursor cursor = read_cursor(answer);
    // On the alternate screen an editor or a pager has the pane.
    if (!newline || cursor.on_alternate_screen)
        return;
    char *lines = newline + 1;
    take_new_lines(pane, lines, first_fresh_line(lines, &pane->cursor, &cursor), new_lines, gap);
    pane->cursor = cursor;
}

int pane_capture(Pane *pane, bool *gap) {
    Buf answer = {0};
    Buf new_lines = {0};
    pane->captured_ms = clock_wall_ms();
    if (ask_for_contents(pane, &answer))
        read_answer(pane, buf_string(&answer), &new_lines, gap);
    int fd = new_lines.length ? memfd_create("pane", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_all(fd, new_lines.data, new_lines.length);
    buf_free(&answer);
    buf_free(&new_lines);
    return fd;
}

void pane_forget(Pane *pane) {
    pane->digest_count = 0;
}

void pane_close(Pane *pane) {
    free(pane->digests);
    free(pane);
}
