#include <criterion/criterion.h>

#include "proto/shm/ring.h"
#include "sim/sim.h"

enum {
    SIZE = 8 * RING_PAGE,
    RECORDS = 3000
};

typedef struct {
    _Alignas(128) char data[SIZE + SIZE / 4];
    ring_control_t control;
    ring_writer_t writer;
    ring_reader_t reader;
    size_t lengths[RECORDS]; /* in words */
    size_t written, read;
} pipe_t;

static void pipe_open(pipe_t *pipe, size_t window)
{
    memset(pipe, 0, sizeof *pipe);
    pipe->writer = ring_writer(pipe->data, SIZE, &pipe->control, window);
    pipe->reader = (ring_reader_t){.data = pipe->data, .mask = SIZE - 1, .control = &pipe->control};
}

/* Every word of payload is the stamp that its place will have in a later lap: the worst that data can be. */
static uint32_t decoy(uint64_t position, size_t word)
{
    const uint32_t stamp = ring_stamp(position + word * 4 + SIZE * (1 + position / CACHE_LINE % 3));

    return word == 1 ? 0 : stamp;
}

static bool pipe_write(pipe_t *pipe, size_t words, bool may_widen)
{
    uint32_t *slot = ring_reserve(&pipe->writer, words * 4);

    if (!slot)
        slot = ring_reserve_within(&pipe->writer, words * 4);
    if (!slot && may_widen)
        slot = ring_reserve_beyond(&pipe->writer, words * 4);
    if (!slot)
        return false;
    for (size_t i = 1; i < words; i++)
        slot[i] = decoy(pipe->writer.tail, i);
    pipe->lengths[pipe->written++] = words;
    ring_commit(&pipe->writer, words * 4);
    ring_claim(&pipe->writer, 0, pipe->written % 2 ? words * 4 : 8 * CACHE_LINE);
    return true;
}

/* Takes one record or one jump. False if there is neither. */
static bool pipe_read(pipe_t *pipe)
{
    const uint32_t *record = ring_peek(&pipe->reader);

    if (record && ring_follow_jump(&pipe->reader))
        return true;
    bool intact = (record != NULL) == (pipe->read < pipe->written);
    for (size_t i = 1; record && intact && i < pipe->lengths[pipe->read]; i++)
        intact = record[i] == decoy(pipe->reader.head, i);
    if (!intact)
        cr_assert_fail("record %zu of %zu", pipe->read, pipe->written);
    if (record)
        ring_consume(&pipe->reader, pipe->lengths[pipe->read++] * 4);
    return record != NULL;
}

static void pipe_drain(pipe_t *pipe)
{
    while (pipe_read(pipe))
        continue;
}

Test(ring, never_takes_old_payload_for_a_record_however_its_window_changes)
{
    SIM_EACH_SEED(seed, 60)
    {
        pipe_t pipe;
        uint64_t state = seed;

        pipe_open(&pipe, seed % 3 ? RING_PAGE : SIZE);
        while (pipe.read < RECORDS) {
            const size_t words = 2 + sim_draw(&state, sim_draw(&state, 2 + seed) ? 15 : ring_record_max(SIZE) / 4 - 1);
            if (seed % 3 && !sim_draw(&state, 100))
                ring_set_window(&pipe.writer, RING_PAGE * (1 + sim_draw(&state, 5)));
            if (pipe.written == RECORDS || sim_draw(&state, 100) >= 30 + seed % 50 ||
                !pipe_write(&pipe, words, sim_draw(&state, 4)))
                pipe_read(&pipe);
        }
    }
}

Test(ring, keeps_to_its_window_while_the_reader_keeps_up)
{
    pipe_t pipe;
    uint64_t state = 1;

    pipe_open(&pipe, RING_PAGE);
    while (pipe.written < RECORDS) {
        if (!pipe_write(&pipe, 2 + sim_draw(&state, (RING_PAGE / 2 - CACHE_LINE) / 4 - 1), false))
            cr_assert_fail("no room in an empty ring");
        pipe_drain(&pipe);
    }
    for (size_t at = RING_PAGE; at < sizeof pipe.data; at++)
        if (pipe.data[at])
            cr_assert_fail("byte %zu was written", at);
}

Test(ring, holds_nearly_its_whole_size_wherever_the_reader_stops)
{
    for (size_t stop = 0; stop < 3 * RING_PAGE / CACHE_LINE; stop++) {
        pipe_t pipe;

        pipe_open(&pipe, RING_PAGE);
        while (pipe.read < stop && pipe_write(&pipe, 2, true))
            pipe_drain(&pipe);
        while (pipe_write(&pipe, 2, true))
            continue;
        cr_assert_geq(pipe.written - stop, SIZE / CACHE_LINE - 4);
        pipe_drain(&pipe);
    }
}
