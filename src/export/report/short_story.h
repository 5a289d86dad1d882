// Shortens a report's story to the room that a format has for it.
#pragma once

#include "report.h"

// Copies the story into at most `limit` lines, by telling once what repeats. The caller frees `lines`.
Story report_short_story(const Report *report, int limit);
