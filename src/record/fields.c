#include "fields.h"

#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// No field holds a larger number, so one that does is read as missing.
#define VALUE_LIMIT 1e24

// PLAIN makes the row for a number, a flag or a text, and NAMED that for an enum with a table of names.
#define PLAIN(key, type, record, member)                                                                               \
    { key, offsetof(record, member), type, (int)sizeof(((record *)0)->member), NULL, 0 }
#define NAMED(key, record, member, names)                                                                              \
    { key, offsetof(record, member), FIELD_NAME, COUNT_OF(names), names, sizeof *(names) }

static const char *const TIMING_NAMES[TIMING_COUNT] = {"watched", "dated", "clocked", "elapsed", "order"};

static const RecordField SAMPLE_FIELDS[] = {
    PLAIN("interval_ms", FIELD_INT, Sample, interval_ms),
    NAMED("scope", Sample, scope, SCOPE_NAMES),
    NAMED("timing", Sample, timing, TIMING_NAMES),
    PLAIN("simulated", FIELD_BOOL, Sample, simulated),
    PLAIN("tokens_per_step", FIELD_VALUE, Sample, stated.tokens_per_step),
    PLAIN("flops_per_step", FIELD_VALUE, Sample, stated.flops_per_step),
    PLAIN("total_steps", FIELD_VALUE, Sample, stated.total_steps),
    PLAIN("command_s", FIELD_VALUE, Sample, command_s),
    PLAIN("command_status", FIELD_VALUE, Sample, command_status),
};

static const char *const PLATFORM_NAMES[PLATFORM_COUNT] = {"unknown", "gke", "kaggle", "colab", "slice", "tpu-api"};

static const RecordField HOST_FIELDS[] = {
    PLAIN("name", FIELD_TEXT, Host, name),
    PLAIN("accelerator", FIELD_TEXT, Host, accelerator),
    PLAIN("accelerator_inferred", FIELD_BOOL, Host, accelerator_inferred),
    PLAIN("chips_stated", FIELD_BOOL, Host, chips_stated),
    PLAIN("placement_inferred", FIELD_BOOL, Host, placement_inferred),
    PLAIN("slice_worker", FIELD_BOOL, Host, slice_worker),
    PLAIN("slice_size", FIELD_INT, Host, slice_size),
    PLAIN("jobs_listed", FIELD_BOOL, Host, jobs_listed),
    PLAIN("loader_job", FIELD_INT, Host, loader_job),
    NAMED("scan", Host, scan, SCAN_NAMES),
    NAMED("place", Host, platform, PLATFORM_NAMES),
    PLAIN("worker", FIELD_VALUE, Host, worker),
    PLAIN("spot", FIELD_BOOL, Host, vm.spot),
    PLAIN("preempted", FIELD_BOOL, Host, vm.preempted),
    PLAIN("maintenance_due", FIELD_BOOL, Host, vm.maintenance_due),
    PLAIN("maintenance_announced", FIELD_BOOL, Host, vm.maintenance_announced),
    PLAIN("maintenance_window", FIELD_VALUE, Host, vm.window_wall_s),
    PLAIN("job", FIELD_INT, Host, job),
    PLAIN("framework", FIELD_TEXT, Host, framework),
    PLAIN("framework_version", FIELD_TEXT, Host, framework_version),
    PLAIN("mxu_note", FIELD_TEXT, Host, mxu_note),
    PLAIN("slice_error", FIELD_TEXT, Host, slice_error),
};

static const RecordField DEVICE_FIELDS[] = {
    PLAIN("chip", FIELD_INT, Device, chip),
    PLAIN("pid", FIELD_INT, Device, pid),
    PLAIN("job", FIELD_INT, Device, job),
    PLAIN("unowned", FIELD_BOOL, Device, unowned),
    PLAIN("runtime_id", FIELD_VALUE, Device, runtime_id),
    PLAIN("numa_node", FIELD_VALUE, Device, numa_node),
    PLAIN("pci", FIELD_TEXT, Device, pci),
    PLAIN("node", FIELD_TEXT, Device, node),
};

