/* A sink on the source's node that takes a long message by itself, and the choice of how to copy. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "traffic.h"

static sim_t *pair(uint64_t seed, bool reads_forbidden)
{
    sim_config_t config = sim_config(seed, 2, 2);

    config.reads_forbidden = reads_forbidden;
    sim_t *sim = sim_create(&config);
    sim_run_for(sim, SECOND);
    return sim;
}

Test(pull, needs_no_source_unless_the_system_forbids_it)
{
    for (int forbidden = 0; forbidden < 2; forbidden++) {
        sim_t *sim = pair(1, forbidden);

        for (size_t length = 40 * KIB + 1; length < 3 * MIB; length += length / 3) {
            traffic_t ops[2];

            traffic_send(&ops[0], sim_world(sim, 0), 1, 7, length, length);
            sim_pause(sim, 0);
            traffic_receive(&ops[1], sim_world(sim, 1), 0, 7, TAG_EXACT, length);
            cr_assert_eq(sim_wait(sim, &ops[1].request, MILLISECOND), forbidden ? COMM_PENDING : COMM_OK);
            sim_resume(sim, 0);
            cr_assert_eq(sim_wait(sim, &ops[0].request, PATIENCE), COMM_OK);
            cr_assert_eq(sim_wait(sim, &ops[1].request, PATIENCE), COMM_OK);
            cr_assert(traffic_holds(&ops[1], length, length));
            traffic_free(ops, 2);
        }
        sim_destroy(sim);
    }
}

Test(pull, is_not_needed_for_a_nonblocking_send_of_twice_the_eager_limit)
{
    sim_config_t config = sim_config(1, 2, 2);
    traffic_t ops[2];

    config.reads_forbidden = true;
    config.ring_size = 256 * KIB;
    sim_t *sim = sim_create(&config);
    /* This widens the ring's window. */
    traffic_send(&ops[0], sim_world(sim, 0), 1, 7, MIB, 1);
    traffic_receive(&ops[1], sim_world(sim, 1), 0, 7, TAG_EXACT, MIB);
    sim_run_for(sim, SECOND);
    traffic_free(ops, 2);
    for (size_t length = 64 * KIB - 1; length <= 64 * KIB + 1; length++) {
        traffic_send_with(&ops[0], sim_world(sim, 0), 1, 7, length, length, MESSAGE_NONBLOCKING);
        cr_assert_eq(sim_wait(sim, &ops[0].request, MILLISECOND), COMM_PENDING, "it ended before its receive");
        sim_pause(sim, 0);
        traffic_receive(&ops[1], sim_world(sim, 1), 0, 7, TAG_EXACT, length);
        cr_assert_eq(sim_wait(sim, &ops[1].request, MILLISECOND), length > 64 * KIB ? COMM_PENDING : COMM_OK);
        sim_resume(sim, 0);
        cr_assert_eq(sim_wait(sim, &ops[0].request, PATIENCE), COMM_OK);
        cr_assert_eq(sim_wait(sim, &ops[1].request, PATIENCE), COMM_OK);
        cr_assert(traffic_holds(&ops[1], length, length));
        traffic_free(ops, 2);
    }
    sim_destroy(sim);
}

Test(pull, copies_from_the_heap_without_the_kernel)
{
    sim_t *sim = pair(1, true);
    comm_request_t send;
    traffic_t receive;
    void *buffer;

    cr_assert_eq(heap_alloc(&sim_engine(sim, 0)->heap, MIB, &buffer), COMM_OK);
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < MIB; i++)
            ((unsigned char *)buffer)[i] = (unsigned char)(i % 251 + round);
        request_init(&send, &sim_engine(sim, 0)->requests);
        message_send(&send, sim_world(sim, 0), SPACE_USER, 1, 7, layout_of(buffer, MIB));
        sim_pause(sim, 0);
        traffic_receive(&receive, sim_world(sim, 1), 0, 7, TAG_EXACT, MIB);
        cr_assert_eq(sim_wait(sim, &receive.request, MILLISECOND), COMM_OK);
        cr_assert(memcmp(receive.buffer, buffer, MIB) == 0);
        sim_resume(sim, 0);
        cr_assert_eq(sim_wait(sim, &send, PATIENCE), COMM_OK);
        traffic_free(&receive, 1);
    }
    sim_destroy(sim);
}

static const host_ops_t *real_ops;
static traffic_t *given_up;

