#include "export/metrics.h"

#include "model/distribution.h"
#include "shared/json_parts.h"

#include <string.h>

typedef struct {
    Percentile items[PERCENTILE_COUNT + 2];
    int count;
} PercentileList;

// Every distribution has the runtime's usual percentiles. A histogram also has the two more that tpu-info prints for
// it.
static PercentileList percentiles_of(const Point *point) {
    PercentileList list = {.count = PERCENTILE_COUNT};
    memcpy(list.items, RUNTIME_PERCENTILES, sizeof RUNTIME_PERCENTILES);
    if (point->kind == POINT_HISTOGRAM) {
        list.items[list.count++] = LOADER_PERCENTILES[0];
        list.items[list.count++] = LOADER_PERCENTILES[PERCENTILE_COUNT - 1];
    }
    return list;
}

// A summary keeps each quantile as a bucket, with the rank in `count` and the value in `upper`.
static void write_quantiles_json(const Point *point, Buf *out) {
    json_open(out, "quantiles", '{');
    if (point->count > 0)
        for (int i = 0; i < point->bucket_count; i++)
            json_number(out, text_short("%g", point->buckets[i].count).text, point->buckets[i].upper);
    json_close(out, '}');
}

static void write_distribution_json(const Point *point, Buf *out) {
    json_number(out, "count", point->count);
    json_rounded(out, "mean", distribution_mean(point), 6);
    PercentileList percentiles = percentiles_of(point);
    for (int i = 0; i < percentiles.count; i++)
        json_rounded(out, percentiles.items[i].key, distribution_percentile(point, percentiles.items[i].rank), 6);
    if (point->kind == POINT_SUMMARY)
        write_quantiles_json(point, out);
}

static void write_point_json(const Point *point, Buf *out) {
    json_open(out, NULL, '{');
    json_open(out, "labels", '{');
    for (int i = 0; i < point->label_count; i++)
        json_text(out, point->labels[i].key, point->labels[i].value);
    json_close(out, '}');
    json_text(out, "kind", POINT_KINDS[point->kind]);
    if (point_has_buckets(point))
        write_distribution_json(point, out);
    else if (point->kind == POINT_BOOL)
        json_flag(out, "value", point->value != 0);
    else if (!point->text)
        json_number(out, "value", point->value);
    else if (point->kind == POINT_TEXT)
        json_text(out, "value", point->text);
    else
        json_literal(out, "value", point->text);
    json_close(out, '}');
}

static void add_statistic(Buf *out, const char *title, double number) {
    if (!isnan(number))
        buf_format(out, fabs(number) >= 0.1 ? "  %s %.2f" : "  %s %.3g", title, number);
}

static void write_distribution_text(const Point *point, Buf *out) {
    buf_format(out, "  count %.0f", point->count);
    add_statistic(out, "mean", distribution_mean(point));
    if (point->kind == POINT_SUMMARY) {
        for (int i = 0; i < point->bucket_count; i++)
            add_statistic(out, text_short("p%g", 100 * point->buckets[i].count).text, point->buckets[i].upper);
        return;
    }
    PercentileList percentiles = percentiles_of(point);
    for (int i = 0; i < percentiles.count; i++)
        add_statistic(out, percentiles.items[i].title, distribution_percentile(point, percentiles.items[i].rank));
}

static void write_point_text(const Point *point, Buf *out) {
    buf_char(out, ' ');
    for (int i = 0; i < point->label_count; i++)
        buf_format(out, " %s=%s", point->labels[i].key, point->labels[i].value);
    if (point_has_buckets(point) && point->count > 0) {
        write_distribution_text(point, out);
    } else if (point->text) {
        buf_format(out, "  %s", point->text);
    } else if (point->kind == POINT_BOOL) {
        buf_text(out, point->value != 0 ? "  true" : "  false");
    } else if (!isnan(point->value)) {
        buf_text(out, "  ");
        buf_number(out, point->value);
    } else if (point->kind != POINT_NONE) {
        buf_text(out, "  no data");
    }
    buf_char(out, '\n');
}

static void write_series_json(const Host *host, const Series *series, bool with_points, Buf *out) {
    const Family *family = series->family;
    json_open(out, NULL, '{');
    json_text(out, "name", family->name);
    json_text(out, "host", host->name);
    json_text(out, "source", series->source);
    json_text_or_null(out, "description", family->description);
    if (with_points) {
        json_open(out, "points", '[');
        for (int i = 0; i < family->point_count; i++)
            write_point_json(&family->points[i], out);
        json_close(out, ']');
    }
    json_close(out, '}');
}

static void write_series_text(const Model *model, const Host *host, const Family *family, Buf *out) {
    buf_text(out, family->name);
    if (model->now.host_count > 1)
        buf_format(out, " on %s", host->name);
    buf_char(out, '\n');
    for (int i = 0; i < family->point_count; i++)
        write_point_text(&family->points[i], out);
    if (!family->point_count)
        buf_text(out, "  no data\n");
}

