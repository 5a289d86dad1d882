// Gathers what every form of a report says.
#include "../shared/formats.h"

#include <stdlib.h>
#include <string.h>

// A job that starts leaves a few seconds unmeasured, which is not worth a note.
#define NEARLY_ALL 0.95

const ReportNumberInfo REPORT_NUMBERS[NUMBER_COUNT] = {
    [NUMBER_DURATION] = {"duration_s", "duration", SPELL_DURATION, 3},
    [NUMBER_COVERED] = {"covered_s", "without holes", SPELL_DURATION, 3},
    [NUMBER_HOSTS] = {"hosts", "hosts", SPELL_WHOLE, 0},
    [NUMBER_CHIPS] = {"chips", "chips", SPELL_WHOLE, 0},
    [NUMBER_DEVICES] = {"devices", "cores", SPELL_WHOLE, 0},
    [NUMBER_DUTY] = {"duty_mean_pct", "busy", SPELL_PERCENT, 2},
    [NUMBER_WORKING_DUTY] = {"working_duty_mean_pct", "busy while working", SPELL_PERCENT, 2},
    [NUMBER_MXU] = {"mxu_mean_pct", "MXU", SPELL_PERCENT, 2},
    [NUMBER_CHIP_HOURS] = {"chip_hours", "chip-hours", SPELL_HOURS, 6},
    [NUMBER_IDLE_CHIP_HOURS] = {"idle_chip_hours", "idle chip-hours", SPELL_HOURS, 6},
    [NUMBER_COST] = {"cost_usd", "estimated cost", SPELL_USD, 6},
    [NUMBER_IDLE_COST] = {"idle_cost_usd", "estimated idle cost", SPELL_USD, 6},
    [NUMBER_COMMAND] = {"command_s", "command's run time", SPELL_DURATION, 3},
    [NUMBER_HLO] = {"hlo_mean_us", "mean HLO program", SPELL_MICROSECONDS, 2},
    [NUMBER_DUTY_COVERED] = {"duty_covered_s", "busy measured for", SPELL_DURATION, 3},
    [NUMBER_MXU_COVERED] = {"mxu_covered_s", "MXU measured for", SPELL_DURATION, 3},
};

static void note_price(Report *report) {
    const Model *model = report->input->model;
    bool inferred = false;
    for (int i = 0; i < model->now.host_count; i++)
        inferred |= model->now.hosts[i].accelerator_inferred;
    double price_usd = summary_usd(model, 3600);
    if (!summary_counts_chips(model))
        notes_add(&report->notes, "Chips cannot be counted, since a chip of v2, v3 or 7x has two cores and the "
                                  "generation is not known: pass --accelerator for chip-hours and a cost.");
    else if (isnan(price_usd))
        notes_add(&report->notes, "No price is known: pass --accelerator or --price for a cost.");
    else if (!isnan(model->settings.price_usd))
        notes_add(&report->notes, "Costs are estimates at %s a chip-hour.", report_spell_price(price_usd).text);
    else
        notes_add(
            &report->notes, "Costs are estimates at the on-demand list price of %s a chip-hour%s; --price sets yours.",
            report_spell_price(price_usd).text, inferred ? ", for the generation that the HBM size suggests" : "");
}

static bool covers_part(const Report *report, ReportNumber covered) {
    return report->numbers[covered] > 0 && report->numbers[covered] < NEARLY_ALL * report->totals.covered_s;
}

static void note_coverage(Report *report) {
    const Totals *totals = &report->totals;
    for (ReportNumber number = NUMBER_DUTY_COVERED; number <= NUMBER_MXU_COVERED; number++)
        if (covers_part(report, number))
            notes_add(&report->notes, "%s covers only %s of %s: the rest has no reading.",
                      number == NUMBER_DUTY_COVERED ? "Busy" : "MXU",
                      number_spell(number, report->numbers[number]).text, number_spell(number, totals->covered_s).text);
    if (totals->known_chip_s < NEARLY_ALL * totals->chip_s)
        notes_add(&report->notes, "Idle time is unknown for %s of the chip time%s.",
                  units_percent(100 - 100 * fmax(totals->known_chip_s, 0) / totals->chip_s).text,
                  isnan(totals->idle_chip_s) ? "" : ", which counts as neither busy nor idle");
}

