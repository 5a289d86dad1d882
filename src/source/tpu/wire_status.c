// Reads the runtime's reply about the state of its cores. Each core, sequencer and queued program becomes a point that
// has only labels.
#include "wire.h"

#include "base/mem.h"
#include "telemetry.pb-c.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const CORE_TYPES[] = {"invalid", "TensorCore", "SparseCore v0", "SparseCore"};
static const char *const SEQUENCER_TYPES[] = {"invalid",
                                              "TensorCore",
                                              "SparseCore v0",
                                              "SparseCore v0 address handler",
                                              "SparseCore",
                                              "SparseCore tile access",
                                              "SparseCore tile execute"};

static void add_integer(Point *point, const char *key, int64_t integer) {
    point_add_label(point, key, text_short("%" PRId64, integer).text);
}

static void add_type(Point *point, int type, const char *const *names, int count) {
    bool is_known = type >= 0 && type < count;
    point_add_label(point, "type", is_known ? names[type] : text_short("type %d", type).text);
}

static void add_hex(Point *point, const char *key, ProtobufCBinaryData bytes) {
    Buf hex = {0};
    wire_hex(&hex, bytes);
    point_add_label(point, key, buf_string(&hex));
    buf_free(&hex);
}

static void add_text(Point *point, const char *key, const char *text) {
    if (text && *text)
        point_add_label(point, key, text);
}

static Point *add_row(Family *family, const Pb__CoreEntry *entry) {
    Point *point = family_add_point(family, POINT_NONE);
    add_integer(point, "core", entry->id);
    add_integer(point, "chip", entry->core->id ? entry->core->id->chip : 0);
    return point;
}

static void add_core(const Pb__CoreEntry *entry, Family *cores) {
    const Pb__Core *core = entry->core;
    const Pb__CoreOnChip *on_chip = core->id ? core->id->on_chip : NULL;
    Point *point = add_row(cores, entry);
    add_type(point, on_chip ? on_chip->type : 0, CORE_TYPES, COUNT_OF(CORE_TYPES));
    add_integer(point, "index", on_chip ? on_chip->index : 0);
    point_add_label(point, "debugger", core->debugger ? "true" : "false");
    add_hex(point, "fingerprint", core->fingerprint);
    add_integer(point, "launch_id", core->launch_id);
    add_text(point, "error", core->error);
}

static void add_sequencers(const Pb__CoreEntry *entry, Family *sequencers) {
    for (size_t i = 0; i < entry->core->n_sequencers; i++) {
        const Pb__Sequencer *sequencer = entry->core->sequencers[i];
        Point *point = add_row(sequencers, entry);
        add_type(point, sequencer->type, SEQUENCER_TYPES, COUNT_OF(SEQUENCER_TYPES));
        add_integer(point, "index", sequencer->index);
        add_integer(point, "pc", sequencer->pc);
        add_integer(point, "tag", sequencer->tag);
        add_integer(point, "tracemark", sequencer->tracemark);
        add_integer(point, "program_id", sequencer->program_id);
        add_integer(point, "run_id", sequencer->run_id);
        add_text(point, "hlo_location", sequencer->hlo_location);
        add_text(point, "hlo_detail", sequencer->hlo_detail);
    }
}

static void add_queued_programs(const Pb__CoreEntry *entry, Family *queued) {
    const Pb__Core *core = entry->core;
    for (size_t i = 0; i < core->n_queued; i++) {
        Point *point = add_row(queued, entry);
        add_integer(point, "run_id", core->queued[i]->run_id);
        add_integer(point, "launch_id", core->queued[i]->launch_id);
        add_hex(point, "fingerprint", core->queued[i]->fingerprint);
    }
}

static int compare_core_ids(const void *left, const void *right) {
    const Pb__CoreEntry *a = *(Pb__CoreEntry *const *)left;
    const Pb__CoreEntry *b = *(Pb__CoreEntry *const *)right;
    if (a->id == b->id)
        return 0;
    return a->id < b->id ? -1 : 1;
}

static const char *status_fault(const Pb__StatusReply *reply) {
    if (!reply)
        return FAULT_MALFORMED;
    size_t sequencers = 0;
    size_t queued = 0;
    for (size_t i = 0; i < reply->n_cores; i++) {
        const Pb__Core *core = reply->cores[i]->core;
        if (!core)
            continue;
        sequencers += core->n_sequencers;
        queued += core->n_queued;
    }
    size_t most = MAX(sequencers, queued);
    return MAX(reply->n_cores, most) > FAMILY_POINT_LIMIT ? FAULT_POINTS : NULL;
}

static void read_status(const Pb__StatusReply *reply, int64_t read_ms, SeriesList *out) {
    Family *cores = family_new(FAMILY_CORES, NULL);
    Family *sequencers = family_new(FAMILY_SEQUENCERS, NULL);
    Family *queued = family_new(FAMILY_QUEUED, NULL);
    if (reply->n_cores)
        qsort(reply->cores, reply->n_cores, sizeof(void *), compare_core_ids);
    for (size_t i = 0; i < reply->n_cores; i++) {
        const Pb__CoreEntry *entry = reply->cores[i];
        if (!entry->core)
            continue;
        add_core(entry, cores);
        add_sequencers(entry, sequencers);
        add_queued_programs(entry, queued);
    }
    series_put(out, cores, read_ms);
    series_put(out, sequencers, read_ms);
    series_put(out, queued, read_ms);
}

const char *wire_read_status(const Buf *body, int64_t read_ms, SeriesList *out) {
    WireArena arena = {0};
    const Pb__StatusReply *reply = wire_unpack_reply(&arena, &pb__status_reply__descriptor, body);
    const char *fault = status_fault(reply);
    if (!fault)
        read_status(reply, read_ms, out);
    wire_free(&arena);
    return fault;
}
