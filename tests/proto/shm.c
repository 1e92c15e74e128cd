/* What rings cost on a crowded node: which are polled, how much of each is used, and what is mapped. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/memory/scatter.h"
#include "traffic.h"

static void pass(sim_t *sim, int from, int to, size_t length)
{
    const uint64_t salt = sim_random(sim);
    traffic_t ops[2];

    traffic_receive(&ops[0], sim_world(sim, to), from, 7, TAG_EXACT, length);
    traffic_send(&ops[1], sim_world(sim, from), to, 7, length, salt);
    /* Sooner than any tick, which must not be what finds the message. */
    cr_assert_eq(sim_wait(sim, &ops[0].request, 20 * MILLISECOND), COMM_OK);
    cr_assert_eq(sim_wait(sim, &ops[1].request, 20 * MILLISECOND), COMM_OK);
    cr_assert(traffic_holds(&ops[0], length, salt));
    traffic_free(ops, 2);
}

static sim_t *node_of(uint64_t seed, int ranks)
{
    sim_config_t config = sim_config(seed, ranks, ranks);

    config.reads_forbidden = true; /* so that long messages go through the rings */
    return sim_create(&config);
}

Test(shm, polls_only_rings_in_use_and_misses_nothing_in_the_others)
{
    SIM_EACH_SEED(seed, 10)
    {
        sim_t *sim = node_of(seed, 12);

        for (int i = 0; i < 150; i++) {
            pass(sim, (int)sim_below(sim, 12), 0, sim_below(sim, (size_t)1 << sim_below(sim, 17)));
            if (!sim_below(sim, 5))
                sim_run_for(sim, sim_below(sim, 400 * MILLISECOND));
        }
        sim_run_for(sim, SECOND);
        cr_assert_leq(sim_peek(sim, 0)->shm.polled_count, 2);
        sim_destroy(sim);
    }
}

Test(shm, delivers_what_a_dead_writer_left_unannounced)
{
    sim_t *sim = node_of(1, 8);
    traffic_t ops[8][2];

    for (int rank = 1; rank < 8; rank++)
        pass(sim, rank, 0, 8);
    sim_run_for(sim, SECOND);
    for (int rank = 1; rank < 8; rank++) {
        traffic_receive(&ops[rank][0], sim_world(sim, 0), rank, 7, TAG_EXACT, 8);
        traffic_send(&ops[rank][1], sim_world(sim, rank), 0, 7, 8, rank);
        cr_assert_eq(ops[rank][1].request.status, COMM_OK);
        sim_kill(sim, rank);
    }
    atomic_store(&sim_engine(sim, 0)->shm.arena.header->announcements[0], 0);
    for (int rank = 1; rank < 8; rank++) {
        cr_assert_eq(sim_wait(sim, &ops[rank][0].request, PATIENCE), COMM_OK);
        cr_assert(traffic_holds(&ops[rank][0], 8, rank));
        traffic_free(ops[rank], 2);
    }
    sim_destroy(sim);
}

Test(shm, uses_a_few_pages_of_a_quiet_ring_and_all_of_a_busy_one)
{
    enum {
        RANKS = 64
    };
    sim_t *sim = node_of(1, RANKS);
    const windows_t *windows = &sim_peek(sim, 0)->shm.windows;

    for (int round = 0; round < 16; round++)
        for (int rank = 1; rank < RANKS; rank++)
            pass(sim, 0, rank, 4 * KIB);
    cr_assert_leq(windows->total, RANKS * 2 * RING_PAGE);

    /* These spend the budget, and then fall idle. */
    for (int rank = 2; rank < RANKS; rank++)
        pass(sim, 0, rank, 400 * KIB);
    cr_assert_geq(windows->granted, windows->budget);
    cr_assert_leq(windows->total, windows->budget + RANKS * 4 * RING_PAGE);
    const ring_writer_t *busy = &group_peek(sim_world(sim, 0), 1)->peer->ring->out;
    for (int round = 0; round < 30; round++) {
        pass(sim, 0, 1, 256 * KIB);
        sim_run_for(sim, 100 * MILLISECOND);
    }
    cr_assert_eq(busy->window, busy->mask + 1);
    cr_assert_leq(windows->total, windows->budget);
    for (int rank = 1; rank < RANKS; rank++)
        pass(sim, 0, rank, 10 * KIB);
    sim_destroy(sim);
}

