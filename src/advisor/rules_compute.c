// Rules about how well busy time is used. They look at whole jobs, because it is only a guess which device each of the
// agent's readings belongs to.
#include "rule.h"

// A step is late after twice the usual gap, but never sooner than this.
#define LATE_STEP_S 20
// MXU is sampled for only microseconds, so this many windows of a minute may be outside the limits.
#define MOST_STRAY_WINDOWS 2
// This many working windows of a minute may lack a reading of MXU.
#define MOST_WINDOWS_WITHOUT_MXU 3
// A pod's agents are asked only once a minute, so there this many windows with MXU will do.
#define LEAST_POD_WINDOWS 2
// A raised finding holds until its figures are this many points past the limits.
#define RAISED_SLACK_PCT 3

// What a minute must keep to for a finding to hold.
typedef struct {
    double least_duty, most_mxu;
    double least_bandwidth; // or NaN where bandwidth does not matter
} MinuteLimits;

typedef struct {
    double duty, mxu, bandwidth;
} MinuteMeans;

// A hung job computes little too, and no tuning cures that. So these findings begin only while steps arrive.
static bool may_be_hung(const RuleInput *input) {
    const JobRecord *record = &input->job->record;
    const Value *figures = record->job.figures;
    if (input->raised || record->job.kind == JOB_SERVING)
        return silence_is_overdue(&record->silence);
    double usual_s = silence_usual_gap_s(&record->silence, figures);
    return value_or_nan(figures[JOB_LOG_AGE]) > fmax(2 * usual_s, LATE_STEP_S);
}

// Judges the last minute by the limits. If it kept to them, `minute` gets the means of its working windows.
static Judgement judge_minute(const RuleInput *input, MinuteLimits limits, MinuteMeans *minute) {
    if (may_be_hung(input))
        return CLEAR;
    Mean duty = {0}, mxu = {0}, bandwidth = {0};
    int strays = 0;
    int stopped = 0;
    for (int back = 1; back <= MINUTE_WINDOWS; back++) {
        const JobWindow *window = evidence_window(input, back);
        if (!(window->duty >= limits.least_duty)) {
            stopped++;
            // A raised finding outlasts a short stop, once that is over.
            bool is_tolerated = input->raised && back > 1 && stopped <= MINUTE_WINDOWS / 3;
            if (!is_tolerated)
                return ABSTAIN;
            continue;
        }
        if (window->mxu >= limits.most_mxu || window->bandwidth <= limits.least_bandwidth)
            strays++;
        if (strays > MOST_STRAY_WINDOWS)
            return CLEAR;
        mean_add_known(&duty, window->duty);
        mean_add_known(&mxu, window->mxu);
        mean_add_known(&bandwidth, window->bandwidth);
    }
    bool is_pod = input->model->now.scope == SCOPE_POD;
    int needed_windows = is_pod ? LEAST_POD_WINDOWS : MINUTE_WINDOWS - stopped - MOST_WINDOWS_WITHOUT_MXU;
    // Each window was counted as one second.
    if (mxu.seconds < needed_windows)
        return ABSTAIN;
    *minute = (MinuteMeans){.duty = mean_of(duty), .mxu = mean_of(mxu), .bandwidth = mean_of(bandwidth)};
    bool bandwidth_fits = isnan(limits.least_bandwidth) || minute->bandwidth > limits.least_bandwidth;
    return minute->mxu < limits.most_mxu && bandwidth_fits ? HOLDS : CLEAR;
}

// Writes what both findings say. The caller ends the sentence of evidence.
static void claim_minute(const RuleInput *input, MinuteMeans minute, Finding *claim) {
    evidence_add_working(input, claim);
    claim->since_ms = input->model->now.at_ms - MINUTE_MS;
    finding_add_value(claim, "mxu_pct", minute.mxu);
    finding_add_value(claim, "duty_pct", minute.duty);
    TEXT_FORMAT(claim->evidence,
                "Over the last minute the working cores were busy %.0f%% of the time, with MXU at %.0f%%", minute.duty,
                minute.mxu);
}

#define REFERENCE(tuned)                                                                                               \
    "This is common: Google's own v6e example reads 14 to 15% at 100% busy, a small untuned model on v5p reaches 29% " \
    "MFU, and tuned models " tuned " MFU. MFU is a guide to this figure, not the same thing."

static const Generation *generation_of_job(const RuleInput *input) {
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);) {
        const Generation *generation = generation_by_name(core.host->accelerator);
        if (generation)
            return generation;
    }
    return NULL;
}

// Says what other jobs reach on the same chips, so that the user can tell how low the figure really is.
static const char *reference_figures(const RuleInput *input) {
    static const struct {
        const char *generation, *text;
    } REFERENCES[] = {
        {"v4", REFERENCE("on v4 53 to 59%")},
        {"v5e", REFERENCE("on v5e 46 to 67%")},
        {"v5p", REFERENCE("on v5p 52 to 71%")},
        {"v6e", REFERENCE("on v6e 35 to 50%")},
    };
    const Generation *generation = generation_of_job(input);
    const char *name = generation ? generation->name : "";
    for (int i = 0; i < COUNT_OF(REFERENCES); i++)
        if (text_equal(REFERENCES[i].generation, name))
            return REFERENCES[i].text;
    return REFERENCE("on v4 to v6e 35 to 71%");
}

Judgement judge_low_mxu(const RuleInput *input, Finding *claim) {
    double slack = input->raised ? RAISED_SLACK_PCT : 0;
    MinuteLimits limits = {.least_duty = BUSY_PCT - slack, .most_mxu = LOW_MXU_PCT + slack, .least_bandwidth = NAN};
    MinuteMeans minute;
    Judgement judgement = judge_minute(input, limits, &minute);
    if (judgement != HOLDS)
        return judgement;
    claim_minute(input, minute, claim);
    TEXT_APPEND(claim->evidence, ".");
    TEXT_FORMAT(claim->summary, "Busy %.0f%% but MXU %.0f%%: common, and likely room to go faster", minute.duty,
                minute.mxu);
    claim->background = input->job->record.job.kind == JOB_SERVING ? NULL : reference_figures(input);
    return HOLDS;
}

Judgement judge_memory_bound(const RuleInput *input, Finding *claim) {
    double slack = input->raised ? RAISED_SLACK_PCT : 0;
    MinuteLimits limits = {.least_duty = WORK_PCT,
                           .most_mxu = MEMORY_BOUND_MXU_PCT + slack,
                           .least_bandwidth = MEMORY_BOUND_BANDWIDTH_PCT - slack};
    MinuteMeans minute;
    Judgement judgement = judge_minute(input, limits, &minute);
    if (judgement != HOLDS)
        return judgement;
    claim_minute(input, minute, claim);
    finding_add_value(claim, "hbm_bandwidth_pct", minute.bandwidth);
    TEXT_APPEND(claim->evidence, " and HBM bandwidth at %.0f%%.", minute.bandwidth);
    TEXT_FORMAT(claim->summary, "Likely bound by memory: HBM bandwidth %.0f%%, MXU %.0f%%", minute.bandwidth,
                minute.mxu);
    return HOLDS;
}
