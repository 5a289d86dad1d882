// One login to one worker: it gets tputop there, starts it, and then carries its input and output. Nothing blocks.
#pragma once

#include "base/child.h"
#include "base/clock.h"
#include "faults.h"
#include "task.h"

// At most this many connections are open. Each ssh takes about 3 MB of this machine's memory.
#define CONNECTION_LIMIT 256
// At most this many logins are under way, since sshd, as on a jump host, begins to refuse them at ten.
#define LOGINS_AT_ONCE 8

typedef enum {
    CONNECTION_CLOSED,
    CONNECTION_LOGGING_IN,
    CONNECTION_PREPARING, // start.sh runs
    CONNECTION_RUNNING,   // tputop runs
} ConnectionState;

// Zeroed memory is a closed connection. Its times are on the steady clock.
typedef struct {
    ConnectionState state;
    bool by_own_tputop; // this program cannot run there, so the worker's own does
    bool has_news;      // on its pipes, since the last step
    Buf output;         // what tputop has printed. The caller takes from it what it has used
    Buf errors;         // the end of its standard error
    bool has_more;      // the last step left output unread
    bool has_begun;     // tputop was started. This and the rest above outlast the connection
    LinkFault fault;    // why it has closed
    int64_t opened_ms, running_ms;

    const WorkerRoute *route;
    const RemoteTask *task;
    PipedChild child;
    int epoll_fd; // the epoll descriptor that has its pipes, or 0
    Buf input;    // what waits to be written
    const Payload *sending;
    off_t sent_bytes;
    int files_sent;
    size_t chatter_bytes; // what the login has printed
    bool output_ended;
    int64_t deadline_ms, heartbeat_ms;
} Connection;

// Opens the epoll descriptor for connection_watch. Returns -1 on failure.
int connection_open_epoll(Error *error);
// Makes room for the descriptors of so many connections.
void connection_raise_limit(int count);
// The route and the task must outlive it. If it cannot be opened, it is closed with a fault.
void connection_open(Connection *connection, const WorkerRoute *route, const RemoteTask *task, bool avoids_master);
// Reads and writes what it can. Returns when it next has to run, even if its pipes have no news.
int64_t connection_step(Connection *connection);
// From now on, news on its pipes wakes the epoll descriptor. The connection must not be moved after this.
void connection_watch(Connection *connection, int epoll_fd);
// Sets `has_news` in the connections that have woken the descriptor.
void connection_take_news(int epoll_fd);
// Whether it counts against LOGINS_AT_ONCE. A login that takes long gives up its place, so that it delays no other.
bool connection_holds_login_place(const Connection *connection);
// Queues text for the input of a tputop that runs.
void connection_send(Connection *connection, const char *text);
// Ends that input, at which the program is told to end.
void connection_end_input(Connection *connection);
// Kills ssh or kubectl, at which the far end quits.
void connection_close(Connection *connection, LinkFault fault);
void connection_free(Connection *connection);
