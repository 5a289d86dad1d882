// A trace's timeline: a lane for each core, on one axis.
#include "profile.h"

#include <ctype.h>
#include <string.h>

#define BUSY_WIDTH 8
#define TICK_WIDTH 12
#define LANES_GAP 2

// Whether a host's name can be shown from this place on: a part starts there, and it is not just a number.
static bool starts_part(const char *name, size_t at) {
    return name[at - 1] == '-' && name[at] && !isdigit((unsigned char)name[at]);
}

// How much of the hosts' names can be left out. A slice's differ only at their ends, so "w-12" is enough for
// "t1v-n-0123456789-w-12".
static size_t shared_start(const Profile *profile) {
    const char *name = profile->devices[0].host;
    size_t shared = strlen(name);
    for (int i = 1; i < profile->device_count; i++) {
        size_t same = 0;
        while (same < shared && name[same] == profile->devices[i].host[same])
            same++;
        shared = same;
    }
    while (shared && !starts_part(name, shared))
        shared--;
    return shared;
}

ShortText trace_core_name(const Profile *profile, int place) {
    const ProfileDevice *device = &profile->devices[place];
    return text_short("%d%s%.50s", device->index, *device->host ? " on " : "", device->host + shared_start(profile));
}

// How much of the slot with this index lies between two positions, which are counted in slots.
static double overlap(int slot, double from, double to) {
    double length = MIN(to, slot + 1) - MAX(from, slot);
    return MAX(length, 0);
}

// Merges the slots that fall in a column. The shares are of the part of the column that lies between the core's first
// op and its last, and are NaN if no part does.
static ProfileSlot column_of(const Profile *profile, const ProfileDevice *device, int column, int columns) {
    double from = (double)column * PROFILE_SLOTS / columns;
    double to = (double)(column + 1) * PROFILE_SLOTS / columns;
    double slot_s = profile->timeline_s / PROFILE_SLOTS;
    double first_op = device->start_s / slot_s;
    double last_op = (device->start_s + device->span_s) / slot_s;
    double busy = 0, waiting = 0, unknown = 0, traced = 0;
    for (int i = (int)from; i < to && i < PROFILE_SLOTS; i++) {
        double part = overlap(i, from, to);
        busy += part * device->slots[i].busy;
        waiting += part * device->slots[i].waiting;
        unknown += part * device->slots[i].unknown;
        traced += part * overlap(i, first_op, last_op);
    }
    bool was_traced = traced > 0 && slot_s > 0;
    if (!was_traced)
        traced = NAN;
    return (ProfileSlot){
        .busy = (float)(busy / traced), .waiting = (float)(waiting / traced), .unknown = (float)(unknown / traced)};
}

static bool mostly_waits(ProfileSlot slot) {
    return slot.busy > 0.5 && slot.waiting > slot.busy / 2;
}

static void fill_column(Pen *pen, Ink ink, uint32_t glyph, char ascii, int height) {
    for (int row = 0; row < height; row++) {
        Pen cell = *pen;
        cell.y += row;
        pen_glyph(&cell, ink, glyph, ascii);
    }
    pen->x++;
}

static void draw_column(Pen *pen, ProfileSlot slot, int height) {
    bool has_dropped_events = slot.unknown > 0.01;
    if (has_dropped_events)
        fill_column(pen, INK_LABEL, '?', '?', height);
    else if (mostly_waits(slot))
        fill_column(pen, INK_WARNING, U'■', 'w', height);
    else
        chart_bar(pen, GRADIENT_BUSY, 100.0 * slot.busy, height);
}

// Rounds up to 1, 2 or 5 times a power of ten.
static double tick_length(double least) {
    static const double factors[] = {1, 2, 5};
    double power = pow(10, floor(log10(least)));
    for (int i = 0; i < COUNT_OF(factors); i++)
        if (least <= factors[i] * power)
            return factors[i] * power;
    return 10 * power;
}

static void draw_axis(Pen pen, double timeline_s, int columns) {
    int left = pen.x;
    pen_repeat(&pen, INK_DIVIDER, U'─', '-', columns);
    double tick_s = tick_length(timeline_s * TICK_WIDTH / columns);
    for (int tick = 0; tick < columns && tick * tick_s < timeline_s; tick++) {
        ShortText label = tick ? profile_time(tick * tick_s) : text_short("0");
        pen.x = left + (int)(tick * tick_s / timeline_s * columns);
        if (pen.x + 1 + pen_width(&pen, label.text) > left + columns)
            return;
        pen_glyph(&pen, INK_DIVIDER, U'└', '+');
        pen_text(&pen, INK_LABEL, label.text);
    }
}

static void draw_title(Pen rule, const Profile *profile, int first, int count, bool waits) {
    frame_title(&rule, INK_HEADING, "%s busy over %s", profile->device_count > 1 ? "cores" : "core",
                profile_time(profile->timeline_s).text);
    if (count < profile->device_count)
        frame_title(&rule, INK_KEY, "%d-%d of %d, [ ] for more", first + 1, first + count, profile->device_count);
    if (profile->dropped_s > 0)
        frame_title_right(&rule, INK_LABEL, "? events dropped");
    if (waits)
        frame_title_right(&rule, INK_WARNING, rule.grid->ascii ? "w mostly waiting" : "■ mostly waiting");
}

// Draws some cores above one time axis, and returns whether any of them mostly waits somewhere.
static bool draw_lanes(Pen *pen, const Profile *profile, int first, int count, int height, int name_width) {
    int columns = pen->area.width - name_width - 1 - BUSY_WIDTH;
    bool waits = false;
    for (int i = first; i < first + count; i++) {
        const ProfileDevice *device = &profile->devices[i];
        pen_right(pen, INK_LABEL, name_width, trace_core_name(profile, i).text);
        pen->x++;
        for (int column = 0; column < columns; column++) {
            ProfileSlot slot = column_of(profile, device, column, columns);
            draw_column(pen, slot, height);
            if (mostly_waits(slot))
                waits = true;
        }
        pen_right(pen, INK_TEXT, BUSY_WIDTH, profile_percent(device->busy_pct).text);
        pen->y += height - 1;
        pen_newline(pen);
    }
    pen_to(pen, name_width + 1);
    draw_axis(*pen, profile->timeline_s, columns);
    return waits;
}

void trace_draw_cores(Pen *pen, const Profile *profile, int first, int count, int height, int across) {
    int per_column = divide_up(count, across);
    int width = (pen->area.width + LANES_GAP) / across - LANES_GAP;
    int rows = per_column * height + 1;
    int name_width = 2;
    for (int i = first; i < first + count; i++)
        name_width = MAX(name_width, pen_width(pen, trace_core_name(profile, i).text));
    name_width = MIN(name_width, width / 4);

    // The title comes last, since it explains the sign for waiting only if that was drawn.
    Pen rule = frame_rule(pen);
    bool waits = false;
    for (int column = 0; column * per_column < count; column++) {
        Pen part = pen_part(pen, column * (width + LANES_GAP), width, rows);
        int drawn = column * per_column;
        waits |= draw_lanes(&part, profile, first + drawn, MIN(per_column, count - drawn), height, name_width);
    }
    draw_title(rule, profile, first, count, waits);
    pen->y += rows;
}
