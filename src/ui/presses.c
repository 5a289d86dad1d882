// Routes a key press or a click: to the filter being typed, to a capture's question, or to the key's handler.
#include "key_lookup.h"
#include "panels.h"
#include "profile.h"

#include <stdlib.h>
#include <string.h>

static const Action NO_ACTION = {.kind = ACTION_NONE};

bool screen_edit_filter(char filter[FILTER_SIZE], int key) {
    size_t length = strlen(filter);
    if (key == PRESS_ESCAPE)
        *filter = '\0';
    else if (key == PRESS_BACKSPACE && length)
        filter[length - 1] = '\0';
    else if (key >= ' ' && key <= '~')
        text_append(filter, FILTER_SIZE, "%c", key);
    return key != PRESS_ESCAPE && key != '\n';
}

void screen_type_filter(Screen *screen, int key) {
    bool filters_ops = screen->view == VIEW_PROFILE;
    screen->filtering = screen_edit_filter(filters_ops ? screen->profile.filter : screen->host_filter, key);
    // The list has changed, so the selection goes back to its top.
    if (filters_ops)
        screen->profile.op = 0;
    else
        screen->host_chosen = false;
}

bool screen_escape_leaves(const ViewContext *context) {
    const Screen *screen = context->screen;
    ViewId first_view = screen_has_many_hosts(context->model) ? VIEW_POD : VIEW_OVERVIEW;
    return context->scene->opened_from_list && screen->view == first_view && !screen->help && !*screen->host_filter;
}

Action screen_press(Screen *screen, const Scene *scene, int key) {
    ViewContext context = selection_update(screen, scene);
    if (screen->filtering) {
        screen_type_filter(screen, key);
        return NO_ACTION;
    }
    if (key == PRESS_ESCAPE && screen_escape_leaves(&context))
        return (Action){.kind = ACTION_LEAVE};
    KeyBinding binding;
    const KeyRow *row = keys_find(&context, key, &binding);
    bool is_asking = screen_view(screen) == &PROFILE_VIEW && capture_stage(scene) == CAPTURE_ASKING;
    bool keeps_question = row && row->keeps_question;
    if (is_asking && !keeps_question)
        return capture_answer(screen, key == 'y' || key == 'Y');
    if (!row)
        return NO_ACTION;
    return binding.handler(&(KeyCall){screen, &context, binding.amount});
}

// Selects the job at a place in the list, and returns whether it was selected already.
static bool select_job(Screen *screen, const ViewContext *context, int place) {
    JobList list = joblist_of(context);
    bool was_selected = false;
    if (place < list.count) {
        was_selected = screen->job == list.items[place]->serial;
        selection_choose_record(screen, context, list.items[place]);
    }
    free(list.items);
    return was_selected;
}

// Selects what was clicked, and returns whether it was selected already.
static bool select_clicked(Screen *screen, const ViewContext *context, ClickTarget target, int number) {
    bool was_selected = false;
    if (target == TARGET_CORE) {
        was_selected = screen->device_chosen && screen->device == number;
        screen->device = number;
        screen->device_chosen = true;
    } else if (target == TARGET_HOST) {
        was_selected = screen->host_chosen && screen->host == number;
        screen->host = number;
        screen->host_chosen = true;
    } else if (target == TARGET_OP) {
        was_selected = screen->profile.op == number;
        screen->profile.op = number;
    } else if (target == TARGET_JOB) {
        was_selected = select_job(screen, context, number);
    }
    return was_selected;
}

static bool is_within(int position, int size) {
    return position >= 0 && position < size;
}

Action screen_click(Screen *screen, const Scene *scene, const Grid *grid, int x, int y) {
    if (!is_within(x, grid->width) || !is_within(y, grid->height))
        return NO_ACTION;
    ClickTarget target = (ClickTarget)(grid_cell(grid, x, y)->target / TARGET_NUMBERS);
    int number = grid_cell(grid, x, y)->target % TARGET_NUMBERS;
    if (target == TARGET_MOMENT)
        return (Action){ACTION_SEEK, scene->first_ms + (scene->last_ms - scene->first_ms) * number / TARGET_NUMBERS};
    // A click is never typed into the filter, so it ends the typing. The filter's own Enter and Esc still reach it.
    bool is_control_key = target == TARGET_KEY && number < ' ';
    if (target != TARGET_NONE && !is_control_key)
        screen->filtering = false;
    if (target == TARGET_KEY)
        return screen_press(screen, scene, number);
    ViewContext context = selection_update(screen, scene);
    // A second click opens what the first selected.
    if (select_clicked(screen, &context, target, number))
        return screen_press(screen, scene, '\n');
    return NO_ACTION;
}
