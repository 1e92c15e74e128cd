/*
 * The PMIx server through which the ranks find each other, hear of deaths, spawn more and publish names. Failures are
 * reported as notes.
 *
 * PMIx's thread can block for as long as a rank is stopped in its greeting, so no call here waits for it without a
 * limit. Nor is the server ever finalized: that can deadlock while ranks come and go, and it has no files to remove.
 */
#ifndef COMMRUN_SERVER_H
#define COMMRUN_SERVER_H

#include "world.h"

typedef struct {
    int world, rank, code;
} abort_request_t;

/* Gives the world of the command line, or NULL. */
world_t *server_open(const options_t *options, void *hwloc_topology);

/* Readable when server_take_abort has something. */
int server_fd(void);
bool server_take_abort(abort_request_t *request);

/* Whether a rank that has ended had started libcomm, or another PMIx client, and not finalized it. */
bool server_left_open(const world_t *world, int rank);
/* Tells the ranks of all worlds, also those that connect later, that this one has ended. */
void server_announce(const world_t *world, int rank, bool died);

#endif
