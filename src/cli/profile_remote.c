// `tputop profile` on a remote worker. The trace can be gigabytes, so it is analysed there, and stays there.
#include "commands.h"

#include "remote_command.h"

#include <stdio.h>

#define PLAN_LIMIT_MS MINUTE_MS
// This covers the longest capture, the wait for its trace, and the analysis.
#define CAPTURE_LIMIT_MS (30 * MINUTE_MS)

// Runs `tputop profile` on the first worker. Unless it `captures`, that only gives its plan.
static RemoteAnswer *run_profile(const Options *options, const WorkerRoutes *routes, bool captures) {
    RemoteWords words = remote_command_words(options, command_format(options));
    remote_command_add(&words, captures ? "--yes" : "--dry-run");
    return remote_command_run(options, routes, 1, &words, captures ? CAPTURE_LIMIT_MS : PLAN_LIMIT_MS, captures);
}

// Prints what the worker says that a capture would cost and risk. Returns whether it could make one.
static bool print_plan(const Options *options, const WorkerRoutes *routes) {
    RemoteAnswer *plan = run_profile(options, routes, false);
    remote_command_print_errors(routes->items, plan);
    bool ok = plan->ran && plan->status == EXIT_OK;
    Buf text = {0};
    remote_command_quote(&plan->output, &text);
    fputs(buf_string(&text), stderr);
    buf_free(&text);
    remote_answers_free(plan, 1);
    return ok;
}

// Every worker runs the same program, so the first stands for all.
static int capture_on_first(const Options *options, const WorkerRoutes *routes) {
    const WorkerRoute *route = routes->items;
    if (options->dry_run)
        return remote_command_relay(route, run_profile(options, routes, false));
    if (!print_plan(options, routes))
        return EXIT_FAILED;
    Error question;
    error_set(&question, "Capture that on %s, and leave the trace there?", route->name);
    int status = command_get_consent(options, question.text);
    if (status != EXIT_OK)
        return status;
    error_print("capturing on %s", route->name);
    return remote_command_relay(route, run_profile(options, routes, true));
}

int command_remote_profile(const Options *options) {
    Error error;
    if (text_equal(options->sources.profiler, "off")) {
        error_set(&error, "capturing is turned off, by --source profiler=off or the config file");
        return command_fail(&error);
    }
    if (options->sources.profiler) {
        error_set(&error, "a profiler's address does not reach the workers; set it in ~/.config/tputop/config there");
        return command_refuse(&error);
    }
    WorkerRoutes routes;
    int status =
        remote_command_find(options, &routes, &error) ? capture_on_first(options, &routes) : command_fail(&error);
    worker_routes_free(&routes);
    return status;
}
