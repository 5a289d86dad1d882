// Decides which job a report is about, and which of the troubles matters most.
#include "base/mem.h"
#include "build_steps.h"
#include "episodes.h"

#include <stdlib.h>

// Trouble that lost less of the run's chip time is not what went wrong, while a hint has more to offer.
#define LEAST_LOST_SHARE 0.002
// A shorter job is a trial, and does not put a longer one in the past. A shorter wait for a job is no trouble.
#define BRIEF_S 600
// Between a failure and the idle time that is its cost.
#define AFTERMATH_MS (2 * MINUTE_MS)

static const JobRecord *job_of(const Report *report, const Finding *episode) {
    for (int i = 0; i < report->job_count; i++)
        if (report->jobs[i].serial == episode->job)
            return &report->jobs[i];
    return NULL;
}

static bool is_other_users(const JobRecord *job) {
    return job->job.log.output == OUTPUT_DENIED || (!job->job.pid && *job->job.user && job->host_id != NO_HOST_ID);
}

// Whether `next` got further towards the same total, as a restart of the job does.
static bool carries_on(const JobRecord *next, const JobRecord *job) {
    const Value *later = next->job.figures, *earlier = job->job.figures;
    return value_or_nan(later[JOB_TOTAL_STEPS]) == value_or_nan(earlier[JOB_TOTAL_STEPS]) &&
           value_or_nan(later[JOB_STEP]) > value_or_nan(earlier[JOB_STEP]);
}

static bool replaces(const JobRecord *next, const JobRecord *job) {
    bool follows = next->first_ms >= job->last_ms && next->host_id == job->host_id && next->totals.most_devices;
    if (!follows || is_other_users(next) > is_other_users(job))
        return false;
    bool is_trial = next->totals.covered_s < fmin(job->totals.covered_s, BRIEF_S) && !carries_on(next, job);
    bool has_own_chips = job->host_id != NO_HOST_ID && job->totals.most_devices;
    return !is_trial && (!has_own_chips || device_set_overlaps(&next->devices, &job->devices));
}

// Whether a later job has taken its place.
static bool is_succeeded(const Report *report, const JobRecord *job) {
    for (const JobRecord *next = job + 1; next < report->jobs + report->job_count; next++)
        if (replaces(next, job))
            return true;
    return false;
}

static const JobRecord *main_job(const Report *report) {
    const JobRecord *main = NULL;
    int best = -1;
    for (int i = 0; i < report->job_count; i++) {
        const JobRecord *job = &report->jobs[i];
        int rank = 4 * job->job.wrapped + 2 * !is_other_users(job) + !is_succeeded(report, job);
        if (!main || rank > best || (rank == best && !(job->totals.chip_s < main->totals.chip_s))) {
            main = job;
            best = rank;
        }
    }
    return main;
}

// The episodes of one id and job. One id can tell two stories: `unused` is no job, or a job that hangs.
static FindingSum sum_of_kind(const Report *report, FindingList episodes, const Trouble *trouble) {
    FindingId id = trouble->episode->id;
    if (trouble->job)
        return trouble->job->findings[id];
    FindingSum sum = report_tally(report, id)->sum;
    bool mixed = false;
    for (int i = 0; i < report->job_count; i++) {
        const FindingSum *own = &report->jobs[i].findings[id];
        mixed |= own->episodes && own->first_ms == sum.first_ms;
        sum.episodes -= own->episodes;
        sum.seconds -= own->seconds;
        sum.lost_chip_s -= own->lost_chip_s;
    }
    for (int i = episodes.count - 1; mixed && i >= 0; i--)
        if (episodes.items[i]->id == id && !episodes.items[i]->job)
            sum.first_ms = episodes.items[i]->since_ms;
    return sum;
}

static const Finding *idle_time_after(FindingList episodes, const Trouble *failure) {
    int64_t from_ms = failure->episode->since_ms;
    int64_t to_ms = MAX(from_ms, failure->job ? failure->job->last_ms : 0) + AFTERMATH_MS;
    const Finding *longest = NULL;
    for (int i = 0; i < episodes.count; i++) {
        const Finding *idle = episodes.items[i];
        if (idle->id == FINDING_UNUSED && (!idle->job || idle->job == failure->episode->job) &&
            idle->since_ms <= to_ms && idle->since_ms >= from_ms - (idle->job ? AFTERMATH_MS : 0) &&
            (!longest || idle->seconds > longest->seconds))
            longest = idle;
    }
    return longest;
}

// An episode is told with the others of its kind, unless one of them stands out.
static bool is_one_of_many(FindingList episodes, const Trouble *trouble) {
    const Finding *episode = trouble->episode;
    for (int i = 0; i < episodes.count; i++) {
        const Finding *other = episodes.items[i];
        if (other->id == episode->id && other->job == episode->job &&
            (2 * other->seconds > trouble->sum.seconds ||
             (other->id == FINDING_UNUSED && !other->job && other->seconds >= BRIEF_S)))
            return false;
    }
    return trouble->sum.episodes > 1 && !episode_is_momentary(episode->id);
}

