/* A card: all that a peer needs to reach a context. The address of its network devices follows the fixed part. */
#ifndef PROTO_CARD_H
#define PROTO_CARD_H

#include "proto/engine.h"

enum {
    CARD_SHM = 1,
    CARD_MANUAL = 2
};

typedef struct {
    uint32_t version, flags;
    proc_t proc; /* during start-up only rank 0's job counts */
    uint64_t secret;
    uint64_t credit; /* what each rank of its job may send eagerly without asking */
    arena_address_t arena;
} card_t;

/* Reads the fixed part. Failures set the thread's error line. */
comm_status_t card_parse(const void *bytes, size_t length, card_t *card);
/* Whether we reach its owner by a ring. */
bool card_shares_memory(const engine_t *engine, const card_t *card);

#endif
