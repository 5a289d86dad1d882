// A dashboard sleeps, and the agent is called without asking the job's uptime, only while a job's end would be heard.
#include "../../src/source/host/owners.h"
#include "story.h"

#include <stdlib.h>
#include <unistd.h>

static void a_node_that_cannot_be_watched_is_not_counted_on(void **state) {
    (void)state;
    Device device = {.pid = 4242, .node = "/tmp/tputop-no-such-node"};
    Chips chips = {.devices = &device, .device_count = 1};
    Owners owners;
    owners_init(&owners, "", &chips);
    assert_true(owners_all_known(&owners));
    assert_false(owners_all_watched(&owners));
    owners_free(&owners);
}

static void a_closing_that_has_not_been_looked_into_is_news(void **state) {
    (void)state;
    Device device = {.pid = 4242, .node = "/tmp/tputop-XXXXXX"};
    Chips chips = {.devices = &device, .device_count = 1};
    int fd = mkstemp(device.node);
    Owners owners;
    owners_init(&owners, "", &chips);
    assert_true(owners_all_watched(&owners));
    close(fd);
    assert_false(owners_all_watched(&owners));
    owners_tick(&owners, false);
    assert_true(owners_all_watched(&owners));
    owners_free(&owners);
    unlink(device.node);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_that_cannot_be_watched_is_not_counted_on),
        cmocka_unit_test(a_closing_that_has_not_been_looked_into_is_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
