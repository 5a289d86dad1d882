// Puts a run's events and findings into one list, in order of time.
#include "base/mem.h"
#include "base/units.h"
#include "build_steps.h"
#include "episodes.h"

#include <string.h>

static StoryLine line_of_event(const PastEvent *event) {
    StoryLine line = {.at_ms = event->at_ms,
                      .untimed = event->untimed,
                      .kind = EVENT_KINDS[event->kind].key,
                      .pid = event->pid,
                      .seconds = event->seconds,
                      .step = event->step,
                      .host_load = event->host_load};
    TEXT_SET(line.text, past_event_text(event).text);
    return line;
}

static StoryLine line_of_finding(const Report *report, const Finding *finding) {
    const FindingTally *tally = report_tally(report, finding->id);
    bool has_time = tally && tally->sum.first_ms;
    bool has_length = has_time && !episode_is_momentary(finding->id);
    StoryLine line = {.at_ms = finding->since_ms,
                      .untimed = !has_time,
                      .kind = "finding",
                      .finding = finding,
                      .pid = finding->pid,
                      .seconds = has_length ? episode_length_s(report, finding) : NAN,
                      .step = NAN,
                      .host_load = finding->host_load};
    TEXT_SET(line.text, finding->summary);
    if (line.seconds >= 1) {
        ShortText length = units_duration(line.seconds);
        bool summary_gives_length = strstr(line.text, text_short("for %s:", length.text).text) != NULL;
        if (!summary_gives_length)
            TEXT_APPEND(line.text, " (lasted %s)", length.text);
    }
    return line;
}

// Whether `finding` was raised for the same job while `other` held.
static bool was_raised_during(const Finding *finding, const Finding *other) {
    return finding->job == other->job && other->since_ms <= finding->raised_ms && finding->raised_ms <= other->held_ms;
}

// Whether `other` tells what `finding` would. A long stop turns into `unused`, and a stop explains missing steps.
static bool makes_redundant(const Finding *other, const Finding *finding) {
    switch (finding->id) {
    case FINDING_STOPPED: return other->id == FINDING_UNUSED && was_raised_during(finding, other);
    case FINDING_NO_PROGRESS: return episode_is_stop(other) && was_raised_during(finding, other);
    default: return false;
    }
}

// Whether an event, or another finding, says the same.
static bool is_redundant(const Report *report, const Finding *finding) {
    for (int i = 0; i < report->episodes.count; i++)
        if (makes_redundant(report->episodes.items[i], finding))
            return true;
    return finding->id == FINDING_JOB_ENDED || episode_ended_stop(report, finding);
}

// Of two findings at one moment, the one with the lower id is the cause, and comes first.
static bool comes_after(const StoryLine *line, const Finding *finding) {
    if (line->at_ms != finding->since_ms)
        return line->at_ms > finding->since_ms;
    return line->finding && line->finding->id > finding->id;
}

static void insert_finding(const Report *report, Story *story, const Finding *finding) {
    RESIZE(story->lines, story->count, story->count + 1);
    int place = story->count - 1;
    while (place > 0 && comes_after(&story->lines[place - 1], finding)) {
        story->lines[place] = story->lines[place - 1];
        place--;
    }
    story->lines[place] = line_of_finding(report, finding);
}

Story report_tell_story(const Report *report) {
    const PastEvents *events = &report->model->past_events;
    Story story = {0};
    for (int i = 0; i < events->count; i++)
        *APPEND(story.lines, story.count) = line_of_event(&events->items[i]);
    for (int i = 0; i < report->episodes.count; i++)
        if (!is_redundant(report, report->episodes.items[i]))
            insert_finding(report, &story, report->episodes.items[i]);
    return story;
}
