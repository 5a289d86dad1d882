// Takes a sample into the model.
#include "tracking.h"

#include "base/mem.h"
#include "model/life.h"
#include "model/outcome.h"

#include <string.h>

static void take_generation(Model *model, Host *host, HostTrack *track) {
    if (model->settings.accelerator && (!*host->accelerator || host->accelerator_inferred))
        host_set_generation(host, model->settings.accelerator, false);
    const Generation *generation = track->generation = generation_by_name(host->accelerator);
    if (generation)
        track->devices_per_chip = generation->devices_per_chip;
    totals_count_chips(&model->totals, track, host);
    double list_usd = generation ? generation->list_usd : NAN;
    totals_set_price(&model->totals, &track->totals,
                     isnan(model->settings.price_usd) ? list_usd : model->settings.price_usd);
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

// For the same reason, it has as many devices to a chip as they have.
static void count_chips_as_peers(Model *model) {
    int devices_per_chip = 0;
    for (int i = 0; i < model->track_count && !devices_per_chip; i++)
        devices_per_chip = model->tracks[i].devices_per_chip;
    for (int i = 0; devices_per_chip && i < model->track_count; i++)
        if (model->tracks[i].chips_guessed) {
            model->tracks[i].devices_per_chip = devices_per_chip;
            totals_count_chips(&model->totals, &model->tracks[i], &model->now.hosts[i]);
        }
}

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

static void take_series(HostTrack *track, Host *host, bool new_job) {
    if (new_job) {
        series_clear(&track->earlier);
        series_clear(&track->recent);
        series_clear(&track->fallen);
    }
    for (int i = 0; i < host->series.count; i++) {
        Series latest = host->series.items[i];
        const Series *recent = series_find(&track->recent, latest.family->name);
        if (recent && latest.read_ms - recent->read_ms < MINUTE_MS - WINDOW_MS)
            continue;
        Series earlier = recent ? *recent : latest;
        series_put(&track->earlier, family_retain(earlier.family), earlier.read_ms);
        series_put(&track->recent, family_retain(latest.family), latest.read_ms);
    }
    double blocked_s = value_or_nan(host->signals[SIGNAL_CHECKPOINT_BLOCKED]), grew_s = blocked_s - track->blocked_s;
    host->signals[SIGNAL_CHECKPOINT_GROWTH] = value_of(isnan(blocked_s) ? NAN : new_job ? 0 : fmax(grew_s, 0));
    track->blocked_s = blocked_s;
}

static void put_in_graphs(HostTrack *track, Host *host) {
    Mean duties = {0};
    for (int i = 0; i < host->device_count; i++) {
        const Device *device = &host->devices[i];
        Value shown[FIGURE_COUNT];
        memcpy(shown, device->figures, sizeof shown);
        shown[FIGURE_DUTY] = value_of(trusted_duty(device, &track->devices[i]));
        shown[FIGURE_HBM_USED] = device_hbm_pct(device);
        graphs_put_device(&track->graphs, i, host->device_count, shown);
        mean_add(&duties, shown[FIGURE_DUTY].number, value_good(shown[FIGURE_DUTY]));
    }
    host->signals[SIGNAL_MEAN_DUTY] = value_of(mean_of(duties));
    graphs_put_host(&track->graphs, host->signals);
}

// Whether anything changed that a rule which speaks at once looks at.
static bool state_differs(const Host *a, const Host *b) {
    bool differs = a->job != b->job || a->scan != b->scan || a->source_count != b->source_count ||
                   a->device_count != b->device_count || a->process_count != b->process_count ||
                   a->job_count != b->job_count;
    for (int i = 0; !differs && i < a->job_count; i++)
        differs = !text_equal(a->jobs[i].error, b->jobs[i].error);
    for (int i = 0; !differs && i < a->source_count; i++)
        differs = a->sources[i].health != b->sources[i].health;
    return differs;
}

// Leaves the host as it was in `model->before`.
static void take_changes(Model *model, HostTrack *track, Host *now, const Host *host) {
    Host *before = &model->before, spare = *before;
    *before = *now;
    *now = spare;
    host_copy(now, host);
    if (!now->jobs_listed)
        jobs_infer(track, before, now);
    model->states_changed |= state_differs(before, now);
    model->figures_changed = model->figures_changed || model->states_changed || host_figures_differ(before, now);
    note_falls(track, before, now);
    take_generation(model, now, track);
    capacities_derive(now);
    take_series(track, now, now->job != before->job);
    bool restarted = before->job_count && now->job_count && before->jobs->id != now->jobs->id;
    if (restarted && model->now.scope == SCOPE_POD && before->jobs->track)
        model->jobs[before->jobs->track - 1].restarts++;
}

// Returns whether the host has changed.
static bool take_host(Model *model, int index, const Host *host, bool hole) {
    Host *now = &model->now.hosts[index];
    HostTrack *track = &model->tracks[index];
    int64_t now_ms = model->now.at_ms;
    bool fresh = !track->graphs.now_ms;
    track->graphs.thin = MAX(model->now.host_count, host->device_count) > THIN_GRAPHS_COUNT;
    graphs_advance(&track->graphs, now_ms, hole);
    while (track->device_count < host->device_count)
        activity_start(APPEND(track->devices, track->device_count), now_ms);
    for (int i = 0; hole && i < track->device_count; i++)
        track->devices[i].worked_ms = now_ms;

    bool changed = fresh || hole || !host->unchanged;
    if (changed)
        take_changes(model, track, now, host);
    if (model->window_ended || !model->step_ms)
        capacities_observe(model, now, track);
    const Host *before = changed ? &model->before : now;
    bool states_changed = activity_observe(model, index, before, now);
    model->states_changed |= states_changed;
    if (model->now.scope == SCOPE_HOST && life_stirs(fresh ? now : before, now))
        track->stirred_ms = now_ms;
    if (!changed && now->signals[SIGNAL_CHECKPOINT_GROWTH].number > 0) {
        now->signals[SIGNAL_CHECKPOINT_GROWTH].number = 0;
        states_changed = true;
    }
    if (changed || states_changed)
        put_in_graphs(track, now);
    return changed || states_changed;
}

static void credit_checkpoints(Model *model) {
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        double blocked_s = host->signals[SIGNAL_CHECKPOINT_GROWTH].number;
        for (int i = 0; blocked_s > 0 && i < host->job_count; i++)
            if (host_loader_is_of(host, host->jobs[i].id))
                stops_add_checkpoint(&model->jobs[host->jobs[i].track - 1].stops, model->now.at_ms, blocked_s);
    }
}

