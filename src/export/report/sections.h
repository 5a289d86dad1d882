// The one list of a report's sections, and their contents in words. The text and the HTML only draw these, so they
// cannot disagree. JSON follows the same list, but writes every number whole.
#pragma once

#include "report.h"

// In the order in which a report gives them.
typedef enum {
    SECTION_ANSWERS,
    SECTION_WORKERS,
    SECTION_ATTEMPTS,
    SECTION_GOODPUT,
    SECTION_USES,
    SECTION_TIMELINE, // only a picture
    SECTION_HOSTS,
    SECTION_EVENTS,
    SECTION_RUNS,
    SECTION_JOBS,
    SECTION_PROGRESS, // one for each job
    SECTION_FINDINGS,
    SECTION_FIGURES,
    SECTION_CORES, // one for each host
    SECTION_HISTOGRAM,
    SECTION_SPELLS,
    SECTION_NOTES,
} SectionId;
#define SECTION_COUNT (SECTION_NOTES + 1)

typedef enum {
    COLUMN_NUMBER,
    COLUMN_WORDS,
    COLUMN_USE_BAR,   // draws the row's `totals`
    COLUMN_SHARE_BAR, // draws the row's `share`, where there is room for a picture
} ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
    int least_width, padding; // in characters; the padding comes before it
} SectionColumn;

#define MOST_SECTION_COLUMNS 10

// What a row says is in its cells. The other fields are what a format may draw beside them.
typedef struct {
    char *cells[MOST_SECTION_COLUMNS];
    int cell_count;
    const Totals *totals;
    double share;
    TimeUse use;
    const Finding *finding;
} SectionRow;

typedef struct {
    SectionId id;
    char heading[HOST_NAME_SIZE + sizeof(ShortText)];
    const SectionColumn *columns; // NULL unless it is a table
    int column_count;
    SectionRow *rows;
    int row_count;
    char remark[200];     // follows the rows, as to say what was left out; or ""
    Tone tone;            // of the answers
    const JobRecord *job; // whose progress it is
} Section;

// How much a format has room for.
typedef struct {
    int hosts, events, jobs; // rows of those three sections
    int worker_groups;       // rows of the workers
    int progresses;          // jobs whose progress gets a section
    int hosts_with_cores;    // hosts whose cores get a section
    bool idle_details;       // the histogram and the longest spells
} SectionLimits;

typedef struct {
    Section *items;
    int count;
} SectionList;

// Puts the report into words, and leaves out each section that has nothing to say. The list points into the report.
SectionList report_sections(const Report *report, SectionLimits limits);
void report_sections_free(SectionList *sections);
