#include "advisor/profile.h"

#include "rule.h"

#define TRANSFERS_PCT 30
// Of all working time.
#define TRIFLING_PCT 5
// A trace is short, so a compilation counts from less than in a log.
#define LEAST_COMPILING_S 0.01

typedef bool ProfileRuleFunction(const Profile *profile, Finding *claim);

static const ProfileGap *longest_gap_in(const Profile *profile, HostActivity activity) {
    for (int i = 0; i < profile->gap_count; i++)
        if (profile->gaps[i].activity == activity)
            return &profile->gaps[i];
    return NULL;
}

static void cite_op(const ProfileOp *op, const char *lead, Finding *claim) {
    TEXT_APPEND(claim->evidence, " %s %.60s, with %s of busy time%s%.80s.", lead, op->share.name,
                units_percent(op->share.time_pct).text, *op->source ? ", from " : "", op->source);
}

static bool recompiles(const Profile *profile) {
    return profile->compiling_pct > 100 * COMPILING_SHARE &&
           profile->compiling_pct / 100 * profile->span_s >= LEAST_COMPILING_S;
}

static bool judge_compiling(const Profile *profile, Finding *claim) {
    if (!recompiles(profile))
        return false;
    const ProfileGap *gap = longest_gap_in(profile, ACTIVITY_COMPILE);
    finding_add_value(claim, "compiling_pct", profile->compiling_pct);
    finding_add_value(claim, "idle_pct", profile->working_idle_pct);
    TEXT_FORMAT(claim->summary, "It stops to compile: %s of the time", units_percent(profile->compiling_pct).text);
    TEXT_FORMAT(claim->evidence, "The cores were idle %s of the time after their work had begun.",
                units_percent(profile->working_idle_pct).text);
    if (gap)
        TEXT_APPEND(claim->evidence, " For a gap of %s the host was in %s%s%s.", profile_time(gap->seconds).text,
                    gap->host_event, *gap->host_function ? ", for the function " : "", gap->host_function);
    TEXT_APPEND(claim->evidence, " If the trace covers the job's first steps, this is warm-up: capture later.");
    return true;
}

static double idle_in_short_gaps_pct(const Profile *profile) {
    double short_s = 0, all_s = 0;
    for (int i = 0; i < PROFILE_GAP_BINS; i++) {
        all_s += profile->gap_bins[i].seconds;
        short_s += profile->gap_bins[i].up_to_s < 0.002 ? profile->gap_bins[i].seconds : 0;
    }
    return all_s > 0 ? 100 * short_s / all_s : 100;
}

static void blame_host(const Profile *profile, Finding *claim) {
    HostActivity most = ACTIVITY_UNKNOWN;
    for (HostActivity activity = ACTIVITY_INPUT; activity < ACTIVITY_COUNT; activity++)
        most = profile->activity_pct[activity] > profile->activity_pct[most] ? activity : most;
    const ProfileGap *gap = longest_gap_in(profile, most);
    claim->signs |= SIGN_INPUT | SIGN_DISPATCH;
    if (idle_in_short_gaps_pct(profile) > 50) {
        claim->signs = SIGN_PROFILED | SIGN_DISPATCH;
        TEXT_APPEND(claim->evidence, " Most of that is in gaps under 1 ms, which points to dispatch or sync.");
    } else if (most) {
        if (most != ACTIVITY_OTHER)
            claim->signs &=
                most == ACTIVITY_INPUT || most == ACTIVITY_TO_DEVICE ? ~(uint64_t)SIGN_DISPATCH : ~(uint64_t)SIGN_INPUT;
        TEXT_APPEND(claim->evidence, " For %s of the long gaps the host was %s%s%s.",
                    units_percent(profile->activity_pct[most]).text, ACTIVITY_WORDS[most], gap ? ", in " : "",
                    gap ? gap->host_event : "");
    } else if (profile->activity_pct[ACTIVITY_UNKNOWN] > 0) {
        TEXT_APPEND(claim->evidence, " No host event explains the long gaps. A loader in plain Python leaves none.");
    } else if (isnan(profile->compiling_pct)) {
        TEXT_APPEND(claim->evidence,
                    " Without the host's events the cause is not known: it may also be a compilation.");
    }
}

