// Decides which job a report is about, and which of the troubles matters most.
#include "base/mem.h"
#include "build_steps.h"
#include "episodes.h"

// A warning that lost a smaller share of the run's chip time weighs no more than a hint.
#define LEAST_LOST_SHARE 0.002
// A shorter job is a trial, and does not put a longer one in the past. A shorter wait for a job is no trouble.
#define BRIEF_S 600
// Idle time that begins this soon after a failure is that failure's cost.
#define AFTERMATH_MS (2 * MINUTE_MS)

// A trouble's weight starts from one of these. Hints and troubles of the past stay below the first.
#define WEIGHT_OF_WARNING 1
#define WEIGHT_OF_OTHER_JOBS_FAILURE 2
#define WEIGHT_OF_FAILURE 3

static bool is_other_users(const JobRecord *job) {
    bool only_user_is_known = !job->job.pid && *job->job.user && job->host_id != NO_HOST_ID;
    return job->job.log.output == OUTPUT_DENIED || only_user_is_known;
}

// Whether `job` is another user's, while `own` is not.
static bool is_foreign_to(const JobRecord *job, const JobRecord *own) {
    return is_other_users(job) && !is_other_users(own);
}

// Whether `next` got further towards the same total, as a restart of the job does.
static bool carries_on(const JobRecord *next, const JobRecord *job) {
    const Value *later = next->job.figures;
    const Value *earlier = job->job.figures;
    return value_or_nan(later[JOB_TOTAL_STEPS]) == value_or_nan(earlier[JOB_TOTAL_STEPS]) &&
           value_or_nan(later[JOB_STEP]) > value_or_nan(earlier[JOB_STEP]);
}

// Whether `next` came after `job` on the same chips, and was more than a trial.
static bool replaces(const JobRecord *next, const JobRecord *job) {
    bool follows = next->first_ms >= job->last_ms && next->host_id == job->host_id && next->totals.most_devices;
    if (!follows || is_foreign_to(next, job))
        return false;
    bool is_trial = next->totals.covered_s < fmin(job->totals.covered_s, BRIEF_S) && !carries_on(next, job);
    bool has_own_chips = job->host_id != NO_HOST_ID && job->totals.most_devices;
    return !is_trial && (!has_own_chips || device_set_overlaps(&next->devices, &job->devices));
}

static bool is_continued(const Report *report, const JobRecord *job) {
    const Run *run = runs_find(&report->model->run_list, job->run);
    return run && run_last_attempt(run)->job != job->serial;
}

static bool is_replaced(const Report *report, const JobRecord *job) {
    if (is_continued(report, job))
        return true;
    // The jobs of a log follow one another.
    if (report_is_log_only(report))
        return job < &report->jobs[report->job_count - 1];
    for (int i = (int)(job - report->jobs) + 1; i < report->job_count; i++)
        if (replaces(&report->jobs[i], job))
            return true;
    return false;
}

// How likely it is that the reader asks about this job. Each test outweighs all those after it.
static int interest_in(const Report *report, const JobRecord *job) {
    int interest = 0;
    if (job->job.wrapped)
        interest += 4;
    if (!is_other_users(job))
        interest += 2;
    if (!is_replaced(report, job))
        interest += 1;
    return interest;
}

// Of the jobs that are of most interest, chooses the one with the most chip time, and of those the latest.
static const JobRecord *main_job(const Report *report) {
    const JobRecord *main = NULL;
    int most_interest = -1;
    for (int i = 0; i < report->job_count; i++) {
        const JobRecord *job = &report->jobs[i];
        int interest = interest_in(report, job);
        bool is_smaller = main && job->totals.chip_s < main->totals.chip_s;
        if (interest > most_interest || (interest == most_interest && !is_smaller)) {
            main = job;
            most_interest = interest;
        }
    }
    return main;
}

// Sums the episodes of an id that concern no job. One id can tell two stories: `unused` means either that there is no
// job, or that a job hangs.
static FindingSum sum_without_jobs(const Report *report, FindingId id) {
    FindingSum sum = report_tally(report, id)->sum;
    bool first_is_a_jobs = false;
    for (int i = 0; i < report->job_count; i++) {
        const FindingSum *own = &report->jobs[i].findings[id];
        if (own->episodes && own->first_ms == sum.first_ms)
            first_is_a_jobs = true;
        sum.episodes -= own->episodes;
        sum.seconds -= own->seconds;
        sum.lost_chip_s -= own->lost_chip_s;
    }
    if (!first_is_a_jobs)
        return sum;
    for (int i = 0; i < report->episodes.count; i++) {
        const Finding *episode = report->episodes.items[i];
        if (episode->id == id && !episode->job) {
            sum.first_ms = episode->since_ms;
            break;
        }
    }
    return sum;
}

