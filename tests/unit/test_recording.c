// Files that are cut or damaged anywhere, and replays against what was seen live.
#include "simulated.h"

#include "base/file.h"
#include "export/snapshot.h"
#include "record/writer.h"
#include "replay/player.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECONDS 12

static const char *const NAMES[] = {"run.jsonl", "run.jsonl.zst"};
static const Settings SETTINGS = {.price_usd = NAN};
static char folder[] = "/tmp/tputop-test-XXXXXX";

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder);
}

static int leave_folder(void **state) {
    (void)state;
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        unlink(NAMES[i]);
    return rmdir(folder);
}

static void ignore_news(void *context, const char *news) {
    (void)context;
    (void)news;
}

// Each second's duty cycle is its number, from `first` on.
static void append_run(const char *path, int first, int seconds) {
    Error error;
    Writer *writer = writer_open(path, (WriterListener){ignore_news, NULL}, &error);
    if (!writer)
        fail_msg("%s", error.text);
    Backlog *backlog = backlog_new();
    Story story = story_begin(1, 2);
    story.sample.at_ms = writer_next_ms(writer);
    writer_start(writer, backlog, 0);
    for (int i = 0; i < seconds; i++) {
        story_set(&story, FIGURE_DUTY, EVERY_DEVICE, first + i);
        backlog_add(backlog, &story.sample, false);
        story_skip(&story, 1);
    }
    assert_int_equal(writer_close(writer, NEVER_MS), WRITER_COMPLETE);
    backlog_free(backlog);
    story_end(&story);
}

// A bit for each duty cycle that the file gives. They must rise, and be whole.
static uint64_t seconds_in(const char *path, int *damage) {
    int fd = open(path, O_RDONLY);
    Reader *reader = reader_open(fd);
    uint64_t seen = 0;
    for (const Sample *sample; (sample = reader_next(reader));) {
        assert_int_equal(sample->hosts->device_count, 2);
        uint64_t bit = UINT64_C(1) << (int)sample->hosts->devices[1].figures[FIGURE_DUTY].number;
        assert_true(bit > seen);
        seen |= bit;
    }
    *damage = reader_damage(reader);
    reader_close(reader);
    close(fd);
    return seen;
}

static Buf fresh_recording(const char *path, int seconds) {
    Buf bytes = {0};
    unlink(path);
    append_run(path, 0, seconds);
    int fd = open(path, O_RDONLY);
    buf_commit(&bytes, (size_t)read(fd, buf_reserve(&bytes, 1 << 20), 1 << 20));
    close(fd);
    return bytes;
}

static void write_file(const char *path, const char *bytes, size_t length) {
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(file_write_all(fd, bytes, length), length);
    close(fd);
}

static void a_file_cut_at_any_byte_keeps_its_start_and_is_continued(void **state) {
    (void)state;
    for (int form = 0; form < COUNT_OF(NAMES); form++) {
        Buf whole = fresh_recording(NAMES[form], SECONDS);
        uint64_t before = 0;
        for (size_t length = 0; length <= whole.length; length++) {
            int damage, lines = 0;
            write_file(NAMES[form], whole.data, length);
            uint64_t kept = seconds_in(NAMES[form], &damage);
            assert_true(kept >= before && !(kept & (kept + 1)));
            for (size_t i = 0; i < length; i++)
                lines += whole.data[i + 1] == '\n'; // a line is whole without its end
            assert_true(form || __builtin_popcountll(kept) == MAX(lines - 1, 0));
            append_run(NAMES[form], 40, 2);
            assert_int_equal(seconds_in(NAMES[form], &damage), kept | UINT64_C(3) << 40);
            assert_int_equal(damage, 0);
            before = kept;
        }
        assert_int_equal(before, (1 << SECONDS) - 1);
        buf_free(&whole);
    }
}

static void zeroed_bytes_cost_only_their_stretch(void **state) {
    (void)state;
    for (int form = 0; form < COUNT_OF(NAMES); form++) {
        Buf whole = fresh_recording(NAMES[form], SECONDS);
        for (size_t at = 80; at + 4 < whole.length; at++) {
            char saved[4];
            int damage;
            memcpy(saved, whole.data + at, 4);
            memset(whole.data + at, 0, 4);
            write_file(NAMES[form], whole.data, whole.length);
            memcpy(whole.data + at, saved, 4);
            uint64_t kept = seconds_in(NAMES[form], &damage);
            // There are three stretches, and the damage may lie across two.
            assert_true(__builtin_popcountll(kept) >= 2);
            assert_true(damage || kept == (1 << SECONDS) - 1);
        }
        buf_free(&whole);
    }
}

