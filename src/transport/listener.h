/*
 * How two jobs first meet: a listener, and lines to it that carry letters. They are plain TCP sockets, because UCP's
 * listener can abort the process when a client dies, and never lets go of a silent one.
 * Calls are serialised by the caller and never block. Failures set the thread's error line.
 */
#ifndef TRANSPORT_LISTENER_H
#define TRANSPORT_LISTENER_H

#include "base/list.h"
#include "transport/listener_address.h"

typedef struct line line_t;

/* All the listeners and lines of a context. */
typedef struct {
    int fd; /* readable when switchboard_poll has work */
    uint32_t version;
    nanos_t timeout; /* for a host that does not answer, and a client that shows no token; 0 is never */
    list_t listeners, lines;
} switchboard_t;

typedef struct {
    switchboard_t *board;
    list_t sibling;
    int fd;
    bool backlog; /* the kernel may hold connections for us */
    listener_address_t address;
    list_t strangers, clients; /* lines before and after they showed the token, oldest first */
    size_t stranger_count;
} listener_t;

/* Lines come about only between boards of one `version`. */
comm_status_t switchboard_open(switchboard_t *board, uint32_t version, nanos_t timeout);
/* After its listeners and lines were closed. */
void switchboard_close(switchboard_t *board);
/* Admits and turns away clients, and moves letters. True if anything happened. */
bool switchboard_poll(switchboard_t *board);
/* In a forked child: lets go of the sockets, which would otherwise outlive the parent. Async-signal-safe. */
void switchboard_disown(switchboard_t *board);

/* `host` is that of comm_listen. */
comm_status_t listener_open(listener_t *listener, switchboard_t *board, const char *host);
void listener_close(listener_t *listener);
/* Whether a client waits with its first letter. */
bool listener_has_client(const listener_t *listener);
/* The line of the one that has waited longest, which is then the caller's; or NULL. */
line_t *listener_take(listener_t *listener);

comm_status_t line_dial(switchboard_t *board, const listener_address_t *address, line_t **line);
/* Copies the letter. The two ends take turns, the client first. */
comm_status_t line_send(line_t *line, const void *letter, size_t length);
/* The next letter, which the caller frees, or COMM_PENDING. COMM_ERR_PEER_CLOSED: the other end hung up, and a client
 * may dial again. A client may also get COMM_ERR_UNREACHABLE or COMM_ERR_ACCESS. */
comm_status_t line_receive(line_t *line, void **letter, size_t *length);
/* A short letter that was just sent still arrives. */
void line_close(line_t *line);

#endif
