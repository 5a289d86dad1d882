#include "transport.h"

#include "base/mem.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// These win over the user's config. None of them bears on host keys.
static const char *const SSH_SETTINGS[] = {
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=3",
    // A master that is there already is used. To become one would leave it running, or cut the user's other sessions.
    "ControlMaster=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    // This hides a banner, and shows the errors that a quiet config would hide.
    "LogLevel=ERROR",
};

typedef struct {
    const char **items;
    int count;
} WordList;

static void add_word(WordList *words, const char *word) {
    *APPEND(words->items, words->count) = word;
}

static void add_ssh_options(WordList *words, bool avoids_master) {
    add_word(words, "-T");
    for (int i = 0; i < COUNT_OF(SSH_SETTINGS); i++) {
        add_word(words, "-o");
        add_word(words, SSH_SETTINGS[i]);
    }
    if (avoids_master) {
        add_word(words, "-o");
        add_word(words, "ControlPath=none");
    }
}

// Every login shell reads these plain words alike. The last one only tells whoever looks at ps what the shell is for.
static WordList make_command(const WorkerRoute *route, bool avoids_master) {
    WordList words = {0};
    add_word(&words, route->transport == TRANSPORT_SSH ? "ssh" : "kubectl");
    if (route->transport == TRANSPORT_SSH)
        add_ssh_options(&words, avoids_master);
    for (int i = 0; route->arguments[i]; i++)
        add_word(&words, route->arguments[i]);
    add_word(&words, "sh");
    add_word(&words, "-s");
    add_word(&words, "tputop");
    add_word(&words, NULL);
    return words;
}

// The ssh of a ProxyJump does not get BatchMode. It has no terminal, and this keeps it from asking in a window.
static WordList make_environment(void) {
    WordList variables = {0};
    add_word(&variables, "SSH_ASKPASS_REQUIRE=never");
    for (int i = 0; environ[i]; i++)
        if (!text_starts(environ[i], "SSH_ASKPASS_REQUIRE="))
            add_word(&variables, environ[i]);
    add_word(&variables, NULL);
    return variables;
}

bool transport_start(PipedChild *child, const WorkerRoute *route, bool avoids_master, LinkFault *fault) {
    WordList command = make_command(route, avoids_master);
    WordList environment = make_environment();
    bool started = piped_start(child, command.items, (char *const *)environment.items);
    if (!started && errno == ENOENT)
        *fault = fault_of(HEALTH_ERROR, "%s is not on this machine's PATH", command.items[0]);
    else if (!started)
        *fault = fault_of(HEALTH_ERROR, "cannot run %s: %s", command.items[0], strerror(errno));
    free(command.items);
    free(environment.items);
    return started;
}
