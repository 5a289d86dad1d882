#include "log_parts.h"

#include "base/clock.h"
#include "base/mem.h"

#include <stdlib.h>
#include <string.h>

// The limit on attempts times workers.
#define MOST_PLACES 250000

static int worker_of(const LogPart *part) {
    return part->file->worker;
}

static int64_t wall_from_ms(const LogPart *part) {
    return part->from_ms + part->to_wall_ms;
}

static int64_t wall_to_ms(const LogPart *part) {
    return part->to_ms + part->to_wall_ms;
}

static PartRange range_from(const LoggedAttempts *attempts, LogPart *first) {
    PartRange range = {first, first};
    while (range.end < attempts->parts + attempts->part_count && worker_of(range.end) == worker_of(first))
        range.end++;
    return range;
}

bool log_parts_next_worker(const LoggedAttempts *attempts, PartRange *range) {
    *range = range_from(attempts, range->end ? range->end : attempts->parts);
    return range->first < range->end;
}

// Cutting the files into parts

static void add_parts_of(LoggedAttempts *attempts, const WorkerFile *file) {
    const JobOutput *output = file->output;
    LogPart *part = NULL;
    int record = 0;
    for (int i = 0; i < output->waypoint_count; i++) {
        const Waypoint *waypoint = &output->waypoints[i];
        if (!part || waypoint->attempt != part->first->attempt) {
            part = APPEND(attempts->parts, attempts->part_count);
            *part = (LogPart){.file = file, .first = waypoint, .from_ms = i ? waypoint->at_ms : CLOCK_ORIGIN_MS};
            part->to_wall_ms = output->start_wall_ms - CLOCK_ORIGIN_MS;
        }
        part->last = waypoint;
        part->to_ms = waypoint->at_ms;
        for (; record < output->record_count && output->records[record].waypoint <= i; record++) {
            if (!part->record_count)
                part->records = &output->records[record];
            part->record_count++;
            part->from_ms = MIN(part->from_ms, part->records->at_ms);
        }
    }
}

typedef struct {
    const WorkerFile *file;
    int64_t key_ms;
} OrderedFile;

static int compare_files(const void *left, const void *right) {
    const OrderedFile *a = left, *b = right;
    if (a->file->worker != b->file->worker)
        return a->file->worker - b->file->worker;
    if (a->key_ms != b->key_ms)
        return a->key_ms < b->key_ms ? -1 : 1;
    return a->file < b->file ? -1 : 1;
}

// A file without stamps stays behind the one of its worker that was given before it.
static void cut_into_parts(LoggedAttempts *attempts, const WorkerFiles *files) {
    OrderedFile *order = mem_alloc((size_t)files->count * sizeof *order);
    int64_t *latest_ms = mem_alloc((size_t)files->worker_count * sizeof *latest_ms);
    int count = 0;
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++) {
        if (file->left_out)
            continue;
        if (file->from_ms)
            latest_ms[file->worker] = file->from_ms;
        order[count++] = (OrderedFile){.file = file, .key_ms = latest_ms[file->worker]};
    }
    qsort(order, (size_t)count, sizeof *order, compare_files);
    for (int i = 0; i < count; i++)
        add_parts_of(attempts, order[i].file);
    free(latest_ms);
    free(order);
}

// A worker's other files

static bool differ_only_in_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool overlap(const LogPart *a, const LogPart *b) {
    bool have_stamps = log_part_has_stamps(a) && log_part_has_stamps(b);
    return have_stamps && wall_from_ms(a) < wall_to_ms(b) && wall_from_ms(b) < wall_to_ms(a);
}

static const char *folder_end(const char *name) {
    const char *slash = strrchr(name, '/');
    return slash ? slash : name;
}

static bool are_in_one_folder(const char *a, const char *b) {
    return folder_end(a) - a == folder_end(b) - b && strncmp(a, b, (size_t)(folder_end(a) - a)) == 0;
}

static bool tells_less(const LogPart *part, const LogPart *other) {
    if (part->record_count != other->record_count)
        return part->record_count < other->record_count;
    return part > other;
}

