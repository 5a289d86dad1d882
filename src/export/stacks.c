#include "export/stacks.h"

#include "base/units.h"
#include "shared/json_parts.h"
#include "shared/text_parts.h"

static void write_heading(const Stacks *stacks, Buf *out) {
    buf_format(out, "Process %d (%s): %.0f sample%s of its %s thread in %s\n", stacks->pid, stacks->command,
               stacks->samples, stacks->samples == 1 ? "" : "s", *stacks->thread ? "working" : "main",
               units_duration(stacks->seconds).text);
    if (*stacks->thread)
        buf_format(out, "The main thread only waits, so this is thread %s\n", stacks->thread);
    buf_char(out, '\n');
}

static void write_shares(const Stacks *stacks, const StackActivity *order, Buf *out) {
    for (int i = 0; i < STACK_COUNT && stacks->by_activity[order[i]] > 0; i++)
        buf_format(out, "%6s  %s\n", units_percent(stacks_percent(stacks, stacks->by_activity[order[i]])).text,
                   STACK_ACTIVITIES[order[i]].words);
    buf_text(out, stacks->line_count ? "\nThe job's own lines, each with what it calls in libraries\n" : "");
    for (const StackLine *line = stacks->lines; line < stacks->lines + stacks->line_count; line++) {
        buf_format(out, "%6s  %s in %s%s%s\n", units_percent(stacks_percent(stacks, line->samples)).text,
                   stacks_place(line).text, line->function, line->activity == STACK_OTHER ? "" : ": ",
                   line->activity == STACK_OTHER ? "" : STACK_ACTIVITIES[line->activity].words);
        if (*line->code)
            buf_format(out, "%10s%s\n", "", line->code);
    }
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
    for (const StackLine *line = stacks->lines; line < stacks->lines + stacks->line_count; line++) {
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
    json_open(out, "verdict", '{');
    export_json_finding_words(&stacks->verdict, out);
    json_close(out, '}');
    json_close(out, '}');
    buf_char(out, '\n');
}

void stacks_write(Format format, const Stacks *stacks, Buf *out) {
    StackActivity order[STACK_COUNT];
    stacks_rank(stacks, order);
    (format == FORMAT_JSON ? write_json : write_text)(stacks, order, out);
}
