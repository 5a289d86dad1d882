#include "ui/terminal.h"

#include "base/mem.h"
#include "ui/screen.h"

#include <curses.h>
#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#define MOST_COLUMNS 1000
#define MOST_ROWS 500
#define SIGNAL_STACK_BYTES 65536

typedef struct {
    attr_t attributes;
    short pair;
} CellStyle;

static struct {
    SCREEN *screen;
    FILE *keyboard;
    TerminalStyle style;
    CellStyle styles[2][INK_COUNT]; // plain and selected
    Grid shown;
    char restore_sequence[128]; // what endwin would write, for where it cannot be called
    struct termios modes;
    bool has_modes;
    MEVENT click;
} terminal;

void terminal_settle_process(void) {
    const char *name = text_env("LC_ALL");
    name = name ? name : text_env("LC_CTYPE") ? text_env("LC_CTYPE") : text_env("LANG");
    // SSH passes on the name of a locale that this host may lack; the terminal speaks UTF-8 all the same.
    if (!setlocale(LC_CTYPE, "") && name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8")))
        setlocale(LC_CTYPE, "C.UTF-8");
    // These would pin the size.
    unsetenv("LINES");
    unsetenv("COLUMNS");
}

bool terminal_unicode(void) {
    const char *type = text_env("TERM") ? text_env("TERM") : "";
    return text_equal(nl_langinfo(CODESET), "UTF-8") && !(text_starts(type, "vt") && !text_starts(type, "vte"));
}

static bool is_usable(const char *type, int *colours) {
    int status;
    if (!type || setupterm(type, STDOUT_FILENO, &status) != OK)
        return false;
    bool usable = cursor_address != NULL;
    *colours = MAX(max_colors, 0);
    del_curterm(cur_term);
    return usable;
}

static const char *choose_type(int *colours) {
    const char *const types[] = {text_env("TERM"), "xterm-256color", "xterm", "vt100"};
    for (int i = 0; i < COUNT_OF(types); i++)
        if (is_usable(types[i], colours))
            return types[i];
    return NULL;
}

bool terminal_describe(char *out, size_t size) {
    int colours = 0;
    const char *type = choose_type(&colours), *asked = text_env("TERM") ? text_env("TERM") : "(unset)";
    if (type && text_equal(type, asked))
        text_format(out, size, "%s, %d colours", type, colours);
    else
        text_format(out, size, "TERM=%s has no usable terminfo entry; %s stands in", asked, type ? type : "nothing");
    return type && text_equal(type, asked);
}

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
// These end no program, or cannot be caught.
static const int HARMLESS[] = {SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGSTOP, SIGKILL};
static struct sigaction earlier_actions[NSIG];

static bool is_among(int number, const int *numbers, int count) {
    for (int i = 0; i < count; i++)
        if (numbers[i] == number)
            return true;
    return false;
}

// The signal then meets what it would have met: the default, or a sanitizer.
static void on_fatal_signal(int number) {
    terminal_rescue();
    sigaction(number, &earlier_actions[number], NULL);
    raise(number);
}

// A library may call exit, as ncurses does when it has no memory.
static void rescue_at_every_end(void) {
    static char room[SIGNAL_STACK_BYTES];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    for (int number = 1; number < NSIG; number++) {
        if (is_among(number, HARMLESS, COUNT_OF(HARMLESS)) || sigaction(number, NULL, &earlier_actions[number]) != 0)
            continue;
        if (earlier_actions[number].sa_handler == SIG_DFL || is_among(number, CRASHES, COUNT_OF(CRASHES)))
            sigaction(number, &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK}, NULL);
    }
    mem_on_running_out(terminal_rescue);
    atexit(terminal_rescue);
}

static void prepare_farewell(bool mouse) {
    const char *parts[] = {mouse ? "\033[?1006;1000l" : NULL, exit_attribute_mode, cursor_normal, keypad_local,
                           exit_ca_mode};
    // Padding, as an old terminal's entry has it, is for tputs alone.
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && !strstr(parts[i], "$<"))
            strncat(terminal.restore_sequence, parts[i],
                    sizeof terminal.restore_sequence - 1 - strlen(terminal.restore_sequence));
}

