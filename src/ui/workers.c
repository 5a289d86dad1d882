#include "workers.h"

#include "times.h"

#include "model/progress.h"

#include <string.h>

// These are the findings that can be about one host among many, the weightiest first.
static const struct {
    FindingId id;
    bool of_cores; // it names devices too
    const char *words;
} FLAGS[] = {
    {FINDING_SLICE_ERROR, false, "its runtime reports an error"},
    {FINDING_HOST_MEMORY, false, "memory is running out"},
    {FINDING_DISK_SPACE, false, "a disk is filling up"},
    {FINDING_STRAGGLER, true, "likely straggler"},
    {FINDING_IDLE_DEVICES, true, "has idle cores"},
    {FINDING_HBM_PRESSURE, true, "HBM is running out"},
};

static const Finding *find_naming(const ActiveFindings *findings, FindingId id, int host_id, int device) {
    const Finding *finding = findings->count ? active_findings_find(findings, id) : NULL;
    if (!finding)
        return NULL;
    // A finding about several hosts does not say which device is on which.
    bool can_tell = device == ANY_DEVICE || finding->host_count == 1;
    return can_tell && finding_names(finding, host_id, device) ? finding : NULL;
}

// The current finding with this id that names a device of a host, or NULL.
static const Finding *finding_naming(const Model *model, FindingId id, int host, int device) {
    const Host *listed = &model->now.hosts[host];
    const JobTrack *attempt = summary_attempt(model);
    int host_id = model->tracks[host].id;
    const Finding *finding = find_naming(&model->active_findings, id, host_id, device);
    if (!finding && attempt)
        return find_naming(&attempt->active_findings, id, host_id, device);
    for (int i = 0; !finding && i < listed->job_count; i++)
        finding = find_naming(&model->jobs[listed->jobs[i].track - 1].active_findings, id, host_id, device);
    return finding;
}

FindingId workers_finding_on(const Model *model, int host, int device) {
    for (int i = 0; i < COUNT_OF(FLAGS); i++)
        if (FLAGS[i].of_cores && finding_naming(model, FLAGS[i].id, host, device))
            return FLAGS[i].id;
    return NO_FINDING;
}

bool workers_is_named_by(const Model *model, int host, FindingId id) {
    return finding_naming(model, id, host, ANY_DEVICE);
}

bool workers_has_suspect(const Model *model, int host) {
    for (int i = 0; i < model->now.hosts[host].device_count; i++)
        if (model->tracks[host].devices[i].suspect)
            return true;
    return false;
}

ShortText workers_last_seen(const Model *model, int host) {
    const WorkerJob *worker = &model->tracks[host].worker;
    if (worker->state != WORKER_UNSEEN)
        return (ShortText){""};
    ShortText age = times_elapsed(summary_age_s(model, worker->last_ms));
    Value step = worker->job.figures[JOB_STEP];
    if (!value_good(step))
        return text_short("last seen running %s ago", age.text);
    return text_short("last seen running %s ago, at step %s", age.text, progress_spell(JOB_STEP, step).text);
}

static bool tell(WorkerNews *news, Oddity oddity, Tone tone, const char *words) {
    news->oddity = oddity;
    news->tone = tone;
    TEXT_SET(news->words, words);
    return true;
}

// Each of the next functions fills in the news and returns true, if it has any.

static bool tell_if_unseen(const Model *model, int index, WorkerNews *news) {
    const Host *host = &model->now.hosts[index];
    if (!host_is_out_of_sight(host))
        return summary_host_failing(host) && tell(news, ODD_UNSEEN, TONE_CRITICAL, summary_duty_gap(host, 0));
    const Source *link = host_source(host, SOURCE_REMOTE);
    if (link->health == HEALTH_WAITING)
        return tell(news, ODD_UNSEEN, TONE_NEUTRAL, *link->error ? link->error : "connecting");
    return tell(news, ODD_UNSEEN, TONE_WARNING, *link->error ? link->error : "out of sight");
}

// Says what a worker did to break the attempt. Its own error says that best, and else the verdict does.
static void tell_how_it_broke(const Failure *failure, const LogFailure *log, int number, WorkerNews *news) {
    if (log->cause && log->blame != BLAME_OTHER) {
        failure_tell_log(log, news->words, sizeof news->words);
        return;
    }
    Failure alone = *failure;
    alone.errors_differ = false;
    alone.workers = (WorkerSet){0};
    worker_set_add(&alone.workers, number);
    char sentence[sizeof news->words] = "";
    failure_tell_cause(&alone, sentence, sizeof sentence);
    ShortText subject = text_short("worker %d ", number);
    const char *predicate = text_starts(sentence, subject.text) ? sentence + strlen(subject.text) : sentence;
    TEXT_FORMAT(news->words, "%s%s", failure->confirmed ? "" : "likely ", predicate);
}

static bool tell_if_culprit(const Model *model, int index, WorkerNews *news) {
    const JobTrack *attempt = summary_attempt(model);
    int number = worker_number(&model->now, index);
    if (!attempt || !worker_set_has(&attempt->record.failure.workers, number))
        return false;
    tell(news, ODD_CULPRIT, TONE_CRITICAL, "");
    tell_how_it_broke(&attempt->record.failure, &model->tracks[index].worker.job.log.failure, number, news);
    WorkerNews sight;
    if (tell_if_unseen(model, index, &sight))
        TEXT_APPEND(news->words, "; %s", sight.words);
    return true;
}

