/*
 * The PMIx server through which the ranks find each other and hear of deaths. Failures are reported as notes.
 *
 * PMIx's thread can block for as long as a rank is stopped in its greeting, so no call here waits for it without a
 * limit. Nor is the server ever finalized: that can deadlock while ranks come and go, and it has no files to remove.
 */
#ifndef COMMRUN_SERVER_H
#define COMMRUN_SERVER_H

#include "options.h"

bool server_open(int ranks, void *hwloc_topology);

/* Ours, plus the user's variables and what that rank needs to connect. NULL when out of memory. */
char **server_environment(int rank, const options_t *options, const program_t *program);
void server_free_environment(char **environment);

/* Readable when server_take_abort has something. */
int server_fd(void);
bool server_take_abort(int *rank, int *code);

/* Whether a rank that has ended had started libcomm, or another PMIx client, and not finalized it. */
bool server_left_open(int rank);
/* Tells the other ranks, also those that connect later, that this one has ended. */
void server_announce(int rank, bool died);

#endif
