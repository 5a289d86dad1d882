// What must hold of any job's output, tried on seeded changes of the sample logs.
#include "job_logs.h"
#include "story.h"

#include <stdlib.h>
#include <string.h>

static unsigned short seed[3] = {1, 2, 3};

static size_t below(size_t limit) {
    return (size_t)nrand48(seed) % limit;
}

static void write_record(void *out, const LogRecord *record) {
    assert_false(record->step < 0 || record->step_s <= 0 || isinf(record->step_s));
    buf_format(out, "%g %g %g %g %g\n", record->step, record->step_s, record->elapsed_s, record->loss,
               record->tokens.per_s);
}

static void write_event(void *out, const LogEvent *event) {
    buf_format(out, "%s %g\n", EVENT_KINDS[event->kind].key, event->elapsed_s);
}

// All that comes of the bytes, fed in pieces of up to `piece`. With `pauses`, only where they end up.
static Buf reading_of(const Buf *bytes, size_t piece, bool pauses) {
    Buf out = {0};
    JobLog *log =
        joblog_new(pauses ? NULL : &(LogListener){.record = write_record, .event = write_event, .context = &out});
    for (size_t at = 0, length; at < bytes->length; at += length) {
        length = piece == SIZE_MAX ? piece : 1 + below(piece);
        length = MIN(length, bytes->length - at);
        joblog_feed(log, 0, bytes->data + at, length, 0);
        if (pauses && piece != SIZE_MAX)
            joblog_pause(log, 0);
    }
    joblog_end(log, 0);
    LogProgress end = joblog_progress(log, LOG_WHOLE);
    assert_false(end.step > end.total_steps);
    buf_format(&out, "%g %g %g %g %g", end.step, end.total_steps, end.step_s, end.loss,
               end.serving.output_tokens_per_s);
    joblog_free(log);
    return out;
}

static void assert_reads_alike(const Buf *plain, const Buf *other, size_t piece, bool pauses) {
    Buf expected = reading_of(plain, SIZE_MAX, pauses), got = reading_of(other, piece, pauses);
    assert_string_equal(buf_string(&got), buf_string(&expected));
    buf_free(&expected);
    buf_free(&got);
}

static void chunks_and_pauses_change_nothing(void **state) {
    (void)state;
    for (int i = 0; i < JOB_LOG_COUNT; i++) {
        Buf bytes = {0};
        buf_text(&bytes, JOB_LOGS[i].text);
        for (size_t piece = 1; piece < 1000; piece *= 3) {
            assert_reads_alike(&bytes, &bytes, piece, false);
            assert_reads_alike(&bytes, &bytes, piece, true);
        }
        buf_free(&bytes);
    }
}

static void line_ends_colours_and_a_byte_order_mark_change_nothing(void **state) {
    (void)state;
    static const char *const codes[] = {"\033[1;36m", "\033[0m", "\033[2K", "\033]0;title\a", "\033(B"};
    for (int i = 0; i < JOB_LOG_COUNT; i++) {
        Buf plain = {0}, dressed = {0};
        buf_text(&plain, JOB_LOGS[i].text);
        buf_text(&dressed, "\xef\xbb\xbf");
        for (const char *at = JOB_LOGS[i].text; *at; at++) {
            if (strchr(" :=/\n", *at) && below(2))
                buf_text(&dressed, codes[below(COUNT_OF(codes))]);
            if (*at == '\n')
                buf_char(&dressed, '\r');
            buf_char(&dressed, *at);
        }
        assert_reads_alike(&plain, &dressed, 50, false);
        buf_free(&plain);
        buf_free(&dressed);
    }
}

static void junk_and_endless_lines_read_alike_in_any_chunks(void **state) {
    (void)state;
    for (int round = 0; round < 500; round++) {
        Buf bytes = {0};
        for (int part = 0; part < 12; part++) {
            const char *text = JOB_LOGS[below((size_t)JOB_LOG_COUNT)].text;
            size_t start = below(strlen(text));
            buf_add(&bytes, text + start, below(strlen(text) - start));
            for (size_t junk = below(4); junk; junk--)
                buf_char(&bytes, (char)below(256));
            for (size_t digits = below(20) ? 0 : below(2 * (size_t)JOBLOG_LINE_LIMIT); digits; digits--)
                buf_char(&bytes, '9');
        }
        assert_reads_alike(&bytes, &bytes, 1 + below(6000), false);
        buf_free(&bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_and_pauses_change_nothing),
        cmocka_unit_test(line_ends_colours_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(junk_and_endless_lines_read_alike_in_any_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
