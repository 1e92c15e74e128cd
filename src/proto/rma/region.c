#include "proto/rma/region.h"

#include <stdlib.h>

#include "proto/rma/hardware.h"
#include "proto/rma/latch.h"
#include "proto/rma/lock.h"

/* A long put or get that a peer has asked for. */
typedef struct {
    list_t sibling;
    comm_region_t *region;
    peer_t *peer;
    uint64_t slot;
    rma_request_t access;
    layout_t data;
    outgoing_t outgoing; /* on the peer's queue until the RTS of a get has left */
    rndv_t rndv;
} service_t;

/* A peer's atomic, while our own card does it. */
typedef struct {
    list_t sibling;
    comm_region_t *region;
    peer_t *peer; /* NULL once that is lost */
    uint64_t slot;
    bool fetches;
    channel_access_t access;
} card_atomic_t;

void regions_init(rma_t *rma)
{
    list_init(&rma->region_list);
    list_init(&rma->spare_regions);
    list_init(&rma->atomic_list);
    pool_init(&rma->services, sizeof(service_t), LIMIT_REQUESTS);
    pool_init(&rma->atomics, sizeof(card_atomic_t), LIMIT_REQUESTS);
}

static comm_region_t *spare_region(rma_t *rma)
{
    if (list_empty(&rma->spare_regions)) {
        comm_region_t *region = calloc(1, sizeof *region);
        if (!region)
            return NULL;
        region->rma = rma;
        list_init(&region->services);
        list_append(&rma->spare_regions, &region->sibling);
    }
    return CONTAINER_OF(rma->spare_regions.prev, comm_region_t, sibling);
}

/* Lets peers find the buffer, if it is in the heap. False when out of memory. */
static bool choose_record(comm_region_t *region)
{
    heap_t *heap = region->rma->heap;
    heap_place_t place;
    void *memory;

    region->record = &region->own;
    if (!heap_locate(heap, region->base, region->key.length, &place))
        return true;
    if (!region->shared) {
        if (heap_alloc(heap, sizeof *region->shared, &memory) != COMM_OK)
            return false;
        region->shared = memset(memory, 0, sizeof *region->shared);
    }
    region->record = region->shared;
    region->record->place = place;
    return heap_locate(heap, region->record, sizeof *region->record, &region->key.record);
}

/* If this fails, peers send requests instead. */
static bool expose_on(comm_region_t *region, iface_t *iface, bool atomics)
{
    exposed_region_t **exposed = &region->exposed[iface->index];

    if (!*exposed && iface->ops->expose_region)
        *exposed =
            iface->ops->expose_region(iface, hardware_name(&region->key), region->base, region->key.length, atomics);
    return *exposed != NULL;
}

/* Seals the key, which keeps COMM_ACCESS_NIC_ATOMICS only if some card will do them. */
static void expose(comm_region_t *region)
{
    const peers_t *peers = region->rma->peers;
    region_key_t *key = &region->key;
    size_t i = 0;

    key->check = region_key_check(key);
    if (key->access & COMM_ACCESS_NIC_ATOMICS) {
        while (i < peers->iface_count && !expose_on(region, peers->ifaces[i], true))
            i++;
        region->atomic_iface = i;
        if (i == peers->iface_count)
            key->access &= (uint16_t)~COMM_ACCESS_NIC_ATOMICS;
        key->check = region_key_check(key);
    }
    for (i = 0; i < peers->iface_count; i++)
        expose_on(region, peers->ifaces[i], false);
}

static void withdraw(comm_region_t *region)
{
    for (size_t i = 0; i < IFACES_MAX; i++) {
        if (region->exposed[i])
            region->rma->peers->ifaces[i]->ops->revoke_region(region->exposed[i]);
        region->exposed[i] = NULL;
    }
}

comm_status_t region_register(rma_t *rma, void *buffer, size_t length, unsigned access, comm_region_t **region)
{
    comm_region_t *made = spare_region(rma);
    region_key_t key = {.job = rma->env->self.job,
                        .rank = rma->env->self.rank,
                        .access = (uint16_t)access,
                        .skew = (uintptr_t)buffer % 8,
                        .length = length};

    while (key.id <= REGION_CLOSED)
        key.id = loop_random(rma->env->loop);
    if (made) {
        made->base = buffer;
        made->key = key;
    }
    if (!made || !choose_record(made) || !map_put(&rma->regions, key.id, made))
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a region");
    expose(made);
    lock_open(made);
    atomic_store(&made->record->id, key.id);
    list_remove(&made->sibling);
    list_append(&rma->region_list, &made->sibling);
    *region = made;
    return COMM_OK;
}

comm_region_t *region_find(const rma_t *rma, uint64_t id)
{
    return map_get(&rma->regions, id);
}

