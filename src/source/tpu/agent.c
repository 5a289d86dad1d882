#include "agent.h"

#include "base/mem.h"
#include "wire.h"

#include <string.h>

#define METHOD "/libtpu.tpunetd.VBARControl/GetHostMetrics"
#define USUAL_PACE_MS (5 * SECOND_MS)
#define SLOW_PACE_MS MINUTE_MS
#define RESET_HOLD_MS (10 * SECOND_MS)
#define FRESH_MS (10 * SECOND_MS)
// So that the pace holds at the agent's end too, whatever each call's delay on the way.
#define MARGIN_MS 40
#define JUST_NOW_MS 1000
#define SHARED_RETRY_MS 50

void agent_init(Agent *agent, const Polling *polling, const Address *address) {
    char url[HOST_NAME_SIZE + 16];
    address_url(address, url, sizeof url);
    *agent = (Agent){.polling = polling, .link = http_link(polling->http, url, false), .address = *address};
    agent->source.kind = SOURCE_AGENT;
    address_spell(address, agent->source.address, sizeof agent->source.address);
}

void agent_job_changed(Agent *agent, int64_t steady_ms) {
    if (steady_ms <= agent->job_changed_ms)
        return;
    agent->job_changed_ms = steady_ms;
    agent->synced = false;
    if (steady_ms >= agent->known.call_ms) {
        readings_clear(&agent->readings);
        series_clear(&agent->series);
    }
}

static void take_list(Agent *agent, Figure figure, const char *name) {
    const Series *series = series_find(&agent->series, name);
    ReadingList *list = &agent->readings.figures[figure];
    list->read_ms = series->read_ms;
    for (int i = 0; i < series->family->point_count; i++)
        readings_add(list, i, series->family->points[i].value);
}

// Takes in the last call's outcome, whichever instance made it.
static void adopt(Agent *agent, const LedgerEntry *entry, const Buf *reply) {
    agent->known = *entry;
    agent_job_changed(agent, entry->job_changed_ms);
    if (entry->answer_ms <= agent->taken_ms)
        return;
    agent->taken_ms = entry->answer_ms;
    agent->source.health = (Health)entry->health;
    TEXT_SET(agent->source.error, entry->error);
    if (entry->health != HEALTH_OK)
        return;
    int64_t read_ms = agent->polling->tick_ms - (clock_steady_ms() - entry->answer_ms) / SECOND_MS * SECOND_MS;
    agent->source.answered_ms = read_ms;
    readings_clear(&agent->readings);
    if (entry->answer_ms <= agent->job_changed_ms)
        return;
    const char *fault = wire_read_agent(reply, read_ms, &agent->series);
    if (fault)
        return;
    take_list(agent, FIGURE_MXU, AGENT_MXU);
    take_list(agent, FIGURE_BANDWIDTH, AGENT_BANDWIDTH);
}

static void on_reply(void *context, Reply *reply) {
    Agent *agent = context;
    SeriesList trial = {0};
    if (grpc_succeeded(reply))
        wire_reject(reply, wire_read_agent(&reply->body, 0, &trial));
    series_clear(&trial);
    Ledger ledger;
    LedgerState state = ledger_open(&ledger, &agent->address);
    LedgerEntry *entry = &ledger.entry;
    if (state != LEDGER_OPEN || !entry->call_ms)
        *entry = agent->known;
    entry->answer_ms = clock_steady_ms();
    entry->answer_wall_ms = clock_wall_ms();
    entry->health = (int)reply->health;
    TEXT_SET(entry->error, reply->health == HEALTH_OK ? "" : reply->error);
    buf_truncate(&ledger.reply, 0);
    // A reply to a call that a job's start or end overtook is not kept.
    if (reply->health == HEALTH_OK && agent->job_changed_ms < entry->call_ms)
        buf_add(&ledger.reply, reply->body.data, reply->body.length);
    if (state == LEDGER_OPEN)
        ledger_save(&ledger);
    adopt(agent, entry, &ledger.reply);
    ledger_close(&ledger);
    agent->settled = true;
}

static bool runtime_answers(const Runtime *runtime) {
    return runtime && runtime->source.health == HEALTH_OK;
}

