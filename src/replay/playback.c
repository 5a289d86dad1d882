#include "replay/playback.h"

#include "base/mem.h"

// The player works for this long at a time, so that keys are read during a long seek.
#define SLICE_MS 30
#define SHORTEST_FRAME_MS 100
#define SLOWEST_SPEED 0.125
#define FASTEST_SPEED 65536.0

static bool shows_present(const Scene *scene) {
    return !scene->replay && !scene->in_past;
}

static void return_to_present(Playback *playback) {
    playback->scene.in_past = false;
    playback->scene.paused = false;
    playback->scene.speed = 1;
    playback->paused_live = false;
    playback->seeking = false;
}

// A live run goes into its past. A replay is always there.
static void leave_present(Playback *playback) {
    Scene *scene = &playback->scene;
    if (scene->replay)
        return;
    scene->first_ms = playback->has_history ? scene->run->start_ms : backlog_time_at(playback->backlog, 0);
    scene->in_past = true;
}

// Whether the position has moved into a hole in the samples.
static bool is_in_hole(const Player *player, int64_t position_ms) {
    const Sample *shown = &player->model->now;
    bool hole_follows = player->next && sample_is_hole(player->next->at_ms - shown->at_ms, shown->interval_ms);
    return hole_follows && sample_is_hole(position_ms - shown->at_ms, shown->interval_ms);
}

static void play_on(Playback *playback, int64_t elapsed_ms) {
    Scene *scene = &playback->scene;
    scene->position_ms += llround((double)elapsed_ms * scene->speed);
    // A hole is shown for a second, however long it is.
    if (is_in_hole(&playback->player, scene->position_ms)) {
        int64_t last_second_ms = playback->player.next->at_ms - llround(SECOND_MS * scene->speed);
        scene->position_ms = MAX(scene->position_ms, last_second_ms);
    }
    if (!scene->replay && scene->position_ms >= scene->last_ms)
        return_to_present(playback);
}

// Recordings hold no command lines, but a process that still runs has the one that it had then.
static void restore_commands(Host *past, const Host *present) {
    for (int i = 0; i < past->process_count; i++) {
        Process *process = &past->processes[i];
        const Process *running = host_process(present, process->pid);
        if (running && value_same(running->started_wall_s, process->started_wall_s))
            TEXT_SET(process->command, running->command);
    }
}

static void show_present(Scene *scene, const Model *run) {
    scene->model = run;
    scene->first_ms = run->start_ms;
    scene->position_ms = run->now.at_ms;
    scene->partial = false;
}

static void show_past(Playback *playback, const Model *run, int64_t now_ms) {
    Scene *scene = &playback->scene;
    Player *player = &playback->player;
    scene->position_ms = CLAMP(scene->position_ms, scene->first_ms, scene->last_ms);
    player_aim(player, scene->position_ms, scene->first_ms, run);
    playback->seeking = !player_work(player, now_ms + SLICE_MS);
    if (!scene->replay) {
        int host_count = MIN(player->model->now.host_count, run->now.host_count);
        for (int i = 0; i < host_count; i++)
            restore_commands(&player->model->now.hosts[i], &run->now.hosts[i]);
    }
    scene->model = player->model;
    scene->partial = player->partial;
}

void playback_advance(Playback *playback, const Model *run) {
    Scene *scene = &playback->scene;
    int64_t now_ms = clock_steady_ms();
    scene->run = run;
    scene->last_ms = MAX(scene->last_ms, run->now.at_ms);
    bool is_playing = !shows_present(scene) && !scene->paused && !playback->seeking;
    if (is_playing)
        play_on(playback, now_ms - playback->moved_ms);
    playback->moved_ms = now_ms;
    if (shows_present(scene))
        show_present(scene, run);
    else
        show_past(playback, run, now_ms);
}

static void go_to_end(Playback *playback) {
    if (playback->scene.replay)
        playback->scene.position_ms = playback->scene.last_ms;
    else
        return_to_present(playback);
}

static void toggle_pause(Playback *playback) {
    if (playback->paused_live) {
        return_to_present(playback);
        return;
    }
    playback->paused_live = shows_present(&playback->scene);
    leave_present(playback);
    playback->scene.paused = !playback->scene.paused;
}

static void seek(Playback *playback, int64_t to_ms) {
    Scene *scene = &playback->scene;
    leave_present(playback);
    playback->paused_live = false;
    scene->position_ms = CLAMP(to_ms, scene->first_ms, scene->last_ms);
}

static void multiply_speed(Scene *scene, double factor) {
    if (!shows_present(scene))
        scene->speed = CLAMP(scene->speed * factor, SLOWEST_SPEED, FASTEST_SPEED);
}

void playback_act(Playback *playback, Action action) {
    switch (action.kind) {
    case ACTION_END: go_to_end(playback); break;
    case ACTION_PAUSE: toggle_pause(playback); break;
    case ACTION_SEEK: seek(playback, action.to_ms); break;
    case ACTION_STEP:
        seek(playback, action.to_ms);
        playback->scene.paused = true;
        break;
    case ACTION_FASTER: multiply_speed(&playback->scene, 2); break;
    case ACTION_SLOWER: multiply_speed(&playback->scene, 0.5); break;
    default: break;
    }
    playback->moved_ms = clock_steady_ms();
}

int64_t playback_due_ms(const Playback *playback) {
    const Scene *scene = &playback->scene;
    if (playback->seeking)
        return 0;
    bool is_at_end = scene->position_ms >= scene->last_ms;
    if (scene->paused || shows_present(scene) || is_at_end)
        return NEVER_MS;
    const Sample *next = playback->player.next;
    int64_t until_next_ms = next ? next->at_ms - scene->position_ms : SECOND_MS;
    int64_t wait_ms = (int64_t)ceil((double)until_next_ms / scene->speed);
    return playback->moved_ms + CLAMP(wait_ms, SHORTEST_FRAME_MS, SECOND_MS);
}
