/* Remote memory on real ranks. Most cases run on ordinary memory and then on comm_alloc memory. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "job.h"

#define BOTH (COMM_ACCESS_READ | COMM_ACCESS_WRITE)
#define MIB ((size_t)1 << 20)

typedef struct {
    const job_t *job;
    bool shared;
    char *base;
    comm_region_t *region;
    comm_key_t own, next, first;
} window_t;

/* Rank 0 gathers a word from all, then lets them go. */
static void meet(const job_t *job)
{
    for (int turn = 0; turn < 2; turn++)
        for (int rank = 1; rank < job->size; rank++)
            if (job->rank == (turn ? 0 : rank))
                OK(comm_send(job->world, turn ? rank : 0, 99, NULL, 0));
            else if (job->rank == (turn ? rank : 0))
                OK(comm_recv(job->world, turn ? 0 : rank, 99, NULL, 0, NULL));
}

static window_t expose(const job_t *job, bool shared, size_t length, unsigned access)
{
    window_t window = {.job = job, .shared = shared};

    if (shared)
        OK(comm_alloc(job->context, length, (void **)&window.base));
    else
        window.base = job_malloc(length);
    memset(window.base, 0, length);
    OK(comm_region_register(job->context, window.base, length, access, &window.region));
    window.own = window.first = comm_region_key(window.region);
    OK(comm_sendrecv(job->world, job->previous, 1, &window.own, sizeof window.own, job->next, 1, &window.next,
                     sizeof window.next, NULL));
    for (int rank = 1; rank < job->size && job->rank == 0; rank++)
        OK(comm_send(job->world, rank, 2, &window.own, sizeof window.own));
    if (job->rank)
        OK(comm_recv(job->world, 0, 2, &window.first, sizeof window.first, NULL));
    return window;
}

static void release(const window_t *window)
{
    meet(window->job);
    if (window->region)
        OK(comm_region_deregister(window->region));
    if (window->shared)
        comm_free(window->job->context, window->base);
    else
        free(window->base);
}

static void copies(const job_t *job)
{
    static const size_t lengths[] = {0, 1, 8, 33, 4000, 8192, 8193, 70001, 262145, 2 * MIB + 3};
    char *buffer = job_malloc(3 * MIB);

    for (int shared = 0; shared < 2; shared++) {
        const window_t window = expose(job, shared, 3 * MIB, BOTH);
        for (size_t i = 0; i < 2 * JOB_COUNT(lengths); i++) {
            const size_t length = lengths[i / 2];
            const bool own = i % 2;
            const comm_key_t *key = own ? &window.own : &window.next;
            memset(window.base, 0, length + 6);
            meet(job);
            job_fill(buffer, length, i + job->rank);
            OK(comm_put(job->context, key, 5, buffer, length));
            memset(buffer, 0, length + 1);
            OK(comm_get(job->context, key, 5, buffer, length));
            CHECK(job_filled(buffer, length, i + job->rank) && !buffer[length]);
            meet(job);
            CHECK(job_filled(window.base + 5, length, i + (own ? job->rank : job->previous)));
            CHECK(!window.base[4] && !window.base[5 + length]);
        }
        release(&window);
    }
    free(buffer);
}

/* More than have a slot, in both directions at once, so that answers compete with orders. */
static void many_outstanding(const job_t *job)
{
    enum {
        COUNT = 150,
        BLOCK = 40000
    };
    comm_request_t *requests[COUNT];
    comm_info_t infos[COUNT];
    char *buffer = job_malloc(COUNT * BLOCK);

    for (int shared = 0; shared < 2; shared++) {
        const window_t window = expose(job, shared, COUNT * BLOCK, BOTH);
        job_fill(buffer, COUNT * BLOCK, 3);
        for (size_t i = 0; i < COUNT; i++)
            OK(comm_iput(job->context, &window.next, i * BLOCK, buffer + i * BLOCK, BLOCK, &requests[i]));
        OK(comm_wait_all(COUNT, requests, infos));
        CHECK(infos[COUNT - 1].source == job->next && infos[COUNT - 1].length == BLOCK);
        memset(buffer, 0, COUNT * BLOCK);
        for (size_t i = 0; i < COUNT; i++)
            OK(comm_iget(job->context, &window.next, i * BLOCK, buffer + i * BLOCK, BLOCK, &requests[i]));
        CHECK(comm_cancel(requests[0]) == COMM_ERR_UNSUPPORTED);
        OK(comm_wait_all(COUNT, requests, NULL));
        CHECK(job_filled(buffer, COUNT * BLOCK, 3));
        release(&window);
    }
    free(buffer);
}

