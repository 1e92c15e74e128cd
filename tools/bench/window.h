/* A buffer that each rank exposes to its partner. A rival brings its own version of this file. */
#ifndef BENCH_WINDOW_H
#define BENCH_WINDOW_H

#include "bench.h"

typedef struct {
    comm_region_t *region;
    comm_key_t partner;
    void *allocated;
    comm_request_t *requests[BENCH_MAX_WINDOW];
    size_t count;
} window_t;

/* With no `buffer` the library allocates one. Returns the buffer. */
static inline void *window_open(const bench_t *b, window_t *w, void *buffer, size_t length)
{
    if (!buffer) {
        bench_try(comm_alloc(b->context, length, &w->allocated));
        buffer = w->allocated;
    }
    bench_try(comm_region_register(b->context, buffer, length, COMM_ACCESS_READ | COMM_ACCESS_WRITE, &w->region));
    const comm_key_t own = comm_region_key(w->region);
    bench_try(
        comm_sendrecv(b->group, b->partner, 0, &own, sizeof own, b->partner, 0, &w->partner, sizeof w->partner, NULL));
    return buffer;
}

static inline void window_close(const bench_t *b, window_t *w)
{
    bench_try(comm_region_deregister(w->region));
    comm_free(b->context, w->allocated);
}

/* These two end in window_flush, unless they `block`. */

static inline void window_put(const bench_t *b, window_t *w, size_t offset, const void *from, bool block)
{
    bench_try(block ? comm_put(b->context, &w->partner, offset, from, b->size)
                    : comm_iput(b->context, &w->partner, offset, from, b->size, &w->requests[w->count++]));
}

static inline void window_get(const bench_t *b, window_t *w, size_t offset, void *to, bool block)
{
    bench_try(block ? comm_get(b->context, &w->partner, offset, to, b->size)
                    : comm_iget(b->context, &w->partner, offset, to, b->size, &w->requests[w->count++]));
}

static inline void window_flush(const bench_t *b, window_t *w)
{
    (void)b;
    bench_try(comm_wait_all(w->count, w->requests, NULL));
    w->count = 0;
}

/* Adds 1 to the first word, and returns what it was. */
static inline uint64_t window_count(const bench_t *b, window_t *w)
{
    uint64_t old = 0;

    bench_try(comm_atomic(b->context, &w->partner, 0, COMM_ATOMIC_ADD, 1, &old));
    return old;
}

#endif
