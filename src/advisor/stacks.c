#include "advisor/stacks.h"

#include "base/units.h"
#include "remedies.h"

// An activity that takes less than this share of the thread's time is not worth a cure.
#define NOTABLE_PCT 15
// With fewer samples than this, the verdict warns that they are too few.
#define LEAST_SAMPLES 10
#define RUNS_BESIDE "The TPU runs beside this thread, so this costs time only where tputop shows the TPU idle."

// What it means when the thread spends its time on each activity.
static const struct {
    FindingId finding; // whose cures fit, or FINDING_COUNT for none
    uint64_t signs;
    const char *background;
} MEANINGS[STACK_COUNT] = {
    [STACK_SAVE] = {FINDING_CHECKPOINT_STALL, 0, "No step is sent to the TPU while this thread saves."},
    [STACK_COMPILE] = {FINDING_RECOMPILING, 0,
                       "That is normal while a job starts. Later on, new shapes or static arguments cause it."},
    [STACK_LOADER] = {FINDING_INPUT_BOUND, SIGN_INPUT, RUNS_BESIDE},
    [STACK_TO_HOST] = {FINDING_HOST_BOUND, SIGN_DISPATCH,
                       "A copy first waits for the TPU to work out the value, so this is normal while the TPU is busy. "
                       "But no next step is sent meanwhile, which matters where tputop shows the TPU idle."},
    [STACK_WAIT] = {FINDING_COUNT, 0,
                    "So the TPU sets the pace. If it is idle all the same, it waits for another host. To see which ops "
                    "take its time: tputop profile"},
    [STACK_TO_DEVICE] = {FINDING_INPUT_BOUND, 0, RUNS_BESIDE},
    [STACK_DISPATCH] = {FINDING_HOST_BOUND, SIGN_DISPATCH,
                        "Where tputop shows the TPU busy, this is only waiting for room in its queue. PyTorch/XLA "
                        "also compiles here, which stacks cannot tell apart."},
    [STACK_LOGGING] = {FINDING_HOST_BOUND, 0, RUNS_BESIDE},
    [STACK_OTHER] = {FINDING_COUNT, 0,
                     "Read the lines that take the time. One that calls a compiled function or np.asarray waits for "
                     "the TPU in native code, which has no frame; any other is work on the host."},
};

static void judge_stopped_process(Stacks *stacks) {
    Finding *verdict = &stacks->verdict;
    *verdict = (Finding){.id = FINDING_COUNT,
                         .background = "The samples show where it stopped, and not what takes its time. After Ctrl-Z "
                                       "or SIGSTOP, resume it with fg or kill -CONT, and in a debugger let it "
                                       "continue. Then sample it again."};
    if (stacks->stopped_pct == 100)
        TEXT_FORMAT(verdict->summary, "Process %d is stopped", stacks->pid);
    else
        TEXT_FORMAT(verdict->summary, "Process %d was stopped for %s of the time", stacks->pid,
                    units_percent(stacks->stopped_pct).text);
    TEXT_SET(verdict->evidence, "The kernel gave its state as stopped while it was sampled.");
}

// Waiting for the TPU is what the thread should do, so whatever else takes much of its time comes first.
static StackActivity activity_to_report(const Stacks *stacks) {
    StackActivity order[STACK_COUNT];
    stacks_rank(stacks, order);
    StackActivity second = order[1];
    bool second_is_notable =
        second != STACK_OTHER && stacks_percent(stacks, stacks->by_activity[second]) >= NOTABLE_PCT;
    return order[0] == STACK_WAIT && second_is_notable ? second : order[0];
}

static const StackLine *most_seen_line(const Stacks *stacks, StackActivity activity) {
    for (int i = 0; i < stacks->line_count; i++)
        if (stacks->lines[i].activity == activity)
            return &stacks->lines[i];
    return NULL;
}

static void describe_activity(Stacks *stacks, StackActivity activity) {
    Finding *verdict = &stacks->verdict;
    double samples = stacks->by_activity[activity];
    TEXT_FORMAT(verdict->summary, "The %s thread spends %s of its time %s", *stacks->thread ? "working" : "main",
                units_percent(stacks_percent(stacks, samples)).text, STACK_ACTIVITIES[activity].words);
    const StackLine *line = most_seen_line(stacks, activity);
    if (line)
        TEXT_APPEND(verdict->summary, ", most of all at %s", stacks_place(line).text);
    if (stacks->samples < LEAST_SAMPLES)
        TEXT_APPEND(verdict->summary, ". Only %.0f sample%s, too few to judge by", stacks->samples,
                    text_plural((int)stacks->samples));
    TEXT_FORMAT(verdict->evidence, "It was there in %.0f of %.0f samples.", samples, stacks->samples);
}

void advisor_judge_stacks(Stacks *stacks) {
    if (stacks_stopped(stacks)) {
        judge_stopped_process(stacks);
        return;
    }
    StackActivity activity = activity_to_report(stacks);
    stacks->verdict = (Finding){.id = MEANINGS[activity].finding,
                                .signs = MEANINGS[activity].signs | SIGN_STACKS_SEEN,
                                .background = MEANINGS[activity].background};
    describe_activity(stacks, activity);
    if (stacks->verdict.id == FINDING_COUNT)
        return;
    Job job = {.kind = stacks->serving ? JOB_SERVING : JOB_UNKNOWN};
    TEXT_SET(job.framework, stacks->framework);
    remedies_prescribe_for(&job, &stacks->verdict);
}
