#include "failure/tour.h"

#include <stdlib.h>

#include "coll/agree/agree.h"
#include "coll/coll.h"
#include "coll/derived/split.h"
#include "proto/rma/region.h"
#include "proto/rma/rma.h"
#include "proto/tag/message.h"

enum {
    OPERATIONS = 8,
    SHORT = 8,
    LONG = 6000, /* words, as are all lengths here */
    WITHDRAWN_TAG = 99
};

typedef struct {
    comm_request_t request;
    /* After success the `length` words at `at` all hold `expected`. */
    const uint64_t *at;
    size_t length;
    uint64_t expected;
    bool seen;
} operation_t;

typedef struct {
    int rank, next, previous;
    bool leaving;
    engine_t *engine;
    comm_group_t *world, *made;
    operation_t operations[OPERATIONS];
    size_t started;
    uint64_t flags, *exposed[2];
    comm_region_t *regions[2];
    comm_key_t keys[2];
    uint64_t mine[LONG], out[OPERATIONS][LONG];
} tourist_t;

typedef struct {
    const char *name;
    void (*start)(tourist_t *self);
    void (*on_error)(tourist_t *self); /* NULL where the library itself must release the others */
} step_t;

static sim_t *sim;
static tourist_t tourists[TOUR_RANKS];
static tour_result_t result;

static uint64_t word_of(int rank)
{
    return 1U << rank;
}

static bool note(comm_status_t status)
{
    if (status < COMM_OK)
        result.errors |= 1U << -status;
    return status == COMM_OK;
}

static uint64_t *next_output(tourist_t *self)
{
    return self->out[self->started];
}

static comm_request_t *expect(tourist_t *self, const uint64_t *at, size_t length, uint64_t expected)
{
    operation_t *operation = &self->operations[self->started++];

    *operation = (operation_t){.at = at, .length = length, .expected = expected};
    request_init(&operation->request, &self->engine->requests);
    return &operation->request;
}

static comm_request_t *begin(tourist_t *self)
{
    return expect(self, NULL, 0, 0);
}

static comm_request_t *send_words(tourist_t *self, uint64_t tag, size_t length)
{
    comm_request_t *request = begin(self);

    message_send(request, self->world, SPACE_USER, self->next, tag, layout_of(self->mine, 8 * length));
    return request;
}

static void receive_words(tourist_t *self, int source, uint64_t tag, size_t length)
{
    uint64_t *out = next_output(self);

    message_receive(expect(self, out, length, word_of(self->previous)), self->world, SPACE_USER, source, tag, TAG_EXACT,
                    layout_of(out, 8 * length));
}

/* Rank 0's messages arrive before their receives are posted, and the others' after. */
static void exchange(tourist_t *self)
{
    if (self->previous == 0)
        sim_run_for(sim, MILLISECOND);
    receive_words(self, COMM_ANY_SOURCE, 1, SHORT);
    receive_words(self, self->previous, 2, LONG);
    send_words(self, 1, SHORT);
    send_words(self, 2, LONG);
}

static void withdraw(tourist_t *self)
{
    comm_request_t *request = send_words(self, WITHDRAWN_TAG, LONG);

    if (request->status == COMM_PENDING)
        request->type->cancel(request);
}

static void sum(tourist_t *self, comm_group_t *group, size_t length, uint64_t expected)
{
    uint64_t *out = next_output(self);
    kernel_t kernel;

    kernel_select(COMM_UINT64, COMM_SUM, &kernel);
    coll_start(
        expect(self, out, length, expected), group,
        &(coll_call_t){.kind = COLL_ALLREDUCE, .in = self->mine, .out = out, .length = 8 * length, .kernel = &kernel});
}

static void collect(tourist_t *self)
{
    sum(self, self->world, SHORT, word_of(TOUR_RANKS) - 1);
    sum(self, self->world, LONG, word_of(TOUR_RANKS) - 1);
    uint64_t *out = next_output(self);
    coll_start(expect(self, out, LONG / TOUR_RANKS, word_of(0)), self->world,
               &(coll_call_t){.kind = COLL_ALLTOALL, .in = self->mine, .out = out, .length = 8 * LONG / TOUR_RANKS});
    coll_start(begin(self), self->world, &(coll_call_t){.kind = COLL_BARRIER});
}

