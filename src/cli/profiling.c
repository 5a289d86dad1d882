#include "profiling.h"

#include "base/child.h"
#include "base/file.h"
#include "commands.h"
#include "live/signals.h"

#include <poll.h>
#include <unistd.h>

#define LOOK_MS 100

// What an errand is given, and gives back. Each stage fills in its part.
typedef struct {
    CaptureRequest request;
    CapturePlan plan;
    CaptureControl *control; // outlives the errand, which profiling_finish waits for
    CaptureResult captured;
    Settings settings;
    Profile profile;
    bool ok;
    Error error;
} CaptureTask;

static void plan(void *data) {
    CaptureTask *task = data;
    task->ok = capture_plan(&task->request, &task->plan, &task->error);
}

static void run(void *data) {
    CaptureTask *task = data;
    task->ok = capture_run(&task->plan, task->control, &task->captured, &task->error);
}

static void analyse(void *data) {
    CaptureTask *task = data;
    task->ok = command_analyse(&task->settings, task->captured.path, &task->profile, &task->error);
}

static void fail(Profiling *profiling, const char *why) {
    profiling->news.stage = CAPTURE_FAILED;
    error_set(&profiling->news.words, "%s", why);
}

static void enter(Profiling *profiling, CaptureStage stage, void (*work)(void *), const CaptureTask *task) {
    profiling->news.stage = stage;
    profiling->call = background_call_start(work, task, sizeof *task);
    if (!profiling->call)
        fail(profiling, CHILD_NO_THREAD);
}

static const char *obstacle(const Options *options, const Scene *scene) {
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
    const char *why_not = obstacle(profiling->options, scene);
    profiling->news = (CaptureStatus){0};
    if (why_not) {
        fail(profiling, why_not);
        return;
    }
    CaptureTask task = {.request = command_capture_request(profiling->options)};
    task.request.pid = pid && scene->model->now.scope == SCOPE_HOST ? pid : task.request.pid;
    enter(profiling, CAPTURE_PLANNING, plan, &task);
}

void profiling_confirm(Profiling *profiling) {
    if (profiling->news.stage != CAPTURE_ASKING)
        return;
    CaptureControl *control = &profiling->control;
    control->wake_fd = control->wake_fd ? control->wake_fd : file_open_wake();
    control->stops = 0;
    control->received_bytes = 0;
    profiling->began_ms = clock_steady_ms();
    enter(profiling, CAPTURE_RUNNING, run, &(CaptureTask){.plan = profiling->plan, .control = control});
    signals_divert_interrupt(profiling->call != NULL);
}

void profiling_cancel(Profiling *profiling) {
    if (capture_touches_job(&profiling->news)) {
        capture_stop(&profiling->control);
        signals_divert_interrupt(false);
        profiling->news.stage = CAPTURE_ENDING;
    } else if (profiling->news.stage != CAPTURE_ANALYSING) {
        background_call_release(profiling->call);
        profiling->call = NULL;
        profiling->news.stage = CAPTURE_NONE;
    }
}

void profiling_stop(Profiling *profiling) {
    if (profiling->news.stage == CAPTURE_RUNNING)
        profiling_cancel(profiling);
}

static void note_saved(Profiling *profiling, const CaptureResult *captured) {
    notes_add(&profiling->saved, "saved %s", captured->path);
    for (int i = 0; i < captured->notes.count; i++)
        notes_add(&profiling->saved, "warning: %s", captured->notes.lines[i].text);
}

static void take_profile(Profiling *profiling, const CaptureTask *task) {
    profile_free(&profiling->profile);
    profiling->profile = task->profile;
    for (int i = 0; i < task->captured.notes.count; i++)
        notes_add(&profiling->profile.notes, "%s", task->captured.notes.lines[i].text);
    profiling->captured_ms = profiling->began_ms;
    profiling->news.stage = CAPTURE_NONE;
}

static void take(Profiling *profiling, const CaptureTask *task) {
    CaptureStatus *news = &profiling->news;
    signals_divert_interrupt(false);
    if (!task->ok) {
        fail(profiling, task->error.text);
    } else if (news->stage == CAPTURE_PLANNING) {
        profiling->plan = task->plan;
        *news = (CaptureStatus){CAPTURE_ASKING, task->plan.question, task->plan.terms,
                                .duration_s = (double)task->plan.request.duration_ms / 1000};
    } else if (news->stage == CAPTURE_ANALYSING) {
        take_profile(profiling, task);
    } else {
        note_saved(profiling, &task->captured);
        enter(profiling, CAPTURE_ANALYSING, analyse,
              &(CaptureTask){.captured = task->captured, .settings = profiling->options->settings});
    }
}

bool profiling_advance(Profiling *profiling, Scene *scene) {
    CaptureStatus *news = &profiling->news;
    if (signals_take_interrupt() && capture_touches_job(news))
        profiling_cancel(profiling);
    BackgroundCall *call = profiling->call;
    const CaptureTask *task = background_call_result(call);
    if (task) {
        profiling->call = NULL;
        take(profiling, task);
        background_call_release(call);
    }
    news->elapsed_s = (double)(clock_steady_ms() - profiling->began_ms) / 1000;
    news->received_bytes = (double)profiling->control.received_bytes;
    scene->capture = news;
    scene->profile = *profiling->profile.path ? &profiling->profile : NULL;
    scene->profile_age_s = profiling->captured_ms ? (double)(clock_steady_ms() - profiling->captured_ms) / 1000 : 0;
    return task && (news->stage == CAPTURE_NONE || news->stage == CAPTURE_FAILED);
}

int64_t profiling_due_ms(const Profiling *profiling) {
    return profiling->call ? clock_steady_ms() + LOOK_MS : NEVER_MS;
}

static bool await_trace(void *data) {
    Profiling *profiling = data;
    const CaptureTask *task;
    error_print("ending the capture, and waiting for its trace; Ctrl-C gives it up");
    while (!(task = background_call_result(profiling->call)))
        poll(NULL, 0, LOOK_MS);
    if (task->ok)
        note_saved(profiling, &task->captured);
    else
        error_print("%s", task->error.text);
    return task->ok;
}

void profiling_finish(Profiling *profiling) {
    if (capture_touches_job(&profiling->news)) {
        signals_hold_exit(true);
        command_while_capturing(&profiling->control, await_trace, profiling);
        signals_hold_exit(false);
    }
    for (int i = 0; i < profiling->saved.count; i++)
        error_print("%s", profiling->saved.lines[i].text);
    if (profiling->control.wake_fd)
        close(profiling->control.wake_fd);
    background_call_release(profiling->call);
    profile_free(&profiling->profile);
}
