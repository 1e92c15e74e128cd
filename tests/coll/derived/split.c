/* Split, dup and the exact sum as operations, on simulated ranks. */
#include <criterion/criterion.h>

#include "coll/derived/exact.h"
#include "coll/derived/split.h"
#include "coll/rig.h"
#include "proto/tag/message.h"

enum {
    RANKS_MAX = 17
};

static sim_t *sim;
static comm_request_t requests[RANKS_MAX];
static comm_group_t *groups[RANKS_MAX];

static comm_request_t *request_of(int rank)
{
    request_init(&requests[rank], &sim_engine(sim, rank)->requests);
    return &requests[rank];
}

static void expect_all(int size, comm_status_t status)
{
    cr_assert(sim_wait_all(sim, requests, size, RIG_LIMIT));
    for (int rank = 0; rank < size; rank++)
        cr_assert_eq(requests[rank].status, status, "rank %d has status %d", rank, requests[rank].status);
}

static void dup_world(int first, int end)
{
    for (int rank = first; rank < end; rank++)
        split_start_copy(request_of(rank), sim_world(sim, rank), COLL_FOR_DUP, &groups[rank]);
}

static void split_world(int first, int end)
{
    for (int rank = first; rank < end; rank++)
        split_start(request_of(rank), sim_world(sim, rank), rank % 2, 0, &groups[rank]);
}

static void (*const makers[])(int first, int end) = {dup_world, split_world};

/* Ranks by key, then by old rank; and an allgather in each new group gives the members in that order. */
static void check_parts(int size, const uint64_t *colors, const int *keys)
{
    int ranks[RANKS_MAX], members[RANKS_MAX][RANKS_MAX];

    for (int rank = 0; rank < size; rank++) {
        int before = 0, count = 0;

        if (colors[rank] == SPLIT_NO_COLOR) {
            cr_assert_null(groups[rank]);
            continue;
        }
        for (int other = 0; other < size; other++) {
            count += colors[other] == colors[rank];
            before +=
                colors[other] == colors[rank] && (keys[other] == keys[rank] ? other < rank : keys[other] < keys[rank]);
        }
        cr_assert(groups[rank]->rank == before && groups[rank]->size == count);
        ranks[rank] = rank;
        coll_start(
            request_of(rank), groups[rank],
            &(coll_call_t){.kind = COLL_ALLGATHER, .in = &ranks[rank], .out = members[rank], .length = sizeof(int)});
    }
    expect_all(size, COMM_OK);
    for (int rank = 0; rank < size; rank++)
        for (int other = 0; other < size; other++)
            if (groups[rank] && colors[other] == colors[rank] && members[rank][groups[other]->rank] != other)
                cr_assert_fail("rank %d has rank %d in the wrong place", rank, other);
}

Test(split, orders_members_by_key_then_rank)
{
    SIM_EACH_SEED(seed, 2 * RANKS_MAX)
    {
        int size = 1 + (int)(seed % RANKS_MAX), keys[RANKS_MAX];
        uint64_t colors[RANKS_MAX];

        sim = rig_create(seed, size);
        for (int by_node = 0; by_node < 2; by_node++) {
            for (int rank = 0; rank < size; rank++) {
                colors[rank] = by_node ? split_node_color(sim_peek(sim, rank)) : sim_below(sim, 4) - 1;
                keys[rank] = (int[]){INT32_MIN, -1, 0, INT32_MAX}[sim_below(sim, 4)];
                split_start(request_of(rank), sim_world(sim, rank), colors[rank], keys[rank], &groups[rank]);
                sim_run_for(sim, sim_below(sim, 50 * MICROSECOND));
            }
            expect_all(size, COMM_OK);
            check_parts(size, colors, keys);
        }
        for (int rank = 0; rank < size; rank++) {
            bootstrap_t *bootstrap = sim_peek(sim, 0)->env.bootstrap;

            cr_assert_eq(colors[rank] == colors[0],
                         bootstrap->ops->node_of(bootstrap, rank) == bootstrap->ops->node_of(bootstrap, 0));
        }
        sim_destroy(sim);
    }
}

