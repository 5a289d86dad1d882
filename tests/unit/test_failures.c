// From the workers' logs to the cause of a failure and the workers to blame.
#include "story.h"

#include "joblog/tell.h"

#include <stdlib.h>
#include <string.h>

#define MOST_WORKERS 6
#define STEPS "step 1 loss 2.5\nstep 2 loss 2.4\nstep 3 loss 2.3\n"
#define HEADER "Traceback (most recent call last):\n"
#define TOP "  File \"/work/train.py\", line 90, in <module>\n    main()\n"
#define OWN "  File \"/work/data/MyData.py\", line 28, in load\n    raise ValueError(text)\n"
#define LIBRARY "  File \"/venv/lib/python3.12/site-packages/numpy/lib/format.py\", line 7, in read\n    fail()\n"
#define RAISES(error) HEADER TOP OWN LIBRARY error "\n"
#define VALUE_ERROR RAISES("ValueError: a secret")
#define CAUGHT HEADER OWN "OSError: no network\n"
#define LOSES_PEER RAISES("ValueError: UNKNOWN: Gloo all-reduce failed: Connection reset by peer")
#define UNKNOWN_WORDS RAISES("jax.errors.JaxRuntimeError: INTERNAL: new words")
#define ABORTS                                                                                                         \
    "F0102 03:04:05.0 1 client.h:80] Terminating process because the JAX distributed service detected fatal errors. "
#define ABORTED "Fatal Python error: Aborted\n"
#define MISSES(tasks) ABORTS "The following tasks are unhealthy (stopped sending heartbeats):\n" tasks "\n" ABORTED
#define BARRIER(id, count, first, late)                                                                                \
    ABORTS "Barrier timed out. Id: " id "::1.\n# of tasks that reached the barrier: " count                            \
           ".\nThe first task at the barrier: " first ". Some timed out task names:\n" late "\n" ABORTED
#define EXITING "  File \"/venv/site-packages/jax/_src/distributed.py\", line 199 in shutdown\n"
#define LOSES_COORDINATOR ABORTS "Failed to send RPC to coordination service.\n" ABORTED
#define WAITS ABORTS "Deadline Exceeded\n\nRPC: /tensorflow.CoordinationService/RegisterTask\n" ABORTED
#define SLICE_STOPS "Detected failure SLICE_FAILURE_WORKER_UNAVAILABLE in session 1\n"
#define COORDINATES "Starting JAX distributed service on [::]:8476\n"
#define CHAINED "\nDuring handling of the above exception, another exception occurred:\n\n"
#define CAUGHT_FULL_DISK HEADER OWN "OSError: [Errno 28] No space left on device\n"
#define NOTICE "SIGTERM caught at 2026-01-02T03:04:05\n"

static Job job_of(const char *text) {
    JobLog *log = joblog_new(NULL);
    // A byte at a time, since a live log is cut anywhere.
    for (const char *at = text; *at; at++)
        joblog_feed(log, 0, at, 1, 0);
    Job job = {.log.output = OUTPUT_FILE};
    LogProgress progress = joblog_progress(log, LOG_RECENT);
    joblog_tell(&progress, joblog_facts(log), &job);
    joblog_free(log);
    return job;
}

