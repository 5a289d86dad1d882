// Turns a log's rows, in order of time, into samples. A row holds until its device's next, unless a hole lies between.
// Rows of nearly one time are gathered into a poll, which becomes a sample. That lists only the hosts that are present,
// which are those with a row that holds.
#include "survey.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/mem.h"
#include "record/codec.h"

#include <stdlib.h>
#include <string.h>

#define FLUSH_BYTES 65536

// A device's latest row. Its times are on the wall clock.
typedef struct {
    LogRow row;
    bool holds;
    int64_t wall_ms;
    int64_t until_ms;                     // when it stops holding, or NEVER_MS if it holds until the device's next row
    int64_t poll_ms;                      // of the poll that it came in
    int64_t figure_ms[MAIN_FIGURE_COUNT]; // when a row last gave each figure
    int odd_gaps_passed;
    int position; // among its host's devices
} HeldRow;

typedef struct {
    Log *log;
    Survey survey;
    HeldRow *held; // for each of the log's devices
    Host *hosts;   // all of the log's, each with its devices up to the last that has had a row
    int *present;  // the indexes of the hosts that are present, in order
    int host_count, present_count;
    int64_t poll_ms, latest_ms; // the first and the last row of the poll being gathered
    int64_t poll_rate_ms;       // of the fastest device in that poll
    int64_t hole_ms;            // before that poll, or 0
    Sample sample;              // it borrows its hosts' memory
    Encoder encoder;
    Buf out;
    int fd;
} Conversion;

