#include <criterion/criterion.h>

#include "proto/memory/heap.h"
#include "sim/sim.h"

enum {
    BLOCKS = 64
};

Test(heap, hands_out_separate_blocks_and_merges_them_again)
{
    host_t *host = NULL;

    cr_assert_eq(host_open(&host), COMM_OK);
    SIM_EACH_SEED(seed, 10)
    {
        unsigned char *blocks[BLOCKS] = {NULL};
        size_t lengths[BLOCKS] = {0};
        uint64_t state = seed;
        heap_place_t place;
        void *block;
        heap_t heap;

        heap_init(&heap, host);
        for (int round = 0; round < 1000 + BLOCKS; round++) {
            const size_t i = round < 1000 ? sim_draw(&state, BLOCKS) : (size_t)round - 1000;
            if (blocks[i]) {
                cr_assert(!lengths[i] || (blocks[i][0] == i && !memcmp(blocks[i], blocks[i] + 1, lengths[i] - 1)));
                cr_assert(heap_free(&heap, blocks[i]) && !heap_free(&heap, blocks[i]));
                blocks[i] = NULL;
            } else if (round < 1000) {
                lengths[i] = sim_draw(&state, (size_t)1 << sim_draw(&state, 21));
                cr_assert_eq(heap_alloc(&heap, lengths[i], &block), COMM_OK);
                cr_assert((uintptr_t)block % CACHE_LINE == 0 && heap_locate(&heap, block, lengths[i], &place));
                blocks[i] = memset(block, (int)i, lengths[i]);
            }
        }
        const size_t total = heap.total;
        cr_assert_eq(heap_alloc(&heap, 4 * MIB - 4 * KIB, &block), COMM_OK);
        cr_assert_eq(heap.total, total);
        cr_assert_not(heap_locate(&heap, &place, sizeof place, &place));
        cr_assert_eq(heap_alloc(&heap, SIZE_MAX - 8, &block), COMM_ERR_NO_MEMORY);
        heap_destroy(&heap);
    }
    host_close(host);
}
