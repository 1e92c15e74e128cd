/*
 * Each rank runs a program that recovers: it exchanges messages and reduces, agrees on whether that went well, and
 * shrinks if not. Meanwhile ranks are killed and partitioned at random steps.
 */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "coll/agree/agree.h"
#include "coll/coll.h"
#include "proto/traffic.h"

enum {
    MOST = 9,
    ROUNDS = 4,
    TURNS = 64,
    SUMMED = 3000
};

typedef enum {
    EXCHANGING,
    AGREEING,
    SHRINKING,
    DONE
} phase_t;

/* What a rank got from one agree or shrink. */
typedef struct {
    uint64_t group;
    bool shrink;
    comm_status_t status;
    uint64_t value; /* the flags, or a bit for each survivor */
} result_t;

typedef struct {
    phase_t phase;
    comm_group_t *group, *survivors;
    int round;
    traffic_t send, receive;
    uint64_t *sums;
    kernel_t kernel;
    comm_request_t reduce, ballot;
    uint64_t flags;
    result_t results[TURNS];
    int result_count;
} rank_t;

typedef struct {
    sim_t *sim;
    int count;
    rank_t ranks[MOST];
} job_t;

static size_t length_of(int round)
{
    return round % 2 ? 100 : 70 * KIB;
}

static void exchange(rank_t *rank)
{
    comm_group_t *group = rank->group;

    rank->phase = EXCHANGING;
    traffic_receive(&rank->receive, group, (group->rank + group->size - 1) % group->size, rank->round, TAG_EXACT,
                    length_of(rank->round));
    traffic_send(&rank->send, group, (group->rank + 1) % group->size, rank->round, length_of(rank->round), rank->round);
    rank->sums = calloc(SUMMED, sizeof(uint64_t));
    rank->sums[0] = 1;
    request_init(&rank->reduce, &group->engine->requests);
    cr_assert_eq(kernel_select(COMM_UINT64, COMM_SUM, &rank->kernel), COMM_OK);
    coll_start(&rank->reduce, group,
               &(coll_call_t){.kind = COLL_ALLREDUCE,
                              .in = rank->sums,
                              .out = rank->sums,
                              .length = (rank->round % 2 ? SUMMED : 1) * sizeof(uint64_t),
                              .kernel = &rank->kernel});
}

/* Buffers are freed as soon as their requests end, so that the sanitizers see any later use. */
static bool exchanged(rank_t *rank, bool *well)
{
    const comm_status_t statuses[] = {rank->send.request.status, rank->receive.request.status, rank->reduce.status};

    *well = statuses[0] == COMM_OK && statuses[1] == COMM_OK && statuses[2] == COMM_OK;
    if (statuses[0] == COMM_PENDING || statuses[1] == COMM_PENDING || statuses[2] == COMM_PENDING)
        return false;
    cr_assert(rank->send.ends == 1 && rank->receive.ends == 1);
    cr_assert(statuses[1] != COMM_OK || traffic_holds(&rank->receive, length_of(rank->round), rank->round));
    cr_assert(statuses[2] != COMM_OK || rank->sums[0] == (uint64_t)rank->group->size);
    traffic_free(&rank->receive, 1);
    free(rank->sums);
    rank->receive.buffer = NULL;
    rank->sums = NULL;
    return true;
}

static void shrink(rank_t *rank)
{
    rank->phase = SHRINKING;
    recovery_shrink(&rank->ballot, rank->group, &rank->survivors);
}

static void record(rank_t *rank)
{
    result_t result = {rank->group->id, rank->phase == SHRINKING, rank->ballot.status, 0};

    for (int i = 0; result.status == COMM_OK && result.shrink && i < rank->survivors->size; i++)
        result.value |= 1U << group_proc(rank->survivors, i).rank;
    if (result.status == COMM_OK && !result.shrink)
        result.value = rank->flags;
    cr_assert_lt(rank->result_count, TURNS);
    rank->results[rank->result_count++] = result;
}

