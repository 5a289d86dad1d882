// `tputop report` and `tputop compare`.
#include "commands.h"

#include "base/mem.h"
#include "export/report.h"
#include "model/summary.h"
#include "profile/profile.h"
#include "stored_run.h"

static bool take_run(StoredRun *stored, Model *model, ReportInput *run, Error *error) {
    if (!stored_run_take_part(stored, model, error))
        return false;
    *run = (ReportInput){model,
                         stored->path,
                         stored->first_ms,
                         reader_damage(stored->reader),
                         stored->input.skipped_rows,
                         stored_run_notes(stored),
                         stored_run_lapsed_s(stored, model)};
    return model->start_ms || FAIL(error, "%s holds no samples between --from and --to", stored->path);
}

// NULL for the history.
static const char *path_at(const Options *options, int index) {
    return index < options->argument_count ? options->arguments[index] : NULL;
}

static bool read_run(const Options *options, int index, Model *model, ReportInput *run, Error *error) {
    StoredRun stored;
    bool ok = stored_run_open(&stored, path_at(options, index), options, error) && take_run(&stored, model, run, error);
    stored_run_close(&stored);
    return ok;
}

static bool take_halves(StoredRun *stored, const Moment *split, Model *models[2], ReportInput runs[2], Error *error) {
    int64_t split_ms, last_ms, to_ms = stored->to_ms;
    if (stored->timing == TIMING_ORDER)
        return FAIL(error, "%s states no times, so it cannot be split", stored->path);
    if (!stored_run_find_end(stored, &last_ms, error) ||
        !stored_run_resolve(stored, split, "split", to_ms, &split_ms, error))
        return false;
    if (split_ms <= stored->from_ms || split_ms >= MIN(to_ms, last_ms))
        return FAIL(error, "--split %s leaves nothing %s it", split->text,
                    split_ms <= stored->from_ms ? "before" : "after");
    stored->to_ms = split_ms;
    if (!take_run(stored, models[0], &runs[0], error))
        return false;
    stored->from_ms = split_ms;
    stored->to_ms = to_ms;
    return take_run(stored, models[1], &runs[1], error);
}

static bool read_halves(const Options *options, Model *models[2], ReportInput runs[2], Error *error) {
    StoredRun stored;
    bool ok = stored_run_open(&stored, path_at(options, 0), options, error) &&
              take_halves(&stored, &options->split, models, runs, error);
    stored_run_close(&stored);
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
