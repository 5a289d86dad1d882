// `tputop stacks` samples a job with py-spy, and says where its Python spends its time.
#include "commands.h"

#include "advisor/stacks.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "export/stacks.h"
#include "live/signals.h"
#include "source/stacks.h"

#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_DURATION_MS (10 * SECOND_MS)
#define SAMPLES_A_SECOND 47

static bool sample_stacks(int seconds, const JobProcess *process, const char *root, Stacks *stacks, Error *error) {
    int stop_fd = file_open_wake();
    if (isatty(STDERR_FILENO))
        error_print("sampling process %d for %s, without pausing it; Ctrl-C ends it early", process->pid,
                    units_duration(seconds).text);
    // A signal ends the sampling early, and tputop stays to print what it has.
    signals_catch(stop_fd, stop_fd, false);
    signals_hold_exit(true);
    bool ok = stacks_sample(process, root, (StackPace){seconds, SAMPLES_A_SECOND}, stop_fd, stacks, error);
    signals_hold_exit(false);
    stacks->worker = subject_worker(process, root);
    return ok;
}

int command_stacks(const Options *options) {
    const char *root = sampler_root(&options->sources);
    if (options->duration_ms > DAY_MS) {
        error_print("--duration: stacks are sampled for a day at most");
        return EXIT_USAGE;
    }
    int64_t duration_ms = options->duration_ms ? options->duration_ms : DEFAULT_DURATION_MS;
    // py-spy counts in whole seconds, so the duration is rounded up.
    int seconds = (int)((duration_ms + SECOND_MS - 1) / SECOND_MS);
    if (remote_is_chosen(&options->sources.remote))
        return command_remote_stacks(options, seconds);
    JobProcesses processes;
    Stacks stacks;
    Error error;
    bool ok = subjects_find(&processes, root, (int)options->pid, &error) && subjects_keep_one_job(&processes, &error) &&
              sample_stacks(seconds, processes.items, root, &stacks, &error);
    free(processes.items);
    if (!ok)
        return command_fail(&error);
    Buf text = {0};
    advisor_judge_stacks(&stacks);
    stacks_write(options->format, &stacks, &text);
    return command_finish(&text);
}
