#include "figures.h"

#include "core_figures.h"
#include "shares.h"

// With more of the busy time in ops that report no FLOPs, the rates are withheld. From the second share on, a note
// warns.
#define MOST_UNKNOWN_PCT 50
#define NOTABLE_UNKNOWN_PCT 5

static bool names_are_lost(const OpTotals *work) {
    return work->unnamed_ps > work->ps / 2;
}

// Gives the reason why the trace supports no TFLOP/s, or NULL if it does.
static const char *why_no_flops(const TraceTally *tally, const OpTotals *work) {
    if (names_are_lost(work))
        return "The ops' names and costs are missing from the file.";
    if (tally->profile->flops_unknown_pct > MOST_UNKNOWN_PCT)
        return "Most of the time is in custom calls, such as Pallas kernels, that report no FLOPs.";
    if (!tally->any_costs)
        return "The trace gives no FLOPs or bytes for any op.";
    if (work->impossible_flops > work->flops / 10)
        return "Custom calls claim more FLOPs than the chip can do, so their estimates are wrong.";
    return tally->profile->withheld[WITHHELD_BUSY];
}

static const char *why_no_bound(const Profile *profile, const OpTotals *work) {
    if (profile->withheld[WITHHELD_PEAK])
        return profile->withheld[WITHHELD_PEAK];
    if (!shares_know_memories(work))
        return "The trace does not say which memory its ops use. The .xplane.pb file of the same run may.";
    return "The trace lacks the ops' FLOPs and bytes, or the peak of HBM.";
}

// Gives the reason why the trace supports no share of the peak, or NULL if it does.
static const char *why_no_peak(const Profile *profile) {
    if (profile->withheld[WITHHELD_TFLOPS])
        return profile->withheld[WITHHELD_TFLOPS];
    if (isnan(profile->peak_tflops))
        return "The trace does not name its chip. Give it with --accelerator.";
    if (profile->peak_pct > 100)
        return "The FLOPs exceed the chip's peak in bfloat16: they are 8-bit, or it is another chip.";
    return NULL;
}

static void add_flops(const TraceTally *tally, const OpTotals *work) {
    Profile *profile = tally->profile;
    profile->flops_unknown_pct = names_are_lost(work) ? NAN : 100 * work->unknown_ps / work->ps;
    profile->withheld[WITHHELD_TFLOPS] = why_no_flops(tally, work);
    if (profile->withheld[WITHHELD_TFLOPS]) {
        profile->tflops = NAN;
        for (int i = 0; i < profile->device_count; i++)
            profile->devices[i].tflops = NAN;
    } else if (profile->flops_unknown_pct >= NOTABLE_UNKNOWN_PCT) {
        notes_add(&profile->notes,
                  "%.0f%% of busy time is in custom calls that report no FLOPs, so the true TFLOP/s is higher.",
                  profile->flops_unknown_pct);
    }
}

static void add_peak_and_bound(const TraceTally *tally, const OpTotals *work) {
    Profile *profile = tally->profile;
    profile->peak_tflops = tally->peak_tflops > 0 ? tally->peak_tflops : NAN;
    profile->peak_pct = 100 * profile->tflops / profile->peak_tflops;
    profile->withheld[WITHHELD_PEAK] = why_no_peak(profile);
    if (profile->withheld[WITHHELD_PEAK])
        profile->peak_pct = NAN;
    else
        profile->bound = shares_bound(tally, work);
    if (profile->bound == BOUND_UNKNOWN)
        profile->withheld[WITHHELD_BOUND] = why_no_bound(profile, work);
}

static void add_bandwidth(const TraceTally *tally, const OpTotals *work) {
    Profile *profile = tally->profile;
    double bytes_per_s = work->flows[FLOW_HBM] / tally->core_count / (profile->span_s - profile->dropped_s);
    double peak_bytes_per_s = tally->peak_flows[FLOW_HBM];
    bool is_known = bytes_per_s > 0 && !profile->withheld[WITHHELD_TFLOPS] && shares_know_memories(work);
    profile->hbm_gb_per_s = is_known ? bytes_per_s / 1e9 : NAN;
    profile->hbm_pct = is_known && bytes_per_s <= peak_bytes_per_s ? 100 * bytes_per_s / peak_bytes_per_s : NAN;
}

