#include "matcher.h"

#include "base/mem.h"
#include "scan.h"

#include <stdlib.h>

#define MOST_LIMIT_HITS 20
// Prefixes and bars' frames can be glued together, but not without end.
#define PIECES_A_LINE 64

void matcher_init(Matcher *matcher, LineEventTaker *take, void *context) {
    matcher->take = take;
    matcher->context = context;
    matcher->match = pcre2_match_data_create(CAPTURE_LIMIT, NULL);
    matcher->pairs.match = pcre2_match_data_create(CAPTURE_LIMIT, NULL);
}

void matcher_free(Matcher *matcher) {
    pcre2_match_data_free(matcher->match);
    pcre2_match_data_free(matcher->pairs.match);
}

static bool matches(Matcher *matcher, int index, const Line *line) {
    LineRule *rule = rulebook()->items[index];
    if (matcher->limit_hits[index] == MOST_LIMIT_HITS)
        return false;
    int result = rule_match(rule, line->text, line->length, 0, matcher->match);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH && ++matcher->limit_hits[index] == MOST_LIMIT_HITS)
        matcher->given_up = rule;
    return result > 0;
}

static void read_capture(Matcher *matcher, const LineRule *rule, int meaning, Line part, LineEvent *event) {
    // The capture is read as a text of its own, and then the line is made whole again.
    char after = part.text[part.length];
    part.text[part.length] = '\0';
    if (meaning == CAPTURE_PAIRS)
        pairs_read(&matcher->pairs, part.text, part.length, part.cut, event);
    else if (meaning == CAPTURE_GENERATION)
        event->generation = generation_by_name(part.text);
    else if (meaning >= CAPTURE_TASKS && !part.cut)
        rule_read_task((TaskNumber)(meaning - CAPTURE_TASKS), part.text, event);
    else if (meaning < SAID_COUNT && !part.cut)
        rule_read_value(rule, (LineFigure)meaning, skip_spaces(part.text), event);
    part.text[part.length] = after;
}

// What the rule captures by name is read before the pairs, which cannot replace it. Returns whether a frame is closed.
static bool read_captures(Matcher *matcher, const LineRule *rule, const Line *line, LineEvent *event) {
    const CompiledPattern *pattern = rule->compiled;
    const size_t *offsets = pcre2_get_ovector_pointer(matcher->match);
    bool closed = false;
    rule_begin_event(rule, event);
    for (int of_pairs = 0; of_pairs <= 1; of_pairs++)
        for (int i = 0; i < pattern->count; i++) {
            int meaning = pattern->captures[i].meaning;
            const size_t *span = &offsets[2 * pattern->captures[i].group];
            if (span[0] == PCRE2_UNSET || span[1] < span[0] || (meaning == CAPTURE_PAIRS) != of_pairs)
                continue;
            bool may_go_on = (line->cut || line->unfinished) && span[1] == line->length;
            may_go_on |= rule->kind == SAYS_STEP && span[1] > 0 && is_cut_by_stamp(line->text + span[1]);
            closed |= meaning == CAPTURE_CLOSED;
            read_capture(matcher, rule, meaning,
                         (Line){.text = line->text + span[0], .length = span[1] - span[0], .cut = may_go_on}, event);
        }
    for (int work = 0; work < WORK_RATE_COUNT; work++)
        if (!event->covers[work])
            event->covers[work] = rule->covers;
    return closed;
}

// What stands before a bar is its label, which can name its epoch and tells what it counts.
static void read_label(Matcher *matcher, const Line *line, size_t length, LineEvent *event) {
    double total = event->values[SAID_TOTAL_STEPS];
    BarRole role = pairs_read(&matcher->pairs, line->text, length, false, event)->role;
    if (isnan(total))
        line_event_drop(event, SAID_TOTAL_STEPS);
    bool label_wins = event->role == BAR_UNLABELLED || role == BAR_EVALUATION;
    if (label_wins && !(event->flags & LINE_EPOCH_MEANS))
        event->role = role;
}

typedef enum { PIECE_READ, PIECE_UNREAD, PIECE_CUT_OFF } PieceResult;

// Returns false for a frame of a bar that is not whole yet.
static bool take_match(Matcher *matcher, const LineRule *rule, const Line *line) {
    LineEvent event;
    size_t label_length = pcre2_get_ovector_pointer(matcher->match)[0];
    bool closed = read_captures(matcher, rule, line, &event);
    if (rule->kind == SAYS_BAR && line->unfinished && !closed)
        return false;
    if (rule->kind == SAYS_BAR)
        read_label(matcher, line, label_length, &event);
    matcher->reading = rule;
    matcher->take(matcher->context, &event, line);
    return true;
}

