// Puts a failure into sentences and into JSON.
#include "model/failure.h"

#include "base/json.h"
#include "model/progress.h"

#include <ctype.h>
#include <string.h>

#define SAY(...) text_append(text, size, __VA_ARGS__)

// What the one at fault did. A deed that is passive takes "was" or "were" before it.
static const struct {
    const char *deed;
    bool passive;
    const char *to_another; // what a victim can tell, where its log names nobody
} CAUSE_WORDS[CAUSE_COUNT] = {
    [CAUSE_NONE] = {"failed"},
    [CAUSE_EXCEPTION] = {"raised an error"},
    [CAUSE_CRASH] = {"crashed"},
    [CAUSE_OUT_OF_MEMORY] = {"ran out of the TPU's memory"},
    [CAUSE_HOST_OUT_OF_MEMORY] = {"ran out of host memory"},
    [CAUSE_DISK_FULL] = {"ran out of disk space"},
    [CAUSE_STORAGE] = {"refused by a bucket or a hub", true},
    [CAUSE_TPU_IN_USE] = {"found the TPU in use"},
    [CAUSE_HALTED] = {"had a TPU core halt", false, "stopped because the slice had halted"},
    [CAUSE_MISMATCH] = {"ran a different program from another worker"},
    [CAUSE_VANISHED] = {"vanished", false, "lost another worker"},
    [CAUSE_PREEMPTED] = {"preempted", true},
    [CAUSE_INTERRUPTED] = {"got a signal to stop"},
    [CAUSE_NEVER_STARTED] = {"never joined", false, "waited in vain for other workers to start"},
    [CAUSE_UNEVEN_STEPS] = {"took a different number of steps", false, "ended out of step with other workers"},
    [CAUSE_TIMEOUT] = {"missed a barrier", false, "timed out waiting for other workers"},
    [CAUSE_BLOCKED] = {"got stuck"},
    [CAUSE_SLOW] = {"held the others up"},
};

static bool is_own_error(const LogFailure *log) {
    return log->blame != BLAME_NONE && log->blame != BLAME_OTHER;
}

// Whether fewer than half of the tasks reached the barrier, which makes those that did the odd ones.
static bool few_arrived(const LogFailure *log) {
    return log->arrived && 2 * log->arrived < log->awaited;
}

static void say_deed(Cause cause, const LogFailure *log, bool plural, char *text, size_t size) {
    if (CAUSE_WORDS[cause].passive)
        SAY("%s ", plural ? "were" : "was");
    if (cause == CAUSE_EXCEPTION && *log->error)
        SAY("raised %s", log->error);
    else if (cause == CAUSE_UNEVEN_STEPS && log->arrived)
        SAY("%s", few_arrived(log) ? "left before the others had finished" : "went on after the others had finished");
    else if (cause == CAUSE_TIMEOUT && few_arrived(log))
        SAY("waited at a barrier that the others did not reach");
    else
        SAY("%s", CAUSE_WORDS[cause].deed);
    if (*log->where)
        SAY(" at %s", log->where);
}

static ShortText spell_with_noun(const char *noun, const WorkerSet *set) {
    return text_short("%s%s %s", noun, text_plural(set->count), worker_set_spell(set).text);
}

static void say_barrier(const LogFailure *log, const WorkerSet *named, char *text, size_t size) {
    SAY("timed out at %s", log->naming == NAMING_EXIT_BARRIER ? "JAX's exit barrier" : "a barrier");
    if (log->awaited)
        SAY(" that %d of %d tasks reached", log->arrived, log->awaited);
    if (few_arrived(log) && value_good(log->first_task))
        SAY(", task %.0f first", log->first_task.number);
    else if (named->count && !few_arrived(log))
        SAY("%s without %s", log->awaited ? "," : "", spell_with_noun("task", named).text);
}

static void say_what_victim_saw(const LogFailure *log, char *text, size_t size) {
    WorkerSet named = worker_set_parse(log->named);
    if (log->naming == NAMING_BARRIER || log->naming == NAMING_EXIT_BARRIER)
        say_barrier(log, &named, text, size);
    else if (log->naming == NAMING_COORDINATOR)
        SAY("lost the coordinator, which is task 0");
    else if (log->naming == NAMING_HEARTBEAT && named.count)
        SAY("gave up on %s, which stopped sending heartbeats", spell_with_noun("task", &named).text);
    else if (log->naming == NAMING_RESTARTED && named.count)
        SAY("gave up on %s, which had restarted alone", spell_with_noun("task", &named).text);
    else if (log->naming == NAMING_HOST && named.count)
        SAY("could not reach %s", spell_with_noun("worker", &named).text);
    else if (CAUSE_WORDS[log->cause].to_another)
        SAY("%s", CAUSE_WORDS[log->cause].to_another);
    else
        SAY("stopped because another worker had failed");
}

