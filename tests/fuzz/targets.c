#include "targets.h"

#include "../../src/source/fleet/fleet.h"
#include "../../src/source/tpu/page.h"
#include "../../src/source/tpu/wire.h"
#include "advisor/advisor.h"
#include "advisor/profile.h"
#include "base/file.h"
#include "base/mem.h"
#include "cli/options.h"
#include "export/metrics.h"
#include "export/profile.h"
#include "export/report.h"
#include "joblog/joblog.h"
#include "profile/profile.h"
#include "record/reader.h"
#include "ui/screen.h"
#include "ui/theme.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int fuzz_accepted;

// Whatever the input, no control character may reach a terminal.
static void check_printable(Buf *out) {
    for (size_t i = 0; i < out->length; i++)
        if (((unsigned char)out->data[i] < ' ' && out->data[i] != '\n') || out->data[i] == 0x7f)
            abort();
    buf_free(out);
}

static void show_everywhere(const Model *model) {
    Buf out = {0};
    Error error;
    Grid grid = {0};
    ReportInput run = {model, "fuzz", model->start_ms, .notes = {.count = 0}};
    for (Format format = FORMAT_TEXT; format <= FORMAT_PROMETHEUS; format++)
        snapshot_write(format, model, true, &out);
    report_write(FORMAT_TEXT, &run, &out);
    report_write(FORMAT_JSON, &run, &out);
    report_write(FORMAT_HTML, &run, &out);
    compare_write(FORMAT_TEXT, &run, &run, &out);
    for (int i = 0; model->now.host_count && i < MIN(model->now.hosts->series.count, 4); i++) {
        const char *name = model->now.hosts->series.items[i].family->name;
        metrics_write(FORMAT_TEXT, model, &name, 1, &out, &error);
        metrics_write(FORMAT_JSON, model, &name, 1, &out, &error);
    }
    Scene scene = {model,
                   model,
                   .replay = true,
                   .speed = 1,
                   .first_ms = model->start_ms,
                   .last_ms = model->now.at_ms,
                   .position_ms = model->now.at_ms};
    for (ViewId view = 0; view < VIEW_COUNT; view++) {
        grid_reset(&grid, 80, 24);
        screen_draw(&(Screen){.view = view, .started = true}, &scene, &grid);
        grid_text(&grid, &out);
    }
    grid_free(&grid);
    check_printable(&out);
}

static void show_series(SeriesList *series) {
    if (!series->count)
        return;
    Model *model = model_new(&(Settings){.price_usd = NAN});
    Host host = {.series = *series};
    advisor_add(model, &(Sample){&host, 1, .at_ms = CLOCK_ORIGIN_MS, .interval_ms = 1000});
    show_everywhere(model);
    model_free(model);
    series_clear(series);
    fuzz_accepted++;
}

static void read_replies(const Buf *body, SeriesList *series) {
    Family *family = wire_read_metric(body, "megascale.dcn_transfer_latencies.microsecond.cumulative.distribution");
    if (family)
        series_put(series, family, CLOCK_ORIGIN_MS);
    wire_read_status(body, CLOCK_ORIGIN_MS, series);
    wire_read_agent(body, CLOCK_ORIGIN_MS, series);
    wire_read_names(body, series);
}

// As a whole body, and as a message behind a sound prefix.
static void run_grpc(Buf *bytes) {
    Buf framed = {0};
    SeriesList series = {0};
    uint32_t length = htonl((uint32_t)bytes->length);
    buf_char(&framed, 0);
    buf_add(&framed, &length, sizeof length);
    buf_add(&framed, buf_string(bytes), bytes->length);
    read_replies(bytes, &series);
    read_replies(&framed, &series);
    show_series(&series);
    buf_free(&framed);
}

static void run_page(Buf *bytes) {
    SeriesList series = {0};
    page_read(buf_string(bytes), NULL, CLOCK_ORIGIN_MS, &series);
    show_series(&series);
}

static void run_promql(Buf *bytes) {
    for (int i = 0; i < DIALECT_COUNT; i++) {
        FleetData data = {.source = {SOURCE_PROMQL, HEALTH_OK}};
        Error error;
        // Two families have the same series, so that their hosts are matched too.
        const int dialects[] = {i, (i + 1) % DIALECT_COUNT};
        for (int d = 0; d < COUNT_OF(dialects); d++) {
            PromAnswers *answers = &data.answers[dialects[d]];
            data.timings[dialects[d]] = (ScrapeTiming){.spacing_ms = MINUTE_MS, .fresh_ms = HOUR_MS};
            promql_read(buf_string(bytes), &DIALECTS[dialects[d]], FIGURE_DUTY, answers, &error);
            promql_read(buf_string(bytes), &DIALECTS[dialects[d]], FIGURE_HBM_USED, answers, &error);
            promql_sort(answers);
        }
        if (data.answers[i].count && fleet_hosts_find(data.answers, &data.hosts, &error)) {
            Sample sample = {.at_ms = CLOCK_ORIGIN_MS, .interval_ms = 1000};
            Model *model = model_new(&(Settings){.price_usd = NAN});
            fleet_spacing_ms(&data.answers[i]);
            fleet_fill(&data, data.answers[i].items->samples->wall_ms, sample.at_ms, false, &sample);
            advisor_add(model, &sample);
            if (i < 2)
                show_everywhere(model);
            model_free(model);
            sample_free(&sample);
            fuzz_accepted++;
        }
        fleet_hosts_free(&data.hosts);
        for (int d = 0; d < COUNT_OF(dialects); d++)
            promql_free(&data.answers[dialects[d]]);
    }
}

