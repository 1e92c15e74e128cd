#include "proto/region.h"

#include <stdlib.h>

#include "proto/rma_state.h"

/* A long put or get that a peer has ordered. */
typedef struct {
    list_t sibling;
    comm_region_t *region;
    peer_t *peer;
    uint64_t slot;
    rma_order_t order;
    layout_t data;
    outgoing_t outgoing; /* on the peer's queue until a get is offered */
    bulk_t bulk;
} service_t;

void regions_init(rma_t *rma)
{
    list_init(&rma->region_list);
    list_init(&rma->spare_regions);
    pool_init(&rma->services, sizeof(service_t), LIMIT_REQUESTS);
}

static comm_region_t *spare_region(rma_t *rma)
{
    if (list_empty(&rma->spare_regions)) {
        comm_region_t *region = calloc(1, sizeof *region);
        if (!region)
            return NULL;
        region->engine = rma->engine;
        list_init(&region->services);
        list_append(&rma->spare_regions, &region->sibling);
    }
    return CONTAINER_OF(rma->spare_regions.prev, comm_region_t, sibling);
}

/* Lets peers find the buffer, if it is in the heap. False when out of memory. */
static bool choose_record(comm_region_t *region)
{
    heap_t *heap = &region->engine->heap;
    heap_place_t place;
    void *memory;

    region->record = &region->own;
    if (!heap_locate(heap, region->base, region->key.length, &place))
        return true;
    if (!region->shared) {
        if (heap_alloc(heap, sizeof *region->shared, &memory) != COMM_OK)
            return false;
        region->shared = memory;
    }
    region->record = region->shared;
    region->record->place = place;
    return heap_locate(heap, region->record, sizeof *region->record, &region->key.record);
}

comm_status_t region_register(engine_t *engine, void *buffer, size_t length, unsigned access, comm_region_t **region)
{
    rma_t *rma = rma_of(engine);
    comm_region_t *made = rma ? spare_region(rma) : NULL;
    region_key_t key = {.job = engine->self.job,
                        .rank = engine->self.rank,
                        .access = (uint16_t)access,
                        .skew = (uintptr_t)buffer % 8,
                        .length = length};

    while (key.id <= REGION_CLOSED)
        key.id = engine_random(engine);
    if (made) {
        made->base = buffer;
        made->key = key;
    }
    if (!made || !choose_record(made) || !map_put(&rma->regions, key.id, made))
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a region");
    made->key.check = region_key_check(&made->key);
    atomic_store(&made->record->id, key.id);
    list_remove(&made->sibling);
    list_append(&rma->region_list, &made->sibling);
    *region = made;
    return COMM_OK;
}

comm_region_t *region_find(const engine_t *engine, uint64_t id)
{
    return engine->rma ? map_get(&engine->rma->regions, id) : NULL;
}

static void answer(peer_t *peer, uint64_t slot, comm_status_t status, uint64_t old, layout_t data)
{
    peer_post(peer,
              &(frame_t){.type = FRAME_RMA,
                         .kind = RMA_ANSWER,
                         .length = (uint32_t)data.length,
                         .source = status,
                         .id = slot,
                         .value = old},
              data.base);
}

static void refuse(peer_t *peer, uint64_t slot, comm_status_t status)
{
    answer(peer, slot, status, 0, layout_of(NULL, 0));
}

/* The data of a put is in place. */
static void finish_put(peer_t *peer, uint64_t slot, const comm_region_t *region, const rma_order_t *order)
{
    const uint64_t old = order_change(order, region->base);

    answer(peer, slot, COMM_OK, order->needs & COMM_ACCESS_READ ? old : 0, layout_of(NULL, 0));
}

static void service_free(service_t *service)
{
    list_remove(&service->sibling);
    pool_put(&service->region->engine->rma->services, service);
}

static void service_moved(bulk_t *bulk, comm_status_t status)
{
    service_t *service = CONTAINER_OF(bulk, service_t, bulk);

    /* The offer was a get's answer, and its outcome travels with the transfer. */
    if (!order_is_get(&service->order)) {
        if (status == COMM_OK)
            finish_put(service->peer, service->slot, service->region, &service->order);
        else
            refuse(service->peer, service->slot, status);
    }
    service_free(service);
}

static void service_refuse(service_t *service, comm_status_t status)
{
    list_remove(&service->outgoing.link);
    refuse(service->peer, service->slot, status);
    service_free(service);
}

static bool service_emit(outgoing_t *outgoing, peer_t *peer)
{
    service_t *service = CONTAINER_OF(outgoing, service_t, outgoing);
    frame_t frame = {.type = FRAME_RMA, .kind = RMA_ANSWER_OFFER, .id = service->slot};
    const comm_status_t status = bulk_offer(&service->bulk, peer, &frame, NULL, 0, 0);

    if (status == COMM_OK)
        list_remove(&outgoing->link);
    else if (status != COMM_PENDING)
        service_refuse(service, status);
    return status != COMM_PENDING;
}

