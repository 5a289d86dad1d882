#include "agent.h"

#include "base/mem.h"
#include "wire.h"

#include <string.h>

#define METHOD "/libtpu.tpunetd.VBARControl/GetHostMetrics"
#define USUAL_PACE_MS (5 * SECOND_MS)
#define SLOW_PACE_MS MINUTE_MS
#define RESET_HOLD_MS (10 * SECOND_MS)
#define FRESH_MS (10 * SECOND_MS)
// This is added so that the pace holds at the agent's end too, whatever each call's delay on the way.
#define MARGIN_MS 40
#define JUST_NOW_MS 1000
#define LEDGER_RETRY_MS 50
#define LOCK_WAIT_LIMIT (HTTP_DEADLINE_MS / LEDGER_RETRY_MS)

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

// Makes readings of one of the last reply's series.
static void take_figure(Agent *agent, Figure figure, const char *name) {
    const Series *series = series_find(&agent->series, name);
    ReadingList *list = &agent->readings.figures[figure];
    list->read_ms = series->read_ms;
    for (int i = 0; i < series->family->point_count; i++)
        readings_add(list, i, series->family->points[i].value);
}

// Takes in the outcome of the last call, whichever tputop made it.
static void take_entry(Agent *agent, const LedgerEntry *entry, const Buf *reply) {
    agent->known = *entry;
    agent_job_changed(agent, entry->job_changed_ms);
    if (entry->answer_ms <= agent->taken_ms)
        return;
    agent->taken_ms = entry->answer_ms;
    agent->source.health = (Health)entry->health;
    TEXT_SET(agent->source.error, entry->error);
    if (entry->health != HEALTH_OK)
        return;
    int64_t age_in_whole_s = (clock_steady_ms() - entry->answer_ms) / SECOND_MS;
    int64_t read_ms = agent->polling->tick_ms - age_in_whole_s * SECOND_MS;
    agent->source.answered_ms = read_ms;
    readings_clear(&agent->readings);
    if (entry->answer_ms <= agent->job_changed_ms)
        return;
    const char *fault = wire_read_agent(reply, read_ms, &agent->series);
    if (fault)
        return;
    take_figure(agent, FIGURE_MXU, AGENT_MXU);
    take_figure(agent, FIGURE_BANDWIDTH, AGENT_BANDWIDTH);
}

// Marks a reply that cannot be read as failed, so that it is not shared as a good one.
static void check_reply(Reply *reply) {
    if (!grpc_succeeded(reply))
        return;
    SeriesList trial = {0};
    wire_reject(reply, wire_read_agent(&reply->body, 0, &trial));
    series_clear(&trial);
}

static void on_reply(void *context, Reply *reply) {
    Agent *agent = context;
    check_reply(reply);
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
    // The reply is not kept if a job has started or ended since the call began.
    if (reply->health == HEALTH_OK && agent->job_changed_ms < entry->call_ms)
        buf_add(&ledger.reply, reply->body.data, reply->body.length);
    if (state == LEDGER_OPEN)
        ledger_save(&ledger);
    take_entry(agent, entry, &ledger.reply);
    ledger_close(&ledger);
    agent->settled = true;
}

static bool runtime_answers(const Runtime *runtime) {
    return runtime && runtime->source.health == HEALTH_OK;
}

// Whether it is a runtime of this host that is polled once a window.
static bool is_polled_each_window(const Runtime *runtime) {
    if (!runtime_answers(runtime) || runtime->remote)
        return false;
    return runtime->windows_in_step || runtime->one_of_many;
}

// Moves a call to the runtime's next poll, unless it is due with the last one. Each call is a little later than the one
// before, so now and then a poll has none.
static int64_t align_with_runtime(const Agent *agent, const Runtime *runtime, int64_t due_ms) {
    if (agent->polling->options->mxu_interval_ms || !is_polled_each_window(runtime))
        return due_ms;
    int64_t to_steady_ms = agent->polling->ticked_ms - agent->polling->tick_ms;
    bool goes_with_last_poll = due_ms <= runtime->source.answered_ms + to_steady_ms + WITH_TICK_MS;
    return goes_with_last_poll ? due_ms : MAX(due_ms, runtime->poll_ms + to_steady_ms);
}

// The least time between two calls.
static int64_t pace_ms(const Agent *agent, const Runtime *runtime, bool watched) {
    int64_t chosen_ms = agent->polling->options->mxu_interval_ms;
    int64_t usual_ms = chosen_ms ? chosen_ms : USUAL_PACE_MS;
    bool last_call_failed = agent->known.answer_ms && agent->known.health != HEALTH_OK;
    if (!runtime_answers(runtime) || !watched || last_call_failed)
        return MAX(usual_ms, SLOW_PACE_MS);
    return usual_ms;
}

