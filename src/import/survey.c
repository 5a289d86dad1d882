#include "survey.h"

#include "base/mem.h"
#include "duplicates.h"
#include "record/codec.h"

#include <stdlib.h>
#include <string.h>

// Gaps are counted in bins 5% wide, from a microsecond up.
enum { GAP_BINS = 800 };
#define BIN_RATIO 1.05
// A log's times may span this long, which is a little over 12 years.
#define SPAN_LIMIT_S 4e8
// Spreadsheets give these numbers to the first days of 2000, 2100 and 1970.
enum { FIRST_SERIAL_DAY = 36526, LAST_SERIAL_DAY = 73051, SERIAL_DAY_OF_1970 = 25569 };
// A gap is judged beside two on either side.
enum { NEARBY_GAPS = 5, MIDDLE_GAP = 2, LATEST_GAP = 4 };
// Someone who tries a logger now and then leaves a few rows far apart. Gaps this long are a rate only in such a run:
// within a host's faster rows, and as all that a host has among faster hosts.
enum { SLOW_RUN = 12, SLOW_GAP_MS = 15 * 60 * 1000, SLOW_HOST_MS = 6 * HOUR_S * 1000 };

typedef struct {
    uint32_t counts[GAP_BINS];
    double sums[GAP_BINS];
    long count;
} GapHistogram;

typedef struct {
    RecentPolls recent;
    RowGap nearby[NEARBY_GAPS];
    int slow_run; // how many of the gaps that were judged last were long and like their neighbours
} DeviceTally;

typedef struct {
    DeviceTally *devices;
    GapHistogram *host_gaps, gaps;
    bool *arrived; // whether each host has had a row
    double first_time, last_time;
    DuplicateSigns signs;
} SurveyTally;

int64_t survey_wall_ms(const Survey *survey, const LogRow *row) {
    double seconds = survey->serial_days ? (row->time - SERIAL_DAY_OF_1970) * DAY_S - survey->zone_s : row->time;
    return llround(fmax(seconds, 0) * 1000);
}

static void count_gap(GapHistogram *gaps, double gap) {
    double steps = log(gap * 1e6) / log(BIN_RATIO);
    int bin = (int)CLAMP(steps, 0, GAP_BINS - 1);
    gaps->counts[bin]++;
    gaps->sums[bin] += gap;
    gaps->count++;
}

// The mean of the bin that holds the median, or 1 if there are no gaps.
static double median_gap(const GapHistogram *gaps) {
    long counted = 0;
    for (int bin = 0; bin < GAP_BINS; bin++) {
        counted += gaps->counts[bin];
        if (counted && 2 * counted >= gaps->count)
            return gaps->sums[bin] / gaps->counts[bin];
    }
    return 1;
}

static int interval_ms_of(const Survey *survey, const GapHistogram *gaps) {
    double gap_ms = median_gap(gaps) * (survey->serial_days ? DAY_S : 1) * 1000;
    return (int)CLAMP(gap_ms + 0.5, 1, CODEC_INTERVAL_LIMIT_MS);
}

static bool are_alike(RowGap a, RowGap b) {
    return a.length_ms <= 3 * b.length_ms && b.length_ms <= 3 * a.length_ms;
}

// A gap with two like it nearby is the logger's rate at that time.
static bool middle_gap_is_rate(const RowGap nearby[NEARBY_GAPS]) {
    int alike = 0;
    for (int i = 0; i < NEARBY_GAPS; i++)
        if (i != MIDDLE_GAP && are_alike(nearby[MIDDLE_GAP], nearby[i]))
            alike++;
    return alike >= 2;
}

// Takes a device's latest gap, and judges the one that thereby has two neighbours on either side.
static void push_gap(DeviceSurvey *device, DeviceTally *tally, RowGap gap) {
    memmove(tally->nearby, tally->nearby + 1, LATEST_GAP * sizeof gap);
    tally->nearby[LATEST_GAP] = gap;
    RowGap judged = tally->nearby[MIDDLE_GAP];
    bool is_rate = middle_gap_is_rate(tally->nearby);
    bool is_slow_rate = is_rate && judged.length_ms > SLOW_GAP_MS;
    if (!is_slow_rate) {
        tally->slow_run = 0;
        if (!is_rate && sample_is_hole(judged.length_ms, 0))
            *APPEND(device->odd_gaps, device->odd_count) = judged;
        return;
    }
    // Slow gaps count as odd until there are enough of them in a row, and then those are taken back.
    tally->slow_run++;
    if (tally->slow_run < SLOW_RUN)
        *APPEND(device->odd_gaps, device->odd_count) = judged;
    else if (tally->slow_run == SLOW_RUN)
        RESIZE(device->odd_gaps, device->odd_count, device->odd_count - (SLOW_RUN - 1));
}

