// The list of the dashboard's views. To add one, define its View in a file of src/ui and give it a row here. Its tab,
// its key and its line in the help follow from that.
#pragma once

// Each row has an id and the View that it stands for, in the order of the tabs.
#define EACH_VIEW(ROW)                                                                                                 \
    ROW(VIEW_OVERVIEW, OVERVIEW_VIEW)                                                                                  \
    ROW(VIEW_FINDINGS, FINDINGS_VIEW)                                                                                  \
    ROW(VIEW_DEVICE, DEVICE_VIEW)                                                                                      \
    ROW(VIEW_JOBS, JOBS_VIEW)                                                                                          \
    ROW(VIEW_CORES, CORES_VIEW)                                                                                        \
    ROW(VIEW_NETWORK, NETWORK_VIEW)                                                                                    \
    ROW(VIEW_INPUT, INPUT_VIEW)                                                                                        \
    ROW(VIEW_POD, POD_VIEW)                                                                                            \
    ROW(VIEW_PROFILE, PROFILE_VIEW)                                                                                    \
    ROW(VIEW_OUTPUT, OUTPUT_VIEW)

#define ID_OF_VIEW(id, view) id,
typedef enum { EACH_VIEW(ID_OF_VIEW) VIEW_COUNT } ViewId;
