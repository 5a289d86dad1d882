// Says which worker wrote each file: by a word such as "worker-3" in its name, else by the number that differs among
// the names of files that overlap in time, else by the order of those names. What a log says of itself is never used,
// since JAX's process index is not a worker's number.
#include "worker_files.h"

#include "base/clock.h"
#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
// Kubernetes ends a pod's name with five of these.
#define POD_HASH_LETTERS "bcdfghjklmnpqrstvwxz2456789"
#define POD_HASH_LENGTH 5
// A worker that prints no steps may have only one stamp, which lies this near to the others'.
#define NEAR_MS (5 * SECOND_MS)

// The surest comes first.
static const char *const WORKER_WORDS[] = {"worker", "w", "host", "node", "rank", "process", "proc", "task"};
static const char *const ATTEMPT_WORDS[] = {"attempt", "try", "retry", "restart", "resume", "run"};

// What a name says. Either is NO_WORKER where it does not.
typedef struct {
    int slice, index;
} NamedPlace;

// `way` tells a reader which word or which number to look for.
typedef NamedPlace PlaceReader(const WorkerFile *file, const void *way);

// The number at `at`, unless it is too large for a worker's or only a part of a word or of an address.
static int number_at(const char *at) {
    size_t length = strspn(at, DIGITS);
    bool goes_on = isalpha((unsigned char)at[length]) || (at[length] == '.' && isdigit((unsigned char)at[length + 1]));
    long number = strtol(at, NULL, 10);
    return length && !goes_on && number < HOST_LIMIT ? (int)number : NO_WORKER;
}

// The last number that follows the word, as in "worker-3" or "Worker3".
static WorkerInName find_word(const char *name, const char *word) {
    WorkerInName found = {.number = NO_WORKER};
    for (const char *at = name; (at = strcasestr(at, word)); at++) {
        bool is_inside_word = at > name && isalnum((unsigned char)at[-1]) && strlen(word) < strlen("host");
        const char *digits = at + strlen(word);
        if (*digits && strchr("-_=./ ", *digits))
            digits++;
        if (!is_inside_word && number_at(digits) != NO_WORKER)
            found = (WorkerInName){.number = number_at(digits), .start_length = (size_t)(at - name)};
    }
    return found;
}

static int number_after(const char *name, const char *word) {
    return find_word(name, word).number;
}

WorkerInName input_worker_in_name(const char *name) {
    WorkerInName found = {.number = NO_WORKER};
    for (int i = 0; i < COUNT_OF(WORKER_WORDS) && found.number == NO_WORKER; i++)
        found = find_word(name, WORKER_WORDS[i]);
    return found;
}

static NamedPlace place_as_stated(const WorkerFile *file, const void *way) {
    (void)way;
    return (NamedPlace){.slice = number_after(file->name, "slice"), .index = file->worker};
}

static NamedPlace place_by_word(const WorkerFile *file, const void *word) {
    return (NamedPlace){.slice = number_after(file->name, "slice"), .index = number_after(file->name, word)};
}

// Reads "-N" that ends at `*end`, and moves `*end` to its start.
static int number_before(const char *name, const char **end) {
    const char *at = *end;
    while (at > name && isdigit((unsigned char)at[-1]))
        at--;
    if (at == *end || at == name || at[-1] != '-')
        return NO_WORKER;
    *end = at - 1;
    return number_at(at);
}

// A JobSet's pod is called NAME-SLICE-WORKER-HASH.
static NamedPlace place_by_pod_name(const WorkerFile *file, const void *way) {
    (void)way;
    NamedPlace place = {NO_WORKER, NO_WORKER};
    for (const char *dash = file->name; (dash = strchr(dash, '-')); dash++) {
        bool has_hash = strspn(dash + 1, POD_HASH_LETTERS) == POD_HASH_LENGTH &&
                        strchr("./_", dash[1 + POD_HASH_LENGTH]) && strspn(dash + 1, DIGITS) < POD_HASH_LENGTH;
        const char *end = dash;
        int index = has_hash ? number_before(file->name, &end) : NO_WORKER;
        if (index != NO_WORKER)
            place = (NamedPlace){.slice = number_before(file->name, &end), .index = index};
    }
    return place;
}