static void atomics(const job_t *job)
{
    static const uint64_t steps[][3] = {{COMM_ATOMIC_SWAP, UINT64_MAX, 0},
                                        {COMM_ATOMIC_ADD, 13, UINT64_MAX},
                                        {COMM_ATOMIC_AND, 6, 12},
                                        {COMM_ATOMIC_OR, 5, 4},
                                        {COMM_ATOMIC_XOR, 3, 5}};
    comm_request_t *request;
    uint64_t old;

    for (int shared = 0; shared < 2; shared++) {
        const window_t window = expose(job, shared, 64, BOTH);
        for (size_t i = 0; i < JOB_COUNT(steps); i++) {
            OK(comm_iatomic(job->context, &window.next, 56, steps[i][0], steps[i][1], &old, &request));
            OK(comm_wait(&request, NULL));
            CHECK(old == steps[i][2]);
        }
        OK(comm_icompare_swap(job->context, &window.next, 56, 7, 1, &old, &request));
        OK(comm_wait(&request, NULL));
        CHECK(old == 6);
        /* The owner's own atomics contend with everybody's calls. */
        for (int i = 0; i < 200; i++) {
            OK(comm_atomic(job->context, &window.first, 0, COMM_ATOMIC_ADD, 1, NULL));
            for (uint64_t guess = 0;; guess = old) {
                OK(comm_compare_swap(job->context, &window.first, 0, guess, guess + 1, &old));
                if (old == guess)
                    break;
            }
            if (job->rank == 0)
                atomic_fetch_add((_Atomic uint64_t *)window.base, 1);
        }
        meet(job);
        CHECK(((uint64_t *)window.base)[7] == 6);
        CHECK(job->rank || *(uint64_t *)window.base == 400U * job->size + 200);
        release(&window);
    }
}

static void signals(const job_t *job)
{
    static const size_t lengths[] = {0, 8, 5000, MIB};
    char *buffer = job_malloc(MIB);
    comm_request_t *request;
    uint64_t seen = 77;

    for (int shared = 0; shared < 2; shared++) {
        const window_t window = expose(job, shared, 8 + MIB, BOTH);
        const uint64_t *word = (uint64_t *)window.base;
        seen = 77;
        CHECK(comm_signal_wait(job->context, word, COMM_UNTIL_NOT_EQUAL, 0, 0, &seen) == COMM_PENDING);
        CHECK(comm_signal_wait(job->context, word, COMM_UNTIL_AT_LEAST, 1, 2, &seen) == COMM_PENDING && seen == 77);
        OK(comm_isignal_wait(job->context, word, COMM_UNTIL_EQUAL, 99, NULL, &request));
        OK(comm_cancel(request));
        CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED);
        for (size_t i = 0; i < JOB_COUNT(lengths); i++) {
            meet(job);
            job_fill(buffer, lengths[i], i);
            if (job->rank == 0 && i == 1)
                job_sleep(20); /* its neighbour goes to sleep */
            OK(comm_iput_signal(job->context, &window.next, 8, buffer, lengths[i], 0, COMM_ATOMIC_ADD, 1, &request));
            OK(comm_signal_wait(job->context, word, i % 2 ? COMM_UNTIL_EQUAL : COMM_UNTIL_AT_LEAST, i + 1, -1, &seen));
            CHECK(seen == i + 1 && job_filled(window.base + 8, lengths[i], i));
            OK(comm_wait(&request, NULL));
        }
        release(&window);
    }
    free(buffer);
}

