/* The origin's side of remote memory: an access from its start to its end. */
#include "proto/rma/rma.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/rma/access.h"
#include "proto/rma/flush.h"
#include "proto/rma/hardware.h"
#include "proto/rma/lock.h"
#include "proto/rma/region.h"
#include "proto/rma/serve.h"

/* An access that outlasts the call that starts it. */
struct rma_op {
    rma_t *rma;
    comm_request_t *request;
    unflushed_t unflushed;
    rma_call_t call;
    route_t route;
    size_t copied;       /* directly */
    outgoing_t outgoing; /* its link also serves the other lists that it may wait in */
    rma_peer_t *target;  /* NULL unless it holds a slot */
    unsigned slot;
    bool moving;          /* its rendezvous is under way */
    comm_status_t status; /* COMM_PENDING until the outcome is known */
    bool in_doubt;        /* its atomic was lost in hardware, and its request only asks whether the region is there */
    layout_t data;
    rndv_t rndv;
    channel_access_t hardware;
};

_Static_assert(RMA_SLOTS == 64, "the slots are the bits of one word");

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const rma_op_t *op = request->access;
    const channel_t *channel = op->route.peer->channel;

    snprintf(text, capacity, "%s of %zu bytes in a region of world rank %d%s", request->type->name, request->length,
             op->route.key.rank,
             channel && channel->manual ? ", which under COMM_PROGRESS=manual answers only while it is in a call" : "");
}

const request_class_t rma_put_class = {REQUEST_ACCESS, "put", NULL, describe};
const request_class_t rma_get_class = {REQUEST_ACCESS, "get", NULL, describe};
const request_class_t rma_atomic_class = {REQUEST_ACCESS, "atomic", NULL, describe};

void rma_end_request(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    if (status == COMM_OK)
        request_succeed(request);
    else
        request_fail_in(request, COUNTED_IN_WORLD, status, "%s", route_explain(peer, status));
}

static void free_slot(rma_op_t *op)
{
    rma_peer_t *target = op->target;

    if (!target)
        return;
    op->target = NULL;
    target->taken &= ~((uint64_t)1 << op->slot);
    target->slots[op->slot] = NULL;
    if (!list_empty(&target->waiting))
        task_start(target->peer->peers->env->loop, &target->task);
}

/* The first outcome stands. The request ends as soon as no lane holds its buffer. */
static void conclude(rma_op_t *op, comm_status_t status)
{
    comm_request_t *request = op->request;
    const peer_t *peer = op->route.peer;

    if (op->status == COMM_PENDING)
        op->status = status;
    if (op->status == COMM_PENDING || op->moving)
        return;
    status = op->in_doubt && op->status == COMM_OK ? COMM_ERR_IO : op->status;
    list_remove(&op->outgoing.link);
    list_remove(&op->unflushed.link);
    free_slot(op);
    pool_put(&op->rma->ops, op);
    rma_end_request(request, peer, status);
}

static rma_op_t *op_at(list_t *node)
{
    return CONTAINER_OF(node, rma_op_t, outgoing.link);
}

/* Starts again the accesses whose peer's address has come. */
static bool reroute(rma_t *rma)
{
    bool any = false;

    LIST_EACH (node, &rma->unrouted) {
        const rma_op_t *op = op_at(node);
        if (op->route.peer->state == PEER_RESOLVING)
            continue;
        comm_request_t *request = op->request;
        const rma_call_t call = op->call;
        comm_key_t key;
        memcpy(&key, &op->route.key, sizeof key);
        list_remove(&op_at(node)->unflushed.link);
        list_remove(node);
        pool_put(&rma->ops, op_at(node));
        rma_start(rma, request, &key, &call);
        any = true;
    }
    return any;
}

static bool run(task_t *task)
{
    rma_t *rma = CONTAINER_OF(task, rma_t, task);
    const bool rerouted = reroute(rma);

    if (list_empty(&rma->copies)) {
        if (list_empty(&rma->unrouted))
            task_stop(task);
        return rerouted;
    }
    rma_op_t *op = op_at(rma->copies.next);
    const size_t length = MIN(RMA_CHUNK, op->call.access.length - op->copied);
    if (!route_access(&op->route, &op->call, op->copied, length))
        conclude(op, route_refusal(&op->route));
    else if ((op->copied += length) == op->call.access.length)
        conclude(op, COMM_OK);
    return true;
}

