/* Where one-sided access meets the rest of a connection: its frames, and its beginning and end. */
#include "proto/multilane/one_sided.h"

void one_sided_post(conn_t *conn, frame_t frame, const void *body)
{
    frame.type = FRAME_ONE_SIDED;
    if (!conn_post(conn, &frame, body))
        channel_fail(&conn->base, COMM_ERR_NO_MEMORY, "was cut off, because this process ran out of memory");
    channel_stir(&conn->base);
    multilane_read_clock(conn->net);
    conn_send_frames(conn);
}

comm_status_t one_sided_on_frame(conn_t *conn, const frame_t *frame, const void *body)
{
    rdma_origin_t *origin = conn->one_sided.origin;

    if (frame->kind != ONE_SIDED_OPENED && frame->kind != ONE_SIDED_KEYS && frame->kind != ONE_SIDED_FORGET)
        return target_on_frame(conn, frame, body);
    if (!origin)
        return COMM_ERR_INVALID;

    const comm_status_t status =
        frame->kind == ONE_SIDED_OPENED ? pair_on_opened(origin, frame, body) : origin_on_keys(origin, frame, body);
    origin_settle(origin);
    return status;
}

void one_sided_close(conn_t *conn)
{
    if (conn->one_sided.origin)
        origin_free(conn->one_sided.origin, COMM_ERR_PEER_FAILED);
    target_free(conn);
}

void one_sided_destroy(multilane_t *net)
{
    if (net->one_sided.loopback)
        origin_free(net->one_sided.loopback, COMM_ERR_CANCELED);
    map_destroy(&net->one_sided.regions);
    pool_destroy(&net->one_sided.pieces);
}

void one_sided_init(multilane_t *net)
{
    list_init(&net->one_sided.origins);
    list_init(&net->one_sided.retired);
    pool_init(&net->one_sided.pieces, sizeof(piece_t), SIZE_MAX);
}