/* Far more than one progress looks at. */
static void many_signals(const job_t *job)
{
    enum {
        COUNT = 1000,
        STEP = 387 /* visits every word once */
    };
    static uint64_t words[COUNT];
    static comm_request_t *requests[COUNT];
    size_t index;

    for (size_t i = 0; i < COUNT; i++)
        OK(comm_isignal_wait(job->context, &words[i], COMM_UNTIL_EQUAL, 1, NULL, &requests[i]));
    for (size_t turn = 0; turn < COUNT; turn++) {
        const size_t i = turn * STEP % COUNT;
        CHECK(comm_test(&requests[i], NULL) == COMM_PENDING);
        __atomic_store_n(&words[i], 1, __ATOMIC_RELEASE);
        if (turn % 2)
            OK(comm_test(&requests[i], NULL));
        else
            CHECK(comm_wait_any(COUNT, requests, 0, &index, NULL) == COMM_OK && index == i);
    }
}

static void refusals(const job_t *job)
{
    comm_context_t *context = job->context;
    char *ones = memset(job_malloc(MIB), 1, MIB);
    comm_request_t *request;
    uint64_t old = 5;

    for (int shared = 0; shared < 2; shared++) {
        window_t window = expose(job, shared, MIB, BOTH);
        const window_t readable = expose(job, shared, 8, COMM_ACCESS_READ);
        const window_t writable = expose(job, shared, 8, COMM_ACCESS_WRITE);
        const comm_key_t *key = &window.next;

        OK(comm_put(context, key, MIB, ones, 0));
        REFUSED(comm_put(context, key, MIB + 1, ones, 0), COMM_ERR_ACCESS, "within the region");
        REFUSED(comm_put(context, key, 1, ones, MIB), COMM_ERR_ACCESS, "within the region");
        REFUSED(comm_get(context, key, SIZE_MAX, ones, 2), COMM_ERR_ACCESS, "within the region");
        REFUSED(comm_atomic(context, key, SIZE_MAX - 7, COMM_ATOMIC_ADD, 1, &old), COMM_ERR_ACCESS, "within");
        REFUSED(comm_put_signal(context, key, 0, ones, 8, MIB, COMM_ATOMIC_ADD, 1), COMM_ERR_ACCESS, "within");
        REFUSED(comm_put(context, &readable.next, 0, ones, 8), COMM_ERR_ACCESS, "COMM_ACCESS_WRITE");
        REFUSED(comm_compare_swap(context, &readable.next, 0, 0, 1, NULL), COMM_ERR_ACCESS, "COMM_ACCESS_WRITE");
        REFUSED(comm_get(context, &writable.next, 0, ones, 8), COMM_ERR_ACCESS, "COMM_ACCESS_READ");
        REFUSED(comm_atomic(context, &writable.next, 0, COMM_ATOMIC_OR, 1, &old), COMM_ERR_ACCESS, "COMM_ACCESS_READ");
        REFUSED(comm_iatomic(context, key, 4, COMM_ATOMIC_ADD, 1, &old, &request), COMM_ERR_INVALID, "aligned");
        REFUSED(comm_atomic(context, key, 0, (comm_atomic_t)5, 1, &old), COMM_ERR_INVALID, "comm_atomic_t");
        REFUSED(comm_put(context, NULL, 0, ones, 8), COMM_ERR_INVALID, "key");
        REFUSED(comm_get(context, key, 0, NULL, 8), COMM_ERR_INVALID, "buffer");
        REFUSED(comm_put(context, &(comm_key_t){{0}}, 0, NULL, 0), COMM_ERR_ACCESS, "corrupted");
        for (size_t bit = 0; bit < 8 * sizeof *key; bit++) {
            comm_key_t bad = *key;
            bad.opaque[bit / 64] ^= (uint64_t)1 << bit % 64;
            OK(comm_iput(context, &bad, 0, ones, 8, &request));
            REFUSED(comm_wait(&request, NULL), COMM_ERR_ACCESS, "corrupted");
        }
        meet(job);

        /* The same buffer, registered anew, is another region. */
        OK(comm_region_deregister(window.region));
        OK(comm_region_register(context, window.base, MIB, BOTH, &window.region));
        meet(job);
        for (size_t length = 8; length <= MIB; length *= MIB / 8) {
            REFUSED(comm_put(context, key, 0, ones, length), COMM_ERR_ACCESS, "stale");
            REFUSED(comm_get(context, key, 0, ones, length), COMM_ERR_ACCESS, "stale");
            REFUSED(comm_put(context, &window.own, 0, ones, length), COMM_ERR_ACCESS, "stale");
        }
        meet(job);
        CHECK(!memchr(window.base, 1, MIB) && !memchr(ones, 0, MIB) && old == 5);
        CHECK(!*readable.base && !*writable.base);
        release(&readable);
        release(&writable);
        release(&window);
    }
    comm_region_t *region;
    REFUSED(comm_region_register(context, ones, 8, 0, &region), COMM_ERR_INVALID, "access");
    REFUSED(comm_region_register(context, NULL, 8, BOTH, &region), COMM_ERR_INVALID, "buffer");
    REFUSED(comm_region_deregister(NULL), COMM_ERR_INVALID, "region");

    /* Alignment is the owner's address, and a key is no use in an unrelated context. */
    const job_t other = job_start(NULL);
    OK(comm_region_register(context, ones + 3, 16, BOTH, &region));
    const comm_key_t odd = comm_region_key(region);
    CHECK(comm_atomic(context, &odd, 0, COMM_ATOMIC_ADD, 1, NULL) == COMM_ERR_INVALID);
    OK(comm_atomic(context, &odd, 5, COMM_ATOMIC_ADD, 1, NULL));
    REFUSED(comm_put(other.context, &odd, 0, "", 1), COMM_ERR_ACCESS, "shares no group");
    OK(comm_finalize(other.context));
    OK(comm_region_deregister(region));
    free(ones);
}

