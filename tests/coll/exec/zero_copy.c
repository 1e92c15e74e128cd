/* On RDMA lanes, long collectives move their data by the NIC, between buffers that stay the same from call to call. */
#include "coll/member_call.h"
#include "proto/multilane/state.h"

enum {
    RANKS = 5,
    BUFFERS_MAX = 1024
};

#define WHOLE (RANKS * (512 * KIB))

static const device_ops_t *sim_ops;
static const void *buffers[BUFFERS_MAX];
static size_t buffer_count, framed;

/* Counts the buffers that a registration cache would not have seen before. */
static comm_status_t note_buffer(device_t *device, void *buffer, size_t length, memory_handle_t **handle, void *key,
                                 size_t *key_length)
{
    size_t i = 0;

    while (i < buffer_count && buffers[i] != buffer)
        i++;
    cr_assert_lt(i, BUFFERS_MAX);
    buffers[i] = buffer;
    buffer_count += i == buffer_count;
    return sim_ops->register_memory(device, buffer, length, handle, key, key_length);
}

static bool count_framed(void *arg, const sim_packet_t *packet)
{
    (void)arg;
    framed += packet->length;
    return true;
}

static device_t *device_of(sim_t *sim, int rank)
{
    return multilane_of(sim_engine(sim, rank)->network)->ports[0].device;
}

static sim_t *create(void)
{
    sim_config_t config = sim_config(1, RANKS, 1);

    config.rail[0].rdma = true;
    config.rail[0].packet_max = 8 * KIB;
    return sim_create(&config);
}

static void run(sim_t *sim, coll_kind_t kind, char *memory)
{
    comm_request_t requests[RANKS];
    kernel_t kernel;

    cr_assert_eq(kernel_select(COMM_DOUBLE, COMM_SUM, &kernel), COMM_OK);
    for (int rank = 0; rank < RANKS; rank++) {
        char *in = memory + rank * 2 * WHOLE, *out = kind == COLL_BCAST ? in : in + WHOLE;
        const bool in_blocks = kind != COLL_BCAST && kind != COLL_REDUCE && kind != COLL_ALLREDUCE && kind < COLL_SCAN;

        request_init(&requests[rank], &sim_engine(sim, rank)->requests);
        coll_start(&requests[rank], sim_world(sim, rank),
                   &(coll_call_t){kind, .in = in, .out = out, .length = in_blocks ? WHOLE / RANKS : WHOLE,
                                  .kernel = coll_reduces(kind) ? &kernel : NULL});
    }
    for (int rank = 0; rank < RANKS; rank++)
        cr_assert_eq(sim_wait(sim, &requests[rank], RIG_LIMIT), COMM_OK);
}

Test(zero_copy, a_repeated_call_copies_and_registers_nothing)
{
    static device_ops_t ops;
    char *memory = calloc(2 * (size_t)RANKS, WHOLE);
    sim_t *sim = create();

    cr_assert(memory);
    sim_ops = device_of(sim, 0)->ops;
    ops = *sim_ops;
    ops.register_memory = note_buffer;
    for (int rank = 0; rank < RANKS; rank++)
        device_of(sim, rank)->ops = &ops;
    sim_tap(sim, count_framed, NULL);
    for (coll_kind_t kind = COLL_BCAST; kind < COLL_KINDS; kind++) {
        if (coll_is_uneven(kind))
            continue;
        buffer_count = 0;
        run(sim, kind, memory); /* makes the connections, and grows the scratch */
        run(sim, kind, memory);
        const size_t known = buffer_count;
        framed = 0;
        run(sim, kind, memory);
        cr_expect(known && buffer_count == known, "%s: %zu, then %zu", coll_kind_name(kind), known, buffer_count);
        cr_expect_lt(framed, WHOLE / 50, "%s copied %zu bytes", coll_kind_name(kind), framed);
    }
    sim_destroy(sim);
    free(memory);
}

Test(zero_copy, staged_operands_combine_in_order)
{
    sim_t *sim = create();

    rig_run(sim, &(trial_plan_t){COLL_ALLTOALL, .size = RANKS}, 1, false, "contact");
    for (coll_kind_t kind = COLL_REDUCE; kind < COLL_KINDS; kind++) {
        const bool in_blocks = kind == COLL_REDUCE_SCATTER || kind == COLL_REDUCE_SCATTERV;

        rig_run(
            sim,
            &(trial_plan_t){kind, RANKS, 1, (in_blocks ? 100 : 600) * KIB, TRIAL_DOUBLES, .in_place = 6, .seed = kind},
            1, true, "on RDMA");
    }
    sim_destroy(sim);
}
