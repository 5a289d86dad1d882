#include "live/past.h"

#include "advisor/advisor.h"
#include "base/mem.h"
#include "history_join.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

// This much is read at the start. It is as far back as any rule looks, and can be read before the first figures are
// due.
#define RECENT_MS (65 * MINUTE_MS)
// A dashboard goes on to read this much, in slices between its ticks.
#define FULL_MS DAY_MS
#define SLICE_MS 10
// A history that has stopped is taken to have done so at least this long ago, if the wall clock says that it did not.
#define STOPPED_GAP_MS (10 * SECOND_MS)

struct Past {
    Archive archive;
    const Settings *settings;
    int64_t origin_ms; // the start of the live run, on its own clock
    int64_t shift_ms;  // what to add to a time of the history's to get the run's
    HistoryJoin join;
    Model *full_model; // the one that is being built to replace the run's, or NULL
    Reader *full_reader;
};

// The digest is in every file of the history, where it would let a guess at a password be checked.
static void add_without_password(Buf *text, const char *address) {
    const char *scheme_end = strstr(address, "://");
    const char *authority = scheme_end ? scheme_end + strlen("://") : address;
    const char *at_sign = memrchr(authority, '@', strcspn(authority, "/?#"));
    buf_add(text, address, (size_t)(authority - address));
    buf_text(text, at_sign ? at_sign + 1 : authority);
}

static bool watches_this_host(const SourceOptions *sources) {
    if (sources->demo || sources->pod || sources->hosts.count > 0 || remote_is_chosen(&sources->remote))
        return false;
    for (int i = 0; i < sources->choice_count; i++)
        if (sources->choices[i].kind == SOURCE_PROMQL || sources->choices[i].kind == SOURCE_CLOUD)
            return false;
    return true;
}

// Stored histories hold the checksum of this text, so its form must not change.
static void describe_sources(const SourceOptions *sources, const char *sysroot, Buf *text) {
    buf_text(text, text_equal(sysroot, "/") ? "" : sysroot);
    for (SourceKind kind = 0; kind < SOURCE_KIND_COUNT; kind++) {
        if (sources->off[kind])
            buf_format(text, "\n%s=off", SOURCE_KINDS[kind]);
        for (int i = 0; i < sources->choice_count; i++) {
            if (sources->choices[i].kind == kind) {
                buf_format(text, "\n%s=", SOURCE_KINDS[kind]);
                add_without_password(text, sources->choices[i].address);
            }
        }
    }
}

int64_t past_digest(const SourceOptions *sources) {
    if (!watches_this_host(sources))
        return 0;
    char sysroot[PATH_MAX] = "";
    if (sources->sysroot && !realpath(sources->sysroot, sysroot))
        return 0;
    Buf text = {0};
    describe_sources(sources, sysroot, &text);
    const char *description = buf_string(&text);
    // The 1 keeps the digest from being 0.
    int64_t digest = 1 + (int64_t)crc32_z(0, (const Bytef *)description, text.length);
    buf_free(&text);
    return digest;
}

bool past_could_be_kept(const SourceOptions *sources) {
    Folder folder;
    Error ignored;
    if (!past_digest(sources) || !folder_find(&folder, &ignored))
        return false;
    return !folder_keeper_status(&folder).running;
}

// Sets `shift_ms` by the age of the history's last sample. Returns false if that is older than `reach_ms`, or if its
// age cannot be known because the wall clock has been set back.
static bool align_clocks(Past *past, int64_t reach_ms) {
    Stamp last;
    if (past->archive.count == 0 || !archive_last(&past->archive, &last))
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
    int64_t digest = past_digest(&plan->sources);
    Folder folder;
    Error ignored;
    if (!digest || !folder_find(&folder, &ignored))
        return NULL;
    Past *past = mem_alloc(sizeof *past);
    past->settings = &plan->settings;
    past->origin_ms = origin_ms;
    int64_t reach_ms = plan->dashboard ? FULL_MS : RECENT_MS;
    archive_list(&past->archive, &folder, clock_wall_ms() - reach_ms, &ignored);
    *notes = past->archive.notes;
    archive_choose_kind(&past->archive, false);
    archive_choose_sources(&past->archive, digest);
    if (align_clocks(past, reach_ms))
        return past;
    past_free(past);
    return NULL;
}

Reader *past_read(const Past *past, Backlog *backlog) {
    return archive_read(&past->archive, past->shift_ms, backlog);
}

void past_recall(Past *past, Model *model, Keyframes *keyframes, const Sample *first) {
    int64_t from_ms = past->origin_ms - RECENT_MS;
    bool has_older_samples = past->archive.volumes[0].mark.first_ms + past->shift_ms < from_ms;
    if (keyframes && has_older_samples)
        past->full_model = model_new(past->settings);
    // Keyframes must come from a model that reaches all the way back.
    bool makes_keyframes = keyframes && !past->full_model;

    Reader *reader = past_read(past, NULL);
    reader_seek(reader, from_ms);
    for (const Sample *sample = reader_next(reader); sample; sample = reader_next(reader)) {
        if (sample->at_ms >= first->at_ms)
            break;
        if (sample->at_ms >= from_ms)
            advisor_add(model, sample);
        if (makes_keyframes)
            keyframes_offer(keyframes, model);
    }
    reader_close(reader);
    history_join_init(&past->join, &model->now, first);
}

void past_continue(const Past *past, Sample *sample) {
    history_join_apply(&past->join, sample);
}

int past_live_id(const Past *past, int id) {
    return history_join_live_id(&past->join, id);
}

bool past_load_more(Past *past, Keyframes *keyframes, Backlog *backlog) {
    if (!past->full_model)
        return false;
    int64_t from_ms = past->origin_ms - FULL_MS;
    int64_t slice_end_ms = clock_steady_ms() + SLICE_MS;
    if (!past->full_reader) {
        past->full_reader = past_read(past, backlog);
        reader_seek(past->full_reader, from_ms);
    }
    for (const Sample *sample = reader_next(past->full_reader); sample; sample = reader_next(past->full_reader)) {
        if (sample->at_ms >= from_ms)
            advisor_add(past->full_model, sample);
        keyframes_offer(keyframes, past->full_model);
        if (clock_steady_ms() >= slice_end_ms)
            return true;
    }
    return false;
}

bool past_hand_over(Past *past, Model **model) {
    if (!past->full_model)
        return true;
    bool has_caught_up = past->full_reader && past->full_model->now.at_ms == (*model)->now.at_ms;
    if (!has_caught_up)
        return false;
    model_free(*model);
    *model = past->full_model;
    past->full_model = NULL;
    reader_close(past->full_reader);
    past->full_reader = NULL;
    return true;
}

void past_free(Past *past) {
    if (!past)
        return;
    reader_close(past->full_reader);
    model_free(past->full_model);
    history_join_free(&past->join);
    archive_free(&past->archive);
    free(past);
}
