/* The benchmarks' window.h on MPI's one-sided calls, in one passive-target epoch. */
#ifndef BENCH_WINDOW_H
#define BENCH_WINDOW_H

#include "bench.h"

typedef struct {
    MPI_Win handle;
} window_t;

static inline void *window_open(const bench_t *b, window_t *w, void *buffer, size_t length)
{
    (void)b;
    if (buffer)
        MPI_Win_create(buffer, (MPI_Aint)length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &w->handle);
    else
        MPI_Win_allocate((MPI_Aint)length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &buffer, &w->handle);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, w->handle);
    return buffer;
}

static inline void window_close(const bench_t *b, window_t *w)
{
    (void)b;
    MPI_Win_unlock_all(w->handle);
    MPI_Win_free(&w->handle);
}

static inline void window_flush(const bench_t *b, window_t *w)
{
    MPI_Win_flush(b->partner, w->handle);
}

static inline void window_put(const bench_t *b, window_t *w, size_t offset, const void *from, bool block)
{
    MPI_Put(BYTES(from, b->size), b->partner, (MPI_Aint)offset, (int)b->size, MPI_BYTE, w->handle);
    if (block)
        window_flush(b, w);
}

static inline void window_get(const bench_t *b, window_t *w, size_t offset, void *to, bool block)
{
    MPI_Get(BYTES(to, b->size), b->partner, (MPI_Aint)offset, (int)b->size, MPI_BYTE, w->handle);
    if (block)
        window_flush(b, w);
}

static inline uint64_t window_count(const bench_t *b, window_t *w)
{
    const uint64_t one = 1;
    uint64_t old;

    MPI_Fetch_and_op(&one, &old, MPI_UINT64_T, b->partner, 0, MPI_SUM, w->handle);
    window_flush(b, w);
    return old;
}

#endif
