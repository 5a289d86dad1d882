// What any user can learn of other users' jobs: who listens on a TCP port, and who has libtpu's lock.
#pragma once

#include "procfs.h"

// A listening socket.
typedef struct {
    int port;
    uid_t uid;
    uint64_t inode;
    int holder;   // the serial of the holder of devices that has it, or whose root has it, or 0
    bool in_view; // A holder or one of its ancestors has it, so it is no hidden process's.
} Listener;

typedef struct {
    Listener *items; // by port
    int count;
} Listeners;

// Replaces the list with the sockets that listen on these ports. Zeros among the ports are skipped.
void listeners_read(Listeners *listeners, const char *root, const int *ports, int port_count);
// Marks the listeners that are among a process's descriptors as in view, and gives `holder` to those that have none.
// Returns false if the descriptors cannot be read.
bool listeners_claim(Listeners *listeners, const char *root, int pid, int holder);
// The first listener on the port, or NULL.
const Listener *listeners_find(const Listeners *listeners, int port);

// Whether these processes listen on the port, and no other does. Sets `hidden` if one's descriptors cannot be read.
bool listeners_all_among(const char *root, const int *pids, int count, int port, bool *hidden);
// Whether the process listens on the port, and another does too.
bool listeners_shared_by(const char *root, int pid, int port);
// The pid that has a lock on libtpu's lock file, or 0.
int libtpu_lock_pid(const char *root);