static void reply(peer_t *peer, uint64_t slot, comm_status_t status, uint64_t old, layout_t data)
{
    peer_post(peer,
              &(frame_t){.type = FRAME_RMA,
                         .kind = RMA_REPLY,
                         .length = (uint32_t)data.length,
                         .source = status,
                         .id = slot,
                         .value = old},
              data.base);
}

static void refuse(peer_t *peer, uint64_t slot, comm_status_t status)
{
    reply(peer, slot, status, 0, layout_of(NULL, 0));
}

static void card_atomic_done(channel_access_t *access, comm_status_t status)
{
    card_atomic_t *atomic = CONTAINER_OF(access, card_atomic_t, access);

    if (atomic->peer && status == COMM_OK)
        reply(atomic->peer, atomic->slot, COMM_OK, atomic->fetches ? access->previous : 0, layout_of(NULL, 0));
    else if (atomic->peer)
        refuse(atomic->peer, atomic->slot, status == COMM_ERR_CANCELED ? COMM_ERR_PEER_CLOSED : COMM_ERR_IO);
    atomic->region->atomics--;
    list_remove(&atomic->sibling);
    pool_put(&atomic->region->rma->atomics, atomic);
}

static void start_card_atomic(peer_t *peer, uint64_t slot, comm_region_t *region, const rma_request_t *access)
{
    rma_t *rma = region->rma;
    exposed_region_t *exposed = region->exposed[region->atomic_iface];
    card_atomic_t *atomic = exposed ? pool_get(&rma->atomics) : NULL;

    if (!atomic) {
        refuse(peer, slot, exposed ? COMM_ERR_NO_MEMORY : COMM_ERR_PEER_CLOSED);
        return;
    }
    *atomic = (card_atomic_t){.region = region,
                              .peer = peer,
                              .slot = slot,
                              .fetches = access->needs & COMM_ACCESS_READ,
                              .access.done = card_atomic_done};
    hardware_set_atomic(&atomic->access, access, &region->key);
    list_append(&rma->atomic_list, &atomic->sibling);
    region->atomics++;
    rma->peers->ifaces[region->atomic_iface]->ops->own_atomic(exposed, &atomic->access);
}

void regions_lose_peer(rma_t *rma, const peer_t *peer)
{
    LIST_EACH (node, &rma->atomic_list)
        if (CONTAINER_OF(node, card_atomic_t, sibling)->peer == peer)
            CONTAINER_OF(node, card_atomic_t, sibling)->peer = NULL;
}

/* The data of a put is in place. */
static void finish_put(peer_t *peer, uint64_t slot, comm_region_t *region, const rma_request_t *access)
{
    if (UNLIKELY(rma_needs_card(access, &region->key))) {
        start_card_atomic(peer, slot, region, access);
        return;
    }
    const uint64_t old = rma_apply_atomic(access, region->base);

    reply(peer, slot, COMM_OK, access->needs & COMM_ACCESS_READ ? old : 0, layout_of(NULL, 0));
}

static void service_free(service_t *service)
{
    list_remove(&service->sibling);
    pool_put(&service->region->rma->services, service);
}

