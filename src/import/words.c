// Looks a word up in a list that is one string, with a space before and after each word.
#include "values.h"

#include <string.h>

bool words_have(const char *list, const char *word) {
    size_t length = strlen(word);
    if (!length)
        return false;
    for (const char *at = strcasestr(list + 1, word); at; at = strcasestr(at + 1, word))
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}
