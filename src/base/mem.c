#include "base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void (*_Atomic last_tidy)(void);

void mem_on_running_out(void (*tidy)(void)) {
    last_tidy = tidy;
}

// Returns the block, or ends the program if it could not be allocated.
static void *checked(void *block) {
    if (block)
        return block;
    void (*tidy)(void) = last_tidy;
    if (tidy)
        tidy();
    fputs("tputop: out of memory\n", stderr);
    _exit(1);
}

void *mem_alloc(size_t bytes) {
    return checked(calloc(1, bytes ? bytes : 1));
}

void *mem_resize(void *block, size_t bytes) {
    return checked(realloc(block, bytes ? bytes : 1));
}

char *mem_strdup(const char *text) {
    return checked(strdup(text));
}

// An array has room for the next power of two, so its count tells its capacity and none need be kept.
static size_t room_for(int count) {
    size_t room = 1;
    while (room < (size_t)count)
        room *= 2;
    return room;
}

void *mem_resize_array(void *array, int *count, int wanted, size_t element_bytes) {
    if (!array || (wanted > *count && room_for(wanted) > room_for(*count)))
        array = mem_resize(array, room_for(wanted) * element_bytes);
    if (wanted > *count)
        memset((char *)array + (size_t)*count * element_bytes, 0, (size_t)(wanted - *count) * element_bytes);
    *count = wanted;
    return array;
}

void *mem_assign_array(void *array, int *count, const void *from, int from_count, size_t element_bytes) {
    if (!from_count) {
        *count = 0;
        return array;
    }
    array = mem_resize_array(array, count, from_count, element_bytes);
    return memcpy(array, from, (size_t)from_count * element_bytes);
}

void mem_remove(void *array, int *count, int index, size_t element_bytes) {
    char *gap = (char *)array + (size_t)index * element_bytes;
    *count -= 1;
    memmove(gap, gap + element_bytes, (size_t)(*count - index) * element_bytes);
}

uint64_t mem_new_stamp(void) {
    static _Atomic uint64_t stamps;
    return ++stamps;
}
