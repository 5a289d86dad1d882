// The runtime's core states and the agent's figures.
#include "wire.h"

#include "base/mem.h"
#include "telemetry.pb-c.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static void add_named(Point *point, const char *key, int number, const char *const *names, int count) {
    point_add_label(point, key, number >= 0 && number < count ? names[number] : text_short("type %d", number).text);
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

static void read_core(const Pb__CoreEntry *entry, Family *cores, Family *sequencers, Family *queued) {
    const Pb__Core *core = entry->core;
    const Pb__CoreOnChip *on_chip = core->id ? core->id->on_chip : NULL;
    Point *point = add_row(cores, entry);
    add_named(point, "type", on_chip ? on_chip->type : 0, CORE_TYPES, COUNT_OF(CORE_TYPES));
    add_integer(point, "index", on_chip ? on_chip->index : 0);
    point_add_label(point, "debugger", core->debugger ? "true" : "false");
    add_hex(point, "fingerprint", core->fingerprint);
    add_integer(point, "launch_id", core->launch_id);
    add_text(point, "error", core->error);
    for (size_t i = 0; i < core->n_sequencers; i++) {
        const Pb__Sequencer *sequencer = core->sequencers[i];
        point = add_row(sequencers, entry);
        add_named(point, "type", sequencer->type, SEQUENCER_TYPES, COUNT_OF(SEQUENCER_TYPES));
        add_integer(point, "index", sequencer->index);
        add_integer(point, "pc", sequencer->pc);
        add_integer(point, "tag", sequencer->tag);
        add_integer(point, "tracemark", sequencer->tracemark);
        add_integer(point, "program_id", sequencer->program_id);
        add_integer(point, "run_id", sequencer->run_id);
        add_text(point, "hlo_location", sequencer->hlo_location);
        add_text(point, "hlo_detail", sequencer->hlo_detail);
    }
    for (size_t i = 0; i < core->n_queued; i++) {
        point = add_row(queued, entry);
        add_integer(point, "run_id", core->queued[i]->run_id);
        add_integer(point, "launch_id", core->queued[i]->launch_id);
        add_hex(point, "fingerprint", core->queued[i]->fingerprint);
    }
}

static int by_core_id(const void *left, const void *right) {
    const Pb__CoreEntry *a = *(Pb__CoreEntry *const *)left, *b = *(Pb__CoreEntry *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

static const char *status_fault(const Pb__StatusReply *reply) {
    if (!reply)
        return FAULT_MALFORMED;
    size_t sequencers = 0, queued = 0;
    for (size_t i = 0; i < reply->n_cores; i++)
        if (reply->cores[i]->core) {
            sequencers += reply->cores[i]->core->n_sequencers;
            queued += reply->cores[i]->core->n_queued;
        }
    size_t most = MAX(sequencers, queued);
    return MAX(reply->n_cores, most) > FAMILY_POINT_LIMIT ? FAULT_POINTS : NULL;
}

const char *wire_read_status(const Buf *body, int64_t read_ms, SeriesList *out) {
    WireArena arena = {0};
    const Pb__StatusReply *reply = wire_unpack_reply(&arena, &pb__status_reply__descriptor, body);
    const char *fault = status_fault(reply);
    if (!fault) {
        Family *cores = family_new(FAMILY_CORES, NULL), *sequencers = family_new(FAMILY_SEQUENCERS, NULL),
               *queued = family_new(FAMILY_QUEUED, NULL);
        if (reply->n_cores)
            qsort(reply->cores, reply->n_cores, sizeof(void *), by_core_id);
        for (size_t i = 0; i < reply->n_cores; i++)
            if (reply->cores[i]->core)
                read_core(reply->cores[i], cores, sequencers, queued);
        series_put(out, cores, read_ms);
        series_put(out, sequencers, read_ms);
        series_put(out, queued, read_ms);
    }
    wire_free(&arena);
    return fault;
}

static int by_chip_id(const void *left, const void *right) {
    ProtobufCBinaryData a = (*(Pb__AgentChip *const *)left)->id, b = (*(Pb__AgentChip *const *)right)->id;
    int order = a.len && b.len ? memcmp(a.data, b.data, MIN(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

static const char *agent_fault(const Pb__AgentReply *reply, const Buf *body) {
    // Random bytes now and then parse, as a long message of nothing but unknown fields.
    if (!reply || (!reply->n_chips && body->length >= 16))
        return FAULT_MALFORMED;
    return reply->n_chips > HOST_DEVICE_LIMIT ? FAULT_DEVICES : NULL;
}

const char *wire_read_agent(const Buf *body, int64_t read_ms, SeriesList *out) {
    static const char *const names[] = {AGENT_MXU, AGENT_BANDWIDTH, "agent.interconnect_utilization",
                                        "agent.sparsecore_utilization"};
    WireArena arena = {0};
    const Pb__AgentReply *reply = wire_unpack_reply(&arena, &pb__agent_reply__descriptor, body);
    const char *fault = agent_fault(reply, body);
    if (!fault && reply->n_chips)
        qsort(reply->chips, reply->n_chips, sizeof(void *), by_chip_id);
    for (int type = 1; !fault && type <= COUNT_OF(names); type++) {
        Family *family = family_new(names[type - 1], "Percent, from the host's agent.");
        for (size_t i = 0; i < reply->n_chips; i++) {
            const Pb__AgentChip *chip = reply->chips[i];
            // A 7x host sends a chip twice.
            if (i && chip->id.len && by_chip_id(&reply->chips[i - 1], &reply->chips[i]) == 0)
                continue;
            Point *point = family_add_point(family, POINT_GAUGE);
            add_integer(point, "entry", family->point_count - 1);
            for (size_t f = 0; f < chip->n_figures; f++)
                if (chip->figures[f]->type == type && isfinite(chip->figures[f]->percent))
                    point->value = round((double)chip->figures[f]->percent * 100) / 100;
        }
        series_put(out, family, read_ms);
    }
    wire_free(&arena);
    return fault;
}
