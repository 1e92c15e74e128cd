/* comm_context_dump: the state of a context as text. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/progress/entry.h"
#include "proto/peer/foreign.h"
#include "proto/tag/unexpected.h"

enum {
    REQUESTS_SHOWN = 100,
    LINE = 1024
};

typedef struct {
    FILE *out;
    size_t pending;
} listing_t;

static void dump_request(void *object, void *arg)
{
    const comm_request_t *request = object;
    listing_t *listing = arg;
    char text[LINE] = "";

    if (request->status != COMM_PENDING || ++listing->pending > REQUESTS_SHOWN)
        return;
    wait_describe_request(request, text, sizeof text);
    fprintf(listing->out, "  pending: %s\n", text);
}

static void dump_group(FILE *out, const comm_group_t *group)
{
    char unmatched[LINE] = "";

    unexpected_describe(group, SPACE_USER, COMM_ANY_SOURCE, unmatched, sizeof unmatched);
    fprintf(out, "  %s%s%s: rank %d of %d, %d failed, %d closed, %zu receives posted%s\n", group_name(group).text,
            group->revoked ? " (revoked)" : "", list_empty(&group->released) ? "" : " (released)", group->rank,
            group->size, group->failed, group->closed, group->matchers[SPACE_USER].posted, unmatched);
}

static size_t length_of(const list_t *list)
{
    size_t length = 0;

    LIST_EACH (node, list)
        length++;
    return length;
}

static void dump_peer(FILE *out, const peer_t *peer)
{
    comm_lane_info_t lanes[LIMIT_LANES];
    const size_t count = peer_lanes(peer, COUNT_OF(lanes), lanes);

    if (peer->state >= PEER_FAILING) {
        fprintf(out, "  %s\n", peer_cause(peer));
        return;
    }
    fprintf(out, "  world rank %d%s%s: %zu sends queued, %zu transfers, %zu bytes of credit, silent for %.1f s\n",
            peer->proc.rank, peer_is_foreign(peer) ? " of a joined job" : "", peer->leave.stage ? " (in finalize)" : "",
            length_of(&peer->queue.ordered), length_of(&peer->rndv.all), peer->credit.available,
            (double)(peer->channel ? peer->channel->silence : 0) / (double)SECOND);
    for (size_t i = 0; i < MIN(count, COUNT_OF(lanes)); i++)
        fprintf(out, "    lane %s: %s, weight %" PRIu32 ", %" PRIu64 " bytes sent\n", lanes[i].name,
                lanes[i].up ? "up" : "down", lanes[i].weight, lanes[i].bytes_sent);
}

static void dump(FILE *out, comm_context_t *context)
{
    engine_t *engine = &context->engine;
    listing_t listing = {.out = out};

    fprintf(out, "libcomm context of world rank %d of %d\n", engine->env.self.rank, engine->env.bootstrap->size);
    LIST_EACH (node, &context->waiters) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, sibling);
        char text[LINE] = "";
        if (waiter->ready(waiter))
            continue; /* what it waited on may be gone */
        if (waiter->describe)
            waiter->describe(waiter, text, sizeof text);
        fprintf(out, "  a thread waits: %s\n", text);
    }
    pool_each(&engine->requests.pool, dump_request, &listing);
    if (listing.pending > REQUESTS_SHOWN)
        fprintf(out, "  pending: %zu more\n", listing.pending - REQUESTS_SHOWN);
    LIST_EACH (node, &engine->groups.all)
        dump_group(out, CONTAINER_OF(node, comm_group_t, sibling));
    LIST_EACH (node, &engine->peers.all)
        dump_peer(out, CONTAINER_OF(node, peer_t, sibling));
}

comm_status_t comm_context_dump(comm_context_t *context, int fd)
{
    char *text = NULL;
    size_t length = 0;
    comm_status_t status = entry_lock(context, "comm_context_dump");

    if (status != COMM_OK)
        return status;
    /* Formatted in memory, because a write to `fd` could block with the lock held. */
    FILE *out = open_memstream(&text, &length);
    if (out)
        dump(out, context);
    context_leave(context);
    if (!out || fclose(out) != 0 || !text)
        status = error_set(COMM_ERR_NO_MEMORY, "comm_context_dump: out of memory");
    else if (!log_write(fd, text, length))
        status = error_from_errno(errno, "comm_context_dump");
    free(text);
    return status;
}
