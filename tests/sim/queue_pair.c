/*
 * Simulated queue pairs, as awkward as transport/queue_pair.h allows: work takes effect in any order, what a cut rail
 * held arrives after the restore even if its sender has given up, and a card soon gives a closed key to another region.
 */
#include "transport/queue_pair.h"

#include <stdlib.h>

#include "sim/network.h"

#define RETRY_PERIOD (5 * MILLISECOND)
#define RETRY_LIMIT (8 * SECOND)

enum {
    DEPTH = 16,
    KEY_VARIANTS = 4
};

struct queue_pair {
    sim_device_t *device;
    uint64_t number, peer_number;
    sim_device_t *peer_device;
    size_t outstanding;
};

struct qp_region {
    uint64_t slot, key;
    char *buffer;
    size_t length;
    bool atomics;
};

struct qp_pin {
    const device_t *device;
    const char *buffer;
    size_t length;
};

typedef struct {
    list_t link;
    device_op_t op;
    queue_pair_t *pair;   /* NULL once that is destroyed */
    operation_t *report;  /* while its `done` is due */
    qp_work_t *work, was; /* the caller's, and a copy */
    sim_device_t *from, *to;
    uint64_t peer_number, resets;
    nanos_t deadline;
    bool served;
    comm_status_t status;
    char data[];
} request_t;

static sim_device_t *device_of(device_t *device)
{
    return CONTAINER_OF(device, sim_device_t, base);
}

static uint64_t region_index(const sim_device_t *device, uint64_t slot)
{
    return hash_mix((uintptr_t)device, slot);
}

static void request_free(request_t *request)
{
    list_remove(&request->link);
    free(request);
}

static void on_report(device_op_t *op, comm_status_t status)
{
    request_t *request = CONTAINER_OF(op, request_t, op);
    qp_work_t *work = request->work;

    request->pair->outstanding--;
    request_free(request);
    work->done(work, status);
}

static void finish(request_t *request, comm_status_t status)
{
    if (!request->pair) {
        request_free(request);
        return;
    }
    if (status == COMM_OK && request->was.opcode == QP_READ)
        memcpy(request->was.buffer, request->data, request->was.length);
    request->work->previous = request->was.previous;
    request->op.done = on_report;
    request->report = sim_alloc(sizeof *request->report);
    *request->report = (operation_t){.op = &request->op, .status = status};
    list_append(&request->from->finished, &request->report->link);
    rank_wake(request->from->rank);
}

static comm_status_t serve(sim_t *sim, request_t *request)
{
    qp_work_t *work = &request->was;
    const qp_region_t *region = map_get(&sim->cards.regions, region_index(request->to, work->key / KEY_VARIANTS));
    const uint64_t offset = region ? work->address - (uintptr_t)region->buffer : 0;

    if (!region || region->key != work->key || offset > region->length || work->length > region->length - offset) {
        sim->cards.counts.refused++;
        return COMM_ERR_IO;
    }
    char *place = region->buffer + offset;
    if (work->opcode == QP_WRITE || work->opcode == QP_READ) {
        memcpy(work->opcode == QP_WRITE ? place : request->data, work->opcode == QP_WRITE ? request->data : place,
               work->length);
        sim->cards.counts.copies++;
        return COMM_OK;
    }
    SIM_REQUIRE(region->atomics && work->address % 8 == 0, "an atomic went to a card that is not its region's");
    memcpy(&work->previous, place, sizeof work->previous);
    const uint64_t value = work->opcode == QP_ADD             ? work->previous + work->operand
                           : work->previous == work->expected ? work->operand
                                                              : work->previous;
    memcpy(place, &value, sizeof value);
    sim->cards.counts.atomics++;
    return COMM_OK;
}

static void arrive(sim_t *sim, void *arg);

/* Starts it on its way there, or back. */
static void travel(sim_t *sim, request_t *request)
{
    const sim_device_t *sender = request->served ? request->to : request->from;
    const sim_rail_t *rail = &sim->config.rail[sender->rail];
    const size_t bytes = request->served == (request->was.opcode == QP_READ) ? request->was.length : 0;
    port_t *port = &sender->rank->node->ports[sender->rail];

    port->paid_until = MAX(port->paid_until, sim->now) + (rail->rate ? bytes * SECOND / rail->rate : 0);
    sim->rail_bytes[sender->rail] += bytes;
    sim_schedule(sim, port->paid_until + rail->delay + sim_below(sim, rail->jitter + 1), arrive, request);
}

static void arrive(sim_t *sim, void *arg)
{
    request_t *request = arg;
    const int rail = request->from->rail;
    const bool wired = request->from != request->to;
    const bool silent = wired && (sim->cut[rail] || request->from->rank->node->apart != request->to->rank->node->apart);

    if (sim->now >= request->deadline || (wired && request->resets != sim->cards.resets[rail])) {
        finish(request, COMM_ERR_IO);
    } else if (silent || (!request->served &&
                          (rank_dead(request->to->rank) || !map_get(&sim->cards.pairs, request->peer_number)))) {
        sim_schedule(sim, silent ? sim->now + RETRY_PERIOD : request->deadline, arrive, request);
    } else if (request->served) {
        finish(request, request->status);
    } else {
        request->status = serve(sim, request);
        request->served = true;
        travel(sim, request);
    }
}

