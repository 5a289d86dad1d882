// How well is busy time used? These look at whole jobs, because the agent's pairing with devices is a guess.
#include "rule.h"

#define LATE_STEP_S 20

typedef struct {
    double duty, mxu, bandwidth;
} MinuteMeans;

// A hung job computes little too, and no tuning cures that. So these findings begin only while steps arrive.
static bool may_be_hung(const RuleInput *input) {
    const JobRecord *record = &input->job->record;
    const Value *figures = record->job.figures;
    if (input->raised || record->job.kind == JOB_SERVING)
        return record->silence.overdue_s > 0;
    double usual_s = silence_usual_gap_s(&record->silence, figures);
    return value_or_nan(figures[JOB_LOG_AGE]) > fmax(2 * usual_s, LATE_STEP_S);
}

// Whether the last minute kept to the bounds. MXU is sampled for microseconds, so two windows may stray.
// Once raised, a finding also outlasts a short stop.
static Judgement judge_minute(const RuleInput *input, MinuteMeans bounds, MinuteMeans *minute) {
    if (may_be_hung(input))
        return CLEAR;
    Mean duty = {0}, mxu = {0}, bandwidth = {0};
    int strays = 0, stopped = 0;
    for (int back = 1; back <= MINUTE_WINDOWS; back++) {
        JobWindow window = *evidence_window(input, back);
        if (!(window.duty >= bounds.duty)) {
            if (!input->raised || back == 1 || ++stopped > MINUTE_WINDOWS / 3)
                return ABSTAIN;
            continue;
        }
        strays += window.mxu >= bounds.mxu || window.bandwidth <= bounds.bandwidth;
        if (strays > 2)
            return CLEAR;
        mean_add_known(&duty, window.duty);
        mean_add_known(&mxu, window.mxu);
        mean_add_known(&bandwidth, window.bandwidth);
    }
    // A pod's agents are asked once a minute.
    if (mxu.seconds < (input->model->now.scope == SCOPE_POD ? 2 : MINUTE_WINDOWS - 3 - stopped))
        return ABSTAIN;
    *minute = (MinuteMeans){mean_of(duty), mean_of(mxu), mean_of(bandwidth)};
    return minute->mxu < bounds.mxu && (isnan(bounds.bandwidth) || minute->bandwidth > bounds.bandwidth) ? HOLDS
                                                                                                         : CLEAR;
}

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

static const char *reference_figures(const RuleInput *input) {
    static const char *const references[][2] = {
        {"v4", REFERENCE("on v4 53 to 59%")},
        {"v5e", REFERENCE("on v5e 46 to 67%")},
        {"v5p", REFERENCE("on v5p 52 to 71%")},
        {"v6e", REFERENCE("on v6e 35 to 50%")},
    };
    const Generation *generation = NULL;
    for (Core core = model_cores(input->job); !generation && model_next_core(input->model, input->job, &core);)
        generation = generation_by_name(core.host->accelerator);
    for (int i = 0; generation && i < COUNT_OF(references); i++)
        if (text_equal(references[i][0], generation->name))
            return references[i][1];
    return REFERENCE("on v4 to v6e 35 to 71%");
}

Judgement judge_low_mxu(const RuleInput *input, Finding *claim) {
    double slack = input->raised ? 3 : 0;
    MinuteMeans minute;
    Judgement judgement = judge_minute(input, (MinuteMeans){BUSY_PCT - slack, LOW_MXU_PCT + slack, NAN}, &minute);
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
    double slack = input->raised ? 3 : 0;
    MinuteMeans minute, bounds = {WORK_PCT, MEMORY_BOUND_MXU_PCT + slack, MEMORY_BOUND_BANDWIDTH_PCT - slack};
    Judgement judgement = judge_minute(input, bounds, &minute);
    if (judgement != HOLDS)
        return judgement;
    claim_minute(input, minute, claim);
    finding_add_value(claim, "hbm_bandwidth_pct", minute.bandwidth);
    TEXT_APPEND(claim->evidence, " and HBM bandwidth at %.0f%%.", minute.bandwidth);
    TEXT_FORMAT(claim->summary, "Likely bound by memory: HBM bandwidth %.0f%%, MXU %.0f%%", minute.bandwidth,
                minute.mxu);
    return HOLDS;
}
