#include "sections.h"

#include "../shared/text_parts.h"
#include "base/mem.h"
#include "model/outcome.h"
#include "model/progress.h"
#include "short_story.h"
#include "words.h"

#include <stdlib.h>

typedef struct {
    const Report *report;
    SectionLimits limits;
    SectionList sections;
} SectionBuilder;

// The pointer is good until the next section is added.
static Section *add_section(SectionBuilder *builder, SectionId id, const char *heading) {
    Section *section = APPEND(builder->sections.items, builder->sections.count);
    *section = (Section){.id = id};
    TEXT_SET(section->heading, heading);
    return section;
}

static Section *add_table(SectionBuilder *builder, SectionId id, const char *heading, const SectionColumn *columns,
                          int column_count) {
    Section *section = add_section(builder, id, heading);
    section->columns = columns;
    section->column_count = column_count;
    return section;
}

static SectionRow *add_row(Section *section) {
    SectionRow *row = APPEND(section->rows, section->row_count);
    *row = (SectionRow){0};
    return row;
}

static void add_cell(SectionRow *row, const char *text) {
    row->cells[row->cell_count++] = mem_strdup(text);
}

static void add_figure(Section *section, const char *title, ShortText number) {
    SectionRow *row = add_row(section);
    add_cell(row, title);
    add_cell(row, number.text);
}

static const char *or_dashes(const char *text) {
    return *text ? text : "--";
}

static ShortText spell_chip_hours(const Report *report, double chip_s) {
    return number_spell(NUMBER_CHIP_HOURS, report_chip_hours(report, chip_s));
}

static void build_answers(SectionBuilder *builder) {
    ReportAnswers answers = builder->report->answers;
    Section *section = add_section(builder, SECTION_ANSWERS, "");
    section->tone = answers.tone;
    for (AnswerKind answer = 0; answer < ANSWER_COUNT; answer++)
        if (*answers.lines[answer])
            add_cell(add_row(section), answers.lines[answer]);
}

static ShortText spell_last_steps(const WorkerGroup *group) {
    if (isnan(group->most_step))
        return text_short("--");
    ShortText least = progress_spell_step(group->least_step);
    if (group->least_step == group->most_step)
        return least;
    return text_short("%s-%s", least.text, progress_spell_step(group->most_step).text);
}

// A lone worker's file or host is named, so that the reader can go there.
static void add_group_row(const Report *report, const WorkerGroup *group, Section *section) {
    static const char *const ROLE_WORDS[] = {[ROLE_CULPRIT] = "to blame", [ROLE_VICTIM] = "followed", [ROLE_NONE] = ""};
    char deed[sizeof group->deed + HOST_NAME_SIZE + sizeof(ShortText)];
    TEXT_SET(deed, group->deed);
    if (group->workers.count == 1 && group->first_name) {
        bool has_line = group->log->line && report_is_log_only(report);
        TEXT_APPEND(deed, " (%s%s)", group->first_name, has_line ? text_short(", line %d", group->log->line).text : "");
    }
    bool is_suspect = group->role == ROLE_CULPRIT && !report->jobs[report->job_count - 1].failure.confirmed;
    SectionRow *row = add_row(section);
    add_cell(row, worker_set_spell(&group->workers).text);
    add_cell(row, spell_last_steps(group).text);
    add_cell(row, is_suspect ? "suspect" : ROLE_WORDS[group->role]);
    add_cell(row, deed);
}

// The rows are in the order of the report's groups. A watched pod whose workers all did alike needs none.
static void build_workers(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {{"workers", COLUMN_WORDS, 0, 0},
                                            {"last step", COLUMN_NUMBER, 0, 1},
                                            {"", COLUMN_WORDS, 0, 1},
                                            {"what they did", COLUMN_WORDS, 0, 1}};
    const Report *report = builder->report;
    const WorkerGroups *groups = &report->groups;
    if (groups->count < (report_is_log_only(report) ? 1 : 2))
        return;
    const char *heading = report->job_count > 1 ? "Workers in the last attempt" : "Workers";
    Section *section = add_table(builder, SECTION_WORKERS, heading, COLUMNS, COUNT_OF(COLUMNS));
    int shown = MIN(groups->count, builder->limits.worker_groups);
    for (int i = 0; i < shown; i++)
        add_group_row(report, &groups->items[i], section);
    if (shown < groups->count)
        TEXT_FORMAT(section->remark, "and %d more group%s. JSON lists all.", groups->count - shown,
                    text_plural(groups->count - shown));
}

