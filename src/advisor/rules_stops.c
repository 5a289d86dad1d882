// The rule for work that stops again and again, or for long. It raises checkpoint-stall where most of the stops are
// saves, and stalls otherwise.
#include "rule.h"

// This many stops within an hour are a finding. One fewer keeps it raised.
#define STALL_COUNT 3
#define HOUR_S 3600
// Fewer stops are a finding too if they are long, and take this share of the last LONG_STOPS_SPAN_S.
#define LONG_STOP_S 120
#define LONG_STOPS_SHARE 0.2
#define LONG_STOPS_SPAN_S (6 * HOUR_S)
// A raised finding holds down to this part of that share.
#define RAISED_SHARE_FACTOR 0.75

// The stops that a finding is about, the latest first.
typedef struct {
    const Stop *items[STOP_LIMIT];
    int count;
    double span_s; // how far back they were looked for
} PickedStops;

typedef struct {
    int count;
    int causes[EVENT_KIND_COUNT]; // how many stops had each cause
    double median_s, stopped_s;
    double unbilled_s; // the time that no finding has counted as lost yet
    double saving_s;   // for which Orbax blocked the job
    int64_t first_ms, last_ms;
} StopSummary;

static int64_t end_ms_of(const Stop *stop) {
    return stop->from_ms + llround(stop->seconds * 1000.0);
}

// Picks the stops of the last hour, and returns whether they are many.
static bool pick_frequent_stops(const RuleInput *input, PickedStops *picked) {
    const Stops *stops = &input->job->stops;
    picked->count = 0;
    picked->span_s = HOUR_S;
    for (int i = stops->count - 1; i >= 0 && input->model->now.at_ms - end_ms_of(&stops->items[i]) <= HOUR_MS; i--)
        picked->items[picked->count++] = &stops->items[i];
    return picked->count >= (input->raised ? STALL_COUNT - 1 : STALL_COUNT);
}

// Picks the long stops of the last few hours, and returns whether they take much of the job's time.
static bool pick_long_stops(const RuleInput *input, PickedStops *picked) {
    const Stops *stops = &input->job->stops;
    picked->count = 0;
    picked->span_s = fmin(input->job->record.run_s, LONG_STOPS_SPAN_S);
    double stopped_s = 0;
    for (int i = stops->count - 1; i >= 0; i--) {
        const Stop *stop = &stops->items[i];
        double ended_ago_s = summary_age_s(input->model, end_ms_of(stop));
        if (ended_ago_s >= picked->span_s)
            break;
        if (stop->seconds < LONG_STOP_S || stop->early)
            continue;
        picked->items[picked->count++] = stop;
        // Only the part of a stop that lies within the span counts.
        stopped_s += fmin(stop->seconds, picked->span_s - ended_ago_s);
    }
    double least_share = input->raised ? LONG_STOPS_SHARE * RAISED_SHARE_FACTOR : LONG_STOPS_SHARE;
    return picked->count && stopped_s > least_share * picked->span_s;
}

// A stop that Orbax fills half of is a save, whatever the log says.
static EventKind cause_of(const Stop *stop) {
    return stop->checkpoint_s >= stop->seconds / 2 ? EVENT_SAVE : stop->cause;
}

static StopSummary summarise(const PickedStops *picked, int64_t billed_ms) {
    StopSummary stops = {.count = picked->count};
    float lengths_s[STOP_LIMIT];
    for (int i = 0; i < picked->count; i++) {
        const Stop *stop = picked->items[i];
        stops.causes[cause_of(stop)]++;
        lengths_s[i] = stop->seconds;
        stops.stopped_s += stop->seconds;
        if (end_ms_of(stop) > billed_ms)
            stops.unbilled_s += stop->seconds;
        stops.saving_s += stop->checkpoint_s;
        stops.last_ms = MAX(stops.last_ms, stop->from_ms);
        stops.first_ms = stop->from_ms;
    }
    stops.median_s = median_of(lengths_s, picked->count);
    return stops;
}

// What most of the stops are known to be, or EVENT_UNKNOWN.
static EventKind main_cause(const StopSummary *stops) {
    for (EventKind cause = 0; cause < EVENT_KIND_COUNT; cause++)
        if (2 * stops->causes[cause] > stops->count)
            return cause;
    return EVENT_UNKNOWN;
}

// The mean time from one stop to the next, or NaN for a single stop.
static double period_s(const StopSummary *stops) {
    if (stops->count < 2)
        return NAN;
    return (double)(stops->last_ms - stops->first_ms) / 1000 / (stops->count - 1);
}

