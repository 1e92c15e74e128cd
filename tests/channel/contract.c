/* The contract of channel/channel.h, on every kind. The test owns the two channels, in place of the peer layer. */
#include <criterion/criterion.h>

#include "sim/sim.h"

#define LENGTH (3 * MIB + 17)
#define TICK (20 * MILLISECOND)

typedef enum {
    KIND_SHM,
    KIND_TCP,
    KIND_READ,
    KIND_WRITE,
    KINDS
} kind_t;

#define EACH_KIND(kind) for (kind_t kind = 0; kind < KINDS; kind++)

typedef struct {
    engine_t *engine;
    iface_t *iface;
    channel_t *channel;
    alarm_t tick;
    int connected, writable, failed, gone, done;
    comm_status_t outcome;
    uint64_t frames;   /* the number that have come, and the `value` that the next must have */
    unsigned refusals; /* so many deliveries find no memory */
    char bytes[LENGTH];
    layout_t data;
    transfer_t transfer;
    channel_access_t access;
} end_t;

static sim_t *sim;
static end_t ends[2];

static void connect_end(end_t *end)
{
    const end_t *other = &ends[end == ends];
    char bytes[ADDRESS_MAX];
    const size_t length = peers_pack_address(&other->engine->peers, bytes) - sizeof(address_t);
    address_t address;

    memcpy(&address, bytes, sizeof address);
    cr_assert(end->iface->ops->reaches(end->iface, other->engine->env.self, &address, length));
    end->channel = end->iface->ops->open(end->iface, other->engine->env.self);
    end->channel->owner = end;
    cr_assert_eq(end->channel->ops->connect(end->channel, &address, bytes + sizeof address, length), COMM_OK);
}

static comm_status_t on_incoming(iface_t *iface, proc_t from, channel_t **channel)
{
    end_t *end = &ends[iface->env->self.rank];

    cr_assert(proc_equal(from, ends[end == ends].engine->env.self));
    if (!end->channel)
        connect_end(end);
    *channel = end->channel;
    return COMM_OK;
}

static void on_connected(channel_t *channel)
{
    ((end_t *)channel->owner)->connected++;
}

static comm_status_t on_frame(channel_t *channel, const frame_t *frame, const void *body)
{
    end_t *end = channel->owner;

    if (frame->type == FRAME_DATA) {
        memcpy(end->bytes + frame->value, (const char *)body + frame->pad, frame->length - frame->pad);
        return COMM_OK;
    }
    if (end->refusals && end->refusals--)
        return COMM_ERR_NO_MEMORY;
    if (frame->value != end->frames++ || memcmp(body, ends[0].bytes, frame->length) != 0)
        cr_assert_fail("frame %lu came as number %lu, or changed", frame->value, end->frames - 1);
    return COMM_OK;
}

static void on_writable(channel_t *channel)
{
    ((end_t *)channel->owner)->writable++;
}

static void on_failed(channel_t *channel, comm_status_t status, const char *reason)
{
    end_t *end = channel->owner;

    cr_assert_lt(status, 0);
    end->failed++;
    end->gone += !reason;
}

static void tick(alarm_t *alarm)
{
    end_t *end = CONTAINER_OF(alarm, end_t, tick);
    channel_t *channel = end->channel;

    alarm_set(&end->engine->loop, alarm, sim_now(sim) + TICK);
    end->iface->ops->tick(end->iface);
    if (!channel)
        return;
    channel->silence = channel->ops->heard(channel) ? 0 : channel->silence + TICK;
    if (channel->ops->tick)
        channel->ops->tick(channel, TICK);
}