static void deregister_under_fire(const job_t *job)
{
    char *ones = memset(job_malloc(MIB), 1, MIB);

    for (unsigned round = 0; round < 12; round++) {
        window_t window = expose(job, round % 2, 8 + MIB, BOTH);
        if (job->rank == 0) {
            OK(comm_signal_wait(job->context, (uint64_t *)window.base, COMM_UNTIL_AT_LEAST, job->size > 1, -1, NULL));
            OK(comm_region_deregister(window.region));
            window.region = NULL;
            for (size_t i = MIB; i-- > 0;)
                ((volatile char *)window.base)[8 + i] = 2;
        } else {
            comm_status_t status;
            do {
                status =
                    comm_put_signal(job->context, &window.first, 8, ones, round % 3 ? MIB : 64, 0, COMM_ATOMIC_ADD, 1);
                if (status == COMM_OK && round % 3 == 2)
                    status = comm_get(job->context, &window.first, 8, ones, MIB);
            } while (status == COMM_OK);
            CHECK(status == COMM_ERR_ACCESS && !memchr(ones, 2, MIB));
        }
        meet(job);
        CHECK(job->rank || !memchr(window.base + 8, 1, MIB));
        release(&window);
    }
    free(ones);
}

static void *count_up(void *arg)
{
    const window_t *window = arg;

    for (int i = 0; i < 200; i++)
        OK(comm_atomic(window->job->context, &window->next, 0, COMM_ATOMIC_ADD, 1, NULL));
    return NULL;
}

static void threads(const job_t *job)
{
    pthread_t workers[3];

    for (int shared = 0; shared < 2; shared++) {
        window_t window = expose(job, shared, 8, BOTH);
        for (size_t i = 0; i < JOB_COUNT(workers); i++)
            CHECK(pthread_create(&workers[i], NULL, count_up, &window) == 0);
        OK(comm_signal_wait(job->context, (uint64_t *)window.base, COMM_UNTIL_EQUAL, 600, -1, NULL));
        for (size_t i = 0; i < JOB_COUNT(workers); i++)
            pthread_join(workers[i], NULL);
        release(&window);
    }
}

