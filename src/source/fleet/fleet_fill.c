#include "fleet.h"

#include "../shared/polling.h"
#include "base/mem.h"
#include "model/merge.h"

#include <stdlib.h>

static int by_size(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

int64_t fleet_spacing_ms(const PromAnswers *answers) {
    int64_t gaps[101];
    int count = 0;
    for (int i = 0; i < answers->count && count < COUNT_OF(gaps); i++) {
        const PromSeries *series = &answers->items[i];
        if (series->sample_count > 1)
            gaps[count++] =
                series->samples[series->sample_count - 1].wall_ms - series->samples[series->sample_count - 2].wall_ms;
    }
    qsort(gaps, (size_t)count, sizeof *gaps, by_size);
    return count ? gaps[count / 2] : 0;
}

// A series' last sample up to a moment, or a zeroed one.
static PromSample moment_at(const PromSeries *series, int64_t wall_ms) {
    int low = 0;
    for (int high = series->sample_count; low < high;) {
        int middle = (low + high) / 2;
        if (series->samples[middle].wall_ms <= wall_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? series->samples[low - 1] : (PromSample){0};
}

typedef struct {
    const FleetData *data;
    int64_t wall_ms, at_ms, until_ms;
    bool past;
} FillTime;

// What a sighting is worth at a moment. A machine is read from the earliest family of those that are worth most.
typedef enum { WORTH_NOTHING, WORTH_NAME, WORTH_STALE, WORTH_FRESH } Worth;

typedef struct {
    int64_t newest_ms; // the time of the host's newest sample
    Worth worth;
    int best; // in a machine's own element, the position of its best sighting
    bool shown;
} HostFreshness;

static HostFreshness standing_of(const FillTime *view, const HostSeries *sighting) {
    int64_t newest_ms = 0, device_ms = 0;
    for (const PromSeries *series = sighting->first; series < sighting->end; series++) {
        int64_t wall_ms = moment_at(series, view->until_ms).wall_ms;
        newest_ms = MAX(newest_ms, wall_ms);
        if (series->ask != ASK_INFO)
            device_ms = MAX(device_ms, wall_ms);
    }
    const ScrapeTiming *timing = &view->data->timings[sighting->dialect];
    HostFreshness standing = {.newest_ms = newest_ms, .best = sighting->machine};
    if (!newest_ms || view->wall_ms - newest_ms > timing->fresh_ms + STALE_KEPT_MS)
        standing.worth = WORTH_NOTHING;
    else if (newest_ms - device_ms > timing->spacing_ms / 2)
        standing.worth = WORTH_NAME;
    else
        standing.worth = view->wall_ms - newest_ms > timing->fresh_ms ? WORTH_STALE : WORTH_FRESH;
    return standing;
}

// Shows each machine from one family.
static void choose_families(const FillTime *view, HostFreshness *standings) {
    const FleetHosts *hosts = &view->data->hosts;
    for (int i = 0; i < hosts->count; i++) {
        standings[i] = standing_of(view, &hosts->items[i]);
        int *best = &standings[hosts->items[i].machine].best;
        if (standings[i].worth > standings[*best].worth)
            *best = i;
    }
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *best = &hosts->items[standings[hosts->items[i].machine].best];
        standings[i].shown = standings[i].worth != WORTH_NOTHING && hosts->items[i].dialect == best->dialect;
    }
}

// Hides each host that could be one that an earlier family shows, and returns how many those are.
static int hide_doubtful(const FleetHosts *hosts, HostFreshness *standings) {
    // For each set of namings, the earliest dialect that shows the devices of a host with just those.
    int earliest[NAMING_SETS], hidden = 0;
    for (int set = 0; set < NAMING_SETS; set++)
        earliest[set] = DIALECT_COUNT;
    for (int i = 0; i < hosts->count; i++) {
        const HostSeries *sighting = &hosts->items[i];
        if (!standings[i].shown)
            continue;
        bool doubtful = false;
        for (unsigned set = 0; set < NAMING_SETS; set++)
            doubtful |= earliest[set] < sighting->dialect && !(set & sighting->namings);
        hidden += doubtful;
        standings[i].shown = !doubtful;
        if (!doubtful && standings[i].worth > WORTH_NAME)
            earliest[sighting->namings] = MIN(earliest[sighting->namings], sighting->dialect);
    }
    return hidden;
}

// Gathers each figure's latest.
static void gather(const FillTime *view, const HostSeries *sighting, int64_t newest_ms, Readings *readings,
                   Sample *sample, const Generation **generation) {
    const ScrapeTiming *timing = &view->data->timings[sighting->dialect];
    // A series that its host's later samples lack has ended. Cloud Monitoring's arrive each in their own time.
    int64_t ended_ms = view->data->source.kind == SOURCE_CLOUD ? timing->fresh_ms : timing->spacing_ms / 2;
    for (const PromSeries *series = sighting->first; series < sighting->end; series++) {
        PromSample moment = moment_at(series, view->until_ms);
        if (!moment.wall_ms || newest_ms - moment.wall_ms > ended_ms)
            continue;
        sample->simulated |= series->simulated;
        *generation = series->generation ? series->generation : *generation;
        if (series->ask == ASK_INFO)
            continue;
        ReadingList *list = &readings->figures[series->ask];
        if (list->count && list->items[list->count - 1].id == series->id)
            continue;
        readings_add(list, series->id, moment.number);
        list->read_ms = view->at_ms - MAX(view->wall_ms - moment.wall_ms, 0);
        list->stale = view->wall_ms - moment.wall_ms > timing->fresh_ms ||
                      (!view->past && view->data->source.health != HEALTH_OK);
    }
}

// tputop's own series are already merged, and their ids are the devices' places.
static void place_own(Host *host, const Readings *readings, SourceKind kind) {
    for (int ask = 0; ask <= ASK_FREE; ask++) {
        const ReadingList *list = &readings->figures[ask];
        for (int i = 0; i < list->count; i++) {
            Reading reading = list->items[i];
            if (reading.id < 0 || reading.id >= HOST_DEVICE_LIMIT)
                continue;
            RESIZE(host->devices, host->device_count, MAX(host->device_count, (int)reading.id + 1));
            if (ask == ASK_FREE) {
                host->devices[reading.id].unowned = reading.number == 1 && !list->stale;
                continue;
            }
            Value value = figure_value((Figure)ask, reading.number);
            host->devices[reading.id].figures[ask] =
                value.quality && list->stale ? (Value){value.number, QUALITY_STALE} : value;
            host->origins[ask] = (FigureOrigin){kind, list->read_ms};
        }
    }
}

static void fill_host(const FillTime *view, const HostSeries *sighting, int64_t newest_ms, const Source *told,
                      Sample *sample) {
    const PromDialect *dialect = &DIALECTS[sighting->dialect];
    Readings readings = {0};
    const Generation *generation = NULL;
    gather(view, sighting, newest_ms, &readings, sample, &generation);
    Host *host = APPEND(sample->hosts, sample->host_count);
    if (sighting->name_shared)
        TEXT_FORMAT(host->name, "%s/%s", sighting->first->instance, sighting->first->host);
    else
        TEXT_SET(host->name, sighting->first->host);
    TEXT_SET(host->mxu_note, "the server has no such series");
    Source *source = APPEND(host->sources, host->source_count);
    *source = *told;
    source->health = view->past ? HEALTH_OK : source->health;
    source->answered_ms = view->at_ms - MAX(view->wall_ms - newest_ms, 0);
    if (dialect->prefix) {
        gauges_drop_fillers(&readings, dialect->style, &(ReadingList){0});
        RESIZE(host->devices, host->device_count, readings_device_count(&readings));
    } else {
        place_own(host, &readings, source->kind);
    }
    host_set_generation(host, generation ? generation : readings_generation(&readings), !generation);
    if (dialect->prefix)
        merge_devices(host, &readings, source->kind, 0);
    readings_free(&readings);
}

static void fill_hosts(const FillTime *view, Sample *sample) {
    const FleetHosts *hosts = &view->data->hosts;
    HostFreshness *standings = mem_alloc((size_t)hosts->count * sizeof *standings);
    choose_families(view, standings);
    int hidden = hide_doubtful(hosts, standings);
    Source told = view->data->source;
    if (hidden && told.health == HEALTH_OK)
        TEXT_FORMAT(told.error, "%d host%s left out that no label tells from another exporter's: see --selector%s%s",
                    hidden, text_plural(hidden), *view->data->source.error ? "; " : "", view->data->source.error);
    for (int i = 0; i < hosts->count; i++)
        if (standings[i].shown)
            fill_host(view, &hosts->items[i], standings[i].newest_ms, &told, sample);
    free(standings);
}

void fleet_fill(const FleetData *data, int64_t wall_ms, int64_t at_ms, bool past, Sample *sample) {
    // The server's clock may be ahead of this one.
    FillTime view = {data, wall_ms, at_ms, past ? wall_ms : NEVER_MS, past};
    sample->scope = SCOPE_FLEET;
    sample->simulated = false;
    sample_resize(sample, 0);
    if (data->hosts.count)
        fill_hosts(&view, sample);
    if (sample->host_count)
        return;
    Host *host = APPEND(sample->hosts, sample->host_count);
    TEXT_SET(host->name, data->source.address);
    *APPEND(host->sources, host->source_count) = data->source;
}
