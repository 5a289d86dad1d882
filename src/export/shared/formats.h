// The writers behind snapshot.h and report.h.
#pragma once

#include "base/json.h"
#include "base/mem.h"
#include "base/units.h"
#include "export/report.h"
#include "model/progress.h"
#include "model/summary.h"

#define SCHEMA_VERSION 1
#define TEXT_WIDTH 100

void snapshot_text(const Model *model, Buf *out);
void snapshot_line(const Model *model, Buf *out);
void snapshot_json(const Model *model, Buf *out);
void snapshot_csv(const Model *model, bool header, Buf *out);
void snapshot_prometheus(const Model *model, Buf *out);
// What a snapshot says of a job on one of its hosts, less its figures.
void export_json_job_facts(const Job *job, Buf *out);
// Null for 0.
void export_json_pid(int pid, Buf *out);
// A finding's id, its severity and whether it is confirmed.
void export_json_finding_id(const Finding *finding, Buf *out);
// Writes "progress" or "serving": null where `figures` is NULL or has none of that group.
void export_json_figure_group(const Value *figures, unsigned group, Buf *out);
// Whether an earlier finding of the list has the same id.
bool snapshot_repeats_id(FindingList findings, int index);
// The job of a host's listing, with its derived figures.
const JobTrack *snapshot_track_of(const Model *model, const Job *listed);
// A finding's summary, evidence and advice.
void export_json_finding_words(const Finding *finding, Buf *out);
// The same as paragraphs, under a heading that ends with `note`.
void export_text_finding(const Finding *finding, const char *note, Buf *out);
void export_text_advice(const Finding *finding, Buf *out);

typedef enum {
    NUMBER_DURATION,
    NUMBER_COVERED,
    NUMBER_HOSTS,
    NUMBER_CHIPS,
    NUMBER_DEVICES,
    NUMBER_DUTY,
    NUMBER_WORKING_DUTY,
    NUMBER_MXU,
    NUMBER_CHIP_HOURS,
    NUMBER_IDLE_CHIP_HOURS,
    NUMBER_COST,
    NUMBER_IDLE_COST,
    NUMBER_COMMAND,
    NUMBER_HLO,
    NUMBER_DUTY_COVERED,
    NUMBER_MXU_COVERED,
    NUMBER_COUNT
} ReportNumber;

typedef enum { SPELL_DURATION, SPELL_WHOLE, SPELL_PERCENT, SPELL_HOURS, SPELL_USD, SPELL_MICROSECONDS } NumberSpelling;

typedef struct {
    const char *key, *title;
    NumberSpelling spelling;
    int decimals; // in JSON
} ReportNumberInfo;
extern const ReportNumberInfo REPORT_NUMBERS[NUMBER_COUNT];

// What every form of a report says.
typedef struct {
    const ReportInput *input;
    Totals totals;
    Roster roster;
    JobRecord *jobs; // in order of appearance, with the findings that still hold counted in, and the figures of their
                     // whole time
    int job_count;
    const JobRecord *trainer, *server;    // of those with such figures, the one with the most chip time; or NULL
    double numbers[NUMBER_COUNT];         // NaN where not known
    FindingTally findings[FINDING_COUNT]; // the longest first
    int finding_count;
    Notes notes;
} Report;

Report *report_build(const ReportInput *run);
void report_free(Report *report);
// Whether it is made from a job's output alone, which knows nothing of the devices.
bool report_is_log_only(const Report *report);
// Those of its main job with METRIC_PROGRESS or METRIC_SERVING, or NULL.
const Value *report_job_figures(const Report *report, unsigned group);
// Whether a number is worth a line to a person.
bool report_shows(const Report *report, ReportNumber number);
// NULL for an id that was never raised.
const FindingTally *report_tally(const Report *report, FindingId id);
// NaN for a time of 0, and where the samples have no clock.
double report_offset_s(const Report *report, int64_t at_ms);
// Both are NaN where chips cannot be counted.
double report_chips(const Report *report, int chips);
double report_chip_hours(const Report *report, double chip_s);
// A device's idle time, or NaN where it was never known.
double report_idle_s(const DeviceTotals *device);

// Whether one of a job's figures is worth a line to a person. `figures` may be NULL.
bool report_shows_figure(const Value *figures, JobFigure figure);
ShortText report_spell_figure(JobFigure figure, Value value);

