/*
 * Lines: UCP endpoints between a client and a listener. Each message is a heading with a letter or, as a notice, alone.
 * The listener answers a client's first letter with a notice of its verdict. UCX may report a hang-up ahead of the
 * messages before it, so the listener's end only gives notice of its own, and leaves it to the client.
 */
#include "transport/ucx/line.h"

#include <errno.h>
#include <stdlib.h>

#include "base/system.h"

#define HEADING_MAGIC UINT64_C(0x0a6d6d6f6362696c)

typedef struct {
    uint64_t magic;
    uint32_t version;
    int32_t status; /* of a notice */
    listener_pass_t pass;
    uint32_t zero;
} heading_t;

typedef struct {
    list_t sibling; /* in line->unsent */
    heading_t heading;
    char letter[];
} message_t;

static void line_break(line_t *line, comm_status_t status, const char *cause)
{
    if (line->status != COMM_OK)
        return;
    line->status = status;
    line->cause = cause;
}

static void line_lose(line_t *line, const char *cause)
{
    line_break(line, line->state == LINE_GREETING ? COMM_ERR_UNREACHABLE : COMM_ERR_PEER_CLOSED, cause);
}

static void on_error(void *arg, ucp_ep_h ep, ucs_status_t status)
{
    line_t *line = arg;

    (void)ep;
    if (status == UCS_ERR_UNREACHABLE || status == UCS_ERR_TIMED_OUT)
        line_lose(line, "it was closed, or its host does not answer");
    else
        line_lose(line, line->dialed ? "it was closed, or its process has ended" : "it hung up");
}

static comm_status_t explain(const net_address_t *place, comm_status_t status, const char *cause)
{
    char text[LISTENER_ADDRESS_MAX];

    listener_place_format(place, text);
    return error_set(status, "the listener at %s cannot be joined: %s", text, cause);
}

/* ---- Sending ---- */

static void on_sent(void *request, ucs_status_t status, void *arg)
{
    message_t *message = arg;

    (void)status; /* the endpoint's handler hears of errors */
    ucp_request_free(request);
    list_remove(&message->sibling);
    free(message);
}

/* False when out of memory. */
static bool post(line_t *line, comm_status_t status, const void *letter, size_t length)
{
    const switchboard_t *board = line->station->board;
    message_t *message = malloc(sizeof *message + length);

    if (!message)
        return false;
    message->heading =
        (heading_t){.magic = HEADING_MAGIC, .version = board->version, .status = status, .pass = line->address.pass};
    if (length)
        memcpy(message->letter, letter, length);

    const ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                                       UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_AM_SEND_FLAG_EAGER | UCP_AM_SEND_FLAG_REPLY,
                                       .cb.send = on_sent,
                                       .user_data = message};
    const log_t *outer = ucx_divert_log(board->log);
    void *request = ucp_am_send_nbx(line->ep, UCX_MESSAGE_ID, &message->heading, sizeof message->heading,
                                    message->letter, length, &param);
    ucx_log = outer;
    if (UCS_PTR_IS_ERR(request))
        on_error(line, line->ep, UCS_PTR_STATUS(request));
    if (UCS_PTR_IS_PTR(request))
        list_append(&line->unsent, &message->sibling);
    else
        free(message);
    return true;
}

static void give_notice(line_t *line, comm_status_t status)
{
    if (line->status == COMM_OK && !post(line, status, NULL, 0))
        line_break(line, COMM_ERR_NO_MEMORY, "there is no memory to answer it");
}

comm_status_t line_send(line_t *line, const void *letter, size_t length)
{
    return line->status != COMM_OK || post(line, COMM_OK, letter, length)
               ? COMM_OK
               : error_set(COMM_ERR_NO_MEMORY, "out of memory for the list of members");
}

/* ---- Receiving ---- */

