// What the table of hosts says of one host, before it is laid out.
#pragma once

#include "workers.h"

// The columns stand in this order. The sparkline, and any news of the host, come before HOST_BUSY.
typedef enum {
    HOST_TAG,
    HOST_NAME,
    HOST_JOB,
    HOST_STEP,
    HOST_STEP_TIME,
    HOST_BUSY,
    HOST_LOW,
    HOST_MXU,
    HOST_HBM,
    HOST_CPU,
    HOST_MEMORY,
    HOST_DISK,
    HOST_COLUMNS
} HostColumn;

typedef struct {
    ShortText text; // "" where the figure is not known
    Ink ink;
    Value percent; // for a gauge
    bool warn;
} HostCell;

typedef struct {
    int host;
    bool is_unseen; // it then has no figures
    WorkerNews news;
    HostCell cells[HOST_COLUMNS];
} HostRow;

void host_row_fill(HostRow *row, const Model *model, int index);