static void add_attempt_row(const Report *report, const RunAttempt *attempt, int number, Section *section) {
    bool has_times = report->model->now.timing != TIMING_ORDER;
    ShortText ending = text_short("%s", report_attempt_outcome(report, attempt));
    if (attempt->cause != CAUSE_NONE)
        TEXT_APPEND(ending.text, ": %s", CAUSE_NAMES[attempt->cause]);
    SectionRow *row = add_row(section);
    add_cell(row, text_short("%d", number).text);
    add_cell(row, or_dashes(report_clock(report, attempt->start_ms, true).text));
    add_cell(row, has_times ? units_duration((double)(attempt->end_ms - attempt->start_ms) / 1000).text : "--");
    add_cell(row, progress_spell_step(attempt->first_step).text);
    add_cell(row, progress_spell_step(attempt->last_step).text);
    add_cell(row, progress_spell_step(attempt->checkpoint_step).text);
    add_cell(row, attempt->steps_redone > 0 ? progress_spell_step(attempt->steps_redone).text : "");
    add_cell(row, ending.text);
}

static void build_attempts(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"", COLUMN_NUMBER, 1, 0},           {"from", COLUMN_WORDS, 0, 1},       {"for", COLUMN_NUMBER, 7, 0},
        {"first step", COLUMN_NUMBER, 0, 1}, {"last step", COLUMN_NUMBER, 0, 1}, {"safe step", COLUMN_NUMBER, 0, 1},
        {"redone", COLUMN_NUMBER, 0, 1},     {"outcome", COLUMN_WORDS, 0, 1},
    };
    const Report *report = builder->report;
    if (!report_has_restarts(report))
        return;
    const Run *run = report->focus.run;
    Section *section = add_table(builder, SECTION_ATTEMPTS, "Attempts", COLUMNS, COUNT_OF(COLUMNS));
    if (*run_title(run))
        TEXT_APPEND(section->heading, " of %s", run_title(run));
    for (int i = MAX(run->attempt_count - builder->limits.jobs, 0); i < run->attempt_count; i++)
        add_attempt_row(report, &run->attempts[i], run->dropped_attempts + i + 1, section);
    if (section->row_count < run_attempt_total(run))
        TEXT_FORMAT(section->remark, "and %d before them. JSON lists %s.", run_attempt_total(run) - section->row_count,
                    run->dropped_attempts ? "more" : "all");
}

static void build_goodput(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"", COLUMN_WORDS, 10, 0},           {"time", COLUMN_NUMBER, 8, 0}, {"share", COLUMN_NUMBER, 6, 0},
        {"chip-hours", COLUMN_NUMBER, 0, 1}, {"cost", COLUMN_NUMBER, 8, 0}, {"", COLUMN_SHARE_BAR, 0, 0},
    };
    const Report *report = builder->report;
    if (!report_has_restarts(report))
        return;
    Goodput goodput = run_goodput(&report->model->run_list, report->focus.run);
    if (isnan(goodput.pct))
        return;
    Section *section = add_table(builder, SECTION_GOODPUT, "Where the run's time went", COLUMNS, COUNT_OF(COLUMNS));
    for (Spent spent = 0; spent < SPENT_COUNT; spent++) {
        double seconds = goodput.split.seconds[spent];
        if (seconds < 0.5)
            continue;
        SectionRow *row = add_row(section);
        row->share = seconds / goodput.duration_s;
        add_cell(row, SPENT_NAMES[spent]);
        add_cell(row, units_duration(seconds).text);
        add_cell(row, units_percent(100 * row->share).text);
        add_cell(row, number_spell(NUMBER_CHIP_HOURS, goodput.split.chip_s[spent] / 3600).text);
        add_cell(row, number_spell(NUMBER_COST, goodput.split.usd[spent]).text);
        add_cell(row, "");
    }
    if (!isnan(goodput.best_save_interval_s))
        TEXT_FORMAT(section->remark, "Saving every %s would lose least.",
                    units_duration(goodput.best_save_interval_s).text);
    if (goodput.split.seconds[SPENT_DOWN] >= 1 && goodput.split.chip_s[SPENT_DOWN] == 0)
        TEXT_APPEND(section->remark, "%sNo TPU was seen while it was down, so that counts as free.",
                    *section->remark ? " " : "");
}

