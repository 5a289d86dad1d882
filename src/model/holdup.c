#include "model/holdup.h"

#include "base/mem.h"
#include "model/stacks.h"

#include <stdlib.h>

// In a hang, a worker is stuck on its host with this share of its samples there, and waits with this share at one
// place elsewhere.
#define STUCK_PCT 75
#define STILL_PCT 90
// In a slowdown, a straggler has this share of its samples on its host, and so many points more than any other worker.
// With less, the TPU may well run beside that work and lose nothing by it.
#define STRAGGLING_PCT 50
#define CLEAR_LEAD_PCT 30
// Grain confirms a straggler that waits for input this many points longer than any other worker.
#define INPUT_LEAD_PCT 20

// It takes two workers against each odd one to make that a clear minority.
static bool is_clear_minority(const Holdup *holdup, int count) {
    return holdup->workers.count && 3 * holdup->workers.count <= count && 2 * holdup->waiting.count > count;
}

static bool accounts_for_all(const Holdup *holdup, int count) {
    return holdup->workers.count + holdup->waiting.count == count;
}

// Each of these sorts the workers by one sign.
typedef enum { ROLE_UNTOLD, ROLE_AT_FAULT, ROLE_WAITS } HoldupRole;

static void cast(Holdup *holdup, const WorkerSigns *worker, HoldupRole role) {
    if (role != ROLE_UNTOLD)
        worker_set_add(role == ROLE_AT_FAULT ? &holdup->workers : &holdup->waiting, worker->number);
}

static const WorkerSigns *first_of(const WorkerSet *set, const WorkerSigns *workers) {
    while (!worker_set_has(set, workers->number))
        workers++;
    return workers;
}

// Gives "worker 1" and the first verb, or "workers 1 and 2" and the second.
static void say_subject(const WorkerSet *set, const char *of_one, const char *of_several, char *text, size_t size) {
    text_append(text, size, "worker%s %s %s", text_plural(set->count), worker_set_spell(set).text,
                set->count == 1 ? of_one : of_several);
}

static ShortText spell_others(const Holdup *holdup, int count) {
    return text_short(accounts_for_all(holdup, count) ? "the other %d" : "%d others", holdup->waiting.count);
}

static void say_who_waits(Holdup *holdup, int count) {
    TEXT_APPEND(holdup->words, ", and %s %swait for %s", spell_others(holdup, count).text,
                holdup->confirmed ? "" : "likely ", holdup->workers.count == 1 ? "it" : "them");
}

static Holdup by_suspension(const WorkerSigns *workers, int count) {
    Holdup holdup = {.cause = CAUSE_BLOCKED, .sign = HOLDUP_BY_SUSPENSION, .confirmed = true};
    for (int i = 0; i < count; i++)
        cast(&holdup, &workers[i], workers[i].suspended ? ROLE_AT_FAULT : ROLE_WAITS);
    if (!is_clear_minority(&holdup, count))
        return (Holdup){0};
    say_subject(&holdup.workers, "is suspended", "are suspended", holdup.words, sizeof holdup.words);
    say_who_waits(&holdup, count);
    TEXT_SET(holdup.evidence, "The kernel says that a signal has stopped the job there, as Ctrl-Z does.");
    return holdup;
}

static HoldupRole role_by_stack(const StackPlace *stack) {
    if (stack->access != STACK_READ)
        return ROLE_UNTOLD;
    if (stack->host_pct >= STUCK_PCT)
        return ROLE_AT_FAULT;
    return stack->kind != PLACE_HOST && stack->share_pct >= STILL_PCT ? ROLE_WAITS : ROLE_UNTOLD;
}

// Sets `where` if all those at fault are at one line, and returns the first of them.
static const WorkerSigns *find_where(Holdup *holdup, const WorkerSigns *workers, int count) {
    const WorkerSigns *first = first_of(&holdup->workers, workers);
    const CodePlace *place = &first->stack.on_host;
    for (int i = 0; i < count; i++) {
        const CodePlace *own = &workers[i].stack.on_host;
        bool is_same = own->line == place->line && text_equal(own->file, place->file);
        if (worker_set_has(&holdup->workers, workers[i].number) && !is_same)
            return first;
    }
    TEXT_FORMAT(holdup->where, "%s:%d", place->file, place->line);
    return first;
}

