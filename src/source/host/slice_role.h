// What a process's TPU variables say of the slice that it runs on.
#pragma once

#include "base/buf.h"
#include "model/figure.h"

typedef struct {
    int workers;  // in all the job's slices, or 0 where the variables do not say
    Value worker; // this host's number among them
    uint32_t key; // alike on all the workers of one slice, or 0
    bool spans_slices;
} SliceRole;

// The key of a slice, from a text that only its workers share.
uint32_t slice_role_key(const char *text, size_t length);
// `variable` gives the value of a variable of `environment`, or NULL.
SliceRole slice_role_read(const char *(*variable)(const void *environment, const char *name), const void *environment);
// The same for an environment as procfs_environment gives it.
SliceRole slice_role_of(const Buf *environment);
