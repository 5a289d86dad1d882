#include "model/named_hosts.h"

#include "base/text.h"
#include "model/worker_set.h"

#include <string.h>

void failure_count_hosts_from(LogFailure *log, int first_of_slice) {
    if (log->naming != NAMING_HOST || first_of_slice <= 0)
        return;
    WorkerSet hosts = worker_set_parse(log->named);
    log->named[0] = '\0';
    for (int host = -1; (host = worker_set_next(&hosts, host + 1)) >= 0;) {
        bool has_room = strlen(log->named) + sizeof ",4095" <= sizeof log->named;
        if (has_room && first_of_slice < HOST_LIMIT - host)
            TEXT_APPEND(log->named, "%s%d", *log->named ? "," : "", first_of_slice + host);
    }
}
