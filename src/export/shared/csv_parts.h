// The cells of a CSV row. Each is written with the comma before it, so a row's first cell is the caller's.
#pragma once

#include "base/buf.h"

// Quotes the text where it must, and keeps a spreadsheet from running it.
void export_csv_text(Buf *out, const char *text);
// NaN leaves the cell empty.
void export_csv_number(Buf *out, double number);
void export_csv_flag(Buf *out, bool flag);
