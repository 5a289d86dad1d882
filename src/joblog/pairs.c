#include "pairs.h"

#include "base/mem.h"
#include "joblog/joblog.h"
#include "scan.h"

#define NUMBER_LIMIT 128
#define HASH_START UINT64_C(0xcbf29ce484222325)

typedef struct {
    char text[JOBLOG_LINE_LIMIT + 1];
    size_t length;
    uint64_t hash;
    int number_count;
    struct {
        uint16_t in_text, in_shape, end;
    } numbers[NUMBER_LIMIT];
} MaskedText;

// The state of the search through one shape.
typedef struct {
    const MaskedText *masked;
    size_t from;          // past the logger's prefix
    size_t evaluation_at; // where the first word for an evaluation is
    bool taken[NUMBER_LIMIT];
    uint32_t doubtful; // a bit for each figure that has two candidates
} KeySearch;

static uint64_t hash_step(uint64_t hash, char c) {
    return (hash ^ (unsigned char)c) * UINT64_C(0x100000001b3);
}

// A digit after a letter is part of a name, such as top5, unless that name is a counter's.
static bool starts_number(const char *text, const char *at) {
    char before = (char)(at > text ? at[-1] : ' ');
    if (is_digit(*at)) {
        bool after_counter = at - text >= 4 && (starts(at - 4, "step") || starts(at - 4, "poch"));
        return !(is_letter(before) || before == '_' || is_digit(before)) || after_counter;
    }
    bool may_be_number = *at == '-' || *at == '.' || starts(at, "na") || starts(at, "in");
    return may_be_number && strchr(" :=(['\"", before);
}

static void put(MaskedText *masked, char c) {
    bool repeats_space = c == ' ' && (!masked->length || masked->text[masked->length - 1] == ' ');
    if (repeats_space)
        return;
    masked->text[masked->length++] = c;
    masked->hash = hash_step(masked->hash, c);
}

static void mask(const char *text, size_t length, MaskedText *masked) {
    masked->length = 0;
    masked->number_count = 0;
    masked->hash = HASH_START;
    for (const char *at = text; at < text + length && masked->number_count < NUMBER_LIMIT;) {
        Number number;
        const char *end = starts_number(text, at) ? scan_number(at, &number) : NULL;
        if (end) {
            int index = masked->number_count++;
            masked->numbers[index].in_text = (uint16_t)(at - text);
            masked->numbers[index].in_shape = (uint16_t)masked->length;
            masked->numbers[index].end = (uint16_t)(end - text);
            put(masked, number.whole ? '#' : '@');
            at = end;
            continue;
        }
        bool is_blank = *at == '#' || *at == '@' || *at == '\t';
        if (*at != '"' && *at != '\'')
            put(masked, (char)(is_blank ? ' ' : *at));
        at++;
    }
    masked->text[masked->length] = '\0';
}

// Which of the numbers a capture starts at, or -1.
static int number_at(const MaskedText *masked, size_t offset) {
    for (int i = 0; i < masked->number_count; i++)
        if (masked->numbers[i].in_shape == offset)
            return i;
    return -1;
}

// Only letters count, and not those that end a number, as in "12k".
static void add_wording(LineShape *shape, const char *from, const char *to) {
    uint64_t hash = shape->wording;
    for (const char *at = from; at < to; at++)
        if (is_letter(*at) && (at == from || !strchr("#@", at[-1])))
            hash = hash_step(hash, *at);
    shape->wording = (uint32_t)hash;
}

