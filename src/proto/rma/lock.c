#include "proto/rma/lock.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/peer/liveness.h"
#include "proto/rma/region.h"
#include "proto/rma/route.h"

/* The `kind` of a FRAME_LOCK, whose `id` is the region. `value` is the origin's number for its claim. */
typedef enum {
    LOCK_ASK_SHARED,
    LOCK_ASK_EXCLUSIVE,
    LOCK_RELEASE, /* number 0: a name has gone from the record */
    LOCK_ANSWER   /* with the status in `source` */
} lock_kind_t;

/* What the claims at the owner leave to those who map the region. */
typedef enum {
    GATE_OPEN,
    GATE_SHARED,
    GATE_SHUT
} gate_t;

/* At the origin. */
typedef struct {
    list_t link;
    uint64_t region, number;
    comm_request_t *request; /* NULL once it is granted */
} asked_t;

/* At the owner, where those that are granted come first. */
typedef struct {
    list_t link;
    peer_t *peer; /* NULL once it has failed */
    uint64_t number;
    bool exclusive, granted;
} claim_t;

/* ---- The owner ---- */

static void answer(peer_t *peer, uint64_t region, uint64_t number, comm_status_t status)
{
    peer_post(peer,
              &(frame_t){.type = FRAME_LOCK, .kind = LOCK_ANSWER, .source = status, .id = region, .value = number},
              NULL);
}

static void claim_free(claim_t *claim)
{
    list_remove(&claim->link);
    free(claim);
}

/* What a holder means to those that it excludes: COMM_PENDING, or the error that ends their wait. */
static comm_status_t judge(peer_t *holder)
{
    if (!holder || holder->leave.stage || holder->state == PEER_FAILED)
        return holder && holder->leave.stage ? COMM_ERR_PEER_CLOSED : COMM_ERR_PEER_FAILED;
    if (holder->state == PEER_IDLE)
        peer_resume(holder);
    liveness_watch(holder);
    return COMM_PENDING;
}

static int rank_of_name(const rma_t *rma, uint64_t name)
{
    const uint64_t rank = name - rma->env->self.job;

    return name && rank < (uint64_t)rma->env->bootstrap->size ? (int)rank : COMM_NO_RANK;
}

static comm_status_t judge_name(rma_t *rma, uint64_t name)
{
    const int rank = rank_of_name(rma, name);

    if (!name || name == proc_key(rma->env->self))
        return name ? COMM_PENDING : COMM_OK;
    if (rank == COMM_NO_RANK)
        return judge(map_get(&rma->peers->by_proc, name));
    peer_t *holder = peer_get(rma->peers, env_proc(rma->env, rank));
    return holder ? judge(holder) : COMM_PENDING;
}

/* Keeps the worse of two verdicts. */
static void note(comm_status_t *verdict, comm_status_t other)
{
    if (*verdict >= COMM_OK && other != COMM_OK)
        *verdict = other;
}

/* Grants or refuses what can be. */
static void settle(comm_region_t *region)
{
    rma_t *rma = region->rma;
    region_record_t *record = region->record;
    comm_status_t verdicts[2]; /* on a shared claim, and on an exclusive one */
    gate_t gate = GATE_OPEN;
    bool waiting = false;

    atomic_store(&record->gate, GATE_SHUT);
    verdicts[0] = verdicts[1] = judge_name(rma, atomic_load(&record->writer));
    for (size_t i = 0; i < COUNT_OF(record->readers); i++)
        note(&verdicts[1], judge_name(rma, atomic_load(&record->readers[i])));
    LIST_EACH (node, &region->claims) {
        claim_t *claim = CONTAINER_OF(node, claim_t, link);
        const comm_status_t verdict = verdicts[claim->exclusive];

        if (!claim->granted && (verdict < COMM_OK || !claim->peer || claim->peer->leave.stage)) {
            if (claim->peer)
                answer(claim->peer, region->key.id, claim->number, verdict < COMM_OK ? verdict : COMM_ERR_CANCELED);
            claim_free(claim);
            continue;
        }
        if (!claim->granted && verdict == COMM_OK && !waiting) {
            claim->granted = true;
            answer(claim->peer, region->key.id, claim->number, COMM_OK);
        }
        waiting |= !claim->granted;
        gate = waiting || claim->exclusive ? GATE_SHUT : GATE_SHARED;
        const comm_status_t held = !claim->granted ? COMM_OK : region->waited_for ? judge(claim->peer) : COMM_PENDING;
        note(&verdicts[1], held);
        note(&verdicts[0], claim->exclusive ? held : COMM_OK);
    }
    atomic_store(&record->gate, gate);
    region->waited_for = waiting;
    list_remove(&region->claimed);
    if (!list_empty(&region->claims))
        list_append(rma->claimed.next, &region->claimed);
}

