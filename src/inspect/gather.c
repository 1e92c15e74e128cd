#include "inspect/gather.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/peer/leave.h"

_Static_assert(sizeof(snapshot_t) <= FRAME_BODY_MIN, "a snapshot is one frame");

/* While a gather gets anywhere, an answer or the news of a silence comes once in each GATHER_PATIENCE. */
#define QUIET_MAX (5 * GATHER_PATIENCE / 2)

enum {
    ASKED_MAX = 256, /* ranks that one rank contacts in a round, however many are silent */
    RELAYS_MAX = 32,
    RETRIES = 2,
    BACKLOG_MAX = 64 /* queued frames, from which on a peer gets no more questions */
};

typedef struct {
    int rank, span;
    nanos_t due; /* NEVER once it has answered, or has been passed over */
} question_t;

/* Our part in one gather: the `span` ranks from ourselves on, which wrap round at the job's size. */
typedef struct {
    list_t link;
    uint64_t token, parent_token;
    int parent, span;
    inspect_frame_t purpose;
    bool begun;
    nanos_t heard_at;
    size_t asked;
    question_t questions[ASKED_MAX];

    /* Only at the root. */
    snapshot_t *snapshots;
    int unreached, retries;
    gather_done_fn *done;
    void *arg;
} relay_t;

static const env_t *env_of(const gatherer_t *gatherer)
{
    return gatherer->peers->env;
}

static int rank_after(const gatherer_t *gatherer, int rank, int distance)
{
    return (rank + distance) % env_of(gatherer)->bootstrap->size;
}

static bool is_backlogged(const peer_t *peer)
{
    size_t frames = 0;

    LIST_EACH (node, &peer->queue.control)
        if (++frames == BACKLOG_MAX)
            return true;
    return false;
}

bool gather_post(const gatherer_t *gatherer, int rank, frame_t frame, const snapshot_t *body)
{
    /* Once the barrier of finalize is complete, peers may end at any moment. */
    peer_t *peer =
        leave_complete(gatherer->peers) ? NULL : peer_borrow(gatherer->peers, env_proc(env_of(gatherer), rank));

    if (!peer || peer->state >= PEER_FAILING || (!body && is_backlogged(peer)))
        return false;
    frame.type = FRAME_INSPECT;
    frame.length = body ? sizeof *body : 0;
    peer_post(peer, &frame, body);
    return true;
}

static void ask(const gatherer_t *gatherer, relay_t *relay, int rank, int span, nanos_t now)
{
    const frame_t frame = {.kind = (uint8_t)relay->purpose, .id = relay->token, .value = (uint64_t)span};

    if (relay->asked < ASKED_MAX)
        relay->questions[relay->asked++] =
            (question_t){rank, span, gather_post(gatherer, rank, frame, NULL) ? now + GATHER_PATIENCE : now};
}

static void ask_children(const gatherer_t *gatherer, relay_t *relay, int rank, int span, nanos_t now)
{
    for (int distance = 1; distance < span; distance *= 2)
        ask(gatherer, relay, rank_after(gatherer, rank, distance), MIN(distance, span - distance), now);
}

/* A late answer takes the place of a silence, but never the reverse. */
static void deliver(const gatherer_t *gatherer, relay_t *relay, const snapshot_t *snapshot, nanos_t now)
{
    relay->heard_at = now;
    if (!relay->snapshots) {
        gather_post(gatherer, relay->parent, (frame_t){.kind = INSPECT_ANSWER, .id = relay->parent_token}, snapshot);
        return;
    }
    snapshot_t *kept = &relay->snapshots[snapshot->rank];
    if (snapshot_answered(kept) || snapshot->state <= kept->state)
        return;
    relay->unreached -= kept->state == RANK_UNREACHED;
    *kept = *snapshot;
}

static void begin(gatherer_t *gatherer, relay_t *relay, nanos_t now)
{
    snapshot_t own;

    relay->begun = true;
    relay->heard_at = now;
    gatherer->take(gatherer, &own, relay->purpose);
    if (snapshot_check(&own, env_of(gatherer)->bootstrap->size))
        deliver(gatherer, relay, &own, now);
    ask_children(gatherer, relay, env_of(gatherer)->self.rank, relay->span, now);
}

static void pass_over_silent(const gatherer_t *gatherer, relay_t *relay, nanos_t now)
{
    for (size_t i = 0; i < relay->asked; i++) {
        question_t *question = &relay->questions[i];
        const peer_t *peer = peer_find(gatherer->peers, env_proc(env_of(gatherer), question->rank));
        const bool lost = peer && peer->state >= PEER_FAILING;
        snapshot_t stand_in;

        if (question->due == NEVER || (now < question->due && !lost))
            continue;
        question->due = NEVER;
        snapshot_init(&stand_in, question->rank, lost ? RANK_LOST : RANK_SILENT);
        snprintf(stand_in.doing, sizeof stand_in.doing, "%s", lost ? peer_cause(peer) : "");
        if (snapshot_check(&stand_in, env_of(gatherer)->bootstrap->size))
            deliver(gatherer, relay, &stand_in, now);
        ask_children(gatherer, relay, question->rank, question->span, now);
    }
}

/* A rank has answered, and then stopped before it had passed on all that it was given. */
static void ask_again(const gatherer_t *gatherer, relay_t *relay, nanos_t now)
{
    relay->retries++;
    relay->asked = 0;
    relay->heard_at = now;
    for (int first = 0, end = 0; first < relay->span; first = ++end) {
        while (end < relay->span && relay->snapshots[end].state == RANK_UNREACHED)
            end++;
        if (end > first)
            ask(gatherer, relay, first, end - first, now);
    }
}

