// HOST:PORT as people and frameworks write it.
#pragma once

#include "model/sample.h"

typedef struct {
    char host[HOST_NAME_SIZE - 8]; // an IPv6 address keeps its brackets; a unix socket is "unix:PATH"
    int port;                      // 0 for a unix socket
} Address;

// Takes HOST, HOST:PORT, :PORT, PORT, IPv6 with or without brackets, and unix:///path. The host defaults to localhost.
bool address_parse(const char *text, int default_port, Address *address);
void address_spell(const Address *address, char *out, size_t size);
// Reads the port number at the start of a text, whatever follows it. It gives 0 if there is none, or `text` is NULL.
int address_port_at(const char *text);
// For http_link.
void address_url(const Address *address, char *out, size_t size);
// Takes a URL as it is, and makes http://HOST:PORT/PATH of an address.
bool address_to_url(const char *text, int default_port, const char *default_path, char *out, size_t size);
