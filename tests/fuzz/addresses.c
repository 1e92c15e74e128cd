/* A peer's address as first contact reads it, the address of a UCX device, and that of a
 * listener. */
#include "failure/tour.h"
#include "fuzz/input.h"
#include "sim/world.h"
#include "transport/listener_address.h"
#include "transport/ucx/device.h"

static void spoil_address(input_t *input)
{
    const sim_config_t config = tour_config(input_byte(input) % TOUR_LAYOUTS);
    sim_t *sim = tour_create(&config);
    rank_t *rank = rank_find(sim, input_byte(input) % TOUR_RANKS);
    const size_t length = (uint8_t)(rank->address_length + input_byte(input)) | (rank->address_length & ~(size_t)0xff);
    void *address = exact_copy(rank->address, rank->address_length, length);

    input_edit(input, address, length);
    free(rank->address);
    rank->address = address;
    rank->address_length = length;
    tour_run(sim, TOUR_MESSAGES, SECOND / 4);
}

/* Its network stack is our own, so that the kernel is asked for no route. */
static void spoil_device_address(input_t *input)
{
    ucx_device_t device = {0};
    ucx_address_t theirs;
    const bool sealed = input_byte(input) % 2;

    input_read(input, &device.address, sizeof device.address);
    char *bytes = exact_copy(input->data, input->size, input->size);
    if (input->size >= sizeof theirs) {
        memcpy(&theirs, bytes, sizeof theirs);
        device.address.stack = theirs.stack;
        const uint64_t check = ucx_checksum(1, bytes + sizeof check, input->size - sizeof check);
        if (sealed)
            memcpy(bytes, &check, sizeof check);
        net_in_subnet(&theirs.net, &device.address.net);
    }
    const bool readable = ucx_address_read(bytes, input->size, &theirs);
    REQUIRE(ucx_reach(&device.base, bytes, input->size) == REACH_NONE || readable);
    free(bytes);
}

/* What can be read is written in a form that reads the same. */
static void spoil_listener_address(input_t *input)
{
    static const char *const sound[] = {"comm://127.0.0.1:4000/0123abcd/00112233445566778899aabbccddeeff",
                                        "comm://[fd00::1:2]:65535/0123ABCD/00112233445566778899aabbccddeeff"};
    const char *model = sound[input_byte(input) % COUNT_OF(sound)];
    const size_t length = (uint8_t)(strlen(model) + input_byte(input));
    char *bytes = exact_copy(model, strlen(model), length);
    char first[LISTENER_ADDRESS_MAX], second[LISTENER_ADDRESS_MAX];
    listener_address_t address;

    input_edit(input, bytes, length);
    if (listener_address_parse((text_t){bytes, length}, &address)) {
        listener_address_format(&address, first);
        REQUIRE(listener_address_parse(text_of(first), &address));
        listener_address_format(&address, second);
        REQUIRE(strcmp(first, second) == 0);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const parts[])(input_t *) = {spoil_address, spoil_device_address, spoil_listener_address};
    input_t input = {data, size};

    parts[input_byte(&input) % COUNT_OF(parts)](&input);
    return 0;
}
