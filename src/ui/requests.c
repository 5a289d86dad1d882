// What a request does where the open view does not take it.
#include "view.h"

#include <stdlib.h>
#include <string.h>

static Action seek_mark(const Scene *scene, bool forward) {
    int64_t best_ms = forward ? NEVER_MS : 0;
    const PastFindings *findings = &scene->run->findings;
    FindingList now = summary_findings(scene->run);
    for (int i = 0; i < TIMELINE_SLOTS + findings->past_count + now.count; i++) {
        int past = i - TIMELINE_SLOTS, current = past - findings->past_count;
        int64_t at_ms = past < 0      ? scene->run->timeline.slots[i].mark_ms
                        : current < 0 ? findings->past[past].raised_ms
                                      : now.items[current]->raised_ms;
        // While it plays, "previous" must get past the mark that it has just left.
        if (forward && at_ms > scene->position_ms)
            best_ms = MIN(best_ms, at_ms);
        if (!forward && at_ms >= scene->first_ms &&
            at_ms < scene->position_ms - (scene->paused ? 0 : (int64_t)(2000 * scene->speed)))
            best_ms = MAX(best_ms, at_ms);
    }
    free(now.items);
    return best_ms && best_ms != NEVER_MS ? (Action){ACTION_SEEK, best_ms} : (Action){0};
}

static void cycle_view(Screen *screen, const Model *model, int step) {
    int view = ((int)screen->view + step + VIEW_COUNT) % VIEW_COUNT;
    screen_open(screen, model, view == VIEW_POD && !screen_has_many_hosts(model) ? view + step : view);
}

static Action act(Screen *screen, const Scene *scene, KeyRequest request) {
    const Model *model = scene->model;
    int64_t at_ms = scene->position_ms, leap_ms = MAX((scene->last_ms - scene->first_ms) / 20, 10 * SECOND_MS);
    switch (request.kind) {
    case REQUEST_PROGRAM: return (Action){(ActionKind)request.amount, 0};
    case REQUEST_SEEK: return (Action){ACTION_SEEK, at_ms + request.amount * SECOND_MS};
    case REQUEST_STEP: return (Action){ACTION_STEP, at_ms + request.amount * SECOND_MS};
    case REQUEST_LEAP: return (Action){ACTION_SEEK, at_ms + request.amount * leap_ms};
    case REQUEST_START: return (Action){ACTION_SEEK, scene->first_ms};
    case REQUEST_MARK: return seek_mark(scene, request.amount > 0);
    case REQUEST_CAPTURE: screen_open(screen, model, VIEW_PROFILE); return (Action){ACTION_CAPTURE, 0};
    case REQUEST_HELP:
        screen->help = !screen->help;
        screen->scroll = 0;
        break;
    case REQUEST_VIEW: screen_open(screen, model, request.amount); break;
    case REQUEST_NEXT_VIEW: cycle_view(screen, model, request.amount); break;
    case REQUEST_BACK: screen_open(screen, model, screen->help ? (int)screen->view : VIEW_OVERVIEW); break;
    case REQUEST_MOVE: screen->scroll = MAX(screen->scroll + request.amount, 0); break;
    case REQUEST_NEIGHBOUR: hostlist_move(screen, model, request.amount); break;
    case REQUEST_SPAN: screen->span = (screen->span + 1) % SPAN_COUNT; break;
    case REQUEST_HISTOGRAM: screen->shows_idle_spells = !screen->shows_idle_spells; break;
    default: break;
    }
    return (Action){0};
}

int screen_page(const Screen *screen) {
    return MAX(screen->page_rows - 2, 1);
}

static bool view_takes(Screen *screen, const ViewContext *context, KeyRequest request) {
    const View *view = screen_view(screen);
    return view->take && view->take(screen, context, request);
}

