/* A line opens with a greeting each way. Then come letters, each behind its length. */
#include "transport/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/system.h"

#define GREETING_MAGIC UINT64_C(0x0a6d6d6f6362696c)
#define LETTER_MAX (1024 * MIB)

enum {
    STRANGERS_MAX = 64, /* one more, and the oldest is told to come back */
    BATCH = 64
};

typedef struct {
    uint64_t magic;
    uint32_t version;
    int32_t status; /* the listener's answer */
    listener_pass_t pass;
    uint32_t zero;
} greeting_t;

typedef enum {
    LINE_DIALING,
    LINE_GREETING,
    LINE_LENGTH, /* from here on the client is admitted */
    LINE_LETTER,
    LINE_FULL
} line_state_t;

struct line {
    switchboard_t *board;
    listener_t *listener; /* until it is taken */
    list_t sibling, queued;
    int fd;
    bool dialed;
    line_state_t state;
    comm_status_t status;
    const char *cause;
    nanos_t opened_at;
    listener_address_t address;

    greeting_t greeting;
    uint64_t in_length;
    char *in, *out;
    size_t received, sent, out_length;
};

static void line_break(line_t *line, comm_status_t status, const char *cause)
{
    if (line->status != COMM_OK)
        return;
    line->status = status;
    line->cause = cause;
}

static void line_lose(line_t *line, const char *cause)
{
    line_break(line, line->state >= LINE_LENGTH ? COMM_ERR_PEER_CLOSED : COMM_ERR_UNREACHABLE, cause);
}

/* It is the first thing written, so the socket takes all of it or, while connecting, none. */
static bool greet(const line_t *line, comm_status_t status)
{
    const greeting_t greeting = {
        .magic = GREETING_MAGIC, .version = line->board->version, .status = status, .pass = line->address.pass};

    return send(line->fd, &greeting, sizeof greeting, MSG_NOSIGNAL) == (ssize_t)sizeof greeting;
}

static void check_client(line_t *line)
{
    const listener_pass_t *ours = &line->listener->address.pass, *theirs = &line->greeting.pass;
    comm_status_t status = COMM_OK;
    unsigned difference = 0; /* found in constant time */

    for (size_t i = 0; i < sizeof ours->token; i++)
        difference |= (unsigned)(ours->token[i] ^ theirs->token[i]);
    if (line->greeting.magic != GREETING_MAGIC || line->greeting.version != line->board->version ||
        memcmp(ours->instance, theirs->instance, sizeof ours->instance) != 0)
        status = COMM_ERR_UNREACHABLE;
    else if (difference)
        status = COMM_ERR_ACCESS;
    if (!greet(line, status) || status != COMM_OK) {
        line_lose(line, "it was turned away");
        return;
    }
    line->listener->stranger_count--;
    list_remove(&line->queued);
    list_append(&line->listener->clients, &line->queued);
    line->state = LINE_LENGTH;
}

static void check_answer(line_t *line)
{
    const greeting_t *answer = &line->greeting;

    if (answer->magic != GREETING_MAGIC)
        line_lose(line, "something other than libcomm has that port now");
    else if (answer->version != line->board->version)
        line_lose(line, "it speaks another wire version; use one libcomm for all");
    else if (answer->status == COMM_ERR_ACCESS)
        line_break(line, COMM_ERR_ACCESS, "the token in the address is wrong");
    else if (answer->status == COMM_ERR_PEER_CLOSED)
        line_break(line, COMM_ERR_PEER_CLOSED, "it is busy");
    else if (answer->status != COMM_OK)
        line_lose(line, "it was closed, and another has its port now; use the new address");
    else
        line->state = LINE_LENGTH;
}

/* True once all `length` bytes are there. */
static bool fill(line_t *line, void *buffer, size_t length)
{
    while (line->received < length) {
        const ssize_t count = recv(line->fd, (char *)buffer + line->received, length - line->received, 0);

        if (count <= 0) {
            if (count == 0 || errno != EAGAIN)
                line_lose(line, count ? strerror(errno) : "it hung up");
            return false;
        }
        line->received += (size_t)count;
    }
    line->received = 0;
    return true;
}

static void line_read(line_t *line)
{
    if (line->state == LINE_GREETING && fill(line, &line->greeting, sizeof line->greeting))
        (line->dialed ? check_answer : check_client)(line);
    if (line->state == LINE_LENGTH && fill(line, &line->in_length, sizeof line->in_length)) {
        line->in = line->in_length && line->in_length <= LETTER_MAX ? malloc(line->in_length) : NULL;
        if (line->in)
            line->state = LINE_LETTER;
        else
            line_break(line, COMM_ERR_NO_MEMORY, "there is no room for its list of members");
    }
    if (line->state == LINE_LETTER && fill(line, line->in, line->in_length))
        line->state = LINE_FULL;
}

