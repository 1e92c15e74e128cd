/*
 * The side of a transfer that reads or writes. Its own buffer is registered once for each device, and the peer's key
 * is unpacked once for each lane.
 *
 * A sink that is not in one piece, such as that of a reduction, reads into stages: registered buffers of our own. It
 * takes them in order, so that one number says what it has if the rest must come as frames.
 */
#include <stdlib.h>

#include "proto/multilane/state.h"

#define STAGED_MAX (8 * STAGE_SIZE) /* of one transfer; little enough to stay in the processor's cache */
#define STAGE_ALIGNMENT (4 * KIB)

enum {
    SPARE_STAGES = 32
};

typedef struct stage {
    list_t sibling; /* in its transfer's `staged`, or in net->stages */
    registration_t *registration;
    char *bytes;
    size_t offset, length;
} stage_t;

typedef struct {
    list_t sibling;
    lane_t *lane; /* NULL unless it is unpacked; a lane that is lost takes its keys with it */
    remote_key_t *key;
} lane_key_t;

typedef struct rdma_transfer {
    registration_t *registration; /* NULL if it uses stages */
    list_t staged;                /* those that wait for an earlier one, by offset */
    bool given_up;                /* the rest of a write goes as frames */
    key_header_t header;
    size_t lane_count;
    lane_key_t lanes[]; /* as conn->lanes; followed by the packed keys */
} rdma_transfer_t;

static void stage_free(stage_t *stage)
{
    if (stage->registration)
        registration_release(stage->registration);
    free(stage->bytes);
    free(stage);
}

static stage_t *stage_get(multilane_t *net)
{
    stage_t *stage;

    if (net->stage_count) {
        stage = CONTAINER_OF(net->stages.prev, stage_t, sibling);
        list_remove(&stage->sibling);
        net->stage_count--;
        return stage;
    }
    stage = calloc(1, sizeof *stage);
    if (!stage)
        return NULL;
    list_init(&stage->sibling);
    stage->bytes = aligned_alloc(STAGE_ALIGNMENT, STAGE_SIZE);
    stage->registration = stage->bytes ? registration_get(net, stage->bytes, STAGE_SIZE, false) : NULL;
    if (stage->registration)
        return stage;
    stage_free(stage);
    return NULL;
}

void stage_release(multilane_t *net, stage_t *stage)
{
    list_remove(&stage->sibling);
    if (net->stage_count == SPARE_STAGES) {
        stage_free(stage);
        return;
    }
    list_append(&net->stages, &stage->sibling);
    net->stage_count++;
}

void multilane_free_stages(multilane_t *net)
{
    LIST_EACH (node, &net->stages)
        stage_free(CONTAINER_OF(node, stage_t, sibling));
}

void transfer_land(transfer_t *transfer, stage_t *stage)
{
    list_t *staged = &transfer->rdma->staged;
    list_t *before = staged->prev;

    while (before != staged && CONTAINER_OF(before, stage_t, sibling)->offset > stage->offset)
        before = before->prev;
    list_append(before->next, &stage->sibling);
    LIST_EACH (node, staged) {
        stage = CONTAINER_OF(node, stage_t, sibling);
        if (stage->offset != transfer->landed)
            break;
        layout_write(transfer->data, stage->offset, stage->bytes, stage->length);
        transfer->landed += stage->length;
        stage_release(multilane_of(transfer->iface), stage);
    }
}

static bool key_is_sound(const key_header_t *header, size_t length, size_t end)
{
    size_t expected = sizeof *header;

    for (size_t i = 0; i < LIMIT_LANES; i++) {
        if (header->key_lengths[i] > DEVICE_KEY_MAX)
            return false;
        expected += header->key_lengths[i];
    }
    return length == expected && end <= header->length && header->check == key_header_check(header);
}

comm_status_t transfer_open_rdma(conn_t *conn, transfer_t *transfer, const void *key, size_t length)
{
    const layout_t *data = transfer->data;
    key_header_t header;

    if (length < sizeof header)
        return COMM_ERR_INVALID;
    memcpy(&header, key, sizeof header);
    if (!key_is_sound(&header, length, transfer->end))
        return COMM_ERR_INVALID;

    rdma_transfer_t *rdma = calloc(1, sizeof *rdma + conn->lane_count * sizeof *rdma->lanes + length - sizeof header);
    if (rdma && !data->ops)
        rdma->registration = registration_get(conn->net, data->base, transfer->end, false);
    if (!rdma || !(data->ops || rdma->registration)) {
        free(rdma);
        return COMM_ERR_NO_MEMORY;
    }
    list_init(&rdma->staged);
    rdma->header = header;
    rdma->lane_count = conn->lane_count;
    memcpy(&rdma->lanes[rdma->lane_count], (const char *)key + sizeof header, length - sizeof header);
    transfer->rdma = rdma;
    return COMM_OK;
}

