#include "failures.h"

#include "base/text.h"
#include "model/worker_set.h"
#include "scan.h"

#include <stdlib.h>

// An error's message can run on for this many lines.
#define MESSAGE_LINES 4
// A warning is the log's last word for this many lines, and can explain an error for that many.
#define FRESH_WARNING_LINES 4
#define WARNING_LINES 50
// After this many lines, an error no longer follows from the one before.
#define AFTERMATH_LINES 300
// A VM goes 30 s after its notice, and a pod after its grace period. A job that trains on for longer has been spared.
#define NOTICE_S 600

static bool is_warning(const LogFailure *error) {
    return error->blame == BLAME_OTHER && !error->fatal;
}

// Whether the cause says more than that the process has stopped.
static bool is_specific(Cause cause) {
    return cause != CAUSE_EXCEPTION && cause != CAUSE_CRASH && cause != CAUSE_INTERRUPTED && cause != CAUSE_PREEMPTED;
}

// Of several signatures on one line, the one that weighs most counts.
static int weight(const LogFailure *error) {
    static const int WEIGHTS[BLAME_COUNT] = {
        [BLAME_WRITER] = 1, [BLAME_EITHER] = 2, [BLAME_OTHER] = 5, [BLAME_DIVERGED] = 8};
    return WEIGHTS[error->blame] + (error->cause && is_specific(error->cause) ? 2 : 0);
}

// Whether an error of the writer's own tells more than an earlier one of its own.
static bool supersedes_own(const LogFailure *earlier, const LogFailure *later) {
    bool was_only_notice = earlier->cause == CAUSE_PREEMPTED;
    if (was_only_notice)
        return later->cause != CAUSE_INTERRUPTED && later->cause != CAUSE_VANISHED;
    if (earlier->followed || is_specific(earlier->cause) || earlier->cause == CAUSE_INTERRUPTED)
        return false;
    bool was_ended_from_outside = later->cause == CAUSE_VANISHED || later->cause == CAUSE_INTERRUPTED;
    if (!earlier->fatal || (is_specific(later->cause) && !was_ended_from_outside))
        return true;
    // Of a chain of exceptions, the last is the one that ended the job.
    return earlier->cause == CAUSE_EXCEPTION && later->cause == CAUSE_EXCEPTION && later->fatal;
}

static bool supersedes(const LogFailure *earlier, const LogFailure *later, int lines_between) {
    if (!earlier->cause || is_warning(earlier))
        return true;
    if (earlier->blame == BLAME_DIVERGED || is_warning(later))
        return false;
    bool is_fault_of_chip = later->blame == BLAME_WRITER && later->cause == CAUSE_HALTED;
    if (later->blame == BLAME_DIVERGED || is_fault_of_chip)
        return true;
    if (earlier->blame == BLAME_OTHER)
        return later->blame == BLAME_OTHER && !is_specific(earlier->cause) && is_specific(later->cause);
    // A worker waits for minutes after a fatal error before it gives up on the others, and may log much meanwhile.
    bool waited_after_error = earlier->fatal && later->blame == BLAME_OTHER;
    if (lines_between > AFTERMATH_LINES && !waited_after_error)
        return true;
    // An abort gives its reason on the next line.
    if (later->blame == BLAME_OTHER)
        return earlier->cause == CAUSE_CRASH && !lines_between;
    return supersedes_own(earlier, later);
}

// Two errors that tell of one cause add up, as when a traceback follows the runtime's own line.
static void borrow_place(LogFailure *error, const LogFailure *other) {
    if (*error->error || !*other->error)
        return;
    TEXT_SET(error->error, other->error);
    TEXT_SET(error->where, other->where);
}

