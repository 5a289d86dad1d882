#include "dashboard.h"

#include "base/file.h"
#include "base/mem.h"
#include "live/signals.h"
#include "ui/terminal.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define NOTICE_MS (8 * SECOND_MS)
#define BRIEF_NOTICE_MS (2 * SECOND_MS)
// A seek that ends sooner shows none of the moments on its way.
#define QUIET_SEEK_MS 200
// A keyboard that is always readable and gives no keys has been closed.
#define EMPTY_READ_LIMIT 100

typedef struct {
    Shared *shared;
    Playback *playback;
    Recorder *recorder;
    Profiling *profiling;
    Model *run;
    Screen screen;
    Grid grid;
    const Theme *chosen_theme;
    int theme_step, empty_reads;
    Error notice, kept[NOTICE_LIMIT]; // the worker's are printed again once the screen is gone
    int kept_count;
    int64_t notice_until_ms, arrived_ms;
    bool quitting;
} Dashboard;

bool dashboard_possible(void) {
    const char *backend = text_env("MPLBACKEND");
    // A notebook's kernel hands its cells a terminal that cannot move its cursor.
    bool notebook = text_env("JPY_PARENT_PID") || (backend && strstr(backend, "inline"));
    return isatty(STDOUT_FILENO) && !(text_env("TERM") && text_equal(text_env("TERM"), "dumb")) &&
           !(notebook && !text_env("TMUX"));
}

static void next_theme(Dashboard *dashboard) {
    Theme theme = *dashboard->chosen_theme;
    Error ignored;
    // The built-in ones in turn, and then the one that was chosen.
    do
        dashboard->theme_step = (dashboard->theme_step + 1) % (BUILT_IN_THEME_COUNT + 1);
    while (dashboard->theme_step && text_equal(BUILT_IN_THEMES[dashboard->theme_step - 1].name, theme.name));
    if (dashboard->theme_step)
        theme_load(&theme, BUILT_IN_THEMES[dashboard->theme_step - 1].name, &ignored);
    terminal_set_theme(&theme);
    error_set(&dashboard->notice, "theme: %s", theme.name);
    dashboard->notice_until_ms = clock_steady_ms() + BRIEF_NOTICE_MS;
}

static void toggle_ascii(Dashboard *dashboard) {
    if (terminal_toggle_ascii())
        return;
    error_set(&dashboard->notice, "only ASCII here: the locale or the terminal has no UTF-8");
    dashboard->notice_until_ms = clock_steady_ms() + BRIEF_NOTICE_MS;
}

static void press(Dashboard *dashboard, int key) {
    const Scene *scene = &dashboard->playback->scene;
    int x, y;
    terminal_click(&x, &y);
    Action action = key == PRESS_CLICK ? screen_click(&dashboard->screen, scene, &dashboard->grid, x, y)
                                       : screen_press(&dashboard->screen, scene, key);
    bool started = dashboard->shared->stage != STAGE_STARTING;
    dashboard->notice_until_ms = 0;
    if (action.kind == ACTION_QUIT)
        dashboard->quitting = true;
    else if (action.kind == ACTION_REDRAW)
        terminal_invalidate();
    else if (action.kind == ACTION_THEME)
        next_theme(dashboard);
    else if (action.kind == ACTION_ASCII)
        toggle_ascii(dashboard);
    else if (action.kind == ACTION_CAPTURE)
        profiling_ask(dashboard->profiling, scene, screen_pid(&dashboard->screen, scene));
    else if (action.kind == ACTION_CONFIRM)
        profiling_confirm(dashboard->profiling);
    else if (action.kind == ACTION_CANCEL)
        profiling_cancel(dashboard->profiling);
    else if (action.kind == ACTION_RECORD && dashboard->recorder)
        recorder_toggle(dashboard->recorder);
    else if (action.kind != ACTION_NONE && started)
        playback_act(dashboard->playback, action);
}

static void take_notice(Dashboard *dashboard) {
    int64_t now_ms = clock_steady_ms();
    bool had_its_turn = now_ms >= dashboard->notice_until_ms - NOTICE_MS + BRIEF_NOTICE_MS;
    if (!had_its_turn || !shared_take_notice(dashboard->shared, &dashboard->notice))
        return;
    dashboard->notice_until_ms = now_ms + NOTICE_MS;
    dashboard->kept[dashboard->kept_count++ % NOTICE_LIMIT] = dashboard->notice;
}

static void follow_capture(Dashboard *dashboard) {
    Scene *scene = &dashboard->playback->scene;
    if (!profiling_advance(dashboard->profiling, scene) || dashboard->screen.view == VIEW_PROFILE)
        return;
    error_set(&dashboard->notice,
              scene->capture->stage ? "no profile was made: 9 says why" : "the profile is ready: 9 shows it");
    dashboard->notice_until_ms = clock_steady_ms() + NOTICE_MS;
}

