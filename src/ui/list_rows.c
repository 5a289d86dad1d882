// Filters and sorts the rows of the live table, and acts on its keys.
#include "list_rows.h"

#include "model/inventory_words.h"
#include "view.h"

#include <stdlib.h>
#include <string.h>

#define CONTROL_L 12

static bool passes_filter(const char *filter, const Inventory *inventory, const InventoryColumn *columns, int row) {
    if (!*filter)
        return true;
    for (const InventoryColumn *column = columns; column->title; column++)
        if (!column->is_number && strcasestr(column->cell(inventory, row).text, filter))
            return true;
    return false;
}

typedef struct {
    const Inventory *inventory;
    const InventoryColumn *column;
} SortOrder;

// The largest number comes first, and one that is not known last.
static int compare_rows(const void *first, const void *second, void *context) {
    const SortOrder *order = context;
    int a_row = *(const int *)first;
    int b_row = *(const int *)second;
    InventoryCell a = order->column->cell(order->inventory, a_row);
    InventoryCell b = order->column->cell(order->inventory, b_row);
    if (!order->column->is_number && !text_equal(a.text, b.text))
        return strverscmp(a.text, b.text);
    double a_number = value_good(a.order) ? a.order.number : -1;
    double b_number = value_good(b.order) ? b.order.number : -1;
    if (a_number != b_number)
        return a_number > b_number ? -1 : 1;
    return a_row - b_row;
}

static RowName name_of(const Inventory *inventory, const ListRows *rows, int place) {
    int row = rows->items[place];
    RowName name = {.is_request = place >= rows->tpu_count};
    if (name.is_request) {
        TEXT_SET(name.name, inventory->requests[row].name);
        TEXT_SET(name.zone, inventory->requests[row].zone);
    } else {
        TEXT_SET(name.name, inventory->tpus[row].name);
        TEXT_SET(name.zone, inventory->tpus[row].zone);
        name.api = inventory->tpus[row].api;
    }
    return name;
}

static bool is_same_row(const RowName *a, const RowName *b) {
    return a->is_request == b->is_request && a->api == b->api && text_equal(a->name, b->name) &&
           text_equal(a->zone, b->zone);
}

ListRows list_rows(const ListScreen *screen, const ListScene *scene) {
    const Inventory *inventory = scene->inventory;
    ListRows rows = {0};
    if (!inventory)
        return rows;
    for (int i = 0; i < inventory->tpu_count; i++)
        if (passes_filter(screen->filter, inventory, TPU_COLUMNS, i))
            *APPEND(rows.items, rows.count) = i;
    rows.tpu_count = rows.count;
    if (screen->sort && rows.count)
        qsort_r(rows.items, (size_t)rows.count, sizeof *rows.items, compare_rows,
                &(SortOrder){inventory, &TPU_COLUMNS[screen->sort - 1]});
    for (int i = 0; i < inventory->request_count; i++)
        if (passes_filter(screen->filter, inventory, REQUEST_COLUMNS, i))
            *APPEND(rows.items, rows.count) = i;
    for (int place = 0; place < rows.count && *screen->selected.name; place++) {
        RowName name = name_of(inventory, &rows, place);
        if (is_same_row(&name, &screen->selected))
            rows.selected = place;
    }
    return rows;
}

const ListedTpu *list_screen_tpu(const ListScreen *screen, const ListScene *scene) {
    ListRows rows = list_rows(screen, scene);
    const ListedTpu *tpu = rows.selected < rows.tpu_count ? &scene->inventory->tpus[rows.items[rows.selected]] : NULL;
    free(rows.items);
    return tpu;
}

static void move_selection(ListScreen *screen, const ListScene *scene, int amount) {
    ListRows rows = list_rows(screen, scene);
    if (rows.count)
        screen->selected = name_of(scene->inventory, &rows, CLAMP(rows.selected + amount, 0, rows.count - 1));
    free(rows.items);
}

static bool can_sort_by(const InventoryColumn *column, const ListScene *scene) {
    return column->can_sort && (scene->asks_tpus || !column->needs_activity);
}

static void next_sort(ListScreen *screen, const ListScene *scene) {
    int column = screen->sort;
    while (TPU_COLUMNS[column].title && !can_sort_by(&TPU_COLUMNS[column], scene))
        column++;
    screen->sort = TPU_COLUMNS[column].title ? column + 1 : 0;
    screen->selected = (RowName){0};
}

// By how many rows a key moves the selection.
static int movement_of(const ListScreen *screen, int key) {
    enum { ALL_ROWS = 1 << 30 };
    switch (key) {
    case 'k':
    case PRESS_UP:
    case PRESS_WHEEL_UP: return -1;
    case 'j':
    case PRESS_DOWN:
    case PRESS_WHEEL_DOWN: return 1;
    case PRESS_PAGE_UP: return -screen->page_rows;
    case PRESS_PAGE_DOWN: return screen->page_rows;
    case PRESS_HOME: return -ALL_ROWS;
    case PRESS_END: return ALL_ROWS;
    default: return 0;
    }
}

ListAction list_screen_press(ListScreen *screen, const ListScene *scene, int key) {
    if (screen->filtering) {
        screen->filtering = screen_edit_filter(screen->filter, key);
        screen->selected = (RowName){0};
        return LIST_NOTHING;
    }
    if (screen->shows_help && key != 'q') {
        screen->shows_help = false;
        return LIST_NOTHING;
    }
    switch (key) {
    case 'q': return LIST_QUIT;
    case '?': screen->shows_help = true; break;
    case 'b': return LIST_ASK;
    case 'r': return LIST_REFRESH;
    case 'a': return LIST_ASCII;
    case CONTROL_L: return LIST_REDRAW;
    case '\n': move_selection(screen, scene, 0); return LIST_OPEN;
    case 's': next_sort(screen, scene); break;
    case '/': screen->filtering = true; break;
    case PRESS_ESCAPE: *screen->filter = '\0'; break;
    default:
        if (movement_of(screen, key))
            move_selection(screen, scene, movement_of(screen, key));
    }
    return LIST_NOTHING;
}

ListAction list_screen_click(ListScreen *screen, const ListScene *scene, const Grid *grid, int x, int y) {
    bool is_in_width = x >= 0 && x < grid->width;
    bool is_in_height = y >= 0 && y < grid->height;
    if (!is_in_width || !is_in_height)
        return LIST_NOTHING;
    ClickTarget target = (ClickTarget)(grid_cell(grid, x, y)->target / TARGET_NUMBERS);
    int number = grid_cell(grid, x, y)->target % TARGET_NUMBERS;
    if (target == TARGET_KEY)
        return list_screen_press(screen, scene, number);
    if (target != TARGET_HOST)
        return LIST_NOTHING;
    screen->filtering = false;
    // A second click opens what the first selected.
    RowName before = screen->selected;
    move_selection(screen, scene, number - TARGET_NUMBERS / 2);
    return is_same_row(&before, &screen->selected) ? LIST_OPEN : LIST_NOTHING;
}
