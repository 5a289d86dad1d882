#include "short_story.h"

#include "base/mem.h"
#include "words.h"

// A line's topic is its finding's id, or else its kind of event. Topics come from tables, so their addresses can be
// compared.
static const char *topic_of(const StoryLine *line) {
    return line->finding ? FINDING_IDS[line->finding->id] : line->kind;
}

// Finds the first line of the topic that takes the most lines. It gives -1 if no topic takes two.
static int first_of_commonest_topic(const Story *story) {
    int first_lines[EVENT_KIND_COUNT + FINDING_COUNT];
    int line_counts[COUNT_OF(first_lines)] = {0};
    int topic_count = 0;
    int commonest = 0;
    for (int i = 0; i < story->count; i++) {
        int topic = 0;
        while (topic < topic_count && topic_of(&story->lines[first_lines[topic]]) != topic_of(&story->lines[i]))
            topic++;
        if (topic == topic_count)
            first_lines[topic_count++] = i;
        line_counts[topic]++;
        if (line_counts[topic] > line_counts[commonest])
            commonest = topic;
    }
    return line_counts[commonest] > 1 ? first_lines[commonest] : -1;
}

// Whether the model still has every event or finding like this line's, so that counts and sums of them are whole.
static bool none_was_forgotten(const Model *model, const StoryLine *line) {
    if (line->finding)
        return model->findings.past_count < PAST_FINDING_LIMIT;
    return !model->past_events.dropped;
}

// Takes out the later lines of one line's topic, and has that line say how many they were.
static void merge_repeats(const Report *report, Story *story, int first_index) {
    StoryLine *first = &story->lines[first_index];
    StoryLine last = *first;
    double seconds = first->seconds;
    int kept = first_index + 1;
    for (int i = first_index + 1; i < story->count; i++) {
        if (topic_of(&story->lines[i]) == topic_of(first)) {
            last = story->lines[i];
            seconds += last.seconds;
        } else {
            story->lines[kept++] = story->lines[i];
        }
    }
    int repeats = story->count - kept;
    story->count = kept;

    bool is_whole = none_was_forgotten(report->model, first);
    ShortText until = report_clock(report, last.at_ms, false);
    TEXT_APPEND(first->text, "; %s%d more like it", is_whole ? "" : "at least ", repeats);
    if (!last.untimed && *until.text)
        TEXT_APPEND(first->text, " until %s", until.text);
    if (seconds >= 1 && is_whole)
        TEXT_APPEND(first->text, ", %s in all", units_duration(seconds).text);
}

Story report_short_story(const Report *report, int limit) {
    Story story = {0};
    ASSIGN(story.lines, story.count, report->story.lines, report->story.count);
    while (story.count > limit) {
        int first = first_of_commonest_topic(&story);
        if (first < 0)
            break;
        merge_repeats(report, &story, first);
    }
    story.left_out = MAX(story.count - limit, 0);
    story.count -= story.left_out;
    return story;
}
