// `tputop stacks` on remote workers. It samples them all at once, and groups them by where they are.
#include "commands.h"

#include "base/mem.h"
#include "base/units.h"
#include "export/stacks.h"
#include "remote_command.h"
#include "source/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// On a worker, py-spy is given twice its time, and 20 s more.
#define GRACE_MS MINUTE_MS

// A worker's own advice is for someone who is logged in there.
static void explain_failure(RemoteAnswer *answer, Error *fault) {
    char *errors = buf_string(&answer->errors);
    errors[strcspn(errors, "\n")] = '\0';
    StackAccess access = stacks_access_by_error(errors);
    if (access == STACK_NO_SPY)
        error_set(fault, "py-spy is not there. Install it here, and it is sent along: pip install py-spy");
    else if (access == STACK_DENIED)
        error_set(fault,
                  "py-spy may not read the job. That takes --sudo, and in a container the SYS_PTRACE capability");
    else if (*errors)
        TEXT_SET(fault->text, remote_command_error_words(errors));
    else
        error_set(fault, "tputop ended with status %d", answer->status);
}

static void take_answer(RemoteAnswer *answer, WorkerStack *stack, WorkerSigns *signs) {
    if (!answer->ran)
        stack->fault = answer->fault;
    else if (answer->status != EXIT_OK)
        explain_failure(answer, &stack->fault);
    else
        stacks_read_worker(buf_string(&answer->output), stack, signs);
}

// A list that was typed may be in any order, so the workers' own numbers count where each that answered has one. The
// others then have none to show.
static void number_workers(const Options *options, const WorkerRoutes *routes, PodStacks *pod) {
    WorkerSet own = {0};
    int answered = 0;
    for (int i = 0; i < pod->count; i++) {
        answered += !*pod->stacks[i].fault.text;
        if (value_good(pod->stacks[i].own_number))
            worker_set_add(&own, (int)pod->stacks[i].own_number.number);
    }
    bool has_only_places = options->sources.remote.ssh.count || routes->items[0].is_unnumbered;
    bool goes_by_own = has_only_places && answered && own.count == answered;
    for (int i = 0; i < pod->count; i++) {
        Value own_number = pod->stacks[i].own_number;
        pod->signs[i].number = routes->items[i].worker;
        if (goes_by_own)
            pod->signs[i].number = value_good(own_number) ? (int)own_number.number : -1;
    }
}

static int print_groups(const Options *options, const WorkerRoutes *routes, RemoteAnswer *answers) {
    PodStacks pod = {.count = routes->count,
                     .stacks = mem_alloc((size_t)routes->count * sizeof *pod.stacks),
                     .signs = mem_alloc((size_t)routes->count * sizeof *pod.signs)};
    bool is_whole = true;
    for (int i = 0; i < pod.count; i++) {
        pod.stacks[i].name = routes->items[i].name;
        take_answer(&answers[i], &pod.stacks[i], &pod.signs[i]);
        is_whole &= !*pod.stacks[i].fault.text;
    }
    number_workers(options, routes, &pod);
    Buf text = {0};
    stacks_write_pod(options->format, &pod, &text);
    free(pod.stacks);
    free(pod.signs);
    remote_answers_free(answers, routes->count);
    int status = command_finish(&text);
    return is_whole ? status : EXIT_FAILED;
}

static int print_one(const WorkerRoute *route, RemoteAnswer *answer) {
    if (!answer->ran || answer->status == EXIT_OK)
        return remote_command_relay(route, answer);
    Error fault;
    explain_failure(answer, &fault);
    error_print("%s: %s", route->name, fault.text);
    remote_answers_free(answer, 1);
    return EXIT_FAILED;
}

int command_remote_stacks(const Options *options, int seconds) {
    WorkerRoutes routes;
    Error error;
    if (!remote_command_find(options, &routes, &error)) {
        worker_routes_free(&routes);
        return command_fail(&error);
    }
    if (isatty(STDERR_FILENO))
        error_print("sampling %d worker%s for %s, without pausing the job; Ctrl-C ends it early", routes.count,
                    text_plural(routes.count), units_duration(seconds).text);
    RemoteWords words = remote_command_words(options, routes.count > 1 ? FORMAT_JSON : command_format(options));
    RemoteAnswer *answers =
        remote_command_run(options, &routes, routes.count, &words, seconds * SECOND_MS * 2 + GRACE_MS, true);
    int status = routes.count > 1 ? print_groups(options, &routes, answers) : print_one(routes.items, answers);
    worker_routes_free(&routes);
    return status;
}