// One of the numbers in a name.
typedef struct {
    const char *name, *digits;
} NameField;

// The number at the same place in a name that begins as the field's does, but for other numbers.
static NamedPlace place_by_field(const WorkerFile *file, const void *way) {
    const NameField *field = way;
    const char *model = field->name, *at = file->name;
    while (model < field->digits) {
        size_t model_digits = strspn(model, DIGITS), digits = strspn(at, DIGITS);
        bool are_alike = model_digits ? digits > 0 : *model == *at;
        if (!are_alike)
            return (NamedPlace){NO_WORKER, NO_WORKER};
        model += MAX(model_digits, 1);
        at += MAX(digits, 1);
    }
    return (NamedPlace){.slice = NO_WORKER, .index = number_at(at)};
}

static bool has_steps(const WorkerFile *file) {
    return !file->output || file->output->record_count > 0;
}

static bool names_other_attempt(const WorkerFile *a, const WorkerFile *b) {
    for (int i = 0; i < COUNT_OF(ATTEMPT_WORDS); i++)
        if (number_after(a->name, ATTEMPT_WORDS[i]) != number_after(b->name, ATTEMPT_WORDS[i]))
            return true;
    return false;
}

// Logs without stamps are taken to be of one time unless their names or their first steps say otherwise.
static bool ran_together(const WorkerFile *a, const WorkerFile *b) {
    if (a->source == b->source && !a->was_own_file)
        return true;
    bool both_have_steps = has_steps(a) && has_steps(b);
    if (a->from_ms && b->from_ms) {
        int64_t shared_ms = MIN(a->to_ms, b->to_ms) - MAX(a->from_ms, b->from_ms);
        return both_have_steps ? shared_ms > 0 || a->from_ms == b->from_ms : shared_ms >= -NEAR_MS;
    }
    if (both_have_steps && fabs(a->output->records->logged.step - b->output->records->logged.step) > 0)
        return false;
    return !names_other_attempt(a, b);
}

static bool tells_workers_apart(const WorkerFiles *files, const NamedPlace *places) {
    const NamedPlace *first = NULL;
    for (int i = 0; i < files->count; i++) {
        if (places[i].index == NO_WORKER)
            continue;
        if (!first)
            first = &places[i];
        if (places[i].index != first->index)
            return true;
    }
    return false;
}

// The number before a pod's index may as well count its attempts.
static bool has_slices(const WorkerFiles *files, const NamedPlace *places) {
    for (int i = 0; i < files->count; i++)
        for (int k = 0; k < i && places[i].slice != NO_WORKER; k++) {
            bool is_twin = places[k].index == places[i].index && places[k].slice != places[i].slice;
            bool are_used = !files->items[i].left_out && !files->items[k].left_out;
            if (is_twin && are_used && ran_together(&files->items[i], &files->items[k]))
                return true;
        }
    return false;
}

// The workers of each slice follow those of the slice before, as JAX's tasks do.
static void number_by_places(WorkerFiles *files, const NamedPlace *places) {
    int slice_size = 0;
    for (int i = 0; i < files->count; i++)
        slice_size = MAX(slice_size, places[i].index + 1);
    if (!has_slices(files, places))
        slice_size = 0;
    for (int i = 0; i < files->count; i++) {
        bool is_named = places[i].index != NO_WORKER;
        WorkerFile *file = &files->items[i];
        file->first_of_slice = MAX(places[i].slice, 0) * slice_size;
        file->worker = is_named ? file->first_of_slice + places[i].index : NO_WORKER;
    }
}

static bool try_names(WorkerFiles *files, PlaceReader *read_place, const void *way) {
    NamedPlace *places = mem_alloc((size_t)files->count * sizeof *places);
    for (int i = 0; i < files->count; i++)
        places[i] = read_place(&files->items[i], way);
    files->by_names = tells_workers_apart(files, places);
    if (files->by_names)
        number_by_places(files, places);
    free(places);
    return files->by_names;
}

static bool are_peers(const WorkerFile *a, const WorkerFile *b) {
    return a != b && !a->left_out && !b->left_out && ran_together(a, b);
}