bool terminal_open(TerminalStyle style, Error *error) {
    int colours;
    terminal.style = style;
    terminal.style.ascii |= !terminal_unicode();
    terminal.has_modes = tcgetattr(STDOUT_FILENO, &terminal.modes) == 0;
    rescue_at_every_end();
    // Standard input may be the recording.
    terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    const char *type = choose_type(&colours);
    terminal.screen = type ? newterm(type, stdout, terminal.keyboard ? terminal.keyboard : stdin) : NULL;
    if (!terminal.screen)
        return FAIL(error,
                    "no terminfo entry for this terminal or for xterm; install ncurses-base, or use --format text");
    cbreak();
    noecho();
    nonl();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(25);
    curs_set(0);
    mouseinterval(0);
    prepare_farewell(style.mouse && terminal.keyboard &&
                     mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL));
    terminal.style.no_color = style.no_color || !has_colors() || start_color() != OK;
    if (!terminal.style.no_color)
        use_default_colors();
    // Until it has been resumed once, ncurses writes at each move of the cursor: dozens of packets a frame.
    endwin();
    refresh();
    return true;
}

// A terminal of direct colours takes them as they are.
static int palette_entry(int colour) {
    return COLORS > 256 && colour >= 8 ? colour : theme_nearest(colour, MIN(COLORS, 256));
}

static short pair_of(int foreground, int background) {
    int pair = foreground < 0 && background < 0 ? 0 : alloc_pair(foreground, background);
    return (short)MAX(pair, 0);
}

// Near black or white, whichever reads on a colour.
static int band_text(int colour) {
    int brightness = 3 * (colour >> 16) + 6 * (colour >> 8 & 255) + (colour & 255);
    return brightness > 1200 ? 0x080808 : 0xffffff;
}

// Without colour, a graph in full white would outshine a warning.
static bool is_quiet(Ink ink) {
    return ink == INK_FAINT || ink == INK_FRAME || ink == INK_DIVIDER || ink >= INK_GRADIENTS;
}

void terminal_set_theme(const Theme *theme) {
    bool colour = !terminal.style.no_color, rich = colour && COLORS >= 256;
    int background = rich ? palette_entry(theme->background) : COLOUR_DEFAULT;
    for (int ink = 0; ink < INK_COUNT; ink++) {
        int foreground = colour ? palette_entry(theme->inks[ink]) : COLOUR_DEFAULT;
        bool quiet = is_quiet((Ink)ink);
        bool band = ink == INK_WARNING_BAND || ink == INK_CRITICAL_BAND;
        bool bold =
            ink == INK_TITLE || ink == INK_WARNING || ink == INK_CRITICAL || band || (foreground < 0 && ink == INK_KEY);
        CellStyle plain = {bold ? A_BOLD : quiet && foreground < 0 ? A_DIM : A_NORMAL, pair_of(foreground, background)};
        if (band && rich && foreground >= 0)
            plain.pair = pair_of(palette_entry(band_text(theme->inks[ink])), foreground);
        else if (band)
            plain.attributes |= A_REVERSE;
        terminal.styles[0][ink] = plain;
        terminal.styles[1][ink] = (CellStyle){A_REVERSE, 0};
        if (rich && theme->selected_background != COLOUR_DEFAULT)
            terminal.styles[1][ink] = (CellStyle){
                A_BOLD, pair_of(palette_entry(theme->selected_text), palette_entry(theme->selected_background))};
    }
    terminal.shown.width = 0;
}

int terminal_key_fd(void) {
    return terminal.keyboard ? fileno(terminal.keyboard) : -1;
}

// Terminals send more spellings of a key than their terminfo entry lists, and none may be taken for typed letters.
static int read_escape(void) {
    int key = getch(), number = 0;
    if (key != '[' && key != 'O') {
        if (key != ERR)
            ungetch(key);
        return PRESS_ESCAPE;
    }
    while ((key = getch()) >= ' ' && key < '@')
        number = key >= '0' && key <= '9' && number < 100 ? 10 * number + key - '0' : number;
    static const int arrows[] = {PRESS_UP, PRESS_DOWN, PRESS_RIGHT, PRESS_LEFT};
    if (key >= 'A' && key <= 'D')
        return arrows[key - 'A'];
    if (key == 'H' || (key == '~' && (number == 1 || number == 7)))
        return PRESS_HOME;
    return key == 'F' || (key == '~' && (number == 4 || number == 8)) ? PRESS_END : KEY_MAX;
}

