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
// A seek that ends within this time shows none of the moments on its way.
#define QUIET_SEEK_MS 200
// The screen opens once there is something to show, or after this time.
#define OPENING_WAIT_MS 200
// A keyboard that is readable this many times in a row and gives no key has been closed.
#define EMPTY_READ_LIMIT 100
#define KEYS_PER_FRAME_LIMIT 256
// This stands for the theme that the user chose, among the indexes of the built-in ones.
#define CHOSEN_THEME (-1)

typedef struct {
    Shared *shared;
    Playback *playback;
    Recorder *recorder; // NULL in a replay
    Profiling *profiling;
    Model *run; // the latest that the worker has published
    OutputLines lines;
    Screen screen;
    Grid grid;
    const Theme *chosen_theme;
    int theme_index;
    int empty_reads;
    int64_t seek_began_ms; // on the steady clock
    bool quitting;
    bool goes_back; // only this screen ends, and the list of TPUs goes on

    Error notice;
    int64_t notice_until_ms; // on the steady clock
    // The worker's latest notices are kept in a ring, and printed again once the screen is gone.
    Error past_notices[NOTICE_LIMIT];
    int past_notice_count;
} Dashboard;

static bool is_in_notebook(void) {
    const char *backend = text_env("MPLBACKEND");
    return text_env("JPY_PARENT_PID") || (backend && strstr(backend, "inline"));
}

bool dashboard_possible(void) {
    if (!isatty(STDOUT_FILENO) || text_equal(text_env("TERM"), "dumb"))
        return false;
    // A notebook's kernel hands its cells a terminal that cannot move its cursor. A tmux that was started there can.
    return !is_in_notebook() || text_env("TMUX");
}

static void show_notice(Dashboard *dashboard, const char *text, int64_t duration_ms) {
    error_set(&dashboard->notice, "%s", text);
    dashboard->notice_until_ms = clock_steady_ms() + duration_ms;
}

// Goes through the built-in themes in turn, and then back to the one that was chosen.
static int next_theme_index(const Dashboard *dashboard) {
    for (int i = dashboard->theme_index + 1; i < BUILT_IN_THEME_COUNT; i++)
        if (!text_equal(BUILT_IN_THEMES[i].name, dashboard->chosen_theme->name))
            return i;
    return CHOSEN_THEME;
}

static void switch_theme(Dashboard *dashboard) {
    Theme theme = *dashboard->chosen_theme;
    dashboard->theme_index = next_theme_index(dashboard);
    Error error;
    if (dashboard->theme_index != CHOSEN_THEME)
        theme_load(&theme, BUILT_IN_THEMES[dashboard->theme_index].name, &error);
    terminal_set_theme(&theme);
    Error notice;
    error_set(&notice, "theme: %s", theme.name);
    show_notice(dashboard, notice.text, BRIEF_NOTICE_MS);
}

static void toggle_ascii(Dashboard *dashboard) {
    if (!terminal_toggle_ascii())
        show_notice(dashboard, "only ASCII here: the locale or the terminal has no UTF-8", BRIEF_NOTICE_MS);
}

static void carry_out(Dashboard *dashboard, Action action) {
    const Scene *scene = &dashboard->playback->scene;
    switch (action.kind) {
    case ACTION_NONE: break;
    case ACTION_QUIT: dashboard->quitting = true; break;
    case ACTION_LEAVE:
        dashboard->quitting = true;
        dashboard->goes_back = true;
        break;
    case ACTION_REDRAW: terminal_invalidate(); break;
    case ACTION_THEME: switch_theme(dashboard); break;
    case ACTION_ASCII: toggle_ascii(dashboard); break;
    case ACTION_CAPTURE: profiling_ask(dashboard->profiling, scene, screen_pid(&dashboard->screen, scene)); break;
    case ACTION_CONFIRM: profiling_confirm(dashboard->profiling); break;
    case ACTION_CANCEL: profiling_cancel(dashboard->profiling); break;
    default:
        if (action.kind == ACTION_RECORD && dashboard->recorder)
            recorder_toggle(dashboard->recorder);
        else if (dashboard->shared->stage != STAGE_STARTING)
            playback_act(dashboard->playback, action);
    }
}

static void press(Dashboard *dashboard, int key) {
    const Scene *scene = &dashboard->playback->scene;
    int x, y;
    terminal_click(&x, &y);
    Action action = key == PRESS_CLICK ? screen_click(&dashboard->screen, scene, &dashboard->grid, x, y)
                                       : screen_press(&dashboard->screen, scene, key);
    // Any key dismisses the notice.
    dashboard->notice_until_ms = 0;
    carry_out(dashboard, action);
}

