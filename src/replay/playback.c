#include "replay/playback.h"

#include "base/mem.h"

// Keys are read between slices.
#define SLICE_MS 30
#define FRAME_MS 100
#define SLOWEST 0.125
#define FASTEST 65536.0

static void return_to_live(Playback *playback) {
    playback->scene.in_past = playback->scene.paused = playback->paused_live = playback->seeking = false;
    playback->scene.speed = 1;
}

static void move_on(Playback *playback, int64_t elapsed_ms) {
    Scene *scene = &playback->scene;
    const Player *player = &playback->player;
    scene->position_ms += llround((double)elapsed_ms * scene->speed);
    // A hole is shown for a second, however long it is.
    if (player->next &&
        sample_is_hole(player->next->at_ms - player->model->now.at_ms, player->model->now.interval_ms) &&
        sample_is_hole(scene->position_ms - player->model->now.at_ms, player->model->now.interval_ms))
        scene->position_ms = MAX(scene->position_ms, player->next->at_ms - llround(SECOND_MS * scene->speed));
    if (!scene->replay && scene->position_ms >= scene->last_ms)
        return_to_live(playback);
}

// Recordings hold no arguments, but a process that still runs has the same ones.
static void restore_commands(Model *model, const Model *run) {
    for (int h = 0; h < MIN(model->now.host_count, run->now.host_count); h++)
        for (int i = 0; i < model->now.hosts[h].process_count; i++) {
            Process *process = &model->now.hosts[h].processes[i];
            const Process *running = host_process(&run->now.hosts[h], process->pid);
            if (running && value_same(running->started_wall_s, process->started_wall_s))
                TEXT_SET(process->command, running->command);
        }
}

void playback_advance(Playback *playback, const Model *run) {
    Scene *scene = &playback->scene;
    int64_t now_ms = clock_steady_ms();
    scene->run = run;
    scene->last_ms = MAX(scene->last_ms, run->now.at_ms);
    if ((scene->replay || scene->in_past) && !scene->paused && !playback->seeking)
        move_on(playback, now_ms - playback->moved_ms);
    playback->moved_ms = now_ms;
    if (!scene->replay && !scene->in_past) {
        scene->model = run;
        scene->first_ms = run->start_ms;
        scene->position_ms = run->now.at_ms;
        scene->partial = false;
        return;
    }
    scene->position_ms = CLAMP(scene->position_ms, scene->first_ms, scene->last_ms);
    player_aim(&playback->player, scene->position_ms, scene->first_ms, run);
    playback->seeking = !player_work(&playback->player, now_ms + SLICE_MS);
    if (!scene->replay)
        restore_commands(playback->player.model, run);
    scene->model = playback->player.model;
    scene->partial = playback->player.partial;
}

static void leave_present(Playback *playback) {
    Scene *scene = &playback->scene;
    if (scene->replay)
        return;
    scene->first_ms = playback->has_history ? scene->run->start_ms : backlog_time_at(playback->backlog, 0);
    scene->in_past = true;
}

void playback_act(Playback *playback, Action action) {
    Scene *scene = &playback->scene;
    bool live = !scene->replay && !scene->in_past;
    if ((action.kind == ACTION_END && !scene->replay) || (action.kind == ACTION_PAUSE && playback->paused_live)) {
        return_to_live(playback);
    } else if (action.kind == ACTION_END) {
        scene->position_ms = scene->last_ms;
    } else if (action.kind == ACTION_PAUSE) {
        leave_present(playback);
        playback->paused_live = live;
        scene->paused = !scene->paused;
    } else if (action.kind == ACTION_SEEK || action.kind == ACTION_STEP) {
        leave_present(playback);
        playback->paused_live = false;
        scene->paused |= action.kind == ACTION_STEP;
        scene->position_ms = CLAMP(action.to_ms, scene->first_ms, scene->last_ms);
    } else if ((action.kind == ACTION_FASTER || action.kind == ACTION_SLOWER) && !live) {
        scene->speed = CLAMP(scene->speed * (action.kind == ACTION_FASTER ? 2 : 0.5), SLOWEST, FASTEST);
    }
    playback->moved_ms = clock_steady_ms();
}

int64_t playback_due_ms(const Playback *playback) {
    const Scene *scene = &playback->scene;
    if (playback->seeking)
        return 0;
    if (scene->paused || !(scene->replay || scene->in_past) || scene->position_ms >= scene->last_ms)
        return NEVER_MS;
    int64_t ahead_ms = playback->player.next ? playback->player.next->at_ms - scene->position_ms : SECOND_MS;
    return playback->moved_ms + CLAMP((int64_t)ceil((double)ahead_ms / scene->speed), FRAME_MS, SECOND_MS);
}