static void split(tourist_t *self)
{
    split_start(begin(self), self->world, self->rank % 2, -self->rank, &self->made);
}

static void use_new_group(tourist_t *self)
{
    uint64_t members = 0;

    if (!self->made)
        return;
    for (int rank = 0; rank < self->made->size; rank++)
        members += word_of(group_proc(self->made, rank).rank);
    sum(self, self->made, SHORT, members);
}

/* Ordinary memory, and shared. Peers write the first half and read the second. */
static void expose(tourist_t *self)
{
    const size_t length = 2 * sizeof self->mine;
    void *shared = NULL;

    note(heap_alloc(&self->engine->heap, length, &shared));
    self->exposed[0] = self->out[OPERATIONS - 2];
    self->exposed[1] = shared;
    for (int i = 0; i < 2 && self->exposed[i]; i++) {
        memcpy(self->exposed[i] + LONG, self->mine, sizeof self->mine);
        if (note(region_register(&self->engine->rma, self->exposed[i], length, COMM_ACCESS_READ | COMM_ACCESS_WRITE,
                                 &self->regions[i])))
            memcpy(&self->keys[i], &self->regions[i]->key, sizeof self->keys[i]);
    }
}

static void reach(tourist_t *self, int which)
{
    const tourist_t *owner = &tourists[self->next];
    const comm_key_t *key = &owner->keys[which];
    const size_t lengths[] = {SHORT, LONG};

    if (!owner->regions[which])
        return;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        rma_request_t access = {.length = 8 * lengths[i], .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE};
        rma_start(&self->engine->rma, expect(self, owner->exposed[which], lengths[i], word_of(self->rank)), key,
                  &(rma_call_t){.access = access, .buffer = self->mine});
        uint64_t *out = next_output(self);
        access.offset = sizeof self->mine;
        access.needs = COMM_ACCESS_READ;
        rma_start(&self->engine->rma, expect(self, out, lengths[i], word_of(self->next)), key,
                  &(rma_call_t){.access = access, .buffer = out});
    }
    uint64_t *previous = next_output(self);
    const rma_request_t fetch = {
        .word = sizeof self->mine, .atomic = COMM_ATOMIC_OR, .needs = COMM_ACCESS_READ | COMM_ACCESS_WRITE};
    rma_start(&self->engine->rma, expect(self, previous, 1, word_of(self->next)), key,
              &(rma_call_t){.access = fetch, .previous = previous});
}

static void reach_ordinary(tourist_t *self)
{
    reach(self, 0);
}

static void reach_shared(tourist_t *self)
{
    reach(self, 1);
}

static void lose_leader(tourist_t *self)
{
    if (self->rank == 0)
        sim_kill(sim, 0);
    else
        sum(self, self->world, SHORT, 0);
}

static void agree(tourist_t *self)
{
    self->flags = 42;
    recovery_agree(expect(self, &self->flags, 1, 42), self->world, &self->flags);
}

static void shrink(tourist_t *self)
{
    recovery_shrink(begin(self), self->world, &self->made);
}

static void revoke_world(tourist_t *self)
{
    group_revoke(sim_world(sim, self->rank));
}

static void leave(tourist_t *self)
{
    self->leaving = true;
    sim_leave(sim, self->rank);
}

static const step_t steps[TOUR_STOPS][5] = {
    [TOUR_MESSAGES] = {{"exchange", exchange, revoke_world}, {"withdraw", withdraw, NULL}},
    [TOUR_COLLECTIVES] = {{"collect", collect, NULL}},
    [TOUR_SPLIT] = {{"split", split, NULL}, {"sum in the part", use_new_group, NULL}},
    [TOUR_REMOTE] = {{"expose", expose, NULL},
                     {"reach ordinary memory", reach_ordinary, NULL},
                     {"reach shared", reach_shared, NULL}},
    [TOUR_RECOVERY] = {{"agree", agree, leave}, {"shrink", shrink, leave}, {"sum of survivors", use_new_group, NULL}},
    [TOUR_RECOVERY_AFTER_DEATH] = {{"lose the leader", lose_leader, NULL},
                                   {"agree", agree, leave},
                                   {"shrink", shrink, leave},
                                   {"sum of survivors", use_new_group, NULL}},
};