// A stack alone cannot tell a wait from a passing moment. So it is confirmed only once a second look has found the odd
// ones on their hosts still, and every other worker unmoved.
static Holdup by_stack(const WorkerSigns *workers, int count) {
    Holdup holdup = {.cause = CAUSE_BLOCKED, .sign = HOLDUP_BY_STACK};
    bool all_seen_twice = true;
    for (int i = 0; i < count; i++) {
        cast(&holdup, &workers[i], role_by_stack(&workers[i].stack));
        all_seen_twice &= workers[i].stack.looks >= 2;
    }
    if (!is_clear_minority(&holdup, count))
        return (Holdup){0};
    holdup.confirmed = all_seen_twice && accounts_for_all(&holdup, count);
    const WorkerSigns *odd = find_where(&holdup, workers, count);
    const WorkerSigns *waiter = first_of(&holdup.waiting, workers);
    say_subject(&holdup.workers, "is", "are", holdup.words, sizeof holdup.words);
    if (!*holdup.where)
        TEXT_APPEND(holdup.words, " held up on their hosts, worker %d", odd->number);
    TEXT_APPEND(holdup.words, " in %s", code_place_spell(&odd->stack.on_host).text);
    say_who_waits(&holdup, count);
    TEXT_FORMAT(holdup.evidence,
                "Worker %d was in code that needs no other worker in %d%% of its stack's samples. Meanwhile %s stood "
                "still, worker %d in %s.",
                odd->number, odd->stack.host_pct, spell_others(&holdup, count).text, waiter->number,
                code_place_spell(&waiter->stack.most).text);
    return holdup;
}

static bool stand_alike(const CoreStanding *a, const CoreStanding *b) {
    return a->known && b->known && a->launch == b->launch && text_equal(a->program, b->program);
}

// Where more than half of the workers stand, or NULL. This is Boyer and Moore's vote.
static const CoreStanding *usual_standing(const WorkerSigns *workers, int count) {
    const CoreStanding *leader = NULL;
    for (int i = 0, lead = 0; i < count; i++) {
        if (lead == 0) {
            leader = &workers[i].cores;
            lead = 1;
        } else {
            lead += stand_alike(leader, &workers[i].cores) ? 1 : -1;
        }
    }
    int alike = 0;
    for (int i = 0; i < count; i++)
        alike += stand_alike(leader, &workers[i].cores);
    return 2 * alike > count ? leader : NULL;
}

// An empty queue alone blames nobody, since a worker that fetches the loss has one while the others run ahead.
static HoldupRole role_by_cores(const WorkerSigns *worker, const CoreStanding *usual) {
    const CoreStanding *own = &worker->cores;
    if (stand_alike(own, usual))
        return ROLE_WAITS;
    bool is_behind = own->known && own->launch < usual->launch && !own->has_queue;
    PlaceKind kind = worker->stack.kind;
    bool is_seen_to_wait = worker->stack.access == STACK_READ && (kind == PLACE_DEVICE || kind == PLACE_BARRIER);
    return is_behind && !is_seen_to_wait ? ROLE_AT_FAULT : ROLE_UNTOLD;
}

// No reply of a hung pod's runtime has been seen. This rests on Google's descriptions, and so is never confirmed.
static Holdup by_cores(const WorkerSigns *workers, int count) {
    Holdup holdup = {.cause = CAUSE_BLOCKED, .sign = HOLDUP_BY_CORES};
    const CoreStanding *usual = usual_standing(workers, count);
    for (int i = 0; usual && i < count; i++)
        cast(&holdup, &workers[i], role_by_cores(&workers[i], usual));
    if (!usual || !is_clear_minority(&holdup, count))
        return (Holdup){0};
    const WorkerSigns *odd = first_of(&holdup.workers, workers);
    say_subject(&holdup.workers, "has", "have", holdup.words, sizeof holdup.words);
    TEXT_APPEND(holdup.words, " likely not launched the program that %s wait in", spell_others(&holdup, count).text);
    TEXT_FORMAT(holdup.evidence,
                "Worker %d's cores have stood at launch %lld with nothing queued, and those of %s at launch %lld.",
                odd->number, (long long)odd->cores.launch, spell_others(&holdup, count).text, (long long)usual->launch);
    return holdup;
}

static void say_group(const StackGroup *group, const WorkerSigns *workers, char *text, size_t size) {
    const StackPlace *stack = &workers[group->first].stack;
    say_subject(&group->workers, "is", "are", text, size);
    text_append(text, size, "%s in %s", stack->kind == PLACE_BARRIER ? " at a barrier" : "",
                code_place_spell(&stack->most).text);
}

