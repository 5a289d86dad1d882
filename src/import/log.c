// Keeps a log's hosts and devices, and passes its rows to the sorter.
#include "log.h"

#include "base/mem.h"
#include "base/units.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static size_t length_without_dot(const char *name) {
    size_t length = strlen(name);
    return length && name[length - 1] == '.' ? length - 1 : length;
}

// As in DNS, case and a final dot make no difference.
static int compare_names(const void *left, const void *right) {
    size_t a = length_without_dot(left);
    size_t b = length_without_dot(right);
    if (a != b)
        return a < b ? -1 : 1;
    return strncasecmp(left, right, a);
}

// Adds the host if it is new. Returns NULL past the limit.
static LogHost *find_host(LogPass *pass, const char *given) {
    char name[HOST_NAME_SIZE];
    TEXT_SET(name, *given ? given : "log");
    LogHost **known = tfind(name, &pass->host_tree, compare_names);
    if (known)
        return *known;
    if (pass->host_count == HOST_LIMIT)
        return NULL;
    LogHost *host = mem_alloc(sizeof *host);
    memcpy(host->name, name, sizeof name);
    host->index = pass->host_count;
    *APPEND(pass->hosts, pass->host_count) = host;
    tsearch(host, &pass->host_tree, compare_names);
    return host;
}

static bool are_known_to_differ(const Generation *a, const Generation *b) {
    return a && b && a != b;
}

// A generation's name goes before the size of its HBM, which counts only where neither has a name.
static bool is_other_generation(const LogHost *host, const Generation *named, const Generation *sized) {
    if (named || host->named)
        return are_known_to_differ(named, host->named);
    return are_known_to_differ(sized, host->sized);
}

// This is checked against a limit, since names that were cut short to fit could make two hosts one.
static size_t host_name_length(const Log *log, const DeviceEntry *entry) {
    size_t length = entry->host ? strlen(entry->host) : 0;
    bool has_tenant = entry->tenant && (!length || log->tenants_are_hosts);
    return has_tenant ? length + strlen(entry->tenant) : length;
}

// The tenant stands in for a missing host, and is part of the name once tenants have proved to be hosts.
static LogHost *find_host_by_name(Log *log, const DeviceEntry *entry) {
    const char *host = entry->host ? entry->host : "";
    const char *tenant = entry->tenant ? entry->tenant : "";
    if (!*host)
        return find_host(&log->pass, tenant);
    if (!*tenant || !log->tenants_are_hosts)
        return find_host(&log->pass, host);
    char name[HOST_NAME_SIZE];
    TEXT_FORMAT(name, "%s/%s", tenant, host);
    return find_host(&log->pass, name);
}

// A TPU of another generation is another host, whatever its name. Returns NULL past the limit.
static LogHost *host_of(Log *log, const DeviceEntry *entry) {
    LogHost *first = find_host_by_name(log, entry);
    if (!first)
        return NULL;
    const Generation *named = entry->accelerator && *entry->accelerator ? generation_by_name(entry->accelerator) : NULL;
    const Generation *sized = log_generation_by_hbm(entry->row.figures[FIGURE_HBM_TOTAL]);
    // A row that does not show its generation stays with whichever host had the name last.
    bool shows_generation = first->named ? named != NULL : sized != NULL;
    if (is_other_generation(first, named, sized)) {
        char name[HOST_NAME_SIZE];
        TEXT_FORMAT(name, "%.240s (%s)", first->name, (named ? named : sized)->name);
        first->successor = find_host(&log->pass, name);
        if (!first->successor)
            return NULL;
    } else if (shows_generation) {
        first->successor = NULL;
    }
    LogHost *host = first->successor ? first->successor : first;
    if (!host->named)
        host->named = named;
    if (!host->sized)
        host->sized = sized;
    return host;
}

// Adds a device at a position among its host's. Returns its index among all devices, or -1 past a limit.
static int add_device(LogPass *pass, LogHost *host, int position, const DeviceEntry *entry) {
    if (host->device_count == HOST_DEVICE_LIMIT || pass->device_count == SAMPLE_DEVICE_LIMIT)
        return -1;
    size_t later_count = (size_t)(host->device_count - position);
    RESIZE(host->devices, host->device_count, host->device_count + 1);
    memmove(host->devices + position + 1, host->devices + position, later_count * sizeof *host->devices);
    host->devices[position] = pass->device_count;
    *APPEND(pass->devices, pass->device_count) =
        (LogDevice){.host = host->index, .group = entry->group, .id = entry->id, .whole_chip = entry->whole_chip};
    return host->devices[position];
}

