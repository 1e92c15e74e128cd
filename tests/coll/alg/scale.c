/* At 1,024 simulated ranks, one to a node: the rounds, bytes and peers of the default algorithms are those of theory.
 */
#include <criterion/criterion.h>

#include "coll/rig.h"
#include "proto/multilane/wire.h"

enum {
    LEVELS = 10,
    RANKS = 1 << LEVELS
};

#define WORD ((size_t)8)
/* Nothing else takes any time to speak of, so the clock counts rounds. */
#define HOP (100 * MICROSECOND)

typedef struct {
    coll_kind_t kind;
    size_t length;
    int rounds;
    int peers;          /* to which any one member sends, at most */
    size_t most, total; /* bytes sent by any one member, and by all */
} cost_t;

static struct {
    bool sent_to[RANKS][RANKS];
    int peers[RANKS];
    size_t bytes[RANKS];
} traffic;

static bool tap(void *arg, const sim_packet_t *packet)
{
    header_t header = {0};

    (void)arg;
    memcpy(&header, packet->header, MIN(sizeof(header), packet->header_length));
    if (header.frame.type == FRAME_EAGER || header.frame.type == FRAME_DATA) {
        traffic.peers[packet->from] += !traffic.sent_to[packet->from][packet->to];
        traffic.sent_to[packet->from][packet->to] = true;
        traffic.bytes[packet->from] += header.frame.length - header.frame.pad;
    }
    return true;
}

/* A first run makes the connections, unless an earlier collective has. */
static cost_t measure(sim_t *sim, coll_kind_t kind, size_t length, bool connected)
{
    trial_plan_t plan = {.kind = kind, .size = RANKS, .root = 700, .length = length, .sampled = true};
    cost_t cost = {0};
    nanos_t start;

    if (!connected)
        rig_run(sim, &plan, 1, false, "first run");
    memset(&traffic, 0, sizeof(traffic));
    start = sim_now(sim);
    rig_run(sim, &plan, 1, false, "second run");
    cost.rounds = (int)((sim_now(sim) - start + HOP / 2) / HOP);
    for (int rank = 0; rank < RANKS; rank++) {
        cost.peers = MAX(cost.peers, traffic.peers[rank]);
        cost.most = MAX(cost.most, traffic.bytes[rank]);
        cost.total += traffic.bytes[rank];
    }
    return cost;
}

Test(scale, a_thousand_ranks_cost_what_theory_says)
{
    const size_t others = (RANKS - 1) * WORD, halves = LEVELS * WORD * RANKS / 2, vector = 2 * WORD * RANKS;
    const cost_t theory[] = {
        {COLL_BARRIER, 0, LEVELS, LEVELS, 0, 0},
        {COLL_BCAST, WORD, LEVELS, LEVELS, LEVELS * WORD, others},
        {COLL_REDUCE, WORD, LEVELS, 1, WORD, others},
        {COLL_GATHER, WORD, LEVELS, 1, WORD * RANKS / 2, halves},
        {COLL_SCATTER, WORD, LEVELS, LEVELS, others, halves},
        {COLL_ALLREDUCE, WORD, LEVELS, LEVELS, LEVELS * WORD, RANKS * LEVELS * WORD},
        {COLL_ALLREDUCE, vector, 2 * LEVELS, LEVELS, 4 * others, 4 * others * RANKS},
        {COLL_REDUCE_SCATTER, WORD, LEVELS, LEVELS, others, others * RANKS},
        {COLL_ALLGATHER, WORD, LEVELS, LEVELS, others, others * RANKS},
        {COLL_ALLTOALL, WORD, LEVELS, LEVELS, halves, halves * RANKS},
        {COLL_SCAN, WORD, LEVELS, LEVELS, LEVELS * WORD, RANKS * LEVELS * WORD - others},
    };
    sim_config_t config = sim_config(1, RANKS, 1);
    sim_t *sim;

    config.rail[0] = (sim_rail_t){.delay = HOP};
    sim = sim_create(&config);
    sim_tap(sim, tap, NULL);
    for (const cost_t *want = theory; want < theory + COUNT_OF(theory); want++) {
        cost_t got = measure(sim, want->kind, want->length, want->peers == LEVELS && want->total > MIB);

        cr_expect(got.rounds == want->rounds && got.peers == want->peers && got.most == want->most &&
                      got.total == want->total,
                  "%s of %zu: %d rounds, %d peers, %zu bytes at most, %zu in all", coll_kind_name(want->kind),
                  want->length, got.rounds, got.peers, got.most, got.total);
    }
    sim_destroy(sim);
}
