#include "advisor/profile.h"

#include "rule.h"

// Transfers are a finding when they take more than this share of busy time.
#define TRANSFERS_PCT 30
// They are no warning while they take less than this share of all working time, busy or idle.
#define TRIFLING_PCT 5
// This takes in the bins of gaps up to 1 ms, with room for a rounding error in the bin's limit.
#define SHORT_GAP_S 0.002
// A trace is short, so a shorter compilation counts than in a log.
#define LEAST_COMPILING_S 0.01

// Returns whether the rule's finding holds, and then describes it in `claim`.
typedef bool ProfileRuleFunction(const Profile *profile, Finding *claim);

static const ProfileGap *longest_gap_in(const Profile *profile, HostActivity activity) {
    for (int i = 0; i < profile->gap_count; i++)
        if (profile->gaps[i].activity == activity)
            return &profile->gaps[i];
    return NULL;
}

static void cite_op(const ProfileOp *op, const char *lead, Finding *claim) {
    TEXT_APPEND(claim->evidence, " %s %.60s, with %s of busy time", lead, op->share.name,
                units_percent(op->share.time_pct).text);
    if (*op->source)
        TEXT_APPEND(claim->evidence, ", from %.80s", op->source);
    TEXT_APPEND(claim->evidence, ".");
}