/* Only end 0 connects; end 1 does when it is asked. */
static void open_ends(kind_t kind)
{
    static const channel_events_t events = {on_incoming, on_connected, on_frame, on_writable, on_failed, NULL};
    sim_config_t config = sim_config(kind + 1, 2, kind == KIND_SHM ? 2 : 1);

    config.rails = 2;
    config.rail[0].rdma = config.rail[1].rdma = kind >= KIND_READ;
    config.rail[0].queue_pairs = config.rail[1].queue_pairs = kind == KIND_WRITE;
    config.settings.rndv_mode = kind == KIND_WRITE ? RNDV_PUT : RNDV_GET;
    sim = sim_create(&config);
    memset(ends, 0, sizeof ends);
    for (end_t *end = ends; end < ends + 2; end++) {
        end->engine = sim_engine(sim, (int)(end - ends));
        end->engine->shm.take_short = NULL;
        end->iface = kind == KIND_SHM ? &end->engine->shm.base : end->engine->network;
        end->iface->events = &events;
        end->data = layout_of(end->bytes, LENGTH);
        alarm_clear(&end->engine->peers.liveness.tick);
        alarm_init(&end->tick, tick);
        alarm_set(&end->engine->loop, &end->tick, sim_now(sim) + TICK);
    }
    for (size_t i = 0; i < LENGTH; i++)
        ends[0].bytes[i] = (char)(1 + i % 251);
    connect_end(&ends[0]);
}

static void run(nanos_t span)
{
    for (int rank = 0; rank < 2; rank++)
        if (sim_alive(sim, rank))
            sim_engine(sim, rank);
    sim_run_for(sim, span);
}

static void close_end(end_t *end)
{
    if (end->channel)
        end->channel->ops->close(end->channel);
    end->channel = NULL;
}

static void close_ends(void)
{
    close_end(&ends[0]);
    close_end(&ends[1]);
    sim_destroy(sim);
}

static bool send_frame(uint64_t number, size_t length)
{
    channel_t *channel = ends[0].channel;
    void *body = channel->ops->reserve(channel, length);

    if (!body)
        return false;
    channel_fill(channel, &ends[0].data, 0, body, length);
    channel->ops->commit(channel, &(frame_t){.type = FRAME_COLL, .length = length, .value = number});
    return true;
}

Test(contract, frames_come_once_and_in_order_and_a_refused_reserve_is_followed_by_writable)
{
    EACH_KIND (kind) {
        open_ends(kind);
        const size_t most = ends[0].channel->body_max;
        int refusals = 0;

        cr_assert_geq(most, FRAME_BODY_MIN);
        ends[1].refusals = 3;
        for (uint64_t number = 0; number < 500; number++) {
            const size_t length = number % 50 ? sim_below(sim, most) >> number % 8 : most;

            while (!send_frame(number, length)) {
                const int before = ends[0].writable;
                refusals++;
                run(10 * TICK);
                cr_assert_gt(ends[0].writable, before, "kind %d", kind);
            }
        }
        run(SECOND);
        cr_assert(refusals && ends[1].frames == 500 && ends[0].connected == 1 && ends[1].connected == 1);
        cr_assert(!ends[0].failed && !ends[1].failed);
        close_ends();
    }
}

Test(contract, what_is_flushed_outlives_its_sender_whose_end_is_reported)
{
    EACH_KIND (kind) {
        open_ends(kind);
        run(TICK);
        cr_assert(send_frame(0, 100) && send_frame(1, 0));
        while (!ends[0].channel->ops->flushed(ends[0].channel))
            run(10 * MICROSECOND);
        sim_kill(sim, 0);
        run(SECOND);
        cr_assert(ends[1].frames == 2 && ends[1].gone, "kind %d", kind);
        close_ends();
    }
}

Test(contract, a_running_peer_is_heard_and_a_stopped_one_is_only_silent)
{
    EACH_KIND (kind) {
        open_ends(kind);
        run(10 * SECOND);
        cr_assert_lt(ends[0].channel->silence, 2 * SECOND);
        sim_pause(sim, 1);
        run(5 * SECOND);
        cr_assert(ends[0].channel->silence > 4 * SECOND && !ends[0].failed, "kind %d", kind);
        sim_resume(sim, 1);
        run(5 * SECOND);
        cr_assert_lt(ends[0].channel->silence, 2 * SECOND);
        close_end(&ends[1]);
        run(5 * SECOND);
        cr_assert(ends[0].failed || ends[0].channel->silence > 4 * SECOND, "kind %d: a close went unnoticed", kind);
        close_ends();
    }
}

