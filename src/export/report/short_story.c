#include "short_story.h"

#include "base/mem.h"
#include "words.h"

static const char *topic_of(const StoryLine *line) {
    return line->finding ? FINDING_IDS[line->finding->id] : line->kind;
}

// The first line of the topic that takes the most lines, or NULL if none takes two.
static StoryLine *commonest(Story *story) {
    StoryLine *firsts[EVENT_KIND_COUNT + FINDING_COUNT];
    int counts[COUNT_OF(firsts)] = {0}, topics = 0, most = 0;
    for (int i = 0; i < story->count; i++) {
        int topic = 0;
        while (topic < topics && topic_of(firsts[topic]) != topic_of(&story->lines[i]))
            topic++;
        if (topic == topics)
            firsts[topics++] = &story->lines[i];
        most = ++counts[topic] > counts[most] ? topic : most;
    }
    return counts[most] > 1 ? firsts[most] : NULL;
}

static void fold(const Report *report, Story *story, StoryLine *first) {
    const char *topic = topic_of(first);
    StoryLine *kept = first + 1, last = *first;
    int more = 0;
    double seconds = first->seconds;
    for (const StoryLine *line = kept; line < story->lines + story->count; line++) {
        if (topic_of(line) != topic) {
            *kept++ = *line;
            continue;
        }
        last = *line;
        seconds += line->seconds;
        more++;
    }
    story->count = (int)(kept - story->lines);
    const Model *model = report->model;
    bool all_kept = first->finding ? model->findings.past_count < PAST_FINDING_LIMIT : !model->past_events.dropped;
    TEXT_APPEND(first->text, "; %s%d more like it", all_kept ? "" : "at least ", more);
    if (!last.untimed && *report_clock(report, last.at_ms, false).text)
        TEXT_APPEND(first->text, " until %s", report_clock(report, last.at_ms, false).text);
    if (seconds >= 1 && all_kept)
        TEXT_APPEND(first->text, ", %s in all", units_duration(seconds).text);
}

Story report_short_story(const Report *report, int limit) {
    Story story = {0};
    ASSIGN(story.lines, story.count, report->story.lines, report->story.count);
    for (StoryLine *first; story.count > limit && (first = commonest(&story));)
        fold(report, &story, first);
    story.left_out = MAX(story.count - limit, 0);
    story.count -= story.left_out;
    return story;
}
