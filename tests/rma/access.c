/* Accumulates, flushes and locks on real ranks. */
#include <signal.h>
#include <stdatomic.h>

#include "../job.h"

#define BOTH (COMM_ACCESS_READ | COMM_ACCESS_WRITE)
#define DATA(object)                                                                                                   \
    {                                                                                                                  \
        .base = &(object), .length = sizeof(object)                                                                    \
    }

enum {
    ROUNDS = 200,
    ELEMENTS = 20000
};

/* Rank 0's. */
typedef struct {
    uint64_t guarded;
    uint32_t word;
    float real;
    uint16_t swapped;
    char gap, unaligned[sizeof(uint32_t)];
    double array[ELEMENTS];
} shared_t;

static shared_t *expose(const job_t *job, bool mappable, unsigned rights, comm_key_t *key)
{
    static shared_t private;
    void *base = &private;
    comm_region_t *region = NULL;

    if (mappable)
        OK(comm_alloc(job->context, sizeof private, &base));
    memset(base, 0, sizeof private);
    OK(comm_region_register(job->context, base, sizeof private, rights, &region));
    *key = comm_region_key(region);
    OK(comm_bcast(job->world, key, sizeof *key, 0));
    return base;
}

static void add(const job_t *job, const comm_key_t *key, size_t offset, comm_type_t type, comm_data_t operand)
{
    const comm_access_t access = {
        .action = COMM_ACCUMULATE, .type = type, .op = COMM_SUM, .offset = offset, .operand = operand};

    OK(comm_iaccess(job->context, key, &access, NULL));
}

static void count_by_swapping(const job_t *job, const comm_key_t *key)
{
    uint16_t old = 0, next;
    comm_access_t access = {.action = COMM_COMPARE_SWAP,
                            .type = COMM_UINT16,
                            .offset = offsetof(shared_t, swapped),
                            .operand = DATA(next),
                            .result = DATA(old)};

    do {
        access.expected = old;
        next = old + 1;
        OK(comm_access(job->context, key, &access));
    } while (old != access.expected);
}

static void count_under_lock(const job_t *job, const comm_key_t *key)
{
    uint64_t count;

    OK(comm_lock(job->context, key, COMM_LOCK_EXCLUSIVE));
    OK(comm_get(job->context, key, 0, &count, sizeof count));
    count++;
    OK(comm_iaccess(job->context, key, &(comm_access_t){.action = COMM_PUT, .operand = DATA(count)}, NULL));
    OK(comm_flush(job->context, key));
    OK(comm_unlock(job->context, key));
}

static void contend(const job_t *job)
{
    static double ones[ELEMENTS];
    static uint32_t one = 1;
    static float half = 0.5F;
    const uint32_t total = (uint32_t)job->size * ROUNDS;

    for (size_t i = 0; i < ELEMENTS; i++)
        ones[i] = 1;
    for (int mappable = 0; mappable < 2; mappable++) {
        comm_key_t key;
        shared_t *shared = expose(job, mappable, BOTH, &key);

        for (int i = 0; i < ROUNDS; i++) {
            add(job, &key, offsetof(shared_t, array), COMM_DOUBLE, (comm_data_t)DATA(ones));
            add(job, &key, offsetof(shared_t, array[7]), COMM_DOUBLE, (comm_data_t)DATA(ones[0]));
            add(job, &key, offsetof(shared_t, word), COMM_UINT32, (comm_data_t)DATA(one));
            add(job, &key, offsetof(shared_t, unaligned), COMM_UINT32, (comm_data_t)DATA(one));
            add(job, &key, offsetof(shared_t, real), COMM_FLOAT, (comm_data_t)DATA(half));
            atomic_fetch_add((_Atomic uint32_t *)&shared->word, 1);
            count_by_swapping(job, &key);
            count_under_lock(job, &key);
        }
        OK(comm_barrier(job->world));
        for (size_t i = 0; job->rank == 0 && i < ELEMENTS; i++)
            CHECK(shared->array[i] == (i == 7 ? 2 * total : total));
        CHECK(job->rank || (shared->word == total + ROUNDS && 2 * shared->real == (float)total &&
                            memcmp(shared->unaligned, &total, sizeof total) == 0 && shared->swapped == total &&
                            shared->guarded == total));
    }
}

static void pairs(const job_t *job)
{
    comm_key_t key;
    const shared_t *shared = expose(job, true, BOTH, &key);
    comm_double_int_t padded = {job->rank + 1, 10 + job->rank}, seen;
    comm_access_t access = {.action = COMM_ACCUMULATE,
                            .type = COMM_DOUBLE_INT,
                            .op = COMM_MAXLOC,
                            .offset = offsetof(shared_t, array),
                            .operand = DATA(padded)};

    OK(comm_access(job->context, &key, &access));
    access.flags = COMM_PAIRS_UNPADDED;
    access.offset += sizeof padded;
    access.operand.length = sizeof(double) + sizeof(int);
    OK(comm_access(job->context, &key, &access));
    OK(comm_barrier(job->world));
    for (size_t i = 0; job->rank == 0 && i < 2; i++) {
        memcpy(&seen, &shared->array[2 * i], sizeof seen);
        CHECK(seen.value == job->size && seen.location == 9 + job->size);
    }
}

