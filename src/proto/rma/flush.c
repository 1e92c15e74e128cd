#include "proto/rma/flush.h"

#include "proto/rma/route.h"

static peer_t *owner_of(const rma_t *rma, const comm_key_t *bytes)
{
    const region_key_t key = region_key_read(bytes);

    return peer_find(rma->peers, (proc_t){.job = key.job, .rank = key.rank});
}

static void on_end(comm_request_t *request)
{
    peer_t *peer = request->owner;

    if (request->status != COMM_OK && peer->flush.failure == COMM_OK)
        peer->flush.failure = request->status;
    pool_put(&request->requests->pool, request);
}

void flush_adopt(rma_t *rma, const comm_key_t *key, comm_request_t *request)
{
    request->owner = owner_of(rma, key);
    request->on_end = on_end;
}

bool flush_is_over(rma_t *rma, const comm_key_t *key, uint64_t *mark)
{
    const peer_t *peer = owner_of(rma, key);

    if (!peer || list_empty(&peer->flush.pending))
        return true;
    const uint64_t oldest = CONTAINER_OF(peer->flush.pending.next, unflushed_t, link)->serial;
    if (oldest && !*mark)
        *mark = ++rma->serial;
    return oldest > *mark;
}

comm_status_t flush_outcome(rma_t *rma, const comm_key_t *key)
{
    const region_key_t read = region_key_read(key);
    peer_t *peer = owner_of(rma, key);

    if (!peer || read.check != region_key_check(&read)) {
        const route_t *route;
        const char *why;
        const comm_status_t status = route_find(rma, &read, &route, &why);
        return status < COMM_OK ? error_set(status, "%s", why) : COMM_OK;
    }
    /* Another thread's flush may have taken the error of an access that a failure has ended. */
    const comm_status_t status = peer->state >= PEER_FAILING ? peer->failure : peer->flush.failure;
    peer->flush.failure = COMM_OK;
    return status == COMM_OK ? status : error_set(status, "%s", route_explain(peer, status));
}
