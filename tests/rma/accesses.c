/* Remote memory on simulated ranks. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "fixture.h"
#include "proto/multilane/state.h"

enum {
    RANKS = 4,
    ACCESSES = 100,
    SPAN = 8 << 20
};

typedef struct {
    access_t access;
    int rank;
    bool get;
    size_t offset, length;
    char *buffer;
} job_t;

/* All ranks access rank 0's region, each access bytes of its own, and something happens meanwhile. */
static void run_accesses(uint64_t seed)
{
    static const size_t longest[] = {1, 100, 20000, 20000, 100000, 600000};
    static job_t jobs[ACCESSES];
    const upset_t what = (upset_t)(seed % UPSETS);
    uint64_t state = seed;
    const network_t network = (network_t)sim_draw(&state, NETWORKS);
    sim_t *sim = two_nodes(seed, RANKS, (rndv_mode_t)sim_draw(&state, 4), network);
    /* A card's atomic may fail with its lane; hardware.c has that case. */
    const bool flagged = what != UPSET_CUT && what != UPSET_RESET && sim_below(sim, 2);
    const int origin = 1 + (int)sim_below(sim, RANKS - 1);
    const bool crowd = sim_below(sim, 3) == 0; /* one rank makes more than it has slots for */
    size_t end = 8;

    for (job_t *job = jobs; job < jobs + ACCESSES; job++) {
        const size_t length = sim_below(sim, longest[sim_below(sim, job < jobs + 12 ? 6 : 4)]);
        *job = (job_t){.rank = crowd ? origin : (int)sim_below(sim, RANKS),
                       .get = sim_below(sim, 2),
                       .offset = end,
                       .length = length,
                       .buffer = calloc(1, length + 1)};
        end += length;
    }
    exposed_t exposed = expose_with(sim, 0, end, sim_below(sim, 2),
                                    COMM_ACCESS_READ | COMM_ACCESS_WRITE | (flagged ? COMM_ACCESS_NIC_ATOMICS : 0));
    for (job_t *job = jobs; job < jobs + ACCESSES; job++) {
        memset(job->get ? exposed.base + job->offset : job->buffer, 1 + (int)(job - jobs), job->length);
        (job->get ? start_get : start_put)(&job->access, sim, job->rank, &exposed, job->offset, job->buffer,
                                           job->length);
    }
    for (uint64_t steps = sim_below(sim, network == NETWORK_CARDS ? 1000 : 400); steps > 0; steps--)
        sim_step(sim);
    upset(sim, what, origin, &exposed, end);

    bool counted[ACCESSES] = {false};
    uint64_t puts = 0;
    for (job_t *job = jobs; job < jobs + ACCESSES; job++) {
        if (!sim_alive(sim, job->rank))
            continue;
        const comm_status_t status = sim_wait(sim, &job->access.request, PATIENCE);
        cr_assert(status == COMM_OK || status == failure_after(what, job->rank, origin), "access %d ended with %d",
                  (int)(job - jobs), status);
        cr_assert(!job->get || !memchr(job->buffer, -1, job->length), "a get read a deregistered buffer");
        if (status != COMM_OK || (!job->get && (what == UPSET_DEREGISTER || !sim_alive(sim, 0))))
            continue;
        cr_assert(all_are(job->get ? job->buffer : exposed.base + job->offset, job->length, (char)(1 + job - jobs)));
        if (!job->get) {
            cr_assert(job->access.previous < ACCESSES && !counted[job->access.previous], "an atomic was replayed");
            counted[job->access.previous] = true;
            puts++;
        }
    }
    sim_run_for(sim, 100 * MILLISECOND);
    cr_assert(what > UPSET_RESET || first_word(&exposed) == puts);
    cr_assert(what != UPSET_DEREGISTER || all_are(exposed.base, end, -1));
    if (exposed.region && sim_alive(sim, 0) && what != UPSET_OWNER_LEAVES)
        deregister(sim, &exposed);
    cr_assert(sim_finalize(sim, PATIENCE));
    sim_destroy(sim);
    for (job_t *job = jobs; job < jobs + ACCESSES; job++) {
        cr_assert(job->access.ends == 1);
        free(job->buffer);
    }
    exposed_free(&exposed);
}

Test(accesses, end_once_and_rightly_whatever_happens)
{
    SIM_EACH_SEED(seed, 200)
    run_accesses(seed);
}

static bool is_signalled(void *exposed)
{
    return first_word(exposed) != 0;
}

Test(accesses, are_striped_and_survive_a_cut_and_signal_last)
{
    char *buffer = malloc(SPAN);
    access_t access;

    for (rndv_mode_t mode = 0; mode < 4; mode++) {
        sim_t *sim = two_nodes(mode + 1, 2, mode, NETWORK_RDMA);
        exposed_t exposed = expose(sim, 0, 8 + SPAN, false);

        memset(exposed.base + 8, 1, SPAN);
        start_get(&access, sim, 1, &exposed, 8, buffer, SPAN);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_OK && all_are(buffer, SPAN, 1));
        cr_assert(sim_rail_bytes(sim, 1) > SPAN / 8 && sim_rail_bytes(sim, 0) > sim_rail_bytes(sim, 1));

        start_put(&access, sim, 1, &exposed, 8, memset(buffer, 2, SPAN), SPAN);
        sim_run_for(sim, 2 * MILLISECOND);
        cr_assert(access.request.status == COMM_PENDING);
        sim_cut(sim, 0);
        cr_assert(sim_run_until(sim, is_signalled, &exposed, SECOND) && all_are(exposed.base + 8, SPAN, 2));
        cr_assert(sim_wait(sim, &access.request, SECOND) == COMM_OK && first_word(&exposed) == 1);
        sim_destroy(sim);
        exposed_free(&exposed);
    }
    free(buffer);
}

