/* Frames that make no sense, written into a real ring. */
#include <criterion/criterion.h>

#include "traffic.h"

Test(frames, that_are_malformed_cost_their_sender_its_ring_and_nothing_else)
{
    const frame_t bad[] = {
        {.type = 0},
        {.type = 200},
        {.type = FRAME_EAGER, .kind = 200, .source = 1},
        {.type = FRAME_EAGER, .source = 2},
        {.type = FRAME_EAGER, .source = 99},
        {.type = FRAME_EAGER, .source = -1},
        {.type = FRAME_EAGER, .source = 1, .value = COMM_ANY_TAG},
        {.type = FRAME_RTS, .source = 1, .length = 3},
        {.type = FRAME_RTS, .source = 1, .length = 32},
        {.type = FRAME_CANCEL, .source = 1},
        {.type = FRAME_CTS},
        {.type = FRAME_DATA, .pad = 9, .length = 8},
        {.type = FRAME_FIN, .source = 1},
        {.type = FRAME_LEAVE, .value = 99},
        {.type = FRAME_CREDIT, .value = UINT64_MAX},
    };
    const char zeros[32] = {0};

    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const sim_config_t config = sim_config(1, 3, 3);
        sim_t *sim = sim_create(&config);
        traffic_t ops[3];
        frame_t frame = bad[i];

        traffic_receive(&ops[0], sim_world(sim, 0), 1, 9, TAG_EXACT, 8);
        frame.id = sim_world(sim, 1)->id;
        peer_post(group_contact(sim_world(sim, 1), 0)->peer, &frame, zeros);
        cr_assert_eq(sim_wait(sim, &ops[0].request, PATIENCE), COMM_ERR_PEER_FAILED, "frame %zu", i);
        cr_assert(strstr(request_cause(&ops[0].request), "rank 1 wrote a malformed frame"));
        traffic_send(&ops[1], sim_world(sim, 2), 0, 9, 8, 1);
        traffic_receive(&ops[2], sim_world(sim, 0), 2, 9, TAG_EXACT, 8);
        cr_assert_eq(sim_wait(sim, &ops[2].request, PATIENCE), COMM_OK);
        sim_destroy(sim);
        traffic_free(ops, 3);
    }
}
