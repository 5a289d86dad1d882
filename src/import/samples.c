// Turns a log's rows, in order of time, into samples. A row holds until its device's next, unless a hole lies between.
// A sample lists only the hosts that have a row that holds.
#include "survey.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "record/codec.h"

#include <stdlib.h>
#include <string.h>

// A device's latest row.
typedef struct {
    LogRow row;
    bool holds;
    int64_t wall_ms, until_ms, poll_ms;
    int64_t figure_ms[MAIN_FIGURE_COUNT];
    int odd_taken;
    int position; // among its host's devices
} HeldRow;

typedef struct {
    Log *log;
    Survey survey;
    HeldRow *held;
    Host *hosts;  // all of the log's, each with its devices up to the last that has had a row
    int *present; // in order
    int host_count, present_count;
    int64_t poll_ms, latest_ms; // the first and the last row of the poll being gathered
    int64_t poll_rate_ms;       // of the fastest device in that poll
    int64_t hole_ms;            // before that poll, or 0
    Sample sample;              // it borrows its hosts' memory
    Encoder encoder;
    Buf out;
    int fd;
} Conversion;

static void fill_host(Conversion *conversion, int index) {
    const LogPass *pass = &conversion->log->pass;
    Host *host = &conversion->hosts[index];
    for (int d = 0; d < host->device_count; d++) {
        const HeldRow *held = &conversion->held[pass->hosts[index]->devices[d]];
        Device *device = &host->devices[d];
        device->pid = held->holds ? held->row.pid : 0;
        device->unowned = held->holds && held->row.free;
        if (pass->has_chips && held->row.line)
            device->chip = held->row.chip;
        for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
            device->figures[figure] = figure_value(figure, held->holds ? held->row.figures[figure] : NAN);
            if (device->figures[figure].quality && held->poll_ms == conversion->sample.wall_ms) {
                host->origins[figure] = (FigureOrigin){SOURCE_IMPORT, conversion->sample.at_ms};
                host->sources->answered_ms = conversion->sample.at_ms;
            }
        }
    }
}

static bool flush(Conversion *conversion) {
    bool ok =
        file_write_scratch(conversion->fd, conversion->out.data, conversion->out.length, conversion->log->file.error);
    buf_truncate(&conversion->out, 0);
    return ok;
}

static bool emit(Conversion *conversion, int64_t wall_ms, int64_t interval_ms) {
    Sample *sample = &conversion->sample;
    sample->wall_ms = wall_ms;
    sample->at_ms = CLOCK_ORIGIN_MS + wall_ms - conversion->survey.first_ms;
    sample->interval_ms = (int)CLAMP(interval_ms, 1, CODEC_INTERVAL_LIMIT_MS);
    RESIZE(sample->hosts, sample->host_count, conversion->present_count);
    for (int i = 0; i < sample->host_count; i++) {
        fill_host(conversion, conversion->present[i]);
        sample->hosts[i] = conversion->hosts[conversion->present[i]];
    }
    codec_encode(&conversion->encoder, sample, false, &conversion->out);
    return conversion->out.length < 65536 || flush(conversion);
}

// Of the hosts that are present.
typedef struct {
    bool some_end, some_go_on; // with this poll
    int fastest_ms, slowest_ms;
} PresentHosts;

