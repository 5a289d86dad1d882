// `tputop list` prints a project's TPUs, or on a terminal shows them live.
#include "commands.h"

#include "dashboard.h"
#include "export/inventory.h"
#include "list_live.h"
#include "roll_call.h"
#include "source/inventory.h"

static void ask_running_tpus(const Options *options, Inventory *inventory) {
    RollCall roll_call = {0};
    struct pollfd fds[ROLL_CALL_PLACES];
    roll_call_mark_due(inventory, 0);
    while (roll_call_step(&roll_call, options, inventory, fds))
        poll(fds, ROLL_CALL_PLACES, -1);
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
