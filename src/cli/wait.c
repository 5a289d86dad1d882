// `tputop wait` waits until chips are provably free, and prints them in the form that TPU_VISIBLE_CHIPS takes.
#include "commands.h"

#include "base/clock.h"
#include "base/mem.h"
#include "source/vacancy.h"

#include <poll.h>

#define LOOK_EVERY_MS 500
// timeout(1) gives the same status.
#define EXIT_TIMED_OUT 124

static bool all_are_free(const VacantChips *chips, int first, int count) {
    for (int chip = first; chip < first + count; chip++)
        if (!chips->free[chip])
            return false;
    return true;
}

// The first chip of a free block that starts at a multiple of its size, or -1. The chips of such a block are
// neighbours.
static int find_aligned_block(const VacantChips *chips, int total, int wanted) {
    for (int first = 0; first + wanted <= total; first += wanted)
        if (all_are_free(chips, first, wanted))
            return first;
    return -1;
}

// Prints an aligned block if one is free, and otherwise the lowest free chips.
static int print_choice(const VacantChips *chips, int total, int wanted) {
    int block = find_aligned_block(chips, total, wanted);
    Buf text = {0};
    int chosen = 0;
    for (int chip = MAX(block, 0); chosen < wanted; chip++) {
        if (!chips->free[chip])
            continue;
        chosen++;
        buf_format(&text, "%d%c", chip, chosen < wanted ? ',' : '\n');
    }
    if (block < 0)
        error_print(
            "warning: these chips are not an aligned block of neighbours, so libtpu may refuse them as one job");
    return command_finish(&text);
}

// The chips that are neither provably free nor seen to be held.
static int count_doubtful(const VacantChips *chips, int total) {
    return total - chips->free_count - chips->held_count;
}

static void explain_wait(const VacantChips *chips, int total, int wanted) {
    Error message;
    error_set(&message, "waiting for %d of %d chip%s: %d free, %d held", wanted, total, text_plural(total),
              chips->free_count, chips->held_count);
    int doubtful = count_doubtful(chips, total);
    if (doubtful > 0) {
        const char *reason = chips->scan == SCAN_CONTAINER
                                 ? "a container cannot see its host's processes, so run this on the host"
                                 : "not every process can be checked without root, so try sudo tputop wait";
        TEXT_APPEND(message.text, ", and %d may be held by a job that is hidden from here: %s", doubtful, reason);
    }
    error_print("%s", message.text);
}

static int wait_for_chips(Vacancy *vacancy, int wanted, int64_t deadline_ms) {
    int total = vacancy_chip_count(vacancy);
    bool has_explained = false;
    bool has_explained_doubt = false;
    VacantChips chips = {0};
    while (true) {
        bool is_last_look = clock_steady_ms() >= deadline_ms;
        // A glance is cheap. The costly proof is made only when it could end the wait.
        bool is_complete = vacancy_glance(vacancy, &chips);
        if (is_last_look || chips.free_count >= wanted)
            is_complete = vacancy_prove(vacancy, &chips);
        if (is_complete && chips.free_count >= wanted)
            return print_choice(&chips, total, wanted);

        // While visible jobs hold every chip, nothing is in doubt. A doubt that shows later is explained too.
        bool has_doubt = count_doubtful(&chips, total) > 0;
        bool has_news = !has_explained || (has_doubt && !has_explained_doubt);
        if (is_complete && has_news) {
            explain_wait(&chips, total, wanted);
            has_explained = true;
            has_explained_doubt = has_doubt;
        }
        if (is_last_look)
            return EXIT_TIMED_OUT;
        int64_t next_look_ms = clock_steady_ms() + LOOK_EVERY_MS;
        poll(NULL, 0, clock_timeout_until(MIN(deadline_ms, next_look_ms)));
    }
}

static int check_and_wait(const Options *options, Vacancy *vacancy, int64_t deadline_ms) {
    int total = vacancy_chip_count(vacancy);
    if (total == 0) {
        error_print("no TPU chips on this host's PCI bus, and wait looks at no other host; try tputop doctor");
        return EXIT_FAILED;
    }
    if (options->chips > total) {
        error_print("--chips: this host has only %d chip%s", total, text_plural(total));
        return EXIT_USAGE;
    }
    int wanted = options->chips ? (int)options->chips : total;
    return wait_for_chips(vacancy, wanted, deadline_ms);
}

int command_wait(const Options *options) {
    int64_t deadline_ms = options->timeout_ms == NEVER_MS ? NEVER_MS : clock_steady_ms() + options->timeout_ms;
    Vacancy *vacancy = vacancy_open(sampler_root(&options->sources));
    int status = check_and_wait(options, vacancy, deadline_ms);
    vacancy_close(vacancy);
    return status;
}