// A call goes with a poll of the runtime. Each is a little later than the last, so now and then one poll has none.
static int64_t with_runtime(const Agent *agent, const Runtime *runtime, int64_t due_ms) {
    if (!runtime_answers(runtime) || runtime->remote || (!runtime->windows_in_step && !runtime->thrifty) ||
        agent->polling->options->mxu_interval_ms)
        return due_ms;
    int64_t to_steady_ms = agent->polling->ticked_ms - agent->polling->tick_ms;
    bool with_last = due_ms <= runtime->source.answered_ms + to_steady_ms + WITH_TICK_MS;
    return with_last ? due_ms : MAX(due_ms, runtime->poll_ms + to_steady_ms);
}

static int64_t due_ms(const Agent *agent, const Runtime *runtime, bool watched) {
    const LedgerEntry *known = &agent->known;
    int64_t pace_ms =
        agent->polling->options->mxu_interval_ms ? agent->polling->options->mxu_interval_ms : USUAL_PACE_MS;
    if (!runtime_answers(runtime) || !watched || (known->answer_ms && known->health != HEALTH_OK))
        pace_ms = MAX(pace_ms, SLOW_PACE_MS);
    // A call that has been answered had arrived by then.
    bool prompt = known->answer_ms >= known->call_ms && known->answer_ms - known->call_ms < MARGIN_MS;
    int64_t last_ms =
        prompt ? known->answer_ms + 1 : MAX(known->call_ms, known->answer_ms - HTTP_DEADLINE_MS / 10) + MARGIN_MS;
    return MAX(known->call_ms ? with_runtime(agent, runtime, last_ms + pace_ms) : 0,
               agent->job_changed_ms ? agent->job_changed_ms + RESET_HOLD_MS + MARGIN_MS : 0);
}

// A job that came or went between two short runs is a change that neither run saw by itself.
static void share_presence(Agent *agent, const Runtime *runtime, LedgerEntry *entry) {
    if (runtime && (runtime->source.health == HEALTH_OK || runtime->source.health == HEALTH_REFUSED)) {
        int64_t key = ledger_key(runtime->source.address);
        if (entry->runtime_key == key && entry->job_present != runtime->present && !runtime->started_ms &&
            !agent->job_changed_ms && clock_steady_ms() - entry->call_ms < 2 * SLOW_PACE_MS)
            agent_job_changed(agent, clock_steady_ms());
        entry->runtime_key = key;
        entry->job_present = runtime->present;
    }
    entry->job_changed_ms = MAX(entry->job_changed_ms, agent->job_changed_ms);
}

// Reads what other instances have done, and claims the call if it is still due and `may_call`.
static void consult(Agent *agent, const Runtime *runtime, bool watched, bool may_call) {
    Ledger ledger;
    LedgerState state = ledger_open(&ledger, &agent->address);
    int64_t now_ms = clock_steady_ms();
    bool call = false;
    agent->retry_ms = state == LEDGER_BUSY ? now_ms + SHARED_RETRY_MS : 0;
    if (state == LEDGER_OPEN) {
        LedgerEntry *entry = &ledger.entry;
        // The file may have been cleared away, and what this instance knows still counts.
        if (entry->call_ms < agent->known.call_ms)
            *entry = agent->known;
        share_presence(agent, runtime, entry);
        adopt(agent, entry, &ledger.reply);
        call = may_call && now_ms >= due_ms(agent, runtime, watched);
        if (call)
            agent->known.call_ms = entry->call_ms = now_ms;
        else if (entry->call_ms > entry->answer_ms && now_ms - entry->call_ms < HTTP_DEADLINE_MS)
            agent->retry_ms = now_ms + SHARED_RETRY_MS;
        state = ledger_save(&ledger) ? LEDGER_OPEN : LEDGER_UNUSABLE;
    }
    ledger_close(&ledger);
    agent->synced = !agent->retry_ms;
    agent->unusable = state == LEDGER_UNUSABLE;
    // Whoever holds the lock may have been stopped.
    agent->waits = state == LEDGER_BUSY ? agent->waits + 1 : 0;
    if (agent->unusable || agent->waits > HTTP_DEADLINE_MS / SHARED_RETRY_MS) {
        agent->retry_ms = now_ms + USUAL_PACE_MS;
        agent->settled = true;
    } else if (call) {
        wire_call(agent->link, METHOD, NULL, false, !watched, on_reply, agent);
    }
}

