#include "coll/shm/direct.h"

#include "proto/rndv/rndv.h"

static channel_t *exporting_channel(const peer_t *peer)
{
    return peer->state == PEER_OPEN && peer->channel->ops->export ? peer->channel : NULL;
}

void direct_begin(direct_t *direct, peer_t *peer, const heap_t *heap, const void *in, const void *out, size_t length,
                  chooser_t *chooser)
{
    channel_t *channel = exporting_channel(peer);
    heap_place_t place;

    if (!channel || !heap_locate(heap, in, length, &place) || !heap_locate(heap, out, length, &place))
        return;
    direct->chooser = chooser;
    if (chooser && chooser->way != COPY_PULL)
        return;
    direct->exporter = channel->iface;
    direct->own.id = rndv_take_ids(peer->peers, 2);
    channel->ops->export(channel, direct->own.id, in, length);
    channel->ops->export(channel, direct->own.id + 1, out, length);
}

void direct_end(direct_t *direct)
{
    if (direct->exporter) {
        direct->exporter->ops->unexport(direct->exporter, direct->own.id);
        direct->exporter->ops->unexport(direct->exporter, direct->own.id + 1);
    }
    *direct = (direct_t){0};
}

const char *direct_map(const peer_t *peer, uint64_t id, size_t length)
{
    channel_t *channel = exporting_channel(peer);

    return channel ? channel->ops->map(channel, id, length) : NULL;
}
