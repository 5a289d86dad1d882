// A program of this machine that may have to be sent to workers.
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    int fd; // or -1 where there is no such program
    off_t bytes;
    ShortText key; // taken from its content; empty where there is no such program
} Payload;

// Opens the file of this very process, even if it has been replaced since.
bool payload_open_tputop(Payload *payload, Error *error);
// Gives the py-spy on the PATH, or none.
Payload payload_open_py_spy(void);
void payload_close(Payload *payload);

#define PAYLOAD_NONE ((Payload){.fd = -1})