static void settle(LogFailure *settled, const LogFailure *later, int lines_between) {
    if (supersedes(settled, later, lines_between)) {
        LogFailure earlier = *settled;
        *settled = *later;
        bool adds_to_traceback = is_specific(later->cause) || later->cause == CAUSE_EXCEPTION;
        bool explains_earlier = adds_to_traceback && lines_between <= MESSAGE_LINES;
        if (explains_earlier && later->cause != CAUSE_VANISHED) {
            borrow_place(settled, &earlier);
            settled->fatal |= earlier.fatal;
        }
    } else if (later->blame == BLAME_OTHER) {
        settled->followed |= later->fatal && settled->blame != BLAME_OTHER;
    } else if (is_specific(settled->cause) && settled->blame != BLAME_OTHER) {
        borrow_place(settled, later);
        settled->fatal |= later->fatal;
    }
}

// A worker that is known to have gone says more than a barrier that it has missed, and that more than a lost
// coordinator, which may only have aborted sooner than the writer.
static int naming_weight(Naming naming) {
    static const int WEIGHTS[NAMING_COUNT] = {
        [NAMING_COORDINATOR] = 1, [NAMING_BARRIER] = 2,   [NAMING_EXIT_BARRIER] = 2,
        [NAMING_HOST] = 3,        [NAMING_HEARTBEAT] = 4, [NAMING_RESTARTED] = 4};
    return WEIGHTS[naming];
}

static void add_task(LogFailure *names, long task) {
    WorkerSet known = worker_set_parse(names->named);
    bool has_room = strlen(names->named) + sizeof ",4095" <= sizeof names->named;
    if (task >= 0 && task < HOST_LIMIT && has_room && !worker_set_has(&known, (int)task))
        TEXT_APPEND(names->named, "%s%ld", *names->named ? "," : "", task);
}

// Only the first barrier counts, since the workers are out of step at every later one.
static void begin_naming(FailureReader *reader, Naming naming) {
    LogFailure *names = &reader->names;
    if (naming_weight(naming) > naming_weight(names->naming))
        *names = (LogFailure){.naming = naming, .at_exit = names->at_exit};
    bool is_barrier = naming == NAMING_BARRIER || naming == NAMING_EXIT_BARRIER;
    reader->collects_tasks = naming == names->naming && !(is_barrier && *names->named);
}

static void take_names(FailureReader *reader, const LineEvent *event) {
    LogFailure *names = &reader->names;
    if (event->signature.naming)
        begin_naming(reader, event->signature.naming);
    if (!reader->collects_tasks)
        return;
    const int *tasks = event->tasks;
    add_task(names, tasks[TASK_NAMED]);
    if (tasks[TASK_FIRST] >= 0)
        names->first_task = value_of(tasks[TASK_FIRST]);
    if (tasks[TASKS_ARRIVED] > 0 && tasks[TASKS_ARRIVED] < tasks[TASKS_AWAITED]) {
        names->arrived = tasks[TASKS_ARRIVED];
        names->awaited = tasks[TASKS_AWAITED];
    }
}

static void take_signature(FailureReader *reader, const LineEvent *event) {
    const Signature *signature = &event->signature;
    bool is_failure = event->kind == SAYS_FAILURE;
    // A job can catch the runtime's errors for memory and for a TPU in use, so only a traceback makes those fatal.
    bool can_be_caught = is_failure && event->failure != EVENT_ERROR && event->failure != EVENT_TERMINATED;
    bool is_fatal = !(event->flags & LINE_LIKELY) && !can_be_caught && (is_failure || signature->blame == BLAME_OTHER);
    LogFailure said = {.cause = signature->cause, .blame = signature->blame, .fatal = is_fatal};
    bool is_in_passing = !is_failure && !is_warning(&said);
    reader->said_in_passing = is_in_passing && (reader->said_in_passing || !reader->said.cause);
    bool was_fatal = reader->said.fatal;
    if (weight(&said) > weight(&reader->said))
        reader->said = said;
    reader->said.fatal |= was_fatal;
}