static void write_summary(const StopSummary *stops, bool is_server, Finding *claim) {
    static const char *const LEADS[EVENT_KIND_COUNT] = {[EVENT_UNKNOWN] = "Work stops",
                                                        [EVENT_SAVE] = "Checkpoints stop the work",
                                                        [EVENT_EVAL] = "Evaluations stop the work",
                                                        [EVENT_COMPILE] = "Compilations stop the work"};
    EventKind cause = main_cause(stops);
    TEXT_FORMAT(claim->summary, "%s for %s", LEADS[cause], units_duration(stops->median_s).text);
    if (stops->count > 1)
        TEXT_APPEND(claim->summary, " about every %s", units_age(period_s(stops)).text);
    if (cause == EVENT_UNKNOWN && !is_server)
        TEXT_APPEND(claim->summary, ": likely %s",
                    stops->median_s >= LONG_STOP_S ? "waiting for another host, or saving" : "saves or compilation");
}

static void write_evidence(const StopSummary *stops, double span_s, Finding *claim) {
    finding_add_value(claim, "stops", stops->count);
    finding_add_value(claim, "length_s", stops->median_s);
    finding_add_value(claim, "period_s", period_s(stops));
    finding_add_value(claim, "lost_s", stops->stopped_s);
    ShortText how_often = stops->count > 1 ? text_short("%d times", stops->count) : text_short("once");
    ShortText span = span_s == HOUR_S ? text_short("hour") : units_duration(span_s);
    TEXT_FORMAT(claim->evidence, "Every core stopped %s in the last %s, for %s in all.", how_often.text, span.text,
                units_duration(stops->stopped_s).text);
    EventKind cause = main_cause(stops);
    if (cause == EVENT_SAVE && stops->saving_s > 0)
        TEXT_APPEND(claim->evidence, " Orbax blocked the job for %s in those stops.",
                    units_duration(stops->saving_s).text);
    else if (cause != EVENT_UNKNOWN)
        TEXT_APPEND(claim->evidence, " Its log says so of %d of them.", stops->causes[cause]);
}

// The signs that rule out the cures for other causes.
static uint64_t signs_of(const StopSummary *stops, const Host *host) {
    EventKind cause = main_cause(stops);
    uint64_t signs = 0;
    if (cause != EVENT_UNKNOWN && cause != EVENT_SAVE)
        signs |= SIGN_NOT_SAVES;
    if (cause == EVENT_EVAL)
        signs |= SIGN_NOT_COMPILES;
    if (stops->median_s >= LONG_STOP_S)
        signs |= SIGN_LONG_STOPS;
    if (!host->signals[SIGNAL_CHECKPOINT_BLOCKED].quality)
        signs |= SIGN_UNMETERED;
    return signs;
}

// Whether stops with this cause are a matter for the finding `id`.
static bool cause_fits(const RuleInput *input, FindingId id, EventKind cause) {
    if (id == FINDING_CHECKPOINT_STALL)
        return cause == EVENT_SAVE;
    bool is_already_reported = cause == EVENT_COMPILE && evidence_has_finding(input, FINDING_RECOMPILING);
    return !is_already_reported;
}

Judgement judge_stops(const RuleInput *input, Finding *claim) {
    const Job *job = &input->job->record.job;
    PickedStops picked;
    if (!pick_frequent_stops(input, &picked) && !pick_long_stops(input, &picked))
        return CLEAR;
    StopSummary stops = summarise(&picked, evidence_billed_ms(input, claim->id));
    EventKind cause = main_cause(&stops);
    if (!cause_fits(input, claim->id, cause))
        return CLEAR;
    if (!value_good(job->figures[JOB_DUTY]))
        return ABSTAIN;
    for (Core core = model_cores(input->job); model_next_core(input->model, input->job, &core);)
        if (value_good(core.device->figures[FIGURE_DUTY])) {
            finding_add_device(claim, core.h, core.d);
            claim->lost_chip_s += stops.unbilled_s * core.host_track->chip_share;
        }
    // A stop is billed once it has ended, since the last one of a run is only the job finishing.
    claim->billed_ms = input->model->now.at_ms;
    claim->since_ms = stops.first_ms;
    claim->confirmed = cause != EVENT_UNKNOWN;
    claim->signs = signs_of(&stops, &input->model->now.hosts[claim->hosts[0]]);
    write_summary(&stops, job->kind == JOB_SERVING, claim);
    write_evidence(&stops, picked.span_s, claim);
    return HOLDS;
}