// Where chips cannot be counted, this gives the upper bound that the answers and the screen give.
static ShortText spell_chip_time(const Report *report, double chip_s) {
    if (!summary_counts_chips(report->model))
        return summary_chip_time(report->model, chip_s);
    return text_short("%s chip-hours", spell_chip_hours(report, chip_s).text);
}

// A row has the use's name, its share, its chip-hours and its cost.
static void build_uses(SectionBuilder *builder) {
    const Totals *totals = &builder->report->totals;
    if (!(totals->chip_s > 0))
        return;
    Section *section = add_section(builder, SECTION_USES, "Where the chip time went");
    for (TimeUse use = 0; use < USE_COUNT; use++) {
        if (!(totals->use_chip_s[use] > 0))
            continue;
        SectionRow *row = add_row(section);
        row->use = use;
        add_cell(row, USE_NAMES[use]);
        add_cell(row, units_percent(100 * totals->use_chip_s[use] / totals->chip_s).text);
        add_cell(row, spell_chip_time(builder->report, totals->use_chip_s[use]).text);
        add_cell(row, number_spell(NUMBER_COST, totals_use_usd(totals, use)).text);
    }
}

static void build_timeline(SectionBuilder *builder) {
    if (!report_is_log_only(builder->report))
        add_section(builder, SECTION_TIMELINE, "Over time");
}

static void add_host_row(const Report *report, const HostRank *rank, Section *section) {
    const RosterHost *host = rank->member;
    char weakest[2 * sizeof(ShortText)] = "";
    if (!isnan(rank->duty_pct))
        TEXT_FORMAT(weakest, "%d at %s", rank->weakest, units_percent(mean_of(host->devices[rank->weakest].duty)).text);
    TEXT_APPEND(weakest, "%s", report_host_span(report, host).text);
    SectionRow *row = add_row(section);
    add_cell(row, host->name);
    add_cell(row, number_spell(NUMBER_DUTY, rank->duty_pct).text);
    add_cell(row, number_spell(NUMBER_MXU, rank->mxu_pct).text);
    add_cell(row, units_percent(rank->known_pct).text);
    add_cell(row, text_trim(weakest));
}

static void build_hosts(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"host", COLUMN_WORDS, 4, 0},      {"busy", COLUMN_NUMBER, 8, 0},           {"MXU", COLUMN_NUMBER, 8, 0},
        {"measured", COLUMN_NUMBER, 8, 0}, {"least busy core", COLUMN_WORDS, 0, 1},
    };
    const Report *report = builder->report;
    if (report->roster.count < 2 || report_is_log_only(report))
        return;
    Section *section = add_table(builder, SECTION_HOSTS, "Hosts, the worst first", COLUMNS, COUNT_OF(COLUMNS));
    int shown = MIN(builder->limits.hosts, report->roster.count);
    for (int i = 0; i < shown; i++)
        add_host_row(report, &report->host_ranks[i], section);
    if (shown < report->roster.count)
        TEXT_FORMAT(section->remark,
                    "and %d more, whose every core was busy %.0f%% of the time or more. JSON lists all.",
                    report->roster.count - shown, floor(report->host_ranks[shown].weakest_pct));
}

// A row has the time, what happened, and the host's load then.
static void build_events(SectionBuilder *builder) {
    Story story = report_short_story(builder->report, builder->limits.events);
    if (!story.count)
        return;
    Section *section = add_section(builder, SECTION_EVENTS, "Events");
    for (int i = 0; i < story.count; i++) {
        const StoryLine *line = &story.lines[i];
        SectionRow *row = add_row(section);
        row->finding = line->finding;
        add_cell(row, line->untimed ? "" : report_clock(builder->report, line->at_ms, true).text);
        add_cell(row, line->text);
        add_cell(row, report_spell_load(line->host_load).text);
    }
    if (story.left_out)
        TEXT_FORMAT(section->remark, "and %d more. JSON lists them.", story.left_out);
    free(story.lines);
}

