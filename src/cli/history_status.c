// `tputop history status`.
#include "commands.h"

#include "base/json.h"
#include "base/units.h"
#include "history/archive.h"
#include "history/retention.h"

typedef struct {
    KeeperStatus keeper;
    Archive archive;
    int files;
    int64_t bytes;
    Stamp last;          // zeros if it holds nothing
    int64_t recorded_ms; // without its holes
} HistoryStatus;

static void add_up(HistoryStatus *status) {
    Archive *archive = &status->archive;
    status->files = archive->count;
    status->bytes = archive_bytes(archive);
    archive_prefer_real(archive);
    ArchiveExtent extent = archive_extent(archive);
    status->last = extent.last;
    status->recorded_ms = extent.recorded_ms;
}

static bool is_simulated(const HistoryStatus *status) {
    return status->files && status->archive.volumes->mark.simulated;
}

static void write_json(const HistoryStatus *status, Buf *out) {
    const KeeperStatus *keeper = &status->keeper;
    const Archive *archive = &status->archive;
    bool holds = status->last.at_ms;
    json_open(out, NULL, '{');
    json_number(out, "schema", 1);
    json_flag(out, "running", keeper->running);
    json_number(out, "pid", keeper->pid ? (double)keeper->pid : NAN);
    json_flag(out, "paused", keeper->paused);
    json_text(out, "folder", archive->folder.path);
    json_text(out, "start", holds ? units_iso_time(archive->volumes->mark.first_wall_ms).text : NULL);
    json_text(out, "end", holds ? units_iso_time(status->last.wall_ms).text : NULL);
    json_number(out, "recorded_s", (double)status->recorded_ms / 1000);
    json_flag(out, "simulated", is_simulated(status));
    json_number(out, "files", status->files);
    json_number(out, "bytes", (double)status->bytes);
    json_number(out, "keep_s", keeper->keep_ms ? (double)keeper->keep_ms / 1000 : NAN);
    json_number(out, "limit_bytes", (double)retention_limit_bytes(keeper->keep_ms));
    json_text_or_null(out, "message", keeper->news.text);
    json_open(out, "notes", '[');
    for (int i = 0; i < archive->notes.count; i++)
        json_text(out, NULL, archive->notes.lines[i].text);
    buf_text(out, "]}\n");
}

static void write_text(const HistoryStatus *status, Buf *out) {
    const KeeperStatus *keeper = &status->keeper;
    const Archive *archive = &status->archive;
    if (keeper->running)
        buf_format(out, "The history is running%s%s.\n", keeper->pid ? text_short(", as pid %d", keeper->pid).text : "",
                   keeper->paused ? ", but cannot write" : "");
    else
        buf_text(out, "The history is not running: tputop history start starts it.\n");
    if (status->last.at_ms)
        buf_format(out, "Holds    %s, from %s to %s%s\n", units_duration((double)status->recorded_ms / 1000).text,
                   units_local_time(archive->volumes->mark.first_wall_ms, true).text,
                   units_local_time(status->last.wall_ms, true).text, is_simulated(status) ? "  SIMULATED" : "");
    else
        buf_text(out, "Holds    nothing\n");
    buf_format(out, "Size     %s in %d file%s\n", units_bytes((double)status->bytes).text, status->files,
               text_plural(status->files));
    if (keeper->running && keeper->keep_ms)
        buf_format(out, "Keeps    %s, in at most %s\n", units_duration((double)keeper->keep_ms / 1000).text,
                   units_bytes((double)retention_limit_bytes(keeper->keep_ms)).text);
    char path[PATH_MAX];
    TEXT_SET(path, archive->folder.path);
    buf_format(out, "Folder   %s\n", path);
    if (*keeper->news.text)
        buf_format(out, "Message  %s\n", keeper->news.text);
    for (int i = 0; i < archive->notes.count; i++)
        buf_format(out, "%s\n", archive->notes.lines[i].text);
}

int command_history_status(const Options *options, const Folder *folder) {
    HistoryStatus status = {.keeper = folder_keeper_status(folder)};
    Error error;
    if (!archive_list(&status.archive, folder, 0, &error))
        return command_fail(&error);
    add_up(&status);
    Buf text = {0};
    (options->format == FORMAT_JSON ? write_json : write_text)(&status, &text);
    archive_free(&status.archive);
    return command_finish(&text);
}
