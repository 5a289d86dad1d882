#include "ui/theme.h"

#include "base/file.h"
#include "base/mem.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_THEME "default"
// This stands for the colour of a key that a theme does not have.
#define UNSET (-2)

// A gradient is given by up to three colours, its stops.
enum { STOP_START, STOP_MID, STOP_END, STOP_COUNT };

// The keys of a theme file. After the single colours come the stops of each gradient in turn.
enum {
    KEY_MAIN_BG,
    KEY_MAIN_FG,
    KEY_TITLE,
    KEY_HI_FG,
    KEY_SELECTED_BG,
    KEY_SELECTED_FG,
    KEY_INACTIVE_FG,
    KEY_GRAPH_TEXT,
    KEY_METER_BG,
    KEY_DIV_LINE,
    KEY_CPU_BOX,
    KEY_GOOD,
    KEY_WARNING,
    KEY_CRITICAL,
    KEY_GRADIENTS,
    KEY_COUNT = KEY_GRADIENTS + STOP_COUNT * GRADIENT_COUNT
};

static const char *const KEY_NAMES[KEY_GRADIENTS] = {
    [KEY_MAIN_BG] = "main_bg",
    [KEY_MAIN_FG] = "main_fg",
    [KEY_TITLE] = "title",
    [KEY_HI_FG] = "hi_fg",
    [KEY_SELECTED_BG] = "selected_bg",
    [KEY_SELECTED_FG] = "selected_fg",
    [KEY_INACTIVE_FG] = "inactive_fg",
    [KEY_GRAPH_TEXT] = "graph_text",
    [KEY_METER_BG] = "meter_bg",
    [KEY_DIV_LINE] = "div_line",
    [KEY_CPU_BOX] = "cpu_box",
    [KEY_GOOD] = "good",
    [KEY_WARNING] = "warning",
    [KEY_CRITICAL] = "critical",
};
// Each of our gradients borrows the name of one of btop's.
static const char *const GRADIENT_NAMES[GRADIENT_COUNT] = {
    [GRADIENT_BUSY] = "cpu",  [GRADIENT_MXU] = "download", [GRADIENT_HBM] = "used",    [GRADIENT_BANDWIDTH] = "upload",
    [GRADIENT_IDLE] = "temp", [GRADIENT_HOST] = "process", [GRADIENT_LOSS] = "cached", [GRADIENT_PACE] = "available",
};
static const char *const STOP_NAMES[STOP_COUNT] = {"start", "mid", "end"};

static int first_stop_key(Gradient gradient) {
    return KEY_GRADIENTS + STOP_COUNT * (int)gradient;
}

// Returns -1 for a key that tputop has no use for.
static int find_key(const char *name) {
    for (Gradient gradient = 0; gradient < GRADIENT_COUNT; gradient++)
        for (int stop = 0; stop < STOP_COUNT; stop++)
            if (text_equal(name, text_short("%s_%s", GRADIENT_NAMES[gradient], STOP_NAMES[stop]).text))
                return first_stop_key(gradient) + stop;
    return text_find(KEY_NAMES, KEY_GRADIENTS, name);
}

// Reads "RRGGBB", or "XX" for a grey.
static bool parse_hex_colour(const char *text, int *colour) {
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (text[digits] || (digits != 2 && digits != 6))
        return false;
    int number = (int)strtol(text, NULL, 16);
    *colour = digits == 2 ? number * 0x010101 : number;
    return true;
}

// Reads "R G B".
static bool parse_decimal_colour(const char *text, int *colour) {
    *colour = 0;
    for (int i = 0; i < 3; i++) {
        char *end;
        long part = strtol(text, &end, 10);
        if (end == text || part < 0 || part > 255)
            return false;
        *colour = *colour << 8 | (int)part;
        text = end;
    }
    return !*text;
}

// An empty value asks for the terminal's own colour.
static bool parse_colour(const char *text, int *colour) {
    if (!*text) {
        *colour = COLOUR_DEFAULT;
        return true;
    }
    return *text == '#' ? parse_hex_colour(text + 1, colour) : parse_decimal_colour(text, colour);
}

