// The live table of a project's TPUs, at every size.
#include "base/mem.h"
#include "source/inventory.h"
#include "ui/list_screen.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static bool has_selected_row(const Grid *grid) {
    for (int i = 0; i < grid->cell_count; i++)
        if (grid->cells[i].selected)
            return true;
    return false;
}

static void check_each_row(const ListScene *scene, Grid *grid, int width, int height) {
    ListScreen screen = {0};
    Buf text = {0};
    for (int row = 0; row < scene->inventory->tpu_count + scene->inventory->request_count; row++) {
        grid_reset(grid, width, height);
        list_screen_draw(&screen, scene, grid);
        buf_truncate(&text, 0);
        grid_text(grid, &text);
        bool is_too_small = width < 24 || height < 7;
        bool is_labelled = strstr(buf_string(&text), "SIMULATED") != NULL;
        bool has_half_a_command = strstr(text.data, "gcloud") && !strstr(strstr(text.data, "gcloud"), "DEMO");
        if (!is_too_small && (grid->lost || !is_labelled || has_half_a_command || !has_selected_row(grid)))
            fail_msg("row %d at %dx%d:\n%s", row, width, height, text.data);
        list_screen_press(&screen, scene, PRESS_DOWN);
    }
    buf_free(&text);
}

static void the_label_the_selection_and_whole_commands_show_at_every_size(void **state) {
    (void)state;
    static const int WIDTHS[] = {1, 23, 24, 37, 60, 80, 160};
    Inventory inventory;
    inventory_make_up(NULL, &inventory);
    ListScene scene = {.inventory = &inventory, .asks_tpus = true};
    Grid grid = {0};
    for (int i = 0; i < COUNT_OF(WIDTHS); i++) {
        for (int height = 1; height <= 24; height++) {
            scene.failure = height % 2 ? "the TPU API has a fault of its own: try again later" : NULL;
            check_each_row(&scene, &grid, WIDTHS[i], height);
        }
    }
    grid_free(&grid);
    inventory_free(&inventory);
}

static void the_selection_follows_its_tpu_when_the_order_changes(void **state) {
    (void)state;
    Inventory inventory;
    inventory_make_up(NULL, &inventory);
    ListScene scene = {.inventory = &inventory};
    ListScreen screen = {0};
    list_screen_press(&screen, &scene, PRESS_DOWN);
    assert_string_equal(list_screen_tpu(&screen, &scene)->name, "finetune");
    inventory_sort(&inventory);
    assert_string_not_equal(inventory.tpus[1].name, "finetune");
    assert_string_equal(list_screen_tpu(&screen, &scene)->name, "finetune");
    list_screen_press(&screen, &scene, PRESS_END);
    assert_null(list_screen_tpu(&screen, &scene));
    inventory_free(&inventory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_label_the_selection_and_whole_commands_show_at_every_size),
        cmocka_unit_test(the_selection_follows_its_tpu_when_the_order_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
