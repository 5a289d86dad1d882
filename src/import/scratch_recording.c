#include "scratch_recording.h"

#include "base/file.h"

#define BATCH_BYTES (256 << 10)

ScratchRecording scratch_recording_begin(int fd, Error *error) {
    ScratchRecording recording = {.fd = fd, .error = error};
    buf_text(&recording.unwritten, CODEC_HEADER);
    return recording;
}

static void write_batch(ScratchRecording *recording) {
    Buf *text = &recording->unwritten;
    if (!recording->failed)
        recording->failed = !file_write_scratch(recording->fd, text->data, text->length, recording->error);
    buf_truncate(text, 0);
}

void scratch_recording_add(ScratchRecording *recording, const Sample *sample) {
    if (sample->new_run)
        buf_text(&recording->unwritten, CODEC_NEW_RUN);
    codec_encode(&recording->encoder, sample, sample->new_run, &recording->unwritten);
    if (recording->unwritten.length >= BATCH_BYTES)
        write_batch(recording);
}

bool scratch_recording_end(ScratchRecording *recording) {
    write_batch(recording);
    sample_free(&recording->encoder.before);
    buf_free(&recording->unwritten);
    return !recording->failed;
}
