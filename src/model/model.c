// Takes a sample into the model: first the time that has passed, then each host, then the jobs.
#include "tracking.h"

#include "base/mem.h"
#include "model/life.h"
#include "model/outcome.h"

#include <string.h>

// A series is compared with a reading about a minute older. Readings come a window apart, so one window less will do.
#define SERIES_SPAN_MS (MINUTE_MS - WINDOW_MS)
// A shorter hole is counted, but is not listed among the events.
#define LISTED_HOLE_MS MINUTE_MS
// A recording may hold any number, so these bound what it says of a wrapped command.
#define LONGEST_COMMAND_S 1e9
#define HIGHEST_STATUS 255

// Sets the host's generation, and with it the count and the price of its chips. The user's settings win over a guess.
static void take_generation(Model *model, Host *host, HostTrack *track) {
    const Settings *settings = &model->settings;
    bool host_knows_generation = *host->accelerator && !host->accelerator_inferred;
    if (settings->accelerator && !host_knows_generation)
        host_set_generation(host, settings->accelerator, false);
    const Generation *generation = generation_by_name(host->accelerator);
    track->generation = generation;
    if (generation)
        track->devices_per_chip = generation->devices_per_chip;
    totals_count_chips(&model->totals, track, host);
    double list_usd = generation ? generation->list_usd : NAN;
    totals_set_price(&model->totals, &track->totals, isnan(settings->price_usd) ? list_usd : settings->price_usd);
}

// A pod's hosts are alike, so one that has never answered costs what the others do.
static void price_as_peers(Model *model) {
    double price_usd = NAN;
    for (int i = 0; i < model->track_count && isnan(price_usd); i++)
        price_usd = model->tracks[i].totals.price_usd;
    for (int i = 0; i < model->track_count; i++)
        if (isnan(model->tracks[i].totals.price_usd))
            totals_set_price(&model->totals, &model->tracks[i].totals, price_usd);
}

// A pod's hosts are alike, so one whose generation is not known has as many devices to a chip as the others.
static void count_chips_as_peers(Model *model) {
    int devices_per_chip = 0;
    for (int i = 0; i < model->track_count && !devices_per_chip; i++)
        devices_per_chip = model->tracks[i].devices_per_chip;
    if (!devices_per_chip)
        return;
    for (int i = 0; i < model->track_count; i++)
        if (model->tracks[i].chips_guessed) {
            model->tracks[i].devices_per_chip = devices_per_chip;
            totals_count_chips(&model->totals, &model->tracks[i], &model->now.hosts[i]);
        }
}

// Remembers each series whose counts are lower than in the sample before.
static void note_falls(HostTrack *track, const Host *before, const Host *host) {
    for (int i = 0; i < host->series.count; i++) {
        Family *family = host->series.items[i].family;
        const Series *was = series_find(&before->series, family->name);
        if (was && family_fell(was->family, family))
            series_put(&track->fallen, family_retain(family), 0);
    }
}

bool model_series_fell(const HostTrack *track, const char *name) {
    return series_find(&track->fallen, name) != NULL;
}

// Keeps an older reading of each series, from which the views work out what happened in the last minute or two.
static void keep_earlier_series(HostTrack *track, const Host *host, bool new_job) {
    if (new_job) {
        series_clear(&track->earlier);
        series_clear(&track->recent);
        series_clear(&track->fallen);
    }
    for (int i = 0; i < host->series.count; i++) {
        Series latest = host->series.items[i];
        const Series *recent = series_find(&track->recent, latest.family->name);
        if (recent && latest.read_ms - recent->read_ms < SERIES_SPAN_MS)
            continue;
        Series earlier = recent ? *recent : latest;
        series_put(&track->earlier, family_retain(earlier.family), earlier.read_ms);
        series_put(&track->recent, family_retain(latest.family), latest.read_ms);
    }
}

