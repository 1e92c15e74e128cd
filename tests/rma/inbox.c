/* Active messages on simulated ranks. */
#include <criterion/criterion.h>

#include "fixture.h"
#include "proto/am/active.h"
#include "proto/am/upcall.h"
#include "proto/tag/message.h"

enum {
    RANKS = 4,
    EACH = 80,
    LIMIT = 200000
};

typedef struct {
    uint64_t next[RANKS];
    size_t lengths[RANKS][EACH];
    int free_after; /* the handler frees the group when this comes to 0 */
} record_t;

static char data[2 * LIMIT + EACH];

static void handle(comm_group_t *group, const comm_info_t *info, const void *bytes, void *arg)
{
    record_t *record = arg;

    cr_assert(record->free_after != 0 && info->tag == record->next[info->source]++);
    if (--record->free_after == 0)
        group_free(group);
    cr_assert(info->length == record->lengths[info->source][info->tag]);
    cr_assert(memcmp(bytes, data + info->tag, info->length) == 0);
}

/* As comm_progress does, once it has checked how much was held. */
static void run_upcalls(engine_t *engine)
{
    size_t count = 0;
    size_t bytes = 0;

    LIST_EACH (node, &engine->upcalls) {
        count++;
        bytes += CONTAINER_OF(node, upcall_t, link)->request->length;
    }
    cr_assert(count <= 64 && (count == 1 || bytes <= LIMIT / 4));
    while (!list_empty(&engine->upcalls)) {
        upcall_t *upcall = CONTAINER_OF(engine->upcalls.next, upcall_t, link);
        const comm_request_t *request = upcall->request;
        list_remove(&upcall->link);
        upcall->call(upcall, &(comm_info_t){.source = request->source, .tag = request->tag, .length = request->length});
        upcall->release(upcall);
    }
}

static void flood(uint64_t seed)
{
    static comm_request_t requests[RANKS][EACH];
    static const size_t longest[] = {10, 300, 300, 300, 20000, 2 * LIMIT};
    sim_config_t config = sim_config(seed, RANKS, 2);
    record_t record = {.free_after = seed % 3 == 0 ? (int)(1 + seed % EACH) : -1};
    comm_group_t *groups[RANKS];

    config.settings.unexpected_limit = LIMIT;
    config.settings.rndv_mode = (rndv_mode_t)(seed % 4);
    config.report_deaths = true;
    sim_t *sim = sim_create(&config);
    const int doomed = seed % 3 == 1 ? 1 + (int)sim_below(sim, RANKS - 1) : -1;
    for (int rank = 0; rank < RANKS; rank++) {
        cr_assert(group_create(&sim_engine(sim, rank)->groups, 7, &groups[rank]) == COMM_OK);
        cr_assert(group_set_members(groups[rank], NULL, RANKS) == COMM_OK);
        for (size_t i = 0; i < EACH; i++) {
            const size_t length = record.lengths[rank][i] = sim_below(sim, longest[sim_below(sim, i % 8 ? 5 : 6)]);
            request_init(&requests[rank][i], &groups[rank]->engine->requests);
            message_send(&requests[rank][i], groups[rank], SPACE_ACTIVE, 0, i, layout_of(data + i, length));
        }
    }
    cr_assert(active_open(groups[0], &(groups[0])->engine->requests, &(groups[0])->engine->upcalls, handle, &record) ==
              COMM_OK);
    for (int turn = 0; turn < 1000; turn++) {
        sim_run_for(sim, sim_below(sim, 300 * MICROSECOND));
        if (turn == 5 && doomed > 0)
            sim_kill(sim, doomed);
        if (turn == 10)
            sim_run_for(sim, SECOND); /* the inbox fills up, and the death is noticed */
        run_upcalls(sim_engine(sim, 0));
    }
    cr_assert(sim_wait_all(sim, requests[0], RANKS * EACH, PATIENCE));
    for (int rank = 0; rank < RANKS; rank++)
        cr_assert(record.next[rank] == EACH || rank == doomed || record.free_after == 0);
    sim_destroy(sim);
}

Test(inbox, hands_over_in_order_and_within_bounds)
{
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)hash_mix(0, i);
    SIM_EACH_SEED(seed, 48)
    flood(seed);
}
