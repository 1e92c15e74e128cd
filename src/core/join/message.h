/* The messages of a join, as they go to rank 0 and between the two ranks 0. rounds.h says when. */
#ifndef CORE_JOIN_MESSAGE_H
#define CORE_JOIN_MESSAGE_H

#include <comm/status.h>

#include "base/util.h"

typedef enum {
    ROUND_MEET,
    ROUND_ADDRESSES,
    ROUND_READY
} join_round_t;

enum {
    JOIN_AGAIN = COMM_PENDING + 1, /* one more status: start again from the first round */
    JOIN_TEXT_MAX = 320
};

/* What one member contributes to a round. */
typedef struct {
    int32_t status;
    uint16_t accepting;
    uint16_t length; /* of the address in `bytes`, which after an error holds its text instead */
    uint64_t stack;  /* its network stack if it would use the loopback device, else 0 */
    char bytes[];
} join_entry_t;

/* What one side sends in a round. `members` entries follow, `stride` bytes apart. */
typedef struct {
    int32_t status; /* COMM_PENDING when the time is up */
    uint32_t members, stride, zero;
    uint64_t id;   /* of the new group; the acceptor's counts */
    uint64_t host; /* the node on which all members share memory, or 0; in a broadcast, those of both sides */
    char text[JOIN_TEXT_MAX];
} join_message_t;

static inline size_t join_message_size(const join_message_t *message)
{
    return sizeof *message + (size_t)message->members * message->stride;
}

static inline const join_entry_t *join_message_entry(const join_message_t *message, size_t index)
{
    return (const void *)((const char *)(message + 1) + index * message->stride);
}

#endif
