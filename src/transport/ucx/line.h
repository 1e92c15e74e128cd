/*
 * The inside of listeners and lines. A station is a UCP worker for one listener with the lines that came to it, or for
 * one line that we dialled. It opens only the interface that this needs, and ends with the last of them.
 */
#ifndef TRANSPORT_UCX_LINE_H
#define TRANSPORT_UCX_LINE_H

#include "transport/listener.h"
#include "transport/os/net_socket.h"
#include "transport/ucx/worker.h"

struct station {
    switchboard_t *board;
    list_t sibling;
    ucx_worker_t ucx;
    list_t lines;

    listener_t *listener; /* NULL for a client, and once that is closed */
    ucp_listener_h handle;
    int socket;          /* the listening one, which is UCX's; -1 if we could not find it */
    net_address_t place; /* where that is bound */
};

typedef enum {
    LINE_GREETING, /* the client's token has not been checked, or it has not heard the result */
    LINE_OPEN,
    LINE_PARTING /* we have closed it, and wait for the client to hang up */
} line_state_t;

struct line {
    station_t *station;
    list_t sibling;
    list_t queued; /* in listener->clients until it is taken */
    list_t unsent; /* messages that UCX still holds */
    ucp_ep_h ep;
    int socket; /* that of UCX's connection manager; -1 if we could not find it */
    uint16_t own_port;
    line_state_t state;
    bool dialed, taken;
    listener_address_t address; /* of the other end; with a pass if that is a listener */
    comm_status_t verdict;      /* on a client's token, while it has not been told; otherwise COMM_PENDING */
    nanos_t parted_at;

    comm_status_t status;
    const char *cause;
    void *letter; /* that has come, and is not collected */
    size_t length;
};

/* ---- ucp_station.c ---- */

/* On the interface that has `local` as its main address, or on all for a wildcard. The log must be diverted. */
comm_status_t station_open(switchboard_t *board, const net_address_t *local, station_t **result);
/* Closes it if it has neither listener nor line. */
void station_release(station_t *station);
/* True if anything happened. */
bool station_serve(station_t *station);

/* ---- ucp_line.c ---- */

/* UCX's handlers, with the station as `arg`. */
void line_accept(ucp_conn_request_h request, void *arg);
ucs_status_t line_on_message(void *arg, const void *header, size_t header_length, void *data, size_t length,
                             const ucp_am_recv_param_t *param);
/* Does what had to wait for UCX's progress to return, which may be to destroy it. */
void line_serve(line_t *line);
void line_destroy(line_t *line);

#endif
