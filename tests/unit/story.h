// A made-up host whose sample a test edits, and then feeds to the advisor second by second.
#pragma once

#include "advisor/advisor.h"
#include "base/mem.h"
#include "base/units.h"
#include "model/summary.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define STORY_PID 4242
#define EVERY_DEVICE (-1)
#define BIT(id) FINDING_BIT(id)

// Unlike cmocka's own, it compares doubles and fails on NaN.
#define assert_near(actual, expected, tolerance) story_assert_near(actual, expected, tolerance, __FILE__, __LINE__)
void story_assert_near(double actual, double expected, double tolerance, const char *file, int line);

typedef struct {
    Model *model;
    Sample sample;
    Host *host; // the first
    uint64_t seed;
    FindingSet raised; // each finding that was ever raised
} Story;

// Hosts of v5e chips. A job holds every chip and half its HBM, and no duty cycle is set yet.
Story story_begin(int hosts, int devices);
// Sets a figure on every host. NaN makes it unavailable.
void story_set(Story *story, Figure figure, int device, double number);
void story_set_hbm_pct(Story *story, int device, double pct);
// Takes the job, and all that its runtime gave, off the first host.
void story_end_job(Story *story);
// Feeds the sample as it stands.
void story_hold(Story *story, int seconds);
// The same, with a fresh duty cycle within `noise` of `duty` for every device in each window.
void story_work(Story *story, int seconds, double duty, double noise);
// Lets time pass without a sample.
void story_skip(Story *story, int seconds);
// NULL unless it is raised now.
const Finding *story_finding(const Story *story, FindingId id);
int story_episodes(const Story *story, FindingId id);
// NaN when the finding has no such value.
double story_value(const Finding *finding, const char *key);
bool story_advises(const Finding *finding, const char *words);
void story_end(Story *story);

// Seeded, and the same everywhere: from 0 up to 1, and from 0 up to `count`.
double story_random(uint64_t *seed);
int story_choose(uint64_t *seed, int count);
// Normally distributed, with a sigma of 1.
double story_normal(uint64_t *seed);
