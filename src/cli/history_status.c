// `tputop history status` says whether the history is running, and what it holds.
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
    Stamp last;          // of the last sample, or zeros if there is none
    int64_t recorded_ms; // the time that it covers, without the holes
} HistoryStatus;

// The size counts every file. The times are those of the real runs, if there are any.
static void measure_archive(HistoryStatus *status) {
    Archive *archive = &status->archive;
    status->files = archive->count;
    status->bytes = archive_bytes(archive);
    archive_prefer_real(archive);
    ArchiveExtent extent = archive_extent(archive);
    status->last = extent.last;
    status->recorded_ms = extent.recorded_ms;
}

static bool is_simulated(const HistoryStatus *status) {
    return status->files && status->archive.volumes[0].mark.simulated;
}

static void write_json(const HistoryStatus *status, Buf *out) {
    const KeeperStatus *keeper = &status->keeper;
    const Archive *archive = &status->archive;
    bool has_samples = status->last.at_ms != 0;
    json_open(out, NULL, '{');
    json_number(out, "schema", 1);
    json_flag(out, "running", keeper->running);
    json_number(out, "pid", keeper->pid ? (double)keeper->pid : NAN);
    json_flag(out, "paused", keeper->paused);
    json_text(out, "folder", archive->folder.path);
    json_text(out, "start", has_samples ? units_iso_time(archive->volumes[0].mark.first_wall_ms).text : NULL);
    json_text(out, "end", has_samples ? units_iso_time(status->last.wall_ms).text : NULL);
    json_number(out, "recorded_s", (double)status->recorded_ms / 1000);
    json_flag(out, "simulated", is_simulated(status));
    json_number(out, "files", status->files);
    json_number(out, "bytes", (double)status->bytes);
    json_number(out, "keep_s", keeper->keep_ms ? (double)keeper->keep_ms / 1000 : NAN);
    json_number(out, "limit_bytes", (double)retention_limit_bytes(keeper->keep_ms));
    json_text_or_null(out, "message", keeper->message.text);
    json_open(out, "notes", '[');
    for (int i = 0; i < archive->notes.count; i++)
        json_text(out, NULL, archive->notes.lines[i].text);
    buf_text(out, "]}\n");
}

static void write_whether_running(const KeeperStatus *keeper, Buf *out) {
    if (!keeper->running) {
        buf_text(out, "The history is not running: tputop history start starts it.\n");
        return;
    }
    buf_text(out, "The history is running");
    if (keeper->pid)
        buf_format(out, ", as pid %d", keeper->pid);
    if (keeper->paused)
        buf_text(out, ", but cannot write");
    buf_text(out, ".\n");
}

static void write_time_covered(const HistoryStatus *status, Buf *out) {
    if (!status->last.at_ms) {
        buf_text(out, "Holds    nothing\n");
        return;
    }
    ShortText length = units_duration((double)status->recorded_ms / 1000);
    ShortText start = units_local_time(status->archive.volumes[0].mark.first_wall_ms, true);
    ShortText end = units_local_time(status->last.wall_ms, true);
    buf_format(out, "Holds    %s, from %s to %s%s\n", length.text, start.text, end.text,
               is_simulated(status) ? "  SIMULATED" : "");
}

static void write_text(const HistoryStatus *status, Buf *out) {
    const KeeperStatus *keeper = &status->keeper;
    const Archive *archive = &status->archive;
    write_whether_running(keeper, out);
    write_time_covered(status, out);
    buf_format(out, "Size     %s in %d file%s\n", units_bytes((double)status->bytes).text, status->files,
               text_plural(status->files));
    if (keeper->running && keeper->keep_ms)
        buf_format(out, "Keeps    %s, in at most %s\n", units_duration((double)keeper->keep_ms / 1000).text,
                   units_bytes((double)retention_limit_bytes(keeper->keep_ms)).text);
    char printable_path[PATH_MAX];
    TEXT_SET(printable_path, archive->folder.path);
    buf_format(out, "Folder   %s\n", printable_path);
    if (*keeper->message.text)
        buf_format(out, "Message  %s\n", keeper->message.text);
    for (int i = 0; i < archive->notes.count; i++)
        buf_format(out, "%s\n", archive->notes.lines[i].text);
}

int command_history_status(const Options *options, const Folder *folder) {
    HistoryStatus status = {.keeper = folder_keeper_status(folder)};
    Error error;
    if (!archive_list(&status.archive, folder, 0, &error))
        return command_fail(&error);
    measure_archive(&status);
    Buf text = {0};
    if (options->format == FORMAT_JSON)
        write_json(&status, &text);
    else
        write_text(&status, &text);
    archive_free(&status.archive);
    return command_finish(&text);
}
