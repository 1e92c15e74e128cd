#include "proto/rndv/pull.h"

#include <stdlib.h>

#define CHUNK MIB            /* with less, the system calls take a twentieth of the time */
#define CHUNK_MIN (32 * KIB) /* the first, since a source that comes back has to wait for its end */
#define TIMED_FROM (16 * KIB)
/* A source that is going to wait starts to poll within the first. One that does answers a CTS, and goes on writing,
 * within the second, even if it has copies of its own to make in between. */
#define ANSWER_TIME (3 * MICROSECOND)
#define SILENCE (50 * MICROSECOND)

enum {
    LENGTH_CLASSES = 5 /* each four times as long as the one before */
};

/* For one peer. */
typedef struct puller {
    task_t task;
    alarm_t alarm; /* only ends a sleep, for the task to run */
    peer_t *peer;
    list_t queue;     /* oldest first, as the source sends them */
    size_t seen;      /* where the oldest lacked data from, */
    nanos_t moved_at; /* when that last changed, or a transfer ended */
    nanos_t ended_at;
    bool absent; /* the source sent nothing after the last CTS, so it has probably gone to compute again */
    chooser_t choosers[3][LENGTH_CLASSES]; /* for a source that is not exported, that is, and that is mapped too */
} puller_t;

static void wake(alarm_t *alarm)
{
    (void)alarm;
}

/* Whether the source may yet send what is lacking from `from` on. */
static bool await_source(puller_t *puller, size_t from, nanos_t patience)
{
    loop_t *loop = puller->peer->peers->env->loop;
    const nanos_t now = loop_now(loop);

    if (from != puller->seen) {
        puller->seen = from;
        puller->moved_at = now;
    }
    if (now - puller->moved_at >= patience)
        return false;
    if (list_empty(&puller->alarm.link))
        alarm_set(loop, &puller->alarm, puller->moved_at + patience);
    return true;
}

static void dequeue(puller_t *puller, pull_t *pull)
{
    list_remove(&pull->link);
    if (list_empty(&puller->queue)) {
        task_stop(&puller->task);
        alarm_clear(&puller->alarm);
    }
}

static bool run(task_t *task)
{
    puller_t *puller = CONTAINER_OF(task, puller_t, task);
    peer_t *peer = puller->peer;
    pull_t *pull = CONTAINER_OF(puller->queue.next, pull_t, link);
    const uint64_t id = pull->transfer->remote;
    size_t from, to;
    bool mapped;

    if (peer->state != PEER_OPEN)
        return false;
    channel_t *channel = peer->channel;
    const bool asked = pull->way != COPY_PULL;
    pull->events->lacks(pull, &from, &to);
    /* A look at the export takes its cache lines from the source, so a prompt source is spared that. */
    if (asked && !puller->absent && await_source(puller, from, ANSWER_TIME))
        return false;
    const export_state_t state = channel->ops->export_state(channel, id, &mapped);
    if (asked && state == EXPORT_ATTENDED && await_source(puller, from, SILENCE))
        return false;
    const size_t chunk = asked && !puller->absent ? MIN(MAX(4 * pull->pulled, CHUNK_MIN), CHUNK) : CHUNK;
    const size_t at = to - from > chunk ? round_up(to - chunk, 4 * KIB) : from;
    if (state == EXPORT_NONE ||
        !channel->ops->pull(channel, id, at, (char *)pull->transfer->data->base + at, to - at)) {
        dequeue(puller, pull);
        if (pull->way == COPY_PULL) {
            pull->chooser = NULL;
            pull->events->stalled(pull);
        }
        return true;
    }
    pull->pulled += to - at;
    pull->events->pulled(pull, to - at);
    return true;
}

static puller_t *puller_of(peer_t *peer)
{
    if (!peer->rndv.puller && (peer->rndv.puller = calloc(1, sizeof(puller_t)))) {
        task_init(&peer->rndv.puller->task, run);
        alarm_init(&peer->rndv.puller->alarm, wake);
        list_init(&peer->rndv.puller->queue);
        peer->rndv.puller->peer = peer;
    }
    return peer->rndv.puller;
}

static size_t class_of(size_t length)
{
    size_t index = 0;

    for (size_t limit = 96 * KIB; length >= limit && index < LENGTH_CLASSES - 1; limit *= 4)
        index++;
    return index;
}

void pull_begin(pull_t *pull, peer_t *peer, const transfer_t *transfer, const pull_events_t *events)
{
    loop_t *loop = peer->peers->env->loop;
    channel_t *channel = peer->channel;
    puller_t *puller = puller_of(peer);
    bool mapped = false;

    *pull = (pull_t){.transfer = transfer, .began = loop_now(loop), .length = transfer->end};
    if (!puller)
        return;
    pull->events = events;
    const bool exported =
        peer->state == PEER_OPEN && channel->ops->export_state(channel, transfer->remote, &mapped) != EXPORT_NONE;
    if (pull->length >= TIMED_FROM) {
        pull->chooser = &puller->choosers[exported ? 1 + mapped : 0][class_of(pull->length)];
        pull->chooser->barred = exported ? 0 : 1U << COPY_PULL;
        pull->way = pull->chooser->way;
    }
    if (list_empty(&puller->queue)) {
        puller->seen = transfer->start;
        puller->moved_at = pull->began;
    }
    list_append(&puller->queue, &pull->link);
    task_start(loop, &puller->task);
}

void pull_end(pull_t *pull, peer_t *peer, bool complete)
{
    puller_t *puller = peer->rndv.puller;

    if (!pull->events)
        return;
    pull->events = NULL;
    const nanos_t now = loop_now(peer->peers->env->loop);
    /* Time spent behind an earlier transfer is not its own. */
    const nanos_t time = now - MAX(pull->began, puller->ended_at);
    /* A pull has a cost that comes later, when the source takes its buffer's lines back from our cache. */
    const nanos_t cost = time + time * (16 * pull->pulled / pull->length) / 32;

    dequeue(puller, pull);
    if (complete && pull->chooser)
        chooser_record(pull->chooser, pull->way, pull->length, cost, !list_empty(&puller->queue));
    if (pull->way != COPY_PULL)
        puller->absent = pull->transfer->start + pull->pulled == pull->length;
    puller->moved_at = puller->ended_at = now;
}

void pull_forget_peer(peer_t *peer)
{
    free(peer->rndv.puller);
    peer->rndv.puller = NULL;
}