static void note_shared_losses(Report *report) {
    int losing = 0;
    for (int i = 0; i < report->finding_count; i++)
        losing += report->findings[i].sum.lost_chip_s > 0;
    if (losing > 1)
        notes_add(&report->notes, "Findings can count the same lost time, so their losses do not add up.");
}

static void add_notes(Report *report) {
    const ReportInput *run = report->input;
    const Totals *totals = &report->totals;
    report->notes = run->notes;
    if (report_is_log_only(report)) {
        report_note_output(report);
        return;
    }
    note_price(report);
    note_coverage(report);
    note_shared_losses(report);
    if (summary_one_of_slice(run->model))
        notes_add(
            &report->notes,
            "Chip-hours and costs are this host's alone. It is one worker of a slice: record with --pod for all.");
    if (totals->holes)
        notes_add(&report->notes, "%d hole%s in the data, %s in all, count%s for nothing.", totals->holes,
                  text_plural(totals->holes), units_duration(report->numbers[NUMBER_DURATION] - totals->covered_s).text,
                  totals->holes == 1 ? "s" : "");
    if (run->damaged_stretches)
        notes_add(&report->notes, "Skipped %d damaged or torn stretch%s of the file.", run->damaged_stretches,
                  run->damaged_stretches == 1 ? "" : "es");
    if (run->skipped_rows)
        notes_add(&report->notes, "Skipped %d row%s without a time, or cut off.", run->skipped_rows,
                  text_plural(run->skipped_rows));
    if (run->model->past_jobs.dropped)
        notes_add(&report->notes, "The %d jobs that took the least chip time count in the totals, but are not listed.",
                  run->model->past_jobs.dropped);
    if (totals->failed_commands)
        notes_add(&report->notes, "The command failed, so its run time says nothing of its speed.");
    const JobRecord *last = report->job_count ? &report->jobs[report->job_count - 1] : NULL;
    if (last && progress_cure(&last->job))
        notes_add(&report->notes, "The job's progress is not known. %s", progress_cure(&last->job));
}

// A timing whose count never rose is still the job's mean so far.
static double hlo_mean_us(const Model *model) {
    Mean latest = {0};
    for (int h = 0; h < model->track_count; h++)
        for (int d = 0; d < model->tracks[h].device_count; d++)
            mean_add(&latest, model->tracks[h].devices[d].hlo_mean_us, model->tracks[h].devices[d].hlo_mean_us > 0);
    return mean_of(model->totals.hlo_us.seconds > 0 ? model->totals.hlo_us : latest);
}

static int by_serial(const void *left, const void *right) {
    return ((const JobRecord *)left)->serial - ((const JobRecord *)right)->serial;
}

static void gather_jobs(Report *report) {
    const Model *model = report->input->model;
    ASSIGN(report->jobs, report->job_count, model->past_jobs.items, model->past_jobs.count);
    for (int i = 0; i < model->job_count; i++) {
        JobRecord *record = APPEND(report->jobs, report->job_count);
        *record = model->jobs[i].record;
        for (int k = 0; k < model->jobs[i].active_findings.count; k++)
            finding_sum_add(&record->findings[model->jobs[i].active_findings.items[k].id],
                            &model->jobs[i].active_findings.items[k]);
    }
    for (JobRecord *record = report->jobs; record && record < report->jobs + report->job_count; record++) {
        Value figures[JOB_FIGURE_COUNT];
        progress_of_record(model, record, figures);
        memcpy(record->job.figures, figures, sizeof figures);
        record->totals = summary_record_totals(record);
    }
    if (report->job_count)
        qsort(report->jobs, (size_t)report->job_count, sizeof(JobRecord), by_serial);
}

static const JobRecord *main_job_with(const Report *report, unsigned group) {
    const JobRecord *main = NULL;
    for (int i = 0; i < report->job_count; i++)
        if (progress_has(report->jobs[i].job.figures, group) &&
            (!main || report->jobs[i].totals.chip_s >= main->totals.chip_s))
            main = &report->jobs[i];
    return main;
}