// Lets go of hosts whose rows have all ended, but not of those in this poll if `keep_latest`.
static PresentHosts release(Conversion *conversion, bool keep_latest) {
    PresentHosts outlook = {.fastest_ms = CODEC_INTERVAL_LIMIT_MS};
    int kept = 0;
    for (int i = 0; i < conversion->present_count; i++) {
        const LogHost *host = conversion->log->pass.hosts[conversion->present[i]];
        int interval_ms = conversion->survey.host_interval_ms[host->index];
        bool goes_on = false, polled = false;
        for (int d = 0; d < host->device_count; d++) {
            const HeldRow *held = &conversion->held[host->devices[d]];
            goes_on |= held->holds && held->until_ms > conversion->latest_ms;
            polled |= held->holds && held->poll_ms == conversion->poll_ms;
        }
        bool stays = goes_on || (polled && keep_latest);
        // A logger that is killed leaves some devices out of its last poll, so a row may outlast its end a little.
        for (int d = 0; d < host->device_count; d++) {
            HeldRow *held = &conversion->held[host->devices[d]];
            bool recent = !sample_is_hole(conversion->poll_ms - held->wall_ms, interval_ms);
            held->holds &= stays && (recent || held->until_ms > conversion->latest_ms);
        }
        if (!stays)
            continue;
        conversion->present[kept++] = host->index;
        outlook = (PresentHosts){outlook.some_end || !goes_on, outlook.some_go_on || goes_on,
                                 MIN(outlook.fastest_ms, interval_ms), MAX(outlook.slowest_ms, interval_ms)};
    }
    conversion->present_count = kept;
    return outlook;
}

// The model finds holes by the samples' intervals, so these are chosen to make it find the same ones.
static bool close_poll(Conversion *conversion, int64_t step_ms) {
    PresentHosts outlook = release(conversion, true);
    bool hole = !outlook.some_go_on && sample_is_hole(step_ms, outlook.slowest_ms);
    int64_t needed_ms = !hole && sample_is_hole(step_ms, outlook.fastest_ms) ? step_ms : outlook.fastest_ms;
    int64_t allowed_ms = conversion->hole_ms ? MIN(needed_ms, (conversion->hole_ms - 1) / 3) : needed_ms;
    conversion->hole_ms = hole ? step_ms : 0;
    if (!emit(conversion, conversion->poll_ms, allowed_ms))
        return false;
    bool some_leave = outlook.some_end && outlook.some_go_on;
    if (some_leave)
        release(conversion, false);
    bool needs_another =
        some_leave || (!hole && sample_is_hole(step_ms, (int)MIN(allowed_ms, CODEC_INTERVAL_LIMIT_MS)));
    return !needs_another || step_ms < 2 || emit(conversion, conversion->poll_ms + 1, needed_ms);
}

// A host that arrives when a device's next row was due has taken its place, as after a preemption.
static int64_t handover_ms(const Survey *survey, int64_t last_ms, int64_t period_ms) {
    int low = 0;
    for (int high = survey->arrival_count; low < high;) {
        int middle = (low + high) / 2;
        if (survey->arrivals_ms[middle] < last_ms)
            low = middle + 1;
        else
            high = middle;
    }
    bool follows = low < survey->arrival_count && survey->arrivals_ms[low] - last_ms <= period_ms * 3 / 2;
    return follows ? survey->arrivals_ms[low] : last_ms;
}

static void list_host(Conversion *conversion, int host) {
    int at = conversion->present_count;
    while (at && conversion->present[at - 1] > host)
        at--;
    if (at && conversion->present[at - 1] == host)
        return;
    memmove(conversion->present + at + 1, conversion->present + at,
            (size_t)(conversion->present_count++ - at) * sizeof host);
    conversion->present[at] = host;
}

static void hold(Conversion *conversion, LogRow *row, int64_t wall_ms, int host) {
    HeldRow *held = &conversion->held[row->device];
    const DeviceSurvey *device = &conversion->survey.devices[row->device];
    int interval_ms = conversion->survey.host_interval_ms[host];
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        int64_t age_ms = wall_ms - held->figure_ms[figure];
        if (!isnan(row->figures[figure]))
            held->figure_ms[figure] = wall_ms;
        else if (held->holds && (row->sparse ? !sample_is_hole(age_ms, interval_ms) : !age_ms))
            row->figures[figure] = held->row.figures[figure];
    }
    while (held->odd_taken < device->odd_count && device->odd_gaps[held->odd_taken].from_ms < wall_ms)
        held->odd_taken++;
    RowGap next = held->odd_taken < device->odd_count ? device->odd_gaps[held->odd_taken] : (RowGap){0};
    if (wall_ms == device->last_ms)
        held->until_ms =
            handover_ms(&conversion->survey, wall_ms, MAX(held->holds ? wall_ms - held->wall_ms : 0, interval_ms));
    else
        held->until_ms = next.from_ms == wall_ms && sample_is_hole(next.length_ms, interval_ms) ? wall_ms : NEVER_MS;
    if (!held->holds)
        list_host(conversion, host);
    conversion->hosts[host].device_count = MAX(conversion->hosts[host].device_count, held->position + 1);
    held->row = *row;
    held->holds = true;
    held->wall_ms = conversion->latest_ms = wall_ms;
    held->poll_ms = conversion->poll_ms;
}

