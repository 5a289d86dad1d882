// Turns the answers of a fleet's server into a sample. Each machine is shown once, from the best dialect that has it.
#include "fleet.h"

#include "../shared/polling.h"
#include "base/mem.h"
#include "model/merge.h"

#include <stdlib.h>

// The spacing is learnt from at most so many series.
#define SPACING_SERIES_LIMIT 101

// The moment that a sample is filled for.
typedef struct {
    const FleetData *data;
    int64_t wall_ms;
    int64_t at_ms;    // the same moment on the run's clock
    int64_t until_ms; // the server's samples count up to this wall time
    bool past;
} FillTime;

// What a dialect has of a host at that moment, from worst to best.
typedef enum { WORTH_NOTHING, WORTH_NAME_ONLY, WORTH_STALE, WORTH_FRESH } HostWorth;

// There is one of these for each entry of FleetHosts.
typedef struct {
    int64_t newest_ms; // the time of the host's newest sample
    HostWorth worth;
    int best; // in a machine's first entry, the index of its best entry
    bool shown;
} HostFreshness;

static int compare_gaps(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    if (a == b)
        return 0;
    return a < b ? -1 : 1;
}

int64_t fleet_spacing_ms(const PromAnswers *answers) {
    int64_t gaps[SPACING_SERIES_LIMIT];
    int count = 0;
    for (int i = 0; i < answers->count && count < SPACING_SERIES_LIMIT; i++) {
        const PromSeries *series = &answers->items[i];
        int last = series->sample_count - 1;
        if (last > 0)
            gaps[count++] = series->samples[last].wall_ms - series->samples[last - 1].wall_ms;
    }
    if (!count)
        return 0;
    qsort(gaps, (size_t)count, sizeof *gaps, compare_gaps);
    return gaps[count / 2];
}

// A series' last sample up to a wall time, or a zeroed one.
static PromSample sample_at(const PromSeries *series, int64_t wall_ms) {
    int low = 0;
    int high = series->sample_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (series->samples[middle].wall_ms <= wall_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? series->samples[low - 1] : (PromSample){0};
}

// A sample from a server whose clock is ahead counts as of now.
static int64_t on_run_clock(const FillTime *time, int64_t wall_ms) {
    return time->at_ms - MAX(time->wall_ms - wall_ms, 0);
}

// `newest_device_ms` is the time of the newest sample that is about a device, and not about the host as a whole.
static HostWorth worth_of(const FillTime *time, const ScrapeTiming *timing, int64_t newest_ms,
                          int64_t newest_device_ms) {
    int64_t age_ms = time->wall_ms - newest_ms;
    if (!newest_ms || age_ms > timing->fresh_ms + STALE_KEPT_MS)
        return WORTH_NOTHING;
    if (newest_ms - newest_device_ms > timing->spacing_ms / 2)
        return WORTH_NAME_ONLY;
    return age_ms > timing->fresh_ms ? WORTH_STALE : WORTH_FRESH;
}

static HostFreshness freshness_of(const FillTime *time, const HostSeries *host) {
    int64_t newest_ms = 0;
    int64_t newest_device_ms = 0;
    for (int i = 0; i < host->series_count; i++) {
        int64_t wall_ms = sample_at(&host->series[i], time->until_ms).wall_ms;
        newest_ms = MAX(newest_ms, wall_ms);
        if (host->series[i].ask != ASK_INFO)
            newest_device_ms = MAX(newest_device_ms, wall_ms);
    }
    HostWorth worth = worth_of(time, &time->data->timings[host->dialect], newest_ms, newest_device_ms);
    return (HostFreshness){.newest_ms = newest_ms, .worth = worth, .best = host->machine};
}

// Shows each machine from the earliest of the dialects that are worth most for it.
static void choose_dialects(const FillTime *time, HostFreshness *freshness) {
    const FleetHosts *hosts = &time->data->hosts;
    for (int i = 0; i < hosts->count; i++) {
        freshness[i] = freshness_of(time, &hosts->items[i]);
        HostFreshness *machine = &freshness[hosts->items[i].machine];
        if (freshness[i].worth > freshness[machine->best].worth)
            machine->best = i;
    }
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *host = &hosts->items[i];
        const HostSeries *best = &hosts->items[freshness[host->machine].best];
        freshness[i].shown = freshness[i].worth != WORTH_NOTHING && host->dialect == best->dialect;
    }
}

