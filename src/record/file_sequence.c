// Moves a reader from one part of a shelf to another.
#include "reader_state.h"

#include "base/mem.h"

#include <unistd.h>

Reader *reader_open_sequence(FileSequence sequence, Backlog *then_backlog) {
    Reader *reader = reader_open(-1);
    reader->sequence = sequence;
    reader->then_backlog = then_backlog;
    reader_seek(reader, 0);
    return reader;
}

// A part of -1 and no backlog is an input that is empty so far.
static void enter(Reader *reader, SequenceFile part, Backlog *backlog) {
    Landmarks *landmarks = &reader->landmarks;
    if (reader->lines.fd >= 0)
        close(reader->lines.fd);
    reader->lines.fd = part.fd;
    reader->lines.backlog = backlog;
    reader->lines.failure = 0;
    if (part.first_ms != reader->part.first_ms || !landmarks->count) {
        RESIZE(landmarks->items, landmarks->count, 1);
        *landmarks->items = (Landmark){0, part.first_ms + reader->sequence.shift_ms, reader->sequence.shift_ms};
    }
    reader->part = part;
}

static int64_t sequel_start_ms(const Reader *reader) {
    int64_t at_ms = reader->then_backlog ? backlog_time_at(reader->then_backlog, 0) : 0;
    return at_ms ? at_ms : NEVER_MS;
}

Landmark sequence_find(Reader *reader, int64_t at_ms) {
    const FileSequence *sequence = &reader->sequence;
    SequenceFile part = {.fd = -1};
    if (reader->then_backlog && at_ms >= sequel_start_ms(reader)) {
        enter(reader, part, reader->then_backlog);
        return (Landmark){.offset = backlog_find(reader->then_backlog, at_ms)};
    }
    sequence->open(sequence->self, MIN(at_ms, NEVER_MS / 2) - sequence->shift_ms, false, &part);
    enter(reader, part, NULL);
    Landmark found = landmarks_find(&reader->landmarks, &reader->lines, at_ms);
    found.at_ms = found.at_ms <= at_ms && part.fd >= 0 ? found.at_ms : 0;
    return found;
}

static void go_on_in(Reader *reader, SequenceFile part, Backlog *backlog, int64_t given_ms) {
    int damage = reader_damage(reader) + (reader->lines.failure && !reader->in_damage);
    enter(reader, part, backlog);
    reader_restart(reader, backlog ? (Landmark){.offset = backlog_find(backlog, given_ms)} : *reader->landmarks.items);
    reader->damage = damage;
    reader->given_ms = given_ms;
}

const Sample *sequence_next(Reader *reader) {
    int64_t given_ms = reader->given_ms;
    while (!reader->lines.backlog) {
        const Sample *sample = reader_next_here(reader);
        SequenceFile next = {.fd = -1};
        // A part can have grown before the next one was begun.
        if (!sample && reader->sequence.open(reader->sequence.self, reader->part.first_ms, true, &next) &&
            !(sample = reader_next_here(reader))) {
            go_on_in(reader, next, NULL, given_ms);
            continue;
        }
        if (next.fd >= 0)
            close(next.fd);
        int64_t sequel_ms = sequel_start_ms(reader);
        if (sequel_ms == NEVER_MS || (sample && sample->at_ms < sequel_ms))
            return sample;
        go_on_in(reader, (SequenceFile){.fd = -1}, reader->then_backlog, given_ms);
    }
    return reader_next_here(reader);
}

void sequence_skim(Reader *reader) {
    if (reader->skimmed)
        return;
    reader->skimmed = true;
    reader->landmarks.count = reader->landmarks.clock_span_count = 0;
    for (SequenceFile part = {0}; reader->sequence.open(reader->sequence.self, part.first_ms, true, &part);) {
        enter(reader, part, NULL);
        landmarks_find(&reader->landmarks, &reader->lines, NEVER_MS);
    }
}

void sequence_close(Reader *reader) {
    if (reader->lines.fd >= 0)
        close(reader->lines.fd);
    reader->sequence.close(reader->sequence.self);
}