static void after_ballot(job_t *job, int index)
{
    rank_t *rank = &job->ranks[index];
    const comm_status_t status = rank->ballot.status;

    record(rank);
    if (status == COMM_ERR_PEER_FAILED ||
        (status == COMM_OK && rank->phase == AGREEING && rank->flags >> MOST && ++rank->round == ROUNDS)) {
        rank->phase = DONE;
        sim_leave(job->sim, index);
    } else if (rank->phase == SHRINKING) {
        cr_assert_eq(status, COMM_OK);
        if (rank->group != rank->group->engine->groups.world)
            group_free(rank->group);
        rank->group = rank->survivors;
        exchange(rank);
    } else if (status == COMM_OK && rank->flags >> MOST) {
        exchange(rank);
    } else {
        cr_assert(status == COMM_OK || status == COMM_ERR_REVOKED);
        shrink(rank);
    }
}

static void advance(job_t *job, int index)
{
    rank_t *rank = &job->ranks[index];
    bool well;

    if (rank->phase == EXCHANGING && exchanged(rank, &well)) {
        request_init(&rank->ballot, &sim_engine(job->sim, index)->requests);
        /* One who saw the failure may skip the agree that others enter. Each clears a flag of its own. */
        if (!well && sim_below(job->sim, 2)) {
            shrink(rank);
            return;
        }
        rank->phase = AGREEING;
        rank->flags = (((uint64_t)well << MOST) | ((1U << MOST) - 1)) & ~((uint64_t)1 << index);
        recovery_agree(&rank->ballot, rank->group, &rank->flags);
    } else if (rank->phase != EXCHANGING && rank->ballot.status != COMM_PENDING) {
        sim_engine(job->sim, index);
        cr_assert(rank->phase == SHRINKING || rank->ballot.status != COMM_OK || !(rank->flags >> index & 1));
        after_ballot(job, index);
    }
}

static bool all_done(void *arg)
{
    job_t *job = arg;
    bool done = true;

    for (int i = 0; i < job->count; i++) {
        if (job->ranks[i].phase == DONE || !sim_alive(job->sim, i))
            continue;
        advance(job, i);
        done = false;
    }
    return done;
}

static void run_steps(job_t *job, uint64_t steps)
{
    while (steps-- > 0 && !all_done(job))
        sim_step(job->sim);
}

/* Ranks that ran to their end saw the same results in the same order, up to where one was told that it is out. */
static void compare(const rank_t *a, const rank_t *b)
{
    int i = 0;
    int j = 0;
    for (; i < a->result_count && j < b->result_count; i++, j++) {
        /* An agree that a shrink ended is a turn that the shrinking rank does not have. */
        i += a->results[i].status == COMM_ERR_REVOKED;
        j += b->results[j].status == COMM_ERR_REVOKED;
        const result_t *x = &a->results[i];
        const result_t *y = &b->results[j];
        if (x->status == COMM_ERR_PEER_FAILED || y->status == COMM_ERR_PEER_FAILED)
            return;
        cr_assert(x->group == y->group && x->shrink == y->shrink && x->status == y->status && x->value == y->value);
    }
    cr_assert(i == a->result_count && j == b->result_count);
}

static job_t *start_job(uint64_t seed, int *per_node)
{
    job_t *job = calloc(1, sizeof *job);
    uint64_t state = seed;

    cr_assert(job);
    job->count = 2 + (int)sim_draw(&state, MOST - 1);
    *per_node = 1 + (int)sim_draw(&state, sim_draw(&state, 3) ? 2 : job->count);
    sim_config_t config = sim_config(seed, job->count, *per_node);
    config.settings.peer_timeout = SECOND;
    config.settings.rndv_mode = (rndv_mode_t)sim_draw(&state, 4);
    config.report_deaths = sim_draw(&state, 2);
    config.rail[0].jitter = sim_draw(&state, 100 * MICROSECOND);
    job->sim = sim_create(&config);
    for (int i = 0; i < job->count; i++) {
        cr_assert(recovery_init(sim_engine(job->sim, i)) == COMM_OK && coll_init(sim_engine(job->sim, i)) == COMM_OK);
        job->ranks[i].group = sim_world(job->sim, i);
    }
    for (int i = 0; i < job->count; i++)
        exchange(&job->ranks[i]);
    return job;
}

static bool partition(job_t *job, int per_node)
{
    int side[MOST];
    int count = 0;

    for (int i = 0; i < job->count; i += per_node)
        if (sim_below(job->sim, 2))
            side[count++] = i;
    sim_partition(job->sim, side, count);
    return true;
}