static comm_status_t on_ask(comm_region_t *region, peer_t *peer, const frame_t *frame)
{
    claim_t *claim = malloc(sizeof *claim);

    if (!claim)
        return COMM_ERR_NO_MEMORY;
    *claim = (claim_t){.peer = peer, .number = frame->value, .exclusive = frame->kind == LOCK_ASK_EXCLUSIVE};
    list_append(&region->claims, &claim->link);
    region->waited_for = true;
    settle(region);
    return COMM_OK;
}

static void on_release(comm_region_t *region, const peer_t *peer, uint64_t number)
{
    LIST_EACH (node, &region->claims) {
        claim_t *claim = CONTAINER_OF(node, claim_t, link);
        if (claim->peer == peer && claim->number == number && claim->granted)
            claim_free(claim);
    }
    settle(region);
}

void lock_open(comm_region_t *region)
{
    region_record_t *record = region->record;

    list_init(&region->claims);
    list_init(&region->claimed);
    region->waited_for = false;
    atomic_store_explicit(&record->gate, GATE_OPEN, memory_order_relaxed);
    atomic_store_explicit(&record->writer, 0, memory_order_relaxed);
    for (size_t i = 0; i < COUNT_OF(record->readers); i++)
        atomic_store_explicit(&record->readers[i], 0, memory_order_relaxed);
}

void lock_close(comm_region_t *region, comm_status_t status)
{
    LIST_EACH (node, &region->claims) {
        claim_t *claim = CONTAINER_OF(node, claim_t, link);
        if (claim->peer && !claim->granted)
            answer(claim->peer, region->key.id, claim->number, status);
        claim_free(claim);
    }
    list_remove(&region->claimed);
}

void locks_lose_peer(rma_t *rma, const peer_t *peer)
{
    LIST_EACH (node, &rma->claimed)
        LIST_EACH (link, &CONTAINER_OF(node, comm_region_t, claimed)->claims)
            if (CONTAINER_OF(link, claim_t, link)->peer == peer)
                CONTAINER_OF(link, claim_t, link)->peer = NULL;
    locks_tick(rma);
}

void locks_tick(rma_t *rma)
{
    LIST_EACH (node, &rma->claimed)
        if (CONTAINER_OF(node, comm_region_t, claimed)->waited_for)
            settle(CONTAINER_OF(node, comm_region_t, claimed));
}

static int rank_of_claim(const rma_t *rma, const claim_t *claim)
{
    return claim->peer ? rank_of_name(rma, proc_key(claim->peer->proc)) : COMM_NO_RANK;
}

/* Nobody passes those who wait, so each of them waits for every holder, and any one will do. */
static int find_holder(const comm_region_t *region)
{
    const claim_t *first = CONTAINER_OF(region->claims.next, claim_t, link);
    uint64_t name = atomic_load(&region->record->writer);

    for (size_t i = 0; !name && i < COUNT_OF(region->record->readers); i++)
        name = atomic_load(&region->record->readers[i]);
    return first->granted ? rank_of_claim(region->rma, first) : rank_of_name(region->rma, name);
}