// Orbax reports the total time for which its saves have blocked the job. This works out how much of that is new.
static void derive_checkpoint_growth(HostTrack *track, Host *host, bool new_job) {
    double blocked_s = value_or_nan(host->signals[SIGNAL_CHECKPOINT_BLOCKED]);
    double growth_s = new_job ? 0 : fmax(blocked_s - track->blocked_s, 0);
    host->signals[SIGNAL_CHECKPOINT_GROWTH] = value_of(isnan(blocked_s) ? NAN : growth_s);
    track->blocked_s = blocked_s;
}

// The graphs leave out a duty cycle that seems stuck, and show HBM as a percentage. This also sets the mean duty.
static void put_in_graphs(HostTrack *track, Host *host) {
    Mean duties = {0};
    for (int i = 0; i < host->device_count; i++) {
        const Device *device = &host->devices[i];
        Value shown[FIGURE_COUNT];
        memcpy(shown, device->figures, sizeof shown);
        shown[FIGURE_DUTY] = value_of(trusted_duty(device, &track->devices[i]));
        shown[FIGURE_HBM_USED] = device_hbm_pct(device);
        graphs_put_device(&track->graphs, i, host->device_count, shown);
        mean_add_good(&duties, shown[FIGURE_DUTY]);
    }
    host->signals[SIGNAL_MEAN_DUTY] = value_of(mean_of(duties));
    graphs_put_host(&track->graphs, host->signals);
}

// Whether something has changed that the rules must judge at once, without waiting for the window to end.
static bool state_differs(const Host *a, const Host *b) {
    bool jobs_differ = a->job != b->job || a->job_count != b->job_count;
    bool owners_differ = a->scan != b->scan || a->process_count != b->process_count;
    bool parts_differ = a->source_count != b->source_count || a->device_count != b->device_count;
    bool notices_differ = a->vm.preempted != b->vm.preempted || a->vm.maintenance_due != b->vm.maintenance_due ||
                          a->vm.maintenance_announced != b->vm.maintenance_announced;
    if (jobs_differ || owners_differ || parts_differ || notices_differ)
        return true;
    for (int i = 0; i < a->job_count; i++)
        if (!text_equal(a->jobs[i].error, b->jobs[i].error))
            return true;
    for (int i = 0; i < a->source_count; i++)
        if (a->sources[i].health != b->sources[i].health)
            return true;
    return false;
}

// A notice to a VM is one to each of its jobs, whether or not they log it.
static void take_notices(Model *model, Host *host) {
    model->any_spot |= host->vm.spot;
    for (int i = 0; i < host->job_count; i++)
        host->jobs[i].log.failure.given_notice |= vm_is_going(&host->vm);
}

// Replaces the model's host `now` with the sample's `host`, and leaves the old one in `model->before`.
static void take_changes(Model *model, HostTrack *track, Host *now, const Host *host) {
    // Swapping the two lets the copy reuse memory.
    Host *before = &model->before;
    Host spare = *before;
    *before = *now;
    *now = spare;
    host_copy(now, host);
    if (!now->jobs_listed)
        jobs_infer(track, before, now);
    take_notices(model, now);
    model->states_changed |= state_differs(before, now);
    if (!model->figures_changed)
        model->figures_changed = model->states_changed || host_figures_differ(before, now);
    note_falls(track, before, now);
    take_generation(model, now, track);
    capacities_derive(now);
    bool new_job = now->job != before->job;
    keep_earlier_series(track, now, new_job);
    derive_checkpoint_growth(track, now, new_job);
}

// Moves a host's track on to the new sample's time, and gives it a track for each new device.
static void advance_track(const Model *model, HostTrack *track, const Host *host, bool hole) {
    int64_t now_ms = model->now.at_ms;
    track->graphs.thin = MAX(model->now.host_count, host->device_count) > THIN_GRAPHS_COUNT;
    graphs_advance(&track->graphs, now_ms, hole);
    while (track->device_count < host->device_count) {
        DeviceTrack *device = APPEND(track->devices, track->device_count);
        activity_start(device, now_ms);
    }
    if (!hole)
        return;
    // The devices may have worked while nobody watched.
    for (int i = 0; i < track->device_count; i++)
        track->devices[i].worked_ms = now_ms;
}

