// Writes the notes at the end of a report, which say what was estimated, what is missing and how to supply it.
#include "build_steps.h"
#include "model/progress.h"
#include "words.h"

static void note_costs(Report *report, const JobRecord *job) {
    const Value *figures = job->job.figures;
    const Settings *settings = &report->model->settings;
    ShortText price = report_spell_price(job->price_usd);
    bool has_tokens = value_good(figures[JOB_TOKEN_RATE]) || value_good(figures[JOB_DEVICE_TOKEN_RATE]) ||
                      value_good(figures[JOB_OUTPUT_RATE]);
    bool has_cost = value_good(figures[JOB_TOKEN_COST]) || value_good(figures[JOB_OUTPUT_COST]) ||
                    value_good(figures[JOB_COST_TO_FINISH]);
    if (!job->generation && value_good(figures[JOB_DEVICE_TFLOPS]))
        notes_add(&report->notes, "The log does not name the TPU: pass --accelerator for MFU.");
    if (!has_tokens && value_good(figures[JOB_LOGGED_TOKEN_RATE]))
        notes_add(&report->notes, "The log does not say whether its tokens a second are a device's or the whole "
                                  "job's: pass --tokens-per-step for a cost a token.");
    if (has_cost && isnan(settings->price_usd))
        notes_add(&report->notes,
                  "Costs are estimates at the on-demand list price of %s a chip-hour; --price sets yours.", price.text);
    else if (has_cost)
        notes_add(&report->notes, "Costs are estimates at %s a chip-hour.", price.text);
    else if (!job->generation && (has_tokens || value_good(figures[JOB_ETA])))
        notes_add(&report->notes,
                  "The log does not name the TPU, so its chips cannot be counted: pass --accelerator for a cost.");
    bool needs_devices = (value_good(settings->stated.flops_per_step) && !value_good(figures[JOB_DEVICE_TFLOPS])) ||
                         (!isnan(job->price_usd) && !has_cost && (has_tokens || value_good(figures[JOB_ETA])));
    if (needs_devices && !value_good(figures[JOB_DEVICES]))
        notes_add(&report->notes, "The log does not say how many devices the job has. For MFU and costs, name the "
                                  "whole slice, as in --accelerator v5e-16.");
}

static void report_note_output(Report *report) {
    if (isnan(report->numbers[NUMBER_DURATION]))
        notes_add(&report->notes, "The log does not say how long the job ran.");
    else
        notes_add(&report->notes, "Times count from the first step or event in the log.");
    if (report->job_count)
        note_costs(report, report->jobs);
}

static void note_price(Report *report) {
    const Model *model = report->model;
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

static void note_coverage(Report *report) {
    const Totals *totals = &report->totals;
    for (ReportNumber number = NUMBER_DUTY_COVERED; number <= NUMBER_MXU_COVERED; number++)
        if (report_covers_part(report, number))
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

void report_fill_notes(Report *report) {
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