static bool judge_idle(const Profile *profile, Finding *claim) {
    double idle_pct = profile->working_idle_pct - (recompiles(profile) ? profile->compile_stall_pct : 0);
    // A file that has lost its ops' names has also lost the marks of dropped events, which look like gaps.
    if (!(idle_pct > HOST_BOUND_IDLE_PCT) || isnan(profile->waiting_pct))
        return false;
    finding_add_value(claim, "idle_pct", idle_pct);
    TEXT_FORMAT(claim->summary, "Waiting on the host: idle %s while working", units_percent(idle_pct).text);
    TEXT_FORMAT(claim->evidence, "The cores had no op to run for %s of the time%s; well-fed ones idle under 10%%.",
                units_percent(idle_pct).text, recompiles(profile) ? ", besides compilation" : "");
    blame_host(profile, claim);
    return true;
}

// Says which kind of transfer takes most time, and signs the claim for that kind's cures.
static void blame_transfers(const Profile *profile, double copy_pct, Finding *claim) {
    const struct {
        double pct;
        const char *words;
        uint64_t sign;
    } kinds[] = {{copy_pct, "copies", 0},
                 {profile->feed_pct, "the host's feeds", SIGN_INPUT},
                 {profile->send_pct, "sends and receives", SIGN_SENDS},
                 {profile->collective_pct, "collectives", SIGN_COLLECTIVES}};
    int most = 0;
    for (int i = 1; i < COUNT_OF(kinds); i++)
        if (kinds[i].pct > kinds[most].pct)
            most = i;
    claim->signs |= kinds[most].sign;
    TEXT_FORMAT(claim->summary, "Busy but waiting: %s of busy time goes to transfers, mostly %s",
                units_percent(profile->transfer_pct).text, kinds[most].words);
}

static bool judge_transfers(const Profile *profile, Finding *claim) {
    if (!(profile->transfer_pct > TRANSFERS_PCT))
        return false;
    double copy_pct = fmax(profile->transfer_pct - profile->collective_pct - profile->feed_pct - profile->send_pct, 0);
    blame_transfers(profile, copy_pct, claim);
    finding_add_value(claim, "transfer_pct", profile->transfer_pct);
    finding_add_value(claim, "waiting_pct", profile->waiting_pct);
    finding_add_value(claim, "collective_pct", profile->collective_pct);
    TEXT_FORMAT(claim->evidence, "Of busy time, %s waits for copies, %s is in collectives and %s in feeds",
                units_percent(copy_pct).text, units_percent(profile->collective_pct).text,
                units_percent(profile->feed_pct).text);
    if (profile->send_pct > 0)
        TEXT_APPEND(claim->evidence, ", with %s in sends and receives, to another slice or to the host",
                    units_percent(profile->send_pct).text);
    TEXT_APPEND(claim->evidence, ". A duty cycle may count these as work.");
    const ProfileOp *op = profile->ops;
    while (op < profile->ops + profile->op_count && !op->share.transfers)
        op++;
    if (op < profile->ops + profile->op_count)
        cite_op(op, "The longest is", claim);
    if (profile->transfer_pct * (100 - profile->working_idle_pct) / 100 < TRIFLING_PCT) {
        claim->severity = SEVERITY_INFO;
        TEXT_APPEND(claim->evidence, " It matters little until the cores are busier.");
    }
    return true;
}

// A rate over the whole span, as it is in busy time alone.
static double while_busy(const Profile *profile, double pct) {
    return pct * 100 / profile->busy_pct;
}

static bool judge_memory(const Profile *profile, Finding *claim) {
    double hbm_pct = while_busy(profile, profile->hbm_pct), peak_pct = while_busy(profile, profile->peak_pct);
    if (profile->bound != BOUND_MEMORY || !(hbm_pct > MEMORY_BOUND_BANDWIDTH_PCT && hbm_pct <= 100) ||
        peak_pct >= MEMORY_BOUND_MXU_PCT)
        return false;
    finding_add_value(claim, "hbm_bandwidth_pct", hbm_pct);
    finding_add_value(claim, "peak_pct", peak_pct);
    TEXT_FORMAT(claim->summary, "Bound by memory: HBM bandwidth %s, FLOPs %s of the peak", units_percent(hbm_pct).text,
                units_percent(peak_pct).text);
    TEXT_FORMAT(claim->evidence, "While busy, the ops moved %.0f GB/s to and from HBM and did %.3g TFLOP/s.",
                while_busy(profile, profile->hbm_gb_per_s), while_busy(profile, profile->tflops));
    cite_op(profile->ops, "The longest op is", claim);
    return true;
}