static void refusals(const job_t *job)
{
    comm_context_t *context = job->context;
    comm_key_t key;
    uint32_t words[2] = {0};
    const comm_access_t good = {.action = COMM_ACCUMULATE, .type = COMM_UINT32, .op = COMM_SUM, .operand = DATA(words)};
    comm_access_t bad;
    comm_region_t *region;

#define REFUSES(change, status, words)                                                                                 \
    (bad = good, bad.change, REFUSED(comm_access(context, &key, &bad), status, words))
    expose(job, true, COMM_ACCESS_WRITE, &key);
    OK(comm_access(context, &key, &good));
    REFUSES(action = (comm_action_t)256, COMM_ERR_INVALID, "`action`");
    REFUSES(flags = 128, COMM_ERR_INVALID, "`flags`");
    REFUSES(type = (comm_type_t)256, COMM_ERR_INVALID, "`type`");
    REFUSES(op = COMM_AVG, COMM_ERR_INVALID, "`op`");
    REFUSES(op = COMM_MINLOC, COMM_ERR_INVALID, "does not apply");
    REFUSES(action = COMM_COMPARE_SWAP, COMM_ERR_INVALID, "one element");
    REFUSES(action = COMM_FETCH, COMM_ERR_INVALID, "do not suit");
    REFUSES(operand.length = 7, COMM_ERR_INVALID, "whole elements");
    REFUSES(operand.base = NULL, COMM_ERR_INVALID, "NULL");
    REFUSES(block_count = 1, COMM_ERR_INVALID, "`blocks`");
    REFUSES(reserved[2] = 1, COMM_ERR_INVALID, "`reserved`");
    REFUSES(result = good.operand, COMM_ERR_ACCESS, "COMM_ACCESS_READ");
    REFUSES(offset = sizeof(shared_t) - 7, COMM_ERR_ACCESS, "do not lie within");
    bad = good;
    bad.blocks = &(comm_blocks_t){.offset = 4, .length = 4, .count = 2, .stride = -5};
    bad.block_count = 1;
    REFUSED(comm_iaccess(context, &key, &bad, NULL), COMM_ERR_ACCESS, "in blocks");
    REFUSED(comm_lock(context, &key, (comm_lock_t)2), COMM_ERR_INVALID, "comm_lock_t");
    REFUSED(comm_unlock(context, &key), COMM_ERR_INVALID, "does not hold");
    REFUSED(comm_flush(context, &(comm_key_t){{0}}), COMM_ERR_ACCESS, "corrupted");

    /* Only its owner knows that this key is stale, so at the other ranks the flush has the error. */
    OK(comm_region_register(context, words, sizeof words, BOTH, &region));
    key = comm_region_key(region);
    OK(comm_region_deregister(region));
    OK(comm_bcast(job->world, &key, sizeof key, 0));
    const comm_status_t status = comm_iaccess(context, &key, &good, NULL);
    REFUSED(status == COMM_OK ? comm_flush(context, &key) : status, COMM_ERR_ACCESS, "stale");
    OK(comm_flush(context, &key));
    OK(comm_barrier(job->world));
}

/* Rank 1 holds the lock, and nearly all the time the latch, when it is killed. */
static void killed_holder(const job_t *job)
{
    static double zeros[ELEMENTS];
    comm_key_t key;
    shared_t *shared = expose(job, true, BOTH, &key);
    uint64_t holder;

    if (job->rank == 1)
        OK(comm_lock(job->context, &key, COMM_LOCK_EXCLUSIVE));
    while (job->rank == 1) {
        add(job, &key, offsetof(shared_t, array), COMM_DOUBLE, (comm_data_t)DATA(zeros));
        OK(comm_flush(job->context, &key));
        OK(comm_atomic(job->context, &key, 0, COMM_ATOMIC_SWAP, getpid(), NULL));
    }
    OK(comm_signal_wait(job->context, &shared->guarded, COMM_UNTIL_NOT_EQUAL, 0, -1, &holder));
    CHECK(kill((pid_t)holder, SIGKILL) == 0);
    REFUSED(comm_lock(job->context, &key, COMM_LOCK_SHARED), COMM_ERR_PEER_FAILED, "holds the lock");
    count_by_swapping(job, &key);
    CHECK(shared->swapped == 1);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"contend", contend, false},
        {"pairs", pairs, false},
        {"refusals", refusals, false},
        {"killed_holder", killed_holder, true},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
