// Which process is named as the one that grows, from a made-up /proc.
#include "../../src/source/host/memory_by_process.h"
#include "story.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOTAL_MIB 100000

static char root[] = "/tmp/tputop-census-XXXXXX";

static void put(Path path, const char *text) {
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void set_process(int pid, const char *name, int started, double mib, const char *cgroup) {
    char line[256];
    mkdir(procfs_path(root, "/proc/%d", pid).text, 0700);
    TEXT_FORMAT(line, "%d (%s) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 %.0f", pid, name, started,
                mib * MIB / (double)sysconf(_SC_PAGESIZE));
    put(procfs_path(root, "/proc/%d/stat", pid), line);
    put(procfs_path(root, "/proc/%d/cgroup", pid), text_short("0::%s", cgroup).text);
}

static GrowingProcess a_minute_later(MemoryByProcess *by_process, Capacity *capacity, double free_mib,
                                     const CgroupLimit *within) {
    by_process->taken_ms -= MINUTE_MS;
    capacity_set(capacity, free_mib, TOTAL_MIB);
    memory_by_process_tick(by_process, capacity, root, within);
    return capacity->grower;
}

static GrowingProcess grower_within(const CgroupLimit *within) {
    MemoryByProcess by_process = {0};
    Capacity capacity = {0};
    a_minute_later(&by_process, &capacity, 60000, within);
    GrowingProcess grower = {0};
    for (int minute = 0; minute < 2; minute++) {
        set_process(10, "python3", 5, 30000, "/box");
        set_process(11, "loader", 5, 1000 + 300 * minute, "/box");
        set_process(12, "loader", 5, 1000 + 200 * minute, "/box");
        set_process(20, "other", 5, 1000 + 900 * minute, "/");
        set_process(30, "reused pid", 5 + minute, 1000 + 5000 * minute, "/box");
        grower = a_minute_later(&by_process, &capacity, 50000 - 1000 * minute, within);
    }
    assert_int_equal(a_minute_later(&by_process, &capacity, 90000, within).pid, 0);
    free(by_process.processes);
    return grower;
}

static void the_one_that_grew_most_is_named_with_its_like(void **state) {
    (void)state;
    GrowingProcess grower = grower_within(NULL);
    assert_string_equal(grower.name, "other");
    assert_int_equal(grower.count, 1);
    grower = grower_within(&(CgroupLimit){.folder = procfs_path(root, "/sys/fs/cgroup/box")});
    assert_int_equal(grower.pid, 11);
    assert_int_equal(grower.count, 2);
    assert_near(grower.mib_a_minute.number, 500, 50);
}

static void no_process_is_read_while_memory_is_ample_or_level(void **state) {
    (void)state;
    MemoryByProcess ample = {0}, level = {0};
    Capacity capacity = {0};
    for (int minute = 0; minute < 5; minute++) {
        a_minute_later(&ample, &capacity, 95000 - 1000 * minute, NULL);
        a_minute_later(&level, &capacity, 5000, NULL);
    }
    assert_true(!ample.processes && !level.processes);
}

static int make_root(void **state) {
    (void)state;
    static const char *const folders[] = {"proc", "sys", "sys/fs", "sys/fs/cgroup", "sys/fs/cgroup/box"};
    int failed = !mkdtemp(root);
    for (int i = 0; !failed && i < COUNT_OF(folders); i++)
        failed = mkdir(procfs_path(root, "/%s", folders[i]).text, 0700);
    return failed;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_root(void **state) {
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_one_that_grew_most_is_named_with_its_like),
        cmocka_unit_test(no_process_is_read_while_memory_is_ample_or_level),
    };
    return cmocka_run_group_tests(tests, make_root, remove_root);
}