static void build_runs(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"from", COLUMN_WORDS, 0, 0}, {"for", COLUMN_NUMBER, 10, 0}, {"ended with", COLUMN_WORDS, 0, 1}};
    const Model *model = builder->report->model;
    if (model->run_count < 2)
        return;
    Section *section = add_table(builder, SECTION_RUNS, "Runs", COLUMNS, COUNT_OF(COLUMNS));
    for (int i = 0; i < model->run_count; i++) {
        const CommandRun *run = &model->runs[i];
        SectionRow *row = add_row(section);
        add_cell(row, units_local_time(run->start_wall_ms, true).text);
        add_cell(row, number_spell(NUMBER_COMMAND, run->seconds).text);
        add_cell(row, text_short("status %d", run->status).text);
    }
}

static bool is_any_job(const Report *report, const JobRecord *record) {
    (void)report;
    (void)record;
    return true;
}

static bool has_progress(const Report *report, const JobRecord *record) {
    return progress_has(record->job.figures, METRIC_GROUPS) && !report_job_is_outdated(report, record);
}

// Of two jobs with the same chip time, the earlier one counts as the larger. A log has no chip time, and its
// latest job matters most.
static bool is_larger(const JobRecord *job, const JobRecord *other) {
    if (isnan(job->totals.chip_s))
        return job > other;
    if (job->totals.chip_s == other->totals.chip_s)
        return job < other;
    return job->totals.chip_s > other->totals.chip_s;
}

// Whether a job is one of the `limit` largest among those that pass the test `counts`.
static bool is_among_largest(const Report *report, const JobRecord *job,
                             bool (*counts)(const Report *, const JobRecord *), int limit) {
    int larger = 0;
    for (int i = 0; i < report->job_count && larger < limit; i++)
        if (counts(report, &report->jobs[i]) && is_larger(&report->jobs[i], job))
            larger++;
    return larger < limit;
}

static void add_job_row(const Report *report, const JobRecord *record, Section *section) {
    SectionRow *row = add_row(section);
    row->totals = &record->totals;
    add_cell(row, record->job.pid ? text_short("%d", record->job.pid).text : "--");
    add_cell(row, or_dashes(record->job.user));
    add_cell(row, or_dashes(record->job.name));
    add_cell(row, report_clock(report, record->first_ms, false).text);
    add_cell(row, units_duration(record->totals.covered_s).text);
    add_cell(row, number_spell(NUMBER_DUTY, mean_of(record->totals.duty)).text);
    add_cell(row, spell_chip_hours(report, record->totals.chip_s).text);
    add_cell(row, number_spell(NUMBER_COST, record->totals.usd).text);
    add_cell(row, ""); // The bar is drawn here.
    add_cell(row, report_job_place(report, record).text);
}

static void build_jobs(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"pid", COLUMN_NUMBER, 7, 0},         {"user", COLUMN_WORDS, 9, 0},  {"name", COLUMN_WORDS, 12, 0},
        {"from", COLUMN_NUMBER, 5, 0},        {"for", COLUMN_NUMBER, 7, 0},  {"busy", COLUMN_NUMBER, 7, 0},
        {"chip-hours", COLUMN_NUMBER, 10, 0}, {"cost", COLUMN_NUMBER, 7, 0}, {"time went on", COLUMN_USE_BAR, 0, 1},
        {"cores", COLUMN_WORDS, 0, 1},
    };
    const Report *report = builder->report;
    // Of a lone job without a pid, such as a log's, nothing is known that the other sections do not say.
    bool has_lone_unseen_job = report->job_count == 1 && !report->jobs[0].job.pid;
    if (!report->job_count || has_lone_unseen_job || report_is_log_only(report))
        return;
    Section *section = add_table(builder, SECTION_JOBS, "Jobs", COLUMNS, COUNT_OF(COLUMNS));
    for (int i = 0; i < report->job_count; i++)
        if (is_among_largest(report, &report->jobs[i], is_any_job, builder->limits.jobs))
            add_job_row(report, &report->jobs[i], section);
    if (section->row_count < report->job_count)
        TEXT_FORMAT(section->remark, "and %d that took less chip time. JSON lists all.",
                    report->job_count - section->row_count);
}