void screen_type_filter(Screen *screen, int key) {
    bool of_ops = screen->view == VIEW_PROFILE;
    char *filter = of_ops ? screen->profile.filter : screen->host_filter;
    size_t length = strlen(filter);
    if (key == PRESS_ESCAPE)
        *filter = '\0';
    else if (key == PRESS_BACKSPACE && length)
        filter[length - 1] = '\0';
    else if (key >= ' ' && key < 0x7f)
        text_append(filter, FILTER_SIZE, "%c", key);
    screen->filtering = key != PRESS_ESCAPE && key != '\n';
    if (of_ops)
        screen->profile.op = 0;
    else
        screen->host_chosen = false;
}

// A yes counts only once all of the question has been on the screen. Until then it scrolls there.
static Action answer(Screen *screen, bool yes) {
    if (yes && !screen->question_seen) {
        screen->scroll += screen_page(screen);
        return (Action){0};
    }
    screen->scroll = 0;
    if (yes)
        screen->profile = (ProfileChoice){0};
    return (Action){yes ? ACTION_CONFIRM : ACTION_CANCEL, 0};
}

static bool leaves_question_open(KeyRequest request) {
    return request.kind == REQUEST_MOVE || request.kind == REQUEST_PAGE || request.kind == REQUEST_HELP ||
           request.kind == REQUEST_CAPTURE ||
           (request.kind == REQUEST_PROGRAM && request.amount >= ACTION_QUIT && request.amount <= ACTION_ASCII);
}

Action screen_press(Screen *screen, const Scene *scene, int key) {
    ViewContext context = selection_update(screen, scene);
    if (screen->filtering) {
        screen_type_filter(screen, key);
        return (Action){0};
    }
    KeyRequest request = keys_request(&context, key);
    CaptureStage stage = screen_view(screen) == &PROFILE_VIEW ? capture_stage(scene) : CAPTURE_NONE;
    if (stage == CAPTURE_ASKING && !leaves_question_open(request))
        return answer(screen, key == 'y' || key == 'Y');
    if (stage && stage != CAPTURE_ANALYSING && request.kind == REQUEST_BACK)
        return answer(screen, false);
    if (view_takes(screen, &context, request))
        return (Action){0};
    if (request.kind != REQUEST_PAGE)
        return act(screen, scene, request);
    request = (KeyRequest){REQUEST_MOVE, request.amount * screen_page(screen)};
    return view_takes(screen, &context, request) ? (Action){0} : act(screen, scene, request);
}

// Returns whether it was selected already.
static bool select_clicked(Screen *screen, const ViewContext *context, ClickTarget target, int number) {
    bool again = false;
    if (target == TARGET_CORE) {
        again = screen->device_chosen && screen->device == number;
        screen->device = number;
        screen->device_chosen = true;
    } else if (target == TARGET_HOST) {
        again = screen->host_chosen && screen->host == number;
        screen->host = number;
        screen->host_chosen = true;
    } else if (target == TARGET_OP) {
        again = screen->profile.op == number;
        screen->profile.op = number;
    } else if (target == TARGET_JOB) {
        JobList list = joblist_of(context);
        if (number < list.count) {
            again = screen->job == list.items[number]->serial;
            selection_choose_record(screen, context, list.items[number]);
        }
        free(list.items);
    }
    return again;
}

Action screen_click(Screen *screen, const Scene *scene, const Grid *grid, int x, int y) {
    if (x < 0 || y < 0 || x >= grid->width || y >= grid->height)
        return (Action){0};
    ClickTarget target = (ClickTarget)(grid_cell(grid, x, y)->target / TARGET_NUMBERS);
    int number = grid_cell(grid, x, y)->target % TARGET_NUMBERS;
    if (target == TARGET_MOMENT)
        return (Action){ACTION_SEEK, scene->first_ms + (scene->last_ms - scene->first_ms) * number / TARGET_NUMBERS};
    // A click is never typed into the filter.
    screen->filtering &= target == TARGET_NONE || (target == TARGET_KEY && number < ' ');
    if (target == TARGET_KEY)
        return screen_press(screen, scene, number);
    ViewContext context = selection_update(screen, scene);
    return select_clicked(screen, &context, target, number) ? screen_press(screen, scene, '\n') : (Action){0};
}