static void judge_client(line_t *line, const heading_t *heading)
{
    const listener_pass_t *ours = &line->station->listener->address.pass, *theirs = &heading->pass;
    unsigned difference = 0; /* found in constant time */

    for (size_t i = 0; i < sizeof ours->token; i++)
        difference |= (unsigned)(ours->token[i] ^ theirs->token[i]);
    if (heading->version != line->station->board->version ||
        memcmp(ours->instance, theirs->instance, sizeof ours->instance) != 0) {
        line->verdict = COMM_ERR_UNREACHABLE;
    } else if (difference) {
        line->verdict = COMM_ERR_ACCESS;
    } else {
        line->verdict = COMM_OK;
        line->state = LINE_OPEN;
    }
}

static void hear_notice(line_t *line, const heading_t *notice)
{
    if (notice->version != line->station->board->version)
        line_lose(line, "it speaks another wire version; use one libcomm for all");
    else if (notice->status == COMM_ERR_ACCESS)
        line_break(line, COMM_ERR_ACCESS, "the token in the address is wrong");
    else if (notice->status == COMM_ERR_PEER_CLOSED)
        line_lose(line, "it hung up");
    else if (notice->status != COMM_OK)
        line_lose(line, "it was closed, and another has its port now; use the new address");
    else
        line->state = LINE_OPEN;
}

static void keep_letter(line_t *line, const void *letter, size_t length)
{
    if (line->letter) {
        line_lose(line, "it spoke out of turn");
        return;
    }
    line->letter = malloc(length);
    line->length = length;
    if (line->letter)
        memcpy(line->letter, letter, length);
    else
        line_break(line, COMM_ERR_NO_MEMORY, "there is no room for its list of members");
}

static line_t *find_line(const station_t *station, ucp_ep_h ep)
{
    LIST_EACH (node, &station->lines) {
        line_t *line = CONTAINER_OF(node, line_t, sibling);
        if (line->ep == ep)
            return line;
    }
    return NULL;
}

