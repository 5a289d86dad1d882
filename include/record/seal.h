// Closes the zstd frame that a killed writer left open, so that later damage to it fails a checksum.
#pragma once

// `fd` is open for reading and appending, and nobody writes to it. Any other file is left as it is.
void seal_recording(int fd);