// The names of one worker's attempts differ in a number or a folder. Those of its standard output, its standard error
// and libtpu's log differ in more.
static bool may_stand_beside(const LogPart *part, const LogPart *main, bool by_names) {
    if (part->file == main->file || main->is_aside || !tells_less(part, main))
        return false;
    const char *name = part->file->name, *main_name = main->file->name;
    bool is_other_kind = by_names && are_in_one_folder(name, main_name) && !differ_only_in_numbers(name, main_name);
    bool can_be_own_attempt = part->record_count && log_part_has_stamps(part) && log_part_has_stamps(main);
    return overlap(part, main) || (is_other_kind && !can_be_own_attempt);
}

static bool began_later(const LogPart *part, const LogPart *other) {
    return log_part_has_stamps(part) && log_part_has_stamps(other) && wall_from_ms(part) > wall_to_ms(other);
}

static void set_asides(PartRange range, bool by_names) {
    for (LogPart *part = range.end; part-- > range.first;) {
        LogPart *main = NULL;
        for (LogPart *other = range.first; other < range.end; other++)
            if (may_stand_beside(part, other, by_names) && !(main && began_later(other, part)))
                main = other;
        part->is_aside = main != NULL;
        if (main && !main->aside && part->last->log.ending)
            main->aside = part;
    }
}

// Attempts

// Returns false past the limit.
static bool insert_attempt(LoggedAttempts *attempts, int index) {
    if ((attempts->count + 1) * attempts->worker_count > MOST_PLACES)
        return false;
    RESIZE(attempts->items, attempts->count, attempts->count + 1);
    LoggedAttempt *attempt = &attempts->items[index];
    memmove(attempt + 1, attempt, (size_t)(attempts->count - 1 - index) * sizeof *attempt);
    *attempt = (LoggedAttempt){.parts = mem_alloc((size_t)attempts->worker_count * sizeof(LogPart *))};
    return true;
}

static void add_to_attempt(LoggedAttempt *attempt, LogPart *part) {
    attempt->parts[worker_of(part)] = part;
    attempt->has_steps |= part->record_count > 0;
    if (!log_part_has_stamps(part))
        return;
    attempt->from_ms = attempt->from_ms ? MIN(attempt->from_ms, wall_from_ms(part)) : wall_from_ms(part);
    attempt->to_ms = MAX(attempt->to_ms, wall_to_ms(part));
}

static int compare_starts(const void *left, const void *right) {
    const LogPart *a = *(LogPart *const *)left, *b = *(LogPart *const *)right;
    if (wall_from_ms(a) != wall_from_ms(b))
        return wall_from_ms(a) < wall_from_ms(b) ? -1 : 1;
    return a < b ? -1 : 1;
}

static bool group_by_overlap(LoggedAttempts *attempts) {
    LogPart **order = mem_alloc((size_t)attempts->part_count * sizeof(LogPart *));
    int count = 0;
    for (LogPart *part = attempts->parts; part < attempts->parts + attempts->part_count; part++)
        if (log_part_has_stamps(part) && !part->is_aside)
            order[count++] = part;
    qsort(order, (size_t)count, sizeof(LogPart *), compare_starts);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const LoggedAttempt *latest = attempts->count ? &attempts->items[attempts->count - 1] : NULL;
        bool joins = latest && wall_from_ms(order[i]) <= latest->to_ms && !latest->parts[worker_of(order[i])];
        ok = joins || insert_attempt(attempts, attempts->count);
        if (ok)
            add_to_attempt(&attempts->items[attempts->count - 1], order[i]);
    }
    free(order);
    return ok;
}