// Whether an earlier dialect shows a host that is named in none of the ways in which this one is.
static bool may_repeat_a_host(const HostSeries *host, const int earliest_dialect[NAMING_SETS]) {
    for (unsigned namings = 0; namings < NAMING_SETS; namings++)
        if (earliest_dialect[namings] < host->dialect && !(namings & host->namings))
            return true;
    return false;
}

// Hides each host that could be one that an earlier dialect shows, and returns how many it hid.
static int hide_possible_repeats(const FleetHosts *hosts, HostFreshness *freshness) {
    // For each set of namings, this is the earliest dialect that shows the devices of a host with just those.
    int earliest_dialect[NAMING_SETS];
    for (int namings = 0; namings < NAMING_SETS; namings++)
        earliest_dialect[namings] = DIALECT_COUNT;
    int hidden = 0;
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *host = &hosts->items[i];
        if (!freshness[i].shown)
            continue;
        if (may_repeat_a_host(host, earliest_dialect)) {
            freshness[i].shown = false;
            hidden++;
        } else if (freshness[i].worth > WORTH_NAME_ONLY) {
            earliest_dialect[host->namings] = MIN(earliest_dialect[host->namings], host->dialect);
        }
    }
    return hidden;
}

// What one host's series say at the moment.
typedef struct {
    Readings readings; // indexed by ask, so ASK_FREE has a list too
    const Generation *generation;
    bool simulated;
} HostReadings;

static HostReadings latest_readings(const FillTime *time, const HostSeries *host, int64_t newest_ms) {
    const ScrapeTiming *timing = &time->data->timings[host->dialect];
    // A series that is missing from its host's later samples has ended. Cloud Monitoring's series each arrive in their
    // own time, so there the lag must be greater.
    int64_t ended_ms = time->data->source.kind == SOURCE_CLOUD ? timing->fresh_ms : timing->spacing_ms / 2;
    bool server_is_failing = !time->past && time->data->source.health != HEALTH_OK;
    HostReadings latest = {0};
    for (int i = 0; i < host->series_count; i++) {
        const PromSeries *series = &host->series[i];
        PromSample sample = sample_at(series, time->until_ms);
        if (!sample.wall_ms || newest_ms - sample.wall_ms > ended_ms)
            continue;
        latest.simulated |= series->simulated;
        if (series->generation)
            latest.generation = series->generation;
        if (series->ask == ASK_INFO)
            continue;
        ReadingList *list = &latest.readings.figures[series->ask];
        bool repeats_device = list->count && list->items[list->count - 1].id == series->id;
        if (repeats_device)
            continue;
        readings_add(list, series->id, sample.number);
        list->read_ms = on_run_clock(time, sample.wall_ms);
        list->stale = server_is_failing || time->wall_ms - sample.wall_ms > timing->fresh_ms;
    }
    return latest;
}

static void place_own_reading(Host *host, int ask, const ReadingList *list, Reading reading, SourceKind kind) {
    if (reading.id < 0 || reading.id >= HOST_DEVICE_LIMIT)
        return;
    RESIZE(host->devices, host->device_count, MAX(host->device_count, (int)reading.id + 1));
    Device *device = &host->devices[reading.id];
    if (ask == ASK_FREE) {
        device->unowned = reading.number == 1 && !list->stale;
        return;
    }
    Value value = figure_value((Figure)ask, reading.number);
    if (value.quality != QUALITY_UNAVAILABLE && list->stale)
        value.quality = QUALITY_STALE;
    device->figures[ask] = value;
    host->origins[ask] = (FigureOrigin){.kind = kind, .read_ms = list->read_ms};
}

