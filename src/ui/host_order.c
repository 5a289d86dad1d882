#include "host_order.h"

#include "workers.h"

#include <stdlib.h>
#include <string.h>

enum { SORT_OUTLIERS, SORT_ORDER, SORT_BUSY, SORT_MXU, SORT_HBM };
const char *const HOST_SORT_NAMES[HOST_SORTS] = {"outliers first", "as listed", "by busy", "by MXU", "by HBM"};

// The odd hosts come first, and then the rest from the least busy core up.
static double outlier_key(const Model *model, int index) {
    Oddity oddity = workers_news(model, index).oddity;
    if (oddity != ODD_NONE)
        return (int)oddity - (int)ODD_NONE;
    // Duty counts in steps of ten and only below 80, or noise would shuffle the healthy hosts at every reading.
    return floor(fmin(workers_lowest_duty(&model->now.hosts[index]), 89) / 10);
}

// The lowest key stands first. It is NaN for a host that lacks the figure.
static double sort_key(const Model *model, int index, int sort) {
    const Host *host = &model->now.hosts[index];
    switch (sort) {
    case SORT_OUTLIERS: return outlier_key(model, index);
    case SORT_BUSY: return host_mean(host, FIGURE_DUTY);
    case SORT_MXU: return value_last_or_nan(workers_last_mean(host, 1, FIGURE_MXU));
    case SORT_HBM: return -workers_highest_hbm(host);
    default: return 0;
    }
}

static int by_key(const void *left, const void *right) {
    const RankedHost *a = left, *b = right;
    if (a->key == b->key)
        return a->host - b->host;
    return a->key < b->key ? -1 : 1;
}

HostOrder host_order_of(const Screen *screen, const Model *model) {
    HostOrder order = {.items = mem_alloc((size_t)(model->now.host_count + 1) * sizeof *order.items), .selected = -1};
    for (int i = 0; i < model->now.host_count; i++) {
        if (!strcasestr(model->now.hosts[i].name, screen->host_filter))
            continue;
        double key = sort_key(model, i, screen->host_sort);
        order.items[order.count++] = (RankedHost){.key = isnan(key) ? INFINITY : key, .host = i};
    }
    qsort(order.items, (size_t)order.count, sizeof *order.items, by_key);
    for (int i = 0; i < order.count; i++)
        if (order.items[i].host == screen->host)
            order.selected = i;
    return order;
}

void host_order_update_selection(Screen *screen, const Model *model) {
    HostOrder order = host_order_of(screen, model);
    bool keeps_choice = screen->host_chosen && order.selected >= 0;
    if (order.count && !keeps_choice)
        screen->host = order.items[0].host;
    free(order.items);
}

void host_order_move(Screen *screen, const Model *model, int step) {
    HostOrder order = host_order_of(screen, model);
    if (order.count) {
        int place = order.selected < 0 ? 0 : CLAMP(order.selected + step, 0, order.count - 1);
        screen->host = order.items[place].host;
    }
    screen->host_chosen = true;
    free(order.items);
}
