// Reads and writes the address of a server, HOST:PORT, in the forms that people and frameworks use.
#pragma once

#include "model/sample.h"

typedef struct {
    char host[HOST_NAME_SIZE - 8]; // An IPv6 address keeps its brackets, and a unix socket is "unix:PATH".
    int port;                      // 0 for a unix socket
} Address;

// Takes HOST, HOST:PORT, :PORT, PORT, IPv6 with or without brackets, and unix:///path. The host defaults to localhost.
bool address_parse(const char *text, int default_port, Address *address);
// Reads the port number at the start of a text, whatever follows it. It gives 0 if there is none, or `text` is NULL.
int address_port_at(const char *text);
// Whether the host is localhost, 127.0.0.1 or [::1].
bool address_is_localhost(const Address *address);
// Writes it as HOST:PORT, for people to read.
void address_spell(const Address *address, char *out, size_t size);
// Writes it as a URL that http_link takes.
void address_url(const Address *address, char *out, size_t size);
// Makes http://HOST:PORT/PATH of an address that may have a path. A URL is kept as it is, but gets the default path if
// it has none. Returns false if the result is no http or https URL, or would not fit.
bool address_to_url(const char *text, int default_port, const char *default_path, char *out, size_t size);
