#include "list_live.h"

#include "base/child.h"
#include "base/file.h"
#include "base/mem.h"
#include "busy_check.h"
#include "commands.h"
#include "dashboard.h"
#include "live/signals.h"
#include "source/inventory.h"
#include "tpu_options.h"
#include "ui/list_screen.h"
#include "ui/terminal.h"

#include <stdatomic.h>
#include <unistd.h>

#define READ_EVERY_MS MINUTE_MS
// A key that is held down asks for the list no more often than this.
#define LEAST_READ_GAP_MS (2 * SECOND_MS)
#define ASK_EVERY_MS (5 * MINUTE_MS)
// A keyboard that is readable this many times in a row and gives no key has been closed.
#define EMPTY_READ_LIMIT 100

// One reading of the project, on a thread of its own.
typedef struct {
    const char *project, *zone;
    int stop_fd, done_fd;
    pthread_t thread;
    bool runs;
    atomic_bool is_done; // then the rest is the front end's
    bool ok;
    Inventory inventory;
    Error error;
} ProjectReading;

typedef struct {
    const Options *options;
    const Theme *theme;
    int wake_fd, stop_fd;
    ProjectReading reading;
    int64_t read_ms, read_due_ms; // on the steady clock
    Inventory inventory;
    char project[CLOUD_NAME_SIZE]; // it stays, even if gcloud is given another
    BusyCheck busy_check;
    ListScreen screen;
    ListScene scene;
    Grid grid;
    Error failure, notice;
    int empty_reads;
    bool quitting;
} LiveList;

static void *read_project(void *argument) {
    ProjectReading *reading = argument;
    reading->ok =
        inventory_read(reading->project, reading->zone, reading->stop_fd, &reading->inventory, &reading->error);
    reading->is_done = true;
    file_wake(reading->done_fd);
    return NULL;
}

static void start_reading(LiveList *list) {
    const RemoteOptions *remote = &list->options->sources.remote;
    ProjectReading *reading = &list->reading;
    *reading = (ProjectReading){.project = *list->project ? list->project : remote->project,
                                .zone = remote->zone,
                                .stop_fd = list->stop_fd,
                                .done_fd = list->wake_fd};
    list->read_due_ms = NEVER_MS;
    reading->runs = child_thread(&reading->thread, read_project, reading);
    if (!reading->runs) {
        error_set(&reading->error, CHILD_NO_THREAD);
        reading->is_done = true;
    }
}

// A TPU keeps its answer as long as its state has not changed.
static void replace_inventory(LiveList *list, Inventory *fresh) {
    for (int i = 0; i < fresh->tpu_count && list->scene.asks_tpus; i++) {
        const ListedTpu *before = inventory_find(&list->inventory, &fresh->tpus[i]);
        if (before && text_equal(before->state, fresh->tpus[i].state))
            fresh->tpus[i].activity = before->activity;
    }
    inventory_free(&list->inventory);
    list->inventory = *fresh;
    *fresh = (Inventory){0};
    list->inventory.price_usd = list->options->settings.price_usd;
    TEXT_SET(list->project, list->inventory.project);
    list->scene.inventory = &list->inventory;
}

static void finish_reading(LiveList *list) {
    ProjectReading *reading = &list->reading;
    if (reading->runs)
        pthread_join(reading->thread, NULL);
    reading->runs = false;
    reading->is_done = false;
    list->read_ms = clock_steady_ms();
    list->read_due_ms = list->read_ms + READ_EVERY_MS;
    list->failure = reading->error;
    list->scene.failure = reading->ok ? NULL : list->failure.text;
    if (reading->ok)
        replace_inventory(list, &reading->inventory);
}

// A visit to a dashboard, a suspend or a long round can leave an answer too old to show.
static void drop_old_answers(Inventory *inventory) {
    int64_t oldest_ms = clock_wall_ms() - 2 * ASK_EVERY_MS;
    for (int i = 0; i < inventory->tpu_count; i++) {
        TpuActivity *activity = &inventory->tpus[i].activity;
        if (activity->asked_wall_ms < oldest_ms)
            *activity = (TpuActivity){.is_due = activity->is_due, .asked_wall_ms = activity->asked_wall_ms};
    }
}

static void follow_project(LiveList *list) {
    bool is_due = clock_steady_ms() >= list->read_due_ms;
    if (is_due && !list->inventory.simulated)
        start_reading(list);
    else if (is_due)
        list->read_due_ms = clock_steady_ms() + READ_EVERY_MS;
    if (list->reading.is_done)
        finish_reading(list);
    list->scene.is_reading = list->reading.runs;
    drop_old_answers(&list->inventory);
    if (list->scene.asks_tpus)
        busy_check_mark_due(&list->inventory, clock_wall_ms() - ASK_EVERY_MS);
}

static void toggle_asking(LiveList *list) {
    list->scene.asks_tpus = !list->scene.asks_tpus;
    busy_check_cancel(&list->busy_check);
    for (int i = 0; i < list->inventory.tpu_count; i++)
        list->inventory.tpus[i].activity = (TpuActivity){0};
}

