// `tputop report` and `tputop compare` read stored runs into models, and print what the models say.
#include "commands.h"

#include "base/mem.h"
#include "export/report.h"
#include "model/summary.h"
#include "profile/profile.h"
#include "run_catalog.h"

// A run that has been read for a report, or for one side of a comparison.
typedef struct {
    Model *model;
    ReportInput input;
    char half_title[400]; // the input's title, for one half of a run that is split
} ReportedRun;

// Reads the part of the stored run that is chosen at the moment.
static bool take_part(StoredRun *stored, ReportedRun *run, Error *error) {
    if (!stored_run_take_part(stored, run->model, error))
        return false;
    if (!run->model->start_ms)
        return FAIL(error, "%s holds no samples between --from and --to", stored->path);
    run->input = (ReportInput){.model = run->model,
                               .title = stored->path,
                               .origin_ms = stored->only_run ? stored->from_ms : stored->first_ms,
                               .damaged_stretches = reader_damage(stored->reader),
                               .skipped_rows = stored->input.skipped_rows,
                               .notes = stored_run_notes(stored),
                               .history_stopped_s = stored_run_lapsed_s(stored, run->model)};
    return true;
}

// Gives NULL, which stands for the history, if there is no such argument.
static const char *path_argument(const Options *options, int index) {
    return index < options->argument_count ? options->arguments[index] : NULL;
}

static bool read_run(const Options *options, int argument_index, ReportedRun *run, Error *error) {
    StoredRun stored;
    bool ok = stored_run_open(&stored, path_argument(options, argument_index), options, error) &&
              take_part(&stored, run, error);
    stored_run_close(&stored);
    return ok;
}

static bool read_chosen_run(RunCatalog *catalog, int choice, const Options *options, ReportedRun *run, Error *error) {
    StoredRun stored;
    bool ok = run_catalog_open(catalog, choice, options, &stored, error) && take_part(&stored, run, error);
    stored_run_close(&stored);
    return ok;
}

static bool find_split(StoredRun *stored, const Moment *split, int64_t *split_ms, Error *error) {
    if (stored->timing == TIMING_ORDER)
        return FAIL(error, "%s states no times, so it cannot be split", stored->path);
    int64_t last_ms;
    if (!stored_run_find_end(stored, &last_ms, error))
        return false;
    if (!stored_run_resolve(stored, split, "split", stored->to_ms, split_ms, error))
        return false;
    if (*split_ms <= stored->from_ms)
        return FAIL(error, "--split %s leaves nothing before it", split->text);
    if (*split_ms >= MIN(stored->to_ms, last_ms))
        return FAIL(error, "--split %s leaves nothing after it", split->text);
    return true;
}

static void title_half(ReportedRun *half, const char *relation, const Moment *split) {
    TEXT_FORMAT(half->half_title, "%s, %s %s", half->input.title, relation, split->text);
    half->input.title = half->half_title;
}

static bool take_halves(StoredRun *stored, const Moment *split, ReportedRun *before, ReportedRun *after, Error *error) {
    int64_t split_ms;
    if (!find_split(stored, split, &split_ms, error))
        return false;
    int64_t end_ms = stored->to_ms;
    stored->to_ms = split_ms;
    if (!take_part(stored, before, error))
        return false;
    stored->from_ms = split_ms;
    stored->to_ms = end_ms;
    if (!take_part(stored, after, error))
        return false;
    title_half(before, "up to", split);
    title_half(after, "from", split);
    return true;
}

// The two sides are two files, two rows of `tputop runs`, or with --split the two halves of one file.
static bool read_both_sides(RunCatalog *catalog, const Options *options, ReportedRun *before, ReportedRun *after,
                            Error *error) {
    if (options->run_count > 0)
        return read_chosen_run(catalog, 0, options, before, error) &&
               read_chosen_run(catalog, 1, options, after, error);
    if (options->split.kind == MOMENT_NONE)
        return read_run(options, 0, before, error) && read_run(options, 1, after, error);
    StoredRun stored;
    bool ok = stored_run_open(&stored, path_argument(options, 0), options, error) &&
              take_halves(&stored, &options->split, before, after, error);
    stored_run_close(&stored);
    return ok;
}

// Prints each finding of --fail-on that the run had, and returns whether there was one.
static bool print_failing_findings(const Options *options, const Model *model) {
    bool any = false;
    for (FindingId id = 0; id < FINDING_COUNT; id++) {
        if (!finding_set_has(options->fail_on, id))
            continue;
        FindingTally tally = summary_tally(model, id);
        if (tally.sum.episodes > 0) {
            error_print("--fail-on %s: %s", FINDING_IDS[id], tally.longest.summary);
            any = true;
        }
    }
    return any;
}

static int print_report(const Options *options, const ReportedRun *run) {
    Buf text = {0};
    report_write(command_format(options), &run->input, &text);
    int status = command_finish(&text);
    if (status == EXIT_OK && print_failing_findings(options, run->model))
        return EXIT_FINDING;
    return status;
}

int command_report(const Options *options) {
    ReportedRun run = {.model = model_new(&options->settings)};
    Error error;
    RunCatalog catalog = {0};
    bool ok = read_chosen_run(&catalog, 0, options, &run, &error);
    int status = ok ? print_report(options, &run) : command_fail(&error);
    model_free(run.model);
    run_catalog_free(&catalog);
    return status;
}

int command_compare(const Options *options) {
    for (int i = 0; i < options->argument_count; i++)
        if (profile_recognises(options->arguments[i]))
            return command_compare_profiles(options);
    ReportedRun before = {.model = model_new(&options->settings)};
    ReportedRun after = {.model = model_new(&options->settings)};
    Buf text = {0};
    Error error;
    RunCatalog catalog = {0};
    bool ok = read_both_sides(&catalog, options, &before, &after, &error);
    if (ok)
        compare_write(command_format(options), &before.input, &after.input, &text);
    model_free(before.model);
    model_free(after.model);
    run_catalog_free(&catalog);
    return ok ? command_finish(&text) : command_fail(&error);
}
