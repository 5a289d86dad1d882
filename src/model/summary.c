#include "model/summary.h"

#include "base/mem.h"
#include "base/units.h"
#include "model/progress.h"
#include "tracking.h"

#include <stdlib.h>

bool summary_host_failing(const Host *host) {
    bool failed = false;
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        // The agent is asked too seldom to speak for the host.
        if (source->kind == SOURCE_SERVER || (source->kind == SOURCE_AGENT && host->source_count > 1))
            continue;
        if (source->health == HEALTH_OK)
            return false;
        failed |= source->health != HEALTH_WAITING;
    }
    return failed;
}

Summary summary_now(const Model *model) {
    Summary summary = {0};
    Mean duty = {0}, mxu = {0}, hbm = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        summary.chips += model->tracks[h].chips;
        summary.devices += host->device_count;
        summary.answering_hosts += host_has(host, FIGURE_DUTY);
        for (int d = 0; d < host->device_count; d++) {
            const Device *device = &host->devices[d];
            const DeviceTrack *track = &model->tracks[h].devices[d];
            summary.states[track->state]++;
            mean_add(&duty, device->figures[FIGURE_DUTY].number, !isnan(trusted_duty(device, track)));
            mean_add(&mxu, device->figures[FIGURE_MXU].number, value_good(device->figures[FIGURE_MXU]));
            mean_add(&hbm, device_hbm_pct(device).number, value_good(device_hbm_pct(device)));
        }
    }
    summary.duty_pct = mean_of(duty);
    summary.mxu_pct = mean_of(mxu);
    summary.hbm_pct = mean_of(hbm);
    return summary;
}

Tone summary_tone(Severity severity) {
    return severity == SEVERITY_CRITICAL ? TONE_CRITICAL : severity == SEVERITY_WARNING ? TONE_WARNING : TONE_INFO;
}

const char *summary_why_no_host_answers(const Sample *sample) {
    int counts[HEALTH_COUNT] = {0}, hosts = sample->host_count;
    for (int i = 0; i < hosts; i++)
        counts[sample->hosts[i].source_count ? sample->hosts[i].sources[0].health : HEALTH_WAITING]++;
    if (counts[HEALTH_WAITING] == hosts)
        return "Waiting for the first answers";
    if (counts[HEALTH_REFUSED] > hosts / 2)
        return "The hosts refuse the connection: likely no job is running";
    if (counts[HEALTH_TIMEOUT] > hosts / 2)
        return "The hosts time out: likely a firewall blocks the runtime's port";
    return counts[HEALTH_UNREACHABLE] > hosts / 2 ? "The hosts cannot be reached: check their names"
                                                  : "No host gives a duty cycle";
}

static int by_weight(const void *left, const void *right) {
    const Finding *a = *(const Finding *const *)left, *b = *(const Finding *const *)right;
    return a->severity != b->severity ? (int)b->severity - (int)a->severity
           : a->id != b->id           ? (int)a->id - (int)b->id
                                      : a->job - b->job;
}

// The run's own for -1.
static const ActiveFindings *active_findings_at(const Model *model, int job) {
    return job < 0 ? &model->active_findings : &model->jobs[job].active_findings;
}

FindingList summary_findings(const Model *model) {
    FindingList list = {0};
    for (int job = -1; job < model->job_count; job++)
        for (int i = 0; i < active_findings_at(model, job)->count; i++)
            *APPEND(list.items, list.count) = &active_findings_at(model, job)->items[i];
    if (list.count)
        qsort(list.items, (size_t)list.count, sizeof *list.items, by_weight);
    return list;
}

const Finding *summary_finding(const Model *model, FindingId id) {
    const Finding *finding = NULL;
    for (int job = -1; !finding && job < model->job_count; job++)
        finding = active_findings_find(active_findings_at(model, job), id);
    return finding;
}

FindingTally summary_tally(const Model *model, FindingId id) {
    FindingTally tally = model->findings.ended[id];
    for (int job = -1; job < model->job_count; job++)
        if (active_findings_find(active_findings_at(model, job), id))
            finding_tally_add(&tally, active_findings_find(active_findings_at(model, job), id));
    return tally;
}

// Whether the rules have yet to have a minute of duty cycles from a job that works.
static bool too_early(const Model *model, const JobTrack *job) {
    if (model->now.at_ms - MAX(job->record.first_ms, model->unbroken_since_ms) < MINUTE_MS + WINDOW_MS)
        return true;
    int working = 0;
    for (int back = 1; back <= RECENT_WINDOWS; back++)
        working += !isnan(job->windows[model_window_slot(model, back, RECENT_WINDOWS)].median_duty);
    return value_or_nan(job->record.job.figures[JOB_DUTY]) >= WORK_PCT && working < MINUTE_MS / WINDOW_MS;
}

