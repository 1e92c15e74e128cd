/* Remote memory by the network cards, on simulated ranks. accesses.c runs its upsets on this path too. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "fixture.h"

#define FLAGGED (COMM_ACCESS_READ | COMM_ACCESS_WRITE | COMM_ACCESS_NIC_ATOMICS)
#define LENGTH (MIB + 24)

static char buffer[LENGTH];

static sim_config_t with_cards(uint64_t seed, int ranks, int per_node)
{
    sim_config_t config = sim_config(seed, ranks, per_node);

    config.rails = 2;
    config.rail[0].rdma = config.rail[0].queue_pairs = true;
    config.rail[0].jitter = 30 * MICROSECOND;
    config.rail[1] = config.rail[0];
    return config;
}

static sim_t *two_ranks(uint64_t seed)
{
    const sim_config_t config = with_cards(seed, 2, 1);

    return sim_create(&config);
}

static comm_status_t put(sim_t *sim, const exposed_t *to, int value, size_t length)
{
    access_t access;

    start_plain_put(&access, sim, 1, to, 0, memset(buffer, value, length), length);
    return sim_wait(sim, &access.request, PATIENCE);
}

/* Until rank 1 has the region's keys and a queue pair; for a long region, one on each rail. */
static void warm_up(sim_t *sim, const exposed_t *exposed)
{
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(put(sim, exposed, 0, MIN(exposed->region->key.length, 64 * KIB)), COMM_OK);
        sim_run_for(sim, 10 * MILLISECOND);
    }
}

static uint64_t bytes_sent(sim_t *sim, int rank)
{
    comm_lane_info_t lanes[LIMIT_LANES];
    const peer_t *peer = peer_find(&sim_peek(sim, rank)->peers, sim_peek(sim, !rank)->env.self);
    uint64_t bytes = 0;

    for (size_t i = peer_lanes(peer, LIMIT_LANES, lanes); i-- > 0;) {
        cr_assert(lanes[i].up);
        bytes += lanes[i].bytes_sent;
    }
    return bytes;
}

Test(hardware, needs_nothing_of_a_stopped_owner_and_keeps_it_alive)
{
    sim_config_t config = with_cards(1, 2, 1);

    config.settings.peer_timeout = 2 * SECOND;
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose_with(sim, 0, LENGTH, false, FLAGGED);
    access_t access;

    warm_up(sim, &exposed);
    sim_pause(sim, 0);
    for (int round = 1; round <= 20; round++) {
        const size_t length = round % 2 ? 8 : LENGTH - 8;

        start_put(&access, sim, 1, &exposed, 8, memset(buffer, round, length), length);
        cr_assert_eq(sim_wait(sim, &access.request, SECOND), COMM_OK);
        cr_assert(access.previous == (uint64_t)round - 1 && all_are(exposed.base + 8, length, (char)round));
        start_get(&access, sim, 1, &exposed, 8, memset(buffer, 0, length), length);
        cr_assert(sim_wait(sim, &access.request, SECOND) == COMM_OK && all_are(buffer, length, (char)round));
        sim_run_for(sim, 300 * MILLISECOND);
    }
    cr_assert(bytes_sent(sim, 1) >= 10 * MIB && bytes_sent(sim, 1) < 11 * MIB);
    sim_resume(sim, 0);
    sim_run_for(sim, SECOND);
    cr_assert(bytes_sent(sim, 0) >= 10 * MIB && bytes_sent(sim, 0) < 11 * MIB);
    sim_destroy(sim);
    exposed_free(&exposed);
}

