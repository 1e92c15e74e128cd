#include "proto/rma/route.h"

#include <stdlib.h>

#include "proto/memory/view.h"
#include "proto/rma/region.h"

typedef struct {
    list_t link;
    const void *pointer;
    view_t *view;
} mapping_t;

comm_status_t route_refusal(const route_t *route)
{
    return atomic_load(route->live) == REGION_CLOSED ? COMM_ERR_PEER_CLOSED : COMM_ERR_ACCESS;
}

const char *route_explain(const peer_t *peer, comm_status_t status)
{
    if (status == COMM_ERR_ACCESS)
        return "the key is stale: its region has been deregistered";
    if (status == COMM_ERR_PEER_CLOSED)
        return "the region's owner has finalized";
    if (peer && peer->state >= PEER_FAILING && status == peer->failure)
        return peer_cause(peer);
    return status == COMM_ERR_IO ? "the network failed under it, and it may or may not have taken effect"
                                 : comm_strerror(status);
}

static comm_status_t reach_own(rma_t *rma, route_t *route)
{
    const comm_region_t *region = region_find(rma, route->key.id);

    if (!region || memcmp(&region->key, &route->key, sizeof route->key) != 0)
        return COMM_ERR_ACCESS;
    route->live = &region->record->id;
    route->hazard = &rma->hazard;
    route->doorbell = rma->doorbell;
    route->copier = &rma->copier;
    route->base = region->base;
    return COMM_OK;
}

/* Both leave `live` NULL if the region cannot be mapped. */
static void map_record(rma_peer_t *target, route_t *route)
{
    const heap_place_t *at = &route->key.record;
    const view_t *holder = at->offset && at->offset % CACHE_LINE == 0
                               ? view_find(&target->views, target->rma->env->host, at, sizeof(region_record_t))
                               : NULL;

    if (holder)
        route->live = &((const region_record_t *)(const void *)((const char *)holder->segment.base + at->offset))->id;
}

static void map_buffer(rma_peer_t *target, route_t *route, heap_place_t place)
{
    host_t *host = target->rma->env->host;

    route->view =
        place.offset % 8 == route->key.skew ? view_find(&target->views, host, &place, route->key.length) : NULL;
    if (route->view)
        route->base = (char *)route->view->segment.base + place.offset;
    else
        route->live = NULL;
}

static comm_status_t reach_shared(rma_peer_t *target, route_t *route)
{
    map_record(target, route);
    if (!route->live)
        return COMM_OK;
    route->hazard = target->peer->channel->hazard;
    route->doorbell = &target->peer->channel->doorbell;
    route->copier = target->peer->channel->copier;
    if (!route_protect(route))
        return route_refusal(route);
    const heap_place_t place = route_record(route)->place;
    route_unprotect(route);
    map_buffer(target, route, place);
    return COMM_OK;
}

/* For a pointer alone, where the channel has no hazard pointer. The caller checks the region's id after this, which
 * shows that the place was that region's. */
static route_t reach_unguarded(route_t route)
{
    map_record(route.peer->rma, &route);
    if (route.live)
        map_buffer(route.peer->rma, &route, route_record(&route)->place);
    atomic_thread_fence(memory_order_acquire);
    return route;
}

static comm_status_t peer_refusal(const peer_t *peer)
{
    if (peer->leave.stage)
        return COMM_ERR_PEER_CLOSED;
    return peer->state >= PEER_FAILING ? peer->failure : COMM_OK;
}

static comm_status_t reach(rma_t *rma, route_t *route)
{
    peer_t *peer = route->peer;
    const bool own = proc_equal(peer->proc, rma->env->self);

    if (own && !rma_peer_of(rma, peer))
        return COMM_ERR_NO_MEMORY;
    /* Atomics that a card must do go to the owner as requests, even when that is us. */
    if (own && !(route->key.access & COMM_ACCESS_NIC_ATOMICS))
        return reach_own(rma, route);
    peer_connect(peer);
    if (peer_refusal(peer) != COMM_OK)
        return peer_refusal(peer);
    rma_peer_t *target = rma_peer_of(rma, peer);
    if (!target)
        return COMM_ERR_NO_MEMORY;
    if (peer->state == PEER_RESOLVING)
        return COMM_PENDING;
    if (own)
        return reach_own(rma, route);
    return peer->channel->hazard ? reach_shared(target, route) : COMM_OK;
}