// A worker's number differs between peers, and is small. A process id or a time of day is not.
static bool field_numbers_peers(const WorkerFiles *files, const WorkerFile *model, const NameField *field) {
    int own = number_at(field->digits), highest = own, others = 0, twins = 0;
    for (int i = 0; i < files->count; i++) {
        int number = place_by_field(&files->items[i], field).index;
        if (number == NO_WORKER || !are_peers(model, &files->items[i]))
            continue;
        highest = MAX(highest, number);
        others += number != own;
        twins += number == own;
    }
    return own != NO_WORKER && others > twins && highest <= 2 * (others + 1);
}

// Tries each number in the file's name, from the last.
static bool try_fields_of(WorkerFiles *files, const WorkerFile *model) {
    for (const char *at = model->name + strlen(model->name); at-- > model->name;) {
        bool starts_number = isdigit((unsigned char)*at) && (at == model->name || !isdigit((unsigned char)at[-1]));
        bool ends_address = at - model->name >= 2 && at[-1] == '.' && isdigit((unsigned char)at[-2]);
        NameField field = {.name = model->name, .digits = at};
        if (starts_number && !ends_address && field_numbers_peers(files, model, &field))
            return try_names(files, place_by_field, &field);
    }
    return false;
}

static bool try_every_way(WorkerFiles *files) {
    // An unrelated file, or one whose clock is wrong, may come first.
    const int most_models = 8;
    if (try_names(files, place_as_stated, NULL) || try_names(files, place_by_pod_name, NULL))
        return true;
    for (int i = 0; i < COUNT_OF(WORKER_WORDS); i++)
        if (try_names(files, place_by_word, WORKER_WORDS[i]))
            return true;
    for (int i = 0, tried = 0; i < files->count && tried < most_models; i++) {
        if (try_fields_of(files, &files->items[i]))
            return true;
        tried += !files->items[i].left_out;
    }
    return false;
}

// Two recordings of one host would count its chips twice.
static bool are_of_one_host(const WorkerFile *a, const WorkerFile *b) {
    return *a->host && text_equal(a->host, b->host);
}

// Each file gets the lowest number that no earlier peer has, so files that follow one another all get 0.
static void number_in_order(WorkerFiles *files) {
    for (int i = 0; i < files->count; i++) {
        WorkerFile *file = &files->items[i];
        bool taken[HOST_LIMIT + 1] = {0};
        for (const WorkerFile *earlier = files->items; earlier < file; earlier++)
            if (are_peers(earlier, file) && !are_of_one_host(earlier, file))
                taken[MIN(earlier->worker, HOST_LIMIT - 1)] = true;
        file->worker = 0;
        while (taken[file->worker])
            file->worker++;
    }
}

// Whether a barrier in some log says that the job has just so many tasks.
static bool is_whole_job(const WorkerFiles *files, int worker_count) {
    for (int i = 0; i < files->count; i++) {
        const JobOutput *output = files->items[i].output;
        if (output && output->waypoints[output->waypoint_count - 1].log.failure.awaited == worker_count)
            return true;
    }
    return false;
}

// An empty file may be the last worker's, if its number follows on from the others'.
static int count_workers(const WorkerFiles *files) {
    bool is_named[HOST_LIMIT] = {0};
    int count = 0;
    for (const WorkerFile *file = files->items; file < files->items + files->count; file++) {
        if (!file->left_out)
            count = MAX(count, file->worker + 1);
        else if (files->by_names && file->worker >= 0 && file->worker < HOST_LIMIT)
            is_named[file->worker] = true;
    }
    while (count < HOST_LIMIT && is_named[count] && !is_whole_job(files, count))
        count++;
    return count;
}

bool worker_numbers_assign(WorkerFiles *files, Error *error) {
    int used = 0;
    for (int i = 0; i < files->count; i++)
        used += !files->items[i].left_out;
    if (!used || files->count == 1 || !try_every_way(files))
        number_in_order(files);
    for (int i = 0; i < files->count; i++) {
        WorkerFile *file = &files->items[i];
        if (file->worker == NO_WORKER && !file->left_out)
            file->left_out = "no worker's number in the name, as the others have";
    }
    files->worker_count = count_workers(files);
    if (files->worker_count > HOST_LIMIT)
        return FAIL(error, "the files are of more workers than the limit of %d", HOST_LIMIT);
    return true;
}
