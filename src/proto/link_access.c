/*
 * Puts and gets as packets, on paths whose devices have none of their own. UCX could stand in for us on TCP, but it
 * follows any address, and aborts if it has to answer on a connection that was just reset.
 *
 * A put is a fragment that names a window. A get is a request, which the owner answers with a copy on the same path.
 * Either holds its transfer until it is answered or its path is lost, so none meets a window that was closed.
 */
#include "proto/link_state.h"

/* A numbered packet that belongs to no cargo, and so is never sent again. */
static comm_status_t send_once(path_t *path, packet_kind_t kind, const frame_t *frame, const void *body)
{
    flight_t *flight = flight_new(path, NULL);

    if (!flight)
        return COMM_ERR_NO_MEMORY;
    if (frame->length) {
        flight->copy = cargo_new(flight->links, frame->length);
        if (!flight->copy) {
            flight_free(flight);
            return COMM_ERR_NO_MEMORY;
        }
        body = memcpy(flight->copy->body, body, frame->length);
    }
    flight_send_as(flight, kind, frame, body);
    return COMM_OK;
}

void access_start(flight_t *flight)
{
    path_t *path = flight->path;
    const link_job_t *job = flight->cargo->transfer->job;
    frame_t frame = flight->cargo->frame;

    frame.id = flight->cargo->transfer->window.id;
    flight->replaced = flight->by_packets = true;
    if (job->move == MOVE_PUT) {
        flight_send_as(flight, PACKET_PUT, &frame, (char *)job->data->base + frame.value);
        return;
    }
    frame.source = (int32_t)frame.length;
    frame.length = 0;
    flight_board(flight, &path->moves, true);
    if (send_once(path, PACKET_GET, &frame, NULL) != COMM_OK)
        path_drop(path, LOSS_MEMORY);
}

comm_status_t access_on_put(link_t *link, const frame_t *frame, const void *body)
{
    void *place = link_window_find(link, MOVE_PUT, frame->id, frame->value, frame->length);

    if (!place)
        return COMM_ERR_INVALID;
    copy_bytes(place, body, frame->length);
    return COMM_OK;
}

comm_status_t access_on_get(path_t *path, const frame_t *frame)
{
    const frame_t answer = {.sequence = frame->sequence, .length = (uint32_t)frame->source};
    const void *place = link_window_find(path->link, MOVE_GET, frame->id, frame->value, answer.length);

    return place && !frame->length && answer.length <= path->link->move_max
               ? send_once(path, PACKET_GOT, &answer, place)
               : COMM_ERR_INVALID;
}

comm_status_t access_on_got(path_t *path, const frame_t *frame, const void *body)
{
    if (list_empty(&path->moves) || path->one_sided)
        return COMM_ERR_INVALID;
    flight_t *flight = CONTAINER_OF(path->moves.next, flight_t, sibling);
    const frame_t *asked = &flight->cargo->frame;

    if (frame->sequence != asked->sequence || frame->length != asked->length)
        return COMM_ERR_INVALID;
    copy_bytes((char *)flight->holder->job->data->base + asked->value, body, frame->length);
    flight_moved(flight);
    return COMM_OK;
}
