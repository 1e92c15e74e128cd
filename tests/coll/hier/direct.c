/* A long allreduce in which members read each other's comm_alloc buffers. */
#include <stdlib.h>

#include "coll/exec/provider.h"
#include "coll/member_call.h"

static const channel_ops_t *plain_ops;
static size_t maps;

static const void *count_map(channel_t *channel, uint64_t id, size_t length)
{
    const void *buffer = plain_ops->map(channel, id, length);

    maps += buffer != NULL;
    return buffer;
}

/* Counts how often rank 0 finds a buffer of rank 1. */
static void count_maps(comm_group_t *group)
{
    static channel_ops_t ops;
    channel_t *channel = group_peek(group, 1)->peer->channel;

    plain_ops = channel->ops;
    ops = *plain_ops;
    ops.map = count_map;
    channel->ops = &ops;
}

typedef struct {
    double *in, *out;
    bool on_heap;
    comm_request_t request;
} party_t;

/* Their sum depends on the order in which they are added. */
static double operand(int rank, size_t index, int round)
{
    return 1.0 / (double)(1 + (index * 7 + (size_t)rank * 131 + (size_t)round) % 1009);
}

static void start(sim_t *sim, comm_group_t *group, party_t *member, size_t count, int round)
{
    kernel_t kernel;

    for (size_t i = 0; i < count; i++)
        member->in[i] = operand(group->rank, i, round);
    cr_assert_eq(kernel_select(COMM_DOUBLE, COMM_SUM, &kernel), COMM_OK);
    request_init(&member->request, &sim_engine(sim, group->rank)->requests);
    coll_start(&member->request, group,
               &(coll_call_t){.kind = COLL_ALLREDUCE,
                              .in = member->in,
                              .out = member->out,
                              .length = count * sizeof(double),
                              .kernel = &kernel});
}

static double *buffer_of(sim_t *sim, int rank, size_t count, bool on_heap)
{
    void *buffer;

    if (!on_heap)
        return malloc(count * sizeof(double));
    cr_assert_eq(heap_alloc(&sim_engine(sim, rank)->heap, count * sizeof(double), &buffer), COMM_OK);
    return buffer;
}

static party_t party_make(sim_t *sim, int rank, size_t count, bool on_heap, bool in_place)
{
    double *in = buffer_of(sim, rank, count, on_heap);

    return (party_t){.in = in, .out = in_place ? in : buffer_of(sim, rank, count, on_heap), .on_heap = on_heap};
}

static void party_free(party_t *member)
{
    if (!member->on_heap && member->out != member->in)
        free(member->out);
    if (!member->on_heap)
        free(member->in);
}

/* The result between ordinary buffers, after enough calls for the group to have its slots. */
static double *reference(sim_t *sim, comm_group_t **groups, int size, size_t count)
{
    party_t members[MEMBERS_MAX];

    for (int rank = 0; rank < size; rank++)
        members[rank] = party_make(sim, rank, count, false, true);
    for (int call = PROVIDER_AFTER_CALLS + 1; call >= 0; call--) {
        for (int rank = 0; rank < size; rank++)
            start(sim, groups[rank], &members[rank], call ? 1 : count, 0);
        for (int rank = 0; rank < size; rank++)
            cr_assert_eq(sim_wait(sim, &members[rank].request, RIG_LIMIT), COMM_OK);
    }
    for (int rank = 1; rank < size; rank++)
        party_free(&members[rank]);
    return members[0].out;
}

Test(direct, gives_the_bits_of_the_slots_with_any_mix_of_buffers)
{
    SIM_EACH_SEED(seed, 16)
    {
        const int size = 2 + (int)(seed % 4);
        sim_t *sim = rig_create(4 * seed, size);
        const size_t count = (size_t)size * (40 * KIB + sim_below(sim, 40 * KIB));
        const bool all_on_heap = seed / 4 % 2;
        comm_group_t *groups[MEMBERS_MAX];
        party_t members[MEMBERS_MAX];

        dup_world(sim, size, 1, groups);
        double *expected = reference(sim, groups, size, count);
        count_maps(groups[0]);
        maps = 0;
        for (int rank = 0; rank < size; rank++)
            members[rank] = party_make(sim, rank, count, all_on_heap || sim_below(sim, 2), sim_below(sim, 2));
        for (int round = 2; round >= 0; round--) {
            for (int rank = 0; rank < size; rank++) {
                start(sim, groups[rank], &members[rank], count, round);
                sim_run_for(sim, sim_below(sim, 20 * MICROSECOND));
            }
            for (int rank = 0; rank < size; rank++)
                cr_assert_eq(sim_wait(sim, &members[rank].request, RIG_LIMIT), COMM_OK);
        }
        cr_assert_eq(maps > 0, members[0].on_heap && members[1].on_heap);
        for (int rank = 0; rank < size; rank++) {
            cr_assert(memcmp(members[rank].out, expected, count * sizeof(double)) == 0, "at rank %d", rank);
            party_free(&members[rank]);
        }
        free(expected);
        sim_destroy(sim);
    }
}