static int translate(int key) {
    static const int keys[][2] = {{KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
                                  {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
                                  {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
                                  {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
                                  {KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
                                  {0x7f, PRESS_BACKSPACE},    {'\b', PRESS_BACKSPACE},
                                  {KEY_ENTER, '\n'},          {'\r', '\n'}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] == key)
            return keys[i][1];
    return key ? key : KEY_MAX;
}

static int read_mouse(void) {
    if (getmouse(&terminal.click) != OK)
        return KEY_MAX;
    mmask_t pressed = terminal.click.bstate;
    if (pressed & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return pressed & BUTTON4_PRESSED ? PRESS_WHEEL_UP : PRESS_WHEEL_DOWN;
    return pressed & BUTTON1_PRESSED ? PRESS_CLICK : KEY_MAX;
}

void terminal_click(int *x, int *y) {
    *x = terminal.click.x;
    *y = terminal.click.y;
}

bool terminal_toggle_ascii(void) {
    terminal.style.ascii = !terminal.style.ascii || !terminal_unicode();
    terminal_invalidate();
    return terminal_unicode();
}

int terminal_key(void) {
    int key = getch();
    if (key == KEY_MOUSE)
        return read_mouse();
    return key == ERR ? 0 : key == PRESS_ESCAPE ? read_escape() : translate(key);
}

void terminal_prepare(Grid *grid) {
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(MIN(size.ws_row, MOST_ROWS), MIN(size.ws_col, MOST_COLUMNS))) {
        resize_term(MIN(size.ws_row, MOST_ROWS), MIN(size.ws_col, MOST_COLUMNS));
        terminal_invalidate();
    }
    grid->ascii = terminal.style.ascii;
    grid->braille = terminal.style.braille;
    grid_reset(grid, COLS, LINES);
}

static bool same_cell(const GridCell *a, const GridCell *b) {
    return a->glyph == b->glyph && a->mark == b->mark && a->ink == b->ink && a->selected == b->selected;
}

void terminal_show(const Grid *grid) {
    Grid *shown = &terminal.shown;
    bool all = shown->width != grid->width || shown->height != grid->height;
    if (all)
        grid_reset(shown, grid->width, grid->height);
    for (int i = 0; i < grid->cell_count; i++) {
        const GridCell *cell = &grid->cells[i];
        if (!all && same_cell(cell, &shown->cells[i]))
            continue;
        shown->cells[i] = *cell;
        CellStyle cell_style = terminal.styles[cell->selected][cell->ink];
        cchar_t character;
        setcchar(&character, (wchar_t[]){(wchar_t)cell->glyph, (wchar_t)cell->mark, 0}, cell_style.attributes,
                 cell_style.pair, NULL);
        if (cell->glyph)
            mvadd_wch(i / grid->width, i % grid->width, &character);
    }
    refresh();
}

void terminal_invalidate(void) {
    terminal.shown.width = 0;
    clearok(curscr, TRUE);
}

void terminal_suspend(void) {
    endwin();
    terminal_invalidate();
}

void terminal_close(void) {
    if (!terminal.screen)
        return;
    if (!isendwin())
        endwin();
    terminal.has_modes = false;
    *terminal.restore_sequence = '\0';
    grid_free(&terminal.shown);
}

void terminal_rescue(void) {
    struct pollfd out = {STDOUT_FILENO, POLLOUT, 0};
    if (*terminal.restore_sequence && poll(&out, 1, 0) == 1 && out.revents == POLLOUT &&
        write(STDOUT_FILENO, terminal.restore_sequence, strlen(terminal.restore_sequence)) > 0)
        *terminal.restore_sequence = '\0';
    if (terminal.has_modes)
        tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
}