/* Finalize ends what is in flight, and closes the regions that are left. */
static void finalize_in_flight(const job_t *job)
{
    static char buffer[2 * MIB];
    static uint64_t word;
    const window_t window = expose(job, true, MIB, BOTH);
    comm_request_t *request;
    comm_status_t status = COMM_OK;

    while (job->rank && status == COMM_OK)
        status = comm_get(job->context, &window.first, 0, buffer, MIB);
    CHECK(job->rank == 0 || status == COMM_ERR_PEER_CLOSED);
    OK(comm_isignal_wait(job->context, &word, COMM_UNTIL_EQUAL, 1, NULL, &request));
    for (int i = 0; i < 70; i++)
        OK(comm_iput(job->context, &window.next, 0, buffer + MIB, MIB, &request));
}

static void stopped_owner(const job_t *job)
{
    const window_t window = expose(job, true, 8 + MIB, BOTH);
    const window_t private = expose(job, false, 8, BOTH);
    pid_t owner = getpid();

    if (job->rank == 0) {
        OK(comm_send(job->world, 1, 0, &owner, sizeof owner));
        OK(comm_signal_wait(job->context, (uint64_t *)window.base, COMM_UNTIL_EQUAL, 3, -1, NULL));
        CHECK(job_filled(window.base + 8, MIB, 2));
    } else {
        char path[64];
        char state = 0;
        char *buffer = job_malloc(MIB);
        void *mapped;
        size_t length;

        OK(comm_recv(job->world, 0, 0, &owner, sizeof owner, NULL));
        CHECK(kill(owner, SIGSTOP) == 0);
        snprintf(path, sizeof path, "/proc/%d/stat", (int)owner);
        while (state != 'T') {
            FILE *file = fopen(path, "r");
            CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
            fclose(file);
        }
        job_fill(buffer, MIB, 1);
        OK(comm_put_signal(job->context, &window.first, 8, buffer, MIB, 0, COMM_ATOMIC_ADD, 1));
        OK(comm_region_map(job->context, &window.first, BOTH, &mapped, &length));
        CHECK(length == 8 + MIB && job_filled((char *)mapped + 8, MIB, 1));
        job_fill((char *)mapped + 8, MIB, 2);
        OK(comm_region_unmap(job->context, mapped));
        REFUSED(comm_region_unmap(job->context, mapped), COMM_ERR_INVALID, "unmapped");
        REFUSED(comm_region_map(job->context, &private.first, BOTH, &mapped, NULL), COMM_ERR_UNSUPPORTED, "comm_alloc");
        OK(comm_get(job->context, &window.first, 8, buffer, MIB));
        CHECK(job_filled(buffer, MIB, 2));
        OK(comm_atomic(job->context, &window.first, 0, COMM_ATOMIC_OR, 2, NULL));
        CHECK(kill(owner, SIGCONT) == 0);
        free(buffer);
    }
    release(&private);
    release(&window);
}

/* Rank 1 spends nearly all its time inside a copy when it is killed. */
static void killed_visitor(const job_t *job)
{
    static char buffer[MIB];
    const window_t window = expose(job, true, 8 + MIB, BOTH);
    comm_status_t status = COMM_OK;
    uint64_t visitor;
    void *mapped;

    while (job->rank == 1)
        OK(comm_put_signal(job->context, &window.first, 8, buffer, MIB, 0, COMM_ATOMIC_SWAP, getpid()));
    OK(comm_region_map(job->context, &window.next, BOTH, &mapped, NULL));
    OK(comm_signal_wait(job->context, (uint64_t *)window.base, COMM_UNTIL_NOT_EQUAL, 0, -1, &visitor));
    CHECK(kill((pid_t)visitor, SIGKILL) == 0);
    OK(comm_region_deregister(window.region));
    while (status == COMM_OK)
        status = comm_atomic(job->context, &window.next, 0, COMM_ATOMIC_ADD, 1, NULL);
    REFUSED(status, COMM_ERR_PEER_FAILED, "rank 1");
    CHECK(((char *)mapped)[MIB] == 0);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"copies", copies, false},
        {"many_outstanding", many_outstanding, false},
        {"atomics", atomics, false},
        {"signals", signals, false},
        {"many_signals", many_signals, false},
        {"refusals", refusals, false},
        {"deregister_under_fire", deregister_under_fire, false},
        {"threads", threads, false},
        {"finalize_in_flight", finalize_in_flight, false},
        {"stopped_owner", stopped_owner, true},
        {"killed_visitor", killed_visitor, true},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
