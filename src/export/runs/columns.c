#include "columns.h"

#include "base/units.h"
#include "model/outcome.h"

// A run that was last seen longer ago than this is not said to be running.
#define FRESH_MS (2 * MINUTE_MS)

PRINTF_LIKE(1) static RunTableCell cell_of(const char *format, ...) {
    RunTableCell cell;
    TEXT_FORMAT_ARGUMENTS(cell.text, format);
    return cell;
}

// NUMBER defines NAME_number, by which a column sorts, and WORDS defines NAME_cell, which it shows. LOGGED defines both
// for a figure from the job's log.
#define NUMBER(name, expression)                                                                                       \
    static double name##_number(const RunTableRow *row) {                                                              \
        return expression;                                                                                             \
    }
#define WORDS(name, text)                                                                                              \
    static RunTableCell name##_cell(const RunTableRow *row) {                                                          \
        return cell_of("%s", text);                                                                                    \
    }
#define LOGGED(name, figure)                                                                                           \
    NUMBER(name, row->run.name)                                                                                        \
    WORDS(name, run_summary_spell(&row->run, figure, value_of(row->run.name)).text)

NUMBER(place, row->number)
WORDS(place, text_short("%d", row->number).text)
WORDS(name, run_table_row_name(row))
WORDS(file, *row->run.title ? row->file : "")
WORDS(host, row->host)
WORDS(simulated, row->run.simulated ? "SIMULATED" : "")
WORDS(settings, row->differing)
NUMBER(start, row->run.start_wall_ms ? (double)row->run.start_wall_ms : NAN)
WORDS(iso_start, row->run.start_wall_ms ? units_iso_time(row->run.start_wall_ms).text : "")
WORDS(outcome_key, outcome_key(row->run.outcome))
NUMBER(attempts, row->run.attempts)
WORDS(attempts, row->run.attempts > 1 ? text_short("%d", row->run.attempts).text : "")
NUMBER(loss, value_or_nan(row->run.loss))
WORDS(loss, run_summary_spell(&row->run, JOB_LOSS, row->run.loss).text)
LOGGED(last_step, JOB_STEP)
LOGGED(best_loss, JOB_LOSS)
LOGGED(step_s, JOB_STEP_TIME)
LOGGED(mfu_pct, JOB_MFU)
NUMBER(goodput_pct, row->run.goodput_pct)
WORDS(goodput_pct, row->run.goodput_words.text)
NUMBER(duration_s, row->run.duration_s)
WORDS(duration_s, isnan(row->run.duration_s) ? "" : units_duration(row->run.duration_s).text)
NUMBER(usd, row->run.usd)

// The year and the seconds are left out.
static RunTableCell start_cell(const RunTableRow *row) {
    if (!row->run.start_wall_ms)
        return (RunTableCell){""};
    return cell_of("%.11s", units_local_time(row->run.start_wall_ms, true).text + sizeof "2026");
}

static RunTableCell outcome_cell(const RunTableRow *row) {
    const RunSummary *run = &row->run;
    bool is_old = clock_wall_ms() - (run->start_wall_ms + run->end_ms - run->start_ms) > FRESH_MS;
    if (run->outcome == OUTCOME_RUNNING && is_old)
        return cell_of("no end seen");
    return cell_of("%s", run_summary_outcome_words(run));
}

static RunTableCell usd_cell(const RunTableRow *row) {
    if (isnan(row->run.usd))
        return (RunTableCell){""};
    return cell_of("%s%s", row->run.usd_words.text, row->run.cost_scope.text);
}

const RunTableColumn RUN_TABLE_COLUMNS[] = {
    {"#", "number", "number", .cell = place_cell, .number = place_number},
    {"run", "name", "name", .cell = name_cell},
    {"", .cell = simulated_cell},
    {"file", NULL, "file", .cell = file_cell},
    {"host", NULL, "host", .cell = host_cell},
    {"settings", NULL, "settings", .cell = settings_cell},
    {"start", "start", "start", .cell = start_cell, .number = start_number, .plain = iso_start_cell},
    {"outcome", "outcome", "outcome", .cell = outcome_cell, .plain = outcome_key_cell},
    {"attempts", "attempts", "attempts", .cell = attempts_cell, .number = attempts_number, .highest_first = true},
    {"steps", "steps", "step", .cell = last_step_cell, .number = last_step_number, .highest_first = true},
    {"loss", "loss", "loss", .cell = loss_cell, .number = loss_number},
    {"best", "best", "best_loss", .cell = best_loss_cell, .number = best_loss_number},
    {.title = "curve"},
    {"step time", "step-time", "step_time_s", .cell = step_s_cell, .number = step_s_number},
    {"MFU", "mfu", "mfu_pct", .cell = mfu_pct_cell, .number = mfu_pct_number, .highest_first = true},
    {"goodput", "goodput", "goodput_pct", .cell = goodput_pct_cell, .number = goodput_pct_number,
     .highest_first = true},
    {"time", "time", "duration_s", .cell = duration_s_cell, .number = duration_s_number, .highest_first = true},
    {"cost", "cost", "cost_usd", .cell = usd_cell, .number = usd_number, .highest_first = true},
    {0},
};

static bool has_curve(const RunTableRow *row) {
    for (int i = 0; i < RUN_CURVE_POINTS; i++)
        if (!isnan(row->run.curve[i]))
            return true;
    return false;
}

bool run_column_is_used(const RunTableColumn *column, const RunTable *table) {
    for (int i = 0; i < table->count; i++)
        if (column->cell ? *column->cell(&table->rows[i]).text : has_curve(&table->rows[i]))
            return true;
    return false;
}

// A short run has fewer readings than the curve has points, so straight lines are drawn between them.
static void join_points(double heights[RUN_CURVE_POINTS]) {
    int from = -1;
    for (int to = 0; to < RUN_CURVE_POINTS; to++) {
        if (isnan(heights[to]))
            continue;
        for (int i = from + 1; from >= 0 && i < to; i++)
            heights[i] = heights[from] + (heights[to] - heights[from]) * (i - from) / (to - from);
        from = to;
    }
}

void run_column_curve(const RunTableRow *row, double heights[RUN_CURVE_POINTS]) {
    double lowest = NAN, highest = NAN;
    for (int i = 0; i < RUN_CURVE_POINTS; i++) {
        lowest = fmin(lowest, row->run.curve[i]);
        highest = fmax(highest, row->run.curve[i]);
    }
    double range = highest > lowest ? highest - lowest : 1;
    for (int i = 0; i < RUN_CURVE_POINTS; i++)
        heights[i] = (row->run.curve[i] - lowest) / range;
    join_points(heights);
}
