#include <criterion/criterion.h>

#include "proto/shm/ring.h"
#include "sim/sim.h"

enum {
    SIZE = 4096,
    RECORDS = 3000
};

/* Every word of payload is the stamp that its place will have in the next lap: the worst that data can be. */
static uint32_t decoy(uint64_t position, size_t word)
{
    return ring_stamp(position + word * 4 + SIZE);
}

Test(ring, never_takes_old_payload_for_a_record)
{
    SIM_EACH_SEED(seed, 50)
    {
        _Alignas(128) char data[SIZE + SIZE / 4] = {0};
        ring_control_t control = {0};
        ring_writer_t writer = {.data = data, .mask = SIZE - 1, .control = &control};
        ring_reader_t reader = {.data = data, .mask = SIZE - 1, .control = &control};
        uint64_t state = seed;
        size_t lengths[RECORDS];
        size_t written = 0;
        size_t read = 0;

        while (read < RECORDS) {
            const size_t words = 1 + sim_draw(&state, sim_draw(&state, 2 + seed) ? 16 : ring_record_max(SIZE) / 4);
            uint32_t *slot =
                written < RECORDS && sim_draw(&state, 100) < 30 + seed % 50 ? ring_reserve(&writer, words * 4) : NULL;
            if (slot) {
                for (size_t i = 1; i < words; i++)
                    slot[i] = decoy(writer.tail, i);
                lengths[written++] = words;
                ring_commit(&writer, words * 4);
                continue;
            }
            const uint32_t *record = ring_peek(&reader);
            bool intact = (record != NULL) == (read < written);
            for (size_t i = 1; record && intact && i < lengths[read]; i++)
                intact = record[i] == decoy(reader.head, i);
            if (!intact)
                cr_assert_fail("record %zu of %zu", read, written);
            if (record)
                ring_consume(&reader, lengths[read++] * 4);
        }
    }
}