static void refresh(LiveList *list) {
    if (!list->reading.runs)
        list->read_due_ms = list->read_ms + LEAST_READ_GAP_MS;
    if (list->scene.asks_tpus)
        busy_check_mark_due(&list->inventory, clock_wall_ms() - LEAST_READ_GAP_MS);
}

static void open_selected(LiveList *list) {
    const ListedTpu *tpu = list_screen_tpu(&list->screen, &list->scene);
    if (!tpu)
        return;
    TpuOptions own;
    if (!tpu_options_init(&own, list->options, &list->inventory, tpu, &list->notice)) {
        list->scene.notice = list->notice.text;
        return;
    }
    // One job runs on all the slices of a multislice.
    if (tpu->is_multislice && inventory_is_plain_name(tpu->request))
        TEXT_SET(own.name, tpu->request);
    // An answer that waited through the visit would pass for fresh, so those TPUs are asked again afterwards.
    busy_check_cancel(&list->busy_check);
    Visit visit = {.front_fd = list->wake_fd, .worker_fd = list->stop_fd};
    command_dashboard(&own.options, list->theme, &visit);
    list->quitting = signals_leaving();
    list->notice = visit.failure;
    list->scene.notice = *list->notice.text ? list->notice.text : NULL;
}

static void press(LiveList *list, int key) {
    int x, y;
    terminal_click(&x, &y);
    list->scene.notice = NULL;
    ListAction action = key == PRESS_CLICK ? list_screen_click(&list->screen, &list->scene, &list->grid, x, y)
                                           : list_screen_press(&list->screen, &list->scene, key);
    switch (action) {
    case LIST_NOTHING: break;
    case LIST_QUIT: list->quitting = true; break;
    case LIST_OPEN: open_selected(list); break;
    case LIST_ASK: toggle_asking(list); break;
    case LIST_REFRESH: refresh(list); break;
    case LIST_REDRAW: terminal_invalidate(); break;
    case LIST_ASCII: terminal_toggle_ascii(); break;
    }
}

static void read_keys(LiveList *list) {
    list->empty_reads++;
    for (int key = terminal_key(); key; key = terminal_key()) {
        list->empty_reads = 0;
        press(list, key);
        if (list->quitting || signals_stopping())
            return;
    }
    if (list->empty_reads > EMPTY_READ_LIMIT)
        list->quitting = true;
}

static bool first_reading_failed(const LiveList *list) {
    return list->scene.failure && !list->scene.inventory;
}

static void run_event_loop(LiveList *list) {
    enum { WAKE = BUSY_CHECKS_AT_ONCE, KEYBOARD, OUTPUT, FD_COUNT };
    while (!list->quitting && !signals_stopping()) {
        // The output is polled only to learn that it has hung up.
        struct pollfd fds[FD_COUNT] = {[WAKE] = {.fd = list->wake_fd, .events = POLLIN},
                                       [KEYBOARD] = {.fd = terminal_key_fd(), .events = POLLIN},
                                       [OUTPUT] = {.fd = STDOUT_FILENO}};
        dashboard_follow_job_control();
        follow_project(list);
        if (first_reading_failed(list))
            return;
        busy_check_step(&list->busy_check, list->options, &list->inventory, fds);
        inventory_sort(&list->inventory);
        terminal_prepare(&list->grid);
        list_screen_draw(&list->screen, &list->scene, &list->grid);
        terminal_show(&list->grid);
        poll(fds, FD_COUNT, clock_timeout_until(list->read_due_ms));
        file_clear_wake(list->wake_fd);
        if ((fds[KEYBOARD].revents | fds[OUTPUT].revents) & (POLLHUP | POLLERR | POLLNVAL))
            return;
        if (fds[KEYBOARD].revents)
            read_keys(list);
    }
}

bool list_live_run(const Options *options, const Theme *theme, Error *error) {
    LiveList list = {.options = options,
                     .theme = theme,
                     .wake_fd = file_open_wake(),
                     .stop_fd = file_open_wake(),
                     .scene.asks_tpus = options->busy};
    if (options->sources.demo) {
        inventory_make_up(options->sources.remote.zone, &list.reading.inventory);
        replace_inventory(&list, &list.reading.inventory);
    }
    signals_catch(list.wake_fd, list.stop_fd, true);
    terminal_prepare_process();
    bool ok = dashboard_open_terminal(options, theme, error);
    if (ok)
        run_event_loop(&list);
    if (first_reading_failed(&list) && !signals_stopping())
        ok = FAIL(error, "%s", list.scene.failure);

    signals_start_leaving();
    terminal_close();
    file_wake(list.stop_fd);
    busy_check_free(&list.busy_check);
    if (list.reading.runs)
        finish_reading(&list);
    inventory_free(&list.inventory);
    grid_free(&list.grid);
    return ok;
}
