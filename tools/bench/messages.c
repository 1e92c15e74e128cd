/* Cases for tagged messages, between the first rank and the last. */
#include "pattern.h"

enum {
    TAG_DATA,
    TAG_DONE
};

static void ping(bench_t *b)
{
    pattern_write(b, 0, b->size);
    bench_try(comm_send(b->group, b->partner, TAG_DATA, b->in, b->size));
}

static void pingpong(bench_t *b)
{
    if (b->rank == 0)
        ping(b);
    bench_try(comm_recv(b->group, b->partner, TAG_DATA, b->out, b->size, NULL));
    pattern_check(b, b->out, 0, b->size, b->partner);
    if (b->rank != 0)
        ping(b);
}

static void stream(bench_t *b)
{
    bench_request_t requests[BENCH_MAX_WINDOW];
    const size_t size = b->size, window = b->window;

    if (b->rank == 0) {
        for (size_t i = 0; i < window; i++) {
            pattern_write(b, i * size, size);
            bench_try(comm_isend(b->group, b->partner, TAG_DATA, b->in + i * size, size, &requests[i]));
        }
        bench_try(comm_wait_all(window, requests, NULL));
        bench_try(comm_recv(b->group, b->partner, TAG_DONE, NULL, 0, NULL));
    } else {
        for (size_t i = 0; i < window; i++)
            bench_try(comm_irecv(b->group, 0, TAG_DATA, b->out + i * size, size, &requests[i]));
        bench_try(comm_wait_all(window, requests, NULL));
        for (size_t i = 0; i < window; i++)
            pattern_check(b, b->out + i * size, i * size, size, 0);
        bench_try(comm_send(b->group, 0, TAG_DONE, NULL, 0));
    }
}

const bench_case_t BENCH_TABLE(messages)[] = {
    {"latency", pingpong, BENCH_ROUND_TRIP, .summary = "ping-pong, time one way"},
    {"bandwidth", stream, BENCH_STREAM, .summary = "windows of up to 64 messages, each window answered"},
    {"rate", stream, BENCH_STREAM, .summary = "the stream of \"bandwidth\", at small sizes", .largest = 4096},
    {0},
};