/* The first lane leads to one of the owner's cards, and the region's atomics are with the other. */
Test(hardware, dials_the_lane_that_atomics_need)
{
    sim_config_t config = with_cards(1, 2, 1);

    config.rail[0].queue_pairs = false;
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose_with(sim, 0, 8, false, FLAGGED);
    access_t access;

    for (int round = 0; round < 2; round++) {
        start_atomic(&access, sim, 1, &exposed, COMM_ATOMIC_ADD, 1, 0);
        cr_assert_eq(sim_wait(sim, &access.request, SECOND), COMM_OK);
        sim_pause(sim, 0);
    }
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(hardware, leaves_the_atomics_of_an_ordinary_region_to_its_processor)
{
    sim_t *sim = two_ranks(1);
    exposed_t exposed = expose(sim, 0, 64, false);
    access_t access;

    warm_up(sim, &exposed);
    start_put(&access, sim, 1, &exposed, 8, buffer, 8);
    cr_assert(sim_wait(sim, &access.request, SECOND) == COMM_OK && first_word(&exposed) == 1);
    cr_assert_eq(sim_qp_counts(sim).atomics, 0);
    sim_destroy(sim);
    exposed_free(&exposed);
}

/* The origin hears nothing before it uses the key, and the card may give the same key to the next region. */
Test(hardware, deregistration_waits_for_nobody_and_closes_the_region)
{
    SIM_EACH_SEED(seed, 24)
    {
        sim_t *sim = two_ranks(seed);
        exposed_t exposed = expose_with(sim, 0, 64, false, FLAGGED);
        comm_region_t *next;
        access_t access;

        warm_up(sim, &exposed);
        sim_pause(sim, 1);
        region_revoke(exposed.region);
        cr_assert(region_idle(exposed.region));
        region_free(exposed.region);
        cr_assert_eq(sim_qp_counts(sim).regions, 0);
        cr_assert_eq(region_register(&sim_engine(sim, 0)->rma, exposed.base, 64, FLAGGED, &next), COMM_OK);
        memset(exposed.base, 7, 64);
        sim_resume(sim, 1);
        memset(buffer, 1, 64);
        if (seed % 3 == 0)
            start_get(&access, sim, 1, &exposed, 8, buffer, 8);
        else
            start_put(&access, sim, 1, &exposed, 8, buffer, seed % 3 == 1 ? 8 : 0);
        cr_assert_eq(sim_wait(sim, &access.request, SECOND), COMM_ERR_ACCESS);
        cr_assert(sim_qp_counts(sim).refused == 1 && all_are(exposed.base, 64, 7) && all_are(buffer, 64, 1));

        /* The queue pair that this broke comes back. */
        exposed_t other = expose(sim, 0, 64, false);
        sim_run_for(sim, 2 * SECOND);
        warm_up(sim, &other);
        sim_pause(sim, 0);
        cr_assert(put(sim, &other, 3, 64) == COMM_OK && all_are(other.base, 64, 3));
        sim_destroy(sim);
        exposed_free(&exposed);
        exposed_free(&other);
    }
}

static void upset_rail(sim_t *sim, int rail)
{
    if (sim_below(sim, 3))
        sim_cut(sim, rail);
    else
        sim_reset(sim, rail);
}

Test(hardware, no_stale_write_lands_after_its_put_has_completed)
{
    SIM_EACH_SEED(seed, 40)
    {
        sim_t *sim = two_ranks(seed);
        exposed_t exposed = expose(sim, 0, LENGTH, false);
        const size_t length = seed % 2 ? LENGTH : 8;
        const int rail = (int)sim_below(sim, 2);
        access_t access;

        warm_up(sim, &exposed);
        start_plain_put(&access, sim, 1, &exposed, 0, memset(buffer, 1, length), length);
        sim_run_for(sim, sim_below(sim, length > 8 ? 500 * MICROSECOND : 50 * MICROSECOND));
        upset_rail(sim, rail);
        cr_assert_eq(sim_wait(sim, &access.request, 2 * SECOND), COMM_OK);
        cr_assert(all_are(exposed.base, length, 1));
        memset(exposed.base, 2, length);
        sim_restore(sim, rail);
        sim_run_for(sim, 5 * SECOND);
        cr_assert(all_are(exposed.base, length, 2));

        warm_up(sim, &exposed);
        cr_assert_eq(sim_qp_counts(sim).pairs, 4);
        sim_destroy(sim);
        exposed_free(&exposed);
    }
}

static uint64_t model(uint32_t atomic, uint64_t word, uint64_t operand, uint64_t expected)
{
    const rma_request_t request = {.operand = operand, .expected = expected, .atomic = atomic};

    rma_apply_atomic(&request, (char *)&word);
    return word;
}

/* From the owner itself, from its node and from afar. */
Test(hardware, does_every_atomic_of_a_flagged_region)
{
    SIM_EACH_SEED(seed, 4)
    {
        const sim_config_t config = with_cards(seed, 4, 2);
        sim_t *sim = sim_create(&config);
        exposed_t exposed = expose_with(sim, 0, 8, seed % 2, FLAGGED);
        access_t access;

        for (int i = 0; i < 100; i++) {
            const uint64_t before = first_word(&exposed), operand = sim_random(sim);
            const uint64_t expected = before + sim_below(sim, 2), done = sim_qp_counts(sim).atomics;
            const uint32_t atomic = (uint32_t)sim_below(sim, RMA_NO_ATOMIC);

            start_atomic(&access, sim, (int)sim_below(sim, 4), &exposed, atomic, operand, expected);
            cr_assert(sim_wait(sim, &access.request, SECOND) == COMM_OK && access.previous == before);
            cr_assert(first_word(&exposed) == model(atomic, before, operand, expected));
            cr_assert_gt(sim_qp_counts(sim).atomics, done);
        }
        sim_destroy(sim);
        exposed_free(&exposed);
    }
}

/* Each atomic flips or adds a bit of its own, so the word shows which took effect, and any that did so twice. */
Test(hardware, no_atomic_is_applied_twice_or_after_it_has_ended)
{
    enum {
        ATOMICS = 30
    };
    static access_t accesses[ATOMICS];

    SIM_EACH_SEED(seed, 60)
    {
        const sim_config_t config = with_cards(seed, 4, 2);
        sim_t *sim = sim_create(&config);
        exposed_t exposed = expose_with(sim, 0, 8, seed % 2, FLAGGED);
        const uint32_t atomic = seed % 4 < 2 ? COMM_ATOMIC_ADD : COMM_ATOMIC_XOR;
        const int rail = (int)sim_below(sim, 2), upset_at = (int)sim_below(sim, ATOMICS);
        uint64_t certain = 0, possible = 0;

        for (int i = 0; i < ATOMICS; i++) {
            start_atomic(&accesses[i], sim, (int)sim_below(sim, 4), &exposed, atomic, (uint64_t)1 << 2 * i, 0);
            sim_run_for(sim, sim_below(sim, 100 * MICROSECOND));
            if (i == upset_at)
                upset_rail(sim, rail);
        }
        for (int i = 0; i < ATOMICS; i++) {
            const comm_status_t status = sim_wait(sim, &accesses[i].request, PATIENCE);

            cr_assert(status == COMM_OK || (status == COMM_ERR_IO && rail == 0), "atomic %d ended with %d", i, status);
            certain |= (uint64_t)(status == COMM_OK) << 2 * i;
            possible |= (uint64_t)1 << 2 * i;
        }
        const uint64_t word = first_word(&exposed);
        cr_assert((word & certain) == certain && !(word & ~possible));

        /* Once the loss is known, the owner's own card does them. */
        sim_run_for(sim, 3 * SECOND);
        start_atomic(&accesses[0], sim, 2, &exposed, COMM_ATOMIC_OR, 0, 0);
        cr_assert(sim_wait(sim, &accesses[0].request, PATIENCE) == COMM_OK && accesses[0].previous == word);
        sim_restore(sim, rail);
        sim_run_for(sim, SECOND);
        cr_assert_eq(first_word(&exposed), word);
        sim_destroy(sim);
        exposed_free(&exposed);
    }
}

Test(hardware, a_sleeping_owner_sees_a_signal_that_its_card_wrote)
{
    sim_t *sim = two_ranks(1);
    exposed_t exposed = expose(sim, 0, 8, false);
    comm_request_t wait;

    warm_up(sim, &exposed);
    for (int value = 1; value <= 5; value++) {
        engine_t *owner = sim_engine(sim, 0);

        request_init(&wait, &owner->requests);
        rma_wait_signal(&owner->rma, &wait, (void *)exposed.base, COMM_UNTIL_EQUAL, (uint64_t)value, NULL);
        sim_run_for(sim, 3 * MILLISECOND);
        cr_assert_eq(put(sim, &exposed, value, 1), COMM_OK);
        sim_run_for(sim, MILLISECOND / 2);
        cr_assert_eq(wait.status, COMM_OK);
    }
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(hardware, keeps_to_pinned_weights)
{
    sim_config_t config = with_cards(1, 2, 1);

    config.rail[0].pinned_weight = 1;
    config.rail[1].pinned_weight = 3;
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose(sim, 0, LENGTH, false);

    warm_up(sim, &exposed);
    for (int i = 0; i < 16; i++)
        cr_assert_eq(put(sim, &exposed, i, LENGTH), COMM_OK);
    cr_assert(sim_rail_bytes(sim, 0) > 7 * MIB / 2 && sim_rail_bytes(sim, 0) < 9 * MIB / 2);
    sim_destroy(sim);
    exposed_free(&exposed);
}
