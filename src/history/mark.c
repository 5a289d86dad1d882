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

ShortText mark_name(int64_t number, int64_t wall_ms) {
    char stamp[24];
    struct tm parts = {0};
    gmtime_r(&(time_t){wall_ms / SECOND_MS}, &parts);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &parts);
    return text_short("%0*" PRId64 "-%s" SUFFIX, NUMBER_DIGITS, number, stamp);
}

int64_t mark_number(const char *name) {
    bool fits = strspn(name, "0123456789") == NUMBER_DIGITS && name[NUMBER_DIGITS] == '-' && text_ends(name, SUFFIX);
    return fits ? strtoll(name, NULL, 10) : 0;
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

// Negative for what is no sound count.
static int64_t count_of(json_object *mark, const char *key) {
    double number = json_as_number(json_member(mark, key));
    return number >= 0 && number < 1e15 ? (int64_t)number : -1;
}

static const char *parse(const char *line, const Folder *folder, const char *name, VolumeMark *mark) {
    json_object *root = json_tokener_parse(line), *object = json_member(root, "history");
    const char *file = json_as_text(json_member(object, "file")), *host = json_as_text(json_member(object, "host"));
    *mark = (VolumeMark){.name = text_short("%s", name),
                         .first_ms = CLOCK_ORIGIN_MS + count_of(object, "first_mono_ms"),
                         .first_wall_ms = count_of(object, "first_time_ms"),
                         .previous_ms = count_of(object, "previous_ms"),
                         .keep_ms = MAX(count_of(object, "keep_ms"), 0),
                         .sources = count_of(object, "sources"),
                         .simulated = json_object_get_boolean(json_member(object, "simulated"))};
    const char *fault = NULL;
    if (!file || !host || mark->first_ms < CLOCK_ORIGIN_MS || mark->first_wall_ms < 0 || mark->previous_ms < 0)
        fault = "the history did not write it";
    else if (!text_equal(host, folder->host))
        fault = "it is another host's";
    else if (!text_equal(file, name) || !text_equal(name, mark->name.text))
        fault = "it is a copy, or was renamed";
    json_object_put(root);
    return fault;
}

const char *mark_read(const Folder *folder, const char *name, ZSTD_DCtx *zstd, Volume *volume) {
    if (!mark_number(name))
        return "the history did not write it";
    int fd = folder_open(folder, name, O_RDONLY);
    if (fd < 0)
        return errno == ELOOP ? "it is a link" : strerror(errno);
    char packed[FRAME_LIMIT_BYTES], text[FRAME_LIMIT_BYTES] = "";
    struct stat status = {0};
    ssize_t got = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? pread(fd, packed, sizeof packed, 0) : 0;
    close(fd);
    volume->bytes = status.st_size;
    size_t frame = ZSTD_findFrameCompressedSize(packed, got > 0 ? (size_t)got : 0);
    size_t length = ZSTD_isError(frame) ? frame : ZSTD_decompressDCtx(zstd, text, sizeof text - 1, packed, frame);
    if (ZSTD_isError(length) || !text_starts(text, CODEC_HEADER))
        return "its start is damaged, or this version's history did not write it";
    text[length] = '\0';
    return parse(text + strlen(CODEC_HEADER), folder, name, &volume->mark);
}
