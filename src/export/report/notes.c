// Writes the notes at the end of a report, which say what was estimated, what is missing and how to supply it.
#include "build_steps.h"
#include "model/progress.h"
#include "record/reader.h"
#include "words.h"

static void note_price_used(Report *report, double price_usd, bool generation_is_guessed) {
    ShortText price = report_spell_price(price_usd);
    bool user_gave_price = !isnan(report->model->settings.price_usd);
    if (user_gave_price)
        notes_add(&report->notes, "Costs are estimates at %s a chip-hour.", price.text);
    else if (summary_usd_is_upper_bound(report->model))
        notes_add(&report->notes,
                  "The TPU is Spot, so every cost is an upper bound: it is at the on-demand list price of %s a "
                  "chip-hour. --price sets yours.",
                  price.text);
    else
        notes_add(&report->notes,
                  "Costs are estimates at the on-demand list price of %s a chip-hour%s; --price sets yours.",
                  price.text, generation_is_guessed ? ", for the generation that the HBM size suggests" : "");
}

static bool has_token_rate(const Value *figures) {
    return value_good(figures[JOB_TOKEN_RATE]) || value_good(figures[JOB_DEVICE_TOKEN_RATE]) ||
           value_good(figures[JOB_OUTPUT_RATE]);
}

static bool has_cost(const Value *figures) {
    return value_good(figures[JOB_TOKEN_COST]) || value_good(figures[JOB_OUTPUT_COST]) ||
           value_good(figures[JOB_COST_TO_FINISH]);
}

// Whether the job has no cost, although it logs a rate or a time left that one could be worked out from.
static bool misses_cost(const Value *figures) {
    return !has_cost(figures) && (has_token_rate(figures) || value_good(figures[JOB_ETA]));
}

// Whether only the number of devices stands between the log and its MFU or its cost.
static bool needs_device_count(const Report *report, const JobRecord *job) {
    const Value *figures = job->job.figures;
    if (value_good(figures[JOB_DEVICES]))
        return false;
    bool for_mfu = value_good(report->model->settings.stated.flops_per_step) && !value_good(figures[JOB_DEVICE_TFLOPS]);
    bool for_cost = !isnan(job->price_usd) && misses_cost(figures);
    return for_mfu || for_cost;
}

// Says which options would give the figures that the log alone cannot.
static void note_what_log_lacks(Report *report, const JobRecord *job) {
    const Value *figures = job->job.figures;
    if (!job->generation && value_good(figures[JOB_DEVICE_TFLOPS]))
        notes_add(&report->notes, "The log does not name the TPU: pass --accelerator for MFU.");
    if (!has_token_rate(figures) && value_good(figures[JOB_LOGGED_TOKEN_RATE]))
        notes_add(&report->notes, "The log does not say whether its tokens a second are a device's or the whole "
                                  "job's: pass --tokens-per-step for the cost of its tokens.");
    if (has_cost(figures))
        note_price_used(report, job->price_usd, false);
    if (!job->generation && misses_cost(figures))
        notes_add(&report->notes,
                  "The log does not name the TPU, so its chips cannot be counted: pass --accelerator for a cost.");
    if (needs_device_count(report, job))
        notes_add(&report->notes, "The log does not say how many devices the job has. For MFU and costs, name the "
                                  "whole slice, as in --accelerator v5e-16.");
}

static void note_log(Report *report) {
    if (isnan(report->numbers[NUMBER_DURATION]))
        notes_add(&report->notes, "The log does not say how long the job ran.");
    else
        notes_add(&report->notes, "Times count from the first step or event in the log.");
    if (report->job_count)
        note_what_log_lacks(report, report->trainer ? report->trainer : &report->jobs[0]);
}

static bool any_generation_is_guessed(const Sample *sample) {
    for (int i = 0; i < sample->host_count; i++)
        if (sample->hosts[i].accelerator_inferred)
            return true;
    return false;
}

