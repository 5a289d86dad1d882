#include "demo.h"

#include "base/mem.h"

#define BUCKETS 12

// `count` values spread around `typical`, in buckets that double.
static void add_spread(Family *family, PointKind kind, const char *key, const char *label, double typical,
                       double count) {
    static const double shares[BUCKETS] = {0, 0, 0, 0.01, 0.17, 0.6, 0.19, 0.025, 0.005};
    Point *point = family_add_point(family, kind);
    if (key)
        point_add_label(point, key, label);
    for (int i = 0; i < BUCKETS; i++) {
        *APPEND(point->buckets, point->bucket_count) = (Bucket){typical * pow(2, i - 4.5), floor(count * shares[i])};
        point->count += floor(count * shares[i]);
    }
    point->value = point->count > 0 ? typical * 1.2 : NAN;
}

static void add_network(const Simulation *simulation, int64_t read_ms, SeriesList *out) {
    static const struct {
        const char *name;
        double typical;
        bool by_size;
    } kinds[] = {
        {"dcn_transfer_latencies.microsecond", 2100, true},
        {"dcn_inbound_transfer_latencies.microsecond", 1900, true},
        {"host_to_device_transfer_latencies.microsecond", 310, true},
        {"device_to_host_transfer_latencies.microsecond", 350, true},
        {"collective_end_to_end_latencies.microsecond", 5200, true},
        {"mxla_compute_latencies.microsecond", 140, true},
        {"grpc_tcp_min_rtt.microsecond", 48, false},
        {"grpc_tcp_delivery_rate.Mbps", 9400, false},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        char name[128];
        TEXT_FORMAT(name, "megascale.%s.cumulative.distribution", kinds[i].name);
        Family *family = family_new(name, NULL);
        add_spread(family, POINT_DISTRIBUTION, kinds[i].by_size ? "buffer-size" : NULL, "1MB+", kinds[i].typical,
                   8 * simulation->steps);
        if (kinds[i].by_size)
            add_spread(family, POINT_DISTRIBUTION, "buffer-size", "8MB+", 6 * kinds[i].typical, 2 * simulation->steps);
        series_put(out, family, read_ms);
    }
}

static Point *add_row(Family *family, int core, const char *const labels[][2], int count) {
    Point *point = family_add_point(family, POINT_NONE);
    point_add_label(point, "core", text_short("%d", core).text);
    point_add_label(point, "chip", text_short("%d", core).text);
    for (int i = 0; i < count; i++)
        point_add_label(point, labels[i][0], labels[i][1]);
    return point;
}

static void add_cores(const Simulation *simulation, bool located, int devices, int64_t read_ms, SeriesList *out) {
    Family *cores = family_new(FAMILY_CORES, NULL), *sequencers = family_new(FAMILY_SEQUENCERS, NULL),
           *queued = family_new(FAMILY_QUEUED, NULL);
    ShortText run = text_short("%.0f", simulation->steps), next = text_short("%.0f", simulation->steps + 1);
    for (int i = 0; i < devices; i++) {
        bool odd = i == 5 &&
                   (simulation->scenario->twist == TWIST_SLICE_ERROR || simulation->scenario->twist == TWIST_STRAGGLER);
        const char *fingerprint = odd ? "07be41c9a2d35f60" : "9f3c1a7e5b08d264";
        ShortText pc = text_short("%d", 4096 + (int)fmod(simulation->steps * 37 + i * 11, 9000));
        const char *const core[][2] = {{"type", "TensorCore"},
                                       {"index", "0"},
                                       {"debugger", "false"},
                                       {"fingerprint", fingerprint},
                                       {"launch_id", run.text}};
        const char *const sequencer[][2] = {{"type", "TensorCore"},
                                            {"index", "0"},
                                            {"pc", pc.text},
                                            {"tag", "0"},
                                            {"tracemark", "2147483647"},
                                            {"program_id", odd ? "12" : "7"},
                                            {"run_id", run.text}};
        const char *const waiting[][2] = {
            {"run_id", next.text}, {"launch_id", next.text}, {"fingerprint", fingerprint}};
        add_row(cores, i, core, COUNT_OF(core));
        add_row(queued, i, waiting, COUNT_OF(waiting));
        Point *point = add_row(sequencers, i, sequencer, COUNT_OF(sequencer));
        if (located)
            point_add_label(point, "hlo_location", odd ? "jit_eval_step/all-gather.4" : "jit_train_step/fusion.112");
    }
    series_put(out, cores, read_ms);
    series_put(out, sequencers, read_ms);
    series_put(out, queued, read_ms);
}

static void add_loader(const Simulation *simulation, int64_t read_ms, SeriesList *out) {
    double wait_ns = simulation->scenario->twist == TWIST_GRAIN ? 1e8 : 4e5;
    Family *family = family_new("grain_python_data_loader_iterator_get_next", NULL);
    add_spread(family, POINT_HISTOGRAM, NULL, NULL, wait_ns, simulation->steps);
    series_put(out, family, read_ms);
    family = family_new("grain_python_data_sources_bytes_read_total", NULL);
    family_add_point(family, POINT_COUNTER)->value = simulation->steps * 16777216;
    point_add_label(family->points, "source", "ArrayRecordDataSource");
    series_put(out, family, read_ms);
    family = family_new("jax_orbax_write_blocking_duration_secs", NULL);
    Point *point = family_add_point(family, POINT_SUMMARY);
    point->count = simulation->saves;
    point->value = simulation->saves > 0 ? simulation->blocked_s / simulation->saves : NAN;
    series_put(out, family, read_ms);
}

void demo_add_series(const Simulation *simulation, unsigned details, int devices, int64_t read_ms, SeriesList *out) {
    if (details & WANT_NETWORK)
        add_network(simulation, read_ms, out);
    if (details & WANT_CORES)
        add_cores(simulation, details & WANT_HLO_LOCATION, devices, read_ms, out);
    if (details & WANT_INPUT)
        add_loader(simulation, read_ms, out);
}
