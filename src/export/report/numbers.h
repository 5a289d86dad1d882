// The table of the numbers that sum up a whole run, such as its duration, its mean duty cycle and its cost.
#pragma once

#include "base/text.h"

typedef enum {
    NUMBER_DURATION,
    NUMBER_COVERED,
    NUMBER_HOSTS,
    NUMBER_CHIPS,
    NUMBER_DEVICES,
    NUMBER_DUTY,
    NUMBER_WORKING_DUTY,
    NUMBER_MXU,
    NUMBER_CHIP_HOURS,
    NUMBER_IDLE_CHIP_HOURS,
    NUMBER_COST,
    NUMBER_IDLE_COST,
    NUMBER_COMMAND,
    NUMBER_HLO,
    NUMBER_DUTY_COVERED,
    NUMBER_MXU_COVERED,
    NUMBER_COUNT
} ReportNumber;

typedef enum { SPELL_DURATION, SPELL_WHOLE, SPELL_PERCENT, SPELL_HOURS, SPELL_USD, SPELL_MICROSECONDS } NumberSpelling;

typedef struct {
    const char *key;   // in JSON
    const char *title; // for people
    NumberSpelling spelling;
    int decimals; // in JSON
} ReportNumberInfo;
extern const ReportNumberInfo REPORT_NUMBERS[NUMBER_COUNT];

// Spells a value as that number is spelt for people. NaN gives "--".
ShortText number_spell(ReportNumber number, double value);