// If no label names the generation, it is guessed from the readings.
static void set_generation(Host *host, const HostReadings *latest) {
    if (latest->generation)
        host_set_generation(host, latest->generation, false);
    else
        host_set_generation(host, readings_generation(&latest->readings), true);
}

// tputop's own series are merged already, and their ids are the devices' places.
static void place_own_readings(Host *host, const HostReadings *latest, SourceKind kind) {
    for (int ask = 0; ask <= ASK_FREE; ask++) {
        const ReadingList *list = &latest->readings.figures[ask];
        for (int i = 0; i < list->count; i++)
            place_own_reading(host, ask, list, list->items[i], kind);
    }
    set_generation(host, latest);
}

static void merge_gauges(Host *host, HostReadings *latest, const GaugeStyle *style, SourceKind kind) {
    gauges_drop_fillers(&latest->readings, style, &(ReadingList){0});
    RESIZE(host->devices, host->device_count, readings_device_count(&latest->readings));
    set_generation(host, latest);
    merge_devices(host, &latest->readings, kind, 0);
}

static void add_host(const FillTime *time, const HostSeries *found, int64_t newest_ms, const Source *server,
                     Sample *sample) {
    Host *host = APPEND(sample->hosts, sample->host_count);
    if (found->name_shared)
        TEXT_FORMAT(host->name, "%s/%s", found->series->instance, found->series->host);
    else
        TEXT_SET(host->name, found->series->host);
    TEXT_SET(host->mxu_note, "the server has no such series");

    Source *source = APPEND(host->sources, host->source_count);
    *source = *server;
    source->answered_ms = on_run_clock(time, newest_ms);
    if (time->past)
        source->health = HEALTH_OK;

    const PromDialect *dialect = &DIALECTS[found->dialect];
    HostReadings latest = latest_readings(time, found, newest_ms);
    sample->simulated |= latest.simulated;
    if (dialect_is_own(dialect))
        place_own_readings(host, &latest, source->kind);
    else
        merge_gauges(host, &latest, dialect->style, source->kind);
    readings_free(&latest.readings);
}

// The server as each host lists it, with a warning if some hosts are hidden.
static Source source_with_warning(const Source *server, int hidden) {
    Source source = *server;
    if (!hidden || source.health != HEALTH_OK)
        return source;
    TEXT_FORMAT(source.error, "%d host%s left out, which may repeat another exporter's: see --selector", hidden,
                text_plural(hidden));
    if (*server->error)
        TEXT_APPEND(source.error, "; %s", server->error);
    return source;
}

static void add_hosts(const FillTime *time, Sample *sample) {
    const FleetHosts *hosts = &time->data->hosts;
    HostFreshness *freshness = mem_alloc((size_t)hosts->count * sizeof *freshness);
    choose_dialects(time, freshness);
    int hidden = hide_possible_repeats(hosts, freshness);
    Source server = source_with_warning(&time->data->source, hidden);
    for (int i = 0; i < hosts->count; i++)
        if (freshness[i].shown)
            add_host(time, &hosts->items[i], freshness[i].newest_ms, &server, sample);
    free(freshness);
}

void fleet_fill(const FleetData *data, int64_t wall_ms, int64_t at_ms, bool past, Sample *sample) {
    // For the present every sample counts, since the server's clock may be ahead of this one.
    FillTime time = {
        .data = data, .wall_ms = wall_ms, .at_ms = at_ms, .until_ms = past ? wall_ms : NEVER_MS, .past = past};
    sample->scope = SCOPE_FLEET;
    sample->simulated = false;
    sample_resize(sample, 0);
    if (data->hosts.count)
        add_hosts(&time, sample);
    if (sample->host_count)
        return;
    // With no host to show, the server stands as one, so that its state can be seen.
    Host *host = APPEND(sample->hosts, sample->host_count);
    TEXT_SET(host->name, data->source.address);
    *APPEND(host->sources, host->source_count) = data->source;
}
