// A trace's timeline: a lane for each core, on one axis.
#include "profile.h"

#include <ctype.h>

#define BUSY_WIDTH 8
#define TICK_WIDTH 12
#define LANES_GAP 2

// A slice's hosts differ only at the end of their names: "w-12" is enough for "t1v-n-0123456789-w-12".
static size_t shared_start(const Profile *profile) {
    const char *name = profile->devices->host;
    size_t shared = sizeof profile->devices->host;
    for (int d = 0; d < profile->device_count; d++) {
        size_t same = 0;
        while (same < shared && name[same] && name[same] == profile->devices[d].host[same])
            same++;
        shared = same;
    }
    while (shared && (name[shared - 1] != '-' || !name[shared] || isdigit((unsigned char)name[shared])))
        shared--;
    return shared;
}

ShortText trace_core_name(const Profile *profile, int place) {
    const ProfileDevice *device = &profile->devices[place];
    return text_short("%d%s%.50s", device->index, *device->host ? " on " : "", device->host + shared_start(profile));
}

// Its shares are of the part of the column that lies between the core's first op and its last. NaN for none.
static ProfileSlot column_of(const Profile *profile, const ProfileDevice *device, int column, int columns) {
    double from = (double)column * PROFILE_SLOTS / columns, to = (double)(column + 1) * PROFILE_SLOTS / columns;
    double slot_s = profile->timeline_s / PROFILE_SLOTS, busy = 0, waiting = 0, unknown = 0, traced = 0;
    double first = device->start_s / slot_s, last = (device->start_s + device->span_s) / slot_s;
    for (int i = (int)from; i < to && i < PROFILE_SLOTS; i++) {
        double part = fmin(to, i + 1) - fmax(from, i);
        busy += part * device->slots[i].busy;
        waiting += part * device->slots[i].waiting;
        unknown += part * device->slots[i].unknown;
        traced += part * fmax(fmin(last, i + 1) - fmax(first, i), 0);
    }
    traced = traced > 0 && slot_s > 0 ? traced : NAN;
    return (ProfileSlot){(float)(busy / traced), (float)(waiting / traced), (float)(unknown / traced)};
}

static bool mostly_waits(ProfileSlot slot) {
    return slot.busy > 0.5 && slot.waiting > slot.busy / 2;
}

static void draw_column(Pen *pen, ProfileSlot slot, int height) {
    bool dropped = slot.unknown > 0.01;
    if (!dropped && !mostly_waits(slot)) {
        chart_bar(pen, GRADIENT_BUSY, 100.0 * slot.busy, height);
        return;
    }
    for (int row = 0; row < height; row++) {
        Pen cell = *pen;
        cell.y += row;
        pen_glyph(&cell, dropped ? INK_LABEL : INK_WARNING, dropped ? '?' : U'■', dropped ? '?' : 'w');
    }
    pen->x++;
}

// 1, 2 or 5 times a power of ten.
static double tick_length(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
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

// Returns whether any of them mostly waits somewhere.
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
            waits |= mostly_waits(slot);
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
    int name_width = 2, down = (count + across - 1) / across;
    int width = (pen->area.width + LANES_GAP) / across - LANES_GAP, rows = down * height + 1;
    for (int i = first; i < first + count; i++)
        name_width = MAX(name_width, pen_width(pen, trace_core_name(profile, i).text));
    Pen rule = frame_rule(pen);
    bool waits = false;
    for (int i = 0; i * down < count; i++) {
        Pen part = pen_part(pen, i * (width + LANES_GAP), width, rows);
        waits |= draw_lanes(&part, profile, first + i * down, MIN(down, count - i * down), height,
                            MIN(name_width, width / 4));
    }
    draw_title(rule, profile, first, count, waits);
    pen->y += rows;
}
