// A theme gives each ink its colour. Themes are read in btop's format, so that btop's own can be used.
#pragma once

#include "base/error.h"
#include "ui/grid.h"

// A colour is 0xRRGGBB, or this for the terminal's own colour.
#define COLOUR_DEFAULT (-1)

typedef struct {
    char name[48];
    int inks[INK_COUNT];
    int background, selected_background, selected_text;
} Theme;

typedef struct {
    const char *name, *text;
} BuiltInTheme;

// The build makes this table from the files in themes/.
extern const BuiltInTheme BUILT_IN_THEMES[];
extern const int BUILT_IN_THEME_COUNT;

// Takes a built-in name, a file, or the name of a theme in tputop's or btop's folders. NULL is the default.
bool theme_load(Theme *theme, const char *name, Error *error);
// Reads a theme's text, which is changed. Keys that it lacks come from the default theme.
bool theme_parse(Theme *theme, char *text, const char *origin, Error *error);

// The nearest entry of a terminal's palette of 256, 16 or 8 colours, or COLOUR_DEFAULT for a grey among 16 or 8.
int theme_nearest(int colour, int palette_size);
