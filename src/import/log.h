// Holds another tool's log as rows, each of one device at one time. An importer adds them in the file's order (log.c,
// order.c). They are then sorted by time (sort.c), looked over as a whole (survey.c) and written as a recording
// (samples.c). A file may be read in several passes, as its later rows can show how the earlier ones were meant.
#pragma once

#include "model/sample.h"
#include "sort.h"
#include "text_file.h"
#include "values.h"

#define LOG_ROW_LIMIT 100000000
#define LOG_HOST_NAME_LIMIT 255
// How many lines are searched for a CSV's header, and for tpu-info's first table.
#define HEADER_LINE_LIMIT 200
#define FIRST_TABLE_LINE_LIMIT 2000
// Reading the rows is about this share of the work, and writing the samples the rest.
#define LOG_READING_SHARE 0.7
#define LOG_PROGRESS_ROWS 4096

// How the times of one device's rows have run in the file so far. All times are in seconds.
typedef struct {
    double given, first_given; // the latest as the file has it, and the first since it last went back
    double time, step;         // the latest as it was placed, and how far that was from the one before
    double offset;             // added to a count that has started again
    int direction;             // 1 while the times rise, -1 while they fall, and 0 just after a turn
    int restarts;
    uint32_t stretch;                              // 0 before the first row, and one more at each turn
    uint32_t tenant, earlier_tenant, first_tenant; // as checksums, or 0
} SeriesTimes;

typedef struct {
    int host;
    int64_t group, id; // the group is its chip, where ids start again on each
    bool whole_chip;
    SeriesTimes series_times[MAIN_FIGURE_COUNT]; // by DeviceEntry.series
} LogDevice;

typedef struct LogHost {
    char name[HOST_NAME_SIZE]; // first, as the tree of hosts compares it
    int index;
    const Generation *named, *sized; // the one that the log names, and the one that its HBM total proves
    struct LogHost *successor;       // the host of another generation that has its name for now, or NULL
    int *devices;                    // in order of group and id
    int device_count, latest_device;
} LogHost;

// What one pass over the file has found. It is all forgotten when the file is read again.
typedef struct {
    Sorter *sorter;
    LogHost **hosts;
    void *host_tree;
    LogDevice *devices;
    double *run_offsets; // of each run after the first, where the times start again
    int host_count, device_count, run_count;
    long row_count;
    int skipped_rows;
    bool simulated;
    bool has_chips;     // the log gives a device's chip as well as its number
    bool numeric_times; // the times are counts, and not readings of a clock
    bool own_csv;       // tputop wrote it, so its chips are as much a guess as they were then
    bool unsure;        // a cell could mean two things, and the rest of the file may decide which
    bool misread;       // the importer has learnt something that changes the rows before

    LogTime spelled; // the latest time that was spelled out, kept since rows often share one
    char spelled_text[TIME_TEXT_SIZE];
    double time_of_day, day_start; // for times without a date: the latest, and the midnight that it was put after
    double latest_time;            // of any row
    long steps_back;               // rows whose time is before their device's last
    long restarts;                 // those of them that start a count again
    long turns;                    // rows at which a device's times change direction
    long steps_through_change;     // steps that ran straight through a change of the local clocks
    bool has_skipped_hour;         // a row has a time that the local clocks never showed
    double first_local_time;       // of the rows without a zone, or 0
    bool counts_in_utc;            // the name of a numeric time column says so
    Notes notes;
} LogPass;

typedef struct {
    TextFile file;
    const InputOptions *options;
    int64_t changed_ms;       // the file's wall time
    JobOutput *output;        // set, in place of rows, if the file is a job's own output
    int pieces;               // how many waypoints a job's output gets
    bool has_peers;           // other files are read with it
    bool header_search_ended; // the search for a header reached its limit before the file's end
    bool names_tpu_figure;    // some line could be a header with a column of the TPU's
    LogPass pass;
    // What earlier passes have shown.
    bool reread;        // this pass is not the first
    bool runs_appended; // its times start again, as it holds several runs
    bool not_local;     // its times have no zone, but cannot be those of the local clocks
    bool tenants_are_hosts;
    DateOrder date_order;
} Log;

// What an importer has read of one device at one time.
typedef struct {
    LogRow row; // its time, device and stretch are set by log_add
    LogTime time;
    const char *host, *accelerator; // or NULL
    // What else names its source, such as a pod or a slice, or NULL. Tenants that have a device at once are hosts.
    const char *tenant;
    int64_t group, id;
    bool whole_chip; // the id is a chip's
    int series;      // where each figure has rows of its own, in any order: the figure
} DeviceEntry;

typedef struct {
    bool (*recognises)(TextFile *file); // by its first lines; NULL takes any file
    bool (*read)(Log *log);
} Importer;

extern const Importer CSV_IMPORTER, EXPLORER_IMPORTER, JOB_IMPORTER, TPU_INFO_IMPORTER;

// log.c

// Calls `read_pass` from the start of the file, and again while the file teaches how it should have been read.
bool log_read(Log *log, bool (*read_pass)(void *reader), void *reader);
// Makes an entry for this line, with every figure missing.
DeviceEntry log_entry(long line);
// Returns false, with the file's error set, past a limit or if the row cannot be stored.
bool log_add(Log *log, DeviceEntry *entry);
// Whether the rows are mostly in order, for all these breaks in it. Shuffled ones have a break in most rows.
bool log_mostly_ordered(const LogPass *pass, long breaks);
// The generation that a size of HBM proves, or NULL.
const Generation *log_generation_by_hbm(double total_bytes);
void log_free(Log *log);

// order.c

// Reads a date, a time of day or both, in the light of those before it. Returns NULL, or what is wrong with it.
const char *order_read_time(Log *log, const char *text, LogTime *time);
// Sets the row's time and stretch.
void order_place(Log *log, DeviceEntry *entry);
// Ends a pass, and adds its notes on times. Returns whether it has shown times that start again or cannot be local, so
// that it must be repeated.
bool order_learn(Log *log);

// layout.c

// Makes a host with all its devices, and reorders `from`'s to match. `first_ms` holds the time of the first row
// of each of the log's devices.
void layout_host(Host *host, Log *log, LogHost *from, const int64_t *first_ms, int interval_ms);

// samples.c

// Writes the log's rows to a file as a recording, or refuses them if they contradict each other.
bool samples_write(Log *log, int fd);