// Two spans with no worker in common are one attempt, seen by workers that log little or by clocks that differ. That
// cannot be so where one has steps and the other waited in vain to start: a worker that never ran has left an old log.
static bool may_be_one(const LoggedAttempt *a, const LoggedAttempt *b, int worker_count) {
    if (a->has_steps && b->has_steps)
        return false;
    for (int worker = 0; worker < worker_count; worker++) {
        const LogPart *in_a = a->parts[worker], *in_b = b->parts[worker];
        bool a_waited_in_vain = b->has_steps && log_part_waited_to_start(in_a);
        bool b_waited_in_vain = a->has_steps && log_part_waited_to_start(in_b);
        if ((in_a && in_b) || a_waited_in_vain || b_waited_in_vain)
            return false;
    }
    return true;
}

static int64_t gap_after_ms(const LoggedAttempts *attempts, int index) {
    const LoggedAttempt *attempt = &attempts->items[index];
    bool may_join = index + 1 < attempts->count && may_be_one(attempt, attempt + 1, attempts->worker_count);
    return may_join ? attempt[1].from_ms - attempt->to_ms : NEVER_MS;
}

static void join_with_next(LoggedAttempts *attempts, int index) {
    LoggedAttempt *attempt = &attempts->items[index];
    for (int worker = 0; worker < attempts->worker_count; worker++)
        if (attempt[1].parts[worker])
            add_to_attempt(attempt, attempt[1].parts[worker]);
    free(attempt[1].parts);
    REMOVE(attempts->items, attempts->count, index + 1);
}

// A span that could go with either neighbour goes with the nearer.
static void join_disjoint(LoggedAttempts *attempts) {
    for (int i = 0; i + 1 < attempts->count;) {
        int64_t gap_ms = gap_after_ms(attempts, i);
        if (gap_ms == NEVER_MS || gap_after_ms(attempts, i + 1) < gap_ms) {
            i++;
            continue;
        }
        join_with_next(attempts, i);
        i = MAX(i - 1, 0);
    }
}

// A part without stamps goes in the attempt after its worker's part before. Where none has stamps, the last parts of
// all workers go together.
static bool place_unstamped(LoggedAttempts *attempts, PartRange range) {
    int worker = worker_of(range.first), unstamped = 0, stamped = 0;
    for (const LogPart *part = range.first; part < range.end; part++) {
        stamped += !part->is_aside && log_part_has_stamps(part);
        unstamped += !part->is_aside && !log_part_has_stamps(part);
    }
    int next = stamped ? 0 : MAX(attempts->count - unstamped, 0);
    for (LogPart *part = range.first; unstamped && part < range.end; part++) {
        if (part->is_aside)
            continue;
        if (log_part_has_stamps(part)) {
            for (int i = next; i < attempts->count; i++)
                if (attempts->items[i].parts[worker] == part)
                    next = i + 1;
            continue;
        }
        bool is_free = next < attempts->count && !attempts->items[next].parts[worker];
        if (!is_free && !insert_attempt(attempts, next))
            return false;
        add_to_attempt(&attempts->items[next++], part);
    }
    return true;
}

static bool group(LoggedAttempts *attempts) {
    if (!group_by_overlap(attempts))
        return false;
    join_disjoint(attempts);
    for (PartRange range = {0}; log_parts_next_worker(attempts, &range);)
        if (!place_unstamped(attempts, range))
            return false;
    return true;
}

bool log_parts_arrange(LoggedAttempts *attempts, const WorkerFiles *files, Notes *notes, Error *error) {
    *attempts = (LoggedAttempts){.worker_count = files->worker_count, .by_names = files->by_names};
    cut_into_parts(attempts, files);
    for (PartRange range = {0}; log_parts_next_worker(attempts, &range);)
        if (range.first->file != range.end[-1].file)
            set_asides(range, files->by_names);
    if (files->by_names)
        log_parts_correct_clocks(attempts, notes);
    return group(attempts) || FAIL(error, "the logs hold more attempts of %d workers than the limit of %d: name fewer",
                                   files->worker_count, MOST_PLACES / files->worker_count);
}

void log_parts_free(LoggedAttempts *attempts) {
    for (int i = 0; i < attempts->count; i++)
        free(attempts->items[i].parts);
    free(attempts->items);
    free(attempts->parts);
}
