// `tputop runs` prints a row for each run in the history or in some files.
#include "commands.h"

#include "progress_line.h"
#include "run_catalog.h"
#include "ui/terminal.h"

static int print_table(const Options *options, RunTable *table) {
    Error error;
    if (options->sort && !run_table_sort(table, options->sort, &error))
        return command_refuse(&error);
    terminal_prepare_process();
    Buf text = {0};
    run_table_write(command_format(options), table, terminal_unicode() && !options->ascii, &text);
    int status = command_finish(&text);
    for (int i = 0; options->format == FORMAT_CSV && i < table->notes.count; i++)
        error_print("%s", table->notes.lines[i].text);
    return status;
}

int command_runs(const Options *options) {
    RunCatalog catalog;
    Error error;
    bool ok = run_catalog_read(&catalog, options, &error);
    progress_line_clear();
    int status = ok ? print_table(options, &catalog.table) : command_fail(&error);
    run_catalog_free(&catalog);
    return status;
}