static void service_drop(outgoing_t *outgoing, peer_t *peer)
{
    (void)peer;
    service_free(CONTAINER_OF(outgoing, service_t, outgoing));
}

/* `offer` is NULL for a get. */
static comm_status_t serve(peer_t *peer, uint64_t slot, comm_region_t *region, const rma_order_t *order,
                           const offer_t *offer)
{
    service_t *service = pool_get(&peer->engine->rma->services);

    if (!service)
        return COMM_ERR_NO_MEMORY;
    /* Without a pin, each transfer registers its own part. */
    if (peer->link && !region->pin)
        region->pin = links_pin(peer->engine->links, region->base, region->key.length);
    *service = (service_t){.region = region,
                           .peer = peer,
                           .slot = slot,
                           .order = *order,
                           .data = layout_of(region->base + order->offset, order->length),
                           .outgoing = {.emit = service_emit, .drop = service_drop},
                           .bulk = {.data = &service->data, .done = service_moved}};
    list_init(&service->outgoing.link);
    list_append(&region->services, &service->sibling);
    if (offer)
        bulk_accept(&service->bulk, peer, offer);
    else
        peer_enqueue(peer, &service->outgoing);
    return COMM_OK;
}

static bool order_parse(const frame_t *frame, const char *body, rma_order_t *order, offer_t *offer)
{
    if (frame->length < sizeof *order || frame->id >= RMA_SLOTS)
        return false;
    const size_t rest = frame->length - sizeof *order;
    memcpy(order, body, sizeof *order);
    if (order_is_get(order))
        return frame->kind == RMA_ORDER && rest == 0 && order->change == CHANGE_NONE;
    if (!(order->needs & COMM_ACCESS_WRITE) || order->change > CHANGE_NONE)
        return false;
    if (frame->kind == RMA_ORDER)
        return rest == order->length;
    return bulk_parse(body + sizeof *order, rest, offer) && offer->length == order->length && order->length;
}

comm_status_t region_on_order(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_region_t *region = region_find(peer->engine, frame->value);
    rma_order_t order;
    offer_t offer = {0};

    if (!order_parse(frame, body, &order, &offer))
        return COMM_ERR_INVALID;
    if (!region || !order_allowed(&order, &region->key)) {
        const comm_status_t status = peer->engine->leave_stage ? COMM_ERR_PEER_CLOSED : COMM_ERR_ACCESS;
        if (offer.id)
            bulk_refuse(peer, offer.id, status);
        refuse(peer, frame->id, status);
        return COMM_OK;
    }
    if (offer.id || (order_is_get(&order) && order.length > peer->eager_max))
        return serve(peer, frame->id, region, &order, offer.id ? &offer : NULL);
    char *bytes = order.length ? region->base + order.offset : NULL;
    if (order_is_get(&order)) {
        answer(peer, frame->id, COMM_OK, 0, layout_of(bytes, order.length));
    } else {
        copy_bytes(bytes, (const char *)body + sizeof order, order.length);
        finish_put(peer, frame->id, region, &order);
    }
    return COMM_OK;
}

static void withdraw(comm_region_t *region, uint64_t mark, comm_status_t status)
{
    atomic_store(&region->record->id, mark);
    map_remove(&region->engine->rma->regions, region->key.id);
    if (region->pin)
        links_unpin(region->pin);
    region->pin = NULL;
    LIST_EACH (node, &region->services) {
        service_t *service = CONTAINER_OF(node, service_t, sibling);
        if (list_empty(&service->outgoing.link)) {
            bulk_abort(&service->bulk, status);
        } else {
            peer_resume(service->peer);
            service_refuse(service, status);
        }
    }
}

void region_withdraw(comm_region_t *region)
{
    withdraw(region, REGION_WITHDRAWN, COMM_ERR_ACCESS);
}

bool region_idle(const comm_region_t *region)
{
    return list_empty(&region->services) &&
           (region->record == &region->own || !arena_visited(&region->engine->arena, region->key.id));
}

void region_free(comm_region_t *region)
{
    list_remove(&region->sibling);
    list_append(&region->engine->rma->spare_regions, &region->sibling);
}

/* Nobody waits for direct visitors here: they touch only the heap, which the program gives up as well. */
void regions_close(rma_t *rma)
{
    LIST_EACH (node, &rma->region_list)
        withdraw(CONTAINER_OF(node, comm_region_t, sibling), REGION_CLOSED, COMM_ERR_PEER_CLOSED);
}

void regions_destroy(rma_t *rma)
{
    LIST_EACH (node, &rma->region_list)
        region_free(CONTAINER_OF(node, comm_region_t, sibling));
    LIST_EACH (node, &rma->spare_regions)
        free(CONTAINER_OF(node, comm_region_t, sibling));
    map_destroy(&rma->regions);
    pool_destroy(&rma->services);
}
