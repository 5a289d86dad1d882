// Says where a job's Python spends its time.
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

#define USUAL_MS (10 * SECOND_MS)

static bool sample(const Options *options, const JobProcess *subject, const char *root, Stacks *stacks, Error *error) {
    // py-spy counts in whole seconds.
    int seconds = (int)(((options->duration_ms ? options->duration_ms : USUAL_MS) + SECOND_MS - 1) / SECOND_MS);
    int stop_fd = file_open_wake();
    if (isatty(STDERR_FILENO))
        error_print("sampling process %d for %s, without pausing it; Ctrl-C ends it early", subject->pid,
                    units_duration(seconds).text);
    signals_catch(stop_fd, stop_fd, false);
    signals_hold_exit(true);
    bool ok = stacks_sample(subject, root, seconds, stop_fd, stacks, error);
    signals_hold_exit(false);
    return ok;
}

int command_stacks(const Options *options) {
    const char *root = sampler_root(&options->sources);
    if (options->duration_ms > DAY_MS) {
        error_print("--duration: stacks are sampled for a day at most");
        return EXIT_USAGE;
    }
    JobProcesses subjects;
    Stacks stacks;
    Error error;
    bool ok = subjects_find(&subjects, root, (int)options->pid, &error) && subjects_keep_one_job(&subjects, &error) &&
              sample(options, subjects.items, root, &stacks, &error);
    free(subjects.items);
    if (!ok)
        return command_fail(&error);
    Buf text = {0};
    advisor_judge_stacks(&stacks);
    stacks_write(options->format, &stacks, &text);
    return command_finish(&text);
}
