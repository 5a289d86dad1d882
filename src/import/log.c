// Keeps a log's hosts and devices, and passes its rows to the sorter.
#include "log.h"

#include "base/mem.h"
#include "base/units.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// As in DNS, case and a final dot make no difference.
static int compare_names(const void *left, const void *right) {
    size_t a = strlen(left) - text_ends(left, "."), b = strlen(right) - text_ends(right, ".");
    return a != b ? (a > b) - (a < b) : strncasecmp(left, right, a);
}

static LogHost *find_host(LogPass *pass, const char *given) {
    char name[HOST_NAME_SIZE];
    TEXT_SET(name, *given ? given : "log");
    LogHost **known = tfind(name, &pass->host_tree, compare_names);
    if (known || pass->host_count == HOST_LIMIT)
        return known ? *known : NULL;
    LogHost *host = mem_alloc(sizeof *host);
    memcpy(host->name, name, sizeof name);
    host->index = pass->host_count;
    *APPEND(pass->hosts, pass->host_count) = host;
    tsearch(host, &pass->host_tree, compare_names);
    return host;
}

static bool is_other_generation(const LogHost *host, const Generation *named, const Generation *sized) {
    return named ? host->named && named != host->named : !host->named && sized && host->sized && sized != host->sized;
}

// Names that were cut short to fit could make two hosts one.
static size_t host_name_length(const Log *log, const DeviceEntry *entry) {
    size_t length = entry->host ? strlen(entry->host) : 0;
    bool has_tenant = entry->tenant && (!length || log->tenants_are_hosts);
    return has_tenant ? length + strlen(entry->tenant) : length;
}

// A TPU of another generation is another host, whatever its name. NULL past the limit.
static LogHost *host_of(Log *log, const DeviceEntry *entry) {
    char name[HOST_NAME_SIZE];
    const char *given = entry->host ? entry->host : "", *tenant = entry->tenant ? entry->tenant : "";
    if (*given && *tenant && log->tenants_are_hosts) {
        TEXT_FORMAT(name, "%s/%s", tenant, given);
        given = name;
    }
    LogHost *first = find_host(&log->pass, *given ? given : tenant), *host = first;
    const Generation *named = entry->accelerator && *entry->accelerator ? generation_by_name(entry->accelerator) : NULL,
                     *sized = log_generation_by_hbm(entry->row.figures[FIGURE_HBM_TOTAL]);
    if (!first)
        return NULL;
    if (is_other_generation(first, named, sized)) {
        TEXT_FORMAT(name, "%.240s (%s)", first->name, (named ? named : sized)->name);
        host = first->successor = find_host(&log->pass, name);
    } else if (first->named ? named : sized) {
        first->successor = NULL;
    } else if (first->successor) {
        host = first->successor;
    }
    if (host) {
        host->named = host->named ? host->named : named;
        host->sized = host->sized ? host->sized : sized;
    }
    return host;
}

// Its place among all devices, or -1 past a limit.
static int find_device(LogPass *pass, LogHost *host, const DeviceEntry *entry) {
    int low = 0;
    for (int high = host->device_count; low < high;) {
        int middle = (low + high) / 2;
        const LogDevice *device = &pass->devices[host->devices[middle]];
        if (device->group == entry->group && device->id == entry->id)
            return host->devices[middle];
        if (device->group != entry->group ? device->group < entry->group : device->id < entry->id)
            low = middle + 1;
        else
            high = middle;
    }
    if (host->device_count == HOST_DEVICE_LIMIT || pass->device_count == SAMPLE_DEVICE_LIMIT)
        return -1;
    RESIZE(host->devices, host->device_count, host->device_count + 1);
    memmove(host->devices + low + 1, host->devices + low, (size_t)(host->device_count - low - 1) * sizeof(int));
    host->devices[low] = pass->device_count;
    *APPEND(pass->devices, pass->device_count) =
        (LogDevice){.host = host->index, .group = entry->group, .id = entry->id, .whole_chip = entry->whole_chip};
    return host->devices[low];
}

bool log_mostly_ordered(const LogPass *pass, long breaks) {
    return pass->row_count >= 3 * (breaks + pass->device_count);
}

const Generation *log_generation_by_hbm(double total_bytes) {
    // A round size, as v2 and v3 may have, is what a log may give for any chip.
    const Generation *generation = generation_by_hbm(total_bytes);
    return generation && generation->duty_per_chip && total_bytes / MIB > 0.99 * generation->hbm_mib ? NULL
                                                                                                     : generation;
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
    if (++pass->row_count > LOG_ROW_LIMIT)
        return FAIL(file->error, "%s has more than the limit of %d rows", file->path, LOG_ROW_LIMIT);
    if (log->options->progress && pass->row_count % LOG_PROGRESS_ROWS == 0)
        log->options->progress(LOG_READING_SHARE * (double)file->at.offset / (double)file->size);
    if (pass->unsure && !log->reread)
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

bool log_read(Log *log, bool (*read_pass)(void *reader), void *reader) {
    log->date_order = log->options->date_order;
    for (bool again = true; again; log->reread = true) {
        free_pass(&log->pass);
        // Times without a date start on the second day, as they may run backwards. No first one is far from noon.
        log->pass = (LogPass){.sorter = sorter_new(), .time_of_day = DAY_S / 2.0, .day_start = DAY_S};
        text_file_seek(&log->file, (TextPlace){0});
        if (!read_pass(reader) || log->file.failed)
            return false;
        again = (log->pass.unsure && !log->reread) || log->pass.misread || order_learn(log);
    }
    return log->pass.row_count || FAIL(log->file.error, "%s has a header but no rows of figures", log->file.path);
}

void log_free(Log *log) {
    free_pass(&log->pass);
    text_file_free(&log->file);
}
