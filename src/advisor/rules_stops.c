// Where did the night go? Work that stops again and again, or for long.
#include "rule.h"

#define STALL_COUNT 3
#define LONG_STOP_S 120
#define LONG_STOPS_SHARE 0.2
#define LONG_STOPS_SPAN_S (6 * 3600)

// Some of a job's stops.
typedef struct {
    float lengths[STOP_LIMIT];
    int count, causes[EVENT_KIND_COUNT];
    double stopped_s, unbilled_s, saving_s;
    int64_t first_ms, last_ms;
} StopSummary;

static int64_t end_ms_of(Stop stop) {
    return stop.from_ms + llround(stop.seconds * 1000.0);
}

static bool is_long(Stop stop) {
    return stop.seconds >= LONG_STOP_S && !stop.early;
}

// Those of the last hour if they are many. Else the long ones if they take much of the job's time.
static int pick(const RuleInput *input, const Stop **picked, double *span_s) {
    const Stops *stops = &input->job->stops;
    int64_t now_ms = input->model->now.at_ms;
    int count = 0;
    *span_s = 3600;
    for (int i = stops->count - 1; i >= 0 && now_ms - end_ms_of(stops->items[i]) <= HOUR_MS; i--)
        picked[count++] = &stops->items[i];
    if (count >= STALL_COUNT - (input->raised != NULL))
        return count;
    double long_s = 0;
    count = 0;
    *span_s = fmin(input->job->record.run_s, LONG_STOPS_SPAN_S);
    for (int i = stops->count - 1; i >= 0 && summary_age_s(input->model, end_ms_of(stops->items[i])) < *span_s; i--)
        if (is_long(stops->items[i])) {
            picked[count++] = &stops->items[i];
            long_s += fmin(stops->items[i].seconds, *span_s - summary_age_s(input->model, end_ms_of(stops->items[i])));
        }
    return long_s > LONG_STOPS_SHARE * (input->raised ? 0.75 : 1) * *span_s ? count : 0;
}

static void add_stop(Stop stop, int64_t billed_ms, StopSummary *all) {
    EventKind cause = stop.checkpoint_s >= stop.seconds / 2 ? EVENT_SAVE : stop.cause;
    all->causes[cause]++;
    all->lengths[all->count++] = stop.seconds;
    all->stopped_s += stop.seconds;
    all->unbilled_s += end_ms_of(stop) > billed_ms ? stop.seconds : 0;
    all->saving_s += stop.checkpoint_s;
    all->last_ms = MAX(all->last_ms, stop.from_ms);
    all->first_ms = stop.from_ms;
}

// What most of the stops are known to be, or EVENT_UNKNOWN.
static EventKind main_cause(const StopSummary *all) {
    for (EventKind cause = 0; cause < EVENT_KIND_COUNT; cause++)
        if (2 * all->causes[cause] > all->count)
            return cause;
    return EVENT_UNKNOWN;
}

static void describe_stops(const StopSummary *all, bool serves, double length_s, double span_s, Finding *claim) {
    static const char *const LEADS[EVENT_KIND_COUNT] = {[EVENT_UNKNOWN] = "Work stops",
                                                        [EVENT_SAVE] = "Checkpoints stop the work",
                                                        [EVENT_EVAL] = "Evaluations stop the work",
                                                        [EVENT_COMPILE] = "Compilations stop the work"};
    EventKind cause = main_cause(all);
    double period_s = all->count > 1 ? (double)(all->last_ms - all->first_ms) / 1000 / (all->count - 1) : NAN;
    finding_add_value(claim, "stops", all->count);
    finding_add_value(claim, "length_s", length_s);
    finding_add_value(claim, "period_s", period_s);
    finding_add_value(claim, "lost_s", all->stopped_s);
    TEXT_FORMAT(claim->summary, "%s for %s", LEADS[cause], units_duration(length_s).text);
    if (all->count > 1)
        TEXT_APPEND(claim->summary, " about every %s", units_age(period_s).text);
    claim->signs = (cause && cause != EVENT_SAVE ? SIGN_NOT_SAVES : 0) | (cause == EVENT_EVAL ? SIGN_NOT_COMPILES : 0) |
                   (length_s >= LONG_STOP_S ? SIGN_LONG_STOPS : 0);
    if (!cause && !serves)
        TEXT_APPEND(claim->summary, ": likely %s",
                    length_s >= LONG_STOP_S ? "waiting for another host, or saving" : "saves or compilation");
    TEXT_FORMAT(claim->evidence, "Every core stopped %s in the last %s, for %s in all.",
                all->count > 1 ? text_short("%d times", all->count).text : "once",
                span_s == 3600 ? "hour" : units_duration(span_s).text, units_duration(all->stopped_s).text);
    if (cause == EVENT_SAVE && all->saving_s > 0)
        TEXT_APPEND(claim->evidence, " Orbax blocked the job for %s in those stops.",
                    units_duration(all->saving_s).text);
    else if (cause)
        TEXT_APPEND(claim->evidence, " Its log says so of %d of them.", all->causes[cause]);
}

Judgement judge_stops(const RuleInput *input, Finding *claim) {
    const Stop *picked[STOP_LIMIT];
    double span_s;
    int count = pick(input, picked, &span_s);
    if (!count)
        return CLEAR;
    StopSummary all = {0};
    for (int i = 0; i < count; i++)
        add_stop(*picked[i], input->raised ? input->raised->billed_ms : input->job->active_findings.held_ms[claim->id],
                 &all);
    EventKind cause = main_cause(&all);
    if (claim->id == FINDING_CHECKPOINT_STALL
            ? cause != EVENT_SAVE
            : cause == EVENT_COMPILE && active_findings_find(&input->job->active_findings, FINDING_RECOMPILING))
        return CLEAR;
    if (!value_good(input->job->record.job.figures[JOB_DUTY]))
        return ABSTAIN;
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY])) {
            finding_add_device(claim, core.h, core.d);
            claim->lost_chip_s += all.unbilled_s * core.host_track->chip_share;
        }
    // A stop is billed once it has ended, since the last one of a run is only the job finishing.
    claim->billed_ms = input->model->now.at_ms;
    claim->since_ms = all.first_ms;
    claim->confirmed = cause != EVENT_UNKNOWN;
    describe_stops(&all, input->job->record.job.kind == JOB_SERVING, median_of(all.lengths, count), span_s, claim);
    if (!input->model->now.hosts[claim->hosts[0]].signals[SIGNAL_CHECKPOINT_BLOCKED].quality)
        claim->signs |= SIGN_UNMETERED;
    return HOLDS;
}
