#include "ui/terminal.h"

#include "base/mem.h"
#include "rescue.h"
#include "ui/keys.h"

#include <ctype.h>
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#define MOST_COLUMNS 1000
#define MOST_ROWS 500
#define ESCAPE_DELAY_MS 25
#define STOP_MOUSE_REPORTS "\033[?1006;1000l"
// This is returned for a key that means nothing here, since 0 says that there was none.
#define UNKNOWN_KEY KEY_MAX

typedef struct {
    attr_t attributes;
    short pair;
} CellStyle;

static struct {
    SCREEN *screen;
    FILE *keyboard; // or NULL
    TerminalStyle style;
    CellStyle ink_styles[INK_COUNT];
    CellStyle selected_style;
    Grid shown; // what ncurses was last given; with a width of 0, everything is given again
    MEVENT click;
} terminal;

// Whether the environment names a UTF-8 locale for characters.
static bool environment_asks_for_utf8(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (int i = 0; i < COUNT_OF(variables); i++) {
        const char *name = text_env(variables[i]);
        if (name)
            return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
    }
    return false;
}

void terminal_prepare_process(void) {
    bool has_locale = setlocale(LC_CTYPE, "") != NULL;
    // SSH passes on the name of a locale that this host may lack; the terminal speaks UTF-8 all the same.
    if (!has_locale && environment_asks_for_utf8())
        setlocale(LC_CTYPE, "C.UTF-8");
    // With these set, ncurses would ignore the window's real size.
    unsetenv("LINES");
    unsetenv("COLUMNS");
}

bool terminal_unicode(void) {
    const char *type = text_env("TERM");
    // The vt100 and its kin have no Unicode, but vte is a modern library.
    bool is_old_terminal = type && text_starts(type, "vt") && !text_starts(type, "vte");
    return text_equal(nl_langinfo(CODESET), "UTF-8") && !is_old_terminal;
}

// Whether terminfo knows a type and it can move the cursor. This also gives its number of colours.
static bool is_usable(const char *type, int *colours) {
    int status;
    if (!type || setupterm(type, STDOUT_FILENO, &status) != OK)
        return false;
    bool usable = cursor_address != NULL;
    *colours = MAX(max_colors, 0);
    del_curterm(cur_term);
    return usable;
}

// The type that TERM names or else a common one, or NULL if none is usable.
static const char *choose_type(int *colours) {
    const char *const types[] = {text_env("TERM"), "xterm-256color", "xterm", "vt100"};
    for (int i = 0; i < COUNT_OF(types); i++)
        if (is_usable(types[i], colours))
            return types[i];
    return NULL;
}

bool terminal_describe(char *out, size_t size) {
    int colours = 0;
    const char *type = choose_type(&colours);
    const char *asked = text_env("TERM") ? text_env("TERM") : "(unset)";
    if (type && text_equal(type, asked)) {
        text_format(out, size, "%s, %d colours", type, colours);
        return true;
    }
    text_format(out, size, "TERM=%s has no usable terminfo entry; %s stands in", asked, type ? type : "nothing");
    return false;
}

// Keys arrive one by one, unseen, and reading them never waits.
static void set_modes(void) {
    cbreak();
    noecho();
    nonl();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    mouseinterval(0);
}

// Asks for clicks and for the wheel, which is buttons 4 and 5.
static void start_mouse(void) {
    mmask_t granted = mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    if (granted)
        rescue_add_sequence(STOP_MOUSE_REPORTS);
}

static void start_colour(void) {
    if (has_colors() && start_color() == OK)
        use_default_colors();
    else
        terminal.style.no_color = true;
}

