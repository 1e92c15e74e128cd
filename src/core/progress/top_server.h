/* A rank's end of inspect/top.h. It runs under the context's lock, on whichever thread ticks, and never blocks. */
#ifndef CORE_PROGRESS_TOP_SERVER_H
#define CORE_PROGRESS_TOP_SERVER_H

#include "inspect/gather.h"

enum {
    TOP_CLIENTS = 8 /* a further one takes the place of the oldest */
};

typedef struct {
    int fd;      /* -1 for a free place */
    bool served; /* `snapshots` is for it; otherwise it waits for the next gather */
    size_t sent;
    nanos_t came_at;
} top_client_t;

typedef struct {
    gatherer_t *gatherer;
    int fd; /* -1 if there is no socket, which costs the job nothing but comm-top */
    bool gathering;
    snapshot_t *snapshots; /* the latest gather's, while a client is being sent them */
    nanos_t look_at, give_up_at;
    alarm_t alarm; /* while sending */
    top_client_t clients[TOP_CLIENTS];
} top_server_t;

void top_server_init(top_server_t *server, gatherer_t *gatherer);
/* Once the job's id is known. */
void top_server_open(top_server_t *server);
void top_server_tick(top_server_t *server, nanos_t now);
/* Closes its descriptors, which is all that a forked child does. */
void top_server_disown(top_server_t *server);
void top_server_destroy(top_server_t *server);

#endif
