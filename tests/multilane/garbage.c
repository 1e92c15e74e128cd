/* Packets and frames that make no sense cost their sender a lane for a moment, and nothing else. */
#include "proto/multilane/state.h"

#include "fixture.h"

typedef struct {
    int flaw;
    int countdown;
} spoiler_t;

enum {
    FLAWS = 7
};

static bool spoil(void *arg, const sim_packet_t *packet)
{
    spoiler_t *spoiler = arg;
    header_t header;

    if (packet->header_length != sizeof header || spoiler->countdown-- != 0)
        return true;
    memcpy(&header, packet->header, sizeof header);
    header.packet.version += spoiler->flaw == 0;
    header.packet.kind += 99 * (spoiler->flaw == 1);
    header.packet.sequence += spoiler->flaw == 2;
    header.packet.ack += 100000 * (spoiler->flaw == 3);
    header.packet.delivered += 100000 * (spoiler->flaw == 4);
    header.frame.length += spoiler->flaw == 5;
    header.packet.token += 2UL * (spoiler->flaw == 6);
    memcpy(packet->header, &header, sizeof header);
    return true;
}

Test(garbage, a_spoilt_packet_is_sent_again)
{
    for (int variant = 0; variant < 2 * FLAWS; variant++) {
        sim_config_t config = two_nodes(variant + 1, RATES(1000, 1000));
        config.rails = 1 + variant % 2;
        config.settings.log = LOG_WARN;
        bench_t bench = bench_open(&config);
        spoiler_t spoiler = {.flaw = variant / 2, .countdown = 20};
        flow_t *flow = bench_flow(&bench, 0, 1, 100 * KIB, 4);

        log_capture();
        flow->varied = true;
        flow->count = 100;
        sim_tap(bench.sim, spoil, &spoiler);
        bench_drain(&bench, SECOND);
        bench_run(&bench, SECOND);
        cr_expect_eq(log_count("missing or malformed"), 1, "variant %d", variant);
        cr_expect_eq(bench_lanes_up(&bench, 0, 1), (size_t)config.rails);
        bench_close(&bench);
    }
}

Test(garbage, a_connection_request_needs_the_version_the_secret_and_a_known_sender)
{
    for (int flaw = 0; flaw <= 7; flaw++) {
        const sim_config_t config = two_nodes(1, RATES(1000));
        bench_t bench = bench_open(&config);
        const engine_t *engine = sim_peek(bench.sim, 1);
        packet_t packet = {.version = WIRE_VERSION + (flaw == 0), .kind = PACKET_HELLO};
        hello_t hello = {.from = {.job = engine->env.self.job + (flaw == 1 ? 99 : 0), .rank = flaw == 2 ? 2 : 0},
                         .to = {.job = engine->env.self.job, .rank = flaw != 3},
                         .secret = engine->env.secret + (flaw == 4),
                         .token = 1,
                         .conn = 1,
                         .to_device = flaw == 5};

        sim_inject(bench.sim, &(sim_packet_t){-1, 1, 0, &packet, &hello, sizeof packet, sizeof hello - (flaw == 6)});
        bench_run(&bench, 10 * MICROSECOND);
        cr_expect_eq(map_count(&multilane_of(engine->network)->conns), flaw == 7, "flaw %d", flaw);
        bench_close(&bench);
    }
}

static struct {
    comm_status_t answer;
    unsigned refusals, calls;
    uint64_t next;
} handler;

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    (void)arg;
    (void)peer;
    (void)body;
    handler.calls++;
    cr_assert_eq(frame->value, handler.next);
    const comm_status_t status = frame->value == 3 && handler.refusals && handler.refusals-- ? handler.answer : COMM_OK;
    handler.next += status != COMM_ERR_NO_MEMORY;
    return status;
}

static void post_ten(comm_status_t answer, unsigned calls)
{
    const sim_config_t config = two_nodes(1, RATES(1000));
    bench_t bench = bench_open(&config);

    handler.answer = answer;
    handler.refusals = 5;
    peers_handle(&sim_engine(bench.sim, 1)->peers, FRAME_COLL, on_frame, NULL);
    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    sim_engine(bench.sim, 0);
    for (uint64_t i = 0; i < 10; i++)
        peer_post(bench_peer(&bench, 0, 1), &(frame_t){.type = FRAME_COLL, .value = i}, NULL);
    cr_expect_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    cr_expect(handler.next == 10 && handler.calls == calls, "%lu frames in %u calls", handler.next, handler.calls);
    bench_close(&bench);
}

Test(garbage, an_invalid_frame_is_delivered_only_once)
{
    post_ten(COMM_ERR_INVALID, 10);
}

Test(garbage, a_frame_that_finds_no_memory_is_delivered_again_in_order)
{
    post_ten(COMM_ERR_NO_MEMORY, 15);
}

Test(garbage, a_damaged_key_starts_no_transfer)
{
    static char buffer[2][KIB];
    sim_config_t config = two_nodes(1, RATES(1000));
    use_mode(&config, RNDV_PUT);
    bench_t bench = bench_open(&config);
    layout_t data = layout_of(buffer[0], KIB);
    char key[EXPOSURE_KEY_MAX];
    exposure_t *exposure;

    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    const size_t length = conn_expose(bench_peer(&bench, 1, 0)->channel, buffer[1], KIB, key, &exposure);
    cr_assert_gt(length, sizeof(key_header_t));
    for (size_t at = 0; at < sizeof(key_header_t); at++) {
        transfer_t transfer = {.way = TRANSFER_WRITE, .data = &data, .end = KIB};

        key[at] ^= 0x10;
        cr_assert_eq(conn_start(bench_peer(&bench, 0, 1)->channel, &transfer, key, length), COMM_ERR_INVALID);
        key[at] ^= 0x10;
    }
    cr_assert(multilane_revoke(exposure));
    bench_close(&bench);
}
