// The processes that hold devices: what they use, who started them, and where they listen.
#pragma once

#include "base/background_call.h"
#include "local.h"

#define HOLDING_LIMIT 64
// A first snapshot waits so long for a read that can block.
#define FACTS_IMMINENT_MS 250

// lineage.c

// A process, told from a later one with its pid.
typedef struct {
    int pid, group;
    double started_s;
    char name[32];
    char command[400], safe_command[120];
} ProcessIdentity;

typedef struct {
    ProcessIdentity root;     // the holder, or if that is a worker, the first of its ancestors that is none
    ProcessIdentity launcher; // the root's parent, unless that starts unrelated jobs, as a shell does
    int parent;               // the root's, whatever it is
    const char *server;       // the model server that the root is, or NULL
    bool orphan;              // the root is a worker itself, whose parent has gone
    bool ranked;              // the root is one of several that were started by hand, a rank each
    int rank, rendezvous_port;
} Lineage;

// What can be said without a read that may block: that it stands alone.
void lineage_start(Lineage *lineage, const char *root, int pid);
// Reads its ancestors' commands and environments, which can block for good.
void lineage_read(Lineage *lineage, const char *root, int pid);
bool identity_equal(const ProcessIdentity *a, const ProcessIdentity *b);
// Makes one line of the contents of a cmdline file, in place.
const char *command_from_words(Buf *words);

// command.c

// Of words that end in NULs: the script, module or code that Python runs, else the executable's path.
const char *command_program(const Buf *words);
// "vllm", "jetstream" or "sglang" if that program is such a server or its engine, else NULL.
const char *command_server(const Buf *words);
// A process's name, unless that is a title of its own, which may hold anything: then the name of its executable.
// This never blocks. Without `words`, which may be NULL, a script's name is taken for a title.
ShortText command_safe_name(const char *root, int pid, const char *name, const Buf *words);
// All of a command that may be printed or stored: its program and its script or module, as in "python3 train.py ...".
// Any other word may be a secret, whatever it looks like.
void command_safe_form(const Buf *words, const char *safe_name, char *out, size_t size);

// users.c

// Its name, else its number. This can block for good.
void user_name(uid_t uid, char *name, size_t size);
// Writes the uid as a number, and starts to look up its name, which can block for good.
BackgroundCall *user_ask(uid_t uid, char *name, size_t size);
// Returns whether the look-up has ended just now.
bool user_take(BackgroundCall **call, char *name, size_t size);

// holdings.c

typedef struct {
    int id;
    double cpu_s, started_s;
} CpuUse;

typedef struct {
    CpuUse *items; // by id
    int count;
    int64_t steady_ms;
} CpuUses;

// The first three can name the runtime's port.
typedef enum { FACT_ENVIRONMENT, FACT_COMMAND, FACT_LOG, FACT_LINEAGE, FACT_USER, FACT_LIBTPU, FACT_COUNT } HoldingFact;
#define PORT_FACT_COUNT FACT_LINEAGE

typedef struct {
    Process process;
    int serial; // above 0. Unlike a pid, it is never used again
    uid_t uid;
    Lineage lineage;
    int ports[PORT_FACT_COUNT], orbax_port; // or 0
    bool slice_worker, stopped;
    bool replaced;       // its pid is another process's now
    bool sockets_hidden; // its descriptors cannot be read
    bool runs_alone;     // it, or another of its launcher's, has a runtime that speaks for no sibling
    int team;            // the same for the holders that one runtime has counted together, or 0

    double started_s, cpu_s, family_cpu_s;
    int64_t found_ms, read_ms, libtpu_ms; // on the steady clock
    CpuUses threads, loaders;
    BackgroundCall *calls[FACT_COUNT];
} Holding;

typedef struct {
    const char *root;
    Holding *items; // the oldest first
    int count;
    int changes;                // grows when one comes or goes
    int *seen_pids, seen_count; // whose parents have been looked at
    int64_t read_ms, family_ms, threads_ms;
    int64_t listed_ms;
    bool all_work; // no core is known to be, or may be, idle
} Holdings;

// Keeps a Holding for each owner, and reads those that are due.
void holdings_tick(Holdings *holdings, const Chips *chips, unsigned details, bool nodes_opened);
// NULL for none with that serial.
Holding *holdings_find(const Holdings *holdings, int serial);
bool holdings_facts_imminent(const Holdings *holdings);
void holdings_free(Holdings *holdings);
// NaN without an earlier reading.
double percent_of_core(double cpu_s, int64_t from_ms, int64_t to_ms);
// From a stat file's start time.
Value started_on_wall(double started_s);

// holding_facts.c

// Starts to read what does not change: user, command, environment and ancestors. These reads can block for good.
void holding_identify(Holding *holding, const char *root);
void holding_ask_libtpu(Holding *holding, const char *root);
// Looks in libtpu's log for the runtime's port.
void holding_ask_log(Holding *holding, const char *root);
// Takes in the facts that have come, and returns whether any may bear on its job or its port.
bool holding_take_facts(Holding *holding);
// Whether facts were asked for so lately that a first snapshot may as well wait for them.
bool holding_facts_imminent(const Holding *holding);
// The port that it names for its runtime, or 0.
int holding_named_port(const Holding *holding);
// The port that libtpu's arguments or TPU_RUNTIME_METRICS_PORTS name, or 0. Either may be NULL.
int metrics_port_in(const char *init_arguments, const char *ports);

// listeners.c

typedef struct {
    int port;
    uid_t uid;
    uint64_t inode;
    int holder;   // the serial of the holder that has it, or whose root has, or 0
    bool in_view; // a holder's parent has it, so it is no hidden process's
} Listener;

typedef struct {
    Listener *items; // by port
    int count;
} Listeners;

// Replaces the list with the sockets that listen on these TCP ports, and finds which holder has each.
void listeners_read(Listeners *listeners, Holdings *holdings, const int *ports, int port_count);
// Whether these processes listen on the port, and no other does. Sets `hidden` if one's descriptors cannot be read.
bool listeners_all_among(const char *root, const int *pids, int count, int port, bool *hidden);
// Whether the process listens on the port, and another does too.
bool listeners_shared_by(const char *root, int pid, int port);
// The pid that has a lock on libtpu's lock file, or 0.
int libtpu_lock_pid(const char *root);
