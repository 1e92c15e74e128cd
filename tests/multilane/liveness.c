/* No rank that is out of touch for less than the time-out is ever taken for dead, and one that stays so is. The seeds
 * are cheap, so that a million can be run. */
#include "proto/traffic.h"

#include "fixture.h"

enum {
    EPISODES = 3,
    MESSAGES = 3, /* in each episode */
    OPS = 2 * EPISODES * MESSAGES
};

typedef struct {
    sim_config_t config;
    sim_t *sim;
    nanos_t spare; /* what slow dials and lookups leave of the time-out */
    int sound;     /* the rail that is never broken for good */
    traffic_t ops[OPS + 1];
    size_t count;
} job_t;

static void draw_job(job_t *job, uint64_t seed)
{
    uint64_t state = seed;
    const int per_node = 1 + (sim_draw(&state, 4) == 0);
    const nanos_t timeout = SECOND + sim_draw(&state, SECOND / 2);
    const nanos_t dial_time = sim_draw(&state, 2) * sim_draw(&state, timeout / 8);
    const bool rdma = sim_draw(&state, 3) == 0;
    sim_config_t *config = &job->config;

    *config = sim_config(seed, per_node + 1 + (int)sim_draw(&state, 3), per_node);
    config->settings.peer_timeout = timeout;
    config->lookup_time = sim_draw(&state, 2) * sim_draw(&state, timeout / 8);
    config->rails = 1 + (int)sim_draw(&state, 3);
    config->cross_routed = sim_draw(&state, 4) == 0;
    for (int i = 0; i < config->rails; i++) {
        sim_rail_t *rail = &config->rail[i];

        rail->delay = MICROSECOND << sim_draw(&state, 10);
        rail->dial_time = dial_time;
        rail->reserve = rdma && i > 0 && i == config->rails - 1;
        rail->rdma = rail->silent_deaths = rdma && !rail->reserve;
        rail->retry = rail->rdma ? 0 : 200 * MILLISECOND;
        rail->backlog = rail->rdma ? 0 : sim_draw(&state, 3);
    }
    job->spare = timeout - 2 * dial_time - config->lookup_time;
    job->sound = (int)sim_draw(&state, config->rails);
    job->count = 0;
    job->sim = sim_create(config);
}

static int any_rank(const job_t *job)
{
    return (int)sim_below(job->sim, job->config.ranks);
}

static void send_one(job_t *job)
{
    static const size_t lengths[] = {8, 8, 8, 8, 3 * KIB, 3 * KIB, 3 * KIB, 64 * KIB};
    const size_t length = lengths[sim_below(job->sim, COUNT_OF(lengths))];
    const int from = any_rank(job), to = any_rank(job);

    traffic_send(&job->ops[job->count], sim_world(job->sim, from), to, job->count, length, job->count);
    traffic_receive(&job->ops[job->count + 1], sim_world(job->sim, to), from, job->count, TAG_EXACT, length);
    job->count += 2;
}

/* Half of them are as long as they may be. */
static nanos_t draw_span(const job_t *job, nanos_t longest)
{
    return longest - 1 - sim_below(job->sim, 2) * sim_below(job->sim, longest);
}

static void pause_some(job_t *job)
{
    const int ranks[] = {any_rank(job), any_rank(job)};
    const nanos_t span = draw_span(job, job->spare);
    const nanos_t first = sim_below(job->sim, span + 1);

    sim_pause(job->sim, ranks[0]);
    send_one(job);
    sim_run_for(job->sim, first);
    sim_pause(job->sim, ranks[1]);
    sim_run_for(job->sim, span - first);
    sim_resume(job->sim, ranks[0]);
    sim_resume(job->sim, ranks[1]);
}

static void break_rail(job_t *job, int rail)
{
    const uint64_t kind = sim_below(job->sim, 3);

    if (kind == 0)
        sim_cut(job->sim, rail);
    else if (kind == 1)
        sim_cut_one_way(job->sim, rail, any_rank(job));
    else
        sim_set_mtu(job->sim, rail, 1500);
}

/* The lane has to be found again after that, which is part of the silence. */
static void break_sound_rail(job_t *job)
{
    break_rail(job, job->sound);
    send_one(job);
    sim_run_for(job->sim, draw_span(job, job->spare / 4 * 3));
    sim_restore(job->sim, job->sound);
    sim_set_mtu(job->sim, job->sound, 0);
}

static void require_all_well(const job_t *job)
{
    for (int rank = 0; rank < job->config.ranks; rank++) {
        LIST_EACH (node, &sim_peek(job->sim, rank)->peers.all) {
            const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);

            if (peer->state >= PEER_FAILING)
                cr_assert_fail("at rank %d: %s", rank, peer_cause(peer));
        }
    }
}

static void run_episode(job_t *job)
{
    sim_t *sim = job->sim;
    const size_t first = job->count;
    const int rail = (int)sim_below(sim, job->config.rails);

    send_one(job);
    sim_run_for(sim, sim_below(sim, MICROSECOND << sim_below(sim, 18)));
    if (sim_below(sim, 4) == 0)
        sim_reset(sim, rail);
    if (rail != job->sound && sim_below(sim, 2))
        break_rail(job, rail);
    (sim_below(sim, 3) ? pause_some : break_sound_rail)(job);
    send_one(job);
    for (size_t i = first; i < job->count; i++) {
        const comm_status_t status = sim_wait(sim, &job->ops[i].request, 2 * job->config.settings.peer_timeout);

        require_all_well(job);
        if (status != COMM_OK || (i % 2 && !traffic_holds(&job->ops[i], job->ops[i].size, i - 1)))
            cr_assert_fail("operation %zu: %s", i, comm_strerror(status));
    }
    /* Two absences with no word in between would be one. */
    sim_run_for(sim, job->config.settings.peer_timeout / 2);
    require_all_well(job);
}

static void lose_one(job_t *job)
{
    const int victim = any_rank(job);
    traffic_t *op = &job->ops[job->count++];

    sim_pause(job->sim, victim);
    traffic_receive(op, sim_world(job->sim, (victim + 1) % job->config.ranks), victim, 0, TAG_EXACT, 8);
    if (sim_wait(job->sim, &op->request, 2 * job->config.settings.peer_timeout) >= COMM_OK)
        cr_assert_fail("rank %d was not missed", victim);
    sim_kill(job->sim, victim);
}

static void run_job(uint64_t seed)
{
    job_t job;

    draw_job(&job, seed);
    for (uint64_t left = 1 + sim_below(job.sim, EPISODES); left; left--)
        run_episode(&job);
    if (sim_below(job.sim, 8) == 0)
        lose_one(&job);
    if (!sim_finalize(job.sim, 10 * SECOND))
        cr_assert_fail("finalize hangs");
    sim_destroy(job.sim);
    traffic_free(job.ops, job.count);
}

Test(liveness, pauses_and_outages_within_the_time_out_are_harmless)
{
    SIM_EACH_SEED(seed, 1500)
    run_job(seed);
}

Test(liveness, rare_seeds)
{
    run_job(43210); /* a round trip spans a pause, and must not delay a later dial */
    run_job(56245); /* only one side sees an outage, and the other has to answer its dial */
}
