/* Cases with computing in between, as in a real program. Only the communication is timed. */
#include "pattern.h"

enum {
    TAG_DATA,
    TAG_START,
    TAG_DONE
};

/* For 1, 4, 7 and 10 ms in turn. */
static void compute(bench_t *b)
{
    const double start = bench_now(), end = start + 1e-3 * (1 + 3 * (b->round % BENCH_PAUSES));
    double now;

    while ((now = bench_now()) < end)
        continue;
    b->untimed += now - start;
}

/* The time is the receiver's, from when it learns that the send is about to start. */
static void absent_sender(bench_t *b)
{
    const double start = bench_now(), untimed = b->untimed;
    double timed = 0;

    if (b->rank == 0) {
        bench_request_t request;

        pattern_write(b, 0, b->size);
        bench_try(comm_send(b->group, b->partner, TAG_START, NULL, 0));
        bench_try(comm_isend(b->group, b->partner, TAG_DATA, b->in, b->size, &request));
        compute(b);
        bench_try(comm_wait(&request, NULL));
        bench_try(comm_recv(b->group, b->partner, TAG_DONE, NULL, 0, NULL));
    } else if (b->partner == 0) {
        bench_try(comm_recv(b->group, 0, TAG_START, NULL, 0, NULL));
        const double told = bench_now();
        bench_try(comm_recv(b->group, 0, TAG_DATA, b->out, b->size, NULL));
        pattern_check(b, b->out, 0, b->size, 0);
        timed = bench_now() - told;
        bench_try(comm_send(b->group, 0, TAG_DONE, NULL, 0));
    }
    b->untimed = untimed + bench_now() - start - timed;
}

static void halo(bench_t *b)
{
    const int next = (b->rank + 1) % b->ranks, previous = (b->rank + b->ranks - 1) % b->ranks;
    bench_request_t requests[2];

    compute(b);
    pattern_write(b, 0, b->size);
    bench_try(comm_irecv(b->group, previous, TAG_DATA, b->out, b->size, &requests[0]));
    bench_try(comm_isend(b->group, next, TAG_DATA, b->in, b->size, &requests[1]));
    bench_try(comm_wait_all(2, requests, NULL));
    pattern_check(b, b->out, 0, b->size, previous);
}

static void late_allreduce(bench_t *b)
{
    compute(b);
    pattern_write(b, 0, b->size);
    bench_try(comm_allreduce(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM));
    pattern_check_sum(b, b->out, 0, b->size, 0, b->ranks);
}

const bench_case_t BENCH_TABLE(computing)[] = {
    {"absent_sender", absent_sender, BENCH_ONE_WAY, .summary = "receiving from a sender that has gone to compute"},
    {"halo", halo, BENCH_ONE_BLOCK, .summary = "an exchange round a ring, after 1 to 10 ms of computing"},
    {"late_allreduce", late_allreduce, BENCH_ONE_BLOCK, .summary = "allreduce after the same", .largest = 4096},
    {0},
};