void failure_tell_log(const LogFailure *log, char *text, size_t size) {
    if (log->blame == BLAME_OTHER)
        say_what_victim_saw(log, text, size);
    else if (log->cause)
        say_deed(log->cause, log, false, text, size);
}

static void say_culprits(const Failure *failure, char *text, size_t size) {
    SAY("%s ", spell_with_noun("worker", &failure->workers).text);
    if (failure->errors_differ)
        SAY("failed in different ways, and worker %d ", failure->witness);
    bool is_plural = failure->workers.count > 1 && !failure->errors_differ;
    say_deed(failure->cause, &failure->log, is_plural, text, size);
}

// The subject of a sentence about an error for which no worker is to blame. Returns whether it is plural.
static bool say_who_erred(const Failure *failure, char *text, size_t size) {
    if (failure->worker_count <= 1) {
        SAY("it ");
        return false;
    }
    if (failure->log.merged) {
        SAY("a worker ");
        return false;
    }
    if (failure->errors_differ) {
        SAY("%d of %d workers failed in different ways, and worker %d ", failure->erring_count, failure->worker_count,
            failure->witness);
        return false;
    }
    if (failure->erring_count && failure->erring_count < failure->worker_count) {
        SAY("%d of %d workers ", failure->erring_count, failure->worker_count);
        return failure->erring_count > 1;
    }
    SAY("every worker ");
    return false;
}

void failure_tell_cause(const Failure *failure, char *text, size_t size) {
    if (failure->cause == CAUSE_MISMATCH) {
        SAY("the workers ran different programs");
    } else if (failure->workers.count) {
        say_culprits(failure, text, size);
    } else if (failure->log.blame == BLAME_OTHER) {
        SAY("%s ", failure->worker_count > 1 ? "the workers" : "it");
        say_what_victim_saw(&failure->log, text, size);
    } else {
        bool is_plural = say_who_erred(failure, text, size);
        say_deed(failure->cause, &failure->log, is_plural, text, size);
    }
}

// The failure itself can be beyond doubt while its cause or its culprit is only likely.
static bool is_sure_to_have_failed(const Failure *failure) {
    return failure->confirmed || failure->log.fatal || failure->seen & SEEN_VICTIMS;
}

void failure_tell(const Failure *failure, char *text, size_t size) {
    if (failure->cause == CAUSE_INTERRUPTED && !failure->workers.count)
        SAY("Ended");
    else
        SAY("%s", is_sure_to_have_failed(failure) ? "Failed" : "Likely failed");
    if (value_good(failure->step))
        SAY(" at step %s", progress_spell(JOB_STEP, failure->step).text);
    bool doubts_culprit = !failure->confirmed && is_sure_to_have_failed(failure) && failure->workers.count;
    SAY("%s ", doubts_culprit ? ", likely because" : ":");
    failure_tell_cause(failure, text, size);
    SAY(".");
    if (failure->workers.count && failure->victims.count)
        SAY(" %s %s %s.", spell_with_noun("Worker", &failure->victims).text,
            failure->seen & SEEN_VICTIMS ? "followed" : "stopped with", failure->workers.count > 1 ? "them" : "it");
}

// Begins a sentence, with a space before it if it is not the first.
static void say_sentence(const char *sentence, char *text, size_t size) {
    SAY("%s%c%s", *text ? " " : "", toupper((unsigned char)*sentence), sentence + 1);
}

static void say_where_logged(const Failure *failure, char *text, size_t size) {
    ShortText log = text_short("its log");
    if (failure->log.merged)
        log = text_short("the log");
    else if (failure->worker_count > 1)
        log = text_short("worker %d's log", failure->witness);
    if (failure->log.line)
        say_sentence(text_short("see line %d of %s.", failure->log.line, log.text).text, text, size);
    else
        say_sentence(text_short("see the end of %s.", log.text).text, text, size);
}