static void on_done(transfer_t *transfer, comm_status_t status)
{
    end_t *end = CONTAINER_OF(transfer, end_t, transfer);

    end->done++;
    end->outcome = status;
}

static void on_revoked(void *arg)
{
    *(exposure_t **)arg = NULL;
}

/* From end 0 to end 1, in the way that the channel chooses. Returns the end that moves the bytes. */
static end_t *start_transfer(kind_t kind, size_t start, exposure_t **exposure)
{
    open_ends(kind);
    run(10 * TICK);
    const channel_ops_t *ops = ends[0].channel->ops;
    const transfer_way_t way = ops->choose ? ops->choose(ends[0].channel, LENGTH) : TRANSFER_FRAMES;
    end_t *active = &ends[way == TRANSFER_READ], *passive = &ends[way != TRANSFER_READ];
    char key[EXPOSURE_KEY_MAX];
    size_t key_length = 0;

    cr_assert_eq(way, kind == KIND_READ ? TRANSFER_READ : kind == KIND_WRITE ? TRANSFER_WRITE : TRANSFER_FRAMES);
    *exposure = NULL;
    if (way != TRANSFER_FRAMES) {
        cr_assert((key_length = ops->expose(passive->channel, passive->bytes, LENGTH, key, exposure)));
        (*exposure)->written = way == TRANSFER_WRITE;
    }
    active->transfer = (transfer_t){.way = way, .data = &active->data, .start = start, .end = LENGTH, .done = on_done};
    cr_assert_eq(ops->start(active->channel, &active->transfer, key, key_length), COMM_OK);
    return active;
}

static void revoke_exposure(exposure_t **exposure)
{
    if (!*exposure)
        return;
    (*exposure)->revoked = on_revoked;
    (*exposure)->arg = exposure;
    if ((*exposure)->iface->ops->revoke(*exposure))
        *exposure = NULL;
    run(SECOND);
    cr_assert_null(*exposure);
}

Test(contract, a_transfer_moves_just_its_bytes)
{
    EACH_KIND (kind) {
        exposure_t *exposure;
        const end_t *active = start_transfer(kind, LAYOUT_GRAIN, &exposure);
        comm_lane_info_t lanes[LIMIT_LANES];
        uint64_t bytes = 0;

        run(SECOND);
        cr_assert(active->done == 1 && active->outcome == COMM_OK, "kind %d", kind);
        cr_assert(ends[1].bytes[LAYOUT_GRAIN - 1] == 0 &&
                  memcmp(ends[0].bytes + LAYOUT_GRAIN, ends[1].bytes + LAYOUT_GRAIN, LENGTH - LAYOUT_GRAIN) == 0);
        for (size_t i = ends[0].channel->ops->lanes(ends[0].channel, LIMIT_LANES, lanes); i-- > 0;)
            bytes += lanes[i].bytes_sent;
        cr_assert_geq(bytes, LENGTH - LAYOUT_GRAIN);
        revoke_exposure(&exposure);
        close_ends();
    }
}

static bool is_done(void *end)
{
    return ((end_t *)end)->done;
}

Test(contract, after_stop_or_close_nothing_touches_the_buffer)
{
    for (int variant = 0; variant < 2 * KINDS; variant++) {
        exposure_t *exposure;
        end_t *active = start_transfer(variant / 2, 0, &exposure);

        run(20 * MICROSECOND);
        cr_assert_not(active->done);
        if (variant % 2)
            close_end(active);
        else
            active->iface->ops->stop(&active->transfer);
        run(0);
        cr_assert(sim_run_until(sim, is_done, active, SECOND) && active->outcome < 0, "variant %d", variant);
        /* No byte of the data is 255, so a late read of the source or a late write to the sink would show. */
        memset(active->bytes, 255, LENGTH);
        run(SECOND);
        if (active == &ends[0])
            cr_assert_null(memchr(ends[1].bytes, 255, LENGTH));
        else
            cr_assert(memcmp(active->bytes, active->bytes + 1, LENGTH - 1) == 0);
        cr_assert_eq(active->done, 1);
        revoke_exposure(&exposure);
        close_ends();
    }
}

