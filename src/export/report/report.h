// All that a report says, as data, and simple questions about it. build.h fills a Report in, and writers.h draws it.
#pragma once

#include "export/report.h"
#include "model/summary.h"
#include "numbers.h"

// A reading that covers this share of the run is taken to cover all of it, since a job that starts always leaves a few
// seconds unmeasured.
#define NEARLY_ALL 0.95
// Most rules need a run of this length before they can find anything.
#define LEAST_JUDGED_S 65

// How a trouble relates to the job that the report is about.
typedef enum {
    TROUBLE_PRESENT,    // It concerns that job, or one that ran beside it.
    TROUBLE_EARLIER,    // It was over before that job began.
    TROUBLE_OTHER_USER, // It concerns another user's job.
} TroubleRelation;

// Something that went wrong. An episode is one unbroken time for which a finding held.
typedef struct {
    const Finding *episode;   // NULL if nothing went wrong
    const JobRecord *job;     // NULL if it concerns no job
    FindingSum sum;           // of this episode, or of all that are like it
    const Finding *aftermath; // the idle time that followed a failure, or NULL
    const PastEvent *pause;   // the stop that it was, if the work went on afterwards; otherwise NULL
    TroubleRelation relation;
} Trouble;

// The job that the report is about, and the trouble that matters most.
typedef struct {
    const JobRecord *job; // NULL if no job was seen
    const Run *run;       // whose latest attempt that job is, or NULL
    Trouble trouble;
} ReportFocus;

// A report opens by answering four questions: did it finish, what went wrong, what did that cost, and what to do.
typedef enum { ANSWER_OUTCOME, ANSWER_TROUBLE, ANSWER_COST, ANSWER_CURE, ANSWER_COUNT } AnswerKind;
#define ANSWER_SIZE 400

typedef struct {
    char lines[ANSWER_COUNT][ANSWER_SIZE]; // empty where there is nothing to say
    Tone tone;
} ReportAnswers;

// An event, or the start of a finding.
typedef struct {
    int64_t at_ms;
    bool untimed; // `at_ms` gives only its place in the order
    const char *kind;
    const Finding *finding; // NULL for an event
    int pid;
    double seconds, step; // NaN where not known
    HostLoad host_load;
    char text[260];
} StoryLine;

// What happened, in order of time.
typedef struct {
    StoryLine *lines;
    int count;
    int left_out; // lines that a shortened story had no room for
} Story;

typedef struct {
    const RosterHost *member;
    double duty_pct, mxu_pct;
    double known_pct;   // the share of the host's time that has a duty cycle
    int weakest;        // the device that did the least
    double weakest_pct; // that device's busy time, as a share of all the host's time
} HostRank;

typedef enum { ROLE_CULPRIT, ROLE_VICTIM, ROLE_NONE } WorkerRole;

// The workers that did the same in a pod's last attempt.
typedef struct {
    WorkerSet workers;
    WorkerRole role;
    const char *first_name;         // the host or the log of the first of them
    char deed[200];                 // in words, with no subject
    const LogFailure *log;          // what the first one's log says
    bool has_run;                   // they had a job, or a log
    double least_step, most_step;   // of their last steps, or NaN
    int64_t first_ms, last_ms;      // when their jobs were seen
    int64_t stepped_ms, trouble_ms; // their last step and their first error, or 0
} WorkerGroup;

typedef struct {
    WorkerGroup *items; // the culprits first, and then the smaller groups
    int count;
} WorkerGroups;

typedef struct {
    const ReportInput *input;
    const Model *model; // the input's

    // The figures. Those of a job cover its whole time, and its findings include the ones that still hold.
    Totals totals;
    Roster roster;
    JobRecord *jobs; // in order of appearance
    int job_count;
    const JobRecord *trainer;             // the largest job that logs its progress, or NULL
    const JobRecord *server;              // the largest job that serves requests, or NULL
    double numbers[NUMBER_COUNT];         // NaN where not known
    FindingTally findings[FINDING_COUNT]; // one for each id that was raised, the longest first
    int finding_count;

    // What follows from the figures.
    HostRank *host_ranks; // one for each host of the roster, the worst first
    WorkerGroups groups;  // empty unless it is about a pod
    FindingList episodes; // the latest ones, and the longest of each id
    ReportFocus focus;
    ReportAnswers answers;
    Story story;
    Notes notes;
} Report;

// Whether the report is made from a job's log alone, and so knows nothing of the devices.
bool report_is_log_only(const Report *report);
// Whether a log has a verdict though it does not show that the job has ended, as when it waits for its peers.
bool report_has_open_verdict(const Report *report);
// How an attempt ended, in a word or two. A log that stops cannot show that its job still runs.
const char *report_attempt_outcome(const Report *report, const RunAttempt *attempt);
// Whether the run that the report is about has more than one attempt.
bool report_has_restarts(const Report *report);
// The job with this serial, or NULL.
const JobRecord *report_job(const Report *report, int serial);
// Whether a later attempt of the job's run has logged a step, so that its own figures are out of date.
bool report_job_is_outdated(const Report *report, const JobRecord *job);
// The figures of the trainer for METRIC_PROGRESS, or of the server for METRIC_SERVING. NULL if there is no such job.
const Value *report_job_figures(const Report *report, unsigned group);
// Whether the time in `covered`, for which a reading is known, falls well short of the whole run.
bool report_covers_part(const Report *report, ReportNumber covered);
// Whether a number is worth a line to a person. JSON gives them all.
bool report_shows(const Report *report, ReportNumber number);
// The sum of all episodes with this id, or NULL if it was never raised.
const FindingTally *report_tally(const Report *report, FindingId id);
// The seconds from the report's origin to `at_ms`. It is NaN for a time of 0, and where the samples have no clock.
double report_offset_s(const Report *report, int64_t at_ms);
// These two give NaN where chips cannot be counted.
double report_chips(const Report *report, int chips);
double report_chip_hours(const Report *report, double chip_s);
// A device's idle time, or NaN where it was never known.
double report_idle_s(const DeviceTotals *device);
