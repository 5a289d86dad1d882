// The pieces of plain text that snapshots, reports, profiles and stacks have in common.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "model/model.h"

// Paragraphs are wrapped to this many columns.
#define TEXT_WIDTH 100

// Whether one of a job's figures is worth showing to a person. `figures` may be NULL.
bool export_shows_figure(const Value *figures, JobFigure figure);

// Writes a blank line and the finding's heading, and then `note`, the evidence and the advice as paragraphs.
void export_text_finding(const Finding *finding, const char *note, Buf *out);
// Writes a finding's background and its steps, which are numbered if there are several.
void export_text_advice(const Finding *finding, Buf *out);

// Writes each note as a paragraph.
void export_text_notes(const Notes *notes, Buf *out);

// Writes a bar of '#' that is `share` of `full_width` long. Any share above 0 gets at least one mark.
void export_text_bar(double share, int full_width, Buf *out);
// Ends the line, and takes off any spaces at its end.
void export_end_line(Buf *out);
int export_count_lines(const Buf *text);
// Counts characters, where printf would count bytes.
int export_count_characters(const char *text);
