/* Cases for remote memory. As in "bandwidth", data goes from the first rank to the last, which checks and answers. */
#include "pattern.h"
#include "window.h"

#include <string.h>

typedef struct {
    window_t window;
    char **exposed, *displaced; /* which of the bench's buffers is the window, and what that was before */
} remote_t;

static void expose(bench_t *b, char **buffer, bool allocate)
{
    remote_t *r = b->state = bench_allocate(sizeof *r);

    r->exposed = buffer;
    r->displaced = *buffer;
    *buffer = memset(window_open(b, &r->window, allocate ? NULL : *buffer, b->footprint), 0, b->footprint);
    bench_try(comm_barrier(b->group));
}

static void expose_in(bench_t *b)
{
    expose(b, &b->in, false);
}

static void expose_out(bench_t *b)
{
    expose(b, &b->out, false);
}

static void allocate_in(bench_t *b)
{
    expose(b, &b->in, true);
}

static void allocate_out(bench_t *b)
{
    expose(b, &b->out, true);
}

static void withdraw(bench_t *b)
{
    remote_t *r = b->state;

    window_close(b, &r->window);
    *r->exposed = r->displaced;
}

static void tell(const bench_t *b)
{
    bench_try(comm_send(b->group, b->partner, 0, NULL, 0));
}

static void hear(const bench_t *b)
{
    bench_try(comm_recv(b->group, b->partner, 0, NULL, 0, NULL));
}

static void check_and_answer(bench_t *b)
{
    for (size_t i = 0; i < b->window; i++)
        pattern_check(b, b->out + i * b->size, i * b->size, b->size, 0);
    tell(b);
}

static inline void push(bench_t *b, bool block)
{
    window_t *window = &((remote_t *)b->state)->window;

    if (b->rank != 0) {
        hear(b);
        check_and_answer(b);
        return;
    }
    for (size_t offset = 0; offset < b->footprint; offset += b->size) {
        pattern_write(b, offset, b->size);
        window_put(b, window, offset, b->in + offset, block);
    }
    if (!block)
        window_flush(b, window);
    tell(b);
    hear(b);
}

static inline void pull(bench_t *b, bool block)
{
    window_t *window = &((remote_t *)b->state)->window;

    if (b->rank == 0) {
        for (size_t offset = 0; offset < b->footprint; offset += b->size)
            pattern_write(b, offset, b->size);
        tell(b);
        hear(b);
        return;
    }
    hear(b);
    for (size_t offset = 0; offset < b->footprint; offset += b->size)
        window_get(b, window, offset, b->out + offset, block);
    if (!block)
        window_flush(b, window);
    check_and_answer(b);
}

static void put(bench_t *b)
{
    push(b, false);
}

static void put_each(bench_t *b)
{
    push(b, true);
}

static void get(bench_t *b)
{
    pull(b, false);
}

static void get_each(bench_t *b)
{
    pull(b, true);
}

static void count(bench_t *b)
{
    remote_t *r = b->state;

    if (b->rank != 0) {
        hear(b);
        return;
    }
    const uint64_t first = window_count(b, &r->window);
    for (size_t i = 1; i < b->window; i++)
        b->wrong |= window_count(b, &r->window) != first + i;
    tell(b);
}

const bench_case_t BENCH_TABLE(remote)[] = {
    {"put", put, BENCH_STREAM, expose_out, withdraw, .summary = "windows of up to 64 puts"},
    {"get", get, BENCH_STREAM, expose_in, withdraw, .summary = "windows of up to 64 gets"},
    {"put_each", put_each, BENCH_STREAM, expose_out, withdraw, .summary = "blocking puts", .largest = 4096},
    {"get_each", get_each, BENCH_STREAM, expose_in, withdraw, .summary = "blocking gets", .largest = 4096},
    {"atomic", count, BENCH_STREAM, expose_out, withdraw, .summary = "blocking fetch-and-add", .largest = 8},
    {"put_shared", put, BENCH_STREAM, allocate_out, withdraw, .summary = "\"put\" into the library's memory"},
    {"get_shared", get, BENCH_STREAM, allocate_in, withdraw, .summary = "\"get\" from the library's memory"},
    {"atomic_shared", count, BENCH_STREAM, allocate_out, withdraw, .summary = "\"atomic\" on the library's memory",
     .largest = 8},
    {0},
};
