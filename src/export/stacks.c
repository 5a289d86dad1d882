#include "export/stacks.h"

#include "base/units.h"
#include "shared/json_parts.h"
#include "shared/text_parts.h"

static void write_heading(const Stacks *stacks, Buf *out) {
    bool is_main_thread = !*stacks->thread;
    const char *thread = is_main_thread ? "main" : "working";
    buf_format(out, "Process %d (%s): %.0f %s of its %s thread in %s\n", stacks->pid, stacks->command, stacks->samples,
               stacks->samples == 1 ? "sample" : "samples", thread, units_duration(stacks->seconds).text);
    if (!is_main_thread)
        buf_format(out, "The main thread only waits, so this is thread %s\n", stacks->thread);
    buf_char(out, '\n');
}

static void write_line(const Stacks *stacks, const StackLine *line, Buf *out) {
    buf_format(out, "%6s  %s in %s", units_percent(stacks_percent(stacks, line->samples)).text, stacks_place(line).text,
               line->function);
    if (line->activity != STACK_OTHER)
        buf_format(out, ": %s", STACK_ACTIVITIES[line->activity].words);
    buf_char(out, '\n');
    if (*line->code)
        buf_format(out, "%10s%s\n", "", line->code);
}

// Writes the share of the time in each activity, and then in each line. `order` has the commonest activity first.
static void write_shares(const Stacks *stacks, const StackActivity *order, Buf *out) {
    for (int i = 0; i < STACK_COUNT && stacks->by_activity[order[i]] > 0; i++)
        buf_format(out, "%6s  %s\n", units_percent(stacks_percent(stacks, stacks->by_activity[order[i]])).text,
                   STACK_ACTIVITIES[order[i]].words);
    if (stacks->line_count)
        buf_text(out, "\nThe job's own lines, each with what it calls in libraries\n");
    for (int i = 0; i < stacks->line_count; i++)
        write_line(stacks, &stacks->lines[i], out);
    buf_char(out, '\n');
}

static void write_text(const Stacks *stacks, const StackActivity *order, Buf *out) {
    write_heading(stacks, out);
    if (!stacks_stopped(stacks))
        write_shares(stacks, order, out);
    else if (stacks->line_count)
        buf_format(out, "It was seen most at %s in %s\n\n", stacks_place(stacks->lines).text, stacks->lines->function);
    buf_format(out, "%s\n", stacks->verdict.summary);
    export_text_advice(&stacks->verdict, out);
}

static void write_json(const Stacks *stacks, const StackActivity *order, Buf *out) {
    json_open(out, NULL, '{');
    json_number(out, "schema", SCHEMA_VERSION);
    json_number(out, "pid", stacks->pid);
    json_text(out, "command", stacks->command);
    json_text_or_null(out, "framework", stacks->framework);
    json_rounded(out, "duration_s", stacks->seconds, 1);
    json_number(out, "samples", stacks->samples);
    json_text_or_null(out, "thread", stacks->thread);
    json_rounded(out, "stopped_pct", stacks->stopped_pct, 1);
    json_open(out, "activities", '[');
    for (int i = 0; i < STACK_COUNT; i++) {
        json_open(out, NULL, '{');
        json_text(out, "name", STACK_ACTIVITIES[order[i]].key);
        json_rounded(out, "time_pct", stacks_percent(stacks, stacks->by_activity[order[i]]), 1);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "lines", '[');
    for (int i = 0; i < stacks->line_count; i++) {
        const StackLine *line = &stacks->lines[i];
        json_open(out, NULL, '{');
        json_text(out, "file", line->file);
        json_number(out, "line", line->number);
        json_text(out, "function", line->function);
        json_text_or_null(out, "code", line->code);
        json_text(out, "activity", STACK_ACTIVITIES[line->activity].key);
        json_rounded(out, "time_pct", stacks_percent(stacks, line->samples), 1);
        json_close(out, '}');
    }
    json_close(out, ']');
    stacks_write_place(stacks, out);
    json_open(out, "verdict", '{');
    export_json_finding_words(&stacks->verdict, out);
    json_close(out, '}');
    json_close(out, '}');
    buf_char(out, '\n');
}

void stacks_write(Format format, const Stacks *stacks, Buf *out) {
    StackActivity order[STACK_COUNT];
    stacks_rank(stacks, order);
    if (format == FORMAT_JSON)
        write_json(stacks, order, out);
    else
        write_text(stacks, order, out);
}