static Trouble trouble_of(const Report *report, FindingList episodes, const JobRecord *main, const Finding *episode) {
    Trouble trouble = {
        .episode = episode, .job = job_of(report, episode), .pause = episode_ended_stop(report, episode)};
    trouble.sum = sum_of_kind(report, episodes, &trouble);
    if (!is_one_of_many(episodes, &trouble))
        trouble.sum = (FindingSum){1, report_tally(report, episode->id)->sum.first_ms ? episode->since_ms : 0,
                                   episode_length_s(report, episode), episode->lost_chip_s};
    if (episode_is_momentary(episode->id))
        trouble.aftermath = idle_time_after(episodes, &trouble);
    if (trouble.job && trouble.job != main)
        trouble.relation = is_other_users(trouble.job) > is_other_users(main) ? TROUBLE_OTHER_USER
                           : is_succeeded(report, trouble.job)                ? TROUBLE_EARLIER
                                                                              : TROUBLE_PRESENT;
    else if (!trouble.job && main && main->seen_starting && trouble.sum.episodes == 1 &&
             episode->held_ms <= main->first_ms)
        trouble.relation = TROUBLE_EARLIER;
    return trouble;
}

// Stops that come again are told better by the finding that counts them.
static double own_loss_s(const Trouble *trouble) {
    static const FindingId COUNTING[] = {FINDING_STALLS, FINDING_CHECKPOINT_STALL, FINDING_RECOMPILING};
    // A stop that never ended is not among those that were counted.
    bool ended = trouble->pause && trouble->job;
    double lost_s = fmax(trouble->sum.lost_chip_s, 0);
    for (int i = 0; ended && i < COUNT_OF(COUNTING); i++)
        lost_s = fmax(lost_s - trouble->job->findings[COUNTING[i]].lost_chip_s, 0);
    return lost_s + (trouble->aftermath ? trouble->aftermath->lost_chip_s : 0);
}

// Every job comes after a moment without one, holds its chips before it serves metrics, and saves before it exits.
static bool is_routine(const Report *report, const Trouble *trouble) {
    const JobRecord *job = trouble->job;
    bool brief = trouble->sum.seconds < BRIEF_S;
    switch (trouble->episode->id) {
    case FINDING_JOB_ENDED: return true;
    case FINDING_UNUSED: return brief && !trouble->episode->job && report->job_count;
    case FINDING_IDLE_DEVICES: return brief && trouble->relation == TROUBLE_EARLIER;
    case FINDING_NO_METRICS: return brief && job && job->totals.known_chip_s > job->totals.chip_s / 2;
    case FINDING_NO_PROGRESS: return trouble->episode->severity == SEVERITY_INFO && job && job->silence.overdue_s == 0;
    case FINDING_STOPPED: return brief && job && !trouble->pause && job->outcome == OUTCOME_FINISHED;
    default: return false;
    }
}

// 0 for what is no trouble, under 1 for hints and what is past, under 2 for warnings, and then failures.
static double weight_of(const Report *report, const JobRecord *main, const Trouble *trouble) {
    const Finding *episode = trouble->episode;
    double lost_s = own_loss_s(trouble), share = fmin(fmax(lost_s / report->totals.chip_s, 0), 1);
    double urgency = 1 - (double)episode->id / FINDING_COUNT;
    if (is_routine(report, trouble))
        return 0;
    if (trouble->relation != TROUBLE_PRESENT)
        return 0.9 * share + LEAST_LOST_SHARE * urgency;
    // A run on the CPU is why the TPU is unused.
    if (episode->severity == SEVERITY_CRITICAL || episode->id == FINDING_ON_CPU)
        return (trouble->job && trouble->job != main ? 2 : 3) + urgency;
    if (episode->id == FINDING_IDLE_DEVICES && !report_tally(report, FINDING_UNUSED))
        share = fmax(share, report->totals.use_chip_s[USE_UNUSED] / report->totals.chip_s);
    // Figures that are false or missing make the others' losses too small.
    if (episode->id == FINDING_GAUGE_SUSPECT)
        share = trouble->sum.seconds / fmax(report->totals.covered_s, 1);
    bool warns = episode->severity == SEVERITY_WARNING && (lost_s == 0 || share >= LEAST_LOST_SHARE);
    return share + (warns ? 1 : LEAST_LOST_SHARE);
}

ReportFocus report_choose_focus(const Report *report) {
    FindingList episodes = report->episodes;
    ReportFocus focus = {.job = main_job(report)};
    double most = 0;
    for (int i = 0; i < episodes.count; i++) {
        const Finding *episode = episodes.items[i];
        if (!report_tally(report, episode->id))
            continue;
        Trouble trouble = trouble_of(report, episodes, focus.job, episode);
        double weight = weight_of(report, focus.job, &trouble);
        if (weight > most ||
            (weight == most && focus.trouble.episode && episode->seconds >= focus.trouble.episode->seconds)) {
            focus.trouble = trouble;
            most = weight;
        }
    }
    return focus;
}
