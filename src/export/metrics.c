#include "export/metrics.h"

#include "model/distribution.h"
#include "shared/json_parts.h"

#include <string.h>

// A histogram has the usual four, and those that tpu-info prints for it.
static int percentiles_of(const Point *point, Percentile *out) {
    memcpy(out, RUNTIME_PERCENTILES, sizeof RUNTIME_PERCENTILES);
    out[PERCENTILE_COUNT] = LOADER_PERCENTILES[0];
    out[PERCENTILE_COUNT + 1] = LOADER_PERCENTILES[PERCENTILE_COUNT - 1];
    return PERCENTILE_COUNT + (point->kind == POINT_HISTOGRAM ? 2 : 0);
}

static void point_json(const Point *point, Buf *out) {
    json_open(out, NULL, '{');
    json_open(out, "labels", '{');
    for (int i = 0; i < point->label_count; i++)
        json_text(out, point->labels[i].key, point->labels[i].value);
    json_close(out, '}');
    json_text(out, "kind", POINT_KINDS[point->kind]);
    if (point_has_buckets(point)) {
        Percentile percentiles[PERCENTILE_COUNT + 2];
        json_number(out, "count", point->count);
        json_rounded(out, "mean", distribution_mean(point), 6);
        for (int i = 0, count = percentiles_of(point, percentiles); i < count; i++)
            json_rounded(out, percentiles[i].key, distribution_percentile(point, percentiles[i].rank), 6);
        if (point->kind == POINT_SUMMARY) {
            json_open(out, "quantiles", '{');
            for (int i = 0; point->count > 0 && i < point->bucket_count; i++)
                json_number(out, text_short("%g", point->buckets[i].count).text, point->buckets[i].upper);
            json_close(out, '}');
        }
    } else if (point->kind == POINT_BOOL) {
        json_flag(out, "value", point->value != 0);
    } else if (point->text) {
        (point->kind == POINT_TEXT ? json_text : json_literal)(out, "value", point->text);
    } else {
        json_number(out, "value", point->value);
    }
    json_close(out, '}');
}

static void add_statistic(Buf *out, const char *title, double number) {
    if (!isnan(number))
        buf_format(out, fabs(number) >= 0.1 ? "  %s %.2f" : "  %s %.3g", title, number);
}

static void point_text(const Point *point, Buf *out) {
    buf_char(out, ' ');
    for (int i = 0; i < point->label_count; i++)
        buf_format(out, " %s=%s", point->labels[i].key, point->labels[i].value);
    if (point_has_buckets(point) && point->count > 0) {
        Percentile percentiles[PERCENTILE_COUNT + 2];
        buf_format(out, "  count %.0f", point->count);
        add_statistic(out, "mean", distribution_mean(point));
        for (int i = 0; point->kind == POINT_SUMMARY && i < point->bucket_count; i++)
            add_statistic(out, text_short("p%g", 100 * point->buckets[i].count).text, point->buckets[i].upper);
        for (int i = 0, count = percentiles_of(point, percentiles); point->kind != POINT_SUMMARY && i < count; i++)
            add_statistic(out, percentiles[i].title, distribution_percentile(point, percentiles[i].rank));
    } else if (point->text || point->kind == POINT_BOOL) {
        buf_format(out, "  %s", point->text ? point->text : point->value != 0 ? "true" : "false");
    } else if (!isnan(point->value)) {
        buf_text(out, "  ");
        buf_number(out, point->value);
    } else if (point->kind != POINT_NONE) {
        buf_text(out, "  no data");
    }
    buf_char(out, '\n');
}

static void write_series(Format format, const Model *model, const Host *host, const Series *series, bool in_full,
                         Buf *out) {
    const Family *family = series->family;
    if (format == FORMAT_JSON) {
        json_open(out, NULL, '{');
        json_text(out, "name", family->name);
        json_text(out, "host", host->name);
        json_text(out, "source", series->source);
        json_text_or_null(out, "description", family->description);
        if (in_full) {
            json_open(out, "points", '[');
            for (int i = 0; i < family->point_count; i++)
                point_json(&family->points[i], out);
            json_close(out, ']');
        }
        json_close(out, '}');
        return;
    }
    bool many = model->now.host_count > 1 && in_full;
    if (!in_full)
        buf_format(out, "%-8s ", series->source ? series->source : "");
    buf_format(out, "%s%s%s\n", family->name, many ? " on " : "", many ? host->name : "");
    for (int i = 0; in_full && i < family->point_count; i++)
        point_text(&family->points[i], out);
    if (in_full && !family->point_count)
        buf_text(out, "  no data\n");
}

// What the host offers: its sources' raw metrics, and tputop's merged figures under their own keys.
static void gather(const Host *host, SeriesList *offer) {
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

// A histogram also answers to the names of its parts, and a counter to its name without _total.
static const Series *find(const SeriesList *offer, const char *name) {
    char other[512];
    const Series *series = series_find(offer, name);
    TEXT_FORMAT(other, "%s_total", name);
    series = series ? series : series_find(offer, other);
    if (!series && (text_ends(name, "_sum") || text_ends(name, "_count") || text_ends(name, "_bucket"))) {
        TEXT_FORMAT(other, "%.*s", (int)(strrchr(name, '_') - name), name);
        series = series_find(offer, other);
    }
    return series;
}

static void list_all(Format format, const Model *model, Buf *out) {
    SeriesList offer = {0}, listed = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        gather(&model->now.hosts[h], &offer);
        for (int i = 0; i < offer.count; i++)
            if (!series_find(&listed, offer.items[i].family->name)) {
                series_put(&listed, family_retain(offer.items[i].family), 0);
                write_series(format, model, &model->now.hosts[h], &offer.items[i], false, out);
            }
    }
    series_clear(&offer);
    series_clear(&listed);
}

static bool write_named(Format format, const Model *model, const char *name, Buf *out) {
    SeriesList offer = {0};
    bool found = false;
    for (int h = 0; h < model->now.host_count; h++) {
        gather(&model->now.hosts[h], &offer);
        const Series *series = find(&offer, name);
        if (series)
            write_series(format, model, &model->now.hosts[h], series, true, out);
        found |= series != NULL;
    }
    series_clear(&offer);
    return found;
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
    bool ok = true;
    const Source *runtime = model->now.host_count ? host_source(model->now.hosts, SOURCE_RUNTIME) : NULL;
    for (int i = 0; i < name_count; i++) {
        if (write_named(format, model, names[i], out) || !ok)
            continue;
        if (runtime && (runtime->health != HEALTH_OK || *runtime->error))
            ok = FAIL(error, "no source gives %s; the runtime at %s: %s", names[i], runtime->address, runtime->error);
        else
            ok = FAIL(error, "no source gives %s; tputop metrics lists those on offer", names[i]);
    }
    if (!name_count)
        list_all(format, model, out);
    if (!name_count && runtime && runtime->health == HEALTH_OK && *runtime->error)
        ok = FAIL(error, "the list is not whole; the runtime at %s: %s", runtime->address, runtime->error);
    buf_text(out, format == FORMAT_JSON ? "]}\n" : "");
    return ok;
}
