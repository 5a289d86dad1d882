// Moves a reader from one file of a sequence to another, and from the files into the backlog that follows them.
#include "reader_state.h"

#include "base/mem.h"

#include <unistd.h>

static const SequenceFile NO_FILE = {.fd = -1};

Reader *reader_open_sequence(FileSequence sequence, Backlog *then_backlog) {
    Reader *reader = reader_open(-1);
    reader->sequence = sequence;
    reader->then_backlog = then_backlog;
    reader_seek(reader, 0);
    return reader;
}

// Makes a file or a backlog the reader's input. With neither, the input is empty so far.
static void enter(Reader *reader, SequenceFile file, Backlog *backlog) {
    Landmarks *landmarks = &reader->landmarks;
    if (reader->lines.fd >= 0)
        close(reader->lines.fd);
    reader->lines.fd = file.fd;
    reader->lines.backlog = backlog;
    reader->lines.failure = 0;
    bool has_its_landmarks = landmarks->count && file.first_ms == reader->part.first_ms;
    if (!has_its_landmarks) {
        int64_t shift_ms = reader->sequence.shift_ms;
        RESIZE(landmarks->items, landmarks->count, 1);
        landmarks->items[0] = (Landmark){.at_ms = file.first_ms + shift_ms, .shift_ms = shift_ms};
    }
    reader->part = file;
}

// The time of the earliest sample that the backlog holds, or NEVER_MS.
static int64_t backlog_start_ms(const Reader *reader) {
    int64_t at_ms = reader->then_backlog ? backlog_time_at(reader->then_backlog, 0) : 0;
    return at_ms ? at_ms : NEVER_MS;
}

static bool open_file_after(const Reader *reader, int64_t first_ms, SequenceFile *file) {
    return reader->sequence.open(reader->sequence.self, first_ms, true, file);
}

Landmark sequence_find(Reader *reader, int64_t at_ms) {
    if (reader->then_backlog && at_ms >= backlog_start_ms(reader)) {
        enter(reader, NO_FILE, reader->then_backlog);
        return (Landmark){.offset = backlog_find(reader->then_backlog, at_ms)};
    }
    // NEVER_MS is halved so that the shift cannot make it overflow.
    int64_t file_ms = MIN(at_ms, NEVER_MS / 2) - reader->sequence.shift_ms;
    SequenceFile file = NO_FILE;
    reader->sequence.open(reader->sequence.self, file_ms, false, &file);
    enter(reader, file, NULL);
    Landmark found = landmarks_find(&reader->landmarks, &reader->lines, at_ms);
    // A time of 0 tells the caller that nothing lies before this place.
    if (found.at_ms > at_ms || file.fd < 0)
        found.at_ms = 0;
    return found;
}

// Goes on in another input after the sample of `given_ms`, and keeps the count of damage.
static void go_on_in(Reader *reader, SequenceFile file, Backlog *backlog, int64_t given_ms) {
    int damage = reader_damage(reader);
    if (reader->lines.failure && !reader->in_damage)
        damage++;
    enter(reader, file, backlog);
    Landmark start = backlog ? (Landmark){.offset = backlog_find(backlog, given_ms)} : reader->landmarks.items[0];
    reader_restart(reader, start);
    reader->damage = damage;
    reader->given_ms = given_ms;
}

// The next sample that any of the files holds, or NULL.
static const Sample *next_in_files(Reader *reader, int64_t given_ms) {
    for (;;) {
        const Sample *sample = reader_next_here(reader);
        if (sample)
            return sample;
        SequenceFile next = NO_FILE;
        if (!open_file_after(reader, reader->part.first_ms, &next))
            return NULL;
        // This file can have grown just before the next one was begun, so it is read once more.
        sample = reader_next_here(reader);
        if (sample) {
            if (next.fd >= 0)
                close(next.fd);
            return sample;
        }
        go_on_in(reader, next, NULL, given_ms);
    }
}

const Sample *sequence_next(Reader *reader) {
    if (reader->lines.backlog)
        return reader_next_here(reader);
    int64_t given_ms = reader->given_ms;
    const Sample *sample = next_in_files(reader, given_ms);
    int64_t backlog_ms = backlog_start_ms(reader);
    bool is_before_backlog = sample && sample->at_ms < backlog_ms;
    if (backlog_ms == NEVER_MS || is_before_backlog)
        return sample;
    go_on_in(reader, NO_FILE, reader->then_backlog, given_ms);
    return reader_next_here(reader);
}

void sequence_skim(Reader *reader) {
    if (reader->skimmed)
        return;
    reader->skimmed = true;
    landmarks_forget(&reader->landmarks);
    SequenceFile file = {0};
    while (open_file_after(reader, file.first_ms, &file)) {
        enter(reader, file, NULL);
        landmarks_find(&reader->landmarks, &reader->lines, NEVER_MS);
    }
}

void sequence_close(Reader *reader) {
    if (reader->lines.fd >= 0)
        close(reader->lines.fd);
    reader->sequence.close(reader->sequence.self);
}
