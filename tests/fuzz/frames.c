/*
 * Frames of every type, from rings and from lanes, and the packets under them. The input picks a stop of the tour and
 * says what befalls the traffic on its way. A peer that lies may spoil results or stall a call, but nothing may crash,
 * leak, or touch memory that is not its own.
 */
#include "failure/tour.h"
#include "fuzz/input.h"

typedef enum {
    EDIT_FRAME,
    EDIT_BODY,
    RESIZE_BODY,
    DROP_FRAME,
    REPEAT_FRAME,
    EDIT_PACKET, /* from here on, harm to packets */
    EDIT_PACKET_DATA,
    DROP_PACKET,
    REPEAT_PACKET,
    TRUNCATE_PACKET,
    HARM_KINDS
} harm_kind_t;

typedef struct {
    uint8_t kind, turn; /* `turn` counts frames, or packets */
    edit_t edit;
} harm_t;

static struct {
    sim_t *sim;
    harm_t harms[16];
    size_t count;
    unsigned frames, packets;
} plan;

static harm_kind_t kind_at(const harm_t *harm, unsigned turn)
{
    return harm->turn == turn ? harm->kind % HARM_KINDS : HARM_KINDS;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
comm_status_t __real_channel_deliver(channel_t *channel, const frame_t *frame, const void *body);
comm_status_t __wrap_channel_deliver(channel_t *channel, const frame_t *original, const void *body);

comm_status_t __wrap_channel_deliver(channel_t *channel, const frame_t *original, const void *body)
{
    const unsigned turn = plan.frames++;
    frame_t frame = *original;
    void *copy = exact_copy(body, frame.length, frame.length);
    comm_status_t status = COMM_OK;
    int times = 1;

    for (const harm_t *harm = plan.harms; harm < plan.harms + plan.count; harm++) {
        const harm_kind_t kind = kind_at(harm, turn);
        const uint32_t length = frame.length;

        if (kind == EDIT_FRAME) {
            edit_apply(harm->edit, &frame, sizeof frame);
            frame.length = length; /* lanes check that the body is there */
        } else if (kind == EDIT_BODY) {
            edit_apply(harm->edit, copy, length);
        } else if (kind == RESIZE_BODY) {
            frame.length = harm->edit.how % 2 ? harm->edit.value : (length + (int8_t)harm->edit.value) % (64 * KIB);
            void *resized = exact_copy(copy, length, frame.length);
            free(copy);
            copy = resized;
        }
        times += (kind == REPEAT_FRAME) - (kind == DROP_FRAME);
    }
    while (times-- > 0 && status == COMM_OK)
        status = __real_channel_deliver(channel, &frame, copy);
    free(copy);
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool tap(void *arg, const sim_packet_t *packet)
{
    const unsigned turn = plan.packets++;
    bool passes = true;

    (void)arg;
    for (const harm_t *harm = plan.harms; harm < plan.harms + plan.count; harm++) {
        const harm_kind_t kind = kind_at(harm, turn);
        sim_packet_t other = *packet;

        if (kind == EDIT_PACKET)
            edit_apply(harm->edit, packet->header, packet->header_length);
        if (kind == EDIT_PACKET_DATA)
            edit_apply(harm->edit, packet->data, packet->length);
        if (kind == TRUNCATE_PACKET) {
            other.header_length = MIN(other.header_length, harm->edit.offset);
            other.length = MIN(other.length, harm->edit.value);
        }
        if (kind == TRUNCATE_PACKET || kind == REPEAT_PACKET)
            sim_inject(plan.sim, &other);
        passes &= kind != DROP_PACKET && kind != TRUNCATE_PACKET;
    }
    return passes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_t input = {data, size};
    const sim_config_t config = tour_config(input_byte(&input) % TOUR_LAYOUTS);
    const tour_stop_t stop = input_byte(&input) % TOUR_STOPS;

    plan.sim = tour_create(&config);
    plan.frames = plan.packets = 0;
    plan.count = MIN(input.size / sizeof(harm_t), COUNT_OF(plan.harms));
    input_read(&input, plan.harms, sizeof plan.harms);
    sim_tap(plan.sim, tap, NULL);
    const tour_result_t result = tour_run(plan.sim, stop, SECOND);
    REQUIRE(plan.count || (!result.hung && !result.wrong));
    return 0;
}