size_t locks_list_waits(const rma_t *rma, size_t capacity, lock_wait_t *waits)
{
    size_t count = 0;

    LIST_EACH (node, &rma->claimed) {
        const comm_region_t *region = CONTAINER_OF(node, comm_region_t, claimed);
        const int holder = find_holder(region);

        LIST_EACH (link, &region->claims) {
            const claim_t *claim = CONTAINER_OF(link, claim_t, link);
            const int waiter = claim->granted ? COMM_NO_RANK : rank_of_claim(rma, claim);
            if (count < capacity && waiter != COMM_NO_RANK && holder != COMM_NO_RANK)
                waits[count++] = (lock_wait_t){waiter, holder};
        }
    }
    return count;
}

/* ---- An origin ---- */

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    snprintf(text, capacity, "the lock of a region of world rank %d", request->source);
}

static const request_class_t lock_class = {REQUEST_REMOTE, "lock", NULL, describe};

static bool replace_name(_Atomic uint64_t *place, uint64_t old, uint64_t name)
{
    return atomic_load(place) == old && atomic_compare_exchange_strong(place, &old, name);
}

/* After false the owner is asked, and so looks again at a name that it may have seen come and go. */
static bool take_directly(region_record_t *record, uint64_t name, bool exclusive)
{
    const gate_t widest = exclusive ? GATE_OPEN : GATE_SHARED;
    _Atomic uint64_t *place = exclusive ? &record->writer : record->readers;
    const _Atomic uint64_t *end = exclusive ? place + 1 : place + COUNT_OF(record->readers);

    if (atomic_load(&record->gate) > widest)
        return false;
    while (!replace_name(place, 0, name))
        if (++place == end)
            return false;
    uint64_t others = exclusive ? 0 : atomic_load(&record->writer);
    for (size_t i = 0; exclusive && i < COUNT_OF(record->readers); i++)
        others |= atomic_load(&record->readers[i]);
    if (!others && atomic_load(&record->gate) <= widest)
        return true;
    atomic_store(place, 0);
    return false;
}

static bool give_back_directly(region_record_t *record, uint64_t name)
{
    bool found = replace_name(&record->writer, name, 0);

    for (size_t i = 0; !found && i < COUNT_OF(record->readers); i++)
        found = replace_name(&record->readers[i], name, 0);
    return found;
}

bool lock_try(rma_t *rma, const comm_key_t *key, bool exclusive)
{
    const route_t *route = route_cached(rma, key);

    if (!route || !route_protect(route))
        return false;
    const bool taken = take_directly(route_record(route), proc_key(rma->env->self), exclusive);
    route_unprotect(route);
    return taken;
}

void lock_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, bool exclusive)
{
    const region_key_t read = region_key_read(key);
    const route_t *route;
    const char *why;
    const comm_status_t status = route_find(rma, &read, &route, &why);

    request_begin(request, &lock_class, read.job == rma->env->self.job ? read.rank : COMM_NO_RANK, 0);
    if (status < COMM_OK) {
        request_fail_in(request, COUNTED_IN_WORLD, status, "%s", why);
        return;
    }
    if (lock_try(rma, key, exclusive)) {
        request_succeed(request);
        return;
    }
    asked_t *asked = malloc(sizeof *asked);
    if (!asked) {
        rma_end_request(request, NULL, COMM_ERR_NO_MEMORY);
        return;
    }
    *asked = (asked_t){.region = read.id, .number = ++rma->serial, .request = request};
    list_append(&route->peer->rma->locks, &asked->link);
    peer_post(route->peer,
              &(frame_t){.type = FRAME_LOCK,
                         .kind = exclusive ? LOCK_ASK_EXCLUSIVE : LOCK_ASK_SHARED,
                         .id = read.id,
                         .value = asked->number},
              NULL);
}