static comm_status_t post(queue_pair_t *pair, qp_work_t *work)
{
    sim_t *sim = pair->device->rank->sim;
    const qp_pin_t *pin = work->pin;

    SIM_REQUIRE(pair->peer_device, "work was posted to a queue pair that is not connected");
    SIM_REQUIRE(pin ? pin->device == &pair->device->base && (char *)work->buffer >= pin->buffer &&
                          (char *)work->buffer + work->length <= pin->buffer + pin->length
                    : work->length <= QP_COPY_MAX,
                "a write or read lies outside its pin, or is too long to copy");
    if (pair->outstanding >= DEPTH)
        return COMM_ERR_LIMIT;

    request_t *request = sim_alloc(sizeof *request + work->length);
    *request = (request_t){.pair = pair,
                           .work = work,
                           .was = *work,
                           .from = pair->device,
                           .to = pair->peer_device,
                           .peer_number = pair->peer_number,
                           .resets = sim->cards.resets[pair->device->rail],
                           .deadline = sim->now + RETRY_LIMIT};
    if (work->opcode == QP_WRITE)
        memcpy(request->data, work->buffer, work->length);
    pair->outstanding++;
    list_append(&sim->cards.requests, &request->link);
    travel(sim, request);
    return COMM_PENDING;
}

static queue_pair_t *create(device_t *base, qp_address_t *address)
{
    sim_t *sim = device_of(base)->rank->sim;
    queue_pair_t *pair = sim_alloc(sizeof *pair);

    *pair = (queue_pair_t){.device = device_of(base), .number = ++sim->serial};
    SIM_REQUIRE(map_put(&sim->cards.pairs, pair->number, pair), "out of memory");
    *address = (qp_address_t){{0}};
    memcpy(address, &pair->number, sizeof pair->number);
    return pair;
}

static bool connect_pair(queue_pair_t *pair, const qp_address_t *address)
{
    memcpy(&pair->peer_number, address, sizeof pair->peer_number);

    const queue_pair_t *peer = map_get(&pair->device->rank->sim->cards.pairs, pair->peer_number);
    pair->peer_device = peer && peer->device->rail == pair->device->rail ? peer->device : NULL;
    return pair->peer_device != NULL;
}

static void destroy(queue_pair_t *pair)
{
    sim_t *sim = pair->device->rank->sim;

    LIST_EACH (node, &sim->cards.requests) {
        request_t *request = CONTAINER_OF(node, request_t, link);

        if (request->pair != pair)
            continue;
        request->pair = NULL;
        if (request->report) {
            list_remove(&request->report->link);
            free(request->report);
            request_free(request);
        }
    }
    map_remove(&sim->cards.pairs, pair->number);
    free(pair);
}

static qp_region_t *open_region(device_t *base, void *buffer, size_t length, bool atomics, uint64_t *key)
{
    sim_t *sim = device_of(base)->rank->sim;
    qp_region_t *region = sim_alloc(sizeof *region);
    uint64_t slot = 0;

    while (map_get(&sim->cards.regions, region_index(device_of(base), slot)))
        slot++;
    *key = slot * KEY_VARIANTS + sim_below(sim, KEY_VARIANTS);
    *region = (qp_region_t){.slot = slot, .key = *key, .buffer = buffer, .length = length, .atomics = atomics};
    SIM_REQUIRE(map_put(&sim->cards.regions, region_index(device_of(base), slot), region), "out of memory");
    return region;
}

static void close_region(device_t *base, qp_region_t *region)
{
    map_remove(&device_of(base)->rank->sim->cards.regions, region_index(device_of(base), region->slot));
    free(region);
}

static qp_pin_t *pin(device_t *base, void *buffer, size_t length)
{
    sim_t *sim = device_of(base)->rank->sim;

    if (sim_below(sim, 4) == 0)
        return NULL;
    sim->cards.pins++;
    return memcpy(sim_alloc(sizeof(qp_pin_t)), &(qp_pin_t){base, buffer, length}, sizeof(qp_pin_t));
}

static void unpin(device_t *base, qp_pin_t *pinned)
{
    SIM_REQUIRE(pinned->device == base, "a buffer was unpinned from another device");
    device_of(base)->rank->sim->cards.pins--;
    free(pinned);
}

const qp_ops_t *cards_ops(sim_t *sim)
{
    static const qp_ops_t ops = {create, connect_pair, destroy, post, open_region, close_region, pin, unpin};

    if (!sim->cards.requests.next)
        list_init(&sim->cards.requests);
    return &ops;
}

void cards_destroy(sim_t *sim)
{
    SIM_REQUIRE(!map_count(&sim->cards.pairs) && !map_count(&sim->cards.regions) && !sim->cards.pins,
                "a queue pair, a region or a pin was left behind");
    if (sim->cards.requests.next)
        LIST_EACH (node, &sim->cards.requests)
            free(CONTAINER_OF(node, request_t, link));
    map_destroy(&sim->cards.pairs);
    map_destroy(&sim->cards.regions);
}

sim_qp_counts_t sim_qp_counts(const sim_t *sim)
{
    sim_qp_counts_t counts = sim->cards.counts;

    counts.pairs = map_count(&sim->cards.pairs);
    counts.regions = map_count(&sim->cards.regions);
    return counts;
}
