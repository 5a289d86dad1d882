// Reads the lines of a log, however they end, in bounded memory.
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define TEXT_LINE_LIMIT_BYTES (1 << 20)

// Where a line starts, and the number of the one before it.
typedef struct {
    int64_t offset;
    long line;
} TextPlace;

typedef struct {
    int fd;
    const char *path;
    Error *error;
    int64_t size;
    bool cut; // its end is lost, so a last line without a line end is not whole

    TextPlace at;
    bool unterminated; // the latest line has no line end
    bool failed;       // reading has stopped, and `error` says why
    Buf chunk, text;   // the bytes that were read last, and the latest line
    size_t taken;      // of `chunk`
    bool past_limit;   // the file was refused for going past a limit, so no other importer should try it
} TextFile;

// Returns the next line without its end, valid until the next call. Returns NULL at the end, and once `failed`.
char *text_file_next(TextFile *file);
// Sets the error to "PATH line N: CAUSE", and gives false.
PRINTF_LIKE(3) bool text_file_refuse(const TextFile *file, long line, const char *format, ...);
void text_file_seek(TextFile *file, TextPlace place);
void text_file_free(TextFile *file);