// Whether `episode` is idle time that began with the failure. A job may have gone idle a little before it failed.
static bool is_idle_time_after(const Finding *episode, const Trouble *failure) {
    bool is_of_another_job = episode->job && episode->job != failure->episode->job;
    if (episode->id != FINDING_UNUSED || is_of_another_job)
        return false;
    int64_t failed_ms = failure->episode->since_ms;
    int64_t gone_ms = failure->job ? failure->job->last_ms : 0;
    int64_t earliest_ms = episode->job ? failed_ms - AFTERMATH_MS : failed_ms;
    return episode->since_ms >= earliest_ms && episode->since_ms <= MAX(failed_ms, gone_ms) + AFTERMATH_MS;
}

static const Finding *longest_idle_time_after(const Report *report, const Trouble *failure) {
    const Finding *longest = NULL;
    for (int i = 0; i < report->episodes.count; i++) {
        const Finding *episode = report->episodes.items[i];
        if (is_idle_time_after(episode, failure) && (!longest || episode->seconds > longest->seconds))
            longest = episode;
    }
    return longest;
}

// Whether an episode is more than half of all those like it, or is a long wait for a job.
static bool stands_out(const Finding *episode, const FindingSum *all) {
    bool is_long_wait = episode->id == FINDING_UNUSED && !episode->job && episode->seconds >= BRIEF_S;
    return 2 * episode->seconds > all->seconds || is_long_wait;
}

// An episode is told together with the others of its id and job, unless one of them stands out.
static bool is_one_of_many(const Report *report, const Finding *episode, const FindingSum *all) {
    for (int i = 0; i < report->episodes.count; i++) {
        const Finding *other = report->episodes.items[i];
        if (other->id == episode->id && other->job == episode->job && stands_out(other, all))
            return false;
    }
    return all->episodes > 1 && !episode_is_momentary(episode->id);
}

// The times, length and loss that the report gives for an episode. `job` is the one that it concerns, or NULL.
static FindingSum sum_to_tell(const Report *report, const Finding *episode, const JobRecord *job) {
    FindingSum all = job ? job->findings[episode->id] : sum_without_jobs(report, episode->id);
    if (is_one_of_many(report, episode, &all))
        return all;
    bool has_time = report_tally(report, episode->id)->sum.first_ms != 0;
    return (FindingSum){.episodes = 1,
                        .first_ms = has_time ? episode->since_ms : 0,
                        .seconds = episode_length_s(report, episode),
                        .lost_chip_s = episode->lost_chip_s};
}

static TroubleRelation relation_to(const Report *report, const Trouble *trouble, const JobRecord *main) {
    if (!main || trouble->job == main)
        return TROUBLE_PRESENT;
    if (!trouble->job) {
        bool ended_before = main->seen_starting && trouble->episode->held_ms <= main->first_ms;
        return ended_before && trouble->sum.episodes == 1 ? TROUBLE_EARLIER : TROUBLE_PRESENT;
    }
    if (is_foreign_to(trouble->job, main))
        return TROUBLE_OTHER_USER;
    return is_replaced(report, trouble->job) ? TROUBLE_EARLIER : TROUBLE_PRESENT;
}

static Trouble trouble_of(const Report *report, const JobRecord *main, const Finding *episode) {
    Trouble trouble = {
        .episode = episode, .job = report_job(report, episode->job), .pause = episode_ended_stop(report, episode)};
    trouble.sum = sum_to_tell(report, episode, trouble.job);
    if (episode_is_momentary(episode->id))
        trouble.aftermath = longest_idle_time_after(report, &trouble);
    trouble.relation = relation_to(report, &trouble, main);
    return trouble;
}

// The chip time that the trouble lost. Stops that come again are told better by the findings that count them, so what
// those lost is taken off. A stop that never ended is not among the ones that they counted.
static double own_loss_s(const Trouble *trouble) {
    static const FindingId COUNTING[] = {FINDING_STALLS, FINDING_CHECKPOINT_STALL, FINDING_RECOMPILING};
    double lost_s = fmax(trouble->sum.lost_chip_s, 0);
    if (trouble->pause && trouble->job)
        for (int i = 0; i < COUNT_OF(COUNTING); i++)
            lost_s = fmax(lost_s - trouble->job->findings[COUNTING[i]].lost_chip_s, 0);
    if (trouble->aftermath)
        lost_s += trouble->aftermath->lost_chip_s;
    return lost_s;
}

