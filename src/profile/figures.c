#include "figures.h"

#include "shares.h"

#include <stdlib.h>
#include <string.h>

#define MOST_UNKNOWN_PCT 50

static double known_ps(const CoreOps *core) {
    return (double)(core->span.end - core->span.start - core->unknown_ps);
}

// Spreads an amount evenly over a stretch of slots, which is given in slots.
static void spread(ProfileSlot *slots, size_t offset, double from, double to, double share) {
    for (int i = MAX((int)from, 0); i < PROFILE_SLOTS && i < to; i++) {
        float *value = (float *)((char *)&slots[i] + offset);
        *value = (float)fmin(*value + share * (fmin(to, i + 1) - fmax(from, i)), 1);
    }
}

static void fill_slots(const CoreOps *core, Interval timeline, ProfileSlot *slots) {
    double scale = PROFILE_SLOTS / (double)(timeline.end - timeline.start);
    int64_t width = INT64_C(1) << core->slot_shift, from = core->span.start;
    for (int i = 0; i < CORE_SLOTS && from < core->span.end; i++, from += width) {
        int64_t length = MIN(width, core->span.end - from);
        double left = scale * (double)(from - timeline.start), right = left + scale * (double)length;
        spread(slots, offsetof(ProfileSlot, busy), left, right, (double)core->slots[i].busy_ps / (double)length);
        spread(slots, offsetof(ProfileSlot, waiting), left, right, (double)core->slots[i].waiting_ps / (double)length);
    }
    for (int i = 0; i < core->drop_count; i++)
        spread(slots, offsetof(ProfileSlot, unknown), scale * (double)(core->drops[i].start - timeline.start),
               scale * (double)(core->drops[i].end - timeline.start), 1);
}

static void fill_device(const TraceTally *tally, const CoreOps *core, Interval timeline, ProfileDevice *device) {
    *device = (ProfileDevice){.index = core->index,
                              .start_s = (double)(core->span.start - timeline.start) / SECOND_PS,
                              .span_s = (double)(core->span.end - core->span.start) / SECOND_PS,
                              .busy_pct = core->drops_unplaced ? NAN : 100 * (double)core->busy_ps / known_ps(core),
                              .waiting_pct = 100 * (double)core->waiting_ps / (double)core->busy_ps,
                              .longest_gap_s = core->drops_unplaced ? NAN : core->longest[0].seconds,
                              .step_s = core->step_s,
                              .tflops = core->flops / known_ps(core)};
    if (tally->host_count > 1)
        TEXT_SET(device->host, texts_get(&tally->texts, tally->hosts[core->host]));
    fill_slots(core, timeline, device->slots);
}

static int longest_first(const void *a, const void *b) {
    const ProfileGap *left = a, *right = b;
    if (left->seconds != right->seconds)
        return left->seconds > right->seconds ? -1 : 1;
    return left->device != right->device ? left->device - right->device : left->at_s < right->at_s ? -1 : 1;
}

// Devices stall together, and each stall is listed once.
static void list_gaps(const TraceTally *tally, Interval timeline) {
    Profile *profile = tally->profile;
    ProfileGap *gaps = NULL;
    int count = 0;
    for (int d = 0; d < tally->core_count; d++)
        for (int i = 0; i < tally->cores[d]->gap_count && tally->cores[d]->longest[i].seconds >= 1e-6; i++) {
            ProfileGap *gap = APPEND(gaps, count);
            *gap = tally->cores[d]->longest[i];
            gap->device = d;
            gap->at_s = (double)(tally->cores[d]->gaps[i].time.start - timeline.start) / SECOND_PS;
        }
    if (gaps)
        qsort(gaps, (size_t)count, sizeof *gaps, longest_first);
    for (int i = 0; i < count && profile->gap_count < PROFILE_LONGEST_GAPS; i++) {
        double middle_s = gaps[i].at_s + gaps[i].seconds / 2;
        bool listed = false;
        for (const ProfileGap *other = profile->gaps; other < profile->gaps + profile->gap_count; other++)
            listed |= middle_s > other->at_s && middle_s < other->at_s + other->seconds;
        if (!listed)
            profile->gaps[profile->gap_count++] = gaps[i];
    }
    free(gaps);
}

