#include "load.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The usual time between two readings of memory and traffic.
#define IO_MS (30 * SECOND_MS)
#define KIB 1024

// Columns of /proc/net/dev, counted after an interface's name.
enum { COLUMN_RECEIVED = 0, COLUMN_SENT = 8 };

static Value share_pct(double part, double whole) {
    bool is_share = whole > 0 && part >= 0 && part <= whole;
    return value_of(is_share ? round(100 * part / whole) : NAN);
}

static bool read_ticks(const char *root, CpuTicks *ticks) {
    enum { IDLE = 3, IO_WAIT, COLUMNS = 8 };
    char text[256];
    if (!file_read_short(procfs_path(root, "/proc/stat").text, text, sizeof text) || !text_starts(text, "cpu "))
        return false;
    char *at = text + strlen("cpu");
    double columns[COLUMNS];
    double all = 0;
    for (int i = 0; i < COLUMNS; i++) {
        columns[i] = (double)strtoull(at, &at, 10);
        all += columns[i];
    }
    *ticks = (CpuTicks){.busy = all - columns[IDLE] - columns[IO_WAIT], .io_wait = columns[IO_WAIT], .all = all};
    return true;
}

static void read_cpu(LoadReader *load, const char *root) {
    CpuTicks now;
    if (!read_ticks(root, &now))
        return;
    double elapsed = load->cpu_ms ? now.all - load->ticks.all : NAN;
    load->signals[SIGNAL_CPU] = share_pct(now.busy - load->ticks.busy, elapsed);
    load->signals[SIGNAL_IO_WAIT] = share_pct(fmax(now.io_wait - load->ticks.io_wait, 0), elapsed);
    load->ticks = now;
}

// Returns NaN if the label is missing.
static double number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? (double)strtoull(at + strlen(label), NULL, 10) : NAN;
}

static void read_memory(LoadReader *load, const char *root) {
    char text[8192];
    file_read_short(procfs_path(root, "/proc/meminfo").text, text, sizeof text);
    double total_kib = number_after(text, "MemTotal:");
    double used_kib = total_kib - number_after(text, "MemAvailable:");
    load->signals[SIGNAL_MEMORY_TOTAL] = value_of(round(total_kib / KIB));
    load->signals[SIGNAL_MEMORY_USED] = value_of(round(used_kib / KIB));
}

// The sum of one column of /proc/net/dev over all interfaces but loopback. It is NaN if none at all is listed.
static double network_bytes(const char *table, int column) {
    char *colon = strchr(table, ':');
    double total = colon ? 0 : NAN;
    while (colon) {
        const char *name_end = colon;
        char *at = colon + 1;
        double bytes = 0;
        for (int i = 0; i <= column; i++)
            bytes = (double)strtoull(at, &at, 10);
        size_t loopback_length = strlen(" lo");
        bool is_loopback =
            (size_t)(name_end - table) >= loopback_length && text_starts(name_end - loopback_length, " lo:");
        if (!is_loopback)
            total += bytes;
        colon = strchr(at, ':');
    }
    return total;
}

static Value mib_a_second(double bytes, double seconds) {
    return value_of(bytes >= 0 ? round(10 * bytes / MIB / seconds) / 10 : NAN);
}

// `seconds` have passed since the last reading, or NaN if there was none.
static void read_traffic_and_kills(LoadReader *load, const char *root, double seconds) {
    char text[8192];
    TrafficTotals now;
    file_read_short(procfs_path(root, "/proc/vmstat").text, text, sizeof text);
    now.disk_read = KIB * number_after(text, "\npgpgin ");
    now.disk_written = KIB * number_after(text, "\npgpgout ");
    load->oom_kills = number_after(text, "\noom_kill ");
    file_read_short(procfs_path(root, "/proc/net/dev").text, text, sizeof text);
    now.received = network_bytes(text, COLUMN_RECEIVED);
    now.sent = network_bytes(text, COLUMN_SENT);

    const TrafficTotals *before = &load->traffic;
    load->signals[SIGNAL_DISK_READ] = mib_a_second(now.disk_read - before->disk_read, seconds);
    load->signals[SIGNAL_DISK_WRITE] = mib_a_second(now.disk_written - before->disk_written, seconds);
    load->signals[SIGNAL_NETWORK_IN] = mib_a_second(now.received - before->received, seconds);
    load->signals[SIGNAL_NETWORK_OUT] = mib_a_second(now.sent - before->sent, seconds);
    load->traffic = now;
}

void load_tick(LoadReader *load, const char *root, unsigned details) {
    int64_t now_ms = clock_steady_ms();
    bool is_first = !load->cpu_ms;
    bool hurried = !load->has_rates || details & WANT_FRESH_SIGNS;
    if (!is_first && now_ms - load->cpu_ms < (hurried ? LOCAL_REREAD_MS : LOCAL_READ_MS))
        return;
    if (is_first && !*root)
        load->signals[SIGNAL_CPUS] = value_of((double)sysconf(_SC_NPROCESSORS_ONLN));
    read_cpu(load, root);
    load->cpu_ms = now_ms;
    if (hurried || details & WANT_SIGNS || now_ms - load->io_ms >= IO_MS) {
        read_memory(load, root);
        read_traffic_and_kills(load, root, is_first ? NAN : (double)(now_ms - load->io_ms) / SECOND_MS);
        load->io_ms = now_ms;
    }
    load->has_rates = !is_first;
}
