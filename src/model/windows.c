// The short memory that the rules read: one value for each 5 s window.
#include "tracking.h"

#include "base/mem.h"

#include <string.h>

// Medians of duty to a quarter point, at a cost that does not depend on sorting thousands of devices.
enum { STEPS_A_POINT = 4, STEPS = 100 * STEPS_A_POINT + 1 };

typedef struct {
    int counts[STEPS], total;
} DutyCounts;

static float take_median(DutyCounts *duties) {
    if (!duties->total)
        return NAN;
    int step = STEPS - 1;
    for (int above = duties->counts[step]; above < (duties->total + 1) / 2; above += duties->counts[step])
        step--;
    memset(duties, 0, sizeof *duties);
    return (float)step / STEPS_A_POINT;
}

static void count_duty(DutyCounts *duties, double duty) {
    if (duty >= REAL_WORK_PCT) {
        duties->counts[(int)(duty * STEPS_A_POINT + 0.5)]++;
        duties->total++;
    }
}

void windows_start_host(HostTrack *track) {
    for (int i = 0; i < RECENT_WINDOWS; i++)
        track->windows[i] = (HostWindow){NAN, NAN, NAN, NAN, NAN};
}

static void note_hbm(const Model *model, DeviceTrack *track, double hbm_pct) {
    const int64_t span_windows = HBM_SPAN_MS / WINDOW_MS;
    float *low = &track->hbm_low_pct[model->window / span_windows % HBM_SPANS];
    if (model->window % span_windows == 0 || isnan(hbm_pct) || hbm_pct < *low)
        *low = (float)hbm_pct;
}

static void close_window(Model *model, bool hole) {
    int slot = model_window_slot(model, 0, RECENT_WINDOWS);
    bool by_host = model->now.scope == SCOPE_FLEET;
    DutyCounts all = {0}, own = {0};
    for (int h = 0; h < model->now.host_count; h++) {
        const Host *host = &model->now.hosts[h];
        HostTrack *track = &model->tracks[h];
        Mean duties = {0}, mxus = {0}, bandwidths = {0};
        for (int d = 0; d < host->device_count; d++) {
            const Device *device = &host->devices[d];
            double duty = hole ? NAN : trusted_duty(device, &track->devices[d]);
            track->devices[d].windows[slot] = (float)duty;
            note_hbm(model, &track->devices[d], hole ? NAN : value_or_nan(device_hbm_pct(device)));
            count_duty(&all, duty);
            if (by_host)
                count_duty(&own, duty);
            if (!(duty >= WORK_PCT))
                continue;
            mean_add(&duties, duty, 1);
            mean_add(&mxus, device->figures[FIGURE_MXU].number, value_good(device->figures[FIGURE_MXU]));
            mean_add(&bandwidths, device->figures[FIGURE_BANDWIDTH].number,
                     value_good(device->figures[FIGURE_BANDWIDTH]));
        }
        track->windows[slot] =
            (HostWindow){take_median(&own), (float)mean_of(duties), (float)mean_of(mxus), (float)mean_of(bandwidths),
                         hole ? NAN : (float)value_or_nan(host->signals[SIGNAL_INPUT_WAIT])};
    }
    float median = take_median(&all);
    model->working_duty[model_window_slot(model, 0, RUN_WINDOWS)] = median;
    for (int h = 0; !by_host && h < model->now.host_count; h++)
        model->tracks[h].windows[slot].peer_duty = median;
}

void windows_elapse(Model *model, int64_t to_ms, bool hole) {
    int64_t window = to_ms / WINDOW_MS;
    model->window_ended = window > model->window;
    for (model->window = MAX(model->window, window - RUN_WINDOWS); model->window < window; model->window++)
        close_window(model, hole);
}