Test(shm, a_small_node_touches_a_whole_ring_at_once_when_its_first_page_is_used_up)
{
    sim_t *sim = node_of(1, 2);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);

    pass(sim, 0, 1, 8);
    const ring_writer_t *ring = &group_peek(sim_world(sim, 0), 1)->peer->ring->out;
    cr_assert_eq(ring->window, RING_PAGE);
    pass(sim, 0, 1, RING_PAGE);
    for (size_t at = 0; at <= ring->mask; at += page) {
        unsigned char resident = 0;
        cr_assert(mincore(ring->data + at, page, &resident) == 0 && resident & 1, "at %zu", at);
    }
    sim_destroy(sim);
}

Test(shm, works_with_segments_of_any_length_that_holds_a_ring)
{
    for (size_t longest = 128 * KIB; longest <= 32 * MIB; longest = 4 * longest + 4 * KIB) {
        sim_config_t config = sim_config(1, 5, 5);

        config.segment_max = longest;
        sim_t *sim = sim_create(&config);
        for (int pair = 0; pair < 25; pair++)
            pass(sim, pair / 5, pair % 5, 70 * KIB);
        cr_assert(sim_finalize(sim, PATIENCE));
        sim_destroy(sim);
    }
}

/* On the real node. */
Test(shm, a_writer_maps_one_ring_and_the_table_and_a_ring_is_used_again)
{
    enum {
        RINGS = 40
    };
    const char note[ARENA_NOTE_SIZE] = "note";
    arena_view_t views[RINGS], surplus;
    arena_t arena;
    host_t *host = NULL;

    cr_assert_eq(host_open(&host), COMM_OK);
    host->segment_max = MIN(host->segment_max, MIB);
    cr_assert_eq(arena_create(&arena, host, 256 * KIB, 4, RINGS - 4, 1), COMM_OK);
    cr_assert_leq(arena.segments[0].length, 384 * KIB);
    cr_assert_eq(arena_complete(&arena), COMM_OK);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < RINGS; i++) {
            cr_assert_eq(arena_view_open(&views[i], host, arena.segments[0].name, host->doorbell, note), COMM_OK);
            cr_assert_leq(views[i].table.length + views[i].ring.length, 384 * KIB);
            cr_assert_str_eq(arena_applicant(&arena, i), note);
            const ring_reader_t reader = arena_accept(&arena, i);
            ring_writer_t writer = arena_view_ring(&views[i]);
            cr_assert_null(ring_peek(&reader));
            ring_commit(&writer, 8);
            cr_assert_not_null(ring_peek(&reader));
        }
        cr_assert_eq(arena_view_open(&surplus, host, arena.segments[0].name, host->doorbell, note), COMM_ERR_LIMIT);
        for (size_t i = 0; i < RINGS; i++) {
            arena_view_close(&views[i]);
            arena_dismiss(&arena, i);
        }
    }
    arena_destroy(&arena);
    host_close(host);
}

Test(shm, gathers_scattered_bytes_with_either_kind_of_store)
{
    enum {
        LENGTH = 40000
    };
    static char field[3 * LENGTH], body[LENGTH + 1];
    const comm_strided_t blocks = {.base = field, .length = 8, .levels = 1, .counts = {LENGTH / 8}, .strides = {24}};
    nt_copier_t copier = {0};
    scatter_t scatter;
    layout_t data;

    for (size_t i = 0; i < sizeof field; i++)
        field[i] = (char)(1 + i % 127);
    cr_assert_eq(scatter_strided(&scatter, &blocks, &data), COMM_OK);
    for (size_t offset = 0; offset < LENGTH; offset += 7 * LAYOUT_GRAIN) {
        size_t right = 0;

        copier.streams = offset / LAYOUT_GRAIN % 2;
        memset(body, 0, sizeof body);
        channel_fill(&(channel_t){.copier = &copier}, &data, offset, body, LENGTH - offset);
        for (size_t at = offset; at < LENGTH; at++)
            right += body[at - offset] == field[at / 8 * 24 + at % 8];
        cr_assert(right == LENGTH - offset && !body[right]);
    }
}
