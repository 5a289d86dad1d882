#include "mark.h"

#include "base/json.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NUMBER_DIGITS 8
#define SUFFIX ".jsonl.zst"
#define FRAME_LIMIT_BYTES 1024
// A double holds every whole number up to here exactly.
#define LARGEST_NUMBER 1e15

ShortText mark_name(int64_t number, int64_t wall_ms) {
    char stamp[24];
    struct tm parts = {0};
    time_t seconds = wall_ms / SECOND_MS;
    gmtime_r(&seconds, &parts);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    return text_short("%0*" PRId64 "-%s" SUFFIX, NUMBER_DIGITS, number, stamp);
}

int64_t mark_number(const char *name) {
    bool starts_with_number = strspn(name, "0123456789") == NUMBER_DIGITS && name[NUMBER_DIGITS] == '-';
    return starts_with_number && text_ends(name, SUFFIX) ? strtoll(name, NULL, 10) : 0;
}

void mark_write(const VolumeMark *mark, const Folder *folder, ZSTD_CCtx *zstd, Buf *out) {
    Buf line = {0};
    json_open(&line, NULL, '{');
    json_open(&line, "history", '{');
    json_text(&line, "file", mark->name.text);
    json_text(&line, "host", folder->host);
    json_number(&line, "first_mono_ms", (double)(mark->first_ms - CLOCK_ORIGIN_MS));
    json_number(&line, "first_time_ms", (double)mark->first_wall_ms);
    json_number(&line, "previous_ms", (double)mark->previous_ms);
    json_number(&line, "keep_ms", (double)mark->keep_ms);
    json_number(&line, "sources", (double)mark->sources);
    json_flag(&line, "simulated", mark->simulated);
    buf_text(&line, "}}\n");
    frames_compress(zstd, CODEC_HEADER, strlen(CODEC_HEADER), ZSTD_e_continue, out);
    frames_compress(zstd, line.data, line.length, ZSTD_e_end, out);
    buf_free(&line);
}

// Gives -1 for a member that is missing, negative or absurdly large.
static int64_t read_number(json_object *object, const char *key) {
    double number = json_as_number(json_member(object, key));
    return number >= 0 && number < LARGEST_NUMBER ? (int64_t)number : -1;
}

static VolumeMark mark_from_json(json_object *object, const char *name) {
    int64_t keep_ms = read_number(object, "keep_ms");
    return (VolumeMark){.name = text_short("%s", name),
                        .first_ms = CLOCK_ORIGIN_MS + read_number(object, "first_mono_ms"),
                        .first_wall_ms = read_number(object, "first_time_ms"),
                        .previous_ms = read_number(object, "previous_ms"),
                        .keep_ms = MAX(keep_ms, 0),
                        .sources = read_number(object, "sources"),
                        .simulated = json_object_get_boolean(json_member(object, "simulated"))};
}

// Gives the reason why the file `name` is not a volume of this folder, or NULL if it is one.
static const char *find_fault(json_object *object, const VolumeMark *mark, const Folder *folder, const char *name) {
    const char *stated_file = json_as_text(json_member(object, "file"));
    const char *stated_host = json_as_text(json_member(object, "host"));
    bool has_times = mark->first_ms >= CLOCK_ORIGIN_MS && mark->first_wall_ms >= 0 && mark->previous_ms >= 0;
    if (!stated_file || !stated_host || !has_times)
        return "the history did not write it";
    if (!text_equal(stated_host, folder->host))
        return "it is another host's";
    // The mark's copy of the name differs if the name was too long or not printable, as no volume's is.
    if (!text_equal(stated_file, name) || !text_equal(name, mark->name.text))
        return "it is a copy, or was renamed";
    return NULL;
}

// Decompresses the first frame of a plain file into a string. Returns false if it has none that fits.
static bool read_first_frame(int fd, ZSTD_DCtx *zstd, char text[FRAME_LIMIT_BYTES]) {
    char packed[FRAME_LIMIT_BYTES];
    ssize_t got = pread(fd, packed, sizeof packed, 0);
    if (got <= 0)
        return false;
    size_t frame_bytes = ZSTD_findFrameCompressedSize(packed, (size_t)got);
    if (ZSTD_isError(frame_bytes))
        return false;
    size_t length = ZSTD_decompressDCtx(zstd, text, FRAME_LIMIT_BYTES - 1, packed, frame_bytes);
    if (ZSTD_isError(length))
        return false;
    text[length] = '\0';
    return true;
}

// Parses the second line of a volume into `line`, which the caller releases. Gives NULL, or the reason why it could
// not.
static const char *read_mark_line(const Folder *folder, const char *name, ZSTD_DCtx *zstd, json_object **line,
                                  int64_t *bytes) {
    if (!mark_number(name))
        return "the history did not write it";
    int fd = folder_open(folder, name, O_RDONLY);
    if (fd < 0)
        return errno == ELOOP ? "it is a link" : strerror(errno);
    struct stat status;
    char text[FRAME_LIMIT_BYTES];
    bool is_plain_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    bool has_frame = is_plain_file && read_first_frame(fd, zstd, text);
    close(fd);
    if (!has_frame || !text_starts(text, CODEC_HEADER))
        return "its start is damaged, or this version of tputop did not write it";
    *line = json_tokener_parse(text + strlen(CODEC_HEADER));
    *bytes = status.st_size;
    return NULL;
}

bool mark_take_host(Folder *folder, const char *name, ZSTD_DCtx *zstd) {
    json_object *line = NULL;
    int64_t bytes;
    if (read_mark_line(folder, name, zstd, &line, &bytes))
        return false;
    const char *host = json_as_text(json_member(json_member(line, "history"), "host"));
    bool names_host = host != NULL;
    if (names_host)
        TEXT_SET(folder->host, host);
    json_object_put(line);
    return names_host;
}

const char *mark_read(const Folder *folder, const char *name, ZSTD_DCtx *zstd, Volume *volume) {
    json_object *line = NULL;
    int64_t bytes = 0;
    const char *fault = read_mark_line(folder, name, zstd, &line, &bytes);
    if (fault)
        return fault;
    json_object *object = json_member(line, "history");
    *volume = (Volume){.mark = mark_from_json(object, name), .bytes = bytes};
    fault = find_fault(object, &volume->mark, folder, name);
    json_object_put(line);
    return fault;
}