static void asked_free(asked_t *asked)
{
    list_remove(&asked->link);
    free(asked);
}

comm_status_t lock_give_back(rma_t *rma, const comm_key_t *key)
{
    const route_t *route = route_cached(rma, key);

    if (!route) {
        const region_key_t read = region_key_read(key);
        const char *why;
        const comm_status_t status = route_find(rma, &read, &route, &why);

        if (status < COMM_OK)
            return error_set(status, "%s", why);
    }
    frame_t frame = {.type = FRAME_LOCK, .kind = LOCK_RELEASE, .id = route->key.id};
    LIST_EACH (node, &route->peer->rma->locks) {
        asked_t *asked = CONTAINER_OF(node, asked_t, link);
        if (asked->region == frame.id && !asked->request) {
            frame.value = asked->number;
            asked_free(asked);
            peer_post(route->peer, &frame, NULL);
            return COMM_OK;
        }
    }
    if (route->live && !route_protect(route))
        return error_set(route_refusal(route), "%s", route_explain(route->peer, route_refusal(route)));
    const bool held = route->live && give_back_directly(route_record(route), proc_key(rma->env->self));
    if (held && atomic_load(&route_record(route)->gate) == GATE_SHUT)
        peer_post(route->peer, &frame, NULL);
    if (route->live)
        route_unprotect(route);
    return held ? COMM_OK : error_set(COMM_ERR_INVALID, "this context does not hold the region's lock");
}

static comm_status_t on_answer(const peer_t *peer, const frame_t *frame)
{
    const comm_status_t status = (comm_status_t)frame->source;

    if (peer->peers->leave.stage)
        return COMM_OK;
    if (!peer->rma || status > COMM_OK || status < COMM_ERR_IO)
        return COMM_ERR_INVALID;
    LIST_EACH (node, &peer->rma->locks) {
        asked_t *asked = CONTAINER_OF(node, asked_t, link);
        comm_request_t *request = asked->request;

        if (!request || asked->number != frame->value)
            continue;
        asked->request = NULL;
        if (status != COMM_OK)
            asked_free(asked);
        if (status == COMM_ERR_PEER_FAILED)
            request_fail_in(request, COUNTED_IN_WORLD, status, "a process that holds the lock has failed");
        else if (status == COMM_ERR_PEER_CLOSED)
            request_fail_in(request, COUNTED_IN_WORLD, status,
                            "the region's owner, or a process that holds the lock, has finalized");
        else
            rma_end_request(request, peer, status);
        return COMM_OK;
    }
    return COMM_ERR_INVALID;
}

void locks_abandon(rma_peer_t *target, comm_status_t status)
{
    LIST_EACH (node, &target->locks) {
        comm_request_t *request = CONTAINER_OF(node, asked_t, link)->request;

        asked_free(CONTAINER_OF(node, asked_t, link));
        if (request)
            rma_end_request(request, target->peer, status);
    }
}

static comm_status_t on_frame(void *arg, peer_t *peer, const frame_t *frame, const void *body)
{
    rma_t *rma = arg;
    comm_region_t *region = region_find(rma, frame->id);

    (void)body;
    if (frame->kind > LOCK_ANSWER || frame->length)
        return COMM_ERR_INVALID;
    if (frame->kind == LOCK_ANSWER)
        return on_answer(peer, frame);
    if (frame->kind != LOCK_RELEASE && region)
        return on_ask(region, peer, frame);
    if (frame->kind != LOCK_RELEASE)
        answer(peer, frame->id, frame->value, rma->peers->leave.stage ? COMM_ERR_PEER_CLOSED : COMM_ERR_ACCESS);
    else if (region)
        on_release(region, peer, frame->value);
    return COMM_OK;
}

void locks_init(rma_t *rma)
{
    list_init(&rma->claimed);
    peers_handle(rma->peers, FRAME_LOCK, on_frame, rma);
}
