// The live table of a project's TPUs: a pure function from the inventory and the keys pressed so far to a grid.
#pragma once

#include "model/inventory.h"
#include "ui/screen.h"

typedef struct {
    const Inventory *inventory; // or NULL until it has been read
    bool is_reading;
    bool asks_tpus;
    const char *failure; // why the inventory could not be read again and is old, or NULL
    const char *notice;  // or NULL
} ListScene;

// A row, named so that it stays selected while the list changes.
typedef struct {
    bool is_request;
    TpuApi api;
    char name[CLOUD_NAME_SIZE], zone[64];
} RowName;

// What the keys have chosen. Zeroed memory is the state at the start.
typedef struct {
    RowName selected; // with no name, the first row
    int sort;         // one more than the column that the TPUs are sorted by, or 0 for what needs attention
    char filter[FILTER_SIZE];
    bool filtering, shows_help;
    int scroll, page_rows;
} ListScreen;

// What a key asks of the program beyond the screen.
typedef enum { LIST_NOTHING, LIST_QUIT, LIST_OPEN, LIST_ASK, LIST_REFRESH, LIST_REDRAW, LIST_ASCII } ListAction;

void list_screen_draw(ListScreen *screen, const ListScene *scene, Grid *grid);
ListAction list_screen_press(ListScreen *screen, const ListScene *scene, int key);
// Acts on a click on a cell of the grid that was last drawn.
ListAction list_screen_click(ListScreen *screen, const ListScene *scene, const Grid *grid, int x, int y);
// The selected TPU, or NULL if there is none or a request is selected.
const ListedTpu *list_screen_tpu(const ListScreen *screen, const ListScene *scene);