static void service_moved(rndv_t *rndv, comm_status_t status)
{
    service_t *service = CONTAINER_OF(rndv, service_t, rndv);

    /* The RTS was a get's reply, and its outcome travels with the transfer. */
    if (!rma_is_get(&service->access)) {
        if (status == COMM_OK)
            finish_put(service->peer, service->slot, service->region, &service->access);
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
    frame_t frame = {.type = FRAME_RMA, .kind = RMA_REPLY_RTS, .id = service->slot};
    const comm_status_t status = rndv_offer(&service->rndv, peer, &frame, NULL, 0, 0);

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

/* `rts` is NULL for a get. */
static comm_status_t serve(peer_t *peer, uint64_t slot, comm_region_t *region, const rma_request_t *access,
                           const rts_t *rts)
{
    service_t *service = pool_get(&region->rma->services);

    if (!service)
        return COMM_ERR_NO_MEMORY;
    iface_t *iface = peer->channel->iface;
    /* If this finds no memory, each transfer registers its own part. */
    if (iface->ops->register_buffer && !region->registrations[iface->index])
        region->registrations[iface->index] = iface->ops->register_buffer(iface, region->base, region->key.length);
    *service = (service_t){.region = region,
                           .peer = peer,
                           .slot = slot,
                           .access = *access,
                           .data = layout_of(region->base + access->offset, access->length),
                           .outgoing = {.emit = service_emit, .drop = service_drop}};
    rndv_prepare(&service->rndv, &service->data, service_moved);
    list_init(&service->outgoing.link);
    list_append(&region->services, &service->sibling);
    if (rts)
        rndv_accept(&service->rndv, peer, rts);
    else
        peer_enqueue(peer, &service->outgoing);
    return COMM_OK;
}

static bool parse_request(const frame_t *frame, const char *body, rma_request_t *access, rts_t *rts)
{
    const size_t head = frame->kind == RMA_REQUEST_PUT ? sizeof access->offset : sizeof *access;

    if (frame->length < head || frame->id >= RMA_SLOTS)
        return false;
    const size_t rest = frame->length - head;
    if (frame->kind == RMA_REQUEST_PUT) {
        *access = (rma_request_t){.length = rest, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE};
        memcpy(&access->offset, body, sizeof access->offset);
        return true;
    }
    memcpy(access, body, sizeof *access);
    if (rma_is_get(access))
        return frame->kind == RMA_REQUEST && rest == 0 && access->atomic == RMA_NO_ATOMIC;
    if (!(access->needs & COMM_ACCESS_WRITE) || access->atomic > RMA_NO_ATOMIC)
        return false;
    if (frame->kind == RMA_REQUEST)
        return rest == access->length;
    return rndv_parse(body + sizeof *access, rest, rts) && rts->length == access->length && access->length;
}

comm_status_t region_on_request(rma_t *rma, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_region_t *region = region_find(rma, frame->value);
    rma_request_t access;
    rts_t rts = {0};

    if (!parse_request(frame, body, &access, &rts))
        return COMM_ERR_INVALID;
    if (!region || !rma_allowed(&access, &region->key)) {
        const comm_status_t status = peer->peers->leave.stage ? COMM_ERR_PEER_CLOSED : COMM_ERR_ACCESS;
        if (rts.id)
            rndv_refuse(peer, rts.id, status);
        refuse(peer, frame->id, status);
        return COMM_OK;
    }
    /* A join may have opened the first devices since the region was registered. */
    if (UNLIKELY(peer->channel && peer->channel->iface->ops->expose_region))
        expose_on(region, peer->channel->iface, false);
    if (rts.id || (rma_is_get(&access) && access.length > peer->eager_max))
        return serve(peer, frame->id, region, &access, rts.id ? &rts : NULL);
    char *bytes = access.length ? region->base + access.offset : NULL;
    if (rma_is_get(&access)) {
        reply(peer, frame->id, COMM_OK, 0, layout_of(bytes, access.length));
    } else {
        copy_bytes(bytes, (const char *)body + frame->length - access.length, access.length);
        finish_put(peer, frame->id, region, &access);
    }
    return COMM_OK;
}

static void revoke_region(comm_region_t *region, uint64_t mark, comm_status_t status)
{
    atomic_store(&region->record->id, mark);
    map_remove(&region->rma->regions, region->key.id);
    lock_close(region, status);
    for (size_t i = 0; i < IFACES_MAX; i++) {
        if (region->registrations[i])
            region->rma->peers->ifaces[i]->ops->deregister_buffer(region->registrations[i]);
        region->registrations[i] = NULL;
    }
    LIST_EACH (node, &region->services) {
        service_t *service = CONTAINER_OF(node, service_t, sibling);
        if (list_empty(&service->outgoing.link)) {
            rndv_abort(&service->rndv, status);
        } else {
            peer_resume(service->peer);
            service_refuse(service, status);
        }
    }
}

void region_revoke(comm_region_t *region)
{
    revoke_region(region, REGION_REVOKED, COMM_ERR_ACCESS);
}

bool region_idle(const comm_region_t *region)
{
    const peers_t *peers = region->rma->peers;

    for (size_t i = 0; region->record != &region->own && i < peers->iface_count; i++)
        if (peers->ifaces[i]->ops->hazardous && peers->ifaces[i]->ops->hazardous(peers->ifaces[i], region->key.id))
            return false;
    return list_empty(&region->services) && !region->atomics && !latch_is_held(region->rma, region->record);
}

void region_free(comm_region_t *region)
{
    withdraw(region);
    list_remove(&region->sibling);
    list_append(&region->rma->spare_regions, &region->sibling);
}

/* Nobody waits for direct accesses here: they touch only the heap, which the program gives up as well. */
void regions_close(rma_t *rma)
{
    LIST_EACH (node, &rma->region_list) {
        withdraw(CONTAINER_OF(node, comm_region_t, sibling));
        revoke_region(CONTAINER_OF(node, comm_region_t, sibling), REGION_CLOSED, COMM_ERR_PEER_CLOSED);
    }
}

void regions_destroy(rma_t *rma)
{
    LIST_EACH (node, &rma->region_list)
        region_free(CONTAINER_OF(node, comm_region_t, sibling));
    LIST_EACH (node, &rma->spare_regions)
        remains_add(rma->env->remains, CONTAINER_OF(node, comm_region_t, sibling));
    map_destroy(&rma->regions);
    pool_destroy(&rma->services);
    pool_destroy(&rma->atomics);
}