// Sets a host's devices to the rows that hold. Only figures of this poll count as read just now.
static void fill_host(Conversion *conversion, int index) {
    const LogPass *pass = &conversion->log->pass;
    const Sample *sample = &conversion->sample;
    Host *host = &conversion->hosts[index];
    for (int d = 0; d < host->device_count; d++) {
        const HeldRow *held = &conversion->held[pass->hosts[index]->devices[d]];
        Device *device = &host->devices[d];
        device->pid = held->holds ? held->row.pid : 0;
        device->unowned = held->holds && held->row.free;
        bool has_had_a_row = held->row.line != 0;
        if (pass->has_chips && has_had_a_row)
            device->chip = held->row.chip;
        bool is_fresh = held->poll_ms == sample->wall_ms;
        for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
            device->figures[figure] = figure_value(figure, held->holds ? held->row.figures[figure] : NAN);
            if (device->figures[figure].quality && is_fresh) {
                host->origins[figure] = (FigureOrigin){.kind = SOURCE_IMPORT, .read_ms = sample->at_ms};
                host->sources[0].answered_ms = sample->at_ms;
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

static bool write_sample(Conversion *conversion, int64_t wall_ms, int64_t interval_ms) {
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
    return conversion->out.length < FLUSH_BYTES || flush(conversion);
}

// A summary of the hosts that are present.
typedef struct {
    bool some_end, some_go_on;  // whether their rows end with this poll
    int fastest_ms, slowest_ms; // of their intervals
} PresentHosts;

static bool holds_past_poll(const Conversion *conversion, const HeldRow *held) {
    return held->holds && held->until_ms > conversion->latest_ms;
}

static bool host_goes_on(const Conversion *conversion, const LogHost *host) {
    for (int d = 0; d < host->device_count; d++)
        if (holds_past_poll(conversion, &conversion->held[host->devices[d]]))
            return true;
    return false;
}

static bool host_is_in_poll(const Conversion *conversion, const LogHost *host) {
    for (int d = 0; d < host->device_count; d++) {
        const HeldRow *held = &conversion->held[host->devices[d]];
        if (held->holds && held->poll_ms == conversion->poll_ms)
            return true;
    }
    return false;
}

// Lets go of a host's rows that have ended, or of all of them if the host does not stay.
static void release_rows(Conversion *conversion, const LogHost *host, bool host_stays) {
    int interval_ms = conversion->survey.host_interval_ms[host->index];
    for (int d = 0; d < host->device_count; d++) {
        HeldRow *held = &conversion->held[host->devices[d]];
        // A logger that is killed leaves some devices out of its last poll, so a row may outlast its end a little.
        bool has_ended =
            !holds_past_poll(conversion, held) && sample_is_hole(conversion->poll_ms - held->wall_ms, interval_ms);
        if (!host_stays || has_ended)
            held->holds = false;
    }
}

// Lets go of hosts whose rows have all ended, but with `keep_polled` not of those in this poll.
static PresentHosts release_hosts(Conversion *conversion, bool keep_polled) {
    PresentHosts present = {.fastest_ms = CODEC_INTERVAL_LIMIT_MS};
    int kept = 0;
    for (int i = 0; i < conversion->present_count; i++) {
        const LogHost *host = conversion->log->pass.hosts[conversion->present[i]];
        bool goes_on = host_goes_on(conversion, host);
        bool stays = goes_on || (keep_polled && host_is_in_poll(conversion, host));
        release_rows(conversion, host, stays);
        if (!stays)
            continue;
        conversion->present[kept++] = host->index;
        if (goes_on)
            present.some_go_on = true;
        else
            present.some_end = true;
        int interval_ms = conversion->survey.host_interval_ms[host->index];
        present.fastest_ms = MIN(present.fastest_ms, interval_ms);
        present.slowest_ms = MAX(present.slowest_ms, interval_ms);
    }
    conversion->present_count = kept;
    return present;
}

// Writes the poll as a sample. `step_ms` is the time to the next poll. The model takes a gap of over three intervals
// for a hole, so the samples' intervals are chosen to make it find the log's holes and no others.
static bool close_poll(Conversion *conversion, int64_t step_ms) {
    PresentHosts present = release_hosts(conversion, true);
    bool hole_follows = !present.some_go_on && sample_is_hole(step_ms, present.slowest_ms);
    // The step that follows may need a long interval to hide it, and the hole before a short one to show it.
    int64_t needed_ms = present.fastest_ms;
    if (!hole_follows && sample_is_hole(step_ms, present.fastest_ms))
        needed_ms = step_ms;
    int64_t allowed_ms = conversion->hole_ms ? MIN(needed_ms, (conversion->hole_ms - 1) / 3) : needed_ms;
    conversion->hole_ms = hole_follows ? step_ms : 0;
    if (!write_sample(conversion, conversion->poll_ms, allowed_ms))
        return false;

    // A second sample, a millisecond later, drops the hosts that have ended and states the interval that is needed.
    bool some_leave = present.some_end && present.some_go_on;
    if (some_leave)
        release_hosts(conversion, false);
    bool shows_false_hole = !hole_follows && sample_is_hole(step_ms, (int)MIN(allowed_ms, CODEC_INTERVAL_LIMIT_MS));
    bool has_room = step_ms >= 2;
    if ((some_leave || shows_false_hole) && has_room)
        return write_sample(conversion, conversion->poll_ms + 1, needed_ms);
    return true;
}

// Until when a device's last row holds. A host that arrives when the next row was due has taken its place, as after a
// preemption, and then the row holds until that host's first.
static int64_t handover_ms(const Survey *survey, int64_t last_ms, int64_t period_ms) {
    int low = 0;
    int high = survey->arrival_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (survey->arrivals_ms[middle] < last_ms)
            low = middle + 1;
        else
            high = middle;
    }
    bool follows = low < survey->arrival_count && survey->arrivals_ms[low] - last_ms <= period_ms * 3 / 2;
    return follows ? survey->arrivals_ms[low] : last_ms;
}

static void make_present(Conversion *conversion, int host) {
    int *present = conversion->present;
    int position = conversion->present_count;
    while (position > 0 && present[position - 1] > host)
        position--;
    bool is_present = position > 0 && present[position - 1] == host;
    if (is_present)
        return;
    memmove(present + position + 1, present + position, (size_t)(conversion->present_count - position) * sizeof host);
    present[position] = host;
    conversion->present_count++;
}

// Fills in the figures that a row lacks from the held one. A sparse row keeps those that are recent, and any other
// only those of the very same time.
static void carry_over_figures(HeldRow *held, LogRow *row, int64_t wall_ms, int interval_ms) {
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        if (!isnan(row->figures[figure])) {
            held->figure_ms[figure] = wall_ms;
            continue;
        }
        int64_t age_ms = wall_ms - held->figure_ms[figure];
        bool still_counts = row->sparse ? !sample_is_hole(age_ms, interval_ms) : age_ms == 0;
        if (held->holds && still_counts)
            row->figures[figure] = held->row.figures[figure];
    }
}

// Whether a hole starts at a device's row. This moves on through its odd gaps, so rows must come in order.
static bool starts_hole(const DeviceSurvey *device, HeldRow *held, int64_t wall_ms, int interval_ms) {
    for (; held->odd_gaps_passed < device->odd_count; held->odd_gaps_passed++) {
        RowGap gap = device->odd_gaps[held->odd_gaps_passed];
        if (gap.from_ms >= wall_ms)
            return gap.from_ms == wall_ms && sample_is_hole(gap.length_ms, interval_ms);
    }
    return false;
}

// Makes a row its device's latest, as part of the poll that is being gathered.
static void hold(Conversion *conversion, LogRow *row, int64_t wall_ms, int host) {
    HeldRow *held = &conversion->held[row->device];
    const DeviceSurvey *device = &conversion->survey.devices[row->device];
    int interval_ms = conversion->survey.host_interval_ms[host];
    carry_over_figures(held, row, wall_ms, interval_ms);
    if (wall_ms == device->last_ms) {
        int64_t last_step_ms = held->holds ? wall_ms - held->wall_ms : 0;
        held->until_ms = handover_ms(&conversion->survey, wall_ms, MAX(last_step_ms, interval_ms));
    } else {
        held->until_ms = starts_hole(device, held, wall_ms, interval_ms) ? wall_ms : NEVER_MS;
    }
    if (!held->holds)
        make_present(conversion, host);
    conversion->hosts[host].device_count = MAX(conversion->hosts[host].device_count, held->position + 1);
    held->row = *row;
    held->holds = true;
    held->wall_ms = wall_ms;
    held->poll_ms = conversion->poll_ms;
    conversion->latest_ms = wall_ms;
}

// Rows within half an interval of each other are one poll, unless a device comes twice.
static bool take_row(Conversion *conversion, LogRow *row) {
    const Survey *survey = &conversion->survey;
    const HeldRow *held = &conversion->held[row->device];
    int host = conversion->log->pass.devices[row->device].host;
    int64_t wall_ms = survey_wall_ms(survey, row);
    int64_t own_step_ms = held->holds ? wall_ms - held->wall_ms : 0;
    int64_t rate_ms = MIN(survey->interval_ms, survey->host_interval_ms[host]);
    bool has_sped_up = own_step_ms > 0 && 3 * own_step_ms < rate_ms;
    if (has_sped_up)
        rate_ms = own_step_ms;
    conversion->poll_rate_ms = MIN(conversion->poll_rate_ms, rate_ms);

    bool comes_twice = own_step_ms > 0 && held->poll_ms == conversion->poll_ms;
    int64_t since_poll_ms = wall_ms - conversion->poll_ms;
    if (comes_twice || since_poll_ms > conversion->poll_rate_ms / 2) {
        if (!close_poll(conversion, since_poll_ms))
            return false;
        conversion->poll_ms = wall_ms;
        conversion->poll_rate_ms = rate_ms;
    }
    hold(conversion, row, wall_ms, host);
    return true;
}

static void show_progress(const Log *log, long rows_done) {
    if (!log->options->progress || rows_done % LOG_PROGRESS_ROWS != 0)
        return;
    double share = (double)rows_done / (double)log->pass.row_count;
    log->options->progress(LOG_READING_SHARE + (1 - LOG_READING_SHARE) * share);
}

static bool write_samples(Conversion *conversion) {
    const Log *log = conversion->log;
    conversion->poll_ms = conversion->survey.first_ms;
    conversion->poll_rate_ms = conversion->survey.interval_ms;
    buf_text(&conversion->out, CODEC_HEADER);
    LogRow row;
    for (long rows_done = 1; sorter_next(log->pass.sorter, &row); rows_done++) {
        if (!take_row(conversion, &row))
            return false;
        show_progress(log, rows_done);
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
        // A device is left out of the samples until it has had a row.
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