// A notice of the worker's stays for at least BRIEF_NOTICE_MS before the next one replaces it.
static void take_worker_notice(Dashboard *dashboard) {
    int64_t shown_since_ms = dashboard->notice_until_ms - NOTICE_MS;
    if (clock_steady_ms() < shown_since_ms + BRIEF_NOTICE_MS)
        return;
    if (!shared_take_notice(dashboard->shared, &dashboard->notice))
        return;
    dashboard->notice_until_ms = clock_steady_ms() + NOTICE_MS;
    dashboard->past_notices[dashboard->past_notice_count % NOTICE_LIMIT] = dashboard->notice;
    dashboard->past_notice_count++;
}

static void print_past_notices(const Dashboard *dashboard) {
    for (int i = MAX(dashboard->past_notice_count - NOTICE_LIMIT, 0); i < dashboard->past_notice_count; i++)
        error_print("%s", dashboard->past_notices[i % NOTICE_LIMIT].text);
}

// A capture that ends while another view is open gets a notice.
static void follow_capture(Dashboard *dashboard) {
    Scene *scene = &dashboard->playback->scene;
    bool has_just_ended = profiling_advance(dashboard->profiling, scene);
    if (!has_just_ended || dashboard->screen.view == VIEW_PROFILE)
        return;
    bool failed = scene->capture->stage == CAPTURE_FAILED;
    show_notice(dashboard, failed ? "no profile was made: 9 says why" : "the profile is ready: 9 shows it", NOTICE_MS);
}