// report_words.c

const char *report_no_findings(const Report *report);
ShortText number_spell(ReportNumber number, double value);
ShortText report_spell_price(double usd);
// "core 3", "core 3 on HOST" or "8 cores".
void report_spell_place(const Report *report, IdleSpell spell, char *out, size_t size);
// "" for a host that was there throughout, else for how long and when it was, in brackets.
ShortText report_host_span(const Report *report, const RosterHost *host);
// "CPU 42% on average, memory up to 61.0 GiB", or "".
ShortText report_host_load(const RosterHost *host);
// "0-3", with its host where there are several, or "256 chips" across a pod.
ShortText report_job_place(const Report *report, const JobRecord *job);
// When it first held, for how long, and what it cost.
void report_finding_note(const Report *report, const FindingTally *tally, char *out, size_t size);
// "v5e x8, from TIME".
ShortText report_subtitle(const Report *report);

// report_output.c: for a report on a job's output alone.

// Takes out every number that only a watched host could give.
void report_keep_to_log(Report *report);
void report_note_output(Report *report);

// report_story.c: what happened, in order, by the reader's clock.

typedef struct {
    int64_t at_ms;
    bool untimed;
    const char *kind;
    const Finding *finding; // or NULL
    int pid;
    double seconds, step; // or NaN
    HostLoad host_load;
    char text[260];
} StoryLine;

// The caller frees `lines`.
typedef struct {
    StoryLine *lines;
    int count, left_out;
} Story;

// Every event and finding, as far as the model keeps them.
Story report_story(const Report *report);
// The same in at most `limit` lines: what repeats is told once.
Story report_short_story(const Report *report, int limit);
// "03:12", with the day where the report is long; else the time from the start; else "".
ShortText report_clock(const Report *report, int64_t at_ms, bool with_seconds);
// "CPU 42%, 61.0 GiB", or "".
ShortText report_spell_load(HostLoad host_load);

// report_focus.c: which job the report is about, and which trouble matters most.

typedef enum { TROUBLE_PRESENT, TROUBLE_EARLIER, TROUBLE_OTHER_USER } TroubleRelation;

typedef struct {
    const Finding *episode;   // or NULL
    const JobRecord *job;     // or NULL
    FindingSum sum;           // of this episode, or of all that are like it
    const Finding *aftermath; // the idle time that followed a failure, or NULL
    const PastEvent *pause;   // where it is a stop after which the work went on, or NULL
    TroubleRelation relation; // towards the report's job
} Trouble;

typedef struct {
    const JobRecord *job; // or NULL
    Trouble trouble;
} ReportFocus;

// Whether a finding tells of a moment, so that how long it was shown means nothing.
bool episode_is_momentary(FindingId id);
bool episode_counts_stops(FindingId id);
bool episode_is_stop(const Finding *episode);
// The event of such a stop, if the work went on after it. Else NULL.
const PastEvent *episode_ended_stop(const Report *report, const Finding *episode);
// How long the trouble itself went on.
double episode_length_s(const Report *report, const Finding *episode);
// The latest episodes, and each id's longest. The caller frees `items`.
FindingList report_episodes(const Report *report);
ReportFocus report_focus(const Report *report);

// report_answers.c: did it finish, when did it go wrong, what did that cost, and what to do.

typedef enum { ANSWER_OUTCOME, ANSWER_TROUBLE, ANSWER_COST, ANSWER_CURE, ANSWER_COUNT } AnswerKind;

typedef struct {
    char lines[ANSWER_COUNT][400];
    Tone tone;
} ReportAnswers;
extern const char *const ANSWER_KEYS[ANSWER_COUNT];

ReportAnswers report_answers(const Report *report);

// report_hosts.c

typedef struct {
    const RosterHost *member;
    double duty_pct, mxu_pct, known_pct; // the last is the share of its time with a duty cycle
    int weakest;                         // the device that did the least
    double weakest_pct;                  // its busy time over all the host's time
} HostRank;

// Every host of the roster, the worst first. The caller frees it.
HostRank *report_rank_hosts(const Report *report);

void report_text(const Report *report, Buf *out);
void report_json(const Report *report, const char *key, Buf *out);
void report_html(const Report *report, Buf *out);
