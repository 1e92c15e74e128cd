/* Stations, and the board that polls them. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/ucx/line.h"

#define LAST_LETTERS (250 * MILLISECOND)

static void station_close(station_t *station)
{
    ucx_worker_close(&station->ucx);
    list_remove(&station->sibling);
    free(station);
}

comm_status_t station_open(switchboard_t *board, const net_address_t *local, station_t **result)
{
    char device[IF_NAMESIZE];
    comm_status_t status = listener_device_find(local, device);

    if (status != COMM_OK)
        return status;
    station_t *station = calloc(1, sizeof *station);
    if (!station)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    station->board = board;
    list_init(&station->lines);
    list_append(&board->stations, &station->sibling);
    status = ucx_worker_open(&station->ucx, &(ucx_worker_params_t){.use = UCX_FOR_LINES,
                                                                   .device = device,
                                                                   .ipv6 = !net_is_ipv4(local),
                                                                   .size = 1,
                                                                   .local_size = 1,
                                                                   .event_fd = board->fd,
                                                                   .receive = line_on_message,
                                                                   .arg = station});
    if (status == COMM_OK)
        *result = station;
    else
        station_close(station);
    return status;
}

void station_release(station_t *station)
{
    if (!station->listener && list_empty(&station->lines))
        station_close(station);
}

bool station_serve(station_t *station)
{
    bool worked = ucx_worker_drain(&station->ucx);

    LIST_EACH (node, &station->lines)
        line_serve(CONTAINER_OF(node, line_t, sibling));
    worked |= ucx_worker_drain(&station->ucx);
    return ucp_worker_arm(station->ucx.worker) != UCS_OK || worked;
}

comm_status_t switchboard_open(switchboard_t *board, uint32_t version, nanos_t timeout, const log_t *log)
{
    *board = (switchboard_t){.fd = epoll_create1(EPOLL_CLOEXEC), .version = version, .timeout = timeout, .log = log};
    list_init(&board->listeners);
    list_init(&board->stations);
    return board->fd < 0 ? error_from_errno(errno, "epoll_create") : COMM_OK;
}

bool switchboard_poll(switchboard_t *board)
{
    const log_t *outer = ucx_divert_log(board->log);
    bool worked = false;

    LIST_EACH (node, &board->stations) {
        station_t *station = CONTAINER_OF(node, station_t, sibling);

        worked |= station_serve(station);
        station_release(station);
    }
    ucx_log = outer;
    return worked;
}

/* False, after a short sleep, if nothing happened. */
static bool poll_or_doze(switchboard_t *board)
{
    if (switchboard_poll(board))
        return true;
    if (!list_empty(&board->stations))
        poll(&(struct pollfd){.fd = board->fd, .events = POLLIN}, 1, 1);
    return false;
}

static line_t *find_unflushed(const switchboard_t *board)
{
    LIST_EACH (station, &board->stations)
        LIST_EACH (node, &CONTAINER_OF(station, station_t, sibling)->lines) {
            line_t *line = CONTAINER_OF(node, line_t, sibling);
            if (line->state == LINE_PARTING && !list_empty(&line->unsent))
                return line;
        }
    return NULL;
}

bool switchboard_flush(switchboard_t *board)
{
    const nanos_t deadline = system_now() + LAST_LETTERS;
    bool worked = false;

    for (line_t *line; (line = find_unflushed(board));) {
        if (system_now() >= deadline)
            line->status = COMM_ERR_TIMEOUT;
        worked |= poll_or_doze(board);
    }
    return worked;
}

void switchboard_close(switchboard_t *board)
{
    const nanos_t deadline = system_now() + LAST_LETTERS;
    const log_t *outer = ucx_divert_log(board->log);

    while (!list_empty(&board->stations) && system_now() < deadline)
        poll_or_doze(board);
    LIST_EACH (node, &board->stations) {
        station_t *station = CONTAINER_OF(node, station_t, sibling);

        LIST_EACH (line, &station->lines)
            line_destroy(CONTAINER_OF(line, line_t, sibling));
        station_close(station);
    }
    ucx_log = outer;
    close(board->fd);
}

void switchboard_disown(switchboard_t *board)
{
    LIST_EACH (node, &board->stations)
        net_sockets_disown(&CONTAINER_OF(node, station_t, sibling)->place);
}
