#include "base/median.h"

#include <math.h>
#include <stdlib.h>

static int by_size(const void *left, const void *right) {
    float a = *(const float *)left;
    float b = *(const float *)right;
    if (a < b)
        return -1;
    return a > b ? 1 : 0;
}

float quantile_of(float *values, int count, double share) {
    if (!count)
        return NAN;
    qsort(values, (size_t)count, sizeof *values, by_size);
    return values[(int)(count * share)];
}

float median_of(float *values, int count) {
    return quantile_of(values, count, 0.5);
}

double median_interpolated(float *values, int count) {
    if (!count)
        return NAN;
    double upper = median_of(values, count);
    double lower = values[(count - 1) / 2];
    return (lower + upper) / 2;
}
