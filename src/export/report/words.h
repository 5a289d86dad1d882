// Spells a report's times, places and amounts for people, the same way in every format.
#pragma once

#include "base/units.h"
#include "report.h"

// Gives "03:12" by the reader's clock, with the day if the report is long. Without a clock it gives the time from the
// start, and without that "".
ShortText report_clock(const Report *report, int64_t at_ms, bool with_seconds);
// Gives the accelerator and the span of the report, as in "v5e x8, 2026-01-31 10:00 UTC to 11:30".
ShortText report_subtitle(const Report *report);
// Gives "No findings.", with the reason if that proves little.
const char *report_no_findings(const Report *report);
// Says when a finding first held, for how long, and what it cost.
void report_finding_note(const Report *report, const FindingTally *tally, char *out, size_t size);

ShortText report_spell_figure(JobFigure figure, Value value);
// Gives a price in whole cents, unless that would lose a digit.
ShortText report_spell_price(double usd);
// Gives "CPU 42%, 61.0 GiB", less whatever is not known.
ShortText report_spell_load(HostLoad host_load);
// Says where an idle spell was: "core 3", "core 3 on HOST" or "8 cores".
void report_spell_place(const Report *report, IdleSpell spell, char *out, size_t size);
// Gives a job's cores, as in "0-3", with their host if there are several. Across a pod it gives "256 chips".
ShortText report_job_place(const Report *report, const JobRecord *job);
// Says in brackets for how long and when a host was there. It gives "" for one that was there throughout.
ShortText report_host_span(const Report *report, const RosterHost *host);
// Gives "CPU 42% on average, memory up to 61.0 GiB", or "" if the host's load was never read.
ShortText report_host_load(const RosterHost *host);
