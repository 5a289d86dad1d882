#include "launch.h"

#include "base/mem.h"
#include "host/local.h"

#include <string.h>
#include <unistd.h>

#define DEPTH_LIMIT 16

static const char *const SHELLS[] = {"sh", "bash", "dash", "ash", "busybox", "zsh", "fish", "ksh", "csh", "tcsh"};

// The name of the file that a process runs, or "". A script's own name would not tell what runs it.
static ShortText executable_of(int pid) {
    char path[LOCAL_PATH_SIZE] = "";
    if (readlink(procfs_path("", "/proc/%d/exe", pid).text, path, sizeof path - 1) < 0)
        return (ShortText){""};
    return text_short("%s", basename(path));
}

static bool is_shell(const char *executable) {
    return text_find(SHELLS, COUNT_OF(SHELLS), executable) >= 0;
}

static void look_at_command(WrappedCommand *command) {
    ShortText executable = executable_of(command->pid);
    if (is_shell(executable.text))
        command->launch = LAUNCH_SHELL;
    else if (text_starts(executable.text, "python"))
        command->launch = LAUNCH_DIRECT;
    else if (*executable.text)
        command->launch = LAUNCH_UNKNOWN;
}

static bool has_shell_above(int pid, int command_pid) {
    for (int depth = 0; depth < DEPTH_LIMIT && pid > 1 && pid != command_pid; depth++) {
        if (is_shell(executable_of(pid).text))
            return true;
        pid = procfs_parent("", pid);
    }
    return false;
}

static Launch launch_of(const WrappedCommand *command, int pid) {
    ProcessStat process;
    if (!pid || pid == command->pid)
        return command->launch;
    if (command->ended && procfs_process("", pid, &process))
        return LAUNCH_BACKGROUND;
    return command->launch == LAUNCH_SHELL || has_shell_above(pid, command->pid) ? LAUNCH_SHELL : LAUNCH_UNKNOWN;
}

void launch_describe(WrappedCommand *command, Sample *sample) {
    if (!command->pid)
        return;
    if (!command->ended)
        look_at_command(command);
    for (int h = 0; h < sample->host_count; h++) {
        Host *host = &sample->hosts[h];
        for (int i = 0; i < host->job_count; i++)
            if (host->jobs[i].wrapped)
                host->jobs[i].launch = launch_of(command, host->jobs[i].pid);
    }
}