// Returns the index of the entry's device among all devices, and adds it if it is new. Returns -1 past a limit.
static int find_device(LogPass *pass, LogHost *host, const DeviceEntry *entry) {
    int low = 0;
    int high = host->device_count;
    while (low < high) {
        int middle = (low + high) / 2;
        const LogDevice *device = &pass->devices[host->devices[middle]];
        if (device->group == entry->group && device->id == entry->id)
            return host->devices[middle];
        bool comes_before = device->group != entry->group ? device->group < entry->group : device->id < entry->id;
        if (comes_before)
            low = middle + 1;
        else
            high = middle;
    }
    return add_device(pass, host, low, entry);
}

bool log_mostly_ordered(const LogPass *pass, long breaks) {
    return pass->row_count >= 3 * (breaks + pass->device_count);
}

const Generation *log_generation_by_hbm(double total_bytes) {
    const Generation *generation = generation_by_hbm(total_bytes);
    if (!generation)
        return NULL;
    // A round size, as v2 and v3 may have, is what a log may give for any chip.
    bool is_round = generation->duty_per_chip && total_bytes / MIB > 0.99 * generation->hbm_mib;
    return is_round ? NULL : generation;
}

// A first pass that has met an ambiguous cell goes on only to gather evidence.
static bool is_gathering_evidence(const Log *log) {
    return log->pass.unsure && !log->reread;
}

DeviceEntry log_entry(long line) {
    DeviceEntry entry = {.row.line = (uint32_t)line};
    for (int figure = 0; figure < MAIN_FIGURE_COUNT; figure++)
        entry.row.figures[figure] = NAN;
    return entry;
}

bool log_add(Log *log, DeviceEntry *entry) {
    LogPass *pass = &log->pass;
    const TextFile *file = &log->file;
    LogRow *row = &entry->row;
    if (host_name_length(log, entry) > LOG_HOST_NAME_LIMIT) {
        log->file.past_limit = true;
        return text_file_refuse(file, row->line, "a host's name is longer than the limit of %d bytes",
                                LOG_HOST_NAME_LIMIT);
    }
    LogHost *host = host_of(log, entry);
    if (!host)
        return text_file_refuse(file, row->line, "past the limit of %d hosts", HOST_LIMIT);
    row->device = find_device(pass, host, entry);
    if (row->device < 0 && host->device_count == HOST_DEVICE_LIMIT)
        return text_file_refuse(file, row->line, "past the limit of %d devices a host", HOST_DEVICE_LIMIT);
    if (row->device < 0)
        return text_file_refuse(file, row->line, "past the limit of %d devices in all", SAMPLE_DEVICE_LIMIT);
    pass->row_count++;
    if (pass->row_count > LOG_ROW_LIMIT)
        return FAIL(file->error, "%s has more than the limit of %d rows", file->path, LOG_ROW_LIMIT);
    if (log->options->progress && pass->row_count % LOG_PROGRESS_ROWS == 0)
        log->options->progress(LOG_READING_SHARE * (double)file->at.offset / (double)file->size);
    if (is_gathering_evidence(log))
        return true;
    order_place(log, entry);
    return sorter_add(pass->sorter, row, file->error);
}

static void free_pass(LogPass *pass) {
    sorter_free(pass->sorter);
    for (int i = 0; i < pass->host_count; i++)
        free(pass->hosts[i]->devices);
    tdestroy(pass->host_tree, free);
    free(pass->hosts);
    free(pass->devices);
    free(pass->run_offsets);
    *pass = (LogPass){0};
}

static void start_pass(Log *log) {
    free_pass(&log->pass);
    // Times without a date start on the second day, as they may run backwards. Every first one is within half a day of
    // noon, so it stays on that day.
    log->pass = (LogPass){.sorter = sorter_new(), .time_of_day = DAY_S / 2.0, .day_start = DAY_S};
    text_file_seek(&log->file, (TextPlace){0});
}

bool log_read(Log *log, bool (*read_pass)(void *reader), void *reader) {
    log->date_order = log->options->date_order;
    bool again;
    do {
        start_pass(log);
        if (!read_pass(reader) || log->file.failed)
            return false;
        again = is_gathering_evidence(log) || log->pass.misread || order_learn(log);
        log->reread = true;
    } while (again);
    if (!log->pass.row_count)
        return FAIL(log->file.error, "%s has a header but no rows of figures", log->file.path);
    return true;
}

void log_free(Log *log) {
    free_pass(&log->pass);
    text_file_free(&log->file);
}