static void relay_free(relay_t *relay)
{
    list_remove(&relay->link);
    free(relay->snapshots);
    free(relay);
}

static void finish(relay_t *relay)
{
    snapshot_t *snapshots = relay->snapshots;

    for (int rank = 0; rank < relay->span; rank++)
        if (snapshots[rank].state == RANK_UNREACHED)
            snapshot_init(&snapshots[rank], rank, RANK_UNREACHED);
    relay->snapshots = NULL;
    relay->done(relay->arg, snapshots, relay->span);
    relay_free(relay);
}

static void advance(gatherer_t *gatherer, relay_t *relay, nanos_t now)
{
    if (!relay->begun)
        begin(gatherer, relay, now);
    pass_over_silent(gatherer, relay, now);
    const bool quiet = now >= relay->heard_at + QUIET_MAX;
    if (!relay->snapshots) {
        if (!relay->asked || now >= relay->heard_at + 2 * QUIET_MAX)
            relay_free(relay);
    } else if (!relay->unreached || (quiet && relay->retries == RETRIES)) {
        finish(relay);
    } else if (quiet) {
        ask_again(gatherer, relay, now);
    }
}

void gatherer_tick(gatherer_t *gatherer)
{
    if (!list_empty(&gatherer->relays))
        task_start(env_of(gatherer)->loop, &gatherer->task);
}

static bool run(task_t *task)
{
    gatherer_t *gatherer = CONTAINER_OF(task, gatherer_t, task);
    const nanos_t now = loop_now(env_of(gatherer)->loop);

    task_stop(task);
    LIST_EACH (node, &gatherer->relays)
        advance(gatherer, CONTAINER_OF(node, relay_t, link), now);
    return true;
}

/* A rank that was stopped finds many old questions, and only the latest can still matter. */
static void make_room(gatherer_t *gatherer)
{
    relay_t *oldest = NULL;
    size_t count = 0;

    LIST_EACH (node, &gatherer->relays) {
        relay_t *relay = CONTAINER_OF(node, relay_t, link);
        if (!relay->snapshots && count++ == 0)
            oldest = relay;
    }
    if (count >= RELAYS_MAX)
        relay_free(oldest);
}

static relay_t *relay_new(gatherer_t *gatherer, int span, inspect_frame_t purpose)
{
    relay_t *relay = calloc(1, sizeof *relay);

    if (!relay)
        return NULL;
    relay->token = ++gatherer->last_token;
    relay->span = span;
    relay->purpose = purpose;
    list_append(&gatherer->relays, &relay->link);
    task_start(env_of(gatherer)->loop, &gatherer->task);
    return relay;
}

bool gather_start(gatherer_t *gatherer, inspect_frame_t purpose, gather_done_fn *done, void *arg)
{
    const int size = env_of(gatherer)->bootstrap->size;
    snapshot_t *snapshots = calloc((size_t)size, sizeof *snapshots);
    relay_t *relay = snapshots ? relay_new(gatherer, size, purpose) : NULL;

    if (!relay) {
        free(snapshots);
        return false;
    }
    relay->snapshots = snapshots;
    relay->unreached = size;
    relay->done = done;
    relay->arg = arg;
    return true;
}

static comm_status_t on_answer(gatherer_t *gatherer, const frame_t *frame, const void *body)
{
    const env_t *env = env_of(gatherer);
    snapshot_t snapshot;

    if (frame->length != sizeof snapshot)
        return COMM_ERR_INVALID;
    memcpy(&snapshot, body, sizeof snapshot);
    if (!snapshot_check(&snapshot, env->bootstrap->size))
        return COMM_ERR_INVALID;
    LIST_EACH (node, &gatherer->relays) {
        relay_t *relay = CONTAINER_OF(node, relay_t, link);
        if (relay->token != frame->id)
            continue;
        for (size_t i = 0; i < relay->asked; i++)
            if (relay->questions[i].rank == snapshot.rank)
                relay->questions[i].due = NEVER;
        deliver(gatherer, relay, &snapshot, loop_now(env->loop));
        if (relay->snapshots && !relay->unreached)
            task_start(env->loop, &gatherer->task);
    }
    return COMM_OK;
}

comm_status_t gatherer_on_frame(gatherer_t *gatherer, peer_t *peer, const frame_t *frame, const void *body)
{
    if (frame->kind == INSPECT_ANSWER)
        return on_answer(gatherer, frame, body);
    if (frame->kind > INSPECT_ANSWER || !frame->value || frame->value >= (uint64_t)env_of(gatherer)->bootstrap->size)
        return COMM_ERR_INVALID;
    make_room(gatherer);
    /* Without memory we stay silent, rather than hold up the program's frames behind this one. */
    relay_t *relay = relay_new(gatherer, (int)frame->value, (inspect_frame_t)frame->kind);
    if (relay) {
        relay->parent = peer->proc.rank;
        relay->parent_token = frame->id;
    }
    return COMM_OK;
}

void gatherer_init(gatherer_t *gatherer, peers_t *peers, void (*take)(gatherer_t *, snapshot_t *, inspect_frame_t))
{
    *gatherer = (gatherer_t){.peers = peers, .take = take};
    list_init(&gatherer->relays);
    task_init(&gatherer->task, run);
}

void gatherer_destroy(gatherer_t *gatherer)
{
    task_stop(&gatherer->task);
    LIST_EACH (node, &gatherer->relays)
        relay_free(CONTAINER_OF(node, relay_t, link));
}
