/* UCP's listener, and what keeps it from being harmed by whatever comes to its port. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/ucx/line.h"

enum {
    SETTLE_ROUNDS = 100,
    /* A message to UCX's connection manager is a size_t, padded to this, and that many bytes. */
    MANAGER_HEADER = 2 * sizeof(size_t),
    MANAGER_KNOWN = 22, /* the latest minor version of which we have checked that */
    LOW_BYTE = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : sizeof(size_t) - 1,
    NEXT_BYTE = LOW_BYTE ? LOW_BYTE - 1 : 1
};

static void filter(const station_t *station, struct sock_filter *rules, unsigned short count)
{
    const struct sock_fprog program = {count, rules};

    setsockopt(station->socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

/* UCX aborts at bytes beyond a message's stated length, and keeps a silent connection for ever. So the kernel drops
 * segments that are not one whole message, and holds each connection back until it has brought one. */
static void screen(const station_t *station)
{
    const int long_enough = INT32_MAX;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 12), /* the length of TCP's header */
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xf0),
        BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 2),
        BPF_STMT(BPF_MISC | BPF_TAX, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 11, 0), /* no data */
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, NEXT_BYTE),
        BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 8),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
        BPF_STMT(BPF_ST, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, LOW_BYTE),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, MANAGER_HEADER),
        BPF_STMT(BPF_LDX | BPF_MEM, 0),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
        BPF_STMT(BPF_LDX | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };

    if (!ucx_is_at_least(MANAGER_KNOWN + 1))
        filter(station, rules, COUNT_OF(rules));
    setsockopt(station->socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &long_enough, sizeof long_enough);
}

static comm_status_t bind_station(station_t *station, const net_address_t *place)
{
    const net_sockaddr_t at = net_sockaddr(place);
    const ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                        UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                          .sockaddr = {&at.any, sizeof at},
                                          .conn_handler = {line_accept, station}};
    ucp_listener_attr_t attributes = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    char text[LISTENER_ADDRESS_MAX];
    const ucs_status_t status = ucp_listener_create(station->ucx.worker, &params, &station->handle);

    listener_place_format(place, text);
    if (status == UCS_ERR_BUSY)
        return error_from_errno(EADDRINUSE, text);
    if (status != UCS_OK)
        return ucx_error(status, text, "listening");
    ucp_listener_query(station->handle, &attributes);
    net_address_from((const struct sockaddr *)&attributes.sockaddr, NULL, &station->place);
    station->socket = net_socket_find(&station->place, &(net_address_t){0});
    net_socket_claim(station->socket);
    net_socket_watch_host(station->socket, station->board->timeout);
    screen(station);
    return COMM_OK;
}

comm_status_t listener_open(listener_t *listener, switchboard_t *board, const char *host)
{
    net_address_t place;
    struct in6_addr told;

    *listener = (listener_t){0};
    comm_status_t status = listener_place_find(host, &place, &told);
    if (status == COMM_OK)
        status = system_random(&listener->address.pass, sizeof listener->address.pass);
    if (status != COMM_OK)
        return status;

    const log_t *outer = ucx_divert_log(board->log);
    status = station_open(board, &place, &listener->station);
    if (status == COMM_OK)
        status = bind_station(listener->station, &place);
    if (status == COMM_OK) {
        listener->station->listener = listener;
        listener->address.net = (net_address_t){.ip = told, .port = listener->station->place.port};
        list_init(&listener->clients);
        list_append(&board->listeners, &listener->sibling);
    } else if (listener->station) {
        station_release(listener->station);
    }
    ucx_log = outer;
    return status;
}

/* Between the backlog and its descriptor, a connection that UCX's thread is accepting shows nowhere. */
static bool has_arrivals(const station_t *station)
{
    const bool queued = poll(&(struct pollfd){.fd = station->socket, .events = POLLIN}, 1, 0) > 0;

    ucx_fence(&station->ucx);
    return queued || net_socket_find(&station->place, NULL) >= 0;
}

/* A connection that UCX's thread has accepted, but not read yet, would go on to use the listener after it is freed.
 * So no more are let in, and those that are in get to be lines. Each round waits for that thread, however slow. */
static void settle(station_t *station)
{
    filter(station, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0), 1);
    for (int round = 0; round < SETTLE_ROUNDS && has_arrivals(station); round++)
        if (!station_serve(station))
            poll(NULL, 0, 1);
}

void listener_close(listener_t *listener)
{
    station_t *station = listener->station;
    switchboard_t *board = station->board;
    const log_t *outer = ucx_divert_log(board->log);
    /* A child between fork and exec shares the socket, so closing alone would not free the port. */
    const int socket = fcntl(station->socket, F_DUPFD_CLOEXEC, 0);

    settle(station);
    ucp_listener_destroy(station->handle);
    if (socket >= 0) {
        shutdown(socket, SHUT_RDWR);
        close(socket);
    }
    station->listener = NULL;
    LIST_EACH (node, &station->lines) {
        line_t *line = CONTAINER_OF(node, line_t, sibling);
        if (!line->taken)
            line_close(line);
    }
    list_remove(&listener->sibling);
    station_serve(station);
    station_release(station);
    switchboard_flush(board);
    ucx_log = outer;
}

static line_t *first_client(const listener_t *listener)
{
    LIST_EACH (node, &listener->clients) {
        line_t *line = CONTAINER_OF(node, line_t, queued);
        if (line->status == COMM_OK)
            return line;
    }
    return NULL;
}

bool listener_has_client(const listener_t *listener)
{
    return first_client(listener) != NULL;
}

line_t *listener_take(listener_t *listener)
{
    line_t *line = first_client(listener);

    if (line) {
        list_remove(&line->queued);
        line->taken = true;
    }
    return line;
}
