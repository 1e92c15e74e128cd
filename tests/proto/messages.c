/* Random programs of sends, receives, claims and cancellations, against a plain reference matcher. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "traffic.h"

enum {
    RANKS = 4,
    OPS = 90,
    NONE = -1
};

typedef struct {
    bool sends, synchronous, cancel_asked, canceled; /* the last is the reference's verdict */
    int rank, other;
    uint64_t tag, mask;
    size_t size;
    int partner;
} step_t;

typedef struct {
    sim_t *sim;
    step_t steps[OPS];
    traffic_t ops[OPS];
    int count;
} program_t;

static sim_t *random_world(uint64_t seed)
{
    static const size_t limits[] = {0, 2 * KIB, 40 * KIB, 64 * MIB};
    static const size_t eager[] = {0, 100, 8 * KIB, 64 * KIB};
    uint64_t state = seed;
    sim_config_t config = sim_config(seed, RANKS, 1 << sim_draw(&state, 3));

    config.settings.unexpected_limit = limits[sim_draw(&state, 4)];
    config.settings.eager_limit = eager[sim_draw(&state, 4)];
    config.settings.rndv_mode = (rndv_mode_t)sim_draw(&state, 4);
    config.rails = 1 + (int)sim_draw(&state, 2);
    config.rail[0].jitter = sim_draw(&state, 30 * MICROSECOND);
    config.rail[1] = config.rail[0];
    config.rail[1].delay *= 3;
    return sim_create(&config);
}

static bool fits(const step_t *send, const step_t *receive)
{
    return send->other == receive->rank && (receive->other == COMM_ANY_SOURCE || receive->other == send->rank) &&
           ((send->tag ^ receive->tag) & receive->mask) == 0;
}

static bool pair_up(const step_t *a, const step_t *b)
{
    return a->sends != b->sends && (a->sends ? fits(a, b) : fits(b, a));
}

static void start_step(program_t *program)
{
    static const size_t sizes[] = {1, 40, 300, 9 * KIB, 120 * KIB};
    static const uint64_t masks[] = {TAG_EXACT, TAG_EXACT, 0, 1};
    sim_t *sim = program->sim;
    const int index = program->count++;
    step_t *step = &program->steps[index];

    *step = (step_t){.sends = sim_below(sim, 2),
                     .rank = (int)sim_below(sim, RANKS),
                     .other = (int)sim_below(sim, RANKS),
                     .tag = sim_below(sim, 3),
                     .mask = masks[sim_below(sim, 4)],
                     .size = sim_below(sim, sizes[sim_below(sim, 5)]),
                     .partner = NONE};
    if (step->sends) {
        /* Lengths differ, so the one that a receive reports names the message. */
        step->size = step->size / OPS * OPS + (size_t)index;
        step->synchronous = sim_below(sim, 3) == 0;
        traffic_send_with(&program->ops[index], sim_world(sim, step->rank), step->other, step->tag, step->size, index,
                          (step->synchronous ? MESSAGE_SYNCHRONOUS : 0) | (index % 2 ? MESSAGE_NONBLOCKING : 0));
        return;
    }
    if (sim_below(sim, 3) == 0)
        step->other = COMM_ANY_SOURCE;
    if (sim_below(sim, 4))
        step->size = 121 * KIB;
    comm_group_t *group = sim_world(sim, step->rank);
    if (sim_below(sim, 2) ||
        !traffic_claim(&program->ops[index], group, &(match_key_t){step->tag, step->mask, step->other}, step->size))
        traffic_receive(&program->ops[index], group, step->other, step->tag, step->mask, step->size);
}

/* Claims get their buffers late, and out of order. */
static void receive_claims(program_t *program, int one_in)
{
    for (int i = program->count; i-- > 0;) {
        if (!program->steps[i].sends && sim_below(program->sim, one_in) == 0) {
            sim_engine(program->sim, program->steps[i].rank);
            traffic_receive_claimed(&program->ops[i]);
        }
    }
}

/* The index of a request that was pending, or NONE. */
static int cancel_one(program_t *program)
{
    const int index = (int)sim_below(program->sim, program->count);
    comm_request_t *request = &program->ops[index].request;

    if (request->status != COMM_PENDING)
        return NONE;
    sim_engine(program->sim, program->steps[index].rank);
    program->steps[index].cancel_asked = true;
    request->type->cancel(request);
    return index;
}

