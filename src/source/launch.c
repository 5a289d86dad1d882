#include "launch.h"

#include "host/command.h"
#include "host/procfs.h"

#include <string.h>

#define DEPTH_LIMIT 16

void launch_go_by_name(WrappedCommand *command, const char *program) {
    if (program && command_is_shell(basename(program)))
        command->launch = LAUNCH_SHELL;
}

// It goes by the file that the process runs, since a script's own name would not tell what runs it.
void launch_look_at_command(WrappedCommand *command) {
    if (!command->pid || command->ended)
        return;
    ShortText executable = procfs_executable("", command->pid);
    if (command_is_shell(executable.text))
        command->launch = LAUNCH_SHELL;
    else if (command_is_python(executable.text))
        command->launch = LAUNCH_DIRECT;
    else if (*executable.text)
        command->launch = LAUNCH_UNKNOWN;
}

// Whether the process, or an ancestor of it below the command, is a shell.
static bool has_shell_above(int pid, int command_pid) {
    for (int depth = 0; depth < DEPTH_LIMIT && pid > 1 && pid != command_pid; depth++) {
        if (command_is_shell(procfs_executable("", pid).text))
            return true;
        pid = procfs_parent("", pid);
    }
    return false;
}

// `pid` is the job's, or 0 where that is not known.
static Launch launch_of(WrappedCommand *command, int pid) {
    if (!pid || pid == command->pid)
        return command->launch;
    ProcessStat process;
    if (command->ended && procfs_process("", pid, &process))
        return LAUNCH_BACKGROUND;
    if (command->launch == LAUNCH_SHELL)
        return LAUNCH_SHELL;
    if (pid != command->last_job_pid) {
        command->last_job_pid = pid;
        command->last_job_has_shell = has_shell_above(pid, command->pid);
    }
    return command->last_job_has_shell ? LAUNCH_SHELL : LAUNCH_UNKNOWN;
}

void launch_describe(WrappedCommand *command, Sample *sample) {
    if (!command->pid)
        return;
    launch_look_at_command(command);
    for (int h = 0; h < sample->host_count; h++) {
        Host *host = &sample->hosts[h];
        for (int i = 0; i < host->job_count; i++)
            if (host->jobs[i].wrapped)
                host->jobs[i].launch = launch_of(command, host->jobs[i].pid);
    }
}
