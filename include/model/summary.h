// Questions that every screen and output asks of the model.
#pragma once

#include "model/model.h"

// The current state of all devices together.
typedef struct {
    int chips, devices, states[STATE_COUNT];
    int answering_hosts;
    double duty_pct, mxu_pct, hbm_pct; // means of what is good now; NaN where nothing is
} Summary;

typedef enum { TONE_NEUTRAL, TONE_GOOD, TONE_INFO, TONE_WARNING, TONE_CRITICAL } Tone;

// The one sentence that sums up the run, and how to colour it.
typedef struct {
    Tone tone;
    bool early; // it is too early to judge
    int more;   // findings beside the one that it speaks of
    char text[200];
} Verdict;

// The current findings, the most important first. The caller frees `items`.
typedef struct {
    const Finding **items;
    int count;
} FindingList;

// Whether the samples' wall times are real.
static inline bool summary_is_dated(const Model *model) {
    return model->now.timing <= TIMING_DATED;
}
// A wall time in ISO form, or "" where the samples' wall times are not real.
ShortText summary_iso_time(const Model *model, int64_t wall_ms);

FindingList summary_findings(const Model *model);
// The first current finding with this id, or NULL.
const Finding *summary_finding(const Model *model, FindingId id);
// An id's episodes, the current ones included.
FindingTally summary_tally(const Model *model, FindingId id);
Summary summary_now(const Model *model);
// Gives the summary of the most important finding. Without one, it says that all is well, or why it cannot say so.
Verdict summary_verdict(const Model *model);
Tone summary_tone(Severity severity);
// The totals, with the idle spells that are still going on counted in. What was never measured is NaN.
Totals summary_totals(const Model *model);
// The same for one job that has a track, with its cost.
Totals summary_job_totals(const Model *model, const JobTrack *job);
// The same for a job's record alone, which has no spells that are still going on.
Totals summary_record_totals(const JobRecord *record);
// Fills `roster` with every host of the run and its totals as of now.
void summary_roster(const Model *model, Roster *roster);
// Whether the count of chips is a fact. It is not where devices had to be taken for chips. Chip time is then only an
// upper bound, and has no cost.
bool summary_counts_chips(const Model *model);
// What chip time costs at the run's mean price, or NaN.
double summary_usd(const Model *model, double chip_s);
// Whether dollars are at the on-demand price although the TPU is Spot, and so more than it costs.
bool summary_usd_is_upper_bound(const Model *model);
// Gives "about $12", or "up to $12" for an upper bound.
ShortText summary_spell_usd(const Model *model, double usd);
// Gives "$12", or "<$12" for an upper bound, or "--" for NaN.
ShortText summary_usd_cell(const Model *model, double usd);
// Writes chip time as in "8.6 chip-hours, about $23". The cost is left out where no price is known, and where chips
// cannot be counted it says "up to 8.6 chip-hours". It ends with the cost's scope.
ShortText summary_chip_time(const Model *model, double chip_s);
// The same with a cost that the caller gives, which may be NaN.
ShortText summary_chip_cost(const Model *model, double chip_s, double usd);
double summary_duration_s(const Model *model);
// The time from a moment of the run up to the current sample.
double summary_age_s(const Model *model, int64_t at_ms);
// The generation and the device count of a host, as in "v6e x8". A host of -1 stands for all.
ShortText summary_accelerator(const Model *model, int host);
// The name of the one host that a finding is about, or NULL if it is about several or none.
const char *summary_finding_host(const Model *model, const Finding *finding);
// The latest attempt of a pod, which may have ended, or NULL.
const JobTrack *summary_attempt(const Model *model);
// Whether the hosts are only a part of their slice, so that their costs are not the whole run's.
bool summary_part_of_slice(const Model *model);
// What follows a cost that is not the whole run's: " on this worker" or " on these 2 workers". Otherwise it is "".
ShortText summary_cost_scope(const Model *model);
// Why the job with this id, or for 0 the host, has no good duty cycle, or no good MXU, in a few words.
const char *summary_duty_gap(const Host *host, int job);
const char *summary_mxu_gap(const Host *host);
// The likelier cause when no host of a pod gives a duty cycle.
const char *summary_why_no_host_answers(const Sample *sample);
// Whether none of a host's sources answered its last poll, and one at least has failed.
bool summary_host_failing(const Host *host);
