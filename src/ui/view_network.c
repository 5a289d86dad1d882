// The network view: multislice latencies by buffer size, since the job began and over the recent window.
#include "frame.h"
#include "table.h"

#include <string.h>

static const struct {
    const char *name, *title;
} KINDS[] = {
    {"dcn_transfer_latencies.microsecond", "DCN transfer"},
    {"dcn_inbound_transfer_latencies.microsecond", "DCN inbound transfer"},
    {"host_to_device_transfer_latencies.microsecond", "host to device"},
    {"device_to_host_transfer_latencies.microsecond", "device to host"},
    {"collective_end_to_end_latencies.microsecond", "collective end to end"},
    {"mxla_compute_latencies.microsecond", "host compute"},
    {"grpc_tcp_min_rtt.microsecond", "TCP minimum round trip"},
    {"grpc_tcp_delivery_rate.Mbps", "TCP delivery rate, Mbps"},
};

static const char *size_of(const Point *point) {
    const char *size = point_label(point, "buffer-size");
    return size ? size : "all";
}

// Points of one size are added up, as tpu-info does.
static Point sum_of(const Family *family, const char *size) {
    Point sum = {0};
    for (int i = 0; i < family->point_count; i++)
        if (text_equal(size_of(&family->points[i]), size))
            distribution_add(&sum, &family->points[i]);
    return sum;
}

static void draw_size(Pen *pen, const Series *series, const Series *earlier, const char *size) {
    Point sum = sum_of(series->family, size);
    double unit_s = strstr(series->family->name, ".microsecond.") ? 1e-6 : 0;
    table_times(pen, INK_TEXT, size, &sum, RUNTIME_PERCENTILES, unit_s);
    if (earlier) {
        Point before = sum_of(earlier->family, size);
        // The sum becomes what was added since the earlier reading, unless the two have different buckets.
        bool known = true;
        if (before.count > 0)
            known = distribution_subtract(&sum, &before);
        ShortText label =
            text_short(" last %s", units_duration((double)(series->read_ms - earlier->read_ms) / 1000).text);
        table_times(pen, INK_LABEL, label.text, known ? &sum : NULL, RUNTIME_PERCENTILES, unit_s);
        point_free(&before);
    }
    point_free(&sum);
}

static bool is_first_of_its_size(const Family *family, int index) {
    for (int i = 0; i < index; i++)
        if (text_equal(size_of(&family->points[i]), size_of(&family->points[index])))
            return false;
    return true;
}

static void draw_kind(const ViewContext *context, Pen *pen, const Series *series, const char *title) {
    const Family *family = series->family;
    table_heading(context, pen, title, series);
    const Series *earlier = table_earlier(context, pen, series);
    table_distribution_titles(pen, "buffer size", RUNTIME_PERCENTILES);
    for (int i = 0; i < family->point_count; i++)
        if (is_first_of_its_size(family, i))
            draw_size(pen, series, earlier, size_of(&family->points[i]));
}

static void draw_empty(const ViewContext *context, Pen *pen, bool runtime_answered) {
    const char *purpose =
        "It shows latencies between slices, for a job that spans several. Traffic within a slice goes "
        "over ICI, of which the runtime reports nothing.";
    frame_heading(pen, "network");
    if (runtime_answered)
        table_empty(pen, "No multislice figures: a single-slice job has none.", purpose, NULL);
    else
        table_runtime_empty(context, pen, "Asking the runtime.", purpose);
}

static void draw(const ViewContext *context, Pen *pen) {
    bool runtime_answered = false, has_figures = false;
    for (int i = 0; i < COUNT_OF(KINDS); i++) {
        char name[128];
        TEXT_FORMAT(name, "megascale.%s.cumulative.distribution", KINDS[i].name);
        const Series *series = series_find(&context->host->series, name);
        if (!series)
            continue;
        runtime_answered = true;
        if (series->family->point_count) {
            draw_kind(context, pen, series, KINDS[i].title);
            has_figures = true;
        }
    }
    if (!has_figures)
        draw_empty(context, pen, runtime_answered);
}

const View NETWORK_VIEW = {.name = "network",
                           .short_name = "net",
                           .key = '6',
                           .seldom_wanted = 4,
                           .wants = WANT_NETWORK,
                           .subject = OF_HOST_ALONE,
                           .draw = draw};
