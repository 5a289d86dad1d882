#include "handover.h"

#include "rest.h"
#include "source/remote_messages.h"

// A demo that is sped up is drawn at most this often.
#define SHORTEST_FRAME_MS 100
// A plain dashboard whose figures stand still is drawn once a window, when its graphs move. The half second allows for
// a sample that comes a little early.
#define LONGEST_STILL_FRAME_MS (WINDOW_MS - SECOND_MS / 2)

void handover_note_changes(Handover *handover, const Model *model) {
    if (model->states_changed || model->figures_changed)
        handover->model_changed = true;
}

void handover_add_sample(Handover *handover, const Sample *sample, uint32_t slice_key) {
    if (!handover->plan->streams_samples)
        return;
    bool is_first = !handover->encoder.first_ms;
    if (is_first) {
        buf_text(&handover->text, CODEC_HEADER);
        // Nobody seeks in a stream, so it starts with the long stretches of a recording that is already old.
        handover->encoder.first_ms = sample->at_ms - DAY_MS;
    }
    if (is_first || slice_key != handover->slice_key)
        message_write_slice(&handover->text, slice_key);
    handover->slice_key = slice_key;
    codec_encode(&handover->encoder, sample, false, &handover->text);
}

// A stream that has lost a line cannot be read on, so it ends, and its reader connects again.
static void send_samples(Handover *handover) {
    if (!shared_print(handover->shared, &handover->text))
        shared_stop(handover->shared);
    buf_truncate(&handover->text, 0);
}

static bool is_worth_a_frame(const Handover *handover, Wants wants) {
    int64_t shown_for_ms = clock_steady_ms() - handover->published_ms;
    if (rest_is_plain_dashboard(handover->plan, wants))
        return handover->model_changed || shown_for_ms >= LONGEST_STILL_FRAME_MS;
    return plan_speed(handover->plan) <= 1 || shown_for_ms >= SHORTEST_FRAME_MS;
}

static void publish_model(Handover *handover, const Model *model) {
    shared_publish(handover->shared, model);
    handover->published_ms = clock_steady_ms();
    handover->model_changed = false;
}

static void print_snapshot(Handover *handover, const Model *model) {
    buf_truncate(&handover->text, 0);
    snapshot_write(handover->plan->format, model, handover->snapshots == 0, &handover->text);
    bool was_dropping = handover->dropping;
    handover->dropping = !shared_print(handover->shared, &handover->text);
    if (handover->dropping && !was_dropping)
        shared_notify(handover->shared, "the reader has fallen behind, so snapshots were left out");
}

void handover_offer(Handover *handover, const Model *model, int64_t at_ms, int64_t tick_ms, Wants wants) {
    if (handover->plan->streams_samples)
        send_samples(handover);
    if (at_ms < handover->due_ms)
        return;
    const Plan *plan = handover->plan;
    // Half a tick is taken off, so that rounding cannot put the next snapshot a whole tick late.
    handover->due_ms = at_ms + plan_interval_ms(plan) - tick_ms / 2;
    if (plan->publishes_models && is_worth_a_frame(handover, wants))
        publish_model(handover, model);
    if (plan->format != FORMAT_NONE)
        print_snapshot(handover, model);
    if (!handover->dropping)
        handover->snapshots++;
}

void handover_free(Handover *handover) {
    buf_free(&handover->text);
    sample_free(&handover->encoder.before);
}