// The busy gauge can stay high after a job has hung or crashed, for some time before any rule is sure of it.
static bool may_be_dead(const Job *job) {
    bool is_silent = job->kind != JOB_SERVING && progress_stale(job->figures);
    return is_silent || job->stopped || job->log.ending;
}

// A mean over two users' jobs is neither's figure.
static void describe_each_job(const Model *model, const char *lead, Verdict *verdict) {
    const Host *host = model->now.hosts;
    TEXT_FORMAT(verdict->text, "%s: %d jobs, busy", lead, host->job_count);
    for (int i = 0; i < host->job_count; i++) {
        const JobRecord *record = &model->jobs[host->jobs[i].track - 1].record;
        TEXT_APPEND(verdict->text, "%s %s", i ? "," : "",
                    units_percent(value_or_nan(record->job.figures[JOB_DUTY])).text);
        if (host->job_count <= 3)
            TEXT_APPEND(verdict->text, " on %s", device_set_spell(&record->devices).text);
    }
}

Verdict summary_verdict(const Model *model) {
    Verdict verdict = {0};
    FindingList findings = summary_findings(model);
    if (findings.count) {
        verdict.tone = summary_tone(findings.items[0]->severity);
        verdict.more = findings.count - 1;
        TEXT_SET(verdict.text, findings.items[0]->summary);
        free(findings.items);
        return verdict;
    }
    Summary now = summary_now(model);
    if (isnan(now.duty_pct)) {
        if (model->now.timing != TIMING_WATCHED)
            TEXT_SET(verdict.text, "Nothing amiss in the job's output, which has no figures of the TPU");
        else if (model->now.scope == SCOPE_POD)
            TEXT_SET(verdict.text, summary_why_no_host_answers(&model->now));
        else
            TEXT_FORMAT(verdict.text, "No duty cycle: %s",
                        model->now.host_count ? summary_duty_gap(model->now.hosts, 0) : "no hosts");
        return verdict;
    }
    int working = now.states[STATE_WORKING];
    bool young = false, in_doubt = false;
    for (int i = 0; i < model->job_count; i++) {
        const JobTrack *job = &model->jobs[i];
        if (job->record.ended || job->chips == 0)
            continue;
        young |= too_early(model, job);
        in_doubt |= may_be_dead(&job->record.job);
    }
    const char *lead = "Nothing to flag yet";
    if (young) {
        lead = "Too early to judge";
        verdict.early = true;
    } else if (model->settings.ignored) {
        lead = "Nothing found, some findings ignored";
    } else if (working == now.devices && now.duty_pct >= 75 && !in_doubt) {
        lead = "All is well";
        verdict.tone = TONE_GOOD;
    }
    if (model->now.scope == SCOPE_HOST && host_holding_jobs(model->now.hosts) > 1) {
        describe_each_job(model, lead, &verdict);
        return verdict;
    }
    TEXT_FORMAT(verdict.text, "%s: %d of %d core%s working, busy %s", lead, working, now.devices,
                text_plural(now.devices), units_percent(now.duty_pct).text);
    if (!isnan(now.mxu_pct))
        TEXT_APPEND(verdict.text, ", MXU %s", units_percent(now.mxu_pct).text);
    return verdict;
}

static void add_open_spells(const Model *model, const JobTrack *job, Totals *totals) {
    for (Core core = model_cores(job); model_next_core(model, job, &core);)
        if (core.track->spell_since_ms)
            totals_end_spell(totals, (IdleSpell){MAX(core.track->spell_since_ms, job ? job->record.first_ms : 0),
                                                 model->now.at_ms, core.host_track->id, core.d, 1});
}

static void remove_rounding_errors(Totals *totals) {
    double unknown_s = totals->chip_s;
    for (TimeUse use = 0; use < USE_UNKNOWN; use++)
        unknown_s -= totals->use_chip_s[use] = totals->use_chip_s[use] > 1e-6 ? totals->use_chip_s[use] : 0;
    totals->use_chip_s[USE_UNKNOWN] = unknown_s > 1e-3 ? unknown_s : 0;
    // Time that was taken back can leave a rounding crumb below zero.
    totals->idle_chip_s = totals->known_chip_s < 1e-6 ? NAN : fmax(totals->idle_chip_s, 0);
    totals->idle_usd = totals->known_chip_s < 1e-6 ? NAN : fmax(totals->idle_usd, 0);
    for (int i = 0; i < IDLE_BINS; i++)
        totals->idle_bins_s[i] = totals->idle_bins_s[i] > 1e-6 ? totals->idle_bins_s[i] : 0;
}

Totals summary_totals(const Model *model) {
    Totals totals = model->totals;
    add_open_spells(model, NULL, &totals);
    remove_rounding_errors(&totals);
    if (isnan(summary_usd(model, 0)))
        totals.usd = totals.idle_usd = NAN;
    return totals;
}