// Rows stamped within a moment of each other are one poll, unless a device comes twice.
static bool write_samples(Conversion *conversion) {
    const Log *log = conversion->log;
    const Survey *survey = &conversion->survey;
    long done = 0;
    conversion->poll_ms = survey->first_ms;
    conversion->poll_rate_ms = survey->interval_ms;
    buf_text(&conversion->out, CODEC_HEADER);
    for (LogRow row; sorter_next(log->pass.sorter, &row);) {
        const HeldRow *held = &conversion->held[row.device];
        int host = log->pass.devices[row.device].host;
        int64_t wall_ms = survey_wall_ms(survey, &row), step_ms = wall_ms - conversion->poll_ms;
        bool repeats = held->holds && held->poll_ms == conversion->poll_ms && wall_ms > held->wall_ms;
        int64_t rate_ms = MIN(survey->interval_ms, survey->host_interval_ms[host]);
        if (held->holds && wall_ms > held->wall_ms && 3 * (wall_ms - held->wall_ms) < rate_ms)
            rate_ms = wall_ms - held->wall_ms;
        conversion->poll_rate_ms = MIN(conversion->poll_rate_ms, rate_ms);
        if (repeats || step_ms > conversion->poll_rate_ms / 2) {
            if (!close_poll(conversion, step_ms))
                return false;
            conversion->poll_ms = wall_ms;
            conversion->poll_rate_ms = rate_ms;
        }
        hold(conversion, &row, wall_ms, host);
        if (log->options->progress && ++done % LOG_PROGRESS_ROWS == 0)
            log->options->progress(LOG_READING_SHARE +
                                   (1 - LOG_READING_SHARE) * (double)done / (double)log->pass.row_count);
    }
    return sorter_gave_all(log->pass.sorter, log->file.error) && close_poll(conversion, 0) && flush(conversion);
}

static bool lay_out(Conversion *conversion) {
    Log *log = conversion->log;
    const Survey *survey = &conversion->survey;
    RESIZE(conversion->hosts, conversion->host_count, log->pass.host_count);
    for (int i = 0; i < conversion->host_count; i++) {
        LogHost *from = log->pass.hosts[i];
        layout_host(&conversion->hosts[i], log, from, survey->device_first_ms, survey->host_interval_ms[i]);
        conversion->hosts[i].device_count = 0;
        for (int d = 0; d < from->device_count; d++)
            conversion->held[from->devices[d]].position = d;
    }
    return sorter_rewind(log->pass.sorter, log->file.error);
}

bool samples_write(Log *log, int fd) {
    const LogPass *pass = &log->pass;
    Conversion conversion = {
        .log = log,
        .held = mem_alloc((size_t)pass->device_count * sizeof(HeldRow)),
        .present = mem_alloc((size_t)pass->host_count * sizeof(int)),
        .sample = {.simulated = pass->simulated, .scope = pass->host_count > 1 ? SCOPE_POD : SCOPE_HOST},
        .fd = fd};
    bool ok = survey_take(&conversion.survey, log) && lay_out(&conversion) && write_samples(&conversion);
    sample_free(&(Sample){.hosts = conversion.hosts, .host_count = conversion.host_count});
    free(conversion.sample.hosts);
    free(conversion.held);
    free(conversion.present);
    survey_free(&conversion.survey);
    sample_free(&conversion.encoder.before);
    buf_free(&conversion.out);
    return ok;
}