static const RecordField SOURCE_FIELDS[] = {
    NAMED("kind", Source, kind, SOURCE_KINDS),     PLAIN("address", FIELD_TEXT, Source, address),
    NAMED("health", Source, health, HEALTH_NAMES), PLAIN("error", FIELD_TEXT, Source, error),
    PLAIN("job", FIELD_INT, Source, job),
};

// Recordings get shared, so the command line stays out.
static const RecordField PROCESS_FIELDS[] = {
    PLAIN("pid", FIELD_INT, Process, pid),
    PLAIN("job", FIELD_INT, Process, job),
    PLAIN("user", FIELD_TEXT, Process, user),
    PLAIN("name", FIELD_TEXT, Process, name),
    PLAIN("libtpu", FIELD_TEXT, Process, libtpu),
    PLAIN("local_addresses", FIELD_BOOL, Process, local_addresses),
    PLAIN("started", FIELD_VALUE, Process, started_wall_s),
    PLAIN("threads", FIELD_VALUE, Process, threads),
    PLAIN("memory_mib", FIELD_VALUE, Process, memory_mib),
    PLAIN("cpu_pct", FIELD_VALUE, Process, cpu_pct),
    PLAIN("busiest_thread_pct", FIELD_VALUE, Process, busiest_thread_pct),
    PLAIN("loaders", FIELD_VALUE, Process, loaders),
    PLAIN("loader_cpu_pct", FIELD_VALUE, Process, loader_cpu_pct),
};

static const RecordField JOB_FIELDS[] = {
    PLAIN("id", FIELD_INT, Job, id),
    PLAIN("pid", FIELD_INT, Job, pid),
    PLAIN("user", FIELD_TEXT, Job, user),
    PLAIN("name", FIELD_TEXT, Job, name),
    PLAIN("script", FIELD_TEXT, Job, script),
    PLAIN("run_name", FIELD_TEXT, Job, run_name),
    PLAIN("settings", FIELD_TEXT, Job, settings),
    NAMED("kind", Job, kind, JOB_KINDS),
    PLAIN("framework", FIELD_TEXT, Job, framework),
    PLAIN("framework_version", FIELD_TEXT, Job, framework_version),
    PLAIN("error", FIELD_TEXT, Job, error),
    PLAIN("orphaned", FIELD_BOOL, Job, orphaned),
    PLAIN("stopped", FIELD_BOOL, Job, stopped),
    PLAIN("wrapped", FIELD_BOOL, Job, wrapped),
    NAMED("launch", Job, launch, LAUNCH_NAMES),
    PLAIN("started", FIELD_VALUE, Job, started_wall_s),
    NAMED("output", Job, log.output, OUTPUT_NAMES),
    PLAIN("format", FIELD_TEXT, Job, log.format),
    PLAIN("given_up", FIELD_TEXT, Job, log.given_up),
    PLAIN("skipping", FIELD_BOOL, Job, log.skipping),
    PLAIN("on_cpu", FIELD_BOOL, Job, log.on_cpu),
    PLAIN("found_in_use", FIELD_BOOL, Job, log.found_in_use),
    PLAIN("done", FIELD_BOOL, Job, log.done),
    NAMED("ending", Job, log.ending, EVENT_KINDS),
    PLAIN("ending_at", FIELD_VALUE, Job, log.ending_wall_s),
    PLAIN("asked_bytes", FIELD_VALUE, Job, log.asked_bytes),
    PLAIN("available_bytes", FIELD_VALUE, Job, log.available_bytes),
    PLAIN("signal", FIELD_INT, Job, log.signal),
    PLAIN("holder_pid", FIELD_INT, Job, log.holder_pid),
    NAMED("cause", Job, log.failure.cause, CAUSE_NAMES),
    NAMED("blame", Job, log.failure.blame, BLAME_NAMES),
    PLAIN("fatal", FIELD_BOOL, Job, log.failure.fatal),
    PLAIN("followed", FIELD_BOOL, Job, log.failure.followed),
    PLAIN("error_type", FIELD_TEXT, Job, log.failure.error),
    PLAIN("error_where", FIELD_TEXT, Job, log.failure.where),
    PLAIN("error_line", FIELD_INT, Job, log.failure.line),
    NAMED("naming", Job, log.failure.naming, NAMING_NAMES),
    PLAIN("named", FIELD_TEXT, Job, log.failure.named),
    PLAIN("arrived", FIELD_INT, Job, log.failure.arrived),
    PLAIN("awaited", FIELD_INT, Job, log.failure.awaited),
    PLAIN("first_task", FIELD_VALUE, Job, log.failure.first_task),
    PLAIN("at_exit", FIELD_BOOL, Job, log.failure.at_exit),
    PLAIN("coordinates", FIELD_BOOL, Job, log.failure.coordinates),
    PLAIN("given_notice", FIELD_BOOL, Job, log.failure.given_notice),
    PLAIN("merged", FIELD_BOOL, Job, log.failure.merged),
    PLAIN("exit_status", FIELD_VALUE, Job, log.failure.exit_status),
    NAMED("stack", Job, stack.access, STACK_ACCESS_NAMES),
    PLAIN("stack_in_hang", FIELD_BOOL, Job, stack.in_hang),
    PLAIN("stack_looks", FIELD_INT, Job, stack.looks),
    PLAIN("stack_function", FIELD_TEXT, Job, stack.most.function),
    PLAIN("stack_file", FIELD_TEXT, Job, stack.most.file),
    PLAIN("stack_line", FIELD_INT, Job, stack.most.line),
    PLAIN("stack_digest", FIELD_INT, Job, stack.digest),
    NAMED("stack_kind", Job, stack.kind, PLACE_KINDS),
    PLAIN("stack_pct", FIELD_INT, Job, stack.share_pct),
    PLAIN("stack_host_function", FIELD_TEXT, Job, stack.on_host.function),
    PLAIN("stack_host_file", FIELD_TEXT, Job, stack.on_host.file),
    PLAIN("stack_host_line", FIELD_INT, Job, stack.on_host.line),
    PLAIN("stack_host_pct", FIELD_INT, Job, stack.host_pct),
};