// The time by which the last call is taken to have reached the agent.
static int64_t last_arrival_ms(const LedgerEntry *known) {
    bool was_answered_at_once = known->answer_ms >= known->call_ms && known->answer_ms - known->call_ms < MARGIN_MS;
    if (was_answered_at_once)
        return known->answer_ms + 1;
    return MAX(known->call_ms, known->answer_ms - HTTP_DEADLINE_MS / 10) + MARGIN_MS;
}

// The earliest time for the next call, on the steady clock.
static int64_t next_call_ms(const Agent *agent, const Runtime *runtime, bool watched) {
    int64_t due_ms = 0;
    if (agent->known.call_ms)
        due_ms = align_with_runtime(agent, runtime, last_arrival_ms(&agent->known) + pace_ms(agent, runtime, watched));
    if (agent->job_changed_ms)
        due_ms = MAX(due_ms, agent->job_changed_ms + RESET_HOLD_MS + MARGIN_MS);
    return due_ms;
}

// A job that came or went between two short runs of tputop is a change that neither run saw by itself.
static bool job_changed_unseen(const Agent *agent, const Runtime *runtime, const LedgerEntry *entry) {
    bool change_is_dated = runtime->started_ms || agent->job_changed_ms;
    if (change_is_dated || entry->job_present == runtime->present)
        return false;
    return clock_steady_ms() - entry->call_ms < 2 * SLOW_PACE_MS;
}

// Compares what the ledger says of the job with what this run has seen, and brings the ledger up to date.
static void share_job_state(Agent *agent, const Runtime *runtime, LedgerEntry *entry) {
    bool presence_is_known =
        runtime && (runtime->source.health == HEALTH_OK || runtime->source.health == HEALTH_REFUSED);
    if (presence_is_known) {
        int64_t key = ledger_key(runtime->source.address);
        if (entry->runtime_key == key && job_changed_unseen(agent, runtime, entry))
            agent_job_changed(agent, clock_steady_ms());
        entry->runtime_key = key;
        entry->job_present = runtime->present;
    }
    entry->job_changed_ms = MAX(entry->job_changed_ms, agent->job_changed_ms);
}

static void take_ledger(Agent *agent, const Runtime *runtime, Ledger *ledger) {
    // The file may have been cleared away, and what this run knows still counts.
    if (ledger->entry.call_ms < agent->known.call_ms)
        ledger->entry = agent->known;
    share_job_state(agent, runtime, &ledger->entry);
    take_entry(agent, &ledger->entry, &ledger->reply);
}

static bool call_is_under_way(const LedgerEntry *entry, int64_t now_ms) {
    return entry->call_ms > entry->answer_ms && now_ms - entry->call_ms < HTTP_DEADLINE_MS;
}

// Reads what other tputops have done. With `may_call`, it then claims the call and makes it, if it is still due.
static void sync_and_call(Agent *agent, const Runtime *runtime, bool watched, bool may_call) {
    Ledger ledger;
    LedgerState state = ledger_open(&ledger, &agent->address);
    int64_t now_ms = clock_steady_ms();
    bool calls = false;
    bool waits_for_other = state == LEDGER_BUSY;
    if (state == LEDGER_OPEN) {
        take_ledger(agent, runtime, &ledger);
        calls = may_call && now_ms >= next_call_ms(agent, runtime, watched);
        if (calls) {
            ledger.entry.call_ms = now_ms;
            agent->known.call_ms = now_ms;
        } else {
            waits_for_other = call_is_under_way(&ledger.entry, now_ms);
        }
        if (!ledger_save(&ledger))
            state = LEDGER_UNUSABLE;
    }
    ledger_close(&ledger);

    agent->retry_ms = waits_for_other ? now_ms + LEDGER_RETRY_MS : 0;
    agent->synced = !waits_for_other;
    agent->unusable = state == LEDGER_UNUSABLE;
    agent->lock_waits = state == LEDGER_BUSY ? agent->lock_waits + 1 : 0;
    // Whoever holds the lock for so long may have been stopped, and is not waited for.
    if (agent->unusable || agent->lock_waits > LOCK_WAIT_LIMIT) {
        agent->retry_ms = now_ms + USUAL_PACE_MS;
        agent->settled = true;
    } else if (calls) {
        wire_call(agent->link, METHOD, NULL, false, !watched, on_reply, agent);
    }
}