static void check_pair(const program_t *program, int receive, int send)
{
    const step_t *sent = &program->steps[send];
    const traffic_t *op = &program->ops[receive];

    cr_assert(sent->sends && fits(sent, &program->steps[receive]));
    cr_assert_eq(op->request.status, sent->size > op->size ? COMM_ERR_TRUNCATED : COMM_OK);
    cr_assert(op->request.source == sent->rank && op->request.tag == sent->tag && op->request.length == sent->size);
    cr_assert(traffic_holds(op, sent->size, send));
    cr_assert_eq(program->ops[send].request.status, COMM_OK);
}

static void finish(program_t *program)
{
    cr_assert(sim_finalize(program->sim, PATIENCE));
    for (int i = 0; i < program->count; i++)
        cr_assert_eq(program->ops[i].ends, 1);
    cr_assert_eq(sim_stray_accesses(program->sim), 0);
    sim_destroy(program->sim);
    traffic_free(program->ops, program->count);
    free(program);
}

static program_t *new_program(uint64_t seed)
{
    program_t *program = calloc(1, sizeof *program);

    cr_assert(program);
    program->sim = random_world(seed);
    return program;
}

static void reference_match(program_t *program, int newest)
{
    step_t *steps = program->steps;

    for (int i = 0; i < newest && steps[newest].partner == NONE; i++) {
        if (steps[i].partner == NONE && !steps[i].canceled && pair_up(&steps[i], &steps[newest])) {
            steps[i].partner = newest;
            steps[newest].partner = i;
        }
    }
}

Test(messages, agree_with_the_reference_when_each_step_settles)
{
    SIM_EACH_SEED(seed, 100)
    {
        program_t *program = new_program(seed);
        while (program->count < OPS) {
            start_step(program);
            reference_match(program, program->count - 1);
            receive_claims(program, 1);
            sim_run_for(program->sim, 20 * MILLISECOND);
            const int canceled = sim_below(program->sim, 4) ? NONE : cancel_one(program);
            if (canceled != NONE) {
                cr_assert_eq(program->steps[canceled].partner, NONE);
                program->steps[canceled].canceled = true;
                sim_run_for(program->sim, 20 * MILLISECOND);
            }
        }
        for (int i = 0; i < OPS; i++) {
            const step_t *step = &program->steps[i];
            if (step->canceled)
                cr_assert_eq(program->ops[i].request.status, COMM_ERR_CANCELED);
            else if ((!step->sends || step->synchronous) && step->partner == NONE)
                cr_assert_eq(program->ops[i].request.status, COMM_PENDING);
            else if (!step->sends)
                check_pair(program, i, step->partner);
        }
        finish(program);
    }
}

static void read_outcomes(program_t *program)
{
    for (int i = 0; i < OPS; i++) {
        step_t *step = &program->steps[i];
        const comm_request_t *request = &program->ops[i].request;
        step->canceled = request->status == COMM_ERR_CANCELED;
        cr_assert(!step->canceled || step->cancel_asked);
        if (step->sends || request->status == COMM_PENDING)
            continue;
        if (step->canceled) {
            cr_assert(traffic_holds(&program->ops[i], 0, 0));
            continue;
        }
        step->partner = (int)(request->length % OPS);
        check_pair(program, i, step->partner);
        cr_assert_eq(program->steps[step->partner].partner, NONE, "a message was received twice");
        program->steps[step->partner].partner = i;
    }
}

/* A send and a receive that fit, and did not meet, each need a reason. */
static void check_order(const step_t *steps, int send, int receive)
{
    const int taker = steps[send].partner;
    const int taken = steps[receive].partner;

    if (taker != NONE && taker <= receive)
        return;
    cr_assert_neq(taken, NONE, "receive %d was passed over by message %d", receive, send);
    cr_assert(steps[taken].rank != steps[send].rank || taken < send, "message %d overtook %d", taken, send);
}

