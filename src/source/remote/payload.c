#include "payload.h"

#include "base/buf.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define PIECE_BYTES 65536

// The key only tells builds apart in a folder that is the user's own, so two checksums and the size are enough.
static bool take_key(Payload *payload) {
    Bytef piece[PIECE_BYTES];
    uLong crc = crc32(0, NULL, 0), adler = adler32(0, NULL, 0);
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(payload->fd, piece, sizeof piece, payload->bytes));
        if (got <= 0) {
            payload->key = text_short("%08lx%08lx%lx", crc, adler, (unsigned long)payload->bytes);
            return got == 0;
        }
        crc = crc32(crc, piece, (uInt)got);
        adler = adler32(adler, piece, (uInt)got);
        payload->bytes += got;
    }
}

bool payload_open_tputop(Payload *payload, Error *error) {
    *payload = (Payload){.fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC)};
    if (payload->fd >= 0 && take_key(payload))
        return true;
    error_set(error, "cannot read tputop's own file, to send it to the workers: %s", strerror(errno));
    payload_close(payload);
    return false;
}

// A script, such as a shim of pyenv's, would be of no use on another machine.
static bool is_compiled(int fd) {
    char start[SELFMAG];
    return pread(fd, start, sizeof start, 0) == SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0;
}

static Payload open_program_in(const char *folder, const char *name) {
    Buf path = {0};
    buf_format(&path, "%s/%s", folder, name);
    Payload payload = PAYLOAD_NONE;
    if (*folder == '/' && access(path.data, X_OK) == 0)
        payload.fd = open(path.data, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    buf_free(&path);
    if (payload.fd >= 0 && !(is_compiled(payload.fd) && take_key(&payload)))
        payload_close(&payload);
    return payload;
}

Payload payload_open_py_spy(void) {
    Buf folders = {0};
    buf_text(&folders, text_env("PATH") ? text_env("PATH") : "");
    Payload payload = PAYLOAD_NONE;
    for (char *rest = buf_string(&folders); rest && payload.fd < 0;)
        payload = open_program_in(strsep(&rest, ":"), "py-spy");
    buf_free(&folders);
    return payload;
}

void payload_close(Payload *payload) {
    if (payload->fd >= 0)
        close(payload->fd);
    *payload = PAYLOAD_NONE;
}