void failures_take(FailureReader *reader, const LineEvent *event) {
    if (event->kind == SAYS_START) {
        reader->given_notice = false;
        failures_progress(reader, NAN);
        reader->busy = true;
    }
    bool tells_of_failure = event->kind == SAYS_FAILURE || event->kind == SAYS_CLUE;
    if (!tells_of_failure || event->failure == EVENT_ON_CPU)
        return;
    reader->busy = true;
    take_names(reader, event);
    switch (event->signature.shows) {
    case SHOWS_TRACEBACK: reader->begins_traceback = true; return;
    case SHOWS_CRASHED_THREAD: reader->in_crashed_thread = true; break;
    case SHOWS_TASK_LIST: reader->in_task_list = reader->collects_tasks; break;
    case SHOWS_CHAIN: reader->is_chained = true; break;
    case SHOWS_EXITING: reader->names.at_exit = true; break;
    case SHOWS_COORDINATOR: reader->coordinates = true; break;
    case SHOWS_NOTICE:
        reader->given_notice = true;
        reader->notice_s = NAN;
        break;
    default: break;
    }
    if (event->signature.blame)
        take_signature(reader, event);
}

// A list has a task on each line, as "2" or "/job:jax_worker/replica:0/task:2", perhaps after a container's stamp.
static void read_task_list(FailureReader *reader, const Line *line) {
    const char *space = strchr(line->text, ' ');
    const char *task = space && has_shape(line->text, "9999-99-99t") ? space + 1 : line->text;
    const char *long_form = strstr(task, "/task:");
    if (long_form && starts(task, "/job:"))
        task = long_form + strlen("/task:");
    char *end;
    long number = strtol(task, &end, 10);
    if (is_digit(*task) && !*skip_spaces(end))
        add_task(&reader->names, number);
    else if (!text_ends(line->text, ":"))
        reader->in_task_list = false;
}

// The first frame of the job's own in the thread that crashed is the innermost.
static void read_crashed_thread(FailureReader *reader, const Line *line) {
    LogFailure *settled = &reader->settled;
    bool lacks_place = settled->cause == CAUSE_CRASH && settled->blame == BLAME_WRITER && !*settled->where;
    bool is_heading = text_ends(line->text, ":");
    reader->in_crashed_thread = lacks_place && (is_heading || traceback_read_dumped_frame(line, settled->where));
}

static void add_error(FailureReader *reader, const LogFailure *error) {
    reader->settled_is_traced &= !supersedes(&reader->settled, error, reader->quiet_lines);
    settle(&reader->settled, error, reader->quiet_lines);
    reader->quiet_lines = 0;
}

// A traceback from the top of the program shows that the job went on after an earlier one that it had caught. A save
// that fails in the background is not got over, though: it makes its own worker time out at the save's barrier.
static bool went_on_after_caught_error(const FailureReader *reader) {
    const LogFailure *earlier = &reader->settled, *later = &reader->traced;
    bool was_caught = reader->settled_is_traced && !earlier->fatal && !earlier->followed && *earlier->where;
    bool is_new_end = reader->traceback.uncaught && !reader->is_chained && later->cause != CAUSE_TIMEOUT;
    return was_caught && earlier->blame == BLAME_WRITER && is_new_end;
}

// A signature on a traceback's last line says what kind of error it is.
static void end_traceback(FailureReader *reader, const Line *line) {
    LogFailure *error = &reader->traced;
    const LogFailure *said = &reader->said;
    error->line = line->number;
    if (said->cause && said->cause != CAUSE_CRASH)
        error->cause = said->cause;
    if (said->cause)
        error->blame = said->blame;
    error->fatal |= said->fatal || error->blame == BLAME_OTHER;
    if (went_on_after_caught_error(reader))
        reader->settled = (LogFailure){0};
    bool will_settle = supersedes(&reader->settled, error, reader->quiet_lines);
    add_error(reader, error);
    reader->settled_is_traced |= will_settle;
    reader->is_chained = false;
    *error = (LogFailure){0};
}

