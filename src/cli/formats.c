// `tputop formats`: lists the formats of a job's output, or shows what they make of one log.
#include "commands.h"

#include "base/mem.h"
#include "joblog/formats.h"

#include <stdlib.h>

// The lines of one kind that one format has read.
typedef struct {
    int64_t lines;
    LineEvent example; // the last of those with the most figures
} LineTally;

typedef struct {
    LineTally *items;
    int count;
} LineTallies;

static void list_formats(Buf *out) {
    for (int i = 0; formats_at(i); i++) {
        const LogFormat *format = formats_at(i);
        buf_format(out, "%-15s %s", format->name, format->description);
        if (format->path)
            buf_format(out, "%s(%s)", *format->description ? " " : "", format->path);
        buf_char(out, '\n');
    }
}

// Finds the tally for the event's format and kind, or adds an empty one.
static LineTally *tally_for(LineTallies *tallies, const LineEvent *event) {
    for (int i = 0; i < tallies->count; i++) {
        const LineEvent *example = &tallies->items[i].example;
        if (example->format == event->format && example->kind == event->kind)
            return &tallies->items[i];
    }
    LineTally *tally = APPEND(tallies->items, tallies->count);
    *tally = (LineTally){0};
    return tally;
}

static void count_line(void *context, const LineEvent *event) {
    LineTally *tally = tally_for(context, event);
    tally->lines++;
    // `has` holds a bit for each figure that the line gives.
    if (__builtin_popcount(event->has) >= __builtin_popcount(tally->example.has))
        tally->example = *event;
}

// Writes one row of the table: the format, the kind, the number of lines, and the example's figures.
static void write_tally(const LineTally *tally, Buf *out) {
    const LineEvent *example = &tally->example;
    buf_format(out, "%-15s %-13s %8lld", example->format ? example->format : "(guessed)", SAYS_NAMES[example->kind],
               (long long)tally->lines);
    const char *separator = "  ";
    for (LineFigure figure = 0; figure < SAID_COUNT; figure++) {
        if (!line_event_has(example, figure))
            continue;
        buf_format(out, "%s%s %.10g", separator, line_figure_name(figure), example->values[figure]);
        separator = ", ";
    }
    buf_char(out, '\n');
}

// Writes a table of what each format read in the log. Opening the input reads all of it, and calls count_line.
static bool explain_log(const char *path, Buf *out, Error *error) {
    LineTallies tallies = {0};
    InputOptions how = {.take_line = count_line, .context = &tallies};
    Input input;
    bool ok = input_open(&input, path, &how, error);
    if (ok && !input.attempt_count)
        ok = FAIL(error, "%s is a recording or a log of metrics, and not a job's output", path);
    input_close(&input);
    buf_format(out, "%-15s %-13s %8s  %s\n", "FORMAT", "KIND", "LINES", "TAKEN FROM ONE OF THEM");
    for (int i = 0; i < tallies.count; i++)
        write_tally(&tallies.items[i], out);
    free(tallies.items);
    return ok;
}

// No shell has seen a path in the config file, so its "~/" is still there.
static bool load_named_format(const char *typed, Error *error) {
    Buf path = {0};
    if (typed[0] == '~' && typed[1] == '/' && text_env("HOME"))
        buf_format(&path, "%s%s", text_env("HOME"), typed + 1);
    else
        buf_text(&path, typed);
    bool ok = formats_add_file(path.data, error);
    buf_free(&path);
    return ok;
}

bool command_load_formats(const Options *options, Error *error) {
    Error later;
    bool ok = true;
    for (int i = 0; i < options->log_format_count; i++)
        ok &= load_named_format(options->log_formats[i], ok ? error : &later);
    return formats_add_users(ok ? error : &later) && ok;
}

int command_formats(const Options *options) {
    Buf text = {0};
    Error error;
    if (options->argument_count == 0) {
        list_formats(&text);
    } else if (!explain_log(options->arguments[0], &text, &error)) {
        buf_free(&text);
        return command_fail(&error);
    }
    return command_finish(&text);
}
