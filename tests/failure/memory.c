/*
 * Each of the library's allocations is failed in turn, and each of its tables filled. The linker sends the library's
 * calls here; see CMakeLists.txt for how the simulator's own are spared.
 */
#include <comm/comm.h>
#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/progress/context.h"
#include "failure/tour.h"

static _Thread_local struct {
    bool counting, spared, struck;
    long countdown, burst; /* after so many allocations, so many fail */
    void *live[1024];
    size_t live_count;
} heap;

static bool fails(void)
{
    if (!heap.counting || heap.spared || heap.countdown-- > 0 || -heap.countdown > heap.burst)
        return false;
    heap.struck = true;
    return true;
}

static void *remember(void *block)
{
    if (heap.counting && block) {
        if (heap.live_count == COUNT_OF(heap.live))
            abort();
        heap.live[heap.live_count++] = block;
    }
    return block;
}

static void forget(const void *block)
{
    for (size_t i = 0; i < heap.live_count; i++)
        if (heap.live[i] == block)
            heap.live[i] = heap.live[--heap.live_count];
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
#define WRAP(name, parameters, arguments)                                                                              \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters                                                                                     \
    {                                                                                                                  \
        return fails() ? NULL : remember(__real_##name arguments);                                                     \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))

void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size)
{
    if (fails())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

void __real_free(void *block);
void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

bool spared_map_put(map_t *map, uint64_t key, void *value)
{
    heap.spared = true;
    const bool stored = map_put(map, key, value);
    heap.spared = false;
    return stored;
}

static void fail_after(long count, long burst)
{
    heap.burst = burst;
    heap.counting = true;
    heap.struck = false;
    heap.countdown = count;
    heap.live_count = 0;
}

/* False if the tour has fewer allocations than `turn`. */
static bool fail_one(tour_stop_t stop, unsigned layout, long turn, long burst)
{
    const uint32_t cause = 1U << -COMM_ERR_NO_MEMORY;
    const uint32_t planned = stop == TOUR_RECOVERY_AFTER_DEATH ? 1U << -COMM_ERR_PEER_FAILED : 0;
    const uint32_t effects = 1U << -COMM_ERR_PEER_FAILED | 1U << -COMM_ERR_PEER_CLOSED | 1U << -COMM_ERR_REVOKED |
                             (burst > 1 ? 1U << -COMM_ERR_UNREACHABLE : 0);
    sim_config_t config = tour_config(layout);

    /* A longer shortage may cost a peer, and one that had not been met learns of that only by the time-out. */
    config.settings.peer_timeout = burst > 1 ? SECOND : 0;
    sim_t *sim = tour_create(&config);
    fail_after(turn, burst);
    const tour_result_t result = tour_run(sim, stop, 10 * SECOND);
    heap.counting = false;
    const uint32_t errors = result.errors & ~planned;
    if (result.hung || result.wrong || heap.live_count || (errors & ~(cause | effects)) ||
        (errors && !(heap.struck && (burst > 1 || errors & cause))))
        cr_expect_fail("stop %d, layout %u, turn %ld, burst %ld: hung in %s, %s data, %zu leaks, errors %#x", stop,
                       layout, turn, burst, result.hung ? result.hung : "nothing", result.wrong ? "wrong" : "right",
                       heap.live_count, result.errors);
    return heap.struck;
}

/* The seed is the number of allocations that fail in a row. */
static void fail_each(tour_stop_t stop)
{
    SIM_EACH_SEED(burst, 2)
    {
        for (unsigned layout = 0; layout < TOUR_LAYOUTS; layout++) {
            long turn = 0;
            while (fail_one(stop, layout, turn, (long)burst))
                turn++;
            cr_expect_gt(turn, 10);
        }
    }
}

Test(no_memory, in_messages)
{
    fail_each(TOUR_MESSAGES);
}

Test(no_memory, in_collectives)
{
    fail_each(TOUR_COLLECTIVES);
}

Test(no_memory, in_split)
{
    fail_each(TOUR_SPLIT);
}

Test(no_memory, in_remote_memory)
{
    fail_each(TOUR_REMOTE);
}

Test(no_memory, in_agree_and_shrink)
{
    fail_each(TOUR_RECOVERY);
    fail_each(TOUR_RECOVERY_AFTER_DEATH);
}

static int lowest_free_descriptor(void)
{
    const int fd = dup(STDERR_FILENO);

    close(fd);
    return fd;
}

static comm_status_t start(const char *lanes, comm_context_t **context)
{
    comm_config_t *config = NULL;
    comm_status_t status = comm_config_create(&config);

    /* With no service thread, every allocation is this thread's. */
    if (status == COMM_OK)
        status = comm_config_set(config, "PROGRESS", "manual");
    if (status == COMM_OK)
        status = comm_config_set(config, "LANES", lanes);
    if (status == COMM_OK)
        status = comm_init(config, context);
    comm_config_destroy(config);
    return status;
}

/* What is kept to refuse stale handles is no leak. */
static comm_status_t finalize(comm_context_t *context)
{
    const comm_status_t status = comm_finalize(context);

    for (size_t i = 0; i < context->remains.count; i++)
        forget(context->remains.blocks[i]);
    forget((const void *)context->remains.blocks);
    forget(context);
    return status;
}

static comm_status_t live_a_life(const char *lanes)
{
    comm_context_t *context;
    comm_request_t *request;
    comm_group_t *group;
    void *buffer;
    comm_status_t status = start(lanes, &context);

    if (status != COMM_OK)
        return status;
    status = comm_group_dup(comm_world(context), &group);
    if (status == COMM_OK)
        status = comm_isend(group, 0, 1, "word", 4, &request);
    if (status == COMM_OK)
        status = comm_wait(&request, NULL);
    if (status == COMM_OK)
        status = comm_recv_alloc(group, 0, 1, -1, &buffer, NULL);
    return finalize(context) == COMM_OK ? status : COMM_ERR_INVALID;
}

/* The acceptor goes on to the next client if this one runs short, so it has its turns only while the client waits. */
static comm_status_t meet(comm_context_t *const contexts[2])
{
    comm_request_t *requests[2] = {NULL, NULL};
    comm_listener_t *listener;
    comm_group_t *joined[2];
    comm_status_t status = comm_listen(contexts[0], NULL, &listener), accepted = COMM_PENDING;

    if (status == COMM_OK)
        status = comm_iaccept(comm_self(contexts[0]), listener, &joined[0], &requests[0]);
    if (status == COMM_OK)
        status = comm_iconnect(comm_self(contexts[1]), comm_listener_address(listener), &joined[1], &requests[1]);
    if (status != COMM_OK)
        return status;
    while ((status = comm_test(&requests[1], NULL)) == COMM_PENDING)
        if (requests[0] && (accepted = comm_test(&requests[0], NULL)) < COMM_OK)
            comm_listener_close(listener);
    for (size_t i = 0; i < 2; i++)
        comm_progress(contexts[i]);
    return accepted < COMM_OK ? accepted : status;
}

static comm_status_t join_two(const char *lanes)
{
    comm_context_t *contexts[2] = {NULL, NULL};
    comm_status_t status = start(lanes, &contexts[0]);

    if (status == COMM_OK)
        status = start(lanes, &contexts[1]);
    if (status == COMM_OK)
        status = meet(contexts);
    for (size_t i = 0; i < 2; i++)
        if (contexts[i] && finalize(contexts[i]) != COMM_OK)
            status = COMM_ERR_INVALID;
    return status;
}

static void fail_each_in(comm_status_t (*life)(const char *lanes), const char *lanes)
{
    cr_assert_eq(life(lanes), COMM_OK, "%s", comm_last_error());
    const int descriptor = lowest_free_descriptor();
    long turn = 0;

    do {
        fail_after(turn, 1);
        const comm_status_t status = life(lanes);
        heap.counting = false;
        cr_expect(status == COMM_OK || (status == COMM_ERR_NO_MEMORY && heap.struck), "%s, turn %ld: %s", lanes, turn,
                  comm_last_error());
        cr_expect(!heap.live_count && lowest_free_descriptor() == descriptor, "%s, turn %ld", lanes, turn);
    } while (turn++, heap.struck);
    cr_expect_gt(turn, 10);
}

Test(no_memory, from_init_to_finalize)
{
    fail_each_in(live_a_life, "shm");
    fail_each_in(live_a_life, "lo");
}

Test(no_memory, in_joining)
{
    fail_each_in(join_two, "shm");
}

/* The real bound would take over a gigabyte to reach. */
Test(limits, requests)
{
    comm_request_t *requests[1000];
    comm_context_t *context;
    comm_status_t status;
    size_t count = 0;

    cr_assert_eq(comm_init(NULL, &context), COMM_OK);
    cr_assert_eq(context->engine.requests.pool.limit, LIMIT_REQUESTS);
    context->engine.requests.pool.limit = COUNT_OF(requests) - 1;
    while ((status = comm_irecv(comm_self(context), 0, 1, NULL, 0, &requests[count])) == COMM_OK)
        count++;
    cr_assert(status == COMM_ERR_LIMIT && count == COUNT_OF(requests) - 1 && strstr(comm_last_error(), "requests"));
    cr_assert_eq(comm_send(comm_self(context), 0, 1, NULL, 0), COMM_OK);
    cr_assert_eq(comm_wait(&requests[0], NULL), COMM_OK);
    cr_assert_eq(comm_irecv(comm_self(context), 0, 1, NULL, 0, &requests[0]), COMM_OK);
    cr_assert_eq(comm_finalize(context), COMM_OK);
}