// Seeks to times that reading the file through has found, and to its end.
static void check_seeks(const char *path) {
    int fd = open(path, O_RDONLY);
    Reader *through = reader_open(fd);
    Reader *seeking = reader_open(fd);
    int64_t first_ms, last_ms, last_wall_ms;
    assert_true(reader_span(seeking, &first_ms, &last_ms, &last_wall_ms));
    int64_t at_ms = 0;
    for (const Sample *sample; (sample = reader_next(through));) {
        bool follows_gap = sample->at_ms - at_ms > SECOND_MS;
        int64_t before_ms = at_ms;
        at_ms = sample->at_ms;
        if (!follows_gap || !before_ms)
            continue;
        reader_seek(seeking, at_ms - 1);
        assert_true(reader_next(seeking)->at_ms <= before_ms);
    }
    assert_int_equal(last_ms, at_ms);
    reader_close(seeking);
    reader_close(through);
    close(fd);
}

static void seeking_agrees_with_reading_through_a_joined_and_damaged_file(void **state) {
    (void)state;
    enum { RUN_S = 9000, DAMAGED_PLACES = 24 };
    Buf run = fresh_recording(NAMES[1], RUN_S);
    for (size_t place = 1; place < DAMAGED_PLACES; place++) {
        Buf joined = {0};
        buf_add(&joined, run.data, run.length);
        buf_add(&joined, run.data, run.length);
        joined.data[run.length * place / DAMAGED_PLACES] ^= 1;
        write_file(NAMES[1], joined.data, joined.length);
        check_seeks(NAMES[1]);
        buf_free(&joined);
    }
    buf_free(&run);
}

static void describe(const Model *model, Buf *out) {
    snapshot_write(FORMAT_JSON, model, true, out);
    for (const char *view = "123567"; *view; view++)
        simulated_screen(model, 100, 30, false, (char[]){*view, '\0'}, out);
}

static void any_moment_replays_as_it_was_live(void **state) {
    (void)state;
    static const char *const scenarios[] = {"checkpoint-stall", "input-bound", "gauge-suspect", "pod"};
    enum { MOMENTS = 8 };
    uint64_t seed = 3;
    for (int s = 0; s < COUNT_OF(scenarios); s++) {
        Simulated *simulated = simulated_begin(scenarios[s]);
        Backlog *backlog = backlog_new();
        Keyframes *keyframes = keyframes_new(1 << 20, NEVER_MS);
        Model *live = model_new(&SETTINGS);
        Buf seen[MOMENTS] = {0};
        int64_t moments_ms[MOMENTS];
        for (int m = 0; m < MOMENTS; m++) {
            for (int left = 1 + story_choose(&seed, 200); left; left--) {
                simulated_next(simulated, m % 2 ? ~0U : 0);
                for (int i = 0; i < simulated->sample.hosts->process_count; i++)
                    *simulated->sample.hosts->processes[i].command = '\0'; // never recorded
                backlog_add(backlog, &simulated->sample, false);
                advisor_add(live, &simulated->sample);
                keyframes_offer(keyframes, live);
            }
            moments_ms[m] = live->now.at_ms;
            describe(live, &seen[m]);
        }
        Player player;
        player_init(&player, reader_open_backlog(backlog), keyframes, &SETTINGS);
        for (int i = 0; i < MOMENTS; i++) {
            int m = (5 * i + 3) % MOMENTS;
            Buf replayed = {0};
            player_aim(&player, moments_ms[m], live->start_ms, live);
            assert_true(player_work(&player, NEVER_MS));
            describe(player.model, &replayed);
            assert_string_equal(replayed.data, seen[m].data);
            buf_free(&replayed);
            buf_free(&seen[m]);
        }
        player_free(&player);
        model_free(live);
        keyframes_free(keyframes);
        backlog_free(backlog);
        simulated_end(simulated);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_at_any_byte_keeps_its_start_and_is_continued),
        cmocka_unit_test(zeroed_bytes_cost_only_their_stretch),
        cmocka_unit_test(seeking_agrees_with_reading_through_a_joined_and_damaged_file),
        cmocka_unit_test(any_moment_replays_as_it_was_live),
    };
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
