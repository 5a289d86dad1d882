// The steps that build a report, in the order in which report_build takes them. Each has a file of its own, calls no
// other step, and may read what the steps before it have filled in. report_free frees the lists that they return.
#pragma once

#include "report.h"

// Fills in the totals, the roster, the jobs, the numbers and the sums of the findings.
void report_fill_figures(Report *report);
// Takes out every figure that only a watched host could give. It is for a report on a job's log alone.
void report_keep_to_log(Report *report);
// Ranks every host of the roster, the worst first.
HostRank *report_rank_hosts(const Report *report);
WorkerGroups report_group_workers(const Report *report);
// Lists the latest episodes of findings, and the longest of each id.
FindingList report_list_episodes(const Report *report);
ReportFocus report_choose_focus(const Report *report);
ReportAnswers report_write_answers(const Report *report);
// Lists every event and finding, as far as the model keeps them.
Story report_tell_story(const Report *report);
void report_fill_notes(Report *report);
