// The host's CPU, memory and I/O.
#include "local.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CPU_MS (WINDOW_MS - SECOND_MS / 2)
#define IO_MS (30 * SECOND_MS)

static Value share_pct(double part, double whole) {
    return value_of(whole > 0 && part >= 0 && part <= whole ? round(100 * part / whole) : NAN);
}

static void read_cpu(Load *load, const char *root) {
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

static double received_bytes(char *table) {
    double total = NAN;
    for (char *line; (line = strsep(&table, "\n"));)
        if (strchr(line, ':'))
            total = fmax(total, 0) + (text_starts(text_trim(line), "lo:") ? 0 : number_after(line, ":"));
    return total;
}

static Value mib_a_second(double bytes, double seconds) {
    return value_of(bytes >= 0 ? round(10 * bytes / MIB / seconds) / 10 : NAN);
}

static void read_memory_and_io(Load *load, const char *root, double seconds) {
    char text[8192];
    file_read_short(procfs_path(root, "/proc/meminfo").text, text, sizeof text);
    double total_kib = number_after(text, "MemTotal:");
    load->signals[SIGNAL_MEMORY_TOTAL] = value_of(round(total_kib / 1024));
    load->signals[SIGNAL_MEMORY_USED] = value_of(round((total_kib - number_after(text, "MemAvailable:")) / 1024));
    file_read_short(procfs_path(root, "/proc/vmstat").text, text, sizeof text);
    double read_kib = number_after(text, "\npgpgin ");
    file_read_short(procfs_path(root, "/proc/net/dev").text, text, sizeof text);
    double received = received_bytes(text);
    load->signals[SIGNAL_DISK_READ] = mib_a_second(1024 * (read_kib - load->read_kib), seconds);
    load->signals[SIGNAL_NETWORK_IN] = mib_a_second(received - load->received_bytes, seconds);
    load->read_kib = read_kib;
    load->received_bytes = received;
}

void load_tick(Load *load, const char *root) {
    int64_t now_ms = clock_steady_ms();
    // A rate needs two readings, so the second follows the first soon.
    bool starting = load->reads < 2;
    if (load->reads && now_ms - load->cpu_ms < (starting ? SECOND_MS / 2 : CPU_MS))
        return;
    if (!load->reads && !*root)
        load->signals[SIGNAL_CPUS] = value_of((double)sysconf(_SC_NPROCESSORS_ONLN));
    read_cpu(load, root);
    load->cpu_ms = now_ms;
    if (starting || now_ms - load->io_ms >= IO_MS) {
        read_memory_and_io(load, root, load->reads ? (double)(now_ms - load->io_ms) / 1000 : NAN);
        load->io_ms = now_ms;
    }
    load->reads += starting;
}