static void start_run(Model *model, const Sample *sample) {
    model->start_ms = model->unbroken_since_ms = sample->at_ms;
    model->start_wall_ms = sample->wall_ms;
    model->window = sample->at_ms / WINDOW_MS;
    model->timeline.start_ms = sample->at_ms;
    model->timeline.slot_ms = SECOND_MS / 4;
}

static void add_command_run(Model *model, const Sample *sample) {
    double seconds = CLAMP(sample->command_s.number, 0, 1e9);
    CommandRun run = {.start_wall_ms = sample->wall_ms - llround(seconds * 1000),
                      .seconds = seconds,
                      .status = (int)CLAMP(sample->command_status.number, 0, 255)};
    const JobRecord *job = jobs_end_command(model, value_of(run.status), seconds);
    run.has_job = job != NULL;
    model->totals.failed_commands += (job ? job->outcome : outcome_of_status(run.status)) != OUTCOME_FINISHED;
    *APPEND(model->runs, model->run_count) = run;
}

void model_add(Model *model, const Sample *sample) {
    bool first = !model->start_ms;
    int64_t gap_ms = first ? 0 : sample->at_ms - model->now.at_ms;
    bool restarted = sample->new_run && !first;
    bool hole = restarted || sample_is_hole(gap_ms, MAX(model->now.interval_ms, sample->interval_ms));
    if (first) {
        start_run(model, sample);
    } else if (hole) {
        model->totals.holes++;
        if (gap_ms >= MINUTE_MS)
            past_events_add(&model->past_events,
                            (PastEvent){EVENT_HOLE, .at_ms = model->now.at_ms, .noted_ms = sample->at_ms,
                                        .seconds = (double)gap_ms / 1000, .step = NAN, .host_load = {NAN, NAN}});
        model->unbroken_since_ms = sample->at_ms;
        for (int i = 0; i < model->track_count; i++)
            activity_interrupt(model, i);
    } else {
        totals_elapse(model, sample->at_ms);
    }
    windows_elapse(model, sample->at_ms, hole);
    model->step_ms = hole ? 0 : gap_ms;
    model->states_changed = first || hole;
    model->figures_changed = false;
    model->any_simulated |= sample->simulated;
    bool command_ended =
        value_good(sample->command_s) && (hole || !value_same(sample->command_s, model->now.command_s));
    bool changed = membership_follow(model, sample) || hole;
    Host *hosts = model->now.hosts;
    model->now = *sample;
    model->now.hosts = hosts;
    model_follow_wall_clock(model);
    for (int i = 0; i < sample->host_count; i++)
        changed |= take_host(model, i, &sample->hosts[i], hole);
    if (sample->scope == SCOPE_POD) {
        price_as_peers(model);
        count_chips_as_peers(model);
    }
    if (changed || model->window_ended)
        jobs_follow(model);
    if (changed)
        credit_checkpoints(model);
    for (int i = 0; i < model->job_count; i++) {
        jobs_update_times(model, &model->jobs[i]);
        stops_observe(model, &model->jobs[i]);
    }
    if (command_ended)
        add_command_run(model, sample);
}

void model_expire(Model *model) {
    for (int h = 0; h < model->now.host_count; h++) {
        Host *host = &model->now.hosts[h];
        memset(host->signals, 0, sizeof host->signals);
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