// Replaces `offer` with what a host offers: its sources' raw metrics, and tputop's merged figures under their own keys.
static void list_offer(const Host *host, SeriesList *offer) {
    series_copy(offer, &host->series);
    for (Figure figure = 0; figure < MAIN_FIGURE_COUNT; figure++) {
        if (!host_has(host, figure))
            continue;
        Family *family = family_new(FIGURES[figure].key, FIGURES[figure].help);
        for (int i = 0; i < host->device_count; i++) {
            Point *point = family_add_point(family, POINT_GAUGE);
            point_add_label(point, "device", text_short("%d", i).text);
            point->value = value_or_nan(host->devices[i].figures[figure]);
        }
        series_put(offer, family, 0)->source = "tputop";
    }
}

static bool names_part_of_histogram(const char *name) {
    return text_ends(name, "_sum") || text_ends(name, "_count") || text_ends(name, "_bucket");
}

// A counter also answers to its name without _total, and a histogram to the names of its parts.
static const Series *find_by_any_name(const SeriesList *offer, const char *name) {
    const Series *series = series_find(offer, name);
    if (series)
        return series;
    char other_name[512];
    TEXT_FORMAT(other_name, "%s_total", name);
    series = series_find(offer, other_name);
    if (series || !names_part_of_histogram(name))
        return series;
    TEXT_FORMAT(other_name, "%.*s", (int)(strrchr(name, '_') - name), name);
    return series_find(offer, other_name);
}

// Lists each name once, for the first host that offers it.
static void write_names(Format format, const Model *model, Buf *out) {
    SeriesList offer = {0};
    SeriesList listed = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        list_offer(&model->now.hosts[h], &offer);
        for (int i = 0; i < offer.count; i++) {
            const Series *series = &offer.items[i];
            if (series_find(&listed, series->family->name))
                continue;
            series_put(&listed, family_retain(series->family), 0);
            if (format == FORMAT_JSON)
                write_series_json(&model->now.hosts[h], series, false, out);
            else
                buf_format(out, "%-8s %s\n", series->source ? series->source : "", series->family->name);
        }
    }
    series_clear(&offer);
    series_clear(&listed);
}

// Writes a metric of every host that has it, and returns whether any has.
static bool write_metric(Format format, const Model *model, const char *name, Buf *out) {
    SeriesList offer = {0};
    bool found = false;
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        list_offer(host, &offer);
        const Series *series = find_by_any_name(&offer, name);
        if (!series)
            continue;
        found = true;
        if (format == FORMAT_JSON)
            write_series_json(host, series, true, out);
        else
            write_series_text(model, host, series->family, out);
    }
    series_clear(&offer);
    return found;
}

// The first host's runtime, or NULL.
static const Source *runtime_of(const Model *model) {
    return model->now.host_count ? host_source(&model->now.hosts[0], SOURCE_RUNTIME) : NULL;
}

static bool write_list(Format format, const Model *model, Buf *out, Error *error) {
    write_names(format, model, out);
    const Source *runtime = runtime_of(model);
    bool answered_in_part = runtime && runtime->health == HEALTH_OK && *runtime->error;
    if (answered_in_part)
        return FAIL(error, "the list is not whole; the runtime at %s: %s", runtime->address, runtime->error);
    return true;
}

// Writes all the metrics that can be found. The error names the first that cannot.
static bool write_metrics(Format format, const Model *model, const char *const *names, int name_count, Buf *out,
                          Error *error) {
    const char *missing = NULL;
    for (int i = 0; i < name_count; i++) {
        bool found = write_metric(format, model, names[i], out);
        if (!found && !missing)
            missing = names[i];
    }
    if (!missing)
        return true;
    const Source *runtime = runtime_of(model);
    if (runtime && (runtime->health != HEALTH_OK || *runtime->error))
        return FAIL(error, "no source gives %s; the runtime at %s: %s", missing, runtime->address, runtime->error);
    return FAIL(error, "no source gives %s; tputop metrics lists those on offer", missing);
}

bool metrics_write(Format format, const Model *model, const char *const *names, int name_count, Buf *out,
                   Error *error) {
    if (format == FORMAT_JSON) {
        json_open(out, NULL, '{');
        json_number(out, "schema", SCHEMA_VERSION);
        json_flag(out, "simulated", model->now.simulated);
        json_open(out, "metrics", '[');
    } else if (model->now.simulated) {
        buf_text(out, "SIMULATED\n");
    }
    bool ok = name_count ? write_metrics(format, model, names, name_count, out, error)
                         : write_list(format, model, out, error);
    if (format == FORMAT_JSON)
        buf_text(out, "]}\n");
    return ok;
}
