// Prometheus' text format.
#pragma once

#include "model/family.h"

// Adds the families whose names `wanted` accepts, or all for NULL. The text is changed.
// Malformed lines are skipped. False if there are some and no line is sound.
bool page_read(char *text, bool (*wanted)(const char *name), int64_t read_ms, SeriesList *out);
// The limit that a page is past, or NULL. Of such a page, page_read has kept one thing more than the limit.
const char *page_excess(const SeriesList *page);
// The sum over all labels of a counter, or of a histogram's or summary's `_sum`. NaN where the page has none.
double page_total(const SeriesList *page, const char *name);
// The same for `_count`.
double page_count(const SeriesList *page, const char *name);