static void build_progress(SectionBuilder *builder) {
    const Report *report = builder->report;
    Section *section = NULL;
    int left_out = 0;
    for (int i = 0; i < report->job_count; i++) {
        const JobRecord *record = &report->jobs[i];
        if (!has_progress(report, record))
            continue;
        if (!is_among_largest(report, record, has_progress, builder->limits.progresses)) {
            left_out++;
            continue;
        }
        section = add_section(builder, SECTION_PROGRESS, "Progress of ");
        TEXT_APPEND(section->heading, "%s", job_title(&record->job).text);
        section->job = record;
        const Value *figures = record->job.figures;
        for (JobFigure figure = 0; figure < JOB_FIGURE_COUNT; figure++)
            if (export_shows_figure(figures, figure))
                add_figure(section, JOB_FIGURES[figure].title, report_spell_figure(figure, figures[figure]));
    }
    if (section && left_out)
        TEXT_FORMAT(section->remark, "and the progress of %d more job%s. JSON lists all.", left_out,
                    text_plural(left_out));
}

// The row's one cell says when the finding held and what it cost.
static void add_finding_row(const Report *report, const FindingTally *tally, Section *section) {
    char note[400];
    report_finding_note(report, tally, note, sizeof note);
    SectionRow *row = add_row(section);
    row->finding = &tally->longest;
    add_cell(row, note);
}

// The gravest findings come first.
static void build_findings(SectionBuilder *builder) {
    const Report *report = builder->report;
    // The answers have already said why nothing could be found.
    if (!report->finding_count && report->answers.tone != TONE_GOOD)
        return;
    Section *section = add_section(builder, SECTION_FINDINGS, "Findings");
    for (int severity = SEVERITY_COUNT - 1; severity >= 0; severity--)
        for (int i = 0; i < report->finding_count; i++)
            if ((int)report->findings[i].longest.severity == severity)
                add_finding_row(report, &report->findings[i], section);
    if (!report->finding_count)
        TEXT_SET(section->remark, report_no_findings(report));
}

static void build_figures(SectionBuilder *builder) {
    const Report *report = builder->report;
    Section *section = NULL;
    for (ReportNumber number = 0; number < NUMBER_COUNT; number++) {
        if (!report_shows(report, number))
            continue;
        if (!section)
            section = add_section(builder, SECTION_FIGURES, "Figures");
        add_figure(section, REPORT_NUMBERS[number].title, number_spell(number, report->numbers[number]));
    }
}

static void build_cores_of(SectionBuilder *builder, const RosterHost *host) {
    static const SectionColumn COLUMNS[] = {{"core", COLUMN_NUMBER, 4, 0},       {"busy", COLUMN_NUMBER, 9, 0},
                                            {"", COLUMN_SHARE_BAR, 0, 0},        {"MXU", COLUMN_NUMBER, 9, 0},
                                            {"idle time", COLUMN_NUMBER, 10, 0}, {"peak HBM", COLUMN_NUMBER, 10, 0}};
    Section *section = add_table(builder, SECTION_CORES, host->name, COLUMNS, COUNT_OF(COLUMNS));
    TEXT_APPEND(section->heading, "%s", report_host_span(builder->report, host).text);
    for (int d = 0; d < host->device_count; d++) {
        const DeviceTotals *device = &host->devices[d];
        double idle_s = report_idle_s(device);
        SectionRow *row = add_row(section);
        row->share = fmax(mean_of(device->duty) / 100, 0);
        add_cell(row, text_short("%d", d).text);
        add_cell(row, number_spell(NUMBER_DUTY, mean_of(device->duty)).text);
        add_cell(row, "");
        add_cell(row, number_spell(NUMBER_MXU, mean_of(device->mxu)).text);
        add_cell(row, isnan(idle_s) ? "--" : units_duration(idle_s).text);
        add_cell(row, isnan(device->hbm_peak_bytes) ? "--" : units_bytes(device->hbm_peak_bytes).text);
    }
    TEXT_SET(section->remark, report_host_load(host).text);
}

