// Makes up the details that only some views show: network latencies, the state of each core, and the loader's metrics.
#include "demo.h"

#include "base/mem.h"

#define BUCKETS 12
#define ODD_CORE 5
#define BYTES_A_STEP (16 << 20)

// Adds a point of about `count` values around `typical`, in buckets that double.
static Point *add_spread(Family *family, PointKind kind, double typical, double count) {
    static const double SHARES[BUCKETS] = {0, 0, 0, 0.01, 0.17, 0.6, 0.19, 0.025, 0.005};
    Point *point = family_add_point(family, kind);
    for (int i = 0; i < BUCKETS; i++) {
        Bucket bucket = {.upper = typical * pow(2, i - 4.5), .count = floor(count * SHARES[i])};
        *APPEND(point->buckets, point->bucket_count) = bucket;
        point->count += bucket.count;
    }
    point->value = point->count > 0 ? typical * 1.2 : NAN;
    return point;
}

static void add_network(const Simulation *simulation, int64_t read_ms, SeriesList *out) {
    static const struct {
        const char *name;
        double typical;
        bool by_size; // it has a point for each size of buffer
    } METRICS[] = {
        {"dcn_transfer_latencies.microsecond", 2100, true},
        {"dcn_inbound_transfer_latencies.microsecond", 1900, true},
        {"host_to_device_transfer_latencies.microsecond", 310, true},
        {"device_to_host_transfer_latencies.microsecond", 350, true},
        {"collective_end_to_end_latencies.microsecond", 5200, true},
        {"mxla_compute_latencies.microsecond", 140, true},
        {"grpc_tcp_min_rtt.microsecond", 48, false},
        {"grpc_tcp_delivery_rate.Mbps", 9400, false},
    };
    for (int i = 0; i < COUNT_OF(METRICS); i++) {
        char name[128];
        TEXT_FORMAT(name, "megascale.%s.cumulative.distribution", METRICS[i].name);
        Family *family = family_new(name, NULL);
        Point *point = add_spread(family, POINT_DISTRIBUTION, METRICS[i].typical, 8 * simulation->steps);
        if (METRICS[i].by_size) {
            point_add_label(point, "buffer-size", "1MB+");
            point = add_spread(family, POINT_DISTRIBUTION, 6 * METRICS[i].typical, 2 * simulation->steps);
            point_add_label(point, "buffer-size", "8MB+");
        }
        series_put(out, family, read_ms);
    }
}

// In some scenarios one core runs another program than the rest.
static bool runs_other_program(const Simulation *simulation, int core) {
    DemoTwist twist = simulation->scenario->twist;
    return core == ODD_CORE && (twist == TWIST_SLICE_ERROR || twist == TWIST_STRAGGLER);
}

static const char *fingerprint_of(const Simulation *simulation, int core) {
    return runs_other_program(simulation, core) ? "07be41c9a2d35f60" : "9f3c1a7e5b08d264";
}

static void add_number(Point *point, const char *key, double number) {
    point_add_label(point, key, text_short("%.0f", number).text);
}

static Point *add_row(Family *family, int core) {
    Point *point = family_add_point(family, POINT_NONE);
    add_number(point, "core", core);
    add_number(point, "chip", core);
    return point;
}

static void add_core(const Simulation *simulation, int core, Family *cores) {
    Point *point = add_row(cores, core);
    point_add_label(point, "type", "TensorCore");
    point_add_label(point, "index", "0");
    point_add_label(point, "debugger", "false");
    point_add_label(point, "fingerprint", fingerprint_of(simulation, core));
    add_number(point, "launch_id", simulation->steps);
}

static void add_sequencer(const Simulation *simulation, int core, bool with_location, Family *sequencers) {
    bool is_odd = runs_other_program(simulation, core);
    Point *point = add_row(sequencers, core);
    point_add_label(point, "type", "TensorCore");
    point_add_label(point, "index", "0");
    add_number(point, "pc", 4096 + fmod(simulation->steps * 37 + core * 11, 9000));
    point_add_label(point, "tag", "0");
    point_add_label(point, "tracemark", "2147483647");
    point_add_label(point, "program_id", is_odd ? "12" : "7");
    add_number(point, "run_id", simulation->steps);
    if (with_location)
        point_add_label(point, "hlo_location", is_odd ? "jit_eval_step/all-gather.4" : "jit_train_step/fusion.112");
}

static void add_queued_program(const Simulation *simulation, int core, Family *queued) {
    Point *point = add_row(queued, core);
    add_number(point, "run_id", simulation->steps + 1);
    add_number(point, "launch_id", simulation->steps + 1);
    point_add_label(point, "fingerprint", fingerprint_of(simulation, core));
}

static void add_cores(const Simulation *simulation, bool with_locations, int64_t read_ms, SeriesList *out) {
    Family *cores = family_new(FAMILY_CORES, NULL);
    Family *sequencers = family_new(FAMILY_SEQUENCERS, NULL);
    Family *queued = family_new(FAMILY_QUEUED, NULL);
    for (int core = 0; core < simulation->device_count; core++) {
        add_core(simulation, core, cores);
        add_sequencer(simulation, core, with_locations, sequencers);
        add_queued_program(simulation, core, queued);
    }
    series_put(out, cores, read_ms);
    series_put(out, sequencers, read_ms);
    series_put(out, queued, read_ms);
}

static void add_loader(const Simulation *simulation, int64_t read_ms, SeriesList *out) {
    Family *waits = family_new("grain_python_data_loader_iterator_get_next", NULL);
    double wait_ns = simulation->scenario->twist == TWIST_GRAIN ? 1e8 : 4e5;
    add_spread(waits, POINT_HISTOGRAM, wait_ns, simulation->steps);
    series_put(out, waits, read_ms);

    Family *reads = family_new("grain_python_data_sources_bytes_read_total", NULL);
    Point *bytes = family_add_point(reads, POINT_COUNTER);
    bytes->value = simulation->steps * BYTES_A_STEP;
    point_add_label(bytes, "source", "ArrayRecordDataSource");
    series_put(out, reads, read_ms);

    Family *saves = family_new("jax_orbax_write_blocking_duration_secs", NULL);
    Point *blocked = family_add_point(saves, POINT_SUMMARY);
    blocked->count = simulation->saves;
    blocked->value = simulation->saves > 0 ? simulation->blocked_s / simulation->saves : NAN;
    series_put(out, saves, read_ms);
}

void demo_add_series(const Simulation *simulation, unsigned details, int64_t read_ms, SeriesList *out) {
    if (details & WANT_NETWORK)
        add_network(simulation, read_ms, out);
    if (details & WANT_CORES)
        add_cores(simulation, details & WANT_HLO_LOCATION, read_ms, out);
    if (details & WANT_INPUT)
        add_loader(simulation, read_ms, out);
}
