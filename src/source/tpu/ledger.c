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
#define FILE_LIMIT_BYTES (2 * REPLY_LIMIT_BYTES)
#define CLOCK_DRIFT_MS (5 * SECOND_MS)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

// This is the top 48 bits of FNV-1a.
int64_t ledger_key(const char *text) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (const char *at = text; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return (int64_t)(hash >> 16);
}

static bool is_mine(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid();
}

static bool is_mine_alone(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static int open_or_make_folder(int parent, const char *name) {
    int fd = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
    if (fd >= 0)
        return fd;
    if (mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
}

// Opens a folder that is this user's alone, so that nobody else can plant a reply or a link in it. Returns -1
// otherwise.
static int open_private_folder(const char *parent_path, const char *name, bool must_own_parent) {
    int parent = parent_path ? open(parent_path, FOLDER_FLAGS) : -1;
    if (parent < 0)
        return -1;
    int fd = !must_own_parent || is_mine(parent) ? open_or_make_folder(parent, name) : -1;
    close(parent);
    if (fd >= 0 && !is_mine_alone(fd)) {
        close(fd);
        return -1;
    }
    return fd;
}

// XDG_RUNTIME_DIR comes second, because cron does not set it, and under sudo it can name the other user's folder.
static int open_ledger_folder(void) {
    int fd = open_private_folder(text_short("/run/user/%u", geteuid()).text, "tputop", true);
    if (fd < 0)
        fd = open_private_folder(text_env("XDG_RUNTIME_DIR"), "tputop", true);
    if (fd < 0)
        fd = open_private_folder("/tmp", text_short("tputop-%u", geteuid()).text, false);
    return fd;
}

static int64_t integer_of(json_object *record, const char *key) {
    return json_object_get_int64(json_member(record, key));
}

static LedgerEntry parse_entry(const char *line) {
    json_object *record = json_tokener_parse(line);
    LedgerEntry entry = {.call_ms = integer_of(record, "call_ms"),
                         .answer_ms = integer_of(record, "answer_ms"),
                         .answer_wall_ms = integer_of(record, "answer_wall_ms"),
                         .job_changed_ms = integer_of(record, "job_changed_ms"),
                         .runtime_key = integer_of(record, "runtime_key"),
                         .job_present = json_object_get_boolean(json_member(record, "job_present")),
                         .health = text_find(HEALTH_NAMES, HEALTH_COUNT, json_as_text(json_member(record, "health")))};
    TEXT_SET(entry.error, json_as_text(json_member(record, "error")));
    json_object_put(record);
    return entry;
}

static bool is_sound(const LedgerEntry *entry) {
    int64_t now_ms = clock_steady_ms();
    const int64_t times[] = {entry->call_ms, entry->answer_ms, entry->job_changed_ms};
    for (int i = 0; i < COUNT_OF(times); i++)
        if (times[i] < 0 || times[i] > now_ms)
            return false;
    return entry->health >= 0 && entry->answer_wall_ms >= 0;
}

// The steady clock starts anew at each boot, so the two clocks give the same age only within one.
static bool is_of_this_boot(const LedgerEntry *entry) {
    int64_t wall_age_ms = clock_wall_ms() - entry->answer_wall_ms;
    int64_t steady_age_ms = clock_steady_ms() - entry->answer_ms;
    return llabs(wall_age_ms - steady_age_ms) < CLOCK_DRIFT_MS;
}

// The file is a line of JSON, and then the agent's reply as it came. What cannot be trusted reads as empty.
static void read_file(Ledger *ledger) {
    Buf *bytes = &ledger->reply;
    ssize_t got = pread(ledger->fd, buf_reserve(bytes, FILE_LIMIT_BYTES), FILE_LIMIT_BYTES, 0);
    buf_commit(bytes, (size_t)MAX(got, 0));
    size_t reply_start = bytes->length;
    char *line_end = strchr(buf_string(bytes), '\n');
    if (line_end) {
        *line_end = '\0';
        LedgerEntry entry = parse_entry(bytes->data);
        if (is_sound(&entry)) {
            ledger->entry = entry;
            if (is_of_this_boot(&entry))
                reply_start = (size_t)(line_end + 1 - bytes->data);
        }
    }
    buf_drop_front(bytes, reply_start);
}

// Every name of this machine leads to one file.
static ShortText file_name_for(const Address *agent) {
    bool is_local = text_equal(agent->host, "localhost") || text_equal(agent->host, "[::1]");
    int64_t key = ledger_key(is_local ? "127.0.0.1" : agent->host);
    return text_short("agent-%" PRIx64 "-%d.pace", (uint64_t)key, agent->port);
}

LedgerState ledger_open(Ledger *ledger, const Address *agent) {
    *ledger = (Ledger){.fd = -1};
    int folder = open_ledger_folder();
    if (folder < 0)
        return LEDGER_UNUSABLE;
    ledger->fd = openat(folder, file_name_for(agent).text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    close(folder);
    if (ledger->fd < 0)
        return LEDGER_UNUSABLE;
    if (flock(ledger->fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? LEDGER_BUSY : LEDGER_UNUSABLE;
    read_file(ledger);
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
