// The pieces of JSON that snapshots, reports, profiles and stacks have in common, so that a field means the same in
// all.
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "model/model.h"

// Every JSON output gives this as its "schema".
#define SCHEMA_VERSION 1

// Writes "pid", which is null for a pid of 0.
void export_json_pid(int pid, Buf *out);
// Writes the fields that say who a job is: its pid, user, name, kind and framework, and whether it is an orphan.
void export_json_job_facts(const Job *job, Buf *out);
// Writes a field for each exported metric of `table` that is in `group`. A group of 0 means those that are in none.
void export_json_values(const Metric *table, int count, unsigned group, const Value *values, Buf *out);
// Writes a job's "progress" or "serving" object. It is null if `figures` is NULL or has no figure of that group.
void export_json_figure_group(const Job *job, unsigned group, Buf *out);
// Writes a finding's id, its severity and whether it is confirmed.
void export_json_finding_id(const Finding *finding, Buf *out);
// Writes a finding's values, summary, evidence and advice.
void export_json_finding_words(const Finding *finding, Buf *out);

// Writes "notes", a list of texts.
void export_json_notes(const Notes *notes, Buf *out);
// Writes "failure". Where `failure` is NULL or has no cause, that tells of the workers who hold up the pod, if any do.
void export_json_failure(const Model *model, const Failure *failure, Buf *out);