static void add_idle_time(const TraceTally *tally) {
    Profile *profile = tally->profile;
    double blamed_ps[ACTIVITY_COUNT] = {0}, all_blamed_ps = 0, startup_idle_s = 0, each = 1.0 / tally->core_count;
    for (int d = 0; d < tally->core_count; d++) {
        const CoreOps *core = tally->cores[d];
        double idle_ps = known_ps(core) - (double)core->busy_ps - core->startup_idle_ps;
        double working_ps = fmax(known_ps(core) - (double)(core->work_start - core->span.start), idle_ps);
        profile->working_idle_pct += core->drops_unplaced ? NAN : each * 100 * idle_ps / working_ps;
        startup_idle_s += each * core->startup_idle_ps / SECOND_PS;
        profile->compiling_pct += each * 100 * core->blamed_ps[ACTIVITY_COMPILE] / working_ps;
        profile->compile_stall_pct += each * 100 * core->stalled_by_compiling_ps / working_ps;
        profile->wall_step_s += core->steps > 0 ? working_ps / SECOND_PS / core->steps : 0;
        for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++) {
            blamed_ps[activity] += core->blamed_ps[activity];
            all_blamed_ps += core->blamed_ps[activity];
        }
        for (int bin = 0; bin < PROFILE_GAP_BINS; bin++) {
            profile->gap_bins[bin].count += (double)core->bin_counts[bin] / tally->core_count;
            profile->gap_bins[bin].seconds += each * (double)core->bins_ps[bin] / SECOND_PS;
        }
    }
    bool blames = tally->any_host_events && !tally->host_events_lost;
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        profile->activity_pct[activity] = blames ? 100 * blamed_ps[activity] / all_blamed_ps : NAN;
    if (startup_idle_s > profile->span_s / 20)
        notes_add(&profile->notes, "%s of idle time comes before the first step. The findings take it for start-up.",
                  profile_time(startup_idle_s).text);
    if (!blames) {
        profile->compiling_pct = NAN;
        profile->withheld[WITHHELD_HOST] = tally->host_events_lost
                                               ? "The host's events, if any, reach into the part that is lost."
                                               : "The trace has no host events, as when host tracing is off.";
    } else if (all_blamed_ps == 0) {
        profile->withheld[WITHHELD_HOST] =
            "No gap after start-up lasts 2 ms, and in shorter ones the clocks of host and device disagree too much.";
    }
}

static void add_devices(const TraceTally *tally) {
    Profile *profile = tally->profile;
    Interval timeline = tally->cores[0]->span;
    double each = 1.0 / tally->core_count, stepping = 0;
    for (int d = 1; d < tally->core_count; d++)
        timeline =
            (Interval){MIN(timeline.start, tally->cores[d]->span.start), MAX(timeline.end, tally->cores[d]->span.end)};
    profile->timeline_s = (double)(timeline.end - timeline.start) / SECOND_PS;
    RESIZE(profile->devices, profile->device_count, tally->core_count);
    for (int d = 0; d < tally->core_count; d++) {
        const CoreOps *core = tally->cores[d];
        ProfileDevice *device = &profile->devices[d];
        fill_device(tally, core, timeline, device);
        profile->span_s += each * device->span_s;
        profile->busy_s += each * (double)core->busy_ps / SECOND_PS;
        profile->dropped_s += each * (double)core->unknown_ps / SECOND_PS;
        profile->busy_pct += each * device->busy_pct;
        profile->longest_gap_s += each * device->longest_gap_s;
        profile->tflops += each * device->tflops;
        if (!(core->steps > 0))
            continue;
        profile->step_s += core->step_s;
        profile->steps += core->steps;
        const char *name = texts_get(&tally->texts, core->step_name);
        if (stepping++ == 0)
            TEXT_FORMAT(profile->step_name, "%.*s", (int)strcspn(name, "("), name);
    }
    list_gaps(tally, timeline);
    add_idle_time(tally);
    profile->step_s /= stepping;
    profile->wall_step_s /= stepping;
    profile->steps /= stepping;
    if (stepping == 0)
        profile->withheld[WITHHELD_STEP] = profile->partial ? "What is left of the trace has no whole step."
                                                            : "The trace names no steps, and no runs of a program.";
    if (isnan(profile->busy_pct))
        profile->withheld[WITHHELD_BUSY] = "Events are missing, and the trace does not say when.";
}

