// A story of one listed job that logs its progress.
#pragma once

#include "story.h"

// One listed job on all the chips of a v5e host, at $1.20 a chip-hour.
Story logged_job(int devices);
// Sets a figure that the job states, and gives one that the model has for it.
void state(Story *story, JobFigure figure, double number);
double figure_of(const Story *story, JobFigure figure);
// The job works and logs its steps, which arrive every 5 s.
void train(Story *story, int seconds, double step_s);
// The job's log tells of an event. It takes a second.
void happen(Story *story, EventKind kind, double seconds);
// The job gives up its chips, and stays listed while its log is read to the end.
void let_go(Story *story);
// The same, and then it leaves the list.
void end(Story *story);
// The job's log now ends in this trouble.
void say_last(Story *story, EventKind kind);
