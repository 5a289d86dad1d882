// Allocation that cannot fail. Every input has a size limit, so running out of memory is fatal.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define CLAMP(value, low, high) MAX(low, MIN(value, high))

// Sets the length of an array whose length is kept in `count`. New elements are zeroed.
#define RESIZE(array, count, wanted) ((array) = mem_resize_array(array, &(count), wanted, sizeof *(array)))
// Adds a zeroed element to such an array, and gives its address.
#define APPEND(array, count) (RESIZE(array, count, (count) + 1), &(array)[(count)-1])
// Takes an element out of such an array.
#define REMOVE(array, count, index) mem_remove(array, &(count), index, sizeof *(array))
// Makes one such array a bytewise copy of another.
#define ASSIGN(array, count, from, from_count)                                                                         \
    ((array) = mem_assign_array(array, &(count), from, from_count, sizeof *(array)))

// `tidy` is called before the program says that it is out of memory and exits, on whichever thread ran out.
void mem_on_running_out(void (*tidy)(void));

// The memory is zeroed.
__attribute__((returns_nonnull)) void *mem_alloc(size_t bytes);
__attribute__((returns_nonnull)) void *mem_resize(void *block, size_t bytes);
__attribute__((returns_nonnull)) char *mem_strdup(const char *text);

// These three stand behind the macros above. An array must be NULL or come from one of the first two, which keep spare
// room to make appending cheap.
__attribute__((returns_nonnull)) void *mem_resize_array(void *array, int *count, int wanted, size_t element_bytes);
void *mem_assign_array(void *array, int *count, const void *from, int from_count, size_t element_bytes);
void mem_remove(void *array, int *count, int index, size_t element_bytes);
// A number that was never given before. A large list that seldom changes takes one at each change, and is not copied
// onto a list that has the same.
uint64_t mem_new_stamp(void);
