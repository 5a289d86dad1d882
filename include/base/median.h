// Medians and other quantiles. Each function sorts the values in place, and returns NaN if there are none.
#pragma once

// Of an even count, this is the greater of the middle two.
float median_of(float *values, int count);
// Of an even count, this is the mean of the middle two.
double median_interpolated(float *values, int count);
// The value below which this share of the values lies. The share is at least 0 and less than 1.
float quantile_of(float *values, int count, double share);