static const char *why_no_flops(const TraceTally *tally, const OpTotals *work) {
    if (work->unnamed_ps > work->ps / 2)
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

static void add_rates(const TraceTally *tally, const OpTotals *work) {
    Profile *profile = tally->profile;
    const char **withheld = profile->withheld;
    profile->flops_unknown_pct = 100 * work->unknown_ps / work->ps;
    profile->peak_tflops = tally->peak_tflops > 0 ? tally->peak_tflops : NAN;
    profile->peak_pct = 100 * profile->tflops / profile->peak_tflops;
    withheld[WITHHELD_TFLOPS] = withheld[WITHHELD_PEAK] = why_no_flops(tally, work);
    if (withheld[WITHHELD_TFLOPS]) {
        profile->tflops = NAN;
        for (int d = 0; d < profile->device_count; d++)
            profile->devices[d].tflops = NAN;
    } else if (isnan(profile->peak_tflops)) {
        withheld[WITHHELD_PEAK] = "The trace does not name its chip. Give it with --accelerator.";
    } else if (profile->peak_pct > 100) {
        withheld[WITHHELD_PEAK] =
            "The FLOPs exceed the chip's peak in bfloat16: they are 8-bit, or it is another chip.";
    }
    profile->bound = withheld[WITHHELD_PEAK] ? BOUND_UNKNOWN : shares_bound(tally, work);
    profile->peak_pct = withheld[WITHHELD_PEAK] ? NAN : profile->peak_pct;
    if (!profile->bound)
        withheld[WITHHELD_BOUND] = why_no_bound(profile, work);

    double bytes_per_s = work->flows[FLOW_HBM] / tally->core_count / (profile->span_s - profile->dropped_s);
    bool measured = bytes_per_s > 0 && !withheld[WITHHELD_TFLOPS] && shares_know_memories(work);
    profile->hbm_gb_per_s = measured ? bytes_per_s / 1e9 : NAN;
    profile->hbm_pct =
        measured && bytes_per_s <= tally->peak_flows[FLOW_HBM] ? 100 * bytes_per_s / tally->peak_flows[FLOW_HBM] : NAN;
    if (!withheld[WITHHELD_TFLOPS] && profile->flops_unknown_pct >= 5)
        notes_add(&profile->notes,
                  "%.0f%% of busy time is in custom calls that report no FLOPs, so the true TFLOP/s "
                  "is higher.",
                  profile->flops_unknown_pct);
}

static void add_work(const TraceTally *tally) {
    Profile *profile = tally->profile;
    OpTotals work = shares_list(tally);
    double pct = work.unnamed_ps > work.ps / 2 ? NAN : 100 / work.ps;
    profile->waiting_pct = pct * work.waiting_ps;
    profile->transfer_pct = pct * work.moving_ps;
    profile->collective_pct = pct * work.collective_ps;
    profile->feed_pct = pct * work.feeding_ps;
    profile->send_pct = pct * work.sending_ps;
    profile->sourced_pct = 100 * work.sourced_ps / work.ps;
    for (int d = 0; isnan(pct) && d < profile->device_count; d++)
        profile->devices[d].waiting_pct = NAN;
    profile->padding_pct = 100 * (1 - work.output_bytes / work.padded_bytes);
    if (isnan(profile->padding_pct))
        profile->withheld[WITHHELD_PADDING] = "The trace has no layouts of the ops' results.";
    if (!profile->source_count)
        profile->withheld[WITHHELD_SOURCES] = text_equal(profile->framework, "PyTorch/XLA")
                                                  ? "PyTorch/XLA records source lines only with XLA_HLO_DEBUG=1."
                                                  : "The trace has no source lines.";
    add_rates(tally, &work);
    profile->flops_unknown_pct = isnan(pct) ? NAN : profile->flops_unknown_pct;
}

static void explain_no_ops(const TraceTally *tally) {
    Profile *p = tally->profile;
    p->timeline_s = p->span_s = p->busy_s = p->busy_pct = p->waiting_pct = p->longest_gap_s = p->dropped_s = NAN;
    p->step_s = p->wall_step_s = p->steps = p->tflops = p->peak_tflops = p->peak_pct = p->flops_unknown_pct = NAN;
    p->hbm_gb_per_s = p->hbm_pct = p->padding_pct = p->sourced_pct = p->working_idle_pct = NAN;
    p->compiling_pct = p->compile_stall_pct = p->transfer_pct = p->collective_pct = p->feed_pct = p->send_pct = NAN;
    for (HostActivity activity = 0; activity < ACTIVITY_COUNT; activity++)
        p->activity_pct[activity] = NAN;
    notes_add(&p->notes, "%s",
              p->partial       ? "No TPU ops are in the part that could be read."
              : tally->any_gpu ? "The trace is of a GPU, and has no TPU ops."
              : tally->any_tpu ? "The TPU ran no ops during the trace: the job was compiling, loading, waiting or on "
                                 "the CPU. An event longer than the trace is missing from it, so try a longer one."
                               : "The trace has no TPU in it. Either the job ran on the CPU, which jax.devices() "
                                 "would show, or the TPU ran nothing meanwhile, or device tracing was off.");
}

void figures_fill(TraceTally *tally, const Generation *generation) {
    Profile *profile = tally->profile;
    profile->host_count = tally->host_count;
    for (int bin = 0; bin < PROFILE_GAP_BINS; bin++)
        profile->gap_bins[bin].up_to_s = bin < PROFILE_GAP_BINS - 1 ? pow(10, bin) / 1e5 : INFINITY;
    if (*profile->accelerator)
        generation = generation_by_name(profile->accelerator);
    if (generation && tally->core_count) {
        TEXT_SET(profile->accelerator, generation->name);
        if (!(tally->peak_tflops > 0))
            tally->peak_tflops = generation->peak_tflops / generation->devices_per_chip;
        if (!(tally->peak_flows[FLOW_HBM] > 0))
            tally->peak_flows[FLOW_HBM] = 1e9 * generation->hbm_gb_per_s / generation->devices_per_chip;
    }
    if (tally->misplaced) {
        profile->partial = true;
        notes_add(&profile->notes, "%lld events were left out, as their times are out of range.",
                  (long long)tally->misplaced);
    }
    if (!tally->core_count) {
        explain_no_ops(tally);
        return;
    }
    add_devices(tally);
    add_work(tally);
    if (tally->any_sparse_core)
        notes_add(&profile->notes, "The figures are the TensorCores'. What ran on the SparseCores is left out.");
}