// Returns whether the line was the traceback's last.
static bool follow_traceback(FailureReader *reader, const Line *line) {
    LogFailure *traced = &reader->traced;
    bool has_ended = traceback_read(&reader->traceback, line, traced->error);
    traced->fatal = reader->traceback.uncaught;
    // A package is the job's own code only where the program itself was started from one.
    if (!reader->traceback.where_is_installed || traced->fatal)
        TEXT_SET(traced->where, reader->traceback.where);
    if (has_ended) {
        end_traceback(reader, line);
    } else if (!reader->traceback.open) {
        add_error(reader, traced);
        *traced = (LogFailure){0};
    }
    return has_ended;
}

static void read_errors(FailureReader *reader, const Line *line) {
    // Where the tracebacks of several processes are mixed, one can begin before another has ended.
    if (reader->begins_traceback) {
        reader->traceback = (Traceback){.open = true};
        reader->traced = (LogFailure){.cause = CAUSE_EXCEPTION, .blame = BLAME_WRITER, .line = line->number};
        return;
    }
    if (reader->traceback.open && follow_traceback(reader, line))
        return;
    LogFailure *said = &reader->said;
    bool is_in_message = reader->settled.cause && reader->quiet_lines < MESSAGE_LINES && !reader->traceback.open;
    if (!said->cause || (reader->said_in_passing && !is_in_message)) {
        reader->quiet_lines += reader->quiet_lines <= AFTERMATH_LINES;
        return;
    }
    // A traceback whose last line could not be read has ended all the same, and came before this error.
    if (reader->traceback.open && reader->traceback.frames && reader->traceback.stray_lines > 1) {
        reader->traceback.open = false;
        add_error(reader, &reader->traced);
        reader->traced = (LogFailure){0};
    }
    said->line = line->number;
    traceback_read_lone_error(line, said->error);
    add_error(reader, said);
}

static void forget_errors(FailureReader *reader) {
    *reader = (FailureReader){.busy = reader->busy,
                              .coordinates = reader->coordinates,
                              .given_notice = reader->given_notice,
                              .notice_s = reader->notice_s};
}

static LogFailure sum_up(const FailureReader *reader) {
    LogFailure failure = reader->settled;
    // A traceback whose last line is still to come may yet prove to be a victim's.
    if (reader->traced.cause && (!failure.cause || is_warning(&failure))) {
        failure = reader->traced;
        failure.blame = BLAME_EITHER;
    }
    if (is_warning(&failure) && reader->quiet_lines > FRESH_WARNING_LINES)
        failure = (LogFailure){0};
    const LogFailure *names = &reader->names;
    if (failure.cause) {
        failure.naming = names->naming;
        TEXT_SET(failure.named, names->named);
        failure.arrived = names->arrived;
        failure.awaited = names->awaited;
        failure.first_task = names->first_task;
        failure.at_exit = names->at_exit;
    }
    failure.coordinates = reader->coordinates;
    failure.given_notice = reader->given_notice;
    return failure;
}

void failures_end_line(FailureReader *reader, const Line *line, bool has_ending, LogFailure *failure) {
    if (!reader->busy)
        return;
    if (reader->in_task_list)
        read_task_list(reader, line);
    if (reader->in_crashed_thread)
        read_crashed_thread(reader, line);
    read_errors(reader, line);
    reader->said = (LogFailure){0};
    reader->said_in_passing = false;
    reader->begins_traceback = false;
    bool keeps_warning = is_warning(&reader->settled) && reader->quiet_lines < WARNING_LINES;
    reader->busy = has_ending || keeps_warning;
    if (!reader->busy)
        forget_errors(reader);
    if (!has_ending) {
        reader->traced = (LogFailure){0};
        reader->traceback.open = false;
    }
    *failure = sum_up(reader);
}

void failures_progress(FailureReader *reader, double elapsed_s) {
    // The notice's own stamp may be on another clock than the steps are.
    if (isnan(reader->notice_s))
        reader->notice_s = elapsed_s;
    if (reader->given_notice && elapsed_s - reader->notice_s > NOTICE_S) {
        reader->given_notice = false;
        reader->busy = true;
    }
    if (reader->busy)
        forget_errors(reader);
}
