/* Starting comm-offloadd, as a private service or as a worker, without its parent's launcher variables and descriptors.
 */
#ifndef OFFLOAD_SPAWN_H
#define OFFLOAD_SPAWN_H

#include <comm/status.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *path;
    char *const *arguments;
    bool blocks_signals; /* blocks the signals that terminals and launchers send to a rank's whole process group */
    bool detached;       /* it is not our child, so our program sees neither a SIGCHLD nor a zombie */
} spawn_t;

/* `socket` is connected to the child's WIRE_PARENT_FD, and keeps message boundaries. `pid` may be NULL. */
comm_status_t spawn_start(const spawn_t *spawn, int *socket, pid_t *pid);

/* Waits for the socket to be readable or closed. False if time ran out. */
bool spawn_await(int socket, int timeout_ms);

#endif
