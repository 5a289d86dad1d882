// The socket on which `tputop serve` listens.
#pragma once

#include "base/error.h"

#include <netdb.h>

#define LISTENER_DEFAULT_ADDRESS "127.0.0.1:9432"

// Resolves what --listen was given: HOST:PORT, [HOST]:PORT, :PORT for every interface, or a bare PORT on loopback.
// Free the result with freeaddrinfo.
bool listener_resolve(const char *typed, struct addrinfo **address, Error *error);
// Gives a listening socket, or -1. `typed` names the address in the error.
int listener_open(const struct addrinfo *address, const char *typed, Error *error);
// Prints the URL of the page, with the port that the socket really has.
void listener_announce(int fd);