Test(ballots, end_alike_at_all_survivors_whoever_is_killed_or_cut_off)
{
    SIM_EACH_SEED(seed, 300)
    {
        int per_node;
        job_t *job = start_job(seed, &per_node);
        bool partitioned = false;

        for (uint64_t faults = sim_below(job->sim, 5); faults > 0; faults--) {
            run_steps(job, sim_below(job->sim, (uint64_t)job->count << sim_below(job->sim, 8)));
            const int victim = (int)sim_below(job->sim, job->count);
            if (seed % 3 == 0 && !partitioned)
                partitioned = partition(job, per_node);
            else if (seed % 6 == 0 && sim_below(job->sim, 2))
                sim_heal(job->sim);
            else if (sim_alive(job->sim, victim))
                sim_kill(job->sim, victim);
        }
        cr_assert(sim_run_until(job->sim, all_done, job, 5 * PATIENCE), "a rank hangs");
        cr_assert(sim_finalize(job->sim, 5 * PATIENCE));
        for (int i = 0; i < job->count; i++) {
            const rank_t *rank = &job->ranks[i];
            cr_assert(partitioned || rank->phase != DONE || rank->round == ROUNDS, "rank %d gave up with no partition",
                      i);
            for (int j = 0; j < i && rank->round == ROUNDS; j++)
                if (job->ranks[j].round == ROUNDS)
                    compare(rank, &job->ranks[j]);
        }
        sim_destroy(job->sim);
        for (int i = 0; i < job->count; i++) {
            cr_assert(job->ranks[i].send.ends == 1 && job->ranks[i].receive.ends == 1);
            traffic_free(&job->ranks[i].receive, 1);
            free(job->ranks[i].sums);
        }
        free(job);
    }
}

Test(ballots, let_exactly_the_larger_side_of_a_partition_shrink)
{
    for (int ranks = 2; ranks <= 5; ranks++) {
        for (int cut = 1; cut < ranks; cut++) {
            sim_config_t config = sim_config(1, ranks, 1);
            const int side[] = {0, 1, 2, 3};
            comm_request_t requests[5];
            comm_group_t *survivors[5];
            config.settings.peer_timeout = SECOND;
            sim_t *sim = sim_create(&config);

            sim_run_for(sim, SECOND);
            sim_partition(sim, side, cut);
            for (int i = 0; i < ranks; i++) {
                cr_assert_eq(recovery_init(sim_engine(sim, i)), COMM_OK);
                request_init(&requests[i], &sim_engine(sim, i)->requests);
                recovery_shrink(&requests[i], sim_world(sim, i), &survivors[i]);
            }
            cr_assert(sim_wait_all(sim, requests, ranks, PATIENCE));
            for (int i = 0; i < ranks; i++) {
                const bool wins = (i < cut) == (2 * cut >= ranks);
                cr_assert_eq(requests[i].status, wins ? COMM_OK : COMM_ERR_PEER_FAILED);
                cr_assert(!wins || survivors[i]->size == (i < cut ? cut : ranks - cut));
            }
            sim_destroy(sim);
        }
    }
}

/* The leader reaches both, and would keep them in a group on which nothing can succeed. */
Test(ballots, separate_two_members_that_have_lost_only_each_other)
{
    for (int per_node = 1; per_node <= 4; per_node++) {
        const sim_config_t config = sim_config(1, 4, per_node);
        sim_t *sim = sim_create(&config);
        comm_request_t requests[4];
        comm_group_t *survivors[4];

        for (int i = 2; i < 4; i++)
            peer_fail(group_contact(sim_world(sim, i), 5 - i)->peer, COMM_ERR_UNREACHABLE, "is out of reach");
        sim_run_for(sim, MILLISECOND);
        for (int i = 0; i < 4; i++) {
            cr_assert_eq(recovery_init(sim_engine(sim, i)), COMM_OK);
            request_init(&requests[i], &sim_engine(sim, i)->requests);
            recovery_shrink(&requests[i], sim_world(sim, i), &survivors[i]);
        }
        cr_assert(sim_wait_all(sim, requests, 4, 3 * PATIENCE));
        cr_assert(requests[0].status == COMM_OK && requests[1].status == COMM_OK && survivors[0]->size == 3);
        cr_assert((requests[2].status == COMM_OK) != (requests[3].status == COMM_OK));
        sim_destroy(sim);
    }
}
