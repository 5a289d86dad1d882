#include "record/frames.h"

#define OUTPUT_BYTES 16384

ZSTD_CCtx *frames_new_compressor(void) {
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    // The higher levels choose better codes for tiny blocks. Small tables keep their memory low.
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 9);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, 17);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 14);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, 14);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, 4);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    return zstd;
}

void frames_compress(ZSTD_CCtx *zstd, const char *text, size_t length, ZSTD_EndDirective then, Buf *out) {
    ZSTD_inBuffer input = {.src = text, .size = length};
    for (;;) {
        ZSTD_outBuffer output = {.dst = buf_reserve(out, OUTPUT_BYTES), .size = OUTPUT_BYTES};
        size_t unflushed = ZSTD_compressStream2(zstd, &output, &input, then);
        buf_commit(out, output.pos);
        bool has_input = input.pos < input.size;
        bool owes_output = then != ZSTD_e_continue && unflushed;
        if (ZSTD_isError(unflushed) || !(has_input || owes_output))
            return;
    }
}
