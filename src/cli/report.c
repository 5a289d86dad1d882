// `tputop report` and `tputop compare`.
#include "commands.h"

#include "base/mem.h"
#include "export/report.h"
#include "model/summary.h"
#include "profile/profile.h"
#include "stored_run.h"

static bool take_run(Reading *reading, Model *model, ReportInput *run, Error *error) {
    if (!reading_take_part(reading, model, error))
        return false;
    *run = (ReportInput){model,
                         reading->path,
                         reading->first_ms,
                         reader_damage(reading->reader),
                         reading->input.skipped_rows,
                         reading_notes(reading),
                         reading_lapsed_s(reading, model)};
    return model->start_ms || FAIL(error, "%s holds no samples between --from and --to", reading->path);
}

// NULL for the history.
static const char *path_at(const Options *options, int index) {
    return index < options->argument_count ? options->arguments[index] : NULL;
}

static bool read_run(const Options *options, int index, Model *model, ReportInput *run, Error *error) {
    Reading reading;
    bool ok = reading_open(&reading, path_at(options, index), options, error) && take_run(&reading, model, run, error);
    reading_close(&reading);
    return ok;
}

static bool take_halves(Reading *reading, const Moment *split, Model *models[2], ReportInput runs[2], Error *error) {
    int64_t split_ms, last_ms, to_ms = reading->to_ms;
    if (reading->timing == TIMING_ORDER)
        return FAIL(error, "%s states no times, so it cannot be split", reading->path);
    if (!reading_find_end(reading, &last_ms, error) ||
        !reading_resolve(reading, split, "split", to_ms, &split_ms, error))
        return false;
    if (split_ms <= reading->from_ms || split_ms >= MIN(to_ms, last_ms))
        return FAIL(error, "--split %s leaves nothing %s it", split->text,
                    split_ms <= reading->from_ms ? "before" : "after");
    reading->to_ms = split_ms;
    if (!take_run(reading, models[0], &runs[0], error))
        return false;
    reading->from_ms = split_ms;
    reading->to_ms = to_ms;
    return take_run(reading, models[1], &runs[1], error);
}

static bool read_halves(const Options *options, Model *models[2], ReportInput runs[2], Error *error) {
    Reading reading;
    bool ok = reading_open(&reading, path_at(options, 0), options, error) &&
              take_halves(&reading, &options->split, models, runs, error);
    reading_close(&reading);
    return ok;
}

static bool tell_failures(const Options *options, const Model *model) {
    bool any = false;
    for (FindingId id = 0; id < FINDING_COUNT; id++)
        if (finding_set_has(options->fail_on, id) && summary_tally(model, id).sum.episodes) {
            error_print("--fail-on %s: %s", FINDING_IDS[id], summary_tally(model, id).longest.summary);
            any = true;
        }
    return any;
}

int command_report(const Options *options) {
    Model *model = model_new(&options->settings);
    Buf text = {0};
    Error error;
    ReportInput run;
    bool ok = read_run(options, 0, model, &run, &error);
    if (ok)
        report_write(options->format ? options->format : FORMAT_TEXT, &run, &text);
    int status = ok ? command_finish(&text) : command_fail(&error);
    if (status == EXIT_OK && tell_failures(options, model))
        status = EXIT_FINDING;
    model_free(model);
    return status;
}

int command_compare(const Options *options) {
    for (int i = 0; i < options->argument_count; i++)
        if (profile_recognises(options->arguments[i]))
            return command_compare_profiles(options);
    Model *models[] = {model_new(&options->settings), model_new(&options->settings)};
    Buf text = {0};
    Error error;
    ReportInput runs[2];
    char titles[2][400];
    bool ok = options->split.kind ? read_halves(options, models, runs, &error)
                                  : read_run(options, 0, models[0], &runs[0], &error) &&
                                        read_run(options, 1, models[1], &runs[1], &error);
    for (int i = 0; ok && options->split.kind && i < 2; i++) {
        TEXT_FORMAT(titles[i], "%s, %s %s", runs[i].title, i ? "from" : "up to", options->split.text);
        runs[i].title = titles[i];
    }
    if (ok)
        compare_write(options->format ? options->format : FORMAT_TEXT, &runs[0], &runs[1], &text);
    model_free(models[0]);
    model_free(models[1]);
    return ok ? command_finish(&text) : command_fail(&error);
}
