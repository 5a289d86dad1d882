// Polls the Prometheus page of a model server, vLLM or JetStream, and turns its counters into rates and latencies.
#pragma once

#include "../shared/polling.h"

// Latencies cover this many readings, which is a minute.
#define SERVER_READINGS 13

// The page's counters at one moment. Each has grown since the server started.
typedef struct {
    int64_t steady_ms;
    double prompt_tokens, output_tokens;
    Point first_token, inter_token; // histograms of latency
} ServerReading;

typedef struct {
    const Polling *polling;
    Link *link;
    bool in_use;
    bool settled; // it has given all that a first snapshot can wait for
    Source source;
    ServerReading readings[SERVER_READINGS]; // the newest first
    int reading_count;
    Value figures[JOB_FIGURE_COUNT];
    int64_t next_poll_ms; // on the steady clock
} ModelServer;

// A server that is not in use and has no call under way can be opened again.
void server_open(ModelServer *server, const Polling *polling, const char *url);
// Calls the page if that is due. Returns when it next has to run, on the steady clock.
int64_t server_step(ModelServer *server);
// Takes in the text of one page, which it cuts up. Returns why the page is refused, or NULL.
const char *server_read(ModelServer *server, char *text, int64_t steady_ms);
// Gives the job the page's figures in place of its log's, if they are fresh.
void server_fill_job(const ModelServer *server, Job *job);
void server_close(ModelServer *server);