Report *report_build(const ReportInput *run) {
    const Model *model = run->model;
    Report *report = mem_alloc(sizeof *report);
    const Totals *totals = &report->totals;
    Summary now = summary_now(model);
    report->input = run;
    report->totals = summary_totals(model);
    summary_roster(model, &report->roster);
    gather_jobs(report);
    report->trainer = main_job_with(report, METRIC_PROGRESS);
    report->server = main_job_with(report, METRIC_SERVING);
    Mean runs = {0};
    for (int i = 0; i < model->run_count; i++)
        mean_add(&runs, model->runs[i].seconds, 1);
    double *numbers = report->numbers;
    numbers[NUMBER_DURATION] = summary_duration_s(model);
    numbers[NUMBER_COVERED] = totals->covered_s;
    numbers[NUMBER_HOSTS] = model->now.host_count;
    for (int id = 0; id < report->roster.count; id++)
        numbers[NUMBER_HOSTS] += report->roster.members[id].index < 0 && report->roster.members[id].device_count;
    numbers[NUMBER_CHIPS] = report_chips(report, MAX(totals->most_chips, now.chips));
    numbers[NUMBER_DEVICES] = MAX(totals->most_devices, now.devices);
    numbers[NUMBER_DUTY] = mean_of(totals->duty);
    numbers[NUMBER_WORKING_DUTY] = mean_of(totals->working_duty);
    numbers[NUMBER_MXU] = mean_of(totals->mxu);
    numbers[NUMBER_CHIP_HOURS] = report_chip_hours(report, totals->chip_s);
    numbers[NUMBER_IDLE_CHIP_HOURS] = report_chip_hours(report, totals->idle_chip_s);
    numbers[NUMBER_COST] = totals->usd;
    numbers[NUMBER_IDLE_COST] = totals->idle_usd;
    numbers[NUMBER_COMMAND] = mean_of(runs);
    numbers[NUMBER_DUTY_COVERED] = totals->duty.seconds > 1e-6 ? totals->duty_covered_s : 0;
    numbers[NUMBER_MXU_COVERED] = totals->mxu_covered_s;
    numbers[NUMBER_HLO] = hlo_mean_us(model);
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        FindingTally tally = summary_tally(model, id);
        if (!tally.sum.episodes)
            continue;
        int at = report->finding_count++;
        for (; at && report->findings[at - 1].sum.seconds < tally.sum.seconds; at--)
            report->findings[at] = report->findings[at - 1];
        report->findings[at] = tally;
    }
    if (report_is_log_only(report))
        report_keep_to_log(report);
    add_notes(report);
    return report;
}

void report_free(Report *report) {
    roster_free(&report->roster);
    free(report->jobs);
    free(report);
}

bool report_shows(const Report *report, ReportNumber number) {
    if (report_is_log_only(report))
        return !isnan(report->numbers[number]) && number != NUMBER_COVERED;
    if (number == NUMBER_DUTY_COVERED || number == NUMBER_MXU_COVERED)
        return covers_part(report, number);
    if (number == NUMBER_COVERED || number == NUMBER_HOSTS)
        return number == NUMBER_COVERED ? report->totals.holes > 0 : report->numbers[number] > 1;
    return number == NUMBER_DUTY || number == NUMBER_MXU || number == NUMBER_IDLE_CHIP_HOURS ||
           (number == NUMBER_IDLE_COST && !isnan(report->numbers[NUMBER_COST])) || !isnan(report->numbers[number]);
}

const FindingTally *report_tally(const Report *report, FindingId id) {
    for (int i = 0; i < report->finding_count; i++)
        if (report->findings[i].longest.id == id)
            return &report->findings[i];
    return NULL;
}

double report_offset_s(const Report *report, int64_t at_ms) {
    return report->input->model->now.timing == TIMING_ORDER || !at_ms
               ? NAN
               : (double)(at_ms - report->input->origin_ms) / 1000;
}

double report_chips(const Report *report, int chips) {
    return summary_counts_chips(report->input->model) ? (double)chips : NAN;
}

double report_chip_hours(const Report *report, double chip_s) {
    return summary_counts_chips(report->input->model) ? chip_s / 3600 : NAN;
}

double report_idle_s(const DeviceTotals *device) {
    return device->known_s > 1e-6 ? fmax(device->idle_s, 0) : NAN;
}

void report_write(Format format, const ReportInput *run, Buf *out) {
    Report *report = report_build(run);
    if (format == FORMAT_JSON) {
        report_json(report, NULL, out);
        buf_char(out, '\n');
    } else if (format == FORMAT_HTML) {
        report_html(report, out);
    } else {
        report_text(report, out);
    }
    report_free(report);
}