// An earlier rule's candidate wins. Two of one rule leave the figure in doubt.
static void take_match(KeySearch *search, LineRule *rule, const size_t *offsets, LineShape *shape) {
    const CompiledPattern *pattern = rule->compiled;
    int places[CAPTURE_LIMIT];
    for (int i = 0; i < pattern->count; i++) {
        size_t start = offsets[2 * pattern->captures[i].group];
        if (pattern->captures[i].meaning == CAPTURE_SKIP && start != PCRE2_UNSET)
            search->from = offsets[1];
        places[i] = pattern->captures[i].meaning == CAPTURE_SKIP ? -1 : number_at(search->masked, start);
        if (places[i] >= 0 && search->taken[places[i]])
            return;
    }
    shape->flags |= pattern->count ? 0 : rule->flags;
    if (rule->role == BAR_EVALUATION && !shape->evaluates) {
        shape->evaluates = true;
        search->evaluation_at = offsets[0];
    }
    for (int i = 0; i < pattern->count; i++) {
        int figure = pattern->captures[i].meaning;
        if (places[i] < 0)
            continue;
        search->taken[places[i]] = true;
        if (figure >= SAID_COUNT || (figure == SAID_TOTAL_STEPS && shape->rules[SAID_STEP] != rule))
            continue;
        search->doubtful |= (uint32_t)(shape->rules[figure] == rule) << figure;
        if (shape->rules[figure])
            continue;
        shape->rules[figure] = rule;
        shape->places[figure] = (uint8_t)places[i];
        shape->flags |= rule->flags;
        if (figure == SAID_STEP || figure == SAID_LOSS)
            add_wording(shape, search->masked->text + offsets[0],
                        search->masked->text + offsets[2 * pattern->captures[i].group]);
    }
}

static bool find(PairReader *reader, LineRule *rule, const KeySearch *search, size_t from) {
    const MaskedText *masked = search->masked;
    size_t length = masked->length - search->from;
    if (from > masked->length ||
        rule_match(rule, masked->text + search->from, length, from - search->from, reader->match) <= 0)
        return false;
    // The rule saw only what follows the prefix, so that ^ stands for the start of the message.
    size_t *offsets = pcre2_get_ovector_pointer(reader->match);
    for (int i = 0; i < 2 * CAPTURE_LIMIT; i++)
        offsets[i] += offsets[i] == PCRE2_UNSET ? 0 : search->from;
    return true;
}

static void learn_shape(PairReader *reader, const MaskedText *masked, LineShape *shape) {
    const Rulebook *book = rulebook();
    const size_t *offsets = pcre2_get_ovector_pointer(reader->match);
    KeySearch search = {.masked = masked};
    *shape = (LineShape){.hash = masked->hash};
    for (int i = 0; i < book->count; i++) {
        LineRule *rule = book->items[i];
        if (rule->kind == SAYS_LABEL && find(reader, rule, &search, search.from)) {
            shape->role = rule->role;
            break;
        }
        for (size_t from = search.from; rule->kind == SAYS_KEY && find(reader, rule, &search, from);) {
            take_match(&search, rule, offsets, shape);
            from = search.from == offsets[1] ? SIZE_MAX : MAX(offsets[1], from + 1);
        }
    }
    for (LineFigure figure = 0; figure < SAID_COUNT; figure++)
        if (search.doubtful >> figure & 1)
            shape->rules[figure] = NULL;
    // Two losses are the parts of one, and show the line to be a result all the same.
    if (search.doubtful >> SAID_LOSS & 1)
        shape->flags |= LINE_PART_OF_LOSS;
    if (shape->evaluates && shape->rules[SAID_STEP])
        shape->counts_evaluation = search.evaluation_at < masked->numbers[shape->places[SAID_STEP]].in_shape;
}

const LineShape *pairs_read(PairReader *reader, const char *text, size_t length, bool cut, LineEvent *event) {
    MaskedText masked;
    mask(text, MIN(length, JOBLOG_LINE_LIMIT), &masked);
    LineShape *shape = &reader->shapes[(masked.hash >> 32) % SHAPE_CACHE_SIZE];
    if (shape->hash != masked.hash)
        learn_shape(reader, &masked, shape);
    event->flags |= shape->flags;
    for (LineFigure figure = 0; figure < SAID_COUNT; figure++) {
        int place = shape->places[figure];
        if (!shape->rules[figure] || line_event_has(event, figure) || place >= masked.number_count)
            continue;
        size_t end = masked.numbers[place].end;
        bool may_go_on = (cut && end + strspn(text + end, ".e-+") >= length) || is_cut_by_stamp(text + end);
        if (!may_go_on)
            rule_read_value(shape->rules[figure], figure, text + masked.numbers[place].in_text, event);
    }
    return shape;
}