// Cuts the value out of what follows the "=". It ends at its closing quote, or else before a comment.
static char *value_of_line(char *rest) {
    char *value = text_trim(rest);
    if (!*value)
        return value;
    bool is_quoted = *value == '"' || *value == '\'';
    char *closing_quote = is_quoted ? strchr(value + 1, *value) : NULL;
    char *comment = strstr(value + 1, " #");
    if (closing_quote)
        closing_quote[1] = '\0';
    else if (comment)
        *comment = '\0';
    return text_trim(text_unquote(text_trim(value)));
}

// Reads the lines of the form theme[KEY]="VALUE", and skips all others. A key that is not there is left UNSET.
static bool read_keys(int colours[KEY_COUNT], char *text, const char *origin, Error *error) {
    for (int i = 0; i < KEY_COUNT; i++)
        colours[i] = UNSET;
    bool has_known_key = false;
    for (int number = 1; text; number++) {
        char *line = text_trim(strsep(&text, "\n"));
        if (!text_starts(line, "theme["))
            continue;
        char *name = line + strlen("theme[");
        char *name_end = strchr(name, ']');
        char *equals = name_end ? strchr(name_end, '=') : NULL;
        if (!equals)
            return FAIL(error, "%s:%d: expected theme[KEY]=\"VALUE\"", origin, number);
        *name_end = '\0';
        int key = find_key(text_trim(name));
        if (key < 0)
            continue;
        const char *value = value_of_line(equals + 1);
        if (!parse_colour(value, &colours[key]))
            return FAIL(error, "%s:%d: \"%.40s\" is not a colour; write #RRGGBB, #XX or R G B", origin, number, value);
        has_known_key = true;
    }
    if (!has_known_key)
        return FAIL(error, "%s is not a theme: it has no theme[KEY]=\"VALUE\" line that tputop knows", origin);
    return true;
}

// The text of the built-in theme with this name, or NULL.
static const char *built_in(const char *name) {
    for (int i = 0; i < BUILT_IN_THEME_COUNT; i++)
        if (text_equal(BUILT_IN_THEMES[i].name, name))
            return BUILT_IN_THEMES[i].text;
    return NULL;
}

// The colour that lies `step` of `steps` along the way from one to another.
static int blend(int from, int to, int step, int steps) {
    int colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int from_part = from >> shift & 255;
        int to_part = to >> shift & 255;
        int part = (from_part * (steps - step) + to_part * step) / steps;
        colour |= part << shift;
    }
    return colour;
}

// As in btop, a gradient may have one stop, two or three. One that is UNSET or COLOUR_DEFAULT is negative.
static int gradient_colour(const int stops[STOP_COUNT], int step) {
    int start = stops[STOP_START], mid = stops[STOP_MID], end = stops[STOP_END];
    int last = GRADIENT_STEPS - 1;
    int half = last / 2;
    if (start < 0)
        return COLOUR_DEFAULT;
    if (end < 0)
        return start;
    if (mid < 0)
        return blend(start, end, step, last);
    return step <= half ? blend(start, mid, step, half) : blend(mid, end, step - half, last - half);
}

static void fill_if_unset(int *colour, int fallback) {
    if (*colour == UNSET)
        *colour = fallback;
}

// Gives each key that a theme lacks the colour of a related key, or else that of the default theme.
static void fill_unset_keys(int colours[KEY_COUNT]) {
    int defaults[KEY_COUNT];
    Error ignored;
    char *text = mem_strdup(built_in(DEFAULT_THEME));
    read_keys(defaults, text, DEFAULT_THEME, &ignored);
    free(text);

    fill_if_unset(&colours[KEY_GRAPH_TEXT], colours[KEY_INACTIVE_FG]);
    fill_if_unset(&colours[KEY_METER_BG], colours[KEY_INACTIVE_FG]);
    for (int key = 0; key < KEY_GRADIENTS; key++)
        fill_if_unset(&colours[key], defaults[key]);

    // A theme whose busy gauge has no colour wants none for what it does not name.
    const int *busy_stops = &colours[first_stop_key(GRADIENT_BUSY)];
    bool is_colourless = busy_stops[STOP_START] == COLOUR_DEFAULT;
    for (Gradient gradient = 0; gradient < GRADIENT_COUNT; gradient++) {
        int key = first_stop_key(gradient);
        bool follows_busy = gradient == GRADIENT_HOST || (is_colourless && gradient > GRADIENT_HOST);
        if (colours[key] == UNSET)
            memcpy(&colours[key], follows_busy ? busy_stops : &defaults[key], STOP_COUNT * sizeof *colours);
    }
}

