// The file is a header and the rows as they lie in memory, so only the program that wrote it reads it.
#include "run_cache.h"

#include "base/file.h"
#include "base/mem.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CACHE_LIMIT_BYTES (256 << 20)

typedef struct {
    uint64_t checksum; // of all that follows it
    uint64_t origin;   // of the program, the settings, and the volumes before the last
    int64_t last_bytes, last_ms;
    int volume_count, row_count;
    Notes notes;
} CacheHeader;

static uint64_t checksum_of(const char *bytes, size_t length) {
    return crc32_z(0, (const Bytef *)bytes, length);
}

// A checksum of all that the rows rest on, but for what the last of `volume_count` volumes holds.
static uint64_t origin_of(const Archive *archive, int volume_count, const Settings *settings) {
    struct stat program = {0};
    stat("/proc/self/exe", &program);
    Buf text = {0};
    buf_format(&text, "%jd %jd %ld %.17g %s %d %" PRIu64, (intmax_t)program.st_size, (intmax_t)program.st_mtim.tv_sec,
               program.st_mtim.tv_nsec, settings->price_usd, settings->accelerator ? settings->accelerator->name : "",
               settings->slice_devices, settings->ignored);
    const StatedFigures *stated = &settings->stated;
    buf_format(&text, " %.17g %.17g %.17g", value_or_nan(stated->tokens_per_step), value_or_nan(stated->flops_per_step),
               value_or_nan(stated->total_steps));
    for (int i = 0; i < volume_count; i++) {
        const Volume *volume = &archive->volumes[i];
        buf_format(&text, " %s %" PRId64 " %" PRId64, volume->mark.name.text, volume->mark.first_wall_ms,
                   i < volume_count - 1 ? volume->bytes : 0);
    }
    uint64_t origin = checksum_of(text.data, text.length);
    buf_free(&text);
    return origin;
}

// A folder that is yet to be made goes by the one above it. Under sudo, the home may be another user's.
static bool is_own_folder(const char *path) {
    char *copy = mem_strdup(path);
    struct stat status;
    bool exists = stat(path, &status) == 0 || stat(dirname(copy), &status) == 0;
    free(copy);
    return exists && status.st_uid == geteuid();
}

// Hosts can share a home, so each history's folder has a file of its own.
static bool find_path(const Archive *archive, Buf *path) {
    if (!file_cache_folder(path))
        return false;
    if (!is_own_folder(path->data))
        return false;
    mkdir(path->data, 0700);
    buf_text(path, "tputop");
    mkdir(path->data, 0700);
    buf_format(path, "/runs-%08" PRIx64, checksum_of(archive->folder.path, strlen(archive->folder.path)));
    return true;
}

// Copies the next bytes of the file, which its checksum has shown to be there.
static void take_bytes(const char **cursor, void *out, size_t size) {
    memcpy(out, *cursor, size);
    *cursor += size;
}

static void read_row(const char **cursor, RunTableRow *row) {
    take_bytes(cursor, row, sizeof *row);
    int place_count = row->place_count;
    size_t details_length = row->details.length;
    row->places = NULL;
    row->place_count = 0;
    row->details = (Buf){0};
    RESIZE(row->places, row->place_count, place_count);
    take_bytes(cursor, row->places, (size_t)place_count * sizeof *row->places);
    buf_add(&row->details, *cursor, details_length);
    *cursor += details_length;
}

static CacheState read_bytes(const Buf *bytes, const Archive *archive, const Settings *settings, RunTable *table,
                             int64_t *last_ms) {
    CacheHeader header;
    if (bytes->length < sizeof header)
        return CACHE_USELESS;
    const char *cursor = bytes->data;
    take_bytes(&cursor, &header, sizeof header);
    size_t skipped = sizeof header.checksum;
    bool is_whole = header.checksum == checksum_of(bytes->data + skipped, bytes->length - skipped);
    bool has_its_volumes = header.volume_count > 0 && header.volume_count <= archive->count;
    if (!is_whole || !has_its_volumes || header.origin != origin_of(archive, header.volume_count, settings))
        return CACHE_USELESS;
    int64_t grown_bytes = archive->volumes[header.volume_count - 1].bytes - header.last_bytes;
    if (grown_bytes < 0)
        return CACHE_USELESS;
    for (int i = 0; i < header.row_count; i++)
        read_row(&cursor, APPEND(table->rows, table->count));
    table->notes = header.notes;
    *last_ms = header.last_ms;
    return grown_bytes || archive->count > header.volume_count ? CACHE_BEHIND : CACHE_CURRENT;
}

CacheState run_cache_load(const Archive *archive, const Settings *settings, RunTable *table, int64_t *last_ms) {
    Buf path = {0}, bytes = {0};
    CacheState state = CACHE_USELESS;
    struct stat status;
    bool is_file = find_path(archive, &path) && stat(path.data, &status) == 0 && S_ISREG(status.st_mode);
    if (is_file && file_read(path.data, CACHE_LIMIT_BYTES, &bytes))
        state = read_bytes(&bytes, archive, settings, table, last_ms);
    buf_free(&bytes);
    buf_free(&path);
    return state;
}

// The file gets its name only once it is whole, since another tputop may be reading it.
static void replace_file(const char *path, const Buf *bytes) {
    Buf draft = {0};
    buf_format(&draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft.data, O_CLOEXEC);
    if (fd >= 0) {
        bool is_written = file_write_all(fd, bytes->data, bytes->length) == bytes->length;
        close(fd);
        if (!is_written || rename(draft.data, path) != 0)
            unlink(draft.data);
    }
    buf_free(&draft);
}

void run_cache_save(const Archive *archive, const Settings *settings, const RunTable *table, int64_t last_ms) {
    CacheHeader header = {.origin = origin_of(archive, archive->count, settings),
                          .last_bytes = archive->volumes[archive->count - 1].bytes,
                          .last_ms = last_ms,
                          .volume_count = archive->count,
                          .row_count = table->count,
                          .notes = table->notes};
    Buf path = {0}, bytes = {0};
    buf_add(&bytes, (const char *)&header, sizeof header);
    for (int i = 0; i < table->count; i++) {
        const RunTableRow *row = &table->rows[i];
        buf_add(&bytes, (const char *)row, sizeof *row);
        buf_add(&bytes, (const char *)row->places, (size_t)row->place_count * sizeof *row->places);
        buf_add(&bytes, row->details.data, row->details.length);
    }
    header.checksum = checksum_of(bytes.data + sizeof header.checksum, bytes.length - sizeof header.checksum);
    memcpy(bytes.data, &header.checksum, sizeof header.checksum);
    if (find_path(archive, &path))
        replace_file(path.data, &bytes);
    buf_free(&bytes);
    buf_free(&path);
}