// Recordings and logs come in by the same door, and differ in their seeds.
static void run_file(Buf *bytes) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    file_write_all(fd, bytes->data, bytes->length);
    Input input;
    Error error;
    if (input_open(&input, text_short("/proc/self/fd/%d", fd).text, &(InputOptions){0}, &error)) {
        Reader *reader = reader_open(input.fd);
        Model *model = model_new(&(Settings){.price_usd = NAN});
        int64_t first_ms, last_ms, wall_ms;
        for (const Sample *sample; (sample = reader_next(reader));)
            advisor_add(model, sample);
        if (reader_span(reader, &first_ms, &last_ms, &wall_ms)) {
            reader_seek(reader, first_ms / 2 + last_ms / 2);
            reader_next(reader);
            show_everywhere(model);
            fuzz_accepted++;
        }
        model_free(model);
        reader_close(reader);
    }
    input_close(&input);
    close(fd);
}

// Both readers of traces come in by one door too.
static void run_trace(Buf *bytes) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    file_write_all(fd, bytes->data, bytes->length);
    Profile profile;
    Error error;
    Buf out = {0};
    if (profile_open(text_short("/proc/self/fd/%d", fd).text, NULL, &profile, &error)) {
        advisor_judge_profile(&profile, 0);
        if (profile.busy_pct < 0 || profile.busy_pct > 100.001 || profile.waiting_pct > 100.001 ||
            profile.peak_pct > 100 || profile.step_s <= 0 || isinf(profile.tflops))
            abort();
        for (Format format = FORMAT_TEXT; format <= FORMAT_JSON; format++) {
            profile_write(format, &profile, &out);
            profile_write_comparison(format, &profile, &profile, &out);
        }
        fuzz_accepted += profile.device_count > 0;
        profile_free(&profile);
    } else {
        buf_text(&out, error.text);
    }
    check_printable(&out);
    close(fd);
}

static void run_theme(Buf *bytes) {
    Theme theme;
    Error error;
    if (!file_normalise_typed(bytes) || !theme_parse(&theme, buf_string(bytes), "fuzz", &error))
        return;
    for (int ink = 0; ink < INK_COUNT; ink++)
        if (theme.inks[ink] < COLOUR_DEFAULT || theme.inks[ink] > 0xffffff || theme_nearest(theme.inks[ink], 8) > 7)
            abort();
    fuzz_accepted++;
}

static void run_config(Buf *bytes) {
    Options options = {0};
    Error error = {""};
    Buf out = {0};
    fuzz_accepted += file_normalise_typed(bytes) && options_read_config(&options, buf_string(bytes), "fuzz", &error);
    if (options.hook_count || options.record || options.format)
        abort();
    buf_text(&out, error.text);
    check_printable(&out);
    options_free(&options);
}

static void run_hosts(Buf *bytes) {
    HostList list = {0};
    Error error;
    // With @ it would name a file.
    if (!strchr(buf_string(bytes), '@'))
        fuzz_accepted += hostlist_add(&list, bytes->data, &error);
    hostlist_free(&list);
}

static void check_record(void *context, const LogRecord *record) {
    double *elapsed_s = context;
    if (record->step < 0 || record->step_s <= 0 || isinf(record->step_s) || isinf(record->elapsed_s) ||
        (record->kind == LOG_TRAINING && record->elapsed_s < *elapsed_s))
        abort();
    if (record->kind == LOG_TRAINING)
        *elapsed_s = record->elapsed_s;
    fuzz_accepted++;
}

// The bytes 1 to 4 stand for what a follower does between its reads.
static void run_job_log(Buf *bytes) {
    double elapsed_s = 0;
    JobLog *log = joblog_new(&(LogListener){.record = check_record, .context = &elapsed_s});
    int stream = 0;
    for (size_t at = 0, start = 0; at <= bytes->length; at++) {
        int code = at < bytes->length ? bytes->data[at] : 1;
        if (code < 1 || code > 4)
            continue;
        joblog_feed(log, stream, buf_string(bytes) + start, at - start, stream * (CLOCK_ORIGIN_MS + (int64_t)at * 100));
        start = at + 1;
        joblog_pause(log, stream);
        if (code == 2)
            joblog_skip(log, stream, 1);
        if (code == 3)
            joblog_restart(log, stream);
        stream ^= code == 4;
    }
    joblog_end(log, stream);
    for (LogSpan span = LOG_RECENT; span <= LOG_WHOLE; span++) {
        LogProgress progress = joblog_progress(log, span);
        if (progress.step < 0 || progress.step > progress.total_steps || progress.step_s <= 0 ||
            progress.wall_step_s <= 0 || isinf(progress.step) || isinf(progress.wall_step_s) ||
            isinf(progress.tokens.per_s))
            abort();
    }
    joblog_free(log);
}

const FuzzTarget FUZZ_TARGETS[] = {{"grpc", run_grpc},       {"page", run_page},     {"promql", run_promql},
                                   {"recording", run_file},  {"csv", run_file},      {"tpu-info", run_file},
                                   {"theme", run_theme},     {"config", run_config}, {"hosts", run_hosts},
                                   {"job-log", run_job_log}, {"xplane", run_trace},  {"trace-json", run_trace}};
const int FUZZ_TARGET_COUNT = COUNT_OF(FUZZ_TARGETS);

const FuzzTarget *fuzz_target(const char *name) {
    for (int i = 0; name && i < FUZZ_TARGET_COUNT; i++)
        if (text_equal(FUZZ_TARGETS[i].name, name))
            return &FUZZ_TARGETS[i];
    return NULL;
}
