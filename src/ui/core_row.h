// The row of one core, with as much as fits of its busy gauge, a sparkline, its HBM and its job.
#pragma once

#include "view.h"

typedef struct {
    // These are the widths of a row's parts, from left to right. A part of width 0 is left out.
    int label, gauge, spark, mxu, bandwidth, hbm_gauge, hbm, owner;
    int gap;
    bool plots_duty; // there is no MXU, so the sparkline shows busy time
    Axis axis;
} DeviceRowLayout;

// Shares out a row's width among the parts that the open host has figures for.
DeviceRowLayout core_row_lay_out(const ViewContext *context, const Pen *pen, int width);
// The same for a row that has only the gauge, its figure and the sparkline.
DeviceRowLayout core_row_lay_out_compact(const ViewContext *context, int width);
// Draws the parts' titles on the stretch of a rule that lies above the rows.
void core_row_draw_titles(const ViewContext *context, Pen rule, const DeviceRowLayout *layout);
// Draws a core of the open host across the pen's area.
void core_row_draw(const ViewContext *context, Pen pen, int index, const DeviceRowLayout *layout);
