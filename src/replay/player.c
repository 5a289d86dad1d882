#include "replay/player.h"

#include "advisor/advisor.h"
#include "base/mem.h"

// A model that does not start at the beginning starts this long before its target, which is as far back as any rule
// looks. A pod gets less, since its samples cost more.
#define WARM_UP_MS (65 * MINUTE_MS)
#define LEAST_WARM_UP_MS (3 * MINUTE_MS)
// A keyframe is worth restoring only if it saves reading more than this.
#define LEAST_KEYFRAME_GAIN_MS MINUTE_MS

void player_init(Player *player, Reader *reader, Keyframes *keyframes, const Settings *settings) {
    *player = (Player){.reader = reader, .keyframes = keyframes, .model = model_new(settings)};
}

static void read_from(Player *player, int64_t at_ms) {
    reader_seek(player->reader, at_ms);
    player->next = reader_next(player->reader);
}

static void start_afresh(Player *player, int64_t at_ms, int64_t run_start_ms) {
    Model *fresh = model_new(&player->model->settings);
    model_free(player->model);
    player->model = fresh;
    read_from(player, at_ms);
    player->partial = player->next && player->next->at_ms > run_start_ms;
}

static int64_t warm_up_ms_of(const Model *run) {
    int64_t share_ms = WARM_UP_MS / MAX(run->now.host_count / 2, 1);
    return MAX(share_ms, LEAST_WARM_UP_MS);
}

// Restores the latest keyframe between `after_ms` and the target, and returns whether there is one.
static bool start_from_keyframe(Player *player, int64_t after_ms) {
    if (!keyframes_restore(player->keyframes, after_ms, player->target_ms, player->model))
        return false;
    player->partial = false;
    read_from(player, player->model->now.at_ms);
    return true;
}

void player_aim(Player *player, int64_t target_ms, int64_t first_ms, const Model *run) {
    player->target_ms = target_ms;
    int64_t shown_ms = player->model->now.at_ms;
    int64_t run_start_ms = run->start_ms ? run->start_ms : first_ms;
    int64_t warm_up_ms = warm_up_ms_of(run);
    bool can_read_on = shown_ms >= first_ms && shown_ms <= target_ms;

    // If all before the target has been read once, there are keyframes, and the totals can be exact.
    bool can_be_exact = target_ms <= run->now.at_ms + warm_up_ms;
    if (can_be_exact) {
        bool stays_exact = can_read_on && !player->partial;
        int64_t useful_after_ms = stays_exact ? shown_ms + LEAST_KEYFRAME_GAIN_MS : first_ms - 1;
        if (start_from_keyframe(player, useful_after_ms) || stays_exact)
            return;
        bool start_is_readable = run_start_ms >= first_ms;
        if (start_is_readable) {
            start_afresh(player, first_ms, run_start_ms);
            return;
        }
    }

    // Otherwise the model is partial, and needs only the warm-up before the target.
    bool is_far_ahead = target_ms - shown_ms > 2 * warm_up_ms;
    if (!can_read_on || is_far_ahead)
        start_afresh(player, target_ms - warm_up_ms, run_start_ms);
}

bool player_work(Player *player, int64_t until_steady_ms) {
    // The file may have grown since its end was reached.
    if (!player->next)
        player->next = reader_next(player->reader);
    while (player->next) {
        // An empty model takes one sample in any case, so that there is something to show.
        bool has_sample = player->model->start_ms != 0;
        if (has_sample && player->next->at_ms > player->target_ms)
            return true;
        if (has_sample && clock_steady_ms() > until_steady_ms)
            return false;
        if (player->next->at_ms > player->model->now.at_ms)
            advisor_add(player->model, player->next);
        player->next = reader_next(player->reader);
    }
    return true;
}

void player_free(Player *player) {
    reader_close(player->reader);
    model_free(player->model);
}
