#include "build.h"

#include "base/mem.h"
#include "build_steps.h"

#include <stdlib.h>

Report *report_build(const ReportInput *input) {
    Report *report = mem_alloc(sizeof *report);
    report->input = input;
    report->model = input->model;
    report_fill_figures(report);
    if (report_is_log_only(report))
        report_keep_to_log(report);
    report->host_ranks = report_rank_hosts(report);
    report->groups = report_group_workers(report);
    report->episodes = report_list_episodes(report);
    report->focus = report_choose_focus(report);
    report->answers = report_write_answers(report);
    report->story = report_tell_story(report);
    report_fill_notes(report);
    return report;
}

void report_free(Report *report) {
    roster_free(&report->roster);
    free(report->jobs);
    free(report->host_ranks);
    free(report->groups.items);
    free(report->episodes.items);
    free(report->story.lines);
    free(report);
}
