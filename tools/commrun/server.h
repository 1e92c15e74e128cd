/* The PMIx server through which the ranks find each other and hear of deaths. Failures are reported as notes. */
#ifndef COMMRUN_SERVER_H
#define COMMRUN_SERVER_H

#include <stdbool.h>

bool server_open(int ranks, void *hwloc_topology);
void server_close(void);

/* Ours, plus what that rank needs to connect. NULL when out of memory. */
char **server_environment(int rank);
void server_free_environment(char **environment);

/* Readable when server_take_abort has something. */
int server_fd(void);
bool server_take_abort(int *rank, int *code);

/* Whether a rank that has ended had started libcomm, or another PMIx client, and not finalized it. */
bool server_left_open(int rank);
/* Tells the other ranks, also those that connect later, that this one has ended. */
void server_announce(int rank, bool died);

#endif