bool terminal_open(TerminalStyle style, Error *error) {
    terminal.style = style;
    terminal.style.ascii = style.ascii || !terminal_unicode();
    rescue_arm();
    // Standard input may be the recording.
    terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    int colours;
    const char *type = choose_type(&colours);
    if (type)
        terminal.screen = newterm(type, stdout, terminal.keyboard ? terminal.keyboard : stdin);
    if (!terminal.screen)
        return FAIL(error,
                    "no terminfo entry for this terminal or for xterm; install ncurses-base, or use --format text");
    set_modes();
    if (style.mouse && terminal.keyboard)
        start_mouse();
    rescue_add_sequence(exit_attribute_mode);
    rescue_add_sequence(cursor_normal);
    rescue_add_sequence(keypad_local);
    rescue_add_sequence(exit_ca_mode);
    if (!style.no_color)
        start_colour();
    // Until it has been resumed once, ncurses writes at each move of the cursor: dozens of packets a frame.
    endwin();
    refresh();
    return true;
}

// The number by which this terminal knows a colour. One that has direct colours takes them as they are, except that it
// reads the numbers below 8 as hues.
static int palette_entry(int colour) {
    bool is_direct = COLORS > 256 && colour >= 8;
    return is_direct ? colour : theme_nearest(colour, MIN(COLORS, 256));
}

// Pair 0 is the terminal's own colours, which also stand in when it has run out of pairs.
static short pair_of(int foreground, int background) {
    if (foreground == COLOUR_DEFAULT && background == COLOUR_DEFAULT)
        return 0;
    int pair = alloc_pair(foreground, background);
    return (short)MAX(pair, 0);
}

// The colour for text on a band: near black or white, whichever can be read on it.
static int band_text(int colour) {
    int brightness = 3 * (colour >> 16) + 6 * (colour >> 8 & 255) + (colour & 255);
    return brightness > 1200 ? 0x080808 : 0xffffff;
}

// Only with a full palette are backgrounds used, since a few hues could not match the theme's.
static bool has_full_palette(void) {
    return !terminal.style.no_color && COLORS >= 256;
}

// Without colour, keys stand out by being bold, and lines and graphs are dim so that they do not outshine a warning.
static attr_t attributes_of(Ink ink, bool has_colour) {
    if (ink >= INK_GRADIENTS)
        return has_colour ? A_NORMAL : A_DIM;
    switch (ink) {
    case INK_TITLE:
    case INK_WARNING:
    case INK_CRITICAL:
    case INK_WARNING_BAND:
    case INK_CRITICAL_BAND: return A_BOLD;
    case INK_KEY: return has_colour ? A_NORMAL : A_BOLD;
    case INK_FAINT:
    case INK_FRAME:
    case INK_DIVIDER: return has_colour ? A_NORMAL : A_DIM;
    default: return A_NORMAL;
    }
}

static CellStyle style_of(const Theme *theme, Ink ink) {
    int colour = terminal.style.no_color ? COLOUR_DEFAULT : palette_entry(theme->inks[ink]);
    int background = has_full_palette() ? palette_entry(theme->background) : COLOUR_DEFAULT;
    bool has_colour = colour != COLOUR_DEFAULT;
    bool is_band = ink == INK_WARNING_BAND || ink == INK_CRITICAL_BAND;
    attr_t attributes = attributes_of(ink, has_colour);
    if (is_band && has_colour && has_full_palette())
        return (CellStyle){attributes, pair_of(palette_entry(band_text(theme->inks[ink])), colour)};
    if (is_band)
        attributes |= A_REVERSE;
    return (CellStyle){attributes, pair_of(colour, background)};
}

static CellStyle selected_style_of(const Theme *theme) {
    if (!has_full_palette() || theme->selected_background == COLOUR_DEFAULT)
        return (CellStyle){A_REVERSE, 0};
    return (CellStyle){A_BOLD, pair_of(palette_entry(theme->selected_text), palette_entry(theme->selected_background))};
}

void terminal_set_theme(const Theme *theme) {
    for (Ink ink = 0; ink < INK_COUNT; ink++)
        terminal.ink_styles[ink] = style_of(theme, ink);
    terminal.selected_style = selected_style_of(theme);
    terminal.shown.width = 0;
}

int terminal_key_fd(void) {
    return terminal.keyboard ? fileno(terminal.keyboard) : -1;
}