void transfer_close_rdma(transfer_t *transfer)
{
    rdma_transfer_t *rdma = transfer->rdma;

    for (lane_key_t *entry = rdma->lanes; entry < rdma->lanes + rdma->lane_count; entry++) {
        if (entry->lane) {
            lane_device(entry->lane)->ops->key_release(entry->lane->endpoint, entry->key);
            list_remove(&entry->sibling);
        }
    }
    LIST_EACH (node, &rdma->staged)
        stage_release(multilane_of(transfer->iface), CONTAINER_OF(node, stage_t, sibling));
    if (rdma->registration)
        registration_release(rdma->registration);
    free(rdma);
    transfer->rdma = NULL;
}

void lane_forget_keys(lane_t *lane)
{
    LIST_EACH (node, &lane->keys) {
        CONTAINER_OF(node, lane_key_t, sibling)->lane = NULL;
        list_remove(node);
    }
}

static comm_status_t find_key(rdma_transfer_t *rdma, lane_t *lane, remote_key_t **key)
{
    lane_key_t *entry = &rdma->lanes[lane - lane->conn->lanes];

    if (!entry->lane) {
        const char *packed = (const char *)&rdma->lanes[rdma->lane_count];

        for (size_t i = 0; i < lane->remote; i++)
            packed += rdma->header.key_lengths[i];

        const comm_status_t status = lane_device(lane)->ops->key_unpack(
            lane->endpoint, packed, rdma->header.key_lengths[lane->remote], &entry->key);
        if (status != COMM_OK)
            return status;
        entry->lane = lane;
        list_append(&lane->keys, &entry->sibling);
    }
    *key = entry->key;
    return COMM_OK;
}

size_t transfer_rdma_max(const transfer_t *transfer, const lane_t *lane)
{
    if (!transfer->rdma || !lane->rdma)
        return 0;
    if (transfer->way == TRANSFER_WRITE)
        return lane->peer_guards && !transfer->rdma->given_up ? FRAGMENT_MAX : 0;
    return transfer->data->ops ? STAGE_SIZE : FRAGMENT_MAX;
}

bool transfer_awaits_stages(const transfer_t *transfer)
{
    return transfer->rdma && transfer->data->ops && transfer->next - transfer->landed >= STAGED_MAX;
}

/* Frames need no registration. */
static void give_up_rdma(transfer_t *transfer)
{
    transfer->rdma->given_up = true;
    if (transfer->way == TRANSFER_READ)
        transfer_end(transfer, COMM_ERR_UNSUPPORTED);
}

bool lane_post_rdma(lane_t *lane, rtx_t *rtx)
{
    transfer_t *transfer = rtx->transfer;
    rdma_transfer_t *rdma = transfer->rdma;
    const size_t offset = rtx->frame.value;
    rdma_work_t work = {.remote = rdma->header.address + offset};
    const comm_status_t status = find_key(rdma, lane, &work.key);

    if (status == COMM_ERR_INVALID || status == COMM_ERR_NO_MEMORY) {
        transfer_end(transfer, status);
        return true;
    }
    if (status != COMM_OK) {
        lane_drop(lane, LOSS_BROKEN);
        return true;
    }
    sent_t *sent = sent_new(lane, rtx);
    if (!sent)
        return false;

    stage_t *stage = sent->stage = rdma->registration ? NULL : stage_get(sent->net);
    if (stage) {
        stage->offset = offset;
        stage->length = rtx->frame.length;
        work.local = stage->bytes;
        work.handle = registration_handle(stage->registration, lane->local);
    } else if (rdma->registration) {
        work.local = (char *)transfer->data->base + offset;
        work.handle = registration_handle(rdma->registration, lane->local);
    }
    transfer->conclusive &= lane->peer_guards;
    if (!work.handle)
        sent_free(sent);
    if (!work.handle || !sent_post_rdma(sent, &work))
        give_up_rdma(transfer);
    return true;
}