static void draw(Dashboard *dashboard) {
    Playback *playback = dashboard->playback;
    int64_t now_ms = clock_steady_ms();
    if (!playback->seeking)
        dashboard->arrived_ms = now_ms;
    if (playback->seeking && now_ms - dashboard->arrived_ms < QUIET_SEEK_MS)
        return;
    Scene scene = playback->scene;
    scene.recording = dashboard->recorder && recorder_active(dashboard->recorder, &scene.recording_fails);
    scene.notice = now_ms < dashboard->notice_until_ms ? dashboard->notice.text : NULL;
    if (playback->seeking) {
        scene.position_ms = scene.model->now.at_ms;
        scene.notice = "seeking";
    }
    terminal_prepare(&dashboard->grid);
    screen_draw(&dashboard->screen, &scene, &dashboard->grid);
    terminal_show(&dashboard->grid);
    shared_set_wants(dashboard->shared, screen_wants(&dashboard->screen, &scene));
}

static void read_keys(Dashboard *dashboard) {
    dashboard->empty_reads++;
    for (int key, count = 0; count < 256 && !dashboard->quitting && (key = terminal_key()); count++) {
        dashboard->empty_reads = 0;
        // Only drawing finds where a page ends, which the next key of a burst acts on.
        if (count && dashboard->grid.cell_count) {
            grid_reset(&dashboard->grid, dashboard->grid.width, dashboard->grid.height);
            screen_draw(&dashboard->screen, &dashboard->playback->scene, &dashboard->grid);
        }
        press(dashboard, key);
    }
    dashboard->quitting |= dashboard->empty_reads > EMPTY_READ_LIMIT;
    dashboard->arrived_ms = dashboard->playback->seeking ? dashboard->arrived_ms : clock_steady_ms();
}

static void wait_for_news(Dashboard *dashboard) {
    struct pollfd fds[] = {
        {dashboard->shared->front_fd, POLLIN, 0}, {terminal_key_fd(), POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
    int64_t due_ms = MIN(playback_due_ms(dashboard->playback), profiling_due_ms(dashboard->profiling));
    if (dashboard->notice_until_ms > clock_steady_ms())
        due_ms = MIN(due_ms, MIN(dashboard->notice_until_ms, clock_steady_ms() + BRIEF_NOTICE_MS));
    if (poll(fds, COUNT_OF(fds), clock_timeout_until(due_ms)) <= 0)
        return;
    if (fds[0].revents)
        file_clear_wake(fds[0].fd);
    if ((fds[1].revents | fds[2].revents) & (POLLHUP | POLLERR | POLLNVAL))
        dashboard->quitting = true;
    else if (fds[1].revents)
        read_keys(dashboard);
}

static void loop(Dashboard *dashboard) {
    Shared *shared = dashboard->shared;
    while (!dashboard->quitting && !signals_stopping() && shared->stage < STAGE_ENDED) {
        if (signals_take_suspend()) {
            terminal_suspend();
            signals_suspend_now();
        }
        if (signals_take_continue())
            terminal_suspend();
        shared_take_model(shared, &dashboard->run);
        take_notice(dashboard);
        playback_advance(dashboard->playback, dashboard->run);
        follow_capture(dashboard);
        // The command names the error, once the screen is gone.
        const Reader *reader = dashboard->playback->player.reader;
        if (reader && reader_failed(reader, "", &(Error){0}))
            break;
        draw(dashboard);
        wait_for_news(dashboard);
    }
}

bool dashboard_run(const Options *options, const Theme *theme, Shared *shared, Playback *playback, Recorder *recorder,
                   Profiling *profiling, Error *error) {
    Dashboard dashboard = {.shared = shared,
                           .playback = playback,
                           .recorder = recorder,
                           .profiling = profiling,
                           .chosen_theme = theme,
                           .run = model_new(&options->settings),
                           .screen.span = playback->opens_whole ? SPAN_COUNT - 1 : 0,
                           .arrived_ms = clock_steady_ms()};
    // The password database can block, and under sudo it would name root.
    playback->scene.user = text_env("SUDO_USER") ? text_env("SUDO_USER") : text_env("USER");
    // With no TPU the error comes before the screen would, and nothing flashes.
    for (int64_t until_ms = clock_steady_ms() + QUIET_SEEK_MS; shared->stage == STAGE_STARTING && !signals_stopping() &&
                                                               clock_steady_ms() < until_ms &&
                                                               !shared_take_model(shared, &dashboard.run);)
        shared_wait(shared, -1, clock_timeout_until(until_ms));
    TerminalStyle look = {options->ascii, options->no_color || text_env("NO_COLOR"), options->braille,
                          !options->no_mouse};
    bool ok = shared->stage >= STAGE_ENDED || terminal_open(look, error);
    if (ok && shared->stage < STAGE_ENDED) {
        terminal_set_theme(theme);
        loop(&dashboard);
    }
    signals_start_leaving();
    profiling_stop(profiling);
    shared_stop(shared);
    terminal_close();
    for (int i = MAX(dashboard.kept_count - NOTICE_LIMIT, 0); i < dashboard.kept_count; i++)
        error_print("%s", dashboard.kept[i % NOTICE_LIMIT].text);
    model_free(dashboard.run);
    grid_free(&dashboard.grid);
    return ok;
}
