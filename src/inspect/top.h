/*
 * How comm-top reaches a rank: an abstract Unix socket, which leaves no file and is not on the network. The client
 * only connects, and nothing that it sends is read. The rank greets it and, if it is the job's own user, follows that
 * with a snapshot for each rank.
 */
#ifndef INSPECT_TOP_H
#define INSPECT_TOP_H

#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "inspect/snapshot.h"

#define TOP_PREFIX "comm-top/"

typedef struct {
    uint32_t version; /* SNAPSHOT_VERSION */
    int32_t size;     /* of the job; 0 for a refusal */
} top_greeting_t;

/* `job` is the same for all its ranks. Returns the length of the address. */
static inline socklen_t top_address(struct sockaddr_un *address, uint64_t job, pid_t pid, int rank)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, TOP_PREFIX "%" PRIx64 "/%d/%d", job, pid, rank);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* Whether the process at the other end has our user. */
static inline bool top_is_own_user(int fd, uid_t own)
{
    struct ucred peer;
    socklen_t length = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == own;
}

#endif
