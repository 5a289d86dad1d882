// Maps a theme's colours to those that a terminal has.
#include "ui/theme.h"

#include "base/mem.h"

#include <limits.h>

// A palette of 256 has sixteen hues, then a cube of six levels a side, and then a ramp of greys.
#define CUBE_START 16
#define GREYS_START 232
#define PALETTE_SIZE 256
// A colour whose parts differ by less than this is a grey.
#define LEAST_SATURATION 48
#define BRIGHT_LEVEL 170

typedef struct {
    int red, green, blue;
} Rgb;

static Rgb rgb_of(int colour) {
    return (Rgb){colour >> 16 & 255, colour >> 8 & 255, colour & 255};
}

static Rgb palette_colour(int index) {
    static const int levels[6] = {0, 95, 135, 175, 215, 255};
    if (index >= GREYS_START) {
        int grey = 8 + 10 * (index - GREYS_START);
        return (Rgb){grey, grey, grey};
    }
    int in_cube = index - CUBE_START;
    return (Rgb){levels[in_cube / 36], levels[in_cube / 6 % 6], levels[in_cube % 6]};
}

// How different two colours look. The eye is most sensitive to green.
static int distance(Rgb a, Rgb b) {
    int red = a.red - b.red, green = a.green - b.green, blue = a.blue - b.blue;
    return 3 * red * red + 4 * green * green + 2 * blue * blue;
}

// The first sixteen entries differ from one terminal to the next, so only their hues can be relied on.
static int nearest_hue(Rgb colour, bool has_bright) {
    enum { HUE_RED = 1, HUE_GREEN = 2, HUE_BLUE = 4, HUE_BRIGHT = 8 };
    int most = MAX(colour.red, MAX(colour.green, colour.blue));
    int least = MIN(colour.red, MIN(colour.green, colour.blue));
    if (most - least < LEAST_SATURATION)
        return COLOUR_DEFAULT;
    int middle = (most + least) / 2;
    int hue = 0;
    if (colour.red > middle)
        hue |= HUE_RED;
    if (colour.green > middle)
        hue |= HUE_GREEN;
    if (colour.blue > middle)
        hue |= HUE_BLUE;
    if (has_bright && middle > BRIGHT_LEVEL)
        hue |= HUE_BRIGHT;
    return hue;
}

int theme_nearest(int colour, int palette_size) {
    if (colour == COLOUR_DEFAULT)
        return COLOUR_DEFAULT;
    Rgb wanted = rgb_of(colour);
    if (palette_size < PALETTE_SIZE)
        return nearest_hue(wanted, palette_size >= CUBE_START);
    int nearest = CUBE_START;
    int least_distance = INT_MAX;
    for (int index = CUBE_START; index < PALETTE_SIZE; index++) {
        int apart = distance(wanted, palette_colour(index));
        if (apart < least_distance) {
            nearest = index;
            least_distance = apart;
        }
    }
    return nearest;
}
