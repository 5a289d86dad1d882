// Prints the table of advice, a row a line, so that the tests run tputop's own words.
#include "../../src/advisor/remedies.h"

#include <stdio.h>

int main(void) {
    for (int i = 0; i < REMEDY_COUNT; i++)
        puts(REMEDIES[i].text);
    for (int i = 0; i < FAILURE_CURE_COUNT; i++)
        puts(FAILURE_CURES[i].text);
    return fflush(stdout) != 0;
}