/* Only the owner knows how a put went, so that still waits for its reply. */
static void moved(rndv_t *rndv, comm_status_t status)
{
    rma_op_t *op = CONTAINER_OF(rndv, rma_op_t, rndv);

    op->moving = false;
    conclude(op, rma_is_get(&op->call.access) ? status : COMM_PENDING);
}

static bool emit(outgoing_t *outgoing, peer_t *peer)
{
    rma_op_t *op = CONTAINER_OF(outgoing, rma_op_t, outgoing);
    const rma_request_t *access = &op->call.access;
    const size_t length = rma_is_get(access) ? 0 : access->length;
    frame_t frame = {.type = FRAME_RMA, .kind = RMA_REQUEST, .id = op->slot, .value = op->route.key.id};

    if (length <= MIN(peer->eager_max, peer->channel->body_max - sizeof *access)) {
        const bool plain = access->needs == COMM_ACCESS_WRITE && access->atomic == RMA_NO_ATOMIC;
        const size_t head = plain ? sizeof access->offset : sizeof *access;
        char *body = peer_reserve(peer, head + length);
        if (!body)
            return false;
        if (plain)
            memcpy(body, &access->offset, sizeof access->offset);
        else
            rma_request_copy((void *)body, access);
        channel_fill(peer->channel, &op->data, 0, body + head, length);
        frame.kind = plain ? RMA_REQUEST_PUT : RMA_REQUEST;
        frame.length = (uint32_t)(head + length);
        peer_commit(peer, &frame);
        list_remove(&outgoing->link);
        return true;
    }
    frame.kind = RMA_REQUEST_RTS;
    const comm_status_t status = rndv_offer(&op->rndv, peer, &frame, access, sizeof *access, 0);
    if (status == COMM_PENDING)
        return false;
    list_remove(&outgoing->link);
    if (status == COMM_OK)
        op->moving = true;
    else
        conclude(op, status);
    return true;
}

static void drop(outgoing_t *outgoing, peer_t *peer)
{
    conclude(CONTAINER_OF(outgoing, rma_op_t, outgoing), peer->failure);
}

/* Those that wait for a slot stay out of the peer's queue, where they would hold up our own replies. */
static bool fill_slots(task_t *task)
{
    rma_peer_t *target = CONTAINER_OF(task, rma_peer_t, task);
    bool any = false;

    task_stop(task);
    for (; ~target->taken && !list_empty(&target->waiting); any = true) {
        rma_op_t *op = op_at(target->waiting.next);
        list_remove(&op->outgoing.link);
        op->target = target;
        op->slot = (unsigned)__builtin_ctzll(~target->taken);
        target->taken |= (uint64_t)1 << op->slot;
        target->slots[op->slot] = op;
        peer_enqueue(target->peer, &op->outgoing);
    }
    return any;
}

static void send_request(rma_op_t *op)
{
    rma_peer_t *target = op->route.peer->rma;

    list_append(&target->waiting, &op->outgoing.link);
    fill_slots(&target->task);
}

static void try_hardware(rma_op_t *op)
{
    channel_t *channel = op->route.peer->channel;

    if (!channel->ops->access(channel, &op->hardware))
        send_request(op);
}

static void hardware_done(channel_access_t *access, comm_status_t status)
{
    rma_op_t *op = CONTAINER_OF(access, rma_op_t, hardware);
    const peer_t *peer = op->route.peer;
    const bool signal_next = status == COMM_OK && access->kind == ACCESS_PUT && op->call.access.atomic != RMA_NO_ATOMIC;

    if (status == COMM_OK && !signal_next) {
        if (op->call.previous)
            *op->call.previous = access->previous;
        conclude(op, COMM_OK);
    } else if (status == COMM_ERR_CANCELED || peer->state != PEER_OPEN) {
        conclude(op, status == COMM_ERR_CANCELED ? status : peer->failure);
    } else if (signal_next) {
        op->call.access.length = 0;
        hardware_set_atomic(access, &op->call.access, &op->route.key);
        try_hardware(op);
    } else {
        /* An atomic must not be repeated. The owner's answer tells a stale key from a failed lane, and comes only when
         * the atomic can no longer arrive. */
        if (status == COMM_ERR_IO) {
            op->in_doubt = true;
            op->call.access.atomic = RMA_NO_ATOMIC;
            op->call.previous = NULL;
        }
        send_request(op);
    }
}