ucs_status_t line_on_message(void *arg, const void *header, size_t header_length, void *data, size_t length,
                             const ucp_am_recv_param_t *param)
{
    line_t *line = param->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP ? find_line(arg, param->reply_ep) : NULL;
    heading_t heading = {0};

    if (!line || line->status != COMM_OK || line->state == LINE_PARTING)
        return UCS_OK;
    if (header_length == sizeof heading && !(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        memcpy(&heading, header, sizeof heading);
    if (heading.magic != HEADING_MAGIC)
        line_lose(line, "something other than libcomm has that port now");
    else if (!length && line->dialed)
        hear_notice(line, &heading);
    else if (length && !line->dialed && line->state == LINE_GREETING)
        judge_client(line, &heading);
    else if (!length || line->state == LINE_GREETING)
        line_lose(line, "it spoke out of turn");
    if (length && line->state == LINE_OPEN && line->status == COMM_OK)
        keep_letter(line, data, length);
    return UCS_OK;
}

comm_status_t line_receive(line_t *line, void **letter, size_t *length)
{
    if (line->letter && (line->dialed || line->status == COMM_OK)) {
        *letter = line->letter;
        *length = line->length;
        line->letter = NULL;
        return COMM_OK;
    }
    if (line->status == COMM_OK)
        return COMM_PENDING;
    return line->dialed ? explain(&line->address.net, line->status, line->cause)
                        : error_set(line->status, "%s", line->cause);
}

/* ---- Opening and closing ---- */

/* `params` says whom to connect to. */
static ucs_status_t line_open(line_t *line, station_t *station, ucp_ep_params_t params)
{
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = (ucp_err_handler_t){on_error, line};
    line->station = station;
    line->verdict = COMM_PENDING;

    const ucs_status_t status = ucp_ep_create(station->ucx.worker, &params, &line->ep);
    if (status == UCS_OK) {
        list_init(&line->queued);
        list_init(&line->unsent);
        list_append(&station->lines, &line->sibling);
    }
    return status;
}

void line_accept(ucp_conn_request_h request, void *arg)
{
    const ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST, .conn_request = request};
    ucp_conn_request_attr_t client = {.field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR};
    station_t *station = arg;
    line_t *line = calloc(1, sizeof *line);

    if (!line) {
        ucp_listener_reject(station->handle, request);
        return;
    }
    ucp_conn_request_query(request, &client);
    net_address_from((const struct sockaddr *)&client.client_address, NULL, &line->address.net);
    line->socket = net_socket_find(&station->place, &line->address.net);
    line->own_port = station->place.port;
    net_socket_claim(line->socket);
    if (line_open(line, station, params) != UCS_OK)
        free(line);
}

static comm_status_t dial_from(station_t *station, const listener_address_t *address, line_t **result)
{
    const net_sockaddr_t to = net_sockaddr(&address->net);
    const int next = net_descriptor_next(station->board->fd);
    line_t *line = calloc(1, sizeof *line);
    net_address_t own_end = {0};

    if (!line)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a connection");
    const ucs_status_t status =
        line_open(line, station,
                  (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                                    .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                    .sockaddr = {&to.any, sizeof to}});
    if (status != UCS_OK) {
        free(line);
        return ucx_error(status, "a line", "connecting");
    }
    line->socket = net_socket_claim_dialled(next, &address->net, &own_end);
    if (line->socket < 0)
        line->socket = net_socket_claim_dialled(net_socket_find(NULL, &address->net), &address->net, &own_end);
    line->own_port = own_end.port;
    net_socket_watch_host(line->socket, station->board->timeout);
    line->dialed = line->taken = true;
    line->address = *address;
    *result = line;
    return COMM_OK;
}

comm_status_t line_dial(switchboard_t *board, const listener_address_t *address, line_t **line)
{
    net_address_t source;
    station_t *station;

    if (!net_route(&address->net, &source))
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM
                   ? error_from_errno(errno, "opening a socket")
                   : explain(&address->net, COMM_ERR_UNREACHABLE, "there is no route to it");
    const log_t *outer = ucx_divert_log(board->log);
    comm_status_t status = station_open(board, &source, &station);
    if (status == COMM_OK) {
        status = dial_from(station, address, line);
        station_release(station);
    }
    ucx_log = outer;
    if (status == COMM_OK)
        return status;
    /* An interface that will not do is no mistake of the caller's. */
    return explain(&address->net,
                   status == COMM_ERR_INVALID || status == COMM_ERR_CONFIG ? COMM_ERR_UNREACHABLE : status,
                   comm_last_error());
}

void line_destroy(line_t *line)
{
    net_address_t local;

    /* If the endpoint has failed, UCX may have closed the socket already. */
    if (net_socket_leads_to(line->socket, &line->address.net, &local) && local.port == line->own_port)
        ucx_forget_events(&line->station->ucx, line->socket);
    ucx_endpoint_close(line->ep);
    list_remove(&line->unsent); /* UCX may give the messages back later */
    list_remove(&line->queued);
    list_remove(&line->sibling);
    free(line->letter);
    free(line);
}

static void part(line_t *line, comm_status_t why)
{
    give_notice(line, why);
    list_remove(&line->queued);
    line->state = LINE_PARTING;
    line->parted_at = system_now();
}

void line_close(line_t *line)
{
    station_t *station = line->station;

    line->taken = false;
    if (line->dialed) {
        const log_t *outer = ucx_divert_log(station->board->log);

        line_destroy(line);
        station_release(station);
        ucx_log = outer;
    } else if (line->state == LINE_OPEN) {
        part(line, COMM_ERR_PEER_CLOSED);
    } else if (line->state == LINE_GREETING) {
        line_lose(line, "the listener was closed");
    }
}

void line_serve(line_t *line)
{
    const nanos_t timeout = line->station->board->timeout;

    /* Only now may it be taken, so that no letter goes ahead of the verdict. */
    if (line->verdict == COMM_OK && line->state == LINE_OPEN) {
        give_notice(line, COMM_OK);
        list_append(&line->station->listener->clients, &line->queued);
    } else if (line->verdict < COMM_OK && line->state == LINE_GREETING) {
        part(line, line->verdict);
    }
    line->verdict = COMM_PENDING;
    if ((!line->taken && line->status != COMM_OK) ||
        (line->state == LINE_PARTING && timeout && system_now() - line->parted_at > timeout))
        line_destroy(line);
}
