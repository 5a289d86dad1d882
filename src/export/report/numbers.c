#include "numbers.h"

#include "base/units.h"

#include <math.h>

const ReportNumberInfo REPORT_NUMBERS[NUMBER_COUNT] = {
    [NUMBER_DURATION] = {"duration_s", "duration", SPELL_DURATION, 3},
    [NUMBER_COVERED] = {"covered_s", "without holes", SPELL_DURATION, 3},
    [NUMBER_HOSTS] = {"hosts", "hosts", SPELL_WHOLE, 0},
    [NUMBER_CHIPS] = {"chips", "chips", SPELL_WHOLE, 0},
    [NUMBER_DEVICES] = {"devices", "cores", SPELL_WHOLE, 0},
    [NUMBER_DUTY] = {"duty_mean_pct", "busy", SPELL_PERCENT, 2},
    [NUMBER_WORKING_DUTY] = {"working_duty_mean_pct", "busy while working", SPELL_PERCENT, 2},
    [NUMBER_MXU] = {"mxu_mean_pct", "MXU", SPELL_PERCENT, 2},
    [NUMBER_CHIP_HOURS] = {"chip_hours", "chip-hours", SPELL_HOURS, 6},
    [NUMBER_IDLE_CHIP_HOURS] = {"idle_chip_hours", "idle chip-hours", SPELL_HOURS, 6},
    [NUMBER_COST] = {"cost_usd", "estimated cost", SPELL_USD, 6},
    [NUMBER_IDLE_COST] = {"idle_cost_usd", "estimated idle cost", SPELL_USD, 6},
    [NUMBER_COMMAND] = {"command_s", "command's run time", SPELL_DURATION, 3},
    [NUMBER_HLO] = {"hlo_mean_us", "mean HLO program", SPELL_MICROSECONDS, 2},
    [NUMBER_DUTY_COVERED] = {"duty_covered_s", "busy measured for", SPELL_DURATION, 3},
    [NUMBER_MXU_COVERED] = {"mxu_covered_s", "MXU measured for", SPELL_DURATION, 3},
};

ShortText number_spell(ReportNumber number, double value) {
    if (isnan(value))
        return text_short("--");
    switch (REPORT_NUMBERS[number].spelling) {
    case SPELL_DURATION: return value < 60 ? text_short("%.1fs", value) : units_duration(value);
    case SPELL_PERCENT: return text_short("%.2f%%", value);
    case SPELL_HOURS: return value > 0 && value < 0.005 ? text_short("<0.01") : text_short("%.2f", value);
    case SPELL_USD: return units_usd(value);
    case SPELL_MICROSECONDS: return units_microseconds(value);
    default: return text_short("%.0f", value);
    }
}
