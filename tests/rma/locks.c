/* Regions' locks on simulated ranks. */
#include <criterion/criterion.h>

#include "fixture.h"
#include "proto/rma/lock.h"

enum {
    RANKS = 6
};

static void ask(access_t *access, sim_t *sim, int rank, const exposed_t *on, bool exclusive)
{
    lock_start(access_prepare(access, sim, rank), &access->request, &on->key, exclusive);
}

static comm_status_t give_back(sim_t *sim, int rank, const exposed_t *on)
{
    return lock_give_back(&sim_engine(sim, rank)->rma, &on->key);
}

static comm_status_t take(sim_t *sim, int rank, const exposed_t *on, bool exclusive)
{
    access_t access;

    ask(&access, sim, rank, on, exclusive);
    return sim_wait(sim, &access.request, PATIENCE);
}

/* Ranks on the owner's node and on another take the lock at random, and a lane fails meanwhile. */
static void run_contest(uint64_t seed)
{
    sim_t *sim = two_nodes(seed, RANKS, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 8, sim_below(sim, 4));
    access_t accesses[RANKS];
    bool asked[RANKS] = {false}, exclusive[RANKS];
    int left[RANKS], unfinished = RANKS;

    for (int rank = 0; rank < RANKS; rank++)
        left[rank] = 20;
    for (uint64_t step = 0, upset_at = sim_below(sim, 1000); unfinished; step++) {
        const int rank = (int)sim_below(sim, RANKS);
        int holders = 0, writers = 0;

        if (step == upset_at)
            upset(sim, (upset_t)sim_below(sim, UPSET_RESET + 1), 0, &exposed, 0);
        if (!asked[rank] && left[rank]) {
            ask(&accesses[rank], sim, rank, &exposed, exclusive[rank] = sim_below(sim, 3) == 0);
            asked[rank] = true;
        } else if (asked[rank] && accesses[rank].request.status != COMM_PENDING) {
            cr_assert(accesses[rank].request.status == COMM_OK && give_back(sim, rank, &exposed) == COMM_OK);
            asked[rank] = false;
            unfinished -= --left[rank] == 0;
        }
        sim_step(sim);
        for (int other = 0; other < RANKS; other++) {
            const bool holds = asked[other] && accesses[other].request.status == COMM_OK;
            holders += holds;
            writers += holds && exclusive[other];
        }
        cr_assert(!writers || holders == 1, "%d hold a lock that is exclusive", holders);
        cr_assert(sim_now(sim) < PATIENCE);
    }
    cr_assert(give_back(sim, 1, &exposed) == COMM_ERR_INVALID && give_back(sim, 5, &exposed) == COMM_ERR_INVALID);
    cr_assert(sim_finalize(sim, PATIENCE));
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(locks, exclude_and_are_granted_whatever_lanes_do)
{
    SIM_EACH_SEED(seed, 40)
    run_contest(seed);
}

Test(locks, go_to_those_who_wait_in_order)
{
    static const int order[] = {1, 4, 2, 5, 0}; /* shared and exclusive in turn */
    sim_t *sim = two_nodes(1, RANKS, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 8, true);
    access_t accesses[COUNT_OF(order)];

    for (size_t i = 0; i < COUNT_OF(order); i++) {
        ask(&accesses[i], sim, order[i], &exposed, i % 2);
        sim_run_for(sim, 20 * MILLISECOND);
    }
    for (size_t turn = 0; turn < COUNT_OF(order); turn++) {
        for (size_t i = turn; i < COUNT_OF(order); i++)
            cr_assert(accesses[i].request.status == (i == turn ? COMM_OK : COMM_PENDING));
        cr_assert(give_back(sim, order[turn], &exposed) == COMM_OK);
        sim_run_for(sim, MILLISECOND);
    }
    sim_destroy(sim);
}

Test(locks, need_nothing_of_a_stopped_owner_on_the_node)
{
    const sim_config_t config = sim_config(1, 3, 3);
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose(sim, 0, 8, true);

    sim_pause(sim, 0);
    cr_assert(take(sim, 1, &exposed, false) == COMM_OK && take(sim, 2, &exposed, false) == COMM_OK);
    cr_assert(give_back(sim, 1, &exposed) == COMM_OK && give_back(sim, 2, &exposed) == COMM_OK);
    cr_assert(take(sim, 2, &exposed, true) == COMM_OK);
    sim_destroy(sim);
}

/* The holder is on the owner's node or not, and so is the one who waits. */
static void run_loss(upset_t what, int holder, int waiter, bool exclusive)
{
    sim_t *sim = two_nodes(1, RANKS, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 8, true);
    const comm_status_t status = what == UPSET_KILL_ORIGIN     ? COMM_ERR_PEER_FAILED
                                 : what == UPSET_ORIGIN_LEAVES ? COMM_ERR_PEER_CLOSED
                                                               : failure_after(what, waiter, holder);
    access_t access;

    cr_assert(take(sim, holder, &exposed, exclusive) == COMM_OK);
    ask(&access, sim, waiter, &exposed, true);
    sim_run_for(sim, 20 * MILLISECOND);
    cr_assert(access.request.status == COMM_PENDING);
    upset(sim, what, holder, &exposed, 8);
    cr_assert(sim_wait(sim, &access.request, PATIENCE) == status, "upset %d gave %d", what, access.request.status);
    cr_assert(take(sim, waiter, &exposed, true) == status);
    if (what == UPSET_KILL_ORIGIN)
        cr_assert(take(sim, waiter, &exposed, false) == (exclusive ? status : COMM_OK));
    sim_destroy(sim);
}

Test(locks, fail_those_who_would_wait_for_ever)
{
    for (upset_t what = UPSET_DEREGISTER; what < UPSETS; what++)
        for (int i = 0; i < 8; i++)
            run_loss(what, i & 1 ? 1 : 3, i & 2 ? 2 : 5, i & 4);
}

Test(locks, pass_over_one_who_dies_waiting)
{
    sim_t *sim = two_nodes(1, RANKS, RNDV_AUTO, NETWORK_TCP);
    exposed_t exposed = expose(sim, 0, 8, true);
    access_t doomed;

    cr_assert(take(sim, 1, &exposed, false) == COMM_OK);
    ask(&doomed, sim, 4, &exposed, true);
    sim_run_for(sim, 20 * MILLISECOND);
    sim_kill(sim, 4);
    cr_assert(take(sim, 2, &exposed, false) == COMM_OK);
    sim_destroy(sim);
}
