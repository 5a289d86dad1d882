// Small files, and the descriptors by which threads wake each other.
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <sys/stat.h>
#include <sys/types.h>

// The most that a config, theme or hosts file may hold.
#define FILE_TYPED_LIMIT_BYTES (1 << 20)

// Replaces `out` with up to `limit` bytes of a file. On failure errno says why.
bool file_read(const char *path, size_t limit, Buf *out);
// Reads the start of a file under /proc or /sys into a string, with one call.
bool file_read_short(const char *path, char *out, size_t size);
// Reads a file that a person wrote, as UTF-8 with plain line ends however it was saved.
bool file_read_text(const char *path, Buf *out, Error *error);
// Does the same for bytes already read. Returns false if they are not text.
bool file_normalise_typed(Buf *bytes);
// Appends $XDG_CONFIG_HOME or its default, with a closing slash. Returns false if there is no home folder.
bool file_config_folder(Buf *path);
// The same for $XDG_CACHE_HOME.
bool file_cache_folder(Buf *path);
// Whether two results of stat are of one file, under whatever names.
bool file_is_same(const struct stat *a, const struct stat *b);
// Under root, gives a file or folder that has just been made to the user who owns the folder that it is in.
void file_give_to_folder_owner(int fd, const char *path);
// Opens a temporary file that has no name. Returns -1 on failure.
int file_open_scratch(Error *error);
bool file_write_scratch(int fd, const void *bytes, size_t length, Error *error);
// Returns how many bytes were written. If that is fewer than `length`, errno says why.
size_t file_write_all(int fd, const void *bytes, size_t length);

// A descriptor that is readable from file_wake until file_clear_wake. Waking is safe in a signal handler.
int file_open_wake(void);
void file_wake(int fd);
void file_clear_wake(int fd);

// Lifts the soft limit on descriptors towards `wanted`, and returns the limit then in force.
int file_raise_limit(int wanted);
