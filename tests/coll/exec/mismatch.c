/* Members that disagree are told so, and members that are only slow are not. */
#include <stdio.h>

#include "coll/exec/sequence.h"
#include "coll/member_call.h"

typedef enum {
    ODD_CALL,
    ODD_ROOT,
    ODD_LENGTH,
    ODD_TYPE,
    ODD_OP,
    ODD_ALGORITHM,
    ODDS
} odd_t;

static const char *const odd_words[ODDS] = {"on the call", "on the root",     "on the length",
                                            "on the type", "on the operator", "on COMM_COLL_ALGORITHM"};

static bool applies(odd_t odd, coll_kind_t kind)
{
    if (odd == ODD_LENGTH)
        return kind != COLL_BARRIER && !coll_is_uneven(kind);
    return odd == ODD_ROOT ? coll_has_root(kind) : coll_reduces(kind) || (odd != ODD_TYPE && odd != ODD_OP);
}

static trial_plan_t barrier_of(int size)
{
    return (trial_plan_t){.kind = COLL_BARRIER, .size = size};
}

static void start_odd(member_call_t *part, sim_t *sim, int rank, trial_plan_t plan, odd_t odd)
{
    if (odd == ODD_CALL)
        plan.kind = (plan.kind + 1 + sim_below(sim, COLL_KINDS - 1)) % COLL_KINDS;
    plan.root = odd == ODD_ROOT ? (plan.root + 1) % plan.size : plan.root;
    plan.length += odd == ODD_LENGTH ? (size_t)8 << sim_below(sim, 14) : 0;
    member_call_prepare(part, &plan, rank);
    part->trial.type = odd == ODD_TYPE ? COMM_INT64 : part->trial.type;
    part->trial.op = odd == ODD_OP ? COMM_MAX : part->trial.op;
    if (odd == ODD_ALGORITHM)
        cr_assert_eq(coll_force(sim_engine(sim, rank), "p2p"), COMM_OK);
    member_call_start(part, sim, sim_world(sim, rank));
}

Test(mismatch, every_member_learns_what_differs)
{
    SIM_EACH_SEED(seed, 300)
    {
        const int size = 2 + (int)(seed % 7);
        const odd_t odd = seed / 4 % ODDS;
        sim_t *sim = rig_create(seed, size);
        const int odd_rank = (int)sim_below(sim, size);
        trial_plan_t plan = {.size = size, .flavor = TRIAL_DOUBLES, .seed = seed};
        const trial_plan_t barrier = barrier_of(size);
        const bool warm = sim_below(sim, 3);
        member_call_t parts[3][MEMBERS_MAX] = {0};

        do
            plan.kind = sim_below(sim, COLL_KINDS);
        while (!applies(odd, plan.kind));
        plan.root = (int)sim_below(sim, size);
        plan.length = (size_t)8 << sim_below(sim, 13);
        rig_force(sim, size, odd != ODD_ALGORITHM && sim_below(sim, 3) == 0 ? "p2p" : "auto");
        for (int rank = 0; rank < size && warm; rank++)
            member_call(&parts[0][rank], sim, sim_world(sim, rank), &barrier);
        member_calls_wait(sim, parts[0], size, SECOND);
        for (int rank = 0; rank < size; rank++) {
            if (rank == odd_rank)
                start_odd(&parts[1][rank], sim, rank, plan, odd);
            else
                member_call(&parts[1][rank], sim, sim_world(sim, rank), &plan);
            sim_run_for(sim, sim_below(sim, 4) ? 0 : sim_below(sim, 200 * MILLISECOND));
        }
        member_calls_wait(sim, parts[1], size, 5 * SECOND);
        for (int rank = 0; rank < size; rank++)
            member_call(&parts[2][rank], sim, sim_world(sim, rank), &barrier);
        member_calls_wait(sim, parts[2], size, 5 * SECOND);
        for (int rank = 0; rank < size; rank++) {
            const member_call_t *next = &parts[2][rank];
            const comm_status_t status = parts[1][rank].request.status;

            cr_assert(!warm || parts[0][rank].request.status == COMM_OK);
            cr_assert(status == COMM_OK || status == COMM_ERR_MISMATCH);
            cr_assert_eq(next->request.status, COMM_ERR_MISMATCH);
            cr_assert(strstr(next->cause, odd_words[odd]), "%s: %s", odd_words[odd], next->cause);
            cr_assert(next->request.source >= 0 && next->request.source != rank);
        }
        cr_assert(sim_finalize(sim, RIG_LIMIT));
        for (int i = 0; i < 3; i++)
            member_calls_finish(parts[i], size, true);
        sim_destroy(sim);
    }
}