static const device_ops_t *real_ops;
static int registered;

static comm_status_t count_registration(device_t *device, void *buffer, size_t length, memory_handle_t **registration,
                                        void *key, size_t *key_length)
{
    registered++;
    return real_ops->register_memory(device, buffer, length, registration, key, key_length);
}

Test(accesses, register_once_for_each_lane)
{
    static char buffer[100000];
    static device_ops_t counting;
    sim_t *sim = two_nodes(1, 2, RNDV_GET, NETWORK_RDMA);
    const multilane_t *net = multilane_of(sim_engine(sim, 0)->network);
    exposed_t exposed = expose(sim, 0, MIB, false);
    access_t access;

    real_ops = net->ports[0].device->ops;
    counting = *real_ops;
    counting.register_memory = count_registration;
    net->ports[0].device->ops = net->ports[1].device->ops = &counting;
    for (size_t i = 0; i < 5; i++) {
        start_get(&access, sim, 1, &exposed, i * sizeof buffer, buffer, sizeof buffer);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_OK && registered == 2);
    }
    deregister(sim, &exposed);
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(accesses, hold_up_deregistration_until_they_end_or_die)
{
    const sim_config_t config = sim_config(1, 2, 2);
    sim_t *sim = sim_create(&config);
    exposed_t exposed = expose(sim, 0, 8, true);
    exposed_t other = expose(sim, 0, 8, true);
    access_t access;

    sim_pause(sim, 0);
    start_put(&access, sim, 1, &exposed, 0, NULL, 0);
    cr_assert(access.request.status == COMM_OK && first_word(&exposed) == 1);
    sim_resume(sim, 0);

    /* Rank 1 as it is in the middle of an access. */
    *peer_find(&sim_peek(sim, 1)->peers, sim_peek(sim, 0)->env.self)->channel->hazard = exposed.region->key.id;
    deregister(sim, &other);
    region_revoke(exposed.region);
    sim_run_for(sim, SECOND);
    cr_assert(!region_idle(exposed.region));
    sim_kill(sim, 1);
    cr_assert(region_idle(exposed.region));
    sim_destroy(sim);
}

/* A key can be edited to pass its holder's checks, so the owner makes its own. */
Test(accesses, are_checked_by_the_owner)
{
    static char ones[100000];
    sim_t *sim = two_nodes(1, 2, RNDV_AUTO, NETWORK_CARDS);
    exposed_t exposed = expose(sim, 0, 64, false);
    region_key_t key = region_key_read(&exposed.key);
    access_t access;

    key.length = MIB;
    key.check = region_key_check(&key);
    memcpy(&exposed.key, &key, sizeof key);
    memset(ones, 1, sizeof ones);
    for (size_t length = 100; length <= sizeof ones; length *= 1000) {
        start_put(&access, sim, 1, &exposed, 8, ones, length);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_ERR_ACCESS && all_are(exposed.base, 64, 0));
        start_plain_put(&access, sim, 1, &exposed, 8, ones, length);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_ERR_ACCESS && all_are(exposed.base, 64, 0));
        start_get(&access, sim, 1, &exposed, 8, ones, length);
        cr_assert(sim_wait(sim, &access.request, PATIENCE) == COMM_ERR_ACCESS && all_are(ones, sizeof ones, 1));
    }

    peer_t *origin = peer_find(&sim_engine(sim, 0)->peers, sim_peek(sim, 1)->env.self);
    const rma_request_t put = {.length = 8, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE};
    for (frame_t frame = {.type = FRAME_RMA, .value = key.id}; frame.kind <= RMA_REPLY_RTS + 1; frame.kind++)
        for (frame.length = 0; frame.length <= (frame.kind == RMA_REQUEST_PUT ? 7 : sizeof put); frame.length++)
            cr_assert(channel_deliver(origin->channel, &frame, &put) == COMM_ERR_INVALID);
    sim_destroy(sim);
    exposed_free(&exposed);
}

Test(signals, are_looked_at_a_few_at_a_time_and_all_before_a_sleep)
{
    enum {
        COUNT = 1000
    };
    static uint64_t words[COUNT];
    static comm_request_t requests[COUNT];
    sim_t *sim = two_nodes(1, 2, RNDV_AUTO, false);
    engine_t *engine = sim_engine(sim, 0);

    engine_disarm(engine);
    for (size_t i = 0; i < COUNT; i++) {
        request_init(&requests[i], &engine->requests);
        rma_wait_signal(&engine->rma, &requests[i], &words[i], COMM_UNTIL_EQUAL, 1, NULL);
    }
    words[COUNT - 1] = 1;
    engine_progress(engine);
    cr_assert_eq(requests[COUNT - 1].status, COMM_PENDING);
    cr_assert_not(engine_arm(engine));
    cr_assert_eq(requests[COUNT - 1].status, COMM_OK);
    sim_destroy(sim);
}