// An op's name tells whether it is a transfer, so without the names these shares are not known.
static void add_transfers(Profile *profile, const OpTotals *work) {
    double pct_per_ps = names_are_lost(work) ? NAN : 100 / work->ps;
    profile->waiting_pct = pct_per_ps * work->waiting_ps;
    profile->transfer_pct = pct_per_ps * work->moving_ps;
    profile->collective_pct = pct_per_ps * work->collective_ps;
    profile->feed_pct = pct_per_ps * work->feeding_ps;
    profile->send_pct = pct_per_ps * work->sending_ps;
    if (names_are_lost(work))
        for (int i = 0; i < profile->device_count; i++)
            profile->devices[i].waiting_pct = NAN;
}

static void add_padding_and_sources(Profile *profile, const OpTotals *work) {
    profile->padding_pct = 100 * (1 - work->output_bytes / work->padded_bytes);
    if (isnan(profile->padding_pct))
        profile->withheld[WITHHELD_PADDING] = "The trace has no layouts of the ops' results.";
    profile->sourced_pct = 100 * work->sourced_ps / work->ps;
    if (!profile->source_count)
        profile->withheld[WITHHELD_SOURCES] = text_equal(profile->framework, "PyTorch/XLA")
                                                  ? "PyTorch/XLA records source lines only with XLA_HLO_DEBUG=1."
                                                  : "The trace has no source lines.";
}

static void mark_all_unknown(Profile *profile) {
    double *figures[] = {
        &profile->timeline_s,
        &profile->span_s,
        &profile->busy_s,
        &profile->busy_pct,
        &profile->waiting_pct,
        &profile->longest_gap_s,
        &profile->dropped_s,
        &profile->step_s,
        &profile->wall_step_s,
        &profile->steps,
        &profile->tflops,
        &profile->peak_tflops,
        &profile->peak_pct,
        &profile->flops_unknown_pct,
        &profile->hbm_gb_per_s,
        &profile->hbm_pct,
        &profile->padding_pct,
        &profile->sourced_pct,
        &profile->working_idle_pct,
        &profile->compiling_pct,
        &profile->compile_stall_pct,
        &profile->transfer_pct,
        &profile->collective_pct,
        &profile->feed_pct,
        &profile->send_pct,
    };
    for (int i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = NAN;
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        profile->activity_pct[activity] = NAN;
}

static const char *why_no_ops(const TraceTally *tally) {
    if (tally->profile->partial)
        return "No TPU ops are in the part that could be read.";
    if (tally->any_gpu)
        return "The trace is of a GPU, and has no TPU ops.";
    if (tally->any_tpu)
        return "The TPU ran no ops during the trace: the job was compiling, loading, waiting or on the CPU. An event "
               "longer than the trace is missing from it, so try a longer one.";
    return "The trace has no TPU in it. Either the job ran on the CPU, which jax.devices() would show, or the TPU ran "
           "nothing meanwhile, or device tracing was off.";
}

// Takes the peaks that the trace lacks from the table of generations. The chip that the trace names, if any, counts
// before the one that the user gave.
static void complete_peaks(TraceTally *tally, const Generation *given) {
    Profile *profile = tally->profile;
    const Generation *generation = *profile->accelerator ? generation_by_name(profile->accelerator) : given;
    if (!generation)
        return;
    TEXT_SET(profile->accelerator, generation->name);
    if (!(tally->peak_tflops > 0))
        tally->peak_tflops = generation->peak_tflops / generation->devices_per_chip;
    if (!(tally->peak_flows[FLOW_HBM] > 0))
        tally->peak_flows[FLOW_HBM] = 1e9 * generation->hbm_gb_per_s / generation->devices_per_chip;
}

void figures_fill(TraceTally *tally, const Generation *generation) {
    Profile *profile = tally->profile;
    profile->host_count = tally->host_count;
    // The first bin of gaps ends at 10 µs, and each reaches ten times as far as the one before.
    for (int bin = 0; bin < PROFILE_GAP_BINS; bin++)
        profile->gap_bins[bin].up_to_s = bin < PROFILE_GAP_BINS - 1 ? pow(10, bin) / 1e5 : INFINITY;
    if (tally->misplaced) {
        profile->partial = true;
        notes_add(&profile->notes, "%lld events were left out, as their times are out of range.",
                  (long long)tally->misplaced);
    }
    if (!tally->core_count) {
        mark_all_unknown(profile);
        notes_add(&profile->notes, "%s", why_no_ops(tally));
        return;
    }
    complete_peaks(tally, generation);
    core_figures_fill(tally);
    OpTotals work = shares_list(tally);
    add_transfers(profile, &work);
    add_padding_and_sources(profile, &work);
    add_flops(tally, &work);
    add_peak_and_bound(tally, &work);
    add_bandwidth(tally, &work);
    if (tally->any_sparse_core)
        notes_add(&profile->notes, "The figures are the TensorCores'. What ran on the SparseCores is left out.");
}
