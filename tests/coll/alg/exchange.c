/* The sparse exchange on random graphs, with more edges than are under way at once. */
#include <criterion/criterion.h>

#include "coll/rig.h"

enum {
    RANKS_MAX = 9,
    EDGES_MAX = 400
};

typedef struct {
    comm_edge_t sends[EDGES_MAX], receives[EDGES_MAX];
    coll_options_t options;
} lists_t;

static void start(sim_t *sim, int rank, lists_t *lists, bool at_most, comm_request_t *request)
{
    lists->options.sends = lists->sends;
    lists->options.receives = lists->receives;
    request_init(request, &sim_engine(sim, rank)->requests);
    coll_start(request, sim_world(sim, rank),
               &(coll_call_t){COLL_EXCHANGE, .packed = true, .at_most = at_most, .options = &lists->options});
}

/* Keeps the order of the edges with one peer, which is all that matching goes by. */
static void shuffle(sim_t *sim, comm_edge_t *edges, size_t count)
{
    for (size_t i = 0; count > 1 && i < count * count; i++) {
        comm_edge_t *at = &edges[sim_below(sim, count - 1)], first = at[0];

        if (at[0].peer != at[1].peer) {
            at[0] = at[1];
            at[1] = first;
        }
    }
}

Test(exchange, repeated_edges_match_in_order_on_any_graph)
{
    SIM_EACH_SEED(seed, 36)
    {
        const int size = 1 + (int)(seed % RANKS_MAX);
        const size_t count = seed % 3 ? EDGES_MAX : 10, room = seed % 2;
        sim_t *sim = rig_create(seed, size);
        lists_t *lists = calloc(RANKS_MAX, sizeof *lists);
        comm_request_t requests[RANKS_MAX];
        comm_data_t sent[EDGES_MAX], got[EDGES_MAX];

        for (size_t i = 0; i < count; i++) {
            const int from = (int)sim_below(sim, size), to = (int)sim_below(sim, size);
            const size_t length = sim_below(sim, 8) ? sim_below(sim, 40) : 70 * KIB;
            const bool lost = sim_below(sim, 16) == 0;

            sent[i] = (comm_data_t){memset(malloc(length + 1), lost ? 0 : 1 + i % 255, length), .length = length};
            got[i] = (comm_data_t){calloc(1, length + 1), .length = length + room};
            lists[from].sends[lists[from].options.send_count++] = (comm_edge_t){lost ? COMM_NO_RANK : to, sent[i]};
            lists[to].receives[lists[to].options.receive_count++] = (comm_edge_t){lost ? COMM_NO_RANK : from, got[i]};
        }
        for (int rank = 0; rank < size; rank++) {
            shuffle(sim, lists[rank].sends, lists[rank].options.send_count);
            shuffle(sim, lists[rank].receives, lists[rank].options.receive_count);
            start(sim, rank, &lists[rank], room, &requests[rank]);
        }
        cr_assert(sim_wait_all(sim, requests, size, RIG_LIMIT));
        for (int rank = 0; rank < size; rank++)
            cr_assert_eq(requests[rank].status, COMM_OK, "%s", request_cause(&requests[rank]));
        for (size_t i = 0; i < count; i++) {
            cr_assert(memcmp(sent[i].base, got[i].base, sent[i].length) == 0 && !((char *)got[i].base)[sent[i].length]);
            free(sent[i].base);
            free(got[i].base);
        }
        free(lists);
        sim_destroy(sim);
    }
}

Test(exchange, an_edge_that_is_missing_or_of_another_length_is_a_mismatch)
{
    for (size_t fault = 0; fault < 3; fault++) {
        sim_t *sim = rig_create(fault, 2);
        lists_t *lists = calloc(2, sizeof *lists);
        comm_request_t requests[2];
        char bytes[2][8] = {""};

        lists[0].sends[0] = (comm_edge_t){1, {bytes[0], .length = 4 * fault}};
        lists[0].options.send_count = fault > 0;
        lists[1].receives[lists[1].options.receive_count++] = (comm_edge_t){0, {bytes[1], .length = 6}};
        for (int rank = 0; rank < 2; rank++)
            start(sim, rank, &lists[rank], fault == 2, &requests[rank]);
        cr_assert_eq(sim_wait(sim, &requests[1], RIG_LIMIT), COMM_ERR_MISMATCH);
        sim_destroy(sim);
        free(lists);
    }
}
