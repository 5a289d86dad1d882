// Keeps the recent past that the rules read: for each device and each job, one value for each 5 s window.
#include "tracking.h"

#include "base/mem.h"

// The median duty cycle is found by counting devices in steps of a quarter point, which spares sorting thousands.
enum { STEPS_A_POINT = 4, STEPS = 100 * STEPS_A_POINT + 1 };

typedef struct {
    int counts[STEPS], total;
} DutyCounts;

static float median_duty(const DutyCounts *duties) {
    if (!duties->total)
        return NAN;
    int half = (duties->total + 1) / 2;
    int step = STEPS - 1;
    int at_or_above = duties->counts[step];
    while (at_or_above < half) {
        step--;
        at_or_above += duties->counts[step];
    }
    return (float)step / STEPS_A_POINT;
}

// Only devices that do real work count towards the median.
static void count_duty(DutyCounts *duties, double duty) {
    if (duty >= REAL_WORK_PCT) {
        duties->counts[(int)(duty * STEPS_A_POINT + 0.5)]++;
        duties->total++;
    }
}

void windows_start_job(JobTrack *job) {
    for (int i = 0; i < RECENT_WINDOWS; i++)
        job->windows[i] = (JobWindow){NAN, NAN, NAN, NAN, NAN};
}

void windows_clear_device(DeviceTrack *track) {
    for (int i = 0; i < RECENT_WINDOWS; i++)
        track->windows[i] = NAN;
}

// Keeps the lowest HBM use of each span. One missing reading makes the whole span's NaN.
static void note_hbm(const Model *model, DeviceTrack *track, double hbm_pct) {
    const int64_t span_windows = HBM_SPAN_MS / WINDOW_MS;
    float *low = &track->hbm_low_pct[model->window / span_windows % HBM_SPANS];
    bool starts_span = model->window % span_windows == 0;
    if (starts_span || isnan(hbm_pct) || hbm_pct < *low)
        *low = (float)hbm_pct;
}

static JobWindow measure_job_window(const Model *model, const JobTrack *job, int slot) {
    DutyCounts counts = {0};
    Mean duties = {0}, mxus = {0}, bandwidths = {0}, input_waits = {0};
    for (Core core = model_cores(job); model_next_core(model, job, &core);) {
        double duty = core.track->windows[slot];
        if (isnan(duty))
            continue;
        if (host_loader_is_of(core.host, core.device->job))
            mean_add_good(&input_waits, core.host->signals[SIGNAL_INPUT_WAIT]);
        count_duty(&counts, duty);
        if (duty < WORK_PCT)
            continue;
        mean_add(&duties, duty, 1);
        mean_add_good(&mxus, core.device->figures[FIGURE_MXU]);
        mean_add_good(&bandwidths, core.device->figures[FIGURE_BANDWIDTH]);
    }
    return (JobWindow){.duty = (float)mean_of(duties),
                       .mxu = (float)mean_of(mxus),
                       .bandwidth = (float)mean_of(bandwidths),
                       .input_wait_pct = (float)mean_of(input_waits),
                       .median_duty = median_duty(&counts)};
}

static float median_duty_back(const Model *model, const JobTrack *job, int back) {
    return job->windows[model_window_slot(model, back, RECENT_WINDOWS)].median_duty;
}

// A window in which a burst of work starts or ends is only partly filled. So a window counts towards the job's usual
// duty cycle only once there has been work on both sides of it.
static void note_usual_duty(const Model *model, JobTrack *job) {
    float after = median_duty_back(model, job, 0);
    float middle = median_duty_back(model, job, 1);
    float before = median_duty_back(model, job, 2);
    if (!isnan(before) && !isnan(middle) && !isnan(after))
        level_add(&job->duty, DUTY_BLOCK, middle);
}

static void close_job_window(const Model *model, JobTrack *job, int slot) {
    job->windows[slot] = measure_job_window(model, job, slot);
    note_usual_duty(model, job);
    progress_close_window(model, job);
}

static void close_window(Model *model, bool hole) {
    int slot = model_window_slot(model, 0, RECENT_WINDOWS);
    for (Core core = model_cores(NULL); model_next_core(model, NULL, &core);) {
        core.track->windows[slot] = (float)(hole ? NAN : trusted_duty(core.device, core.track));
        note_hbm(model, core.track, hole ? NAN : value_or_nan(device_hbm_pct(core.device)));
    }
    for (int i = 0; i < model->job_count; i++)
        close_job_window(model, &model->jobs[i], slot);
}

void windows_elapse(Model *model, int64_t to_ms, bool hole) {
    int64_t window = to_ms / WINDOW_MS;
    model->window_ended = window > model->window;
    // The spans of HBM reach furthest back, so after a long hole no older window needs closing.
    int64_t oldest_kept = window - HBM_SPANS * HBM_SPAN_MS / WINDOW_MS;
    model->window = MAX(model->window, oldest_kept);
    for (; model->window < window; model->window++)
        close_window(model, hole);
}
