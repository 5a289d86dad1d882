// `tputop list` prints a project's TPUs, or on a terminal shows them live.
#include "commands.h"

#include "busy_check.h"
#include "dashboard.h"
#include "export/inventory.h"
#include "list_live.h"
#include "source/inventory.h"

static void ask_running_tpus(const Options *options, Inventory *inventory) {
    BusyCheck busy_check = {0};
    struct pollfd fds[BUSY_CHECKS_AT_ONCE];
    busy_check_mark_due(inventory, 0);
    while (busy_check_step(&busy_check, options, inventory, fds))
        poll(fds, BUSY_CHECKS_AT_ONCE, -1);
}

static int print_list(const Options *options) {
    const RemoteOptions *remote = &options->sources.remote;
    Inventory inventory;
    Error error;
    if (options->sources.demo)
        inventory_make_up(remote->zone, &inventory);
    else if (!inventory_read(remote->project, remote->zone, -1, &inventory, &error))
        return command_fail(&error);
    inventory.price_usd = options->settings.price_usd;
    if (options->busy)
        ask_running_tpus(options, &inventory);
    inventory_sort(&inventory);
    Buf text = {0};
    inventory_write(command_format(options), &inventory, &text);
    int status = command_finish(&text);
    for (int i = 0; i < inventory.notes.count; i++)
        error_print("%s", inventory.notes.lines[i].text);
    for (int i = 0; i < inventory.faults.count; i++)
        error_print("the list is not whole: %s", inventory.faults.lines[i].text);
    if (inventory.faults.count)
        status = EXIT_FAILED;
    inventory_free(&inventory);
    return status;
}

int command_list(const Options *options, const Theme *theme) {
    if (options->format || options->count || !dashboard_possible())
        return print_list(options);
    Error error;
    return list_live_run(options, theme, &error) ? EXIT_OK : command_fail(&error);
}
