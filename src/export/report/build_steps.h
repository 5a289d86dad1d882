// The steps that build a report, in the order in which report_build takes them. Each has a file of its own, and may
// read what the steps before it have filled in.
#pragma once

#include "report.h"

// Takes out every figure that only a watched host could give. It is for a report on a job's log alone.
void report_keep_to_log(Report *report);
FindingList report_episodes(const Report *report);
HostRank *report_rank_hosts(const Report *report);
ReportFocus report_focus(const Report *report);
ReportAnswers report_answers(const Report *report);
Story report_story(const Report *report);
Story report_short_story(const Report *report, int limit);
void report_fill_notes(Report *report);
