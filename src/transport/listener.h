/*
 * How two jobs first meet: a UCP listener, and lines to it that carry letters. No UCX type shows here.
 * Calls are serialised by the caller and wait for no peer. Failures set the thread's error line.
 */
#ifndef TRANSPORT_LISTENER_H
#define TRANSPORT_LISTENER_H

#include "base/list.h"
#include "base/log.h"
#include "transport/listener_address.h"

typedef struct line line_t;
typedef struct station station_t;

/* All the listeners and lines of a context. */
typedef struct {
    int fd; /* after a switchboard_poll that found nothing: readable when the next has work */
    uint32_t version;
    nanos_t timeout; /* for a host that does not answer; 0 is never */
    const log_t *log;
    list_t listeners, stations;
} switchboard_t;

typedef struct {
    list_t sibling;
    station_t *station;
    listener_address_t address;
    list_t clients; /* lines that have shown the token, oldest first */
} listener_t;

/* Lines come about only between boards of one `version`. */
comm_status_t switchboard_open(switchboard_t *board, uint32_t version, nanos_t timeout, const log_t *log);
/* After its listeners and lines were closed. Gives their last letters a quarter of a second to arrive. */
void switchboard_close(switchboard_t *board);
/* Admits and turns away clients, and moves letters. True if anything happened. */
bool switchboard_poll(switchboard_t *board);
/* Leaves no client of a closed line in need of a further poll: what UCX has not sent after a quarter of a second is
 * dropped, with the line. True if anything happened. */
bool switchboard_flush(switchboard_t *board);
/* In a forked child: lets go of the sockets, which would otherwise outlive the parent. Async-signal-safe. */
void switchboard_disown(switchboard_t *board);

/* `host` is that of comm_listen. */
comm_status_t listener_open(listener_t *listener, switchboard_t *board, const char *host);
/* Flushes the board. Lines that were taken from it go on, and may have got a letter meanwhile. */
void listener_close(listener_t *listener);
/* Whether a client waits with its first letter. */
bool listener_has_client(const listener_t *listener);
/* The line of the one that has waited longest, which is then the caller's; or NULL. */
line_t *listener_take(listener_t *listener);

comm_status_t line_dial(switchboard_t *board, const listener_address_t *address, line_t **line);
/* Copies the letter, which is not empty. The two ends take turns, the client first. */
comm_status_t line_send(line_t *line, const void *letter, size_t length);
/* The next letter, which the caller frees, or COMM_PENDING. COMM_ERR_PEER_CLOSED: the other end hung up, and a client
 * may dial again. A client may also get COMM_ERR_UNREACHABLE or COMM_ERR_ACCESS. */
comm_status_t line_receive(line_t *line, void **letter, size_t *length);
/* The listener's last letter still arrives. That of a client counts for nothing once it has hung up. */
void line_close(line_t *line);

#endif
