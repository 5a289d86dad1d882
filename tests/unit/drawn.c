#include "drawn.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Scene drawn_live(const Model *model) {
    return (Scene){model,
                   model,
                   .speed = 1,
                   .first_ms = model->start_ms,
                   .last_ms = model->now.at_ms,
                   .position_ms = model->now.at_ms};
}

static bool frame_is_whole(const Grid *grid) {
    bool whole = true;
    // A tall screen has the machine's name above its frame.
    for (int y = grid->height >= 20; grid->width >= 24 && grid->height >= 6 && y < grid->height; y++)
        whole &= grid_cell(grid, 0, y)->ink == INK_FRAME && grid_cell(grid, grid->width - 1, y)->ink == INK_FRAME;
    return whole;
}

void assert_fits(Scene scene, Grid grid, const char *keys, Buf *out) {
    Screen screen = {0};
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (const char *key = keys;; key++) {
        grid_reset(&grid, grid.width, grid.height);
        screen_draw(&screen, &scene, &grid);
        buf_truncate(out, 0);
        grid_text(&grid, out);
        if (grid.lost || !frame_is_whole(&grid)) {
            fputs(out->data, stderr);
            fail_msg("%d lost at %dx%d after '%.*s'", grid.lost, grid.width, grid.height, (int)(key - keys), keys);
        }
        for (int i = 0; grid.ascii && i < grid.cell_count; i++)
            assert_true(grid.cells[i].glyph < 0x7f && !grid.cells[i].mark);
        if (!*key)
            break;
        scene.paused ^= screen_press(&screen, &scene, *key).kind == ACTION_PAUSE;
    }
    grid_free(&grid);
}

bool drawn_matches_golden(const char *name, const Buf *text) {
    ShortText path = text_short("tests/golden/%s.txt", name);
    bool updating = text_env("UPDATE_GOLDEN");
    FILE *file = fopen(path.text, updating ? "w+" : "r");
    assert_non_null(file);
    if (updating)
        fputs(text->data, file);
    rewind(file);
    char *golden = mem_alloc(text->length + 2);
    bool same = fread(golden, 1, text->length + 1, file) == text->length && text_equal(golden, text->data);
    if (!same)
        fprintf(stderr, "%s differs from:\n%s", path.text, text->data);
    free(golden);
    fclose(file);
    return same;
}

int drawn_count(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

void expect(Scene scene, int width, int height, const char *keys, const char *words) {
    Buf text = {0}, squeezed = {0};
    assert_fits(scene, (Grid){.width = width, .height = height, .ascii = true}, keys, &text);
    for (const char *at = text.data; *at; at++)
        if (*at != ' ' || at[1] != ' ')
            buf_format(&squeezed, "%c", *at);
    for (int length; *words; words += length + (words[length] != 0)) {
        bool absent = *words == '!';
        length = (int)strcspn(words, "|");
        char word[128];
        TEXT_FORMAT(word, "%.*s", length - absent, words + absent);
        if ((strstr(buf_string(&squeezed), word) == NULL) != absent) {
            fputs(text.data, stderr);
            fail_msg("%s '%s' after '%s'", absent ? "has" : "lacks", word, keys);
        }
    }
    buf_free(&text);
    buf_free(&squeezed);
}
