// Maps a theme's colours to those that a terminal has.
#include "ui/theme.h"

#include "base/mem.h"

#include <limits.h>

#define CUBE_START 16
#define GREYS_START 232

static int palette_colour(int index) {
    static const int levels[6] = {0, 95, 135, 175, 215, 255};
    if (index >= GREYS_START)
        return (8 + 10 * (index - GREYS_START)) * 0x010101;
    index -= CUBE_START;
    return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
}

static int distance(int a, int b) {
    static const int weights[3] = {2, 4, 3};
    int sum = 0;
    for (int i = 0; i < 3; i++) {
        int difference = (a >> 8 * i & 255) - (b >> 8 * i & 255);
        sum += weights[i] * difference * difference;
    }
    return sum;
}

// The first sixteen differ from one terminal to the next, so only their hues can be relied on.
static int nearest_hue(int colour, bool has_bright) {
    int red = colour >> 16, green = colour >> 8 & 255, blue = colour & 255;
    int most = MAX(red, MAX(green, blue)), least = MIN(red, MIN(green, blue)), middle = (most + least) / 2;
    if (most - least < 48)
        return COLOUR_DEFAULT;
    return (red > middle) | (green > middle) << 1 | (blue > middle) << 2 | (has_bright && middle > 170) << 3;
}

int theme_nearest(int colour, int palette_size) {
    if (colour == COLOUR_DEFAULT)
        return COLOUR_DEFAULT;
    if (palette_size < 256)
        return nearest_hue(colour, palette_size >= 16);
    int best = CUBE_START, least = INT_MAX;
    for (int index = CUBE_START; index < 256; index++) {
        int apart = distance(colour, palette_colour(index));
        best = apart < least ? index : best;
        least = MIN(apart, least);
    }
    return best;
}