// Whether this is only what every job does: it comes after a moment without a job, holds its chips before it serves
// metrics, saves before it exits, and ends.
static bool is_routine(const Report *report, const Trouble *trouble) {
    const JobRecord *job = trouble->job;
    bool brief = trouble->sum.seconds < BRIEF_S;
    bool mostly_measured = job && job->totals.known_chip_s > job->totals.chip_s / 2;
    bool keeps_stepping = job && job->silence.overdue_s == 0;
    bool finished = job && job->outcome == OUTCOME_FINISHED;
    switch (trouble->episode->id) {
    case FINDING_JOB_ENDED: return true;
    case FINDING_UNUSED: return brief && !trouble->episode->job && report->job_count;
    case FINDING_IDLE_DEVICES: return brief && trouble->relation == TROUBLE_EARLIER;
    case FINDING_NO_METRICS: return brief && mostly_measured;
    case FINDING_NO_PROGRESS: return trouble->episode->severity == SEVERITY_INFO && keeps_stepping;
    case FINDING_STOPPED: return brief && !trouble->pause && finished;
    default: return false;
    }
}

// Whether this is only the silence in which a pod waited, to its end, for a worker that had failed.
static bool is_wait_for_failed_worker(const Trouble *trouble) {
    const JobRecord *job = trouble->job;
    if (!job || trouble->episode->id != FINDING_NO_PROGRESS)
        return false;
    bool names_worker = job->failure.workers.count && job->findings[FINDING_WORKER_FAILED].episodes;
    return names_worker && trouble->episode->held_ms >= job->last_ms - WINDOW_MS;
}

// How much the trouble matters, or 0 if it is none. Failures weigh most, then warnings, and then hints and what is
// past. Among failures the order of the ids decides, and among the others the share of the chip time that was lost.
static double weight_of(const Report *report, const JobRecord *main, const Trouble *trouble) {
    if (is_routine(report, trouble) || is_wait_for_failed_worker(trouble))
        return 0;
    const Finding *episode = trouble->episode;
    double lost_s = own_loss_s(trouble);
    double share = fmin(fmax(lost_s / report->totals.chip_s, 0), 1);
    double urgency = 1 - (double)episode->id / FINDING_COUNT;
    if (trouble->relation != TROUBLE_PRESENT)
        return 0.9 * share + LEAST_LOST_SHARE * urgency;
    // A run on the CPU counts as a failure, since it is why the TPU is unused.
    if (episode->severity == SEVERITY_CRITICAL || episode->id == FINDING_ON_CPU) {
        bool is_other_jobs = trouble->job && trouble->job != main;
        return (is_other_jobs ? WEIGHT_OF_OTHER_JOBS_FAILURE : WEIGHT_OF_FAILURE) + urgency;
    }
    if (episode->id == FINDING_IDLE_DEVICES && !report_tally(report, FINDING_UNUSED))
        share = fmax(share, report->totals.use_chip_s[USE_UNUSED] / report->totals.chip_s);
    // A false gauge hides what the other troubles lost, so it weighs as much as the time for which it was false.
    if (episode->id == FINDING_GAUGE_SUSPECT)
        share = trouble->sum.seconds / fmax(report->totals.covered_s, 1);
    bool warns = episode->severity == SEVERITY_WARNING && (lost_s == 0 || share >= LEAST_LOST_SHARE);
    return share + (warns ? WEIGHT_OF_WARNING : LEAST_LOST_SHARE);
}

ReportFocus report_choose_focus(const Report *report) {
    ReportFocus focus = {.job = main_job(report)};
    if (focus.job && !is_continued(report, focus.job))
        focus.run = runs_find(&report->model->run_list, focus.job->run);
    double most_weight = 0;
    for (int i = 0; i < report->episodes.count; i++) {
        const Finding *episode = report->episodes.items[i];
        if (!report_tally(report, episode->id))
            continue;
        Trouble trouble = trouble_of(report, focus.job, episode);
        double weight = weight_of(report, focus.job, &trouble);
        bool wins_tie = focus.trouble.episode && episode->seconds >= focus.trouble.episode->seconds;
        if (weight > most_weight || (weight == most_weight && wins_tie)) {
            focus.trouble = trouble;
            most_weight = weight;
        }
    }
    return focus;
}