static void a_log_tells_its_first_real_error(void **unused) {
    (void)unused;
    static const struct {
        const char *log, *told;
    } CASES[] = {
        {STEPS VALUE_ERROR, "exception cause ValueError MyData.py:28 11"},
        {"\r\n\n 1%|\r" RAISES("\033[1;35mpkg.errors.BadShard\033[0m: x"), "exception cause BadShard MyData.py:28 10"},
        {"[rank1]: " HEADER "[rank1]:   File \"a.py\", line 3, in <module>\n[rank1]: StopIteration\n",
         "exception cause StopIteration a.py:3 3"},
        {"ERROR 1 " HEADER "ERROR 1   File \"a.py\", line 3, in f\nERROR 1 KeyError: 1\n",
         "exception cause KeyError a.py:3 3"},
        {HEADER OWN "INFO: another writer\nhf_secret: 1\nTypeError: x\n", "exception cause TypeError MyData.py:28 6"},
        {HEADER "  File \"a secret;.py\", line 3, in <module>\nKeyError\n", "exception cause KeyError  3"},
        {CAUGHT "\nSet the environment variable HYDRA_FULL_ERROR=1 for more.\n",
         "exception cause OSError MyData.py:28 6"},
        {CAUGHT "Loading\n" VALUE_ERROR, "exception cause ValueError MyData.py:28 13"},
        {VALUE_ERROR "Exception ignored in: <f>\n" CAUGHT "Terminated\n", "exception cause ValueError MyData.py:28 8"},
        {VALUE_ERROR MISSES("1"), "exception cause ValueError MyData.py:28 8"},
        {LOSES_PEER VALUE_ERROR, "vanished victim ValueError MyData.py:28 8"},
        {RAISES("OSError: [Errno 28] No space left on device"), "disk-full cause OSError MyData.py:28 8"},
        {RAISES("exceptions.TooManyRequests: 429 GET"), "storage cause TooManyRequests MyData.py:28 8"},
        {UNKNOWN_WORDS "An unexpected peer shows up in the launch group\n",
         "mismatch diverged JaxRuntimeError MyData.py:28 9"},
        {"Fatal Python error: Segmentation fault\n\nCurrent thread 0x1 (most recent call first):\n"
         "  File \"/usr/lib/python3.12/ctypes/__init__.py\", line 5 in f\n  File \"/work/io.py\", line 7 in g\n"
         "  File \"/work/train.py\", line 9 in <module>\n",
         "crash cause  io.py:7 1"},
        {"!!!! FATAL ERROR !!!! observed errors are: [HARDWARE].\n" ABORTS "\n", "halted cause   1"},
        {RAISES("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 72.8 TiB"),
         "host-out-of-memory cause _ArrayMemoryError MyData.py:28 8"},
        {RAISES("load.<locals>.BadShard: x"), "exception cause BadShard MyData.py:28 8"},
        // The job went on after a traceback, unless the next is chained to it.
        {CAUGHT LOSES_PEER, "vanished victim ValueError MyData.py:28 12"},
        {CAUGHT CHAINED LOSES_PEER, "exception cause OSError MyData.py:28 4"},
        {CAUGHT_FULL_DISK "Going on\n" VALUE_ERROR, "exception cause ValueError MyData.py:28 13"},
        {CAUGHT_FULL_DISK CHAINED VALUE_ERROR, "disk-full cause OSError MyData.py:28 4"},
        {"Exception in thread Thread-7:\n" CAUGHT CHAINED CAUGHT CHAINED CAUGHT, "none none   0"},
        {"Exception in thread Thread-7:\n" CAUGHT CAUGHT CHAINED VALUE_ERROR,
         "exception cause ValueError MyData.py:28 20"},
        {STEPS "Bus error (core dumped)\n", "crash cause   4"},
        {STEPS "run.sh: line 3:  42 Aborted                 (core dumped) python train.py\n", "crash either   4"},
        {STEPS "F0531 07:47:31.003927   10044 driver.cc:470] No queue\n", "crash either   4"},
        {STEPS "Sample: it died of a segmentation fault, she said\n", "none none   0"},
        {STEPS "Megascale detects a hang that is likely caused by bad TPU chips\n", "halted victim   4"},
        {"cache: No space left on device\n", "none none   0"},
        {VALUE_ERROR STEPS, "none none   0"},
        {"Exception in thread Thread-7:\n" CAUGHT, "none none   0"},
        {MISSES("1") "Connecting to JAX distributed service on 10.0.0.2:8476\n", "none none   0"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        LogFailure log = job_of(CASES[i].log).log.failure;
        char told[200];
        TEXT_FORMAT(told, "%s %s %s %s %d", CAUSE_NAMES[log.cause], BLAME_NAMES[log.blame], log.error, log.where,
                    log.line);
        assert_string_equal(told, CASES[i].told);
    }
}

static void a_line_has_no_number_once_some_of_its_file_was_not_read(void **unused) {
    (void)unused;
    JobLog *log = joblog_new(NULL);
    joblog_locate(log, 0, 500);
    joblog_feed(log, 0, VALUE_ERROR, strlen(VALUE_ERROR), 0);
    assert_string_equal(joblog_facts(log)->failure.error, "ValueError");
    assert_int_equal(joblog_facts(log)->failure.line, 0);
    joblog_free(log);
}

static void a_notice_stands_for_ten_minutes_of_steps(void **unused) {
    (void)unused;
    JobLog *log = joblog_new(NULL);
    const int64_t start_ms = INT64_C(1790000000000);
    for (int step = 1; step <= 20; step++) {
        if (step == 5)
            joblog_feed(log, 0, NOTICE, strlen(NOTICE), start_ms + step * MINUTE_MS);
        ShortText line = text_short("step %d loss 2.5", step);
        joblog_feed(log, 0, line.text, strlen(line.text), start_ms + step * MINUTE_MS);
        joblog_feed(log, 0, "\n", 1, start_ms + step * MINUTE_MS);
        assert_int_equal(joblog_facts(log)->failure.given_notice, step >= 5 && step <= 15);
    }
    joblog_free(log);
}

typedef struct {
    const char *logs[MOST_WORKERS + 1]; // "" for a worker that has none
    const char *verdict;
} PodCase;

#define EXIT_1_OF_3(first, late) BARRIER("Shutdown", "1/3", first, late)
#define EXIT_2_OF_3(first, late) BARRIER("Shutdown", "2/3", first, late)
#define EXIT_2_OF_4 BARRIER("Shutdown", "2/4", "1", "0\n3")

static const PodCase PODS[] = {
    {{STEPS, STEPS, STEPS}, "none []"},
    {{STEPS EXIT_1_OF_3("2", "0\n1"), STEPS EXIT_1_OF_3("2", "0\n1"), STEPS VALUE_ERROR EXIT_1_OF_3("2", "0\n1")},
     "exception [2]"},
    {{STEPS, STEPS VALUE_ERROR}, "exception [1] likely"},
    {{STEPS "Killed\n", STEPS VALUE_ERROR "Killed\n", STEPS "Terminated\n"}, "exception [1] likely"},
    // A fault on most workers is the job's.
    {{VALUE_ERROR, VALUE_ERROR, VALUE_ERROR}, "exception []"},
    {{VALUE_ERROR, VALUE_ERROR, LOSES_PEER}, "exception []"},
    {{VALUE_ERROR, VALUE_ERROR, "Loading\n"}, "exception []"},
    {{STEPS "Terminated\n", STEPS "Terminated\n", STEPS "Terminated\n"}, "interrupted []"},
    {{STEPS NOTICE, STEPS NOTICE, STEPS NOTICE}, "preempted [] likely"},
    // Victims print the tracebacks, in words that are known or not.
    {{STEPS MISSES("2"), STEPS LOSES_PEER MISSES("2"), STEPS}, "vanished [2]"},
    {{STEPS MISSES("2"), STEPS VALUE_ERROR MISSES("2"), STEPS}, "vanished [2]"},
    {{STEPS MISSES("2"), STEPS UNKNOWN_WORDS, STEPS}, "vanished [2]"},
    {{STEPS MISSES("2"), STEPS MISSES("2"), NOTICE STEPS}, "preempted [2]"},
    {{STEPS MISSES("3"), STEPS, STEPS MISSES("3"), STEPS}, "vanished [1 and 3] likely"},
    {{STEPS, STEPS LOSES_COORDINATOR, STEPS LOSES_COORDINATOR}, "vanished [0]"},
    {{STEPS LOSES_PEER, STEPS LOSES_PEER, STEPS}, "vanished [2] likely"},
    {{WAITS, "", WAITS}, "never-started [1] likely"},
    // Nothing tells which of these it was.
    {{STEPS MISSES("7"), STEPS LOSES_COORDINATOR, STEPS LOSES_COORDINATOR}, "vanished [] likely"},
    {{STEPS, STEPS LOSES_PEER, STEPS, STEPS LOSES_PEER, STEPS LOSES_PEER}, "vanished [] likely"},
    {{STEPS, STEPS UNKNOWN_WORDS, STEPS}, "exception []"},
    {{STEPS EXIT_2_OF_4, STEPS EXIT_2_OF_4 EXITING, STEPS EXIT_2_OF_4 EXITING, STEPS EXIT_2_OF_4},
     "uneven-steps [] likely"},
    {{STEPS RAISES("AssertionError: sync_global_devices name mismatch ('save')"), STEPS LOSES_PEER, STEPS LOSES_PEER},
     "mismatch []"},
    // The smaller side of a barrier is to blame, and a traceback that was caught long before is not.
    {{STEPS EXIT_1_OF_3("1", "0\n2"), STEPS EXIT_1_OF_3("1", "0\n2") EXITING, STEPS EXIT_1_OF_3("1", "0\n2")},
     "uneven-steps [1]"},
    {{STEPS EXIT_2_OF_3("1", "2"), STEPS EXIT_2_OF_3("1", "2"), STEPS EXIT_2_OF_3("1", "2")},
     "uneven-steps [2] likely"},
    {{CAUGHT EXIT_1_OF_3("1", "0\n2"), STEPS EXIT_1_OF_3("1", "0\n2"), STEPS EXIT_1_OF_3("1", "0\n2")},
     "uneven-steps [1] likely"},
    {{STEPS "Training finished\n", CAUGHT, "Loading\n"}, "none []"},
    {{STEPS "Training finished\n", SLICE_STOPS, SLICE_STOPS}, "none []"},
    {{STEPS, SLICE_STOPS, SLICE_STOPS}, "vanished [0] likely"},
    {{STEPS, CAUGHT, "Loading\n"}, "none []"},
    // A worker whose collective fails is the first to exit.
    {{STEPS EXIT_1_OF_3("1", "0\n2"), CAUGHT LOSES_PEER EXIT_1_OF_3("1", "0\n2") EXITING, "Loading\n"},
     "vanished [2] likely"},
    {{STEPS EXIT_1_OF_3("1", "0\n2"), RAISES("KeyboardInterrupt") EXIT_1_OF_3("1", "0\n2"), EXIT_1_OF_3("1", "0\n2")},
     "interrupted [1] likely"},
    {{STEPS "Training finished\n" CAUGHT, "Loading\n", "Loading\n"}, "none []"},
    {{STEPS "Training finished\n" VALUE_ERROR, "Loading\n", "Loading\n"}, "exception [0] likely"},
    {{STEPS, HEADER "  File \"/venv/site-packages/extra/__init__.py\", line 3, in <module>\nImportError: no\n",
      "Loading\n"},
     "none []"},
    // Tasks need not have their workers' numbers.
    {{STEPS, STEPS MISSES("2"), COORDINATES STEPS MISSES("2")}, "vanished [0] likely"},
    {{STEPS, STEPS MISSES("2"), STEPS MISSES("2")}, "vanished [0] likely"},
    {{STEPS LOSES_COORDINATOR, COORDINATES STEPS, STEPS LOSES_COORDINATOR}, "vanished [1]"},
    {{STEPS EXIT_1_OF_3("1", "0\n2") EXITING, STEPS EXIT_1_OF_3("1", "0\n2"), STEPS EXIT_1_OF_3("1", "0\n2")},
     "uneven-steps [0] likely"},
};

// The workers are given to the rule from `first` on, and round again.
static ShortText verdict_on(const PodCase *pod, int first) {
    Job *jobs = mem_alloc(MOST_WORKERS * sizeof *jobs);
    WorkerEvidence workers[MOST_WORKERS];
    int count = 0;
    while (pod->logs[count])
        count++;
    for (int i = 0; i < count; i++) {
        int number = (first + i) % count;
        const char *log = pod->logs[number];
        jobs[i] = job_of(log);
        workers[i] = (WorkerEvidence){.number = number, .job = &jobs[i], .output_read = *log, .is_final = true};
        workers[i].state = jobs[i].log.ending ? WORKER_ENDED : WORKER_RUNNING;
        if (!*log)
            workers[i].state = WORKER_JOBLESS;
    }
    Failure failure = failure_decide(workers, count);
    free(jobs);
    return text_short("%s [%s]%s", CAUSE_NAMES[failure.cause], worker_set_spell(&failure.workers).text,
                      failure.cause && !failure.confirmed ? " likely" : "");
}

static void only_the_guilty_are_blamed_in_whatever_order_they_come(void **unused) {
    (void)unused;
    int wrong = 0;
    for (int i = 0; i < COUNT_OF(PODS); i++)
        for (int first = 0; first < 3; first++) {
            ShortText verdict = verdict_on(&PODS[i], first);
            if (text_equal(verdict.text, PODS[i].verdict))
                continue;
            print_error("pod %d: \"%s\", not \"%s\"\n", i, verdict.text, PODS[i].verdict);
            wrong++;
        }
    assert_int_equal(wrong, 0);
}

// It waits at the exit barrier, as after any other error, and the pod is billed meanwhile.
static void a_worker_that_alone_was_interrupted_is_named_while_the_others_run(void **unused) {
    (void)unused;
    Job *jobs = mem_alloc(3 * sizeof *jobs);
    WorkerEvidence workers[3];
    for (int i = 0; i < 3; i++) {
        jobs[i] = job_of(i == 1 ? STEPS RAISES("KeyboardInterrupt") : STEPS);
        workers[i] = (WorkerEvidence){.number = i, .state = WORKER_RUNNING, .job = &jobs[i], .output_read = true};
    }
    Failure failure = failure_decide(workers, 3);
    assert_int_equal(failure.cause, CAUSE_INTERRUPTED);
    assert_string_equal(worker_set_spell(&failure.workers).text, "1");
    assert_string_equal(failure.log.where, "MyData.py:28");
    workers[0].state = WORKER_ENDED;
    assert_int_equal(failure_decide(workers, 3).workers.count, 0);
    free(jobs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_tells_its_first_real_error),
        cmocka_unit_test(a_line_has_no_number_once_some_of_its_file_was_not_read),
        cmocka_unit_test(a_notice_stands_for_ten_minutes_of_steps),
        cmocka_unit_test(only_the_guilty_are_blamed_in_whatever_order_they_come),
        cmocka_unit_test(a_worker_that_alone_was_interrupted_is_named_while_the_others_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