/* The source gives up, and reuses its buffer, just as the copy starts. */
static comm_status_t read_too_late(host_t *host, const process_t *process, uint64_t address, void *to, size_t length)
{
    if (given_up->request.status != COMM_PENDING)
        return real_ops->read(host, process, address, to, length);
    message_abort(&given_up->request, COMM_ERR_REVOKED);
    memset(to, 0, length);
    return COMM_OK;
}

Test(pull, does_not_trust_a_copy_that_the_source_gave_up_under)
{
    sim_t *sim = pair(1, false);
    host_t *host = sim_engine(sim, 1)->env.host;
    host_ops_t ops = *(real_ops = host->ops);
    traffic_t send, receive;

    ops.read = read_too_late;
    host->ops = &ops;
    given_up = &send;
    traffic_send(&send, sim_world(sim, 0), 1, 7, 100 * KIB, 1);
    sim_pause(sim, 0);
    traffic_receive(&receive, sim_world(sim, 1), 0, 7, TAG_EXACT, 100 * KIB);
    cr_assert_eq(sim_wait(sim, &receive.request, PATIENCE), COMM_ERR_REVOKED);
    cr_assert_eq(send.ends, 1);
    sim_destroy(sim);
    traffic_free(&receive, 1);
}

static size_t bytes_read;

static comm_status_t read_counted(host_t *host, const process_t *process, uint64_t address, void *to, size_t length)
{
    bytes_read += length;
    return real_ops->read(host, process, address, to, length);
}

/* How much of a new pair's first message is pulled, if its source is away for a while just after it has sent the RTS.
 */
static size_t pulled_while_away(bool polled, nanos_t away)
{
    sim_t *sim = pair(1, false);
    host_t *host = sim_engine(sim, 1)->env.host;
    host_ops_t ops = *(real_ops = host->ops);
    traffic_t both[2];

    ops.read = read_counted;
    host->ops = &ops;
    bytes_read = 0;
    traffic_receive(&both[1], sim_world(sim, 1), 0, 7, TAG_EXACT, 200 * KIB);
    traffic_send(&both[0], sim_world(sim, 0), 1, 7, 200 * KIB, 1);
    if (polled)
        engine_progress(sim_engine(sim, 0));
    sim_pause(sim, 0);
    sim_run_for(sim, away);
    sim_resume(sim, 0);
    cr_assert_eq(sim_wait(sim, &both[1].request, PATIENCE), COMM_OK);
    cr_assert_eq(sim_wait(sim, &both[0].request, PATIENCE), COMM_OK);
    cr_assert(traffic_holds(&both[1], 200 * KIB, 1));
    sim_destroy(sim);
    traffic_free(both, 2);
    return bytes_read;
}

Test(pull, waits_longer_for_a_source_that_has_polled_but_not_for_ever)
{
    cr_assert_gt(pulled_while_away(false, 20 * MICROSECOND), 0);
    cr_assert_eq(pulled_while_away(true, 20 * MICROSECOND), 0);
    cr_assert_gt(pulled_while_away(true, MILLISECOND), 0);
}

enum {
    BATCH = 4
};

static void disturb(sim_t *sim, traffic_t *sends, traffic_t *receives, bool *aborted)
{
    const size_t victim = sim_below(sim, BATCH);

    for (uint64_t steps = sim_below(sim, 8); steps; steps--)
        sim_step(sim);
    sim_pause(sim, 0);
    sim_run_for(sim, sim_below(sim, 2) * 200 * MICROSECOND);
    for (uint64_t steps = sim_below(sim, 3); steps; steps--)
        sim_step(sim);
    sim_resume(sim, 0);
    const int side = (int)sim_below(sim, 12);
    comm_request_t *request = side ? &receives[victim].request : &sends[victim].request;
    /* Only one that has been matched, so that the others stay in step. */
    if (side < 2 && request->status == COMM_PENDING && receives[victim].request.message.stage == MESSAGE_MOVING) {
        sim_engine(sim, side);
        message_abort(request, COMM_ERR_REVOKED);
        aborted[victim] = true;
    }
}

