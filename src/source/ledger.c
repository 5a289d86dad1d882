#include "ledger.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REPLY_LIMIT_BYTES 65536

int64_t ledger_key(const char *text) {
    uint64_t hash = UINT64_C(14695981039346656037);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(1099511628211);
    return (int64_t)(hash >> 1);
}

// A folder that is this user's alone, so that nobody else can plant a reply or a link in it.
static int open_private_folder(const char *parent, const char *name) {
    char path[4096];
    TEXT_FORMAT(path, "%s/%s", parent, name);
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, fd = open(path, flags);
    if (fd < 0 && mkdir(path, 0700) == 0)
        fd = open(path, flags);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 077)))
        return fd;
    close(fd);
    return -1;
}

static int open_folder(void) {
    const char *runtime = text_env("XDG_RUNTIME_DIR");
    struct stat status;
    // Under sudo the variable can still name the other user's folder.
    bool ours = runtime && stat(runtime, &status) == 0 && status.st_uid == geteuid();
    int fd = ours ? open_private_folder(runtime, "tputop") : -1;
    return fd >= 0 ? fd : open_private_folder("/tmp", text_short("tputop-%u", geteuid()).text);
}

static void read_record(Ledger *ledger) {
    LedgerEntry *entry = &ledger->entry;
    struct iovec parts[] = {{entry, sizeof *entry},
                            {buf_reserve(&ledger->reply, REPLY_LIMIT_BYTES), REPLY_LIMIT_BYTES}};
    ssize_t got = preadv(ledger->fd, parts, COUNT_OF(parts), 0);
    int64_t now_ms = clock_steady_ms();
    bool sound = got >= (ssize_t)sizeof *entry && entry->health >= 0 && entry->health < HEALTH_COUNT &&
                 entry->answer_wall_ms >= 0;
    const int64_t times[] = {entry->call_ms, entry->answer_ms, entry->job_changed_ms};
    for (int i = 0; i < COUNT_OF(times); i++)
        sound = sound && times[i] >= 0 && times[i] <= now_ms;
    if (!sound) {
        *entry = (LedgerEntry){0};
        return;
    }
    entry->error[sizeof entry->error - 1] = '\0';
    if (llabs(clock_wall_ms() - entry->answer_wall_ms - (now_ms - entry->answer_ms)) < 5 * SECOND_MS)
        buf_commit(&ledger->reply, (size_t)got - sizeof *entry);
}

LedgerState ledger_open(Ledger *ledger, const Address *agent) {
    *ledger = (Ledger){.fd = -1};
    int folder = open_folder();
    if (folder < 0)
        return LEDGER_UNUSABLE;
    bool local = text_equal(agent->host, "localhost") || text_equal(agent->host, "[::1]");
    Short name =
        text_short("agent-%" PRIx64 "-%d", (uint64_t)ledger_key(local ? "127.0.0.1" : agent->host), agent->port);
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
    size_t reply_bytes = ledger->reply.length < REPLY_LIMIT_BYTES ? ledger->reply.length : 0;
    struct iovec parts[] = {{(void *)&ledger->entry, sizeof ledger->entry}, {ledger->reply.data, reply_bytes}};
    ssize_t bytes = (ssize_t)(sizeof ledger->entry + reply_bytes);
    return pwritev(ledger->fd, parts, COUNT_OF(parts), 0) == bytes && ftruncate(ledger->fd, bytes) == 0;
}

void ledger_close(Ledger *ledger) {
    if (ledger->fd >= 0)
        close(ledger->fd);
    buf_free(&ledger->reply);
}