static void draw(Dashboard *dashboard) {
    Playback *playback = dashboard->playback;
    int64_t now_ms = clock_steady_ms();
    if (!playback->seeking)
        dashboard->seek_began_ms = now_ms;
    else if (now_ms - dashboard->seek_began_ms < QUIET_SEEK_MS)
        return;
    // Lines that the user has scrolled back to read must hold still.
    if (!dashboard->screen.scrolled_back)
        shared_copy_lines(dashboard->shared, &dashboard->lines);
    playback->scene.lines = &dashboard->lines;
    Scene scene = playback->scene;
    scene.recording = dashboard->recorder && recorder_is_active(dashboard->recorder);
    scene.recording_fails = scene.recording && recorder_is_failing(dashboard->recorder);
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

// Only drawing finds where a page ends, which the next key of a burst may act on. This frame is not shown.
static void draw_between_keys(Dashboard *dashboard) {
    if (dashboard->grid.cell_count == 0)
        return;
    grid_reset(&dashboard->grid, dashboard->grid.width, dashboard->grid.height);
    screen_draw(&dashboard->screen, &dashboard->playback->scene, &dashboard->grid);
}

static void read_keys(Dashboard *dashboard) {
    dashboard->empty_reads++;
    for (int count = 0; count < KEYS_PER_FRAME_LIMIT && !dashboard->quitting; count++) {
        int key = terminal_key();
        if (!key)
            break;
        dashboard->empty_reads = 0;
        if (count > 0)
            draw_between_keys(dashboard);
        press(dashboard, key);
    }
    if (dashboard->empty_reads > EMPTY_READ_LIMIT)
        dashboard->quitting = true;
    if (!dashboard->playback->seeking)
        dashboard->seek_began_ms = clock_steady_ms();
}

// When the screen next changes by itself, on the steady clock.
static int64_t next_change_ms(const Dashboard *dashboard) {
    int64_t playback_ms = playback_due_ms(dashboard->playback);
    int64_t profiling_ms = profiling_due_ms(dashboard->profiling);
    int64_t due_ms = MIN(playback_ms, profiling_ms);
    int64_t now_ms = clock_steady_ms();
    if (dashboard->notice_until_ms <= now_ms)
        return due_ms;
    // Another notice may be waiting for its turn.
    int64_t notice_ms = MIN(dashboard->notice_until_ms, now_ms + BRIEF_NOTICE_MS);
    return MIN(due_ms, notice_ms);
}

static void wait_for_input(Dashboard *dashboard) {
    enum { WORKER, KEYBOARD, OUTPUT };
    // The output is polled only to learn that it has hung up.
    struct pollfd fds[] = {[WORKER] = {.fd = dashboard->shared->front_fd, .events = POLLIN},
                           [KEYBOARD] = {.fd = terminal_key_fd(), .events = POLLIN},
                           [OUTPUT] = {.fd = STDOUT_FILENO}};
    if (poll(fds, COUNT_OF(fds), clock_timeout_until(next_change_ms(dashboard))) <= 0)
        return;
    if (fds[WORKER].revents)
        file_clear_wake(fds[WORKER].fd);
    bool terminal_has_gone = (fds[KEYBOARD].revents | fds[OUTPUT].revents) & (POLLHUP | POLLERR | POLLNVAL);
    if (terminal_has_gone)
        dashboard->quitting = true;
    else if (fds[KEYBOARD].revents)
        read_keys(dashboard);
}

// After a stop that tputop did not see coming, the terminal is given back too, so that the next frame sets it up anew.
void dashboard_follow_job_control(void) {
    if (signals_take_suspend()) {
        terminal_suspend();
        signals_suspend_now();
    }
    if (signals_take_continue())
        terminal_suspend();
}

// The command prints the error, once the screen is gone.
static bool player_has_failed(const Playback *playback) {
    const Reader *reader = playback->player.reader;
    Error ignored;
    return reader && reader_failed(reader, "", &ignored);
}

static void run_event_loop(Dashboard *dashboard) {
    Shared *shared = dashboard->shared;
    while (!dashboard->quitting && !signals_stopping() && !shared_has_ended(shared)) {
        dashboard_follow_job_control();
        shared_take_model(shared, &dashboard->run);
        take_worker_notice(dashboard);
        playback_advance(dashboard->playback, dashboard->run);
        follow_capture(dashboard);
        if (player_has_failed(dashboard->playback))
            break;
        draw(dashboard);
        wait_for_input(dashboard);
    }
}

// With no TPU the worker fails during this wait, so its error comes without the screen flashing first.
static void wait_for_first_model(Dashboard *dashboard) {
    Shared *shared = dashboard->shared;
    int64_t until_ms = clock_steady_ms() + OPENING_WAIT_MS;
    while (shared->stage == STAGE_STARTING && !signals_stopping() && clock_steady_ms() < until_ms) {
        if (shared_take_model(shared, &dashboard->run))
            return;
        shared_wait(shared, -1, clock_timeout_until(until_ms));
    }
}

bool dashboard_open_terminal(const Options *options, const Theme *theme, Error *error) {
    TerminalStyle style = {.ascii = options->ascii,
                           .no_color = options->no_color || text_env("NO_COLOR"),
                           .braille = options->braille,
                           .mouse = !options->no_mouse};
    if (!terminal_open(style, error))
        return false;
    terminal_set_theme(theme);
    return true;
}

static bool open_and_run(Dashboard *dashboard, const Options *options, Error *error) {
    wait_for_first_model(dashboard);
    if (shared_has_ended(dashboard->shared))
        return true;
    bool is_open = dashboard->playback->scene.opened_from_list;
    if (!is_open && !dashboard_open_terminal(options, dashboard->chosen_theme, error))
        return false;
    run_event_loop(dashboard);
    return true;
}

bool dashboard_run(const Options *options, const Theme *theme, Shared *shared, Playback *playback, Recorder *recorder,
                   Profiling *profiling, Error *error) {
    Dashboard dashboard = {.shared = shared,
                           .playback = playback,
                           .recorder = recorder,
                           .profiling = profiling,
                           .chosen_theme = theme,
                           .theme_index = CHOSEN_THEME,
                           .run = model_new(&options->settings),
                           .screen.span = playback->opens_whole ? SPAN_COUNT - 1 : 0,
                           .seek_began_ms = clock_steady_ms()};
    // The name comes from the environment, since the password database can block, and under sudo would name root.
    playback->scene.user = text_env("SUDO_USER") ? text_env("SUDO_USER") : text_env("USER");

    bool ok = open_and_run(&dashboard, options, error);

    bool list_goes_on = playback->scene.opened_from_list && (dashboard.goes_back || !dashboard.quitting);
    if (!list_goes_on)
        signals_start_leaving();
    profiling_stop(profiling);
    shared_stop(shared);
    if (list_goes_on)
        terminal_suspend();
    else
        terminal_close();
    print_past_notices(&dashboard);
    model_free(dashboard.run);
    playback->scene.lines = NULL;
    buf_free(&dashboard.lines.text);
    grid_free(&dashboard.grid);
    return ok;
}