bool theme_parse(Theme *theme, char *text, const char *origin, Error *error) {
    static const int ink_keys[INK_GRADIENTS] = {[INK_TEXT] = KEY_MAIN_FG,
                                                [INK_LABEL] = KEY_GRAPH_TEXT,
                                                [INK_FAINT] = KEY_METER_BG,
                                                [INK_FRAME] = KEY_CPU_BOX,
                                                [INK_DIVIDER] = KEY_DIV_LINE,
                                                [INK_TITLE] = KEY_TITLE,
                                                [INK_KEY] = KEY_HI_FG,
                                                [INK_GOOD] = KEY_GOOD,
                                                [INK_WARNING] = KEY_WARNING,
                                                [INK_CRITICAL] = KEY_CRITICAL,
                                                [INK_HEADING] = KEY_TITLE,
                                                [INK_WARNING_BAND] = KEY_WARNING,
                                                [INK_CRITICAL_BAND] = KEY_CRITICAL};
    int colours[KEY_COUNT];
    if (!read_keys(colours, text, origin, error))
        return false;
    fill_unset_keys(colours);
    *theme = (Theme){.background = colours[KEY_MAIN_BG],
                     .selected_background = colours[KEY_SELECTED_BG],
                     .selected_text = colours[KEY_SELECTED_FG]};
    TEXT_SET(theme->name, origin);
    for (int ink = 0; ink < INK_GRADIENTS; ink++)
        theme->inks[ink] = colours[ink_keys[ink]];
    for (Gradient gradient = 0; gradient < GRADIENT_COUNT; gradient++) {
        int *inks = &theme->inks[INK_GRADIENTS + (int)gradient * GRADIENT_STEPS];
        for (int step = 0; step < GRADIENT_STEPS; step++)
            inks[step] = gradient_colour(&colours[first_stop_key(gradient)], step);
    }
    return true;
}

// Takes the name for a path if it is one, and else looks in the folders of themes.
static bool find_file(const char *name, Buf *path) {
    static const char *const folders[] = {"tputop/themes", "btop/themes", "/usr/local/share/btop/themes",
                                          "/usr/share/btop/themes"};
    buf_text(path, name);
    if (strchr(name, '/') || access(name, F_OK) == 0)
        return true;
    for (int i = 0; i < COUNT_OF(folders); i++) {
        buf_truncate(path, 0);
        bool is_under_config = *folders[i] != '/';
        if (is_under_config && !file_config_folder(path))
            continue;
        buf_format(path, "%s/%s%s", folders[i], name, text_ends(name, ".theme") ? "" : ".theme");
        if (access(path->data, F_OK) == 0)
            return true;
    }
    return false;
}

bool theme_load(Theme *theme, const char *name, Error *error) {
    if (!name)
        name = DEFAULT_THEME;
    Buf path = {0}, text = {0};
    bool ok = false;
    if (built_in(name)) {
        buf_text(&text, built_in(name));
        ok = theme_parse(theme, text.data, name, error);
    } else if (find_file(name, &path)) {
        ok = file_read_text(path.data, &text, error) && theme_parse(theme, buf_string(&text), path.data, error);
    } else {
        for (int i = 0; i < BUILT_IN_THEME_COUNT; i++)
            buf_format(&text, "%s, ", BUILT_IN_THEMES[i].name);
        error_set(error, "no theme named \"%s\"; choose %sor a btop theme's name or file", name, buf_string(&text));
    }
    buf_free(&path);
    buf_free(&text);
    return ok;
}
