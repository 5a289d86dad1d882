// Puts a run's events and findings into one list, in order of time.
#include "base/mem.h"
#include "build_steps.h"
#include "episodes.h"
#include "words.h"

#include <stdlib.h>
#include <string.h>

static void add_past_event(Story *story, const PastEvent *past_event) {
    StoryLine *line = APPEND(story->lines, story->count);
    *line = (StoryLine){past_event->at_ms,
                        past_event->untimed,
                        EVENT_KINDS[past_event->kind].key,
                        NULL,
                        past_event->pid,
                        past_event->seconds,
                        past_event->step,
                        past_event->host_load,
                        ""};
    TEXT_SET(line->text, past_event_text(past_event).text);
}

static bool is_at_once_with(const Finding *finding, const Finding *other) {
    return finding->job == other->job && other->since_ms <= finding->raised_ms && finding->raised_ms <= other->held_ms;
}

// Whether an event, or a finding that took over, says the same.
static bool is_told(const Report *report, FindingList episodes, const Finding *finding) {
    for (int i = 0; finding->id == FINDING_STOPPED && i < episodes.count; i++)
        if (episodes.items[i]->id == FINDING_UNUSED && is_at_once_with(finding, episodes.items[i]))
            return true;
    // With idle cores, the findings on their work tell the same story.
    for (int i = 0; finding->id == FINDING_NO_PROGRESS && i < episodes.count; i++)
        if (episode_is_stop(episodes.items[i]) && is_at_once_with(finding, episodes.items[i]))
            return true;
    return finding->id == FINDING_JOB_ENDED || episode_ended_stop(report, finding);
}

static void add_finding(const Report *report, Story *story, const Finding *finding) {
    bool timed = report_tally(report, finding->id) && report_tally(report, finding->id)->sum.first_ms;
    StoryLine *line = APPEND(story->lines, story->count);
    double seconds = timed && !episode_is_momentary(finding->id) ? episode_length_s(report, finding) : NAN;
    *line =
        (StoryLine){finding->since_ms, !timed, "finding", finding, finding->pid, seconds, NAN, finding->host_load, ""};
    TEXT_SET(line->text, finding->summary);
    if (seconds >= 1 && !strstr(line->text, text_short("for %s:", units_duration(seconds).text).text))
        TEXT_APPEND(line->text, " (lasted %s)", units_duration(seconds).text);
}

// Of two findings at one moment, the one that matters more is the cause.
static bool comes_after(const StoryLine *line, const StoryLine *finding) {
    return line->at_ms != finding->at_ms ? line->at_ms > finding->at_ms
                                         : line->finding && line->finding->id > finding->finding->id;
}

Story report_tell_story(const Report *report) {
    const Model *model = report->model;
    Story story = {0};
    for (int i = 0; i < model->past_events.count; i++)
        add_past_event(&story, &model->past_events.items[i]);
    int sorted = story.count;
    FindingList episodes = report->episodes;
    for (int i = 0; i < episodes.count; i++)
        if (!is_told(report, episodes, episodes.items[i]))
            add_finding(report, &story, episodes.items[i]);
    for (; sorted < story.count; sorted++) {
        StoryLine line = story.lines[sorted], *slot = &story.lines[sorted];
        for (; slot > story.lines && comes_after(slot - 1, &line); slot--)
            *slot = slot[-1];
        *slot = line;
    }
    return story;
}