static void note_price(Report *report) {
    const Model *model = report->model;
    double chip_hour_usd = summary_usd(model, 3600);
    if (!summary_counts_chips(model))
        notes_add(&report->notes, "Chips cannot be counted, since a chip of v2, v3 or 7x has two cores and the "
                                  "generation is not known: pass --accelerator for chip-hours and a cost.");
    else if (isnan(chip_hour_usd))
        notes_add(&report->notes, "No price is known: pass --accelerator or --price for a cost.");
    else
        note_price_used(report, chip_hour_usd, any_generation_is_guessed(&model->now));
}

static void note_partial_reading(Report *report, const char *reading, ReportNumber covered) {
    if (report_covers_part(report, covered))
        notes_add(&report->notes, "%s covers only %s of %s: the rest has no reading.", reading,
                  number_spell(covered, report->numbers[covered]).text,
                  number_spell(covered, report->totals.covered_s).text);
}

static void note_coverage(Report *report) {
    const Totals *totals = &report->totals;
    note_partial_reading(report, "Busy", NUMBER_DUTY_COVERED);
    note_partial_reading(report, "MXU", NUMBER_MXU_COVERED);
    if (totals->known_chip_s < NEARLY_ALL * totals->chip_s)
        notes_add(&report->notes, "Idle time is unknown for %s of the chip time%s.",
                  units_percent(100 - 100 * fmax(totals->known_chip_s, 0) / totals->chip_s).text,
                  isnan(totals->idle_chip_s) ? "" : ", which counts as neither busy nor idle");
}

static void note_shared_losses(Report *report) {
    int with_losses = 0;
    for (int i = 0; i < report->finding_count; i++)
        if (report->findings[i].sum.lost_chip_s > 0)
            with_losses++;
    if (with_losses > 1)
        notes_add(&report->notes, "Findings can count the same lost time, so their losses do not add up.");
}

static void note_what_is_left_out(Report *report) {
    const ReportInput *input = report->input;
    int holes = report->totals.holes;
    if (summary_part_of_slice(report->model) && report->model->now.host_count > 1)
        notes_add(&report->notes, "Chip-hours and costs are those of these %d workers alone. The job has more.",
                  report->model->now.host_count);
    else if (summary_part_of_slice(report->model))
        notes_add(
            &report->notes,
            "Chip-hours and costs are this host's alone. It is one worker of a slice: record with --pod for all.");
    if (holes) {
        ShortText length = units_duration(report->numbers[NUMBER_DURATION] - report->totals.covered_s);
        notes_add(&report->notes, "%d hole%s in the data, %s in all, %s for nothing.", holes, text_plural(holes),
                  length.text, holes == 1 ? "counts" : "count");
    }
    reader_note_damage(input->damaged_stretches, "the file", &report->notes);
    if (input->skipped_rows)
        notes_add(&report->notes, "Skipped %d row%s without a time, or cut off.", input->skipped_rows,
                  text_plural(input->skipped_rows));
    if (report->model->past_jobs.dropped)
        notes_add(&report->notes, "The %d jobs that took the least chip time count in the totals, but are not listed.",
                  report->model->past_jobs.dropped);
}

static void note_unread_progress(Report *report) {
    if (!report->job_count)
        return;
    const char *cure = progress_cure(&report->jobs[report->job_count - 1].job);
    if (cure)
        notes_add(&report->notes, "The job's progress is not known. %s", cure);
}

static void note_unseen_saves(Report *report) {
    const Run *run = report->focus.run;
    bool may_lose_work = run && !isnan(run->last_step) && report->focus.job->outcome == OUTCOME_RUNNING;
    if (may_lose_work && isnan(run->checkpoint_step) && (report_has_restarts(report) || !report_is_log_only(report)))
        notes_add(&report->notes, "The job's log shows no finished save, so the work at risk is not known.");
}

void report_fill_notes(Report *report) {
    report->notes = report->input->notes;
    note_unseen_saves(report);
    if (report_is_log_only(report)) {
        note_log(report);
        return;
    }
    note_price(report);
    note_coverage(report);
    note_shared_losses(report);
    note_what_is_left_out(report);
    if (report->totals.failed_commands)
        notes_add(&report->notes, "The command failed, so its run time says nothing of its speed.");
    note_unread_progress(report);
}
