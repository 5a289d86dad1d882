#include "live/past.h"

#include "advisor/advisor.h"
#include "base/mem.h"
#include "history_join.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// As far back as any rule looks, and little enough to be read before the first figures are due.
#define RECALL_MS (65 * MINUTE_MS)
#define DEEP_MS DAY_MS
#define SLICE_MS 10
#define STOPPED_GAP_MS (10 * SECOND_MS)

struct Past {
    Archive archive;
    const Settings *settings;
    int64_t origin_ms, shift_ms;
    HistoryJoin join;
    Model *deep; // NULL unless the run's own model is yet to be replaced
    Reader *deep_reader;
};

// The digest is in every file of the history, where it would let a guess at a password be checked.
static void add_without_password(Buf *text, const char *address) {
    const char *scheme_end = strstr(address, "://");
    const char *authority = scheme_end ? scheme_end + strlen("://") : address;
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?#"));
    buf_add(text, address, (size_t)(authority - address));
    buf_text(text, at_sign ? at_sign + 1 : authority);
}

int64_t past_digest(const SourceOptions *sources) {
    char sysroot[PATH_MAX] = "";
    bool remote = sources->demo || sources->pod || sources->hosts.count;
    if (sources->sysroot && !realpath(sources->sysroot, sysroot))
        return 0;
    Buf text = {0};
    buf_text(&text, text_equal(sysroot, "/") ? "" : sysroot);
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++) {
        if (sources->off[kind])
            buf_format(&text, "\n%s=off", SOURCE_KINDS[kind]);
        for (int i = 0; i < sources->choice_count; i++)
            if (sources->choices[i].kind == kind) {
                buf_format(&text, "\n%s=", SOURCE_KINDS[kind]);
                add_without_password(&text, sources->choices[i].address);
                remote |= kind == SOURCE_PROMQL || kind == SOURCE_CLOUD;
            }
    }
    int64_t digest = 1 + (int64_t)crc32_z(0, (const Bytef *)buf_string(&text), text.length);
    buf_free(&text);
    return remote ? 0 : digest;
}

bool past_could_be_kept(const SourceOptions *sources) {
    Folder folder;
    return past_digest(sources) && folder_find(&folder, &(Error){0}) && !folder_keeper_status(&folder).running;
}

// The wall clock says how old the last sample is. If it has been set back since, nothing says that.
static bool place(Past *past, int64_t reach_ms) {
    Stamp last;
    if (!past->archive.count || !archive_last(&past->archive, &last))
        return false;
    int64_t age_ms = clock_wall_ms() - last.wall_ms;
    if (age_ms < -SECOND_MS)
        return false;
    if (age_ms <= 0 && !folder_keeper_status(&past->archive.folder).running)
        age_ms = STOPPED_GAP_MS;
    past->shift_ms = past->origin_ms - MAX(age_ms, 1) - last.at_ms;
    return age_ms < reach_ms;
}

Past *past_open(const Plan *plan, int64_t origin_ms, Notes *notes) {
    int64_t digest = past_digest(&plan->sources), reach_ms = plan->dashboard ? DEEP_MS : RECALL_MS;
    Folder folder;
    Error error;
    if (!digest || !folder_find(&folder, &error))
        return NULL;
    Past *past = mem_alloc(sizeof *past);
    past->settings = &plan->settings;
    past->origin_ms = origin_ms;
    archive_list(&past->archive, &folder, clock_wall_ms() - reach_ms, &error);
    *notes = past->archive.notes;
    archive_choose_kind(&past->archive, false);
    archive_choose_sources(&past->archive, digest);
    if (place(past, reach_ms))
        return past;
    past_free(past);
    return NULL;
}

Reader *past_read(const Past *past, Backlog *backlog) {
    return archive_read(&past->archive, past->shift_ms, backlog);
}

void past_recall(Past *past, Model *model, Keyframes *keyframes, const Sample *first) {
    int64_t from_ms = past->origin_ms - RECALL_MS;
    if (keyframes && past->archive.volumes->mark.first_ms + past->shift_ms < from_ms)
        past->deep = model_new(past->settings);
    Reader *reader = past_read(past, NULL);
    reader_seek(reader, from_ms);
    for (const Sample *sample; (sample = reader_next(reader)) && sample->at_ms < first->at_ms;) {
        if (sample->at_ms >= from_ms)
            advisor_add(model, sample);
        if (keyframes && !past->deep)
            keyframes_offer(keyframes, model);
    }
    reader_close(reader);
    history_join_init(&past->join, &model->now, first);
}

void past_continue(const Past *past, Sample *sample) {
    history_join_apply(&past->join, sample);
}

bool past_load_more(Past *past, Keyframes *keyframes, Backlog *backlog) {
    int64_t from_ms = past->origin_ms - DEEP_MS, until_ms = clock_steady_ms() + SLICE_MS;
    if (!past->deep)
        return false;
    if (!past->deep_reader)
        reader_seek(past->deep_reader = past_read(past, backlog), from_ms);
    for (const Sample *sample; (sample = reader_next(past->deep_reader));) {
        if (sample->at_ms >= from_ms)
            advisor_add(past->deep, sample);
        keyframes_offer(keyframes, past->deep);
        if (clock_steady_ms() >= until_ms)
            return true;
    }
    return false;
}

bool past_hand_over(Past *past, Model **model) {
    if (past->deep_reader && past->deep->now.at_ms == (*model)->now.at_ms) {
        model_free(*model);
        *model = past->deep;
        past->deep = NULL;
        reader_close(past->deep_reader);
        past->deep_reader = NULL;
    }
    return !past->deep;
}

void past_free(Past *past) {
    if (!past)
        return;
    reader_close(past->deep_reader);
    model_free(past->deep);
    history_join_free(&past->join);
    archive_free(&past->archive);
    free(past);
}