static const RecordField EVENT_FIELDS[] = {
    NAMED("kind", Event, kind, EVENT_KINDS),   PLAIN("job", FIELD_INT, Event, job),
    PLAIN("age_s", FIELD_VALUE, Event, age_s), PLAIN("seconds", FIELD_VALUE, Event, seconds),
    PLAIN("step", FIELD_VALUE, Event, step),
};

static const RecordField CAPACITY_FIELDS[] = {
    NAMED("kind", Capacity, kind, CAPACITY_KINDS),
    PLAIN("name", FIELD_TEXT, Capacity, name),
    PLAIN("pid", FIELD_INT, Capacity, pid),
    PLAIN("free_mib", FIELD_VALUE, Capacity, free_mib),
    PLAIN("total_mib", FIELD_VALUE, Capacity, total_mib),
    PLAIN("grower_pid", FIELD_INT, Capacity, grower.pid),
    PLAIN("grower_name", FIELD_TEXT, Capacity, grower.name),
    PLAIN("growers", FIELD_INT, Capacity, grower.count),
    PLAIN("growth_mib_min", FIELD_VALUE, Capacity, grower.mib_a_minute),
};

#define SHAPE(table, record) .fields = (table), .count = COUNT_OF(table), .struct_bytes = sizeof(record)

const RecordShape SAMPLE_SHAPE = {SHAPE(SAMPLE_FIELDS, Sample)};
const RecordShape HOST_SHAPE = {SHAPE(HOST_FIELDS, Host), SIGNALS, SIGNAL_COUNT, offsetof(Host, signals)};
const RecordShape DEVICE_SHAPE = {SHAPE(DEVICE_FIELDS, Device)};
const RecordShape SOURCE_SHAPE = {SHAPE(SOURCE_FIELDS, Source)};
const RecordShape PROCESS_SHAPE = {SHAPE(PROCESS_FIELDS, Process)};
const RecordShape JOB_SHAPE = {SHAPE(JOB_FIELDS, Job), JOB_FIGURES, JOB_FIGURE_COUNT, offsetof(Job, figures)};
const RecordShape CAPACITY_SHAPE = {SHAPE(CAPACITY_FIELDS, Capacity)};
const RecordShape EVENT_SHAPE = {SHAPE(EVENT_FIELDS, Event)};

