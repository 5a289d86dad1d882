#include "training.h"

Story logged_job(int devices) {
    Story story = story_begin(1, devices);
    story.host->jobs_listed = true;
    *APPEND(story.host->jobs, story.host->job_count) = (Job){.id = STORY_PID, .pid = STORY_PID, .name = "python3"};
    story.host->processes->job = STORY_PID;
    for (int d = 0; d < devices; d++)
        story.host->devices[d].job = STORY_PID;
    return story;
}

void state(Story *story, JobFigure figure, double number) {
    story->host->jobs->figures[figure] = metric_value(&JOB_FIGURES[figure], number);
}

double figure_of(const Story *story, JobFigure figure) {
    return value_or_nan(story->model->jobs->record.job.figures[figure]);
}

void train(Story *story, int seconds, double step_s) {
    for (; seconds > 0; seconds -= 5) {
        state(story, JOB_STEP, story->host->jobs->figures[JOB_STEP].number + 5 / step_s);
        state(story, JOB_STEP_TIME, step_s);
        state(story, JOB_LOGGED_AT, (double)story->sample.wall_ms / 1000);
        story_work(story, 5, 97, 1);
    }
}

void happen(Story *story, EventKind kind, double seconds) {
    *APPEND(story->host->events, story->host->event_count) =
        (Event){kind, STORY_PID, value_of(0), value_of(seconds), story->host->jobs->figures[JOB_STEP]};
    story_hold(story, 1);
    story->host->event_count = 0;
}

void let_go(Story *story) {
    story_end_job(story);
    story_hold(story, 1);
}

void end(Story *story) {
    let_go(story);
    story->host->job_count = 0;
    story_hold(story, 1);
}

void say_last(Story *story, EventKind kind) {
    story->host->jobs->log.ending = kind;
    story->host->jobs->log.ending_wall_s = value_of((double)story->sample.wall_ms / 1000);
}