static bool tell_if_stuck(const Model *model, int index, WorkerNews *news) {
    const Finding *finding = finding_naming(model, FINDING_WORKER_STUCK, index, ANY_DEVICE);
    if (!finding)
        return false;
    tell(news, ODD_CULPRIT, MAX(summary_tone(finding->severity), TONE_WARNING), finding->confirmed ? "" : "likely ");
    TEXT_APPEND(news->words, "%s", finding->cause == CAUSE_BLOCKED ? "stuck" : "holds the others up");
    if (*finding->where)
        TEXT_APPEND(news->words, " at %s", finding->where);
    return true;
}

// A victim is not odd, however its job ended.
static bool tell_if_victim(const Model *model, int index, WorkerNews *news) {
    const JobTrack *attempt = summary_attempt(model);
    if (!attempt || !worker_set_has(&attempt->record.failure.victims, worker_number(&model->now, index)))
        return false;
    failure_tell_log(&model->tracks[index].worker.job.log.failure, news->words, sizeof news->words);
    return true;
}

static bool tell_if_flagged(const Model *model, int index, WorkerNews *news) {
    for (int i = 0; i < COUNT_OF(FLAGS); i++) {
        const Finding *finding = finding_naming(model, FLAGS[i].id, index, ANY_DEVICE);
        if (!finding)
            continue;
        news->finding = finding->id;
        return tell(news, ODD_FLAGGED, MAX(summary_tone(finding->severity), TONE_WARNING), FLAGS[i].words);
    }
    return workers_has_suspect(model, index) && tell(news, ODD_SUSPECT, TONE_WARNING, "a gauge looks stuck");
}

// Workers start and end some seconds apart, so this alone is no warning.
static bool tell_if_absent(const Model *model, int index, WorkerNews *news) {
    const JobTrack *attempt = summary_attempt(model);
    const WorkerJob *worker = &model->tracks[index].worker;
    if (!attempt || attempt->record.ended || !model->now.hosts[index].jobs_listed)
        return false;
    if (worker->state == WORKER_JOBLESS)
        return tell(news, ODD_ABSENT, TONE_INFO, "no job is seen here");
    if (worker->state == WORKER_ENDED)
        return tell(news, ODD_ABSENT, TONE_INFO, "its job has ended");
    return worker->job.stopped && tell(news, ODD_ABSENT, TONE_WARNING, "stopped, as by Ctrl-Z");
}

WorkerNews workers_news(const Model *model, int host) {
    static bool (*const tellers[])(const Model *, int, WorkerNews *) = {
        tell_if_culprit, tell_if_unseen, tell_if_stuck, tell_if_victim, tell_if_flagged, tell_if_absent};
    const Host *listed = &model->now.hosts[host];
    WorkerNews news = {.oddity = ODD_NONE, .finding = NO_FINDING};
    for (int i = 0; i < COUNT_OF(tellers); i++)
        if (tellers[i](model, host, &news))
            return news;
    bool is_between_jobs = listed->jobs_listed && !listed->job_count;
    if (!workers_last_mean(listed, 1, FIGURE_DUTY).quality && !is_between_jobs)
        TEXT_SET(news.words, summary_duty_gap(listed, 0));
    return news;
}

ShortText workers_tag(const Sample *now, int host) {
    if (host >= now->host_count || !value_good(now->hosts[host].worker))
        return (ShortText){""};
    return text_short("w%d", worker_number(now, host));
}

void workers_draw_name(Pen *pen, Ink ink, const char *name, int width) {
    if (pen_width(pen, name) > width) {
        pen_glyph(pen, INK_LABEL, U'…', '<');
        width--;
    }
    while (*name && pen_width(pen, name) > width)
        text_next(&name);
    pen_left(pen, ink, width, name);
}

double workers_lowest_duty(const Host *host) {
    double lowest = NAN;
    for (int i = 0; i < host->device_count; i++)
        lowest = fmin(lowest, value_or_nan(host->devices[i].figures[FIGURE_DUTY]));
    return lowest;
}

double workers_highest_hbm(const Host *host) {
    double highest = NAN;
    for (int i = 0; i < host->device_count; i++)
        highest = fmax(highest, value_or_nan(device_hbm_pct(&host->devices[i])));
    return highest;
}

Value workers_last_mean(const Host *hosts, int count, Figure figure) {
    Mean mean = {0};
    bool stale = false;
    for (int host = 0; host < count; host++)
        for (int i = 0; i < hosts[host].device_count; i++) {
            Value reading = hosts[host].devices[i].figures[figure];
            mean_add_known(&mean, value_last_or_nan(reading));
            if (reading.quality == QUALITY_STALE)
                stale = true;
        }
    return stale ? (Value){mean_of(mean), QUALITY_STALE} : value_of(mean_of(mean));
}

Value workers_memory_pct(const Host *host) {
    const Value *signals = host->signals;
    return value_of(100 * value_or_nan(signals[SIGNAL_MEMORY_USED]) / value_or_nan(signals[SIGNAL_MEMORY_TOTAL]));
}
