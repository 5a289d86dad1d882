// The way to one server: its URL, the addresses that its name leads to, and the connection that is kept to it.
#pragma once

#include "lookup.h"
#include "net/http.h"

typedef struct Call Call;

struct Link {
    Http *http;
    char *url;
    char *unix_path; // or NULL
    bool proxied;

    ShortText numeric; // its host's address, where that needs no look-up
    char *name;        // its host's name, or NULL where that needs no look-up or a proxy makes it
    BackgroundCall *lookup;
    int64_t lookup_ms; // when that began, on the steady clock
    unsigned failures; // Each failed call moves it on to the next of the name's addresses.

    int fd;     // of its live connection, or -1
    Call *call; // the one that is waiting or under way, or NULL
};

// Starts to look up its name if that is needed. Returns HEALTH_OK once a call can start, HEALTH_WAITING before then,
// and HEALTH_UNREACHABLE if there is no such name.
Health link_resolve(Link *link, int64_t now_ms);
// Ends its connection, which libcurl then finds dead.
void link_hang_up(Link *link);
// After a call that has failed, it makes the next one connect anew, and to another address if there is one.
void link_note_failure(Link *link);
// Frees what it holds, and leaves it without a server.
void link_clear(Link *link);