static bool judge_mxu(const Profile *profile, Finding *claim) {
    double busy_pct = 100 - profile->working_idle_pct, peak_pct = while_busy(profile, profile->peak_pct);
    // Kernels that report no FLOPs may have run at the peak. The other two say why it is low.
    if (!(busy_pct >= BUSY_PCT && peak_pct + profile->flops_unknown_pct < LOW_MXU_PCT) ||
        judge_transfers(profile, &(Finding){0}) || judge_memory(profile, &(Finding){0}))
        return false;
    finding_add_value(claim, "peak_pct", peak_pct);
    finding_add_value(claim, "duty_pct", busy_pct);
    finding_add_value(claim, "padding_pct", profile->padding_pct);
    TEXT_FORMAT(claim->summary, "Busy %s but FLOPs %s of the peak: common, and room to go faster",
                units_percent(busy_pct).text, units_percent(peak_pct).text);
    TEXT_FORMAT(claim->evidence, "While busy, the ops did %.3g TFLOP/s of %.0f.", while_busy(profile, profile->tflops),
                profile->peak_tflops);
    if (profile->padding_pct >= 1)
        TEXT_APPEND(claim->evidence, " Padding is %s of the bytes that they put out.",
                    units_percent(profile->padding_pct).text);
    cite_op(profile->ops, "The longest op is", claim);
    return true;
}

static const struct {
    FindingId id;
    Severity severity;
    ProfileRuleFunction *judge;
} RULES[] = {
    {FINDING_RECOMPILING, SEVERITY_WARNING, judge_compiling},
    {FINDING_HOST_BOUND, SEVERITY_WARNING, judge_idle},
    {FINDING_WAITING_ON_TRANSFERS, SEVERITY_WARNING, judge_transfers},
    {FINDING_MEMORY_BOUND, SEVERITY_INFO, judge_memory},
    {FINDING_LOW_MXU, SEVERITY_INFO, judge_mxu},
};

static void sum_up(Profile *profile) {
    if (!profile->device_count) {
        TEXT_SET(profile->verdict, "No TPU ops, so nothing to judge");
    } else if (profile->finding_count) {
        TEXT_SET(profile->verdict, profile->findings->summary);
    } else if (isnan(profile->waiting_pct)) {
        TEXT_SET(profile->verdict, "Too little could be read to judge: the ops' names are missing");
    } else {
        TEXT_SET(profile->verdict, "No finding");
        if (!isnan(profile->busy_pct))
            TEXT_APPEND(profile->verdict, ": busy %s", profile_percent(profile->busy_pct).text);
        if (!isnan(profile->peak_pct))
            TEXT_APPEND(profile->verdict, ", at %s of the peak", units_percent(profile->peak_pct).text);
        else
            TEXT_APPEND(profile->verdict, ", but how well the cores were used cannot be told");
        TEXT_APPEND(profile->verdict, ". The longest op is %.60s, with %s of busy time", profile->ops->share.name,
                    units_percent(profile->ops->share.time_pct).text);
    }
}

void advisor_judge_profile(Profile *profile, FindingSet ignored) {
    Job job = {.kind = profile->serving ? JOB_SERVING : JOB_UNKNOWN};
    TEXT_SET(job.framework, profile->framework);
    profile->finding_count = 0;
    for (int i = 0; profile->device_count && i < COUNT_OF(RULES); i++) {
        Finding claim = {.id = RULES[i].id,
                         .severity = RULES[i].severity,
                         .confirmed = true,
                         .holding = true,
                         .signs = SIGN_PROFILED};
        if (finding_set_has(ignored, claim.id) || !RULES[i].judge(profile, &claim))
            continue;
        for (int d = 0; profile->host_count == 1 && d < profile->device_count; d++)
            device_set_add(&claim.devices, profile->devices[d].index);
        remedies_prescribe_on(&job, profile->accelerator, &claim);
        *APPEND(profile->findings, profile->finding_count) = claim;
    }
    sum_up(profile);
}