comm_status_t route_find(rma_t *rma, const region_key_t *key, const route_t **route, const char **why)
{
    route_t *entry = &rma->routes[key->check % RMA_ROUTES];
    const proc_t owner = {.job = key->job, .rank = key->rank};
    const bool ours = env_in_job(rma->env, owner);

    *route = entry;
    if (entry->peer && memcmp(&entry->key, key, sizeof *key) == 0 && peer_refusal(entry->peer) == COMM_OK)
        return COMM_OK;
    if (key->check != region_key_check(key) || key->id <= REGION_CLOSED) {
        *why = "the key is corrupted, or is not from comm_region_key";
        return COMM_ERR_ACCESS;
    }
    route_t found = {.key = *key, .peer = ours ? peer_get(rma->peers, owner) : peer_find(rma->peers, owner)};
    if (!found.peer && !ours) {
        *why = "this context shares no group with the key's owner";
        return COMM_ERR_ACCESS;
    }
    const comm_status_t status = found.peer ? reach(rma, &found) : COMM_ERR_NO_MEMORY;
    if (status == COMM_OK)
        *entry = found;
    else if (status == COMM_PENDING)
        *route = memcpy(&rma->unresolved, &found, sizeof found);
    else
        *why = route_explain(found.peer, status);
    return status;
}

void routes_forget(rma_t *rma, rma_peer_t *target)
{
    for (size_t i = 0; i < RMA_ROUTES; i++)
        if (rma->routes[i].peer == target->peer)
            rma->routes[i] = (route_t){0};
    views_release(&target->views, rma->env->host);
}

comm_status_t rma_map(rma_t *rma, const comm_key_t *key, unsigned access, void **pointer)
{
    const region_key_t read = region_key_read(key);
    const route_t *route;
    const char *why;
    comm_status_t status = route_find(rma, &read, &route, &why);

    if (status != COMM_OK)
        return status == COMM_PENDING ? status : error_set(status, "%s", why);
    if (access & ~(unsigned)(read.access | COMM_ACCESS_ANY_LANE))
        return error_set(COMM_ERR_ACCESS, "the region was not registered for that access");
    const route_t unguarded = !route->live && access & COMM_ACCESS_ANY_LANE ? reach_unguarded(*route) : *route;
    route = &unguarded;
    if (!route->live)
        return error_set(COMM_ERR_UNSUPPORTED, "only comm_alloc memory of a peer on the shm lane can be mapped; "
                                               "use comm_put and comm_get");
    if (atomic_load(route->live) != read.id) {
        status = route_refusal(route);
        return error_set(status, "%s", route_explain(route->peer, status));
    }
    mapping_t *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *mapping = (mapping_t){.pointer = route->base, .view = route->view};
    if (route->view)
        route->view->references++;
    list_append(rma->mappings.next, &mapping->link);
    *pointer = route->base;
    return COMM_OK;
}

static void unmap(const rma_t *rma, mapping_t *mapping)
{
    list_remove(&mapping->link);
    view_release(rma->env->host, mapping->view);
    free(mapping);
}

bool rma_unmap(rma_t *rma, const void *pointer)
{
    LIST_EACH (node, &rma->mappings) {
        if (CONTAINER_OF(node, mapping_t, link)->pointer == pointer) {
            unmap(rma, CONTAINER_OF(node, mapping_t, link));
            return true;
        }
    }
    return false;
}

void routes_destroy(rma_t *rma)
{
    LIST_EACH (node, &rma->mappings)
        unmap(rma, CONTAINER_OF(node, mapping_t, link));
}