static COLD void reject(comm_request_t *request, const region_key_t *key, const rma_request_t *access)
{
    const bool copy_fits = access->offset <= key->length && access->length <= key->length - access->offset;

    if (!rma_permitted(access, key))
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_ACCESS, "the region was registered without COMM_ACCESS_%s",
                        access->needs & ~key->access & COMM_ACCESS_WRITE ? "WRITE" : "READ");
    else if (!rma_in_bounds(access, key))
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_ACCESS,
                        "%" PRIu64 " bytes at offset %" PRIu64 " do not lie within the region of %" PRIu64 " bytes",
                        copy_fits ? 8 : access->length, copy_fits ? access->word : access->offset, key->length);
    else
        request_fail_in(request, COUNTED_IN_WORLD, COMM_ERR_INVALID,
                        "the word at offset %" PRIu64 " is not aligned to 8 bytes", access->word);
}

static void launch(rma_t *rma, comm_request_t *request, const route_t *route, const rma_call_t *call, bool direct)
{
    rma_op_t *op = pool_get(&rma->ops);

    if (!op) {
        rma_end_request(request, NULL, COMM_ERR_NO_MEMORY);
        return;
    }
    /* Field by field, for the reason at rma_request_copy. */
    op->rma = rma;
    op->request = request;
    rma_request_copy(&op->call.access, &call->access);
    op->call.buffer = ((const volatile rma_call_t *)call)->buffer;
    op->call.previous = call->previous;
    op->route = *route;
    if (!direct)
        op->route.live = NULL;
    op->copied = 0;
    op->outgoing.emit = emit;
    op->outgoing.drop = drop;
    op->target = NULL;
    op->moving = op->in_doubt = false;
    op->status = COMM_PENDING;
    request->access = op;
    flush_enlist(rma, route->peer, &op->unflushed, !direct && route->peer->state == PEER_RESOLVING);
    op->data = (layout_t){.base = op->call.buffer, .length = op->call.access.length};
    rndv_prepare(&op->rndv, &op->data, moved);
    if (direct || route->peer->state == PEER_RESOLVING) {
        list_append(direct ? &rma->copies : &rma->unrouted, &op->outgoing.link);
        task_start(rma->env->loop, &rma->task);
    } else if (route->peer->channel->ops->access && hardware_may_serve(&op->call.access, &route->key)) {
        if (op->call.access.length)
            hardware_set_copy(&op->hardware, &op->call.access, &route->key, op->call.buffer);
        else
            hardware_set_atomic(&op->hardware, &op->call.access, &route->key);
        op->hardware.done = hardware_done;
        list_init(&op->outgoing.link);
        try_hardware(op);
    } else {
        send_request(op);
    }
}

void rma_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, const rma_call_t *call)
{
    const region_key_t read = region_key_read(key);
    const size_t length = call->access.length;
    const route_t *route;
    const char *why;
    const comm_status_t status = route_find(rma, &read, &route, &why);
    const bool direct = route->live && !rma_needs_card(&call->access, &read);

    rma_begin(request, rma->env, &read, &call->access);
    if (status < COMM_OK) {
        if (read.check != region_key_check(&read))
            request->source = COMM_NO_RANK;
        request_fail_in(request, COUNTED_IN_WORLD, status, "%s", why);
    } else if (!rma_allowed(&call->access, &read)) {
        reject(request, &read, &call->access);
    } else if (direct && length <= RMA_CHUNK) {
        rma_end_request(request, route->peer, route_access(route, call, 0, length) ? COMM_OK : route_refusal(route));
    } else {
        launch(rma, request, route, call, direct);
    }
}

bool rma_is_direct(const comm_request_t *request)
{
    return request->access->route.live != NULL;
}

static comm_status_t on_reply(rma_op_t *op, const frame_t *frame, const void *body)
{
    const bool data = rma_is_get(&op->call.access) && frame->source == COMM_OK;

    if (frame->source > COMM_OK || frame->source < COMM_ERR_IO || frame->length != (data ? op->call.access.length : 0))
        return COMM_ERR_INVALID;
    copy_bytes(op->call.buffer, body, frame->length);
    if (op->call.previous && frame->source == COMM_OK)
        *op->call.previous = frame->value;
    conclude(op, (comm_status_t)frame->source);
    return COMM_OK;
}