static void build_cores(SectionBuilder *builder) {
    const Report *report = builder->report;
    int shown = MIN(builder->limits.hosts_with_cores, report->roster.count);
    for (int i = 0; i < shown; i++)
        if (report->host_ranks[i].member->device_count)
            build_cores_of(builder, report->host_ranks[i].member);
}

// A row has a band of idle time, and the share of core time in it.
static void build_histogram(SectionBuilder *builder) {
    const Totals *totals = &builder->report->totals;
    if (!builder->limits.idle_details || isnan(mean_of(totals->duty)))
        return;
    Section *section = add_section(builder, SECTION_HISTOGRAM, "Core time by idle share");
    for (int i = 0; i < IDLE_BINS; i++) {
        SectionRow *row = add_row(section);
        row->share = totals->idle_bins_s[i] / totals->duty.seconds;
        add_cell(row, text_short("%d-%d%%", 10 * i, 10 * i + 10).text);
        add_cell(row, units_percent(100 * row->share).text);
    }
}

static void build_spells(SectionBuilder *builder) {
    static const SectionColumn COLUMNS[] = {
        {"length", COLUMN_NUMBER, 8, 0}, {"from", COLUMN_WORDS, 8, 1}, {"where", COLUMN_WORDS, 0, 1}};
    const Report *report = builder->report;
    const IdleSpell *longest = report->totals.longest;
    if (!builder->limits.idle_details || !longest->device_count)
        return;
    Section *section = add_table(builder, SECTION_SPELLS, "Longest idle spells", COLUMNS, COUNT_OF(COLUMNS));
    for (int i = 0; i < LONGEST_SPELLS && longest[i].device_count; i++) {
        const IdleSpell *spell = &longest[i];
        char place[HOST_NAME_SIZE];
        report_spell_place(report, *spell, place, sizeof place);
        SectionRow *row = add_row(section);
        add_cell(row, units_duration((double)(spell->to_ms - spell->from_ms) / 1000).text);
        add_cell(row, report_clock(report, spell->from_ms, true).text);
        add_cell(row, place);
    }
}

static void build_notes(SectionBuilder *builder) {
    const Notes *notes = &builder->report->notes;
    if (!notes->count)
        return;
    Section *section = add_section(builder, SECTION_NOTES, "Notes");
    for (int i = 0; i < notes->count; i++)
        add_cell(add_row(section), notes->lines[i].text);
}

static void (*const BUILDERS[SECTION_COUNT])(SectionBuilder *) = {
    [SECTION_ATTEMPTS] = build_attempts, [SECTION_GOODPUT] = build_goodput,     [SECTION_ANSWERS] = build_answers,
    [SECTION_USES] = build_uses,         [SECTION_TIMELINE] = build_timeline,   [SECTION_HOSTS] = build_hosts,
    [SECTION_EVENTS] = build_events,     [SECTION_RUNS] = build_runs,           [SECTION_JOBS] = build_jobs,
    [SECTION_PROGRESS] = build_progress, [SECTION_FINDINGS] = build_findings,   [SECTION_FIGURES] = build_figures,
    [SECTION_CORES] = build_cores,       [SECTION_HISTOGRAM] = build_histogram, [SECTION_SPELLS] = build_spells,
    [SECTION_NOTES] = build_notes,       [SECTION_WORKERS] = build_workers,
};

SectionList report_sections(const Report *report, SectionLimits limits) {
    SectionBuilder builder = {.report = report, .limits = limits};
    for (int id = 0; id < SECTION_COUNT; id++)
        BUILDERS[id](&builder);
    return builder.sections;
}

void report_sections_free(SectionList *sections) {
    for (int i = 0; i < sections->count; i++) {
        Section *section = &sections->items[i];
        for (int r = 0; r < section->row_count; r++)
            for (int c = 0; c < section->rows[r].cell_count; c++)
                free(section->rows[r].cells[c]);
        free(section->rows);
    }
    free(sections->items);
    *sections = (SectionList){0};
}
