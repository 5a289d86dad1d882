#include "ledger.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPLY_LIMIT_BYTES 65536

int64_t ledger_key(const char *text) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(1099511628211);
    return (int64_t)(hash >> 16); // which a JSON number holds exactly
}

// A folder that is this user's alone, so that nobody else can plant a reply or a link in it.
static int open_private_folder(const char *parent, const char *name, bool own_parent) {
    struct stat status;
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, above = parent ? open(parent, flags) : -1, fd = -1;
    if (above < 0)
        return -1;
    if (!own_parent || (fstat(above, &status) == 0 && status.st_uid == geteuid())) {
        fd = openat(above, name, flags | O_NOFOLLOW);
        if (fd < 0 && (mkdirat(above, name, 0700) == 0 || errno == EEXIST))
            fd = openat(above, name, flags | O_NOFOLLOW);
    }
    close(above);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077)))
        return fd;
    close(fd);
    return -1;
}

// cron has no XDG_RUNTIME_DIR, and under sudo it can name the other user's folder.
static int open_folder(void) {
    int fd = open_private_folder(text_short("/run/user/%u", geteuid()).text, "tputop", true);
    fd = fd >= 0 ? fd : open_private_folder(text_env("XDG_RUNTIME_DIR"), "tputop", true);
    return fd >= 0 ? fd : open_private_folder("/tmp", text_short("tputop-%u", geteuid()).text, false);
}

static int64_t integer_of(json_object *record, const char *key) {
    return json_object_get_int64(json_member(record, key));
}

// The file is a line of JSON, and then the agent's reply as it came. What cannot be trusted reads as empty.
static void read_record(Ledger *ledger) {
    Buf *bytes = &ledger->reply;
    ssize_t got = pread(ledger->fd, buf_reserve(bytes, 2 * REPLY_LIMIT_BYTES), 2 * REPLY_LIMIT_BYTES, 0);
    buf_commit(bytes, (size_t)MAX(got, 0));
    char *line_end = strchr(buf_string(bytes), '\n');
    if (line_end)
        *line_end = '\0';
    json_object *record = json_tokener_parse(bytes->data);
    LedgerEntry entry = {.call_ms = integer_of(record, "call_ms"),
                         .answer_ms = integer_of(record, "answer_ms"),
                         .answer_wall_ms = integer_of(record, "answer_wall_ms"),
                         .job_changed_ms = integer_of(record, "job_changed_ms"),
                         .runtime_key = integer_of(record, "runtime_key"),
                         .job_present = json_object_get_boolean(json_member(record, "job_present")),
                         .health = text_find(HEALTH_NAMES, HEALTH_COUNT, json_as_text(json_member(record, "health")))};
    TEXT_SET(entry.error, json_as_text(json_member(record, "error")));
    json_object_put(record);
    int64_t now_ms = clock_steady_ms();
    bool sound = line_end && entry.health >= 0 && entry.answer_wall_ms >= 0;
    const int64_t times[] = {entry.call_ms, entry.answer_ms, entry.job_changed_ms};
    for (int i = 0; i < COUNT_OF(times); i++)
        sound = sound && times[i] >= 0 && times[i] <= now_ms;
    if (sound)
        ledger->entry = entry;
    bool this_boot =
        sound && llabs(clock_wall_ms() - entry.answer_wall_ms - (now_ms - entry.answer_ms)) < 5 * SECOND_MS;
    buf_drop_front(bytes, this_boot ? (size_t)(line_end + 1 - bytes->data) : bytes->length);
}

LedgerState ledger_open(Ledger *ledger, const Address *agent) {
    *ledger = (Ledger){.fd = -1};
    int folder = open_folder();
    if (folder < 0)
        return LEDGER_UNUSABLE;
    bool local = text_equal(agent->host, "localhost") || text_equal(agent->host, "[::1]");
    ShortText name =
        text_short("agent-%" PRIx64 "-%d.pace", (uint64_t)ledger_key(local ? "127.0.0.1" : agent->host), agent->port);
    ledger->fd = openat(folder, name.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    close(folder);
    if (ledger->fd < 0)
        return LEDGER_UNUSABLE;
    if (flock(ledger->fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? LEDGER_BUSY : LEDGER_UNUSABLE;
    read_record(ledger);
    return LEDGER_OPEN;
}

bool ledger_save(const Ledger *ledger) {
    const LedgerEntry *entry = &ledger->entry;
    Buf bytes = {0};
    json_open(&bytes, NULL, '{');
    json_number(&bytes, "call_ms", (double)entry->call_ms);
    json_number(&bytes, "answer_ms", (double)entry->answer_ms);
    json_number(&bytes, "answer_wall_ms", (double)entry->answer_wall_ms);
    json_number(&bytes, "job_changed_ms", (double)entry->job_changed_ms);
    json_number(&bytes, "runtime_key", (double)entry->runtime_key);
    json_flag(&bytes, "job_present", entry->job_present);
    json_text(&bytes, "health", HEALTH_NAMES[entry->health]);
    json_text(&bytes, "error", entry->error);
    buf_text(&bytes, "}\n");
    if (ledger->reply.length && ledger->reply.length < REPLY_LIMIT_BYTES)
        buf_add(&bytes, ledger->reply.data, ledger->reply.length);
    ssize_t length = (ssize_t)bytes.length;
    bool saved = pwrite(ledger->fd, bytes.data, bytes.length, 0) == length && ftruncate(ledger->fd, length) == 0;
    buf_free(&bytes);
    return saved;
}

void ledger_close(Ledger *ledger) {
    if (ledger->fd >= 0)
        close(ledger->fd);
    buf_free(&ledger->reply);
}
