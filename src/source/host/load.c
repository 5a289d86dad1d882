// The host's CPU, memory and I/O.
#include "local.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IO_MS (30 * SECOND_MS)

static Value share_pct(double part, double whole) {
    return value_of(whole > 0 && part >= 0 && part <= whole ? round(100 * part / whole) : NAN);
}

static void read_cpu(LoadReader *load, const char *root) {
    enum { IDLE = 3, IO_WAIT, COLUMNS = 8 };
    char text[256], *at = text + strlen("cpu");
    if (!file_read_short(procfs_path(root, "/proc/stat").text, text, sizeof text) || !text_starts(text, "cpu "))
        return;
    double ticks[COLUMNS], total = 0;
    for (int i = 0; i < COLUMNS; i++)
        total += ticks[i] = (double)strtoull(at, &at, 10);
    double busy = total - ticks[IDLE] - ticks[IO_WAIT], elapsed = load->reads ? total - load->total : NAN;
    load->signals[SIGNAL_CPU] = share_pct(busy - load->busy, elapsed);
    load->signals[SIGNAL_IO_WAIT] = share_pct(fmax(ticks[IO_WAIT] - load->waiting, 0), elapsed);
    load->busy = busy;
    load->waiting = ticks[IO_WAIT];
    load->total = total;
}

static double number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? (double)strtoull(at + strlen(label), NULL, 10) : NAN;
}

// The sum of one column of /proc/net/dev over all but loopback.
static double network_bytes(const char *table, int column) {
    double total = NAN;
    for (char *colon; (colon = strchr(table, ':')); table = colon) {
        bool loopback = colon - table >= 3 && text_starts(colon - 3, " lo:");
        double number = 0;
        colon++;
        for (int i = 0; i <= column; i++)
            number = (double)strtoull(colon, &colon, 10);
        total = fmax(total, 0) + (loopback ? 0 : number);
    }
    return total;
}

static Value mib_a_second(double bytes, double seconds) {
    return value_of(bytes >= 0 ? round(10 * bytes / MIB / seconds) / 10 : NAN);
}

static void read_memory_and_io(LoadReader *load, const char *root, double seconds) {
    char text[8192];
    file_read_short(procfs_path(root, "/proc/meminfo").text, text, sizeof text);
    double total_kib = number_after(text, "MemTotal:");
    load->signals[SIGNAL_MEMORY_TOTAL] = value_of(round(total_kib / 1024));
    load->signals[SIGNAL_MEMORY_USED] = value_of(round((total_kib - number_after(text, "MemAvailable:")) / 1024));
    // In the order of their signals.
    double bytes[COUNT_OF(load->traffic_bytes)];
    file_read_short(procfs_path(root, "/proc/vmstat").text, text, sizeof text);
    bytes[0] = 1024 * number_after(text, "\npgpgin ");
    bytes[1] = 1024 * number_after(text, "\npgpgout ");
    load->oom_kills = number_after(text, "\noom_kill ");
    file_read_short(procfs_path(root, "/proc/net/dev").text, text, sizeof text);
    bytes[2] = network_bytes(text, 0);
    bytes[3] = network_bytes(text, 8);
    for (int i = 0; i < COUNT_OF(bytes); i++) {
        load->signals[SIGNAL_DISK_READ + i] = mib_a_second(bytes[i] - load->traffic_bytes[i], seconds);
        load->traffic_bytes[i] = bytes[i];
    }
}

void load_tick(LoadReader *load, const char *root, unsigned details) {
    int64_t now_ms = clock_steady_ms();
    // A rate needs two readings, so the second follows the first soon.
    bool soon = load->reads < 2 || details & WANT_FRESH_SIGNS;
    if (load->reads && now_ms - load->cpu_ms < (soon ? SECOND_MS / 2 : LOCAL_READ_MS))
        return;
    if (!load->reads && !*root)
        load->signals[SIGNAL_CPUS] = value_of((double)sysconf(_SC_NPROCESSORS_ONLN));
    read_cpu(load, root);
    load->cpu_ms = now_ms;
    if (soon || details & WANT_SIGNS || now_ms - load->io_ms >= IO_MS) {
        read_memory_and_io(load, root, load->reads ? (double)(now_ms - load->io_ms) / 1000 : NAN);
        load->io_ms = now_ms;
    }
    load->reads += load->reads < 2;
}