static comm_status_t on_frame(void *rma, peer_t *peer, const frame_t *frame, const void *body)
{
    rts_t rts = {0};

    if (frame->kind < RMA_REPLY)
        return region_on_request(rma, peer, frame, body);
    if (frame->kind != RMA_REPLY && (frame->kind != RMA_REPLY_RTS || !rndv_parse(body, frame->length, &rts)))
        return COMM_ERR_INVALID;
    if (peer->peers->leave.stage) {
        if (rts.id)
            rndv_refuse(peer, rts.id, COMM_ERR_PEER_CLOSED);
        return COMM_OK;
    }
    rma_op_t *op = peer->rma && frame->id < RMA_SLOTS ? peer->rma->slots[frame->id] : NULL;
    if (!op || op->status != COMM_PENDING || !list_empty(&op->outgoing.link) ||
        (op->moving && rma_is_get(&op->call.access)))
        return COMM_ERR_INVALID;
    if (!rts.id)
        return on_reply(op, frame, body);
    if (!rma_is_get(&op->call.access) || rts.length != op->call.access.length)
        return COMM_ERR_INVALID;
    op->moving = true;
    rndv_accept(&op->rndv, peer, &rts);
    return COMM_OK;
}

/* Ends the accesses to a peer's regions, without waiting for its replies. */
static void abandon(rma_t *rma, peer_t *peer, comm_status_t status)
{
    rma_peer_t *target = peer->rma;

    LIST_EACH (node, &rma->unrouted)
        if (op_at(node)->route.peer == peer)
            conclude(op_at(node), status);
    LIST_EACH (node, &rma->copies)
        if (op_at(node)->route.peer == peer)
            conclude(op_at(node), status);
    if (!target)
        return;
    accesses_abandon(target, status);
    locks_abandon(target, status);
    LIST_EACH (node, &target->waiting)
        conclude(op_at(node), status);
    for (size_t i = 0; i < RMA_SLOTS; i++) {
        rma_op_t *op = target->slots[i];
        if (!op)
            continue;
        const bool moving = op->moving;
        free_slot(op);
        conclude(op, status);
        if (moving && peer->state != PEER_FAILED)
            rndv_abort(&op->rndv, status);
    }
    task_stop(&target->task);
}

void rma_lose_peer(rma_t *rma, peer_t *peer)
{
    regions_lose_peer(rma, peer);
    locks_lose_peer(rma, peer);
    if (!peer->rma)
        return;
    abandon(rma, peer, peer->failure);
    serve_close(peer->rma);
    routes_forget(rma, peer->rma);
    free(peer->rma);
    peer->rma = NULL;
}

rma_peer_t *rma_peer_of(rma_t *rma, peer_t *peer)
{
    if (!peer->rma && (peer->rma = calloc(1, sizeof *peer->rma))) {
        peer->rma->rma = rma;
        peer->rma->peer = peer;
        list_init(&peer->rma->views);
        list_init(&peer->rma->waiting);
        list_init(&peer->rma->locks);
        task_init(&peer->rma->task, fill_slots);
        accesses_open(peer->rma);
        serve_open(peer->rma);
    }
    return peer->rma;
}

void rma_close(rma_t *rma)
{
    for (size_t i = 0; i < rma->peers->iface_count; i++)
        if (rma->peers->ifaces[i]->ops->cancel_accesses)
            rma->peers->ifaces[i]->ops->cancel_accesses(rma->peers->ifaces[i]);
    LIST_EACH (node, &rma->peers->all)
        abandon(rma, CONTAINER_OF(node, peer_t, sibling), COMM_ERR_CANCELED);
    rma_cancel_signals(rma);
    regions_close(rma);
}

void rma_destroy(rma_t *rma)
{
    routes_destroy(rma);
    regions_destroy(rma);
    pool_destroy(&rma->ops);
    pool_destroy(&rma->accesses);
    free(rma->scratch);
    free(rma->signals);
}

void rma_init(rma_t *rma, peers_t *peers, heap_t *heap, const doorbell_t *doorbell)
{
    *rma = (rma_t){.env = peers->env, .peers = peers, .heap = heap, .doorbell = doorbell};
    regions_init(rma);
    accesses_init(rma);
    locks_init(rma);
    list_init(&rma->unrouted);
    list_init(&rma->copies);
    list_init(&rma->mappings);
    pool_init(&rma->ops, sizeof(rma_op_t), LIMIT_REQUESTS);
    task_init(&rma->task, run);
    task_init(&rma->signal_task, rma_check_signals);
    alarm_init(&rma->signal_alarm, rma_on_signal_alarm);
    peers_handle(peers, FRAME_RMA, on_frame, rma);
}