// A line can tell of several events, but of progress only once. A bar ends a piece, and what follows is the next.
static PieceResult read_piece(Matcher *matcher, Line *line) {
    const Rulebook *book = rulebook();
    Line piece = *line;
    RuleSet candidates = book->unphrased;
    phrases_find(&book->phrases, piece.text, piece.length, &candidates);
    PieceResult result = PIECE_UNREAD;
    LogLineKind least_kind = SAYS_PREFIX;
    for (int index; (index = rule_set_take(&candidates)) >= 0;) {
        const LineRule *rule = book->items[index];
        // A key rule's phrase shows that the line may hold progress. Those rules come last.
        if (rule->kind >= SAYS_KEY)
            return result;
        bool is_excluded = rule->kind < least_kind || (piece.unfinished && rule->kind > SAYS_BAR);
        if (is_excluded || !matches(matcher, index, &piece))
            continue;
        size_t end = pcre2_get_ovector_pointer(matcher->match)[1];
        if (!take_match(matcher, rule, &piece) || rule->kind == SAYS_NOTHING)
            return PIECE_READ;
        if ((rule->kind == SAYS_PREFIX || rule->kind == SAYS_BAR) && end > 0) {
            line->text += end;
            line->length -= end;
            if (rule->kind == SAYS_PREFIX)
                return PIECE_CUT_OFF;
            piece.length = end;
            result = PIECE_CUT_OFF;
            least_kind = SAYS_SAVE_BEGUN;
        } else if (result == PIECE_UNREAD && (rule->kind <= SAYS_SETTING || rule->kind == SAYS_END)) {
            result = PIECE_READ;
        }
        if (rule->kind <= SAYS_SERVING)
            least_kind = MAX(least_kind, SAYS_EPOCH);
    }
    return result == PIECE_UNREAD ? PIECE_READ : result;
}

bool matcher_read(Matcher *matcher, Line *line) {
    PieceResult result = PIECE_CUT_OFF;
    for (int i = 0; i < PIECES_A_LINE && result == PIECE_CUT_OFF && line->length; i++)
        result = read_piece(matcher, line);
    return result == PIECE_UNREAD && !line->unfinished;
}

typedef struct {
    Matcher matcher;
    LineRule *rule;
    const LineRule *rival; // one that read the line in its place
    LineEvent *event;
    bool found;
} SampleTrial;

static void take_sample_event(void *context, const LineEvent *event, const Line *line) {
    SampleTrial *trial = context;
    (void)line;
    if (trial->matcher.reading == trial->rule && !trial->found) {
        *trial->event = *event;
        trial->found = true;
    } else if (event->kind > SAYS_PREFIX && event->kind <= SAYS_SERVING) {
        trial->rival = trial->matcher.reading;
    }
}

static void read_sample_line(void *context, Line *line) {
    SampleTrial *trial = context;
    if (trial->rule->kind < SAYS_KEY) {
        matcher_read(&trial->matcher, line);
        return;
    }
    rule_begin_event(&(LineRule){0}, trial->event);
    const LineShape *shape = pairs_read(&trial->matcher.pairs, line->text, line->length, false, trial->event);
    trial->found = trial->rule->kind == SAYS_KEY || shape->role == trial->rule->role;
}

bool matcher_try_sample(LineRule *rule, const char *text, LineEvent *event, Error *error) {
    SampleTrial *trial = mem_alloc(sizeof *trial);
    Lines *lines = mem_alloc(sizeof *lines);
    trial->rule = rule;
    trial->event = event;
    matcher_init(&trial->matcher, take_sample_event, trial);
    lines_feed(lines, text, strlen(text), read_sample_line, trial);
    lines_flush(lines, read_sample_line, trial);
    bool found = trial->found, overran = false;
    for (int i = 0; i < RULE_LIMIT; i++)
        overran |= trial->matcher.limit_hits[i];
    if (overran)
        error_set(error, "the pattern backtracks too much on it");
    else if (trial->rival && (trial->rival->format->path || !rule->format->path))
        error_set(error, "rule %d of %s reads it first", trial->rival->number, trial->rival->format->name);
    else
        error_set(error, "the pattern does not match it, or it lacks the phrase in \"needs\"");
    matcher_free(&trial->matcher);
    free(lines);
    free(trial);
    return found;
}
