// Parses a page in Prometheus' text format into families, and sums their points.
#pragma once

#include "model/family.h"

typedef bool MetricNameTest(const char *name);

// Adds the families whose names `wanted` accepts, or all of them if it is NULL. It cuts up the text. Malformed lines
// are skipped, and it returns false only if there are some and no line is sound.
bool page_read(char *text, MetricNameTest *wanted, int64_t read_ms, SeriesList *out);
// The limit that a page is past, or NULL. Of such a page, page_read has kept one thing more than the limit.
const char *page_excess(const SeriesList *page);
// The sum over all labels of a counter, or of a histogram's or summary's `_sum`. It is NaN if the page has none.
double page_total(const SeriesList *page, const char *name);
// The same for `_count`.
double page_count(const SeriesList *page, const char *name);