static void take_row(Survey *survey, SurveyTally *tally, const LogRow *row, int host) {
    DeviceTally *device_tally = &tally->devices[row->device];
    DeviceSurvey *device = &survey->devices[row->device];
    int64_t wall_ms = survey_wall_ms(survey, row);
    int64_t gap_ms = wall_ms - device->last_ms;
    if (!tally->arrived[host])
        *APPEND(survey->arrivals_ms, survey->arrival_count) = wall_ms;
    tally->arrived[host] = true;
    if (!device_tally->recent.poll_count)
        survey->device_first_ms[row->device] = wall_ms;
    double step = duplicates_take_row(&tally->signs, &device_tally->recent, row, gap_ms);
    if (step > 0) {
        count_gap(&tally->gaps, step);
        count_gap(&tally->host_gaps[host], step);
        push_gap(device, device_tally, (RowGap){.from_ms = device->last_ms, .length_ms = gap_ms});
    }
    device->last_ms = wall_ms;
    tally->first_time = fmin(tally->first_time, row->time);
    tally->last_time = row->time;
}

// A host with too few gaps to show a rate of its own takes the whole log's.
static int host_interval_ms(const Survey *survey, const GapHistogram *gaps, int device_count) {
    int own_ms = interval_ms_of(survey, gaps);
    long too_few_a_device = own_ms > SLOW_HOST_MS ? SLOW_RUN - 1 : 1;
    return gaps->count > too_few_a_device * device_count ? own_ms : survey->interval_ms;
}

// Fills in the survey from all the rows. Of the tally, only the totals are left.
static bool tally_rows(Survey *survey, SurveyTally *tally, Log *log) {
    const LogPass *pass = &log->pass;
    if (!sorter_rewind(pass->sorter, log->file.error))
        return false;
    *tally = (SurveyTally){.devices = mem_alloc((size_t)pass->device_count * sizeof(DeviceTally)),
                           .host_gaps = mem_alloc((size_t)pass->host_count * sizeof(GapHistogram)),
                           .arrived = mem_alloc((size_t)pass->host_count * sizeof(bool)),
                           .first_time = NAN};
    RESIZE(survey->devices, survey->device_count, pass->device_count);
    survey->device_first_ms = mem_alloc((size_t)pass->device_count * sizeof(int64_t));
    LogRow row;
    while (sorter_next(pass->sorter, &row))
        take_row(survey, tally, &row, pass->devices[row.device].host);
    // Empty gaps move each device's last ones to the middle, where they are judged.
    for (int device = 0; device < pass->device_count; device++)
        for (int i = MIDDLE_GAP; i < LATEST_GAP; i++)
            push_gap(&survey->devices[device], &tally->devices[device], (RowGap){0});
    survey->first_ms = survey_wall_ms(survey, &(LogRow){.time = tally->first_time});
    survey->interval_ms = interval_ms_of(survey, &tally->gaps);
    survey->host_interval_ms = mem_alloc((size_t)pass->host_count * sizeof(int));
    for (int i = 0; i < pass->host_count; i++)
        survey->host_interval_ms[i] = host_interval_ms(survey, &tally->host_gaps[i], pass->hosts[i]->device_count);
    free(tally->devices);
    free(tally->host_gaps);
    free(tally->arrived);
    return sorter_gave_all(pass->sorter, log->file.error);
}

static bool judge(const Survey *survey, const SurveyTally *tally, Log *log) {
    if (!duplicates_judge(&tally->signs, log, survey->interval_ms))
        return false;
    if (survey->interval_ms == CODEC_INTERVAL_LIMIT_MS)
        notes_add(&log->pass.notes, "A row's figures hold for at most the limit of 21 days.");
    return tally->last_time - tally->first_time < SPAN_LIMIT_S ||
           FAIL(log->file.error, "%s: its times span more than the limit of 12 years", log->file.path);
}

static bool are_serial_days(const SurveyTally *tally, const LogPass *pass) {
    bool in_range = tally->first_time >= FIRST_SERIAL_DAY && tally->last_time < LAST_SERIAL_DAY;
    // If the times were seconds, such rows would come over twenty times a second.
    return pass->numeric_times && in_range && median_gap(&tally->gaps) < 0.05;
}

// A spreadsheet's days have no zone. The rows are sorted by now, so the offset of the first must serve for all.
static double zone_of_serial_days(LogPass *pass, double first_day) {
    double shown = (first_day - SERIAL_DAY_OF_1970) * DAY_S;
    double local = calendar_local_moments(shown).first;
    if (pass->counts_in_utc || isnan(local))
        return 0;
    times_note_local(&pass->notes, local);
    return round(shown - local);
}

bool survey_take(Survey *survey, Log *log) {
    SurveyTally tally;
    if (!tally_rows(survey, &tally, log))
        return false;
    if (are_serial_days(&tally, &log->pass)) {
        survey_free(survey);
        survey->serial_days = true;
        survey->zone_s = zone_of_serial_days(&log->pass, tally.first_time);
        if (!tally_rows(survey, &tally, log))
            return false;
    }
    return judge(survey, &tally, log);
}

void survey_free(Survey *survey) {
    for (int i = 0; i < survey->device_count; i++)
        free(survey->devices[i].odd_gaps);
    free(survey->devices);
    free(survey->host_interval_ms);
    free(survey->device_first_ms);
    free(survey->arrivals_ms);
    *survey = (Survey){0};
}
