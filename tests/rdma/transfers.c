/* Two ranks with two RDMA devices each: what their messages ask of the devices, and a lane that turns very slow. */
#include <limits.h>
#include <sys/mman.h>

#include "job.h"
#include "verbs_counts.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define SINCE(before, field) (verbs_counts().field - (before).field)

enum {
    DEVICES = 2
};

static char *map_pages(size_t length)
{
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

/* From rank 0 to rank 1. */
static void pass(const job_t *job, char *buffer, size_t length, uint64_t salt)
{
    if (job->rank == 0) {
        job_fill(buffer, length, salt);
        OK(comm_send(job->world, 1, 0, buffer, length));
    } else {
        OK(comm_recv(job->world, 0, 0, buffer, length, NULL));
        CHECK(job_filled(buffer, length, salt));
    }
}

/* Until both ranks have both lanes, and have read or written by RDMA. */
static void warm_up(const job_t *job)
{
    static char out[128 * KIB], in[sizeof out];

    do {
        comm_lane_info_t lanes[8];
        size_t count, up = 0;

        OK(comm_lanes(job->world, job->next, JOB_COUNT(lanes), lanes, &count));
        for (size_t i = 0; i < count; i++)
            up += lanes[i].up;
        out[0] = (char)(up == DEVICES && verbs_counts().reads + verbs_counts().writes > 0);
        OK(comm_sendrecv(job->world, job->next, 0, out, sizeof out, job->next, 0, in, sizeof in, NULL));
    } while (!out[0] || !in[0]);
}

static void count_reused_buffer(const job_t *job)
{
    const size_t length = 2 * MIB;
    const long messages = 3;
    char *buffer = map_pages(length + 8 * KIB) + 4 * KIB; /* apart from its neighbours' registrations */
    const verbs_counts_t before = verbs_counts();

    verbs_watch(buffer, length);
    for (long i = 0; i < messages; i++)
        pass(job, buffer, length, i);
    printf("reused buffer: rank %d registrations %ld keys %ld reads %ld\n", job->rank,
           SINCE(before, watched_registrations), SINCE(before, keys_unpacked), SINCE(before, reads));
    CHECK(SINCE(before, watched_registrations) >= 1 && SINCE(before, watched_registrations) <= DEVICES);
    CHECK(SINCE(before, keys_unpacked) <= messages * DEVICES + SINCE(before, queue_pairs_made));
}

/* In a round trip each rank sends one message and receives one, so its count is that of one message. Heartbeats come
 * by the clock, which in a busy guest means in most rounds, and so we look for a round without any. */
static void count_round_trips(const job_t *job, size_t length)
{
    static char out[64 * KIB], in[sizeof out];
    const long expected = length <= 8 * KIB ? 1 : 3;
    long requests = LONG_MAX, sent_bytes = LONG_MAX;

    out[0] = in[0] = false;
    for (int round = 0; round < 300 && !(out[0] && in[0]); round++) {
        const verbs_counts_t before = verbs_counts();

        out[0] = (char)(requests <= expected);
        for (int turn = 0; turn < 2; turn++)
            OK(turn == job->rank ? comm_send(job->world, job->next, 0, out, length)
                                 : comm_recv(job->world, job->next, 0, in, length, NULL));
        if (SINCE(before, requests) < requests &&
            SINCE(before, sent_bytes) + SINCE(before, read_bytes) >= (long)length) {
            requests = SINCE(before, requests);
            sent_bytes = SINCE(before, sent_bytes);
        }
    }
    if (job->rank == 0)
        printf("message %zu requests %ld sent_bytes %ld\n", length, requests, sent_bytes);
    CHECK(requests <= expected && (length <= 8 * KIB || sent_bytes < (long)KIB));
}

static void count_collectives(const job_t *job)
{
    const size_t count = MIB / 2 / sizeof(int64_t);
    int64_t *in = (int64_t *)map_pages(MIB), *out = (int64_t *)map_pages(MIB);
    const verbs_counts_t before = verbs_counts();

    for (size_t i = 0; i < count; i++)
        in[i] = (int64_t)i + job->rank;
    OK(comm_allreduce(job->world, in, out, count, COMM_INT64, COMM_SUM));
    for (size_t i = 0; i < count; i++)
        CHECK(out[i] == 2 * (int64_t)i + 1);
    OK(comm_reduce(job->world, in, out, count, COMM_INT64, COMM_SUM, 0));
    OK(comm_bcast(job->world, out, MIB / 2, 0));
    OK(comm_allgather(job->world, in, out, MIB / 2));
    OK(comm_alltoall(job->world, in, out, MIB / 2));
    printf("collectives: rank %d read_bytes %ld sent_bytes %ld\n", job->rank, SINCE(before, read_bytes),
           SINCE(before, sent_bytes));
    CHECK(SINCE(before, read_bytes) >= (long)(2 * MIB) && SINCE(before, sent_bytes) < (long)(128 * KIB));
}

static void counts(const job_t *job)
{
    static const size_t lengths[] = {8 * KIB, 8 * KIB + 1, 16 * KIB, 32 * KIB, 64 * KIB};

    warm_up(job);
    count_reused_buffer(job);
    for (size_t i = 0; i < JOB_COUNT(lengths); i++)
        count_round_trips(job, lengths[i]);
    count_collectives(job);
}

/* One of rank 0's links holds everything back for two seconds, so its fragments come again by the other link long
 * before their first attempts arrive. Each buffer is cleared as soon as it is given back, and has to stay so. */
static void delayed_lane(const job_t *job)
{
    const size_t length = MIB / 2, messages = 4;
    char *buffers = map_pages(messages * length);

    warm_up(job);
    pass(job, buffers, 2 * length, 0);
    if (job->rank == 0)
        CHECK(system("tc qdisc add dev eth1 root netem delay 2s") == 0); /* NOLINT(cert-env33-c) */
    for (size_t i = 0; i < messages; i++) {
        pass(job, buffers + i * length, length, i + 1);
        memset(buffers + i * length, 0, length);
    }
    job_sleep(2200);
    CHECK(buffers[0] == 0 && memcmp(buffers, buffers + 1, messages * length - 1) == 0);
    OK(comm_barrier(job->world));
    if (job->rank == 0)
        CHECK(system("tc qdisc del dev eth1 root") == 0); /* NOLINT(cert-env33-c) */
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"counts", counts, true}, {"delayed_lane", delayed_lane, true}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
