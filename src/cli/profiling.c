#include "profiling.h"

#include "base/child.h"
#include "base/file.h"
#include "commands.h"
#include "live/signals.h"

#include <poll.h>
#include <unistd.h>

#define LOOK_EVERY_MS 100

// What a background call is given and gives back. Each stage fills in its own part.
typedef struct {
    CaptureRequest request;
    CapturePlan plan;
    CaptureControl *control; // it outlives the call, since profiling_finish waits for that
    CaptureResult captured;
    Settings settings;
    Profile profile;
    bool ok;
    Error error;
} CaptureTask;

static void plan_capture(void *data) {
    CaptureTask *task = data;
    task->ok = capture_plan(&task->request, &task->plan, &task->error);
}

static void run_capture(void *data) {
    CaptureTask *task = data;
    task->ok = capture_run(&task->plan, task->control, &task->captured, &task->error);
}

static void analyse_trace(void *data) {
    CaptureTask *task = data;
    task->ok = command_analyse(&task->settings, task->captured.path, &task->profile, &task->error);
}

static void fail(Profiling *profiling, const char *why) {
    profiling->status.stage = CAPTURE_FAILED;
    error_set(&profiling->status.words, "%s", why);
}

static void start_stage(Profiling *profiling, CaptureStage stage, void (*work)(void *), const CaptureTask *task) {
    profiling->status.stage = stage;
    profiling->call = background_call_start(work, task, sizeof *task);
    if (!profiling->call)
        fail(profiling, CHILD_NO_THREAD);
}

// Gives NULL if a capture can be tried.
static const char *why_no_capture(const Options *options, const Scene *scene) {
    if (scene->model->now.simulated || options->sources.demo)
        return "the simulator has no job to capture from";
    if (scene->replay)
        return "a replay has no job to capture from. Beside a running job, use: tputop profile";
    if (scene->model->now.scope != SCOPE_HOST && !options->sources.profiler)
        return "another host's ports cannot be seen from here. Run tputop on that host, or name its profiler with: "
               "--source profiler=HOST:PORT";
    return NULL;
}

void profiling_ask(Profiling *profiling, const Scene *scene, int pid) {
    if (profiling->call)
        return;
    profiling->status = (CaptureStatus){0};
    const char *why_not = why_no_capture(profiling->options, scene);
    if (why_not) {
        fail(profiling, why_not);
        return;
    }
    CaptureTask task = {.request = command_capture_request(profiling->options)};
    // A pid on another host means nothing here.
    if (pid && scene->model->now.scope == SCOPE_HOST)
        task.request.pid = pid;
    start_stage(profiling, CAPTURE_PLANNING, plan_capture, &task);
}

void profiling_confirm(Profiling *profiling) {
    if (profiling->status.stage != CAPTURE_ASKING)
        return;
    CaptureControl *control = &profiling->control;
    if (!control->wake_fd)
        control->wake_fd = file_open_wake();
    control->stops = 0;
    control->received_bytes = 0;
    profiling->began_ms = clock_steady_ms();
    start_stage(profiling, CAPTURE_RUNNING, run_capture, &(CaptureTask){.plan = profiling->plan, .control = control});
    // While the capture runs, Ctrl-C ends it and not tputop.
    signals_divert_interrupt(profiling->call != NULL);
}

void profiling_cancel(Profiling *profiling) {
    if (capture_touches_job(&profiling->status)) {
        capture_stop(&profiling->control);
        signals_divert_interrupt(false);
        profiling->status.stage = CAPTURE_ENDING;
    } else if (profiling->status.stage != CAPTURE_ANALYSING) {
        background_call_release(profiling->call);
        profiling->call = NULL;
        profiling->status.stage = CAPTURE_NONE;
    }
}

void profiling_stop(Profiling *profiling) {
    if (profiling->status.stage == CAPTURE_RUNNING)
        profiling_cancel(profiling);
}

