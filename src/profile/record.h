/*
 * What one rank records of its calls, waits and messages. Like the engine, it needs the context's lock.
 *
 * Every call is counted. Reading the clock costs a good part of a short call, so those are timed by sample. Waits are
 * timed exactly, from the moment at which they would read the clock anyway.
 */
#ifndef PROFILE_RECORD_H
#define PROFILE_RECORD_H

#include "profile/part.h"
#include "profile/trace.h"
#include "proto/engine.h"

enum {
    RECORD_ROWS = 512,    /* a power of two, above the number of call names */
    RECORD_GROUPS = 1024, /* later groups have no figures of their own */
    RECORD_LANES = 2 * LIMIT_LANES,
    SAMPLE_PERIOD = 64,
    TIMED_FROM = 4096, /* calls with so many bytes are all timed... */
    TIMED_FIRST = 64   /* ...as are the first of each name */
};

typedef struct {
    uint64_t count, bytes;
    nanos_t time, late, polling;
} cell_t;

/* The calls of one name. */
typedef struct {
    const char *key; /* compared by address */
    uint64_t count;
    cell_t cells[SIZE_CLASSES];
    char name[FIGURE_NAME];
} row_t;

typedef struct {
    const void *self;
    struct span *span; /* its outermost call, or NULL */
    const row_t *last_row;
    cell_t *last_cell;
    uint16_t number;
} thread_t;

/* One call. It lies on the caller's stack. */
typedef struct span {
    row_t *row;
    thread_t *thread;
    size_t bytes;
    bool polls;      /* it does not block */
    bool any;        /* it looks at several requests, and one is enough */
    bool again;      /* it continues a layer's call that has been counted */
    unsigned weight; /* for how many calls its time stands; 0 if it is not timed */
    nanos_t began, waited_at;
    nanos_t late_since; /* 0 unless it is waiting for a late peer now */
    nanos_t late, unblamed;
    uint64_t group; /* what it waits on: the id, and a rank in that, COMM_ANY_SOURCE or COMM_NO_RANK */
    int rank;
    bool collective;
} span_t;

/* A receive that has no request. Its caller holds the lock throughout, and leaves the rest of the work to the next use
 * of the record. */
typedef struct {
    /* For the caller to set, if the message comes. `at` may be 0 if it is not timed. */
    bool due;
    uint64_t tag;
    size_t length;
    nanos_t at;

    bool has_span;
    int peer;
    uint64_t group;
    thread_t *thread;
    span_t span;
} receipt_t;

typedef struct record {
    tap_t tap;
    engine_t *engine;
    _Atomic uint32_t untimed; /* calls before the next sample; a short send reads it without the lock */
    uint32_t samples;
    thread_t *thread; /* the last that was looked up, as is `group` */
    figure_t *group;
    edge_t *edges; /* by world rank, and then one for other jobs */
    trace_t trace;
    receipt_t receipt;
    nanos_t began;
    /* The late time of whom a test has found missing. The next call to end adds to it, if that is a poll. */
    uint64_t *polled_for;
    uint64_t unclaimed; /* stands for that where anyone will do, until the sender of the next message takes it */
    map_t threads, groups;
    size_t lane_count;
    figure_t lanes[RECORD_LANES];
    row_t *rows[RECORD_ROWS];
    observer_t observer;
} record_t;

/* With a trace of up to `trace_bytes` unless that is 0. False when out of memory. */
bool record_init(record_t *record, engine_t *engine, size_t trace_bytes);
void record_start(record_t *record);
void record_destroy(record_t *record);

/* False if the call is not recorded, as when it is inside another. `timed` asks for its exact time. */
bool record_begin(record_t *record, span_t *span, const char *name, size_t bytes, bool timed);
/* `now` may be 0, and then the clock is read if need be. */
void record_end(record_t *record, span_t *span, nanos_t now);
/* A message has been sent with no request. Unless this thread is in a call, that was a whole one, and is not timed. */
void record_short_send(record_t *record, const char *name, const comm_group_t *group, int dest, uint64_t tag,
                       size_t length);
receipt_t *record_expect(record_t *record, const char *name, const comm_group_t *group, int source, size_t capacity);
/* The message has not come. True if the call goes on in `span`, as after record_begin. */
bool record_carry_on(record_t *record, span_t *span);
void record_collective(record_t *record, const comm_group_t *group);
void record_access(record_t *record, proc_t target, size_t written, size_t read);
/* As record_end, for a call that has started `receive`, or NULL if it failed to. The span's bytes are the receive's
 * room, which gives only the size class: what counts is what arrives, now or later. */
void record_end_posting(record_t *record, span_t *span, comm_request_t *receive);
/* A test has found the request pending. */
void record_miss(record_t *record, const comm_request_t *request);

/* This thread's wait has lasted a while. `request` is what it waits for, and may be NULL. `idle`: the last poll found
 * nothing. True if record_wake has to follow the next poll that finds something. */
bool record_wait(record_t *record, const comm_request_t *request, bool idle, nanos_t now);
/* Something has happened, or the wait is over. */
void record_wake(record_t *record, const comm_request_t *request);

/* Ends the calls that are under way. None of the above may follow, so the record can then be read without the lock. */
void record_stop(record_t *record);
/* Right after that. The caller frees the part. NULL when out of memory. */
part_t *record_pack(const record_t *record);

static inline edge_t *edge_to(const record_t *record, int peer)
{
    return &record->edges[peer == OTHER_JOB ? record->engine->env.bootstrap->size : peer];
}

static inline bool record_wants_time(const record_t *record, size_t bytes)
{
    return bytes >= TIMED_FROM || !atomic_load_explicit(&record->untimed, memory_order_relaxed);
}

#endif