/* Letters wait for admission: a socket that is closed with bytes unread resets, which could lose the refusal.
 * An error is left for reading to find, behind whatever the other end still said. */
static void line_write(line_t *line)
{
    while (line->state >= LINE_LENGTH && line->sent < line->out_length) {
        const ssize_t count = send(line->fd, line->out + line->sent, line->out_length - line->sent, MSG_NOSIGNAL);

        if (count < 0)
            return;
        line->sent += (size_t)count;
    }
}

/* Events are edges, so this goes on until the socket would block or a letter is waiting to be taken. */
static void line_pump(line_t *line)
{
    if (line->status == COMM_OK && line->state == LINE_DIALING) {
        if (greet(line, COMM_OK))
            line->state = LINE_GREETING;
        else if (errno != EAGAIN)
            line_lose(line, errno == ECONNREFUSED ? "it was closed, or its process has ended" : strerror(errno));
    }
    if (line->status == COMM_OK)
        line_read(line);
    if (line->status == COMM_OK)
        line_write(line);
}

/* Lets the kernel find out that the other host is gone, however long the line is idle. */
static void tune(int fd, nanos_t timeout)
{
    const int on = 1;
    const int limit = (int)MIN(MAX(timeout, SECOND) / MILLISECOND, (nanos_t)INT32_MAX);
    const int period = MIN(MAX(limit / 4000, 1), 60);

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (!timeout)
        return;
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &period, sizeof period);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &period, sizeof period);
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof limit);
}

/* `line` is NULL for a listener's socket. */
static bool watch(const switchboard_t *board, int fd, line_t *line)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.ptr = line};

    return epoll_ctl(board->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* A child between fork and exec shares the socket, so closing alone would neither end it nor stop its events. */
static void hang_up(const switchboard_t *board, int fd)
{
    epoll_ctl(board->fd, EPOLL_CTL_DEL, fd, NULL);
    shutdown(fd, SHUT_RDWR);
    close(fd);
}

/* Takes over `fd` and the zeroed `line`, which may be NULL. False when out of memory. */
static bool line_open(line_t *line, switchboard_t *board, int fd)
{
    if (!line || !watch(board, fd, line)) {
        free(line);
        close(fd);
        return false;
    }
    tune(fd, board->timeout);
    line->board = board;
    line->fd = fd;
    line->opened_at = system_now();
    list_init(&line->queued);
    list_append(&board->lines, &line->sibling);
    return true;
}

static comm_status_t explain(const net_address_t *place, comm_status_t status, const char *cause)
{
    char text[LISTENER_ADDRESS_MAX];

    listener_place_format(place, text);
    return error_set(status, "the listener at %s cannot be joined: %s", text, cause);
}

comm_status_t line_dial(switchboard_t *board, const listener_address_t *address, line_t **line)
{
    const int fd = net_connect(&address->net);

    if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM)
        return error_from_errno(-fd, "opening a socket");
    if (fd < 0)
        return explain(&address->net, COMM_ERR_UNREACHABLE, strerror(-fd));
    line_t *made = calloc(1, sizeof *made);
    if (!line_open(made, board, fd))
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a connection");
    made->dialed = true;
    made->address = *address;
    line_pump(made);
    *line = made;
    return COMM_OK;
}

comm_status_t line_send(line_t *line, const void *letter, size_t length)
{
    const uint64_t prefix = length;
    char *out = length <= LETTER_MAX ? realloc(line->out, sizeof prefix + length) : NULL;

    if (!out)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the list of members");
    memcpy(out, &prefix, sizeof prefix);
    memcpy(out + sizeof prefix, letter, length);
    line->out = out;
    line->out_length = sizeof prefix + length;
    line->sent = 0;
    line_pump(line);
    return COMM_OK;
}

comm_status_t line_receive(line_t *line, void **letter, size_t *length)
{
    if (line->status != COMM_OK)
        return line->dialed ? explain(&line->address.net, line->status, line->cause)
                            : error_set(line->status, "%s", line->cause);
    if (line->state != LINE_FULL)
        return COMM_PENDING;
    *letter = line->in;
    *length = line->in_length;
    line->in = NULL;
    line->state = LINE_LENGTH;
    return COMM_OK;
}

void line_close(line_t *line)
{
    if (line->listener && line->state < LINE_LENGTH)
        line->listener->stranger_count--;
    hang_up(line->board, line->fd);
    list_remove(&line->queued);
    list_remove(&line->sibling);
    free(line->in);
    free(line->out);
    free(line);
}

/* ---- Listeners ---- */

