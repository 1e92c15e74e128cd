/* What the algorithms for long messages ask of a member, read off their schedules: sizes too large to simulate. */
#include <criterion/criterion.h>

#include "coll/alg/builders.h"

typedef struct {
    size_t sent, received, scratch, steps, in_flight; /* the last three at their peak */
    int peers;
} cost_t;

static void add_pass(cost_t *cost, const schedule_t *schedule, bool *met)
{
    size_t in_flight = 0;

    for (const step_t *step = schedule->steps; step < schedule->steps + schedule->count; step++) {
        if (step->kind == STEP_WAIT)
            in_flight = MIN(in_flight, step->length);
        if (step->kind > STEP_RECEIVE_RIGHT)
            continue;
        in_flight++;
        *(step->kind == STEP_SEND ? &cost->sent : &cost->received) += step->length;
        cost->peers += !met[step->peer];
        met[step->peer] = true;
        cost->in_flight = MAX(cost->in_flight, in_flight);
    }
    cost->scratch = MAX(cost->scratch, schedule->scratch);
    cost->steps = MAX(cost->steps, schedule->count);
}

/* The worst of each figure, over a sample of the members. */
static cost_t cost_of(builder_fn *build, coll_kind_t kind, int size, size_t length)
{
    kernel_t kernel;
    coll_call_t call = {.kind = kind, .length = length, .kernel = &kernel};
    cost_t worst = {0};

    cr_assert_eq(kernel_select(COMM_DOUBLE, COMM_SUM, &kernel), COMM_OK);
    for (int rank = 0; rank < size; rank += rank < 2 || rank >= size - 2 ? 1 : MIN(97, size - 2 - rank)) {
        schedule_t schedule = {.rank = rank, .size = size, .passes = 1};
        bool met[1024] = {0};
        cost_t cost = {0};

        for (; schedule.pass < schedule.passes; schedule.pass++) {
            schedule.count = schedule.scratch = 0;
            build(&schedule, &call);
            add_pass(&cost, &schedule, met);
        }
        free(schedule.steps);
        worst = (cost_t){MAX(worst.sent, cost.sent),           MAX(worst.received, cost.received),
                         MAX(worst.scratch, cost.scratch),     MAX(worst.steps, cost.steps),
                         MAX(worst.in_flight, cost.in_flight), MAX(worst.peers, cost.peers)};
    }
    return worst;
}

static const int sizes[] = {3, 7, 1000, 1024};

Test(costs, long_messages_move_no_more_than_they_must)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int size = sizes[i];
        size_t block = MIB + 8, whole = size * block, others = whole - block;
        const struct {
            builder_fn *build;
            coll_kind_t kind;
            int peers;
            size_t length, sent, received;
        } rows[] = {
            {allreduce_ring, COLL_ALLREDUCE, 2, whole, 2 * others, 2 * others},
            {allreduce_direct, COLL_ALLREDUCE, size - 1, whole, 2 * others, 2 * others},
            {reduce_direct, COLL_REDUCE, size - 1, whole, whole, 2 * others},
            {reduce_scatter_ring, COLL_REDUCE_SCATTER, 2, block, others, others},
            {reduce_scatter_direct, COLL_REDUCE_SCATTER, size - 1, block, others, others},
            {allgather_ring, COLL_ALLGATHER, 2, block, others, others},
            {alltoall_pairwise, COLL_ALLTOALL, size - 1, block, others, others},
            {gather_linear, COLL_GATHER, size - 1, block, block, others},
            {scatter_linear, COLL_SCATTER, size - 1, block, others, block},
            {scan_chain, COLL_SCAN, 2, block, block, block},
            {scan_chain, COLL_EXSCAN, 2, block, block, block},
        };

        for (size_t row = 0; row < COUNT_OF(rows); row++) {
            cost_t cost = cost_of(rows[row].build, rows[row].kind, size, rows[row].length);

            cr_assert(
                cost.sent == rows[row].sent && cost.received == rows[row].received && cost.peers == rows[row].peers,
                "row %zu on %d: sent %zu, received %zu, %d peers", row, size, cost.sent, cost.received, cost.peers);
        }
        cr_assert_leq(cost_of(bcast_scatter, COLL_BCAST, size, whole).sent, 2 * others);
    }
}

Test(costs, scratch_and_steps_do_not_grow_with_the_message)
{
    const struct {
        builder_fn *build;
        coll_kind_t kind;
    } rows[] = {
        {bcast_scatter, COLL_BCAST},
        {gather_linear, COLL_GATHER},
        {scatter_linear, COLL_SCATTER},
        {allgather_ring, COLL_ALLGATHER},
        {alltoall_pairwise, COLL_ALLTOALL},
        {reduce_binomial, COLL_REDUCE},
        {reduce_halving, COLL_REDUCE},
        {reduce_direct, COLL_REDUCE},
        {allreduce_doubling, COLL_ALLREDUCE},
        {allreduce_halving, COLL_ALLREDUCE},
        {allreduce_ring, COLL_ALLREDUCE},
        {allreduce_direct, COLL_ALLREDUCE},
        {reduce_scatter_ring, COLL_REDUCE_SCATTER},
        {reduce_scatter_direct, COLL_REDUCE_SCATTER},
        {scan_doubling, COLL_SCAN},
        {scan_chain, COLL_EXSCAN},
    };

    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        cost_t some = cost_of(rows[row].build, rows[row].kind, 7, 8 * MIB);
        cost_t huge = cost_of(rows[row].build, rows[row].kind, 7, 5120 * MIB);

        cr_assert(huge.scratch == some.scratch && huge.steps == some.steps && huge.sent >= 5120 * MIB, "row %zu", row);
    }
    cr_assert_leq(cost_of(allreduce_direct, COLL_ALLREDUCE, 1000, 1024 * MIB).scratch, 20 * PHASE_SLICE);
}

Test(costs, alltoall_limits_what_is_in_flight)
{
    cr_assert_eq(cost_of(alltoall_pairwise, COLL_ALLTOALL, 1024, MIB).in_flight, 8);
}