/* Two members on one node or two, with a group that has had its first call. */
static sim_t *pair_up(uint64_t seed)
{
    const trial_plan_t barrier = barrier_of(2);
    sim_t *sim = rig_create(seed % 2, 2);

    rig_force(sim, 2, seed % 4 < 2 ? "auto" : "p2p");
    rig_run(sim, &barrier, 1, false, "first");
    return sim;
}

Test(mismatch, uneven_blocks_are_checked_by_their_receiver)
{
    static const size_t lengths[] = {0, 8, 5000, 8 * KIB, 8 * KIB + 1, 4 * MIB, 4 * MIB + 8};
    static const coll_kind_t kinds[] = {COLL_GATHERV, COLL_SCATTERV, COLL_ALLTOALLV, COLL_ALLGATHERV};
    static char in[2][4 * MIB + 8], out[2][4 * MIB + 8];

    SIM_EACH_SEED(seed, 96)
    {
        sim_t *sim = pair_up(seed);
        const coll_kind_t kind = kinds[seed / 4 % COUNT_OF(kinds)];
        const size_t pick = sim_below(sim, COUNT_OF(lengths)), zeros[2] = {0};
        const size_t sent = lengths[pick];
        const size_t expected = lengths[(pick + 1 + sim_below(sim, COUNT_OF(lengths) - 1)) % COUNT_OF(lengths)];
        const size_t to_one[2] = {0, sent}, own[2] = {sent, 0}, from_zero[2] = {expected, 0};
        const int root = kind == COLL_GATHERV;
        const coll_call_t calls[2] = {{kind, .root = root, .in = in[0], .out = out[0],
                                       .length = coll_gathers(kind) ? sent : 0, to_one, zeros,
                                       kind == COLL_ALLGATHERV ? own : zeros, zeros},
                                      {kind, .root = root, .in = in[1], .out = out[1],
                                       .length = kind == COLL_SCATTERV ? expected : 0, zeros, zeros, from_zero, zeros}};
        comm_request_t requests[2];

        for (int rank = 0; rank < 2; rank++) {
            request_init(&requests[rank], &sim_engine(sim, rank)->requests);
            coll_start(&requests[rank], sim_world(sim, rank), &calls[rank]);
        }
        cr_assert(sim_wait_all(sim, requests, 2, 5 * SECOND));
        cr_assert_eq(requests[1].status, COMM_ERR_MISMATCH, "%s %zu %zu", coll_kind_name(kind), sent, expected);
        cr_assert_eq(requests[1].source, 0);
        cr_assert(strstr(request_cause(&requests[1]), "on the length"), "%s", request_cause(&requests[1]));
        sim_destroy(sim);
    }
}