// Returns whether the host's figures or its devices' states have changed.
static bool take_host(Model *model, int index, const Host *host, bool hole) {
    Host *now = &model->now.hosts[index];
    HostTrack *track = &model->tracks[index];
    bool is_new = !track->graphs.now_ms;
    advance_track(model, track, host, hole);
    track->was_unseen = host_is_out_of_sight(now);

    bool has_news = is_new || hole || !host->unchanged;
    if (has_news)
        take_changes(model, track, now, host);
    if (model->window_ended || !model->step_ms)
        capacities_observe(model, now, track);
    const Host *before = has_news ? &model->before : now;
    bool states_changed = activity_observe(model, index, before, now);
    model->states_changed |= states_changed;
    if (model->now.scope == SCOPE_HOST && life_has_signs(is_new ? now : before, now))
        track->last_life_ms = model->now.at_ms;

    // Growth belongs to one sample, so it must not stand while the host is unchanged.
    Value *growth = &now->signals[SIGNAL_CHECKPOINT_GROWTH];
    bool growth_is_old = !has_news && growth->number > 0;
    if (growth_is_old)
        growth->number = 0;
    bool changed = has_news || states_changed || growth_is_old;
    if (changed)
        put_in_graphs(track, now);
    return changed;
}

// Every worker of a pod is blocked by the same save, so only the first that tells of saves counts.
static int count_hosts_to_charge(const Model *model) {
    for (int h = 0; model->now.scope == SCOPE_POD && h < model->now.host_count; h++)
        if (value_good(model->now.hosts[h].signals[SIGNAL_CHECKPOINT_BLOCKED]))
            return h + 1;
    return model->now.host_count;
}

// Charges the time that Orbax has newly blocked to the stops of the job that it reports for.
static void charge_checkpoints(Model *model) {
    int host_count = count_hosts_to_charge(model);
    for (int h = 0; h < host_count; h++) {
        const Host *host = &model->now.hosts[h];
        double blocked_s = host->signals[SIGNAL_CHECKPOINT_GROWTH].number;
        if (!(blocked_s > 0))
            continue;
        for (int i = 0; i < host->job_count; i++)
            if (host_loader_is_of(host, host->jobs[i].id))
                stops_add_checkpoint(&model->jobs[host->jobs[i].track - 1].stops, model->now.at_ms, blocked_s);
    }
}

static void start_run(Model *model, const Sample *sample) {
    model->start_ms = sample->at_ms;
    model->unbroken_since_ms = sample->at_ms;
    model->start_wall_ms = sample->wall_ms;
    model->window = sample->at_ms / WINDOW_MS;
    model->timeline.start_ms = sample->at_ms;
    model->timeline.slot_ms = SECOND_MS / 4;
}

// Records that the wrapped command has ended, and ends its jobs.
static void add_command_run(Model *model, const Sample *sample) {
    double seconds = CLAMP(sample->command_s.number, 0, LONGEST_COMMAND_S);
    int status = (int)CLAMP(sample->command_status.number, 0, HIGHEST_STATUS);
    const JobRecord *job = jobs_end_command(model, value_of(status), seconds);
    Outcome outcome = job ? job->outcome : outcome_of_status(status);
    if (outcome != OUTCOME_FINISHED)
        model->totals.failed_commands++;
    *APPEND(model->runs, model->run_count) = (CommandRun){.start_wall_ms = sample->wall_ms - llround(seconds * 1000),
                                                          .seconds = seconds,
                                                          .status = status,
                                                          .has_job = job != NULL};
}