Test(split, a_message_sent_at_once_waits_for_a_member_that_is_still_in_the_call)
{
    SIM_EACH_SEED(seed, 8)
    {
        comm_request_t send, receive;
        int sent = 42, got = 0;

        sim = rig_create(seed, 5);
        dup_world(0, 5);
        cr_assert_eq(sim_wait(sim, &requests[0], RIG_LIMIT), COMM_OK);
        request_init(&send, &sim_engine(sim, 0)->requests);
        message_send(&send, groups[0], SPACE_USER, 1, 7, layout_of(&sent, sizeof(sent)));
        expect_all(5, COMM_OK);
        request_init(&receive, &sim_engine(sim, 1)->requests);
        message_receive(&receive, groups[1], SPACE_USER, 0, 7, TAG_EXACT, layout_of(&got, sizeof(got)));
        cr_assert(sim_wait(sim, &receive, RIG_LIMIT) == COMM_OK && got == 42);
        sim_destroy(sim);
    }
}

Test(split, a_member_at_its_limit_fails_the_call_everywhere_and_the_parent_goes_on)
{
    comm_group_t *filler = NULL;

    sim = rig_create(2, 4);
    for (uint64_t id = 1; group_create(&sim_engine(sim, 2)->groups, id, &filler) == COMM_OK; id++)
        continue;
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        makers[i](0, 4);
        expect_all(4, COMM_ERR_LIMIT);
        cr_assert(requests[0].source == 2 && strstr(request_cause(&requests[0]), "groups already"));
        cr_assert(!groups[0] && map_count(&sim_peek(sim, 0)->groups.by_id) == 2);
    }
    group_free(filler);
    split_world(0, 4);
    expect_all(4, COMM_OK);
    sim_destroy(sim);
}

/* With the refusal as the group's first collective, and as a later one. */
Test(split, a_member_with_no_memory_to_take_part_leaves_nobody_waiting)
{
    static const request_class_t class = {.name = "split"};

    SIM_EACH_SEED(seed, 8)
    {
        sim = rig_create(seed, 5);
        if (seed > 4) {
            dup_world(0, 5);
            expect_all(5, COMM_OK);
        }
        split_world(0, 4);
        request_begin(request_of(4), &class, COMM_NO_RANK, 0);
        coll_refuse(&requests[4], sim_world(sim, 4));
        expect_all(5, COMM_ERR_NO_MEMORY);
        cr_assert_eq(requests[0].source, 4);
        sim_destroy(sim);
    }
}

Test(split, members_that_call_different_things_get_a_mismatch)
{
    sim = rig_create(3, 4);
    dup_world(0, 1);
    split_world(1, 4);
    expect_all(4, COMM_ERR_MISMATCH);
    sim_destroy(sim);
}

Test(split, a_death_fails_it_and_leaves_no_group)
{
    SIM_EACH_SEED(seed, 4)
    {
        sim = rig_create(seed, 4);
        dup_world(0, 4);
        expect_all(4, COMM_OK);
        makers[seed % 2](0, 3);
        sim_kill(sim, 3);
        cr_assert(sim_wait_all(sim, requests, 3, 100 * SECOND));
        expect_all(3, COMM_ERR_PEER_FAILED);
        cr_assert_eq(map_count(&sim_peek(sim, 0)->groups.by_id), 3);
        sim_destroy(sim);
    }
}

Test(split, freeing_the_parent_or_the_engine_cancels_it)
{
    comm_group_t *copy = NULL;

    sim = rig_create(0, 2);
    dup_world(0, 2);
    expect_all(2, COMM_OK);
    split_start_copy(request_of(0), groups[0], COLL_FOR_DUP, &copy);
    group_free(groups[0]);
    cr_assert_eq(sim_wait(sim, &requests[0], RIG_LIMIT), COMM_ERR_CANCELED);
    cr_assert(!copy && map_count(&sim_peek(sim, 0)->groups.by_id) == 2);
    split_world(0, 1);
    sim_destroy(sim);
    cr_assert_eq(requests[0].status, COMM_ERR_CANCELED);
}

Test(split, the_exact_sum_does_not_depend_on_the_members)
{
    const double values[] = {0x1p1023, -0x1p-1074, 1, 0x1p1023, 0x1p-53, -0x1p1023, 0x1p-1073, -0x1p1023};

    for (int size = 1; size <= RANKS_MAX; size++) {
        double sums[RANKS_MAX];

        sim = rig_create(size, size);
        for (int rank = 0; rank < size; rank++) {
            size_t first = COUNT_OF(values) * rank / size;
            exact_t own;

            exact_accumulate(&own, values + first, COUNT_OF(values) * (rank + 1) / size - first);
            exact_start(request_of(rank), sim_world(sim, rank), &own, &sums[rank]);
        }
        expect_all(size, COMM_OK);
        for (int rank = 0; rank < size; rank++)
            cr_assert_eq(sums[rank], 1 + 0x1p-52);
        sim_destroy(sim);
    }
}