static void on_access_done(channel_access_t *access, comm_status_t status)
{
    end_t *end = CONTAINER_OF(access, end_t, access);

    end->done++;
    end->outcome = status;
}

enum {
    REGION = 77
};

/* By end 0, on REGION. */
static void start_access(channel_access_t access)
{
    channel_t *channel = ends[0].channel;

    ends[0].done = 0;
    ends[0].access = access;
    ends[0].access.region = REGION;
    ends[0].access.done = on_access_done;
    if (!channel->ops->access || !channel->ops->access(channel, &ends[0].access))
        on_access_done(&ends[0].access, COMM_ERR_UNSUPPORTED);
}

static comm_status_t run_access(channel_access_t access)
{
    start_access(access);
    run(10 * TICK);
    cr_assert_eq(ends[0].done, 1);
    return ends[0].outcome;
}

static exposed_region_t *expose_region(void)
{
    iface_t *iface = ends[1].iface;

    return iface->ops->expose_region ? iface->ops->expose_region(iface, REGION, ends[1].bytes, LENGTH, true) : NULL;
}

Test(contract, an_access_is_declined_or_needs_no_target_until_the_region_is_revoked)
{
    const size_t word = 8 - (uintptr_t)ends[1].bytes % 8, rest = word + 8;
    const channel_access_t put = {.kind = ACCESS_PUT, .offset = rest, .buffer = ends[0].bytes, .length = LENGTH - rest};
    const channel_access_t add = {.kind = ACCESS_ATOMIC, .offset = word, .atomic = COMM_ATOMIC_ADD, .operand = 5};
    char got[16];

    EACH_KIND (kind) {
        open_ends(kind);
        exposed_region_t *region = expose_region();

        cr_assert_eq(region != NULL, kind == KIND_WRITE);
        cr_assert_eq(run_access(add), region ? COMM_OK : COMM_ERR_UNSUPPORTED);
        if (region) {
            cr_assert(run_access(add) == COMM_OK && ends[0].access.previous == 5);
            sim_pause(sim, 1);
            cr_assert(run_access(put) == COMM_OK && memcmp(ends[0].bytes, ends[1].bytes + rest, put.length) == 0);
            cr_assert_eq(run_access((channel_access_t){
                             .kind = ACCESS_COMPARE_SWAP, .offset = word, .expected = 10, .operand = 3}),
                         COMM_OK);
            cr_assert_eq(
                run_access((channel_access_t){.kind = ACCESS_GET, .offset = word, .buffer = got, .length = sizeof got}),
                COMM_OK);
            cr_assert(got[0] == 3 && memcmp(got + 8, ends[0].bytes, 8) == 0 && ends[0].channel->silence <= 10 * TICK);
            sim_resume(sim, 1);
            ends[1].iface->ops->revoke_region(region);
            memset(ends[1].bytes, 0, LENGTH);
        }
        cr_assert_eq(run_access(put), COMM_ERR_UNSUPPORTED);
        cr_assert(!ends[1].bytes[0] && memcmp(ends[1].bytes, ends[1].bytes + 1, LENGTH - 1) == 0);
        close_ends();
    }
}

Test(contract, a_cancel_or_a_close_ends_an_access_at_once)
{
    for (int variant = 0; variant < 8; variant++) {
        open_ends(KIND_WRITE);
        exposed_region_t *region = expose_region();

        start_access((channel_access_t){.kind = ACCESS_GET, .buffer = ends[0].bytes, .length = LENGTH});
        run((nanos_t)variant / 2 * 150 * MICROSECOND);
        cr_assert_not(ends[0].done);
        if (variant % 2)
            close_end(&ends[0]);
        else
            ends[0].iface->ops->cancel_accesses(ends[0].iface);
        cr_assert(ends[0].done == 1 && ends[0].outcome == (variant % 2 ? COMM_ERR_PEER_FAILED : COMM_ERR_CANCELED));
        memset(ends[0].bytes, 255, LENGTH);
        run(SECOND);
        cr_assert(ends[0].done == 1 && !memchr(ends[0].bytes, 0, LENGTH));
        ends[1].iface->ops->revoke_region(region);
        close_ends();
    }
}