static void note_saved(Profiling *profiling, const CaptureResult *captured) {
    notes_add(&profiling->saved, "saved %s", captured->path);
    for (int i = 0; i < captured->notes.count; i++)
        notes_add(&profiling->saved, "warning: %s", captured->notes.lines[i].text);
}

static void take_plan(Profiling *profiling, const CapturePlan *plan) {
    profiling->plan = *plan;
    profiling->status = (CaptureStatus){.stage = CAPTURE_ASKING,
                                        .words = plan->question,
                                        .terms = plan->terms,
                                        .duration_s = (double)plan->request.duration_ms / 1000};
}

static void take_trace(Profiling *profiling, const CaptureResult *captured) {
    note_saved(profiling, captured);
    CaptureTask task = {.captured = *captured, .settings = profiling->options->settings};
    start_stage(profiling, CAPTURE_ANALYSING, analyse_trace, &task);
}

static void take_profile(Profiling *profiling, const CaptureTask *task) {
    profile_free(&profiling->profile);
    profiling->profile = task->profile;
    for (int i = 0; i < task->captured.notes.count; i++)
        notes_add(&profiling->profile.notes, "%s", task->captured.notes.lines[i].text);
    profiling->captured_ms = profiling->began_ms;
    profiling->status.stage = CAPTURE_NONE;
}

// If the background call has finished, moves on to the next stage and returns true.
static bool take_finished_call(Profiling *profiling) {
    BackgroundCall *call = profiling->call;
    const CaptureTask *task = background_call_result(call);
    if (!task)
        return false;
    profiling->call = NULL;
    signals_divert_interrupt(false);
    if (!task->ok)
        fail(profiling, task->error.text);
    else if (profiling->status.stage == CAPTURE_PLANNING)
        take_plan(profiling, &task->plan);
    else if (profiling->status.stage == CAPTURE_ANALYSING)
        take_profile(profiling, task);
    else
        take_trace(profiling, &task->captured);
    background_call_release(call);
    return true;
}

static double seconds_since(int64_t steady_ms) {
    return (double)(clock_steady_ms() - steady_ms) / 1000;
}

bool profiling_advance(Profiling *profiling, Scene *scene) {
    CaptureStatus *status = &profiling->status;
    if (signals_take_interrupt() && capture_touches_job(status))
        profiling_cancel(profiling);
    bool has_moved_on = take_finished_call(profiling);
    status->elapsed_s = seconds_since(profiling->began_ms);
    status->received_bytes = (double)profiling->control.received_bytes;

    bool has_profile = *profiling->profile.path != '\0';
    scene->capture = status;
    scene->profile = has_profile ? &profiling->profile : NULL;
    scene->profile_age_s = profiling->captured_ms ? seconds_since(profiling->captured_ms) : 0;
    return has_moved_on && (status->stage == CAPTURE_NONE || status->stage == CAPTURE_FAILED);
}

int64_t profiling_due_ms(const Profiling *profiling) {
    return profiling->call ? clock_steady_ms() + LOOK_EVERY_MS : NEVER_MS;
}

static bool wait_for_trace(void *data) {
    Profiling *profiling = data;
    error_print("ending the capture, and waiting for its trace; Ctrl-C gives it up");
    const CaptureTask *task = background_call_result(profiling->call);
    while (!task) {
        poll(NULL, 0, LOOK_EVERY_MS);
        task = background_call_result(profiling->call);
    }
    if (task->ok)
        note_saved(profiling, &task->captured);
    else
        error_print("%s", task->error.text);
    return task->ok;
}

void profiling_finish(Profiling *profiling) {
    if (capture_touches_job(&profiling->status)) {
        signals_hold_exit(true);
        command_while_capturing(&profiling->control, wait_for_trace, profiling);
        signals_hold_exit(false);
    }
    for (int i = 0; i < profiling->saved.count; i++)
        error_print("%s", profiling->saved.lines[i].text);
    if (profiling->control.wake_fd)
        close(profiling->control.wake_fd);
    background_call_release(profiling->call);
    profile_free(&profiling->profile);
}