/* These leave out the messages of empty blocks, or pass blocks on through other members. */
Test(mismatch, logarithmic_and_sparse_algorithms_name_the_same_pair)
{
    static const size_t lengths[] = {0, 8, KIB, KIB + 1, 40 * KIB};
    static char in[40 * KIB], out[MEMBERS_MAX][40 * KIB];

    SIM_EACH_SEED(seed, 180)
    {
        const coll_kind_t kind = (coll_kind_t[]){COLL_GATHERV, COLL_SCATTERV, COLL_ALLTOALLV}[seed % 3];
        const int size = 2 + (int)(seed % (MEMBERS_MAX - 1));
        sim_t *sim = rig_create(seed, size);
        const int from = (int)sim_below(sim, size), to = (from + 1 + (int)sim_below(sim, size - 1)) % size;
        const size_t pick = sim_below(sim, COUNT_OF(lengths)), zeros[MEMBERS_MAX] = {0};
        size_t sent[MEMBERS_MAX] = {0}, expected[MEMBERS_MAX] = {0};
        comm_request_t requests[MEMBERS_MAX];
        char cause[128];

        sent[to] = lengths[pick];
        expected[from] = lengths[(pick + 1 + sim_below(sim, COUNT_OF(lengths) - 1)) % COUNT_OF(lengths)];
        rig_force(sim, size, "binomial,sparse");
        for (int rank = 0; rank < size; rank++) {
            const size_t length = kind == COLL_GATHERV && rank == from  ? sent[to]
                                  : kind == COLL_SCATTERV && rank == to ? expected[from]
                                                                        : 0;
            const coll_call_t call = {kind,
                                      .root = kind == COLL_GATHERV ? to : from,
                                      .in = in,
                                      .out = out[rank],
                                      .length = length,
                                      rank == from ? sent : zeros,
                                      zeros,
                                      rank == to ? expected : zeros,
                                      zeros};

            request_init(&requests[rank], &sim_engine(sim, rank)->requests);
            coll_start(&requests[rank], sim_world(sim, rank), &call);
        }
        cr_assert_eq(sim_wait(sim, &requests[to], SECOND), COMM_ERR_MISMATCH);
        cr_assert_eq(requests[to].source, from);
        snprintf(cause, sizeof cause, "rank %d sends %zu bytes where its rank %d expects %zu", from, sent[to], to,
                 expected[from]);
        cr_assert(strstr(request_cause(&requests[to]), cause), "%s", request_cause(&requests[to]));
        cr_assert(sim_wait_all(sim, requests, size, SECOND));
        sim_destroy(sim);
    }
}

/* The root's broadcasts succeed, since it only sends. It goes on for longer than its history does, or leaves. */
Test(mismatch, a_sender_that_has_gone_on_or_away_is_found_out)
{
    SIM_EACH_SEED(seed, 16)
    {
        enum {
            CALLS = 3 * HISTORY_CALLS
        };
        static member_call_t sent[CALLS];
        sim_t *sim = pair_up(seed);
        trial_plan_t plan = {.kind = COLL_BCAST, .size = 2, .length = 8};
        const int calls = seed & 4 ? CALLS : 1;
        member_call_t received;

        for (int i = 0; i < calls; i++)
            member_call(&sent[i], sim, sim_world(sim, 0), &plan);
        member_calls_wait(sim, sent, calls, SECOND);
        if (seed & 8)
            sim_leave(sim, 0);
        sim_run_for(sim, SECOND);
        plan.length = 16;
        member_call(&received, sim, sim_world(sim, 1), &plan);
        member_calls_wait(sim, &received, 1, SECOND);
        cr_assert_eq(received.request.status, COMM_ERR_MISMATCH, "%s", received.cause);
        cr_assert(strstr(received.cause, "(8 bytes") && strstr(received.cause, "(16 bytes"), "%s", received.cause);
        sim_destroy(sim);
        member_calls_finish(sent, calls, true);
        member_calls_finish(&received, 1, true);
    }
}