Totals summary_record_totals(const JobRecord *record) {
    Totals totals = record->totals;
    remove_rounding_errors(&totals);
    totals.usd = job_usd(record, totals.chip_s);
    totals.idle_usd = job_usd(record, totals.idle_chip_s);
    return totals;
}

Totals summary_job_totals(const Model *model, const JobTrack *job) {
    Totals totals = summary_record_totals(&job->record);
    add_open_spells(model, job, &totals);
    return totals;
}

void summary_roster(const Model *model, Roster *roster) {
    roster_copy(roster, &model->roster);
    for (int h = 0; h < model->track_count; h++)
        membership_save_totals(roster, &model->tracks[h], model->now.at_ms);
}

bool summary_counts_chips(const Model *model) {
    // A job that is starting hides its generation for a moment, which hardly moves the sum.
    if (model->totals.chip_s > 0)
        return model->totals.guessed_chip_s <= 0.02 * model->totals.chip_s;
    for (int h = 0; h < model->track_count; h++)
        if (model->tracks[h].chips_guessed)
            return false;
    return true;
}

double summary_usd(const Model *model, double chip_s) {
    if (!summary_counts_chips(model))
        return NAN;
    const Totals *totals = &model->totals;
    double priced_s = totals->chip_s - totals->unpriced_chip_s;
    // A job that is starting hides its generation for a moment; more than that would make the sum too low.
    if (totals->chip_s > 0)
        return priced_s >= 0.98 * totals->chip_s ? chip_s * totals->usd / priced_s : NAN;
    return model->track_count ? chip_s * model->tracks[0].totals.price_usd / 3600 : NAN;
}

ShortText summary_chip_time(const Model *model, double chip_s) {
    return summary_chip_cost(model, chip_s, summary_usd(model, chip_s));
}

static ShortText spell_chip_hours(double hours) {
    if (hours > 0 && hours < 0.005)
        return text_short("<0.01 chip-hours");
    if (hours < 10)
        return text_short("%.2f chip-hours", hours);
    return text_short("%.*f chip-hours", hours < 100 ? 1 : 0, hours);
}

ShortText summary_chip_cost(const Model *model, double chip_s, double usd) {
    ShortText text = spell_chip_hours(chip_s / 3600);
    if (!summary_counts_chips(model))
        return text_short("up to %s", spell_chip_hours(fmax(chip_s / 3600, 0.01)).text);
    if (!isnan(usd))
        TEXT_APPEND(text.text, ", %s%s", usd >= 0.005 ? "about " : "", units_usd(usd).text);
    return text;
}

double summary_duration_s(const Model *model) {
    return summary_age_s(model, model->start_ms);
}

double summary_age_s(const Model *model, int64_t at_ms) {
    return (double)MAX(model->now.at_ms - at_ms, 0) / 1000;
}

ShortText summary_iso_time(const Model *model, int64_t wall_ms) {
    return summary_is_dated(model) ? units_iso_time(wall_ms) : (ShortText){""};
}

ShortText summary_accelerator(const Model *model, int host) {
    const char *name = "";
    int devices = 0;
    for (int i = MAX(host, 0); i < model->now.host_count && (host < 0 || i == host); i++) {
        const Host *each = &model->now.hosts[i];
        devices += each->device_count;
        if (*each->accelerator)
            name = !*name || text_equal(name, each->accelerator) ? each->accelerator : "mixed";
    }
    if (model->now.timing != TIMING_WATCHED)
        return text_short("a job's output%s%s", *name ? " on " : "", name);
    return devices ? text_short("%s x%d", *name ? name : "TPU", devices) : text_short("TPU");
}

const char *summary_finding_host(const Model *model, const Finding *finding) {
    return finding->host_count == 1 ? roster_name(&model->roster, finding->hosts[0]) : NULL;
}

bool summary_one_of_slice(const Model *model) {
    return model->now.scope == SCOPE_HOST && model->now.host_count == 1 && model->now.hosts[0].slice_worker;
}

const char *summary_duty_gap(const Host *host, int job) {
    for (int i = 0; i < host->source_count; i++) {
        const Source *source = &host->sources[i];
        if (source->kind == SOURCE_AGENT || source->kind == SOURCE_SERVER || (job && source->job && source->job != job))
            continue;
        if (source->health == HEALTH_WAITING)
            return "waiting for the first answer";
        if (source->health == HEALTH_OK)
            return source->kind == SOURCE_IMPORT ? "not in this log" : "the source answers without one";
        if (source->health == HEALTH_REFUSED && source->kind == SOURCE_RUNTIME)
            return host->process_count ? "the job serves no metrics" : "no job serves metrics";
        return source->error;
    }
    return job ? "the job serves no metrics" : "no source gives one";
}

const char *summary_mxu_gap(const Host *host) {
    return *host->mxu_note ? host->mxu_note : "no source gives it";
}