static bool has_ended(tourist_t *self, operation_t *operation, const step_t *step)
{
    if (operation->seen || operation->request.status == COMM_PENDING)
        return operation->seen;
    operation->seen = true;
    if (operation->request.status == COMM_ERR_CANCELED && operation->request.tag == WITHDRAWN_TAG)
        return true;
    if (note(operation->request.status)) {
        for (size_t i = 0; i < operation->length; i++)
            result.wrong |= operation->at[i] != operation->expected;
    } else if (step->on_error) {
        step->on_error(self);
    }
    return true;
}

static bool all_ended(void *step)
{
    bool ended = true;

    for (tourist_t *self = tourists; self < tourists + TOUR_RANKS; self++)
        for (size_t i = 0; i < self->started; i++)
            ended &= has_ended(self, &self->operations[i], step);
    return ended;
}

sim_config_t tour_config(unsigned layout)
{
    static const rndv_mode_t modes[TOUR_LAYOUTS] = {RNDV_AUTO, RNDV_AUTO, RNDV_AM,  RNDV_GET,
                                                    RNDV_PUT,  RNDV_AUTO, RNDV_AUTO};
    sim_config_t config = sim_config(1, TOUR_RANKS, layout == 0 || layout == 6 ? TOUR_RANKS : layout == 1 ? 2 : 1);

    config.rails = layout == 2 || layout == 5 ? 2 : 1;
    for (int rail = 0; rail < config.rails; rail++) {
        config.rail[rail].packet_max = 16 * KIB;
        config.rail[rail].rdma = layout >= 3 && layout <= 5;
    }
    config.settings.rndv_mode = modes[layout];
    config.settings.eager_limit = KIB;
    if (layout == 6) {
        config.settings.unexpected_limit = 0;
        config.settings.coll_quota = 0;
    }
    return config;
}

sim_t *tour_create(const sim_config_t *config)
{
    sim_t *made = sim_create(config);

    for (int rank = 0; rank < TOUR_RANKS; rank++)
        if (coll_init(sim_engine(made, rank)) != COMM_OK || recovery_init(sim_engine(made, rank)) != COMM_OK)
            abort();
    return made;
}

tour_result_t tour_run(sim_t *simulation, tour_stop_t stop, nanos_t patience)
{
    sim = simulation;
    result = (tour_result_t){0};
    for (int rank = 0; rank < TOUR_RANKS; rank++) {
        tourist_t *self = memset(&tourists[rank], 0, sizeof *self);
        self->rank = rank;
        self->next = (rank + 1) % TOUR_RANKS;
        self->previous = (rank + TOUR_RANKS - 1) % TOUR_RANKS;
        self->mine[0] = word_of(rank);
        for (size_t filled = 1; filled < LONG; filled *= 2)
            memcpy(self->mine + filled, self->mine, 8 * MIN(filled, LONG - filled));
    }
    for (const step_t *step = steps[stop]; step->name && !result.hung; step++) {
        for (tourist_t *self = tourists; self < tourists + TOUR_RANKS; self++) {
            self->started = 0;
            if (self->leaving || !sim_alive(sim, self->rank))
                continue;
            self->engine = sim_engine(sim, self->rank);
            self->world = self->engine->groups.world;
            step->start(self);
            sim_engine(sim, self->rank);
        }
        if (!sim_run_until(sim, all_ended, (void *)step, patience))
            result.hung = step->name;
    }
    if (!sim_finalize(sim, patience) && !result.hung)
        result.hung = "finalize";
    sim_destroy(sim);
    return result;
}
