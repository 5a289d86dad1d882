// An inventory in words: the columns and sentences that its text and its live table share.
#pragma once

#include "model/inventory.h"

#define INVENTORY_COLUMN_LIMIT 16
#define AT_LIST_PRICES " at list prices"

typedef struct {
    char text[CLOUD_NAME_SIZE];
    Tone tone;
    Value order; // what a column of numbers is sorted by
} InventoryCell;

typedef struct {
    const char *title;
    InventoryCell (*cell)(const Inventory *inventory, int row);
    int rank; // a narrow screen drops the highest first
    bool is_number, can_sort;
    bool needs_activity; // it is shown only once a TPU has been asked
} InventoryColumn;

// The TPUs' columns and the requests'. Each list ends with a column that has no title.
extern const InventoryColumn TPU_COLUMNS[], REQUEST_COLUMNS[];
extern const char *const TIER_NAMES[TIER_COUNT];

// The total of the costs that are known.
typedef struct {
    TpuCost cost;
    int unpriced; // the TPUs that it leaves out
} InventoryTotal;

InventoryTotal inventory_total(const Inventory *inventory);
// As in "up to $340 an hour at list prices".
Error inventory_total_words(const Inventory *inventory);
// Counts what needs attention. It says that nothing does only if the list is whole.
Verdict inventory_verdict(const Inventory *inventory);
