// Groups the workers that did the same in a pod's last attempt, so that a thousand take as few lines as four.
#include "build_steps.h"

#include "base/mem.h"
#include "model/progress.h"

#include <stdlib.h>

// A last step that is older than this, or lies ahead, has a time that cannot be right.
#define LONGEST_AGO_S 1e9

static WorkerRole role_of(const Failure *failure, int number) {
    if (worker_set_has(&failure->workers, number))
        return ROLE_CULPRIT;
    return failure->workers.count && worker_set_has(&failure->victims, number) ? ROLE_VICTIM : ROLE_NONE;
}

static const char *words_without_error(const Report *report, const WorkerJob *worker) {
    const Job *job = &worker->job;
    bool is_log = report_is_log_only(report);
    if (worker->state == WORKER_JOBLESS)
        return is_log ? "no log" : "no job was seen";
    if (job->log.done || progress_is_complete(job->figures))
        return "finished";
    if (job->log.failure.merged)
        return "not told apart in the log";
    // An older recording has only the kind of its ending.
    if (job->log.ending && !worker->outlived)
        return "logged an error";
    if (job->log.failure.given_notice)
        return "was given notice, and logged no error";
    if (is_log)
        return "logged no error";
    if (worker->state == WORKER_UNSEEN)
        return "went out of sight";
    return worker->state == WORKER_ENDED ? "ended with no error in sight" : "ran on";
}

// A merged log does not say whose its errors and steps are, so only the status is a worker's own.
static void describe_worker(const Report *report, int place, WorkerGroup *group) {
    static const LogFailure NOTHING;
    const Model *model = report->model;
    const WorkerJob *worker = &model->tracks[place].worker;
    const LogFailure *log = &worker->job.log.failure;
    bool has_error = log->cause && !log->merged && !worker->outlived;
    *group = (WorkerGroup){.log = has_error ? log : &NOTHING, .first_ms = worker->first_ms, .last_ms = worker->last_ms};
    group->has_run = worker->state != WORKER_JOBLESS;
    if (value_good(log->exit_status))
        TEXT_FORMAT(group->deed, "exited with status %.0f", log->exit_status.number);
    else if (has_error)
        failure_tell_log(log, group->deed, sizeof group->deed);
    else
        TEXT_SET(group->deed, words_without_error(report, worker));
    bool has_name = !log->merged && (group->has_run || !report_is_log_only(report));
    group->first_name = has_name ? model->now.hosts[place].name : NULL;
    group->trouble_ms = has_error ? worker->trouble_ms : 0;
    group->most_step = log->merged ? NAN : value_or_nan(worker->job.figures[JOB_STEP]);
    group->least_step = group->most_step;
    double ago_s = (double)model->now.wall_ms / 1000 - value_or_nan(worker->job.figures[JOB_LOGGED_AT]);
    bool has_step_time = ago_s > -1 && ago_s < LONGEST_AGO_S;
    if (has_step_time && !log->merged)
        group->stepped_ms = model->now.at_ms - llround(ago_s * 1000);
}

static int64_t earlier_ms(int64_t a, int64_t b) {
    return a && b ? MIN(a, b) : MAX(a, b);
}

static WorkerGroup *join_group(WorkerGroups *groups, const WorkerGroup *worker) {
    for (WorkerGroup *group = groups->items; group < groups->items + groups->count; group++) {
        if (group->role != worker->role || !text_equal(group->deed, worker->deed))
            continue;
        group->least_step = fmin(group->least_step, worker->least_step);
        group->most_step = fmax(group->most_step, worker->most_step);
        group->first_ms = earlier_ms(group->first_ms, worker->first_ms);
        group->last_ms = MAX(group->last_ms, worker->last_ms);
        group->stepped_ms = MAX(group->stepped_ms, worker->stepped_ms);
        group->trouble_ms = earlier_ms(group->trouble_ms, worker->trouble_ms);
        return group;
    }
    WorkerGroup *group = APPEND(groups->items, groups->count);
    *group = *worker;
    return group;
}

static int compare_groups(const void *left, const void *right) {
    const WorkerGroup *a = left, *b = right;
    if (a->role != b->role)
        return a->role < b->role ? -1 : 1;
    if (a->workers.count != b->workers.count)
        return a->workers.count - b->workers.count;
    return worker_set_next(&a->workers, 0) - worker_set_next(&b->workers, 0);
}

WorkerGroups report_group_workers(const Report *report) {
    const Model *model = report->model;
    WorkerGroups groups = {0};
    if (model->now.scope != SCOPE_POD || !report->job_count)
        return groups;
    const Failure *failure = &report->jobs[report->job_count - 1].failure;
    for (int place = 0; place < model->track_count; place++) {
        int number = worker_number(&model->now, place);
        WorkerGroup worker;
        describe_worker(report, place, &worker);
        worker.role = role_of(failure, number);
        worker_set_add(&join_group(&groups, &worker)->workers, number);
    }
    if (groups.count)
        qsort(groups.items, (size_t)groups.count, sizeof *groups.items, compare_groups);
    return groups;
}