/* Stalls are everywhere here, and so are the questions and answers that they set off. */
Test(mismatch, slow_members_and_links_are_no_mismatch)
{
    SIM_EACH_SEED(seed, 40)
    {
        enum {
            CALLS = 2 * HISTORY_CALLS
        };
        static member_call_t parts[MEMBERS_MAX][CALLS];
        const int size = 2 + (int)(seed % 5);
        sim_t *sim = rig_create(seed, size);
        trial_plan_t plans[CALLS];
        int made[MEMBERS_MAX] = {0};

        rig_force(sim, size, seed % 3 ? "auto" : "p2p");
        sim_set_rate(sim, 0, 4 * SIM_MBIT);
        for (int i = 0; i < CALLS; i++)
            plans[i] = (trial_plan_t){.kind = seed % 2 ? (int)sim_below(sim, COLL_KINDS) : COLL_BCAST + i % 5,
                                      .size = size,
                                      .length = sim_below(sim, (size_t)2 << sim_below(sim, 15)),
                                      .seed = sim_random(sim)};
        for (int left = size * CALLS; left;) {
            const int rank = (int)sim_below(sim, size);

            for (uint64_t burst = sim_below(sim, CALLS); burst && made[rank] < CALLS; burst--, left--, made[rank]++)
                member_call(&parts[rank][made[rank]], sim, sim_world(sim, rank), &plans[made[rank]]);
            sim_pause(sim, rank);
            sim_run_for(sim, sim_below(sim, 4 * SEQUENCE_STALL));
            sim_resume(sim, rank);
            sim_run_for(sim, sim_below(sim, 4 * SEQUENCE_STALL));
        }
        /* Each leaves as soon as it is through, while others may still be reading what it posted. */
        for (int rank = 0; rank < size; rank++) {
            member_calls_wait(sim, parts[rank], CALLS, 100 * SECOND);
            sim_leave(sim, rank);
            for (int i = 0; i < CALLS; i++)
                cr_assert_eq(parts[rank][i].request.status, COMM_OK, "%s", parts[rank][i].cause);
            member_calls_finish(parts[rank], CALLS, true);
        }
        sim_destroy(sim);
    }
}

Test(mismatch, frames_that_make_no_sense_are_refused)
{
    sim_t *sim = pair_up(0);
    comm_group_t *world = sim_world(sim, 0);
    peer_t *peer = group_peek(world, 1)->peer;
    const report_t good = {.failed_from = UINT64_MAX}, no_error = {.status = COMM_OK};
    const report_t stranger = {.status = COMM_ERR_MISMATCH, .culprit = -9};
    const report_t never_started = {.failed_from = UINT64_MAX, .finished = 1};
    report_t unterminated = {.status = COMM_ERR_MISMATCH};
    const struct {
        coll_frame_t kind;
        int source;
        uint32_t length;
        const void *body;
    } cases[] = {
        {COLL_FRAME_QUERY + 1, 1, sizeof good, &good},
        {COLL_FRAME_REPORT, 0, sizeof good, &good},
        {COLL_FRAME_REPORT, 2, sizeof good, &good},
        {COLL_FRAME_REPORT, -1, sizeof good, &good},
        {COLL_FRAME_REPORT, 1, 7, &good},
        {COLL_FRAME_REPORT, 1, sizeof good, &unterminated},
        {COLL_FRAME_REPORT, 1, sizeof good, &no_error},
        {COLL_FRAME_REPORT, 1, sizeof good, &stranger},
        {COLL_FRAME_QUERY, 1, sizeof good - 1, &good},
        {COLL_FRAME_REPORT, 1, sizeof good, &never_started},
    };
    const trial_plan_t barrier = barrier_of(2);

    memset(unterminated.cause, 'x', sizeof unterminated.cause);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const frame_t frame = {.type = FRAME_COLL,
                               .kind = cases[i].kind,
                               .length = cases[i].length,
                               .source = cases[i].source,
                               .id = world->id};

        cr_assert_eq(world->engine->peers.handlers[FRAME_COLL].run(world->groups, peer, &frame, cases[i].body),
                     COMM_ERR_INVALID, "case %zu", i);
    }
    rig_run(sim, &barrier, 1, false, "afterwards");
    sim_destroy(sim);
}