comm_status_t listener_open(listener_t *listener, switchboard_t *board, const char *host)
{
    char text[LISTENER_ADDRESS_MAX];
    struct in6_addr told;

    *listener = (listener_t){.board = board};
    comm_status_t status = listener_place_find(host, &listener->address.net, &told);
    if (status == COMM_OK)
        status = system_random(&listener->address.pass, sizeof listener->address.pass);
    if (status != COMM_OK)
        return status;
    listener_place_format(&listener->address.net, text);
    listener->fd = net_listen(&listener->address.net);
    if (listener->fd == -EADDRNOTAVAIL)
        return error_set(COMM_ERR_INVALID, "%s is not an address of this host", text);
    if (listener->fd < 0)
        return error_from_errno(-listener->fd, text);
    if (!watch(board, listener->fd, NULL)) {
        status = error_from_errno(errno, "epoll_ctl");
        close(listener->fd);
        return status;
    }
    listener->address.net.ip = told;
    list_init(&listener->strangers);
    list_init(&listener->clients);
    list_append(&board->listeners, &listener->sibling);
    return COMM_OK;
}

void listener_close(listener_t *listener)
{
    /* First, since the clients will dial again. */
    hang_up(listener->board, listener->fd);
    LIST_EACH (node, &listener->strangers)
        line_close(CONTAINER_OF(node, line_t, queued));
    LIST_EACH (node, &listener->clients)
        line_close(CONTAINER_OF(node, line_t, queued));
    list_remove(&listener->sibling);
}

static line_t *first_client(const listener_t *listener)
{
    LIST_EACH (node, &listener->clients) {
        line_t *line = CONTAINER_OF(node, line_t, queued);
        if (line->state == LINE_FULL && line->status == COMM_OK)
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
        line->listener = NULL;
    }
    return line;
}

static void listener_shed(listener_t *listener)
{
    const nanos_t timeout = listener->board->timeout;

    LIST_EACH (node, &listener->strangers) {
        line_t *line = CONTAINER_OF(node, line_t, queued);

        if (listener->stranger_count <= STRANGERS_MAX && !(timeout && system_now() - line->opened_at > timeout))
            return;
        greet(line, COMM_ERR_PEER_CLOSED);
        line_close(line);
    }
}

/* True if it took any. Short of descriptors or memory, it leaves `backlog` set and tries again at the next poll. */
static bool listener_answer(listener_t *listener)
{
    int taken = 0;

    for (; listener->backlog && taken < BATCH; taken++) {
        line_t *line = calloc(1, sizeof *line);
        const int fd = line ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
        if (fd < 0) {
            listener->backlog = !line || errno != EAGAIN;
            free(line);
            break;
        }
        if (!line_open(line, listener->board, fd))
            continue;
        line->listener = listener;
        line->state = LINE_GREETING;
        list_append(&listener->strangers, &line->queued);
        listener->stranger_count++;
        line_pump(line);
        if (line->status != COMM_OK)
            line_close(line);
    }
    listener_shed(listener);
    return taken;
}

/* ---- The board ---- */

comm_status_t switchboard_open(switchboard_t *board, uint32_t version, nanos_t timeout)
{
    *board = (switchboard_t){.fd = epoll_create1(EPOLL_CLOEXEC), .version = version, .timeout = timeout};
    list_init(&board->listeners);
    list_init(&board->lines);
    return board->fd < 0 ? error_from_errno(errno, "epoll_create") : COMM_OK;
}

void switchboard_close(switchboard_t *board)
{
    close(board->fd);
}

bool switchboard_poll(switchboard_t *board)
{
    struct epoll_event events[BATCH];
    bool knocked = false;

    if (list_empty(&board->listeners) && list_empty(&board->lines))
        return false;
    const int count = epoll_wait(board->fd, events, BATCH, 0);
    bool worked = count > 0;
    for (int i = 0; i < count; i++) {
        line_t *line = events[i].data.ptr;

        knocked |= !line;
        if (!line)
            continue;
        line_pump(line);
        /* The letter of a client that has left counts for nothing. */
        if (!line->dialed && events[i].events & (EPOLLRDHUP | EPOLLHUP))
            line_lose(line, "it hung up");
        if (line->listener && line->status != COMM_OK)
            line_close(line);
    }
    LIST_EACH (node, &board->listeners) {
        listener_t *listener = CONTAINER_OF(node, listener_t, sibling);
        listener->backlog |= knocked;
        worked |= listener_answer(listener);
    }
    return worked;
}

void switchboard_disown(switchboard_t *board)
{
    LIST_EACH (node, &board->listeners)
        close(CONTAINER_OF(node, listener_t, sibling)->fd);
    LIST_EACH (node, &board->lines)
        close(CONTAINER_OF(node, line_t, sibling)->fd);
}