static const char *name_of(const RecordField *field, unsigned value) {
    return *(const char *const *)(const void *)((const char *)field->rows + value * field->row_bytes);
}

// A name that only a later version knows reads as 0.
static unsigned value_named(const RecordField *field, const char *name) {
    for (unsigned value = 0; value < (unsigned)field->size; value++)
        if (text_equal(name_of(field, value), name))
            return value;
    return 0;
}

static void encode_field(const RecordField *field, const void *was, const void *is, Buf *out) {
    switch (field->type) {
    case FIELD_INT:
        if (*(const int *)was != *(const int *)is)
            json_number(out, field->key, *(const int *)is);
        break;
    case FIELD_NAME:
        if (*(const unsigned *)was != *(const unsigned *)is)
            json_text(out, field->key, name_of(field, *(const unsigned *)is));
        break;
    case FIELD_BOOL:
        if (*(const bool *)was != *(const bool *)is)
            json_flag(out, field->key, *(const bool *)is);
        break;
    case FIELD_TEXT:
        if (!text_equal(was, is))
            json_text(out, field->key, is);
        break;
    case FIELD_VALUE:
        if (!value_same(*(const Value *)was, *(const Value *)is))
            json_number(out, field->key, value_or_nan(*(const Value *)is));
        break;
    }
}

// A member of a record. Without a record it is zeros, which are an empty member of any type.
static const void *member_or_zeros(const void *record, size_t offset) {
    static const Value ZEROS;
    return record ? (const char *)record + offset : (const void *)&ZEROS;
}

void fields_encode(const RecordShape *shape, const void *before, const void *now, Buf *out) {
    for (int i = 0; i < shape->count; i++) {
        const RecordField *field = &shape->fields[i];
        encode_field(field, member_or_zeros(before, field->offset), (const char *)now + field->offset, out);
    }
    for (int i = 0; i < shape->metric_count; i++) {
        if (shape->metrics[i].traits & METRIC_DERIVED)
            continue;
        size_t offset = shape->values_offset + (size_t)i * sizeof(Value);
        const Value *was = member_or_zeros(before, offset);
        const Value *is = (const void *)((const char *)now + offset);
        if (!value_same(*was, *is))
            value_write_json(out, shape->metrics[i].key, *is);
    }
}

// JSON has no NaN or infinity, so those, and no other numbers, are written as texts.
static Value decode_metric(const Metric *metric, const JsonNode *value) {
    const char *spelled = node_text(value);
    double number = spelled ? strtod(spelled, NULL) : node_number(value);
    bool is_sound = spelled ? !isfinite(number) : isfinite(number);
    return is_sound ? metric_value(metric, number) : (Value){0};
}

static void decode_field(const RecordField *field, void *member, const JsonNode *value) {
    double number = node_number(value);
    switch (field->type) {
    case FIELD_INT: *(int *)member = number >= 0 && number <= INT32_MAX ? (int)number : 0; break;
    case FIELD_NAME: *(unsigned *)member = value_named(field, node_text(value)); break;
    case FIELD_BOOL: *(bool *)member = node_flag(value); break;
    case FIELD_TEXT: text_copy(member, (size_t)field->size, node_text(value)); break;
    case FIELD_VALUE: *(Value *)member = value_of(fabs(number) < VALUE_LIMIT ? number : NAN); break;
    }
}

// Comparing one letter first saves most calls.
static inline bool same_key(const char *a, const char *b) {
    return *a == *b && strcmp(a, b) == 0;
}

void fields_decode(const RecordShape *shape, void *record, const JsonNode *value) {
    const char *key = value->key;
    const RecordField *fields = shape->fields;
    int field_count = shape->count;
    for (int i = 0; i < field_count; i++) {
        if (same_key(fields[i].key, key)) {
            decode_field(&fields[i], (char *)record + fields[i].offset, value);
            return;
        }
    }
    for (int i = 0; i < shape->metric_count; i++) {
        const Metric *metric = &shape->metrics[i];
        if (same_key(metric->key, key) && !(metric->traits & METRIC_DERIVED)) {
            Value *values = (void *)((char *)record + shape->values_offset);
            values[i] = decode_metric(metric, value);
            return;
        }
    }
}
