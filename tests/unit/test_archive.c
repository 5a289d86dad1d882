// The history's limit on size, reading while it is trimmed, and the join to a live run.
#include "../../src/live/history_join.h"
#include "simulated.h"

#include "history/keeper.h"

#include <stdlib.h>
#include <unistd.h>

#define LIMIT_BYTES (128 << 10)

static void keep_minutes(Keeper *keeper, Simulated *simulated, Backlog *backlog, Reader *reader, int minutes) {
    for (int second = 0; second < 60 * minutes; second++) {
        backlog_add(backlog, simulated_next(simulated, 0), false);
        assert_true(keeper_catch_up(keeper, reader, &(Error){0}));
    }
}

static void it_stays_within_its_size_and_a_reader_outlives_the_trimming(void **state) {
    (void)state;
    KeeperSettings keeping = {{"/tmp/tputop-test-XXXXXX", "h"}, 7 * DAY_MS, LIMIT_BYTES, 0, true};
    assert_non_null(mkdtemp(keeping.folder.path));
    Error error;
    Keeper *keeper = keeper_open(&keeping, &error);
    Simulated *simulated = simulated_begin("healthy");
    while (simulated_next(simulated, 0)->at_ms < keeper_origin_ms(keeper))
        continue;
    Backlog *backlog = backlog_new();
    Reader *source = reader_open_backlog(backlog);
    keep_minutes(keeper, simulated, backlog, source, 10);
    Archive archive;
    assert_true(archive_list(&archive, &keeping.folder, 0, &error));
    Reader *reader = archive_read(&archive, 0, NULL);
    int64_t first_ms = reader_next(reader)->at_ms, last_ms = 0;
    archive_free(&archive);

    keep_minutes(keeper, simulated, backlog, source, 80);
    assert_true(keeper_hit_size_limit(keeper));
    assert_true(keeper_close(keeper, &error) && archive_list(&archive, &keeping.folder, 0, &error));
    assert_in_range(archive_bytes(&archive), LIMIT_BYTES * 3 / 4, LIMIT_BYTES);
    assert_true(archive.volumes->mark.first_ms > first_ms + 10 * MINUTE_MS);
    for (const Sample *sample; (sample = reader_next(reader));)
        last_ms = sample->at_ms;
    assert_int_equal(last_ms, backlog_last_ms(backlog));
    assert_int_equal(reader_damage(reader), 0);

    for (int i = 0; i < archive.count; i++)
        assert_true(folder_remove(&keeping.folder, archive.volumes[i].mark.name.text));
    assert_int_equal(rmdir(keeping.folder.path), 0);
    archive_free(&archive);
    reader_close(reader);
    reader_close(source);
    backlog_free(backlog);
    simulated_end(simulated);
}

static void a_job_keeps_its_id_across_the_join_and_no_event_comes_twice(void **state) {
    (void)state;
    Simulated *simulated = simulated_begin("healthy");
    Sample last = {0}, first = {0};
    sample_copy(&last, simulated_next(simulated, 0));
    sample_copy(&first, &last);
    Host *host = first.hosts;
    first.at_ms += SECOND_MS;
    last.hosts->job = 7;
    host->job = 2;
    host->jobs->id += 100;
    for (int i = 0; i < host->device_count; i++)
        host->devices[i].job = host->jobs->id;
    host->event_count = 0;
    *APPEND(host->events, host->event_count) = (Event){.kind = EVENT_COMPILE, .age_s = value_of(30)};
    *APPEND(host->events, host->event_count) =
        (Event){.kind = EVENT_SAVE, .job = host->jobs->id, .age_s = value_of(0.5)};

    HistoryJoin join = {0};
    history_join_init(&join, &last, &first);
    history_join_apply(&join, &first);
    int id = last.hosts->jobs->id;
    assert_true(host->job == 7 && host->jobs->id == id && host->devices[3].job == id);
    assert_true(host->event_count == 1 && host->events->kind == EVENT_SAVE && host->events->job == id);
    history_join_free(&join);
    sample_free(&last);
    sample_free(&first);
    simulated_end(simulated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_stays_within_its_size_and_a_reader_outlives_the_trimming),
        cmocka_unit_test(a_job_keeps_its_id_across_the_join_and_no_event_comes_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