// Nothing is known of the time from the model's sample up to `to_ms`.
static void add_hole(Model *model, int64_t to_ms) {
    int64_t gap_ms = to_ms - model->now.at_ms;
    model->totals.holes++;
    if (gap_ms >= LISTED_HOLE_MS) {
        PastEvent event = {.kind = EVENT_HOLE,
                           .host_id = NO_HOST_ID,
                           .at_ms = model->now.at_ms,
                           .noted_ms = to_ms,
                           .seconds = (double)gap_ms / 1000,
                           .step = NAN,
                           .host_load = {NAN, NAN}};
        past_events_add(&model->past_events, event);
    }
    model->unbroken_since_ms = to_ms;
    for (int i = 0; i < model->track_count; i++)
        activity_interrupt(model, i);
}

// Accounts for the time up to a new sample, by the readings of the one before. Returns whether that time is a hole.
static bool pass_time(Model *model, const Sample *sample) {
    bool first = !model->start_ms;
    int64_t gap_ms = first ? 0 : sample->at_ms - model->now.at_ms;
    bool tputop_restarted = sample->new_run && !first;
    bool hole = tputop_restarted || sample_is_hole(gap_ms, MAX(model->now.interval_ms, sample->interval_ms));
    if (first)
        start_run(model, sample);
    else if (hole)
        add_hole(model, sample->at_ms);
    else
        totals_elapse(model, sample->at_ms);
    windows_elapse(model, sample->at_ms, hole);
    model->step_ms = hole ? 0 : gap_ms;
    model->states_changed = first || hole;
    model->figures_changed = false;
    return hole;
}

// Makes the sample the model's current one. Returns whether any host has come, gone or changed.
static bool take_sample(Model *model, const Sample *sample, bool hole) {
    bool hosts_differ = membership_follow(model, sample);
    Host *own_hosts = model->now.hosts;
    model->now = *sample;
    model->now.hosts = own_hosts;
    model->any_simulated |= sample->simulated;
    model_follow_wall_clock(model);
    bool changed = hosts_differ || hole;
    for (int i = 0; i < sample->host_count; i++)
        changed |= take_host(model, i, &sample->hosts[i], hole);
    model->now.numbers_repeat = sample->scope == SCOPE_POD && worker_numbers_repeat(sample);
    if (sample->scope == SCOPE_POD) {
        price_as_peers(model);
        count_chips_as_peers(model);
    }
    return changed;
}

void model_add(Model *model, const Sample *sample) {
    bool hole = pass_time(model, sample);
    // Every sample after a command's end repeats its time, so only a new time means that another command has ended.
    bool command_ended =
        value_good(sample->command_s) && (hole || !value_same(sample->command_s, model->now.command_s));
    bool changed = take_sample(model, sample, hole);
    if (changed || model->window_ended || failure_is_pending(model))
        jobs_follow(model);
    if (changed)
        charge_checkpoints(model);
    for (int i = 0; i < model->job_count; i++) {
        jobs_update_times(model, &model->jobs[i]);
        stops_observe(model, &model->jobs[i]);
    }
    if (command_ended)
        add_command_run(model, sample);
    runs_follow(model);
}

void model_expire(Model *model) {
    for (int h = 0; h < model->now.host_count; h++) {
        Host *host = &model->now.hosts[h];
        memset(host->signals, 0, sizeof host->signals);
        memset(model->tracks[h].worker.job.figures, 0, sizeof model->tracks[h].worker.job.figures);
        host->capacity_count = 0;
        for (int d = 0; d < host->device_count; d++) {
            memset(host->devices[d].figures, 0, sizeof host->devices[d].figures);
            model->tracks[h].devices[d].state = STATE_UNKNOWN;
            model->tracks[h].devices[d].suspect = false;
        }
        for (int i = 0; i < host->source_count; i++)
            host->sources[i].health = HEALTH_TIMEOUT;
    }
    for (int i = 0; i < model->job_count; i++) {
        memset(model->jobs[i].record.job.figures, 0, sizeof model->jobs[i].record.job.figures);
        model->jobs[i].active_findings.count = 0;
    }
    model->active_findings.count = 0;
}
