#include "listener.h"

#include "model/sample.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"
#define EVERY_INTERFACE "0.0.0.0"

// Copies the host, which ends at `colon`, without the brackets of an IPv6 address.
static void copy_host(char host[HOST_NAME_SIZE], const char *typed, const char *colon) {
    int length = (int)(colon - typed);
    bool has_brackets = typed[0] == '[' && colon[-1] == ']';
    if (has_brackets)
        text_format(host, HOST_NAME_SIZE, "%.*s", length - 2, typed + 1);
    else
        text_format(host, HOST_NAME_SIZE, "%.*s", length, typed);
}

// "localhost" is not looked up, since it may resolve to ::1 first.
static const char *host_to_look_up(const char *host) {
    if (*host == '\0')
        return EVERY_INTERFACE;
    return text_equal(host, "localhost") ? LOOPBACK : host;
}

bool listener_resolve(const char *typed, struct addrinfo **address, Error *error) {
    const char *colon = strrchr(typed, ':');
    const char *port = colon ? colon + 1 : typed;
    int64_t number;
    if (!text_to_integer(port, &number) || number < 0 || number > UINT16_MAX)
        return FAIL(error, "--listen: \"%.80s\" is not ADDRESS:PORT, such as " LISTENER_DEFAULT_ADDRESS, typed);
    char host[HOST_NAME_SIZE] = LOOPBACK;
    if (colon)
        copy_host(host, typed, colon);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(host_to_look_up(host), port, &hints, address);
    if (failure)
        return FAIL(error, "--listen: cannot use \"%.80s\": %s", typed, gai_strerror(failure));
    return true;
}

static bool bind_and_listen(int fd, const struct addrinfo *address) {
    int on = 1;
    return setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
}

int listener_open(const struct addrinfo *address, const char *typed, Error *error) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind_and_listen(fd, address))
        return fd;
    const char *cure = errno == EMFILE ? "raise ulimit -n" : "choose another with --listen";
    error_set(error, "cannot listen on %s: %s; %s", typed, strerror(errno), cure);
    if (fd >= 0)
        close(fd);
    return -1;
}

void listener_announce(int fd) {
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    getsockname(fd, (struct sockaddr *)&address, &length);
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_ipv6 = strchr(host, ':') != NULL;
    error_print(is_ipv6 ? "serving http://[%s]:%s/metrics" : "serving http://%s:%s/metrics", host, port);
}