typedef struct {
    party_t *members;
    int size;
    size_t count;
    const double *expected;
} watch_t;

/* Each member checks its result as soon as it has one, and then reuses its buffers. */
static bool all_ended(const watch_t *watch, sim_t *sim)
{
    bool ended = true;

    for (int rank = 0; rank < watch->size; rank++) {
        party_t *member = &watch->members[rank];
        const size_t length = watch->count * sizeof(double);

        if (!member->in || !sim_alive(sim, rank))
            continue;
        if (member->request.status == COMM_PENDING) {
            ended = false;
            continue;
        }
        cr_assert(member->request.status != COMM_OK || memcmp(member->out, watch->expected, length) == 0);
        memset(member->in, 0x55, length);
        memset(member->out, 0x55, length);
        member->in = NULL;
    }
    return ended;
}

Test(direct, the_first_member_tries_the_slots_too)
{
    const size_t count = 4 * MIB / sizeof(double);
    sim_t *sim = rig_create(0, 2);
    comm_group_t *groups[2];
    party_t members[2];

    dup_world(sim, 2, 1, groups);
    free(reference(sim, groups, 2, 1));
    count_maps(groups[0]);
    for (int rank = 0; rank < 2; rank++)
        members[rank] = party_make(sim, rank, count, true, true);
    int calls = 0;
    do {
        maps = 0;
        for (int rank = 0; rank < 2; rank++)
            start(sim, groups[rank], &members[rank], count, 0);
        for (int rank = 0; rank < 2; rank++)
            cr_assert_eq(sim_wait(sim, &members[rank].request, RIG_LIMIT), COMM_OK);
    } while (maps && ++calls < 16);
    cr_assert(calls > 0 && calls < 16, "%d were direct", calls);
    sim_destroy(sim);
}

Test(direct, a_party_that_ends_gives_up_or_dies_leaves_no_wrong_result)
{
    size_t failures = 0, successes = 0;

    SIM_EACH_SEED(seed, 36)
    {
        const int size = 2 + (int)(seed % 3);
        sim_t *sim = rig_create(4 * seed, size);
        const size_t count = (size_t)size * 96 * KIB;
        const int victim = (int)sim_below(sim, (uint64_t)size);
        comm_group_t *groups[MEMBERS_MAX];
        party_t members[MEMBERS_MAX];

        dup_world(sim, size, 1, groups);
        double *expected = reference(sim, groups, size, count);
        const watch_t watch = {members, size, count, expected};
        for (int rank = 0; rank < size; rank++) {
            members[rank] = party_make(sim, rank, count, true, sim_below(sim, 2));
            start(sim, groups[rank], &members[rank], count, 0);
        }
        for (uint64_t steps = sim_below(sim, 12 * (uint64_t)size); steps && !all_ended(&watch, sim); steps--)
            sim_step(sim);
        sim_engine(sim, victim);
        if (seed / 3 % 3 == 1)
            group_revoke(groups[victim]);
        if (seed / 3 % 3 == 2)
            sim_kill(sim, victim);
        const nanos_t deadline = sim_now(sim) + RIG_LIMIT;
        while (!all_ended(&watch, sim))
            cr_assert(sim_step(sim) && sim_now(sim) < deadline, "it hangs");
        for (int rank = 0; rank < size; rank++)
            ++*(members[rank].request.status == COMM_OK ? &successes : &failures);
        free(expected);
        sim_destroy(sim);
    }
    cr_assert(getenv("COMMTEST_SEED") || (failures && successes));
}