// The key of a sequence that ends in this character and holds this number, as "ESC [ 1 ~" does.
static int key_of_sequence(int last, int number) {
    switch (last) {
    case 'A': return PRESS_UP;
    case 'B': return PRESS_DOWN;
    case 'C': return PRESS_RIGHT;
    case 'D': return PRESS_LEFT;
    case 'H': return PRESS_HOME;
    case 'F': return PRESS_END;
    case '~':
        if (number == 1 || number == 7)
            return PRESS_HOME;
        return number == 4 || number == 8 ? PRESS_END : UNKNOWN_KEY;
    default: return UNKNOWN_KEY;
    }
}

// Reads what follows an escape that ncurses did not recognise. Terminals send more spellings of a key than their
// terminfo entry lists, and none may be taken for typed letters.
static int read_escape(void) {
    int next = getch();
    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return PRESS_ESCAPE;
    }
    int number = 0;
    // A sequence's parameters are made of the characters below '@'.
    for (next = getch(); next >= ' ' && next < '@'; next = getch())
        if (isdigit(next) && number < 100)
            number = 10 * number + next - '0';
    return key_of_sequence(next, number);
}

// Turns a key as ncurses gives it into a character or a PRESS_ value.
static int translate(int key) {
    static const struct {
        int from, to;
    } keys[] = {{KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
                {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
                {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
                {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
                {KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
                {0x7f, PRESS_BACKSPACE},    {'\b', PRESS_BACKSPACE},
                {KEY_ENTER, '\n'},          {'\r', '\n'}};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].from == key)
            return keys[i].to;
    return key ? key : UNKNOWN_KEY;
}

static int read_mouse(void) {
    if (getmouse(&terminal.click) != OK)
        return UNKNOWN_KEY;
    mmask_t pressed = terminal.click.bstate;
    if (pressed & BUTTON4_PRESSED)
        return PRESS_WHEEL_UP;
    if (pressed & BUTTON5_PRESSED)
        return PRESS_WHEEL_DOWN;
    return pressed & BUTTON1_PRESSED ? PRESS_CLICK : UNKNOWN_KEY;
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
    switch (key) {
    case ERR: return 0;
    case KEY_MOUSE: return read_mouse();
    case PRESS_ESCAPE: return read_escape();
    default: return translate(key);
    }
}

static void follow_window_size(void) {
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        return;
    int height = MIN(size.ws_row, MOST_ROWS);
    int width = MIN(size.ws_col, MOST_COLUMNS);
    if (is_term_resized(height, width)) {
        resize_term(height, width);
        terminal_invalidate();
    }
}

void terminal_prepare(Grid *grid) {
    follow_window_size();
    grid->ascii = terminal.style.ascii;
    grid->braille = terminal.style.braille;
    grid_reset(grid, COLS, LINES);
}

static bool same_cell(const GridCell *a, const GridCell *b) {
    return a->glyph == b->glyph && a->mark == b->mark && a->ink == b->ink && a->selected == b->selected;
}

static void put_cell(const GridCell *cell, int x, int y) {
    // The right half of a wide character is drawn with its left.
    if (!cell->glyph)
        return;
    CellStyle style = cell->selected ? terminal.selected_style : terminal.ink_styles[cell->ink];
    cchar_t character;
    setcchar(&character, (wchar_t[]){(wchar_t)cell->glyph, (wchar_t)cell->mark, 0}, style.attributes, style.pair, NULL);
    mvadd_wch(y, x, &character);
}

void terminal_show(const Grid *grid) {
    Grid *shown = &terminal.shown;
    bool puts_all = shown->width != grid->width || shown->height != grid->height;
    if (puts_all)
        grid_reset(shown, grid->width, grid->height);
    for (int i = 0; i < grid->cell_count; i++) {
        const GridCell *cell = &grid->cells[i];
        if (!puts_all && same_cell(cell, &shown->cells[i]))
            continue;
        shown->cells[i] = *cell;
        put_cell(cell, i % grid->width, i / grid->width);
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
    rescue_disarm();
    grid_free(&terminal.shown);
}
