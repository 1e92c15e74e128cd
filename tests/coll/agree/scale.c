/* Ballots among more members than a leader asks by itself. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "coll/agree/agree.h"
#include "coll/agree/ballot.h"
#include "proto/traffic.h"

#define HOP (100 * MICROSECOND)

typedef struct {
    comm_request_t request;
    uint64_t flags;
    comm_group_t *survivors;
    size_t frames; /* of ballots, received */
} voter_t;

static voter_t voters[4096];
static frame_handler_t handler;

static comm_status_t count_frame(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    voters[CONTAINER_OF(groups, engine_t, groups)->env.self.rank].frames++;
    return handler(groups, peer, frame, body);
}

static sim_t *create(sim_config_t config)
{
    config.settings.peer_timeout = SECOND;
    sim_t *sim = sim_create(&config);

    for (int rank = 0; rank < config.ranks; rank++) {
        engine_t *engine = sim_engine(sim, rank);

        cr_assert_eq(recovery_init(engine), COMM_OK);
        handler = engine->peers.handlers[FRAME_RECOVERY].run;
        engine->peers.handlers[FRAME_RECOVERY].run = count_frame;
    }
    return sim;
}

static void enter(sim_t *sim, int rank, bool shrink)
{
    voter_t *voter = &voters[rank];

    *voter = (voter_t){.flags = ~((uint64_t)1 << rank % 64)};
    if (!sim_alive(sim, rank))
        return;
    request_init(&voter->request, &sim_engine(sim, rank)->requests);
    if (shrink)
        recovery_shrink(&voter->request, sim_world(sim, rank), &voter->survivors);
    else
        recovery_agree(&voter->request, sim_world(sim, rank), &voter->flags);
}

static void await_all(sim_t *sim, int ranks)
{
    for (int rank = 0; rank < ranks; rank++)
        if (sim_alive(sim, rank))
            cr_assert_neq(sim_wait(sim, &voters[rank].request, 100 * SECOND), COMM_PENDING, "rank %d hangs", rank);
}

/* Nothing else takes any time to speak of, so the clock counts hops. A first agree makes the connections. */
Test(scale, hops_and_frames_grow_with_the_logarithm)
{
    const int most = getenv("COMMTEST_SEEDS") ? 3 : 2;

    for (int levels = 1, ranks = WAVE_FANOUT; levels <= most; levels++, ranks *= WAVE_FANOUT) {
        sim_config_t config = sim_config(1, ranks, 1);

        config.rail[0] = (sim_rail_t){.delay = HOP};
        config.report_deaths = true;
        sim_t *sim = create(config);
        for (int round = 0; round < 3; round++) {
            const bool shrink = round == 2;
            const nanos_t start = sim_now(sim);

            for (int rank = 0; rank < ranks; rank++)
                enter(sim, rank, shrink);
            await_all(sim, ranks);
            cr_assert(round != 1 || sim_now(sim) - start < (5 * levels + 1) * HOP, "%d ranks", ranks);
            for (int rank = 0; rank < ranks; rank++) {
                if (!sim_alive(sim, rank))
                    continue;
                cr_assert_eq(voters[rank].request.status, COMM_OK);
                cr_assert(shrink ? voters[rank].survivors->size == ranks - 2
                                 : voters[rank].flags == (ranks < 64 ? UINT64_MAX << ranks : 0));
                cr_assert_leq(voters[rank].frames, 2 * WAVE_FANOUT + 12, "rank %d of %d", rank, ranks);
            }
            if (round == 1) {
                sim_kill(sim, 0);
                sim_kill(sim, ranks / 2 + 1);
            }
            sim_run_for(sim, 10 * MILLISECOND);
        }
        sim_destroy(sim);
    }
}

static uint64_t outcome_of(const voter_t *voter)
{
    uint64_t hash = 0;

    for (int i = 0; voter->survivors && i < voter->survivors->size; i++)
        hash = hash_mix(hash, (uint64_t)group_proc(voter->survivors, i).rank);
    return voter->survivors ? hash : voter->flags;
}

/* Low ranks lead and relay, so they are the likelier victims. */
Test(scale, survivors_decide_alike_when_leaders_and_relays_are_lost)
{
    SIM_EACH_SEED(seed, 50)
    {
        uint64_t state = seed;
        const int ranks = WAVE_FANOUT + 2 + (int)sim_draw(&state, seed % 25 ? 46 : 300);
        const bool shrink = seed % 2, partition = seed % 5 == 1;
        sim_config_t config = sim_config(seed, ranks, 1 + (int)sim_draw(&state, 4));
        int side[WAVE_FANOUT], decided = -1, succeeded = 0, alive = 0;

        config.report_deaths = sim_draw(&state, 2);
        config.rail[0].jitter = sim_draw(&state, 100 * MICROSECOND);
        sim_t *sim = create(config);
        for (int rank = 0; rank < ranks; rank++)
            enter(sim, rank, shrink);
        for (uint64_t faults = 1 + sim_below(sim, 6); faults > 0; faults--) {
            const int victim = (int)sim_below(sim, 1 + sim_below(sim, sim_below(sim, 2) ? 4 : ranks));

            sim_run_for(sim, sim_below(sim, 50 * MICROSECOND << sim_below(sim, 6)));
            if (partition && faults == 1) {
                for (int i = 0; i < WAVE_FANOUT; i++)
                    side[i] = (victim + i) % ranks;
                sim_partition(sim, side, 1 + (int)sim_below(sim, WAVE_FANOUT));
            } else if (sim_alive(sim, victim)) {
                sim_kill(sim, victim);
            }
        }
        await_all(sim, ranks);
        for (int rank = 0; rank < ranks; rank++) {
            const voter_t *voter = &voters[rank];

            alive += sim_alive(sim, rank);
            if (!sim_alive(sim, rank) || voter->request.status == COMM_ERR_PEER_FAILED)
                continue;
            cr_assert_eq(voter->request.status, COMM_OK);
            cr_assert(shrink || !(voter->flags >> rank % 64 & 1), "the flags of rank %d were left out", rank);
            decided = decided < 0 ? rank : decided;
            cr_assert_eq(outcome_of(voter), outcome_of(&voters[decided]), "ranks %d and %d", decided, rank);
            succeeded++;
        }
        cr_assert(partition || succeeded == alive, "%d of %d", succeeded, alive);
        sim_destroy(sim);
    }
}