Test(messages, keep_their_order_and_arrive_once_under_any_timing)
{
    SIM_EACH_SEED(seed, 200)
    {
        program_t *program = new_program(seed);
        while (program->count < OPS) {
            start_step(program);
            for (uint64_t n = sim_below(program->sim, 1 << sim_below(program->sim, 6)); n > 0; n--)
                sim_step(program->sim);
            if (sim_below(program->sim, 3) == 0)
                cancel_one(program);
            receive_claims(program, 20);
        }
        receive_claims(program, 1);
        sim_run_for(program->sim, 500 * MILLISECOND);
        read_outcomes(program);
        const step_t *steps = program->steps;
        for (int s = 0; s < OPS; s++)
            cr_assert(!steps[s].synchronous ||
                      (program->ops[s].request.status == COMM_OK) == (steps[s].partner != NONE));
        for (int s = 0; s < OPS; s++)
            for (int r = 0; r < OPS; r++)
                if (steps[s].sends && !steps[r].sends && !steps[s].canceled && !steps[r].canceled &&
                    fits(&steps[s], &steps[r]))
                    check_order(steps, s, r);
        finish(program);
    }
}

/* Both sides of a rendezvous give up at any moment: each ends once, and success always comes with all the data. */
Test(messages, survive_an_abort_at_any_step)
{
    SIM_EACH_SEED(seed, 300)
    {
        sim_t *sim = random_world(seed);
        const int ranks[2] = {0, 1 + (int)sim_below(sim, RANKS - 1)};
        const size_t length = 70 * KIB + sim_below(sim, 300 * KIB);
        traffic_t ops[2];

        traffic_send(&ops[0], sim_world(sim, ranks[0]), ranks[1], 5, length, seed);
        traffic_receive(&ops[1], sim_world(sim, ranks[1]), ranks[0], 5, TAG_EXACT, length);
        for (int turn = 0; turn < 2; turn++) {
            for (uint64_t n = sim_below(sim, 1 << sim_below(sim, 8)); n > 0; n--)
                sim_step(sim);
            const int side = (int)sim_below(sim, 2);
            sim_engine(sim, ranks[side]);
            message_abort(&ops[side].request, COMM_ERR_REVOKED);
        }
        sim_run_for(sim, 200 * MILLISECOND);
        cr_assert(ops[0].ends || ops[1].ends);
        cr_assert(ops[1].request.status != COMM_OK || traffic_holds(&ops[1], length, seed));
        cr_assert(!sim_peek(sim, ranks[1])->groups.world->matchers[SPACE_USER].unexpected.count || !ops[0].ends);
        cr_assert_eq(map_count(&sim_peek(sim, ranks[1])->peers.rndv.by_id), 0);
        cr_assert(sim_finalize(sim, PATIENCE));
        cr_assert(ops[0].ends == 1 && ops[1].ends == 1);
        cr_assert_eq(sim_stray_accesses(sim), 0);
        sim_destroy(sim);
        traffic_free(ops, 2);
    }
}

/* A claim is a message in limbo: its sender may give up, or its group go, before it has a buffer. */
Test(messages, end_a_claim_whose_sender_or_group_has_gone)
{
    SIM_EACH_SEED(seed, 200)
    {
        sim_t *sim = random_world(seed);
        const int to = 1 + (int)sim_below(sim, RANKS - 1);
        comm_group_t *groups[2] = {traffic_group(sim, 0, 77), traffic_group(sim, to, 77)};
        const size_t length = sim_below(sim, 2) ? sim_below(sim, 2) * 100 : 200 * KIB;
        const int side = (int)sim_below(sim, 2);
        traffic_t ops[2];

        traffic_send_with(&ops[0], groups[0], to, 5, length, seed, MESSAGE_SYNCHRONOUS);
        sim_run_for(sim, 20 * MILLISECOND);
        sim_engine(sim, to);
        cr_assert(traffic_claim(&ops[1], groups[1], &(match_key_t){.source = COMM_ANY_SOURCE}, length));
        sim_engine(sim, side ? to : 0);
        group_free(groups[side]);
        sim_run_for(sim, sim_below(sim, 2) * 20 * MILLISECOND);
        sim_engine(sim, to);
        traffic_receive_claimed(&ops[1]);
        sim_run_for(sim, 200 * MILLISECOND);
        cr_assert(ops[0].ends == 1 && ops[1].ends == 1);
        cr_assert_eq(ops[0].request.status, side ? COMM_ERR_PEER_CLOSED : COMM_ERR_CANCELED);
        cr_assert(ops[1].request.status != COMM_OK || traffic_holds(&ops[1], length, seed));
        cr_assert(sim_finalize(sim, PATIENCE));
        cr_assert_eq(sim_stray_accesses(sim), 0);
        sim_destroy(sim);
        traffic_free(ops, 2);
    }
}