static bool recompiles(const Profile *profile) {
    double compiling_s = profile->compiling_pct / 100 * profile->span_s;
    return profile->compiling_pct > 100 * COMPILING_SHARE && compiling_s >= LEAST_COMPILING_S;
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

static bool gaps_are_mostly_short(const Profile *profile) {
    double short_s = 0;
    double all_s = 0;
    for (int i = 0; i < PROFILE_GAP_BINS; i++) {
        const ProfileBin *bin = &profile->gap_bins[i];
        all_s += bin->seconds;
        if (bin->up_to_s < SHORT_GAP_S)
            short_s += bin->seconds;
    }
    // With no gap long enough for any bin, the idle time lies in the shortest gaps of all.
    return !(all_s > 0) || short_s > all_s / 2;
}

// What fills most of the long gaps. Compiling is left out, since it has a finding of its own.
static HostActivity main_activity(const Profile *profile) {
    HostActivity most = ACTIVITY_UNKNOWN;
    for (HostActivity activity = ACTIVITY_INPUT; activity < ACTIVITY_COUNT; activity++)
        if (profile->activity_pct[activity] > profile->activity_pct[most])
            most = activity;
    return most;
}

// The signs that choose the cures. An activity that points to neither cause gets the cures of both.
static uint64_t signs_of_activity(HostActivity activity) {
    switch (activity) {
    case ACTIVITY_INPUT:
    case ACTIVITY_TO_DEVICE: return SIGN_INPUT;
    case ACTIVITY_TO_HOST:
    case ACTIVITY_DISPATCH: return SIGN_DISPATCH;
    default: return SIGN_INPUT | SIGN_DISPATCH;
    }
}

// Says what the host did while the cores waited, and signs the claim for the cures of that.
static void blame_host(const Profile *profile, Finding *claim) {
    if (gaps_are_mostly_short(profile)) {
        claim->signs |= SIGN_DISPATCH;
        TEXT_APPEND(claim->evidence, " Most of that is in gaps under 1 ms, which points to dispatch or sync.");
        return;
    }
    HostActivity activity = main_activity(profile);
    claim->signs |= signs_of_activity(activity);
    if (activity != ACTIVITY_UNKNOWN) {
        TEXT_APPEND(claim->evidence, " For %s of the long gaps the host was %s",
                    units_percent(profile->activity_pct[activity]).text, ACTIVITY_WORDS[activity]);
        const ProfileGap *gap = longest_gap_in(profile, activity);
        if (gap)
            TEXT_APPEND(claim->evidence, ", in %s", gap->host_event);
        TEXT_APPEND(claim->evidence, ".");
    } else if (profile->activity_pct[ACTIVITY_UNKNOWN] > 0) {
        TEXT_APPEND(claim->evidence, " No host event explains the long gaps. A loader in plain Python leaves none.");
    } else if (isnan(profile->compiling_pct)) {
        TEXT_APPEND(claim->evidence,
                    " Without the host's events the cause is not known: it may also be a compilation.");
    }
}

static bool lacks_op_names(const Profile *profile) {
    return isnan(profile->waiting_pct);
}

static bool judge_idle(const Profile *profile, Finding *claim) {
    double idle_pct = profile->working_idle_pct - (recompiles(profile) ? profile->compile_stall_pct : 0);
    // A file that has lost its ops' names has also lost the marks of dropped events, which look like gaps.
    if (!(idle_pct > HOST_BOUND_IDLE_PCT) || lacks_op_names(profile))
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

static const ProfileOp *longest_transfer(const Profile *profile) {
    for (int i = 0; i < profile->op_count; i++)
        if (profile->ops[i].share.transfers)
            return &profile->ops[i];
    return NULL;
}

static bool waits_on_transfers(const Profile *profile) {
    return profile->transfer_pct > TRANSFERS_PCT;
}

static bool judge_transfers(const Profile *profile, Finding *claim) {
    if (!waits_on_transfers(profile))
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
    const ProfileOp *op = longest_transfer(profile);
    if (op)
        cite_op(op, "The longest is", claim);
    double of_working_time_pct = profile->transfer_pct * (100 - profile->working_idle_pct) / 100;
    if (of_working_time_pct < TRIFLING_PCT) {
        claim->severity = SEVERITY_INFO;
        TEXT_APPEND(claim->evidence, " It matters little until the cores are busier.");
    }
    return true;
}

// Turns a rate over the whole span into the rate in busy time alone.
static double while_busy(const Profile *profile, double rate) {
    return rate * 100 / profile->busy_pct;
}

static bool is_memory_bound(const Profile *profile) {
    double hbm_pct = while_busy(profile, profile->hbm_pct);
    // A share above 100% shows that the trace's counts of bytes are wrong.
    bool uses_most_bandwidth = hbm_pct > MEMORY_BOUND_BANDWIDTH_PCT && hbm_pct <= 100;
    bool computes_much = while_busy(profile, profile->peak_pct) >= MEMORY_BOUND_MXU_PCT;
    return profile->bound == BOUND_MEMORY && uses_most_bandwidth && !computes_much;
}

static bool judge_memory(const Profile *profile, Finding *claim) {
    if (!is_memory_bound(profile))
        return false;
    double hbm_pct = while_busy(profile, profile->hbm_pct);
    double peak_pct = while_busy(profile, profile->peak_pct);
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
    double busy_pct = 100 - profile->working_idle_pct;
    double peak_pct = while_busy(profile, profile->peak_pct);
    // Kernels that report no FLOPs may have run at the peak.
    bool is_busy_but_slow = busy_pct >= BUSY_PCT && peak_pct + profile->flops_unknown_pct < LOW_MXU_PCT;
    bool other_rule_says_why = waits_on_transfers(profile) || is_memory_bound(profile);
    if (!is_busy_but_slow || other_rule_says_why)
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

static void write_verdict_without_findings(Profile *profile) {
    TEXT_SET(profile->verdict, "No finding");
    if (!isnan(profile->busy_pct))
        TEXT_APPEND(profile->verdict, ": busy %s", profile_percent(profile->busy_pct).text);
    if (!isnan(profile->peak_pct))
        TEXT_APPEND(profile->verdict, ", at %s of the peak", units_percent(profile->peak_pct).text);
    else
        TEXT_APPEND(profile->verdict, ", but how well the cores were used cannot be told");
    const ProfileShare *longest = &profile->ops[0].share;
    TEXT_APPEND(profile->verdict, ". The longest op is %.60s, with %s of busy time", longest->name,
                units_percent(longest->time_pct).text);
}

// Gives a claim its devices and its advice, and adds it to the profile's findings.
static void add_finding(Profile *profile, Finding *claim) {
    // Device numbers mean nothing across several hosts.
    if (profile->host_count == 1)
        for (int d = 0; d < profile->device_count; d++)
            device_set_add(&claim->devices, profile->devices[d].index);
    Job job = {.kind = profile->serving ? JOB_SERVING : JOB_UNKNOWN};
    TEXT_SET(job.framework, profile->framework);
    remedies_prescribe_on(&job, profile->accelerator, claim);
    *APPEND(profile->findings, profile->finding_count) = *claim;
}

void advisor_judge_profile(Profile *profile, FindingSet ignored) {
    profile->finding_count = 0;
    if (!profile->device_count) {
        TEXT_SET(profile->verdict, "No TPU ops, so nothing to judge");
        return;
    }
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        Finding claim = {.id = RULES[i].id,
                         .severity = RULES[i].severity,
                         .confirmed = true,
                         .holding = true,
                         .signs = SIGN_PROFILED};
        if (!finding_set_has(ignored, claim.id) && RULES[i].judge(profile, &claim))
            add_finding(profile, &claim);
    }
    if (profile->finding_count)
        TEXT_SET(profile->verdict, profile->findings[0].summary);
    else if (lacks_op_names(profile))
        TEXT_SET(profile->verdict, "Too little could be read to judge: the ops' names are missing");
    else
        write_verdict_without_findings(profile);
}