static void say_signs(const Failure *failure, char *text, size_t size) {
    static const struct {
        unsigned sign;
        const char *of_one, *of_several;
    } SIGNS[] = {
        {SEEN_GONE, "Its process ended while the others ran.", "Their processes ended while the others ran."},
        {SEEN_LOST, "Its host went out of sight as the steps stopped.",
         "Their hosts went out of sight as the steps stopped."},
        {SEEN_LOG_STOPS, "Its log stops without the error that the others have.",
         "Their logs stop without the error that the others have."},
        {SEEN_ABSENT, "No job or log of it was found.", "No jobs or logs of them were found."},
        {SEEN_ODD_STATUS, "It alone ended with the status of a kill.", "They alone ended with the status of a kill."},
        {SEEN_ODD_EXIT, "The logs show which workers were exiting.", "The logs show which workers were exiting."},
        {SEEN_NOTICE, "It had been given notice.", "They had been given notice."},
        {SEEN_OOM_KILL, "The kernel killed a process there for want of memory.",
         "The kernel killed processes there for want of memory."},
    };
    for (size_t i = 0; i < sizeof SIGNS / sizeof *SIGNS; i++)
        if (failure->seen & SIGNS[i].sign)
            say_sentence(failure->workers.count > 1 ? SIGNS[i].of_several : SIGNS[i].of_one, text, size);
}

static void say_why_nobody(const Failure *failure, char *text, size_t size) {
    bool is_one_host = failure->worker_count <= 1;
    bool is_common = failure->erring_count && !failure->log.merged;
    if (failure->cause == CAUSE_MISMATCH)
        say_sentence("A log cannot tell which of them is wrong.", text, size);
    else if (is_one_host && failure->log.blame == BLAME_OTHER)
        say_sentence("The cause is on another worker.", text, size);
    else if (!is_one_host && is_common)
        say_sentence("No one worker is to blame.", text, size);
    else if (!is_one_host)
        say_sentence("Nothing tells which worker is to blame.", text, size);
}

void failure_tell_evidence(const Failure *failure, char *text, size_t size) {
    say_signs(failure, text, size);
    bool has_culprits = failure->workers.count > 0;
    if (has_culprits && failure->log.blame == BLAME_OTHER) {
        say_sentence(failure->worker_count > 1 ? "The others " : "It ", text, size);
        say_what_victim_saw(&failure->log, text, size);
        SAY(".");
    } else if (has_culprits && is_own_error(&failure->log)) {
        if (failure->seen & SEEN_OWN_ERROR)
            say_sentence("No other worker has an error of its own.", text, size);
        if (failure->seen & SEEN_NAMED)
            say_sentence("JAX's distributed service points to it.", text, size);
    } else if (!has_culprits) {
        say_why_nobody(failure, text, size);
    }
    if (failure->log.cause)
        say_where_logged(failure, text, size);
}

// The tasks that a log points to, which at a barrier are those on its smaller side.
static WorkerSet suspected_tasks(const LogFailure *log) {
    WorkerSet tasks = {0};
    if (few_arrived(log) && value_good(log->first_task))
        worker_set_add(&tasks, (int)fmin(fmax(log->first_task.number, -1), HOST_LIMIT));
    else if (log->naming != NAMING_HOST && !few_arrived(log))
        tasks = worker_set_parse(log->named);
    return tasks;
}

void failure_write_json_as(const Failure *failure, const char *summary, Buf *out) {
    const LogFailure *log = &failure->log;
    WorkerSet tasks = suspected_tasks(log);
    bool has_witness = log->cause && failure->worker_count > 1 && !log->merged;
    json_open(out, "failure", '{');
    json_text(out, "cause", CAUSE_NAMES[failure->cause]);
    json_text_or_null(out, "error", log->error);
    json_text_or_null(out, "where", log->where);
    json_number(out, "step", value_or_nan(failure->step));
    worker_set_write_json(&failure->workers, "workers", out);
    worker_set_write_json(&failure->victims, "victims", out);
    json_flag(out, "confirmed", failure->confirmed);
    worker_set_write_json(&tasks, "tasks", out);
    json_number(out, "log_line", log->line ? (double)log->line : NAN);
    json_number(out, "log_worker", has_witness ? (double)failure->witness : NAN);
    json_text(out, "summary", summary);
    json_close(out, '}');
}

void failure_write_json(const Failure *failure, Buf *out) {
    if (!failure || !failure->cause) {
        json_null(out, "failure");
        return;
    }
    char summary[400] = "";
    failure_tell(failure, summary, sizeof summary);
    failure_write_json_as(failure, summary, out);
}