static void say_what_stacks_show(const WorkerSigns *workers, int count, char *text, size_t size) {
    int group_count;
    StackGroup *groups = holdup_group(workers, count, &group_count);
    if (!groups)
        return;
    text_append(text, size, "Stacks blame no worker: ");
    say_group(&groups[0], workers, text, size);
    if (group_count > 1) {
        text_append(text, size, ", and ");
        say_group(&groups[group_count - 1], workers, text, size);
    }
    text_append(text, size, ".");
    free(groups);
}

static void say_whether_programs_differ(const WorkerSigns *workers, int count, char *text, size_t size) {
    const CoreStanding *usual = usual_standing(workers, count);
    WorkerSet differing = {0};
    for (int i = 0; usual && i < count; i++) {
        const CoreStanding *own = &workers[i].cores;
        if (own->known && own->launch == usual->launch && !stand_alike(own, usual))
            worker_set_add(&differing, workers[i].number);
    }
    if (!differing.count)
        return;
    text_append(text, size, "%sAt the same launch, ", *text ? " " : "");
    say_subject(&differing, "runs", "run", text, size);
    text_append(text, size, " another program than the rest.");
}

Holdup holdup_in_hang(const WorkerSigns *workers, int count) {
    // The surest sign comes first.
    static Holdup (*const SIGNS[])(const WorkerSigns *, int) = {by_suspension, by_stack, by_cores};
    for (int i = 0; i < COUNT_OF(SIGNS); i++) {
        Holdup holdup = SIGNS[i](workers, count);
        if (holdup.cause)
            return holdup;
    }
    Holdup untold = {0};
    say_what_stacks_show(workers, count, untold.evidence, sizeof untold.evidence);
    say_whether_programs_differ(workers, count, untold.evidence, sizeof untold.evidence);
    return untold;
}

// Whether every worker has Grain's figure, and it singles out the same ones.
static bool grain_agrees(const Holdup *holdup, const WorkerSigns *workers, int count) {
    double least_odd_pct = INFINITY, most_usual_pct = 0;
    for (int i = 0; i < count; i++) {
        if (!value_good(workers[i].input_wait_pct))
            return false;
        if (worker_set_has(&holdup->workers, workers[i].number))
            least_odd_pct = fmin(least_odd_pct, workers[i].input_wait_pct.number);
        else
            most_usual_pct = fmax(most_usual_pct, workers[i].input_wait_pct.number);
    }
    return least_odd_pct - most_usual_pct >= INPUT_LEAD_PCT;
}

static void say_who_straggles(Holdup *holdup, const WorkerSigns *workers, int count, int most_usual_pct) {
    const WorkerSigns *odd = find_where(holdup, workers, count);
    say_subject(&holdup->workers, "is", "are", holdup->words, sizeof holdup->words);
    TEXT_APPEND(holdup->words, " slow");
    if (*holdup->where)
        TEXT_APPEND(holdup->words, " in %s", code_place_spell(&odd->stack.on_host).text);
    say_who_waits(holdup, count);
    TEXT_FORMAT(holdup->evidence,
                "Worker %d was in code that needs no other worker in %d%% of its stack's samples, and %s in %d%% at "
                "most.%s",
                odd->number, odd->stack.host_pct, spell_others(holdup, count).text, most_usual_pct,
                holdup->confirmed ? " Grain's waits for input show the same." : "");
}

Holdup holdup_in_slowdown(const WorkerSigns *workers, int count) {
    int most_pct = 0;
    for (int i = 0; i < count; i++)
        if (workers[i].stack.access == STACK_READ)
            most_pct = MAX(most_pct, workers[i].stack.host_pct);
    Holdup holdup = {.cause = CAUSE_SLOW, .sign = HOLDUP_BY_STACK};
    int least_odd_pct = most_pct, most_usual_pct = 0;
    for (int i = 0; i < count; i++) {
        int pct = workers[i].stack.host_pct;
        if (workers[i].stack.access != STACK_READ)
            continue;
        bool is_odd = pct >= STRAGGLING_PCT && most_pct - pct < CLEAR_LEAD_PCT;
        cast(&holdup, &workers[i], is_odd ? ROLE_AT_FAULT : ROLE_WAITS);
        if (is_odd)
            least_odd_pct = MIN(least_odd_pct, pct);
        else
            most_usual_pct = MAX(most_usual_pct, pct);
    }
    if (!is_clear_minority(&holdup, count) || least_odd_pct - most_usual_pct < CLEAR_LEAD_PCT)
        return (Holdup){0};
    holdup.confirmed = accounts_for_all(&holdup, count) && grain_agrees(&holdup, workers, count);
    say_who_straggles(&holdup, workers, count, most_usual_pct);
    return holdup;
}