bool agent_imminent(const Agent *agent) {
    int64_t ticked_ms = agent->polling->ticked_ms;
    if (clock_steady_ms() >= ticked_ms + 2 * WITH_TICK_MS)
        return false;
    bool is_due_with_tick = agent->next_ms >= ticked_ms && agent->next_ms <= ticked_ms + WITH_TICK_MS;
    bool has_called_since_tick = agent->known.call_ms >= ticked_ms;
    return http_busy(agent->link) || (is_due_with_tick && !has_called_since_tick);
}

// A poll of the runtime that is under way may yet confirm the job, or show a new one.
static bool waits_for_runtime(const Runtime *runtime) {
    if (!runtime)
        return false;
    if (!runtime->round_done)
        return true;
    return runtime->holder_watched && runtime_answers(runtime) && http_busy(runtime->link);
}

// There is one try in each window, since a runtime that will not tell its uptime must not be hammered.
static void ask_runtime_to_confirm(Agent *agent, Runtime *runtime, bool watched, int64_t now_ms) {
    if (now_ms - agent->uptime_asked_ms < WINDOW_MS / 2)
        return;
    bool has_asked_before = agent->uptime_asked_ms != 0;
    if (has_asked_before)
        agent->settled = true;
    agent->uptime_asked_ms = now_ms;
    runtime_confirm(runtime, watched || !agent->settled);
}

int64_t agent_step(Agent *agent, Runtime *runtime, bool watched) {
    if (http_busy(agent->link) || waits_for_runtime(runtime))
        return NEVER_MS;
    int64_t now_ms = clock_steady_ms();
    if (now_ms < agent->retry_ms)
        return agent->retry_ms;
    // Before a call, a runtime that answers must have shown just now that its job is not a new one.
    bool is_confirmed = !runtime_answers(runtime) || now_ms - runtime->confirmed_ms < JUST_NOW_MS;
    bool is_due = now_ms >= next_call_ms(agent, runtime, watched);
    if (!agent->synced || (is_due && is_confirmed))
        sync_and_call(agent, runtime, watched, is_confirmed);
    if (agent->retry_ms)
        return agent->retry_ms;
    if (http_busy(agent->link))
        return NEVER_MS;

    agent->next_ms = next_call_ms(agent, runtime, watched);
    bool is_due_with_tick = agent->next_ms <= agent->polling->ticked_ms + WITH_TICK_MS;
    if (now_ms < agent->next_ms && (is_confirmed || !is_due_with_tick)) {
        agent->settled = true;
        return agent->next_ms;
    }
    if (is_confirmed)
        return now_ms;
    ask_runtime_to_confirm(agent, runtime, watched, now_ms);
    return NEVER_MS;
}

int64_t agent_stale_at(const Agent *agent) {
    const ReadingList *list = &agent->readings.figures[FIGURE_MXU];
    return list->count && !list->stale ? list->read_ms + FRESH_MS + 1 : NEVER_MS;
}

static void write_note(const Agent *agent, char *note, size_t size) {
    if (agent->unusable)
        text_copy(note, size, "no private folder in which to share the agent's pace");
    else if (agent->job_changed_ms && agent->job_changed_ms >= agent->known.call_ms)
        text_copy(note, size, "the agent is left alone after a job starts or ends");
    else if (agent->source.health == HEALTH_WAITING)
        text_copy(note, size, "waiting for the agent");
    else if (agent->source.health == HEALTH_REFUSED)
        text_copy(note, size, "no agent on this host");
    else if (agent->source.health != HEALTH_OK)
        text_format(note, size, "agent: %s", agent->source.error);
    else if (agent->readings.figures[FIGURE_MXU].count)
        text_copy(note, size, "the agent is asked seldom, for safety");
    else
        text_copy(note, size, "the agent gives no figure");
}

void agent_age(Agent *agent, char *note, size_t size) {
    int64_t age_ms = agent->polling->tick_ms - agent->readings.figures[FIGURE_MXU].read_ms;
    int64_t kept_ms = MAX(STALE_KEPT_MS, agent->polling->options->mxu_interval_ms + FRESH_MS);
    if (age_ms > kept_ms)
        readings_clear(&agent->readings);
    bool is_stale = agent->source.health != HEALTH_OK || age_ms > FRESH_MS;
    agent->readings.figures[FIGURE_MXU].stale = is_stale;
    agent->readings.figures[FIGURE_BANDWIDTH].stale = is_stale;
    write_note(agent, note, size);
}

void agent_free(Agent *agent) {
    readings_free(&agent->readings);
    series_clear(&agent->series);
}
