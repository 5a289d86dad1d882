// Finds the last lines of the job that the screen asks for. A reader goes with its job, so the lines of the latest jobs
// to have ended are kept here.
#include "followed.h"

#include "base/mem.h"

void last_lines_keep(JobOutputs *outputs, const FollowedJob *followed) {
    if (!followed->target.keeps_lines || !followed->listed)
        return;
    EndedLines *ended = &outputs->ended[outputs->ended_count % ENDED_LINES_LIMIT];
    outputs->ended_count++;
    ended->id = followed->job.id;
    ended->pid = followed->job.pid;
    ended->began_ms = followed->began_ms;
    ended->forgotten_ms = outputs->polling->tick_ms;
    log_reader_lines(followed->reader, &ended->lines);
}

// A process that is exiting can be lost and found again under a new id, so its pid counts too.
static bool names_job(OutputRequest request, int id, int pid) {
    return id == request.id || (pid && pid == request.pid);
}

// Ids and pids are used again, so what was followed only before or after the wanted job is another job.
static bool overlaps_job(OutputRequest request, int64_t from_ms, int64_t to_ms) {
    bool began_in_time = !request.ended_ms || from_ms <= request.ended_ms;
    return began_in_time && to_ms > request.first_ms;
}

// While its lines are on the screen, a job's output is read at each tick.
static void hurry_reader(JobOutputs *outputs, FollowedJob *followed) {
    if (followed->hurried_ms == outputs->polling->tick_ms)
        return;
    followed->hurried_ms = outputs->polling->tick_ms;
    log_reader_await_lines(followed->reader);
}

// The newest reader of the job that has any text gives it.
void outputs_lines(JobOutputs *outputs, OutputRequest request, OutputLines *lines) {
    for (int i = outputs->count - 1; i >= 0 && !lines->text.length; i--) {
        FollowedJob *followed = &outputs->items[i];
        bool is_named = followed->listed && names_job(request, followed->job.id, followed->job.pid);
        if (!is_named || !overlaps_job(request, followed->began_ms, NEVER_MS))
            continue;
        hurry_reader(outputs, followed);
        log_reader_lines(followed->reader, lines);
    }
    int kept = MIN(outputs->ended_count, ENDED_LINES_LIMIT);
    for (int age = 1; age <= kept && !lines->text.length; age++) {
        const EndedLines *ended = &outputs->ended[(outputs->ended_count - age) % ENDED_LINES_LIMIT];
        if (names_job(request, ended->id, ended->pid) && overlaps_job(request, ended->began_ms, ended->forgotten_ms))
            output_lines_copy(lines, &ended->lines);
    }
}