Test(pull, meets_the_source_wherever_it_comes_back_or_gives_up)
{
    SIM_EACH_SEED(seed, 12)
    {
        sim_t *sim = pair(seed, seed % 6 == 0);

        for (int round = 0; round < 12; round++) {
            traffic_t sends[BATCH], receives[BATCH];
            size_t lengths[BATCH];
            bool aborted[BATCH] = {false};

            for (size_t i = 0; i < BATCH; i++) {
                lengths[i] = 33 * KIB + sim_below(sim, sim_below(sim, 3) ? 60 * KIB : 2500 * KIB);
                const size_t capacity = sim_below(sim, 8) ? lengths[i] : sim_below(sim, lengths[i]);
                traffic_receive(&receives[i], sim_world(sim, 1), 0, i, TAG_EXACT, capacity);
                traffic_send(&sends[i], sim_world(sim, 0), 1, i, lengths[i], sim_random(sim));
            }
            disturb(sim, sends, receives, aborted);
            disturb(sim, sends, receives, aborted);
            for (size_t i = 0; i < BATCH; i++) {
                const comm_status_t whole = receives[i].size < lengths[i] ? COMM_ERR_TRUNCATED : COMM_OK;
                const comm_status_t sent = sim_wait(sim, &sends[i].request, PATIENCE);
                const comm_status_t received = sim_wait(sim, &receives[i].request, PATIENCE);

                cr_assert(sends[i].ends == 1 && receives[i].ends == 1);
                cr_assert(aborted[i] || (sent == COMM_OK && received == whole));
                cr_assert(received != whole || traffic_holds(&receives[i], lengths[i], sends[i].salt));
            }
            traffic_free(receives, BATCH);
        }
        sim_destroy(sim);
    }
}

/* Returns the mean time of a transfer. Every seventh is interrupted. */
static double run_chooser(chooser_t *chooser, const nanos_t *times, int transfers)
{
    double total = 0;

    for (int i = 0; i < transfers; i++) {
        total += (double)times[chooser->way];
        chooser_record(chooser, chooser->way, MIB, times[chooser->way] * (i % 7 ? 1 : 20), false);
    }
    return total / transfers;
}

Test(chooser, follows_the_quickest_way_and_spends_little_on_the_others)
{
    static const nanos_t phases[][COPY_WAYS] = {
        {100000, 80000, 60000}, {500000, 70000, 300000}, {50000, 70000, 90000}, {52000, 70000, 30000}};
    static const double quickest[] = {60000, 70000, 50000, 30000};
    chooser_t chooser = {0};

    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        run_chooser(&chooser, phases[i], 2500);
        cr_assert_leq(run_chooser(&chooser, phases[i], 10000), 1.04 * quickest[i]);
    }
    chooser = (chooser_t){.barred = 1U << COPY_PULL};
    cr_assert_geq(run_chooser(&chooser, (const nanos_t[]){100000, 100000, 1}, 1000), 100000);
}

Test(chooser, does_not_judge_a_way_by_the_first_touch_of_the_ring)
{
    static const nanos_t times[COPY_WAYS] = {3000, 6000, 5000};
    chooser_t chooser = {0};

    for (int i = 0; i < 100; i++)
        chooser_record(&chooser, chooser.way, 64 * KIB, times[chooser.way] + (i < 5 ? 40000 : 0), false);
    cr_assert_eq(chooser.way, COPY_PIPELINE);
}

/* All transfers of a stream begin in one way. Its first also holds the time in which the source made the others, and
 * its last was in the ring already. */
Test(chooser, judges_a_stream_as_a_whole)
{
    static const nanos_t times[COPY_WAYS] = {40000, 60000, 120000};
    chooser_t chooser = {0};
    int slow = 0;

    for (int stream = 0; stream < 30; stream++) {
        const copy_way_t way = chooser.way;

        slow += way != COPY_PIPELINE;
        for (int i = 0; i < 8; i++)
            chooser_record(&chooser, way, MIB, i == 7 ? 9000 : times[way] + (i == 0 || stream == 0 ? 150000 : 0),
                           i < 7);
    }
    cr_assert_eq(slow, COPY_WAYS - 1);
}

Test(chooser, tries_a_slow_way_with_one_long_transfer)
{
    chooser_t chooser = {0};
    int uses[COPY_WAYS] = {0};

    for (int i = 0; i < 30; i++) {
        uses[chooser.way]++;
        chooser_record(&chooser, chooser.way, 16 * MIB, (1 + chooser.way) * MILLISECOND, false);
    }
    cr_assert(uses[COPY_STREAMING] == 1 && uses[COPY_PULL] == 1);
}
