/* Region keys, damaged or forged with a fitting check word, and any access through them. */
#include "failure/tour.h"
#include "fuzz/input.h"
#include "proto/rma/region.h"
#include "proto/rma/rma.h"

enum {
    LENGTH = 4096,
    GUARD = 256,
    UNTOUCHED = 0x5a
};

static bool untouched(const uint8_t *bytes, size_t length)
{
    return bytes[0] == UNTOUCHED && memcmp(bytes, bytes + 1, length - 1) == 0;
}

static rma_call_t choose_call(input_t *input, void *buffer, uint64_t *previous)
{
    const uint8_t kind = input_byte(input) % 3;
    rma_call_t call = {.access = {.atomic = RMA_NO_ATOMIC, .needs = kind ? COMM_ACCESS_WRITE : COMM_ACCESS_READ}};
    uint64_t offset;

    input_read(input, &offset, sizeof offset);
    if (kind == 2) {
        call.access.word = offset;
        call.access.atomic = input_byte(input) % RMA_NO_ATOMIC;
        call.access.operand = 1;
        call.access.needs |= COMM_ACCESS_READ;
        call.previous = previous;
    } else {
        call.access.offset = offset;
        call.access.length = (size_t)input_byte(input) * (2 * LENGTH / 256);
        call.buffer = buffer;
    }
    return call;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static _Alignas(8) uint8_t ordinary[LENGTH + 2 * GUARD], local[2 * LENGTH];
    input_t input = {data, size};
    const sim_config_t config = tour_config(input_byte(&input) % TOUR_LAYOUTS);
    const uint8_t choices = input_byte(&input);
    const bool shared = choices & 1, forged = choices & 2;
    sim_t *sim = sim_create(&config);
    void *memory = ordinary, *pointer;
    comm_region_t *region;
    comm_request_t request;
    comm_key_t bytes;
    uint64_t previous;

    if (shared)
        REQUIRE(heap_alloc(&sim_engine(sim, 1)->heap, sizeof ordinary, &memory) == COMM_OK);
    uint8_t *base = (uint8_t *)memset(memory, UNTOUCHED, sizeof ordinary) + GUARD;
    REQUIRE(region_register(&sim_engine(sim, 1)->rma, base, LENGTH, 1 + (choices >> 2) % 3, &region) == COMM_OK);
    const rma_call_t call = choose_call(&input, local, &previous);
    region_key_t key = region->key;
    input_edit(&input, &key, sizeof key);
    if (forged)
        key.check = region_key_check(&key);
    const bool genuine = memcmp(&key, &region->key, sizeof key) == 0;
    memcpy(&bytes, &key, sizeof key);

    engine_t *engine = sim_engine(sim, choices >> 6 & 1);
    request_init(&request, &engine->requests);
    rma_start(&request_engine(&request)->rma, &request, &bytes, &call);
    const comm_status_t status = sim_wait(sim, &request, 10 * SECOND);
    REQUIRE(status != COMM_PENDING);
    REQUIRE(genuine || forged || status == COMM_ERR_ACCESS);
    REQUIRE(status == COMM_OK || untouched(base, LENGTH));
    /* Ranks of one node can write each other's shared memory anyway, so there a forged length is believed. */
    REQUIRE((shared && forged) || (untouched(base - GUARD, GUARD) && untouched(base + LENGTH, GUARD)));
    if (rma_map(&engine->rma, &bytes, COMM_ACCESS_READ, &pointer) == COMM_OK)
        REQUIRE((genuine || forged) && rma_unmap(&engine->rma, pointer));
    sim_destroy(sim);
    return 0;
}
