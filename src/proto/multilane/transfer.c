/* The life of a transfer on a connection: which way it takes, its start and its end. */
#include "proto/multilane/state.h"

/* Of the lanes that carry traffic or, before any does, of all. */
static void count_rdma(const conn_t *conn, size_t *rdma, size_t *all)
{
    *rdma = *all = 0;
    EACH_LANE (lane, conn) {
        if (!conn->stripe_count || (lane->chosen && lane_is_up(lane))) {
            *rdma += lane->rdma;
            ++*all;
        }
    }
}

/* A fragment of a write can go as a frame where a lane has no RDMA. One of a read cannot, so the sink may turn a read
 * down. What does not fit in one packet takes fewer work requests as a read, and no copy. */
transfer_way_t conn_choose(const channel_t *channel, size_t length)
{
    const conn_t *conn = conn_of(channel);
    const rndv_mode_t mode = conn_env(conn)->settings.rndv_mode;
    size_t rdma, all;

    if (mode == RNDV_AM || (mode == RNDV_AUTO && length <= conn->packet_max))
        return TRANSFER_FRAMES;
    count_rdma(conn, &rdma, &all);
    if (mode == RNDV_PUT)
        return rdma ? TRANSFER_WRITE : TRANSFER_FRAMES;
    return rdma && (rdma == all || !conn->stripe_count) ? TRANSFER_READ : TRANSFER_FRAMES;
}

void conn_check_reads(conn_t *conn)
{
    bool readable = true;

    for (size_t i = 0; i < conn->stripe_count; i++)
        readable &= conn->stripe[i]->rdma;
    if (readable)
        return;
    LIST_EACH (node, &conn->transfers)
        if (CONTAINER_OF(node, transfer_t, sibling)->way == TRANSFER_READ)
            transfer_end(CONTAINER_OF(node, transfer_t, sibling), COMM_ERR_UNSUPPORTED);
}

comm_status_t conn_start(channel_t *channel, transfer_t *transfer, const void *key, size_t key_length)
{
    conn_t *conn = conn_of(channel);

    transfer->rdma = NULL;
    /* Scattered data cannot be written, and goes as frames. */
    const bool by_rdma = transfer->way == TRANSFER_READ || (transfer->way == TRANSFER_WRITE && !transfer->data->ops);
    const comm_status_t status = by_rdma ? transfer_open_rdma(conn, transfer, key, key_length) : COMM_OK;
    if (status != COMM_OK)
        return status;
    transfer->iface = channel->iface;
    transfer->channel = channel;
    transfer->next = transfer->landed = transfer->start;
    transfer->conclusive = true;
    transfer->unacked = transfer->holds = transfer->failures = 0;
    transfer->status = COMM_OK;
    list_append(&conn->transfers, &transfer->sibling);
    list_append(&conn->uncut, &transfer->turn);
    conn->backlog += transfer->end - transfer->start;
    conn_touch(conn);
    if (conn->backlog >= CONN_BULK)
        conn_widen(conn);
    if (transfer->way == TRANSFER_READ)
        conn_check_reads(conn);
    /* No progress may follow for a while. */
    if (!conn->net->polling) {
        multilane_read_clock(conn->net);
        conn_send_fragments(conn);
    }
    return COMM_OK;
}

void transfer_check(transfer_t *transfer)
{
    if (transfer->channel && !transfer->unacked && transfer->next == transfer->end) {
        if (transfer->way == TRANSFER_READ && transfer->end >= TALLY_BATCH && transfer->status == COMM_OK)
            conn_tell_reads(conn_of(transfer->channel));
        transfer->channel = NULL;
        list_remove(&transfer->sibling);
    }
    if (!transfer->channel && !transfer->holds && list_empty(&transfer->sibling))
        list_append(&multilane_of(transfer->iface)->finished, &transfer->sibling);
}

static void retire_fragments(conn_t *conn, list_t *fragments, const transfer_t *transfer)
{
    LIST_EACH (node, fragments)
        if (CONTAINER_OF(node, rtx_t, kept)->transfer == transfer)
            rtx_retire(conn, CONTAINER_OF(node, rtx_t, kept));
}

void transfer_end(transfer_t *transfer, comm_status_t status)
{
    if (!transfer->channel)
        return;
    conn_t *conn = conn_of(transfer->channel);

    transfer->status = status;
    conn->backlog -= transfer->end - transfer->next;
    transfer->next = transfer->end;
    list_remove(&transfer->turn);
    retire_fragments(conn, &conn->numbered, transfer);
    retire_fragments(conn, &conn->unnumbered, transfer);
    transfer_check(transfer);
}

void transfer_stop(transfer_t *transfer)
{
    transfer_end(transfer, COMM_ERR_CANCELED);
}

void multilane_finish_transfers(multilane_t *net)
{
    while (!list_empty(&net->finished)) {
        transfer_t *transfer = CONTAINER_OF(net->finished.next, transfer_t, sibling);

        list_remove(&transfer->sibling);
        if (transfer->rdma)
            transfer_close_rdma(transfer);
        transfer->done(transfer, transfer->status);
    }
}
