// What `tputop worker` and the tputop that watches it say to each other beside the samples, a line at a time.
#pragma once

#include "base/clock.h"
#include "model/wants.h"

// The watching side writes a line at least this often, if only an empty one. The worker quits after the silence.
#define MESSAGE_HEARTBEAT_MS (15 * SECOND_MS)
#define MESSAGE_SILENCE_LIMIT_MS MINUTE_MS

// The worker begins with this much of its history, if it has one. Each line of that recording follows the mark.
#define MESSAGE_PAST_MS (15 * MINUTE_MS)
#define MESSAGE_PAST_MARK "@past "

// The watching side begins with its user's log formats, each on a line after the mark, and then an empty line.
#define MESSAGE_FORMAT_MARK "@format "

// The job's id and times are the worker's own.
void message_write_wants(Buf *out, Wants wants);
// Each reader takes a line without its newline, and returns false if it is not that message.
bool message_read_wants(const char *line, Wants *wants);

// The worker tells its sampler_slice_key before its first sample, and whenever that changes.
void message_write_slice(Buf *out, uint32_t key);
bool message_read_slice(const char *line, uint32_t *key);

void message_write_lines(Buf *out, const OutputLines *lines);
bool message_read_lines(const char *line, OutputLines *lines);
