#include "survey.h"

#include "base/mem.h"
#include "duplicates.h"
#include "record/codec.h"

#include <stdlib.h>
#include <string.h>

// Gaps are counted in bins 5% wide, from a microsecond up.
enum { GAP_BINS = 800 };
// The days that spreadsheets give the years 2000 to 2100, and 1970.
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
    int slow_run; // of the gaps that were judged last
} DeviceTally;

typedef struct {
    DeviceTally *trails;
    GapHistogram *host_gaps, gaps;
    bool *arrived;
    double first_time, last_time;
    DuplicateSigns signs;
} SurveyTally;

int64_t survey_wall_ms(const Survey *survey, const LogRow *row) {
    double seconds = survey->serial_days ? (row->time - SERIAL_DAY_OF_1970) * DAY_S - survey->zone_s : row->time;
    return llround(fmax(seconds, 0) * 1000);
}

static void count_gap(GapHistogram *gaps, double gap) {
    double steps = log(gap * 1e6) / log(1.05);
    int bin = (int)CLAMP(steps, 0, GAP_BINS - 1);
    gaps->counts[bin]++;
    gaps->sums[bin] += gap;
    gaps->count++;
}

static double median_gap(const GapHistogram *gaps) {
    double median = 1;
    for (long bin = 0, below = 0; 2 * below < gaps->count; below += gaps->counts[bin++])
        if (gaps->counts[bin])
            median = gaps->sums[bin] / gaps->counts[bin];
    return median;
}

static int interval_ms_of(const Survey *survey, const GapHistogram *gaps) {
    double gap_ms = median_gap(gaps) * (survey->serial_days ? DAY_S : 1) * 1000;
    return (int)CLAMP(gap_ms + 0.5, 1, CODEC_INTERVAL_LIMIT_MS);
}

// A gap with two like it nearby is the logger's rate at that time.
static void push_gap(DeviceSurvey *device, DeviceTally *trail, RowGap gap) {
    memmove(trail->nearby, trail->nearby + 1, LATEST_GAP * sizeof gap);
    trail->nearby[LATEST_GAP] = gap;
    RowGap judged = trail->nearby[MIDDLE_GAP];
    int alike = 0;
    for (int i = 0; i < NEARBY_GAPS; i++)
        alike += i != MIDDLE_GAP && judged.length_ms <= 3 * trail->nearby[i].length_ms &&
                 trail->nearby[i].length_ms <= 3 * judged.length_ms;
    trail->slow_run = alike >= 2 && judged.length_ms > SLOW_GAP_MS ? trail->slow_run + 1 : 0;
    if (trail->slow_run == SLOW_RUN)
        RESIZE(device->odd_gaps, device->odd_count, device->odd_count - (SLOW_RUN - 1));
    else if (trail->slow_run ? trail->slow_run < SLOW_RUN : alike < 2 && sample_is_hole(judged.length_ms, 0))
        *APPEND(device->odd_gaps, device->odd_count) = judged;
}

static void take_row(Survey *survey, SurveyTally *tally, const LogRow *row, int host) {
    DeviceTally *trail = &tally->trails[row->device];
    DeviceSurvey *device = &survey->devices[row->device];
    int64_t wall_ms = survey_wall_ms(survey, row), gap_ms = wall_ms - device->last_ms;
    if (!tally->arrived[host])
        *APPEND(survey->arrivals_ms, survey->arrival_count) = wall_ms;
    tally->arrived[host] = true;
    if (!trail->recent.latest.line)
        survey->device_first_ms[row->device] = wall_ms;
    double step = duplicates_take_row(&tally->signs, &trail->recent, row, gap_ms);
    if (step > 0) {
        count_gap(&tally->gaps, step);
        count_gap(&tally->host_gaps[host], step);
        push_gap(device, trail, (RowGap){device->last_ms, gap_ms});
    }
    device->last_ms = wall_ms;
    tally->first_time = fmin(tally->first_time, row->time);
    tally->last_time = row->time;
}

static bool tally_rows(Survey *survey, SurveyTally *tally, Log *log) {
    const LogPass *pass = &log->pass;
    if (!sorter_rewind(pass->sorter, log->file.error))
        return false;
    *tally = (SurveyTally){.trails = mem_alloc((size_t)pass->device_count * sizeof(DeviceTally)),
                           .host_gaps = mem_alloc((size_t)pass->host_count * sizeof(GapHistogram)),
                           .arrived = mem_alloc((size_t)pass->host_count * sizeof(bool)),
                           .first_time = NAN};
    RESIZE(survey->devices, survey->device_count, pass->device_count);
    survey->device_first_ms = mem_alloc((size_t)pass->device_count * sizeof(int64_t));
    for (LogRow row; sorter_next(pass->sorter, &row);)
        take_row(survey, tally, &row, pass->devices[row.device].host);
    // Empty gaps move each device's last ones to the middle, where they are judged.
    for (int device = 0; device < pass->device_count; device++)
        for (int i = MIDDLE_GAP; i < LATEST_GAP; i++)
            push_gap(&survey->devices[device], &tally->trails[device], (RowGap){0});
    survey->first_ms = survey_wall_ms(survey, &(LogRow){.time = tally->first_time});
    survey->interval_ms = interval_ms_of(survey, &tally->gaps);
    survey->host_interval_ms = mem_alloc((size_t)pass->host_count * sizeof(int));
    for (int i = 0; i < pass->host_count; i++) {
        int own_ms = interval_ms_of(survey, &tally->host_gaps[i]);
        // One gap is no rate.
        long too_few = (own_ms > SLOW_HOST_MS ? SLOW_RUN - 1L : 1L) * pass->hosts[i]->device_count;
        survey->host_interval_ms[i] = tally->host_gaps[i].count > too_few ? own_ms : survey->interval_ms;
    }
    free(tally->trails);
    free(tally->host_gaps);
    free(tally->arrived);
    return sorter_gave_all(pass->sorter, log->file.error);
}

static bool judge(const Survey *survey, const SurveyTally *tally, Log *log) {
    if (!duplicates_judge(&tally->signs, log, survey->interval_ms))
        return false;
    if (survey->interval_ms == CODEC_INTERVAL_LIMIT_MS)
        notes_add(&log->pass.notes, "A row's figures hold for at most the limit of 21 days.");
    return tally->last_time - tally->first_time < 4e8 ||
           FAIL(log->file.error, "%s: its times span more than the limit of 12 years", log->file.path);
}

// A spreadsheet's days have no zone. The rows are sorted by now, so the offset of the first must serve for all.
static double zone_of_serial_days(LogPass *pass, double first_day) {
    double shown = (first_day - SERIAL_DAY_OF_1970) * DAY_S, local = calendar_local_moments(shown).first;
    if (pass->counts_in_utc || isnan(local))
        return 0;
    times_note_local(&pass->notes, local);
    return round(shown - local);
}

bool survey_take(Survey *survey, Log *log) {
    SurveyTally tally;
    if (!tally_rows(survey, &tally, log))
        return false;
    bool could_be_days =
        log->pass.numeric_times && tally.first_time >= FIRST_SERIAL_DAY && tally.last_time < LAST_SERIAL_DAY;
    // As seconds, such rows would come over twenty times a second.
    if (could_be_days && median_gap(&tally.gaps) < 0.05) {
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