bool agent_imminent(const Agent *agent) {
    int64_t ticked_ms = agent->polling->ticked_ms;
    bool due =
        agent->next_ms >= ticked_ms && agent->next_ms <= ticked_ms + WITH_TICK_MS && agent->known.call_ms < ticked_ms;
    return clock_steady_ms() < ticked_ms + 2 * WITH_TICK_MS && (http_busy(agent->link) || due);
}

int64_t agent_step(Agent *agent, Runtime *runtime, bool watched) {
    // A poll that is under way may yet confirm the job.
    bool polled = runtime && (!runtime->round_done ||
                              (runtime->holder_watched && runtime_answers(runtime) && http_busy(runtime->link)));
    if (http_busy(agent->link) || polled)
        return NEVER_MS;
    int64_t now_ms = clock_steady_ms();
    if (now_ms < agent->retry_ms)
        return agent->retry_ms;
    // The runtime must have answered just now, and its uptime must show that the job is not a new one.
    bool due = now_ms >= due_ms(agent, runtime, watched);
    bool confirmed = !runtime_answers(runtime) || now_ms - runtime->confirmed_ms < JUST_NOW_MS;
    if (!agent->synced || (due && confirmed))
        consult(agent, runtime, watched, confirmed);
    if (http_busy(agent->link) || agent->retry_ms)
        return agent->retry_ms ? agent->retry_ms : NEVER_MS;
    int64_t next_ms = due_ms(agent, runtime, watched);
    agent->next_ms = next_ms;
    bool soon = next_ms <= agent->polling->ticked_ms + WITH_TICK_MS;
    if (now_ms < next_ms && (confirmed || !soon)) {
        agent->settled = true;
        return next_ms;
    }
    if (confirmed)
        return now_ms;
    // One try for each window: a runtime that will not tell its uptime must not be hammered.
    if (now_ms - agent->asked_ms >= WINDOW_MS / 2) {
        agent->settled |= agent->asked_ms != 0;
        agent->asked_ms = now_ms;
        runtime_confirm(runtime, watched || !agent->settled);
    }
    return NEVER_MS;
}

int64_t agent_stale_at(const Agent *agent) {
    const ReadingList *list = &agent->readings.figures[FIGURE_MXU];
    return list->count && !list->stale ? list->read_ms + FRESH_MS + 1 : NEVER_MS;
}

void agent_age(Agent *agent, char *note, size_t size) {
    int64_t age_ms = agent->polling->tick_ms - agent->readings.figures[FIGURE_MXU].read_ms;
    bool failing = agent->source.health != HEALTH_OK;
    if (age_ms > MAX(STALE_KEPT_MS, agent->polling->options->mxu_interval_ms + FRESH_MS))
        readings_clear(&agent->readings);
    agent->readings.figures[FIGURE_MXU].stale = agent->readings.figures[FIGURE_BANDWIDTH].stale =
        failing || age_ms > FRESH_MS;
    if (agent->unusable)
        text_copy(note, size, "no private folder in which to share the agent's pace");
    else if (agent->job_changed_ms >= agent->known.call_ms && agent->job_changed_ms)
        text_copy(note, size, "the agent is left alone after a job starts or ends");
    else if (agent->source.health == HEALTH_WAITING)
        text_copy(note, size, "waiting for the agent");
    else if (agent->source.health == HEALTH_REFUSED)
        text_copy(note, size, "no agent on this host");
    else if (failing)
        text_format(note, size, "agent: %s", agent->source.error);
    else
        text_copy(note, size,
                  agent->readings.figures[FIGURE_MXU].count ? "the agent is asked seldom, for safety"
                                                            : "the agent gives no figure");
}

void agent_free(Agent *agent) {
    readings_free(&agent->readings);
    series_clear(&agent->series);
}
