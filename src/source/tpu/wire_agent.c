// Reads the TPU agent's reply, which has a few percentages for each chip.
#include "wire.h"

#include "base/mem.h"
#include "telemetry.pb-c.h"

#include <stdlib.h>
#include <string.h>

// The agent numbers these types of figure from 1.
static const char *const FIGURE_NAMES[] = {AGENT_MXU, AGENT_BANDWIDTH, "agent.interconnect_utilization",
                                           "agent.sparsecore_utilization"};

static int compare_chip_ids(const void *left, const void *right) {
    ProtobufCBinaryData a = (*(Pb__AgentChip *const *)left)->id;
    ProtobufCBinaryData b = (*(Pb__AgentChip *const *)right)->id;
    size_t common = MIN(a.len, b.len);
    int by_bytes = common ? memcmp(a.data, b.data, common) : 0;
    if (by_bytes || a.len == b.len)
        return by_bytes;
    return a.len < b.len ? -1 : 1;
}

static const char *agent_fault(const Pb__AgentReply *reply, const Buf *body) {
    if (!reply || (!reply->n_chips && body->length >= EMPTY_REPLY_LIMIT_BYTES))
        return FAULT_MALFORMED;
    return reply->n_chips > HOST_DEVICE_LIMIT ? FAULT_DEVICES : NULL;
}

// A 7x host sends each chip twice.
static bool repeats_previous_chip(const Pb__AgentReply *reply, size_t index) {
    if (index == 0 || !reply->chips[index]->id.len)
        return false;
    return compare_chip_ids(&reply->chips[index - 1], &reply->chips[index]) == 0;
}

// The chip's figure of this type, to a hundredth of a percent, or NaN.
static double percent_of(const Pb__AgentChip *chip, int type) {
    double percent = NAN;
    for (size_t i = 0; i < chip->n_figures; i++)
        if (chip->figures[i]->type == type && isfinite(chip->figures[i]->percent))
            percent = round((double)chip->figures[i]->percent * 100) / 100;
    return percent;
}

static Family *read_figure(const Pb__AgentReply *reply, int type) {
    Family *family = family_new(FIGURE_NAMES[type - 1], "Percent, from the host's agent.");
    for (size_t i = 0; i < reply->n_chips; i++) {
        if (repeats_previous_chip(reply, i))
            continue;
        Point *point = family_add_point(family, POINT_GAUGE);
        point_add_label(point, "entry", text_short("%d", family->point_count - 1).text);
        point->value = percent_of(reply->chips[i], type);
    }
    return family;
}

const char *wire_read_agent(const Buf *body, int64_t read_ms, SeriesList *out) {
    WireArena arena = {0};
    const Pb__AgentReply *reply = wire_unpack_reply(&arena, &pb__agent_reply__descriptor, body);
    const char *fault = agent_fault(reply, body);
    if (!fault) {
        if (reply->n_chips)
            qsort(reply->chips, reply->n_chips, sizeof(void *), compare_chip_ids);
        for (int type = 1; type <= COUNT_OF(FIGURE_NAMES); type++)
            series_put(out, read_figure(reply, type), read_ms);
    }
    wire_free(&arena);
    return fault;
}
