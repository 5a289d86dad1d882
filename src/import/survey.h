// Goes through a log's rows in order of time, to find each host's rate, the holes, and rows that cannot all be true.
#pragma once

#include "log.h"

// The time from one of a device's rows to its next.
typedef struct {
    int64_t from_ms, length_ms;
} RowGap;

typedef struct {
    RowGap *odd_gaps; // long ones that are not the logger's rate, in order
    int odd_count;
    int64_t last_ms;
} DeviceSurvey;

typedef struct {
    DeviceSurvey *devices;
    int *host_interval_ms; // the median gap between two rows of a device
    int64_t *device_first_ms;
    int64_t *arrivals_ms; // the hosts' first times, in order
    int device_count, arrival_count;
    int interval_ms; // the median of all hosts
    int64_t first_ms;
    bool serial_days; // the times are a spreadsheet's count of days
    double zone_s;    // how far those days are ahead of UTC
} Survey;

// Refuses a log whose rows contradict each other.
bool survey_take(Survey *survey, Log *log);
// A row's time in milliseconds since 1970.
int64_t survey_wall_ms(const Survey *survey, const LogRow *row);
void survey_free(Survey *survey);
